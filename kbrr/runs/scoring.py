"""Computes every metric's statistics for every response of a run, once per distinct text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from kbrr.errors import InputError, KbrrError, first_few
from kbrr.locations import cache_home
from kbrr.metrics.names import BoundMetric, bind
from kbrr.metrics.ngrams import Ints
from kbrr.progress import progress
from kbrr.protocols import Floats, Metric, SetMetric
from kbrr.records import Example, Response
from kbrr.runs.run import Run, Setting, System
from kbrr.runs.score_cache import ScoreCache, text_key
from kbrr.runs.scored_texts import ScoredTexts
from kbrr.runs.workers import InProcess, Workers
from kbrr.specs import registry
from kbrr.storage import fingerprint

LENGTH = "length"
_RESPONSES_AT_ONCE = 2000

_Chunk = tuple[list[bytes], list[Example], list[str]]
"""Cache keys, and the examples and texts to score."""


@dataclass
class ScoredSystem:
    """`responses`, `places` (of their examples), `seeds` and each metric's `statistics` run in parallel."""

    system: System
    responses: list[Response]
    places: Ints
    seeds: Ints
    missing: int
    statistics: dict[str, Floats] = field(default_factory=dict)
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

    def __init__(
        self, setting: Setting, examples: Sequence[Example], metrics: Sequence[str], workers: Workers | None = None
    ) -> None:
        self._workers = workers or InProcess()
        self._evaluation = setting.evaluation()
        self._texts = ScoredTexts(setting.scoring)
        self._examples = self._texts.examples(sorted(examples, key=lambda example: example.id))
        self.metrics = {
            name: bind(name, self._examples, setting.language, setting.scoring.ascii_rouge)
            for name in (*metrics, LENGTH)
        }

    def score(self, run: Run, save_to: Path | None = None) -> ScoredRun:
        systems = {name: completed(name, system, self._examples) for name, system in run.systems.items()}
        keys = {name: [text_key(each.id, each.text) for each in own.responses] for name, own in systems.items()}
        distinct = {
            key: (place, response.text)
            for name, own in systems.items()
            for key, place, response in zip(keys[name], own.places.tolist(), own.responses, strict=True)
        }
        for name, metric in self.metrics.items():
            code = [version("kbrr"), registry.plugin_version(metric.implementation)]
            cache = ScoreCache(fingerprint([metric.signature, self._evaluation, code]), run.folders, save_to)
            if metric.is_additive:
                self._fill(cache, metric, {key: item for key, item in distinct.items() if key not in cache})
                for system, own in systems.items():
                    own.statistics[name] = cache.rows(keys[system])
            else:
                self._score_sets(cache, metric, list(systems.values()))
        return ScoredRun(run, self._examples, self.metrics, systems)

    def score_with_shared_cache(self, run: Run) -> ScoredRun:
        """For responses that have no run folder of their own."""
        cache = cache_home()
        return self.score(replace(run, folders=[cache]), save_to=cache)

    def _fill(self, cache: ScoreCache, metric: BoundMetric, lacking: Mapping[bytes, tuple[int, str]]) -> None:
        # All responses to one group go together, so that its knowledge is prepared once.
        keys = sorted(lacking, key=lambda key: (self._examples[lacking[key][0]].group, lacking[key][0]))

        def chunks() -> Iterator[_Chunk]:
            for start in range(0, len(keys), _RESPONSES_AT_ONCE):
                own = keys[start : start + _RESPONSES_AT_ONCE]
                places, texts = zip(*(lacking[key] for key in own), strict=True)
                yield own, [metric.examples[place] for place in places], self._prepared(places, texts)

        with progress(f"Scoring {metric.name}", len(keys)) as advance:
            for (chunk, *_), rows in self._workers.map(metric.implementation, _statistics, chunks()):
                if rows.ndim != 2 or len(rows) != len(chunk) or np.isinf(rows).any():
                    raise KbrrError(
                        f"The metric {metric.name} gave statistics of shape {rows.shape} for {len(chunk)} responses",
                        "It must give one row of finite numbers, or of NaN, per response.",
                    )
                cache.add(chunk, rows)
                advance(len(chunk))

    def _score_sets(self, cache: ScoreCache, metric: BoundMetric, systems: Sequence[ScoredSystem]) -> None:
        sets = []
        for system in systems:
            for seed in np.unique(system.seeds).tolist():
                own = np.flatnonzero(system.seeds == seed).tolist()
                ids, texts = zip(*((system.responses[n].id, system.responses[n].text) for n in own), strict=True)
                sets.append((system, seed, text_key(*ids, *texts), system.places[own].tolist(), texts))
        chunks: Iterator[_Chunk] = (
            ([key], [], self._prepared(places, texts)) for *_, key, places, texts in sets if key not in cache
        )
        for (keys, *_), rows in self._workers.map(metric.implementation, _set_score, chunks):
            cache.add(keys, rows)
        for system, seed, key, *_ in sets:
            system.set_scores.setdefault(metric.name, {})[seed] = float(cache.rows([key])[0, 0])

    def _prepared(self, places: Sequence[int], texts: Sequence[str]) -> list[str]:
        return self._texts.responses([self._examples[place] for place in places], texts)


def _statistics(metric: Metric, chunk: _Chunk) -> Floats:
    return np.asarray(metric.statistics(*chunk[1:]), float)


def _set_score(metric: SetMetric, chunk: _Chunk) -> Floats:
    return np.array([[metric.score_set(chunk[2])]], float)


def completed(name: str, system: System, examples: Sequence[Example]) -> ScoredSystem:
    """Apply the system's rule for missing responses, and order the rest by example and seed."""
    record = system.record
    saved = {(response.id, response.seed): response for response in system.responses}
    responses, places, missing = [], [], []
    for place, example in enumerate(examples):
        for seed in record.seeds:
            response = saved.get((example.id, seed))
            if response is None or response.status == "failed":
                missing.append((example.id, response))
                if record.missing == "skip":
                    continue
                response = Response(name, example.id, seed, "", "failed")
            responses.append(response)
            places.append(place)
    if missing and (record.missing == "error" or not responses):
        reasons = [each.details["reason"] for _, each in missing if each and each.details.get("reason")]
        raise InputError(
            f"{name} has {len(missing):,} missing or failed responses, for the ids "
            + first_few(dict.fromkeys(identifier for identifier, _ in missing))
            + (f" (one says {reasons[0][:200]!r})" if reasons else ""),
            "Supply them, or pass --missing empty to score them as empty, or --missing skip to leave them out.",
        )
    seeds = np.array([response.seed for response in responses])
    return ScoredSystem(system, responses, np.array(places), seeds, len(missing))
