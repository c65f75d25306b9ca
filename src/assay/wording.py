"""Phrases that messages share: counts, lists, quotations, and the names of arguments and calls."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

# These Python names are spelled otherwise on the command line.
COMMANDS = {"evaluate": "eval", "review_questions": "questions"}
FLAGS = {
    "columns": "--column",
    "facets": "--facet",
    "measure": "-m",
    "measures": "-m",
    "pairs": "--pair",
    "parameters": "--parameter",
    "drop_parameters": "--drop-parameter",
    "runs": "--run",
    "remove.topics": "--topic",
    "review_questions.sheet": "--review",
}

_on_command_line = False


@contextmanager
def command_line() -> Iterator[None]:
    """Have messages name flags and commands, in place of Python's arguments and methods."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def either(*, shell: str, python: str) -> str:
    """Return the wording that fits the way in which assay was called."""
    return shell if _on_command_line else python


def argument(name: str, value: object = None) -> str:
    """Name an argument as the user would type it: `--max-drop 0.1` in a shell, and `max_drop=0.1` in Python."""
    return either(shell=_as_flag(name, value), python=f"`{_as_keyword(name, value)}`")


def call(method: str, /, *values: object, **arguments: object) -> str:
    """Name a call as the user would type it: `assay judge STUDY grade`, or `study.judge('grade')`."""
    words = ["assay", COMMANDS.get(method, method), "STUDY", *(shlex.quote(str(value)) for value in values)]
    words += [_as_flag(name, value, method) for name, value in arguments.items()]
    given = [*map(repr, values), *(_as_keyword(name, value) for name, value in arguments.items())]
    return either(shell=f"`{' '.join(words)}`", python=f"`study.{method}({', '.join(given)})`")


def naming_study(text: str, path: str) -> str:
    """Replace STUDY with a study's path in the commands that a text suggests. An empty path leaves it out."""
    return re.sub(r"(`assay \w+) STUDY\b", lambda command: f"{command[1]} {path}".rstrip(), text)


def _as_keyword(name: str, value: object) -> str:
    return name if value is None else f"{name}={value!r}"


def _as_flag(name: str, value: object, method: str = "") -> str:
    flag = FLAGS.get(f"{method}.{name}") or FLAGS.get(name, f"--{name.replace('_', '-')}")
    match value:
        case None | True:
            return flag
        case tuple():
            return f"{flag} {shlex.join(map(str, value))}"
        case list():
            return " ".join(_as_flag(name, each, method) for each in value)
        case dict():
            return _as_flag(name, [f"{key}={each}" for key, each in value.items()], method)
    return f"{flag} {shlex.quote(str(value))}"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun, such as `1 topic` or `2,000 topics`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def nonzero_counts(counts: Mapping[str, int]) -> str:
    """Return a phrase such as `, 3 failed` for each count that is not 0."""
    return "".join(f", {count:,} {what}" for what, count in counts.items() if count)


def all_of(names: Sequence[str]) -> str:
    """Join names as in `a, b and c`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def some(names: Iterable[str], limit: int = 5) -> str:
    """List the first few names, and say how many more there are."""
    listed = list(names)
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more


def shortened(text: str, limit: int) -> str:
    """Put a text on one line of at most `limit` characters."""
    line = " ".join(text.split())
    return f"{line[: limit - 1]}…" if len(line) > limit else line


def quoted(text: str, limit: int = 60) -> str:
    return f'"{shortened(text, limit)}"'


def minute_text(time: str) -> str:
    """Return a time in ISO 8601 as `2027-01-31 14:30`."""
    return time[:16].replace("T", " ")


def at_fault(phrases: Sequence[str], opening: str = "Wrong words") -> str:
    """Return a sentence that names wrong words, after a space; or nothing, if there are none."""
    return f" {opening}: {', '.join(map(quoted, phrases))}." if phrases else ""


def without_controls(text: str) -> str:
    """Escape the control characters that a terminal would obey, apart from line breaks."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)
