"""Steering tiny random chat models, against their stock eager attention with the definition patched in."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.spatial.distance import jensenshannon
from transformers import AttentionInterface, AttentionMaskInterface, AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.masking_utils import eager_mask

import kbrr
from kbrr.data.corpora import load_split
from kbrr.generators.llm import sweep
from kbrr.generators.llm.local import LocalChat
from kbrr.generators.llm.prompts import Prompter
from kbrr.specs.loading import load_task
from tests.conftest import CHAT_MODEL
from tests.generators.test_steering import bias_for_share, in_head

DEMO = load_task("demo")
EXAMPLES = [replace(each, context=each.context[-count:]) for count, each in enumerate(load_split(DEMO)[:3], 1)]
STEPS = 6
SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4, "head_dim": 8}
ALTERNATING = {"layer_types": ["sliding_attention", "full_attention"]}
FAMILIES = {
    "llama": {},
    "qwen2": {"use_sliding_window": True, "sliding_window": 100, **ALTERNATING},
    "qwen3": {},
    "mistral": {"sliding_window": 100},
    "gemma2": {"sliding_window": 4, "attn_logit_softcapping": 50.0, "query_pre_attn_scalar": 16, **ALTERNATING},
    "gemma3_text": {"sliding_window": 90, **ALTERNATING},
}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    tokenizer, folders = AutoTokenizer.from_pretrained(CHAT_MODEL), {}

    def tiny(family, **settings):
        if family not in folders:
            torch.manual_seed(0)
            common = {"vocab_size": len(tokenizer), "eos_token_id": 2, "pad_token_id": 0, "tie_word_embeddings": False}
            own = settings or SIZES | FAMILIES[family] | {"num_key_value_heads": 2}
            model = AutoModelForCausalLM.from_config(
                AutoConfig.for_model(family, initializer_range=0.3, **common, **own)
            )
            model.save_pretrained(folder := tmp_path_factory.mktemp(family))
            tokenizer.save_pretrained(folder)
            folders[family] = str(folder)
        return folders[family]

    return tiny


def reweighted(module, query, key, value, mask, scaling, softcap=None, bias=None, first=0, **_):
    key, value = key.repeat_interleave(2, dim=1), value.repeat_interleave(2, dim=1)
    scores = query @ key.mT * scaling
    weights = ((scores if softcap is None else softcap * (scores / softcap).tanh()) + mask).softmax(-1)
    for position in range(first, weights.shape[2]):
        weights[0, :, position] *= bias(weights[0, :, position], module.layer_idx, position - first)
    return (weights / weights.sum(-1, keepdim=True) @ value).transpose(1, 2), None


AttentionInterface.register("reweighted", reweighted)
AttentionMaskInterface.register("reweighted", eager_mask)


class Patched:
    """One whole forward pass per token. `bias(weights, is_knowledge, layer, step)` gives b."""

    def __init__(self, folder, bias=lambda *_: 1.0):
        self.tokenizer, self.bias = AutoTokenizer.from_pretrained(folder), bias
        self.model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float64, attn_implementation="reweighted")

    @torch.no_grad()
    def logits(self, example, written):
        text = self.tokenizer.apply_chat_template(
            Prompter(DEMO).messages(example, {}), add_generation_prompt=True, tokenize=False
        )
        prompt = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        start = text.index(example.knowledge_text)
        inside = [start <= first < start + len(example.knowledge_text) for first, _ in prompt["offset_mapping"]]
        is_knowledge = torch.tensor(inside + [False] * len(written))
        return self.model(
            torch.tensor([prompt["input_ids"] + written]),
            bias=lambda weights, layer, step: self.bias(weights, is_knowledge, layer, step),
            first=len(inside) - 1,
            logits_to_keep=1,
        ).logits[0, -1]

    def text(self, example, contrast=0.0):
        written = []
        while len(written) < STEPS and 2 not in written:
            logits = self.logits(example, written)
            bare = self.logits(replace(example, knowledge={}), written) if contrast else logits
            weight = jensenshannon(logits.softmax(0), bare.softmax(0)) ** 2 if contrast == "adaptive" else contrast
            written.append(int(((1 + weight) * logits - weight * bare).argmax()))
        return self.tokenizer.decode(written, skip_special_tokens=True).strip()


def greedy(folder):
    return LocalChat(DEMO, folder, {"max_tokens": STEPS, "sample": False}, "float64")


def texts(generator, options, examples=EXAMPLES):
    answers = {
        each.id: each.text for each in generator.generate([kbrr.Request(one, "s", 0, options) for one in examples])
    }
    return [answers[example.id] for example in examples]


def toward_knowledge(strength):
    return lambda weights, inside, layer, step: torch.where(inside, strength, 1.0)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_bias_equals_its_definition_and_a_bias_of_one_is_none(tiny, family):
    generator = greedy(tiny(family))
    plain, biased = texts(generator, {}), texts(generator, {"bias": {"knowledge": 20}})
    assert plain == [Patched(tiny(family)).text(example) for example in EXAMPLES]
    assert biased == [Patched(tiny(family), toward_knowledge(20.0)).text(example) for example in EXAMPLES]
    assert texts(generator, {"bias": {"knowledge": 1}}) == plain != biased


CASES = {
    "share": ({"share": {"knowledge": 0.7}}, lambda w, inside, layer, step: bias_for_share(w, inside, 0.7)),
    "limits": (
        {"bias": {"knowledge": 500}, "layers": 0, "heads": 3, "steps": "1-3"},
        lambda w, inside, layer, step: in_head(3, torch.where(inside & (layer == 0) & (1 <= step <= 3), 500.0, 1.0)),
    ),
    "contrast": ({"contrast": 1.5}, lambda *_: 1.0),
    "adaptive": ({"contrast": "adaptive", "bias": {"knowledge": 9}}, toward_knowledge(9.0)),
}


@pytest.mark.parametrize("case", CASES)
def test_each_method_equals_its_definition(tiny, case):
    options, bias = CASES[case]
    generator, stock = greedy(tiny("llama")), Patched(tiny("llama"), bias)
    steered = texts(generator, options)
    assert steered == [stock.text(example, options.get("contrast", 0)) for example in EXAMPLES]
    assert steered != texts(generator, {"bias": {"knowledge": 9}} if case == "adaptive" else {})


def test_all_settings_share_one_pass_over_a_prompt_and_none_is_changed_by_its_company(tiny, monkeypatch):
    systems = {name: options for name, (options, _) in CASES.items()} | {"plain": {}}
    systems |= {
        "asked": {"groundedness": "strict", "contrast": 1},
        "low": {"groundedness": "low", "bias": {"dialog": 4}},
    }
    requests = [
        kbrr.Request(each, name, seed, own) for each in EXAMPLES for name, own in systems.items() for seed in (0, 1)
    ]
    generator = LocalChat(DEMO, tiny("mistral"), {"max_tokens": STEPS}, "float64")
    alone = [next(generator.generate([request])) for request in random.Random(0).sample(requests, 14)]
    read, read_prompt = [], sweep.read_prompt
    monkeypatch.setattr(sweep, "read_prompt", lambda model, tokens: read.append(tokens) or read_prompt(model, tokens))
    together = list(generator.generate(requests))
    assert all(response in together for response in alone)
    assert len(read) == 2 * len(EXAMPLES)  # With the knowledge, and without.


def test_select_and_buckets_change_the_knowledge_in_the_prompt(tiny):
    generator = greedy(tiny("llama"))
    sauna, example = "The sauna opens at noon.", replace(EXAMPLES[0], context=("When is the sauna open?",))
    long, short, cut = (
        [replace(example, knowledge={"k": text})] for text in (f"Dogs must stay outside. {sauna}", sauna, "Dogs must")
    )
    assert (
        texts(generator, {"select": {"knowledge": 8}}, long)
        == texts(generator, {}, short)
        != texts(generator, {}, long)
    )
    size = len(generator._engine.tokenizer.tokenize("Dogs must"))
    assert texts(generator, {"buckets": {"knowledge": size}}, long) == texts(generator, {}, cut)


def test_a_model_that_cannot_be_steered_is_refused_and_still_runs_plainly(tiny):
    folder = tiny("lfm2", **SIZES, num_key_value_heads=2, layer_types=["conv", "full_attention"])
    generator = greedy(folder)
    assert all(texts(generator, {}))
    with pytest.raises(kbrr.InputError, match="cannot steer this lfm2"):
        texts(generator, {"bias": {"knowledge": 2}})


def test_attention_with_more_than_a_plain_softmax_is_found_out_by_the_trial(tiny):
    folder = tiny("gpt_oss", **SIZES, num_key_value_heads=2, num_local_experts=2, num_experts_per_tok=1)
    with pytest.raises(kbrr.InputError, match="cannot steer this gpt_oss"):
        texts(LocalChat(DEMO, folder, {"max_tokens": 2}), {"bias": {"knowledge": 2}})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bias": {"knowledge": 2}, "prompt": "{context}"}, "no knowledge to steer by"),
        ({"bias": {"knowledge": 2}, "layers": 2}, "from 0 to 1"),
        ({"bias": {"knowlege": 2}}, "knowlege"),
        ({"contrast": "strong"}, "contrast"),
        ({"buckets": {"dialog": 5}}, "only the knowledge"),
    ],
)
def test_steering_that_could_not_take_effect_is_refused(tiny, options, cause):
    with pytest.raises(kbrr.InputError, match=cause):
        greedy(tiny("llama")).signature(options)


def test_a_users_own_model_is_steered_from_python_and_left_as_it_was(tiny):
    model = AutoModelForCausalLM.from_pretrained(tiny("qwen3"), dtype=torch.float64)
    tokenizer, example = AutoTokenizer.from_pretrained(tiny("qwen3")), EXAMPLES[0]
    messages, fact = Prompter(DEMO).messages(example, {}), example.knowledge_text
    reply = kbrr.steer(model, tokenizer, messages, knowledge=fact, bias=20, contrast=0.5, max_tokens=STEPS)
    assert reply == Patched(tiny("qwen3"), toward_knowledge(20.0)).text(example, 0.5)
    assert model.config._attn_implementation == "sdpa"
    with pytest.raises(kbrr.InputError, match="No message has the knowledge"):
        kbrr.steer(model, tokenizer, "Hello", knowledge=fact, bias=2)


def test_a_sweep_runs_from_a_spec_with_its_attention_and_can_be_tuned(tiny, real_data):
    real_data("mtrag")
    Path("small.toml").write_text(
        f'extends = "mtrag"\nmodel = "{tiny("llama")}"\ndecoding.max_tokens = 4\nmetrics = ["chrf_tg"]\n'
    )
    Path("mine.toml").write_text('generator = "chat"\nsweep."share.knowledge" = [0.2, 0.6]\n')
    report = kbrr.run("small.toml", "mine.toml", limit=2, attention=True).to_dict()
    assert list(report["breakdowns"]) == ["answerability"]
    recorded = report["attention"]["mine-0.6"]
    assert recorded["segments"] == ["markers", "knowledge", "context", "reply"]
    with_knowledge = np.mean([bool(each.knowledge_text) for each in load_split(load_task("mtrag"), limit=2)])
    assert recorded["mean"][1] == pytest.approx(60 * with_knowledge, abs=0.01) and with_knowledge
    tuned = kbrr.tune("small.toml", "knowledge", maximise="chrf_k", margins={}, limit=2, valid_limit=2).to_dict()
    assert len(tuned["tuning"]["candidates"]) == 3
