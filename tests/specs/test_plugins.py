import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from scipy import stats

from kbrr.data.corpora import load_split
from kbrr.specs.loading import load_task
from tests.conftest import Result
from tests.helpers import read_jsonl

EXAMPLE = Path(__file__).parents[1] / "example_plugin"
QUICK = ["--metrics", "length", "--json"]


@pytest.fixture(scope="module")
def with_plugins(tmp_path_factory):
    """Runs kbrr with the example package installed by pip, beside a broken one."""
    site = tmp_path_factory.mktemp("site")
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site, EXAMPLE]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    (site / "faulty.py").write_text("raise ImportError('no module named gone')")
    (site / "faulty-1.0.dist-info").mkdir()
    (site / "faulty-1.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: faulty\nVersion: 1.0\n")
    (site / "faulty-1.0.dist-info/entry_points.txt").write_text(
        "[kbrr.generators]\nlame = faulty:G\n[kbrr.metrics]\nlimp = faulty:M\nlength = faulty:M\n"
        "[kbrr.tasks]\nlost = faulty:T\n"
    )

    def run(*arguments):
        path = os.pathsep.join([str(site), *sys.path])
        done = subprocess.run(
            [sys.executable, "-m", "kbrr", *arguments],
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    return run


def test_an_installed_plugin_gets_seeds_scores_and_statistics(with_plugins):
    Path("wordy.toml").write_text('generator = "some-words"\nsettings.count = 20\n')
    result = with_plugins("bench", "run", "curious", "--system", "some-words", "--system", "wordy.toml", "--json").json
    assert result["systems"]["some-words"]["recall_k"]["seed_sd"] > 0
    asks = [100 * ("?" in example.references[0]) for example in load_split(load_task("demo"))]
    found = result["systems"]["human"]["questions"]
    assert (found["low"], found["high"]) == pytest.approx(tuple(stats.ttest_1samp(asks, 0).confidence_interval()))
    assert result["comparisons"][0]["delta"] > 0 and result["comparisons"][0]["p_adjusted"] < 0.001


def test_a_plugin_tagger_serves_the_source_metrics(with_plugins):
    result = with_plugins("bench", "run", "--system", "human", "--metrics", "source_speaker:tagger=whole", "--json")
    assert result.json["systems"]["copy"]["source_speaker:tagger=whole"]["value"] == 100


def test_a_broken_plugin_is_named_and_stops_nothing_else(with_plugins):
    listing = with_plugins("list", "--json")
    assert "(from kbrr-example)" in listing.json["generators"]["some-words"]
    assert all(part in listing.json["generators"]["lame"] for part in ("BROKEN", "faulty", "no module named gone"))
    assert "BROKEN" in listing.json["metrics"]["limp"] and "BROKEN" not in listing.json["metrics"]["length"]
    assert "'lost'" in listing.err and "curious" in listing.json["tasks"]
    assert with_plugins("bench", "run", "--system", "lame").refused("'lame' of faulty is broken")


def write_generator(body):
    Path("mine.py").write_text(
        f"class Mine:\n    def generate(self, requests):\n"
        f"        for n, request in enumerate(requests):\n            {body}\n"
    )
    return ["bench", "run", "--system", "mine.py:Mine", *QUICK]


def test_a_file_runs_with_no_packaging_and_an_edit_starts_afresh(cli):
    first = cli(*write_generator("print('noise'); yield request.answer('a b')")).json
    second = cli(*write_generator("print('noise'); yield request.answer('abc')")).json
    assert [each["systems"]["Mine"]["length"]["value"] for each in (first, second)] == [2, 1]


def test_a_generator_that_fails_resumes_where_it_was(cli, monkeypatch):
    command = [
        *write_generator("yield request.answer(str(1 / (n - int(__import__('os').environ['STOP']))))"),
        "--out",
        "run",
    ]
    monkeypatch.setenv("STOP", "30")
    assert cli(*command).refused("mine.py:Mine failed (ZeroDivisionError", code=1)
    saved = read_jsonl("run/responses.jsonl")
    monkeypatch.setenv("STOP", "50")
    assert cli(*command).json["responses"]["Mine"]["answered"] == 80
    assert read_jsonl("run/responses.jsonl")[:30] == saved and len(saved) == 30


@pytest.mark.parametrize(
    ("body", "phrase", "code"),
    [
        ("yield 'text'", "answers no open request", 1),
        ("yield requests[0].answer('again')", "answers no open request", 1),
        ("yield from [request.answer('a')] * (n > 0)", "gave no response for 'demo-01'", 1),
        ("yield (", "mine.py is broken (SyntaxError", 2),
    ],
)
def test_a_faulty_generator_is_told_what_it_did(cli, body, phrase, code):
    assert cli(*write_generator(body)).refused(phrase, code=code)


def test_a_task_spec_cannot_name_a_python_file(cli):
    Path("mine.py").write_text("open('ran', 'w')")
    Path("task.toml").write_text(f'extends = "demo"\nreference_rows = {json.dumps(["mine.py:Mine"])}\n')
    assert cli("bench", "run", "task.toml").refused("Unknown system")
    assert not Path("ran").exists()
