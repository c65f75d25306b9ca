"""The few messages of onnx.proto that a graph needs, in protobuf's wire format.

The `onnx` package would add 24 MB to the install for these. The tests hold the two equal.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

FLOAT, INT64 = 1, 7
_TYPES = {"float32": FLOAT, "uint8": 2, "int8": 3, "int32": 6, "int64": INT64, "float16": 10, "float64": 11}
_IR_VERSION = 9

Attribute = int | float | str | list[int]


def model(
    nodes: Iterable[bytes],
    tensors: Iterable[bytes],
    inputs: Iterable[bytes],
    output: bytes,
    opsets: Mapping[str, int],
) -> bytes:
    graph = _each(1, nodes) + _field(2, "assay") + _each(5, tensors) + _each(11, inputs) + _field(12, output)
    imports = (_field(1, domain) + _field(2, version) for domain, version in opsets.items())
    return _field(1, _IR_VERSION) + _field(7, graph) + _each(8, imports)


def node(
    kind: str, inputs: Sequence[str], output: str, domain: str, attributes: Mapping[str, Attribute]
) -> bytes:
    named = (_field(1, name) + _attribute(value) for name, value in sorted(attributes.items()))
    return _each(1, inputs) + _field(2, output) + _field(4, kind) + _each(5, named) + _field(7, domain)


def variable(name: str, kind: int, axes: Sequence[str] = ()) -> bytes:
    """An input or an output. With no names for its axes, its shape is left open."""
    shape = _field(2, _each(1, (_field(2, axis) for axis in axes))) if axes else b""
    return _field(1, name) + _field(2, _field(1, _field(1, kind) + shape))


def tensor(name: str, array: NDArray[Any]) -> bytes:
    return _tensor_head(name, array) + _field(9, array.tobytes())


def external_tensor(name: str, array: NDArray[Any], file: str, offset: int) -> bytes:
    """One whose values lie in a file beside the graph's."""
    place = {"location": file, "offset": offset, "length": array.nbytes}
    entries = (_field(1, key) + _field(2, str(value)) for key, value in place.items())
    return _tensor_head(name, array) + _each(13, entries) + _field(14, 1)


def _tensor_head(name: str, array: NDArray[Any]) -> bytes:
    return _each(1, array.shape) + _field(2, _TYPES[array.dtype.name]) + _field(8, name)


def _attribute(value: Attribute) -> bytes:
    """The value in the field for its type, and then the type's number."""
    match value:
        case float():
            return _field(2, value) + _field(20, 1)
        case int():
            return _field(3, value) + _field(20, 2)
        case str():
            return _field(4, value) + _field(20, 3)
    return _each(8, value) + _field(20, 7)


def _each(number: int, values: Iterable[int | str | bytes]) -> bytes:
    return b"".join(_field(number, value) for value in values)


def _field(number: int, value: int | float | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value % 2**64)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    """Seven bits to a byte, lowest first. The eighth says that more follow."""
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
