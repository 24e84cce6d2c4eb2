"""The device that the user chose. It imports no torch, so a run that needs no model stays quick."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from kbrr.errors import InputError

# In the environment, so that the processes which kbrr starts follow it too.
_VARIABLE = "KBRR_DEVICE"


def chosen_device() -> str | None:
    return _checked(os.environ.get(_VARIABLE) or None)


@contextmanager
def on_device(name: str | None) -> Iterator[None]:
    """With None, the choice stays as it is."""
    before = os.environ.get(_VARIABLE, "")
    os.environ[_VARIABLE] = _checked(name) or before
    try:
        yield
    finally:
        os.environ[_VARIABLE] = before


def _checked(name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"cpu|(?:cuda|mps|xpu|hpu|npu)(?::\d+)?", name):
        raise InputError(f"Unknown device {name!r}", "Give one such as cpu, cuda, cuda:1 or mps.")
    return name
