"""Select part of a study, by its runs or by the topics' facets, and give each facet one spelling."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.errors import AssayError, check_runs
from assay.records import Targets, Topic, normalized_facet
from assay.rubrics import Rubric
from assay.wording import argument, counted, some

MAX_FACET_VALUES = 20  # a column with more values, such as a note, is shown as a facet only on request
NO_VALUE = "(none)"

Where = Mapping[str, object] | None  # maps a facet to the value, or list of values, that a topic must have


class Part(Snapshot):
    """A part is a snapshot of some runs and topics. It uses the whole study's choice of judge, so parts agree."""

    def __init__(
        self, whole: Snapshot, runs: Collection[str] = (), topics: Collection[str] | None = None
    ) -> None:
        super().__init__(whole.db)
        self._whole, self._runs = whole, set(runs or whole.runs)
        self._topics = None if topics is None else set(topics)
        self.published = {id: topic for id, topic in whole.published.items() if self._has_topic(id)}
        self.nuggets = {topic: listed for topic, listed in whole.nuggets.items() if self._has_topic(topic)}
        self.stored_answers = {ids: answer for ids, answer in whole.stored_answers.items() if self._has(*ids)}
        self.rankings = {ids: ranking for ids, ranking in whole.rankings.items() if self._has(*ids)}
        self.systems = {run: system for run, system in whole.systems.items() if run in self._runs}
        self.answering_runs = [run for run in whole.answering_runs if run in self._runs]
        self.ranking_runs = [run for run in whole.ranking_runs if run in self._runs]
        self.hidden_topics = whole.hidden_topics | (whole.published.keys() - self.published.keys())
        self.clusters, self._passages = whole.clusters, whole._passages

    @property
    def whole(self) -> Snapshot:
        return self._whole.whole

    def label_set(self, rubric: Rubric, by: str | None = None) -> LabelSet:
        if (rubric.name, by) not in self._label_sets:
            self._label_sets[rubric.name, by] = self.own(self._whole.label_set(rubric, by))
        return self._label_sets[rubric.name, by]

    def own(self, label_set: LabelSet) -> LabelSet:
        """Restrict a label set of the whole study to this part."""
        runs_of = unit_of(label_set.rubric).runs_of
        return label_set.only(lambda key: self._has_topic(key.topic) and self._runs.issuperset(runs_of(key)))

    def model_label_set(self, rubric: Rubric, by: str | None = None) -> LabelSet:
        source = self._whole.model_label_set(rubric, by).source
        return self.label_set(rubric, source.name) if source else LabelSet(rubric)

    def _has(self, run: str, topic: str) -> bool:
        return run in self._runs and self._has_topic(topic)

    def _has_topic(self, topic: str) -> bool:
        return self._topics is None or topic in self._topics


class Slice(NamedTuple):
    facet: str
    value: str
    topics: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.facet}={self.value}"


def part_of(snapshot: Snapshot, runs: Sequence[str] = (), where: Where = None) -> Snapshot:
    if runs:  # listing the runs reads every answer and ranking
        check_runs(runs, snapshot.runs, "answers or rankings")
    if not where:
        return Part(snapshot, runs) if runs else snapshot
    matching = (_topics_with(snapshot, facet, wanted) for facet, wanted in where.items())
    topics = set(snapshot.published).intersection(*matching)
    if not topics:
        raise AssayError(f"No topic has all the values that {argument('where')} asks for. Leave one out.")
    part = Part(snapshot, runs, topics)
    asked = " and ".join(f"{facet} is {' or '.join(_values(wanted))}" for facet, wanted in where.items())
    part.where = [f"{facet}={value}" for facet, wanted in where.items() for value in _values(wanted)]
    part.selection = f"Only where {asked}: {len(topics):,} of {counted(len(snapshot.published), 'topic')}."
    return part


def _values(wanted: object) -> list[str]:
    return [str(value) for value in (wanted if isinstance(wanted, list | tuple | set) else [wanted])]


def _topics_with(snapshot: Snapshot, facet: str, wanted: object) -> list[str]:
    known = {found.value.casefold(): found for found in slices_of(snapshot, [facet])}
    values = _values(wanted)
    if unknown := [value for value in values if value.casefold() not in known]:
        choices = some((found.value for found in known.values()), MAX_FACET_VALUES)
        raise AssayError(f"No topic has {unknown[0]!r} for its {facet}. Choose from: {choices}.")
    return [topic for value in values for topic in known[value.casefold()].topics]


def slices_of(snapshot: Snapshot, facets: Sequence[str]) -> list[Slice]:
    """Split the topics by each facet, into one slice for each of its values."""
    if not facets:  # the usual case, which needs no pass over the topics
        return []
    topics, found = with_uniform_facets(snapshot.published.values()), list[Slice]()
    for facet in dict.fromkeys(facet_named(name, topics) for name in facets):
        groups: dict[str, list[str]] = {}
        for topic in topics:
            groups.setdefault(topic.facets.get(facet, NO_VALUE), []).append(topic.id)
        found += [Slice(facet, value, tuple(ids)) for value, ids in groups.items()]
    return found


def with_uniform_facets(
    topics: Iterable[Topic], stored: Iterable[Topic] = (), targets: Targets | None = None
) -> list[Topic]:
    """Respell the topics' facets and values as they first appear: in `stored`, in the targets, or in `topics`."""
    first: dict[tuple[str, ...], str] = {}

    @cache
    def spelled(*texts: str) -> str:
        return first.setdefault(tuple(map(normalized_facet, texts)), texts[-1])

    aims = ((name, value) for name, aim in (targets.shares if targets else {}).items() for value in aim)
    for name, value in chain((facet for topic in stored for facet in topic.facets.items()), aims):
        spelled(name)
        spelled(name, value)
    return [replace(t, facets={spelled(n): spelled(n, v) for n, v in t.facets.items()}) for t in topics]


def facets_of(topics: Collection[Topic]) -> list[str]:
    """List the facets that have few enough values to be shown by default."""
    values: dict[str, set[str]] = {}
    for topic in with_uniform_facets(topics):
        for name, value in topic.facets.items():
            values.setdefault(name, set()).add(value)
    return [name for name, seen in values.items() if len(seen) <= MAX_FACET_VALUES]


def facet_named(name: str, topics: Collection[Topic]) -> str:
    facets = dict.fromkeys(facet for topic in topics for facet in topic.facets)
    if found := next((facet for facet in facets if facet.casefold() == name.casefold()), None):
        return found
    raise AssayError(
        f"There is no facet named {name!r}. The topics have: {some(facets, 20) or 'none'}. "
        f"Any other column of a file that is added with {argument('topics')} becomes a facet."
    )
