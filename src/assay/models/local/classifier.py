"""Models that read two texts together: their cached graphs, and windows over long text."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from assay.errors import AssayError
from assay.models.local.delta import version_of, with_delta
from assay.models.local.hub import Model, first_line
from assay.models.local.onnx.decoder import likelihood_graph
from assay.models.local.onnx.encoders import encoder_graph
from assay.models.local.onnx.graph import Graph
from assay.models.local.onnx.seq2seq import yes_or_no_graph
from assay.models.local.runtime import Array, Tokens, framed, has_gpu, open_session, run, token_ids, windows
from assay.progress import log
from assay.settings import cache_folder

GRAPH_VERSION = 2  # raise it when a model's graph would be written otherwise
LONGEST = 509  # 512 positions, less the three that frame a pair
CLAIM_WINDOW = 160
OVERLAP = 64


def classify(
    model: Model, pairs: Sequence[tuple[str, str]], claim_first: bool, merit: Callable[[Array], float]
) -> list[Array]:
    """Logits for each pair of a claim (or question) and its evidence, given in the model's order.

    Where a pair is too long, each window of the claim takes the window of evidence with the most `merit`,
    and the claim's weakest window stands for the whole.
    """
    if not pairs:
        return []
    grids, longest = [], LONGEST + 3 - len(framed(model, [], [])[0])
    for pair in pairs:
        claim, evidence = (token_ids(model, text) for text in (pair if claim_first else reversed(pair)))
        parts = [claim] if len(claim) + len(evidence) <= longest else windows(claim, CLAIM_WINDOW)
        grids.append([_framed(model, part, evidence, longest - len(part), claim_first) for part in parts])
    logits = iter(run(session_of(model), [tokens for grid in grids for row in grid for tokens in row]))
    return [
        min((max((next(logits)[0] for _ in row), key=merit) for row in grid), key=merit) for grid in grids
    ]


def _framed(
    model: Model, claim: list[int], evidence: list[int], room: int, claim_first: bool
) -> list[Tokens]:
    """The claim beside each window of the evidence."""
    pieces = [evidence] if len(evidence) <= room else windows(evidence, room, OVERLAP)
    return [framed(model, claim, piece) if claim_first else framed(model, piece, claim) for piece in pieces]


@cache
def config_of(model: Model) -> Any:
    with model.reading("config.json") as path:
        return json.loads(Path(path).read_bytes())


def build_graph(model: Model, quantised: bool = True) -> Graph:
    from safetensors import safe_open

    config = config_of(model)
    with model.reading("model.safetensors") as path, safe_open(path, "numpy") as weights:
        write = {"gpt2": likelihood_graph, "t5": yes_or_no_graph}.get(config["model_type"], encoder_graph)
        return write(config, with_delta(model, weights.get_tensor), quantised)


@cache
def session_of(model: Model) -> Any:
    """The model's graph, built on first use and again if the cached one is damaged."""
    folder, is_quantised = cache_folder(), not has_gpu()  # the 8-bit operators run only on a processor
    name = f"{model.name.replace('/', '--')}-{model.revision[:12]}{version_of(model)}-v{GRAPH_VERSION}"
    path = folder / (f"{name}.onnx" if is_quantised else f"{name}-gpu.onnx")
    if session := _cached(path):
        return session
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if session := _cached(path):  # another process built it while we waited
                return session
            log.info("Preparing %s. This happens once.", model.name)
            build_graph(model, is_quantised).save(path)
    except OSError as error:
        raise AssayError(
            f"Could not write {path}: {first_line(error)}\n"
            f"Free {1 if is_quantised else 4} GB there, or set ASSAY_CACHE to a folder that you can write to."
        ) from error
    return open_session(str(path))


def _cached(path: Path) -> Any:
    try:
        return open_session(str(path))
    except AssayError:
        raise
    except Exception:  # missing or damaged; ONNX Runtime's errors have no base class of their own
        return None
