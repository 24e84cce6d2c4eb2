"""What a release wrote must open in every later one. Never rewrite these files; add a folder per format."""

import json
import shutil
from pathlib import Path

import pytest

import kbrr
from kbrr.data.corpora import load_split
from kbrr.data.hotel.store import SPLITS, store_path
from kbrr.specs.loading import load_task

STORED = Path(__file__).parent / "format-1"


def test_a_run_folder_gives_its_scores_and_takes_more():
    folder = shutil.copytree(STORED / "run", "run")
    saved = json.loads((STORED / "run/report.json").read_text())["systems"]["echo"]["rouge1_k"]
    assert kbrr.run("demo", "generic", limit=6, metrics="length", out=folder)["generic"]["length"].value == 8
    found = kbrr.compare(folder)["echo"]["rouge1_k"]
    assert (found.value, found.low) == pytest.approx((saved["value"], saved["low"]))
    assert found.signature == saved["signature"]


def test_a_hotel_import_opens_whole():
    store_path("hotel").parent.mkdir(parents=True)
    shutil.copy(STORED / "hotel.sqlite", store_path("hotel"))
    examples = {each.id: each for split in SPLITS for each in load_split(load_task("hotel-od"), split)}
    assert sorted(examples) == ["r001", "r002", "r004", "r012", "r013", "r014", "r015"]
    first = examples["r001"]
    assert first.references[0].startswith("<GREETING> A week without car keys")
    assert (first.fields["hotel"], first.fields["rating"]) == ("Gamsfeder Alpine Lodge", 5)
