"""Saves each verdict under its checker, claim and knowledge, so that none is computed or paid for twice."""

import functools
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from kbrr.errors import InputError, first_line
from kbrr.locations import data_home
from kbrr.records import Passage, Ruling, Statement
from kbrr.storage import fingerprint

FORMAT = 1
_SECONDS_TO_WAIT = 60


@dataclass(frozen=True)
class VerdictStore:
    database: sqlite3.Connection
    signature: str

    def saved(self, statements: Iterable[Statement]) -> dict[Statement, Ruling]:
        found = {}
        for statement in statements:
            row = self.database.execute("SELECT ruling FROM verdicts WHERE key = ?", [self._key(statement)]).fetchone()
            if row:
                found[statement] = statement.ruled(*json.loads(row[0]))
        return found

    def save(self, ruling: Ruling) -> None:
        """What is `unchecked` is not kept, and so is asked again."""
        if ruling.verdict != "unchecked":
            content = json.dumps([ruling.verdict, ruling.support, ruling.evidence, ruling.explanation])
            self.database.execute("REPLACE INTO verdicts VALUES (?, ?)", [self._key(ruling.statement), content])

    def _key(self, statement: Statement) -> str:
        return fingerprint([self.signature, _digest(statement.passages), statement.question]) + fingerprint(
            statement.text
        )


@contextmanager
def verdict_store(signature: str) -> Iterator[VerdictStore]:
    path = data_home() / "verdicts.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, _SECONDS_TO_WAIT, isolation_level=None)) as database:
            [(version,)] = database.execute("PRAGMA user_version")
            if version > FORMAT:
                raise InputError(f"{path} has format {version}, which is newer than this kbrr's", "Upgrade kbrr.")
            database.execute("PRAGMA synchronous = OFF")
            if not version:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS verdicts (key TEXT PRIMARY KEY, ruling TEXT) WITHOUT ROWID"
                )
                database.execute(f"PRAGMA user_version = {FORMAT}")
            yield VerdictStore(database, signature)
    except sqlite3.Error as error:
        raise InputError(
            f"Cannot use the saved verdicts in {path} ({first_line(error)})",
            "Check the free space and the permissions. If the file is damaged, move it away.",
        ) from error


@functools.lru_cache(maxsize=256)
def _digest(passages: tuple[Passage, ...]) -> str:
    return fingerprint(passages)
