import functools
import json
import os
import shutil
import sys
import threading
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from kbrr.locations import data_home
from kbrr.specs import registry
from tests.fake_endpoint import KEY, Fake

REAL_DATA = data_home()
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
if "PYTEST_XDIST_WORKER" in os.environ:
    # Thread pools of several workers would fight over the same cores.
    os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    """No test writes to the user's data folder or working directory, or downloads a dataset."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KBRR_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("KBRR_DEBUG", raising=False)


@pytest.fixture
def real_data(tmp_path):
    """Call it with the datasets that a test needs. They appear in the test's data folder."""

    def link(*names):
        (tmp_path / "data").mkdir(exist_ok=True)
        for name in names:
            if not (REAL_DATA / name).is_dir():
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not in {REAL_DATA}")
            (tmp_path / "data" / name).symlink_to(REAL_DATA / name)
        return tmp_path / "data"

    return link


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not strict JSON"))

    def refused(self, *phrases, code=2):
        """The command ended with one line that gives the cause, and printed no result."""
        assert (self.code, self.out) == (code, ""), self.err
        [message] = [line for line in self.err.splitlines() if line.startswith("Error")]
        assert self.err.strip().endswith(message)
        assert all(phrase in message for phrase in phrases), message
        return True


@pytest.fixture
def cli(capsys, monkeypatch):
    from kbrr.cli import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["kbrr", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def tiny_bart(tmp_path_factory):
    """A random BART with the real tokenizer. Its replies depend on the input, and end at varied lengths."""
    import torch
    from transformers import AutoTokenizer, BartConfig, BartForConditionalGeneration

    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 32}
    both = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    model = BartForConditionalGeneration(BartConfig(d_model=32, init_std=0.6, **both))
    model.final_logits_bias[0, 2000:] = -30
    model.final_logits_bias[0, 2] = 9
    folder = tmp_path_factory.mktemp("tiny-bart")
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained("facebook/bart-base").save_pretrained(folder)
    return folder


@pytest.fixture
def tiny_task(tiny_bart):
    """The demo task on the tiny model, with lexical metrics."""
    path = Path("tiny.toml")
    path.write_text(
        f'extends = "demo"\nmodel = "{tiny_bart}"\nmetrics = ["rouge1_k", "length"]\ndecoding.max_tokens = 12\n'
    )
    return path


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A real HTTP server on loopback that stands in for GitHub. Call the fixture to publish a file."""
    root = tmp_path / "mirror"

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=root))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("KBRR_MIRROR", f"http://127.0.0.1:{server.server_port}")

    def publish(address, content):
        (root / address).parent.mkdir(parents=True, exist_ok=True)
        (root / address).write_bytes(content)

    yield publish
    server.shutdown()
    server.server_close()


@pytest.fixture
def install(monkeypatch):
    """Call it with a kind and classes by name, in place of a package with those entry points."""
    built_in, added = registry.installed, {}
    monkeypatch.setattr(registry, "installed", lambda kind: built_in(kind) | added.get(kind, {}))

    def add(kind, **classes):
        added[kind] = {
            name: EntryPoint(name, f"{each.__module__}:{each.__name__}", kind) for name, each in classes.items()
        }

    return add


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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
