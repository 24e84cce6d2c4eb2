import pytest

from kbrr import Example, InputError
from kbrr.generators.seq2seq.layout import MARKER, Layout
from kbrr.models.loading import load_tokenizer
from kbrr.models.sources import resolve
from kbrr.specs.loading import load_task


@pytest.fixture(scope="module")
def tokenizer():
    return load_tokenizer(resolve("facebook/bart-base"))


def layout_of(task, tokenizer, positions=1024):
    return Layout(load_task(task).layout, tokenizer, positions)


def test_the_topical_chat_layout_is_the_thesis(tokenizer):
    example = Example("1", "1", ("dropped", "a", "b", "c", "d", "e"), {"knowledge": "k"})
    encoded = layout_of("topical-chat", tokenizer).encode(example)
    assert tokenizer.decode(encoded.tokens) == (
        "<s> <knowledge> k <turns> <speaker1> a <speaker2> b <speaker1> c <speaker2> d <speaker1> e</s>"
    )
    biased = [tokenizer.decode(t) for t, s in zip(encoded.tokens, encoded.segments, strict=True) if s != MARKER]
    assert "".join(biased) == " k a b c d e"


def test_long_text_is_cut_to_its_bucket_and_moves_nothing(tokenizer):
    layout = layout_of("topical-chat", tokenizer)
    long = layout.encode(Example("1", "1", ("word " * 2000,) * 5, {"knowledge": "word " * 2000}))
    short = layout.encode(Example("1", "1", ("word",), {"knowledge": "word"}))
    marker = len(layout.tokenize("<speaker1>"))
    assert (long.segments.count(0), long.segments.count(1)) == (32, 5 * (30 - marker))
    assert long.positions == list(range(long.width))
    assert (short.width, short.positions[-2:]) == (long.width, [long.width - 31 + marker, long.width - 1])


def test_a_cut_target_does_not_teach_the_model_to_stop(tokenizer):
    layout = layout_of("topical-chat", tokenizer)
    assert tokenizer.decode(layout.target("one two", 3)) == "<s>one two</s>"
    assert tokenizer.decode(layout.target("one two three four", 3)) == "<s>one two three"


def test_a_layout_wider_than_the_model_is_refused(tokenizer):
    with pytest.raises(InputError, match="smaller buckets"):
        layout_of("topical-chat", tokenizer, positions=128)
