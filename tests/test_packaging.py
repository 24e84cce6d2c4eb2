import json
import os
import subprocess
import sys
from pathlib import Path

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
