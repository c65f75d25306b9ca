"""The evidence behind one topic's scores, packed for the report's script to show on demand."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec

from assay.data.formats.track import criteria
from assay.data.items import Items
from assay.data.snapshot import LabelSet
from assay.data.store.tables import ANSWERING
from assay.data.units import unit_of
from assay.records import NO_ANSWER, Answer, Cell, ItemId, Nugget, digest_of
from assay.report.findings import Findings
from assay.report.status import failures_of
from assay.scoring.measures import expectations
from assay.scoring.measures.citations import Contradiction, is_unreliable
from assay.scoring.measures.criteria import net_weights
from assay.scoring.measures.diagnosis import FAULT_WORDS, Diagnosis
from assay.scoring.measures.nuggets import PRESENT
from assay.scoring.measures.steps import step_rows
from assay.text.display import display_sentences
from assay.wording import quoted

_SHOWN_IN_PLACE = ("support", "assignment")  # on the sentences, and on the nuggets


class Evidence:
    def __init__(self, findings: Findings) -> None:
        self._snapshot, self._label_sets = findings.snapshot, findings.label_sets
        self._runs, self._contradictions = findings.board.runs, findings.contradictions
        self._mask = findings.mask
        self._diagnosis = Diagnosis(self._snapshot, self._label_sets["presence"])
        self._outcomes = {m.name: m.outcomes(self._snapshot) for m in expectations.MEASURES}
        self._texts: dict[str, int] = {"": 0}  # a sentence is the evidence for many labels, and is sent once
        self._failed_calls = failures_of(findings.snapshot, ANSWERING)
        self._other_items: dict[Cell, list[tuple[LabelSet, ItemId]]] = defaultdict(list)
        for name, found in self._label_sets.items():
            if found.source and name not in _SHOWN_IN_PLACE and (unit := unit_of(found.rubric)).scored_by:
                for key in self._snapshot.items(found.rubric):
                    for run in unit.runs_of(key):
                        self._other_items[run, key.topic].append((found, key))

    def part(self, topic: str) -> dict[str, Any]:
        """Complete in itself. Its lists of answers, rankings and absences have a place for each run."""
        snapshot, self._texts = self._snapshot, {"": 0}
        listed, pool = snapshot.nuggets.get(topic), snapshot.pool.get(topic, [])
        rankings = [snapshot.rankings.get((run, topic)) for run in self._runs]
        answers = [snapshot.answers.get((run, topic)) for run in self._runs]
        clashes = [found for found in self._contradictions if found.topic == topic]
        named = {
            *pool,
            *(name for answer in filter(None, answers) for name in answer.references),
            *(name for nugget in snapshot.nuggets_of(topic) for name in nugget.passages),
            *(name for found in clashes for claim in found.claims for name in claim.passages),
        }
        passages = filter(None, map(snapshot.passage, sorted(named)))
        part = {
            "history": list(map(str, snapshot.history(topic))),
            "list": listed and {"by": listed.by, "origin": listed.origin, "version": listed.version},
            "nuggets": self._nuggets(topic),
            "pool": [
                {"id": id, "label": self._label(snapshot.relevance.name, ItemId(topic, passage=id))}
                for id in pool
            ],
            "rankings": [ranking and ranking.passages[: snapshot.depth] for ranking in rankings],
            "answers": [answer and self._answer(answer) for answer in answers],
            "absences": [self._absence(run, topic) for run in self._runs],
            "contradictions": list(map(_claims, clashes)),
            "unreliable": [id for id in pool if snapshot.unreliable and is_unreliable(snapshot, id)],
            "passages": [{"id": p.id, "title": p.title, "text": p.text} for p in passages],
            "texts": list(self._texts),
        }
        return self._mask.without_names(part)

    def _nuggets(self, topic: str) -> list[dict[str, Any]]:
        groups = self._snapshot.sub_narratives.get(topic, {})
        mapped = {nugget: {"subNarrative": name} for name, nuggets in groups.items() for nugget in nuggets}
        return [
            {"text": nugget.text, "vital": nugget.vital, "sources": nugget.passages} | mapped.get(nugget, {})
            for nugget in self._snapshot.nuggets_of(topic)
        ]

    def _absence(self, run: str, topic: str) -> int:
        """Why the run has no answer."""
        snapshot, why = self._snapshot, ""
        if (run, topic) in snapshot.unfinished:
            failure = self._failed_calls.get(ItemId(topic, run))
            cause = f" ({failure.cause})" if failure else ""
            why = f"The call to this system failed{cause}, so the topic is left out of its scores."
        elif (run, topic) in snapshot.unasked:
            why = "This run was not asked this question, so the topic is left out of its scores."
        elif (run, topic) not in snapshot.answers and (run, topic) in snapshot.silent:
            why = "This run gave no answer. That scores 0 where higher is better, and is otherwise left out."
        elif (run, topic) not in snapshot.answers and (run, topic) not in snapshot.rankings:
            why = "This run gave no ranking."
        return self._text(why)

    def _answer(self, answer: Answer) -> dict[str, Any]:
        grounding = self._label_sets["hallucination"].labels.get(ItemId(answer.topic, answer.run))
        marks = grounding.label.faults() if grounding else ()
        sometimes = {
            "history": list(map(str, answer.history)),
            "original": answer.original,
            "display": msgspec.to_builtins(display_sentences(answer.sentences)),
            "steps": step_rows(self._snapshot, answer, by_id=True),
            "outcomes": [
                {"measure": name} | outcome._asdict()
                for name, outcomes in self._outcomes.items()
                for outcome in outcomes(answer)
            ],
        }
        return {
            "labels": [
                self._other_label(answer, *item) for item in self._other_items[answer.run, answer.topic]
            ],
            "references": answer.references,
            "sentences": [self._sentence(answer, at, marks) for at in range(len(answer.sentences))],
            "nuggets": [self._nugget(answer, nugget) for nugget in self._snapshot.nuggets_of(answer.topic)],
        } | {name: given for name, given in sometimes.items() if given}

    def _other_label(self, answer: Answer, label_set: LabelSet, key: ItemId) -> dict[str, Any]:
        """On the whole answer, on a pair that holds it, or on a part of it under a user's rubric."""
        rubric, unit = label_set.rubric, unit_of(label_set.rubric)
        label: dict[str, Any] = self._label(rubric.name, key) | {"rubric": rubric.name}
        if unit.scored_by == "rating":
            return label | {"first": self._runs.index(key.run), "second": self._runs.index(key.part)}
        if not unit.is_whole_answer:
            fields = Items.of(rubric, self._snapshot, [key])[key].fields
            label["on"] = self._text(
                fields.get("nugget") or fields.get("criterion") or fields.get("sentence") or ""
            )
            return (
                label | self._stake(key, label["value"])
                if label_set is self._label_sets[criteria.RUBRIC]
                else label
            )
        if label_set is self._label_sets["declining"] and answer.topic in self._snapshot.unanswerable:
            return label | {"tone": {0: "bad", 1: "good"}.get(label["value"])}
        return label

    def _stake(self, key: ItemId, value: int | None) -> dict[str, Any]:
        """A criterion's weight and axis. It is good that one with a negative weight is not true."""
        listed = [c for c in self._snapshot.criteria[key.topic].criteria if digest_of(c.text) == key.part]
        weight = net_weights(listed)[key.part]
        stake = {"weight": weight, "axis": ", ".join(c.axis for c in listed if c.axis)}
        return stake | {"tone": ("good", "part", "bad")[value]} if weight < 0 and value is not None else stake

    def _sentence(
        self, answer: Answer, at: int, marks: Sequence[tuple[tuple[str, str], Sequence[str]]]
    ) -> dict[str, Any]:
        sentence = answer.sentences[at]
        text = sentence.text
        kinds = dict.fromkeys(
            f"{kind}: {', '.join(map(quoted, words))}" if words else kind
            for (kind, marked), words in marks
            if text and (marked in text or text in marked)
        )
        return {
            "text": self._text(text),
            "citations": [self._citation(answer, at, passage) for passage in sentence.citations],
            "marks": [] if sentence.is_heading else list(kinds),
            **({"isHeading": True} if sentence.is_heading else {}),
            **({"gap": sentence.gap} if sentence.gap != " " else {}),
        }

    def _citation(self, answer: Answer, at: int, passage: str) -> dict[str, Any]:
        label = self._label("support", ItemId(answer.topic, answer.run, str(at), passage))
        if passage in answer.references:
            return label | {"cites": answer.references.index(passage)}
        return label | {"invented": passage, "reason": self._text("The answer lists no such source.")}

    def _nugget(self, answer: Answer, nugget: Nugget) -> dict[str, Any]:
        part, presence = digest_of(nugget.text), self._label_sets["presence"]
        label = self._label("assignment", ItemId(answer.topic, answer.run, part))
        if not (nugget.vital and label["value"] in (0, 1) and presence.source):
            return label
        held = {name: presence.values.get(ItemId(answer.topic, "", part, name)) for name in answer.references}
        holders = [name for name, value in held.items() if value == PRESENT]
        fault = FAULT_WORDS.get(self._diagnosis.of_nugget(answer, part), "cause unknown")
        return label | {
            "fault": "should have declined" if nugget.text == NO_ANSWER else fault,
            "holders": holders,
        }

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
        return self._texts.setdefault(text, len(self._texts))


def _claims(found: Contradiction) -> list[dict[str, Any]]:
    return [
        {"text": claim.text, "passages": claim.passages, "date": date, "isOlder": claim == found.older}
        for claim, date in zip(found.claims, found.dates, strict=True)
    ]
