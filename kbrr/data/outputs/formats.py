"""Turns the rows of any supported format into outputs."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

from kbrr import text_files
from kbrr.data.example_files import EXAMPLE_FIELDS, ID_NAMES, example_parts
from kbrr.data.reading.columns import Columns
from kbrr.data.reading.files import has_rows, read_rows
from kbrr.data.reading.json_rows import json_rows
from kbrr.data.reading.rows import Row, is_absent
from kbrr.data.reading.tables import csv_rows
from kbrr.errors import InputError, first_few, first_line, unknown_name
from kbrr.models.chat.replies import Reply, anthropic_batch_reply, openai_batch_reply
from kbrr.records import MAX_RESPONSE_CHARACTERS, Status
from kbrr.storage import file_sha256

OUTPUT_FIELDS = {
    "id": ID_NAMES,
    "response": [
        *("output", "prediction", "completion", "generation", "generated", "generated_text", "hypothesis"),
        *("hyp", "pred", "candidate", "reply", "answer", "model_output", "model_response", "system_output"),
    ],
    "system": ["system_name"],
    "seed": [],
    "status": [],
}


@dataclass(frozen=True, slots=True)
class Output:
    """A response as a file gives it. With no id, only its place says which example it answers."""

    where: str
    id: str | None
    reply: Reply
    system: str | None = None
    seed: int = 0
    parts: Mapping[str, Any] = field(default_factory=dict)
    others: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Source:
    name: str
    outputs: list[Output]
    is_aligned: bool = False
    """Plain texts, one per example, in the examples' order."""
    label_rows: int | None = None
    """The length of a DSTC label file, non-targets included."""
    sha256: str | None = None


class OutputReader:
    def __init__(self, fields: Mapping[str, str], with_examples: bool, lm_eval_filter: str | None = None) -> None:
        self._usual = OUTPUT_FIELDS | (EXAMPLE_FIELDS if with_examples else {})
        self._fields, self._filter = fields, lm_eval_filter

    def read(self, path: Path) -> Source:
        return replace(self._parse(path), sha256=file_sha256(path))

    def _parse(self, path: Path) -> Source:
        is_known = self._columns().is_known
        if has_rows(path):
            return self.from_rows(str(path), read_rows(path, is_known))
        lines = text_lines(path)
        first = next((line.content for line in lines if line.content.strip()), "")
        # Scoring the lines of a mislabelled JSON or table file as replies would give a wrong number.
        if _is_json(first):
            return self.from_rows(str(path), json_rows(path))
        if any(sum(map(is_known, first.split(delimiter))) > 1 for delimiter in ",\t;"):
            return self.from_rows(str(path), csv_rows(path, is_known))
        return self.from_rows(str(path), lines)

    def from_rows(self, name: str, rows: Iterable[Row]) -> Source:
        rows = list(rows)
        if not rows:
            raise InputError(f"{name} has no responses", "Check that this is the right file.")
        first = rows[0].content
        if isinstance(first, str) or is_absent(first):
            return Source(name, [Output(row.where, None, _reply(row, row.content)) for row in rows], is_aligned=True)
        if _has_keys(first, "target") and isinstance(first["target"], bool) and "id" not in first:
            return Source(name, list(_dstc_outputs(rows)), label_rows=len(rows))
        if _has_keys(first, "doc_id", "filtered_resps"):
            rows = self._lm_eval_rows(name, rows)
        columns = self._columns()
        outputs = [_batch_output(row) or self._plain_output(row, columns) for row in rows]
        if unmet := columns.unmet_choices():
            raise columns.missing(unmet[0], rows[0])
        return Source(name, outputs)

    def _columns(self) -> Columns:
        return Columns(self._usual, self._fields, exact=["response", "reference"])

    def _plain_output(self, row: Row, columns: Columns) -> Output:
        values, others = columns.split(row)
        if "response" not in values:
            raise columns.missing("response", row)
        identifier = row.identifier(values["id"], "id") if "id" in values else None
        if identifier == "":
            raise row.fault("the id is empty", "Give it one, or remove the row.")
        seed = row.identifier(values.get("seed"), "seed") or "0"
        if not (seed.removeprefix("-").isdecimal() and len(seed) < 19):
            raise row.fault(f"the seed is {first_few([seed])}", "Give a whole number.")
        reply = _reply(row, values["response"])
        if values.get("status") in get_args(Status) and reply.status != "failed":
            reply = Reply("" if values["status"] in ("refused", "failed") else reply.text, values["status"])
        elif "status" in values:
            others["status"] = values["status"]
        system = row.identifier(values.get("system"), "system") or None
        parts = example_parts(row, values, others) if "knowledge" in self._usual else {}
        return Output(row.where, identifier, reply, system, int(seed), parts, others)

    def _lm_eval_rows(self, name: str, rows: list[Row]) -> list[Row]:
        for row in rows:
            if not _has_keys(row.content, "doc_id", "filtered_resps"):
                raise row.fault("this is not an lm-eval sample like the first row", "Remove it.")
        filters = list(dict.fromkeys(str(row.content.get("filter", "none")) for row in rows))
        if self._filter is None and len(filters) > 1:
            raise InputError(
                f"{name} has each document once per filter: {first_few(filters)}",
                f"Choose one, as in --filter {filters[0]}",
            )
        if self._filter is not None and self._filter not in filters:
            raise unknown_name("filter", self._filter, filters)
        wanted = self._filter or filters[0]
        return [_lm_eval_row(row) for row in rows if str(row.content.get("filter", "none")) == wanted]


def text_lines(path: Path) -> list[Row]:
    lines = enumerate(text_files.text_lines(path), start=1)
    rows = [Row(f"{path}, line {number}", line.rstrip("\r\n")) for number, line in lines]
    if binary := next((row for row in rows if "\0" in row.content.rstrip("\0")), None):
        raise binary.fault("this is not plain text", "Save the file as UTF-8.")
    return rows


def _is_json(line: str) -> bool:
    try:
        return line.strip() in ("[", "{", "[{") or isinstance(json.loads(line), dict | list)
    except (ValueError, RecursionError):
        return False


def _has_keys(content: Any, *keys: str) -> bool:
    return isinstance(content, dict) and all(key in content for key in keys)


def _reply(row: Row, value: Any) -> Reply:
    if is_absent(value):
        return Reply("", "failed", "the response is null")
    if isinstance(value, str) and len(value) > MAX_RESPONSE_CHARACTERS:
        raise row.fault(f"the response has more than {MAX_RESPONSE_CHARACTERS:,} characters", "Cut or remove it.")
    return Reply(row.text(value, "response").strip())


def _batch_output(row: Row) -> Output | None:
    line = row.content
    if not _has_keys(line, "custom_id"):
        return None
    if _has_keys(line, "method", "url", "body") or _has_keys(line, "params"):
        raise row.fault("this is a batch request, not its result", "Score the file that the provider returned.")
    is_openai = _has_keys(line.get("response"), "body") or ("error" in line and line.get("response", "") is None)
    if not (is_openai or _has_keys(line.get("result"), "type")):
        return None
    try:
        reply = openai_batch_reply(line) if is_openai else anthropic_batch_reply(line)
    except (LookupError, TypeError, AttributeError) as error:
        raise row.fault(
            f"this batch result lacks a part ({first_line(error)})", "Download the result file again."
        ) from error
    identifier = row.identifier(line["custom_id"], "id")
    return Output(row.where, identifier, replace(reply, text=_reply(row, reply.text).text))


def _dstc_outputs(rows: Iterable[Row]) -> Iterator[Output]:
    for place, row in enumerate(rows):
        if not _has_keys(row.content, "target"):
            raise row.fault("this is not a DSTC label like the first", "Give every item a `target`.")
        if row.content["target"]:
            yield Output(row.where, str(place), _reply(row, row.content.get("response")))


def _lm_eval_row(row: Row) -> Row:
    sample = row.content
    responses = sample["filtered_resps"]
    if not (isinstance(responses, list) and len(responses) == 1 and isinstance(responses[0], str)):
        raise row.fault("this sample is not one generated text", "Log a `generate_until` task with one repeat.")
    document = sample.get("doc") if isinstance(sample.get("doc"), dict) else {}
    # The document's own answer columns are gold text, never the model's.
    is_answer = Columns({name: OUTPUT_FIELDS[name] for name in ("response", "system", "seed", "status")}, {}).is_known
    content = {"id": sample["doc_id"]} | {name: value for name, value in document.items() if not is_answer(name)}
    if sample.get("target") not in (None, "") and "reference" not in content:
        is_gold = Columns({"reference": EXAMPLE_FIELDS["reference"]}, {}).is_known
        content = {name: value for name, value in content.items() if not is_gold(name)}
        content["reference"] = sample["target"]
    return replace(row, content=content | {"response": responses[0]})
