import random
import shutil

import pytest

from kbrr.data.corpora import load_split
from kbrr.specs.loading import load_task
from tests.helpers import write_jsonl

MARKUP = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"> </script> &amp;"


def outputs(name, share, seed=0):
    """Replies that take `share` of their words from the knowledge."""
    draw = random.Random(seed)
    rows = [
        {
            "id": each.id,
            "system": name,
            "response": " ".join(w if draw.random() < share else "so" for w in each.knowledge_text.split()),
        }
        for each in load_split(load_task("demo"))
    ]
    rows[0]["response"] = f"{MARKUP} {rows[0]['response']}"
    return rows


@pytest.fixture
def board(cli, tmp_path_factory):
    """`strong` is clearly best, the twins cannot be told apart, and the last has markup for a name."""
    made = tmp_path_factory.getbasetemp() / "board"
    if made.exists():
        shutil.copytree(made, ".", dirs_exist_ok=True)
        return
    rows = (
        outputs("twin-a", 0.5, 1)
        + outputs("twin-b", 0.5, 2)
        + outputs("strong", 0.9)
        + outputs("<b>weak</b>", 0.1)[:-1]
    )
    write_jsonl("outputs.jsonl", rows)
    cli(
        "score",
        "outputs.jsonl",
        "--task",
        "demo",
        "--metrics",
        "rouge1_k,chrf_tg,self_bleu,length",
        "--missing",
        "skip",
        "--out",
        "run",
    )
    added = cli("leaderboard", "add", "run")
    assert added.code == 0, added.err
    shutil.copytree(".", made)
