"""Plots each score against the strength of the bias."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from kbrr.analysis.curves import Points, curves_of
from kbrr.analysis.findings import Findings
from kbrr.analysis.pairing import UNBIASED
from kbrr.analysis.results import Comparison
from kbrr.progress import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_PANELS_ACROSS = 3


def bias_figure(findings: Findings, metrics: Sequence[str] | None = None) -> "Figure":
    """One line per family. With several tasks, one row per family and one line per task."""
    from matplotlib.figure import Figure

    curves, metrics = curves_of(findings.scored.run.systems), list(metrics or findings.scored.run.metrics)
    panels = [(metric, False) for metric in metrics]
    baselines = {
        findings.scored.run.systems[difference.baseline].own_name for difference in findings.overall.differences
    }
    if findings.scored.metrics[metrics[0]].is_additive and baselines == {UNBIASED}:
        panels.insert(1, (metrics[0], True))
    origins, families = (list(dict.fromkeys(key[part] for key in curves)) for part in (0, 1))
    by_task = len(origins) > 1
    across = len(panels) if by_task else min(len(panels), _PANELS_ACROSS)
    down = len(families) if by_task else math.ceil(len(panels) / across)
    figure: Any = Figure(figsize=(3.3 * across, 2.6 * down + 0.5), dpi=110, layout="constrained")
    labels = origins if by_task else families
    colours = dict(zip(labels, itertools.cycle(PALETTE)))
    handles: dict[str, Any] = {}
    for row, family in enumerate(families if by_task else [None]):
        lines = {key[0] if by_task else key[1]: points for key, points in curves.items() if family in (None, key[1])}
        for place, (metric, is_effect) in enumerate(panels):
            axes = figure.add_subplot(down, across, row * across + place + 1)
            _draw(axes, findings.overall, lines, colours, metric, is_effect)
            axes.set_xlabel(f"{printable(family)} bias" if family else "bias", parse_math=False)
            handles |= dict(zip(lines, axes.lines, strict=True))
    _as_plain_text(
        figure.legend(handles.values(), handles, loc="outside upper center", ncols=len(labels), frameon=False)
    )
    return figure


def _as_plain_text(legend: Any) -> None:
    for text in legend.get_texts():
        text.set_text(printable(text.get_text()))
        text.set_parse_math(False)


def _draw(
    axes: Any,
    comparison: Comparison,
    lines: Mapping[str, Points],
    colours: Mapping[str, str],
    metric: str,
    is_effect: bool,
) -> None:
    for label, points in lines.items():
        strengths = [strength for strength, _ in points]
        values, lows, highs = zip(*(_point(comparison, system, metric, is_effect) for _, system in points), strict=True)
        axes.plot(strengths, values, marker="o", markersize=4, color=colours[label])
        axes.fill_between(strengths, lows, highs, color=colours[label], alpha=0.13, linewidth=0)
    ticks = sorted({strength for points in lines.values() for strength, _ in points})
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.set_title(printable(f"Cohen's d on {metric}" if is_effect else metric), fontsize=10, parse_math=False)
    tidy(axes)


def tidy(axes: Any) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)


def _point(comparison: Comparison, system: str, metric: str, is_effect: bool) -> tuple[float, float, float]:
    """A value and its band: the 95% interval, or where there is none, one deviation over seeds."""
    if is_effect:
        found = comparison.difference(system, metric)
        if found is None or found.cohens_d is None:
            return (0.0, 0.0, 0.0) if found is None else (math.nan, math.nan, math.nan)
        # The interval of the difference, in the units of d.
        margin = abs((found.high - found.delta) * found.cohens_d / found.delta) if found.delta and found.high else 0.0
        return found.cohens_d, found.cohens_d - margin, found.cohens_d + margin
    estimate = comparison.estimates[system][metric]
    value = math.nan if estimate.value is None else estimate.value
    margin = (estimate.seed_sd or 0.0) if estimate.high is None else estimate.high - value
    return value, value - margin, value + margin
