"""Trouble with what answers cite: passages that are disputed, perhaps stale, or from unreliable sources."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import Claim, ItemId
from assay.scoring.grid import Grid, Measure


class Contradiction(NamedTuple):
    topic: str
    claims: tuple[Claim, Claim]
    dates: tuple[str, str]  # of each one's newest passage; empty where unknown

    @property
    def older(self) -> Claim | None:
        """`2020` is not older than `2020-06`."""
        first, second = (date[: min(map(len, self.dates))] for date in self.dates)
        return None if first == second else self.claims[first > second]


def contradictions(snapshot: Snapshot, label_set: LabelSet | None = None) -> list[Contradiction]:
    found = label_set or snapshot.label_set(snapshot.rubric("conflict"))

    def date_of(claim: Claim) -> str:
        return max(
            (passage.date for name in claim.passages if (passage := snapshot.passage(name))), default=""
        )

    return [
        Contradiction(key.topic, claims, (date_of(claims[0]), date_of(claims[1])))
        for key, claims in snapshot.suspects.items()
        if found.values.get(key)
    ]


def is_unreliable(snapshot: Snapshot, name: str) -> bool:
    """By its id, its document's id, its address or its site."""
    passage = snapshot.passage(name)
    try:
        url = urlsplit((passage.url if passage else "") or (name if "://" in name else ""))
    except ValueError:
        url = urlsplit("")
    site = url.hostname or ""
    return any(
        listed in (name, name.partition("#")[0])
        or f".{site}".endswith(f".{listed.lower()}")
        or ("/" in listed and f"{site}{url.path}".startswith(listed.rpartition("://")[2]))
        for listed in snapshot.unreliable
    )


@dataclass(frozen=True)
class CitedShare:
    """Citations of such passages / citations that could be checked."""

    name: str
    rubric: str | None
    about: str
    sides: Callable[[Contradiction], tuple[Claim, ...]] | None = None

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, list(snapshot.topics))
        troubled, unknown = set(), set()
        if self.sides and label_set:
            found = contradictions(snapshot, label_set)
            troubled = {
                ItemId(c.topic, passage=name)
                for c in found
                for claim in self.sides(c)
                for name in claim.passages
            }
            unjudged = (
                (key, claims) for key, claims in snapshot.suspects.items() if key not in label_set.values
            )
            unknown = {
                ItemId(key.topic, passage=name)
                for key, claims in unjudged
                for claim in claims
                for name in claim.passages
            }
        for at, (run, topic) in grid.cells():
            answer = snapshot.answers.get((run, topic))
            cited = [
                ItemId(topic, passage=name)
                for s in (answer.sentences if answer else ())
                for name in s.citations
            ]
            flags = [
                key in troubled if self.sides else is_unreliable(snapshot, key.passage)
                for key in cited
                if not self.sides or key in troubled or (key not in unknown and snapshot.passage(key.passage))
            ]
            grid.total[at], grid.judged[at] = len(cited), len(flags)
            grid.values[at] = np.mean(flags) if flags else np.nan
        grid.prefer_lower(snapshot)
        return grid


UNRELIABLE = CitedShare(
    "Unreliable", None, "The share of citations to sources that are listed as unreliable."
)
MEASURES: list[Measure] = [
    CitedShare(
        "Disputed",
        "conflict",
        "The share of citations whose passage another contradicts.",
        lambda found: found.claims,
    ),
    CitedShare(
        "Stale",
        "conflict",
        "The share of citations whose passage a newer one contradicts.",
        lambda found: (found.older,) if found.older else (),
    ),
    UNRELIABLE,
]
