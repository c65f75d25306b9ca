"""Tokenise text and run ONNX graphs, so that no result depends on what else is in the batch."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from assay.models.local.hub import Model

Array = NDArray[Any]
Tokens = tuple[tuple[int, ...], int]
"""One input of a model: token ids, and the position at which the second text starts."""

TOKENS_PER_CALL = 384  # enough to keep a core busy; more only spills out of its cache
MOST_THREADS = 8  # each holds its own activations

CPU = "CPUExecutionProvider"
GPU = "CUDAExecutionProvider"

_SURROGATE = re.compile("[\ud800-\udfff]")


@cache
def tokenizer_of(model: Model) -> Any:
    with model.reading("tokenizer.json") as path:
        tokenizer = Tokenizer.from_file(path)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "[SEP]" in an answer is text like any other
    return tokenizer


def token_ids(model: Model, text: str) -> list[int]:
    return list(tokenizer_of(model).encode(_SURROGATE.sub(" ", text), add_special_tokens=False).ids)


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
    """Whether ONNX Runtime can use one. Ray hides the GPUs from a worker that it gave none."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and GPU in _runtime().get_available_providers()


def _runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def open_session(graph: str | bytes) -> Any:
    onnxruntime = _runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # inputs are short, so one call on each core beats all cores on one call
    options.enable_mem_pattern = False  # it keeps a plan for every shape, and shapes seldom repeat
    options.log_severity_level = 4  # errors come as exceptions
    return onnxruntime.InferenceSession(graph, options, providers=[GPU, CPU] if has_gpu() else [CPU])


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
    with ThreadPoolExecutor(threads()) as pool:
        for group, outputs in zip(calls, pool.map(call, calls), strict=True):
            results.update(zip(group, outputs, strict=True))
    return [results[tokens] for tokens in inputs]


def threads() -> int:
    """Ray and batch schedulers give a worker its share of the machine through OMP_NUM_THREADS."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal() and int(share):
        return min(int(share), MOST_THREADS)
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, MOST_THREADS)
