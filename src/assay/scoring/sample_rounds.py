"""What sampling, corrected scores and agreement all need to know of items: predictions and draws."""

from collections import Counter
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
    """How the samples treated some items, with the text that they have now."""

    inclusion: Floats  # a row for each round; 0 where the item was not there to be drawn
    round: Ints  # that drew it, or -1
    probabilities: Floats  # the model's at the item's first round; NaN if it was in none
    scope: Ints  # the same for items that each comparison took in, or left out, alike
    steered: set[str]  # the runs that were changed where some round had drawn, which it cannot speak for


class _Frame:
    """What one round could draw, and what it drew."""

    def __init__(self, db: Database, queue: int, items: Items) -> None:
        self.left_out: set[tuple[str, str]] = set()  # by run and text
        self.drawn = {task.key for task in queues.tasks_in(db, queue)}
        self._rows: dict[str, dict[ItemId, queues.FrameItem]] = {}  # by text
        self._of_runs: dict[str, list[tuple[str, queues.FrameItem]]] = {}
        for row in queues.frame_of(db, queue):
            text = items.full_digest(row.key, row.digest)
            if row.inclusion_probability:
                self._rows.setdefault(text, {})[row.key] = row
                self._of_runs.setdefault(row.key.run, []).append((text, row))
            else:
                self.left_out.add((row.key.run, text))

    def has_steered(self, texts: set[str]) -> bool:
        """Whether a run with these texts differs, just where the draw fell, from the run that had most of them."""
        sources = Counter(key.run for text in texts for key in self._rows.get(text, ()))
        if not sources:
            return False
        rows = self._of_runs[max(sorted(sources), key=sources.__getitem__)]
        return is_steered(
            np.array([row.inclusion_probability for _, row in rows]),
            np.array([row.key in self.drawn for _, row in rows]),
            np.array([text in texts for text, _ in rows]),
        )

    def row_for(self, key: ItemId, text: str) -> queues.FrameItem | None:
        """Return the item's own row, or else the first that has its text. The choice never depends on the draw."""
        rows = self._rows.get(text, {})
        return rows.get(key) or next(iter(rows.values()), None)


def draws_of(snapshot: Snapshot, rubric: Rubric, keys: Sequence[ItemId]) -> Draws:
    """An item has the chance that its text had, and is drawn with it, though its run may have come later."""
    rounds, items = queues.samples(snapshot.db, rubric.name), snapshot.whole.items(rubric)
    draws = Draws(
        np.zeros((len(rounds), len(keys))),
        np.full(len(keys), -1),
        np.full((len(keys), len(rubric.values)), np.nan),
        np.zeros(len(keys), np.int64),
        set(),
    )
    texts: dict[str, set[str]] = {}
    for key, text in items.digests.items() if rounds else ():
        texts.setdefault(key.run, set()).add(text)
    for number, queue in enumerate(rounds):
        frame = _Frame(snapshot.db, queue, items)
        steered = {run for run in texts if frame.has_steered(texts[run])}
        draws.steered.update(steered)
        is_left_out, is_framed = np.zeros(len(keys), bool), np.asarray(draws.inclusion.any(0))
        for at, key in enumerate(keys):
            text = items.digests.get(key, "")
            if (key.run, text) in frame.left_out:
                is_left_out[at] = True
            elif draws.round[at] < 0 and key.run not in steered and (row := frame.row_for(key, text)):
                draws.inclusion[number, at] = row.inclusion_probability
                if not is_framed[at]:
                    draws.probabilities[at] = row.probabilities
                if row.key in frame.drawn:
                    draws.round[at] = number
        draws.scope[:] = np.unique(2 * draws.scope + is_left_out, return_inverse=True)[1]
    return draws


def label_weights(snapshot: Snapshot, rubric: Rubric, labelled: Sequence[ItemId]) -> Floats:
    """How many items each of these stands for, its copies among them. All 1, if no sample drew any."""
    evenly = np.ones(len(labelled))
    if not queues.samples(snapshot.db, rubric.name):
        return evenly
    keys = list(dict.fromkeys([*labelled, *snapshot.items(rubric).judgeable()]))
    draws, alike = draws_of(snapshot, rubric, keys), np.ones(len(keys))
    if (draws.round[: len(labelled)] < 0).all():
        return evenly
    runs, digests = numbered(key.run for key in keys), snapshot.items(rubric).digests
    text = numbered(digests.get(key, key) for key in keys)
    labels = np.bincount(text[: len(labelled)], minlength=len(keys))[text]
    population = Population(
        run=runs,
        group=np.arange(len(keys)),
        weight=alike,
        guess=alike,
        variance=alike,
        observed=np.where(labels, 1, np.nan),
        chance=draws.inclusion,
        drawn_in=draws.round,
        scale=(0, 1),
        scope=draws.scope,
    )
    of_text = np.bincount(text, estimate(population, int(runs.max()) + 1).stands_for)[text]
    return np.asarray(of_text[: len(labelled)] / labels[: len(labelled)])
