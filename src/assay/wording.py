"""Counts and lists, as every message words them."""

import re
from collections.abc import Iterable, Mapping, Sequence


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 topic`, `2,000 topics`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def those_with_any(counts: Mapping[str, int]) -> str:
    """`, 3 failed`, for each count that is not 0."""
    return "".join(f", {count:,} {what}" for what, count in counts.items() if count)


def all_of(names: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def some(names: Iterable[str], limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = list(names)
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more


def shortened(text: str, limit: int) -> str:
    """On one line."""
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
    """A terminal would obey them. Line breaks stay."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)
