"""The `openai` generator against a fake on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.helpers import read_jsonl, write_jsonl

KEY = "sk-test-0123456789abcdef"


def chat(content, ending="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": ending}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 3}}


def error(status, code="error", message="No"):
    return status, {"error": {"code": code, "type": code, "message": message}}


class Fake(ThreadingHTTPServer):
    """Gives the scripted answers in order, and then ordinary ones."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.seen, self.lock = [], [], threading.Lock()
        self.open = self.most_open = 0
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def handle_error(self, *_):
        """A client that timed out has hung up."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        fake = self.server
        with fake.lock:
            fake.seen.append((str(self.headers), json.loads(self.rfile.read(int(self.headers["content-length"])))))
            answer = fake.script.pop(0) if fake.script else chat("A fine reply")
            fake.open += 1
            fake.most_open = max(fake.most_open, fake.open)
        status, body = answer() if callable(answer) else answer
        with fake.lock:
            fake.open -= 1
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.send_header("location", getattr(fake, "redirect", ""))
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def start_fake():
    started = []

    def start():
        started.append(Fake())
        threading.Thread(target=started[-1].serve_forever, args=[0.01], daemon=True).start()
        return started[-1]

    yield start
    for server in started:
        server.shutdown()
        server.server_close()


@pytest.fixture
def fake(start_fake, monkeypatch):
    server = start_fake()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return server


@pytest.fixture
def run(cli):
    def run(*arguments, **settings):
        lines = [f"settings.{name} = {json.dumps(value)}" for name, value in ({"concurrency": 1} | settings).items()]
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
    fake.script = [error(400, message=f"Bad key {KEY}"), chat(f"You sent {KEY}"), error(401, message=KEY)]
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
    from kbrr.generators.llm.endpoint import choose_endpoint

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
    assert sorted(json.dumps(each["body"]) for each in requests) == sorted(json.dumps(body) for _, body in fake.seen)

    answer = {"response": {"status_code": 200, "body": chat("A fine reply")[1]}, "error": None}
    write_jsonl("result.jsonl", [{"custom_id": each["custom_id"], **answer} for each in requests[::-1]])
    scored = cli("score", "result.jsonl", "--task", "demo", "--limit", 6, "--metrics", "f1_k", "--json").json
    assert scored["systems"]["result"] == direct["systems"]["openai-high"]
    assert cli("score", write_jsonl("requests.jsonl", requests), "--task", "demo").refused(
        "batch request, not its result"
    )
