"""The data behind the report's scores, packed for its script to show on demand."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import msgspec

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import Answer, ItemId, Nugget, digest_of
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
        stated_in = (name for nugget in snapshot.nuggets_of(topic) for name in nugget.passages)
        shown = filter(None, map(snapshot.passage, sorted({*snapshot.pool.get(topic, ()), *stated_in})))
        passages = [{"id": p.id, "title": p.title, "text": p.text} for p in shown]
        return self._topic(topic, runs) | {"passages": passages, "texts": list(self._texts)}

    def _grid(self, measure: str, runs: list[str], topics: list[str]) -> list[list[float | None]]:
        grid = self._scoring.grids[measure]
        flat = zip(
            product(grid.runs, grid.topics),
            grid.values.round(8 if measure.startswith("Cost") else 4).ravel().tolist(),
            strict=True,
        )
        values = {ids: value for ids, value in flat if not math.isnan(value)}
        return [[values.get((run, topic)) for topic in topics] for run in runs]

    def _topic(self, name: str, runs: list[str]) -> dict[str, Any]:
        snapshot = self._snapshot
        topic, listed = snapshot.topics.get(name), snapshot.nuggets.get(name)
        rankings = [snapshot.rankings.get((run, name)) for run in runs]
        answers = [snapshot.answers.get((run, name)) for run in runs]
        pooled = [ItemId(name, passage=passage) for passage in snapshot.pool.get(name, [])]
        return {
            "keys": topic.references if topic else (),
            "facets": topic.facets if topic else {},
            "history": list(map(str, snapshot.history(name))),
            "list": listed and {"by": listed.by, "origin": listed.origin, "version": listed.version},
            "nuggets": msgspec.to_builtins(snapshot.nuggets_of(name)),
            "pool": [{"id": key.passage, "label": self._label("relevance", key)} for key in pooled],
            "rankings": [ranking and ranking.passages[: snapshot.depth] for ranking in rankings],
            "answers": [answer and self._answer(answer) for answer in answers],
        }

    def _answer(self, answer: Answer) -> dict[str, Any]:
        snapshot, key = self._snapshot, ItemId(answer.topic, answer.run)
        topic, self._answer_text = snapshot.topics[answer.topic], answer.text
        grounding = self._label_sets["hallucination"].labels.get(key)
        marks = grounding.label.marks if grounding else ()
        judged = [found.rubric for found in self._label_sets.values() if found.source]
        return {
            "labels": {r.name: self._label(r.name, key) for r in judged if key in snapshot.items(r)},
            "references": answer.references,
            "sentences": [self._sentence(answer, at, marks) for at in range(len(answer.sentences))],
            "nuggets": [self._nugget(answer, nugget) for nugget in snapshot.nuggets_of(answer.topic)],
            "flags": flags(topic.question, answer.text) if topic.references else [],
        } | ({"history": list(map(str, answer.history))} if answer.history else {})

    def _sentence(self, answer: Answer, at: int, marks: Sequence[tuple[str, str]]) -> dict[str, Any]:
        sentence = answer.sentences[at]
        text = sentence.text
        kinds = dict.fromkeys(kind for kind, marked in marks if text and (marked in text or text in marked))
        return {
            "text": self._text(text),
            "citations": [self._citation(answer, at, passage) for passage in sentence.citations],
            "marks": [] if sentence.is_heading else list(kinds),
            **({"gap": sentence.gap} if sentence.gap != " " else {}),
            **({"heading": True} if sentence.is_heading else {}),
        }

    def _citation(self, answer: Answer, at: int, passage: str) -> dict[str, Any]:
        label = self._label("support", ItemId(answer.topic, answer.run, str(at), passage))
        if passage in answer.references:
            return label | {"cites": answer.references.index(passage)}
        return label | {"invented": passage, "reason": self._text("The answer lists no such source.")}

    def _nugget(self, answer: Answer, nugget: Nugget) -> dict[str, Any]:
        part, presence = digest_of(nugget.text), self._label_sets["presence"]
        label = self._label("assignment", ItemId(answer.topic, answer.run, part))
        is_missed = nugget.vital and label["value"] in (0, 1)
        return label | {"fault": fault_of(answer, part, presence)} if is_missed and presence.source else label

    def _label(self, rubric: str, key: ItemId) -> dict[str, Any]:
        """Texts are given by their numbers. There can be a million labels, so what is empty is left out."""
        label_set = self._label_sets[rubric]
        if key not in label_set.values:
            return {"value": None, "reason": self._text(self._why_not(label_set, key))}
        label = label_set.labels[key].label
        more = {
            "evidence": self._text(label.evidence),
            "reason": self._text(label.reason),
            "review": label.review,
        }
        chance = label_set.rubric.confidence(label)
        sure = {} if chance is None else {"sure": round(100 * chance)}
        return {"value": label.value} | sure | {name: given for name, given in more.items() if given}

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
    tones = (
        {best: "good"} | {level: "bad" if level.as_worst else "part" for level in between} | {worst: "bad"}
    )
    return [{"value": level.value, "name": level.name, "tone": tone} for level, tone in tones.items()]
