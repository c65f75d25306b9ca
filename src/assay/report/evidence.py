"""This module packs the evidence behind each topic's scores, for the report's script to show on demand."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from assay.data.formats.track import criteria
from assay.data.snapshot import LabelSet
from assay.data.store.database import as_json
from assay.data.store.tables import ANSWERING
from assay.data.units import unit_of
from assay.records import NO_ANSWER, Answer, Cell, ItemId, Label, Nugget, digest_of
from assay.report.findings import Findings
from assay.report.status import step_failures
from assay.scoring.measures import expectations
from assay.scoring.measures.citations import Contradiction, is_unreliable
from assay.scoring.measures.criteria import net_weights
from assay.scoring.measures.diagnosis import FAULT_WORDS, Diagnosis
from assay.scoring.measures.nuggets import PRESENT
from assay.scoring.measures.steps import step_rows
from assay.text.display import display_sentences
from assay.wording import quoted

Json = dict[str, Any]

_INLINE_RUBRICS = ("support", "assignment")  # their labels are shown on the sentences and on the nuggets


class EvidencePacker:
    def __init__(self, findings: Findings) -> None:
        self._findings, self._snapshot, self._label_sets = findings, findings.snapshot, findings.label_sets
        self._runs = {run: at for at, run in enumerate(findings.board.runs)}
        self._diagnosis = Diagnosis(self._snapshot, self._label_sets["presence"])
        self._outcomes = {measure.name: measure.outcomes(self._snapshot) for measure in expectations.MEASURES}
        self._scales = {name: label_set.rubric.values for name, label_set in self._label_sets.items()}
        self._failed_calls = step_failures(self._snapshot, ANSWERING)
        self._contradictions: dict[str, list[Contradiction]] = defaultdict(list)
        for found in findings.contradictions:
            self._contradictions[found.topic].append(found)
        self._labelled: dict[tuple[str, str], list[ItemId]] = defaultdict(list)  # by rubric and topic
        self._other_items: dict[Cell, list[tuple[LabelSet, ItemId]]] = defaultdict(list)
        for name, label_set in self._label_sets.items():
            unit = unit_of(label_set.rubric)
            for key in label_set.values:
                self._labelled[name, key.topic].append(key)
            if label_set.source and name not in _INLINE_RUBRICS and unit.scored_by:
                for key in self._snapshot.items(label_set.rubric):
                    for run in unit.runs_of(key):
                        self._other_items[run, key.topic].append((label_set, key))
        # These two belong to the topic that is being packed.
        self._labels: dict[str, dict[ItemId, Label]] = {}  # by rubric; each is read with one query
        self._texts: dict[str, int] = {}  # a sentence is the evidence for many labels, and is sent only once

    def scripts(self) -> Iterator[tuple[str, str]]:
        """Yield the name and content of a script for each topic, and of one for each run with its texts to search."""
        topics, mask, trees = self._findings.topics, self._findings.mask, {}
        for at, topic in enumerate(topics):
            part = self.pack(topic)
            yield f"{at}.js", f"takePart({at}, {as_json(part)});"
            for run, answer in zip(self._runs, part["answers"], strict=True):
                if answer and "display" in answer:
                    trees[run, topic] = as_json(answer["display"])
        for run, at in self._runs.items():
            answers = (self._snapshot.answers.get((run, topic)) for topic in topics)
            plain = (as_json(mask.without_names(answer.text) if answer else "") for answer in answers)
            texts = (trees.get((run, topic), text) for topic, text in zip(topics, plain, strict=True))
            yield f"run-{at}.js", f"takeAnswers({at}, [{','.join(texts)}]);"

    def pack(self, topic: str) -> Json:
        """Return all of a topic's evidence. The lists of answers, rankings and absences have an entry for each run."""
        snapshot, self._texts, self._labels = self._snapshot, {"": 0}, {}
        listed, pool = snapshot.nuggets.get(topic), snapshot.pool.get(topic, [])
        relevance = snapshot.relevance.name
        nuggets = [(nugget, digest_of(nugget.text)) for nugget in snapshot.nuggets_of(topic)]
        rankings = [snapshot.rankings.get((run, topic)) for run in self._runs]
        answers = [snapshot.answers.get((run, topic)) for run in self._runs]
        conflicts = self._contradictions.get(topic, [])
        passage_ids = set(pool).union(
            *(answer.references for answer in answers if answer),
            *(nugget.passages for nugget, _ in nuggets),
            *(claim.passages for conflict in conflicts for claim in conflict.claims),
        )
        passages = filter(None, map(snapshot.passage, sorted(passage_ids)))
        groups = snapshot.sub_narratives.get(topic, {})
        group_of = {nugget: {"subNarrative": name} for name, members in groups.items() for nugget in members}
        part = {
            "history": list(map(str, snapshot.history(topic))),
            "list": listed and {"by": listed.by, "origin": listed.origin, "version": listed.version},
            "nuggets": [
                {"text": n.text, "vital": n.vital, "sources": n.passages} | group_of.get(n, {})
                for n, _ in nuggets
            ],
            "pool": [{"id": id, "label": self._label(relevance, ItemId(topic, passage=id))} for id in pool],
            "rankings": [ranking and ranking.passages[: snapshot.depth] for ranking in rankings],
            "answers": [answer and self._answer(answer, nuggets) for answer in answers],
            "absences": [self._text(self._why_no_answer((run, topic))) for run in self._runs],
            "contradictions": list(map(_claims, conflicts)),
            "unreliable": [id for id in pool if snapshot.unreliable and is_unreliable(snapshot, id)],
            "passages": [
                {"id": passage.id, "title": passage.title, "text": passage.text} for passage in passages
            ],
            "texts": list(self._texts),
        }
        return self._findings.mask.without_names(part)

    def _why_no_answer(self, cell: Cell) -> str:
        snapshot = self._snapshot
        if cell in snapshot.unfinished:
            failure = self._failed_calls.get(ItemId(cell[1], cell[0]))
            cause = f" ({failure.cause})" if failure else ""
            return f"The call to this system failed{cause}, so the topic is left out of its scores."
        if cell in snapshot.unasked:
            return "This run was not asked this question, so the topic is left out of its scores."
        if cell not in snapshot.answers and cell in snapshot.silent:
            return "This run gave no answer. That scores 0 where higher is better, and is otherwise left out."
        return "" if cell in snapshot.answers or cell in snapshot.rankings else "This run gave no ranking."

    def _answer(self, answer: Answer, nuggets: list[tuple[Nugget, str]]) -> Json:
        outcomes = ((name, outcome) for name, check in self._outcomes.items() for outcome in check(answer))
        optional = {
            "history": list(map(str, answer.history)),
            "original": answer.original,
            "display": msgspec.to_builtins(display_sentences(answer.sentences)),
            "steps": step_rows(self._snapshot, answer, by_id=True),
            "outcomes": [{"measure": name} | outcome._asdict() for name, outcome in outcomes],
        }
        other_items = self._other_items.get((answer.run, answer.topic), ())
        return {
            "labels": [self._other_label(label_set, key) for label_set, key in other_items],
            "references": answer.references,
            "sentences": list(self._sentences(answer)),
            "nuggets": [self._nugget(answer, nugget, digest) for nugget, digest in nuggets],
        } | {name: value for name, value in optional.items() if value}

    def _other_label(self, label_set: LabelSet, key: ItemId) -> Json:
        """Pack a label on a whole answer, on a pair of answers, or on a part of an answer under a user's rubric."""
        rubric, unit = label_set.rubric, unit_of(label_set.rubric)
        label: Json = self._label(rubric.name, key) | {"rubric": rubric.name}
        if unit.scored_by == "rating":
            label |= {"first": self._runs[key.run], "second": self._runs[key.part]}
        elif not unit.is_whole_answer:
            fields = self._snapshot.items(rubric)[key].fields
            part = fields.get("nugget") or fields.get("criterion") or fields.get("sentence")
            label["on"] = self._text(part or "")
        elif label_set is self._label_sets["declining"] and key.topic in self._snapshot.unanswerable:
            label["tone"] = {0: "bad", 1: "good"}.get(label["value"])
        if label_set is self._label_sets[criteria.RUBRIC]:
            listed = [c for c in self._snapshot.criteria[key.topic].criteria if digest_of(c.text) == key.part]
            label["weight"] = net_weights(listed)[key.part]
            label["axis"] = ", ".join(criterion.axis for criterion in listed if criterion.axis)
            if label["weight"] < 0 and label["value"] is not None:  # the criterion describes a fault
                label["tone"] = ("good", "part", "bad")[label["value"]]
        return label

    def _sentences(self, answer: Answer) -> Iterator[Json]:
        grounding = self._read("hallucination", ItemId(answer.topic, answer.run))
        faults = grounding.faults() if grounding else ()
        for at, sentence in enumerate(answer.sentences):
            text, marks = sentence.text, {}
            for (kind, marked), words in faults:
                if text and not sentence.is_heading and (marked in text or text in marked):
                    marks[f"{kind}: {', '.join(map(quoted, words))}" if words else kind] = True
            packed: Json = {"text": self._text(text), "marks": list(marks)}
            packed["citations"] = [self._citation(answer, at, passage) for passage in sentence.citations]
            if sentence.is_heading:
                packed["isHeading"] = True
            if sentence.gap != " ":
                packed["gap"] = sentence.gap
            yield packed

    def _citation(self, answer: Answer, at: int, passage: str) -> Json:
        label = self._label("support", ItemId(answer.topic, answer.run, str(at), passage))
        if passage in answer.references:
            return label | {"cites": answer.references.index(passage)}
        return label | {"invented": passage, "reason": self._text("The answer lists no such source.")}

    def _nugget(self, answer: Answer, nugget: Nugget, digest: str) -> Json:
        label = self._label("assignment", ItemId(answer.topic, answer.run, digest))
        presence = self._label_sets["presence"]
        if presence.source and nugget.vital and label["value"] in (0, 1):
            fault = FAULT_WORDS.get(self._diagnosis.of_nugget(answer, digest), "cause unknown")
            label["fault"] = "should have declined" if nugget.text == NO_ANSWER else fault
            keys = (ItemId(answer.topic, "", digest, name) for name in dict.fromkeys(answer.references))
            label["holders"] = [key.passage for key in keys if presence.values.get(key) == PRESENT]
        return label

    def _label(self, rubric: str, key: ItemId) -> Json:
        """Pack one label. There can be a million, so texts are given by number and empty fields are left out."""
        label = self._read(rubric, key)
        if label is None:
            return {"value": None, "reason": self._text(self._why_unlabelled(self._label_sets[rubric], key))}
        packed: Json = {"value": label.value}
        if label.probabilities:
            packed["confidence"] = round(100 * label.probabilities[self._scales[rubric].index(label.value)])
        if label.evidence:
            packed["evidence"] = self._text(label.evidence)
        if label.reason:
            packed["reason"] = self._text(label.reason)
        if label.review:
            packed["review"] = True
        return packed

    def _read(self, rubric: str, key: ItemId) -> Label | None:
        if rubric not in self._labels:
            self._labels[rubric] = self._label_sets[rubric].read(self._labelled.get((rubric, key.topic), []))
        return self._labels[rubric].get(key)

    def _why_unlabelled(self, label_set: LabelSet, key: ItemId) -> str:
        if key in label_set.labels:
            return "The assessor set it aside."
        if key in label_set.failures:
            return f"The judge failed: {label_set.failures[key].message}"
        if key.passage and not self._snapshot.passage(key.passage):
            return "The study has no text for the passage."
        is_item = key in self._snapshot.items(label_set.rubric)
        return "It is waiting for a judge." if is_item else "Only first citations were judged."

    def _text(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))


def _claims(conflict: Contradiction) -> list[Json]:
    return [
        {"text": claim.text, "passages": claim.passages, "date": date, "isOlder": claim == conflict.older}
        for claim, date in zip(conflict.claims, conflict.dates, strict=True)
    ]
