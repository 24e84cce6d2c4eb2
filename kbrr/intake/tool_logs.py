"""The logs of other tools: batch results, lm-eval samples and DSTC labels. Each becomes plain rows or replies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, first_few, first_line, unknown_name
from kbrr.intake.replies import within_limit
from kbrr.models.chat.replies import Reply, anthropic_batch_reply, openai_batch_reply


def batch_reply(row: Row) -> Reply | None:
    """None, unless the row is a result of OpenAI's or Anthropic's batch API."""
    line = row.content
    if not _has_keys(line, "custom_id"):
        return None
    if _has_keys(line, "method", "url", "body") or _has_keys(line, "params"):
        raise row.fault("this is a batch request, not its result", "Score the file that the provider returned.")
    is_openai = _has_keys(line.get("response"), "body") or ("error" in line and line.get("response", "") is None)
    if not (is_openai or _has_keys(line.get("result"), "type")):
        return None
    try:
        return within_limit(row, openai_batch_reply(line) if is_openai else anthropic_batch_reply(line))
    except (LookupError, TypeError, AttributeError) as error:
        raise row.fault(
            f"this batch result lacks a part ({first_line(error)})", "Download the result file again."
        ) from error


def is_dstc_label(row: Row) -> bool:
    return _has_keys(row.content, "target") and isinstance(row.content["target"], bool) and "id" not in row.content


def dstc_rows(rows: Sequence[Row]) -> Iterator[Row]:
    for place, row in enumerate(rows):
        if not _has_keys(row.content, "target"):
            raise row.fault("this is not a DSTC label like the first", "Give every item a `target`.")
        if row.content["target"]:
            yield replace(row, content={"id": place, "response": row.content.get("response")})


def is_lm_eval_sample(row: Row) -> bool:
    return _has_keys(row.content, "doc_id", "filtered_resps")


def lm_eval_rows(
    label: str, rows: Sequence[Row], chosen: str | None, field_of: Callable[[str], str | None]
) -> list[Row]:
    """`field_of` says which field a column's name usually stands for."""
    for row in rows:
        if not is_lm_eval_sample(row):
            raise row.fault("this is not an lm-eval sample like the first row", "Remove it.")
    filters = list(dict.fromkeys(map(_filter_of, rows)))
    if chosen is None and len(filters) > 1:
        raise InputError(
            f"{label} has each document once per filter: {first_few(filters)}",
            f"Choose one, as in --filter {filters[0]}",
        )
    if chosen is not None and chosen not in filters:
        raise unknown_name("filter", chosen, filters)
    return [_lm_eval_row(row, field_of) for row in rows if _filter_of(row) == (chosen or filters[0])]


def _lm_eval_row(row: Row, field_of: Callable[[str], str | None]) -> Row:
    sample = row.content
    responses = sample["filtered_resps"]
    if not (isinstance(responses, list) and len(responses) == 1 and isinstance(responses[0], str)):
        raise row.fault("this sample is not one generated text", "Log a `generate_until` task with one repeat.")
    document = sample.get("doc") if isinstance(sample.get("doc"), dict) else {}
    has_target = sample.get("target") not in (None, "") and "reference" not in document
    # The document's own answer columns are gold text, never the model's.
    dropped = ("response", "system", "seed", "status", *(["reference"] if has_target else []))
    content = {"id": sample["doc_id"]} | {
        name: value for name, value in document.items() if field_of(name) not in dropped
    }
    if has_target:
        content["reference"] = sample["target"]
    return replace(row, content=content | {"response": responses[0]})


def _filter_of(row: Row) -> str:
    return str(row.content.get("filter", "none"))


def _has_keys(content: Any, *keys: str) -> bool:
    return isinstance(content, dict) and all(key in content for key in keys)
