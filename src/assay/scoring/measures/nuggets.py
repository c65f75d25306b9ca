"""These measures score how many of a topic's nuggets an answer contains."""

from functools import partial

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import Answer, ItemId, digest_of
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.formula import AnswerScore, Formula, answer_grid, mean_or_nan, not_scored
from assay.scoring.measures.linear import CREDIT, STRICT_CREDIT, ItemIds, LinearMeasure, Weights
from assay.text.terms import STOP_WORDS, stem, terms, words
from assay.wording import counted

PRESENT = 2  # the label of a nugget that a text contains in full
CHARACTERS_PER_NUGGET = 100  # NuggetF's length allowance, not counting white space
BETA = 2  # TREC used 3, at which pasting short passages beats a run that is mostly right


def nugget_topics(snapshot: Snapshot, *, vital: bool = False) -> tuple[list[str], list[str]]:
    """Return the topics that have a nugget (a vital one, if `vital`), and notes that name the other topics."""
    answerable = snapshot.topics.keys() - snapshot.thought_unanswerable
    topics = [topic for topic in snapshot.topics if topic in answerable and snapshot.nuggets_of(topic)]
    notes = not_scored(sorted(answerable.difference(topics)), "no nuggets")
    if not vital:
        return topics, notes
    notes += not_scored([topic for topic in topics if not snapshot.vital_of(topic)], "no vital nugget")
    return [topic for topic in topics if snapshot.vital_of(topic)], notes


def _nugget_weights(okay: float, snapshot: Snapshot, *_: ItemIds) -> Weights:
    """A vital nugget weighs 1, and any other weighs `okay`."""
    topics, notes = nugget_topics(snapshot, vital=not okay)
    nuggets = ((topic, nugget) for topic in topics for nugget in snapshot.nuggets_of(topic))
    weights = {(topic, digest_of(nugget.text)): 1.0 if nugget.vital else okay for topic, nugget in nuggets}
    keys = snapshot.items(snapshot.rubric("assignment"))
    items = {key: weight for key in keys if (weight := weights.get((key.topic, key.part)))}
    return Weights(topics, items, notes)


def f_score(recall: float, matched: float, length: int) -> float:
    """F = (β² + 1) × precision × recall / (β² × precision + recall), with precision = min(1, allowance / length)."""
    precision = min(1, CHARACTERS_PER_NUGGET * matched / max(length, 1))
    return (BETA**2 + 1) * precision * recall / (BETA**2 * precision + recall) if recall else 0.0


def nugget_f(snapshot: Snapshot, label_set: LabelSet) -> Grid:
    """NuggetF = `f_score`, with recall over vital nuggets (Voorhees, Overview of the TREC 2003 QA track)."""
    topics, notes = nugget_topics(snapshot, vital=True)
    is_vital = {t: {digest_of(n.text): n.vital for n in snapshot.nuggets_of(t)} for t in topics}

    def score(answer: Answer) -> AnswerScore:
        nuggets = is_vital[answer.topic]
        labels = {part: label_set.values.get(ItemId(answer.topic, answer.run, part)) for part in nuggets}
        present = {part: label == PRESENT for part, label in labels.items() if label is not None}
        vital = [present[part] for part in present if nuggets[part]]
        if not vital:
            return AnswerScore(np.nan, len(present), len(nuggets))
        # An unlabelled nugget is taken to be like the others. A right refusal has no penalty for length.
        matched = sum(present.values()) * len(nuggets) / len(present)
        length = 0 if snapshot.nuggets[answer.topic].finds_no_answer else len("".join(answer.text.split()))
        return AnswerScore(f_score(sum(vital) / len(vital), matched, length), len(present), len(nuggets))

    return answer_grid(snapshot, score, topics, notes)


def coverage(snapshot: Snapshot, label_set: LabelSet) -> Grid:
    """Coverage = sub-narratives with a nugget that is present in full / sub-narratives, as in TREC RAG 2025.

    A sub-narrative with an unjudged nugget is in neither count. To keep it only when covered would raise the score.
    """
    groups = {
        topic: [[digest_of(n.text) for n in nuggets] for nuggets in snapshot.sub_narratives[topic].values()]
        for topic in snapshot.topics
        if topic in snapshot.sub_narratives
    }
    notes = not_scored(sorted(snapshot.topics.keys() - groups.keys()), "no sub-narratives")
    if unmapped := sum(len(snapshot.nuggets_of(t)) - sum(map(len, groups[t])) for t in groups):
        notes.append(f"Nuggets with no sub-narrative are not counted: {counted(unmapped, 'nugget')}.")

    def score(answer: Answer) -> AnswerScore:
        topic, run = answer.topic, answer.run
        labels = [[label_set.values.get(ItemId(topic, run, p)) for p in group] for group in groups[topic]]
        covered = [PRESENT in group for group in labels if None not in group]
        total = sum(map(len, labels))
        return AnswerScore(mean_or_nan(covered), total - sum(group.count(None) for group in labels), total)

    return answer_grid(snapshot, score, groups, notes)


def pourpre(snapshot: Snapshot) -> Grid:
    """Pourpre = the mean over nuggets of |nugget's terms ∩ answer's terms| / |nugget's terms|."""
    topics, notes = nugget_topics(snapshot)
    # A nugget such as "The Who" has no content words, and is matched by all its words.
    nuggets = {
        t: [tuple(set(terms(n.text) or words(n.text))) for n in snapshot.nuggets_of(t)] for t in topics
    }

    def score(answer: Answer) -> AnswerScore:
        found = set(words(answer.text))
        found.update(map(stem, found - STOP_WORDS))
        shares = [len(found.intersection(nugget)) / (len(nugget) or 1) for nugget in nuggets[answer.topic]]
        return AnswerScore(mean_or_nan(shares), len(shares), len(shares))

    return answer_grid(snapshot, score, topics, notes)


NUGGET_F = Formula(
    "NuggetF",
    "The share of the vital nuggets that the answer contains, with a penalty for words that give no nugget.",
    "assignment",
    nugget_f,
)
MEASURES: list[Measure] = [
    *(
        LinearMeasure(
            letter + suffix,
            f"The share of {which} that the answer contains{how}.",
            "assignment",
            credit,
            partial(_nugget_weights, okay),
        )
        for letter, which, okay in (
            ("V", "the vital nuggets", 0.0),
            ("A", "all nuggets", 1.0),
            ("W", "the nuggets, okay ones at half weight,", 0.5),
        )
        for suffix, how, credit in (
            ("_strict", " in full", STRICT_CREDIT),
            ("", ", with half credit for partly there", CREDIT),
        )
    ),
    NUGGET_F,
    Formula(
        "Coverage",
        "The share of the question's sub-narratives of which the answer contains at least one nugget in full.",
        "assignment",
        coverage,
        shown_if=lambda snapshot: snapshot.sub_narratives,
    ),
    Formula(
        "Pourpre",
        "The share of each nugget's terms that the answer contains, averaged over nuggets. It needs no judge.",
        None,
        pourpre,
    ),
]
