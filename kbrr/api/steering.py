"""`kbrr.steer`."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from kbrr.errors import InputError, first_few
from kbrr.generators.llm.engine import ChatEngine, Wanted
from kbrr.generators.llm.segmenting import Tokenized, marked, tokenized
from kbrr.generators.llm.sweep import shape_of
from kbrr.specs.loading import validated
from kbrr.specs.schema import CHAT_SEGMENTS, Profile, Sampling
from kbrr.steering.profiles import check_limits, check_profile


def steer(
    model: Any,
    tokenizer: Any,
    messages: str | Sequence[Mapping[str, str]],
    *,
    knowledge: str | Sequence[str],
    max_tokens: int = 256,
    sample: bool = False,
    top_p: float = 1.0,
    temperature: float = 1.0,
    seed: int = 0,
    **steering: Any,
) -> str:
    """Have your own chat model reply, steered toward the knowledge in its prompt. The model is left as it was.

    Args:
        model, tokenizer: A causal model of transformers, and its tokenizer with a chat template.
        messages: The conversation as `role` and `content`, or one message of the user's.
        knowledge: The text or texts in those messages to steer toward.
        steering: `bias` or `share` as one number, `contrast`, and the limits `layers`, `heads` and `steps`.

    Example:
        fact = "The sauna opens at noon."
        kbrr.steer(model, tokenizer, f"{fact} When can I use the sauna?", knowledge=fact, bias=2)
    """
    if model.training:
        raise InputError("The model is in training mode, in which dropout changes its replies", "Call model.eval().")
    if unused := {"select", "buckets"} & steering.keys():
        raise InputError(f"`{min(unused)}` chooses knowledge for a task's prompt", "Put the part you want in yours.")
    named = {name: {"knowledge": value} if name in ("bias", "share") else value for name, value in steering.items()}
    profile = validated(Profile, named, "The steering")
    decoding = {"max_tokens": max_tokens, "sample": sample, "top_p": top_p, "temperature": temperature}
    engine = ChatEngine(model, tokenizer, CHAT_SEGMENTS, validated(Sampling, decoding, "The decoding"))
    check_profile(profile, CHAT_SEGMENTS)
    check_limits(profile, shape_of(model), max_tokens)
    turns = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    texts = [text.strip() for text in ([knowledge] if isinstance(knowledge, str) else knowledge)]
    if absent := [text for text in texts if not text or not any(text in turn["content"] for turn in turns)]:
        raise InputError(f"No message has the knowledge {first_few(absent)}", "Give it exactly as it stands there.")
    pattern = re.compile("|".join(map(re.escape, sorted(texts, key=len, reverse=True))))

    def prompt(replacement: Callable[[re.Match[str]], str]) -> Tokenized:
        return tokenized(tokenizer, [{**turn, "content": pattern.sub(replacement, turn["content"])} for turn in turns])

    bare = prompt(lambda _: "") if profile.contrast else None
    [(_, written)] = engine.generate([Wanted(prompt(lambda found: marked(found[0], 0)), bare, profile, seed, "", "")])
    if written.status == "failed":
        raise InputError(f"The model cannot answer: {written.details['reason']}", "Shorten it, or lower max_tokens.")
    return written.text
