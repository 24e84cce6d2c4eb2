import json
from pathlib import Path

import pytest

import kbrr
from tests.helpers import write_jsonl


@pytest.fixture
def examples():
    return write_jsonl("examples.jsonl", [{"id": number, "knowledge": "a big pool"} for number in range(1, 7)])


def outcomes(path, examples, **settings):
    frame = kbrr.score(path, examples=examples, missing="empty", metrics="length", **settings).per_example()
    return list(zip(frame["response"], frame["status"], strict=True))


def openai(number, body, status=200):
    return {
        "id": "batch_req",
        "custom_id": str(number),
        "response": {"status_code": status, "body": body},
        "error": None,
    }


def chat(content, ending="stop", **message):
    return {"choices": [{"message": {"content": content, **message}, "finish_reason": ending}]}


def test_openai_chat_results_keep_failed_refused_cut_and_empty_apart(examples, cli):
    lines = [
        openai(1, chat("a pool")),
        openai(2, chat("a po", "length")),
        openai(3, chat(None, refusal="I can't help")),
        openai(4, chat("")),
        openai(5, {"error": {"message": "Rate limit"}}, status=429),
        {"custom_id": "6", "response": None, "error": {"code": "batch_expired", "message": "expired"}},
    ]
    path = write_jsonl("batch.jsonl", lines[::-1])
    assert outcomes(path, examples) == [
        *[("a pool", "ok"), ("a po", "cut"), ("", "refused")],
        *[("", "empty"), ("", "failed"), ("", "failed")],
    ]
    assert cli("score", path, "--examples", examples).refused("2 missing or failed", "'5', '6'", "Rate limit")


def test_a_retry_replaces_a_failure_and_null_content_is_one(examples):
    lines = [openai(1, {}, 500), openai(2, chat(None)), openai(1, chat("again"))]
    assert outcomes(write_jsonl("batch.jsonl", lines), examples)[:2] == [("again", "ok"), ("", "failed")]


def test_openai_responses_api_results(examples):
    def body(part, **rest):
        return {"output": [{"type": "reasoning", "summary": []}, {"type": "message", "content": [part]}], **rest}

    text = {"type": "output_text", "text": "a pool"}
    lines = [
        openai(1, body(text, status="completed", error=None)),
        openai(2, body(text, status="incomplete", incomplete_details={"reason": "max_output_tokens"})),
        openai(3, body({"type": "refusal", "refusal": "No"})),
    ]
    assert outcomes(write_jsonl("b.jsonl", lines), examples)[:3] == [
        ("a pool", "ok"),
        ("a pool", "cut"),
        ("", "refused"),
    ]


def test_anthropic_results(examples):
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "a "}, {"type": "text", "text": "pool"}]
    results = [
        {"type": "succeeded", "message": {"content": blocks, "stop_reason": stop}}
        for stop in ("end_turn", "max_tokens", "refusal")
    ]
    results += [{"type": kind} for kind in ("errored", "canceled", "expired")]
    path = write_jsonl("b.jsonl", [{"custom_id": str(n), "result": each} for n, each in enumerate(results, start=1)])
    assert outcomes(path, examples) == [("a pool", "ok"), ("a pool", "cut"), ("", "refused"), *[("", "failed")] * 3]


def test_lm_eval_logs_are_read_through_one_filter(cli):
    document = {"knowledge": "a big pool", "answer": "gold", "question": "Pool?"}
    samples = [
        {
            "doc_id": number,
            "doc": document,
            "target": "a pool",
            "resps": [["raw"]],
            "filtered_resps": [text],
            "filter": name,
        }
        for name, text in [("strict", "a pool"), ("loose", "no")]
        for number in range(3)
    ]
    write_jsonl("samples.jsonl", samples)
    assert cli("score", "samples.jsonl").refused("once per filter", "--filter strict")
    scores = cli("score", "samples.jsonl", "--filter", "strict", "--json").json["systems"]["samples"]
    assert (scores["chrf_tg"]["value"], scores["chrf_tg"]["n"], scores["precision_k"]["value"]) == (100, 3, 100)


def test_numeric_and_text_ids_match_in_any_order():
    examples = write_jsonl(
        "e.jsonl", [{"id": "1", "knowledge": "one"}, {"id": 2, "knowledge": "two"}, {"id": "03", "knowledge": "three"}]
    )
    rows = [{"id": "03", "response": "three"}, {"id": " 2", "response": "two"}, {"id": 1.0, "response": "one"}]
    assert kbrr.score(rows, examples=examples, metrics="f1_k")["system"]["f1_k"].value == 100


def test_unknown_ids_are_refused_unless_ignored(examples, cli):
    write_jsonl("a.jsonl", [{"id": number, "response": "pool"} for number in range(1, 15)])
    command = ["score", "a.jsonl", "--examples", examples, "--json"]
    assert cli(*command).refused("line 7", "'7', '8', '9', '10', '11' and 3 more", "--ignore-unknown")
    assert "ignored 8 responses to unknown ids" in cli(*command, "--ignore-unknown").err


def test_line_aligned_text_must_have_one_line_per_example(cli):
    Path("knowledge.txt").write_text("a pool\na spa\na gym\n\n")
    Path("first.txt").write_text("pool\nno\ngym\n")
    Path("second.txt").write_text("\nspa\n\n")
    command = [
        "score",
        "out.txt",
        "--knowledge",
        "knowledge.txt",
        "--reference",
        "first.txt",
        "--reference",
        "second.txt",
    ]
    for text, value in [
        ("pool\nspa\ngym", 100),
        ("pool\r\n\r\nspa\r\n\r\ngym\r\n\r\n", 100),
        ("pool\n\ngym\n", 200 / 3),
    ]:
        Path("out.txt").write_bytes(text.encode())
        assert cli(*command, "--json").json["systems"]["out"]["rougeL_tg"]["value"] == pytest.approx(value)
    Path("out.txt").write_text("pool\nspa\ngym\nmore\n")
    assert cli(*command).refused("4 responses for 3 examples")


def test_transposed_references_are_refused():
    with pytest.raises(kbrr.InputError, match="3 responses for 1 example"):
        kbrr.score(["a", "b", "c"], references=[["a", "b", "c"]])


def test_files_that_disagree_about_an_example_are_refused(cli):
    write_jsonl("a.jsonl", [{"id": 1, "reference": "pool", "response": "x"}])
    write_jsonl("b.jsonl", [{"id": 1, "reference": "spa", "response": "x"}])
    assert cli("score", "a.jsonl", "b.jsonl").refused("b.jsonl, line 1", "another reference than at a.jsonl, line 1")


def test_files_with_no_ids_whose_rows_may_be_out_of_step_are_refused(cli):
    write_jsonl("a.jsonl", [{"knowledge": "pool", "response": "x"}])
    write_jsonl("b.jsonl", [{"knowledge": "spa", "response": "x"}])
    assert cli("score", "a.jsonl", "b.jsonl").refused("b.jsonl, line 1", "another knowledge than at a.jsonl, line 1")


def test_files_with_one_stem_stay_two_systems(cli):
    for folder in "ab":
        write_jsonl(f"{folder}/out.jsonl", [{"id": 1, "knowledge": "pool", "response": folder}])
    assert list(cli("score", "a/out.jsonl", "b/out.jsonl", "--json").json["systems"]) == ["a/out", "b/out"]


def test_an_export_with_responses_scores_as_the_task_does(cli):
    exported = [json.loads(line) for line in cli("data", "export", "demo").out.splitlines()]
    write_jsonl("human.jsonl", [row | {"response": row["context"][-1]} for row in exported])
    command = ["score", "human.jsonl", "--metrics", "bleu_k,chrf_tg,f1_src", "--json"]
    alone, joined = cli(*command).json["systems"], cli(*command, "--task", "demo").json["systems"]
    assert alone["human"] == joined["human"]
    assert list(joined) == ["human", "human (reference)", "copy", "generic"]
