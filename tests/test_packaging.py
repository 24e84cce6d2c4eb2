import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import kbrr
from kbrr.report.guide_tables import guide_document, saved_guide
from kbrr.report.markup import to_markdown

ROOT = Path(__file__).parents[1]


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", tmp_path / "site", ROOT]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    script = "import sys, kbrr.cli, kbrr.locations as l\nprint(l.BASELINES, file=sys.stderr)\nkbrr.cli.main()"

    def run(*arguments):
        command = [sys.executable, "-c", script, *arguments]
        return subprocess.run(
            command, env=os.environ | {"PYTHONPATH": "site"}, capture_output=True, text=True, check=True
        )

    done = run("bench", "run", "--limit", "2", "--seeds", "1", "--metrics", "rouge1_k", "--out", "run", "--json")

    assert done.stderr.startswith(str(tmp_path / "site/kbrr/bundled/baselines"))
    assert json.loads(done.stdout)["systems"]["knowledge-10"]["rouge1_k"]["value"] > 30
    run("leaderboard", "build", "run", "--rank-by", "rouge1_k", "--out", "report.html")
    assert "Agreement with people: Spearman" in Path("report.html").read_text()
    assert "rater-1.html" in run("rate", "run").stdout


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_python_example_in_the_docs_runs(capsys):
    exec(blocks("scoring.md", "python")[0], {})
    assert "Difference from new" in capsys.readouterr().out


def test_the_docs_steer_a_real_chat_model(capsys):
    exec(blocks("steering.md", "python")[0], {})
    assert "sauna" in capsys.readouterr().out


def test_the_questions_in_the_docs_make_a_study(cli):
    Path("mine.toml").write_text(blocks("ratings.md", "toml")[0])
    folder = kbrr.score(["Thanks.", "No."], contexts=["Lovely.", "Dirty."], out="run").folder
    assert "How polite" in Path(cli("rate", folder, "--questions", "mine.toml").out.split()[0]).read_text()


def test_the_manuals_table_of_metrics_is_the_one_that_the_site_quotes():
    table = to_markdown(guide_document({"metrics": saved_guide()}))
    assert table.partition("\n\n")[2].strip() in (ROOT / "docs/overall.md").read_text(encoding="utf-8")


def test_the_plugin_and_the_specs_in_the_docs_run(cli, tiny_bart):
    Path("first_words.py").write_text(blocks("generators.md", "python")[0])
    for name, text in zip(["task.toml", "beams.toml"], blocks("specs.md", "toml"), strict=True):
        Path(name).write_text(text)
    quick = ["bench", "run", "task.toml", "--limit", 1, "--seeds", 1, "--metrics", "length", "--json", "--system"]
    assert cli(*quick, "first_words.py:FirstWords").json["systems"]["FirstWords"]["length"]["value"] == 8
    assert {"beams-2", "beams-20"} <= cli(*quick, "beams.toml", "--model", tiny_bart).json["systems"].keys()


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(page):
    for target, _, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(#([^)]*))?\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor
