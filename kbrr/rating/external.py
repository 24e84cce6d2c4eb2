"""Reads ratings that were collected with another tool, and finds the responses that they are of."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, first_few
from kbrr.intake.naming import Naming
from kbrr.intake.rating_cells import scores_in, unnested
from kbrr.records import Response
from kbrr.runs.ratings import Rating
from kbrr.runs.run import Run
from kbrr.storage import fingerprint
from kbrr.text.words import words

FIELDS = ("id", "system", "seed", "response")


def external_ratings(
    rows: Sequence[Row], run: Run, naming: Naming, questions: Sequence[str], rater: str | None
) -> list[Rating]:
    """A row names its response by id, system and seed, by its text, or by as many of them as tell it apart."""
    finder, ratings = _Finder(run), []
    others: Mapping[str, Any] = {}
    for row in map(unnested, rows):
        if not isinstance(row.content, dict):
            raise row.fault("this is no row of named columns", "Give a table, or a JSON object for each rating.")
        values, others = naming.split(row)
        scores = {question: scores_in(row, others, question) for question in questions}
        if any(scores.values()):
            responses = finder.responses(row, {name: next(iter(cells.values())) for name, cells in values.items()})
            for response, question in itertools.product(responses, questions):
                for place, score in enumerate(scores[question], start=1):
                    name = score.rater or (rater if rater and place == 1 else f"{rater or 'unnamed'}-{place}")
                    about = {"system": response.system, "id": response.id, "reply": fingerprint(response.text)}
                    ratings.append(
                        Rating(rater=name, question=question, seed=response.seed, value=score.value, **about)
                    )
    if lacking := [question for question in questions if not any(rating.question == question for rating in ratings)]:
        raise InputError(
            f"{rows[0].where}: there are no ratings under {lacking[0]!r}, only the columns {first_few(others)}",
            "Name their column with --rating.",
        )
    return ratings


class _Finder:
    def __init__(self, run: Run) -> None:
        self._by_id: dict[str, list[Response]] = defaultdict(list)
        self._by_text: dict[tuple[str, ...], list[Response]] = defaultdict(list)
        for response in (response for system in run.systems.values() for response in system.responses):
            self._by_id[response.id].append(response)
            self._by_text[_wording(response.text)].append(response)

    def responses(self, row: Row, given: Mapping[str, Any]) -> list[Response]:
        """Several only if they are the same words for the same example."""
        found = list(self._candidates(row, given))
        described = ", ".join(f"{name} {first_few([value])}" for name, value in given.items()) or "no id and no text"
        if not found:
            raise row.fault(f"the run has no response with {described}", "Import it into the run that was rated.")
        if len({(response.id, _wording(response.text)) for response in found}) > 1:
            raise row.fault(
                f"{len(found)} responses of the run fit {described}", "Add the columns `id`, `system` and `seed`."
            )
        return found

    def _candidates(self, row: Row, given: Mapping[str, Any]) -> Iterator[Response]:
        identifier, system, seed = (row.identifier(given.get(name), name) for name in FIELDS[:3])
        found = self._by_id.get(identifier, [])
        if "response" in given:
            same_text = self._by_text.get(_wording(row.text(given["response"], "response")), [])
            # A tool may have numbered the rows anew, so the text outranks the id.
            found = [response for response in same_text if response.id == identifier] or same_text
        for response in found:
            if system in ("", response.system) and seed in ("", str(response.seed)):
                yield response


def _wording(text: str) -> tuple[str, ...]:
    """A spreadsheet changes quotes, spaces and line ends, and leaves the words."""
    return tuple(words(text))
