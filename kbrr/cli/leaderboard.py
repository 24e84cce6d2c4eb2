"""`kbrr leaderboard`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from kbrr.cli import options

app = Typer(no_args_is_help=True, help="Keep, check and publish boards of outputs.")
RankBy = Annotated[list[str] | None, Option(metavar="METRIC", help="Rank by this metric, and not by overall.")]
NeuralSample = Annotated[int | None, Option(min=1, help="Score the metrics that need a model on this many examples.")]


@app.command()
def add(
    run_dir: Annotated[Path, Argument(help="A run folder from `kbrr bench run`, or `kbrr score --task`.")],
    system: options.OnlySystems = None,
    name: Annotated[str | None, Option(help="The name on the board, for one system.")] = None,
    description: Annotated[str | None, Option(help="A line about the system and who made it.")] = None,
    address: Annotated[str | None, Option(help="Keep this pinned GitHub address instead of the text.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace entries that have other outputs.")] = False,
    neural_sample: NeuralSample = None,
    root: options.Root = options.DEFAULT_ROOT,
    device: options.Device = None,
) -> None:
    """Write an entry for each system of a run."""
    from kbrr.leaderboard.adding import add_run

    print(*add_run(root, run_dir, system or (), name, description, address, replace, neural_sample), sep="\n")


@app.command()
def show(
    task: Annotated[str, Argument(help="The board's task.")],
    rank_by: RankBy = None,
    root: options.Root = options.DEFAULT_ROOT,
    as_json: options.Json = False,
    device: options.Device = None,
) -> None:
    """Print a board, with rank ranges."""
    from kbrr.leaderboard.boards import board_folders
    from kbrr.leaderboard.loading import board_standings
    from kbrr.report.standings import standings_dict, standings_document

    standings = board_standings(board_folders(root, task)[0], rank_by or ())
    options.print_result(standings_dict(standings), lambda _: standings_document(standings), as_json)


@app.command()
def verify(
    paths: Annotated[list[Path] | None, Argument(help="Boards or entries. By default, all.")] = None,
    metrics: Annotated[
        str | None, Option(metavar="A,B", help="Only these. `lexical` is all that need no model.")
    ] = None,
    root: options.Root = options.DEFAULT_ROOT,
    device: options.Device = None,
) -> None:
    """Recompute scores from the outputs, and fail if an entry's differ."""
    from kbrr.errors import KbrrError
    from kbrr.leaderboard import verifying
    from kbrr.metrics.names import split_names
    from kbrr.progress import printable

    verdicts = verifying.verify(root, paths or (), None if metrics is None else split_names(metrics))
    for verdict in verdicts:
        outcome = (
            f"FAILED: {'; '.join(verdict.problems)}"
            if verdict.problems
            else f"verified {', '.join(verdict.verified) or 'hashes only'}"
        )
        print(
            printable(
                f"{verdict.entry}: {outcome}" + (f" (skipped {', '.join(verdict.skipped)})" if verdict.skipped else "")
            )
        )
    if failed := [checked.entry for checked in verdicts if checked.problems]:
        raise KbrrError(
            f"{len(failed)} of {len(verdicts)} entries failed verification: {', '.join(failed[:5])}",
            "Restore them, or add them again from their runs.",
        )


@app.command()
def rescore(
    task: Annotated[str | None, Argument(help="The board's task. By default, every board.")] = None,
    neural_sample: NeuralSample = None,
    root: options.Root = options.DEFAULT_ROOT,
    device: options.Device = None,
) -> None:
    """Compute every entry's scores again from its outputs, by today's definitions, and save them."""
    from kbrr.leaderboard import rescoring
    from kbrr.leaderboard.boards import board_folders

    for folder in board_folders(root, task):
        print(*rescoring.rescore(folder, neural_sample), sep="\n")


@app.command()
def build(
    runs: Annotated[list[Path] | None, Argument(help="Your own run folders, for a private report instead.")] = None,
    out: Annotated[Path, Option(help="The site's folder. A name that ends in .html is one file to send.")] = Path(
        "site"
    ),
    rank_by: RankBy = None,
    title: Annotated[str | None, Option(help="The name at the top of every page.")] = None,
    tagger: Annotated[
        str | None, Option(help="Show information sources in the viewer, by `matching` or another.")
    ] = None,
    root: options.Root = options.DEFAULT_ROOT,
    device: options.Device = None,
) -> None:
    """Write the boards as a static site, and as Markdown."""
    from kbrr.leaderboard.loading import all_board_standings, run_standings
    from kbrr.report.site.building import build_site, require_place

    require_place(out)
    standings = run_standings(runs, rank_by or ()) if runs else all_board_standings(root, rank_by or ())
    print(build_site(standings, out, tagger, title))
