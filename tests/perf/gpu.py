"""The sweeps on a GPU, with no download: python -m tests.perf.gpu [--profile]

The model has bart-base's shape and random weights. Its output bias follows Zipf's law and ends a reply at a real
model's rate, so that the nucleus and the lengths are like a real one's.
"""

import cProfile
import json
import os
import pstats
import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BartConfig, BartForConditionalGeneration, PreTrainedTokenizerFast

import kbrr
from kbrr.generators.seq2seq.generator import Seq2Seq
from kbrr.models.devices import best_device
from kbrr.models.sources import resolve
from kbrr.records import Example, Request
from kbrr.specs.loading import load_task
from tests.perf.sweeps import SEEDS, beam_search, stock_generate, stock_model
from tests.perf.timing import Outcome, timed

SIZES = {"layers": 6, "attention_heads": 12, "ffn_dim": 3072}
WORDS = [f"w{number}" for number in range(50261)]
WORK = {
    "Topical-Chat sweep, 6 x 5": ("topical-chat-open", 24, {"knowledge": 22}, [22] * 5, 3000, (1024, 3000)),
    "Hotel sweep, 14 x 5": ("hotel-od", 105, {"amenities": 120, "description": 170}, [130], 256, (128, 256)),
}
"""The task, the tokens of a reply, of each section and of each turn, the examples, and the peer's batch sizes."""


def save_model(folder, reply_tokens):
    torch.manual_seed(0)
    sizes = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in SIZES.items()}
    model = BartForConditionalGeneration(BartConfig(d_model=768, forced_eos_token_id=None, **sizes))
    chances = torch.arange(1.0, len(WORDS) + 1) ** -1.5
    model.final_logits_bias[0] = torch.cat([torch.tensor([0, 0, 0.9 / reply_tokens, 0]), chances / chances.sum()]).log()
    model.final_logits_bias.clamp_(min=-30)
    model.save_pretrained(folder)
    special = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate([*special.values(), *WORDS])}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)


def examples_of(sections, turns, count):
    draw = random.Random(0)

    def text(tokens):
        return " ".join(draw.choices(WORDS[:3000], k=draw.randint(tokens * 2 // 3, tokens * 4 // 3)))

    return [
        Example(
            str(n),
            str(n // 20),
            tuple(map(text, turns)),
            {name: text(size) for name, size in sections.items()},
            (text(24),),
        )
        for n in range(count)
    ]


def sweeps(name, task, examples, stock, batch_sizes):
    requests = [
        Request(example, system, seed, profile.model_dump(exclude_defaults=True))
        for example in examples
        for system, profile in task.profiles.items()
        for seed in range(SEEDS)
    ]
    seconds = {}
    for precision in ("float32", "bfloat16"):
        generator = Seq2Seq(task, precision=precision)
        list(generator.generate(requests[:700]))
        seconds[precision], responses = timed(list, generator.generate(requests))
        if "--profile" in sys.argv:
            profiled(list, generator.generate(requests))
        torch.accelerator.empty_cache()
    layout, greedy = generator._engine.layout, Seq2Seq(task, decoding={"sample": False, "max_tokens": 12})
    ours = {
        each.id: each.text for each in greedy.generate([replace(requests[0], example=each) for each in examples[:4]])
    }
    assert [ours[each.id] for each in examples[:4]] == stock_generate(
        stock, layout, examples[:4], {}, max_new_tokens=12
    )
    sampling = {"do_sample": True, "top_k": 0, "top_p": 0.9, "max_new_tokens": task.decoding.max_tokens}
    rates = {
        size: size / timed(stock_generate, stock, layout, examples[:size], {}, **sampling)[0] for size in batch_sizes
    }
    torch.accelerator.empty_cache()
    notes = [f"{precision}: {len(requests) / own:,.0f} replies/s" for precision, own in seconds.items()]
    notes += [f"peer at {size}: {rate:,.0f} replies/s" for size, rate in rates.items()]
    notes += [f"{sum(len(each.text.split()) for each in responses) / len(responses):.0f} tokens out"]
    return Outcome(name, "generate", seconds["float32"], len(requests) / max(rates.values()), notes)


def whole_command(folder, model, examples):
    """Generating, saving, scoring and testing, with the lexical metrics."""
    (folder / "test.jsonl").write_text("".join(json.dumps(example.as_row()) + "\n" for example in examples))
    (folder / "task.toml").write_text(f'extends = "demo"\nmodel = "{model}"\ncorpus.files.test = "test.jsonl"\n')
    settings = {"seeds": SEEDS, "metrics": "bleu_k,rouge1_k,chrf_tg,length", "out": folder / "run"}
    seconds, _ = timed(
        profiled if "--profile" in sys.argv else lambda work, *given, **named: work(*given, **named),
        kbrr.run,
        folder / "task.toml",
        **settings,
    )
    return f"A whole run of {len(examples):,} examples, 6 x 5, with four lexical metrics: {seconds:.0f} s"


def profiled(work, *arguments, **settings):
    profile = cProfile.Profile()
    profile.runcall(work, *arguments, **settings)
    pstats.Stats(profile).sort_stats("cumulative").print_stats("kbrr/", 22)


def main(folder):
    os.environ["KBRR_DATA"] = str(folder / "data")
    print(torch.cuda.get_device_name() if torch.cuda.is_available() else best_device(), flush=True)
    for name, (task_name, reply_tokens, sections, turns, count, batch_sizes) in WORK.items():
        save_model(folder / task_name, reply_tokens)
        task = load_task(task_name)
        task = task.model_copy(update={"model": str(folder / task_name), "scoring": type(task.scoring)()})
        examples, stock = examples_of(sections, turns, count), stock_model(resolve(task.model)).to(best_device())
        print(sweeps(name, task, examples, stock, batch_sizes), flush=True)
        if task_name == "topical-chat-open":
            print(beam_search(task, examples[:1024], (256, 1024), stock), flush=True)
            print(whole_command(folder, task.model, examples_of(sections, turns, 9065)), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as holder:
        main(Path(holder))
