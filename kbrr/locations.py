"""Where kbrr's own files and the user's data live."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries these folders inside the package; a checkout has them beside it.
_BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
BENCHMARKS = _BUNDLED / "benchmarks"
BASELINES = _BUNDLED / "baselines"


def data_home() -> Path:
    return Path(os.environ.get("KBRR_DATA") or platformdirs.user_data_dir("kbrr")).expanduser()


def checkpoint_home(name: str) -> Path:
    return data_home() / "checkpoints" / name


def cache_home() -> Path:
    """What can be computed again. Deleting it loses only time."""
    path = data_home() / "cache"
    path.mkdir(parents=True, exist_ok=True)
    return path
