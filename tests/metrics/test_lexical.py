"""Each lexical metric against the library that defines it."""

import json
from collections import Counter

import numpy as np
import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from kbrr.data import dstc11
from kbrr.metrics.wordnet import wordnet
from kbrr.text.words import bleu_tokens, words
from tests.helpers import any_text, ascii_text, corpora, measure

ROUGE = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True)


def close(value):
    return pytest.approx(value, abs=1e-6)


def streams(references):
    most = max(map(len, references))
    return [[own[place] if place < len(own) else None for own in references] for place in range(most)]


def check_sacrebleu(responses, references):
    pairs = list(zip(responses, references, strict=True))
    for name, corpus, sentence in [
        ("bleu_tg", sacrebleu.BLEU(), sacrebleu.BLEU(effective_order=True)),
        ("chrf_tg", sacrebleu.CHRF(word_order=2), sacrebleu.CHRF(word_order=2)),
    ]:
        score, each = measure(name, responses, references)
        assert score == close(corpus.corpus_score(responses, streams(references)).score)
        assert each == close([sentence.sentence_score(response, own).score for response, own in pairs])


def check_rouge(responses, references):
    expected = [ROUGE.score_multi(own, response) for response, own in zip(responses, references, strict=True)]
    for name in ROUGE.rouge_types:
        values = [100 * scores[name].fmeasure for scores in expected]
        assert measure(f"{name}_tg", responses, references) == (close(np.mean(values)), close(values))


def check_meteor(responses, references):
    def tokens(text):
        return Tokenizer13a()(text.rstrip()).split()

    expected = [
        100 * meteor_score(list(map(tokens, own)), tokens(response), wordnet=wordnet())
        for response, own in zip(responses, references, strict=True)
    ]
    assert measure("meteor_tg", responses, references)[1] == close(expected)


def unzipped(corpus):
    return map(list, zip(*corpus, strict=True))


@given(corpora(any_text))
def test_bleu_and_chrf_equal_sacrebleu(corpus):
    check_sacrebleu(*unzipped(corpus))


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*"a1.,- \n\u00a0&;", "&amp;", "<skipped>"]), max_size=12).map("".join))
def test_tokenising_word_by_word_equals_13a(text):
    assert bleu_tokens(text, "en") == Tokenizer13a()(text.rstrip()).split()


@given(corpora(ascii_text))
def test_rouge_equals_rouge_score(corpus):
    check_rouge(*unzipped(corpus))


def test_meteor_equals_nltk(real_data):
    real_data("nltk_data")
    given(corpora(any_text))(lambda corpus: check_meteor(*unzipped(corpus)))()
    assert (
        measure("meteor_k", ["a big car"], ["a large auto"])[0]
        > measure("meteor_k", ["a big cat"], ["a large auto"])[0]
    )


@given(corpora(ascii_text))
def test_precision_recall_and_f1_clip_repeated_words(corpus):
    responses, knowledge = [response for response, _ in corpus], [own[0] for _, own in corpus]
    plain = RougeScorer(["rouge1"], use_stemmer=False)
    expected = [plain.score(text, response)["rouge1"] for response, text in zip(responses, knowledge, strict=True)]
    for place, name in enumerate(["precision_k", "recall_k", "f1_src"]):
        assert measure(name, responses, knowledge)[1] == close([100 * each[place] for each in expected])


def test_every_lexical_metric_equals_its_oracle_on_a_real_submission(real_data):
    folder = real_data("dstc11", "nltk_data")
    answers = json.loads((folder / "dstc11/results/team03/entry0.json").read_text())
    pairs = [
        (answers[int(example.id)].get("response", ""), [*example.references, example.knowledge_text])
        for example in dstc11.load("test")[:400]
    ]
    check_sacrebleu(*unzipped(pairs))
    check_meteor(*unzipped(pairs))
    check_rouge(*unzipped(pair for pair in pairs if json.dumps(pair, ensure_ascii=False).isascii()))


@pytest.mark.parametrize(
    ("language", "tokenizer", "response", "reference"),
    [
        ("ja", "ja-mecab", "私は黒い猫がとても好きです。", "私は白い猫がとても好きです。"),
        ("zh", "zh", "我非常喜欢黑色的猫。", "我非常喜欢白色的猫。"),
        ("th", "char", "ฉันชอบแมวสีดำ", "ฉันชอบแมวสีขาว"),
    ],
)
def test_bleu_uses_the_languages_tokenizer(language, tokenizer, response, reference):
    expected = sacrebleu.corpus_bleu([response], [[reference]], tokenize=tokenizer).score
    assert measure("bleu_tg", [response], [reference], language)[0] == close(expected)
    assert 20 < expected < 90


def test_words_of_other_scripts_are_kept_whole():
    assert words("नमस्ते दुनिया, Привет мир! 猫が x_1") == ["नमस्ते", "दुनिया", "привет", "мир", "猫", "が", "x", "1"]
    assert Counter(words("猫が好きです。", "ja")) == Counter(["猫", "が", "好き", "です"])


def test_counts_are_the_same_where_no_table_of_ngrams_fits(monkeypatch):
    texts = ["the pool is a big, big pool", "猫 is in the pool"]
    expected = measure("chrf_k", texts, texts[::-1])
    monkeypatch.setattr("kbrr.metrics.ngrams._LARGEST_TABLE", 0)
    assert measure("chrf_k", texts, texts[::-1]) == expected
