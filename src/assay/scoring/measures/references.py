"""These measures compare an answer with what is known to be right: a reference answer, or that no answer exists."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.data.units.references import FROM_ANSWER
from assay.records import Answer
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.formula import Formula, answer_grid
from assay.scoring.measures.linear import ItemIds, LinearMeasure, Weights
from assay.text.terms import ARTICLES

# For each label of `key_claims`, these say how much of the sentence is found, and whether it is a claim at all.
FOUND, IS_CLAIM = np.array([0, 0, 0.5, 1]), np.array([1, 0, 1, 1])
MIN_CLAIM_SHARE = 0.25  # a text claims nothing unless more than this share of its words is in claims


def claim_f1(snapshot: Snapshot, label_set: LabelSet) -> Grid:
    """ClaimF1 = 2PR / (P + R), with R the share of the reference's claims in the answer, and P the reverse.

    A sentence is weighted by its words, since a long one makes more claims. A reference answer with no claim declines
    to answer, and then only an answer with no claim is right.
    """
    grid = Grid.of_zeros("", snapshot.answering_runs, unit_of(label_set.rubric).topics(snapshot))
    index, one_hot = {cell: at for at, cell in grid.cells()}, np.eye(len(FOUND))
    words = np.zeros((2, *grid.values.shape, len(FOUND)))  # by side (reference, answer), cell and label
    items = snapshot.items(label_set.rubric)
    for key in items:
        at = index[key.run, key.topic]
        grid.total[at] += 1
        if key in label_set.values:
            grid.judged[at] += 1
            probabilities = np.array(label_set.soft.get(key, one_hot[label_set.values[key]]))
            side = int(key.part.startswith(FROM_ANSWER))
            words[side, *at] += len(items[key].fields["sentence"].split()) * probabilities
    in_claims = words @ IS_CLAIM
    reference_claims, answer_claims = in_claims > MIN_CLAIM_SHARE * words.sum(-1)
    recall, precision = words @ FOUND / np.maximum(in_claims, 1)
    f1 = 2 * recall * precision / np.maximum(recall + precision, 1e-12)
    f1 = np.where(reference_claims, f1, ~answer_claims)
    grid.values = np.where((words.sum(-1) > 0).all(0), f1, np.where(grid.judged < grid.total, np.nan, 0))
    return grid


def exact_match(reference: list[str], answer: list[str]) -> float:
    """ExactMatch = 1 if the answer's tokens are exactly those of a reference answer, and otherwise 0."""
    return bool(answer) and answer == reference


def token_f1(reference: list[str], answer: list[str]) -> float:
    """TokenF1 = 2 × shared tokens / (the reference's tokens + the answer's tokens)."""
    return 2 * (Counter(reference) & Counter(answer)).total() / (len(reference) + len(answer) or 1)


def _best_overlap(compare: Callable[[list[str], list[str]], float], snapshot: Snapshot) -> Grid:
    """Score each answer against its closest reference answer, with the tokens of SQuAD's evaluation script."""

    def tokens(text: str) -> list[str]:
        return [word for word in re.sub(r"[^\w\s]|_", "", text.lower()).split() if word not in ARTICLES]

    references = {t.id: list(map(tokens, t.references)) for t in snapshot.topics.values() if t.references}

    def score(answer: Answer) -> float:
        given = tokens(answer.text)
        return max(compare(reference, given) for reference in references[answer.topic])

    return answer_grid(snapshot, score, references)


def _declining_weights(should_decline: bool, snapshot: Snapshot, *_: ItemIds) -> Weights:
    """Weigh the answers to unanswerable topics equally, or else the non-empty answers to answerable topics."""
    unanswerable, in_doubt = set(snapshot.unanswerable), set(snapshot.thought_unanswerable)
    settled = (topic for topic in snapshot.topics if topic not in in_doubt)
    topics = dict.fromkeys(topic for topic in settled if (topic in unanswerable) == should_decline)
    keys = (key for key in snapshot.items(snapshot.rubric("declining")) if key.topic in topics)
    counted = (key for key in keys if should_decline or (key.run, key.topic) not in snapshot.silent)
    return Weights(list(topics), dict.fromkeys(counted, 1.0))


CLAIM_F1 = Formula(
    "ClaimF1",
    "The F1 of the reference answer's claims that the answer makes, and the answer's claims that the reference makes.",
    "key_claims",
    claim_f1,
)
MEASURES: list[Measure] = [
    CLAIM_F1,
    Formula(
        "ExactMatch",
        "The share of answers with exactly the words of a reference answer. For contrast only.",
        None,
        partial(_best_overlap, exact_match),
    ),
    Formula(
        "TokenF1",
        "The overlap of an answer's words with those of a reference answer. For contrast only.",
        None,
        partial(_best_overlap, token_f1),
    ),
    LinearMeasure(
        "DeclinedRightly",
        "The share of unanswerable questions that the run declines.",
        "declining",
        (0.0, 1.0),
        partial(_declining_weights, True),
        shown_if=lambda snapshot: snapshot.unanswerable,
    ),
    LinearMeasure(
        "DeclinedWrongly",
        "The share of answerable questions that the run declines. Lower is better.",
        "declining",
        (0.0, 1.0),
        partial(_declining_weights, False),
        lower_is_better=True,
        shown_if=lambda snapshot: 0 < len(snapshot.unanswerable) != len(snapshot.topics),
    ),
]
