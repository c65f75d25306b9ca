"""A user's own system: a Python function, or a command."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from assay.errors import AssayError
from assay.models.functions import load_python
from assay.models.local.hub import first_line
from assay.records import Failure
from assay.steps.answer.protocol import AnswerTask, Given


class Function:
    """Called with the prompt; returns the answer as text, or as a dict with `answer` and `contexts`."""

    def __init__(self, given: str | Callable[..., object]) -> None:
        self._given = given
        self._path = given if isinstance(given, str) else getattr(given, "__qualname__", type(given).__name__)
        self.name = self._path.replace(":", ".").rpartition(".")[2].strip("<>")

    def settings(self) -> dict[str, Any]:
        return {"system": f"python:{self._path}"}

    def answer(self, task: AnswerTask) -> Given:
        function = self._function
        try:
            with redirect_stdout(sys.stderr):
                text = function(task.prompt)
        except Exception as error:
            return Failure("error", f"The function raised {type(error).__name__}: {first_line(error)}")
        return (
            text
            if isinstance(text, str | dict)
            else Failure("unreadable", f"The function gave {text!r:.40}, not text.")
        )

    @cached_property
    def _function(self) -> Callable[..., object]:
        function = load_python(self._given) if isinstance(self._given, str) else self._given
        if not callable(function):
            raise AssayError(f"{self._path} is no function. Check the name.")
        return cast(Callable[..., object], function)


class Command:
    """Run for each question, with no shell. It reads the prompt on standard input, and prints the answer."""

    def __init__(self, line: str, timeout: float) -> None:
        try:
            self._arguments = shlex.split(line, posix=os.name != "nt")
        except ValueError as error:
            raise AssayError(f"The command cannot be read: {error}. Check its quotation marks.") from error
        self._timeout = timeout
        self.name = Path(
            next((a for a in self._arguments[1:2] if Path(a).is_file()), self._arguments[0])
        ).stem

    def settings(self) -> dict[str, Any]:
        return {"system": f"command:{shlex.join(self._arguments)}"}

    def answer(self, task: AnswerTask) -> str | Failure:
        about = {"ASSAY_TOPIC": task.topic, "ASSAY_MAX_TOKENS": str(task.most_tokens)}
        try:
            done = subprocess.run(
                self._arguments,
                input=task.prompt.encode(),
                capture_output=True,
                timeout=self._timeout,
                env=os.environ | about,
            )
        except subprocess.TimeoutExpired:
            return Failure("timeout", f"The command did not end within {self._timeout:g} seconds.")
        except OSError as error:
            raise AssayError(
                f"Could not run {self._arguments[0]}: {error.strerror}. Check the command."
            ) from error
        if done.returncode:
            last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
            return Failure("error", f"The command ended with status {done.returncode}. {last}".strip())
        return done.stdout.decode(errors="replace").strip()
