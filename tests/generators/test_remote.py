"""The `openai` generator against a fake on loopback."""

import json
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from kbrr.analysis.findings import cut_prompts
from kbrr.records import Response
from tests.fake_endpoint import KEY, chat, error
from tests.helpers import read_jsonl, write_jsonl


@pytest.fixture
def run(cli):
    def run(*arguments, **settings):
        lines = [
            f"settings.{name.replace('__', '.')} = {json.dumps(value)}"
            for name, value in ({"concurrency": 1} | settings).items()
        ]
        Path("llm.toml").write_text("\n".join(['generator = "openai"', 'settings.model = "m"', *lines]))
        common = ["--limit", 6, "--seeds", 1, "--metrics", "length", "--out", "run", "--json"]
        return cli("bench", "run", "--system", "llm.toml", *common, *arguments)

    return run


def statuses():
    return [row["status"] for row in read_jsonl("run/responses.jsonl") if row["system"] == "llm"]


def test_kinds_of_reply_are_kept_apart_and_a_rerun_asks_only_for_the_failed(fake, run):
    fake.script = [chat("So", "length"), chat(None, refusal="No"), chat(""), chat(None), error(400, message="Too long")]
    assert run().refused("2 of 6 requests failed", "Repeat the command", code=1)
    assert statuses() == ["cut", "refused", "empty", "failed", "failed", "ok"]
    assert (
        run("--metrics", "length").json["responses"]["llm"].items()
        >= {"cut": 1, "refused": 1, "empty": 1, "missing": 0}.items()
    )
    assert [body for _, body in fake.seen[6:]] == [body for _, body in fake.seen[3:5]]
    assert run().json["tokens"] == {"llm": {"prompt_tokens": 60, "completion_tokens": 18}}
    assert len(fake.seen) == 8


def test_rate_limits_server_errors_and_time_outs_are_retried(fake, run):
    fake.script = [error(429, "rate_limit_exceeded"), error(500), error(503), lambda: time.sleep(2) or chat("Late")]
    assert run(timeout=1).json["systems"]["llm"]["length"]["value"] == 3
    assert (len(fake.seen), statuses()) == (10, ["ok"] * 6)


@pytest.mark.parametrize("answer", [error(500), (200, "<html>"), (200, {"choices": [1]})])
def test_a_request_that_keeps_failing_stops_no_other(fake, run, answer):
    fake.script = [answer]
    assert run("--missing", "skip", retries=0).json["systems"]["llm"]["length"]["n"] == 5


@pytest.mark.parametrize(
    ("answer", "phrase", "code"),
    [
        (error(429, "insufficient_quota"), "no quota", 1),
        (error(401), "OPENAI_API_KEY", 2),
        (error(404), "model's name", 2),
    ],
)
def test_a_fatal_answer_stops_at_once_and_keeps_what_was_paid_for(fake, run, answer, phrase, code):
    fake.script = [chat("One"), chat("Two"), answer]
    assert run().refused(phrase, code=code)
    assert (len(fake.seen), statuses()) == (3, ["ok", "ok"])


def test_concurrency_is_bounded_and_a_reply_is_saved_while_others_wait(fake, run):
    together = threading.Barrier(3, timeout=20)

    def when_the_others_are_saved():
        together.wait()
        deadline = time.monotonic() + 20
        while Path("run/responses.jsonl").read_text().count("\n") < 5 and time.monotonic() < deadline:
            time.sleep(0.01)
        return chat(f"Saved {len(statuses())}")

    fake.script = [when_the_others_are_saved, *[lambda: (together.wait(), chat("Hi"))[1]] * 2]
    assert run(concurrency=3).code == 0
    assert fake.most_open == 3
    assert read_jsonl("run/responses.jsonl")[5]["response"] == "Saved 5"


def test_the_key_reaches_the_server_and_no_file_or_message(fake, run):
    fake.script = [error(400, message=f"Bad key {KEY}"), chat(None, refusal=f"You sent {KEY}"), error(401, message=KEY)]
    results = [run(), run()]
    assert f"Bearer {KEY}" in fake.seen[0][0]
    assert not [result for result in results if KEY in result.out + result.err]
    assert not [path for path in Path().rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_a_spec_cannot_send_the_key_to_a_server_that_the_user_did_not_choose(fake, start_fake, run, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-secret")
    other = start_fake()
    assert run(base_url=other.url).code == 0
    assert len(other.seen) == 6 and not fake.seen
    assert KEY not in str(other.seen) and "org-secret" not in str(other.seen)


def test_a_redirect_is_not_followed(fake, start_fake, run):
    other = start_fake()
    fake.redirect, fake.script = f"{other.url}/chat/completions", [(307, {})]
    assert run().refused("1 of 6 requests failed", code=1)
    assert not other.seen


def test_a_spec_cannot_choose_a_remote_host():
    from kbrr import InputError
    from kbrr.models.chat.endpoint import choose_endpoint

    for url in ("https://models.invalid/v1", "http://localhost.invalid/v1", "http://localhost@models.invalid/v1"):
        with pytest.raises(InputError, match="OPENAI_BASE_URL"):
            choose_endpoint(url)


def test_a_server_that_is_down_stops_the_run(fake, run):
    fake.shutdown()
    fake.server_close()
    assert run(retries=0).refused("Cannot connect")


def test_changed_settings_are_not_answered_from_saved_replies(fake, run):
    run()
    assert run(temperature=0.2).refused("temperature is 1.0 there and 0.2 here")
    assert run("--model", "other").refused('model is "m" there and "other" here')
    assert run(concurrency=2).code == 0 and len(fake.seen) == 6


def test_a_batch_file_asks_what_the_generator_asks_and_its_result_scores(fake, cli):
    sample = ["--limit", 6, "--model", "m"]
    requests = [
        json.loads(line)
        for line in cli("data", "export", "demo", "--openai-batch", "openai-high", *sample).out.splitlines()
    ]
    direct = cli("bench", "run", "--system", "openai-high", *sample, "--seeds", 1, "--metrics", "f1_k", "--json").json
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", each["custom_id"]) for each in requests)
    assert sorted(json.dumps(each["body"]) for each in requests) == sorted(json.dumps(body) for _, body in fake.seen)

    answer = {"response": {"status_code": 200, "body": chat("A fine reply")[1]}, "error": None}
    write_jsonl("result.jsonl", [{"custom_id": each["custom_id"], **answer} for each in requests[::-1]])
    scored = cli("score", "result.jsonl", "--task", "demo", "--limit", 6, "--metrics", "f1_k", "--json").json
    assert scored["systems"]["result"] == direct["systems"]["openai-high"]
    assert cli("score", write_jsonl("requests.jsonl", requests), "--task", "demo").refused(
        "batch request, not its result"
    )


def saved():
    return [row for row in read_jsonl("run/responses.jsonl") if row["system"] == "llm"]


def test_ids_that_a_batch_api_would_refuse_are_replaced_and_still_join(fake, cli):
    rows = [{"id": name, "knowledge": f"fact {n}"} for n, name in enumerate(["a:1", "a_1", "猫", "x" * 65])]
    write_jsonl("own.jsonl", rows)
    Path("own.toml").write_text('extends = "demo"\ncorpus.files.test = "own.jsonl"\n')
    lines = cli("data", "export", "own.toml", "--openai-batch", "openai-high", "--model", "m").out.splitlines()
    ids = [json.loads(line)["custom_id"] for line in lines]
    assert len(set(ids)) == 4 and all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", each) for each in ids)
    results = [
        {"custom_id": each, "response": {"status_code": 200, "body": chat(f"fact {n}")[1]}}
        for n, each in enumerate(ids)
    ]
    scored = cli("score", write_jsonl("out.jsonl", results[::-1]), "--task", "own.toml", "--metrics", "f1_k", "--json")
    assert scored.json["systems"]["out"]["f1_k"]["value"] == 100


def test_reasoning_and_control_tokens_are_no_part_of_a_reply_and_are_kept_beside_it(fake, run):
    raw = ["<think>a b</think>Yes.", "a b</think>\nYes.", "Yes.<|im_end|><|eot_id|></s>", "<think>a b"]
    fake.script = [*map(chat, raw[:3]), chat(raw[3], "length"), chat(None, "length", reasoning_content="a b")]
    result = run().json
    assert [(row["response"], row["status"]) for row in saved()[:5]] == [("Yes.", "ok")] * 3 + [("", "cut")] * 2
    assert [row["details"]["raw"] for row in saved()[:4]] == raw
    assert "Replies that spent the token limit on reasoning: llm 2. Raise max_tokens." in result["notes"]


def test_only_a_known_good_ending_is_ok_and_a_filter_refuses(fake, run):
    endings = [chat("Half", ending) for ending in ("abort", None, "tool_calls", "content_filter")]
    fake.script = [*endings, error(400, "content_filter"), chat("Whole", "eos_token")]
    assert run().refused("3 of 6 requests failed", "'abort'", code=1)
    assert statuses() == ["failed", "failed", "failed", "refused", "refused", "ok"]
    assert run().code == 0 and len(fake.seen) == 9


def test_an_error_inside_a_200_is_retried_and_keeps_its_message(fake, run):
    fake.script = [(200, {"error": {"message": "The upstream host is busy.", "code": 429}})] * 2
    assert run(retries=1).refused("1 of 6 requests failed (The upstream host is busy.)", code=1)
    assert len(fake.seen) == 7


def test_a_key_that_is_a_common_word_stays_in_a_reply(fake, run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "anything")
    fake.script = [chat("Ask us if you need anything.")]
    run()
    assert saved()[0]["response"] == "Ask us if you need anything."


def test_any_field_can_be_left_out_or_renamed_and_azure_gets_its_version(fake, run):
    assert run(omit=["seed", "top_p"], rename__max_tokens="limit", api_version="2024-10-21").code == 0
    head, body = fake.seen[0]
    assert body.keys() == {"model", "temperature", "limit", "messages"}
    assert head.startswith("/v1/chat/completions?api-version=2024-10-21") and f"api-key: {KEY}" in head
    assert run(omit=["seed"], rename__max_tokens="limit", api_version="2024-10-21").refused("other settings")
    assert run(omit=["sead"]).refused("Did you mean 'seed'")


@pytest.mark.parametrize(
    ("answer", "sent", "phrases", "code"),
    [
        (error(400, message="Unsupported: seed"), 3, ["Unsupported: seed", "settings.omit"], 2),
        (error(402, message="No credit"), 1, ["No credit", "Add credit"], 1),
        ((*error(429, message="Daily limit"), "retry-after", "86400"), 1, ["24 hours", "Daily limit"], 1),
        (error(503, message="Down"), 10, ["10 requests in a row", "Down"], 1),
    ],
)
def test_a_failure_that_will_repeat_stops_the_run(fake, run, answer, sent, phrases, code):
    fake.script = [answer] * 40
    assert run("--limit", 40, retries=0).refused(*phrases, code=code)
    assert len(fake.seen) == sent


def test_a_few_bad_prompts_stop_nothing_and_can_be_skipped(fake, run):
    fake.script = [error(400, message="Over the maximum context length")] * 3 + [chat("One")] + [error(400)] * 2
    assert run().refused("5 of 6 requests failed", code=1)
    fake.script = [error(400)] * 5
    assert run("--missing", "skip").json["systems"]["llm"]["length"]["n"] == 1


def test_a_long_wait_is_explained(fake, run, monkeypatch):
    monkeypatch.setattr("kbrr.models.chat.client._WAIT_WORTH_A_NOTE", 0.05)
    fake.script = [(*error(429, message="Slow down"), "retry-after", "0.1")]
    assert re.search(r"Waiting \d+ s before asking .* again: Slow down", run().err)


def test_prompts_that_the_server_cut_are_counted(fake, run):
    def counted(tokens):
        return 200, chat("Fine")[1] | {"usage": {"prompt_tokens": tokens, "completion_tokens": 1}}

    fake.script = [counted(tokens) for tokens in (150, 151, 152, 153, 154, 20)]
    assert [note for note in run().json["notes"] if "the server cut prompts: llm 1." in note]
    sizes = [(300, 75), (17_000, 4096), (19_000, 4096), (24_000, 4096)]
    responses = [Response("a", "1", 0, "", details={"prompt_characters": c, "prompt_tokens": t}) for c, t in sizes]
    assert cut_prompts(SimpleNamespace(responses=responses)) == 3


def test_loopback_does_not_go_through_a_proxy(fake, start_fake, run, monkeypatch):
    proxy = start_fake()
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert run().code == 0
    assert (len(fake.seen), proxy.seen) == (6, [])


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_keeps_the_replies_under_way_and_a_second_one_stops_at_once(fake, presses):
    asked, may_answer = threading.Semaphore(0), threading.Event()
    fake.script = [lambda: (asked.release(), may_answer.wait(60), chat("Late"))[2]] * 2
    Path("llm.toml").write_text('generator = "openai"\nsettings = { model = "m", concurrency = 2 }\n')
    command = [
        sys.executable,
        "-m",
        "kbrr",
        "bench",
        "run",
        "--system",
        "llm.toml",
        "--metrics",
        "length",
        "--out",
        "run",
    ]

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal) as process:
        assert asked.acquire(timeout=60) and asked.acquire(timeout=60)
        process.send_signal(signal.SIGINT)
        assert any("Waiting for the replies under way (2)" in line for line in process.stderr)
        process.send_signal(signal.SIGINT) if presses == 2 else may_answer.set()
        assert process.wait(timeout=30) == 130
    may_answer.set()
    assert (len(fake.seen), statuses()) == (2, ["ok", "ok"] if presses == 1 else [])


def test_secrets_in_settings_reach_no_run_folder_or_board(fake, run, cli):
    fake.script = [error(400, message="Bad made-up-secret")]
    secrets = {"extra__api_key": "made-up-secret", "extra__hook": "https://u:made-up@example.com", "extra__n": 777123}
    assert run("--missing", "empty", **secrets).code == cli("leaderboard", "add", "run").code == 0
    assert fake.seen[0][1]["api_key"] == "made-up-secret"
    assert not [path for path in Path().glob("*/**/*.json*") if re.search(b"made-up|777123", path.read_bytes())]
    assert run(**secrets | {"extra__api_key": "another"}).refused("extra.api_key is")
