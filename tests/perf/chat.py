"""A chat model's sweep against `generate` with a bias hook, called once per bias and seed."""

import math

import torch
from transformers import AutoModelForCausalLM, GenerationConfig

from kbrr.data.corpora import load_split
from kbrr.generators.llm.local import LocalChat
from kbrr.models.devices import encoder_inputs, padded
from kbrr.records import Request
from kbrr.specs.loading import load_task
from tests.perf.timing import Outcome, timed

SEEDS, EXAMPLES = 3, 8


@torch.inference_mode()
def stock_generate(model, prompts, bias, **decoding):
    tokens, mask = (each.flip(1) for each in encoder_inputs([prompt.tokens[::-1] for prompt in prompts], 2).values())
    is_knowledge = padded([prompt.segments[::-1] for prompt in prompts], -1).flip(1) == 0
    scores = (is_knowledge * math.log(bias)).masked_fill(mask == 0, -torch.inf)[:, None, None]
    start = tokens.shape[1] - 1
    positions = (mask.cumsum(1) - 1).clamp(min=0)[:, :start]
    cache = model.model(tokens[:, :start], attention_mask=mask[:, :start], position_ids=positions).past_key_values

    def biased(module, args, kwargs):
        written = cache.get_seq_length(module.layer_idx) - start
        return args, kwargs | {"attention_mask": torch.nn.functional.pad(scores, (0, written))}

    hooks = [layer.self_attn.register_forward_pre_hook(biased, with_kwargs=True) for layer in model.model.layers]
    output = model.generate(tokens, attention_mask=mask, past_key_values=cache, **decoding)
    for hook in hooks:
        hook.remove()
    return output[:, tokens.shape[1] :]


def mtrag():
    task = load_task("mtrag")
    examples = list(load_split(task, "valid", EXAMPLES))
    generator, greedy = (
        LocalChat(task, decoding={"sample": True, "top_p": 0.9}),
        LocalChat(task, decoding={"max_tokens": 12}),
    )
    stock = AutoModelForCausalLM.from_pretrained(task.model, dtype=torch.float32)
    stock.generation_config = GenerationConfig(eos_token_id=2, pad_token_id=2)
    prompts = [each.prompt for each in generator._wanted([Request(example, "plain", 0) for example in examples])]
    [ours] = greedy.generate([Request(examples[0], "check", 0, {"bias": {"knowledge": 3}})])
    [theirs] = stock_generate(stock, prompts[:1], 3, max_new_tokens=12)
    assert ours.text == generator._engine.tokenizer.decode(theirs, skip_special_tokens=True).strip()
    list(generator.generate([Request(examples[0], "warm-up", 0)]))

    requests = [
        Request(example, system, seed, profile.model_dump())
        for example in examples
        for system, profile in task.profiles.items()
        for seed in range(SEEDS)
    ]
    seconds, responses = timed(lambda: list(generator.generate(requests)))
    sampling = {"do_sample": True, "top_k": 0, "top_p": 0.9, "max_new_tokens": task.decoding.max_tokens}
    prompts.sort(key=lambda prompt: len(prompt.tokens))

    def one_pass(size):
        torch.manual_seed(0)
        return [stock_generate(stock, prompts[at : at + size], 2, **sampling) for at in range(0, EXAMPLES, size)]

    passes = {size: timed(one_pass, size)[0] for size in (1, 4)}
    read, written = (
        sum(each.details[name] for each in responses) / len(responses)
        for name in ("prompt_tokens", "completion_tokens")
    )
    notes = [
        f"{len(requests)} responses; {read:.0f} tokens in, {written:.0f} out",
        f"peer's seconds a pass, by batch size: {passes}",
    ]
    yield Outcome(
        "Chat sweep on mtrag, 4 x 3", "generate", seconds, min(passes.values()) * len(requests) / EXAMPLES, notes
    )
