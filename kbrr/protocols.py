"""What a plugin implements. Everything optional is declared here with its default.

A plugin need not inherit from these classes: `adopted` gives any object the defaults that it lacks.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from kbrr.records import AttentionShares, Entity, Example, Request, Response, Ruling, Statement

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Side = Literal["k", "tg", "src"]
Direction = Literal["higher", "lower"]


class Plugin:
    version: int = 1
    """Raise it when results change for a reason that the plugin's own files do not show."""
    stays_local: bool = False
    """It is never sent to a Ray cluster."""


class Generator(Plugin):
    """Writes responses. Keep the constructor cheap: a finished run builds it and never calls it.

    Example:
        class Echo(kbrr.Generator):
            def generate(self, requests):
                for request in requests:
                    yield request.answer(request.example.context_text)
    """

    deterministic: bool = False
    """Seeds make no difference, so it runs once."""
    records_attention: bool = False
    checkpoints: Sequence[Path] = ()
    """Folders of the models that it runs. One from `kbrr train` is refused on examples that it learnt from."""

    sees_references: bool = False
    """Only a built-in can ask for this, and its systems are never ranked."""
    restated: frozenset[str] = frozenset()
    """What `signature` restates, or what decides no response: settings, `options` and `task`. Built-ins only."""

    def generate(self, requests: Sequence[Request]) -> Iterable[Response]:
        """Yield `request.answer(text)` for each request, in any order. Each is saved as it comes."""
        raise NotImplementedError

    def signature(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """What decides a response besides the code, the settings, the options, the task and the example."""
        return {}

    def attention(self, requests: Sequence[Request]) -> dict[str, AttentionShares]:
        """Where each system looks while it answers these requests."""
        raise NotImplementedError


@dataclass(frozen=True)
class NoValue:
    """A metric's answer for a response that it cannot score, as in `NoValue("it has no date")`."""

    reason: str


@dataclass(frozen=True)
class Judgements:
    """A row of statistics per response. A row of NaN has no value, and `reasons` may say why, by its place."""

    rows: Floats
    reasons: Mapping[int, str] = field(default_factory=dict)
    unsettled: Collection[int] = ()
    """The places whose rows are not to be saved, as another try may give a value."""


class AnyMetric(Plugin):
    signature: str = ""
    """What decides the score besides the code, the settings and the texts, such as a model's revision."""
    better: Direction | None = "higher"
    sides: tuple[Side, ...] = ()
    """The suffixes that its name takes."""
    is_neural: bool = False
    reads_masked: bool = False
    """On a masked corpus it gets masked responses, as `_tg` and `_src` metrics do."""


class Metric(AnyMetric):
    """Turns each response into a few numbers that add up, and their sum into a score."""

    needs: str = ""
    """What a response lacks if it gets no value and no reason, as in "a claim"."""
    shows_median: bool = False
    no_value_is_silence: bool = True
    """Whether a response with no value counts as the worst when systems are ranked."""
    reads_ratings: bool = False
    """It finds people's ratings of a response among the fields of its example."""
    evidence_column: int | None = None
    """The column that counts the responses on which its interval rests, if that is not all of them."""
    may_excuse_silence: bool = False
    """It judges whether declining to answer was right, so such a reply counts if it scores above 0."""

    def statistics(self, examples: Sequence[Example], responses: Sequence[str]) -> Floats:
        """One row per response. A row of NaN leaves that response out, and it is counted."""
        raise NotImplementedError

    def score(self, totals: Floats) -> Floats:
        """The score of summed rows, along the last axis, for any leading axes."""
        raise NotImplementedError

    def judge(self, examples: Sequence[Example], responses: Sequence[str]) -> Judgements:
        """The statistics, with a reason for each response that has none."""
        return Judgements(self.statistics(examples, responses))

    def score_each(self, rows: Floats) -> Floats:
        """The score of single responses, where that is not `score` of their rows."""
        return self.score(rows)

    def worst_statistics(self, examples: Sequence[Example]) -> Floats | None:
        """The rows of the worst possible replies, which a silence counts as when systems are ranked.

        With None, the system with fewer silences ranks first, whatever the scores.
        """
        return None


class SetMetric(AnyMetric):
    """Scores the responses of one system and seed together, so it has no interval or test."""

    def score_set(self, responses: Sequence[str]) -> float:
        """The score, or NaN if it is undefined."""
        raise NotImplementedError


class Tagger(Plugin):
    """Labels the entities of responses by their information source."""

    signature: str = ""
    """What decides the labels besides the code and the texts."""

    def tag(self, examples: Sequence[Example], responses: Sequence[str]) -> list[list[Entity]]:
        """Each response's entities, which do not overlap."""
        raise NotImplementedError


class Checker(Plugin):
    """Says whether the knowledge supports a claim. Keep the constructor cheap: saved verdicts need no model.

    Example:
        class Trusting(kbrr.Checker):
            def check(self, statements):
                for statement in statements:
                    yield statement.ruled("supported", 1.0)
    """

    signature: str = ""
    """What decides a verdict besides the code, the settings and the statement, such as a model's revision."""
    languages: Collection[str] | None = None
    """Those that it knows, if not all. Any other is refused."""

    def check(self, statements: Sequence[Statement]) -> Iterable[Ruling]:
        """Yield `statement.ruled(verdict, support)` for each, in any order. Each is saved as it comes."""
        raise NotImplementedError


P = TypeVar("P", bound=Plugin)


def adopted(plugin: object, contract: type[P]) -> P:
    """The plugin, or a stand-in that has its declared attributes and the contract's defaults for the rest."""
    if isinstance(plugin, contract):
        return plugin
    stand_in = contract()
    for name in dir(contract):
        if not name.startswith("_") and hasattr(plugin, name):
            setattr(stand_in, name, getattr(plugin, name))
    return stand_in
