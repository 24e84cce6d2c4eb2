"""What a release wrote must open in every later one. Never rewrite these files; add a folder per format."""

import json
import shutil
from pathlib import Path

import pytest

import kbrr
from kbrr.data.corpora import load_split
from kbrr.data.hotel.store import SPLITS, store_path
from kbrr.leaderboard.boards import Board
from kbrr.specs.loading import load_task

STORED = Path(__file__).parent / "format-1"


def test_a_run_folder_gives_its_scores_and_takes_more():
    folder = shutil.copytree(STORED / "run", "run")
    saved = json.loads((STORED / "run/report.json").read_text())["systems"]["echo"]["rouge1_k"]
    assert kbrr.run("demo", "generic", limit=6, metrics="length", out=folder)["generic"]["length"].value == 8
    found = kbrr.compare(folder)["echo"]["rouge1_k"]
    assert (found.value, found.low) == pytest.approx((saved["value"], saved["low"]))
    assert found.signature == saved["signature"]


@pytest.fixture
def hotel_import():
    store_path("hotel").parent.mkdir(parents=True)
    shutil.copy(STORED / "hotel.sqlite", store_path("hotel"))


def test_a_hotel_import_opens_whole(hotel_import):
    examples = {each.id: each for split in SPLITS for each in load_split(load_task("hotel-od"), split)}
    assert sorted(examples) == ["r001", "r002", "r004", "r012", "r013", "r014", "r015"]
    first = examples["r001"]
    assert first.references[0].startswith("<GREETING> A week without car keys")
    assert (first.fields["hotel"], first.fields["rating"]) == ("Gamsfeder Alpine Lodge", 5)


def test_a_generated_run_is_resumed_with_nothing_asked_again_and_its_secret_gone(monkeypatch):
    folder = shutil.copytree(STORED / "generated", "run")
    monkeypatch.setattr("kbrr.generators.seq2seq.engine.Engine", None)
    monkeypatch.setattr("kbrr.models.chat.client.ChatClient.ask_all", None)
    saved = json.loads((STORED / "generated/report.json").read_text())
    before = kbrr.compare(folder).to_dict()
    systems = ["unbiased", str(STORED / "llm.toml"), f"{STORED}/first_words.py:FirstWords"]

    after = kbrr.run("demo", systems, limit=8, seeds=1, metrics="rouge1_k,bleu_k,length", attention=True, out=folder)

    assert before["systems"] == after.to_dict()["systems"] == kbrr.compare(folder).to_dict()["systems"]
    for system, scores in saved["systems"].items():
        assert all(old.items() <= before["systems"][system][metric].items() for metric, old in scores.items())
    assert after.to_dict()["attention"] == saved["attention"]
    assert "made-up-secret" not in Path("run/run.json").read_text()


def test_a_masked_run_is_scored_anew_under_another_signature():
    saved = json.loads((STORED / "hotel-run/report.json").read_text())["systems"]["wrong"]
    found = kbrr.compare(STORED / "hotel-run")["wrong"]
    assert (found["chrf_tg"].value, found["chrf_tg"].signature) == (
        saved["chrf_tg"]["value"],
        saved["chrf_tg"]["signature"],
    )
    assert found["precision_k"].value < saved["precision_k"]["value"]
    assert found["precision_k"].signature != saved["precision_k"]["signature"]


def test_a_checkpoint_runs_and_still_knows_what_it_learnt_from(hotel_import):
    Path("short.toml").write_text('extends = "hotel-od"\ndecoding.max_tokens = 5\n')
    Path("leaky.toml").write_text('extends = "short.toml"\ncorpus.train_split = "valid"\n')
    settings = {"model": STORED / "checkpoint", "seeds": 1, "metrics": "length"}
    assert kbrr.run("short.toml", "unbiased", **settings)["unbiased"]["length"].value > 0
    with pytest.raises(kbrr.InputError, match="trained on 4 of these 4"):
        kbrr.run("leaky.toml", "unbiased", split="train", **settings)


def test_a_board_verifies_ranks_takes_entries_and_is_rescored(cli):
    shutil.copytree(STORED / "leaderboard", "leaderboard")
    assert cli("leaderboard", "verify").code == 0
    assert cli("leaderboard", "add", STORED / "generated", "--system", "unbiased").code == 0
    shown = cli("leaderboard", "show", "demo", "--json").json
    saved = json.loads((STORED / "leaderboard/demo/omits/scores.json").read_text())["metrics"]
    assert all(old.items() <= shown["systems"]["omits"][metric].items() for metric, old in saved.items())
    assert set(shown["ranks"]["overall"]) == {"tries", "omits", "llm", "unbiased"}

    assert cli("leaderboard", "rescore").code == cli("leaderboard", "verify").code == 0

    assert cli("leaderboard", "show", "demo", "--json").json["systems"] == shown["systems"]
    assert "made-up-secret" not in Path("leaderboard/demo/llm/manifest.json").read_text()


def test_without_the_data_old_entries_are_not_ranked_among_new_ones(cli, monkeypatch):
    shutil.copytree(STORED / "leaderboard", "leaderboard")
    with monkeypatch.context() as patch:
        patch.setattr(Board, "examples", lacking_data)
        assert len(cli("leaderboard", "show", "demo", "--json").json["ranks"]["rouge1_k"]) == 3
    cli("leaderboard", "add", STORED / "generated", "--system", "unbiased")
    monkeypatch.setattr(Board, "examples", lacking_data)
    shown = cli("leaderboard", "show", "demo", "--json").json
    assert (list(shown["ranks"]["rouge1_k"]), shown["outdated"]) == (["unbiased"], ["llm", "omits", "tries"])


def lacking_data(board):
    raise kbrr.InputError("The data is missing", "Fetch it.")
