"""A record of where a file falls short of the track's rules."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from assay.data.formats.files import open_binary
from assay.data.formats.track.rules import MinorFault, rules_of
from assay.errors import Place
from assay.wording import counted, some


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

    def note(self, place: Place, fault: str, lapse: MinorFault | None = None) -> None:
        if lapse in self.rules.tolerated:
            self.warn(place, fault, str(lapse))
        else:
            self.breaches.append(f"{place}: {fault}")

    def warn(self, place: Place, fault: str, kind: str) -> None:
        self._warnings.setdefault(kind, []).append(f"{place}: warning: {fault}")

    def note_encoding(self, path: Path) -> None:
        """assay reads any, but the track's programs do not."""
        with open_binary(path) as file:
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
            self.note(file, fault, "missing answer" if self._holds == "answer" else "missing ranking")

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
