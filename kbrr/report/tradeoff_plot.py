"""Plots one metric against another, with the Pareto front."""

import itertools
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from kbrr.analysis.results import Estimate
from kbrr.progress import printable
from kbrr.protocols import Direction
from kbrr.report.bias_plot import PALETTE, tidy
from kbrr.stats.ranks import pareto_front

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RISES = (7, 17, 27, 37, 47)


def tradeoff_figure(
    estimates: Mapping[str, Mapping[str, Estimate]],
    unranked: Collection[str],
    across: str,
    up: str,
    better: tuple[Direction | None, Direction | None] = ("higher", "higher"),
) -> "Figure":
    """Reference rows are drawn where they fall among the systems; `human` and `copy` usually lie far outside."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.6, 3.9), layout="constrained")
    axes = figure.add_subplot()
    points = {name: (by_metric[across].value, by_metric[up].value) for name, by_metric in estimates.items()}
    known = {name: (x, y) for name, (x, y) in points.items() if x is not None and y is not None}
    front = _front([point for name, point in known.items() if name not in unranked], better)
    axes.plot(
        [x for x, _ in front],
        [y for _, y in front],
        color=PALETTE[1],
        linewidth=1.4,
        marker="o",
        markersize=5,
        label="Pareto front",
    )
    for name in (name for name in known if name not in unranked):
        colour = PALETTE[1] if known[name] in front else PALETTE[0]
        margins: dict[str, Any] = {"xerr": _margin(estimates[name][across]), "yerr": _margin(estimates[name][up])}
        axes.errorbar(
            *known[name], **margins, fmt="o", markersize=5, color=colour, ecolor=colour + "40", elinewidth=1.2
        )
    axes.margins(x=0.1)
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    inside = {name: (x, y) for name, (x, y) in known.items() if left <= x <= right and bottom <= y <= top}
    for name in inside.keys() & set(unranked):
        axes.plot(*inside[name], marker="D", markersize=5, color=PALETTE[-1], markerfacecolor="none")
    axes.set_xlabel(_axis_label(across, better[0]), parse_math=False)
    axes.set_ylabel(_axis_label(up, better[1]), parse_math=False)
    if front:
        axes.legend(frameon=False, loc="best", fontsize=9)
    tidy(axes)
    _label(axes, dict(sorted(inside.items(), key=lambda item: item[1] not in front)))
    return figure


def _front(points: list[tuple[float, float]], better: tuple[Direction | None, ...]) -> list[tuple[float, float]]:
    """There is none where neither more nor less of a metric is better."""
    if None in better:
        return []
    across, up = (-1 if direction == "lower" else 1 for direction in better)
    return [(across * x, up * y) for x, y in pareto_front((across * x, up * y) for x, y in points)]


def _axis_label(metric: str, better: Direction | None) -> str:
    return printable(metric) + (f" ({better} is better)" if better else "")


def _margin(estimate: Estimate) -> float:
    return 0.0 if estimate.high is None or estimate.value is None else estimate.high - estimate.value


def _label(axes: Any, points: Mapping[str, tuple[float, float]]) -> None:
    """Put each name at the nearest place where it is clear of other names and points, with a line if that is far."""
    from matplotlib.transforms import Bbox

    axes.figure.draw_without_rendering()
    spots = {name: axes.transData.transform(point) for name, point in points.items()}
    surroundings = {name: Bbox.from_bounds(x - 10, y - 10, 20, 20) for name, (x, y) in spots.items()}
    placed: list[Any] = []
    for name, point in points.items():
        taken = placed + [box for other, box in surroundings.items() if other != name]
        for rise, across, up in itertools.product(_RISES, (1, -1), (1, -1)):
            style = {"fontsize": 8.5, "ha": "left" if across > 0 else "right", "va": "center", "in_layout": False}
            offset = (5 * across, rise * up)
            label = axes.annotate(
                printable(name[:30]), point, offset, textcoords="offset points", parse_math=False, **style
            )
            box = label.get_window_extent()
            if not box.count_overlaps(taken) and axes.bbox.contains(*box.min) and axes.bbox.contains(*box.max):
                placed.append(box)
                if rise > _RISES[0]:
                    line = {"arrowstyle": "-", "linewidth": 0.6, "color": PALETTE[-1], "shrinkA": 0}
                    axes.annotate("", point, offset, textcoords="offset points", arrowprops=line, in_layout=False)
                break
            label.remove()
