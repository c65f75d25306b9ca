"""The data behind the report's scores, packed for its script to show on demand."""

import math
from itertools import product
from typing import Any

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import Answer, ItemId, digest_of
from assay.rubrics import Rubric
from assay.scoring.measures.diagnosis import fault_of
from assay.scoring.scores import Scoring
from assay.text.responses import flags, masked


class Evidence:
    def __init__(self, snapshot: Snapshot, scoring: Scoring, mask_names: bool) -> None:
        self._mask_names = mask_names
        self._answer_text = ""  # of the answer being packed
        self._snapshot, self._scoring = snapshot, scoring
        self._label_sets = {
            r.name: scoring.label_sets.get(r.name) or snapshot.label_set(r) for r in snapshot.rubrics
        }
        self._texts: dict[str, int] = {"": 0}  # a sentence is the evidence for many labels, and is sent once
        self.topics = list(dict.fromkeys([*snapshot.topics, *sorted(snapshot.pool)]))

    def overview(self, runs: list[str]) -> dict[str, Any]:
        """All but the topics' own evidence."""
        asked = self._snapshot.topics
        return {
            "runs": runs,
            "topics": [{"id": t, "question": asked[t].question if t in asked else ""} for t in self.topics],
            "grids": {name: self._grid(name, runs, self.topics) for name in self._scoring.grids},
            "rubrics": {name: _levels(found.rubric) for name, found in self._label_sets.items()},
        }

    def part(self, topic: str, runs: list[str]) -> dict[str, Any]:
        """One topic's, complete in itself."""
        snapshot, self._texts = self._snapshot, {"": 0}
        sources = (
            (name for n in snapshot.nuggets[topic].nuggets for name in n.passages)
            if topic in snapshot.nuggets
            else ()
        )
        shown = filter(None, map(snapshot.passage, sorted({*snapshot.pool.get(topic, ()), *sources})))
        return self._topic(topic, runs) | {
            "passages": [[p.id, p.title, p.text] for p in shown],
            "texts": list(self._texts),
        }

    def _grid(self, measure: str, runs: list[str], topics: list[str]) -> list[list[float | None]]:
        grid = self._scoring.grids[measure]
        flat = zip(product(grid.runs, grid.topics), grid.values.round(4).ravel().tolist(), strict=True)
        values = {ids: value for ids, value in flat if not math.isnan(value)}
        return [[values.get((run, topic)) for topic in topics] for run in runs]

    def _topic(self, name: str, runs: list[str]) -> dict[str, Any]:
        snapshot = self._snapshot
        topic, listed = snapshot.topics.get(name), snapshot.nuggets.get(name)
        rankings = [snapshot.rankings.get((run, name)) for run in runs]
        answers = [snapshot.answers.get((run, name)) for run in runs]
        return {
            "keys": topic.references if topic else (),
            "facets": topic.facets if topic else {},
            "list": listed and {"by": listed.by, "origin": listed.origin, "version": listed.version},
            "nuggets": [[n.text, n.vital, n.passages] for n in listed.nuggets] if listed else [],
            "pool": [
                [p, self._label("relevance", ItemId(name, passage=p))] for p in snapshot.pool.get(name, [])
            ],
            "rankings": [ranking and ranking.passages[: snapshot.depth] for ranking in rankings],
            "answers": [answer and self._answer(answer) for answer in answers],
        }

    def _answer(self, answer: Answer) -> dict[str, Any]:
        listed, topic = self._snapshot.nuggets.get(answer.topic), self._snapshot.topics[answer.topic]
        self._answer_text = answer.text
        grounding = self._label_sets["hallucination"].labels.get(ItemId(answer.topic, answer.run))
        marks = grounding.label.marks if grounding else ()
        sentences = [
            [
                self._text(sentence.text),
                [
                    [
                        answer.references.index(p),
                        self._label("support", ItemId(answer.topic, answer.run, str(at), p)),
                    ]
                    for p in sentence.citations
                ],
                list(
                    dict.fromkeys(
                        kind
                        for kind, text in marks
                        if sentence.text and (text in sentence.text or sentence.text in text)
                    )
                ),
            ]
            for at, sentence in enumerate(answer.sentences)
        ]
        nuggets = [
            self._label("assignment", ItemId(answer.topic, answer.run, digest_of(nugget.text)))
            for nugget in (listed.nuggets if listed else ())
        ]
        presence = self._label_sets["presence"]
        faults = [
            presence.source is not None
            and nugget.vital
            and label[0] in (0, 1)
            and fault_of(answer, digest_of(nugget.text), presence)
            for nugget, label in zip(listed.nuggets if listed else (), nuggets, strict=True)
        ]
        whole = {
            name: self._label(name, key)
            for name, found in self._label_sets.items()
            if found.source
            and (key := ItemId(answer.topic, answer.run)) in self._snapshot.items(found.rubric)
        }
        packed = {
            "labels": whole,
            "references": answer.references,
            "sentences": sentences,
            "nuggets": nuggets,
            "faults": faults,
        }
        return packed | {"flags": flags(topic.question, answer.text) if topic.references else []}

    def _label(self, rubric: str, key: ItemId) -> list[Any]:
        """The label, how sure the judge was in per cent, its evidence, and its reason or why there is none.

        Last comes whether it is marked for an expert.
        """
        label_set = self._label_sets[rubric]
        if key not in label_set.values:
            return [None, None, 0, self._text(self._why_not(label_set, key))]
        label = label_set.labels[key].label
        sure = None if (chance := label_set.rubric.confidence(label)) is None else round(100 * chance)
        return [
            label.value,
            sure,
            self._text(label.evidence),
            self._text(label.reason),
            int(label.review),
        ]

    def _why_not(self, label_set: LabelSet, key: ItemId) -> str:
        if key in label_set.labels:
            return "The assessor set it aside."
        if failure := label_set.failures.get(key):
            return f"The judge failed: {failure.message}"
        if key.passage and not self._snapshot.passage(key.passage):
            return "The study has no text for the passage."
        if key not in self._snapshot.items(label_set.rubric):
            return "Only first citations were judged."
        return "It is waiting for a judge."

    def _text(self, text: str) -> int:
        text = masked(text, self._answer_text) if self._mask_names else text
        return self._texts.setdefault(text, len(self._texts))


def _levels(rubric: Rubric) -> list[dict[str, Any]]:
    """Best first, each with its tone."""
    best, *between, worst = rubric.labels if rubric.lower_is_better else reversed(rubric.labels)
    tones = [
        (best, "good"),
        *((level, "bad" if level.as_worst else "part") for level in between),
        (worst, "bad"),
    ]
    return [{"value": level.value, "name": level.name, "tone": tone} for level, tone in tones]
