"""The last step: entries are joined to examples by id, and whatever does not match is refused."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from kbrr.data.corpora import PartOfFile
from kbrr.errors import InputError, first_few, quantity
from kbrr.intake.fields import Entry, NamedSource
from kbrr.records import Example, Request, Response
from kbrr.storage import fingerprint

_BATCH_PREFIX = "kbrr-"


def batch_id(identifier: str) -> str:
    """An example's id in the few characters that batch APIs allow."""
    return identifier if re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", identifier) else _BATCH_PREFIX + fingerprint(identifier)


def placed(
    source: NamedSource, sample: Sequence[Example], everything: Sequence[Example], by_place: bool
) -> NamedSource:
    """With the ids of examples that come from elsewhere. `by_place` says that those have no ids of their own."""
    label = source.source.label
    file_rows = everything.file_rows if isinstance(everything, PartOfFile) else 0
    if source.label_rows not in (None, file_rows):
        raise InputError(
            f"{label} is a DSTC label file of {source.label_rows:,} turns, and this split has {file_rows:,}",
            "Use --task dstc11, and choose the file's split with --split.",
        )
    if source.has_ids:
        return replace(source, entries=_with_example_ids(source.entries, everything))
    if not (source.is_only_replies or by_place):
        raise InputError(f"{source.entries[0].where}: there is no id", "Add it, or name its column: --field id=COLUMN")
    places = sorted({int(str(entry.id)) for entry in source.entries})
    filled = sorted({int(str(entry.id)) for entry in source.entries if entry.reply.text})
    for examples in (sample, everything):
        # A blank line is an empty response, unless it follows the last example or only separates the others.
        is_padded = len(places) >= len(examples) >= max(filled, default=0)
        if len(filled) == len(examples) or is_padded:
            kept = filled if len(filled) == len(examples) else places[: len(examples)]
            ids = {str(place): example.id for place, example in zip(kept, examples, strict=True)}
            return replace(
                source, entries=[replace(entry, id=ids[entry.id]) for entry in source.entries if entry.id in ids]
            )
    raise InputError(
        f"{label} has {quantity(len(places), 'response')} for {quantity(len(sample), 'example')}",
        "Give one per example, in order, or use a format with ids.",
    )


def join(
    sources: Iterable[NamedSource],
    sample: Sequence[Example],
    everything: Sequence[Example],
    own_examples: Mapping[int, Example],
    ignore_unknown: bool,
    tell: Callable[[str], None],
) -> dict[str, list[Response]]:
    """Responses by system. `everything` is what `sample` was drawn from, or `sample` itself."""
    wanted = {example.id: example for example in sample}
    known = {example.id for example in everything}
    file_rows = everything.file_rows if isinstance(everything, PartOfFile) else 0
    non_targets = {str(place) for place in range(file_rows)} - known
    systems: dict[str, dict[tuple[str, int], Entry]] = defaultdict(dict)
    for source in sources:
        label, entries = source.source.label, source.entries
        unknown = [entry for entry in entries if entry.id not in known and entry.id not in non_targets]
        if unknown and not (ignore_unknown and len(unknown) < len(entries)):
            raise InputError(
                f"{unknown[0].where}: no example has the ids {first_few(entry.id for entry in unknown)}",
                f"Check the task and split (their ids look like {sample[0].id!r}), or pass --ignore-unknown.",
            )
        ignored = {
            "unknown ids": len(unknown),
            "turns that are not targets": sum(entry.id in non_targets for entry in entries),
            "examples outside the sample": sum(entry.id in known and entry.id not in wanted for entry in entries),
        }
        for reason, count in ignored.items():
            if count:
                tell(f"{label}: ignored {quantity(count, 'response')} to {reason}.")
        if not any(entry.id in wanted for entry in entries):
            raise InputError(f"{label} answers none of the examples", "Check the task, split and limit.")
        _add(systems, [entry for entry in entries if entry.id in wanted])
    return {
        name: [_response(entry, wanted, own_examples) for entry in found.values()] for name, found in systems.items()
    }


def _with_example_ids(entries: list[Entry], examples: Sequence[Example]) -> list[Entry]:
    if not any(str(entry.id).startswith(_BATCH_PREFIX) for entry in entries):
        return entries
    meant = {batch_id(example.id): example.id for example in examples}
    return [replace(entry, id=meant.get(str(entry.id), entry.id)) for entry in entries]


def _add(systems: dict[str, dict[tuple[str, int], Entry]], entries: Iterable[Entry]) -> None:
    repeated = []
    for entry in entries:
        responses_by_key = systems[entry.system]
        earlier = responses_by_key.setdefault((str(entry.id), entry.seed), entry)
        if earlier.reply.status == "failed":  # A retry may follow a failure.
            responses_by_key[str(entry.id), entry.seed] = entry
        elif earlier is not entry and entry.reply.status != "failed":
            repeated.append((entry, earlier))
    if repeated:
        raise InputError(
            f"{repeated[0][0].where}: duplicate ids {first_few(dict.fromkeys(again.id for again, _ in repeated))} "
            f"(first seen at {repeated[0][1].where})",
            "Remove the repeats, or tell them apart with a `system` or `seed` column.",
        )


def _response(entry: Entry, examples: Mapping[str, Example], own_examples: Mapping[int, Example]) -> Response:
    request = Request(examples[str(entry.id)], entry.system, entry.seed)
    response = request.answer(entry.reply.text, entry.reply.status, **entry.reply.saved_details)
    return (
        replace(response, example=own_examples[id(entry.described)])
        if id(entry.described) in own_examples
        else response
    )
