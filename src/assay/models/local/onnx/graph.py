"""Write an ONNX graph, layer by layer, from named weights."""

from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from scipy.linalg import hadamard

from assay.models.local.runtime import Array

Config = dict[str, Any]
Weights = Callable[[str], Array]

FUSED = "com.microsoft"
IR_VERSION, OPSET = 9, 20
ROTATION = (hadamard(64) / 8).astype(np.float32)


class Graph:
    """Each method adds nodes and returns the name of their result. Arrays and lists become constants."""

    def __init__(self, weights: Weights, quantised: bool, epsilon: float) -> None:
        self.stored, self.quantised, self.epsilon = weights, quantised, epsilon
        self.model = helper.make_model(
            helper.make_graph([], "assay", [], []),
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(FUSED, 1)],
        )
        self._nodes = self.model.graph.node
        self._names = 0

    def weight(self, name: str) -> Array:
        return self.stored(name).astype(np.float32)

    def input(self, name: str, axes: int = 2) -> str:
        self.model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.INT64, [None] * axes))
        return name

    def op(self, kind: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = self._new_name(kind)
        self._nodes.append(helper.make_node(kind, names, [result], domain=domain, **attributes))
        return result

    def for_each(self, body: Callable[..., str], *stacks: Any) -> str:
        """Apply `body` to the first slice of each stack, then to the second, and so on, and stack its results."""
        slices = [self._new_name("slice") for _ in stacks]
        inner = helper.make_graph([], self._new_name("body"), list(map(_floats, slices)), [])
        outer, self._nodes = self._nodes, inner.node
        inner.output.append(_floats(body(*slices)))
        self._nodes = outer
        return self.op("Scan", *stacks, body=inner, num_scan_inputs=len(stacks))

    def positions(self, ids: str) -> str:
        return self.op("Range", 0, self.op("Gather", self.op("Shape", ids), 1), 1)

    def mask(self, is_hidden: str) -> str:
        """Return the term to add to attention scores so that the softmax ignores the hidden positions."""
        return self.op("Where", is_hidden, np.float32(-1e4), np.float32(0))

    def lookup(self, name: str, ids: str) -> str:
        """Look up embeddings. The table keeps its stored precision, as 16 bits halve the model's largest weight."""
        return self.op("Cast", self.op("Gather", self.stored(f"{name}.weight"), ids), to=TensorProto.FLOAT)

    def norm(self, name: str, x: str) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, bias, epsilon=self.epsilon)

    def dense(self, name: str, x: str) -> str:
        """Apply a linear layer at 32 bits."""
        product = self.op("MatMul", x, self.weight(f"{name}.weight").T)
        return self.op("Add", product, self.weight(f"{name}.bias"))

    def linear(self, x: str, *names: str) -> list[str]:
        """Apply linear layers that share their input, at 8 bits if the graph is quantised.

        Each token has its own scale, so that a result does not depend on its batch. A few outlier channels would
        leave the others no precision, so a Hadamard rotation of both the input and the weights first spreads them
        out. The rotation does not change the product.
        """
        if not self.quantised:
            return [self.dense(name, x) for name in names]
        blocks = self.op("Reshape", x, [-1, len(ROTATION)])
        x = self.op("Reshape", self.op("MatMul", blocks, ROTATION), self.op("Shape", x))
        one, zero = np.float32(1), np.uint8(128)
        peak = self.op("Max", self.op("ReduceMax", self.op("Abs", x), [-1]), np.float32(1e-12))
        step = self.op("Mul", peak, np.float32(1 / 127))
        small = self.op("QuantizeLinear", self.op("Mul", x, self.op("Reciprocal", step)), one, zero)
        results = []
        for name in names:
            weight = self.weight(f"{name}.weight")
            weight = (weight.reshape(-1, len(ROTATION)) @ ROTATION).reshape(weight.shape).T
            steps = np.maximum(np.abs(weight).max(0), 1e-12) / 127
            rounded = np.round(weight / steps).astype(np.int8)
            product = self.op("MatMulIntegerToFloat", small, rounded, one, steps, zero, domain=FUSED)
            results.append(self.op("Add", self.op("Mul", product, step), self.weight(f"{name}.bias")))
        return results

    def split_heads(self, projected: Iterable[str], heads: int) -> list[str]:
        """Split queries, keys and values by head, the keys transposed for their product with the queries."""
        return [
            self.op("Transpose", self.op("Reshape", part, [0, 0, heads, -1]), perm=order)
            for part, order in zip(projected, ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]), strict=True)
        ]

    def attend(self, scores: str, values: str) -> str:
        """Weight the values by the softmax of the attention scores, and concatenate the heads."""
        mixed = self.op("MatMul", self.op("Softmax", scores), values)
        return self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, -1])

    def finish(self, *outputs: str) -> "Graph":
        self.model.graph.output.extend(map(_floats, outputs))
        return self

    def save(self, path: Path) -> None:
        """Save the graph with its weights beside it. Each file appears whole or not at all, and the graph last."""
        weights = path.with_suffix(".weights")  # a separate file, because protobuf holds at most 2 GB
        weights.unlink(missing_ok=True)
        with TemporaryDirectory(dir=path.parent) as folder:
            onnx.save(self.model, Path(folder, path.name), save_as_external_data=True, location=weights.name)
            for file in (weights, path):
                Path(folder, file.name).replace(file)

    def _constant(self, value: Any) -> str:
        name = self._new_name("constant")
        self.model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def _new_name(self, kind: str) -> str:
        self._names += 1
        return f"{kind}_{self._names}"


def _floats(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
