"""Assembles a run from responses made elsewhere, and from wherever their examples are."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kbrr.api.inputs import sources_of
from kbrr.api.options import checked_missing, metric_list
from kbrr.data.corpora import load_split, spread_sample
from kbrr.data.example_files import EXAMPLE_FIELDS, read_examples
from kbrr.data.outputs.formats import OutputReader
from kbrr.data.outputs.joining import join
from kbrr.data.outputs.standalone import aligned_examples, embedded_examples, numbered
from kbrr.data.reading.rows import Row
from kbrr.errors import InputError
from kbrr.records import Example
from kbrr.runs.external import outside_systems, standalone_run, task_run
from kbrr.runs.run import Missing, Run
from kbrr.specs.loading import load_task


def outside_run(
    responses: Any,
    *,
    task: str | Path | None,
    split: str | None,
    limit: int | None,
    language: str | None,
    fields: Mapping[str, str] | None,
    missing: Missing,
    examples: str | Path | None = None,
    aligned: Mapping[str, Sequence[Row]] | None = None,
    metrics: str | Sequence[str] | None = None,
    lm_eval_filter: str | None = None,
    ignore_unknown: bool = False,
) -> Run:
    names = None if metrics is None else metric_list(metrics)
    if sum([task is not None, examples is not None, bool(aligned)]) > 1:
        raise InputError("The examples are given twice", "Give a task, an examples file, or aligned texts.")
    if task is None and (split or limit):
        raise InputError("A split or limit needs a task", "Name one with --task.")
    if task is not None and language:
        raise InputError("A task fixes its own language", "Leave --language out.")
    spec = None if task is None else load_task(task)
    fields = dict(fields or {})
    given: Sequence[Example] | None = None
    if spec is not None:
        given = load_split(spec, split)
    elif examples is not None:
        given = read_examples(Path(examples), {name: fields.pop(name) for name in EXAMPLE_FIELDS if name in fields})
    elif aligned:
        given = aligned_examples(aligned)
    sources = sources_of(responses, OutputReader(fields, given is None, lm_eval_filter))
    if not sources:
        raise InputError("There are no responses", "Give at least one system's.")
    if given is None or aligned:
        sources = [(name, source if source.is_aligned else numbered(source)) for name, source in sources]
    if given is None:
        given = embedded_examples([source for _, source in sources])
    chosen = list(given if limit is None else spread_sample(given, limit))
    file_hashes = {name: source.sha256 for name, source in sources}
    systems = outside_systems(join(sources, chosen, given, ignore_unknown), checked_missing(missing), file_hashes)
    return task_run(spec, split, chosen, systems, names) if spec else standalone_run(chosen, systems, names, language)
