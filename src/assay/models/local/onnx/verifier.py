"""Write the verifier as an ONNX graph: DeBERTa-v3 over one text and any number of groups of claims.

The text attends only to itself. A claim attends to the text and to its own group, whose positions start again
after the text. The graph computes only those blocks of the attention matrix, so its cost is linear in the number
of groups, and a group's result is the same to the last bit whatever the other groups are.
"""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from assay.models.local.onnx.encoders import after_attention
from assay.models.local.onnx.graph import FUSED, Config, Graph, Weights
from assay.models.local.runtime import Array

HEAD_WIDTH = 64


class AttentionBlock(NamedTuple):
    """A block of the attention matrix uses the rows `first` to `end` of the table of relative positions."""

    rows: str  # for each query and key, counted from `first`
    first: str
    end: str


def verifier_graph(config: Config, weights: Weights, quantised: bool) -> Graph:
    """Return a graph that gives, for each claim token, the verdicts' logits and the logit of being wrong.

    Its inputs are the `text`'s token ids, the `claims`' ids end to end, and `is_token`, which has a row for each
    group, of as many ones as the group has tokens.
    """
    g = Graph(weights, quantised, config["layer_norm_eps"])
    heads, layers = config["num_attention_heads"], config["num_hidden_layers"]
    text, claims = g.input("text", axes=1), g.input("claims", axes=1)
    attention = _Attention(g, config, text, g.input("is_token"))
    x = g.lookup("deberta.embeddings.word_embeddings", g.op("Concat", text, claims, axis=0))
    x = g.norm("deberta.embeddings.LayerNorm", x)
    table = position_table(g, config)
    for number in range(layers):
        layer, is_last = f"deberta.encoder.layer.{number}", number == layers - 1
        names = [f"{layer}.attention.self.{name}_proj" for name in ("query", "key", "value")]
        by_head = [
            g.op("Transpose", g.op("Reshape", states, [0, heads, HEAD_WIDTH]), perm=[1, 0, 2])
            for states in g.linear(x, *names)
        ]
        positions = [
            (table @ g.weight(f"{name}.weight").T + g.weight(f"{name}.bias"))
            .reshape(len(table), heads, HEAD_WIDTH)
            .transpose(1, 0, 2)
            for name in names[:2]
        ]
        # One head at a time, its scores stay in the CPU's cache. After the last layer, nothing reads the text.
        mixed = g.for_each(attention.of_claims if is_last else attention.of_all, *by_head, *positions)
        mixed = g.op("Reshape", g.op("Transpose", mixed, perm=[1, 0, 2]), [0, -1])
        x = after_attention(g, layer, attention.claim_rows(x) if is_last else x, mixed)
    return g.finish(g.dense("verdict", g.op("Gelu", g.dense("pooler.dense", x))), g.dense("wrong_token", x))


def position_table(g: Graph, config: Config) -> Array:
    """Return DeBERTa's embeddings of relative positions, after their layer norm."""
    table = g.weight("deberta.encoder.rel_embeddings.weight")
    table = table - table.mean(1, keepdims=True)
    table = table / np.sqrt(table.var(1, keepdims=True) + config["layer_norm_eps"])
    scale, bias = (g.weight(f"deberta.encoder.LayerNorm.{part}") for part in ("weight", "bias"))
    return np.asarray(table * scale + bias)


def distance_rows(config: Config) -> Array:
    """Return the table's row for each distance from -longest to longest: exact when near, logarithmic when far."""
    count, longest = config["position_buckets"], config["max_position_embeddings"]
    distance, near = np.arange(-longest, longest + 1), count // 2
    far = np.log(np.maximum(np.abs(distance), near) / near) / np.log((longest - 1) / near)
    far_bucket = np.sign(distance) * (np.ceil(far * (near - 1)) + near)
    bucket = np.where(np.abs(distance) <= near, distance, far_bucket)
    return np.asarray(np.clip(bucket + count, 0, 2 * count - 1), np.int64)


class _Attention:
    """This builds one head's attention from queries, keys, values, and the positions' queries and keys."""

    def __init__(self, g: Graph, config: Config, text: str, is_token: str) -> None:
        self.g, self._config = g, config
        self._length = g.op("Shape", text)
        self._grid = g.op("Shape", is_token)  # groups × the longest group's tokens

        # Claims pass through the linear layers without padding, and are padded only to attend to their own group.
        flat = g.op("Reshape", is_token, [-1])
        self._unpadded = g.op("Reshape", g.op("NonZero", flat), [-1])
        self._padded = g.op("Reshape", g.op("Sub", g.op("CumSum", flat, 0), 1), self._grid)
        self._mask = g.mask(g.op("Unsqueeze", g.op("Equal", is_token, 0), [1]))

        longest = g.op("Gather", self._grid, 1)
        in_text = g.op("Range", 0, g.op("Squeeze", self._length), 1)
        in_group = g.op("Range", 0, longest, 1)
        after_text = g.op("Add", g.op("Mod", self._unpadded, longest), self._length)
        self._text_to_text = self._block(in_text, in_text)
        self._claims_to_text = self._block(after_text, in_text)
        within = self._block(in_group, in_group)
        every_group = g.op("Concat", g.op("Shape", is_token, end=1), [1, 1], axis=0)
        self._within_groups = within._replace(rows=g.op("Expand", within.rows, every_group))

    def claim_rows(self, x: str) -> str:
        return self.g.op("Slice", x, self._length, [2**31])

    def of_all(self, q: str, k: str, v: str, *positions: str) -> str:
        g = self.g
        scores = self._scores(self._text_rows(q), self._text_rows(k), self._text_to_text, *positions)
        of_text = g.op("MatMul", g.op("Softmax", scores), self._text_rows(v))
        return g.op("Concat", of_text, self.of_claims(q, k, v, *positions), axis=0)

    def of_claims(self, q: str, k: str, v: str, *positions: str) -> str:
        g = self.g
        to_text = self._scores(self.claim_rows(q), self._text_rows(k), self._claims_to_text, *positions)
        own_q, own_k, own_v = (self._pad(self.claim_rows(x)) for x in (q, k, v))
        to_own = g.op("Add", self._scores(own_q, own_k, self._within_groups, *positions), self._mask)
        weights = g.op("Softmax", g.op("Concat", to_text, self._unpad(to_own), axis=1))
        from_text = g.op("MatMul", g.op("Slice", weights, [0], self._length, [1]), self._text_rows(v))
        from_own = g.op("MatMul", self._pad(g.op("Slice", weights, self._length, [2**31], [1])), own_v)
        return g.op("Add", from_text, self._unpad(from_own))

    def _scores(self, q: str, k: str, block: AttentionBlock, *positions: str) -> str:
        """Add DeBERTa's three scores: content to content, content to position, and position to content."""
        g = self.g
        as_queries, as_keys = (g.op("Slice", table, block.first, block.end) for table in positions)

        def product(left: str, right: str) -> str:
            return g.op("FusedMatMul", left, right, domain=FUSED, transB=1, alpha=(3 * HEAD_WIDTH) ** -0.5)

        to_position = g.op("GatherElements", product(q, as_keys), block.rows, axis=-1)
        to_content = g.op("GatherElements", product(as_queries, k), block.rows, axis=-2)
        return g.op("Add", g.op("Add", product(q, k), to_position), to_content)

    def _block(self, queries: str, keys: str) -> AttentionBlock:
        g, farthest = self.g, self._config["max_position_embeddings"]
        distances = g.op("Clip", g.op("Sub", g.op("Unsqueeze", queries, [1]), keys), -farthest, farthest)
        rows = g.op("Gather", distance_rows(self._config), g.op("Add", distances, farthest))
        first, last = (g.op("Reshape", g.op(kind, rows), [1]) for kind in ("ReduceMin", "ReduceMax"))
        offsets = g.op("Cast", g.op("Sub", rows, first), to=TensorProto.INT32)
        return AttentionBlock(offsets, first, g.op("Add", last, 1))

    def _text_rows(self, x: str) -> str:
        return self.g.op("Slice", x, [0], self._length)

    def _pad(self, x: str) -> str:
        return self.g.op("Gather", x, self._padded)

    def _unpad(self, x: str) -> str:
        return self.g.op("Gather", self.g.op("Flatten", x, axis=2), self._unpadded)
