"""Fingerprint a user's judge or system by hashing its code, and the values and user code that it refers to.

A function is hashed by its parsed source, so a new Python, a comment or reformatting does not change the hash.
Neither does a new API key. Any change to what this module hashes makes users pay for their labels again.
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
from assay.wording import some

MAX_UNPICKLABLE_DEPTH = 2  # levels of nested clients and the like whose public attributes are hashed

_Variable = tuple[int, str]  # the id of the object that holds a variable, and the variable's name


class _OwnChange(NamedTuple):
    """A judge changed this variable while it worked, so the new hash counts as the old one."""

    holder: object  # kept alive, so that its id is not reused
    new_hash: str
    old_hash: str | None  # None if the judge created the variable


_own_changes: dict[_Variable, _OwnChange] = {}


def settings_of_code(judge: object) -> dict[str, Any]:
    """Return the hash of a judge, and the hash of each variable that it uses, so that a change can be named."""
    for _ in range(2):  # an API key that the first pass finds must be redacted wherever else it occurs
        hasher = _Hasher()
        code = hasher.hash(judge)
        if not hasher.found_api_key:
            break
    return {"code": code, "uses": {name: value for (_, name), value in hasher.variables.items() if value}}


def changed_names(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """Return a phrase such as " (in LIMIT)" that names what differs between two results of `settings_of_code`."""
    before, after = old.get("uses", {}), new.get("uses", {})
    names = some(name for name in after if before.get(name) != after[name])
    return f" (in {names})" if names else ""


@contextmanager
def own_changes_ignored(judge: object) -> Iterator[list[ModuleType]]:
    """Keep a judge's changes to its own state, such as a cache, out of its hash. Yield the user's modules."""
    before = _Hasher()
    before.hash(judge)
    try:
        yield before.modules
    finally:
        _Hasher(before.variables).hash(judge)


class _Hasher:
    def __init__(self, before: Mapping[_Variable, str | None] | None = None) -> None:
        self.variables: dict[_Variable, str | None] = {}
        self.modules: list[ModuleType] = []
        self.found_api_key = False
        self._before = before
        self._seen: dict[int, tuple[object, str]] = {}
        self._depth = 0
        self._without_keys = key_remover()

    def hash(self, value: Any) -> str:
        if type(value) is str:
            return self._named_value("", value)
        if value is None or isinstance(value, Number | str | PurePath):
            return ascii(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "itself"
            self._seen[id(value)] = value, _hash(ascii(self._parts(value)).encode())
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> object:
        match value:
            case bytes():
                return _hash(value)
            case list() | tuple() | MappingView():
                return [self.hash(entry) for entry in (type(value), *value)]  # type: ignore[misc]
            case set() | frozenset():
                return sorted(map(self.hash, value))
            case dict():
                return [(self.hash(key), self._named_value(key, entry)) for key, entry in list(value.items())]
            case re.Pattern():
                return value.pattern, value.flags
            case partial():
                return self.hash((value.func, value.args, value.keywords))
            case MethodType():
                return self.hash((value.__func__, value.__self__))
            case property():
                return self.hash(value.fget)
            case CodeType():
                return _source_of(value) or (value.co_code, value.co_names, self.hash(value.co_consts))
            case ModuleType():
                self._is_users(value.__name__)
                return value.__name__
            case FunctionType() if self._is_users(value.__module__):
                return self._function(value)
            case FunctionType():
                return self.hash((value.__module__, value.__qualname__, vars(value).get("__wrapped__")))
            case type() if self._is_users(value.__module__):
                held = {name: entry for name, entry in vars(value).items() if _is_written(name, entry)}
                return self._variables(value, held), self.hash(value.__bases__)
            case type():
                return value.__module__, value.__qualname__
        if self._is_users(type(value).__module__) or type(value).__module__ == "assay.judges.custom":
            return self.hash(type(value)), self._variables(value, _attributes(value))
        return self.hash(type(value)), self._library_object(value)

    def _function(self, function: FunctionType) -> list[object]:
        names = {name for code in _nested(function.__code__) for name in code.co_names}
        defaults = {"defaults": (function.__defaults__, function.__kwdefaults__)}
        attributes = defaults | vars(function)
        parts: list[object] = [self.hash(function.__code__), self._variables(function, attributes)]
        namespaces = [function.__globals__]
        for namespace in namespaces:  # it grows, as `helpers.is_rude` is looked up in the module `helpers`
            used = {name: namespace[name] for name in sorted(names) if name in namespace}
            modules = [m for m in used.values() if isinstance(m, ModuleType) and self._is_users(m.__name__)]
            namespaces += [vars(m) for m in modules if not any(vars(m) is known for known in namespaces)]
            parts.append(self._variables(namespace, used))
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it has no value yet
                parts.append(self._variables(cell, {name: cell.cell_contents}))
        return parts + [_package_hashes(name, function.__module__) for name in _imports_in(function.__code__)]

    def _library_object(self, value: Any) -> str:
        """Hash all that pickle would save, as for a fitted model; or else the public attributes, as for a client."""
        if wrapped := getattr(value, "__wrapped__", None):
            return self.hash(wrapped)
        if hasattr(type(value), "detach") and hasattr(type(value), "cpu"):  # a tensor pickles its address
            return self.hash(value.detach().cpu().float().numpy())
        with suppress(Exception), Path(os.devnull).open("wb") as nowhere:  # pickling can raise anything
            pickle.dump(value, nowhere)
            saved = value.__reduce_ex__(4)
            return self.hash([list(part) if isinstance(part, Iterator) else part for part in saved])
        if self._depth == MAX_UNPICKLABLE_DEPTH:
            return ""
        self._depth += 1
        public = self.hash({name: v for name, v in _attributes(value).items() if not name.startswith("_")})
        self._depth -= 1
        return public

    def _variables(self, holder: object, values: Mapping[str, Any]) -> list[tuple[str, str]]:
        found = []
        for name, value in list(values.items()):
            variable, now = (id(holder), name), _hash(self._named_value(name, value).encode())
            if self._before is not None and self._before.get(variable) != now:
                _own_changes[variable] = _OwnChange(holder, now, self._before.get(variable))
            change = _own_changes.get(variable)
            self.variables[variable] = counted = change.old_hash if change and change.new_hash == now else now
            if counted is not None:
                found.append((name, counted))
        return found

    def _named_value(self, name: object, value: Any) -> str:
        if type(value) is not str:
            return self.hash(value)
        if not is_credential(name if isinstance(name, str) else "", value):
            return ascii(self._without_keys(value))
        remember_key(value)
        self.found_api_key = True
        return ascii(REDACTED)

    def _is_users(self, name: str | None) -> bool:
        """Return whether the named module is the user's own code, and if so add it to `modules`."""
        package, module = (name or "__main__").partition(".")[0], sys.modules.get(name or "")
        file = getattr(sys.modules.get(package), "__file__", None)
        if package != "__main__" and _is_library(package, file):
            return False
        if module and module not in self.modules:
            self.modules.append(module)
        return True


def _hash(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()


def _attributes(value: object) -> dict[str, Any]:
    """Return an object's attributes, including those in slots."""
    slots = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()))
    names = (name for name in slots if not name.startswith("__") and hasattr(value, name))
    return {name: getattr(value, name) for name in names} | dict(getattr(value, "__dict__", {}))


def _source_of(code: CodeType) -> str:
    """Return a function's source without comments and layout, or "" for a lambda or code typed at a prompt.

    It is also "" if the file was edited after it was loaded, as labels would be stored under the wrong source.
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
        if isinstance(node, ast.ImportFrom):
            yield node.module or ""
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def _is_written(name: str, entry: object) -> bool:
    """Return whether the user wrote this class attribute. Python adds others, such as the line number."""
    return isinstance(entry, FunctionType) or not name.startswith(("__", "_abc_"))


def _is_library(package: str, file: str | None) -> bool:
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(PurePath(file or "").parts)
    return is_installed or package == "assay" or package in sys.stdlib_module_names


def _package_hashes(imported: str, importer: str | None) -> list[str]:
    """Hash the files of a user's module or package that a function imports only when it runs."""
    for name in (imported, importer or ""):  # a relative import is found in the importer's package
        package = name.partition(".")[0]
        with suppress(ImportError, ValueError):
            if spec := importlib.util.find_spec(package):
                if _is_library(package, spec.origin):
                    return []
                folders = spec.submodule_search_locations or ()
                files = sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
                return [_hash(file.read_bytes()) for file in files or [Path(spec.origin or os.devnull)]]
    return []
