"""Spreads chunks of work over a Ray cluster. Only the driver writes the run folder, so no disk is shared."""

import atexit
import functools
import itertools
import os
import shutil
import socket
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from kbrr.errors import InputError, KbrrError, first_line
from kbrr.locations import data_home
from kbrr.models.sources import ModelSource, model_files
from kbrr.runs.workers import Chunk, Holder, Result, Workers
from kbrr.specs.code import FILE_MODULE_PREFIX

_CPUS_PER_WORKER = 8
_RETRIES = 5
_CHUNKS_AHEAD = 2
_CONNECT_SECONDS = 10

_held: dict[str, Any] = {}
"""In a worker: the object that it last worked with, whose model stays loaded."""


class RayWorkers:
    """It connects on first use, so a finished run needs no cluster."""

    def __init__(self, address: str) -> None:
        self._address, self._is_ours = address, False
        try:
            self._ray = _import_ray(is_local=address == "local")
        except ImportError as error:
            raise InputError(
                "--ray needs Ray", "Install kbrr's `ray` extra: pip install '.[ray]' in its checkout."
            ) from error

    def map(
        self, holder: Holder, work: Callable[[Holder, Chunk], Result], chunks: Iterable[Chunk]
    ) -> Iterator[tuple[Chunk, Result]]:
        """Ray runs a dead worker's chunk again elsewhere. Its result still arrives here only once."""
        waiting = iter(chunks)
        if (first := next(waiting, None)) is None:
            return
        waiting = itertools.chain([first], waiting)
        ray, (task, slots) = self._ray, self._task
        for name, module in list(sys.modules.items()):
            if name.startswith(FILE_MODULE_PREFIX):
                ray.cloudpickle.register_pickle_by_value(module)  # The workers do not have that file.
        # In a list, the reference is passed as it is, and a worker fetches its object only the first time.
        shared = [ray.put(holder)]
        running: dict[Any, Chunk] = {}
        while True:
            for chunk in itertools.islice(waiting, _CHUNKS_AHEAD * slots - len(running)):
                running[task.remote(shared, work, chunk)] = chunk
            if not running:
                return
            [done], _ = ray.wait(list(running))
            try:
                result = ray.get(done)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from error
            except ray.exceptions.RayError as error:
                raise KbrrError(
                    f"Ray lost a piece of work ({first_line(error)})", "Repeat the command to go on."
                ) from error
            yield running.pop(done), result

    def close(self) -> None:
        if self._is_ours:
            self._ray.shutdown()

    @functools.cached_property
    def _task(self) -> tuple[Any, int]:
        """One worker per GPU, or where there is none, per few cores. Also how many can run at once."""
        ray = self._ray
        if not ray.is_initialized():
            self._connect()
        ray.util.register_serializer(ModelSource, serializer=_packed, deserializer=_unpacked)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus, cores = sum(node.get("GPU", 0) for node in nodes), [int(node["CPU"]) for node in nodes if node.get("CPU")]
        if not cores:
            raise InputError(f"The cluster at {self._address} has no worker", "Add a node with `ray start`.")
        needs = {"num_gpus": 1} if gpus else {"num_cpus": min(_CPUS_PER_WORKER, *cores)}
        slots = int(gpus) or sum(count // needs["num_cpus"] for count in cores)
        # By default Ray ends a worker after each task that used a GPU.
        return ray.remote(**needs, max_calls=0, max_retries=_RETRIES)(_work_on), slots

    def _connect(self) -> None:
        quiet = {"log_to_driver": False, "logging_level": "error"}
        try:
            if self._address == "local":
                with _environment(private_head_environment()):
                    self._ray.init("local", include_dashboard=False, **quiet)
            else:
                host, _, port = self._address.rpartition("/")[2].rpartition(":")
                if port.isdigit():  # Ray itself would keep trying for many minutes.
                    socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
                self._ray.init(self._address, **quiet)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach Ray at {self._address} ({first_line(error)})",
                "Give the head's HOST:PORT and its token, or `local`.",
            ) from error
        self._is_ours = True


def private_head_environment() -> dict[str, str]:
    """The environment for starting a head that contacts nothing beyond this machine.

    Even with usage statistics off, a head asks cloud providers' metadata services where it runs,
    unless the home folder has a cluster configuration. So it gets a home with an empty one.
    """
    from huggingface_hub.constants import HF_HOME

    home = _lasting_folder()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    unmoved = {"HF_HOME": HF_HOME, "KBRR_DATA": str(data_home().resolve())}
    return {"HOME": str(home), "RAY_USAGE_STATS_ENABLED": "0", **unmoved}


@contextmanager
def _environment(changes: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(changes)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _import_ray(is_local: bool) -> Any:
    if is_local:
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On any system: listen on loopback.
    import ray

    return ray


def _work_on(shared: list[Any], work: Callable[[Any, Any], Any], chunk: Any) -> Any:
    import ray

    # By its module's name: Ray sends this function as a copy, with copies of its globals.
    from kbrr.runs.ray_cluster import _held

    [reference] = shared
    if reference.hex() not in _held:
        _held.clear()
        _held[reference.hex()] = ray.get(reference)
    return work(_held[reference.hex()], chunk)


def _packed(source: ModelSource) -> tuple[Any, ...]:
    """A worker downloads a hub model itself. A folder's files travel with its name."""
    files = {} if source.commit else {path.name: path.read_bytes() for path in model_files(Path(source.location))}
    return source.location, source.commit, source.identity, source.base, files


def _unpacked(packed: tuple[Any, ...]) -> ModelSource:
    source, files = ModelSource(*packed[:-1]), packed[-1]
    if not files:
        return source
    folder = _lasting_folder()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return replace(source, location=str(folder))


def _lasting_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="kbrr-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextmanager
def ray_workers(address: str | None) -> Iterator[Workers | None]:
    """The cluster at the address, or None if there is no address."""
    if address is None:
        yield None
        return
    workers = RayWorkers(address)
    try:
        yield workers
    finally:
        workers.close()
