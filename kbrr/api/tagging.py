"""The work of `kbrr tag`."""

from collections.abc import Iterator

from kbrr.api.responses import responses_with_examples
from kbrr.progress import progress
from kbrr.records import Entity, Example, Response
from kbrr.runs.run import Run
from kbrr.tagging.taggers import load_tagger

_RESPONSES_AT_ONCE = 500


def tagged(run: Run, tagger: str, limit: int | None) -> Iterator[tuple[Example, Response, list[Entity]]]:
    loaded = load_tagger(tagger, run.setting.language)
    pairs = [pair for pair in responses_with_examples(run, limit) if pair[1].status != "failed"]
    with progress("Tagging", len(pairs)) as advance:
        for start in range(0, len(pairs), _RESPONSES_AT_ONCE):
            examples, responses = zip(*pairs[start : start + _RESPONSES_AT_ONCE], strict=True)
            yield from zip(
                examples, responses, loaded.tag(examples, [response.text for response in responses]), strict=True
            )
            advance(len(responses))
