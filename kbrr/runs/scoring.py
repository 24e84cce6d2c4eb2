"""Computes every metric's statistics for every response of a run, once per distinct example and text."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbrr.errors import InputError, first_few
from kbrr.locations import cache_home
from kbrr.metrics.binding import BoundMetric, NotAtHandError, bind, bind_saved, checked
from kbrr.metrics.names import parse
from kbrr.metrics.ngrams import Ints
from kbrr.progress import note, progress
from kbrr.protocols import Floats, Judgements, Mask, Metric, SetMetric
from kbrr.records import Example, Response
from kbrr.runs.run import Run, System
from kbrr.runs.score_cache import ScoreCache, text_key
from kbrr.runs.scored_texts import ScoredTexts, is_silence
from kbrr.runs.workers import InProcess, Workers
from kbrr.specs import registry

LENGTH = "length"
_RESPONSES_AT_ONCE, _NEURAL_RESPONSES_AT_ONCE = 2000, 500


class _ScoringBatch(NamedTuple):
    keys: list[bytes]
    examples: list[Example]
    texts: list[str]


@dataclass
class ScoredSystem:
    """`responses` runs in parallel with every array and list here, and with each metric's `statistics`."""

    system: System
    responses: list[Response]
    places: Ints
    """Of their examples."""
    seeds: Ints
    missing: int
    texts: list[str] = field(default_factory=list)
    """As they are scored, before any masking."""
    examples: list[Example] = field(default_factory=list)
    is_silent: Mask = field(default_factory=lambda: np.zeros(0, bool))
    statistics: dict[str, Floats] = field(default_factory=dict)
    reasons: dict[str, dict[int, str]] = field(default_factory=dict)
    """By metric, why each response that has no value has none."""
    set_scores: dict[str, dict[int, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class ScoredRun:
    run: Run
    examples: Sequence[Example]
    """As they were scored, and by id, so that the order of a file changes not even a last digit."""
    metrics: Mapping[str, BoundMetric]
    """The run's metrics, and the length, which the analysis always needs."""
    systems: Mapping[str, ScoredSystem]


class Scorer:
    """Building one checks the metrics' names, data and models, before any long work."""

    def __init__(self, run: Run, workers: Workers | None = None) -> None:
        self._workers = workers or InProcess()
        self._texts = ScoredTexts(run.setting.scoring)
        self.examples = self._texts.examples(sorted(run.examples, key=lambda example: example.id))
        bound = {name: self._bind(name, run) for name in (*run.metrics, LENGTH)}
        self.metrics = {name: metric for name, metric in bound.items() if metric}

    def score(self, run: Run, save_to: Path | None = None, *, caches_neural: bool = False) -> ScoredRun:
        """The run's systems on this scorer's examples and metrics.

        With `caches_neural`, scores that take a model are saved in the shared cache, and not in `save_to`.
        """
        systems = {name: self._prepared(name, system) for name, system in run.systems.items()}
        metrics, keys = {}, self._keys(systems, None)
        changed: set[Path] = set()
        for name, metric in self.metrics.items():
            if caches_neural and metric.implementation.is_neural:
                cache = ScoreCache(metric.record.key, [cache_home(), *run.folders], cache_home())
            else:
                cache = ScoreCache(metric.record.key, run.folders, save_to)
            for folder in {path.parent for path in cache.changed} - changed:
                note(f"Saved scores in {folder} were changed, so they are computed again.")
                changed.add(folder)
            try:
                if metric.is_additive:
                    own_keys = self._keys(systems, metric) if _sees_other_examples(metric) else keys
                    self._score_each(cache, metric, systems, own_keys)
                else:
                    self._score_sets(cache, metric, systems, keys)
                metrics[name] = metric
            except NotAtHandError:
                note(f"Leaving out {name}: it is not installed, and not all of its scores are saved.")
        names = [name for name in run.metrics if name in metrics]
        if run.metrics and not names:
            raise InputError("None of these metrics can be shown", "Install their plugin, or name others: --metrics")
        return ScoredRun(replace(run, metrics=names), self.examples, metrics, systems)

    def score_with_shared_cache(self, run: Run) -> ScoredRun:
        """Reuses the scores in the run's folders and in the shared cache, and saves new ones only in the cache."""
        cache = cache_home()
        return self.score(replace(run, folders=[*run.folders, cache]), save_to=cache)

    def _bind(self, name: str, run: Run) -> BoundMetric | None:
        """A metric that a run folder names and that is not at hand is read from its saved scores."""
        try:
            parse(name, run.own_metrics)
        except InputError:
            if not run.folders and name not in run.metric_records:
                raise
            try:
                return bind_saved(name, run.metric_records[name], self.examples)
            except (KeyError, NotAtHandError):
                note(f"Leaving out {name}: it is not installed, and its scores cannot be read without it.")
                return None
        return bind(name, self.examples, run.setting.language, run.setting.scoring, run.own_metrics)

    def _prepared(self, name: str, system: System) -> ScoredSystem:
        scored = completed(name, system, self.examples)
        own_examples = iter(
            self._texts.examples([response.example for response in scored.responses if response.example])
        )
        for response, place in zip(scored.responses, scored.places.tolist(), strict=True):
            scored.examples.append(next(own_examples) if response.example else self.examples[place])
            scored.texts.append(self._texts.reply(response.text))
        scored.is_silent = np.array(list(map(is_silence, scored.examples, scored.texts)), bool)
        return scored

    def _keys(self, systems: Mapping[str, ScoredSystem], metric: BoundMetric | None) -> dict[str, list[bytes]]:
        digests: dict[int, str] = {}
        keys = {}
        # All are held at once, as each is known here by its address.
        seen = {name: _examples_of(system, metric) for name, system in systems.items()}
        for name, system in systems.items():
            examples = seen[name]
            digests |= {id(example): example.digest() for example in examples if id(example) not in digests}
            keys[name] = [
                text_key(digests[id(example)], text) for example, text in zip(examples, system.texts, strict=True)
            ]
        return keys

    def _score_each(
        self,
        cache: ScoreCache,
        metric: BoundMetric,
        systems: Mapping[str, ScoredSystem],
        keys: Mapping[str, list[bytes]],
    ) -> None:
        lacking: dict[bytes, tuple[Example, str]] = {}
        for name, system in systems.items():
            examples = _examples_of(system, metric)
            items = zip(keys[name], examples, system.texts, strict=True)
            lacking |= {key: (example, text) for key, example, text in items if key not in cache}
        with progress(f"Scoring {metric.name}", len(lacking)) as advance:
            for chunk, judgements in self._judged(metric, self._chunks(metric, lacking)):
                cache.add(chunk.keys, judgements)
                advance(len(chunk.keys))
        general = f"the response lacks {metric.record.needs}"
        for name, system in systems.items():
            rows = system.statistics[metric.name] = cache.rows(keys[name])
            undefined = np.flatnonzero(np.isnan(rows).any(axis=1)).tolist()
            system.reasons[metric.name] = {place: cache.reasons.get(keys[name][place], general) for place in undefined}

    def _judged(
        self, metric: BoundMetric, chunks: Iterator[_ScoringBatch]
    ) -> Iterator[tuple[_ScoringBatch, Judgements]]:
        workers = InProcess() if metric.implementation.stays_local else self._workers
        return workers.map(metric.implementation, functools.partial(_judge, metric.name), chunks)

    def _chunks(self, metric: BoundMetric, lacking: Mapping[bytes, tuple[Example, str]]) -> Iterator[_ScoringBatch]:
        # All responses to one group go together, so that its knowledge is prepared once.
        keys = sorted(lacking, key=lambda key: (lacking[key][0].group, lacking[key][0].id))
        size = _NEURAL_RESPONSES_AT_ONCE if metric.implementation.is_neural else _RESPONSES_AT_ONCE
        for start in range(0, len(keys), size):
            chunk_keys = keys[start : start + size]
            examples, texts = zip(*(lacking[key] for key in chunk_keys), strict=True)
            yield _ScoringBatch(chunk_keys, list(examples), self._texts.masked(examples, texts, metric.reads_masked))

    def _score_sets(
        self,
        cache: ScoreCache,
        metric: BoundMetric,
        systems: Mapping[str, ScoredSystem],
        keys: Mapping[str, list[bytes]],
    ) -> None:
        sets = []
        for name, system in systems.items():
            for seed in np.unique(system.seeds).tolist():
                places = np.flatnonzero(system.seeds == seed).tolist()
                sets.append((system, seed, places, text_key(*(keys[name][place].hex() for place in places))))

        def chunks() -> Iterator[_ScoringBatch]:
            for system, _, places, key in sets:
                if key not in cache:
                    examples = [system.examples[place] for place in places]
                    texts = [system.texts[place] for place in places]
                    yield _ScoringBatch([key], [], self._texts.masked(examples, texts, metric.reads_masked))

        for chunk, judgements in self._judged(metric, chunks()):
            cache.add(chunk.keys, judgements)
        for system, seed, _, key in sets:
            system.set_scores.setdefault(metric.name, {})[seed] = float(cache.rows([key])[0, 0])


def own_knowledge(system: ScoredSystem, shared: Sequence[Example]) -> list[tuple[str, str]]:
    """Each example's id and knowledge, where the system had other knowledge than the run's first."""
    pairs = zip(system.examples, system.places.tolist(), strict=True)
    return [
        (example.id, example.knowledge_text)
        for example, place in pairs
        if example is not shared[place] and example.knowledge_text != shared[place].knowledge_text
    ]


def _sees_other_examples(metric: BoundMetric) -> bool:
    return metric.record.chance or metric.additive.reads_ratings


def _examples_of(system: ScoredSystem, metric: BoundMetric | None) -> Sequence[Example]:
    """Only a metric that reads ratings gets them, so that importing some discards no other score."""
    if metric is None or not _sees_other_examples(metric):
        return system.examples
    if metric.record.chance:
        return [metric.examples[place] for place in system.places.tolist()]
    return [
        replace(example, fields={**example.fields, **response.ratings}) if response.ratings else example
        for example, response in zip(system.examples, system.responses, strict=True)
    ]


def _judge(name: str, metric: Metric | SetMetric, chunk: _ScoringBatch) -> Judgements:
    with registry.blaming(f"The metric {name}"):
        if isinstance(metric, SetMetric):
            return checked(Judgements(np.array([[metric.score_set(chunk.texts)]], float)), name, 1)
        return checked(metric.judge(chunk.examples, chunk.texts), name, len(chunk.keys))


def completed(name: str, system: System, examples: Sequence[Example]) -> ScoredSystem:
    """Apply the system's rule for missing responses, and order the rest by example and seed."""
    record = system.record
    saved = {(response.id, response.seed): response for response in system.responses}
    responses, places, missing = [], [], []
    unrated = dict.fromkeys(system.responses[0].ratings, ()) if system.responses else {}
    for place, example in enumerate(examples):
        for seed in record.seeds:
            response = saved.get((example.id, seed))
            if response is None or response.status == "failed":
                missing.append((example.id, response))
                if record.missing == "skip":
                    continue
                response = Response(name, example.id, seed, "", "failed", ratings=unrated)
            responses.append(response)
            places.append(place)
    if missing and (record.missing == "error" or not responses):
        reasons = [response.details["reason"] for _, response in missing if response and response.details.get("reason")]
        raise InputError(
            f"{name} has {len(missing):,} missing or failed responses, for the ids "
            + first_few(dict.fromkeys(identifier for identifier, _ in missing))
            + (f" (one says {reasons[0][:200]!r})" if reasons else ""),
            "Supply them, or pass --missing empty to score them as empty, or --missing skip to leave them out.",
        )
    seeds = np.array([response.seed for response in responses])
    return ScoredSystem(system, responses, np.array(places), seeds, len(missing))
