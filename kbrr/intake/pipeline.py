"""Takes external responses through every step, and gives them back with their examples."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kbrr.data.corpora import load_split, spread_sample
from kbrr.errors import InputError
from kbrr.intake import examples
from kbrr.intake.examples import Gathered
from kbrr.intake.fields import NamedSource, named, naming_for
from kbrr.intake.joining import join, placed
from kbrr.intake.naming import EXAMPLE_FIELDS
from kbrr.intake.options import IntakeOptions
from kbrr.intake.sources import aligned_columns, file_source, sources_of
from kbrr.progress import note
from kbrr.records import Example, Response
from kbrr.specs.loading import load_task, validated
from kbrr.specs.schema import Scoring, TaskSpec
from kbrr.text.language import detect_language


@dataclass(frozen=True)
class Intake:
    task: TaskSpec | None
    split: str | None
    examples: Sequence[Example]
    responses: Mapping[str, Sequence[Response]]
    """By system."""
    file_hashes: Mapping[str, str | None]
    """By system, of the one file that held it."""
    language: str
    scoring: Scoring


def take_in(responses: Any, options: IntakeOptions) -> Intake:
    if options.task is None and options.split:
        raise InputError("A split needs a task", "Name one with --task.")
    task = None if options.task is None else load_task(options.task)
    given = _given_examples(task, options)
    sources = sources_of(responses, naming_for(options, with_examples=given is None).is_known)
    if not sources:
        raise InputError("There are no responses", "Give at least one system's.")
    read = [named(source, options, given is None, among_others=len(sources) > 1) for source in sources]
    _tell_columns(read)
    gathered = given or examples.from_entries(read)
    everything = gathered.examples
    sample = list(everything if options.limit is None else spread_sample(everything, options.limit))
    if given:
        read = [placed(source, sample, everything, by_place=bool(options.aligned)) for source in read]
    by_system = join(read, sample, everything, gathered.own, options.ignore_unknown, note)
    language, scoring = _way_of_scoring(task, gathered, options)
    if task and options.keep_markup:
        task = task.model_copy(update={"scoring": scoring})
    return Intake(task, options.split, sample, by_system, _file_hashes(read), language, scoring)


def responses_in(
    path: Path, system: str, sample: Sequence[Example], everything: Sequence[Example]
) -> dict[str, list[Response]]:
    """A file's responses to known examples, read with default settings and without a word."""
    options = IntakeOptions()
    source = named(file_source(path, system, naming_for(options, False).is_known), options, with_examples=False)
    return join([placed(source, sample, everything, by_place=False)], sample, everything, {}, False, lambda _: None)


def language_of(given: Sequence[Example]) -> str:
    """The examples decide, so that no system's replies can change how the others are scored."""
    references = [text for example in given for text in example.references]
    return detect_language(
        references or [text for example in given for text in (example.knowledge_text, example.context_text)]
    )


def _given_examples(task: TaskSpec | None, options: IntakeOptions) -> Gathered | None:
    if task is not None:
        return Gathered(load_split(task, options.split))
    if options.examples is not None:
        chosen = {name: columns for name, columns in options.fields.items() if name in EXAMPLE_FIELDS}
        gathered = examples.from_file(Path(options.examples), chosen)
        note(f"{options.examples}: {gathered.summary}")
        return gathered
    return examples.from_aligned(aligned_columns(options.aligned)) if options.aligned else None


def _way_of_scoring(task: TaskSpec | None, gathered: Gathered, options: IntakeOptions) -> tuple[str, Scoring]:
    if task is not None:
        language, scoring = task.language, task.scoring
    else:
        told = dict(gathered.exported or {})
        exported_language = told.pop("language", None)
        language = options.language or exported_language or language_of(gathered.examples)
        scoring = validated(Scoring, told, "The column `kbrr`")
    return language, scoring.model_copy(update={"keep_markup": True}) if options.keep_markup else scoring


def _tell_columns(sources: Sequence[NamedSource]) -> None:
    alike = defaultdict(list)
    for source in sources:
        if source.summary:
            alike[source.summary].append(source.source.label)
    for summary, labels in alike.items():
        more = f" and {len(labels) - 1} more" if len(labels) > 1 else ""
        note(f"{labels[0]}{more}: {summary}")


def _file_hashes(sources: Sequence[NamedSource]) -> dict[str, str | None]:
    hashes: dict[str, str | None] = {}
    for source in sources:
        systems = {entry.system for entry in source.entries}
        is_whole = len(systems) == 1 and not systems & hashes.keys()
        hashes |= dict.fromkeys(systems, source.source.sha256() if is_whole else None)
    return hashes
