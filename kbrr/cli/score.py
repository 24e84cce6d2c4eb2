"""`kbrr score` and `kbrr compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kbrr.cli import options
from kbrr.cli.options import Format, MissingRule
from kbrr.errors import InputError

if TYPE_CHECKING:
    from kbrr.report.layout import Depth


def score(
    files: Annotated[list[Path], Argument(help="JSONL, JSON, CSV, TSV, xlsx, Parquet, text, or batch results.")],
    task: options.JoinedTask = None,
    split: options.Split = None,
    limit: options.Limit = None,
    examples: options.JoinedExamples = None,
    knowledge: Annotated[Path | None, Option(help="A text file with each example's knowledge on a line.")] = None,
    reference: Annotated[list[Path] | None, Option(help="The same for references. Repeat for more.")] = None,
    context: Annotated[Path | None, Option(help="The same for reviews or dialogues.")] = None,
    group: Annotated[Path | None, Option(help="The same for group names.")] = None,
    field: options.Fields = None,
    lm_eval_filter: Annotated[str | None, Option("--filter", help="Which filter of an lm-eval log to read.")] = None,
    language: options.Language = None,
    metrics: options.Metrics = None,
    missing: options.Missing = MissingRule.error,
    ignore_unknown: Annotated[bool, Option("--ignore-unknown", help="Count and skip unknown ids.")] = False,
    keep_markup: options.KeepMarkup = False,
    baseline: options.Baseline = None,
    by: options.By = None,
    chance: options.Chance = False,
    out: options.Out = None,
    ray: options.Ray = None,
    per_example: options.PerExample = None,
    with_texts: options.WithTexts = False,
    caption: options.Caption = None,
    label: options.Label = None,
    details: options.Details = False,
    form: options.FormatChoice = Format.table,
    as_json: options.Json = False,
    device: options.Device = None,
) -> None:
    """Score external responses: those that were made elsewhere."""
    from kbrr.api import scoring
    from kbrr.data.reading.columns import parse_choices
    from kbrr.metrics.overall import OVERALL, can_rank
    from kbrr.progress import note

    output = options.Output(form, as_json, "details" if details else "scores", per_example, with_texts, caption, label)
    inputs = [path for path in (*files, examples, knowledge, *(reference or ()), context, group) if path]
    if per_example and per_example.resolve() in [path.resolve() for path in inputs]:
        raise InputError(f"--per-example would overwrite the input {per_example}", "Name another file.")
    with options.prints_to_stderr():
        report = scoring.score(
            files,
            task=task,
            split=split,
            limit=limit,
            examples=examples,
            knowledge=knowledge,
            references=reference or None,
            contexts=context,
            groups=group,
            metrics=metrics,
            language=language,
            fields=parse_choices(field or ()),
            lm_eval_filter=lm_eval_filter,
            missing=missing.value,
            ignore_unknown=ignore_unknown,
            keep_markup=keep_markup,
            baseline=baseline,
            by=by or (),
            chance=chance,
            out=out or True,
            ray=ray,
        )
    output.show(report)
    run = report.findings.scored.run
    if metrics is None and OVERALL not in run.metrics and can_rank(run.examples, run.setting.language):
        note("Copying wins overlap scores. For a ranking, add --metrics overall, which downloads three small models.")


def compare(
    runs: Annotated[list[Path], Argument(help="Run folders from `kbrr bench run` or `kbrr score`.")],
    baseline: options.Baseline = None,
    metrics: options.Metrics = None,
    system: options.OnlySystems = None,
    by: options.By = None,
    chance: options.Chance = False,
    largest: Annotated[
        int, Option(min=0, metavar="N", help="List the N examples that differ most on the first metric.")
    ] = 0,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Save a plot of score against bias.")] = None,
    tradeoff: Annotated[Path | None, Option(metavar="FILE", help="Save a plot of one metric against another.")] = None,
    axes: Annotated[str | None, Option(metavar="X,Y", help="The two metrics of --tradeoff.")] = None,
    published: options.Published = False,
    per_example: options.PerExample = None,
    with_texts: options.WithTexts = False,
    caption: options.Caption = None,
    label: options.Label = None,
    details: options.Details = False,
    form: options.FormatChoice = Format.table,
    as_json: options.Json = False,
    device: options.Device = None,
) -> None:
    """Compare the systems of one or more runs."""
    from kbrr.api import scoring

    depth: Depth = "details" if details else "differences"
    output = options.Output(form, as_json, depth, per_example, with_texts, caption, label)
    if axes and tradeoff is None:
        raise InputError("--axes is for the plot of --tradeoff", "Name its file.")
    with options.prints_to_stderr():
        report = scoring.compare(
            *runs, baseline=baseline, metrics=metrics, systems=system or (), by=by or (), chance=chance, largest=largest
        )
    if plot is not None:
        report.plot(plot)
    if tradeoff is not None:
        report.plot_tradeoff(tradeoff, axes)
    output.show(report.with_published() if published else report)
