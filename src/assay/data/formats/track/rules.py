"""Lists the rules of the TREC RAG track, year by year."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from assay.errors import AssayError
from assay.wording import some

MinorFault = Literal[
    "type", "topic text", "passage id", "repeated reference", "missing answer", "missing ranking", "length field",
    "order",
]  # fmt: skip
"""Some years tolerate these faults."""


class TrackRules(NamedTuple):
    """Holds one year's rules for submissions. The defaults are those of 2024."""

    year: int
    identity: tuple[str, ...]  # the fields that name the run and the topic; from 2025 they are in `metadata`
    tolerated: tuple[MinorFault, ...]
    passage_id: str = "msmarco_v2.1_doc_11_1429319552#2_3022858430"  # an example, for messages
    passage_id_pattern: str = r"msmarco_v2\.1_doc_\d+_\d+#\d+_\d+"
    max_references: int | None = 20
    max_citations: int | None = None
    max_words: int = 400
    max_depth: int | None = 100  # of a ranking
    max_run_id_chars: int | None = None

    @property
    def topic_field(self) -> str:
        return self.identity[-2]

    @property
    def text_field(self) -> str:
        return self.identity[-1]

    def is_passage_id(self, name: str) -> bool:
        return bool(re.fullmatch(self.passage_id_pattern, name))

    def run_id_fault(self, name: str) -> str | None:
        limit = self.max_run_id_chars
        if not limit or (len(name) <= limit and re.fullmatch(r"[\w-][\w.-]*", name, re.ASCII)):
            return None
        return (
            f"the track does not accept the run id {name!r:.60}. "
            f"Use at most {limit} of A-Z, a-z, 0-9, `-`, `_` and `.`, and do not start with `.`."
        )


_INCOMPLETE: tuple[MinorFault, ...] = ("missing answer", "missing ranking", "order")
RULES = {
    2024: TrackRules(2024, ("run_id", "topic_id", "topic"), tolerated=(*_INCOMPLETE, "length field")),
    2025: TrackRules(
        2025,
        ("team_id", "run_id", "type", "narrative_id", "narrative"),
        tolerated=(*_INCOMPLETE, "type", "topic text", "passage id", "repeated reference"),
        max_references=100,
    ),
    2026: TrackRules(
        2026,
        ("team_id", "run_id", "run_desc", "narrative_id", "narrative"),
        tolerated=("repeated reference", "missing answer"),
        passage_id="shard_00459_61697",
        passage_id_pattern=r"shard_\d+_\d+",
        max_references=None,
        max_citations=3,
        max_words=1024,
        max_depth=None,
        max_run_id_chars=20,
    ),
}


def rules_of(year: int) -> TrackRules:
    if year not in RULES:
        raise AssayError(f"The track has no format for {year}. Choose from {some(map(str, RULES))}.")
    return RULES[year]


def is_of_2026(topics: Iterable[object], passages: Iterable[object]) -> bool:
    """Return whether a submission is for 2026, judging by its topics' ids or by most of its passages' ids."""
    fits = [RULES[2026].is_passage_id(str(name)) for name in passages]
    return any(str(topic).startswith("rag2026") for topic in topics) or 2 * sum(fits) > len(fits)
