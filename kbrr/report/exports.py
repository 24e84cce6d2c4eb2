"""Findings as data: JSON, flat rows, and one row per response."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from kbrr.analysis.comparing import finite
from kbrr.analysis.findings import Findings, response_counts, token_counts
from kbrr.analysis.results import Comparison
from kbrr.analysis.samples import response_scores
from kbrr.records import Example
from kbrr.report.notes import notes_on

_DIFFERENCE_COLUMNS = {
    "baseline": "baseline",
    "delta": "delta",
    "delta_low": "low",
    "delta_high": "high",
    **{name: name for name in ("p", "p_adjusted", "wilcoxon_p", "ttest_p", "cohens_d")},
}


def as_dict(findings: Findings) -> dict[str, Any]:
    scored = findings.scored
    return _comparison(findings.overall) | {
        "setting": scored.run.setting.model_dump(mode="json"),
        "responses": {name: response_counts(system) for name, system in scored.systems.items()},
        "tokens": {name: used for name, system in scored.systems.items() if (used := token_counts(system))},
        "reference_rows": [name for name, system in scored.run.systems.items() if system.record.reference],
        "breakdowns": {
            field: {label: _comparison(comparison) for label, comparison in slices.items()}
            for field, slices in findings.breakdowns.items()
        },
        "largest_differences": [asdict(extreme) for extreme in findings.extremes],
        "notes": notes_on(findings),
    }


def flat_rows(findings: Findings) -> list[dict[str, Any]]:
    """One row per system and metric, then the same for each slice, then one per listed example."""
    slices = [(field, *item) for field, slices in findings.breakdowns.items() for item in slices.items()]
    rows = []
    for field, label, comparison in [(None, None, findings.overall), *slices]:
        for system, estimates in comparison.estimates.items():
            for metric, estimate in estimates.items():
                found = comparison.difference(system, metric)
                row: dict[str, Any] = {"by": field, "slice": label} if slices else {}
                row |= {"system": system, "metric": metric}
                row |= {name: getattr(estimate, name) for name in ("value", "low", "high", "seed_sd", "n", "coverage")}
                row |= {column: found and getattr(found, name) for column, name in _DIFFERENCE_COLUMNS.items()}
                equal = found and found.at_equal_length
                rows.append(row | {"delta_at_equal_length": equal and equal.delta, "signature": estimate.signature})
    return rows + [asdict(extreme) for extreme in findings.extremes]


def per_response_rows(findings: Findings, with_texts: bool = False) -> Iterator[dict[str, Any]]:
    """A metric that scores a whole set is None here."""
    scored = findings.scored
    metrics = [scored.metrics[name] for name in scored.run.metrics]
    given_order = {example.id: place for place, example in enumerate(scored.run.examples)}
    for name, system in scored.systems.items():
        scores = {metric.name: response_scores(system, metric) for metric in metrics if metric.is_additive}
        for place, response in sorted(enumerate(system.responses), key=lambda item: given_order[item[1].id]):
            values = {
                metric.name: finite(scores[metric.name][place]) if metric.is_additive else None for metric in metrics
            }
            row = {"system": name, "id": response.id, "seed": response.seed}
            row |= values | {"response": response.text, "status": response.status}
            if with_texts:
                row |= {key: value for key, value in _texts(system.examples[place]).items() if key not in row}
            reasons = {metric: reasons[place] for metric, reasons in system.reasons.items() if place in reasons}
            yield row | ({"reasons": reasons} if reasons else {})


def _texts(example: Example) -> dict[str, Any]:
    """As they were scored, and under names that `kbrr score` and `kbrr audit` read back."""
    context = example.context[0] if len(example.context) == 1 else list(example.context)
    return example.as_row() | {"context": context, "knowledge": example.knowledge_text}


def _comparison(comparison: Comparison) -> dict[str, Any]:
    return {
        "systems": {
            system: {metric: asdict(estimate) for metric, estimate in estimates.items()}
            for system, estimates in comparison.estimates.items()
        },
        "comparisons": [asdict(difference) for difference in comparison.differences],
    }
