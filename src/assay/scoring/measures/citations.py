"""These measures score citations: whether they support their sentences, and whether the cited sources are sound."""

from collections.abc import Callable, Iterable
from functools import partial
from sys import intern
from typing import NamedTuple
from urllib.parse import urlsplit

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import Answer, Claim, ItemId
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.formula import NOT_APPLICABLE, AnswerScore, Formula, answer_grid, mean_or_nan
from assay.scoring.measures.linear import CREDIT, STRICT_CREDIT, ItemIds, LinearMeasure, Weights


def _support_weights(
    is_recall: bool, depth: int | None, snapshot: Snapshot, judged: ItemIds, set_aside: ItemIds
) -> Weights:
    """Each cited sentence weighs 1, shared among its judged citations.

    Recall = precision × cited sentences / all sentences, so that unjudged citations do not lower it. A heading is not
    counted as a sentence, and nor is a sentence whose citations were all set aside.
    """
    weights = Weights(list(snapshot.topics), {})
    for (run, topic), answer in snapshot.answers.items():
        cited = sentences = 0
        for position, sentence in enumerate(answer.sentences):
            part = intern(str(position))
            citations = [ItemId(topic, run, part, passage) for passage in sentence.citations[:depth]]
            kept = [key for key in citations if key not in set_aside] if set_aside else citations
            for key in kept:
                weights.items[key] = 1 / max(sum(map(judged.__contains__, kept)), 1) if kept[1:] else 1.0
            cited += bool(kept)
            sentences += bool(kept or not citations) and not sentence.is_heading
        if is_recall and cited:
            weights.scales[run, topic] = cited / sentences
    return weights


class Contradiction(NamedTuple):
    topic: str
    claims: tuple[Claim, Claim]
    dates: tuple[str, str]  # of each claim's newest passage; empty where unknown

    @property
    def older(self) -> Claim | None:
        """Return the older claim, if the dates differ where both are given: `2020` is not older than `2020-06`."""
        first, second = (date[: min(map(len, self.dates))] for date in self.dates)
        return None if first == second else self.claims[first > second]


def contradictions(snapshot: Snapshot, label_set: LabelSet | None = None) -> list[Contradiction]:
    """Return the pairs of claims that are labelled as conflicting."""
    labels = (label_set or snapshot.label_set(snapshot.rubric("conflict"))).values

    def date_of(claim: Claim) -> str:
        return max((passage.date for passage in map(snapshot.passage, claim.passages) if passage), default="")

    return [
        Contradiction(key.topic, claims, (date_of(claims[0]), date_of(claims[1])))
        for key, claims in snapshot.suspects.items()
        if labels.get(key)
    ]


def is_unreliable(snapshot: Snapshot, name: str) -> bool:
    """Return whether a passage is listed as unreliable, by its id, its document's id, its URL or its site."""
    passage = snapshot.passage(name)
    try:
        url = urlsplit((passage.url if passage else "") or (name if "://" in name else ""))
    except ValueError:
        url = urlsplit("")
    site = url.hostname or ""
    return any(
        listed in (name, name.partition("#")[0])
        or f".{site}".endswith(f".{listed.lower()}")
        or ("/" in listed and f"{site}{url.path}".startswith(listed.rpartition("://")[2]))
        for listed in snapshot.unreliable
    )


def unreliable_share(snapshot: Snapshot) -> Grid:
    """Unreliable = citations of sources that are listed as unreliable / citations."""
    return _share_of_citations(snapshot, lambda _, passage: is_unreliable(snapshot, passage))


def contradicted_share(only_older: bool, snapshot: Snapshot, label_set: LabelSet) -> Grid:
    """Disputed = citations of a passage that another contradicts / citations that could be checked.

    Stale is the same with `only_older`, where the other passage must be newer.
    """

    def passages(topic: str, claims: Iterable[Claim | None]) -> set[tuple[str, str]]:
        return {(topic, name) for claim in claims if claim for name in claim.passages}

    contradicted, unjudged = set(), set()
    for found in contradictions(snapshot, label_set):
        contradicted |= passages(found.topic, [found.older] if only_older else found.claims)
    for key in snapshot.suspects.keys() - label_set.values.keys():
        unjudged |= passages(key.topic, snapshot.suspects[key])

    def is_contradicted(topic: str, passage: str) -> bool | None:
        if (topic, passage) in contradicted:
            return True
        return False if (topic, passage) not in unjudged and snapshot.passage(passage) else None

    return _share_of_citations(snapshot, is_contradicted)


def _share_of_citations(snapshot: Snapshot, test: Callable[[str, str], bool | None]) -> Grid:
    def score(answer: Answer) -> AnswerScore:
        results = [test(answer.topic, name) for sentence in answer.sentences for name in sentence.citations]
        known = [result for result in results if result is not None]
        return AnswerScore(mean_or_nan(known), len(known), len(results))

    return answer_grid(snapshot, score, unanswered=NOT_APPLICABLE, lower_is_better=True)


MEASURES: list[Measure] = [
    *(
        LinearMeasure(
            f"Support{letter}{scope}{suffix}",
            f"The share of {sentences} that {citations} back up{how}.",
            "support",
            credit,
            partial(_support_weights, letter == "R", depth),
        )
        for scope, citations, depth in (("", "their first citations", 1), ("_all", "their citations", None))
        for suffix, how, credit in (
            ("", ", with half credit for partial support", CREDIT),
            ("_strict", " in full", STRICT_CREDIT),
        )
        for letter, sentences in (("P", "the cited sentences"), ("R", "all sentences"))
    ),
    *(
        Formula(name, f"The share of citations {which}.", "conflict", partial(contradicted_share, only_older))
        for name, which, only_older in (
            ("Disputed", "whose passage another contradicts", False),
            ("Stale", "whose passage a newer one contradicts", True),
        )
    ),
    Formula(
        "Unreliable",
        "The share of citations to sources that are listed as unreliable.",
        None,
        unreliable_share,
        shown_if=lambda snapshot: snapshot.unreliable and snapshot.answers,
    ),
]
