"""Takes responses to their claims and verdicts. Every command and metric that speaks of claims goes through here."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from kbrr.claims.checkers.loading import BoundChecker
from kbrr.claims.splitting import Part, parts_of
from kbrr.claims.store import verdict_store
from kbrr.protocols import NoValue
from kbrr.records import Claim, Evidence, Example, Ruling, Statement, Verdict
from kbrr.text.abstentions import has_an_answer
from kbrr.text.cleaning import without_citations
from kbrr.text.language import is_plainly_not_english
from kbrr.text.words import normalised, words

_SPLITS_REMEMBERED = 20_000
_WEIGHT_OF_THE_REST, _MOST_FOR_A_PERSONAL_CLAIM = 0.3, 0.25


@dataclass(frozen=True)
class CheckedReply:
    claims: tuple[Claim, ...]
    abstentions: tuple[tuple[int, int], ...]
    """Where it declines to answer."""
    rightly_declines: bool = False
    """It claims nothing and declines, and its example has no answer."""

    def has(self, verdict: Verdict) -> bool:
        return any(claim.verdict == verdict for claim in self.claims)

    @property
    def full_support(self) -> float | NoValue:
        """The probability that every claim is supported, from 0 to 100."""
        return self._combined(_all_supported)

    @property
    def mean_support(self) -> float | NoValue:
        return self._combined(fmean)

    def _combined(self, combine: Callable[[list[float]], float]) -> float | NoValue:
        if self.has("unchecked"):
            return NoValue("a claim could not be checked")
        if not self.claims:
            return 100.0 if self.rightly_declines else NoValue("the response claims nothing")
        # Saying a thing again changes nothing.
        return 100 * combine(list({claim.text.lower().rstrip(". "): claim.support for claim in self.claims}.values()))


class Checking:
    def __init__(self, checker: str, language: str) -> None:
        self.checker, self._language = BoundChecker(checker, language), language

    def check(self, examples: Sequence[Example], responses: Sequence[str]) -> list[CheckedReply]:
        """Equal statements are checked once, and a saved verdict not at all."""
        split = [statements_in(*pair, self._language) for pair in zip(examples, responses, strict=True)]
        rulings: dict[Statement, Ruling] = {}
        asked: dict[Statement, None] = {}
        for pairs in split:
            for part, statement in pairs:
                if ruling := self._without_asking(part, statement):
                    rulings[statement] = ruling
                elif part.kind == "fact":
                    asked[statement] = None
        with verdict_store(f"{self.checker.signature}|{self._language}") as store:
            rulings |= store.saved(asked)
            if lacking := [statement for statement in asked if statement not in rulings]:
                for ruling in self.checker.rulings(lacking):
                    store.save(ruling)
                    rulings[ruling.statement] = ruling
        return [_reply(*parts, rulings) for parts in zip(examples, responses, split, strict=True)]

    def _without_asking(self, part: Part, statement: Statement) -> Ruling | None:
        if part.kind == "abstention":
            return None
        if self._language == "en" and self.checker.languages == {"en"} and is_plainly_not_english(statement.text):
            return statement.ruled(
                "unchecked", 0, explanation="It is not in English, which is all that the checker knows."
            )
        if part.kind == "personal":
            return _as_personal(statement)
        return None if statement.passages else statement.ruled("unsupported", 0, explanation="There is no knowledge.")


def statements_in(example: Example, response: str, language: str = "en") -> list[tuple[Part, Statement]]:
    question = normalised(example.context[-1]) if example.context else ""
    passages = tuple(
        passage._replace(text=without_citations(normalised(passage.text))) for passage in example.cited_passages
    )
    return [(part, Statement(part.statement, passages, question)) for part in _parts(response, question, language)]


_parts = functools.lru_cache(maxsize=_SPLITS_REMEMBERED)(parts_of)


def _as_personal(statement: Statement) -> Ruling:
    """The knowledge may itself speak in the first person, as a review does."""
    said, known = words(statement.text), {passage.id: words(passage.text) for passage in statement.passages}
    for identifier, passage_words in known.items():
        if len(said) > 3 and f" {' '.join(said)} " in f" {' '.join(passage_words)} ":
            evidence = [Evidence(identifier, statement.text)]
            return statement.ruled("supported", 1, evidence, "The knowledge has these very words.")
    # One that mostly retells the knowledge is nearer to being supported than one that does not.
    retold = fmean(any(word in known_words for known_words in known.values()) for word in said)
    support = _MOST_FOR_A_PERSONAL_CLAIM * retold**2
    return statement.ruled("personal", support, explanation="It is the speaker's own opinion or experience.")


def _reply(
    example: Example, response: str, pairs: Sequence[tuple[Part, Statement]], rulings: dict[Statement, Ruling]
) -> CheckedReply:
    abstentions = tuple((part.start, part.end) for part, _ in pairs if part.kind == "abstention")
    by_claim: dict[int | Part, list[tuple[Part, Ruling]]] = defaultdict(list)
    for part, statement in pairs:
        if part.kind != "abstention":
            by_claim[part if part.run_on is None else part.run_on].append((part, rulings[statement]))
    claims = tuple(_claim(response, ruled) for ruled in by_claim.values())
    return CheckedReply(claims, abstentions, bool(abstentions) and not claims and not has_an_answer(example))


def _claim(response: str, ruled: Sequence[tuple[Part, Ruling]]) -> Claim:
    """A run-on sentence is as good as its weakest part, so that no amount of truth in it hides a false ending."""
    start, end = ruled[0][0].start, ruled[-1][0].end
    part, ruling = min(ruled, key=lambda pair: (pair[1].verdict != "unchecked", pair[1].support))
    explanation = f"Its weakest part: {part.statement} {ruling.explanation}" if len(ruled) > 1 else ruling.explanation
    return Claim(start, end, response[start:end], ruling.verdict, ruling.support, ruling.evidence, explanation)


def _all_supported(supports: Sequence[float]) -> float:
    """The claims of one reply are right or wrong together more often than by chance, so the weakest counts most."""
    weakest, *rest = sorted(supports)
    return float(weakest * math.prod(rest) ** _WEIGHT_OF_THE_REST)
