"""Write an ONNX graph, layer by layer, from named weights."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from assay.models.local.onnx import protobuf
from assay.models.local.runtime import Array

FUSED = "com.microsoft"
# Protobuf cannot hold over 2 GB, so weights go in a file of their own. Shapes and axes must stay in the graph.
LARGEST_INSIDE = 1024  # bytes
ALIGNMENT = 4096


class Graph:
    """Each method adds nodes and returns the name of their result. Arrays and lists become constants."""

    def __init__(self, weights: Callable[[str], Array], quantised: bool) -> None:
        self.stored = weights
        self.quantised = quantised
        self._nodes: list[bytes] = []
        self._inputs: list[bytes] = []
        self._constants: dict[str, Array] = {}
        self._output = b""

    def weight(self, name: str) -> Array:
        return self.stored(name).astype(np.float32)

    def input(self, name: str) -> str:
        self._inputs.append(protobuf.variable(name, protobuf.INT64, ["rows", "length"]))
        return name

    def op(self, kind: str, *inputs: Any, domain: str = "", **attributes: protobuf.Attribute) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"{kind}_{len(self._nodes)}"
        self._nodes.append(protobuf.node(kind, names, result, domain, attributes))
        return result

    def lookup(self, name: str, ids: str) -> str:
        """Rows of a table that stays as it was stored: at 16 bits, that halves the largest weight."""
        return self.op("Cast", self.op("Gather", self.stored(f"{name}.weight"), ids), to=protobuf.FLOAT)

    def norm(self, name: str, x: str, epsilon: float) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, bias, epsilon=epsilon)

    def dense(self, name: str, x: str) -> str:
        """A linear layer at 32 bits."""
        product = self.op("MatMul", x, self.weight(f"{name}.weight").T)
        return self.op("Add", product, self.weight(f"{name}.bias"))

    def linear(self, x: str, *names: str) -> list[str]:
        """Linear layers that share their input, at 8 bits if the graph is quantised.

        Each token is scaled by its own maximum: one scale for the whole batch lets a few outliers wipe out
        the rest, and ties a result to its batch. Weights keep to 7 bits, as processors without VNNI add
        pairs of products in 16 bits, which 8 would overflow.
        """
        if not self.quantised:
            return [self.dense(name, x) for name in names]
        one, zero = np.float32(1), np.uint8(128)
        peak = self.op("Max", self.op("ReduceMax", self.op("Abs", x), [-1]), np.float32(1e-12))
        step = self.op("Mul", peak, np.float32(1 / 127))
        small = self.op("QuantizeLinear", self.op("Mul", x, self.op("Reciprocal", step)), one, zero)
        results = []
        for name in names:
            weight = self.weight(f"{name}.weight").T
            steps = np.maximum(np.abs(weight).max(0), 1e-12) / 63
            rounded = np.round(weight / steps).astype(np.int8)
            product = self.op("MatMulIntegerToFloat", small, rounded, one, steps, zero, domain=FUSED)
            results.append(self.op("Add", self.op("Mul", product, step), self.weight(f"{name}.bias")))
        return results

    def split_heads(self, projected: Iterable[str], heads: int) -> list[str]:
        """Queries, keys and values by head, the keys transposed for their product with the queries."""
        return [
            self.op("Transpose", self.op("Reshape", part, [0, 0, heads, -1]), perm=order)
            for part, order in zip(projected, ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]), strict=True)
        ]

    def attend(self, scores: str, values: str) -> str:
        """The values mixed by their scores, with the heads joined again."""
        mixed = self.op("MatMul", self.op("Softmax", scores), values)
        return self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, -1])

    def finish(self, output: str) -> "Graph":
        self._output = protobuf.variable(output, protobuf.FLOAT)
        return self

    def save(self, path: Path) -> None:
        """With its weights beside it. Each file appears whole or not at all, and the graph's last."""
        tensors, beside = [], path.with_suffix(".weights")
        with _replacing(beside) as file:
            for name, array in self._constants.items():
                if array.nbytes <= LARGEST_INSIDE:
                    tensors.append(protobuf.tensor(name, array))
                else:
                    file.write(bytes(-file.tell() % ALIGNMENT))
                    tensors.append(protobuf.external_tensor(name, array, beside.name, file.tell()))
                    file.write(array.tobytes())
        with _replacing(path) as file:
            file.write(protobuf.model(self._nodes, tensors, self._inputs, self._output, {"": 20, FUSED: 1}))

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants[name] = np.asarray(value)
        return name


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    # One name will do under the caller's lock, and a killed build leaves no pile.
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
