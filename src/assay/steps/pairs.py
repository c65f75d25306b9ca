"""Rubrics whose items are pairs cannot have them all. This chooses: runs to compare, and statements that may clash."""

import random
from collections import Counter

import numpy as np

from assay.data.snapshot import Labelling, Snapshot
from assay.data.store import texts
from assay.progress import progress
from assay.records import Claim, Key, digest_of
from assay.rubrics import Rubric
from assay.scoring.measures.rating import CENTRE
from assay.scoring.measures.rating import MEASURES as RATINGS
from assay.steps.nuggets.statements import statements

OPPONENTS = 3  # for each run on each topic
MOST_SUSPECTS = 25  # for a topic
MOST_STATEMENTS = 4000
SHUFFLE = 60  # rating points of chance, so that a run does not meet the same neighbour on every topic


def next_round(study: Snapshot, number: int, so_far: Labelling | None) -> list[tuple[str, str, str]]:
    """On each topic, an opponent for each run that has met fewer than `number`: the closest in rating yet."""
    grid = RATINGS[0].grid(study, so_far) if so_far and number > 1 else None
    ratings = dict(zip(grid.runs, np.nan_to_num(grid.spread().mean, nan=CENTRE), strict=True)) if grid else {}
    met, new = {(topic, frozenset(runs)) for topic, *runs in study.pairs}, []
    counts = Counter((topic, run) for topic, runs in met for run in runs)
    for topic in study.topics:
        chance = random.Random(f"{topic} {number}")
        place = {
            r: ratings.get(r, 0) + chance.gauss(0, SHUFFLE)
            for r in study.answering_runs
            if (r, topic) in study.answers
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


def plan_pairs(study: Snapshot, opponents: int) -> None:
    """All rounds at once, where no labels will come between them. Only `study` knows of them, until they are kept."""
    for number in range(1, opponents + 1):
        study.pairs += next_round(study, number, None)
    study.forget()


def find_suspects(study: Snapshot) -> None:
    """Statements of different passages, and nuggets, that are nearly the same and yet differ."""
    from assay.judges.local.rubrics.conflict import suspects
    from assay.models.local.vectors import embed

    found = dict(study.suspects)
    with progress("Looking for conflicts", len(study.topics)) as advance:
        for topic in study.topics:
            said: dict[str, list[str]] = {}
            for passage in filter(None, map(study.passage, study.pool.get(topic, ()))):
                for text in statements(passage.text):
                    said.setdefault(text, []).append(passage.id)
            groups = (
                [Claim(text, tuple(names)) for text, names in said.items()],
                [Claim(n.text, n.sources, True) for n in study.nuggets[topic].nuggets]
                if topic in study.nuggets
                else [],
            )
            for claims in groups:
                for start in range(0, len(claims), MOST_STATEMENTS):
                    some = claims[start : start + MOST_STATEMENTS]
                    texts = [claim.text for claim in some]
                    pairs = [(some[a], some[b]) for a, b in suspects(texts, embed(texts), 4 * MOST_SUSPECTS)]
                    apart = [(a, b) for a, b in pairs if a.is_nugget or not set(a.passages) & set(b.passages)]
                    found |= {
                        Key(topic, part=digest_of([a.text, b.text, a.is_nugget])): (a, b)
                        for a, b in apart[:MOST_SUSPECTS]
                    }
            advance(1)
    study.suspects = found
    study.forget()


def keep(study: Snapshot) -> None:
    texts.add_pairs(study.db, study.pairs)
    texts.add_suspects(study.db, study.suspects)


def prepare(study: Snapshot, rubric: Rubric, opponents: int = OPPONENTS) -> None:
    """Choose the rubric's pairs, if it has any."""
    if "second" in rubric.fields:
        plan_pairs(study, opponents)
    elif "statement" in rubric.fields:
        find_suspects(study)


def provide(study: Snapshot, rubric: Rubric) -> None:
    """Pairs for people to judge, where no model has had any chosen."""
    if not study.items(rubric):
        prepare(study, rubric)
        keep(study)
