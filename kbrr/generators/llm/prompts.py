"""Builds a chat model's messages from a system's template and an example."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from kbrr.data.scored_knowledge import with_scored_knowledge
from kbrr.errors import unknown_name
from kbrr.models.chat.client import Messages
from kbrr.records import Example
from kbrr.specs.loading import validated
from kbrr.specs.schema import Groundedness, Spec, TaskSpec

_TRANSCRIPT_PROMPT = (
    "<knowledge>\n{knowledge}\n</knowledge>\n\n<context>\n{context}\n</context>\n\n{instruction} {groundedness}"
)
_LAST_TURN_PROMPT = "<knowledge>\n{knowledge}\n</knowledge>\n\n{context}\n\n{instruction} {groundedness}"
_GROUNDEDNESS = {
    "unstated": "",
    "strict": "Use nothing but the {focus}. If it does not have the answer, say that you do not have that information.",
    "low": "Use little or nothing from the {focus}.",
    "moderate": "Mention one detail from the {focus}, where it fits.",
    "high": "Base your reply closely on the {focus}, and include as many of its details as you can.",
}
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
# A tag that could close a part of the prompt, or a control token that a server would obey.
_STRUCTURE = re.compile(r"<(?=[|｜/]|[a-z_]+>|<SYS>>)|\[(?=/?INST\])")


Mark = Callable[[str, str | None], str]
"""May put borders around a section of the knowledge, given with its name, or a turn, given with None."""


class PromptOptions(Spec):
    prompt: str
    turns_as_messages: bool
    system_prompt: str | None = None
    groundedness: Groundedness | None = None
    focus: str = "knowledge"


class Prompter:
    def __init__(self, task: TaskSpec) -> None:
        self._task = task

    def signature(self, options: Mapping[str, Any]) -> dict[str, Any]:
        layout = {"turns_as_messages": True} if self._with_defaults(options).turns_as_messages else {}
        return {**self.templates(options), **layout}

    def templates(self, options: Mapping[str, Any]) -> dict[str, str]:
        """With all but the example's own text filled in, so a reworded default is a new prompt."""
        prompting = self._with_defaults(options)
        fixed = self._fixed_values(prompting)
        templates = {"prompt": prompting.prompt, "system_prompt": prompting.system_prompt or ""}
        return {name: _PLACEHOLDER.sub(lambda m: fixed.get(m[1], m[0]), text) for name, text in templates.items()}

    def messages(self, example: Example, options: Mapping[str, Any], mark: Mark = lambda text, _: text) -> Messages:
        prompting = self._with_defaults(options)
        sections = {
            name: mark(_as_text(text), name)
            for name, text in with_scored_knowledge(example, self._task.scoring).knowledge.items()
        }
        if prompting.focus not in ("knowledge", *sections):
            raise unknown_name("focus", prompting.focus, list(dict.fromkeys(["knowledge", *sections])))
        is_record = any(passage.id in sections for passage in example.passages)  # Its lines have their keys.
        named = [
            f"{name}: {text}" if len(sections) > 1 and not is_record else text
            for name, text in sections.items()
            if text
        ]
        turns = [mark(_as_text(turn), None) for turn in example.context]
        earlier_turns = turns[:-1] if prompting.turns_as_messages else []
        values = {
            **self._fixed_values(prompting),
            "knowledge": "\n".join(named),
            "context": _transcript(turns[len(earlier_turns) :]),
            **{f"knowledge.{name}": text for name, text in sections.items()},
        }
        prompt = prompting.prompt if values["groundedness"] else prompting.prompt.replace(" {groundedness}", "")
        messages = [*_as_messages(earlier_turns), {"role": "user", "content": _filled(prompt, values)}]
        if prompting.system_prompt:
            messages.insert(0, {"role": "system", "content": _filled(prompting.system_prompt, values)})
        return messages

    def _with_defaults(self, options: Mapping[str, Any]) -> PromptOptions:
        as_messages = options.get("turns_as_messages", self._task.turns_as_messages)
        defaults = {
            "turns_as_messages": as_messages,
            "prompt": _LAST_TURN_PROMPT if as_messages else _TRANSCRIPT_PROMPT,
        }
        return validated(PromptOptions, {**defaults, **options}, "options")

    def _fixed_values(self, options: PromptOptions) -> dict[str, str]:
        groundedness = _GROUNDEDNESS[options.groundedness or self._task.groundedness].format(focus=options.focus)
        return {"instruction": self._task.instruction, "groundedness": groundedness}


def _filled(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that braces in a review are never read as a placeholder."""

    def value(match: re.Match[str]) -> str:
        if match[1] is not None and match[1] not in values:
            raise unknown_name("placeholder", match[1], values)
        return match[0][0] if match[1] is None else values[match[1]]

    return _PLACEHOLDER.sub(value, template)


def _as_text(text: str) -> str:
    return _STRUCTURE.sub(lambda match: "‹" if match[0] == "<" else "(", " ".join(text.split()))


def _as_messages(earlier_turns: Sequence[str]) -> Messages:
    """The turn that is answered is the user's, so the one before it is the assistant's."""
    roles = ("user", "assistant")
    return [
        {"role": roles[(len(earlier_turns) - place) % 2], "content": turn} for place, turn in enumerate(earlier_turns)
    ]


def _transcript(turns: Sequence[str]) -> str:
    if len(turns) == 1:
        return turns[0]
    speakers = ("Them", "You")
    return "\n".join(f"{speakers[(len(turns) - 1 - place) % 2]}: {turn}" for place, turn in enumerate(turns))
