"""Choose the items for rubrics that judge pairs. Each unit does its own pairing, from the hints given here."""

from collections import defaultdict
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

MAX_CONFLICT_CANDIDATES = 25  # for each block of a topic's claims
CLAIMS_PER_BLOCK = 4000
SAME_SUBJECT_COSINE = 0.75


class _PairingHints(NamedTuple):
    snapshot: Snapshot
    labels_so_far: LabelSet | None

    def ratings(self) -> dict[str, float]:
        if not (self.labels_so_far and measures_of(self.labels_so_far.rubric)):
            return {}
        grid = measures_of(self.labels_so_far.rubric)[0].grid(self.snapshot, self.labels_so_far)
        return dict(zip(grid.runs, np.nan_to_num(grid.stats().mean, nan=CENTRE), strict=True))

    def suspects(self) -> Iterator[tuple[str, Claim, Claim]]:
        """Yield pairs that may conflict: nuggets, or statements of different passages, that are alike but not equal."""
        snapshot = self.snapshot
        with progress("Looking for conflicts", len(snapshot.topics)) as advance:
            for topic in snapshot.topics:
                sources = defaultdict(list)
                for passage in filter(None, map(snapshot.passage, snapshot.pool.get(topic, ()))):
                    for fact in facts_in(passage.text):
                        sources[fact.alone].append(passage.id)
                nuggets = [Claim(n.text, n.passages, is_nugget=True) for n in snapshot.nuggets_of(topic)]
                yield from _similar_pairs(topic, [Claim(text, tuple(ids)) for text, ids in sources.items()])
                yield from _similar_pairs(topic, nuggets)
                advance(1)


def _similar_pairs(topic: str, claims: list[Claim]) -> Iterator[tuple[str, Claim, Claim]]:
    from assay.models.local.embeddings import embed

    for start in range(0, len(claims), CLAIMS_PER_BLOCK):
        block = claims[start : start + CLAIMS_PER_BLOCK]
        embedded = embed([claim.text for claim in block])
        cosines = np.triu(embedded @ embedded.T, 1)
        close = sorted(np.argwhere(cosines >= SAME_SUBJECT_COSINE).tolist(), key=lambda pair: -cosines[*pair])
        pairs = ((block[a], block[b]) for a, b in close if terms(block[a].text) != terms(block[b].text))
        apart = ((topic, a, b) for a, b in pairs if a.is_nugget or not set(a.passages) & set(b.passages))
        yield from islice(apart, MAX_CONFLICT_CANDIDATES)


def choose_round(
    snapshot: Snapshot, rubric: Rubric, round: int, labels_so_far: LabelSet | None = None
) -> bool:
    """Add a round of pairs to the snapshot, without storing them, and return whether it may have added any."""
    has_more = unit_of(rubric).pair(snapshot, round, _PairingHints(snapshot, labels_so_far))
    snapshot.clear_cache()
    return has_more


def choose_all(snapshot: Snapshot, rubric: Rubric, opponents: int) -> None:
    """Add all rounds of pairs at once, for use where no labels will arrive between rounds."""
    for round in unit_of(rubric).rounds(opponents):
        choose_round(snapshot, rubric, round)


def store(snapshot: Snapshot) -> None:
    add_pairs(snapshot.db, snapshot.pairs)
    add_suspects(snapshot.db, snapshot.suspects)


def ensure_pairs(snapshot: Snapshot, rubric: Rubric) -> None:
    """Choose and store pairs for people to judge, unless the rubric has items already."""
    if not snapshot.items(rubric):
        choose_all(snapshot, rubric, Settings().opponents)
        store(snapshot)
