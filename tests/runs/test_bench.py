import json
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import kbrr
from kbrr.generators.seq2seq.generator import Seq2Seq
from kbrr.storage import exclusive
from tests.helpers import made_up_rows, read_jsonl

PROFILES = ["dialog-5", "unbiased", "knowledge-2", "knowledge-5", "knowledge-10", "knowledge-50"]


def responses_in(folder):
    return sorted(Path(folder, "responses.jsonl").read_text(encoding="utf-8").split("\n"))


@pytest.fixture
def asked(monkeypatch):
    """The requests that reach the model."""
    requests, generate = [], Seq2Seq.generate
    monkeypatch.setattr(Seq2Seq, "generate", lambda self, own: requests.extend(own) or generate(self, own))
    return requests


def test_the_demo_shows_that_bias_raises_the_use_of_knowledge(cli):
    result = cli("bench", "run", "--limit", 6, "--seeds", 1, "--json").json
    rouge = {name: scores["rouge1_k"]["value"] for name, scores in result["systems"].items()}
    assert list(rouge) == [*PROFILES, "human", "copy", "generic"]
    assert rouge["dialog-5"] < rouge["unbiased"] < rouge["knowledge-10"] < rouge["copy"] == 100
    assert {each["baseline"] for each in result["comparisons"]} == {"unbiased"}
    assert result["systems"]["unbiased"]["ppl"]["median"] > 1
    [plot] = Path("runs").glob("demo-test-*/bias.png")
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_adding_a_system_seed_or_metric_reuses_what_is_there(tiny_task, asked):
    first = kbrr.run(tiny_task, "unbiased", limit=6, seeds=1)
    before = responses_in(first.folder)
    asked.clear()

    more = kbrr.run(tiny_task, ["unbiased", "knowledge-5"], limit=6, seeds=2, metrics="chrf_k")

    assert more.folder == first.folder
    assert set(before) < set(responses_in(first.folder))
    assert len(asked) == 6 * 3 and not [each for each in asked if (each.system, each.seed) == ("unbiased", 0)]
    assert kbrr.run(tiny_task, "unbiased", limit=6, seeds=1).to_dict() == first.to_dict()
    assert len(asked) == 6 * 3
    assert list(kbrr.compare(first.folder)["knowledge-5"]) == ["rouge1_k", "length", "chrf_k"]


def test_a_finished_run_loads_no_model(tiny_task):
    arguments = ["bench", "run", str(tiny_task), "--limit", "2", "--metrics", "ppl,bertscore_k,self_bleu"]
    kbrr.run(tiny_task, limit=2, metrics=arguments[-1])
    script = "import sys, kbrr.cli\ntry: kbrr.cli.main()\nfinally: print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).endswith("False\n")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("decoding.temperature = 1.5", "decoding.temperature is 0.7 there and 1.5 here"),
        ("layout.knowledge.bucket = 8", "layout.knowledge.bucket is 32 there and 8 here"),
        ('model = "shipped:topical-chat-lora"', "model is"),
    ],
)
def test_a_folder_with_other_settings_is_refused_and_untouched(tiny_task, cli, change, named):
    Path("changed.toml").write_text(f'extends = "{tiny_task}"\nname = "tiny"\n{change}\n')
    folder = kbrr.run(tiny_task, "unbiased", limit=2, seeds=1).folder
    before = {path: path.read_bytes() for path in folder.rglob("*.*") if path.name != ".lock"}

    assert cli("bench", "run", "changed.toml", "--system", "knowledge-5", "--limit", 2, "--out", folder).refused(named)
    assert cli("bench", "run", tiny_task, "--limit", 1, "--out", folder).refused("examples is 2 there and 1 here")

    assert before == {path: path.read_bytes() for path in before}
    assert kbrr.run("changed.toml", "unbiased", limit=2, seeds=1).folder == folder.with_name(f"{folder.name}-2")


def test_changed_outside_responses_do_not_overwrite_a_folder():
    kbrr.score(made_up_rows(), out="run")
    with pytest.raises(kbrr.InputError, match="system: responses is"):
        kbrr.score(made_up_rows(8), out="run")
    assert kbrr.score(made_up_rows(), out=True).folder != kbrr.score(made_up_rows(8), out=True).folder


def test_a_folder_that_is_not_a_run_or_is_in_use_is_refused(tiny_task, cli):
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    assert cli("bench", "run", tiny_task, "--out", "mine").refused("not a run folder")
    with exclusive(Path("busy")):
        result = subprocess.run(
            [sys.executable, "-m", "kbrr", "bench", "run", tiny_task, "--out", "busy"], capture_output=True
        )
    assert result.returncode == 2 and b"Another kbrr process" in result.stderr


@pytest.mark.parametrize("fault", ["kill -9", "Ctrl-C", "full disk"])
def test_an_interrupted_run_goes_on_with_nothing_lost_doubled_or_changed(tiny_task, cli, fault):
    Path("exact.toml").write_text('generator = "seq2seq"\nsettings = { precision = "float64", batch_rows = 1 }\n')
    command = ["bench", "run", tiny_task, "--system", "exact.toml", "--seeds", 12, "--json", "--out"]
    log = Path("stopped/responses.jsonl")

    def limit_file_size():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if fault == "full disk":
            resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    arguments = [sys.executable, "-B", "-m", "kbrr", *map(str, command), "stopped"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, preexec_fn=limit_file_size) as process:
        while fault != "full disk" and process.poll() is None:
            if log.exists() and log.stat().st_size:
                process.send_signal(signal.SIGKILL if fault == "kill -9" else signal.SIGINT)
                break
            time.sleep(0.005)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    kept = log.read_bytes().rpartition(b"\n")[0]
    assert kept.count(b"\n") < 40 * 12 - 1
    assert cli("compare", "stopped").refused("unfinished")

    assert cli(*command, "stopped").json == cli(*command, "whole").json
    assert responses_in("stopped") == responses_in("whole")
    assert log.read_bytes().startswith(kept)


def test_a_torn_score_file_is_mended(tiny_task):
    first = kbrr.run(tiny_task, "unbiased", limit=6)
    for path in first.folder.glob("scores/*"):
        path.write_bytes(path.read_bytes()[:-45])
    assert kbrr.run(tiny_task, "unbiased", limit=6).to_dict() == first.to_dict() == kbrr.compare(first.folder).to_dict()


def test_a_damaged_or_newer_folder_is_named(cli):
    folder = kbrr.score(made_up_rows(), out="run").folder
    log = (folder / "responses.jsonl").read_text()
    (folder / "responses.jsonl").write_text(log.replace('"seed"', "seed", 1))
    assert cli("compare", folder).refused("responses.jsonl, line 1")
    (folder / "run.json").write_text(json.dumps({"format": 3}))
    assert cli("compare", folder).refused("format 3", "Upgrade")


def test_cut_responses_are_counted(tiny_task):
    report = kbrr.run(tiny_task, "unbiased", limit=10)
    cut = sum(row["status"] == "cut" for row in read_jsonl(report.folder / "responses.jsonl"))
    assert report.to_dict()["responses"]["unbiased"]["cut"] == cut > 0
