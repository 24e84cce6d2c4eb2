"""Finds the responses that `tag` and the like work on."""

from collections.abc import Sequence
from pathlib import Path

from kbrr.data.corpora import load_split
from kbrr.errors import InputError
from kbrr.intake.options import IntakeOptions
from kbrr.intake.pipeline import take_in
from kbrr.runs.external import external_run, task_run
from kbrr.runs.folder import read_run
from kbrr.runs.merging import merge
from kbrr.runs.run import Run
from kbrr.specs.loading import load_task


def run_of(paths: Sequence[Path], options: IntakeOptions, systems: Sequence[str]) -> Run:
    """Run folders, files as `kbrr score` reads them, or with neither, the task's gold responses."""
    if paths and all(path.is_dir() for path in paths):
        return merge([read_run(path) for path in paths], systems)
    if paths:
        run = external_run(take_in(paths, options), "skip")
        return merge([run], systems or [name for name, each in run.systems.items() if not each.record.reference])
    if options.task is None:
        raise InputError("No responses are named", "Name files or run folders, or a --task for its gold responses.")
    task = load_task(options.task)
    examples = list(load_split(task, options.split, options.limit))
    return merge([task_run(task, options.split, examples, {}, None)], systems or ["human"])
