"""These units have items that are pairs: of two runs' answers, or of two statements that may conflict."""

import random
from collections import Counter
from collections.abc import Container, Iterator, Mapping

from assay.data.texts import StudyTexts
from assay.data.units.answers import AnswerUnit
from assay.data.units.unit import Field, PairingHints, Unit
from assay.records import ItemId, digest_of

RATING_NOISE = 60  # in rating points; it keeps a run from meeting the same opponent on every topic


class AnswerPairUnit(Unit):
    """Each pair of answers is judged in both orders. An id's `run` is shown first, and its `part` is the other run."""

    needs = ("second",)
    scored_by = "rating"
    answer_fields = ("first", "second")
    fields = Unit.fields | {
        "first": AnswerUnit.fields["answer"],
        "second": Field(lambda study, id: study.answers[id.part, id.topic].text, ("topic", "part")),
        "criterion": Field(lambda study, id: study.criterion),
    }

    def _ids(self, study: StudyTexts, every: bool) -> Iterator[ItemId]:
        for topic, first, second in study.pairs:
            yield from (ItemId(topic, first, second), ItemId(topic, second, first))

    def runs_of(self, id: ItemId) -> tuple[str, ...]:
        return id.run, id.part

    def rounds(self, opponents: int) -> range:
        return range(1, opponents + 1)

    def pair(self, study: StudyTexts, round: int, hints: PairingHints) -> bool:
        """On each topic, give each run with fewer than `round` opponents the new opponent closest to it in rating."""
        ratings, before = hints.ratings() if round > 1 else {}, len(study.pairs)
        met = {(topic, frozenset(runs)) for topic, *runs in study.pairs}
        counts = Counter((topic, run) for topic, runs in met for run in runs)
        for topic in study.topics:
            rng = random.Random(f"{topic} {round}")
            answered = (run for run in study.answering_runs if (run, topic) in study.answers)
            place = {run: ratings.get(run, 0) + rng.gauss(0, RATING_NOISE) for run in answered}
            for run in sorted(place, key=place.__getitem__):
                others = [r for r in place if r != run and (topic, frozenset((run, r))) not in met]
                if counts[topic, run] < round and others:
                    other = min(others, key=lambda r: (counts[topic, r] >= round, abs(place[r] - place[run])))
                    met.add((topic, frozenset((run, other))))
                    counts.update([(topic, run), (topic, other)])
                    study.pairs.append((topic, min(run, other), max(run, other)))
        return len(study.pairs) > before

    def can_pair(self, study: StudyTexts) -> bool:
        return len(study.answering_runs) > 1

    def repeats(self, digests: Mapping[ItemId, str], asked: Container[ItemId]) -> set[ItemId]:
        """Return one order of each pair, as people see only the other. A hash chooses, so that all queues agree."""
        rank = {id: (digest_of(digest), id) for id, digest in digests.items()}
        swapped = {id: ItemId(id.topic, id.part, id.run) for id in digests}
        return {id for id, other in swapped.items() if other in asked or rank[other] < rank[id]}


def _claim(side: int) -> Field:
    def text(study: StudyTexts, id: ItemId) -> str | None:
        return study.suspects[id][side].text if id in study.suspects else None

    return Field(text, ("topic", "part"))


class StatementPairUnit(Unit):
    needs = ("statement",)
    fields = Unit.fields | {"statement": _claim(0), "other": _claim(1)}

    def _ids(self, study: StudyTexts, every: bool) -> Iterator[ItemId]:
        return iter(study.suspects)

    def rounds(self, opponents: int) -> range:
        return range(1, 2)

    def pair(self, study: StudyTexts, round: int, hints: PairingHints) -> bool:
        for topic, one, other in hints.suspects():
            study.suspects[ItemId(topic, part=digest_of([one.text, other.text, one.is_nugget]))] = one, other
        return True
