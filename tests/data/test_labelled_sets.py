from collections import Counter, defaultdict
from statistics import fmean

import pytest

import kbrr
from kbrr.data import faithdial, mtrag, ragtruth
from kbrr.data.downloads import require, sources


def test_ragtruth_has_its_known_shares_of_clean_answers(real_data):
    real_data("ragtruth")
    answers, clean = ragtruth.labelled("qa", "all"), defaultdict(list)
    for each in answers:
        clean[each.system].append(100 * (not each.spans))
    assert sorted(round(fmean(own), 1) for own in clean.values()) == [39.6, 57.6, 60.3, 62.8, 94.0, 96.4]
    assert {len(each.example.passages) for each in answers} == {3}
    assert sum(len(ragtruth.labelled("qa", split)) for split in ("even", "odd")) == len(answers) == 817
    recent = [answers for file in ragtruth.answer_files()[1:] for answers in ragtruth.answers_in(file).values()]
    assert list(map(len, recent)) == [139] * 10


def test_ragtruths_records_are_read_field_by_field(real_data):
    real_data("ragtruth")
    records = ragtruth.labelled("data2txt", "all")
    fields = {
        passage.text
        for each in records
        for passage in each.example.passages
        if passage.id == "attributes.OutdoorSeating"
    }
    assert len(records) == 900
    assert fields == {f"attributes Outdoor Seating: {value}" for value in ("yes", "no", "unknown")}


def test_mtrag_has_its_tasks_ratings_and_the_known_agreement_of_ragas(real_data, cli):
    real_data("mtrag")
    valid, test = mtrag.load("valid"), mtrag.load("test")
    assert (len(valid), len({example.id for example in valid + test})) == (126, 507)
    kinds = Counter(example.fields["answerability"] for example in valid + test)
    assert kinds == {"answerable": 285, "partial": 47, "underspecified": 78, "unanswerable": 97}
    command = ["audit", "mtrag", "--rating", "faithfulness", "--metrics", "precision_k,column:name=rl_f", "--json"]
    found = cli(*command).json["ratings"]["faithfulness"]
    spearman = [own["response"]["spearman"]["value"] for own in found["metrics"].values()]
    assert (found["responses"], spearman) == (477, pytest.approx([0.63, 0.59], abs=0.015))


@pytest.mark.parametrize("name", [name for name in sources() if name.startswith("faithdial/")])
def test_a_faithdial_file_is_scored_with_field_alone_as_its_loader_reads_it(real_data, name):
    real_data("faithdial")
    path = require(name)
    knowledge, history, response, *_ = path.read_text(encoding="utf-8-sig").split("\n")[0].split(",")
    fields = {"knowledge": knowledge, "context": history, "response": response}
    frame = kbrr.score(path, fields=fields, metrics="precision_k").per_example(with_texts=True)
    loaded = {(each.example.knowledge_text, each.response) for each in faithdial.audited("all")}
    pairs = list(zip(frame["knowledge"], frame["response"], strict=True))
    assert 190 < len(pairs) < 220 and fmean(pair in loaded for pair in pairs) > 0.97
