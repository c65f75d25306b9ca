"""What sampling, corrected scores and agreement all need to know of items: predictions and draws."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.store import queues
from assay.records import ItemId
from assay.rubrics import Rubric
from assay.scoring.stats.intervals import Floats
from assay.scoring.stats.prediction_powered import Population, estimate
from assay.scoring.stats.sampling import Ints

STATED = 0.8  # the chance taken for a label that came with no probabilities
DOUBTFUL = 0.5  # and for one that its judge marked for an expert


class Draws(NamedTuple):
    """How the samples treated some items, with the text that they have now."""

    chance: Floats  # a row for each round; 0 where the item was not there to be drawn
    round: Ints  # that drew it, or -1
    probabilities: Floats  # the model's at the item's first round; NaN if it was in none
    scope: Ints  # the same for items that each comparison took in, or left out, alike


def draws_of(snapshot: Snapshot, rubric: Rubric, keys: Sequence[ItemId]) -> Draws:
    rounds, items = list(queues.samples(snapshot.db, rubric.name)), snapshot.items(rubric)
    place = {key: at for at, key in enumerate(keys)}
    draws = Draws(
        np.zeros((len(rounds), len(keys))),
        np.full(len(keys), -1),
        np.full((len(keys), len(rubric.values)), np.nan),
        np.zeros(len(keys), np.int64),
    )
    for number, queue in reversed(list(enumerate(rounds))):
        is_left_out = np.zeros(len(keys), bool)
        for framed in queues.frame_of(snapshot.db, queue):
            if (at := place.get(framed.key)) is None or not items.has(framed.key, framed.digest):
                continue
            if framed.chance:
                draws.chance[number, at], draws.probabilities[at] = framed.chance, framed.probabilities
            else:
                is_left_out[at] = True
        draws.scope[:] = np.unique(2 * draws.scope + is_left_out, return_inverse=True)[1]
        for task in queues.tasks_in(snapshot.db, queue):
            if (at := place.get(task.key)) is not None and items.has(task.key, task.digest):
                draws.round[at] = number
    return draws


def label_weights(snapshot: Snapshot, rubric: Rubric, labelled: Sequence[ItemId]) -> Floats:
    """How many items each of these stands for, as in a corrected score. All 1, if no sample drew any."""
    evenly = np.ones(len(labelled))
    if not queues.samples(snapshot.db, rubric.name):
        return evenly
    keys = list(dict.fromkeys([*labelled, *snapshot.items(rubric).judgeable()]))
    draws, alike = draws_of(snapshot, rubric, keys), np.ones(len(keys))
    if (draws.round[: len(labelled)] < 0).all():
        return evenly
    runs = numbered(key.run for key in keys)
    population = Population(
        run=runs,
        group=np.arange(len(keys)),
        weight=alike,
        guess=alike,
        variance=alike,
        observed=np.where(np.arange(len(keys)) < len(labelled), 1, np.nan),
        chance=draws.chance,
        drawn_in=draws.round,
        scale=(0, 1),
        scope=draws.scope,
    )
    return estimate(population, int(runs.max()) + 1).stands_for[: len(labelled)]


def predictions(model: LabelSet, keys: Sequence[ItemId]) -> Floats:
    """For each item, the chance of each label. Where the model gave none, all are alike."""
    values = model.rubric.values
    table = np.full((len(keys), len(values)), 1 / len(values))
    for row, key in zip(table, keys, strict=True):
        if model.values.get(key) in values:
            label = model.labels[key].label
            if label.probabilities:
                row[:] = label.probabilities
            else:
                sure = DOUBTFUL if label.review else STATED
                row[:] = (1 - sure) / (len(values) - 1)
                row[values.index(label.value)] = sure
    return table


def numbered(values: Iterable[object]) -> Ints:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)
