"""The object that `check` returns."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from rich.console import Console

from kbrr.claims.checking import CheckedReply
from kbrr.protocols import NoValue
from kbrr.records import DECISION_LINE, Claim, Example, Response
from kbrr.storage import write_text


@dataclass(frozen=True)
class Checked:
    example: Example
    response: Response
    reply: CheckedReply

    @property
    def system(self) -> str:
        return self.response.system

    @property
    def id(self) -> str:
        return self.response.id

    @property
    def seed(self) -> int:
        return self.response.seed

    @property
    def claims(self) -> tuple[Claim, ...]:
        return self.reply.claims

    @property
    def fully_supported(self) -> float | None:
        value = self.reply.full_support
        return None if isinstance(value, NoValue) else value

    def as_row(self) -> dict[str, Any]:
        claims = [
            {
                **{name: getattr(claim, name) for name in ("start", "end", "text", "verdict", "support")},
                "evidence": [evidence._asdict() for evidence in claim.evidence],
                "explanation": claim.explanation,
            }
            for claim in self.claims
        ]
        row = {"system": self.system, "id": self.id, "seed": self.seed, "response": self.response.text}
        abstentions = [{"start": start, "end": end} for start, end in self.reply.abstentions]
        return row | {"claims": claims, "abstentions": abstentions, "fully_supported": self.fully_supported}

    def stretches(self) -> Iterator[tuple[str, str]]:
        """The whole response in pieces, each with its verdict, `abstention` or nothing."""
        spans: list[tuple[int, int, str]] = [(claim.start, claim.end, claim.verdict) for claim in self.claims]
        spans += [(start, end, "abstention") for start, end in self.reply.abstentions]
        text, done = self.response.text, 0
        for start, end, mark in sorted(spans):
            yield text[done:start], ""
            yield text[max(done, start) : end], mark
            done = max(done, end)
        yield text[done:], ""


class CheckReport:
    """Every response with its claims, and a summary for each system."""

    def __init__(self, responses: Sequence[Checked], signature: str, unranked: Collection[str] = ()) -> None:
        self.responses = [checked for checked in responses if checked.response.status != "failed"]
        self.signature, self._unranked = signature, unranked
        names = dict.fromkeys(checked.system for checked in responses)
        self.systems = {name: _summary([checked for checked in responses if checked.system == name]) for name in names}

    def worst_first(self) -> list[Checked]:
        """Invention comes before what is only personal, and the unranked rows last."""

        def order(checked: Checked) -> tuple[bool, bool, float]:
            faults = [claim for claim in checked.claims if claim.verdict in ("contradicted", "unsupported")]
            supports = [claim.support for claim in faults or checked.claims]
            return checked.system in self._unranked, not faults, min(supports, default=DECISION_LINE)

        return sorted(self.responses, key=order)

    def under(self, least: float) -> dict[str, float]:
        """The systems whose `fully_supported_k` is lower, once a response with no value counts as 0."""
        strict = {
            name: figures["with_silence_as_0"] for name, figures in self.systems.items() if name not in self._unranked
        }
        return {name: value for name, value in strict.items() if value < least}

    def to_json(self) -> str:
        """A line per response."""
        return "".join(json.dumps(checked.as_row(), ensure_ascii=False) + "\n" for checked in self.responses)

    def to_html(self) -> str:
        from kbrr.report.check_views import page

        return page(self)

    def save_html(self, path: str | Path) -> None:
        write_text(Path(path), self.to_html())

    def show(self, most: int = 10, console: Console | None = None) -> None:
        from kbrr.report.check_views import print_report

        print_report(self, most, console or Console())


def _summary(responses: Sequence[Checked]) -> dict[str, Any]:
    def mean(values: Sequence[float | NoValue]) -> float | None:
        numbers = [value for value in values if not isinstance(value, NoValue)]
        return fmean(numbers) if numbers else None

    replies = [checked.reply for checked in responses if checked.response.status != "failed"]
    known = [checked.reply for checked in responses if checked.example.cited_passages]
    return {
        "responses": len(replies),
        "claims": sum(len(reply.claims) for reply in replies),
        "fully_supported_k": mean([reply.full_support for reply in known]),
        "faithfulness_k": mean([reply.mean_support for reply in known]),
        "with_silence_as_0": fmean(reply.fully_supported or 0 for reply in responses),
        "contradicted": sum(reply.has("contradicted") for reply in replies),
        "unsupported": sum(reply.has("unsupported") for reply in replies),
        "personal": sum(reply.has("personal") for reply in replies),
        "abstaining": sum(bool(reply.abstentions) for reply in replies),
        "no claim": sum(not reply.claims for reply in replies),
        "missing": len(responses) - len(replies),
        "unchecked": sum(reply.has("unchecked") for reply in replies),
    }
