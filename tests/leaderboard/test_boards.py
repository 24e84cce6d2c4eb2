import gzip
import hashlib
import itertools
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import yaml

import kbrr
from kbrr.leaderboard.adding import add_run
from kbrr.metrics.base import counted, mean_of
from kbrr.metrics.rouge import Rouge1
from kbrr.stats.ranks import pareto_front
from kbrr.stats.resampling import all_pairs_p, randomisation_p
from tests.helpers import write_jsonl
from tests.leaderboard.conftest import outputs

ENTRY = Path("leaderboard/demo/twin-a")
RANKING = "overall, grounded, informative, relevant, natural"
COMMITTED = Path(__file__).parents[2] / "leaderboard"


def test_a_board_shows_rank_ranges_and_rebuilt_reference_rows(board, cli):
    shown = cli("leaderboard", "show", "demo", "--json").json
    assert shown["ranks"] == {"overall": {"strong": [1, 1], "twin-a": [2, 3], "twin-b": [2, 3], "<b>weak</b>": [4, 4]}}
    assert shown["reference_rows"] == list(shown["systems"])[4:] == ["human", "copy", "generic"]
    assert sorted(path.name for path in ENTRY.parent.iterdir()) == [
        "@references",
        "b-weak-b",
        "board.json",
        "strong",
        "twin-a",
        "twin-b",
    ]
    as_empty = kbrr.score("outputs.jsonl", task="demo", metrics=list(shown["systems"]["strong"]), missing="empty")
    assert shown["systems"] == as_empty.to_dict()["systems"]
    assert "2–3" in cli("leaderboard", "show", "demo").out
    assert cli("leaderboard", "show", "demo", "--rank-by", "self_bleu").refused("cannot be ranked")


def test_all_pairs_get_the_p_of_the_single_test():
    systems = [counted(row) for row in np.random.default_rng(0).normal([[0], [0.2], [0.4], [0]], 1, (4, 60))]
    assert all_pairs_p(systems, mean_of) == randomisation_p(list(itertools.combinations(systems, 2)), mean_of, 10_000)


def test_the_pareto_front_drops_what_is_beaten_on_both_axes():
    assert pareto_front([(1, 5), (2, 4), (2, 3), (1, 1), (3, 1), (0, 5)]) == [(1, 5), (2, 4), (3, 1)]


def edit(path, change):
    is_packed = path.suffix == ".gz"
    text = (gzip.decompress(path.read_bytes()) if is_packed else path.read_bytes()).decode()
    content = [json.loads(line) for line in text.splitlines()] if ".jsonl" in path.name else json.loads(text)
    change(content)
    text = "".join(json.dumps(row) + "\n" for row in content) if ".jsonl" in path.name else json.dumps(content)
    path.write_bytes(gzip.compress(text.encode()) if is_packed else text.encode())


def scores(change):
    return lambda: edit(ENTRY / "scores.json", lambda content: change(content["metrics"]))


def manifest(**changes):
    return lambda: edit(ENTRY / "manifest.json", lambda content: content.update(changes))


def outputs_and_hash(change):
    def tamper():
        edit(ENTRY / "outputs.jsonl.gz", change)
        manifest(outputs_sha256=hashlib.sha256((ENTRY / "outputs.jsonl.gz").read_bytes()).hexdigest())()

    return tamper


TAMPERING = {
    "its value is given as 99": scores(lambda own: own["rouge1_k"].update(value=99.0)),
    "self_bleu: its value": scores(lambda own: own["self_bleu"].update(value=own["self_bleu"]["value"] + 1e-4)),
    "its low": scores(lambda own: own["chrf_tg"].update(low=own["chrf_tg"]["value"])),
    "its signature": scores(lambda own: own["rouge1_k"].update(signature="rouge1_k|stem:no")),
    "given as nan": scores(lambda own: own["rouge1_k"].update(value=float("nan"))),
    "the board's metrics": scores(lambda own: own.pop("chrf_tg")),
    "statistics by group": lambda: edit(ENTRY / "statistics.json.gz", lambda own: own["rouge1_k"].reverse()),
    "SHA-256": lambda: edit(ENTRY / "outputs.jsonl.gz", lambda rows: rows[1].update(response="edited")),
    "rouge1_k: its value": outputs_and_hash(lambda rows: rows[1].update(response="edited")),
    "counts its responses": outputs_and_hash(lambda rows: rows.pop()),
    "duplicate ids": outputs_and_hash(lambda rows: rows.append(rows[0])),
    "other systems or seeds": manifest(seeds=[0, 1]),
    "address": manifest(address="http://127.0.0.1:1/outputs.jsonl"),
    "holds the system 'strong'": manifest(system="strong"),
    "its reason": scores(lambda own: own["self_bleu"].update(reason="it is the best")),
    "its coverage": scores(lambda own: own["rouge1_k"].update(coverage=0.5)),
    "its silent": scores(lambda own: own["rouge1_k"].update(silent=3)),
    "its curve": manifest(curve=["knowledge", 5]),
    "other files": lambda: (ENTRY / "index.html").touch(),
    "is a link": lambda: (ENTRY / "more").symlink_to("scores.json"),
    "scores.json is missing": lambda: (ENTRY / "scores.json").unlink(),
}


@pytest.mark.parametrize("problem", TAMPERING)
def test_verify_fails_on_tampering(board, cli, problem):
    TAMPERING[problem]()
    result = cli("leaderboard", "verify", ENTRY)
    [failed] = [line for line in result.out.splitlines() if "FAILED" in line]
    assert result.code == 1 and failed.startswith(str(ENTRY)) and problem in failed


def test_verify_passes_lists_what_it_skipped_and_refuses_to_check_nothing(board, cli):
    assert cli("leaderboard", "verify").out.count(f"verified {RANKING}, rouge1_k, chrf_tg, self_bleu, length\n") == 4
    result = cli("leaderboard", "verify", ENTRY, "--metrics", "length")
    assert result.code == 0
    assert result.out == f"{ENTRY}: verified length (skipped {RANKING}, rouge1_k, chrf_tg, self_bleu)\n"
    assert cli("leaderboard", "verify", "--metrics", "bleu_k").refused("nothing was verified")


def test_a_neural_score_is_verified_within_a_hundredth(cli):
    kbrr.score({"twin-a": outputs("twin-a", 1)}, task="demo", limit=2, metrics="length,bertscore_k", out="run")
    cli("leaderboard", "add", "run")
    nudge = scores(lambda own: own["bertscore_k"].update(value=own["bertscore_k"]["value"] + 0.007))
    nudge()
    assert cli("leaderboard", "verify").code == 0
    nudge()
    assert cli("leaderboard", "verify").code == 1
    assert f"(skipped {RANKING}, bertscore_k)" in cli("leaderboard", "verify", "--metrics", "lexical").out


def test_a_board_cannot_drop_examples_or_name_a_file(board, cli):
    path = ENTRY.parent / "board.json"
    edit(path, lambda content: content["example_ids"].pop())
    assert cli("leaderboard", "verify").refused("made on other examples")
    Path("own.toml").write_text('extends = "demo"')
    edit(path, lambda content: content["setting"].update(task="own.toml"))
    ENTRY.parent.rename("leaderboard/own.toml")
    assert cli("leaderboard", "verify").refused("needs an installed task")


def test_adding_never_loses_an_entry_and_holds_to_the_pinned_examples(board, cli):
    before = {path: path.read_bytes() for path in Path("leaderboard").rglob("*.*")}
    assert cli("leaderboard", "add", "run").code == 0
    kbrr.score(outputs("strong", 0.2), task="demo", metrics="length", out="worse")
    kbrr.score(outputs("few", 0.2), task="demo", limit=10, metrics="length", out="few")
    kbrr.score(["a"], knowledge=["a"], out="alone")

    assert cli("leaderboard", "add", "worse").refused("holds other outputs", "--replace")
    assert cli("leaderboard", "add", "few").refused("lacks 30 of the board's 40 examples")
    assert cli("leaderboard", "add", "alone").refused("a file with its examples")
    assert {path: path.read_bytes() for path in Path("leaderboard").rglob("*.*")} == before

    assert cli("leaderboard", "add", "worse", "--name", "../second").out == "leaderboard/demo/second\n"
    assert cli("leaderboard", "add", "worse", "--replace").code == cli("leaderboard", "verify").code == 0


def test_a_larger_run_is_scored_on_the_boards_sample(cli):
    for name, limit in [("first", 10), ("second", None)]:
        kbrr.score(outputs(name, 0.5), task="demo", limit=limit, metrics="rouge1_k", out=name)
        cli("leaderboard", "add", name)
    shown = cli("leaderboard", "show", "demo", "--json").json["systems"]
    assert shown["first"] == shown["second"] and shown["first"]["rouge1_k"]["n"] == 10


def test_a_pinned_submission_is_entered_by_reference(real_data, cli):
    path = shutil.copy(real_data("dstc11") / "dstc11/results/team01/entry0.json", "copy-of-it.json")
    skipped = kbrr.score(path, task="dstc11", metrics="rouge1_tg", missing="skip", out="run")["copy-of-it"]["rouge1_tg"]
    entry = Path(cli("leaderboard", "add", "run", "--neural-sample", 2).out.strip())
    assert not (entry / "outputs.jsonl.gz").exists()
    assert json.loads((entry / "manifest.json").read_text())["address"].endswith("/results/team01/entry0.json")
    value = json.loads((entry / "scores.json").read_text())["metrics"]["rouge1_tg"]["value"]
    assert value == pytest.approx(skipped.value * skipped.n / 2798)
    assert cli("leaderboard", "verify").code == 0


def test_other_published_outputs_are_fetched_and_checked(mirror, cli, tmp_path):
    address = f"someone/replies/{'a' * 40}/out.jsonl"
    path = write_jsonl("theirs.jsonl", [{"id": row["id"], "response": row["response"]} for row in outputs("", 0.5)])
    mirror(address, path.read_bytes())
    kbrr.score(path, task="demo", metrics="rouge1_k", out="run")
    assert cli("leaderboard", "add", "run", "--address", "https://raw.githubusercontent.com/a/b/main/c").refused(
        "not pinned"
    )
    assert cli("leaderboard", "add", "run", "--address", f"https://raw.githubusercontent.com/{address}").code == 0
    assert cli("leaderboard", "verify").code == 0
    shutil.rmtree(tmp_path / "data/published")
    mirror(address, b"changed")
    assert "SHA-256 differs" in cli("leaderboard", "verify").out


def test_the_committed_boards_open_without_any_data(cli):
    for task, entries in [("topical-chat-open", 9), ("dstc11", 15)]:
        shown = cli("leaderboard", "show", task, "--root", COMMITTED, "--json")
        assert len(shown.json["systems"]) == entries and "no reference rows" in shown.err
    assert not list(COMMITTED.glob("dstc11/*/outputs*"))


def test_the_dstc11_board_verifies_for_a_user_who_has_the_dialogue_logs(real_data, cli):
    data = real_data("dstc11") / "dstc11"
    source = data.resolve()
    data.unlink()
    shutil.copytree(source, data)
    (data / "data/test/logs.json").write_text(json.dumps([[{"speaker": "U", "text": "Is it quiet?"}]] * 5475))
    assert cli("leaderboard", "verify", COMMITTED / "dstc11/team00-entry0", "--metrics", "rouge1_k").code == 0


@pytest.mark.parametrize("name", ["board.json", "Board.JSON", "nul", "a\x1b[0m", " ", "human (reference)", "Twin A"])
def test_no_name_can_harm_a_board(board, cli, name):
    before = {path: path.read_bytes() for path in Path("leaderboard").rglob("*.*")}
    assert cli("leaderboard", "add", "run", "--system", "strong", "--name", name, "--replace").refused("--name")
    assert {path: path.read_bytes() for path in Path("leaderboard").rglob("*.*")} == before


@pytest.mark.parametrize("failing", ["write_bytes", "rename"])
@pytest.mark.parametrize("root", ["leaderboard", "new/boards"])
def test_a_failed_write_leaves_nothing_behind(board, cli, monkeypatch, failing, root):
    kbrr.score(
        outputs("twin-a", 0.2) + outputs("late", 0.3) + outputs("last", 0.4), task="demo", metrics="length", out="more"
    )
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*") if "data" not in path.parts}
    original, calls = getattr(Path, failing), itertools.count(1)

    def fail_the_third(path, *arguments):
        if next(calls) == 3:
            raise OSError(28, "No space left on device")
        return original(path, *arguments)

    monkeypatch.setattr(Path, failing, fail_the_third)
    assert cli("leaderboard", "add", "more", "--replace", "--root", root).refused("No space left", code=1)
    assert {
        path: path.is_file() and path.read_bytes() for path in Path().rglob("*") if "data" not in path.parts
    } == before


def test_two_writers_leave_one_sound_board(cli):
    for name, metrics in [("one", "rouge1_k"), ("two", "recall_k,length")]:
        kbrr.score(outputs(name, 0.5), task="demo", metrics=metrics, out=name)
    together = threading.Barrier(2)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: (together.wait(), add_run(Path("leaderboard"), Path(name))), ["one", "two"]))
    verified = cli("leaderboard", "verify")
    assert verified.code == 0 and verified.out.count("verified") == 2


def test_scores_of_an_earlier_definition_are_computed_again_and_never_mixed(board, cli, monkeypatch):
    monkeypatch.setattr(Rouge1, "version", 2)
    monkeypatch.setattr(Rouge1, "share", lambda self, own, wanted, shared: shared / wanted / 2)
    shown = cli("leaderboard", "show", "demo", "--json")
    assert "earlier definition" in shown.err
    assert all(
        own["rouge1_k"]["value"] <= 50 and "version:2" in own["rouge1_k"]["signature"]
        for own in shown.json["systems"].values()
    )
    assert "leaderboard rescore" in cli("leaderboard", "verify").out
    assert cli("leaderboard", "rescore").code == cli("leaderboard", "verify").code == 0
    again = cli("leaderboard", "show", "demo", "--json")
    assert (again.json["systems"], again.err) == (shown.json["systems"], "")


def test_a_pull_request_is_verified_by_the_base_branchs_workflow():
    workflow = yaml.safe_load((COMMITTED.parent / ".github/workflows/leaderboard.yml").read_text())
    assert set(workflow[True]) == {"pull_request_target", "push"}  # YAML reads the key `on` as true.
    steps = workflow["jobs"]["verify"]["steps"]
    assert [step["run"] for step in steps if "pip install" in step.get("run", "")] == ["pip install './trusted[ja]'"]
    assert not [step for step in steps if "cache" in step.get("with", {})]
