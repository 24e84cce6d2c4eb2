"""`kbrr audit`."""

from typing import Annotated

from typer import Argument, Option

from kbrr.cli import options
from kbrr.errors import InputError


def audit(
    source: Annotated[
        str | None,
        Argument(
            help="A rated set such as ragtruth-qa, mtrag or usr, a file or a run folder. For --cheats also a task."
        ),
    ] = None,
    metrics: options.Metrics = None,
    cheats: Annotated[bool, Option("--cheats", help="Show which degenerate systems beat the real ones.")] = False,
    guide: Annotated[bool, Option("--guide", help="Audit the built-in metrics in both ways, on public sets.")] = False,
    rating: Annotated[list[str] | None, Option(help="The rating, or your file's column. Repeat for more.")] = None,
    task: Annotated[str | None, Option(help="With --cheats: join the file to this task's examples.")] = None,
    split: options.Split = None,
    limit: options.Limit = None,
    baseline: Annotated[str | None, Option(help="The metric to compare with. By default precision_k.")] = None,
    engagingness: Annotated[
        bool, Option("--engagingness", help="Also relate the ratings to information sources.")
    ] = False,
    field: options.Fields = None,
    language: options.Language = None,
    root: options.Root = options.DEFAULT_ROOT,
    form: options.FormatChoice = options.Format.table,
    as_json: options.Json = False,
    device: options.Device = None,
) -> None:
    """Set metrics against people's ratings, or against cheats."""
    from dataclasses import replace

    from kbrr.api import auditing, cheating, guiding
    from kbrr.data.reading.columns import parse_choices
    from kbrr.intake.options import IntakeOptions
    from kbrr.report import audit_tables, cheat_tables, guide_tables

    if guide and source:
        raise InputError("--guide has its own sets", f"Leave out {source}.")
    if task and source and not cheats:
        raise InputError("--task is for --cheats", "Score the file with --task, and audit its run folder.")
    intake = IntakeOptions(fields=parse_choices(field or ()), language=language)
    with options.prints_to_stderr():
        if guide:
            result = guiding.guide(metrics, limit)
            document_of, rows_of = guide_tables.guide_document, guide_tables.guide_rows
        elif cheats:
            intake = replace(intake, task=task if source else None, split=split, limit=limit)
            result = cheating.audit_cheats(source or task or "demo", metrics, intake, root)
            document_of, rows_of = cheat_tables.cheats_document, cheat_tables.cheat_rows
        elif source:
            result = auditing.audit(source, metrics, rating or (), split, limit, baseline, engagingness, intake)
            document_of, rows_of = audit_tables.audit_document, audit_tables.audit_rows
        else:
            raise InputError("Nothing is named to audit", "Name a rated set, a file or a run folder, or give --guide.")
    options.print_result(result, document_of, as_json, form, rows_of)
