"""Rubrics whose items are pairs cannot have them all. This chooses: runs to compare, and statements that may clash."""

import random
from collections import Counter

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.store import texts
from assay.progress import progress
from assay.records import Claim, ItemId, digest_of
from assay.rubrics import Rubric
from assay.scoring.measures.rating import CENTRE
from assay.scoring.measures.rating import MEASURES as RATINGS
from assay.steps.nuggets.statements import statements

OPPONENTS = 3  # for each run on each topic
MOST_SUSPECTS = 25  # for a topic
MOST_STATEMENTS = 4000
SHUFFLE = 60  # rating points of chance, so that a run does not meet the same neighbour on every topic


def next_round(snapshot: Snapshot, number: int, so_far: LabelSet | None) -> list[tuple[str, str, str]]:
    """On each topic, an opponent for each run that has met fewer than `number`: the closest in rating yet."""
    grid = RATINGS[0].grid(snapshot, so_far) if so_far and number > 1 else None
    ratings = dict(zip(grid.runs, np.nan_to_num(grid.spread().mean, nan=CENTRE), strict=True)) if grid else {}
    met, new = {(topic, frozenset(runs)) for topic, *runs in snapshot.pairs}, []
    counts = Counter((topic, run) for topic, runs in met for run in runs)
    for topic in snapshot.topics:
        chance = random.Random(f"{topic} {number}")
        place = {
            r: ratings.get(r, 0) + chance.gauss(0, SHUFFLE)
            for r in snapshot.answering_runs
            if (r, topic) in snapshot.answers
        }
        for run in sorted(place, key=place.__getitem__):
            others = [
                other for other in place if other != run and (topic, frozenset((run, other))) not in met
            ]
            if counts[topic, run] < number and others:
                other = min(
                    others, key=lambda other: (counts[topic, other] >= number, abs(place[other] - place[run]))
                )
                met.add((topic, frozenset((run, other))))
                counts.update([(topic, run), (topic, other)])
                new.append((topic, min(run, other), max(run, other)))
    return new


def plan_pairs(snapshot: Snapshot, opponents: int) -> None:
    """All rounds at once, where no labels will come between them. Only `study` knows of them, until they are kept."""
    for number in range(1, opponents + 1):
        snapshot.pairs += next_round(snapshot, number, None)
    snapshot.forget()


def find_suspects(snapshot: Snapshot) -> None:
    """Statements of different passages, and nuggets, that are nearly the same and yet differ."""
    from assay.judges.local.rubrics.conflict import suspects
    from assay.models.local.vectors import embed

    found = dict(snapshot.suspects)
    with progress("Looking for conflicts", len(snapshot.topics)) as advance:
        for topic in snapshot.topics:
            said: dict[str, list[str]] = {}
            for passage in filter(None, map(snapshot.passage, snapshot.pool.get(topic, ()))):
                for text in statements(passage.text):
                    said.setdefault(text, []).append(passage.id)
            groups = (
                [Claim(text, tuple(names)) for text, names in said.items()],
                [Claim(n.text, n.passages, True) for n in snapshot.nuggets[topic].nuggets]
                if topic in snapshot.nuggets
                else [],
            )
            for claims in groups:
                for start in range(0, len(claims), MOST_STATEMENTS):
                    some = claims[start : start + MOST_STATEMENTS]
                    texts = [claim.text for claim in some]
                    pairs = [(some[a], some[b]) for a, b in suspects(texts, embed(texts), 4 * MOST_SUSPECTS)]
                    apart = [(a, b) for a, b in pairs if a.is_nugget or not set(a.passages) & set(b.passages)]
                    found |= {
                        ItemId(topic, part=digest_of([a.text, b.text, a.is_nugget])): (a, b)
                        for a, b in apart[:MOST_SUSPECTS]
                    }
            advance(1)
    snapshot.suspects = found
    snapshot.forget()


def keep(snapshot: Snapshot) -> None:
    texts.add_pairs(snapshot.db, snapshot.pairs)
    texts.add_suspects(snapshot.db, snapshot.suspects)


def prepare(snapshot: Snapshot, rubric: Rubric, opponents: int = OPPONENTS) -> None:
    """Choose the rubric's pairs, if it has any."""
    if "second" in rubric.fields:
        plan_pairs(snapshot, opponents)
    elif "statement" in rubric.fields:
        find_suspects(snapshot)


def provide(snapshot: Snapshot, rubric: Rubric) -> None:
    """Pairs for people to judge, where no model has had any chosen."""
    if not snapshot.items(rubric):
        prepare(snapshot, rubric)
        keep(snapshot)
