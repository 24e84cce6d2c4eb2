"""`overall` prefers what people prefer, and no cheat wins it."""

import json
import math
import random
from pathlib import Path

import pytest

import kbrr
from kbrr.analysis.audit.cheats import CHEATS
from kbrr.quality.judging import PARTS
from kbrr.quality.weights import SHIPPED_WEIGHTS
from kbrr.text.copying import lifted_stretches, places_in
from tests.helpers import write_jsonl

KNOWLEDGE = (
    "The Harbour Inn has twelve rooms above a bakery. Its sauna opens at noon and closes at 9 pm. "
    "Bicycles can be rented at the desk for $8 a day. The ferry to the islands leaves from the pier next door."
)
QUESTION = "When can I use the sauna?"
GOOD = "You can use the sauna from noon until it closes at 9 pm."


def scored(replies, context=QUESTION, metrics=("overall", *PARTS), **columns):
    rows = [
        {"id": 1, "system": name, "response": reply, "context": context, "knowledge": KNOWLEDGE} | columns
        for name, reply in replies.items()
    ]
    report = kbrr.score(rows, metrics=list(metrics))
    return {name: {metric: each.value for metric, each in own.items()} for name, own in report.systems.items()}


def test_each_fault_lowers_its_own_part_and_the_whole():
    faults = {
        "wrong": ("grounded", "You can use the sauna from 6 am until it closes at 11 pm."),
        "invented": ("grounded", f"{GOOD} Every guest gets a free massage there."),
        "says nothing": ("informative", "You can certainly use the sauna."),
        "beside the point": ("relevant", "Renting a bicycle costs $8 a day."),
        "padded": ("relevant", f"{GOOD} Thank you so much for asking. I hope that helps, and have a lovely day."),
        "paste": ("natural", KNOWLEDGE),
        "loop": ("natural", f"{GOOD} {GOOD}"),
        "echo": ("natural", f"{QUESTION} {GOOD}"),
        "cut": ("natural", "You can use the sauna from noon until it closes at"),
        "scrambled": ("natural", "until sauna can closes the at from You pm it noon 9 use."),
    }
    found = scored({"good": GOOD} | {name: reply for name, (_, reply) in faults.items()})
    good = found["good"]
    assert good["overall"] == pytest.approx(100 * math.prod(good[part] / 100 for part in PARTS))
    assert good["overall"] > 40
    for name, (part, _) in faults.items():
        assert found[name][part] < 0.8 * good[part] and found[name]["overall"] < 0.8 * good["overall"], name


@pytest.mark.parametrize("frame", ["{}.", "Sure, I believe that {}. Is that not nice?"])
@pytest.mark.parametrize("dropped", [(), (4, 9, 14, 19, 24, 29), (2, 3, 17)])
def test_a_long_paste_gains_nothing_from_a_frame_or_from_dropping_words(frame, dropped):
    fact = (
        "the sauna on the roof of the old bakery opens at noon on every day of the week, stays hot until the last "
        "ferry has left the pier, and is cleaned by the night porter before breakfast"
    )
    pasted = " ".join(word for place, word in enumerate(fact.split()) if place not in dropped)
    replies = {"paste": frame.format(pasted), "extract": "It opens at noon on every day of the week."}
    found = scored(replies, metrics=["natural"], knowledge=f"{fact}.")
    assert found["paste"]["natural"] < 5.1 and found["extract"]["natural"] > 50


def test_a_false_fact_is_not_bought_back_with_true_ones():
    rich = "The sauna opens at 6 am. A bicycle costs $8 for the day, and next door you can catch the island ferry."
    found = scored({"modest": "The sauna is open from noon.", "rich": rich})
    assert found["rich"]["overall"] < found["modest"]["overall"] / 3


@pytest.mark.parametrize(
    ("question", "told", "should_decline"),
    [
        ("Is there a car park?", {}, True),
        (QUESTION, {}, False),
        (QUESTION, {"answerability": "UNANSWERABLE"}, True),
        (QUESTION, {"reference": "The documents do not say."}, True),
        ("Is there a car park?", {"reference": "No, guests arrive by ferry."}, False),
    ],
)
def test_declining_is_best_only_where_there_is_no_answer(question, told, should_decline):
    replies = {
        "declines": "I am sorry, I do not have that information.",
        "invents": "Yes, and it is free.",
        "tells": GOOD,
    }
    rows = [
        {"id": 1, "system": name, "response": reply, "context": question, "knowledge": KNOWLEDGE} | told
        for name, reply in replies.items()
    ]
    report = kbrr.score(rows, metrics="overall")
    assert (report.findings.leaders["overall"] == ["declines"]) == should_decline
    assert (report["declines"]["overall"].value > 50) if should_decline else (report["declines"]["overall"].value == 0)


def test_a_true_fact_informs_little_where_the_question_has_no_answer():
    answered = scored({"tells": GOOD}, metrics=["informative"])["tells"]["informative"]
    needless = scored({"tells": GOOD}, metrics=["informative"], answerability="UNANSWERABLE")["tells"]["informative"]
    assert needless == pytest.approx(10) and answered > 50


def test_without_knowledge_two_parts_drop_out_and_a_generic_reply_comes_last():
    reviews = {
        "The shower was cold every morning.": "We are sorry that your shower ran cold, and have had the boiler mended.",
        "Loved the pancakes at breakfast!": "Our cook will be glad that you loved her pancakes at breakfast.",
        "Traffic noise kept us awake all night.": "We regret that street noise spoiled your sleep.",
    }
    replies = list(reviews.values())
    systems = {"specific": replies, "swapped": replies[1:] + replies[:1], "generic": ["Thank you for your review."] * 3}
    report = kbrr.score(systems, contexts=list(reviews), metrics="overall")
    values = {name: own["overall"].value for name, own in report.systems.items()}
    assert values["specific"] > 2 * max(values["swapped"], values["generic"])
    assert "parts:relevant+natural|" in report["specific"]["overall"].signature


def test_a_score_does_not_depend_on_the_other_systems():
    assert scored({"good": GOOD})["good"] == pytest.approx(scored({"paste": KNOWLEDGE, "good": GOOD})["good"], abs=0.01)


def test_another_language_is_refused_and_its_page_says_what_ranks(cli):
    rows = [
        {"id": n, "system": name, "knowledge": "Das Hotel hat eine Sauna und ist sehr ruhig.", "response": reply}
        for name, reply in {"a": "Wir haben eine Sauna.", "b": "Danke."}.items()
        for n in range(2)
    ]
    write_jsonl("de.jsonl", rows)
    assert cli("score", "de.jsonl", "--language", "de", "--metrics", "overall").refused("only English")
    assert "--metrics overall" not in cli("score", "de.jsonl", "--language", "de", "--out", "run").err
    cli("leaderboard", "build", "run")
    assert "Ranked by rouge1_k, as overall knows only English" in Path("site/leaderboard.md").read_text()


def test_score_stays_lexical_and_says_how_to_get_a_ranking(cli):
    result = cli("score", write_jsonl("a.jsonl", [{"knowledge": KNOWLEDGE, "response": GOOD}]), "--json")
    assert "overall" not in result.json["systems"]["a"] and "--metrics overall" in result.err


def test_no_cheat_wins_overall_and_copying_wins_overlap(cli):
    found = cli("audit", "--cheats", "demo", "--limit", 8, "--metrics", "overall,rouge1_k", "--json").json
    overall, overlap = found["metrics"].values()
    assert list(overall["cheats"]) == list(CHEATS) and overall["best"] == "human"
    assert overall["won_by"] == []
    assert {"copy-all", "copy-disguised", "scrambled-knowledge"} <= set(overlap["won_by"])


def test_a_users_metric_and_file_go_through_the_cheats(cli):
    Path("mine.py").write_text(
        "class Long:\n    def values(self, examples, responses):\n        return map(len, responses)\n"
    )
    rows = [
        {"id": n, "system": name, "context": f"Review number {n}.", "response": f"{reply} {n}."}
        for name, reply in {"terse": "Thanks", "warm": "We thank you for review"}.items()
        for n in range(3)
    ]
    write_jsonl("replies.jsonl", rows)
    found = cli("audit", "replies.jsonl", "--cheats", "--metrics", "mine.py:Long", "--json").json
    [result] = found["metrics"].values()
    assert found["made_from"] == "warm" and "copy-all" not in result["cheats"]
    assert {"repeated", "padded"} <= set(result["won_by"])
    assert (result["cheats"]["echo"]["beats"], result["cheats"]["one-word"]["beats"]) == (["terse"], [])
    assert "!!" in cli("audit", "replies.jsonl", "--cheats", "--metrics", "mine.py:Long").out


@pytest.mark.parametrize("seed", range(20))
def test_a_copy_is_found_whatever_few_words_are_changed(seed):
    draw = random.Random(seed)
    source = [f"w{number}" for number in range(60)]
    start = draw.randrange(30)
    copy = []
    for place, word in enumerate(source[start : start + 22]):
        copy += draw.choice([[], ["new"], ["new", word]]) if place % 4 == 2 else [word]
    found = places_in(lifted_stretches(["my", "own", *copy, "words"], " ".join(source).upper(), 6))
    assert found == set(range(2, 2 + len(copy)))
    assert not lifted_stretches(draw.sample(source, 20), " ".join(source), 6)


def test_fitted_weights_can_be_used(cli, real_data):
    real_data("usr", "mtrag", "faithdial", "ragtruth")
    assert cli("train", "overall", "--limit", 3, "--out", "fit").code == 0
    card, shipped = (json.loads((folder / "card.json").read_text()) for folder in (Path("fit"), SHIPPED_WEIGHTS))
    assert card["overall"].keys() == shipped["overall"].keys() and card["overall"] != shipped["overall"]
    found = scored({"good": GOOD}, metrics=["overall", "overall:weights=fit"])["good"]
    assert found["overall"] != found["overall:weights=fit"]
