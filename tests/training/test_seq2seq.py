import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from kbrr import InputError
from kbrr.data.corpora import examples_fingerprint, load_split
from kbrr.locations import BASELINES
from kbrr.specs.loading import load_task
from kbrr.specs.schema import Recipe
from kbrr.training import loop
from kbrr.training.batch_shapes import batch_shapes
from kbrr.training.seq2seq import _BucketTrainer, training_examples


@pytest.fixture
def trainable(tiny_task, tiny_bart):
    recipe = f'base = "{tiny_bart}", learning_rate = 0.01, epochs = 2, batch_size = 10'
    Path("learn.toml").write_text(
        f'extends = "{tiny_task}"\ncorpus.train_split = "test"\ncorpus.valid_split = "test"\n'
        f"recipes.full = {{ {recipe} }}\nrecipes.lora = {{ {recipe}, lora = {{ rank = 2, alpha = 4 }} }}\n"
    )
    return "learn.toml"


def card_of(folder):
    return json.loads(Path(folder, "card.json").read_text())


@pytest.mark.parametrize("recipe", ["full", "lora"])
def test_training_lowers_the_loss_and_gives_a_model_that_runs(cli, trainable, recipe):
    cli("train", trainable, "--recipe", recipe, "--epochs", 0.25, "--out", "barely")
    folder = cli("train", trainable, "--recipe", recipe).out.strip()

    card = card_of(folder)
    assert card["results"]["valid_loss"] < card_of("barely")["results"]["valid_loss"]
    assert card["settings"]["data"]["fingerprint"] == examples_fingerprint(load_split(load_task("demo")))
    assert (card["format"], card["results"]["steps"], card["settings"]["recipe"]["learning_rate"]) == (1, 8, 0.01)
    assert "already trained" in cli("train", trainable, "--recipe", recipe).err
    assert cli("train", trainable, "--recipe", recipe, "--epochs", 3).refused("recipe.epochs is 2.0 there and 3.0 here")
    assert "unbiased" in cli("bench", "run", trainable, "--model", folder, "--limit", 2, "--json").json["systems"]


@pytest.mark.parametrize("recipe", ["full", "lora"])
def test_interrupted_training_ends_with_the_same_weights(cli, trainable, recipe, monkeypatch):
    command = ["train", trainable, "--recipe", recipe, "--out"]
    cli(*command, "whole")
    on_save = loop._Checkpoints.on_save

    def stop_inside_the_sixth_save(self, args, state, control, **rest):
        if state.global_step == 6:
            raise KeyboardInterrupt
        on_save(self, args, state, control, **rest)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(loop._Checkpoints, "on_save", stop_inside_the_sixth_save)
        assert cli(*command, "stopped").code != 0
    assert cli("bench", "run", trainable, "--model", "stopped").refused("no finished model")

    assert "Resuming from checkpoint-5" in cli(*command, "stopped").err
    [stopped], [whole] = (map(load_file, Path(name).glob("*.safetensors")) for name in ("stopped", "whole"))
    torch.testing.assert_close(stopped, whole, rtol=0, atol=0)


def test_two_processes_train_as_one_does(cli, trainable):
    with Path(trainable).open("a") as spec:
        spec.write('[recipes.whole]\nbase = "x"\n')
        spec.write("learning_rate = 0.01\nepochs = 2\nbatch_size = 40\ndropout = false\n")
    command = ["train", trainable, "--recipe", "whole", "--base", load_task(trainable).model, "--out"]
    cli(*command, "one")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    launch = [
        "launch",
        "--multi_gpu",
        "--num_processes",
        "2",
        "--main_process_ip",
        "127.0.0.1",
        "--main_process_port",
        port,
    ]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    accelerate = Path(sys.executable).with_name("accelerate")

    done = subprocess.run(
        [accelerate, *launch, "-m", "kbrr", *command, "two"], env=environment, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    one, two = card_of("one")["results"], card_of("two")["results"]
    assert (one["batch_size_per_device"], two["batch_size_per_device"], two["steps"]) == (40, 20, 2)
    assert two["valid_loss"] == pytest.approx(one["valid_loss"], rel=1e-2)


def test_training_never_writes_into_somebody_elses_folder(cli, trainable):
    assert cli("train", trainable, "--out", ".").refused("holds other files")


def test_the_shipped_adapter_is_small_and_comes_from_the_bundled_recipe():
    folder, task = BASELINES / "topical-chat-lora", load_task("topical-chat-open")
    weights, settings = folder / "adapter_model.safetensors", card_of(folder)["settings"]
    assert weights.stat().st_size < 5_000_000
    assert {tensor.dtype for tensor in load_file(weights).values()} == {torch.float16}
    assert settings["recipe"].items() <= task.recipes["lora"].model_dump(mode="json").items()
    assert settings["data"]["split"] == "train"


def test_the_shipped_adapters_fingerprint_is_that_of_the_training_split(real_data):
    real_data("topical-chat", "begin")
    task = load_task("topical-chat-open")
    if len(load_split(task, "train")) == 145_238:
        pytest.skip("The adapter was trained on a part of the training file, and this is the whole.")
    expected = examples_fingerprint(training_examples(task, task.recipes["lora"]))
    assert card_of(BASELINES / "topical-chat-lora")["settings"]["data"]["fingerprint"] == expected


@given(st.integers(1, 64), st.integers(1, 8), st.integers(1, 8))
def test_every_batch_shape_has_the_recipes_whole_batch(batch_size, accumulation, processes):
    recipe = Recipe(base="x", learning_rate=1, epochs=1, batch_size=batch_size, accumulation=accumulation)
    if batch_size * accumulation % processes:
        with pytest.raises(InputError, match="numbers of processes"):
            batch_shapes(recipe, processes)
        return
    shapes = batch_shapes(recipe, processes)
    assert {size * parts * processes for size, parts in shapes} == {batch_size * accumulation}
    assert shapes[0].per_device <= batch_size and shapes[-1].per_device == 1


def test_training_that_runs_out_of_memory_keeps_its_batch_size(cli, trainable, monkeypatch):
    compute_loss = _BucketTrainer.compute_loss

    def with_little_memory(self, model, inputs, *arguments, **settings):
        if len(inputs["tokens"]) > 3:
            raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")
        return compute_loss(self, model, inputs, *arguments, **settings)

    monkeypatch.setattr(_BucketTrainer, "compute_loss", with_little_memory)
    assert "does not fit in memory" in cli("train", trainable, "--out", "small").err
    results = card_of("small")["results"]
    assert (results["batch_size_per_device"], results["accumulation"], results["steps"]) == (2, 5, 8)
