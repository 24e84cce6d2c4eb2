import csv
import io
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

import kbrr
from tests.helpers import made_up_rows, write_jsonl

NAME = "=cmd|[red]x_1 & 50% #$"
REPLY = "@SUM(1) <script>alert(1)</script> [/bold] **b** _i_ `c` [l](u) | \\input{x} ~^ \x1b[2J\nnext"
SHOWN = " ".join(REPLY.replace("\x1b", "\\x1b").split())


@pytest.fixture
def report():
    rows = [row | {"response": REPLY} if row["id"] == 0 else row for row in made_up_rows(9, padding=1)]
    both = kbrr.score({"base": made_up_rows(), NAME: rows}, metrics="recall_k,bleu_k", out="run")
    return kbrr.compare(both, largest=40, by="rating")


def cells(html):
    page = BeautifulSoup(html, "html.parser")
    assert not page.find(["script", "strong", "code", "a"])
    return [" ".join(cell.get_text().split()) for cell in page.find_all(["td", "th"])]


def test_text_stays_text_in_markdown_and_notebooks(report):
    for html in (MarkdownIt().enable("table").render(report.to_markdown()), report._repr_html_()):
        found = cells(html)
        assert NAME in found and SHOWN in found
        assert any(cell.endswith("**") and "±" in cell for cell in found)


def test_text_stays_text_in_csv(report):
    rows = list(csv.DictReader(io.StringIO(report.to_csv())))
    assert f"'{REPLY}".replace("\x1b", "\\x1b") in [row["response"] for row in rows]
    [row] = [
        row for row in rows if (row["system"], row["metric"], row["by"]) == (f"'{NAME}", "recall_k", "") and row["n"]
    ]
    assert float(row["value"]) == report[NAME]["recall_k"].value
    assert float(row["delta"]) == report.comparisons[0].delta


def test_text_stays_text_in_the_terminal(report, cli):
    out = cli("compare", "run", "--largest", 40).out
    assert "\x1b" not in out
    assert all(part in out for part in ("[red]x_1", "[/bold]", "<script>"))


def test_latex_has_booktabs_marks_and_escapes(report):
    latex = report.to_latex()
    assert all(part in latex for part in (r"\toprule", r"\bottomrule", "$^{**}$", r"x\_1 \& 50\% \#\$"))
    assert r"\input" not in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(report):
    body = report.to_latex("details")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}" + f"\n{body}\\end{{document}}"
    )
    result = subprocess.run(
        ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("extra", [[], ["--details"], ["--by", "rating", "--chance"]])
def test_every_number_is_whole_at_80_columns(cli, extra):
    write_jsonl("a-system-with-a-rather-long-name-that-goes-on-and-on.jsonl", made_up_rows())
    write_jsonl("b.jsonl", made_up_rows(9))
    command = ["score", *sorted(Path().glob("*.jsonl")), *extra]
    out, scores = cli(*command).out, cli(*command, "--json").json["systems"]["b"]
    assert max(map(len, out.splitlines())) <= 80
    assert "…" not in out
    assert all(name in out and f"{each['value']:.1f}" in out for name, each in scores.items())


def test_control_characters_in_a_name_reach_no_table_plot_or_terminal(cli):
    write_jsonl("a.jsonl", made_up_rows(system="red\x1b[31m\x07\uffff") + made_up_rows(6, system="b"))
    table = cli("score", "a.jsonl", "--metrics", "recall_k,f1_tg", "--out", "o", "--format", "csv")
    shown = cli("compare", "o", "--tradeoff", "t.svg")
    ElementTree.parse("t.svg")
    for text in (table.out, table.err, shown.out, shown.err, Path("t.svg").read_text()):
        assert not set(text) & {"\x1b", "\x07"}
    assert "red\\x1b[31m" in table.out
