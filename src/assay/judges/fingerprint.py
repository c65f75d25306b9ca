"""A hash of a user's judge: its code, and the values and other code of the user's that it refers to.

A function counts by its source, so that a new Python, a comment or another layout makes no new version. Nor
does a new API key. An attribute `version` counts as any other does.
"""

import ast
import hashlib
import importlib.util
import inspect
import os
import pickle
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping, MappingView
from contextlib import contextmanager, suppress
from functools import partial
from numbers import Number
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from assay.text.redaction import REDACTED, is_credential, key_remover, remember_key

LIVE_DEPTH = 2  # of clients and other live objects within each other, whose public attributes are read

_Variable = tuple[int, str]  # the id of what holds it, and its name


class _OwnChange(NamedTuple):
    holder: object  # kept, so that its id is not used again
    became: str
    counts_as: str | None  # None for one that the judge made


_own_changes: dict[_Variable, _OwnChange] = {}


def settings_of_code(judge: object) -> dict[str, Any]:
    """The hash of it all; and that of each value by name, so that a change can be named."""
    code = (reader := _Reader()).read(judge)
    if reader.has_references:  # only now are they known wherever else they stand
        code = (reader := _Reader()).read(judge)
    return {"code": code, "uses": {name: value for (_, name), value in reader.variables.items() if value}}


@contextmanager
def own_changes_ignored(judge: object) -> Iterator[list[ModuleType]]:
    """What a judge changes as it works, such as a cache, is no new version of it. Yields its user's modules."""
    (before := _Reader()).read(judge)
    try:
        yield before.modules
    finally:
        _Reader(before.variables).read(judge)


class _Reader:
    def __init__(self, before: Mapping[_Variable, str | None] | None = None) -> None:
        self.variables: dict[_Variable, str | None] = {}
        self.modules: list[ModuleType] = []
        self.has_references = False
        self._before = before
        self._read: dict[int, tuple[object, str]] = {}
        self._live_depth = 0
        self._without_keys = key_remover()

    def read(self, value: Any) -> str:
        if type(value) is str:
            return self._named("", value)
        if value is None or isinstance(value, Number | str | PurePath):
            return ascii(value)
        if id(value) not in self._read:
            self._read[id(value)] = value, "itself"
            self._read[id(value)] = value, _hash(ascii(self._parts(value)).encode())
        return self._read[id(value)][1]

    def _parts(self, value: Any) -> object:
        match value:
            case bytes():
                return _hash(value)
            case list() | tuple() | MappingView():
                return [self.read(entry) for entry in (type(value), *value)]  # type: ignore[misc]
            case set() | frozenset():
                return sorted(map(self.read, value))
            case dict():
                return [(self.read(key), self._named(key, entry)) for key, entry in list(value.items())]
            case re.Pattern():
                return value.pattern, value.flags
            case partial():
                return self.read((value.func, value.args, value.keywords))
            case MethodType():
                return self.read((value.__func__, value.__self__))
            case property():
                return self.read(value.fget)
            case CodeType():
                return _source_of(value) or (value.co_code, value.co_names, self.read(value.co_consts))
            case ModuleType():
                self._is_users(value.__name__)
                return value.__name__
            case FunctionType() if self._is_users(value.__module__):
                return self._function(value)
            case FunctionType():
                return self.read((value.__module__, value.__qualname__, vars(value).get("__wrapped__")))
            case type() if self._is_users(value.__module__):
                held = {name: entry for name, entry in vars(value).items() if _is_written(name, entry)}
                return self._variables(value, held), self.read(value.__bases__)
            case type():
                return value.__module__, value.__qualname__
        if self._is_users(type(value).__module__) or type(value).__module__ == "assay.judges.custom":
            return self.read(type(value)), self._variables(value, _attributes(value))
        return self.read(type(value)), self._of_a_library(value)

    def _function(self, function: FunctionType) -> list[object]:
        names = {name for code in _nested(function.__code__) for name in code.co_names}
        defaults = {"defaults": (function.__defaults__, function.__kwdefaults__)}
        parts: list[object] = [
            self.read(function.__code__),
            self._variables(function, defaults | vars(function)),
        ]
        spaces = [function.__globals__]
        for space in spaces:  # `helpers.is_rude` is a name in the module that is named `helpers`
            used = {name: space[name] for name in sorted(names) if name in space}
            modules = [
                vars(m) for m in used.values() if isinstance(m, ModuleType) and self._is_users(m.__name__)
            ]
            spaces += [module for module in modules if not any(module is known for known in spaces)]
            parts.append(self._variables(space, used))
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it has no value yet
                parts.append(self._variables(cell, {name: cell.cell_contents}))
        return parts + [_sources(name, function.__module__) for name in _imports_in(function.__code__)]

    def _of_a_library(self, value: Any) -> str:
        """All that pickle would save, as of a fitted model. Of a live object, such as a client, what is public."""
        if wrapped := getattr(value, "__wrapped__", None):
            return self.read(wrapped)
        if hasattr(type(value), "detach") and hasattr(
            type(value), "cpu"
        ):  # a pickled tensor holds its address
            return self.read(value.detach().cpu().float().numpy())
        with suppress(Exception), Path(os.devnull).open("wb") as nowhere:  # pickling can raise anything
            pickle.dump(value, nowhere)
            saved = value.__reduce_ex__(4)
            return self.read([list(part) if isinstance(part, Iterator) else part for part in saved])
        if self._live_depth == LIVE_DEPTH:
            return ""
        self._live_depth += 1
        public = self.read(
            {name: held for name, held in _attributes(value).items() if not name.startswith("_")}
        )
        self._live_depth -= 1
        return public

    def _variables(self, holder: object, values: Mapping[str, Any]) -> list[tuple[str, str]]:
        found = []
        for name, value in list(values.items()):
            variable, now = (id(holder), name), _hash(self._named(name, value).encode())
            if self._before is not None and (was := self._before.get(variable)) != now:
                _own_changes[variable] = _OwnChange(holder, now, was)
            change = _own_changes.get(variable)
            self.variables[variable] = counted = change.counts_as if change and change.became == now else now
            found += [] if counted is None else [(name, counted)]
        return found

    def _named(self, name: object, value: Any) -> str:
        if type(value) is not str:
            return self.read(value)
        if not is_credential(name if isinstance(name, str) else "", value):
            return ascii(self._without_keys(value))
        remember_key(value)
        self.has_references = True
        return ascii(REDACTED)

    def _is_users(self, name: str | None) -> bool:
        """As against Python's, assay's or an installed library's. Such a module is noted."""
        top, module = (name or "__main__").partition(".")[0], sys.modules.get(name or "")
        if top in (*sys.stdlib_module_names, "assay"):
            return False
        if top != "__main__" and _is_installed(getattr(sys.modules.get(top), "__file__", None)):
            return False
        self.modules += [module] if module and module not in self.modules else []
        return True


def _hash(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()


def _attributes(value: object) -> dict[str, Any]:
    """Those in slots too."""
    slots = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()))
    held = {
        name: getattr(value, name) for name in slots if not name.startswith("__") and hasattr(value, name)
    }
    return held | dict(getattr(value, "__dict__", {}))


def _source_of(code: CodeType) -> str:
    """Return it without comments and layout. A lambda has none of its own, nor has code that was typed at a prompt.

    Nor has code whose file was edited after it was loaded, as the labels would then be stored under the wrong source.
    """
    try:
        in_file = compile("".join(inspect.findsource(code)[0]), code.co_filename, "exec", dont_inherit=True)
        if code.co_name == "<lambda>" or code not in _nested(in_file):
            return ""
        return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(code))))
    except (OSError, SyntaxError):
        return ""


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        yield from _nested(inner) if isinstance(inner, CodeType) else ()


def _imports_in(code: CodeType) -> Iterator[str]:
    for node in ast.walk(ast.parse(_source_of(code))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (
                [node.module or ""]
                if isinstance(node, ast.ImportFrom)
                else (name.name for name in node.names)
            )


def _is_written(name: str, entry: object) -> bool:
    """By the user in a class's body, as against what Python adds, such as its line number."""
    return isinstance(entry, FunctionType) or not name.startswith(("__", "_abc_"))


def _is_installed(file: str | None) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(PurePath(file or "").parts)


def _sources(imported: str, importer: str | None) -> list[str]:
    """Of a user's module or package that a function imports only when it runs."""
    for top in (
        name.partition(".")[0] for name in (imported, importer or "")
    ):  # the second, if it is relative
        with suppress(ImportError, ValueError):
            if top and (spec := importlib.util.find_spec(top)):
                if top in (*sys.stdlib_module_names, "assay") or _is_installed(spec.origin):
                    return []
                files = [
                    f for folder in spec.submodule_search_locations or () for f in Path(folder).rglob("*.py")
                ]
                return [
                    _hash(file.read_bytes()) for file in sorted(files or [Path(spec.origin or os.devnull)])
                ]
    return []
