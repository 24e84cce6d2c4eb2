"""The generator and the judge against `transformers serve` on loopback."""

import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

import kbrr
from tests.conftest import CHAT_MODEL
from tests.helpers import write_jsonl


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    log_path = tmp_path_factory.mktemp("server") / "server.log"
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        CHAT_MODEL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with log_path.open("w") as log:
        server = subprocess.Popen([*command, "--device", "cpu"], stdout=log, stderr=log)
    try:
        for _ in range(900):
            assert server.poll() is None, log_path.read_text()
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                break
            except OSError:
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def real_server(address, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


def test_a_real_server_answers_and_its_tokens_are_counted(real_server):
    Path("served.toml").write_text('generator = "openai"\nsettings = { max_tokens = 8, concurrency = 1 }\n')
    result = kbrr.run("demo", "served.toml", model=CHAT_MODEL, limit=2, seeds=1, metrics="length").to_dict()
    assert result["responses"]["served"].items() >= {"answered": 2, "empty": 0}.items()
    assert result["responses"]["served"]["cut"] > 0
    assert result["tokens"]["served"]["prompt_tokens"] > 200
    assert 1 <= result["systems"]["served"]["length"]["value"] <= 8


def test_a_real_server_whose_model_is_too_small_to_judge_supports_nothing(real_server, cli):
    write_jsonl("a.jsonl", [{"knowledge": "The gym is new.", "response": "Dogs stay free."}])
    result = cli("check", "a.jsonl", "--checker", f"judge:model={CHAT_MODEL}:max_tokens=12:concurrency=1", "--json")
    assert [claim["verdict"] for claim in result.json["claims"]] == ["unchecked"]
    assert "requests: 2. Tokens: " in result.err and "Tokens: 0 in" not in result.err
