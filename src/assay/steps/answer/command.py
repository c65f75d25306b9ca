"""Run a user's command as a system under test."""

import os
import re
import shlex
import subprocess
from hashlib import sha256
from pathlib import Path
from typing import Any

from assay.errors import AssayError
from assay.models.network import decoded
from assay.records import Failure, digest_of
from assay.steps.answer.protocol import AnswerTask, System
from assay.text.redaction import redacted, redacted_settings

_SCRIPT_SUFFIXES = (".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".r", ".pl", ".php", ".ps1", ".bat")
_WINDOWS_ARGUMENT = re.compile(r"""'(.*?)'(?!\S)|((?:"[^"]*"|[^\s"])+)|\S""")


def split_as_on_windows(line: str) -> list[str]:
    """Split a command line, keeping backslashes, and keeping apostrophes unless they enclose a whole argument."""
    arguments = []
    for found in _WINDOWS_ARGUMENT.finditer(line):
        if found.lastindex is None:
            raise ValueError("No closing quotation")
        arguments.append(found[1] if found.lastindex == 1 else found[2].replace('"', ""))
    return arguments


class CommandSystem(System):
    """The command runs once per question, with no shell. It reads the prompt on stdin and prints the answer."""

    def __init__(self, line: str, timeout: float) -> None:
        try:
            self._arguments = split_as_on_windows(line) if os.name == "nt" else shlex.split(line)
        except ValueError as error:
            raise AssayError(f"The command cannot be read: {error}. Check its quotation marks.") from error
        self._timeout = timeout
        self._program, *rest = shlex.split(self._redacted_line().removeprefix("command:"))
        self.name = Path(next((name for name in rest[:1] if Path(name).is_file()), self._program)).stem

    def settings(self) -> dict[str, Any]:
        """Return the command line, and hashes of the scripts that it names. No other source is visible."""
        scripts = (Path(name) for name in self._arguments if name.lower().endswith(_SCRIPT_SUFFIXES))
        uses = {path.name: sha256(path.read_bytes()).hexdigest() for path in scripts if path.is_file()}
        return {"system": self._redacted_line()} | ({"code": digest_of(uses), "uses": uses} if uses else {})

    def prepare(self) -> None:
        self._redacted_line()  # so that a worker on Ray also learns which API keys to redact

    def _redacted_line(self) -> str:
        return redacted_settings({"system": f"command:{shlex.join(self._arguments)}"})["system"]

    def answer(self, task: AnswerTask) -> str | Failure:
        variables = {"ASSAY_TOPIC": task.topic, "ASSAY_MAX_TOKENS": str(task.max_tokens)}
        try:
            done = subprocess.run(
                self._arguments,
                input=task.prompt_with_history.encode(),
                capture_output=True,
                timeout=self._timeout,
                env={"PYTHONIOENCODING": "utf-8", **os.environ, **variables},
            )
        except subprocess.TimeoutExpired:
            return Failure("timeout", f"The command did not end within {self._timeout:g} seconds.")
        except OSError as error:
            raise AssayError(f"Could not run {self._program}: {error.strerror}. Check the command.") from None
        if done.returncode:
            last = redacted(done.stderr.decode(errors="backslashreplace").strip().rpartition("\n")[2])[:300]
            return Failure("error", f"The command ended with status {done.returncode}. {last}".strip())
        answer = decoded(done.stdout, "UTF-8", "Have the command print UTF-8.")
        return answer if isinstance(answer, Failure) else answer.strip()
