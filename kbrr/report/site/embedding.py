"""Puts styles, scripts and data inside a page, under a policy that lets nothing else run or load."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

ASSETS = Path(__file__).with_name("assets")


class Assets(NamedTuple):
    policy: str
    style: Markup
    script: Markup


def inline_assets(styles: Sequence[Path], scripts: Sequence[Path], loads_files: bool = False) -> Assets:
    """`loads_files` lets the page load scripts that lie beside it."""
    style, script = ("\n".join(path.read_text(encoding="utf-8") for path in paths) for paths in (styles, scripts))
    beside = " 'self' file:" if loads_files else ""
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}{beside}; img-src data:"
    return Assets(policy, Markup(style), Markup(script))


def embedded_json(value: Any) -> Markup:
    """With no `<`, no text can end the element that holds it."""
    return Markup(json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"))


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
