"""What a comparison finds. An undefined figure is None."""

from dataclasses import dataclass, field

SIGNIFICANCE = 0.05


def star_count(p: float | None) -> int:
    return 0 if p is None else sum(p < level for level in (SIGNIFICANCE, 0.01, 0.001))


@dataclass(frozen=True)
class Estimate:
    value: float | None
    low: float | None
    high: float | None
    seed_sd: float | None
    n: int
    signature: str
    groups: int | None = None
    left_out: int = 0
    """Responses on which the metric is undefined."""
    median: float | None = None
    reason: str | None = None
    """Why the value or its interval is None."""
    coverage: float | None = None
    """The share of all responses, missing ones included, that have a value."""
    silent: int | None = None
    """Responses that are missing, empty or evasive, or have no value. In a ranking they count as the worst."""


@dataclass(frozen=True)
class AtEqualLength:
    delta: float | None
    low: float | None
    high: float | None
    length_delta: float


@dataclass(frozen=True)
class Difference:
    system: str
    baseline: str
    metric: str
    n: int
    delta: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    wilcoxon_p: float | None = None
    ttest_p: float | None = None
    cohens_d: float | None = None
    reason: str | None = None
    at_equal_length: AtEqualLength | None = None
    """Given where the difference goes with a difference in length."""
    rests_on_silence: bool = False
    """The lead is less sure once silences count as the worst replies, and `p_adjusted` is that test's."""

    @property
    def is_significant(self) -> bool:
        return self.p_adjusted is not None and self.p_adjusted < SIGNIFICANCE


@dataclass(frozen=True)
class Comparison:
    """The scores and differences on all examples, or on one slice of them."""

    estimates: dict[str, dict[str, Estimate]]
    differences: list[Difference] = field(default_factory=list)

    def difference(self, system: str, metric: str) -> Difference | None:
        return next(
            (
                difference
                for difference in self.differences
                if (difference.system, difference.metric) == (system, metric)
            ),
            None,
        )
