"""The sweep decoder against `generate` with a bias hook, called once per profile and seed."""

import functools

import torch
from peft import PeftModel
from transformers import AutoModelForSeq2SeqLM, GenerationConfig

from kbrr.data.corpora import load_split
from kbrr.generators.seq2seq.generator import Seq2Seq
from kbrr.models.onednn import PackedLinear
from kbrr.records import Request
from kbrr.specs.loading import load_task
from tests.generators.padding import with_real_padding
from tests.perf.timing import Outcome, timed

SEEDS = 5


def stock_model(source):
    model = AutoModelForSeq2SeqLM.from_pretrained(source.weights.location)
    model = PeftModel.from_pretrained(model, source.location).merge_and_unload() if source.base else model
    model.generation_config = GenerationConfig(decoder_start_token_id=2, eos_token_id=2, pad_token_id=1)
    return model.eval()


@torch.inference_mode()
def stock_generate(model, layout, examples, bias, **decoding):
    tokens, mask, segments = zip(*(with_real_padding(layout.encode(each)) for each in examples), strict=True)
    by_segment = torch.tensor([*(bias.get(name, 1.0) for name in layout.segments), 1.0])
    scores = (by_segment[torch.stack(segments)] * torch.cat(mask)).log()[:, None, None].to(model.device, model.dtype)
    scores = scores.repeat_interleave(decoding.get("num_beams", 1), dim=0)
    hooks = [
        layer.encoder_attn.register_forward_pre_hook(
            lambda _, args, kwargs: (args, kwargs | {"attention_mask": scores}), with_kwargs=True
        )
        for layer in model.model.decoder.layers
    ]
    prefix = torch.tensor([[2, 0]] * len(examples))
    tokens, mask, prefix = (each.to(model.device) for each in (torch.cat(tokens), torch.cat(mask), prefix))
    output = model.generate(tokens, attention_mask=mask, decoder_input_ids=prefix, **decoding)
    for hook in hooks:
        hook.remove()
    return [text.strip() for text in layout.tokenizer.batch_decode(output, skip_special_tokens=True)]


def matrix_rate():
    """The float32 rate of a large product, in operations a second, with the kernels that kbrr uses."""
    layer, inputs = PackedLinear(torch.randn(3072, 768), None), torch.randn(1024, 768)
    return 2 * 1024 * 768 * 3072 / min(timed(layer, inputs)[0] for _ in range(20))


def useful_operations(engine, examples, responses):
    """Those of the linear layers, for the tokens that were read and written."""
    config = engine.network.model.config
    size, inner, layers = config.d_model, config.decoder_ffn_dim, config.decoder_layers
    read = sum(len(engine.layout.encode(example).tokens) for example in examples)
    written = sum(len(engine.layout.tokenizer.tokenize(each.text)) + 1 for each in responses)
    per_token = layers * (6 * size * size + 2 * size * inner)
    return 2 * (read * per_token + written * (per_token + size * config.vocab_size)), read, written


def sweep(name, task, examples, count, batch_sizes):
    """Return the outcome and kbrr's responses. The peer's calls cost the same, so one per batch size is timed."""
    generator = Seq2Seq(task)
    engine, decoding, stock = generator._engine, task.decoding, stock_model(generator.source)
    strongest = list(task.profiles.values())[-1]
    greedy = Seq2Seq(task, decoding={"sample": False, "max_tokens": 12})
    checked = [Request(each, "check", 0, strongest.model_dump()) for each in examples[:2]]
    ours = {each.id: each.text for each in greedy.generate(checked)}
    expected = stock_generate(stock, engine.layout, examples[:2], strongest.bias, max_new_tokens=12)
    assert [ours[each.id] for each in examples[:2]] == expected
    list(generator.generate([Request(examples[0], "warm-up", 0)]))

    requests = [
        Request(example, system, seed, profile.model_dump())
        for example in examples[:count]
        for system, profile in task.profiles.items()
        for seed in range(SEEDS)
    ]
    seconds, responses = timed(lambda: list(generator.generate(requests)))
    sampling = {"do_sample": True, "top_k": 0, "top_p": decoding.top_p, "temperature": decoding.temperature}
    torch.manual_seed(0)
    per_response = {
        size: timed(
            stock_generate, stock, engine.layout, examples[:size], {}, max_new_tokens=decoding.max_tokens, **sampling
        )[0]
        / size
        for size in batch_sizes
    }
    operations, read, written = useful_operations(engine, examples[:count], responses)
    rate = matrix_rate()
    notes = [
        f"{len(requests)} responses; {read / count:.0f} tokens in, of {engine.layout.width}",
        f"{written / len(requests):.0f} tokens out",
        "peer's seconds per response by batch size: "
        + ", ".join(f"{size}: {each:.2f}" for size, each in per_response.items()),
        f"{100 * operations / seconds / rate:.0f}% of this machine's {rate / 1e9:.0f} GFLOP/s",
    ]
    return Outcome(name, "generate", seconds, min(per_response.values()) * len(requests), notes), responses


@functools.cache
def hotel_sweep():
    """The hotel-od model on the bundled sample, whose knowledge fills the buckets."""
    examples = list(load_split(load_task("hotel-demo"), "train", 16))
    return *sweep("Hotel sweep, 14 x 5", load_task("hotel-od"), examples, 5, (4, 16)), examples[:5]


def hotel():
    yield hotel_sweep()[0]


def topical_chat():
    task = load_task("topical-chat-open")
    yield sweep("Topical-Chat sweep, 6 x 5", task, list(load_split(task, limit=32)), 24, (8, 32))[0]


def beam_search(task, examples, batch_sizes, stock=None):
    generator, bias = Seq2Seq(task, decoding={"beams": 3, "sample": False}), {"knowledge": 5}
    stock, layout = stock or stock_model(generator.source), generator._engine.layout
    requests = [Request(example, "biased", 0, {"bias": bias}) for example in examples]
    list(generator.generate(requests[:2]))
    seconds, responses = timed(lambda: list(generator.generate(requests)))
    decoding = {"num_beams": 3, "max_new_tokens": task.decoding.max_tokens}
    peers = {size: timed(stock_generate, stock, layout, examples[:size], bias, **decoding) for size in batch_sizes}
    ours = {each.id: each.text for each in responses}
    assert [ours[each.id] for each in examples[:2]] == peers[batch_sizes[0]][1][:2]
    theirs = min(own / size for size, (own, _) in peers.items()) * len(examples)
    return Outcome(
        "Beam search with a bias, 3 beams",
        "batched generate",
        seconds,
        theirs,
        [f"{len(examples) / seconds:.0f} replies/s"],
    )


def beams():
    task = load_task("topical-chat-open")
    yield beam_search(task, list(load_split(task, limit=32)), (8, 32))
