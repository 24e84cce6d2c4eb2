import csv
import json
import random
from collections import Counter
from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd
import pytest

import kbrr
from kbrr.rating.study import read_studies
from kbrr.runs.folder import read_run
from kbrr.runs.ratings import read_ratings
from kbrr.stats.agreement import agreement_of
from tests.helpers import made_up_rows, write_jsonl


def results(run, rater, value, at=1.0, items=None):
    [study] = read_studies(run).values()
    answer = {"values": {"engagingness": value}, "seconds": 4, "at": at}
    answers = dict.fromkeys(study.assignments[rater][:items], answer)
    path = Path(f"{rater}-{at}.json")
    path.write_text(json.dumps({"format": 1, "study": study.id, "rater": rater, "answers": answers}))
    return path


def values(run):
    return Counter(rating.value for rating in read_ratings(run).counted)


@pytest.mark.parametrize("seed", range(5))
def test_a_study_is_seeded_and_shared_as_planned(cli, run, seed):
    arguments = ["rate", run, "--raters", 3, "--examples", 9, "--overlap", 0.67, "--seed", seed]
    assert cli(*arguments).out == cli(*arguments).out
    [study] = read_studies(run).values()
    given = Counter(name for names in study.assignments.values() for name in names)
    assert Counter(given.values()) == {2: 12, 1: 6}
    seen = [{study.items[name].example for name in names} for names in study.assignments.values()]
    assert [len(own) for own in seen] == [5] * 3 and all(seen[n] & seen[n - 1] for n in range(3))
    firsts = {study.items[name].replies[0].system for names in study.assignments.values() for name in names[::2]}
    assert len(firsts) == 2


def test_importing_again_doubles_nothing_and_an_older_file_undoes_nothing(cli, run):
    cli("rate", run, "--overlap", 0)
    early, late = results(run, "rater-1", 2, at=1, items=4), results(run, "rater-1", 3, at=2)
    for path in (early, early, late, early, results(run, "rater-2", 5)):
        assert cli("rate", "import", run, path).code == 0
    assert values(run) == {3: 12, 5: 12}
    assert "nothing was rated twice" in cli("rate", "report", run).out
    cli("rate", "exclude", run, "rater-2")
    assert kbrr.compare(run)["alpha-model"]["column:name=engagingness"].value == 3
    cli("rate", "exclude", run, "rater-2", "--undo")
    assert values(run) == {3: 12, 5: 12}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"study-', '"study-0', "not made from this run folder"),
        ('"rater-1"', '"rater-2"', "was not given"),
        ('"engagingness": 3', '"engagingness": 6', "Give one of: 1, 2, 3, 4, 5"),
        ('"engagingness"', '"beauty"', "was not asked"),
        ('"format": 1', '"format": 2', "Upgrade"),
    ],
)
def test_results_that_do_not_belong_are_refused_and_nothing_is_added(cli, run, old, new, cause):
    cli("rate", run, "--overlap", 0)
    path = results(run, "rater-1", 3)
    path.write_text(path.read_text().replace(old, new))
    assert cli("rate", "import", run, results(run, "rater-2", 3), path).refused(cause)
    assert not values(run)


@pytest.mark.parametrize("saved_as", ["csv", "xlsx", "turk"])
def test_the_sheet_comes_back_from_a_spreadsheet_or_a_crowd_platform(cli, run, saved_as):
    Path("mine.toml").write_text(
        '[[questions]]\nname = "tone"\ntext = "Polite?"\nchoices = ["Rude", "Polite"]\n'
        '[[questions]]\nname = "clean"\nkind = "spans"\ntext = "Mark"\nchoices = ["invented"]\n'
    )
    cli("rate", run, "--questions", "mine.toml", "--out", "study")
    sheet = pd.read_csv("study/sheet.csv")
    is_good = sheet["reply"].str.contains("sauna")
    assert sheet["reply"][~is_good].str.startswith("'=").all()
    sheet["tone"], sheet["clean invented"] = np.where(is_good, "polite", "1"), np.where(is_good, "says Ann", "none")
    if saved_as == "turk":
        sheet.columns = [f"{'Answer' if name in ('tone', 'clean invented') else 'Input'}.{name}" for name in sheet]
        sheet["WorkerId"], sheet["WorkTimeInSeconds"] = "W" + sheet["Input.rater"], 7
    path = "filled.xlsx" if saved_as == "xlsx" else "filled.csv"
    (sheet.to_excel if saved_as == "xlsx" else sheet.to_csv)(path, index=False)
    raters = cli("rate", "import", run, path, "--json").json["raters"]
    assert saved_as != "turk" or raters["Wrater-1"]["median_seconds"] == 7
    report = kbrr.compare(run)
    assert [[own[f"column:name={name}"].value for name in ("tone", "clean")] for own in report.systems.values()] == [
        *([2, 0], [1, 100])
    ]


def label_studio(row, scores):
    annotations = [
        {"completed_by": rater, "result": [{"from_name": "rating", "type": "rating", "value": {"rating": score}}]}
        for rater, score in enumerate(scores)
    ]
    cancelled = {"completed_by": 9, "was_cancelled": True, "result": annotations[0]["result"]}
    return [{"id": 1000 + row["id"], "data": row, "annotations": [*annotations, cancelled]}]


def users(scores):
    given = [{"user_id": name, "value": score, "status": "submitted"} for name, score in zip("ab", scores, strict=True)]
    return [*given, {"user_id": "c", "value": 99, "status": "discarded"}]


EXPORTS = {
    "long.csv": lambda row, scores: [row | {"annotator": n, "rating": score} for n, score in enumerate(scores)],
    "named.csv": lambda row, scores: [row | {"rating_ann": scores[0], "Rating (Bo)": scores[1], "rating_mean": 9}],
    "numpy.csv": lambda row, scores: [row | {"rating": str(np.array(scores))}],
    "studio.csv": lambda row, scores: [
        row | {"annotator": n, "rating": json.dumps([{"rating": score}])} for n, score in enumerate(scores)
    ],
    "studio.jsonl": label_studio,
    "argilla-1.jsonl": lambda row, scores: [row | {"rating": users(scores)}],
    "argilla-2.jsonl": lambda row, scores: [{"id": "uuid", "fields": row, "responses": {"rating": users(scores)}}],
    "argilla-flat.csv": lambda row, scores: [row | {"rating.responses": scores, "rating.responses.users": ["a", "b"]}],
}


@pytest.mark.parametrize("name", EXPORTS)
def test_other_tools_exports_are_audited_and_imported(cli, name):
    rows = [{key: row[key] for key in ("id", "knowledge", "response")} for row in made_up_rows(count=12)]
    exported = [line for row in rows for line in EXPORTS[name](row, [row["id"] % 3 + 1] * 2)]
    write_jsonl(name, exported) if name.endswith("l") else pd.DataFrame(exported).to_csv(name, index=False)
    agreement = cli("audit", name, "--metrics", "precision_k", "--json").json["ratings"]["rating"]["agreement"]
    assert (agreement["alpha"], agreement["raw"], agreement["responses"]) == (1, 1, 12)
    folder = kbrr.score(rows, out="run").folder
    for _ in range(2):
        assert cli("rate", "import", folder, name).code == 0
    assert values(folder) == {1: 8, 2: 8, 3: 8}


def test_a_second_unnamed_rater_replaces_nobody(cli, run):
    for name, score in (("ann", 1), ("bo", 2)):
        write_jsonl(f"{name}.jsonl", [{"id": "secret1", "system": "alpha-model", "rating": score}])
    cli("rate", "import", run, "ann.jsonl")
    assert cli("rate", "import", run, "bo.jsonl").refused("--rater NAME", "--replace")
    cli("rate", "import", run, "bo.jsonl", "--rater", "bo")
    assert values(run) == {1: 1, 2: 1}
    assert cli("rate", "import", run, write_jsonl("x.jsonl", [{"id": "secret1", "rating": 1}])).refused("2 responses")
    assert cli("rate", "import", run, write_jsonl("x.jsonl", [{"id": 7, "rating": 1}])).refused("no response with id 7")


def test_ratings_hide_an_examples_own_field_of_that_name_and_keep_saved_scores(cli):
    folder = kbrr.score(made_up_rows(count=12), metrics="precision_k", out="run").folder
    digests = [example.digest() for example in read_run(folder).examples]
    with Path("given.csv").open("w") as file:
        csv.writer(file).writerows([["id", "rating"], [0, 7], [1, 9]])
    cli("rate", "import", folder, "given.csv")
    found = kbrr.compare(folder)["system"]["column:name=rating"]
    assert (found.value, found.n) == (8, 2)
    assert [example.digest() for example in read_run(folder).examples] == digests


def test_an_audit_of_the_run_says_which_metric_to_trust(cli):
    rows = made_up_rows(copied=1, system="few") + made_up_rows(copied=6, seed=1, system="many", padding=1)
    report = kbrr.score(rows, metrics="recall_k,rouge1_src,length", out="run")
    rated = report.per_example().sample(40, random_state=0)
    rated.assign(quality=(rated["recall_k"] / 10).round())[["id", "system", "quality"]].to_csv("given.csv")
    cli("rate", "import", "run", "given.csv", "--rating", "quality")
    assert "For quality, trust recall_k most" in cli("audit", "run").out
    assert cli("audit", "run", "--json").json["ratings"]["quality"]["most_trusted"]["as_good"] == []


@pytest.mark.parametrize("level", ["interval", "nominal"])
@pytest.mark.parametrize("seed", range(5))
def test_alpha_equals_the_krippendorff_package(level, seed):
    draw = random.Random(seed)
    table = np.array(
        [[draw.choice([unit % 4, unit % 4, draw.randrange(4), np.nan]) for unit in range(30)] for _ in "abc"]
    )
    found = agreement_of([column[~np.isnan(column)] for column in table.T], is_nominal=level == "nominal")
    assert found.alpha == pytest.approx(krippendorff.alpha(table, level_of_measurement=level))


def test_equal_ratings_have_a_raw_agreement_and_a_reason():
    assert agreement_of([[3, 3], [3, 3], [1]]) == (None, 1, 2, "the ratings do not vary, so chance would agree as well")
