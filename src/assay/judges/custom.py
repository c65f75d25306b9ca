"""Turn a user's function, or an object with a `judge` method, into a `Judge`.

The names of this module, its classes and their attributes are hashed into fingerprints, so they must not change.
"""

import inspect
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

from assay.errors import AssayError
from assay.judges.fingerprint import settings_of_code
from assay.judges.protocol import Judge
from assay.judges.return_values import failure_from
from assay.models.functions import load_python
from assay.progress import printing_aside
from assay.records import Fields
from assay.rubrics import Rubric


class FunctionJudge(Judge):
    """The function gets an item's fields, and also the rubric if it has a parameter named `rubric`."""

    def __init__(self, function: Callable[..., object], where: str | None = None) -> None:
        self.function, self._where = function, where
        self.is_general = "rubric" in inspect.signature(function).parameters
        if inspect.iscoroutinefunction(function):
            raise AssayError(f"{self.name} is async, which a judge cannot be. Wrap it in `asyncio.run`.")
        try:
            inspect.signature(function).bind({}, **({"rubric": None} if self.is_general else {}))
        except TypeError as error:
            raise AssayError(
                f"{self.name} cannot be a judge: {error}. It gets one argument, a dict of the item's fields."
            ) from error

    @property
    def name(self) -> str:
        if self._where:
            return f"python:{self._where}"
        named = self.function.func if isinstance(self.function, partial) else self.function
        name = getattr(named, "__name__", type(named).__name__).strip("<>")
        return f"python:{name}" if name in ("local", "people") else name

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        return super().settings(rubric) if self.is_general else settings_of_code(self.function)

    def batch_size(self, rubric: Rubric) -> int:
        return 1  # a call may be slow, or paid for

    def judge(self, rubric: Rubric, items: Sequence[Fields]) -> list[object]:
        function = partial(self.function, rubric=rubric) if self.is_general else self.function
        try:
            with printing_aside():
                return [function(deepcopy(item)) for item in items]
        except (AssayError, SystemExit) as error:  # from a function, even these fail only the item
            return [failure_from(error)] * len(items)

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker runs the file itself, since what the file sets up, such as a client, may not pickle.
        return (judge_in_file, (self._where,)) if self._where else (FunctionJudge, (self.function,))


class _Completed(Judge):
    """This wrapper supplies the defaults of `Judge` for the methods that an object lacks."""

    def __init__(self, given: Any) -> None:
        self.given = given
        for name in ("judge", "settings", "batch_size", "is_general"):
            if hasattr(given, name):
                setattr(self, name, getattr(given, name))

    @property
    def name(self) -> str:
        return str(getattr(self.given, "name", type(self.given).__name__))


def judge_in_file(where: str) -> Judge:
    return as_judge(load_python(where), where)


def as_judge(given: Any, where: str | None = None) -> Judge:
    if inspect.isclass(given) and hasattr(given, "judge"):
        raise AssayError(f"{given.__name__} is a class. Give an instance of it, made by {given.__name__}().")
    if hasattr(given, "route"):
        judge: Judge = given
    elif callable(given):
        judge = FunctionJudge(given, where)
    elif hasattr(given, "judge"):
        judge = _Completed(given)
    else:
        raise AssayError(f"{where or repr(given):.60} is not a judge. Give a name, a function or a `Judge`.")
    if judge.name == "people":
        raise AssayError("The name `people` is reserved for the assessors. Give the judge another name.")
    return judge
