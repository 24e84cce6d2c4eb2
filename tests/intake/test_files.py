"""A file as people really save it gives the same scores as a clean one."""

import csv
import gzip
import io
import json
import tracemalloc
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kbrr
from kbrr.data.reading.tables import csv_rows
from tests.helpers import write_jsonl

ROWS = [
    {"id": 1, "knowledge": "The café opens at 7; it's small.", "response": 'Our café, "small", opens at 7.'},
    {"id": 2, "knowledge": "Parking costs €5.\nDogs are welcome.", "response": "Dogs park\nfor €5 – welcome!"},
    {"id": 3, "knowledge": "None of the rooms face north.", "response": "None"},
]


def scores(responses, **settings):
    report = kbrr.score(responses, metrics="chrf_k,rouge1_k,length", **settings)
    [own] = report.systems.values()
    return [(each.value, each.n) for each in own.values()]


def table(rows=ROWS, header=None, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header or list(rows[0]), *(row.values() for row in rows)])
    return text.getvalue()


def lines(rows=ROWS):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


SAVED = {
    "bom.jsonl": lines().encode("utf-8-sig"),
    "crlf.jsonl": lines().replace("\n", "\r\n\r\n").encode(),
    "utf16.jsonl": lines().encode("utf-16"),
    "no-ending.jsonl": lines().strip().encode(),
    "packed.jsonl.gz": gzip.compress(lines().encode()),
    "decomposed.jsonl": lines().replace("é", "e\u0301").encode(),
    "lines.json": lines().encode(),
    "lines.txt": lines().encode(),
    "array.json": json.dumps(ROWS, indent=2).encode(),
    "array.jsonl": json.dumps(ROWS).encode(),
    "wrapped.json": json.dumps({"data": ROWS}).encode(),
    "usual-names.jsonl": lines().replace('"response"', '"Prediction"').replace('"id"', '"example_id"').encode(),
    "plain.csv": table().encode(),
    "windows.csv": table(delimiter=";").encode("cp1252"),
    "excel.txt": table(delimiter="\t").encode("utf-16"),
    "title.csv": ("Responses, spring\r\n\r\n" + table(header=[" ID", "Knowledge ", "RESPONSE"]) + ",,\r\n").encode(),
    "hint.csv": ("sep=;\n" + table(delimiter=";", quoting=csv.QUOTE_ALL)).encode("utf-8-sig"),
    "total.csv": (table() + "Total,,12.5\n").encode(),
    "fenced.tsv": f"```tsv\n{table(delimiter=chr(9))}```\n".encode(),
    "joined.csv": (table(ROWS[:1]) + table(ROWS[1:])).encode(),
    "tabs.tsv": table(delimiter="\t").encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_scores_like_a_clean_one(name):
    Path(name).write_bytes(SAVED[name])
    assert scores(name) == scores(ROWS)


def test_a_workbook_and_a_data_frame_score_like_a_clean_file():
    frame = pd.DataFrame(ROWS)
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"notes": ["draft"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Replies", startrow=2)
    assert scores("book.xlsx") == scores(frame) == scores(frame.set_index("id")) == scores(ROWS)


def test_lists_and_sections_survive_a_trip_through_csv():
    rows = [
        {"id": 1, "knowledge": {"a": "big pool", "b": "it's free"}, "reference": ["no", "a pool"], "response": "a pool"}
    ]
    pd.DataFrame(rows).to_csv("frame.csv")
    assert scores("frame.csv") == scores(rows)
    assert kbrr.score("frame.csv", metrics="f1_tg")["frame"]["f1_tg"].value == 100


def test_quotation_marks_in_an_unquoted_tsv_are_text():
    Path("a.tsv").write_text('id\tknowledge\tresponse\n1\tpool\t"Big pool\n2\tspa\tnice spa"\n3\tgym\t"Yes" a gym\n')
    assert list(kbrr.score("a.tsv").per_example()["response"]) == ['"Big pool', 'nice spa"', '"Yes" a gym']


@given(st.lists(st.text("ab\"',;\t\n é", min_size=1).map(lambda text: f"x{text}"), min_size=1), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(texts, delimiter):
    rows = [{"id": str(number), "response": text} for number, text in enumerate(texts)]
    Path("any.csv").write_bytes(table(rows, delimiter=delimiter).encode())
    assert [row.content for row in csv_rows(Path("any.csv"), {"id", "response"}.__contains__)] == rows


@pytest.mark.parametrize("name", ["one.jsonl", "one.txt"])
def test_a_unicode_line_separator_does_not_split_a_row(name):
    reply = "big\u2028pool\x85here\x0c!"
    Path("knowledge.txt").write_text("big pool\n")
    Path(name).write_text(reply if name == "one.txt" else lines([{"id": 1, "response": reply}]), encoding="utf-8")
    assert list(kbrr.score(name, knowledge="knowledge.txt").per_example()["response"]) == [reply]


def test_half_an_emoji_does_not_stop_a_run(cli):
    write_jsonl("cut.jsonl", [{"id": 1, "knowledge": "pool", "response": "pool \ud83d", "note": "\ud83d"}])
    assert cli("score", "cut.jsonl", "--json").json["systems"]["cut"]["recall_k"]["value"] == 100


GOOD = json.dumps(ROWS[0]) + "\n"
BROKEN = [
    ("a.jsonl", GOOD + "\n{not json}\n", ["a.jsonl, line 3", "not valid JSON"]),
    ("a.jsonl", '{"id": 1,\n' + GOOD, ["a.jsonl, line"]),
    ("a.jsonl", GOOD + '{"id": 2, "knowledge": "k", "resp', ["line 2"]),
    ("a.jsonl", GOOD + "[1, 2]\n", ["line 2", "expected an object"]),
    ("a.jsonl", GOOD + '{"id": 2, "knowledge": "k", "response": {"a": 1}}', ["line 2", "not text"]),
    ("a.jsonl", GOOD + '{"id": 2, "response": "a"}', ["line 2", "no knowledge"]),
    ("a.jsonl", GOOD + '{"knowledge": "k", "response": "a"}', ["line 2", "no id"]),
    ("a.jsonl", GOOD + '{"id": 2, "knowledge": "k", "response": "a", "seed": "x"}', ["line 2", "whole number"]),
    ("a.jsonl", GOOD + GOOD, ["line 2", "duplicate ids '1'", "line 1"]),
    ("a.jsonl", GOOD + '{"id": ' + "[" * 100_000 + "]" * 100_000 + "}", ["line 2", "nested"]),
    ("a.jsonl", GOOD + '{"id": 2, "x": ' + "[" * 60 + "]" * 60 + "}", ["line 2", "nested more than 50"]),
    ("a.jsonl", GOOD + json.dumps(ROWS[1] | {"response": "x" * 100_001}), ["line 2", "100,000 characters"]),
    ("a.jsonl", GOOD + json.dumps(ROWS[1] | {"knowledge": "x" * 2_000_001}), ["line 2", "2,000,000 characters"]),
    ("a.jsonl", '{"id": 1, "knowledge": "k", "text": "a"}', ["'text'", "--field response=COLUMN"]),
    ("a.jsonl", '{"id": 1, "knowledge": "k", "output": "a", "answer": "b"}', ["could be the response"]),
    ("a.jsonl", '{"id": 1, "response": "a"}', ["no knowledge or reference", "--task"]),
    ("a.jsonl", "", ["no responses"]),
    ("a.csv", 'id,knowledge,response\n1,k,"a\nb"\n2,k,a, b\n', ["line 4", "4 cells under 3"]),
    ("a.csv", 'id,knowledge,response\n1,k,"open\n2,k,a\n', ["line 2", "quotation"]),
    ("a.csv", "id,knowledge,response,response\n1,k,a,b\n", ["occurs twice"]),
    ("a.txt", "a reply\0\0 of a program\n", ["line 1", "Save the file as UTF-8"]),
    ("a.xlsx", "not a workbook", ["Cannot read a.xlsx"]),
    ("a.pkl", "", ["does not read .pkl"]),
]


@pytest.mark.parametrize(("name", "content", "phrases"), BROKEN, ids=[phrases[-1] for *_, phrases in BROKEN])
def test_a_broken_file_is_refused_with_its_place_and_cause(cli, name, content, phrases):
    Path(name).write_text(content)
    assert cli("score", name).refused(*phrases)
    assert not Path("runs").exists()


def test_other_field_names_can_be_given(cli):
    write_jsonl("a.jsonl", [{"key": 1, "notes": "big pool", "response": "gold", "result": {"text": "big pool"}}])
    named = ["--field", "response=result.text", "--field", "knowledge=notes", "--field", "id=key"]
    assert cli("score", "a.jsonl", *named, "--json").json["systems"]["a"]["rouge1_k"]["value"] == 100
    assert cli("score", "a.jsonl", *named, "--field", "group=hotel").refused("no column 'hotel'")


@pytest.mark.parametrize("name", ["cell.csv.gz", "rows.jsonl.gz", "array.json.gz", "cell.xlsx"])
def test_a_compressed_file_that_expands_past_the_limits_is_refused_in_little_memory(name):
    block = b"{}\n" * 300_000 if name.startswith("rows") else b"a" * 1_000_000
    if name.endswith(".gz"):
        with gzip.open(name, "wb") as file:
            file.write(b'[{"response": "' if name.startswith("array") else b"knowledge,response\nsauna,")
            file.writelines([block] * 60)
    else:
        pd.DataFrame({"knowledge": ["sauna"], "response": ["HERE"]}).to_excel("small.xlsx", index=False)
        with zipfile.ZipFile("small.xlsx") as old, zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as new:
            for part in old.namelist():
                new.writestr(part, old.read(part).replace(b"HERE", block * 60))
    kbrr.score(ROWS, metrics="length")  # So that no import is measured.
    tracemalloc.start()
    with pytest.raises(kbrr.InputError, match=r"2,000,000 characters|expands to more than"):
        kbrr.score(name)
    assert tracemalloc.get_traced_memory()[1] < 15_000_000
    tracemalloc.stop()
