"""Tables for `kbrr audit`."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from kbrr.errors import quantity
from kbrr.records import LABELS
from kbrr.report.table import Cell, Document, Line, Table, number, percent, probability, with_margin
from kbrr.stats.agreement import NOISE_BELOW

_COLUMNS = {
    ("response", "auc"): "AUC",
    ("at_equal_length", "auc"): "AUC, equal length",
    ("over_baseline", "auc"): "AUC over {baseline}",
    ("response", "spearman"): "Spearman",
    ("at_equal_length", "spearman"): "Spearman, equal length",
    ("over_baseline", "spearman"): "Spearman over {baseline}",
    ("response", "pearson"): "Pearson",
    ("response", "kendall"): "Kendall",
    ("system", "spearman"): "system Spearman",
    ("system", "pearson"): "system Pearson",
    ("system", "kendall"): "system Kendall",
}


def audit_document(result: Mapping[str, Any]) -> Document:
    ratings, tables, notes = result["ratings"], [], []
    agreements = {name: audit["agreement"] for name, audit in ratings.items() if audit["agreement"]}
    if agreements:
        lines = [
            Line((name,), [*agreement_cells(agreement), Cell(f"{agreement['responses']:,}")])
            for name, agreement in agreements.items()
        ]
        tables.append(
            Table(
                "Agreement among the raters", ("rating",), ["Krippendorff's alpha", "raw agreement", "responses"], lines
            )
        )
    if noise := [name for name, agreement in agreements.items() if agreement["is_noise"]]:
        notes.append(
            f"No conclusion is drawn from {', '.join(noise)}: with alpha below {NOISE_BELOW}, the ratings are noise."
        )
    if constant := [name for name, audit in ratings.items() if not audit["varies"]]:
        notes.append(f"No conclusion is drawn from {', '.join(constant)}: the ratings do not vary between responses.")
    for name, audited in ratings.items():
        if audited["metrics"]:
            tables.append(
                _metrics_table(
                    f"{result['source']}: {name}, {quantity(audited['responses'], 'response')}",
                    audited["metrics"],
                    result["baseline"],
                )
            )
            tables += _engagingness_tables(name, audited["engagingness"]) if "engagingness" in audited else []
    notes += [_advice(name, audit["most_trusted"]) for name, audit in ratings.items() if audit.get("most_trusted")]
    scored: Mapping[str, Any] = next((audit["metrics"] for audit in ratings.values() if audit["metrics"]), {})
    if scored:
        notes.append("± is the 95% interval, over groups. One that reaches the end of its scale is given in full.")
    if undefined := [
        f"{name} {figures['undefined']:,}" for name, figures in scored.items() if figures.get("undefined")
    ]:
        notes.append(f"Responses with no score, which get the worst: {', '.join(undefined)}.")
    return Document(tables, notes)


def agreement_cells(agreement: Mapping[str, Any]) -> list[Cell]:
    raw = agreement["raw"]
    return [Cell(number(agreement["alpha"], digits=3)), Cell("n/a" if raw is None else percent(raw))]


def _advice(rating: str, trusted: Mapping[str, Any]) -> str:
    figure = trusted["spearman"]
    if figure["low"] is None or figure["low"] <= 0:
        return f"For {rating}, no metric is shown to follow the ratings. Collect more, or try others with --metrics."
    rivals = f" These ratings cannot tell it from {', '.join(trusted['as_good'])}." if trusted["as_good"] else ""
    return f"For {rating}, trust {trusted['metric']} most: its Spearman is {figure['value']:.2f}.{rivals}"


def audit_rows(result: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One row per figure."""
    return [
        {"rating": rating, "metric": metric, "level": level, "measure": measure, **figures[level][measure]}
        for rating, found in result["ratings"].items()
        for metric, figures in found["metrics"].items()
        for level, measure in _COLUMNS
        if measure in figures.get(level, {})
    ]


def figure_cell(figure: Mapping[str, float | None] | None, digits: int = 3) -> Cell:
    if figure is None:
        return Cell("")
    value, low, high = figure["value"], figure["low"], figure["high"]
    if value is None or low is None or high is None or math.isclose(high - value, value - low, abs_tol=1e-9):
        return with_margin(value, high, digits=digits)
    return Cell(f"{number(value, digits=digits)} ({number(low, digits=2)} to {number(high, digits=2)})")


def _metrics_table(title: str, metrics: Mapping[str, Any], baseline: str | None) -> Table:
    keys = [
        (level, name) for level, name in _COLUMNS if any(name in figures.get(level, {}) for figures in metrics.values())
    ]
    lines = [
        Line((metric,), [figure_cell(figures.get(level, {}).get(name)) for level, name in keys])
        for metric, figures in metrics.items()
    ]
    return Table(title, ("metric",), [_COLUMNS[key].format(baseline=baseline) for key in keys], lines)


def _engagingness_tables(rating: str, found: Mapping[str, Any]) -> Iterator[Table]:
    levels = [
        Line((level,), [Cell(f"{shares['responses']:,}"), *(Cell(number(shares[label])) for label in LABELS)])
        for level, shares in found["shares_by_rating"].items()
    ]
    yield Table(f"Share of entities by {rating}", (rating,), ["responses", *LABELS], levels)
    contrasts = [
        Line(
            (name,),
            [
                *(Cell(number(mean, digits=2)) for mean in contrast["means"]),
                figure_cell(contrast["difference"], 2),
                Cell(probability(contrast["ttest_p"])),
            ],
        )
        for name, contrast in found["contrasts"].items()
    ]
    yield Table(f"Mean {rating}", ("responses",), ["first", "second", "difference", "ungrouped t-test p"], contrasts)
