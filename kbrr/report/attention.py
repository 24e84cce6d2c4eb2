"""Shows each segment's share of the attention, by layer and step."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from kbrr.progress import printable
from kbrr.records import AttentionShares
from kbrr.report.table import Appendix, Cell, Document, Line, Table, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEWEST_RESPONSES = 0.25
"""Later steps, which a smaller part of the responses reach, are too noisy to plot."""


def attention_appendix(systems: Mapping[str, AttentionShares]) -> Appendix:
    segments, lines = _segments_of(systems), []
    for name, recorded in systems.items():
        figures = dict(zip(recorded.segments, zip(mean_shares(recorded), recorded.tokens, strict=True), strict=True))
        pairs = [figures.get(segment, (None, None)) for segment in segments]
        lines.append(Line((name,), [Cell(number(value)) for pair in pairs for value in pair]))
    columns = [f"{segment} {unit}" for segment in segments for unit in ("%", "tokens")]
    sample = max(attention.responses[0] for attention in systems.values())
    document = Document(
        [Table("Share of attention", ("system",), columns, lines)],
        [
            f"Attention is the mean over layers, heads and steps of {sample} responses. "
            "Markers include BOS, EOS and a prompt's own wording."
        ],
    )
    data = {name: asdict(attention) | {"mean": mean_shares(attention)} for name, attention in systems.items()}
    return Appendix("attention", data, document, lambda: attention_figure(systems))


def _segments_of(systems: Mapping[str, AttentionShares]) -> list[str]:
    """A chat model has one more than an encoder-decoder: its own reply."""
    return list(dict.fromkeys(segment for attention in systems.values() for segment in attention.segments))


def mean_shares(attention: AttentionShares) -> list[float]:
    """In percent. Every generated token counts once."""
    return (100 * np.average(np.mean(attention.shares, axis=0), axis=0, weights=attention.responses)).tolist()


def attention_figure(systems: Mapping[str, AttentionShares]) -> "Figure":
    from matplotlib.figure import Figure

    segments = _segments_of(systems)
    size = (2.5 * len(segments) + 2.4, 0.8 * len(systems) + 1.2)
    figure: Any = Figure(figsize=size, dpi=110, layout="constrained")
    grid = figure.subplots(len(systems), len(segments), sharex=True, sharey=True, squeeze=False)
    shown = {
        name: 100
        * np.array(attention.shares)[:, np.array(attention.responses) >= _FEWEST_RESPONSES * attention.responses[0]]
        for name, attention in systems.items()
    }
    for row, (name, shares) in zip(grid, shown.items(), strict=True):
        for column, segment in enumerate(systems[name].segments):
            axes = row[segments.index(segment)]
            image = axes.imshow(shares[..., column], vmin=0, vmax=100, aspect="auto", origin="lower", cmap="viridis")
            axes.set_yticks([0, len(shares) - 1])
            axes.tick_params(labelsize=8)
        row[0].set_ylabel(printable(name[:40]), rotation=0, ha="right", va="center", fontsize=9, parse_math=False)
    grid[0, 0].set_xlim(-0.5, max(shares.shape[1] for shares in shown.values()) - 0.5)
    for axes, segment in zip(grid[0], segments, strict=True):
        axes.set_title(printable(segment), fontsize=10, parse_math=False)
    figure.supxlabel("step (across) and layer (up)", fontsize=9)
    figure.colorbar(image, ax=grid, label="% of attention", aspect=30)
    return figure
