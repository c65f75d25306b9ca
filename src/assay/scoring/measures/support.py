"""How well the cited passages back up an answer's sentences."""

from collections.abc import Collection
from functools import cache, partial

from assay.data.snapshot import Snapshot
from assay.records import ItemId
from assay.scoring.measures.linear import CREDIT, STRICT_CREDIT, LinearMeasure, Weigh, Weights


def _weigh(
    snapshot: Snapshot,
    judged: Collection[ItemId],
    set_aside: Collection[ItemId],
    *,
    recall: bool,
    depth: int | None,
) -> Weights:
    """Each cited sentence weighs 1, shared among its judged citations.

    Recall is precision × cited sentences / all sentences, so that gaps in the judging do not lower it.
    A sentence whose citations were all set aside is no part of the answer, and nor is a heading.
    """
    weights = Weights(list(snapshot.topics), {})
    for (run, topic), answer in snapshot.answers.items():
        cited = counted = 0
        for position, sentence in enumerate(answer.sentences):
            citations = [ItemId(topic, run, str(position), passage) for passage in sentence.citations[:depth]]
            kept = [key for key in citations if key not in set_aside]
            weights.items |= dict.fromkeys(kept, 1 / max(sum(key in judged for key in kept), 1))
            cited += bool(kept)
            counted += bool(kept or not citations) and not sentence.is_heading
        if recall and cited:
            weights.scales[run, topic] = cited / counted
    return weights


@cache
def _weigher(recall: bool, depth: int | None) -> Weigh:
    return partial(_weigh, recall=recall, depth=depth)


MEASURES = [
    LinearMeasure(
        f"Support{letter}{scope}{ending}",
        "support",
        f"The share of {sentences} that {citations} back up{how}.",
        credit,
        _weigher(letter == "R", depth),
    )
    for scope, citations, depth in (("", "their first citations", 1), ("_all", "their citations", None))
    for ending, how, credit in (
        ("", ", with half credit for partial support", CREDIT),
        ("_strict", " in full", STRICT_CREDIT),
    )
    for letter, sentences in (("P", "the cited sentences"), ("R", "all sentences"))
]
