"""These units have items that belong to one run's answer."""

from collections.abc import Callable, Iterator
from functools import partial
from sys import intern
from typing import ClassVar

from assay.data.texts import StudyTexts
from assay.data.units.passages import NUGGET, PASSAGE, TITLE
from assay.data.units.unit import Field, Unit
from assay.records import ItemId, Sentence, digest_of
from assay.wording import some

_item_id = partial(tuple.__new__, ItemId)  # twice as fast as ItemId(), which matters for a million items


def _passages(study: StudyTexts, id: ItemId) -> list[str] | None:
    """Return the texts of an answer's passages, and a sentence for each tool call that failed or found nothing.

    Return None if a passage has no text or a call's result was not recorded, since that one may hold the evidence.
    """
    answer = study.answers[id.run, id.topic]
    listed, steps = [study.passage(name) for name in answer.references], answer.steps or ()
    empty_calls = [
        f"{step.call} failed: {step.error}" if step.error else f"{step.call} returned no results."
        for step in steps
        if step.error or step.found_nothing
    ]
    has_own_contexts = set(answer.references).difference(*(step.passages for step in steps))
    is_recorded = has_own_contexts or all(step.has_outcome for step in steps)
    texts = [passage.text for passage in listed if passage] + list(dict.fromkeys(empty_calls))
    return texts if texts and all(listed) and is_recorded else None


def _of_sentence(text: Callable[[Sentence], str]) -> Field:
    def of_item(study: StudyTexts, id: ItemId) -> str | None:
        sentences, at = study.answers[id.run, id.topic].sentences, int(id.part)
        return text(sentences[at]) if at < len(sentences) else None

    return Field(of_item, ("topic", "run", "part"))


def _cited(study: StudyTexts, id: ItemId) -> str | None:
    """Return the cited passage's text. An invented citation gets an empty text, which supports nothing."""
    is_listed = id.passage in study.answers[id.run, id.topic].references
    return PASSAGE.text(study, id) if is_listed else ""


class AnswerUnit(Unit):
    needs: ClassVar[tuple[str, ...]] = ("answer",)
    scored_by = "mean"
    answer_fields: ClassVar[tuple[str, ...]] = ("answer",)
    fields = Unit.fields | {
        "answer": Field(lambda study, id: study.answers[id.run, id.topic].text, ("topic", "run")),
        "passages": Field(_passages, ("topic", "run")),
        "history": Field(lambda study, id: list(map(str, study.history(id.topic, id.run))), ("topic", "run")),
    }

    def _ids(self, study: StudyTexts, every: bool) -> Iterator[ItemId]:
        return (ItemId(topic, run) for run, topic in study.answers)


class SentenceUnit(AnswerUnit):
    needs: ClassVar[tuple[str, ...]] = ("sentence",)
    answer_fields = ()
    fields = AnswerUnit.fields | {
        "sentence": _of_sentence(lambda sentence: sentence.text),
        "in_context": _of_sentence(lambda sentence: sentence.in_context),
    }

    def _ids(self, study: StudyTexts, every: bool) -> Iterator[ItemId]:
        for (run, topic), answer in study.answers.items():
            for at, sentence in enumerate(answer.sentences):
                if not sentence.is_heading:
                    yield ItemId(topic, run, intern(str(at)))


class CitationUnit(SentenceUnit):
    """There is one item for each sentence's first citation, or for every citation if the study judges them all."""

    needs = ("sentence", "passage")
    fields = SentenceUnit.fields | {"passage": Field(_cited, ("topic", "run", "passage")), "title": TITLE}

    def _ids(self, study: StudyTexts, every: bool) -> Iterator[ItemId]:
        depth = None if every or study.all_citations else 1
        for (run, topic), answer in study.answers.items():
            for at, sentence in enumerate(answer.sentences):
                for passage in sentence.citations[:depth]:
                    yield _item_id((topic, run, intern(str(at)), passage))

    def error_group(self, id: ItemId) -> str:
        return id.passage

    def batch(self, id: ItemId) -> tuple[str, ...]:
        return (id.topic, id.passage) if self.rubric.varies == "sentence" else tuple(id)


class NuggetUnit(AnswerUnit):
    """There is one item for each answer and each nugget of its topic."""

    needs = ("nugget",)
    answer_fields = ()
    fields = AnswerUnit.fields | {"nugget": NUGGET}

    def _ids(self, study: StudyTexts, every: bool) -> Iterator[ItemId]:
        parts = {topic: [digest_of(n.text) for n in study.nuggets_of(topic)] for topic in study.topics}
        for run, topic in study.answers:
            yield from [_item_id((topic, run, part, "")) for part in parts[topic]]

    def topics(self, study: StudyTexts) -> list[str]:
        return [t for t in super().topics(study) if study.nuggets_of(t)]

    def gaps(self, study: StudyTexts) -> list[str]:
        without = sorted(set(super().topics(study)) - study.nuggets.keys())
        return [f"no nuggets for {some(without, 3)}"] if without else []

    def error_group(self, id: ItemId) -> str:
        return id.part

    def batch(self, id: ItemId) -> tuple[str, ...]:
        return (id.topic, id.run) if self.rubric.varies == "nugget" else tuple(id)


class CriterionUnit(AnswerUnit):
    """There is one item for each answer and each criterion of its topic's weighted rubric."""

    needs = ("criterion",)
    fields = AnswerUnit.fields | {
        "criterion": Field(lambda study, id: study.criterion_texts.get(id.part), ("part",))
    }

    def _ids(self, study: StudyTexts, every: bool) -> Iterator[ItemId]:
        parts = {
            topic: dict.fromkeys(digest_of(criterion.text) for criterion in listed.criteria)
            for topic, listed in study.criteria.items()
        }
        for run, topic in study.answers if parts else ():
            yield from (ItemId(topic, run, part) for part in parts.get(topic, ()))

    def topics(self, study: StudyTexts) -> list[str]:
        return [topic for topic in super().topics(study) if topic in study.criteria]

    def error_group(self, id: ItemId) -> str:
        return id.part

    def batch(self, id: ItemId) -> tuple[str, ...]:
        return (id.topic, id.run) if self.rubric.varies == "criterion" else tuple(id)
