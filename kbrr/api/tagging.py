"""The work of `kbrr tag`."""

from collections.abc import Iterator
from dataclasses import replace

from kbrr.data.corpora import spread_sample
from kbrr.progress import progress
from kbrr.records import Entity, Example, Response
from kbrr.runs.run import Run
from kbrr.tagging.taggers import load_tagger

_RESPONSES_AT_ONCE = 500


def tagged(run: Run, tagger: str, limit: int | None) -> Iterator[tuple[Example, Response, list[Entity]]]:
    chosen = {each.id: each for each in (run.examples if limit is None else spread_sample(run.examples, limit))}
    loaded = load_tagger(tagger, run.setting.language)
    responses = [
        replace(each, system=name)
        for name, system in run.systems.items()
        for each in system.responses
        if each.id in chosen and each.status != "failed"
    ]
    with progress("Tagging", len(responses)) as advance:
        for start in range(0, len(responses), _RESPONSES_AT_ONCE):
            chunk = responses[start : start + _RESPONSES_AT_ONCE]
            examples = [each.example or chosen[each.id] for each in chunk]
            yield from zip(examples, chunk, loaded.tag(examples, [each.text for each in chunk]), strict=True)
            advance(len(chunk))
