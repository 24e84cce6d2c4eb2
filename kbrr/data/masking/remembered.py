"""Remembers where texts were masked, so that scoring them again loads no model. It stores no text."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing

from kbrr.data.masking.masker import RULES_VERSION, Masker, Text, applied
from kbrr.locations import cache_home
from kbrr.storage import fingerprint


def mask_remembering(masker: Masker, texts: Sequence[Text]) -> list[str]:
    keys = {entry: fingerprint([RULES_VERSION, masker.entity_model, *entry]) for entry in texts}
    with closing(sqlite3.connect(cache_home() / "masks.sqlite", timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS masks (key TEXT PRIMARY KEY, spans TEXT)")
        wanted = json.dumps(list(keys.values()))
        saved = dict(database.execute("SELECT * FROM masks WHERE key IN (SELECT value FROM json_each(?))", [wanted]))
        if lacking := [entry for entry, key in keys.items() if key not in saved]:
            found = {
                keys[entry]: json.dumps(spans) for entry, spans in zip(lacking, masker.spans(lacking), strict=True)
            }
            with database:
                database.executemany("INSERT OR IGNORE INTO masks VALUES (?, ?)", found.items())
            saved |= found
    return [applied(entry.text, json.loads(saved[keys[entry]])) for entry in texts]
