"""An ordinary mistake gets its cause and a remedy, never "Unexpected"."""

import json
import shlex
from pathlib import Path

import pytest

import kbrr
from tests.helpers import made_up_rows, write_jsonl

FILES = {
    "notes.txt": "hello\n",
    "binary.jsonl": "\0\1\2",
    "list.json": "[1, 2]",
    "null.json": "null",
    "header.csv": "id,knowledge,response\n",
    "fake.csv.gz": "not packed",
    "fake.parquet": "not parquet",
    "type.toml": "extends = 3",
    "without.toml": 'extends = "demo"\nwithout = 3',
    "loader.toml": 'extends = "demo"\ncorpus.loader = "nope"',
    "files.toml": 'extends = "demo"\ncorpus.files.test = "nowhere.jsonl"',
    "tokenizer.toml": 'extends = "demo"\nscoring = { tokenizer = "./empty", knowledge_tokens = { knowledge = 5 } }',
    "system.toml": 'generator = "openai"\nsettings = { model = "m", base_url = "localhost:11434" }',
    "dated.toml": 'generator = "copy"\noptions.when = 2024-01-01\nsettings.x = 1',
    "function.py": "def reply(request): pass\nclass Empty: pass\nclass Needs:\n    def __init__(self, x): pass",
    "returns.py": "class Nothing:\n    def generate(self, requests): pass",
    "config/config.json": "{not json",
    "bare/config.json": "{}",
    "adapter/adapter_config.json": "{}",
    "notrun/run.json": "[]",
    "board/demo/board.json": '{"format": 1}',
}
MISTAKES = """
score empty
score binary.jsonl
score list.json
score null.json
score header.csv
score fake.csv.gz
score fake.parquet
score a.jsonl --out notes.txt
score a.jsonl --out notes.txt/below
score a.jsonl --per-example empty
score a.jsonl --per-example notes.txt/x.jsonl
score a.jsonl --metrics recall_k:x
score a.jsonl --metrics :
score a.jsonl --metrics recall_k:x=1
score a.jsonl --metrics ppl:model=./empty
score a.jsonl --metrics ppl:model=./config
score a.jsonl --metrics ppl:model=./adapter
score a.jsonl --metrics bertscore_k:model=./bare
score a.jsonl --metrics bertscore_k:model=./config
score a.jsonl --metrics bertscore_k:layer=x
score a.jsonl --metrics source_speaker:tagger=empty
score a.jsonl --metrics function.py:Empty
score a.jsonl --metrics function.py
score a.jsonl --field response
score a.jsonl --field nope=x
score a.jsonl --language english
score a.jsonl --examples notes.txt
score a.jsonl --knowledge empty
score a.jsonl --task a.jsonl
score a.jsonl --ray nonsense
compare a.jsonl
compare empty
compare notrun
compare run --plot x.png
compare run --tradeoff x.doc
compare run --tradeoff empty
compare run --metrics self_bleu --largest 3
compare run --system nope
bench run type.toml
bench run without.toml
bench run loader.toml
bench run files.toml
bench run tokenizer.toml --system copy
bench run nowhere.toml
bench run system.toml
bench run --system type.toml
bench run --system system.toml
bench run --system dated.toml
bench run --system function.py:reply
bench run --system function.py:Empty
bench run --system function.py:Needs
bench run --system returns.py:Nothing --metrics length
bench run --system chat
bench run --model ./config
bench run --model ./bare
bench run --model ./adapter
bench run --model notes.txt
bench tune dstc11-long --margin =1
data export demo --openai-batch copy
data import hotel notes.txt
data import hotel empty
data import hotel hotel-demo --entity-model ./bare
data filter demo
data fetch nope
leaderboard add a.jsonl
leaderboard add demo-run --root notes.txt
leaderboard show demo --root board
leaderboard verify notes.txt
leaderboard build run --out notes.txt
leaderboard build run --tagger nope
train tagger --data notes.txt --valid notes.txt
train hotel-demo --epochs 0
tag empty
audit empty
audit a.jsonl --baseline self_bleu
audit a.jsonl --metrics self_bleu --baseline nope
"""


@pytest.mark.parametrize("command", MISTAKES.strip().split("\n"))
def test_a_mistake_is_explained(cli, command):
    Path("empty").mkdir()
    for name, content in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    kbrr.score(write_jsonl("a.jsonl", made_up_rows(count=8)), metrics="recall_k,f1_tg", out="run")
    if "demo-run" in command:
        kbrr.score([{"id": "demo-01", "response": "a"}], task="demo", metrics="f1_k", missing="empty", out="demo-run")
    result = cli(*shlex.split(command))
    assert result.code == (1 if "Nothing" in command else 2), result.err
    assert result.refused(code=result.code) and "Unexpected" not in result.err


@pytest.mark.parametrize("damage", [{"systems": []}, {"setting": None}, {"metrics": [3]}, {"format": "1"}])
def test_a_damaged_manifest_is_named(cli, damage):
    path = kbrr.score(made_up_rows(), out="run").folder / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    assert cli("compare", "run").refused("run.json")
