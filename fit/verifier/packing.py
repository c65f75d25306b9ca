"""Store trained updates in the form that the package ships: low-rank factors at 8 bits, and the rest at 16."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file


def save_updates(trained: dict[str, np.ndarray], path: Path) -> None:
    """Quantise and save updates. `trained` has NAME.up and NAME.down for a matrix, or NAME for a replaced weight."""
    packed = {name: weight.astype(np.float16) for name, weight in trained.items()}
    for name in (name.removesuffix(".up") for name in trained if name.endswith(".up")):
        up, down = (trained[f"{name}.{part}"].astype(np.float32) for part in ("up", "down"))
        up_steps, down_steps = (np.abs(factor).max(1).clip(1e-12) / 127 for factor in (up.T, down))
        packed[f"{name}.up"] = np.round(up / up_steps).astype(np.int8)
        packed[f"{name}.down"] = np.round(down / down_steps[:, None]).astype(np.int8)
        packed[f"{name}.scale"] = up_steps * down_steps
    save_file(packed, path)


def load_updates(path: Path) -> dict[str, np.ndarray]:
    """Read what `save_updates` stored, with the scales multiplied in again."""
    stored = {name: weight.astype(np.float32) for name, weight in load_file(path).items()}
    for name in [name.removesuffix(".scale") for name in stored if name.endswith(".scale")]:
        root = np.sqrt(stored.pop(f"{name}.scale"))
        stored[f"{name}.up"] *= root
        stored[f"{name}.down"] *= root[:, None]
    return stored
