"""Counts and lists, as every message words them."""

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


def quoted(question: str) -> str:
    return f'"{question[:59]}…"' if len(question) > 60 else f'"{question}"'
