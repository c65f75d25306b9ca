"""This module finds how the study's rounds of sampling treated each item: its inclusion probability and its draw."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from assay.data.items import Items
from assay.data.snapshot import Snapshot
from assay.data.store import queues
from assay.data.store.database import Database
from assay.records import ItemId
from assay.rubrics import Rubric
from assay.scoring.stats.arrays import Floats, Ints, numbered
from assay.scoring.stats.prediction_powered import Population, estimate
from assay.scoring.stats.sampling import is_steered


class Draws(NamedTuple):
    """Draws record how the rounds of sampling treated each item, given the text that the item has now."""

    inclusion: Floats  # a row of inclusion probabilities for each round; 0 outside that round's frame
    round: Ints  # the round that drew the item, or -1
    probabilities: Floats  # the model's, at the first round that could draw the item; NaN if none could
    stratum: Ints  # equal for items that every round for a pair of runs took or excluded alike
    steered: set[str]  # the runs that were edited just where a round drew, so that it does not represent them


class _Frame:
    """A sampling frame lists what one round could draw."""

    def __init__(self, db: Database, queue: int, items: Items) -> None:
        self.drawn = {task.key for task in queues.tasks_in(db, queue)}
        self.excluded: set[tuple[str, str]] = set()  # by run and text
        self._by_text: dict[str, dict[ItemId, queues.FrameItem]] = {}
        self._by_run = defaultdict(list)
        for row in queues.frame_of(db, queue):
            text = items.full_digest(row.key, row.digest)
            if row.inclusion_probability:
                self._by_text.setdefault(text, {})[row.key] = row
                self._by_run[row.key.run].append((text, row.inclusion_probability, row.key in self.drawn))
            else:
                self.excluded.add((row.key.run, text))

    def has_steered(self, texts: set[str]) -> bool:
        """Test whether a run with these texts was edited just where this round drew items, as if to fix them."""
        sources = Counter(key.run for text in texts for key in self._by_text.get(text, ()))
        if not sources:
            return False
        closest = max(sorted(sources), key=sources.__getitem__)
        framed, inclusion, is_drawn = zip(*self._by_run[closest], strict=True)
        is_kept = np.array([text in texts for text in framed])
        return is_steered(np.array(inclusion), np.array(is_drawn), is_kept)

    def row_for(self, key: ItemId, text: str) -> queues.FrameItem | None:
        """Return the item's own row, or else the first that has its text. The choice never depends on the draw."""
        rows = self._by_text.get(text, {})
        return rows.get(key) or next(iter(rows.values()), None)


def draws_of(snapshot: Snapshot, rubric: Rubric, keys: Sequence[ItemId]) -> Draws:
    """Look the items up in each round by their text, so that a run that came later inherits the draws of its texts."""
    rounds, items = queues.samples(snapshot.db, rubric.name), snapshot.whole.items(rubric)
    inclusion, drawn_in = np.zeros((len(rounds), len(keys))), np.full(len(keys), -1)
    probabilities, stratum = np.full((len(keys), len(rubric.values)), np.nan), np.zeros(len(keys), np.int64)
    texts, ever_steered = defaultdict(set), set()
    for key, text in items.digests.items() if rounds else ():
        texts[key.run].add(text)
    for number, queue in enumerate(rounds):
        frame = _Frame(snapshot.db, queue, items)
        steered = {run for run in texts if frame.has_steered(texts[run])}
        ever_steered |= steered
        is_excluded, was_framed = np.zeros(len(keys), bool), np.asarray(inclusion.any(0))
        for at, key in enumerate(keys):
            text = items.digests.get(key, "")
            row, is_excluded[at] = frame.row_for(key, text), (key.run, text) in frame.excluded
            if row and not is_excluded[at] and drawn_in[at] < 0 and key.run not in steered:
                inclusion[number, at] = row.inclusion_probability
                if not was_framed[at]:
                    probabilities[at] = row.probabilities
                if row.key in frame.drawn:
                    drawn_in[at] = number
        stratum = np.unique(2 * stratum + is_excluded, return_inverse=True)[1]
    return Draws(inclusion, drawn_in, probabilities, stratum, ever_steered)


def label_weights(snapshot: Snapshot, rubric: Rubric, labelled: Sequence[ItemId]) -> Floats:
    """Return how many items each labelled item represents, its copies included; or all 1, if no sample drew any."""
    count = len(labelled)
    if not queues.samples(snapshot.db, rubric.name):
        return np.ones(count)
    items = snapshot.items(rubric)
    keys = list(dict.fromkeys([*labelled, *items.judgeable()]))
    draws, ones = draws_of(snapshot, rubric, keys), np.ones(len(keys))
    if (draws.round[:count] < 0).all():
        return np.ones(count)
    runs, text = numbered(key.run for key in keys), numbered(items.digests.get(key, key) for key in keys)
    labels = np.bincount(text[:count], minlength=len(keys))[text]
    # Only the design matters for the expansion factors, so weights, predictions and variances are all 1.
    design = np.where(labels, 1, np.nan), draws.inclusion, draws.round, (0, 1)
    population = Population(runs, np.arange(len(keys)), ones, ones, ones, *design, stratum=draws.stratum)
    by_text = np.bincount(text, estimate(population, int(runs.max()) + 1).expansion)
    return np.asarray(by_text[text[:count]] / labels[:count])
