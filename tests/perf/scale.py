"""Time and memory of whole commands as their input grows."""

import csv
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

import pytest

from kbrr.data.hotel.corpus import sample_files
from tests.helpers import write_jsonl
from tests.perf.lexical import THESIS_TEST_SET, submissions
from tests.perf.timing import Outcome, remixed, timed

# A forked child would count this process's memory as its own, so a small launcher measures it.
LAUNCHER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def command(*arguments, **environment):
    """Seconds and peak megabytes."""
    start = time.perf_counter()
    line = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "kbrr", *map(str, arguments)]
    done = subprocess.run(line, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - start, int(done.stdout) / (2**20 if sys.platform == "darwin" else 1024)


def growth(work, sizes, measured):
    parts = [
        f"{size:,}: {seconds:.1f} s, {memory:.0f} MB" for size, (seconds, memory) in zip(sizes, measured, strict=True)
    ]
    return f"{work}: {'; '.join(parts)}; {measured[1][0] / measured[0][0]:.1f} times the time"


def answers():
    return [text for own in submissions()[1] for text in own if text]


def importing():
    texts, sizes, measured = answers(), (20_000, 200_000), []
    with scratch():
        for size in sizes:
            reviews, replies = remixed(texts, size), remixed(texts, size // 2, seed=1) * 2
            with Path("reviews.csv").open("w", newline="", encoding="utf-8") as file:
                rows = (
                    [f"h{n % 12 + 1:02}", review, f"Dear Guest {n},\n{reply}\nKind regards,\nAnna"]
                    for n, (review, reply) in enumerate(zip(reviews, replies, strict=True))
                )
                csv.writer(file).writerows([["hotel_id", "text", "response"], *rows])
            options = ["--hotels", sample_files()[1], "--entity-model", "none"]
            measured.append(command("data", "import", "hotel", "reviews.csv", *options, KBRR_DATA="data"))
    yield growth("Import without the entity model", sizes, measured)


def scoring():
    examples, texts, sizes, measured = submissions()[0], answers(), (THESIS_TEST_SET, 10 * THESIS_TEST_SET), []
    metrics = "recall_k,precision_k,chrf_k,rouge1_k,bleu_tg,chrf_tg,self_bleu,length"
    with scratch():
        for size in sizes:
            gold = remixed(texts, size // 10, seed=1)
            rows = (
                examples[n // 10 % len(examples)].as_row()
                | {"id": n // 10, "system": f"s{n % 10}", "reference": gold[n // 10], "response": text}
                for n, text in enumerate(remixed(texts, size))
            )
            measured.append(command("score", write_jsonl("replies.jsonl", rows), "--metrics", metrics))
    yield growth("Lexical scoring of ten systems", sizes, measured)


SACREBLEU_SCRIPT = """
import json, sys, sacrebleu
systems = [[json.loads(line) for line in open(path)] for path in sys.argv[1:]]
metric = sacrebleu.CHRF(word_order=2, references=[[row["knowledge"] for row in systems[0]]])
print([metric.corpus_score([row["response"] for row in own], None).score for own in systems])
"""


def whole_command():
    """Both from the same files, with start-up. Only kbrr also saves a run and computes intervals and tests."""
    texts = answers()
    knowledge = [" ".join(" ".join(remixed(texts, 8, seed=n)).split()[:350]) for n in range(2000)]
    replies = {
        "a hotel reply's length": [remixed(texts, 2000, seed=5000 + system) for system in range(14)],
        "a quarter of that": [[text or "No." for text in own[:2000]] for own in submissions()[1]],
    }
    for length, systems in replies.items():
        with scratch():
            files = [
                write_jsonl(
                    f"s{name}.jsonl", [{"id": n, "knowledge": knowledge[n], "response": own[n]} for n in range(2000)]
                )
                for name, own in enumerate(systems)
            ]
            kbrr = [sys.executable, "-m", "kbrr", "score", *files, "--metrics", "chrf_k", "--json"]
            ours, found = timed(subprocess.check_output, kbrr, stderr=subprocess.DEVNULL)
            theirs, expected = timed(subprocess.check_output, [sys.executable, "-c", SACREBLEU_SCRIPT, *files])
        values = [own["chrf_k"]["value"] for own in json.loads(found)["systems"].values()]
        assert values == pytest.approx(json.loads(expected), abs=1e-6)
        yield Outcome(f"`kbrr score --metrics chrf_k`, 14 x 2,000 replies of {length}", "sacrebleu", ours, theirs)


def long_knowledge():
    texts = answers()
    rows = (
        {"knowledge": " ".join(remixed(texts, 80, seed=n))[:30_000], "response": text}
        for n, text in enumerate(remixed(texts, 1500))
    )
    with scratch():
        seconds, memory = command("score", write_jsonl("replies.jsonl", rows))
    yield f"The default metrics on 1,500 replies with 30 KB of knowledge each: {seconds:.1f} s, {memory:.0f} MB"


def near_duplicates():
    draw, sizes, measured = random.Random(0), (4_000, 40_000), []
    templates, words = remixed(answers(), 3), " ".join(answers()[:2000]).lower().split()
    with scratch():
        for size in sizes:
            replies = [f"{draw.choice(templates)} {' '.join(draw.sample(words, 25))}" for _ in range(size)]
            rows = ({"knowledge": "pool", "response": text} for text in replies)
            measured.append(command("score", write_jsonl(f"{size}.jsonl", rows), "--metrics", "near_duplicates"))
    yield growth("near_duplicates on templated replies", sizes, measured)


def repeating():
    with scratch():
        arguments = ["bench", "run", "topical-chat-open", "--limit", 8]
        command(*arguments)
        yield f"Repeating a finished run: {command(*arguments)[0]:.1f} s. `kbrr --help`: {command('--help')[0]:.2f} s"


def site():
    from playwright.sync_api import expect, sync_playwright

    examples, texts, draw = submissions()[0], answers(), random.Random(0)
    rows = [examples[n % len(examples)].as_row() | {"id": n, "group": n} for n in range(3000)]
    with scratch(), sync_playwright() as playwright:
        files = [
            write_jsonl(f"s{n}.jsonl", [{"id": row["id"], "response": draw.choice(texts)} for row in rows])
            for n in range(50)
        ]
        command(
            "score",
            *files,
            "--examples",
            write_jsonl("examples.jsonl", rows),
            "--metrics",
            "rouge1_k,rougeL_tg,length",
            "--out",
            "run",
        )
        seconds, _ = command("leaderboard", "build", "run", "--rank-by", "rouge1_k")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def open_page():
            page.goto(Path("site/boards/files/index.html").resolve().as_uri())
            expect(page.locator(".tradeoff svg")).to_be_visible()

        def open_replies():
            page.get_by_role("link", name="Replies", exact=True).click()
            expect(page.locator(".reply").first).to_be_visible()

        opening, reading = timed(open_page)[0], timed(open_replies)[0]
    yield f"Site of 50 systems x 3,000 replies: built in {seconds:.1f} s"
    yield f"    opens in {opening:.2f} s, and its replies in {reading:.2f} s more"
