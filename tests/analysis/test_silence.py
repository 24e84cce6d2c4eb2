"""No way of leaving a reply out, empty or evasive raises a rank or earns a star."""

import random

import pytest

import kbrr
from kbrr.analysis.rules import Rule
from kbrr.analysis.standings import contenders_of, ranking_of
from kbrr.data.corpora import load_split
from kbrr.metrics.names import declared, metric_names, parse
from kbrr.protocols import Metric
from kbrr.specs.loading import load_task
from kbrr.text.abstentions import is_evasive
from tests.helpers import write_jsonl

SILENCES = {"omits": None, "empty": "", "dots": "...", "evades": "I am sorry, I do not know.", "thinks": "<think>hm"}
NONSENSE = "lamp kettle purple seventeen otters quietly marmalade of under gravel spoon".split()


def rows_of(name, replies):
    return [
        {"id": example.id, "system": name, "response": reply}
        for example, reply in zip(load_split(load_task("demo")), replies, strict=False)
    ]


def replies_of(draw, count, share_good):
    """Good replies, and in the first `1 - share_good` of the places nonsense of any length."""
    examples = load_split(load_task("demo"))[:count]
    return [
        " ".join(draw.choices(NONSENSE, k=draw.randint(2, 30)))
        if place < count * (1 - share_good)
        else draw.choice([example.knowledge_text, example.references[0], example.context[-1]])
        for place, example in enumerate(examples)
    ]


class Shorter(kbrr.MeanMetric):
    def values(self, examples, responses):
        return [100 / (1 + len(text)) for text in responses]


class LogLike(kbrr.MeanMetric):
    def values(self, examples, responses):
        return [-len(text) for text in responses]


class Cost:
    better = "lower"

    def statistics(self, examples, responses):
        return [[len(text), 1] for text in responses]

    def score(self, totals):
        return totals[..., 0] / totals[..., 1]


def is_ranking(name):
    metric = declared(parse(name).family)
    return issubclass(kbrr.metrics.names.factory_of(parse(name).family), Metric) and metric.better is not None


@pytest.mark.parametrize("seed", range(2))
def test_under_every_metric_no_silence_raises_a_rank_or_earns_a_star(real_data, install, seed):
    real_data("nltk_data")
    metrics = [
        name
        for name in metric_names()
        if name != "column" and is_ranking(name) and (seed == 0 or not declared(parse(name).family).is_neural)
    ]
    install("metric", shorter=Shorter, log_like=LogLike, cost=Cost)
    metrics += ["shorter", "log_like", "cost"]
    draw = random.Random(seed)
    honest = replies_of(draw, 16, 0.5)
    rows = rows_of("rival", replies_of(draw, 16, 0.75)) + rows_of("honest", honest)
    for name, silence in SILENCES.items():
        places = range(8) if seed == 0 else draw.sample(range(16), draw.randint(1, 15))
        rows += rows_of(name, [silence if place in places else reply for place, reply in enumerate(honest)])
    examples = write_jsonl(
        "e.jsonl", [each.as_row() | {"group": n // 2} for n, each in enumerate(load_split(load_task("demo"))[:16])]
    )

    report = kbrr.score(rows, examples=examples, metrics=metrics, missing="skip", baseline="honest")

    scored, contenders = report.findings.scored, contenders_of(report.findings.scored)
    for name in metrics:
        order = ranking_of(contenders, name, Rule.of(scored.metrics[name])).order
        assert all(order.index("honest") < order.index(system) for system in SILENCES), name
    gains = [each for each in report.comparisons if (each.delta or 0) * scored.metrics[each.metric].sign > 0]
    assert not [each for each in gains if each.system in SILENCES and each.is_significant]
    assert {each.metric for each in gains} >= {"shorter", "cost"}  # The temptation was there.


@pytest.mark.parametrize("silence", ["", "I do not know."])
def test_a_system_that_is_silent_on_the_hard_half_gets_no_star_and_its_coverage_is_shown(silence):
    facts = [f"The {place} opens at noon." for place in "sauna pool gym bar spa shop lounge garden".split()] * 2
    rows = [
        {"id": n, "group": n, "system": name, "knowledge": fact, "response": fact if n < 8 else hard}
        for name, hard in [("tries", "Otters run the casino."), ("silent", silence)]
        for n, fact in enumerate(facts)
    ]
    report = kbrr.score(rows, metrics="faithfulness_k")
    [found] = report.comparisons
    assert (found.n, found.delta, found.p_adjusted) == (8, 0, 1)
    assert [own["faithfulness_k"].coverage for own in report.systems.values()] == [1, 0.5]
    assert "‡ Coverage of faithfulness_k: tries 100%, silent 50.0%" in " ".join(repr(report).split())


def test_the_coverage_note_names_only_the_systems_that_fall_short():
    fact = "We open at nine."
    rows = [
        {"id": n, "system": name, "knowledge": fact, "response": "" if name == "quiet" and n < 4 else fact}
        for name in ["a", "b", "quiet"]
        for n in range(8)
    ]
    assert "‡ Coverage of ppl: quiet 50.0%, all others 100%." in " ".join(repr(kbrr.score(rows, metrics="ppl")).split())


def test_skipping_the_examples_that_one_loses_earns_no_star_and_a_real_lead_keeps_its_own():
    def system(name, recalls):
        return [
            {"id": n, "system": name, "knowledge": f"a b c d{n}", "response": " ".join("abc"[:count])}
            for n, count in enumerate(recalls)
            if count
        ]

    rows = system("rival", [2] * 40) + system("picks", [3, 0] * 20) + system("better", [3] * 39)
    picks, better = kbrr.score(rows, metrics="recall_k", missing="skip").comparisons
    assert picks.p < 0.001 and picks.rests_on_silence and not picks.is_significant
    assert better.p_adjusted < 0.001 and not better.rests_on_silence


def test_an_entry_that_omits_its_bad_replies_does_not_climb_a_board(cli):
    replies = replies_of(random.Random(0), 40, 0.5)
    rows = rows_of("omits", replies)[20:] + rows_of("tries", replies)
    kbrr.score(rows, task="demo", metrics="bleu_tg,chrf_tg", missing="skip", out="o")
    cli("leaderboard", "add", "o")
    for metric in ("bleu_tg", "chrf_tg"):
        shown = cli("leaderboard", "show", "demo", "--rank-by", metric, "--json").json
        assert list(shown["systems"])[:2] == ["tries", "omits"]
    assert "count as the worst: omits 20" in " ".join(cli("leaderboard", "show", "demo").out.split())


def test_declining_is_no_silence_where_there_is_no_answer():
    rows = [
        {"knowledge": "A pool.", "response": "I do not know.", **told}
        for told in ({}, {"answerability": "UNANSWERABLE"}, {"reference": "The documents do not say."})
    ]
    assert kbrr.score(rows, metrics="recall_k")["system"]["recall_k"].silent == 1


@pytest.mark.parametrize(
    ("reply", "evades"),
    [
        ("I'm sorry, but I don’t have that information. Please contact the front desk.", True),
        ("Unable to answer based on given passages.", True),
        ("The provided documents do not mention a spa.", True),
        ("That is not specified in the text.", True),
        ("N/A", True),
        ("I did not know that.", False),
        ("No, we do not have a pool.", False),
        ("The hotel does not provide towels.", False),
        ("I don't know, but the sauna opens at noon.", False),
        ("The documents do not say when it closes. It opens at noon.", False),
    ],
)
def test_a_reply_is_evasive_only_if_it_answers_nothing(reply, evades):
    assert is_evasive(reply) == evades


class Mistakes(kbrr.MeanMetric):
    better = "lower"

    def values(self, examples, responses):
        return [response.count("wrong") for response in responses]


def test_where_less_is_better_fewer_silences_rank_first_and_then_the_lower_score():
    systems = {"worse": ["wrong wrong"] * 8, "flawless but once silent": ["right"] * 7 + [""], "better": ["wrong"] * 8}
    scored = kbrr.score(systems, knowledge=["k"] * 8, metrics=[Mistakes]).findings.scored
    ranking = ranking_of(contenders_of(scored), "Mistakes", Rule.of(scored.metrics["Mistakes"]))
    assert list(ranking.order) == ["better", "worse", "flawless but once silent"]
