"""Finds a tagger by name, and checks what it returns."""

import functools
from collections.abc import Sequence
from pathlib import Path

from kbrr.errors import InputError, KbrrError
from kbrr.protocols import Tagger, adopted
from kbrr.records import LABELS, Entity, Example
from kbrr.specs import registry
from kbrr.specs.identity import code_identity, identity_text

DEFAULT_TAGGER = "matching"
_TAGGED_REMEMBERED = 200_000


class CheckedTagger:
    """The three source metrics ask for the same tags, so recent ones are remembered."""

    def __init__(self, name: str, tagger: Tagger, code: str) -> None:
        self._name, self._tagger = name, tagger
        self.signature = tagger.signature + code.replace("|", "+")
        self._tagged: dict[tuple[str, str], list[Entity]] = {}

    def tag(self, examples: Sequence[Example], responses: Sequence[str]) -> list[list[Entity]]:
        if len(self._tagged) > _TAGGED_REMEMBERED:
            self._tagged.clear()
        pairs = list(zip(examples, responses, strict=True))
        keys = [(example.digest(), text) for example, text in pairs]
        if new := {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in self._tagged}:
            own_examples, texts = zip(*new.values(), strict=True)
            with registry.blaming(f"The tagger {self._name}"):
                for key, text, entities in zip(new, texts, self._tagger.tag(own_examples, texts), strict=True):
                    if fault := span_fault(entities, text):
                        raise KbrrError(f"The tagger {self._name} went wrong: {fault}", "Repair it, or use another.")
                    self._tagged[key] = sorted(entities)
        return [self._tagged[key] for key in keys]


def load_tagger(name: str, language: str) -> CheckedTagger:
    """An installed tagger, or a folder that `kbrr train tagger` wrote."""
    is_folder = name not in registry.installed("tagger") and (Path(name).is_dir() or name.startswith("trained:"))
    kind, settings = ("classifier", {"model": name}) if is_folder else (name, {})
    factory = registry.load("tagger", kind)
    plugin = registry.construct(factory, f"the tagger {name}", settings, language=language)
    if not hasattr(plugin, "tag"):
        raise InputError(f"{name} is not a tagger", "Give it a method tag(examples, responses).")
    checked = CheckedTagger(name, adopted(plugin, Tagger), identity_text(code_identity(factory, plugin)))
    return _shared(name, checked.signature).setdefault(language, checked)


@functools.lru_cache(maxsize=2)
def _shared(name: str, signature: str) -> dict[str, CheckedTagger]:
    return {}


def span_fault(entities: Sequence[Entity], text: str) -> str | None:
    done = 0
    for start, end, label in sorted(entities):
        if label not in LABELS:
            return f"the label {label!r} is not one of {', '.join(LABELS)}"
        if not 0 <= start < end <= len(text):
            return f"the span {start}-{end} lies outside its text of {len(text)} characters"
        if start < done:
            return f"the span {start}-{end} overlaps the one before it"
        done = end
    return None
