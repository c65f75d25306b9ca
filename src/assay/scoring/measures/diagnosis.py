"""These measures say why vital nuggets were missed: a fact was never retrieved, or was retrieved and not used."""

from functools import partial

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import NO_ANSWER, Answer, ItemId, digest_of
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.formula import AnswerScore, Formula, answer_grid, mean_or_nan
from assay.scoring.measures.nuggets import PRESENT, nugget_topics

FAULT_WORDS = {"Retrieval": "never retrieved", "Generation": "retrieved but not used"}
_SHOULD_DECLINE = digest_of(NO_ANSWER)


class Diagnosis:
    """A diagnosis blames each missed nugget on "Retrieval", "Generation" or "Unknown". Tool results count as retrieved.

    It uses the labels of the judge of `like` where that judge has any, and otherwise those of the study's own judge.
    """

    def __init__(self, snapshot: Snapshot, like: LabelSet | None = None) -> None:
        def labels(name: str) -> LabelSet:
            rubric = snapshot.rubric(name)
            if like and like.rubric == rubric:
                return like
            return snapshot.label_set_like(like or LabelSet(rubric), rubric)

        self._snapshot, self._presence, self._assignment = snapshot, labels("presence"), labels("assignment")
        answers = snapshot.whole.answers.values()
        self._runs_with_retrieval = {a.run for a in answers if a.references or a.steps is not None}

    def of_nugget(self, answer: Answer, nugget: str) -> str:
        """Return the fault for a vital nugget, given by its digest, that the answer missed."""
        if nugget == _SHOULD_DECLINE:
            return "Generation"
        if answer.run not in self._runs_with_retrieval:
            return "Unknown"
        labels = [self._presence.values.get(ItemId(answer.topic, "", nugget, p)) for p in answer.references]
        if PRESENT in labels:
            return "Generation"
        is_recorded = all(step.has_outcome for step in answer.steps or ())
        return "Retrieval" if None not in labels and is_recorded else "Unknown"

    def of_answer(self, answer: Answer) -> dict[str, str]:
        """Map the digest of each labelled vital nugget to its fault, or to "" if the answer contains it."""
        labels = self._assignment.values
        keys = (ItemId(answer.topic, answer.run, part) for part in self._snapshot.vital_of(answer.topic))
        labelled = (key for key in keys if key in labels)
        return {k.part: "" if labels[k] == PRESENT else self.of_nugget(answer, k.part) for k in labelled}

    def missed(self, run: str, topic: str) -> dict[str, str]:
        """Map the text of each nugget that the run missed for a known reason to that reason, in words."""
        answer = self._snapshot.answers.get((run, topic))
        faults = self.of_answer(answer) if answer and self._presence.source else {}
        return {
            self._snapshot.nugget_texts[part]: FAULT_WORDS[fault]
            for part, fault in faults.items()
            if fault in FAULT_WORDS and part != _SHOULD_DECLINE
        }


def fault_share(fault: str, snapshot: Snapshot, label_set: LabelSet) -> Grid:
    """A fault's share = vital nuggets missed through it / vital nuggets. The three and V_strict add up to 1."""
    diagnosis = Diagnosis(snapshot, label_set)
    vital = {topic: len(snapshot.vital_of(topic)) for topic in nugget_topics(snapshot, vital=True)[0]}

    def score(answer: Answer) -> AnswerScore:
        faults = list(diagnosis.of_answer(answer).values())
        return AnswerScore(mean_or_nan([own == fault for own in faults]), len(faults), vital[answer.topic])

    return answer_grid(snapshot, score, vital, lower_is_better=True)


MEASURES: list[Measure] = [
    Formula(
        f"{fault}Fault",
        f"The share of vital nuggets that were missed{why}.",
        "presence",
        partial(fault_share, fault),
    )
    for fault, why in (
        ("Retrieval", ", and are in none of the passages that the run retrieved"),
        ("Generation", ", although a passage that the run retrieved contains them"),
        ("Unknown", " where the study lacks some of what the run retrieved"),
    )
]
