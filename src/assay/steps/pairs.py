"""Choose the items of rubrics whose units are pairs. The units do the pairing; this gives them what they go by."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.store.tables import add_pairs, add_suspects
from assay.data.units import unit_of
from assay.progress import progress
from assay.records import Claim
from assay.rubrics import Rubric
from assay.scoring.measures import measures_of
from assay.scoring.measures.rating import CENTRE
from assay.settings import Settings
from assay.steps.nuggets.facts import facts_in
from assay.text.terms import terms

MOST_SUSPECTS = 25  # for a topic
MOST_STATEMENTS = 4000
ALIKE = 0.75  # the cosine below which two statements are not taken to be about one thing


class _Hints(NamedTuple):
    snapshot: Snapshot
    so_far: LabelSet | None

    def ratings(self) -> dict[str, float]:
        if not (self.so_far and (measures := measures_of(self.so_far.rubric))):
            return {}
        grid = measures[0].grid(self.snapshot, self.so_far)
        return dict(zip(grid.runs, np.nan_to_num(grid.stats().mean, nan=CENTRE), strict=True))

    def suspects(self) -> Iterator[tuple[str, Claim, Claim]]:
        """Statements of different passages, and nuggets, that are nearly the same and yet differ."""
        snapshot = self.snapshot
        with progress("Looking for conflicts", len(snapshot.topics)) as advance:
            for topic in snapshot.topics:
                said: dict[str, list[str]] = {}
                for passage in filter(None, map(snapshot.passage, snapshot.pool.get(topic, ()))):
                    for fact in facts_in(passage.text):
                        said.setdefault(fact.alone, []).append(passage.id)
                nuggets = snapshot.nuggets_of(topic)
                yield from _clashing(topic, [Claim(text, tuple(names)) for text, names in said.items()])
                yield from _clashing(topic, [Claim(n.text, n.passages, is_nugget=True) for n in nuggets])
                advance(1)


def _clashing(topic: str, claims: list[Claim]) -> Iterator[tuple[str, Claim, Claim]]:
    from assay.models.local.embeddings import embed

    for start in range(0, len(claims), MOST_STATEMENTS):
        some = claims[start : start + MOST_STATEMENTS]
        vectors = embed([claim.text for claim in some])
        cosines = np.triu(vectors @ vectors.T, 1)
        close = sorted(zip(*np.nonzero(cosines >= ALIKE), strict=True), key=lambda pair: -cosines[pair])
        pairs = ((some[a], some[b]) for a, b in close if terms(some[a].text) != terms(some[b].text))
        apart = ((topic, a, b) for a, b in pairs if a.is_nugget or not set(a.passages) & set(b.passages))
        yield from islice(apart, MOST_SUSPECTS)


def pair(snapshot: Snapshot, rubric: Rubric, round: int, so_far: LabelSet | None = None) -> bool:
    """Whether the round may have added items. Only `snapshot` knows of them, until they are kept."""
    has_more = unit_of(rubric).pair(snapshot, round, _Hints(snapshot, so_far))
    snapshot.clear_cache()
    return has_more


def prepare(snapshot: Snapshot, rubric: Rubric, opponents: int) -> None:
    """All rounds at once, where no labels will come between them."""
    for round in unit_of(rubric).rounds(opponents):
        pair(snapshot, rubric, round)


def keep(snapshot: Snapshot) -> None:
    add_pairs(snapshot.db, snapshot.pairs)
    add_suspects(snapshot.db, snapshot.suspects)


def provide(snapshot: Snapshot, rubric: Rubric) -> None:
    """Pairs for people to judge, where no model has had any chosen."""
    if not snapshot.items(rubric):
        prepare(snapshot, rubric, Settings().opponents)
        keep(snapshot)
