"""Decides which columns hold which field, by their usual names or by the user's choice, and says so."""

import fnmatch
import functools
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from kbrr.data.reading.columns import flattened, folded
from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, first_few, unknown_name

_QUESTION_NAMES = ["user_input", "question", "query", "input"]
_HISTORY_NAMES = ["context", "history", "chat_history", "dialogue", "dialog", "conversation"]
USUAL_NAMES = {
    "id": ["example_id", "sample_id", "custom_id", "question_id", "review_id", "doc_id", "qid", "uid", "idx"],
    "response": [
        *("output", "prediction", "completion", "generation", "generated", "generated_text", "hypothesis", "hyp"),
        *("pred", "candidate", "reply", "answer", "model_output", "model_response", "system_output", "responses"),
        *("actual_output", "generated_answer", "generated_response", "model_answer"),
    ],
    "system": ["system_name"],
    "seed": [],
    "status": [],
    "knowledge": [
        *("knowledge_text", "retrieved_contexts", "retrieval_context", "retrieved_context", "contexts", "evidence"),
        *("facts", "grounding", "document", "documents", "passage", "passages", "source_documents", "ctxs"),
    ],
    "reference": [
        *("references", "gold", "gold_response", "ground_truth", "ground_truths", "target", "targets", "ref", "refs"),
        *("expected_output", "reference_answer", "gold_answer"),
    ],
    "context": [*_HISTORY_NAMES, "review", *_QUESTION_NAMES[:-1], "source", "src", "message", "input"],
    "group": ["group_id", "conversation_id", "dialogue_id", "hotel_id"],
}
RESPONSE_FIELDS = ("id", "response", "system", "seed", "status")
EXAMPLE_FIELDS = ("knowledge", "reference", "context", "group")
EXPORT_MARK = "kbrr"
"""The column in which `kbrr data export` says how the task scores."""

Columns = dict[str, list[str]]
"""By field, the columns that hold it."""

_REPEATABLE = ("response", "knowledge", "reference", "context")
_NEVER_GUESSED = ("response", "reference")
_LAST_RESORT = {"response": "result"}
_MORE_COLUMNS = {
    "reference": re.compile(r"(?i)(?:reference|ref|gold)[\W_]*\d+"),
    "knowledge": re.compile(r"(?i)knowledge[./].+"),
}
_LIKE_KNOWLEDGE = re.compile(
    r"context|knowledge|passage|document|docs|evidence|source|chunk|facts|retriev|snippet|article|amenit|descript|wiki"
)
_CHARACTERS_OF_KNOWLEDGE = 200


class Naming:
    def __init__(self, fields: Collection[str], chosen: Mapping[str, str | Sequence[str]]) -> None:
        self._fields = fields
        self._chosen = {field: [names] if isinstance(names, str) else list(names) for field, names in chosen.items()}
        for field, names in self._chosen.items():
            if field not in fields:
                raise unknown_name("field", field, fields)
            if len(names) > 1 and field not in _REPEATABLE:
                raise InputError(f"Two columns are named as the {field}: {first_few(names)}", "Name one.")
        self._resolved: dict[tuple[Any, ...], Columns] = {}
        self._other_columns: dict[tuple[Any, ...], list[Any]] = {}
        self._reaches_inside = any("." in name for names in self._chosen.values() for name in names)
        self._met: set[str] = set()
        self._unused: dict[str, Any] = {}

    @functools.cached_property
    def is_wide(self) -> bool:
        """Whether each column of responses is a system of its own."""
        names = self._chosen.get("response", [])
        return len(names) > 1 or any(map(_is_pattern, names))

    def is_known(self, column: str) -> bool:
        is_chosen = any(_matching(name, [column]) for names in self._chosen.values() for name in names)
        return is_chosen or field_of(column) in self._fields

    def split(self, row: Row) -> tuple[dict[str, dict[str, Any]], dict[str, Any]]:
        """Each field's values by column, and the row's other columns. Nested objects are reached as `outer.inner`."""
        if not isinstance(row.content, dict):
            raise row.fault(f"expected an object, found {first_few([row.content])}", "Write one object per record.")
        values = row.content
        if self._reaches_inside or tuple(values) not in self._resolved:
            values = flattened(values) if self._reaches_inside else {str(name): value for name, value in values.items()}
        if (names := tuple(values)) not in self._resolved:
            self._resolved[names] = self._resolve(list(names), row)
            taken = {column for field_columns in self._resolved[names].values() for column in field_columns}
            self._other_columns[names] = [name for name in row.content if str(name) not in taken]
            self._unused = {name: row.content[name] for name in self._other_columns[names]} | self._unused
        columns, others = self._resolved[names], {name: row.content[name] for name in self._other_columns[names]}
        return {
            field: {column: values[column] for column in field_columns} for field, field_columns in columns.items()
        }, others

    def missing(self, field: str, row: Row) -> InputError:
        unmet = [name for name in self._chosen.get(field, ()) if name not in self._met]
        wanted = f"column {unmet[0]!r}" if unmet else field
        found = ", ".join(repr(name)[:60] for name in list(row.content)[:40])
        return row.fault(f"there is no {wanted} among {found}", f"Add it, or name its column: --field {field}=COLUMN")

    def require_choices_met(self, row: Row) -> None:
        for field, names in self._chosen.items():
            if not self._met.issuperset(names):
                raise self.missing(field, row)

    def summary(self) -> str:
        """Which column was taken for what, and which might have been."""
        taken: dict[str, dict[str, None]] = {}
        for columns in self._resolved.values():
            for field, field_columns in columns.items():
                taken.setdefault(field, {}).update(dict.fromkeys(field_columns))
        parts = [
            field if list(sources) == [field] else f"{field} from {first_few(sources)}"
            for field, sources in taken.items()
        ]
        if not parts:
            return ""
        line = f"read {', '.join(parts)}."
        if rivals := [name for name in self._unused if field_of(str(name)) in taken.keys() - {"knowledge"}]:
            line += f" Not used: {first_few(rivals)}."
        if likely := self._like_knowledge(has_knowledge="knowledge" in taken):
            line += f" Not read as knowledge: {first_few(likely)}. If it is, add --field knowledge={likely[0]}"
        return line

    def _like_knowledge(self, has_knowledge: bool) -> list[str]:
        def is_likely(name: str, value: Any) -> bool:
            if not isinstance(value, str | list | dict) or name == EXPORT_MARK or folded(name).endswith(("id", "ids")):
                return False
            is_long = not has_knowledge and len(str(value)) > _CHARACTERS_OF_KNOWLEDGE
            return is_long or field_of(name) == "knowledge" or bool(_LIKE_KNOWLEDGE.search(folded(name)))

        if "knowledge" not in self._fields:
            return []
        return [str(name) for name, value in self._unused.items() if is_likely(str(name), value)]

    def _resolve(self, columns: list[str], row: Row) -> Columns:
        resolved: Columns = {}
        for field, names in self._chosen.items():
            matches = {name: _matching(name, columns) for name in names}
            self._met |= {name for name, found in matches.items() if found}
            resolved[field] = list(dict.fromkeys(column for found in matches.values() for column in found))
        free = [column for column in columns if not any(column in field_columns for field_columns in resolved.values())]
        if "knowledge" in self._fields and "knowledge" not in resolved and (passages := _context_as_knowledge(free)):
            resolved["knowledge"] = passages
            free.remove(passages[0])
        for field in self._fields:
            if field not in resolved:
                resolved[field] = _by_usual_name(field, free, row)
        return {field: resolved[field] for field in self._fields if resolved[field]}


@functools.cache
def field_of(column: str) -> str | None:
    """The field that a column of this name usually holds."""
    return next((field for field, names in USUAL_NAMES.items() if _named((field, *names), [column])), None)


def _by_usual_name(field: str, columns: list[str], row: Row) -> list[str]:
    found = _named((field, *USUAL_NAMES[field]), columns)
    if not found and field in _LAST_RESORT:
        found = _named([_LAST_RESORT[field]], columns)
    if len(found) > 1 and field in _NEVER_GUESSED:
        both = " Repeat it to score each as a system." if field == "response" else " Repeat it to take several."
        raise row.fault(
            f"any of {first_few(found)} could be the {field}", f"Name one, as in --field {field}={found[-1]}.{both}"
        )
    found.sort(key=lambda column: column != field)
    if field == "context" and found and _named(_HISTORY_NAMES, found[:1]):
        return found[:1] + _named(_QUESTION_NAMES, columns)[:1]  # The question is the dialogue's last turn.
    more = [column for column in columns if field in _MORE_COLUMNS and _MORE_COLUMNS[field].fullmatch(column)]
    return found[:1] + more


def _context_as_knowledge(columns: list[str]) -> list[str]:
    """Beside a question, `context` is what was retrieved, as in DeepEval, LangChain and SQuAD."""
    has_knowledge = any(
        field_of(column) == "knowledge" or _MORE_COLUMNS["knowledge"].fullmatch(column) for column in columns
    )
    return [] if has_knowledge or not _named(_QUESTION_NAMES, columns) else _named(["context"], columns)[:1]


def _named(names: Sequence[str], columns: Sequence[str]) -> list[str]:
    """In the order of the names."""
    return list(dict.fromkeys(column for name in names for column in columns if folded(column) == folded(name)))


def _matching(name: str, columns: Sequence[str]) -> list[str]:
    if name in columns:
        return [name]
    if _is_pattern(name):
        return [column for column in columns if fnmatch.fnmatchcase(column.casefold(), name.casefold())]
    return _named([name], columns)[:1]


def _is_pattern(name: str) -> bool:
    return "*" in name
