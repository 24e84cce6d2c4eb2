"""A real two-node Ray cluster on loopback, with usage statistics and the dashboard off."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from kbrr.models.sources import resolve
from kbrr.runs.ray_cluster import _packed, _unpacked, private_head_environment
from tests.helpers import read_jsonl

LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
TOKEN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
CLUSTER = """
import os, sys
from ray.cluster_utils import Cluster
cluster = Cluster()
cluster.add_node(num_cpus=1, include_dashboard=False, object_store_memory=200_000_000)
cluster.add_node(num_cpus=1, object_store_memory=200_000_000)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""
PLUGIN = """
import os, signal, time
import ray

class Mortal:
    def __init__(self):
        self.marker, self.loaded_at = os.path.abspath("killed"), None

    def generate(self, requests):
        self.loaded_at = self.loaded_at or time.time_ns()
        time.sleep(0.2)
        for request in requests:
            if request.example.id == "demo-20" and not os.path.exists(self.marker):
                open(self.marker, "w").close()
                os.kill(os.getpid(), signal.SIGKILL)
            node = ray.get_runtime_context().get_node_id()
            text = f"{request.example.id} {request.seed}"
            yield request.answer(text, node=node, pid=os.getpid(), load=self.loaded_at)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its nodes have another working folder, home and data folder than the driver."""
    folder = tmp_path_factory.mktemp("cluster")
    environment = os.environ | LOOPBACK | TOKEN | private_head_environment() | {"KBRR_DATA": str(folder)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], env=environment, cwd=folder, **pipes) as nodes:
        address = nodes.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield address


def start(*arguments):
    command = [sys.executable, "-m", "kbrr", *map(str, arguments), "--json"]
    return subprocess.Popen(
        command,
        env=os.environ | ({} if "local" in arguments else LOOPBACK | TOKEN),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def result_of(process):
    try:
        out, err = process.communicate(timeout=120)
    finally:
        process.kill()
    assert process.returncode == 0, err
    return json.loads(out)


def test_results_on_a_cluster_equal_those_of_one_process(cluster, tiny_task, cli):
    Path("exact.toml").write_text(
        'generator = "seq2seq"\nsettings.precision = "float64"\nsweep."bias.knowledge" = [1, 5]\n'
    )
    command = ["bench", "run", tiny_task, "--system", "exact.toml", "--metrics", "rouge1_k,chrf_tg,self_bleu", "--out"]
    alone = cli(*command, "alone", "--json").json
    process, log = start(*command, "spread", "--ray", cluster), Path("spread/responses.jsonl")
    assert result_of(process) == alone
    assert sorted(log.read_text().split("\n")) == sorted(Path("alone/responses.jsonl").read_text().split("\n"))


def test_a_killed_worker_loses_and_doubles_nothing_and_each_loads_once(cluster):
    Path("mortal.py").write_text(PLUGIN)
    result_of(
        start("bench", "run", "--system", "mortal.py:Mortal", "--metrics", "length", "--out", "run", "--ray", cluster)
    )
    rows = [row for row in read_jsonl("run/responses.jsonl") if row["system"] == "Mortal"]
    assert Path("killed").exists()
    assert Counter(row["response"] for row in rows) == {
        f"demo-{n:02} {seed}": 1 for n in range(1, 41) for seed in (0, 1)
    }
    details = [row["details"] for row in rows]
    assert len({each["node"] for each in details}) == 2
    assert len({each["load"] for each in details}) == len({each["pid"] for each in details})


def test_a_model_folder_travels_to_the_worker(tiny_bart, tmp_path):
    packed = _packed(resolve(str(shutil.copytree(tiny_bart, tmp_path / "model"))))
    shutil.rmtree(tmp_path / "model")
    arrived = _unpacked(packed)
    assert resolve(arrived.location).identity == arrived.identity == resolve(str(tiny_bart)).identity


def test_a_local_cluster_scores_as_one_process_does(cli):
    command = ["bench", "run", "--system", "human", "--metrics", "bleu_k", "--out"]
    assert result_of(start(*command, "spread", "--ray", "local")) == cli(*command, "alone", "--json").json


def test_a_cluster_that_is_down_is_reported():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        process = start(
            "bench", "run", "--system", "human", "--metrics", "length", "--ray", f"127.0.0.1:{closed.getsockname()[1]}"
        )
        assert "Cannot reach Ray" in process.communicate()[1] and process.returncode == 2


def test_claims_are_checked_on_a_cluster_as_in_one_process(cluster, cli):
    Path("a.jsonl").write_text('{"knowledge": "The pool is heated.", "response": "The pool is cold."}\n')
    [spread], [alone] = (
        row["claims"]
        for row in (result_of(start("check", "a.jsonl", "--ray", cluster)), cli("check", "a.jsonl", "--json").json)
    )
    assert spread == alone | {"support": pytest.approx(alone["support"], abs=1e-4)}
