import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from transformers import AutoModel, AutoModelForSeq2SeqLM, MT5Config

import kbrr
from kbrr.models import loading
from kbrr.models.devices import is_out_of_memory
from kbrr.models.sources import resolve
from tests.helpers import made_up_rows, write_jsonl

DUTCH = "Wij zijn blij dat het ontbijt lekker was en hopen u voor een nieuw verblijf te zien"


@pytest.mark.parametrize("text", ["猫が好きです。犬も好きです。", DUTCH])
def test_the_english_default_of_ppl_is_refused_for_another_language(text):
    with pytest.raises(kbrr.InputError, match=r"only English.*ppl:model="):
        kbrr.score([text], knowledge=[text], metrics="ppl")


def test_a_foreign_reply_among_english_ones_gets_no_perplexity():
    report = kbrr.score(["We have a pool.", "猫が好きです", DUTCH], knowledge=["A pool."] * 3, metrics="ppl")
    assert report["system"]["ppl"].n == 1
    assert "ppl has no value where the reply is not in English: system 2." in report.to_dict()["notes"]


def test_bertscores_defaults_are_refused_for_a_language_that_they_lack():
    with pytest.raises(kbrr.InputError, match="do not know the language 'km'"):
        kbrr.score(["a"], knowledge=["a"], metrics="bertscore_k", language="km")


def test_cached_models_load_without_asking_the_hub(cli):
    command = ["bench", "run", "--system", "unbiased", "--limit", "1", "--seeds", "1"]
    command += ["--metrics", "ppl,bertscore_k,faithfulness_k,source_speaker"]
    assert cli(*command, "--out", "first").code == 0
    command = [sys.executable, "-m", "kbrr", *command]
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        environment = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        done = subprocess.run([*command, "--out", "second"], env=environment, capture_output=True, text=True)
        hub.shutdown()
    # The hub's own library makes one optional request under /api/agent, and goes on if it fails.
    assert (done.returncode, [path for path in asked if "/api/agent" not in path]) == (0, []), done.stderr


def test_a_model_is_loaded_in_the_wanted_precision_at_once(tiny_bart, monkeypatch):
    loaded, pretrained = [], loading._pretrained
    monkeypatch.setattr(loading, "_pretrained", lambda *a, **k: loaded.append(k["dtype"]) or pretrained(*a, **k))
    model = loading.load_for_inference(AutoModel, resolve(str(tiny_bart)), "bfloat16")
    assert loaded == [model.dtype] == [torch.bfloat16]


def test_a_device_is_used_or_refused(cli):
    command = ["score", write_jsonl("a.jsonl", made_up_rows(count=2)), "--metrics", "ppl", "--device"]
    assert cli(*command, "gpu").refused("Unknown device", "cuda:1")
    assert cli(*command, "cuda:77").refused("no device 'cuda:77'", "cpu")
    assert cli(*command, "cpu").code == 0 and not os.environ["KBRR_DEVICE"]


@pytest.mark.parametrize(
    "message",
    [
        "CUDA error: out of memory",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        "HIP out of memory. Tried to allocate 2.00 GiB",
        "MPS backend out of memory (MPS allocated: 17.9 GB)",
        "Invalid buffer size: 21.5 GB",
        "Native API failed. Native API returns: 39 (UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY)",
        "DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes.",
        "std::bad_alloc",
    ],
)
def test_each_backends_lack_of_memory_is_recognised(message):
    assert is_out_of_memory(RuntimeError(message))


def test_this_machines_own_lack_of_memory_is_recognised_and_other_errors_are_not():
    with pytest.raises(RuntimeError) as lacking:
        torch.empty(2**50)
    assert is_out_of_memory(lacking.value) and not is_out_of_memory(RuntimeError("shape mismatch"))


def test_mt5_runs_with_only_a_sentencepiece_file_as_the_published_ones_have(tmp_path):
    import sentencepiece

    lines = [example for row in made_up_rows() for example in (row["knowledge"], "猫が好きです")]
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    (tmp_path / "mt5").mkdir()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_prefix="mt5/spiece", vocab_size=40, minloglevel=2, **ids
    )
    config = MT5Config(vocab_size=140, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained("mt5")
    assert 2 not in loading.load_tokenizer(resolve("mt5")).encode("猫が好きです")
    report = kbrr.run("demo", "unbiased", model="mt5", limit=1, seeds=1, metrics="length")
    assert report.to_dict()["responses"]["unbiased"]["answered"] == 1
