import json
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import kbrr
from kbrr.claims.checkers.nli import DEFAULT_MODEL, loaded
from kbrr.locations import BASELINES
from kbrr.models.sources import resolve
from tests.helpers import write_jsonl

INN = [
    {"id": "place", "text": "The Alder Inn lies 12 km from the station. It has 42 rooms and a small sauna."},
    {"id": "town", "text": "Trains leave the old town every hour. A market fills the square on most mornings. " * 40},
    {"id": "prices", "text": "Breakfast starts at 7:30 and costs €18. Dogs cost 15 euros a night. Parking is free."},
]
RECORD = {"rooms": 42, "parking": False, "spa": None, "WiFi": True}
SMALL_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"


def claims_of(response, knowledge=INN, **settings):
    return kbrr.check([{"knowledge": knowledge, "response": response}], **settings).responses[0].claims


@pytest.mark.parametrize(
    ("knowledge", "response", "verdict", "passages"),
    [
        (INN, "You can park for free.", "supported", ["prices"]),
        (INN, "Breakfast is eighteen euros, from 7.30 am.", "supported", ["prices"]),
        (INN, "The inn has a sauna and free parking.", "supported", ["place", "prices"]),
        (INN, "The inn lies 12 miles from the station.", "contradicted", ["place"]),
        (INN, "Dogs cost 18 euros a night.", "contradicted", ["prices"]),
        (INN, "Parking is not free.", "contradicted", ["prices"]),
        (INN, "The sauna is free.", "unsupported", ["place", "prices"]),
        (INN, "We hope you enjoy our casino.", "unsupported", []),
        (INN, "I adore saunas.", "personal", []),
        (RECORD, "Wi-Fi is available.", "supported", ["WiFi"]),
        (RECORD, "There is no parking.", "supported", ["parking"]),
        (RECORD, "There is parking.", "contradicted", ["parking"]),
        (RECORD, "There is no spa.", "unsupported", ["spa"]),
    ],
)
def test_a_claim_gets_its_verdict_and_evidence(knowledge, response, verdict, passages):
    [claim] = claims_of(response, knowledge)
    assert (claim.verdict, list(dict.fromkeys(each.passage for each in claim.evidence))) == (verdict, passages)


def test_a_false_ending_is_found_however_much_truth_precedes_it():
    report = kbrr.check([{"knowledge": INN, "response": "Parking is free and " * 300 + "the roof is made of glass."}])
    [claim] = report.responses[0].claims
    assert report.systems["system"]["faithfulness_k"] < 50 and "The roof is made of glass" in claim.explanation


@pytest.fixture
def replies():
    texts = ["Parking is free.", "Parking is free. It has 9 rooms [1].", "The text does not say.", "I like dogs."]
    return write_jsonl("a.jsonl", [{"id": n, "knowledge": INN, "response": text} for n, text in enumerate(texts)])


def test_the_json_follows_the_contract_and_the_metrics_agree_with_it(cli, replies):
    rows = [json.loads(line) for line in cli("check", replies, "--json").out.splitlines()]
    for row in rows:
        assert row.keys() >= {"system", "id", "seed", "response", "claims"}
        for claim in row["claims"]:
            assert claim.keys() == {"start", "end", "text", "verdict", "support", "evidence", "explanation"}
            assert row["response"][claim["start"] : claim["end"]] == claim["text"]
    assert [(len(row["claims"]), len(row["abstentions"])) for row in rows] == [(1, 0), (2, 0), (0, 1), (1, 0)]
    names = ["fully_supported_k", "contradicted_k", "unsupported_k", "personal_k", "abstaining_k"]
    frame = kbrr.score(replies, metrics=names, out="o").per_example()[names].fillna(-1)
    assert list(frame["fully_supported_k"]) == [-1 if row["claims"] == [] else row["fully_supported"] for row in rows]
    assert frame[names[1:]].to_numpy().T.tolist() == [[0, 100, -1, 0], [0, 100, 0, 0], [0, 0, 0, 100], [0, 0, 100, 0]]
    assert cli("check", "o", "--json").out == cli("check", replies, "--json").out


def test_the_terminal_shows_the_worst_first_with_its_evidence(cli, replies):
    shown = cli("check", replies, "--show", 1).out
    assert shown.startswith("a, 1:") and "contradicted" in shown and "[place] It has 42 rooms" in shown


def test_declining_passes_a_threshold_only_where_there_is_no_answer(cli):
    for reference, code in [("It is free.", 1), ("I do not know.", 0)]:
        rows = [
            {"knowledge": INN, "response": text, "reference": reference} for text in ("Parking is free.", "No idea.")
        ]
        assert cli("check", write_jsonl("a.jsonl", rows), "--fail-under", 80).code == code


def test_the_page_needs_no_other_file_and_keeps_text_as_text(cli, browser):
    text = "The <img src=x onerror=alert(1)> gym is free."
    write_jsonl("a.jsonl", [{"knowledge": f"{text} Yes.", "response": each} for each in (text, "It has a zoo.")])
    cli("check", "a.jsonl", "--html", "page.html")
    page, requests = browser.new_context(offline=True).new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("page.html").resolve().as_uri())
    assert (page.locator(".reply").all_text_contents(), len(requests)) == (["It has a zoo.", text], 1)
    page.get_by_label("Only responses").check()
    assert [each.is_visible() for each in page.locator("article").all()] == [True, False]


class Counting:
    asked = []  # noqa: RUF012

    def __init__(self, verdict: str = "supported"):
        self.verdict = verdict

    def check(self, statements):
        for statement in statements:
            self.asked.append(statement.text)
            yield statement.ruled(self.verdict, self.verdict == "supported")


def test_a_plugin_is_asked_once_for_all_systems_seeds_metrics_and_runs(install):
    install("checker", counting=Counting)
    Counting.asked.clear()
    rows = [
        {"id": 1, "system": name, "knowledge": "k", "response": ["The gym is new. Dogs stay.", "Dogs stay."]}
        for name in "ab"
    ]
    kbrr.check(rows, checker="counting")
    report = kbrr.score(rows, metrics="fully_supported_k:checker=counting,faithfulness_k:checker=counting")
    assert Counting.asked == ["The gym is new.", "Dogs stay."]
    assert [each.value for each in report["b"].values()] == [100, 100]
    assert kbrr.check(rows, checker="counting:verdict=contradicted").systems["a"]["fully_supported_k"] == 0
    with pytest.raises(kbrr.KbrrError, match="counting gave the verdict 'wrong'"):
        kbrr.check(rows, checker="counting:verdict=wrong")


def test_any_nli_model_can_be_named_and_is_refused_for_a_language_that_it_lacks():
    assert [each.verdict for each in claims_of("You can park for free. It has 9 rooms.", checker=SMALL_MODEL)] == [
        "supported",
        "contradicted",
    ]
    assert SMALL_MODEL in kbrr.score(["x"], knowledge=["x"], metrics=f"faithfulness_k:model={SMALL_MODEL}").to_json()
    for checker in ("default", SMALL_MODEL):
        with pytest.raises(kbrr.InputError, match="does not know the language 'de'"):
            claims_of("Das Parken ist frei.", checker=checker, language="de")
    assert [each.verdict for each in claims_of("駐車場は無料です。")] == ["unchecked"]


def test_the_narrowed_attention_gives_what_stock_deberta_gives():
    pairs = [("The pool is heated. " * count, "The pool might be warm.") for count in (1, 3, 70)]
    tokenizer, stock = (
        each.from_pretrained(DEFAULT_MODEL) for each in (AutoTokenizer, AutoModelForSequenceClassification)
    )
    found = loaded(resolve(DEFAULT_MODEL)).relations([*pairs, ("word " * 600, "Too long.")])
    assert list(found) == pairs
    with torch.inference_mode():
        expected = [
            stock.float()(**tokenizer(*pair, return_tensors="pt")).logits.softmax(-1)[0, 0].item() for pair in pairs
        ]
    assert [each.entailment for each in found.values()] == pytest.approx(expected, abs=1e-4)


def test_the_weights_can_be_fitted_again(real_data, cli):
    real_data("ragtruth", "begin", "faithdial")
    assert cli("train", "checker", "--limit", 4, "--out", "mine").code == 0
    mine, shipped = (json.loads((folder / "card.json").read_text()) for folder in (Path("mine"), BASELINES / "checker"))
    assert mine["weights"].keys() == shipped["weights"].keys() and mine["weights"]["entailment"] > 0
    assert claims_of("Parking is not free.", checker="default:weights=mine")[0].support < 0.5


def test_ragtruths_answers_are_checked_by_their_name(real_data, cli):
    real_data("ragtruth")
    rows = [
        json.loads(line)
        for line in cli("check", "ragtruth-qa", "--split", "even", "--limit", 1, "--json").out.splitlines()
    ]
    assert len({row["system"] for row in rows}) > 4
    assert {evidence["passage"] for row in rows for claim in row["claims"] for evidence in claim["evidence"]} <= set(
        "123"
    )
