"""The run folder: a manifest, the examples, and a log to which responses are only ever added."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kbrr.errors import InputError
from kbrr.metrics.binding import MetricRecord
from kbrr.progress import note
from kbrr.records import Example, Response
from kbrr.runs import logs
from kbrr.runs.logs import ResponseKey
from kbrr.runs.manifest import FORMAT, MANIFEST, RunManifest, read_manifest
from kbrr.runs.ratings import with_ratings
from kbrr.runs.run import Run, Setting, System, SystemRecord, is_same_example, moved
from kbrr.storage import replacing, write_json


class RunFolder:
    """What a folder holds. Only a process that has its lock may call the methods that write."""

    def __init__(self, path: Path, setting_if_new: Setting | None = None) -> None:
        self.path = path
        if setting_if_new and not (path / MANIFEST).exists():
            self.manifest = RunManifest(setting=setting_if_new)
        else:
            self.manifest = read_manifest(path)
        self.examples = {example.id: example for example in logs.read_examples(path, self.manifest.has_checks)}
        self.responses = logs.read_responses(path, self.manifest.has_checks, self.examples)

    def is_answered(self, system: str, example_id: str, seed: int) -> bool:
        response = self.responses.get((system, example_id, seed))
        return response is not None and response.status != "failed"

    def begin(self, setting: Setting, examples: Sequence[Example], records: Mapping[str, SystemRecord]) -> None:
        """Take these examples and systems. A system counts as finished only once `finish` says so."""
        earlier, self.examples = self.examples, {example.id: example for example in examples}
        saved = self.manifest.systems
        has_grown = setting != self.manifest.setting
        for name, record in records.items():
            finished = saved[name].seeds if name in saved and not has_grown else []
            saved = saved | {name: record.model_copy(update={"seeds": finished})}
        changed = {key for key, example in earlier.items() if not is_same_example(example, self.examples[key])}
        if changed or not self.manifest.has_checks:
            self._rewrite_responses(earlier, changed, replaced=records.keys())
        if self.path.joinpath(MANIFEST).exists():
            self._write(logs.EXAMPLES, map(logs.example_line, examples))
            self._update(format=FORMAT, setting=setting, systems=saved)
        else:  # The manifest is what marks a folder as kbrr's.
            self._update(systems=saved)
            self._write(logs.EXAMPLES, map(logs.example_line, examples))

    def finish(self, records: Mapping[str, SystemRecord]) -> None:
        """A seed that was finished stays so."""
        systems = dict(self.manifest.systems)
        for name, record in records.items():
            systems[name] = record.model_copy(update={"seeds": sorted({*record.seeds, *systems[name].seeds})})
        counts = _answered(systems, self.responses)
        self._update(systems=systems, answered=self.manifest.answered | {name: counts[name] for name in records})

    def record_metrics(self, records: Mapping[str, MetricRecord]) -> None:
        names = list(dict.fromkeys([*self.manifest.metrics, *records]))
        self._update(metrics=names, metric_records=self.manifest.metric_records | dict(records))

    @contextmanager
    def saving(self, is_paid_for: bool = True) -> Iterator[Callable[[Response], None]]:
        """A response that is paid for reaches the file at once, and is never replaced."""
        path = self.path / logs.RESPONSES
        with path.open("ab") as file:
            file.truncate(logs.whole_length(path))

            def save(response: Response) -> None:
                key = logs.key_of(response)
                if self.responses.get(key) == response or (is_paid_for and self.is_answered(*key)):
                    return
                file.write(logs.response_line(response, self.examples[response.id]))
                if is_paid_for:
                    file.flush()
                self.responses[key] = response

            yield save
            file.flush()
            os.fsync(file.fileno())

    def systems(self, records: Mapping[str, SystemRecord]) -> dict[str, System]:
        by_system: dict[str, list[Response]] = {name: [] for name in records}
        for response in self.responses.values():
            if response.system in records and response.seed in records[response.system].seeds:
                by_system[response.system].append(response)
        return {name: System(record, by_system[name], name) for name, record in records.items()}

    def _rewrite_responses(self, earlier: Mapping[str, Example], changed: set[str], replaced: Iterable[str]) -> None:
        """Where an example's columns have changed, the other systems' responses keep those that they came with."""
        replaced = set(replaced)
        kept = {}
        for key, response in self.responses.items():
            if response.id not in changed:
                kept[key] = response
            elif response.system not in replaced:
                kept[key] = moved(response, earlier[response.id], self.examples[response.id])
        self.responses = kept
        self._write(
            logs.RESPONSES, (logs.response_line(response, self.examples[response.id]) for response in kept.values())
        )

    def _write(self, name: str, lines: Iterable[bytes]) -> None:
        with replacing(self.path / name) as draft, draft.open("wb") as file:
            file.writelines(lines)

    def _update(self, **changes: Any) -> None:
        self.manifest = self.manifest.model_copy(update=changes)
        write_json(self.path / MANIFEST, self.manifest.model_dump(mode="json"))


def read_run(path: Path) -> Run:
    """The finished systems and seeds of a folder."""
    if not (path / MANIFEST).is_file():
        remedy = "Name a folder that `kbrr bench run` or `kbrr score` wrote."
        if path.is_file():
            remedy = f"Score the file first, as in: kbrr score {path} --out DIR"
        raise InputError(f"{path} is not a run folder: it has no {MANIFEST}", remedy)
    folder = RunFolder(path)
    manifest, examples = folder.manifest, list(folder.examples.values())
    finished = {name: record for name, record in manifest.systems.items() if record.seeds}
    if not finished or not manifest.metrics:
        raise InputError(f"The run in {path} is unfinished", "Repeat the command that started it.")
    if unfinished := [name for name in manifest.systems if name not in finished]:
        note(f"{path}: leaving out {', '.join(unfinished)}, which did not finish.")
    if Setting.of(examples, "").examples_fingerprint != manifest.setting.examples_fingerprint:
        raise InputError(f"{path / logs.EXAMPLES} has been changed", "Repeat the command that made the run.")
    counts = _answered(finished, folder.responses)
    if lacking := [name for name in finished if counts[name] < manifest.answered.get(name, 0)]:
        raise InputError(
            f"{path / logs.RESPONSES} was changed: responses of {lacking[0]} are gone",
            "Restore the file, or repeat the command that made the run.",
        )
    systems = folder.systems(finished)
    return with_ratings(
        Run(manifest.setting, examples, systems, manifest.metrics, [path], manifest.metric_records), path
    )


def _answered(records: Mapping[str, SystemRecord], responses: Mapping[ResponseKey, Response]) -> Counter[str]:
    return Counter(
        name
        for (name, _, seed), response in responses.items()
        if name in records and seed in records[name].seeds and response.status != "failed"
    )
