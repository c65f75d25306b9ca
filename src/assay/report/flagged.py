"""The answers that deserve a look, by what is the matter with them."""

from collections.abc import Mapping
from typing import NamedTuple

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import Cell
from assay.text.responses import FLAGS, flags


class Flag(NamedTuple):
    meaning: str
    cells: set[Cell]


def flagged(snapshot: Snapshot, label_sets: Mapping[str, LabelSet]) -> dict[str, Flag]:
    """By name, those flags that some answer has."""
    answers = snapshot.answers

    def labelled(rubric: str, value: int) -> set[Cell]:
        return {(key.run, key.topic) for key, given in label_sets[rubric].values.items() if given == value}

    found = {
        "for an expert": Flag("was marked for an expert", _marked(label_sets)),
        "no answer": Flag("is missing", snapshot.unanswered),
        "call failed": Flag("was not got from the system", snapshot.unfinished),
        "judge failed": Flag(
            "has an item that the judge failed on",
            {(key.run, key.topic) for found in label_sets.values() for key in found.failures if key.run},
        ),
        "unsupported": Flag("has a citation that gives no support", labelled("support", 0)),
        "no such source": Flag(
            "cites a source that it does not list",
            {ids for ids, answer in answers.items() if answer.invented_citations},
        ),
        "hallucination": Flag("says something that its passages do not", labelled("hallucination", 1)),
    } | {name: Flag(meaning, set()) for name, meaning in FLAGS.items()}
    for (run, topic), answer in answers.items():
        if snapshot.topics[topic].references:
            for name in flags(snapshot.question(topic), answer.text):
                found[name].cells.add((run, topic))
        elif (run, topic) in snapshot.silent:
            found["empty"].cells.add((run, topic))
    return {name: flag for name, flag in found.items() if flag.cells}


def _marked(label_sets: Mapping[str, LabelSet]) -> set[Cell]:
    return {
        (key.run, key.topic)
        for found in label_sets.values()
        if unit_of(found.rubric).is_whole_answer
        for key in found.values
        if found.labels[key].label.review
    }
