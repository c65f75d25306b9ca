"""This unit compares an answer with a long reference answer, sentence by sentence."""

from collections.abc import Iterator
from functools import lru_cache
from sys import intern

from assay.data.texts import StudyTexts
from assay.data.units.unit import Field, Unit
from assay.records import ItemId
from assay.text.parsing import segments

# An item's `part` is one of these letters, followed by the position of its sentence.
FROM_REFERENCE, FROM_ANSWER = "k", "a"


@lru_cache(maxsize=4096)
def _sentences_of(text: str) -> tuple[str, ...]:
    """Split a text into sentences. Headings are left out, as they would make each list item seem partly present."""
    return tuple(part.text for part in segments(text) if not part.is_heading)


def _texts(study: StudyTexts, id: ItemId) -> tuple[str, str]:
    """Return the text that the item's sentence is from, and the text in which it is looked for."""
    reference = next(iter(study.topics[id.topic].references), "")
    answer = study.answers[id.run, id.topic].text
    return (reference, answer) if id.part.startswith(FROM_REFERENCE) else (answer, reference)


def _sentence(study: StudyTexts, id: ItemId) -> str | None:
    sentences, position = _sentences_of(_texts(study, id)[0]), int(id.part[1:])
    return sentences[position] if position < len(sentences) else None


class ReferenceClaimUnit(Unit):
    """Each sentence of the reference answer is looked for in the answer, and the other way round."""

    needs = ("sentence", "text")
    fields = Unit.fields | {
        "sentence": Field(_sentence, ("topic", "run", "part")),
        "text": Field(lambda study, id: _texts(study, id)[1], ("topic", "run", "part")),
    }

    def _ids(self, study: StudyTexts, every: bool) -> Iterator[ItemId]:
        for run, topic in study.answers:
            if study.topics[topic].references and (run, topic) not in study.silent:
                for side in (FROM_REFERENCE, FROM_ANSWER):
                    count = len(_sentences_of(_texts(study, ItemId(topic, run, side))[0]))
                    yield from (ItemId(topic, run, intern(f"{side}{at}")) for at in range(count))

    def topics(self, study: StudyTexts) -> list[str]:
        return [topic.id for topic in study.topics.values() if topic.references]

    def batch(self, id: ItemId) -> tuple[str, ...]:
        return id.topic, id.run, id.part[0]
