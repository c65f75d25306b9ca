"""What our own training changed in a public model. The changes ship in the package, and the model does not."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from assay.models.local.hub import Model
from assay.models.local.runtime import Array


def path_of(model: Model) -> Path:
    return Path(__file__).with_name(f"{model.delta}.safetensors")


@cache
def version_of(model: Model) -> str:
    """Empty for a model that we use as it was published."""
    return "+" + hashlib.sha256(path_of(model).read_bytes()).hexdigest()[:12] if model.delta else ""


def with_delta(model: Model, published: Callable[[str], Array]) -> Callable[[str], Array]:
    """Weights by name. One is replaced outright, or has the product of NAME.up and NAME.down added to it."""
    from safetensors.numpy import load_file

    changes = load_file(path_of(model)) if model.delta else {}

    def weight(name: str) -> Array:
        if f"{name}.up" in changes:
            up, down = (changes[f"{name}.{part}"].astype(np.float32) for part in ("up", "down"))
            return np.asarray(published(name) + up @ down)
        return changes[name] if name in changes else published(name)

    return weight
