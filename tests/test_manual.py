"""The manual's fenced blocks are run in order, as a reader would. Its other commands and its links are checked."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer

import kbrr
from kbrr.cli import app
from kbrr.report.guide_tables import guide_document, saved_guide
from kbrr.report.markup import to_markdown

ROOT = Path(__file__).parents[1]
DOCS = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS, *sorted(ROOT.glob("baselines/*/README.md"))]
FIGURE = re.compile(r"-?\d+(?:\.\d+)?")


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', text_of(page), re.DOTALL | re.MULTILINE)


def pages(chosen):
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


def output_of(line, cli):
    if not line.startswith("kbrr "):
        return subprocess.run(shlex.split(line), check=True, capture_output=True, text=True).stdout
    command, _, file = line.partition(" > ")
    result = cli(*shlex.split(command)[1:])
    assert result.code == 0 and result.out, f"{line}\n{result.err}"
    if file:
        Path(file).write_text(result.out, encoding="utf-8")
    return result.out


def is_alike(shown, printed):
    """The same words, and the same figures but for what another processor may round otherwise."""
    if FIGURE.sub("#", shown).split() != FIGURE.sub("#", printed).split():
        return False
    figures = [[float(figure) for figure in FIGURE.findall(line)] for line in (shown, printed)]
    return figures[0] == pytest.approx(figures[1], rel=0.01, abs=0.11)


@pages([page for page in DOCS if {"sh", "python"} & {language for language, *_ in blocks(page)}])
def test_a_pages_blocks_run_and_print_what_it_shows(page, cli, fake, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    Path("benchmarks").symlink_to(ROOT / "benchmarks")
    printed = []
    for language, file, content in blocks(page):
        if file:
            Path(file).write_text(content, encoding="utf-8")
        elif language == "python":
            exec(content, {})
        elif language == "sh":
            printed = [line for command in content.splitlines() for line in output_of(command, cli).splitlines()]
        elif language == "text":
            for shown in content.splitlines():
                assert any(is_alike(shown, line) for line in printed), "\n".join([shown, "is not in", *printed])


@pages(PAGES)
def test_every_command_that_is_shown_exists_with_its_options(page):
    for line in re.findall(r"(?m)(?:^ *|`)kbrr ((?:[^`\n#>\\]|\\\n)+)(?<![.,:;])$|`kbrr ([^`]+)`", text_of(page)):
        words, command = "".join(line).split(), typer.main.get_command(app)
        if not any(word.lstrip("[").startswith("--") for word in words) or words[0] == "COMMAND":
            continue
        for word in words:
            commands = getattr(command, "commands", {})
            command = commands.get(word) or commands.get("new") or command
        known = {"--help", *(option for parameter in command.params for option in parameter.opts)}
        assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= known, words


@pages(PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], anchor


def test_the_readme_leads_to_every_page():
    assert [page for page in DOCS if f"({page.relative_to(ROOT)})" not in text_of(ROOT / "README.md")] == []


def test_the_questions_in_the_manual_make_a_study(cli):
    [(*_, questions)] = blocks(ROOT / "docs/reference/ratings.md")
    Path("mine.toml").write_text(questions)
    folder = kbrr.score(["Thanks.", "No."], contexts=["Lovely.", "Dirty."], out="run").folder
    assert "How polite" in Path(cli("rate", folder, "--questions", "mine.toml").out.split()[0]).read_text()


def test_the_manuals_table_of_metrics_is_the_one_that_the_site_quotes():
    table = to_markdown(guide_document({"metrics": saved_guide()}))
    assert table.partition("\n\n")[2].strip() in text_of(ROOT / "docs/results/agreement.md")
