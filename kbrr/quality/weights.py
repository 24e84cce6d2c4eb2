"""The few numbers of `overall` that are fitted to people's ratings."""

from pathlib import Path

from pydantic import Field

from kbrr.errors import InputError
from kbrr.locations import BASELINES
from kbrr.models.sources import CARD_FILE, CARD_FORMAT
from kbrr.specs.loading import validated
from kbrr.specs.schema import Spec
from kbrr.storage import read_versioned

SHIPPED_WEIGHTS = BASELINES / "overall"


class Weights(Spec):
    """The bounds keep every fit honest: whatever the raters let pass, no part stops counting."""

    weakest_claim: float = Field(ge=0.3, le=1)
    """How far `grounded` follows the weakest claim, and not the mean."""
    unsupported_small_talk: float = Field(ge=0.3, le=0.7)
    """What an unsupported claim is worth in small talk, where people also speak from their own knowledge."""
    without_knowledge: float = Field(ge=0.1, le=0.6)
    """`informative` for small talk, or a reply to a review, that brings no knowledge."""
    enough_knowledge: float = Field(ge=2, le=8)
    """The number of words from the knowledge beyond which more adds nothing."""
    focus: float = Field(ge=0.5, le=1.5)
    """The power of the share of a reply's words that are to the point."""
    self_talk: float = Field(ge=0.2, le=1)
    """What small talk is worth that is all about the speaker, and so would fit many turns."""
    fit_midpoint: float = Field(ge=0.05, le=0.4)
    fit_width: float = Field(ge=0.04, le=0.15)
    """Of the logistic curve from a reply's similarity to `relevant`."""
    enough_substance: float = Field(ge=3, le=10)
    """The number of content words beyond which more makes small talk no more specific."""
    loop_power: float = Field(ge=4, le=8)


def read_weights(folder: Path) -> Weights:
    card = read_versioned(folder / CARD_FILE, CARD_FORMAT)
    if "overall" not in card:
        raise InputError(f"{folder} holds no weights of overall", "Name a folder that `kbrr train overall` wrote.")
    return validated(Weights, card["overall"], str(folder / CARD_FILE))


def ramp(value: float, at_zero: float, at_one: float) -> float:
    """From 0 to 1 in a straight line, so that rounding can never flip a score."""
    return min(1.0, max(0.0, (value - at_zero) / (at_one - at_zero)))
