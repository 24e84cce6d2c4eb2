"""Tables for the commands that describe data and plugins."""

from collections.abc import Mapping
from typing import Any

from kbrr.errors import first_few, quantity
from kbrr.report.table import Cell, Document, Line, Table, number
from kbrr.stats.resampling import MIN_GROUPS


def import_document(summary: Mapping[str, Any]) -> Document:
    splits = [Line((name,), _counts(*size.values())) for name, size in summary["splits"].items()]
    tables = [Table(f"Imported from {quantity(summary['rows'], 'row')}", ("split",), ["examples", "hotels"], splits)]
    if dropped := [Line((reason,), _counts(count)) for reason, count in summary["dropped"].items()]:
        tables.append(Table("Dropped", ("reason",), ["rows"], dropped))
    leaks, languages = summary["leakage"], summary["other_languages"]
    notes = [
        f"Leakage: of {leaks['test_replies_checked']:,} test replies, {leaks['verbatim']:,} are in training "
        f"verbatim and {leaks['near_copy']:,} have a near-copy there.",
        f"Reviews in another language, all kept: {sum(languages.values()):,}"
        + (f" ({', '.join(f'{code} {count:,}' for code, count in languages.items())})." if languages else "."),
        *(f"Kept, but {doubt}: {count:,}." for doubt, count in summary["kept_with_doubts"].items()),
    ]
    if not dropped:
        notes.insert(0, "No row was dropped.")
    if summary["unknown_hotels"]:
        notes.append(f"Unknown hotels: {first_few(summary['unknown_hotels'])}.")
    if summary["splits"]["test"]["hotels"] < MIN_GROUPS:
        notes.append(
            f"The test split has fewer than {MIN_GROUPS} hotels, so its scores will have no intervals or tests."
        )
    return Document(tables, notes)


def filter_document(result: Mapping[str, Any]) -> Document:
    lines = [
        Line(
            (split, stage),
            [Cell(f"{value:,}" if name == "count" else number(value)) for name, value in figures.items()],
        )
        for split, stages in result["splits"].items()
        for stage, figures in stages.items()
    ]
    tables = [Table("Perplexity of replies", ("split", ""), list(result["splits"]["train"]["before"]), lines)]
    for end in ("lowest", "highest"):
        replies = [Line((number(reply["perplexity"]),), [Cell(reply["response"][:400])]) for reply in result[end]]
        tables.append(Table(f"The {end}", ("ppl",), ["reply"], replies, is_prose=True))
    low, high = result["kept_perplexities"]
    return Document(tables, [f"Kept: perplexity from {low:.1f} to {high:.1f}. The test split is unchanged."])


def statistics_document(splits: Mapping[str, Any]) -> Document:
    sizes = [
        Line((name,), _counts(figures["examples"], figures["groups"], figures["distinct_knowledge"]))
        for name, figures in splits.items()
    ]
    lengths = [
        Line(
            (split, name),
            [
                *(Cell(f"{value:,.0f}") for value in (*figures["quartiles"], figures["longest"])),
                Cell(str(figures["bucket"] or "")),
                *(Cell(f"{figures[share]:.0f}%") for share in ("texts_cut", "tokens_cut")),
            ],
        )
        for split, described in splits.items()
        for name, figures in described["tokens"].items()
    ]
    columns = ["25%", "50%", "75%", "max", "bucket", "texts cut", "tokens cut"]
    return Document(
        [
            Table("Sizes", ("split",), ["examples", "groups", "distinct knowledge"], sizes),
            Table("Length in tokens", ("split", "text"), columns, lengths),
        ]
    )


def catalogue_document(listed: Mapping[str, Mapping[str, str]]) -> Document:
    lines = {
        kind: [Line((name,), [Cell(text)]) for name, text in descriptions.items()]
        for kind, descriptions in listed.items()
    }
    return Document(
        [Table(kind.title(), ("name",), [""], kind_lines, is_prose=True) for kind, kind_lines in lines.items()]
    )


def _counts(*counts: int) -> list[Cell]:
    return [Cell(f"{count:,}") for count in counts]
