"""Neural metrics, and then everything for one hotel task, on the replies that the hotel sweep wrote."""

import bert_score
import numpy as np
import pytest
import sacrebleu
import torch
from rouge_score.rouge_scorer import RougeScorer
from scipy.stats import ttest_rel, wilcoxon
from transformers import AutoModelForCausalLM, AutoTokenizer

from kbrr.analysis.findings import analyse
from kbrr.data.scored_knowledge import with_scored_knowledge
from kbrr.metrics.binding import bind
from kbrr.runs.external import external_systems
from kbrr.runs.run import Run, Setting
from kbrr.runs.scoring import Scorer
from kbrr.specs.loading import load_task
from tests.perf.sweeps import SEEDS, hotel_sweep
from tests.perf.timing import Outcome, timed


@torch.inference_mode()
def padded_perplexities(model, tokenizer, texts, batch_size):
    values = []
    for start in range(0, len(texts), batch_size):
        batch = tokenizer(
            [tokenizer.bos_token + text for text in texts[start : start + batch_size]],
            padding=True,
            return_tensors="pt",
        )
        logits, mask = model(**batch).logits[:, :-1], batch["attention_mask"][:, 1:]
        losses = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), batch["input_ids"][:, 1:].flatten(), reduction="none"
        )
        values += ((losses.view_as(mask) * mask).sum(1) / mask.sum(1)).exp().tolist()
    return values


def perplexity(texts):
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2", pad_token="<|endoftext|>")
    model, metric = (
        AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").eval(),
        bind("ppl", [], "en").implementation,
    )
    metric.values([], ["warm-up"])
    best = min((1, 4, 16), key=lambda size: timed(padded_perplexities, model, tokenizer, texts[:16], size)[0])
    (ours, values), (theirs, expected) = (
        timed(metric.values, [], texts),
        timed(padded_perplexities, model, tokenizer, texts, best),
    )
    assert values == pytest.approx(expected, rel=1e-4)
    return Outcome(f"Perplexity, {len(texts)} replies", "padded batches", ours, theirs, [f"peer's batch size: {best}"])


def bertscore(responses, examples):
    scorer = bert_score.BERTScorer("distilbert/distilbert-base-uncased", num_layers=5)
    metric = bind("bertscore_k", [], "en").implementation
    metric.statistics([examples[responses[0].id]], ["warm-up"])
    systems = [
        [each for each in responses if each.system == name] for name in dict.fromkeys(each.system for each in responses)
    ]

    def peer(own, size):
        return scorer.score(
            [each.text for each in own], [examples[each.id].knowledge_text for each in own], batch_size=size
        )[2]

    best = min((1, 8, 64), key=lambda size: timed(peer, systems[0], size)[0])
    ordered = [each for own in systems for each in own]
    ours, rows = timed(metric.statistics, [examples[each.id] for each in ordered], [each.text for each in ordered])
    theirs, expected = timed(lambda: torch.cat([peer(own, best) for own in systems]))
    assert rows[:, 0] == pytest.approx(100 * expected.numpy(), abs=1e-3)
    work = f"BERTScore against long knowledge, {len(systems)} x {len(systems[0])}"
    return Outcome(work, "bert-score", ours, theirs, [f"peer's batch size: {best}"])


def lexical_and_tests(responses, examples):
    names = list(dict.fromkeys(each.system for each in responses))
    by_system = {name: [each for each in responses if each.system == name] for name in names}
    metrics, listed = (
        ["chrf_k", "chrf_tg", "precision_k", "recall_k", "self_bleu_200", "length"],
        list(examples.values()),
    )
    run = Run(Setting.of(listed, "en"), listed, external_systems(by_system, "error", {}), metrics)
    ours, findings = timed(lambda: analyse(Scorer(run).score(run)))

    def peers():
        recalls, unigrams = {}, RougeScorer(["rouge1"])
        for name, own in by_system.items():
            texts, knowledge = [each.text for each in own], [examples[each.id].knowledge_text for each in own]
            chrf = sacrebleu.corpus_chrf(texts, [knowledge], word_order=2).score
            assert chrf == pytest.approx(findings.overall.estimates[name]["chrf_k"].value, abs=1e-6)
            sacrebleu.corpus_chrf(texts, [[examples[each.id].references[0] for each in own]], word_order=2)
            recalls[name] = [each["rouge1"].recall for each in map(unigrams.score, knowledge, texts)]
            for replies in (texts[seed::SEEDS] for seed in range(SEEDS)):
                sacrebleu.corpus_bleu(replies, [list(np.roll(replies, step)) for step in range(1, len(replies))])
        return [
            (wilcoxon(recalls[name], recalls[names[0]]), ttest_rel(recalls[name], recalls[names[0]]))
            for name in names[1:]
        ]

    return Outcome("Lexical metrics and tests", "sacrebleu, rouge-score, SciPy", ours, timed(peers)[0])


def everything():
    generation, responses, examples = hotel_sweep()
    examples = {each.id: with_scored_knowledge(each, load_task("hotel-od").scoring) for each in examples}
    neural = [bertscore(responses, examples), perplexity([each.text for each in responses])]
    yield from neural
    parts = [generation, *neural, lexical_and_tests(responses, examples)]
    ours, theirs = sum(each.ours for each in parts), sum(each.theirs for each in parts)
    yield Outcome("Everything for one hotel task, unmasked", "the peers, chained", ours, theirs)
