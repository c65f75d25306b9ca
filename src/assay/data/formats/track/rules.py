"""The track's rules, year by year."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from assay.errors import AssayError
from assay.wording import some

MinorFault = Literal[
    "type", "topic text", "passage id", "repeated reference", "missing answer", "missing ranking", "length field",
    "order",
]  # fmt: skip
"""The faults that some years put up with."""


class TrackRules(NamedTuple):
    year: int
    identity: tuple[str, ...]  # fields that say whose answer to what; from 2025 they sit in `metadata`
    passage_id: str  # an example
    max_references: int | None
    max_citations: int | None
    max_words: int
    max_depth: int | None  # where a ranking is cut
    tolerated: tuple[MinorFault, ...]
    max_run_id_chars: int | None = None

    @property
    def topic_field(self) -> str:
        return "topic_id" if self.year == 2024 else "narrative_id"

    @property
    def text_field(self) -> str:
        return "topic" if self.year == 2024 else "narrative"

    def is_passage_id(self, name: str) -> bool:
        return bool(_PASSAGE_IDS[self.passage_id].fullmatch(name))

    def run_id_fault(self, name: str) -> str | None:
        longest = self.max_run_id_chars
        if not longest or (len(name) <= longest and re.fullmatch(r"[\w-][\w.-]*", name, re.ASCII)):
            return None
        return (
            f"the track does not take the run id {name!r:.60}. "
            f"Use at most {longest} of A-Z, a-z, 0-9, `-`, `_` and `.`, and do not start with `.`."
        )


_SEGMENT, _DOCUMENT = "msmarco_v2.1_doc_11_1429319552#2_3022858430", "shard_00459_61697"
_PASSAGE_IDS = {
    _SEGMENT: re.compile(r"msmarco_v2\.1_doc_\d+_\d+#\d+_\d+"),
    _DOCUMENT: re.compile(r"shard_\d+_\d+"),
}

RULES = {
    2024: TrackRules(
        2024,
        ("run_id", "topic_id", "topic"),
        _SEGMENT,
        max_references=20,
        max_citations=None,
        max_words=400,
        max_depth=100,
        tolerated=("missing answer", "missing ranking", "length field", "order"),
    ),
    2025: TrackRules(
        2025,
        ("team_id", "run_id", "type", "narrative_id", "narrative"),
        _SEGMENT,
        max_references=100,
        max_citations=None,
        max_words=400,
        max_depth=100,
        tolerated=(
            "type",
            "topic text",
            "passage id",
            "repeated reference",
            "missing answer",
            "missing ranking",
            "order",
        ),
    ),
    2026: TrackRules(
        2026,
        ("team_id", "run_id", "run_desc", "narrative_id", "narrative"),
        _DOCUMENT,
        max_references=None,
        max_citations=3,
        max_words=1024,
        max_depth=None,
        tolerated=("repeated reference", "missing answer"),
        max_run_id_chars=20,
    ),
}


def rules_of(year: int) -> TrackRules:
    if year not in RULES:
        raise AssayError(f"The track has no format for {year}. Choose from {some(map(str, RULES))}.")
    return RULES[year]


def is_of_2026(topics: Iterable[object], passages: Iterable[object]) -> bool:
    """By its topics' ids, or by most of its passages'."""
    fits = [RULES[2026].is_passage_id(str(name)) for name in passages]
    return any(str(topic).startswith("rag2026") for topic in topics) or 2 * sum(fits) > len(fits)
