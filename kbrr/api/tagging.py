"""The work of `kbrr tag`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kbrr.api.outside import outside_run
from kbrr.data.corpora import load_split, spread_sample
from kbrr.errors import InputError
from kbrr.progress import progress
from kbrr.records import Entity, Example, Response
from kbrr.runs.external import task_run
from kbrr.runs.folder import read_run
from kbrr.runs.merging import merge
from kbrr.runs.run import Run
from kbrr.specs.loading import load_task
from kbrr.tagging.taggers import load_tagger

_RESPONSES_AT_ONCE = 500


def run_to_tag(
    paths: Sequence[Path],
    task: str | None,
    split: str | None,
    limit: int | None,
    systems: Sequence[str],
    fields: Mapping[str, str],
    language: str | None,
) -> Run:
    """Run folders, files as `kbrr score` reads them, or with neither, the task's gold responses."""
    if paths and all(path.is_dir() for path in paths):
        return merge([read_run(path) for path in paths], systems)
    if paths:
        run = outside_run(
            paths,
            task=task,
            split=split,
            limit=limit if task else None,
            fields=fields,
            language=language,
            missing="skip",
        )
        return merge([run], systems or [name for name, each in run.systems.items() if not each.record.reference])
    if task is None:
        raise InputError("There is nothing to tag", "Name files or run folders, or a --task for its gold responses.")
    spec = load_task(task)
    return merge([task_run(spec, split, list(load_split(spec, split, limit)), {}, None)], systems or ["human"])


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
            examples = [chosen[each.id] for each in chunk]
            yield from zip(examples, chunk, loaded.tag(examples, [each.text for each in chunk]), strict=True)
            advance(len(chunk))
