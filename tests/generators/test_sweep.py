import random
from dataclasses import replace

import pytest
import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer, GenerationConfig

from kbrr.data.corpora import load_split
from kbrr.generators.seq2seq.batches import collate
from kbrr.generators.seq2seq.beams import beam_search
from kbrr.generators.seq2seq.generator import Seq2Seq
from kbrr.generators.seq2seq.layout import MARKER, Encoded
from kbrr.generators.seq2seq.sweep import sweep
from kbrr.models.sources import resolve
from kbrr.records import Request
from kbrr.specs.loading import load_task
from kbrr.specs.schema import Decoding
from kbrr.steering.attention import CrossAttention, log_bias_table, token_columns
from kbrr.steering.rows import DecodingRow
from tests.generators.padding import with_real_padding

DEMO = load_task("demo")
EXAMPLES = load_split(DEMO)
GREEDY = Decoding(max_tokens=14, sample=False)


def engine_of(model, precision="float64"):
    return Seq2Seq(DEMO, str(model), GREEDY.model_dump(), precision)._engine


def stock_greedy(model, encoded, **settings):
    tokens, mask, _ = with_real_padding(encoded)
    model.generation_config = GenerationConfig(decoder_start_token_id=2, eos_token_id=2, pad_token_id=1)
    prefix = torch.tensor([[2, 0]])
    output = model.generate(tokens, attention_mask=mask, decoder_input_ids=prefix, max_new_tokens=14, **settings)
    return output[0, 2:].tolist()


def test_biased_attention_equals_the_formula():
    torch.manual_seed(0)
    keys, values = torch.randn(2, 2, 7, 3, 4, dtype=torch.float64)
    queries = torch.randn(3, 3, 4, dtype=torch.float64)
    inputs = [Encoded(segments=[MARKER, 0, 0, MARKER, 1, 1, MARKER]), Encoded(segments=[MARKER, 0, 1, 1, MARKER])]
    examples, biases = [1, 0, 1], [[50, 1], [2, 0.5], [1, 5]]
    attention = CrossAttention(
        [(keys.transpose(1, 2), values.transpose(1, 2))], token_columns([each.segments for each in inputs], 2)
    )
    attention.arrange(torch.tensor(examples), log_bias_table(biases))

    attended = attention(0, queries / 4**0.5)

    for row, (example, bias) in enumerate(zip(examples, biases, strict=True)):
        b = torch.tensor([1.0 if segment == MARKER else bias[segment] for segment in inputs[example].segments])
        for head in range(3):
            k, v = keys[example, : len(b), head], values[example, : len(b), head]
            weights = b * torch.softmax(k @ queries[row, head] / 4**0.5, dim=0)
            torch.testing.assert_close(attended[row, head], weights / weights.sum() @ v, rtol=0, atol=1e-12)


def test_every_layer_head_and_step_is_biased_as_in_a_stock_model_patched_with_the_formula(tiny_bart):
    engine = engine_of(tiny_bart)
    stock = AutoModelForSeq2SeqLM.from_pretrained(tiny_bart, dtype=torch.float64, attn_implementation="eager").eval()
    inputs = [engine.layout.encode(example) for example in EXAMPLES[:4]]
    rows = [DecodingRow(place, bias, [0] * 14) for place in range(4) for bias in ([50, 1], [1, 5], [1, 1])]

    def reweighted(attention, args, kwargs, output):
        weights = output[1] * b
        values = attention.v_proj(kwargs["key_value_states"]).unflatten(-1, (4, 8)).transpose(1, 2)
        return attention.out_proj((weights / weights.sum(-1, keepdim=True) @ values).transpose(1, 2).flatten(2)), None

    for layer in stock.model.decoder.layers:
        layer.encoder_attn.register_forward_hook(reweighted, with_kwargs=True)
    decoded = sweep(engine.network, inputs, rows, GREEDY)

    for row, tokens in zip(rows, decoded, strict=True):
        b = torch.tensor([*row.bias, 1.0], dtype=torch.float64)[with_real_padding(inputs[row.example])[2]]
        assert tokens == stock_greedy(stock, inputs[row.example])
    assert decoded[0::3] != decoded[2::3] != decoded[1::3]


@pytest.mark.parametrize("ban", [0, 2])
def test_bias_one_gives_the_tokens_of_stock_generate_on_the_shipped_model(ban):
    from peft import PeftModel

    engine = engine_of("shipped:topical-chat-lora", "float32")
    base = AutoModelForSeq2SeqLM.from_pretrained("facebook/bart-base")
    stock = PeftModel.from_pretrained(base, resolve("shipped:topical-chat-lora").location).merge_and_unload().eval()
    short = replace(EXAMPLES[2], context=EXAMPLES[2].context[:2])
    inputs = [engine.layout.encode(example) for example in (EXAMPLES[0], short)]
    decoding = GREEDY.model_copy(update={"no_repeat_ngram": ban})

    decoded = sweep(engine.network, inputs, [DecodingRow(place, [1, 1], [0] * 14) for place in range(2)], decoding)

    assert decoded == [stock_greedy(stock, encoded, no_repeat_ngram_size=ban) for encoded in inputs]


def test_dropping_padding_keeps_the_encoders_output(tiny_bart):
    engine = engine_of(tiny_bart)
    inputs = [engine.layout.encode(example) for example in EXAMPLES[:3]]
    packed = engine.network.encode(**collate(inputs))
    for encoded, ours in zip(inputs, packed, strict=True):
        tokens, mask, _ = with_real_padding(encoded)
        stock = engine.network.model.get_encoder()(tokens, attention_mask=mask).last_hidden_state[0]
        torch.testing.assert_close(ours[: len(encoded.tokens)], stock[encoded.positions], rtol=0, atol=1e-9)


def test_beam_search_is_stock_beam_search_and_takes_the_bias(tiny_bart):
    engine = engine_of(tiny_bart)
    stock = AutoModelForSeq2SeqLM.from_pretrained(tiny_bart, dtype=torch.float64).eval()
    inputs = [engine.layout.encode(example) for example in EXAMPLES[:3]]
    plain, biased = ([DecodingRow(place, bias, [0] * 14) for place in range(3)] for bias in ([1, 1], [50, 1]))

    three_beams = beam_search(engine.network, inputs, plain, GREEDY.model_copy(update={"beams": 3}))

    assert three_beams == [stock_greedy(stock, encoded, num_beams=3) for encoded in inputs]
    assert beam_search(engine.network, inputs, biased, GREEDY) == sweep(engine.network, inputs, biased, GREEDY)


@pytest.mark.parametrize("beams", [1, 2])
def test_batch_size_order_and_company_do_not_change_a_response(tiny_bart, beams):
    requests = [
        Request(example, name, seed, profile.model_dump())
        for example in EXAMPLES[: 8 // beams**2]
        for name, profile in DEMO.profiles.items()
        for seed in range(2)
    ]

    def texts(requests, batch_rows):
        decoding = {"max_tokens": 12, "beams": beams}
        generator = Seq2Seq(DEMO, str(tiny_bart), decoding, "float64", batch_rows)
        return {(each.system, each.id, each.seed): (each.text, each.status) for each in generator.generate(requests)}

    together = texts(requests, 1000)
    some = random.Random(0).sample(requests, len(requests) // 3)

    assert texts(requests[::-1], 1) == together
    assert texts(some, 7).items() <= together.items()
    assert len(set(together.values())) > len(requests) / 4
    if beams == 1:
        assert {"ok", "cut"} <= {status for _, status in together.values()}


def test_bfloat16_runs_every_kind_of_steering_and_is_named_in_the_signature(tiny_bart):
    options = {"share": {"knowledge": 0.5}, "contrast": 0.5}
    generator = Seq2Seq(DEMO, str(tiny_bart), {"max_tokens": 4}, "bfloat16")

    [shares] = generator.attention([Request(EXAMPLES[0], "s", 0, options)]).values()

    assert shares.shares[0][0][1] == pytest.approx(0.5, abs=0.01)
    assert generator.signature(options)["precision"] == "bfloat16"


def test_a_batch_that_runs_out_of_memory_is_split(tiny_bart, monkeypatch):
    requests = [Request(example, "unbiased", 0) for example in EXAMPLES[:6]]
    generator = Seq2Seq(DEMO, str(tiny_bart), precision="float64")
    expected = list(generator.generate(requests))

    def small_memory(network, inputs, rows, *rest):
        if len(rows) > 2:
            raise torch.OutOfMemoryError
        return sweep(network, inputs, rows, *rest)

    monkeypatch.setattr("kbrr.generators.seq2seq.engine.sweep", small_memory)
    assert list(generator.generate(requests)) == expected


@pytest.mark.parametrize("family", ["t5", "mt5"])
def test_the_t5_family_is_biased_as_a_stock_model_patched_with_the_formula(family, tmp_path):
    torch.manual_seed(0)
    sizes = {"d_model": 24, "d_kv": 8, "num_heads": 4, "d_ff": 32, "num_layers": 2, "vocab_size": 32128}
    config = AutoConfig.for_model(family, **sizes, decoder_start_token_id=0, initializer_factor=3.0)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained("google/flan-t5-small").save_pretrained(tmp_path)
    engine = engine_of(tmp_path)
    stock = AutoModelForSeq2SeqLM.from_pretrained(tmp_path, dtype=torch.float64, attn_implementation="eager").eval()
    inputs = [engine.layout.encode(example) for example in EXAMPLES[:3]]
    rows = [DecodingRow(place, bias, [0] * 14) for place in range(3) for bias in ([500, 1], [1, 1])]

    def reweighted(attention, args, kwargs, output):
        weights = output[2] * b
        values = attention.v(kwargs["key_value_states"]).unflatten(-1, (4, 8)).transpose(1, 2)
        attended = weights / weights.sum(-1, keepdim=True) @ values
        return attention.o(attended.transpose(1, 2).flatten(2)), *output[1:]

    for block in stock.decoder.block:
        block.layer[1].EncDecAttention.register_forward_hook(reweighted, with_kwargs=True)
    decoded = sweep(engine.network, inputs, rows, GREEDY)

    for row, tokens in zip(rows, decoded, strict=True):
        b = torch.tensor([*row.bias, 1.0], dtype=torch.float64)[inputs[row.example].segments]
        assert tokens == stock.generate(torch.tensor([inputs[row.example].tokens]), max_new_tokens=14)[0, 1:].tolist()
    assert decoded[0::2] != decoded[1::2]
    assert beam_search(engine.network, inputs, rows, GREEDY) == decoded
