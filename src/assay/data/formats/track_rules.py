"""The track's rules, year by year, and a record of where a file falls short of them."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from assay.data.formats.files import unpacked
from assay.errors import AssayError, Place
from assay.wording import counted, some

Lapse = Literal[
    "type", "topic text", "passage id", "repeated reference", "missing topic", "length field", "order"
]
"""The faults that some years put up with."""


class Rules(NamedTuple):
    year: int
    identity: tuple[str, ...]  # fields that say whose answer to what; from 2025 they sit in `metadata`
    passage_id: str  # an example
    most_references: int | None
    most_citations: int | None
    most_words: int
    deepest: int | None  # where a ranking is cut
    tolerated: tuple[Lapse, ...]

    @property
    def topic_field(self) -> str:
        return "topic_id" if self.year == 2024 else "narrative_id"

    @property
    def text_field(self) -> str:
        return "topic" if self.year == 2024 else "narrative"

    def is_passage_id(self, name: str) -> bool:
        return bool(_PASSAGE_IDS[self.passage_id].fullmatch(name))


_SEGMENT, _DOCUMENT = "msmarco_v2.1_doc_11_1429319552#2_3022858430", "shard_00459_61697"
_PASSAGE_IDS = {
    _SEGMENT: re.compile(r"msmarco_v2\.1_doc_\d+_\d+#\d+_\d+"),
    _DOCUMENT: re.compile(r"shard_\d+_\d+"),
}

RULES = {
    2024: Rules(
        2024,
        ("run_id", "topic_id", "topic"),
        _SEGMENT,
        most_references=20,
        most_citations=None,
        most_words=400,
        deepest=100,
        tolerated=("missing topic", "length field", "order"),
    ),
    2025: Rules(
        2025,
        ("team_id", "run_id", "type", "narrative_id", "narrative"),
        _SEGMENT,
        most_references=100,
        most_citations=None,
        most_words=400,
        deepest=100,
        tolerated=("type", "topic text", "passage id", "repeated reference", "missing topic", "order"),
    ),
    2026: Rules(
        2026,
        ("team_id", "run_id", "run_desc", "narrative_id", "narrative"),
        _DOCUMENT,
        most_references=None,
        most_citations=3,
        most_words=1024,
        deepest=None,
        tolerated=("repeated reference",),
    ),
}


def rules_of(year: int) -> Rules:
    if year not in RULES:
        raise AssayError(f"The track has no format for {year}. Choose from {some(map(str, RULES))}.")
    return RULES[year]


def is_of_2026(topics: Iterable[object], passages: Iterable[object]) -> bool:
    """By its topics' ids, or by most of its passages'."""
    fits = [RULES[2026].is_passage_id(str(name)) for name in passages]
    return any(str(topic).startswith("rag2026") for topic in topics) or 2 * sum(fits) > len(fits)


class Standard(NamedTuple):
    """What files are held to."""

    year: int | None  # by default, that which each file looks like
    topics: Mapping[str, str] | None  # the official text for each id
    has_own_corpus: bool


class Checked:
    """Each breach and warning has its file and line."""

    def __init__(self, standard: Standard, likely_year: int, holds: str) -> None:
        self.rules, self.standard, self._holds = rules_of(standard.year or likely_year), standard, holds
        self.topics: dict[str, int] = {}  # the line on which each begins
        self.breaches: list[str] = []
        self._warnings: dict[str, list[str]] = {}

    def note(self, place: Place, fault: str, lapse: Lapse | None = None) -> None:
        if lapse in self.rules.tolerated:
            self.warn(place, fault, str(lapse))
        else:
            self.breaches.append(f"{place}: {fault}")

    def warn(self, place: Place, fault: str, kind: str) -> None:
        self._warnings.setdefault(kind, []).append(f"{place}: warning: {fault}")

    def note_encoding(self, path: Path) -> None:
        """assay reads any, but the track's programs do not."""
        with unpacked(path) as file:
            written = file.read()
        if written.decode("utf-8-sig", "replace").encode() != written:
            self.note(
                Place(str(path)), "the track reads only UTF-8 with no byte-order mark. Save the file so."
            )

    def note_passage_ids(self, place: Place, names: Iterable[str]) -> None:
        odd = [repr(name) for name in names if not self.rules.is_passage_id(name)]
        if odd and not self.standard.has_own_corpus:
            fault = (
                f"the track's corpus has no id like {some(odd, 2)}. Write its ids, such as {self.rules.passage_id}; "
                "or, for another corpus, give --own-corpus."
            )
            self.note(place, fault, "passage id")

    def note_missing(self, file: Place) -> None:
        if missing := [topic for topic in self.standard.topics or () if topic not in self.topics]:
            fault = f"no {self._holds} to {counted(len(missing), 'topic')} ({some(missing)}). Add them."
            self.note(file, fault, "missing topic")

    @property
    def warnings(self) -> list[str]:
        """The first of each kind."""
        return [
            first + (f" The same goes for {len(rest):,} more." if rest else "")
            for first, *rest in self._warnings.values()
        ]

    def __str__(self) -> str:
        found = f"{counted(len(self.breaches), 'breach', 'breaches')} of the {self.rules.year} rules"
        warned = f", and {counted(count, 'warning')}" if (count := len(self._warnings)) else ""
        return f"{counted(len(self.topics), self._holds)}, {found}{warned}."
