"""What a drafter is given."""

from collections.abc import Sequence
from typing import NamedTuple

from assay.records import Nugget, Passage


class Brief(NamedTuple):
    topic: str
    question: str
    passages: Sequence[tuple[Passage, int]]  # with their relevance labels, the most relevant first
    start: Sequence[Nugget]  # to be kept as they are, and added to
