"""Tokenise texts, batch them and run ONNX graphs. No result depends on what else is in its batch."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby, pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from assay.errors import AssayError
from assay.models.local.hub import Model
from assay.models.network import first_line
from assay.progress import log, printing_aside
from assay.records import well_formed

T = TypeVar("T")
Array = NDArray[Any]
Tokens = tuple[tuple[int, ...], int]
"""One input of a model is its token ids, and the position at which its second text starts."""

TOKENS_PER_CALL = 384  # enough to keep a core busy; more only spills out of its cache
MAX_THREADS = 8  # each holds its own activations

CPU, GPU = "CPUExecutionProvider", "CUDAExecutionProvider"
_GPU_PROVIDERS = [(GPU, {"use_tf32": "0"}), CPU]  # newer cards would otherwise round products to fewer bits
_CPU_ADVICE = "To use only CPUs, set CUDA_VISIBLE_DEVICES=-1."

_driver_has_gpu: bool | None = None


@cache
def tokenizer_of(model: Model) -> Any:
    with model.reading("tokenizer.json") as path:
        tokenizer = Tokenizer.from_file(path)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "[SEP]" in an answer is ordinary text
    return tokenizer


def encode(model: Model, text: str) -> Any:
    return tokenizer_of(model).encode(well_formed(text), add_special_tokens=False)


def token_ids(model: Model, text: str) -> list[int]:
    return list(encode(model, text).ids)


def framed(model: Model, *parts: Sequence[int]) -> Tokens:
    """Add special tokens to one or two texts: `[CLS] a [SEP] b [SEP]`, or `<s> a </s></s> b </s>` for XLM-R."""
    id_of = tokenizer_of(model).token_to_id
    if id_of("[CLS]") is None:
        start, stop = id_of("<s>"), id_of("</s>")
        parts = (parts[0], *((stop, *part) for part in parts[1:]))
    else:
        start, stop = id_of("[CLS]"), id_of("[SEP]")
    return (start, *(token for part in parts for token in (*part, stop))), len(parts[0]) + 2


def windows(tokens: list[T], size: int, overlap: int = 0) -> list[list[T]]:
    """Split tokens evenly into the fewest windows of at most `size`. An empty list gives one empty window."""
    rest = max(len(tokens) - overlap, 1)
    count = -(-rest // (size - overlap))
    starts = (rest * n // count for n in range(count + 1))
    return [tokens[start : end + overlap] for start, end in pairwise(starts)]


def packed(sized: Iterable[tuple[T, int]], budget: int) -> list[list[T]]:
    """Pack (item, size) pairs in order into groups within the budget. An oversized item gets its own group."""
    groups: list[list[T]] = []
    used = 0
    for item, size in sized:
        if not groups or used + size > budget:
            groups.append([])
            used = 0
        groups[-1].append(item)
        used += size
    return groups


def batches_by_length(items: Iterable[T], length: Callable[[T], int], budget: int) -> Iterator[list[T]]:
    """Yield batches of items of similar length, longest first, that fit the token budget after padding."""
    ordered, start = sorted(items, key=length, reverse=True), 0
    while start < len(ordered):
        end = start + max(budget // length(ordered[start]), 1)
        yield ordered[start:end]
        start = end


def run(session: Any, inputs: Sequence[Tokens]) -> list[Array]:
    """Return the graph's first output for each input.

    Only inputs of equal length share a call. Padding would waste time, and would reorder sums by enough for
    8-bit rounding to make a result depend on its neighbours.
    """

    def length(tokens: Tokens) -> int:
        return len(tokens[0])

    def call(batch: list[Tokens]) -> Any:
        ids = np.array([ids for ids, _ in batch], np.int64)
        is_second = np.arange(ids.shape[1]) >= np.array([[start] for _, start in batch])
        feed = {"input_ids": ids, "token_type_ids": is_second, "attention_mask": np.ones_like(ids)}
        return session.run(None, {name: feed[name].astype(np.int64) for name in names})[0]

    names = [each.name for each in session.get_inputs()]
    groups = groupby(sorted(dict.fromkeys(inputs), key=length, reverse=True), length)
    batches = [batch for _, group in groups for batch in batches_by_length(group, length, TOKENS_PER_CALL)]
    results: dict[Tokens, Array] = {}
    with ThreadPoolExecutor(thread_count()) as pool:
        for batch, outputs in zip(batches, pool.map(call, batches), strict=True):
            results.update(zip(batch, outputs, strict=True))
    return [results[tokens] for tokens in inputs]


def thread_count() -> int:
    """Return how many threads to use. Ray and batch schedulers state a worker's share in OMP_NUM_THREADS."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal() and int(share):
        return min(int(share), MAX_THREADS)
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, MAX_THREADS)


def has_gpu() -> bool:
    """Return whether the local models run on a GPU. A Ray worker does as its driver does."""
    if _driver_has_gpu is None:
        return _gpu_works()
    if _driver_has_gpu and not _gpu_works():
        raise AssayError(
            "The local models run on a GPU here, but cannot on one of Ray's workers, whose labels would differ. "
            f"Give every node with a GPU the same onnxruntime-gpu and CUDA. {_CPU_ADVICE}"
        )
    return _driver_has_gpu


def follow_driver(driver_has_gpu: bool) -> None:
    """Hold this Ray worker to the driver's device, which is part of the judge's fingerprint."""
    global _driver_has_gpu
    _driver_has_gpu = driver_has_gpu


def open_session(path: str) -> Any:
    """Open a graph. If it is meant for the GPU, raise AssayError rather than fall back to the CPU."""
    if not has_gpu():
        return _session(path, [CPU], widens_products=_products_overflow())
    session = _session(path, _GPU_PROVIDERS)
    if GPU not in session.get_providers():
        raise AssayError(f"The GPU could not load {path}. Free some of its memory. {_CPU_ADVICE}")
    return session


@cache
def _products_overflow() -> bool:
    """Test whether 8-bit products overflow, as on CPUs without VNNI. The fix halves the speed, so only those get it."""
    weights = "<int8[4, 1] weights = {127, 127, 127, 127}>"
    graph = _test_graph(f"(uint8[2, 4] x) => (int32[2, 1] y) {weights} {{y = MatMulInteger(x, weights)}}")
    [sums] = _session(graph, [CPU]).run(None, {"x": np.full((2, 4), 255, np.uint8)})
    return bool((sums != 4 * 255 * 127).any())


@cache
def _gpu_works() -> bool:
    """Run a small graph on the GPU. onnxruntime-gpu lists its provider even with no GPU, driver or CUDA."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if is_hidden or GPU not in _onnxruntime().get_available_providers():
        return False
    try:
        with printing_aside():
            _onnxruntime().preload_dlls()  # otherwise it misses the CUDA and cuDNN that pip installed
        graph = _test_graph("(float[2, 2] x) => (float[2, 2] y) {y = MatMul(x, x)}")
        session = _session(graph, _GPU_PROVIDERS)
        session.run(None, {"x": np.eye(2, dtype=np.float32)})
        fault = "" if GPU in session.get_providers() else "its CUDA provider did not start"
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        fault = first_line(error).rstrip(".")
    if fault:
        log.warning(
            f"ONNX Runtime cannot use a GPU here: {fault}. The local models run on the CPU. "
            "Check the driver, and install CUDA and cuDNN with: pip install 'onnxruntime-gpu[cuda,cudnn]'"
        )
    return not fault


def _test_graph(definition: str) -> bytes:
    from onnx.parser import parse_model

    model = parse_model(f'<ir_version: 9, opset_import: ["": 20]> test {definition}')
    return bytes(model.SerializeToString())


def _session(graph: str | bytes, providers: Sequence[Any], *, widens_products: bool = False) -> Any:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # inputs are short, so one call on each core beats all cores on one call
    options.enable_mem_pattern = False  # it keeps a plan for every shape, and shapes seldom repeat
    options.add_session_config_entry("session.x64quantprecision", str(int(widens_products)))
    options.log_severity_level = 4  # errors come as exceptions
    with printing_aside():  # it prints a provider's failure to standard output
        session = onnxruntime.InferenceSession(graph, options, providers=providers)
    session.disable_fallback()
    return session


def _onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
