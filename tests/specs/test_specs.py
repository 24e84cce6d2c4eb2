import json
import pickle
import shutil
from pathlib import Path

import pytest
import torch

from kbrr.specs.loading import load_task
from tests.helpers import made_up_rows, write_jsonl

BAD_TASKS = [
    ("profiles.x.bias = { knowledge = 0 }", "profiles.x.bias.knowledge: Input should be greater than 0"),
    ("profiles.x.bias = { knowledge = -2 }", "greater than 0"),
    ("profiles.x.bias = { knowledge = inf }", "finite"),
    ("profiles.x.bias = { review = 2 }", "the segments are ['knowledge', 'dialog']"),
    ("decoding.top_p = 1.5", "decoding.top_p"),
    ("decoding.max_tokens = 5000", "1024 positions"),
    ("decodng.top_p = 0.5", "decodng"),
    ("metrics = [", "not valid TOML"),
    ('metrics = ["blue_k"]', "Did you mean 'bleu_k'"),
    ('corpus.loader = "os:system"', "Unknown corpus"),
    ('corpus.files.test = "nowhere.jsonl"', "No such file"),
    ('model = "./nowhere"', "no finished model"),
    ('model = "distilbert/distilgpt2"', "cannot bias"),
    ('without = ["colour"]', "`without` names 'colour'"),
]


@pytest.mark.parametrize(("line", "phrase"), BAD_TASKS)
def test_a_bad_task_spec_is_refused_before_any_work(cli, line, phrase):
    Path("mine.toml").write_text(f'extends = "demo"\n{line}\n')
    assert cli("bench", "run", "mine.toml").refused(phrase)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("spec", "phrase"),
    [
        ('generator = "seq2seq"\noptions.bias.knowledge = 0', "greater than 0"),
        ('generator = "seq2seq"\noptions.bias.knowlege = 2', "Did you mean 'knowledge'"),
        ('generator = "seq2seq"\nsettings.trust_remote_code = true', "trust_remote_code"),
        ('generator = "code.py:Mine"', "Unknown generator"),
        ('extends = "mine.toml"', "extends itself"),
    ],
)
def test_a_bad_system_spec_is_refused_before_any_work(cli, spec, phrase):
    Path("code.py").write_text("open('ran', 'w')")
    Path("mine.toml").write_text(spec)
    assert cli("bench", "run", "--system", "mine.toml").refused(phrase)
    assert not Path("runs").exists() and not Path("ran").exists()


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["demi"], "Did you mean 'demo'"),
        (["--system", "knowledge5"], "Did you mean 'knowledge-5'"),
        (["--split", "dev"], "Choose from: test"),
        (["--baseline", "nobody"], "Unknown baseline"),
        (["--by", "colour"], "Unknown field"),
        (["--model", "trained:demo"], "kbrr train demo"),
    ],
)
def test_an_unknown_name_is_refused_before_any_work(cli, arguments, phrase):
    assert cli("bench", "run", *arguments).refused(phrase)
    assert not Path("runs").exists()


def test_a_users_spec_finds_its_files_from_any_folder(cli):
    write_jsonl("study/examples.jsonl", made_up_rows())
    Path("study/mine.toml").write_text(
        'metrics = ["recall_k"]\n[corpus]\nloader = "file"\nsplits = ["test"]\ndefault_split = "test"\n'
        'files.test = "examples.jsonl"\n'
    )
    result = cli("bench", "run", "study/mine.toml", "--json").json
    assert (result["setting"]["task"], result["systems"]["copy"]["recall_k"]["value"]) == ("mine", 100)


def test_every_bundled_spec_is_valid(cli):
    listed = cli("list", "--json").json
    assert {"demo", "topical-chat", "topical-chat-open"} <= listed["tasks"].keys()
    assert not [text for own in listed.values() for text in own.values() if not text or "BROKEN" in text]
    assert load_task("topical-chat-open").decoding == load_task("topical-chat").decoding


class _LeavesAMark:
    def __reduce__(self):
        return open, ("ran", "w")


def test_a_models_pickle_and_code_never_run(tiny_bart, tiny_task, cli):
    for name in ("pickled", "coded"):
        shutil.copytree(tiny_bart, name)
    Path("pickled/model.safetensors").unlink()
    torch.save({"weight": _LeavesAMark()}, "pickled/pytorch_model.bin", pickle_module=pickle)
    config = json.loads(Path("coded/config.json").read_text())
    Path("coded/config.json").write_text(json.dumps(config | {"auto_map": {"AutoModelForSeq2SeqLM": "own.Model"}}))
    Path("coded/own.py").write_text("open('ran', 'w')")

    assert cli("bench", "run", tiny_task, "--limit", 1, "--model", "pickled").refused("Cannot load the model")
    assert cli("bench", "run", tiny_task, "--limit", 1, "--model", "coded").code == 0
    assert not Path("ran").exists()
