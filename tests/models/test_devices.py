"""Which device the local models use, here and on Ray. The GPUs are made up; ONNX Runtime and Ray are real."""

import os
from pathlib import Path

import onnxruntime
import pytest

import assay
from assay import AssayError
from assay.models import workers
from assay.models.local import runtime, sessions
from assay.models.local.hub import RERANKER
from assay.models.local.runtime import CPU, GPU, has_gpu
from assay.models.workers import cluster, mapped

REAL_SESSION = onnxruntime.InferenceSession


class OnAGpu(REAL_SESSION):
    def __init__(self, graph, options, providers):
        super().__init__(graph, options, providers=[CPU])
        self.get_providers = lambda: [one if isinstance(one, str) else one[0] for one in providers]


class FallenBack(REAL_SESSION):
    def __init__(self, graph, options, providers):
        print("EP Error. Falling back to the CPU.")
        super().__init__(graph, options, providers=[CPU])


class TooOld(OnAGpu):
    def run(self, *arguments):
        raise RuntimeError("no kernel image is available for the device")


@pytest.fixture
def listed(monkeypatch, tmp_path):
    """As with onnxruntime-gpu, whatever the machine has."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("ASSAY_CACHE", str(tmp_path))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [GPU, CPU])
    runtime._gpu_works.cache_clear()
    yield lambda session: monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    runtime._gpu_works.cache_clear()


def test_a_gpu_that_works_gets_the_32_bit_graph_or_an_error(listed):
    listed(OnAGpu)
    assert sessions.session_of.__wrapped__(RERANKER).get_providers() == [GPU, CPU]
    assert [path.name[-9:] for path in Path().glob("*.onnx")] == ["-gpu.onnx"]
    listed(FallenBack)
    with pytest.raises(AssayError, match="The GPU could not load"):
        sessions.session_of.__wrapped__(RERANKER)


@pytest.mark.parametrize(("session", "words"), [(FallenBack, "did not start"), (TooOld, "no kernel image")])
def test_a_provider_that_is_listed_but_does_not_work_is_not_used(listed, caplog, capsys, session, words):
    listed(session)
    assert (has_gpu(), has_gpu(), caplog.text.count(words), capsys.readouterr().out) == (False, False, 1, "")


def test_cudas_libraries_are_loaded_before_a_gpu_is_tried_at_32_bits(listed, monkeypatch, capsys):
    steps = []

    def preload():
        print("Failed to load an optional library.")
        steps.append("libraries")

    def session(graph, options, providers):
        steps.append(providers[0])
        return OnAGpu(graph, options, providers)

    monkeypatch.setattr(onnxruntime, "preload_dlls", preload)
    listed(session)
    assert has_gpu()
    assert (steps, capsys.readouterr().out) == (["libraries", (GPU, {"use_tf32": "0"})], "")


def test_a_gpu_can_be_hidden(listed, monkeypatch, caplog):
    listed(OnAGpu)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert (has_gpu(), caplog.text) == (False, "")


def test_a_worker_with_a_gpu_keeps_to_the_drivers_processor(listed, monkeypatch):
    listed(OnAGpu)
    monkeypatch.setattr(runtime, "_driver_has_gpu", False)
    assert not has_gpu()


@pytest.mark.parametrize(
    ("nodes", "on_gpus", "on_processors"),
    [
        ([{"CPU": 64, "GPU": 4}, {"CPU": 16, "GPU": 2}, {"CPU": 8}], (6, 8, 1), (88, 1, 0)),
        ([{"GPU": 1}, {"CPU": 2}], (1, 0, 1), (2, 1, 0)),
        ([{"CPU": 8}], (8, 1, 0), (8, 1, 0)),
    ],
)
def test_every_actor_fits_its_node(nodes, on_gpus, on_processors):
    assert (workers._actors_for(nodes, True), workers._actors_for(nodes, False)) == (on_gpus, on_processors)


@pytest.fixture(scope="module")
def gpu_node():
    """One that says that it has two processors and a GPU."""
    ray = pytest.importorskip("ray", reason="needs the ray extra")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray to loopback
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        options = {
            "include_dashboard": False,
            "_node_ip_address": "127.0.0.1",
            "object_store_memory": 100_000_000,
        }
        ray.init("local", num_cpus=2, num_gpus=1, **options)
        yield
        ray.shutdown()


def places(device="auto"):
    """The processors and the visible GPUs of each actor."""

    def place(task):
        import ray

        cpus = ray.get_runtime_context().get_assigned_resources()["CPU"]
        return os.getpid(), cpus, os.environ["CUDA_VISIBLE_DEVICES"]

    return [tuple(rest) for _, *rest in {found for _, found in mapped(place, range(4), device)}]


def test_a_gpu_node_gives_every_processor_an_actor_unless_the_work_can_use_the_gpu(gpu_node):
    with cluster("auto"):
        assert places() == [(1, "-1"), (1, "-1")]
        assert places("gpu") == [(2, "0")]


def test_a_judge_runs_on_the_device_that_its_labels_are_recorded_under(gpu_node, small):
    class SeesAGpu(assay.Judge):
        def __init__(self, **recorded):
            self.recorded = recorded

        def settings(self, rubric):
            return self.recorded

        def judge(self, rubric, items):
            return [int(os.environ["CUDA_VISIBLE_DEVICES"] == "0")] * len(items)

    for recorded, label in (({"device": "cpu"}, "0"), ({}, "1")):
        small.judge("relevance", SeesAGpu(**recorded), ray="auto")
        assert {line[-1] for line in small.export("qrels").splitlines()} == {label}


def test_a_worker_whose_gpu_does_not_work_gives_no_label_under_the_gpus_fingerprint(gpu_node, small, listed):
    listed(OnAGpu)
    with pytest.raises(AssayError, match="cannot on one of Ray's workers"):
        small.judge("relevance", "local:fast", ray="auto")
    assert not any(each.by == "local:fast" for each in small.status().coverage)
