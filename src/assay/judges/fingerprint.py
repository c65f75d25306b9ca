"""A hash of a user's judge: its code, and the values and other code of the user's that it refers to.

It reads live objects rather than source, which a notebook's or a prompt's functions do not have.
"""

import dis
import hashlib
import importlib.util
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from assay.records import digest_of

LIBRARY_DEPTH = 2  # of libraries' objects within each other: enough for a fitted pipeline's weights

_Variable = tuple[int, str]  # the id of what holds it, and its name
_first_values: dict[
    _Variable, tuple[object, str | None]
] = {}  # the holder is kept, so that its id is not used again


def digest_of_code(judge: object) -> str:
    return _Reader().read(judge)


@contextmanager
def own_changes_ignored(judge: object) -> Iterator[None]:
    """What a judge changes as it works, such as a cache or a count, is no new version of it."""
    (before := _Reader()).read(judge)
    try:
        yield
    finally:
        _Reader(before.variables).read(judge)


class _Reader:
    def __init__(self, before: Mapping[_Variable, str | None] | None = None) -> None:
        self.variables: dict[_Variable, str | None] = {}
        self._before = before
        self._read: dict[int, tuple[object, str]] = {}
        self._depth = 0

    def read(self, value: Any) -> str:
        if value is None or isinstance(value, Number | str | bytes | PurePath | date | Enum | range):
            return ascii(value)
        if id(value) not in self._read:
            self._read[id(value)] = value, "itself"
            self._read[id(value)] = value, digest_of(repr(self._parts(value)).replace(" ", "\0"))
        return self._read[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        match value:
            case list() | tuple():
                return [self.read(entry) for entry in value]
            case set() | frozenset():
                return sorted(map(self.read, value))
            case dict():
                return [(self.read(key), self.read(entry)) for key, entry in list(value.items())]
            case re.Pattern():
                return [value.pattern, value.flags]
            case partial():
                return [self.read((value.func, value.args, value.keywords))]
            case MethodType():
                return [self.read((value.__func__, value.__self__))]
            case CodeType():
                return [value.co_code, value.co_names, value.co_varnames, self.read(value.co_consts)]
            case FunctionType() if _is_users(value.__module__):
                return self._function(value)
            case property():
                return [self.read(value.fget)]
            case ModuleType():
                return [value.__name__]
            case type() if _is_users(value.__module__):
                held = {name: entry for name, entry in vars(value).items() if _is_written(name, entry)}
                return [self._variables(value, held), self.read(value.__bases__)]
            case type():
                return [value.__module__, value.__qualname__]
            case FunctionType():
                return [self.read((value.__code__, vars(value).get("__wrapped__")))]
        return [self.read(type(value)), self._attributes(value)]

    def _function(self, function: FunctionType) -> list[Any]:
        steps = list(_instructions(function.__code__))
        names = dict.fromkeys(step.argval for step in steps if step.opcode in dis.hasname)
        spaces = [function.__globals__]
        parts: list[Any] = [self.read((function.__code__, function.__defaults__, function.__kwdefaults__))]
        for space in spaces:  # `helpers.is_rude` is a name in the module that is named `helpers`
            used = {name: space[name] for name in names if name in space}
            modules = [vars(m) for m in used.values() if isinstance(m, ModuleType) and _is_users(m.__name__)]
            spaces += [module for module in modules if not any(module is known for known in spaces)]
            parts.append(self._variables(space, used))
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it has no value yet
                parts.append(self._variables(cell, {name: cell.cell_contents}))
        return parts + [_source_digest(step.argval) for step in steps if step.opname == "IMPORT_NAME"]

    def _attributes(self, value: Any) -> object:
        if hasattr(type(value), "__array__"):
            with suppress(Exception):  # such as a tensor that needs its gradient
                array = value.__array__()
                return (
                    self.read(array.tolist())
                    if array.dtype.hasobject
                    else hashlib.sha256(array.tobytes()).digest()
                )
        held = getattr(value, "__dict__", None) or {}
        if _is_users(type(value).__module__) or type(value).__module__ == "assay.judges.custom":
            return self._variables(value, held)
        if "__wrapped__" in held or self._depth == LIBRARY_DEPTH:
            return self.read(held.get("__wrapped__"))
        self._depth += 1
        public = self._variables(value, {name: held[name] for name in held if not name.startswith("_")})
        self._depth -= 1
        return public

    def _variables(self, holder: object, values: Mapping[str, Any]) -> list[tuple[str, str]]:
        found = []
        for name, value in list(values.items()):
            variable, now = (id(holder), name), self.read(value)
            if self._before is not None and self._before.get(variable) != now:
                _first_values.setdefault(variable, (holder, self._before.get(variable)))
            self.variables[variable] = counted = (
                _first_values[variable][1] if variable in _first_values else now
            )
            found += [] if counted is None else [(name, counted)]
        return found


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        yield from _instructions(inner) if isinstance(inner, CodeType) else ()


def _is_written(name: str, entry: object) -> bool:
    """By the user in a class's body, as against what Python adds, such as its line number."""
    return isinstance(entry, FunctionType) or not name.startswith(("__", "_abc_"))


def _is_users(module: str | None) -> bool:
    """As against Python's, assay's or an installed library's."""
    top = (module or "__main__").partition(".")[0]
    if top in sys.stdlib_module_names or top == "assay":
        return False
    return top == "__main__" or not _is_installed(getattr(sys.modules.get(top), "__file__", None))


def _is_installed(file: str | None) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(PurePath(file or "").parts)


def _source_digest(module: str) -> str:
    """Of a user's module that a function imports only when it runs."""
    with suppress(ImportError, ValueError, OSError):
        spec = importlib.util.find_spec(module) if _is_users(module) and "." not in module else None
        if spec and spec.origin and not _is_installed(spec.origin):
            return hashlib.sha256(Path(spec.origin).read_bytes()).hexdigest()
    return ""
