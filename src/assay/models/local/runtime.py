"""Tokenise text and run ONNX graphs, so that no result depends on what else is in the batch."""

import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from assay.errors import AssayError
from assay.models.local.hub import Model, first_line
from assay.progress import log, printing_aside
from assay.records import well_formed

Array = NDArray[Any]
Tokens = tuple[tuple[int, ...], int]
"""One input of a model: token ids, and the position at which the second text starts."""

TOKENS_PER_CALL = 384  # enough to keep a core busy; more only spills out of its cache
MOST_THREADS = 8  # each holds its own activations

CPU = "CPUExecutionProvider"
GPU = "CUDAExecutionProvider"
_ON_GPU = [(GPU, {"use_tf32": "0"}), CPU]  # newer cards would otherwise round products to fewer bits

_TRIAL_GRAPH = (
    '<ir_version: 9, opset_import: ["": 20]> trial (float[2, 2] x) => (float[2, 2] y) {y = MatMul(x, x)}'
)
_LARGEST_PRODUCTS = """<ir_version: 9, opset_import: ["": 20]> trial (uint8[2, 4] x) => (int32[2, 1] y)
<int8[4, 1] weights = {127, 127, 127, 127}> {y = MatMulInteger(x, weights)}"""
_TO_USE_PROCESSORS = "To use processors alone, set CUDA_VISIBLE_DEVICES=-1."

_driver_has_gpu: bool | None = None


@cache
def tokenizer_of(model: Model) -> Any:
    with model.reading("tokenizer.json") as path:
        tokenizer = Tokenizer.from_file(path)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "[SEP]" in an answer is text like any other
    return tokenizer


def token_ids(model: Model, text: str) -> list[int]:
    return list(tokenizer_of(model).encode(well_formed(text), add_special_tokens=False).ids)


def framed(model: Model, *parts: Sequence[int]) -> Tokens:
    """`[CLS] first [SEP]`, or `[CLS] first [SEP] second [SEP]`; or XLM-R's like, which has two marks between."""
    id_of = tokenizer_of(model).token_to_id
    if id_of("[CLS]") is None:
        start, stop = id_of("<s>"), id_of("</s>")
        parts = (parts[0], *((stop, *part) for part in parts[1:]))
    else:
        start, stop = id_of("[CLS]"), id_of("[SEP]")
    return (start, *(token for part in parts for token in (*part, stop))), len(parts[0]) + 2


def windows(ids: list[int], size: int, overlap: int = 0) -> list[list[int]]:
    """The fewest pieces of even length, `size` at most, that cover `ids`. No ids give one empty piece."""
    rest = max(len(ids) - overlap, 1)
    count = -(-rest // (size - overlap))
    return [
        ids[start : end + overlap] for start, end in pairwise(rest * n // count for n in range(count + 1))
    ]


def has_gpu() -> bool:
    """Whether ONNX Runtime can use one; on a Ray worker, whether the driver can."""
    if _driver_has_gpu is None:
        return _gpu_works()
    if _driver_has_gpu and not _gpu_works():
        raise AssayError(
            "The local models run on a GPU here, but cannot on one of Ray's workers, whose labels would differ. "
            f"Give every node with a GPU the same onnxruntime-gpu and CUDA. {_TO_USE_PROCESSORS}"
        )
    return _driver_has_gpu


def follow_driver(driver_has_gpu: bool) -> None:
    """The driver's device is in the judge's fingerprint, so a worker may use no other."""
    global _driver_has_gpu
    _driver_has_gpu = driver_has_gpu


def open_session(path: str) -> Any:
    """Raises AssayError rather than run on the processor a graph that is meant for the GPU."""
    if not has_gpu():
        return _session(path, [CPU], widens_products=_products_overflow())
    session = _session(path, _ON_GPU)
    if GPU not in session.get_providers():
        raise AssayError(f"The GPU could not load {path}. Free some of its memory. {_TO_USE_PROCESSORS}")
    return session


@cache
def _products_overflow() -> bool:
    """Processors without VNNI add pairs of 8-bit products in 16 bits. The remedy halves the speed, so it is tried."""
    from onnx.parser import parse_model

    session = _session(parse_model(_LARGEST_PRODUCTS).SerializeToString(), [CPU])
    [sums] = session.run(None, {"x": np.full((2, 4), 255, np.uint8)})
    return bool((sums != 4 * 255 * 127).any())


@cache
def _gpu_works() -> bool:
    """onnxruntime-gpu lists its provider even with no GPU, driver or CUDA libraries, so it is tried."""
    if (
        os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
        or GPU not in _runtime().get_available_providers()
    ):
        return False
    from onnx.parser import parse_model

    try:
        with printing_aside():
            _runtime().preload_dlls()  # or it misses the CUDA and cuDNN that pip installed
        session = _session(parse_model(_TRIAL_GRAPH).SerializeToString(), _ON_GPU)
        session.run(None, {"x": np.eye(2, dtype=np.float32)})
        fault = "" if GPU in session.get_providers() else "its CUDA provider did not start"
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        fault = first_line(error).rstrip(".")
    if fault:
        log.warning(
            f"ONNX Runtime cannot use a GPU here: {fault}. The local models run on the processor. "
            "Check the driver, and install CUDA and cuDNN with: pip install 'onnxruntime-gpu[cuda,cudnn]'"
        )
    return not fault


def _session(graph: str | bytes, providers: Sequence[Any], *, widens_products: bool = False) -> Any:
    onnxruntime = _runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # inputs are short, so one call on each core beats all cores on one call
    options.enable_mem_pattern = False  # it keeps a plan for every shape, and shapes seldom repeat
    options.add_session_config_entry("session.x64quantprecision", str(int(widens_products)))
    options.log_severity_level = 4  # errors come as exceptions
    with printing_aside():  # it prints a provider's failure where our results go
        session = onnxruntime.InferenceSession(graph, options, providers=providers)
    session.disable_fallback()
    return session


def _runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def run(session: Any, inputs: Sequence[Tokens]) -> list[Array]:
    """The graph's first output for each input.

    Only inputs of equal length share a call. Padding would waste time, and would change the order of sums
    by enough for 8-bit rounding to make a result depend on its neighbours.
    """
    by_length: dict[int, list[Tokens]] = defaultdict(list)
    for tokens in dict.fromkeys(inputs):
        by_length[len(tokens[0])].append(tokens)
    calls = []
    for length, group in sorted(by_length.items(), reverse=True):
        rows = max(TOKENS_PER_CALL // length, 1)
        calls += [group[start : start + rows] for start in range(0, len(group), rows)]
    names = [needed.name for needed in session.get_inputs()]

    def call(group: list[Tokens]) -> Any:
        ids = np.array([ids for ids, _ in group], np.int64)
        second = np.arange(ids.shape[1]) >= np.array([[start] for _, start in group])
        feed = {
            "input_ids": ids,
            "token_type_ids": second.astype(np.int64),
            "attention_mask": np.ones_like(ids),
        }
        return session.run(None, {name: feed[name] for name in names})[0]

    results: dict[Tokens, Array] = {}
    with ThreadPoolExecutor(thread_count()) as pool:
        for group, outputs in zip(calls, pool.map(call, calls), strict=True):
            results.update(zip(group, outputs, strict=True))
    return [results[tokens] for tokens in inputs]


def thread_count() -> int:
    """Ray and batch schedulers give a worker its share of the machine through OMP_NUM_THREADS."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal() and int(share):
        return min(int(share), MOST_THREADS)
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, MOST_THREADS)
