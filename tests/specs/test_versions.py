"""Saved work is kept for as long as a built-in's version stays, so its results must stay too."""

import json

import pytest

from kbrr.metrics.overlap import Recall
from tests.specs.versions import RECORD, agree, current, names

RECORDED = json.loads(RECORD.read_text())


@pytest.mark.parametrize("name", names())
def test_a_built_ins_results_change_only_with_its_version(real_data, monkeypatch, name):
    real_data("nltk_data")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    version, results = current(name)
    assert version == RECORDED.get(name, {}).get("version"), "Record it: python -m tests.specs.versions"
    assert agree(results, RECORDED[name]["results"]), f"The results of {name} have changed. Raise its version."


def test_a_small_change_is_noticed(monkeypatch):
    monkeypatch.setattr(Recall, "tokens", lambda self, text: text.lower().split())
    assert not agree(current("metric recall_k")[1], RECORDED["metric recall_k"]["results"])
