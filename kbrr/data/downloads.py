"""Downloads public datasets into the data folder, pinned to a commit and checked by hash."""

import functools
import os
import re
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kbrr.errors import InputError, first_line, unknown_name
from kbrr.locations import data_home
from kbrr.progress import note
from kbrr.storage import file_sha256, fingerprint

_GITHUB = "https://raw.githubusercontent.com"
PINNED_ADDRESS = r"^https://raw\.githubusercontent\.com/[\w-]+/[\w.-]+/[0-9a-f]{40}(/[\w+-][\w.+-]*)+$"
_TIMEOUT_SECONDS = 30
_BUNDLES = {"topical-chat-open": ["topical-chat", "begin"], "wordnet": ["nltk_data"]}


@dataclass(frozen=True)
class PinnedFile:
    address: str
    sha256: str | None


@functools.cache
def sources() -> dict[str, PinnedFile]:
    """Every file that kbrr can download, by its path in the data folder."""
    datasets = tomllib.loads(Path(__file__).with_name("sources.toml").read_text(encoding="utf-8"))
    return {
        f"{name}/{path}": PinnedFile(
            f"{dataset['repository']}/{dataset['commit']}/{dataset.get('folder', '')}{path}", sha256 or None
        )
        for name, dataset in datasets.items()
        for path, sha256 in dataset["files"].items()
    }


def fetch_datasets(names: Sequence[str]) -> None:
    """Fetch the named datasets, or all of them."""
    known = {name.partition("/")[0]: [name.partition("/")[0]] for name in sources()} | _BUNDLES
    for name in names:
        if name not in known:
            raise unknown_name("dataset", name, sorted(known))
    folders = {folder for name in names or known for folder in known[name]}
    for file in sources():
        if file.partition("/")[0] in folders:
            fetch(file)


def require(name: str) -> Path:
    """The path of a file that has been fetched and is still the pinned one."""
    path = data_home() / name
    remedy = f"Run `kbrr data fetch {name.partition('/')[0]}`, or point KBRR_DATA at your data folder."
    if not path.exists():
        raise InputError(f"{path} is missing", remedy)
    if not _is_intact(name):
        raise InputError(f"{path} is not the published file (its SHA-256 differs)", f"Move it away. {remedy}")
    return path


def is_present(name: str) -> bool:
    return (data_home() / name).exists()


def fetch(name: str) -> Path:
    """Download a file unless it is there. Return it, or for an archive the folder that it unpacks to."""
    path = data_home() / name
    if path.suffix == ".zip":
        return _fetch_archive(name)
    if not path.exists():
        _download(name, sources()[name])
    return require(name)


def published_address(sha256: str | None) -> str | None:
    """The address of the pinned file that has this content, if there is one."""
    return next(
        (f"{_GITHUB}/{source.address}" for source in sources().values() if sha256 and source.sha256 == sha256), None
    )


def fetch_published(address: str, sha256: str) -> Path:
    """A file on GitHub, at one commit and with one content. No other host is ever asked."""
    if not re.fullmatch(PINNED_ADDRESS, address):
        raise InputError(
            f"{address} is not pinned", f"Give {_GITHUB}/OWNER/REPOSITORY/COMMIT/PATH, with a full commit."
        )
    source = PinnedFile(address.removeprefix(f"{_GITHUB}/"), sha256)
    if known := next((name for name, listed in sources().items() if listed == source), None):
        return fetch(known)
    name = f"published/{fingerprint([address, sha256])}/{address.rpartition('/')[2]}"
    return data_home() / name if is_present(name) else _download(name, source)


def _fetch_archive(name: str) -> Path:
    folder = (data_home() / name).with_suffix("")
    if not folder.is_dir():
        archive = _download(name, sources()[name])
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            shutil.unpack_archive(archive, draft)
            (Path(draft) / folder.name).rename(folder)
    return folder


def _download(name: str, source: PinnedFile) -> Path:
    import pooch

    path = data_home() / name
    url = f"{os.environ.get('KBRR_MIRROR', _GITHUB).rstrip('/')}/{source.address}"
    note(f"Downloading {name}")
    pooch.get_logger().setLevel("ERROR")
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=_TIMEOUT_SECONDS)
    try:
        pooch.retrieve(url, source.sha256, fname=path.name, path=path.parent, downloader=downloader)
    except ValueError as error:
        raise InputError(
            f"{url} is not the pinned file (its SHA-256 differs), so it was not kept",
            "Try again, and check any proxy or KBRR_MIRROR.",
        ) from error
    except OSError as error:
        raise InputError(
            f"Cannot download {url} ({first_line(error)[:120]})",
            f"Check the network and try again, or save the file as {path}.",
        ) from error
    return path


def _is_intact(name: str) -> bool:
    expected = sources()[name].sha256
    return expected is None or file_sha256(data_home() / name) == expected
