"""`kbrr rate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer
from typer.core import TyperGroup

from kbrr.cli import options
from kbrr.errors import InputError, quantity


class _NewByDefault(TyperGroup):
    """`kbrr rate RUN_DIR` is `kbrr rate new RUN_DIR`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_named = not args or args[0] in (*self.commands, "--help")
        return super().parse_args(ctx, args if is_named else ["new", *args])


app = Typer(cls=_NewByDefault, no_args_is_help=True, help="Have people rate a run's replies: kbrr rate RUN_DIR.")
RunDir = Annotated[Path, Argument(help="A run folder from `kbrr bench run` or `kbrr score`.")]


@app.command()
def new(
    run_dir: RunDir,
    questions: Annotated[str, Option(help="scales, preference, sources, unsupported, or FILE.toml.")] = "scales",
    raters: Annotated[str, Option(help="How many, or their names with commas between.")] = "2",
    examples: Annotated[int, Option(min=1, help="The size of the random sample.")] = 50,
    overlap: Annotated[float, Option(min=0, max=1, help="The share of examples that a second rater gets.")] = 0.2,
    checks: Annotated[int, Option(min=0, help="Attention checks for each rater.")] = 0,
    seed: Annotated[int, Option(help="The seed of the sample and its order.")] = 0,
    system: options.OnlySystems = None,
    out: Annotated[Path | None, Option(help="The folder for the raters' files. By default, the study's name.")] = None,
) -> None:
    """Make a blind study: a page for each rater, and a sheet for a crowd platform. The word `new` can be left out."""
    from kbrr.progress import note
    from kbrr.rating.handouts import write_handouts
    from kbrr.rating.questions import load_questionnaire
    from kbrr.rating.study import Design, make_study, write_study
    from kbrr.runs.folder import read_run
    from kbrr.runs.merging import merge
    from kbrr.specs.loading import validated

    names = [f"rater-{n}" for n in range(1, int(raters) + 1)] if raters.isdecimal() else raters.split(",")
    chosen = {"examples": examples, "overlap": overlap, "checks": checks, "seed": seed}
    design = validated(Design, {"raters": [name.strip() for name in names], **chosen}, "The study")
    run = read_run(run_dir)
    run = merge([run], system or [name for name, candidate in run.systems.items() if not candidate.record.reference])
    study = make_study(run, load_questionnaire(questions), design)
    paths = write_handouts(study, out or Path(study.id))
    write_study(run_dir, study)
    print(*paths, sep="\n")
    longest = max(map(len, study.assignments.values()))
    note(f"Send each rater their page, of up to {quantity(longest, 'item')}. Then: kbrr rate import {run_dir} FILE...")


@app.command("import")
def import_(
    run_dir: RunDir,
    files: Annotated[list[Path], Argument(help="What the pages saved, the filled sheet, or another tool's export.")],
    rating: Annotated[list[str] | None, Option(help="In another tool's export, a column. Repeat for more.")] = None,
    rater: Annotated[str | None, Option(help="Whose ratings these are, if the file does not say.")] = None,
    field: options.Fields = None,
    replace: Annotated[bool, Option("--replace", help="Let these correct a rater's earlier ratings.")] = False,
    as_json: options.Json = False,
) -> None:
    """Add ratings to the run folder. Repeat it as more arrive."""
    from kbrr.data.reading.columns import parse_choices
    from kbrr.progress import note
    from kbrr.rating.importing import import_ratings

    outcomes = import_ratings(run_dir, files, rating or (), rater, parse_choices(field or ()), replace)
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())
    note(f"Ratings: {counts}. `kbrr compare {run_dir}` shows them beside the other metrics.")
    report(run_dir, options.Format.table, as_json)


@app.command()
def report(run_dir: RunDir, form: options.FormatChoice = options.Format.table, as_json: options.Json = False) -> None:
    """Show agreement, each rater's checks and speed, and win rates."""
    from kbrr.rating.study import read_studies
    from kbrr.rating.summary import summary_of
    from kbrr.rating.tables import summary_document
    from kbrr.runs.folder import read_run
    from kbrr.runs.ratings import read_ratings

    summary = summary_of(read_run(run_dir), read_ratings(run_dir), read_studies(run_dir))
    if not summary["raters"]:
        raise InputError(f"{run_dir} has no study and no ratings", f"Make one: kbrr rate {run_dir}")
    options.print_result(summary, summary_document, as_json, form, _rater_rows)


@app.command()
def exclude(
    run_dir: RunDir,
    raters: Annotated[list[str], Argument(help="Their names, as `report` shows them.")],
    undo: Annotated[bool, Option("--undo", help="Count them again.")] = False,
) -> None:
    """Stop counting these raters. Their ratings are kept."""
    from kbrr.rating.importing import exclude_raters

    exclude_raters(run_dir, raters, undo)
    report(run_dir)


@app.command()
def spans(
    run_dir: RunDir, out: Annotated[Path, Option(help="The folder for train.jsonl and valid.jsonl.")] = Path("spans")
) -> None:
    """Write the spans that were marked by source, for `kbrr train tagger`."""
    from kbrr.progress import note
    from kbrr.rating.gold_spans import gold_spans
    from kbrr.rating.study import read_studies
    from kbrr.report.row_files import write_rows
    from kbrr.runs.folder import read_run
    from kbrr.runs.ratings import read_ratings

    for split, rows in gold_spans(read_run(run_dir), read_ratings(run_dir), read_studies(run_dir)).items():
        write_rows(out / f"{split}.jsonl", rows)
        print(out / f"{split}.jsonl")
    note(f"Next: kbrr train tagger --data {out / 'train.jsonl'} --valid {out / 'valid.jsonl'}")


def _rater_rows(summary: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"rater": name, **figures} for name, figures in summary["raters"].items()]
