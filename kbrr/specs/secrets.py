"""Keeps secrets out of what kbrr saves and publishes. Text is shown only where it is known to be safe."""

import functools
import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

WITHHELD = "(withheld)"
_SAFE_TEXT_SETTINGS = frozenset(
    {"model", "revision", "precision", "prompt", "system_prompt", "groundedness", "focus", "language"}
)
_SECRET_NAME = re.compile(r"(?i)key|secret|passw|token(?!s)|auth|credential|(?<![a-z])pin(?![a-z])|extra|header")
_ADDRESS = re.compile(r"(?i)(?<![a-z0-9+.-])([a-z][a-z0-9+.-]*://)(?:\S*@)?([^\s?#;]*)\S*")
_DIGEST = re.compile(r"\(withheld [0-9a-f]{12}\)")


def public_address(text: str) -> str:
    """The text, with every address in it stripped of its user name, password and query."""
    return _ADDRESS.sub(r"\1\2", text)


def withheld(value: Any) -> str:
    """Stands for a value and changes with it. The hash is a slow one, as a password may be short."""
    return f"(withheld {_slow_hash(json.dumps(value, sort_keys=True, default=str))})"


def concealed(value: Any, name: str = "") -> Any:
    """Settings as a run folder may hold them."""
    if _SECRET_NAME.search(name):
        return withheld(value)
    if isinstance(value, Mapping):
        return {key: concealed(inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        return value if all(map(_is_figure, value)) else withheld(value)
    if _is_figure(value):
        return value
    if not (name in _SAFE_TEXT_SETTINGS or _ADDRESS.fullmatch(value)):
        return withheld(value)
    public = public_address(value)
    return value if public == value else f"{public} {withheld(value)}"


def published(value: Any, name: str = "") -> Any:
    """Concealed settings as anyone may see them: with no hash to guess against, and no path of the user's."""
    if isinstance(value, Mapping):
        return {key: published(inner, key) for key, inner in value.items()}
    if not isinstance(value, str):
        return value
    is_path = name == "model" and re.match(r"[/~]|[A-Za-z]:\\", value)
    if is_path or _DIGEST.fullmatch(value):
        return WITHHELD
    return public_address(_DIGEST.sub("", value).rstrip(" "))


def _is_figure(value: Any) -> bool:
    return value is None or isinstance(value, bool | int | float)


@functools.cache
def _slow_hash(text: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", text.encode(), b"kbrr", 50_000).hex()[:12]
