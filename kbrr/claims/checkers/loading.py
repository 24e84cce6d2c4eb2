"""Finds a checker by name, and holds it to its contract."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import Field

from kbrr.errors import InputError, KbrrError
from kbrr.protocols import Checker, adopted
from kbrr.records import DECISION_LINE, Ruling, Statement, Verdict
from kbrr.specs import registry
from kbrr.specs.code import is_built_in
from kbrr.specs.identity import code_identity, identity_text
from kbrr.specs.loading import read_toml, validated
from kbrr.specs.schema import Spec
from kbrr.specs.secrets import withheld

DEFAULT_CHECKER = "default"


class CheckerSpec(Spec):
    checker: str
    settings: dict[str, Any] = Field(default_factory=dict)


class BoundChecker:
    def __init__(self, name: str, language: str) -> None:
        """`name` is `CHECKER[:KEY=VALUE]...`, a TOML file, or an NLI model."""
        spec = _spec_of(name)
        self.name, factory = spec.checker, registry.load("checker", spec.checker)
        plugin = registry.construct(factory, f"the checker {self.name}", spec.settings, language=language)
        if not hasattr(plugin, "check"):
            raise InputError(f"{self.name} is not a checker", "Give it a method check(statements).")
        self._checker = adopted(plugin, Checker)
        self.languages, self.stays_local = self._checker.languages, self._checker.stays_local
        if self.languages is not None and language not in self.languages:
            raise InputError(
                f"The checker {self.name} does not know the language {language!r}",
                "Name an NLI model that does, or a judge: --checker NAME, or faithfulness_k:checker=NAME.",
            )
        settings = withheld(spec.settings) if spec.settings and not is_built_in(plugin) else ""
        code = identity_text(code_identity(factory, plugin)).replace("|", "+")
        self.signature = f"{self.name}:{self._checker.signature}{settings}{code}"

    def rulings(self, statements: Sequence[Statement]) -> Iterator[Ruling]:
        waiting = set(statements)
        with registry.blaming(f"The checker {self.name}", "The verdicts so far are saved."):
            for ruling in self._checker.check(statements):
                if fault := _fault(ruling, waiting):
                    raise KbrrError(f"The checker {self.name} gave {fault}", "Correct the checker.")
                waiting.remove(ruling.statement)
                yield ruling
        yield from (
            statement.ruled("unchecked", 0, explanation="The checker gave no verdict.") for statement in waiting
        )


def _spec_of(name: str) -> CheckerSpec:
    head, settings = registry.split_settings(name)
    if head.endswith(".toml"):
        spec = validated(CheckerSpec, read_toml(Path(head)), head)
        return CheckerSpec(checker=spec.checker, settings=spec.settings | settings)
    if head not in registry.installed("checker") and ("/" in head or Path(head).is_dir()):
        return CheckerSpec(checker="nli", settings={"model": head, **settings})
    return CheckerSpec(checker=head, settings=settings)


def _fault(ruling: object, waiting: set[Statement]) -> str | None:
    if not isinstance(ruling, Ruling) or ruling.statement not in waiting:
        return "something else than `statement.ruled(...)`, once for each statement"
    if ruling.verdict not in get_args(Verdict):
        return f"the verdict {ruling.verdict!r}, and the verdicts are {', '.join(get_args(Verdict))}"
    if not 0 <= ruling.support <= 1 or (ruling.support >= DECISION_LINE) != (ruling.verdict == "supported"):
        return f"a support of {ruling.support} with the verdict {ruling.verdict!r}"
    return None
