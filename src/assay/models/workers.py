"""Map a function over tasks, in this process or on Ray's actors. Workers never open the study."""

import os
import pickle
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

from assay.errors import AssayError, Stopped, needs_extra
from assay.models.network import first_line
from assay.progress import log
from assay.wording import argument

T = TypeVar("T")
R = TypeVar("R")

SECONDS_TO_CONNECT = 20
MAX_RESTARTS = 3
TASKS_PER_ACTOR = 2  # in flight, so that an actor has its next task at hand

Device = Literal["cpu", "gpu", "auto"]
"""On Ray, "gpu" takes GPUs if the cluster has any, and "auto" takes the device that the local models use here."""

_USE_A_FILE = "Put it in a file that every machine has, and name it as python:FILE.py:FUNCTION."
_on_ray = ContextVar("on_ray", default=False)


def mapped(
    work: Callable[[T], R], tasks: Iterable[T], device: Device = "auto", carried: Sequence[ModuleType] = ()
) -> Iterator[tuple[T, R]]:
    """Yield (task, result) pairs as the tasks finish. An actor keeps its copy of `work`, and so its models.

    The `carried` modules are pickled by value, so that workers see their present state and not their files.
    """
    if is_on_ray():
        return _on_actors(_pickled(work, carried), iter(tasks), device)
    return ((task, work(task)) for task in tasks)


def is_on_ray() -> bool:
    return _on_ray.get()


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Make `mapped` run on the Ray cluster at `address`, or on a new cluster if that is "local"."""
    if address is None:
        yield
        return
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with needs_extra("ray", argument("ray")):
        import ray
    is_ours = not ray.is_initialized()
    if is_ours:
        _connect(ray, address)
    token = _on_ray.set(True)
    try:
        yield
    finally:
        _on_ray.reset(token)
        if is_ours:
            ray.shutdown()


def _connect(ray: Any, address: str) -> None:
    quiet = {"log_to_driver": False, "logging_level": "ERROR"}
    if address == "local":
        ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", **quiet)
        return
    faults: list[Exception] = []

    def connect() -> None:
        try:
            if address != "auto":
                parts = urlsplit(address if "://" in address else f"//{address}")
                socket.create_connection((parts.hostname or "", parts.port or 6379), 5).close()
            ray.init(address, **quiet)
        except Exception as error:  # Ray's errors have no common base class
            faults.append(error)

    # Ray itself keeps trying for minutes.
    thread = threading.Thread(target=connect, daemon=True)
    thread.start()
    thread.join(SECONDS_TO_CONNECT)
    if faults or thread.is_alive():
        cause = first_line(faults[0]) if faults else f"no answer in {SECONDS_TO_CONNECT} s"
        remedy = f"Check HOST:PORT, or use {argument('ray', 'local')}."
        raise AssayError(f"Cannot reach a Ray cluster at {address}: {cause}. {remedy}")


def _actors_for(nodes: list[dict[str, float]], wants_gpu: bool) -> tuple[int, int, int]:
    """Return the number of actors, and the CPUs and GPUs of each: one actor per GPU if wanted, or else per CPU."""
    with_gpus = [node for node in nodes if node.get("GPU", 0) >= 1]
    if wants_gpu and with_gpus:
        share = min(int(node.get("CPU", 0) // node["GPU"]) for node in with_gpus)
        return sum(int(node["GPU"]) for node in with_gpus), share, 1
    return max(sum(int(node.get("CPU", 0)) for node in nodes), 1), 1, 0


class _Worker:
    def __init__(self, paths: list[str], pickled: bytes, device: Device, models_use_gpu: bool) -> None:
        from assay.models.local.runtime import follow_driver

        # A user's function may import from these.
        sys.path += [path for path in paths if path not in sys.path]
        if device == "cpu":  # not every version of Ray hides the GPUs from an actor that it gave none
            os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
        follow_driver(models_use_gpu)
        self._pickled = pickled

    @cached_property
    def _function(self) -> Any:
        try:
            return pickle.loads(self._pickled)
        except (ImportError, AttributeError) as error:
            raise AssayError(f"Ray's workers cannot load the function: {error}. {_USE_A_FILE}") from error

    def call(self, task: Any) -> Any:
        return self._function(task)


def _pickled(function: object, carried: Sequence[ModuleType]) -> bytes:
    from ray import cloudpickle

    for module in carried:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(function))
    except (TypeError, pickle.PicklingError) as error:
        raise AssayError(f"The function cannot be sent to Ray's workers: {error}. {_USE_A_FILE}") from error
    finally:
        for module in carried:
            cloudpickle.unregister_pickle_by_value(module)


def _on_actors(pickled: bytes, tasks: Iterator[T], device: Device) -> Iterator[tuple[T, Any]]:
    import ray

    from assay.models.local.runtime import has_gpu

    models_use_gpu = device != "cpu" and has_gpu()
    if device == "auto":
        device = "gpu" if models_use_gpu else "cpu"
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    count, cpus, gpus = _actors_for(nodes, device == "gpu")
    # Limited retries would be used up before Ray notices that a node died, so only the restarts are limited.
    options = {"num_cpus": cpus, "num_gpus": gpus, "max_restarts": MAX_RESTARTS, "max_task_retries": -1}
    worker_class: Any = ray.remote(scheduling_strategy="SPREAD", **options)(_Worker)
    in_flight: dict[Any, tuple[Any, T]] = {}

    def feed(actor: Any, some: Iterable[T]) -> None:
        in_flight.update((actor.call.remote(task), (actor, task)) for task in some)

    actors, paths = [], [str(Path(path).resolve()) for path in sys.path]
    for task in islice(tasks, count):
        actors.append(worker_class.remote(paths, pickled, device, models_use_gpu))
        feed(actors[-1], [task])
    for actor in actors:
        feed(actor, islice(tasks, TASKS_PER_ACTOR - 1))
    try:
        while in_flight:
            ready, _ = ray.wait(list(in_flight), timeout=120)
            if not ready:
                log.info("Waiting for Ray's workers. `ray status` shows whether any node is free.")
                continue
            actor, task = in_flight.pop(ready[0])
            result = ray.get(ready[0])
            feed(actor, islice(tasks, 1))
            if all(actor is not busy for busy, _ in in_flight.values()):
                ray.kill(actor)  # its CPU may be needed for an actor whose node has died
            yield task, result
    except ray.exceptions.RayTaskError as error:
        raise error.cause if isinstance(error.cause, AssayError) else error from None
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise Stopped(f"Ray could not restart a worker: {cause} Run again to carry on from here.") from error
    finally:
        for actor in actors:
            ray.kill(actor)
