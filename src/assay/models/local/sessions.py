"""Build each model's ONNX graph from its published weights on first use, and keep it in the cache folder."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock

from assay.errors import AssayError
from assay.models.local.hub import Model
from assay.models.local.runtime import Array, has_gpu, open_session
from assay.models.network import first_line
from assay.progress import log
from assay.records import digest_of
from assay.settings import cache_folder

if TYPE_CHECKING:
    from assay.models.local.onnx.graph import Graph

GRAPH_VERSION = 3  # raise this whenever the code that writes a graph changes its result


def weights_of(model: Model) -> Callable[[str], Array]:
    """Return a function that loads a weight by name. Our fine-tuning replaces a weight, or adds a LoRA update to it.

    The factors NAME.up and NAME.down are stored at 8 bits, and NAME.scale has a scale for each rank.
    """
    from safetensors import safe_open
    from safetensors.numpy import load_file

    updates = load_file(model.updates_file) if model.updates else {}

    def weight(name: str) -> Array:
        if name in updates:
            return updates[name]
        # The file is mapped anew for each weight, so that it is never all in memory.
        with model.reading("model.safetensors") as path, safe_open(path, "numpy") as file:
            published: Array = file.get_tensor(name)
        if f"{name}.up" not in updates:
            return published
        up, scale, down = (updates[f"{name}.{part}"].astype(np.float32) for part in ("up", "scale", "down"))
        return np.asarray(published + up * scale @ down)

    return weight


def build_graph(model: Model, quantised: bool = True) -> "Graph":
    from assay.models.local.onnx.decoder import likelihood_graph
    from assay.models.local.onnx.encoders import encoder_graph
    from assay.models.local.onnx.verifier import verifier_graph

    with model.reading("config.json") as path:
        config = json.loads(Path(path).read_bytes())
    write = likelihood_graph if config["model_type"] == "gpt2" else encoder_graph
    return (verifier_graph if model.updates else write)(config, weights_of(model), quantised)


@cache
def session_of(model: Model) -> Any:
    """Open the model's graph. Build it first if it is not in the cache, or is damaged."""
    folder, is_quantised = cache_folder(), not has_gpu()  # the 8-bit operators run only on a CPU
    name = f"{model.name.replace('/', '--')}-{digest_of([model.id, GRAPH_VERSION])[:12]}"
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
            f"Free {1 if is_quantised else 2} GB there, or set ASSAY_CACHE to a folder that you can write to."
        ) from error
    return open_session(str(path))


def _cached(path: Path) -> Any:
    try:
        return open_session(str(path))
    except AssayError:
        raise
    except Exception:  # missing or damaged; ONNX Runtime's errors have no base class of their own
        return None
