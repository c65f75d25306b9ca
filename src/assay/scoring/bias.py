"""This module bounds the gap that a judge's bias can make between two equally good runs. See docs/verdicts.md."""

from collections.abc import Collection, Sequence
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np
import scipy

from assay.data.snapshot import Snapshot
from assay.records import LEARNED
from assay.scoring.stats.arrays import TOLERANCE, Floats, evenly_spaced, numbered

ASSUMED_BIAS = 0.05  # the bias of a judge that was never measured, as a share of the scale
MAX_COMPARED_TOPICS = 200
MAX_COMPARED_ANSWERS = 1000  # of each log
# Biases were measured against the paired distance. Between styles, the unpaired one was 0.4 to 0.8 times that.
UNPAIRED_FACTOR = 2


@cache
def measured() -> dict[str, float]:
    """Return the largest bias of each local profile, as `python -m fit.allowance` wrote it."""
    stored = files(__package__).joinpath("allowances.json").read_bytes()
    return msgspec.json.decode(stored, type=dict[str, float])


def largest_bias(judge: str) -> float:
    """Return a judge's bias between answers with no word in common. A cascade has that of its first stage."""
    profile = judge.removesuffix(LEARNED).partition("+")[0].replace("local:large", "local")
    return measured().get(profile, ASSUMED_BIAS)


def answer_distances(snapshot: Snapshot, runs: list[str], topics: list[str]) -> Floats:
    """Return the distance between every two runs: 0 if their answers are the same, and 1 if they share no word.

    The distance is the mean over topics of the square root of the Dice distance. Without the root, a slight change to
    every answer would get too small an allowance.
    """
    sums, counts = np.zeros((2, len(runs), len(runs)))
    for topic in evenly_spaced(topics, MAX_COMPARED_TOPICS):
        answers = (snapshot.answers.get((run, topic)) for run in runs)
        shared, sizes = _shared_words([set(answer.text.split()) if answer else () for answer in answers])
        dice = 1 - 2 * shared / np.maximum(sizes[:, None] + sizes, 1)
        sums += np.sqrt(dice) * (np.outer(sizes, sizes) > 0)  # no judge scores an empty answer
        is_asked = np.array([(run, topic) not in snapshot.unasked for run in runs])
        counts += np.outer(is_asked, is_asked)
    return np.asarray(sums / np.maximum(counts, 1))


def unpaired_distances(snapshot: Snapshot, runs: list[str], topics: Collection[str]) -> Floats:
    """Return the distance between runs that were asked different questions. One system on similar traffic has about 0.

    This Dice distance compares the words that an answer shares with the other run's answers, and the words that it
    shares with the other answers of its own run.
    """
    texts: dict[str, list[str]] = {run: [] for run in runs}
    for (run, topic), answer in snapshot.answers.items():
        if run in texts and topic in topics and answer.sentences:
            texts[run].append(answer.text)
    samples = [evenly_spaced(own, MAX_COMPARED_ANSWERS) for own in texts.values()]
    shared, words = _shared_words([[word for text in own for word in set(text.split())] for own in samples])
    sizes = np.array([len(own) for own in samples])
    # The diagonals take out each answer's pair with itself.
    overlap = (shared - np.diag(words)) / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    dice = 1 - 2 * overlap / np.maximum(overlap.diagonal()[:, None] + overlap.diagonal(), TOLERANCE)
    return np.asarray(np.minimum(UNPAIRED_FACTOR * np.sqrt(dice.clip(0)), 1))


def _shared_words(bags: Sequence[Collection[str]]) -> tuple[Floats, Floats]:
    """Return the dot product of the word counts of every two bags of words, and the size of each bag."""
    sizes, columns = np.array([len(bag) for bag in bags]), numbered(word for bag in bags for word in bag)
    shape = len(bags), columns.max(initial=0) + 1
    counts = scipy.sparse.csr_array((np.ones(len(columns)), columns, np.append(0, sizes.cumsum())), shape)
    counts.sum_duplicates()
    return (counts @ counts.T).toarray(), sizes
