"""How far a judge's errors can differ between two runs that are equally right. docs/verdicts.md has the method."""

from collections.abc import Collection
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from assay.data.snapshot import Snapshot
from assay.records import LEARNED
from assay.scoring.stats.arrays import TOLERANCE, Floats, numbered

ASSUMED = 0.05  # of the scale, for a judge whose bias was never measured
MOST_TOPICS = 200  # evenly spaced, on which answers are compared
MOST_ANSWERS = 1000  # of a log, likewise
# Between styles, the unpaired distance was 0.4 to 0.8 of the paired one, for which the biases were measured.
UNPAIRED_FACTOR = 2


@cache
def measured() -> dict[str, float]:
    """Return the largest bias of each local profile, as `python -m fit.allowance` wrote it."""
    stored = files(__package__).joinpath("allowances.json").read_bytes()
    return msgspec.json.decode(stored, type=dict[str, float])


def largest_bias(judge: str) -> float:
    """Return it as a share of the scale, for answers with no word in common. A cascade has that of its first stage."""
    profile = judge.removesuffix(LEARNED).partition("+")[0].replace("local:large", "local")
    return measured().get(profile, ASSUMED)


def answer_distances(snapshot: Snapshot, runs: list[str], topics: list[str]) -> Floats:
    """Return, for each two runs, 0 if their answers are the same and 1 if they share no word.

    It is the mean over topics of the root of the Dice distance. Without the root, a slight change to every answer
    would get too little allowance.
    """
    from scipy.sparse import csr_array

    sums, counts = np.zeros((2, len(runs), len(runs)))
    for topic in topics[:: -(-len(topics) // MOST_TOPICS) or 1]:
        answers = (snapshot.answers.get((run, topic)) for run in runs)
        said = [set(answer.text.split()) if answer else set() for answer in answers]
        numbers: dict[str, int] = {}
        columns = [numbers.setdefault(word, len(numbers)) for own in said for word in own]
        sizes = np.array([len(own) for own in said])
        holds = csr_array(
            (np.ones(len(columns)), columns, np.append(0, sizes.cumsum())), (len(runs), len(numbers) + 1)
        )
        distance = 1 - 2 * (holds @ holds.T).toarray() / np.maximum(sizes[:, None] + sizes, 1)
        both_answer = np.outer(sizes, sizes) > 0  # silence is scored by no judge
        sums += np.sqrt(distance) * both_answer
        is_asked = np.array([(run, topic) not in snapshot.unasked for run in runs])
        counts += np.outer(is_asked, is_asked)
    return np.asarray(sums / np.maximum(counts, 1))


def unpaired_unlikeness(snapshot: Snapshot, runs: list[str], topics: Collection[str]) -> Floats:
    """Return `unlikeness` for runs that were asked different questions. It is near 0 for one system on like traffic.

    The Dice distance holds the words that an answer shares with the other run's answers against those that it
    shares with the other answers of its own run.
    """
    from scipy.sparse import csr_array

    texts: dict[str, list[str]] = {run: [] for run in runs}
    for (run, topic), answer in snapshot.answers.items():
        if run in texts and topic in topics and answer.sentences:
            texts[run].append(answer.text)
    read = [own[:: -(-len(own) // MOST_ANSWERS) or 1] for own in texts.values()]
    words = [(row, word) for row, own in enumerate(read) for text in own for word in set(text.split())]
    rows, columns = [row for row, _ in words], numbered(word for _, word in words)
    counts = csr_array((np.ones(len(rows)), (rows, columns)), (len(runs), len(words) + 1))
    sizes = np.array([len(own) for own in read])
    # These count the words in common, and the pairs of answers, without any answer's pair with itself.
    common = (counts @ counts.T).toarray() - np.diag(counts.sum(1))
    overlap = common / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    distance = 1 - 2 * overlap / np.maximum(overlap.diagonal()[:, None] + overlap.diagonal(), TOLERANCE)
    return np.asarray(np.minimum(UNPAIRED_FACTOR * np.sqrt(distance.clip(0)), 1))
