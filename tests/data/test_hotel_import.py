import json
import random
import sqlite3
from pathlib import Path

import pandas as pd
import pytest

from kbrr.data.corpora import load_split
from kbrr.data.hotel.corpus import sample_files
from kbrr.data.hotel.splitting import LARGEST_HOTEL, deal, leakage
from kbrr.data.hotel.store import SPLITS, store_path
from kbrr.specs.loading import load_task

REVIEWS, HOTELS = (pd.read_csv(path, keep_default_na=False) for path in sample_files())
QUICK = ["--entity-model", "none", "--json"]


def imported(cli, *arguments):
    summary = cli("data", "import", "hotel", *arguments, *QUICK).json
    return summary, {
        split: list(load_split(load_task("hotel-od"), split))
        for split in SPLITS
        if summary["splits"][split]["examples"]
    }


def two_tables(reviews=REVIEWS, hotels=HOTELS):
    reviews.to_csv("reviews.csv", index=False)
    hotels.to_csv("hotels.csv", index=False)
    return "reviews.csv", "--hotels", "hotels.csv"


def test_the_sample_is_imported_whole(cli):
    summary, splits = imported(cli, "hotel-demo")
    assert (len(HOTELS), summary["rows"], summary["dropped"]) == (12, 144, {})
    assert {name: len(own) for name, own in splits.items()} == {"train": 106, "valid": 13, "test": 13, "unanswered": 12}
    assert summary["other_languages"] == {"de": 1, "es": 1}
    first = next(example for own in splits.values() for example in own if example.id == "r001")
    assert first.context[0].startswith(f"{REVIEWS.title[0]} ---SEP--- ")
    assert first.knowledge == {"amenities": HOTELS.amenities[0], "description": HOTELS.description[0]}
    assert (first.group, first.fields["rating"]) == ("h01", REVIEWS.rating[0])
    assert not any(example.references for example in splits["unanswered"])


def one_table():
    return REVIEWS.merge(HOTELS.rename(columns={"name": "hotel_name"}))


def with_title_row(path):
    Path(path).write_bytes(
        ("Spring export\n\n" + one_table().to_csv(index=False, sep=";")).replace("\n", "\r\n").encode("utf-16")
    )


def nested_json(path):
    rows = [
        {
            "id": row.review_id,
            "title": row.title,
            "text": row.text,
            "rating": row.rating,
            "placeInfo": {"id": row.hotel_id},
        }
        | {"ownerResponse": {"text": row.response} if row.response else None}
        for row in REVIEWS.itertuples()
    ]
    Path(path).write_text(json.dumps(rows))
    HOTELS.assign(amenities=HOTELS.amenities.str.split(", ")).to_json("hotels.jsonl", orient="records", lines=True)
    return "--hotels", "hotels.jsonl"


def by_name(path):
    one_table().drop(columns=["hotel_id", "amenities", "description"]).to_csv(path, sep="\t", index=False)
    return "--hotels", sample_files()[1]


def other_names(path):
    one_table().rename(columns={"text": "Bewertung", "response": "Antwort"}).to_csv(path)
    return "--field", "review=Bewertung", "--field", "response=Antwort"


def details_once(path):
    table = one_table()
    table.loc[table.duplicated("hotel_id", keep="last"), ["amenities", "description"]] = ""
    table.to_csv(path, index=False)


FORMS = {
    "one.xlsx": lambda path: one_table().to_excel(path, index=False),
    "shuffled.jsonl": lambda path: (
        one_table().sample(frac=1, random_state=0).to_json(path, orient="records", lines=True)
    ),
    "stars.csv": lambda path: (
        one_table().assign(rating=lambda rows: rows.rating.astype(str) + ",0 of 5 stars").to_csv(path)
    ),
    "title.csv": with_title_row,
    "nested.json": nested_json,
    "by-name.tsv": by_name,
    "german.csv": other_names,
    "sparse.csv": details_once,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_an_export_gives_the_same_examples(cli, name):
    _, clean = imported(cli, "hotel-demo")
    assert imported(cli, name, *(FORMS[name](name) or ()))[1] == clean


def test_every_dropped_row_is_counted_with_its_reason(cli):
    first = REVIEWS.iloc[[0]]
    extra = [first, first.assign(response=""), first.assign(hotel_id="h99"), first.assign(title="", text=" ")]
    hotels = HOTELS.assign(
        amenities=HOTELS.amenities.mask(HOTELS.hotel_id.isin(["h11", "h12"]), ""),
        description=HOTELS.description.mask(HOTELS.hotel_id == "h12", ""),
    )
    summary, splits = imported(cli, *two_tables(pd.concat([REVIEWS, *extra]).drop(columns="review_id"), hotels))
    no_knowledge = "hotel has neither amenities nor a description"
    assert summary["dropped"] == {"duplicate": 2, "unknown hotel": 1, "empty review": 1, no_knowledge: 11}
    assert summary["unknown_hotels"] == ["h99"]
    assert sum(map(len, splits.values())) + sum(summary["dropped"].values()) == summary["rows"] == 148


def test_near_copies_stay_on_one_side_and_the_split_is_seeded(cli):
    draw = random.Random(0)
    replies = [reply for reply in REVIEWS.response if reply][:60]
    rows = REVIEWS.sample(400, replace=True, random_state=0).assign(
        review_id=range(400),
        text=[f"stay {number}" for number in range(400)],
        response=[draw.choice(replies).replace(" the ", f" the word{draw.choice('abc')} ", 1) for _ in range(400)],
    )
    summary, splits = imported(cli, *two_tables(rows))
    assert summary["leakage"] == {"test_replies_checked": len(splits["test"]), "verbatim": 0, "near_copy": 0}
    assert 30 <= len(splits["test"]) <= 50
    assert leakage(list(rows.response[:40]), rows.response[40:])[1] > 35
    assert imported(cli, *two_tables(rows))[1] == splits != imported(cli, *two_tables(rows), "--seed", 1)[1]

    summary, splits = imported(cli, *two_tables(rows), "--split-by", "hotel")
    hotels = [{example.group for example in own} for own in splits.values()]
    assert sum(map(len, hotels)) == len(set.union(*hotels)) == 12 and len(hotels) == 3
    assert summary["leakage"]["near_copy"] >= summary["leakage"]["verbatim"] > 0


def test_nothing_unmasked_is_left_in_the_store_and_masking_can_be_turned_off(cli):
    imported(cli, "hotel-demo")
    assert b"andre@example.org" not in store_path("hotel").read_bytes()
    imported(cli, "hotel-demo", "--no-mask")
    assert store_path("hotel").read_bytes().count(HOTELS.description[0][:60].encode()) == 1
    assert b"andre@example.org" in store_path("hotel").read_bytes()
    assert b"andre@example.org" not in store_path("hotel.previous").read_bytes()


@pytest.mark.parametrize(
    ("reviews", "hotels", "phrases"),
    [
        (REVIEWS.rename(columns={"text": "Bewertung"}), HOTELS, ["no review among", "'Bewertung'", "--field review="]),
        (REVIEWS.drop(columns="response"), HOTELS, ["--field response="]),
        (REVIEWS, HOTELS.drop(columns=["amenities", "description"]), ["hotels.csv", "--field hotels.amenities="]),
        (REVIEWS, HOTELS.assign(hotel_id="h01"), ["hotels.csv, line 3", "listed again"]),
        (REVIEWS.assign(hotel_id="x"), HOTELS, ["unknown hotel: 144", "'x'"]),
        (REVIEWS.assign(review_id=1), HOTELS, ["belongs to another review"]),
        (REVIEWS[:0], HOTELS, ["has no reviews"]),
    ],
)
def test_a_failed_import_says_why_and_leaves_the_earlier_one_whole(cli, reviews, hotels, phrases):
    imported(cli, "hotel-demo")
    before = store_path("hotel").read_bytes()
    assert cli("data", "import", "hotel", *two_tables(reviews, hotels), *QUICK).refused(*phrases)
    assert store_path("hotel").read_bytes() == before
    assert [path.name for path in store_path("hotel").parent.iterdir() if path.name != ".lock"] == ["hotel.sqlite"]


def test_missing_and_newer_data_are_explained(cli):
    assert cli("data", "import", "hotel", sample_files()[0], *QUICK).refused("no amenities", "--hotels")
    assert cli("data", "stats").refused("kbrr data import hotel")
    imported(cli, "hotel-demo")
    sqlite3.connect(store_path("hotel")).execute("PRAGMA user_version = 2").connection.close()
    assert cli("data", "stats").refused("format 2", "Upgrade")


def test_stats_show_what_each_bucket_cuts(cli):
    from transformers import AutoTokenizer

    _, splits = imported(cli, "hotel-demo")
    tokenizer = AutoTokenizer.from_pretrained("facebook/bart-base")
    lengths = pd.Series(len(tokenizer.tokenize(f" {each.knowledge['amenities']}")) for each in splits["train"])
    train = cli("data", "stats", "hotel-kb100", "--json").json["train"]
    assert (train["examples"], train["distinct_knowledge"]) == (106, 12)
    assert train["tokens"]["amenities"]["quartiles"] == list(lengths.quantile([0.25, 0.5, 0.75]))
    assert train["tokens"]["amenities"]["tokens_cut"] == pytest.approx(
        100 * (lengths - 100).clip(0).sum() / lengths.sum()
    )
    assert "texts cut" in cli("data", "stats").out


def test_the_real_export_imports_without_leakage(real_data, cli):
    folder = real_data("hotels") / "hotels"
    summary, splits = imported(cli, folder / "reviews.csv", "--hotels", folder / "hotels.csv")
    assert (summary["rows"], summary["dropped"], len(splits["unanswered"])) == (2519, {}, 2519 - 1735)
    assert summary["leakage"] == {"test_replies_checked": 174, "verbatim": 0, "near_copy": 0}
    assert summary["splits"]["test"]["hotels"] >= 10


def test_hotels_with_only_a_description_are_imported(cli):
    summary, splits = imported(cli, *two_tables(hotels=HOTELS.drop(columns="amenities")))
    assert summary["dropped"] == {} and splits["test"][0].knowledge_text in set(HOTELS.description)


def test_the_seed_chooses_the_test_hotels_whatever_their_sizes():
    hotels = [f"inn {number}" for number in range(12) for _ in range(3 + number)] + ["giant"] * 200
    dealt = [dict(zip(hotels, deal(hotels, 0.1, seed, LARGEST_HOTEL), strict=True)) for seed in range(30)]
    tested = [frozenset(hotel for hotel, split in each.items() if split == "test") for each in dealt]
    assert len(set(tested)) > 25
    assert frozenset.union(*tested) == set(hotels) - {"giant"}


def test_the_default_entity_model_is_refused_for_reviews_in_another_language(cli):
    german = REVIEWS[:20].assign(
        title="", text=[f"Das Zimmer {n} war sauber und wir haben sehr gut geschlafen" for n in range(20)]
    )
    assert cli("data", "import", "hotel", *two_tables(german)).refused("only English", "'de'", "--entity-model")
