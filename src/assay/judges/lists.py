"""Items that share their longest text, gathered so that a judge reads it once."""

import math
from collections.abc import Iterator, Mapping

from assay.records import Fields
from assay.rubrics import Rubric

Texts = Mapping[str, Fields]  # by digest


def lists(rubric: Rubric, texts: Texts, size: int, varying: str) -> Iterator[list[str]]:
    """Yield the digests of up to `size` items that differ only in the `varying` field."""
    groups: dict[str, list[str]] = {}
    for digest, fields in texts.items():
        groups.setdefault(rubric.digest({**fields, varying: None}), []).append(digest)
    for group in groups.values():
        yield from split(group, math.ceil(len(group) / size))


def split(digests: list[str], parts: int) -> list[list[str]]:
    return [digests[len(digests) * n // parts : len(digests) * (n + 1) // parts] for n in range(parts)]
