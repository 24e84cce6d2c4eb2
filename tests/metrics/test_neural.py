import math

import bert_score
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM, AutoTokenizer

from kbrr import Example, InputError
from kbrr.data import dstc11
from kbrr.metrics.binding import bind
from tests.helpers import ascii_text, filled, measure


def close(value):
    return pytest.approx(value, abs=1e-3)


@pytest.fixture(scope="module")
def perplexities():
    metric = bind("ppl", [], "en").implementation
    return lambda texts: metric.values([], texts)


@pytest.fixture(scope="module")
def token_losses():
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", dtype=torch.float64).eval()

    @torch.no_grad()
    def losses(text, window=slice(None)):
        tokens = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(text)][window]])
        return torch.nn.functional.cross_entropy(model(tokens).logits[0, :-1], tokens[0, 1:], reduction="none")

    return losses


@pytest.fixture(scope="module")
def bertscores():
    metric = bind("bertscore_tg", [], "en").implementation

    def scores(responses, references):
        examples = [Example("", "", references=tuple(own)) for own in references]
        return metric.statistics(examples, responses)[:, 0].tolist()

    return scores


@pytest.fixture(scope="module")
def bert_score_oracle():
    scorer = bert_score.BERTScorer("distilbert/distilbert-base-uncased", num_layers=5)
    return lambda responses, references: (100 * scorer.score(responses, references, batch_size=1)[2]).tolist()


@settings(max_examples=4)
@given(texts=st.lists(filled(ascii_text), min_size=2, max_size=4))
def test_perplexity_in_a_batch_equals_one_text_at_a_time(perplexities, token_losses, texts):
    # Perplexity has no upper bound, so its tolerance is 1e-3 in 100.
    assert perplexities(texts) == pytest.approx([token_losses(text).mean().exp().item() for text in texts], rel=1e-5)


def test_perplexity_of_one_word_and_of_nothing(perplexities):
    one_word, empty, blank = perplexities(["Yes", "", " \n"])
    assert one_word == pytest.approx(1836.0, abs=0.1)
    assert math.isnan(empty) and math.isnan(blank)


def test_perplexity_slides_over_text_that_is_longer_than_the_window(perplexities, token_losses):
    text = " ".join(f"room {number % 97}" for number in range(550))
    first, last = token_losses(text, slice(1024)), token_losses(text, slice(-1024, None))
    expected = torch.cat([first, last[-(1100 - len(first)) :]]).mean().exp().item()
    assert perplexities([text]) == pytest.approx([expected], rel=1e-5)


@settings(max_examples=6)
@given(
    corpus=st.lists(
        st.tuples(filled(ascii_text), st.lists(filled(ascii_text), min_size=1, max_size=2)), min_size=1, max_size=4
    )
)
def test_bertscore_equals_bert_score(bertscores, bert_score_oracle, corpus):
    responses, references = map(list, zip(*corpus, strict=True))
    assert bertscores(responses, references) == close(bert_score_oracle(responses, references))


def test_both_equal_their_oracles_on_real_text(real_data, bertscores, bert_score_oracle, perplexities, token_losses):
    real_data("dstc11")
    examples = dstc11.load("test")[:12]
    responses, knowledge = [each.references[0] for each in examples], [[each.knowledge_text] for each in examples]
    assert bertscores(responses, knowledge) == close(bert_score_oracle(responses, knowledge))
    expected = [token_losses(text).mean().exp().item() for text in responses]
    assert perplexities(responses) == pytest.approx(expected, rel=1e-5)


def test_bertscore_rescales_as_bert_score_does():
    pair = ["The pool was lovely."], ["We liked the swimming pool."]
    expected = bert_score.score(*pair, model_type="distilbert-base-uncased", lang="en", rescale_with_baseline=True)
    assert measure("bertscore_k:rescale=true", *pair)[0] == close(100 * expected[2].item())


def test_bertscore_keeps_robertas_leading_space():
    assert measure("bertscore_tg:model=FacebookAI/roberta-base", ["Yes"], ["No"])[0] == close(99.0228)


def test_bertscore_of_an_empty_reply_is_zero(bertscores):
    assert bertscores(["", "\u200b", "fine"], [["fine"]] * 3) == close([0, 0, 100])


def test_bertscore_reads_past_the_window(bertscores):
    start = "The room was clean and the staff were kind. " * 55
    ending = "Volcanoes erupt when magma rises through cracks beneath glaciers in Iceland. " * 12
    same, lacking = bertscores([start + ending, start], [[start + ending]] * 2)
    assert same == close(100)
    assert lacking < 96


def test_bertscore_does_not_match_different_unknown_characters(bertscores):
    different, kanji, same = bertscores(["😀", "猫", "😀"], [["😡"], ["鰻"], ["😀"]])
    assert max(different, kanji) < 70
    assert same == close(100)


def test_bertscore_takes_a_model_that_fits_the_language():
    assert "multilingual" in bind("bertscore_k", [], "ja").signature


@pytest.mark.parametrize(("name", "cause"), [("bertscore_k:layer=9", "no layer 9"), ("ppl:modl=x", "modl")])
def test_bad_settings_are_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        bind(name, [], "en")


def test_a_model_without_the_needed_weights_is_refused_not_filled_at_random():
    from transformers import AutoModelForTokenClassification

    from kbrr.models.loading import load_for_inference
    from kbrr.models.sources import resolve

    with pytest.raises(InputError, match="has no weights"):
        load_for_inference(AutoModelForTokenClassification, resolve("distilbert/distilbert-base-uncased"))
