"""Joins outputs to examples by id, and refuses whatever does not match."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kbrr.data.corpora import PartOfFile
from kbrr.data.outputs.formats import Output, Source
from kbrr.data.reading.files import plain_name
from kbrr.errors import InputError, first_few
from kbrr.progress import note
from kbrr.records import Example, Request, Response
from kbrr.storage import fingerprint

_BATCH_PREFIX = "kbrr-"


def default_names(paths: Sequence[Path]) -> list[str]:
    """Each file's stem. Where stems collide, as much of the path as tells the files apart."""
    forms = [
        [plain_name(path).stem for path in paths],
        [f"{path.absolute().parent.name}/{plain_name(path).stem}" for path in paths],
        [path.name for path in paths],
        [str(path) for path in paths],
    ]
    return next((names for names in forms if len(set(names)) == len(names)), forms[0])


def join(
    sources: Iterable[tuple[str, Source]],
    examples: Sequence[Example],
    whole_split: Sequence[Example],
    ignore_unknown: bool = False,
    tell: Callable[[str], None] = note,
) -> dict[str, list[Response]]:
    """Responses by system. `whole_split` is what `examples` was sampled from, or `examples` itself."""
    wanted = {example.id: example for example in examples}
    known = {example.id for example in whole_split}
    file_rows = whole_split.file_rows if isinstance(whole_split, PartOfFile) else 0
    non_targets = {str(place) for place in range(file_rows)} - known
    systems: dict[str, dict[tuple[str, int], Output]] = defaultdict(dict)
    for default_name, source in sources:
        outputs = _with_example_ids(_identified(source, examples, file_rows), known)
        unknown = [output for output in outputs if output.id not in known and output.id not in non_targets]
        if unknown and not (ignore_unknown and len(unknown) < len(outputs)):
            raise InputError(
                f"{unknown[0].where}: no example has the ids {first_few(output.id for output in unknown)}",
                f"Check the task and split (their ids look like {examples[0].id!r}), or pass --ignore-unknown.",
            )
        ignored = {
            "unknown ids": len(unknown),
            "turns that are not targets": sum(output.id in non_targets for output in outputs),
            "examples outside the sample": sum(output.id in known and output.id not in wanted for output in outputs),
        }
        for reason, count in ignored.items():
            if count:
                tell(f"{source.name}: ignored {count:,} responses to {reason}.")
        if not any(output.id in wanted for output in outputs):
            raise InputError(f"{source.name} answers none of the examples", "Check the task, split and limit.")
        _add(systems, default_name, [output for output in outputs if output.id in wanted])
    return {name: [_response(name, output, wanted) for output in own.values()] for name, own in systems.items()}


def batch_id(identifier: str) -> str:
    """An example's id in the few characters that batch APIs allow."""
    return identifier if re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", identifier) else _BATCH_PREFIX + fingerprint(identifier)


def _with_example_ids(outputs: list[Output], known: set[str]) -> list[Output]:
    if not any(str(output.id).startswith(_BATCH_PREFIX) for output in outputs):
        return outputs
    meant = {batch_id(identifier): identifier for identifier in known}
    return [replace(output, id=meant.get(str(output.id), output.id)) for output in outputs]


def _identified(source: Source, examples: Sequence[Example], file_rows: int) -> list[Output]:
    if source.label_rows not in (None, file_rows):
        raise InputError(
            f"{source.name} is a DSTC label file of {source.label_rows:,} turns, and this split has {file_rows:,}",
            "Use --task dstc11, and choose the file's split with --split.",
        )
    if source.is_aligned:
        outputs = _one_per_example(source, len(examples))
        return [replace(output, id=example.id) for output, example in zip(outputs, examples, strict=True)]
    if lacking := next((output for output in source.outputs if output.id is None), None):
        raise InputError(f"{lacking.where}: there is no id", "Add it, or name its column: --field id=COLUMN")
    return source.outputs


def _one_per_example(source: Source, count: int) -> list[Output]:
    """A blank line is an empty response, unless the file has just enough lines without the blank ones."""
    filled = [output for output in source.outputs if output.reply.text]
    if len(filled) == count:
        return filled
    if len(source.outputs) != count:
        raise InputError(
            f"{source.name} has {len(source.outputs):,} responses for {count:,} examples",
            "Give one per example, in order, or use a format with ids.",
        )
    return source.outputs


def _add(systems: dict[str, dict[tuple[str, int], Output]], default_name: str, outputs: Iterable[Output]) -> None:
    repeated = []
    for output in outputs:
        own = systems[output.system or default_name]
        earlier = own.setdefault((str(output.id), output.seed), output)
        if earlier.reply.status == "failed":  # A retry may follow a failure.
            own[str(output.id), output.seed] = output
        elif earlier is not output and output.reply.status != "failed":
            repeated.append((output, earlier))
    if repeated:
        raise InputError(
            f"{repeated[0][0].where}: duplicate ids {first_few(dict.fromkeys(again.id for again, _ in repeated))} "
            f"(first seen at {repeated[0][1].where})",
            "Remove the repeats, or tell them apart with a `system` or `seed` column.",
        )


def _response(system: str, output: Output, examples: Mapping[str, Example]) -> Response:
    request = Request(examples[str(output.id)], system, output.seed)
    return request.answer(output.reply.text, output.reply.status, **output.reply.saved_details)
