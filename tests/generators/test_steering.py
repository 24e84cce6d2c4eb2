"""Each way of steering, against a stock model that is patched with its definition."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from transformers import AutoModelForSeq2SeqLM

from kbrr.data.corpora import load_split
from kbrr.errors import InputError
from kbrr.generators.seq2seq.generator import Seq2Seq
from kbrr.records import Request
from kbrr.specs.loading import load_task
from kbrr.steering.shares import solved_log_bias
from tests.generators.padding import with_real_padding

DEMO = load_task("demo")
EXAMPLES = load_split(DEMO)[:3]
STEPS = 10
KNOWLEDGE, DIALOG = 0, 1


@pytest.fixture(scope="module")
def greedy(tiny_bart):
    return Seq2Seq(DEMO, str(tiny_bart), {"max_tokens": STEPS, "sample": False}, "float64")


def texts(generator, options, examples=EXAMPLES):
    answers = {each.id: each.text for each in generator.generate([Request(one, "s", 0, options) for one in examples])}
    return [answers[example.id] for example in examples]


class Patched:
    """A stock model, one whole forward pass per token. `bias(weights, segments, layer, step)` gives b."""

    def __init__(self, folder, layout, bias=lambda *_: 1.0):
        self.model = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float64, attn_implementation="eager")
        self.layout, self.bias, self.weights = layout, bias, {}
        for layer in self.model.eval().model.decoder.layers:
            layer.encoder_attn.register_forward_hook(self._reweighted, with_kwargs=True)

    def _reweighted(self, attention, args, kwargs, output):
        weights = output[1][0].clone()
        for position in range(weights.shape[1]):
            weights[:, position] *= self.bias(
                weights[:, position], self.segments, attention.layer_idx, max(position - 1, 0)
            )
        weights = self.weights[attention.layer_idx] = weights / weights.sum(-1, keepdim=True)
        values = attention.v_proj(kwargs["key_value_states"]).unflatten(-1, (4, 8)).transpose(1, 2)
        return attention.out_proj((weights @ values).transpose(1, 2).flatten(2)), None

    @torch.no_grad()
    def logits(self, example, written):
        tokens, mask, self.segments = with_real_padding(self.layout.encode(example))
        return self.model(tokens, mask, torch.tensor([[2, 0, *written]])).logits[0, -1]

    def text(self, example, alpha=0.0):
        written = []
        while len(written) < STEPS and 2 not in written:
            bare = self.logits(replace(example, knowledge={}), written) if alpha else 0
            written.append(int(((1 + alpha) * self.logits(example, written) - alpha * bare).argmax()))
        return self.layout.tokenizer.decode(written, True, clean_up_tokenization_spaces=False).strip()


def bias_for_share(weights, inside, share):
    def missed(log_bias):
        biased = weights * torch.where(inside, np.exp(log_bias), 1.0)
        return float((biased[:, inside].sum(-1) / biased.sum(-1)).mean()) - share

    return torch.where(inside, np.exp(brentq(missed, -40, 40)), 1.0) if inside.any() else 1.0


def in_head(head, bias):
    return torch.where(torch.arange(4).unsqueeze(1) == head, bias, 1.0)


CASES = {
    "share": ({"share": {"knowledge": 0.8}}, lambda w, s, layer, step: bias_for_share(w, s == KNOWLEDGE, 0.8)),
    "share of one head": (
        {"share": {"context": 0.05}, "heads": 2},
        lambda w, s, layer, step: in_head(2, bias_for_share(w[2:3], s == DIALOG, 0.05)),
    ),
    "layers": (
        {"bias": {"knowledge": 50}, "layers": [1]},
        lambda w, s, layer, step: torch.where((s == KNOWLEDGE) & (layer == 1), 50.0, 1.0),
    ),
    "heads": (
        {"bias": {"knowledge": 500}, "heads": 3},
        lambda w, s, layer, step: in_head(3, torch.where(s == KNOWLEDGE, 500.0, 1.0)),
    ),
    "steps": (
        {"bias": {"knowledge": 50}, "steps": "2-4"},
        lambda w, s, layer, step: torch.where((s == KNOWLEDGE) & (2 <= step <= 4), 50.0, 1.0),
    ),
    "contrast": ({"contrast": 1.5}, lambda *_: 1.0),
    "share and contrast": (
        {"share": {"knowledge": 0.6}, "contrast": 0.5},
        lambda w, s, layer, step: bias_for_share(w, s == KNOWLEDGE, 0.6),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_steering_equals_its_definition(greedy, tiny_bart, case):
    options, bias = CASES[case]
    stock = Patched(tiny_bart, greedy._engine.layout, bias)

    steered = texts(greedy, options)

    assert steered == [stock.text(example, options.get("contrast", 0)) for example in EXAMPLES]
    assert steered != texts(greedy, {})


@given(st.lists(st.floats(-25, 25), min_size=1, max_size=12), st.floats(0.01, 0.99))
def test_the_solved_bias_gives_the_share(log_odds, share):
    log_odds = torch.tensor([log_odds], dtype=torch.float64)
    log_bias = solved_log_bias(log_odds, torch.ones_like(log_odds, dtype=torch.bool), torch.tensor([share]).double())
    assert float((log_odds + log_bias).sigmoid().mean()) == pytest.approx(share, abs=1e-6)


def test_one_share_means_the_same_at_any_length_and_a_fixed_bias_does_not(greedy):
    def knowledge_share(options, words):
        example = replace(EXAMPLES[0], knowledge={"fact": " ".join(EXAMPLES[0].knowledge_text.split()[:words])})
        return np.array(greedy.attention([Request(example, "s", 0, options)])["s"].shares)[..., 1]

    for words in (1, 20):
        np.testing.assert_allclose(knowledge_share({"share": {"knowledge": 0.4}}, words), 0.4, atol=1e-5)
    assert (
        knowledge_share({"bias": {"knowledge": 5}}, 1).mean() < knowledge_share({"bias": {"knowledge": 5}}, 20).mean()
    )


def test_recorded_attention_is_the_stock_models(greedy, tiny_bart):
    options, bias = CASES["layers"]
    stock = Patched(tiny_bart, greedy._engine.layout, bias)
    stock.text(EXAMPLES[0])

    recorded = greedy.attention([Request(EXAMPLES[0], "s", 0, options)])["s"]

    columns = torch.nn.functional.one_hot(stock.segments + 1).double()
    expected = [(stock.weights[layer][:, 1:] @ columns).mean(dim=0).numpy() for layer in range(2)]
    np.testing.assert_allclose(recorded.shares, expected, atol=1e-5)
    assert recorded.segments == ["markers", "knowledge", "dialog"]
    assert recorded.tokens[1] == int((stock.segments == KNOWLEDGE).sum())


def test_steering_toward_knowledge_that_is_empty_changes_nothing(greedy):
    bare = [replace(example, knowledge={"fact": ""}) for example in EXAMPLES]
    assert texts(greedy, {"share": {"knowledge": 0.9}, "contrast": 2}, bare) == texts(greedy, {}, bare)


def test_buckets_equal_a_task_whose_layout_is_cut(greedy, tiny_bart):
    layout = DEMO.layout | {"knowledge": DEMO.layout["knowledge"].model_copy(update={"bucket": 5})}
    cut = Seq2Seq(DEMO.model_copy(update={"layout": layout}), str(tiny_bart), greedy.decoding.model_dump(), "float64")
    biased = {"bias": {"knowledge": 5}}
    assert texts(greedy, biased | {"buckets": {"knowledge": 5}}) == texts(cut, biased) != texts(greedy, biased)


def test_no_method_is_changed_by_its_company(tiny_bart):
    systems = {name: options for name, (options, _) in CASES.items()} | {
        "unbiased": {},
        "biased": {"bias": {"knowledge": 5}},
        "cut": {"buckets": {"knowledge": 4}, "contrast": 1},
    }
    requests = [
        Request(example, name, seed, options)
        for example in EXAMPLES
        for name, options in systems.items()
        for seed in range(2)
    ]

    def answers(requests, batch_rows):
        generator = Seq2Seq(DEMO, str(tiny_bart), {"max_tokens": 12}, "float64", batch_rows)
        return {(each.system, each.id, each.seed): each.text for each in generator.generate(requests)}

    together = answers(requests, 1000)

    assert answers(random.Random(0).sample(requests, 20), 3).items() <= together.items()
    assert answers([each for each in requests if "biased" in each.system], 9).items() <= together.items()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"share": {"knowledge": 1}}, "less than 1"),
        ({"share": {"knowledge": 0.3, "dialog": 0.3}}, "at most 1"),
        ({"share": {"knowledge": 0.3}, "bias": {"knowledge": 2}}, "both"),
        ({"share": {"knowlege": 0.3}}, "knowlege"),
        ({"layers": 1}, "neither"),
        ({"bias": {"knowledge": 2}, "layers": "1-2"}, "from 0 to 1"),
        ({"bias": {"knowledge": 2}, "heads": 4}, "from 0 to 3"),
        ({"bias": {"knowledge": 2}, "steps": "10-20"}, "from 0 to 9"),
        ({"bias": {"knowledge": 2}, "steps": "5-2"}, "at least 1"),
        ({"contrast": -1}, "contrast"),
        ({"select": {"dialog": 20}}, "cannot fill"),
    ],
)
def test_steering_that_could_not_take_effect_is_refused(greedy, options, cause):
    with pytest.raises(InputError, match=cause):
        greedy.signature(options)


def test_beam_search_never_runs_without_the_steering_that_was_asked_for(tiny_bart):
    with pytest.raises(InputError, match="beam search"):
        Seq2Seq(DEMO, str(tiny_bart), {"beams": 3}).signature({"contrast": 1})
