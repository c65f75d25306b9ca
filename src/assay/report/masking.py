"""A study without the user names in conversations that its systems invented, which may be real people's."""

from collections.abc import Iterator, Mapping
from dataclasses import replace as changed
from typing import Any

from msgspec.structs import replace

from assay.data.items import Items
from assay.data.parts import Part
from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import Answer, History, ItemId, StoredLabel
from assay.rubrics import Rubric
from assay.text.masking import masked


class Masked(Part):
    """Names go before anything quotes or shortens a text, so no part of a report has to think of them.

    Labels still belong to the text as it was.
    """

    def __init__(self, plain: Snapshot) -> None:
        super().__init__(plain)
        self.selection = plain.selection
        texts = ((ids, answer.text) for ids, answer in plain.answers.items())
        self._with_names = {ids: text for ids, text in texts if masked(text) != text}
        self.answers = {ids: self._answer(answer) for ids, answer in plain.answers.items()}
        self.published = {
            id: replace(topic, history=_history(topic.history)) for id, topic in plain.published.items()
        }

    def items(self, rubric: Rubric) -> Items:
        return self._whole.items(rubric)

    def bind(self, *sources: Any, **choices: Any) -> LabelSet:
        return self.own(self._whole.bind(*sources, **choices))

    def own(self, label_set: LabelSet) -> LabelSet:
        failures = {
            key: replace(failure, message=self.about(label_set.rubric, key, failure.message))
            for key, failure in label_set.failures.items()
        }
        return changed(label_set, labels=_MaskedLabels(label_set, self), failures=failures)

    def about(self, rubric: Rubric, key: ItemId, text: str) -> str:
        """What a judge said of an item, which may quote any of the item's answers."""
        for run in unit_of(rubric).runs_of(key):
            text = masked(text, self._with_names.get((run, key.topic), ""))
        return masked(text)

    def _answer(self, answer: Answer) -> Answer:
        sentences = answer.sentences
        if whole := self._with_names.get((answer.run, answer.topic)):
            sentences = tuple(
                replace(s, text=masked(s.text, whole), in_context=masked(s.in_context, whole))
                for s in sentences
            )
        return replace(answer, sentences=sentences, history=_history(answer.history))


class _MaskedLabels(Mapping[ItemId, StoredLabel]):
    def __init__(self, label_set: LabelSet, study: Masked) -> None:
        self._labels, self._rubric, self._study = label_set.labels, label_set.rubric, study

    def __getitem__(self, key: ItemId) -> StoredLabel:
        def hidden(text: str) -> str:
            return text and self._study.about(self._rubric, key, text)

        stored = self._labels[key]
        label = replace(
            stored.label,
            evidence=hidden(stored.label.evidence),
            reason=hidden(stored.label.reason),
            marks=tuple((kind, hidden(sentence)) for kind, sentence in stored.label.marks),
        )
        return replace(stored, label=label)

    def __contains__(self, key: object) -> bool:
        return key in self._labels

    def __iter__(self) -> Iterator[ItemId]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)


def without_examples(settings: dict[str, Any]) -> dict[str, Any]:
    """A chat judge's settings hold the answers that stood in its prompt, with what people noted of them."""
    return {
        name: without_examples(value) if isinstance(value, dict) else value
        for name, value in settings.items()
        if name != "examples"
    }


def _history(history: History) -> History:
    """A system's earlier replies are answers too."""
    return tuple(replace(message, content=masked(message.content)) for message in history)
