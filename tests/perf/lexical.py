"""Lexical metrics and tests against their libraries, on DSTC11's real submissions."""

import functools
import json
from dataclasses import replace

import numpy as np
import pytest
import sacrebleu
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.significance import Result, _paired_ar_test
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp

from kbrr.data import dstc11
from kbrr.data.downloads import require, sources
from kbrr.metrics import rouge
from kbrr.metrics.wordnet import wordnet
from kbrr.records import Request
from kbrr.runs.external import external_systems
from kbrr.runs.run import Run, Setting
from kbrr.runs.scoring import Scorer
from kbrr.stats.resampling import randomisation_p
from kbrr.text import words
from tests.helpers import measure_set
from tests.perf.timing import Outcome, remixed, timed

THESIS_TEST_SET = 11_360


@functools.cache
def submissions():
    """Fourteen systems' answers, with 300 words of the cited entity's reviews as long knowledge."""
    entities, names = dstc11.read_entities(), [name for name in sources() if "/entry" in name and "human" not in name]

    def reviews(group):
        domain, number = group.split("-")
        found = [
            text for review in entities[domain][number]["reviews"].values() for text in review["sentences"].values()
        ]
        return {"reviews": " ".join(" ".join(found).split()[:300])}

    examples = [replace(example, knowledge=reviews(example.group)) for example in dstc11.load("test")]
    answers = [json.loads(require(name).read_bytes()) for name in names[:14]]
    return examples, [[own[int(example.id)].get("response", "") for example in examples] for own in answers]


def sample(count):
    examples, systems = submissions()
    return examples[:count], [own[:count] for own in systems]


def forget():
    for cache in (
        words.stem,
        words._tokens_of_word,
        rouge._rouge_stem,
        Tokenizer13a.__call__,
        TokenizerRegexp.__call__,
    ):
        cache.cache_clear()


def scored(examples, systems, metrics):
    """Through the same path as `kbrr score`, with nothing remembered from before."""
    forget()
    responses = {
        str(name): [Request(example, str(name), 0).answer(text) for example, text in zip(examples, own, strict=True)]
        for name, own in enumerate(systems)
    }
    run = Run(Setting.of(examples, "en"), examples, external_systems(responses, "error", {}), metrics)
    return timed(lambda: Scorer(run).score(run))


def values(result, metric):
    score = result.metrics[metric].implementation.score
    return [float(score(np.nansum(own.statistics[metric], axis=0))) for own in result.systems.values()]


def chrf():
    examples, systems = submissions()

    def peer():
        metric = sacrebleu.CHRF(word_order=2, references=[[example.knowledge_text for example in examples]])
        return [metric.corpus_score(own, None).score for own in systems]

    (ours, result), (theirs, expected) = scored(examples, systems, ["chrf_k"]), timed(peer)
    assert values(result, "chrf_k") == pytest.approx(expected, abs=1e-6)
    yield Outcome(f"chrF++ against long knowledge, 14 x {len(examples):,}", "sacrebleu", ours, theirs)


def rouge_and_meteor():
    examples, systems = sample(500)
    knowledge = [example.knowledge_text for example in examples]
    scorer, tokenize = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True), Tokenizer13a()
    wordnet()
    names = [f"{name}_k" for name in scorer.rouge_types]
    ours, result = scored(examples, systems, names)
    theirs, expected = timed(lambda: [list(map(scorer.score, knowledge, own)) for own in systems])
    for name in scorer.rouge_types:
        means = [100 * np.mean([each[name].fmeasure for each in own]) for own in expected]
        # rouge-score drops letters outside ASCII.
        assert values(result, f"{name}_k") == pytest.approx(means, abs=0.02)
    yield Outcome("ROUGE-1/2/L against long knowledge, 14 x 500", "rouge-score", ours, theirs)

    def meteor(own):
        pairs = zip(knowledge, own, strict=True)
        return np.mean(
            [100 * meteor_score([tokenize(k).split()], tokenize(text).split(), wordnet=wordnet()) for k, text in pairs]
        )

    (ours, result), (theirs, expected) = (
        scored(examples, systems, ["meteor_k"]),
        timed(lambda: list(map(meteor, systems))),
    )
    assert values(result, "meteor_k") == pytest.approx(expected, abs=1e-6)
    yield Outcome("METEOR against long knowledge, 14 x 500", "nltk", ours, theirs)


def self_bleu():
    from fast_bleu import SelfBLEU

    replies = remixed([text for own in submissions()[1] for text in own if text], THESIS_TEST_SET)

    def ours(count):
        forget()
        return timed(measure_set, "self_bleu", replies[:count])

    few = replies[:100]
    others = [[few[(own + step) % 100] for own in range(100)] for step in range(1, 100)]
    (small, value), (theirs, expected) = ours(100), timed(sacrebleu.corpus_bleu, few, others)
    assert value == pytest.approx(expected.score, abs=1e-6)
    yield Outcome("Exact Self-BLEU, 100 replies", "sacrebleu", small, theirs)
    quarter, whole = ours(THESIS_TEST_SET // 4)[0], ours(THESIS_TEST_SET)[0]
    tokenize = Tokenizer13a()
    forget()
    theirs, _ = timed(lambda: SelfBLEU([tokenize(text).split() for text in replies], {"4": (0.25,) * 4}).get_score())
    notes = [
        f"four times the replies take {whole / quarter:.1f} times as long",
        "fast-bleu gives sentence scores, so only its time is compared",
    ]
    yield Outcome(f"Exact Self-BLEU, {THESIS_TEST_SET:,} replies", "fast-bleu", whole, theirs, notes)


def resampling():
    """Each example is its own group, as sacrebleu has it. It tests one pair at a time, so one is timed."""
    examples, systems = submissions()
    result = scored(examples, systems, ["bleu_tg"])[1]
    drawn = np.random.default_rng(0).integers(len(examples), size=THESIS_TEST_SET)
    baseline, *others = (own.statistics["bleu_tg"][drawn] for own in result.systems.values())
    score = result.metrics["bleu_tg"].implementation.score
    ours, p_values = timed(randomisation_p, [(own, baseline) for own in others], score, 10_000)

    closest, bleu = int(np.argmax(p_values)), sacrebleu.BLEU()
    bleu._extract_corpus_statistics = lambda *_: others[closest].astype(int).tolist()
    rows = baseline.astype(int).tolist()
    known = {"bleu": (rows, Result(bleu._aggregate_and_compute(rows).score))}
    arguments = known, "system", [""] * len(rows), None, {"bleu": bleu}
    theirs, (_, found) = timed(_paired_ar_test, *arguments, n_samples=10_000, seed=0)
    assert p_values[closest] == pytest.approx(found["bleu"].p_value, abs=0.03)
    yield Outcome(f"10,000 paired resamples of BLEU, 14 x {THESIS_TEST_SET:,}", "sacrebleu", ours, theirs * len(others))
