"""This module finds how the study's rounds of sampling treated each item: its inclusion probability and its draw."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from assay.data.items import Items
from assay.data.snapshot import Snapshot
from assay.data.store import queues
from assay.data.store.database import Database
from assay.records import ItemId
from assay.rubrics import Rubric
from assay.scoring.stats.arrays import Flags, Floats, Ints, indicators, numbered, positions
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
    """A sampling frame lists what one round could draw. It can have millions of rows, so it keeps them in arrays."""

    def __init__(self, db: Database, queue: int, items: Items, position: Mapping[ItemId, int]) -> None:
        drawn = {task.key for task in queues.tasks_in(db, queue)}
        self.excluded: set[tuple[str, str]] = set()  # by run and text
        self.texts: list[str] = []
        self.own_row = np.full(len(position), -1)  # of each item whose text is still the one that was framed
        runs, inclusion, probabilities, is_drawn = list[str](), array("d"), array("d"), []
        for row in queues.frame_of(db, queue):
            text = items.full_digest(row.key, row.digest)
            if not row.inclusion_probability:
                self.excluded.add((row.key.run, text))
                continue
            if text == items.digests.get(row.key):
                self.own_row[position[row.key]] = len(runs)
            runs.append(row.key.run)
            self.texts.append(text)
            inclusion.append(row.inclusion_probability)
            probabilities.extend(row.probabilities)
            is_drawn.append(row.key in drawn)
        self.run = np.unique(runs, return_inverse=True)[1]
        self.inclusion, self.is_drawn = np.array(inclusion), np.array(is_drawn, bool)
        self.probabilities = np.reshape(probabilities, (len(runs), -1 if runs else 1))

    def match(self, texts: Iterable[str], runs: Ints) -> tuple[Ints, Flags]:
        """Find the frame's row for each item, given the items' texts and the numbers of their runs.

        Returns:
            The item's own row, or else the first that has its text, or -1; so the choice never depends on the draw.
            And whether each run was edited just where this round drew items, as if to fix them.
        """
        numbers = numbered(chain(self.texts, texts))
        framed, present = numbers[: len(self.texts)], numbers[len(self.texts) :]
        first = np.full(numbers.max(initial=-1) + 1, -1)
        first[: framed.max(initial=-1) + 1] = np.unique(framed, return_index=True)[1]
        return np.where(self.own_row >= 0, self.own_row, first[present]), self._steered(framed, present, runs)

    def _steered(self, framed: Ints, present: Ints, runs: Ints) -> Flags:
        """Test each run against the framed run with which it shares most texts. Texts are given by number."""
        if not len(framed):
            return np.zeros(runs.max() + 1, bool)
        rows_of_text, of_framed_run = indicators(framed).T.tocsr(), indicators(self.run).tocsc()
        texts_of_run = (indicators(runs).T @ indicators(present) > 0).tocsr()
        texts_of_run.resize((texts_of_run.shape[0], rows_of_text.shape[0]))
        shared = (texts_of_run @ (rows_of_text @ of_framed_run)).toarray()
        is_steered_run = np.zeros(len(shared), bool)
        for run in np.flatnonzero(shared.any(1)):
            rows = of_framed_run[:, [shared[run].argmax()]].indices
            is_kept = np.isin(framed[rows], texts_of_run[[run]].indices)
            is_steered_run[run] = is_steered(self.inclusion[rows], self.is_drawn[rows], is_kept)
        return is_steered_run


def draws_of(snapshot: Snapshot, rubric: Rubric, keys: Sequence[ItemId]) -> Draws:
    """Look the items up in each round by their text, so that a run that came later inherits the draws of its texts."""
    rounds, items = queues.samples(snapshot.db, rubric.name), snapshot.whole.items(rubric)
    inclusion, drawn_in = np.zeros((len(rounds), len(keys))), np.full(len(keys), -1)
    probabilities, stratum = np.full((len(keys), len(rubric.values)), np.nan), np.zeros(len(keys), np.int64)
    steered: set[str] = set()
    if not (rounds and items):
        return Draws(inclusion, drawn_in, probabilities, stratum, steered)
    position, names = positions(items), list(dict.fromkeys(key.run for key in items))
    runs, at = numbered(key.run for key in items), np.array([position.get(key, -1) for key in keys], np.int64)
    for number, queue in enumerate(rounds):
        frame = _Frame(snapshot.db, queue, items, position)
        rows, is_steered_run = frame.match(items.digests.values(), runs)
        steered.update(compress(names, is_steered_run))
        is_excluded = np.array([(key.run, items.digests.get(key)) in frame.excluded for key in keys], bool)
        is_open = (at >= 0) & (rows[at] >= 0) & (drawn_in < 0) & ~is_excluded & ~is_steered_run[runs[at]]
        is_first = is_open & ~inclusion.any(0)
        probabilities[is_first] = frame.probabilities[rows[at[is_first]]]
        inclusion[number, is_open] = frame.inclusion[rows[at[is_open]]]
        drawn_in[is_open] = np.where(frame.is_drawn[rows[at[is_open]]], number, -1)
        stratum = np.unique(2 * stratum + is_excluded, return_inverse=True)[1]
    return Draws(inclusion, drawn_in, probabilities, stratum, steered)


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
