"""A `Snapshot` has a study's rubrics and items at one moment, and decides which labels count for them."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_high, median_low
from typing import Any, cast

from msgspec.structs import replace

from assay.data.held_out import held_out_topics
from assay.data.items import ItemIndex, Items
from assay.data.store import labels as store
from assay.data.store.database import Database
from assay.data.store.looks import Looks
from assay.data.store.queues import queues
from assay.data.store.tables import RUBRICS
from assay.data.texts import StudyTexts
from assay.data.units import unit_of
from assay.errors import AssayError
from assay.progress import log
from assay.records import LEARNED, SET_ASIDE, Failure, ItemId, JudgeVersion, Label, StoredLabel
from assay.rubrics import GivenRubric, Rubric, built_in, digest_matches, load_rubric
from assay.wording import call, counted, some

PEOPLE = "people"  # the name for all assessors together
RELEVANCE = {3: "relevance", 4: "narrative_relevance"}  # the rubrics for passages, by their top grade
IMPORTED = {"imported": True}  # the settings of a model whose labels came from a file

_Votes = dict[int, tuple[int, int]]  # the row and the value of each source's newest label for one item


def sources_named(name: str, sources: Mapping[int, JudgeVersion]) -> dict[int, JudgeVersion]:
    return {id: s for id, s in sources.items() if s.name == name or (name == PEOPLE and not s.is_model)}


class LazyLabels(Mapping[ItemId, StoredLabel]):
    """Lazy labels keep only each label's row, and read the rest on access. Row 0 is the label of an empty text."""

    def __init__(self, db: Database, rubric: Rubric, rows: dict[ItemId, int]) -> None:
        self.db, self._rubric, self.rows = db, rubric, rows

    def __getitem__(self, key: ItemId) -> StoredLabel:
        if row := self.rows[key]:
            return store.label_at(self.db, row)
        return StoredLabel(key, "", self._rubric.label_on_empty, "", False)

    def __contains__(self, key: object) -> bool:
        return key in self.rows

    def __iter__(self) -> Iterator[ItemId]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class LabelSet:
    """A label set holds one source's labels under one rubric, for the texts that the study has now."""

    rubric: Rubric
    source: JudgeVersion | None = None  # None if nobody has given labels
    given: dict[ItemId, int] = field(default_factory=dict)  # each label's value
    labels: Mapping[ItemId, StoredLabel] = field(default_factory=dict)  # the same labels in full
    failures: dict[ItemId, Failure] = field(default_factory=dict)  # only for items that still have no label
    disputed: set[ItemId] = field(default_factory=set)  # the items on which assessors differ, with no ruling
    cache: dict[object, Any] = field(default_factory=dict)  # results that were computed from these labels
    # Some items may have a probability for each value, which measures use in place of the label if they can.
    soft: Mapping[ItemId, Sequence[float]] = field(default_factory=dict)

    @cached_property
    def values(self) -> dict[ItemId, int]:
        """Return the labels' values, without the items that an assessor chose not to judge."""
        if min(self.given.values(), default=0) > SET_ASIDE:
            return self.given
        return {key: label for key, label in self.given.items() if label > SET_ASIDE}

    def only(self, is_wanted: Callable[[ItemId], bool]) -> "LabelSet":
        given = {key: value for key, value in self.given.items() if is_wanted(key)}
        failures = {key: failure for key, failure in self.failures.items() if is_wanted(key)}
        labels = self.labels
        if isinstance(labels, LazyLabels):
            labels = LazyLabels(labels.db, self.rubric, {key: labels.rows[key] for key in given})
        else:
            labels = {key: labels[key] for key in given}
        soft = {key: probabilities for key, probabilities in self.soft.items() if key in given}
        disputed = self.disputed & given.keys()
        return LabelSet(self.rubric, self.source, given, labels, failures, disputed, soft=soft)

    def probabilities(self) -> Iterator[tuple[ItemId, tuple[float, ...]]]:
        """Yield each item with the probabilities that the judge gave with its label, if it gave any."""
        if isinstance(self.labels, LazyLabels):
            return store.probabilities_at(self.labels.db, self.labels.rows)
        given = ((key, self.labels[key].label.probabilities) for key in self.values)
        return ((key, probabilities) for key, probabilities in given if probabilities)

    def read(self, keys: Sequence[ItemId]) -> dict[ItemId, Label]:
        """Return the labels of many items at once, which is much faster than looking each up in `labels`."""
        if not isinstance(self.labels, LazyLabels):
            return {key: self.labels[key].label for key in keys}
        rows = [self.labels.rows[key] for key in keys]
        by_row = store.labels_at(self.labels.db, rows) | {0: self.rubric.label_on_empty}
        return {key: by_row[row] for key, row in zip(keys, rows, strict=True)}

    @property
    def is_by_model(self) -> bool:
        return self.source is not None and self.source.is_model

    @property
    def was_judged_here(self) -> bool:
        """Return whether the labels are from a model that ran in this study, and were not imported."""
        return self.source is not None and self.source.is_model and self.source.settings != IMPORTED

    @property
    def dispute_notes(self) -> list[str]:
        count = counted(len(self.disputed), f"{self.rubric.name} item")
        note = f"In dispute among the assessors: {count}. The median counts, until a ruling in the assessors' app."
        return [note] if self.disputed else []


class Snapshot(StudyTexts):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._items: dict[str, ItemIndex] = {}
        self._label_sets: dict[tuple[str, str | None], LabelSet] = {}
        self.cache: dict[object, Any] = {}  # what later layers have worked out from its texts
        self.with_older_versions: Snapshot | None = None  # set if this leaves out a project's older versions

    def clear_cache(self) -> None:
        """Forget the cached items and label sets. Call this after either has changed."""
        self._items.clear()
        self._label_sets.clear()

    @property
    def whole(self) -> "Snapshot":
        """Return the whole study, of which this may be only a part."""
        return self

    @property
    def looks(self) -> Looks:
        return Looks(self.db, self.where)

    @cached_property
    def held_out(self) -> set[str]:
        """Return the held-out topics of the whole study."""
        return held_out_topics(self) if self.whole is self else self.whole.held_out

    @cached_property
    def shown_questions(self) -> dict[str, str]:
        """Return each topic's question as a message may quote it, with the held-out questions hidden."""
        return {id: "(held out)" if id in self.held_out else t.question for id, t in self.published.items()}

    # Rubrics and their items

    @cached_property
    def rubrics(self) -> list[Rubric]:
        return [*built_in().values(), *RUBRICS.all(self.db)]

    def rubric(self, given: GivenRubric) -> Rubric:
        return load_rubric(given, self.rubrics)

    @property
    def relevance(self) -> Rubric:
        """Return the relevance rubric that qrels, retrieval measures and nugget drafting use."""
        return built_in()[RELEVANCE[self.relevance_scale]]

    @cached_property
    def default_rubrics(self) -> list[Rubric]:
        """List the rubrics that an evaluation applies by default."""
        answers = self.answers.values()
        citing = {answer.run for answer in answers if any(s.citations for s in answer.sentences)}
        with_contexts = {answer.run for answer in answers if answer.references}
        applies = {
            True: True,
            False: False,
            "uncited": with_contexts if self.is_table else with_contexts - citing,
            "unanswerable": self.unanswerable or (self.is_table_without_references and with_contexts),
            "long keys": self.has_long_references,
        }
        usual = (rubric for rubric in self.rubrics if applies[rubric.default])
        return [self.relevance if rubric.name in RELEVANCE.values() else rubric for rubric in usual]

    def in_use(self) -> list[Rubric]:
        """List the rubrics that have labels or that an evaluation applies by default."""
        return [rubric for rubric in self.rubrics if self.names(rubric) or rubric in self.default_rubrics]

    def add_rubric(self, rubric: Rubric) -> None:
        """Store a user's rubric. Once it has labels or queues, its unit, fields and scale cannot change."""
        old = next((known for known in self.rubrics if known.name == rubric.name), None)
        if old == rubric:
            return
        if old and (self.names(old) or any(queue.rubric == old.name for queue in queues(self.db).values())):
            if not _labels_carry_over(old, rubric):
                raise AssayError(
                    f"The study has labels under another {rubric.name!r}. Give this rubric its own name: "
                    "only its wording, direction and measures can change, and it can gain optional fields."
                )
            if rubric.task != old.task:
                log.warning(
                    f"{rubric.name} asked {old.task!r:.80} before, and the labels given for that still count. "
                    "If this is another question, give it its own name."
                )
        if not rubric.better and unit_of(rubric).scored_by:
            best = rubric.labels[-1].name
            log.warning(
                f'{rubric.name}: "{best}" counts as best. If it is the worst, set `better` to "lower".'
            )
        RUBRICS.put(self.db, [rubric])
        del self.rubrics
        self.clear_cache()

    def items(self, rubric: Rubric) -> Items:
        """Return the items that a rubric's scores need, including those whose text the study lacks."""
        if rubric.name not in self._items:
            self._items[rubric.name] = ItemIndex(rubric, self, unit_of(rubric).ids(self))
        return Items(self, self._items[rubric.name])

    def extra_items(self, rubric: Rubric, keys: Iterable[ItemId]) -> Items:
        """Return the valid items among `keys` that no score needs, such as later citations and unpooled passages."""
        items = self.items(rubric)
        extra = {key for key in keys if key not in items and key.topic not in self.hidden_topics}
        if any(key.run or key.part for key in extra):
            extra.intersection_update(unit_of(rubric).ids(self, every=True))
        return Items.of(rubric, self, sorted(extra))

    # Whose labels count

    def names(self, rubric: Rubric) -> list[str]:
        """List the judges and assessors who have labels under a rubric, with the most recently used last."""
        return [source.name for source in store.current_sources(self.db, rubric.name).values()]

    def check_name(self, by: str | None, rubrics: list[Rubric]) -> None:
        """Refuse a judge's name that has no labels under any of the rubrics."""
        if by is not None and not any(self.label_set(rubric, by).source for rubric in rubrics):
            names = dict.fromkeys(name for rubric in rubrics for name in self.names(rubric))
            remedy = f"Choose from {some(names, 20)}." if names else f"Run {call('evaluate')}, or add labels."
            raise AssayError(f"There are no labels by {by!r} to use here. {remedy}")

    def own_judge(self, rubric: Rubric) -> str | None:
        """Return the judge that the last evaluation used for a rubric, or else the first model that labelled it.

        If that judge has been fitted to human labels, the fitted judge is returned.
        """
        models = self._model_names(rubric)
        judges = (name.removesuffix(LEARNED) for name in store.judges_by_precedence(self.db, rubric.name))
        return next((name for judge in judges for name in (judge + LEARNED, judge) if name in models), None)

    def _model_names(self, rubric: Rubric) -> list[str]:
        return [s.name for s in reversed(store.current_sources(self.db, rubric.name).values()) if s.is_model]

    def label_set(self, rubric: Rubric, by: str | None = None) -> LabelSet:
        """Return the labels of `by`.

        The default is people's labels if they cover every text that can be judged, and else the study's own judge's.
        """
        if by is None:
            return self._default_label_set(rubric)
        if (rubric.name, by) not in self._label_sets:
            sources = sources_named(by, store.current_sources(self.db, rubric.name))
            self._label_sets[rubric.name, by] = self.bind(rubric, sources)
        return self._label_sets[rubric.name, by]

    def _default_label_set(self, rubric: Rubric) -> LabelSet:
        people, model = self.label_set(rubric, PEOPLE), self.model_label_set(rubric)
        if not people.source:
            return model if model.source else people
        items = self.items(rubric)  # an item with no text counts too, if someone has labelled it
        keys = items.judgeable() + [key for key in items.no_text if key in model.given or key in people.given]
        if not keys:
            return max(model, people, key=lambda label_set: (len(label_set.given), bool(label_set.source)))
        if all(key in people.given for key in keys):
            return people
        by_text = self.people_by_text(rubric)
        if all(key in by_text.given for key in keys):
            return by_text
        return model if model.source else people

    def label_set_like(self, other: LabelSet, rubric: Rubric) -> LabelSet:
        """Return the labels under `rubric` by the judge of `other`, or the default labels if that judge has none."""
        name = other.source.name if other.source else None
        return self.label_set(rubric, name if name in self.names(rubric) else None)

    def model_label_set(self, rubric: Rubric, by: str | None = None) -> LabelSet:
        """Return the labels of the model `by`, which defaults to the study's own judge."""
        if by is not None and by not in self._model_names(rubric):
            choices = some(self._model_names(rubric)) or "none"
            raise AssayError(f"No model named {by!r} has {rubric.name} labels. Choose from: {choices}.")
        name = by or self.own_judge(rubric)
        return self.label_set(rubric, name) if name else LabelSet(rubric)

    def overridden(self, rubric: Rubric, by: str | None = None) -> LabelSet:
        """Return a model's labels, each replaced by people's label where there is one."""
        model = self.model_label_set(rubric) if by is None else self.label_set(rubric, by)
        return self.with_people(model) if model.is_by_model else self.label_set(rubric, by)

    def with_people(self, model: LabelSet) -> LabelSet:
        people = self.label_set(model.rubric, PEOPLE)
        if not (model.source and people.source):
            return people if people.source else model
        source = replace(model.source, name=f"{model.source.name} overridden by {people.source.name}")
        labels = ChainMap(cast(Any, people.labels), cast(Any, model.labels))
        failures = {key: failure for key, failure in model.failures.items() if key not in people.labels}
        return LabelSet(model.rubric, source, model.given | people.given, labels, failures, people.disputed)

    def people_by_text(self, rubric: Rubric) -> LabelSet:
        """Return people's labels and skips in the whole study, extended to all unlabelled items with the same text.

        An assessor sees only the text, so a sample never asks for it again, even after its first item has changed.
        """
        people = self.whole.label_set(rubric, PEOPLE)
        if "by text" not in people.cache:
            people.cache["by text"] = self.whole._extended_by_text(people) if people.source else people
        return cast(LabelSet, people.cache["by text"])

    def _extended_by_text(self, people: LabelSet) -> LabelSet:
        rubric, items = people.rubric, self.items(people.rubric)
        sources = sources_named(PEOPLE, store.current_sources(self.db, rubric.name))
        votes: dict[str, _Votes] = defaultdict(dict)
        for *ids, digest, row, value, source in store.label_rows(self.db, sources):
            votes[items.full_digest(ItemId(*ids), digest)][source] = row, value
        failures = store.failures_from(self.db, sources)
        skipped = {items.full_digest(key, digest): skip for key, digest, skip in failures}
        rows, given, skips = {}, dict(people.given), {}
        for key in items.judgeable():
            digest = items.digests[key]
            if key not in people.given and digest in votes:
                rows[key], given[key] = _winning_vote(rubric, votes[digest])
            elif key not in people.given and digest in skipped:
                skips[key] = skipped[digest]
        labels = ChainMap(cast(Any, people.labels), cast(Any, LazyLabels(self.db, rubric, rows)))
        return LabelSet(rubric, people.source, given, labels, skips, people.disputed)

    def bind(
        self,
        rubric: Rubric,
        sources: Mapping[int, JudgeVersion],
        post_edited: bool | None = None,
        *,
        with_rulings: bool = True,
    ) -> LabelSet:
        """Match the sources' labels to the items' present texts.

        The label that counts for an item is the newest ruling, or else the median of each source's newest label.
        """
        if not sources:
            return LabelSet(rubric)
        items = self.items(rubric)
        # Filling in a copy of the items' dict reuses its keys, so that a million labels need no ids of their own.
        rows: dict[ItemId, Any] = dict.fromkeys(items.digests)
        given = rows.copy()
        for key in items.empty:
            rows[key], given[key] = 0, rubric.values[0]
        votes: dict[ItemId, _Votes] = defaultdict(dict)
        stored = store.label_rows(self.db, sources, post_edited, with_rulings=with_rulings)
        for key, row, value, source in self._matching(rubric, stored):
            rows[key], given[key] = row, value
            if len(sources) > 1:
                votes[ItemId._make(key)][source] = row, value
        for key, of_item in votes.items():
            rows[key], given[key] = _winning_vote(rubric, of_item)
        if None in rows.values():
            rows = {key: row for key, row in rows.items() if row is not None}
            given = {key: given[key] for key in rows}
        failed = store.failures_from(self.db, sources)
        failures = {key: why for key, digest, why in failed if key not in given and items.has(key, digest)}
        judge, *others = sources.values()
        if others:
            judge = JudgeVersion(some(sorted(one.name for one in sources.values())), rubric.name, False)
        disputed = {key for key, of_item in votes.items() if _is_disputed(of_item)}
        return LabelSet(rubric, judge, given, LazyLabels(self.db, rubric, rows), failures, disputed)

    def _matching(self, rubric: Rubric, stored: Iterable[Any]) -> Iterator[tuple[Any, int, int, int]]:
        """Yield the item's id, row, value and source of each stored label that was given for the present text."""
        digests: dict[Any, str] = self.items(rubric).digests  # a plain tuple finds an ItemId, and is quicker
        unneeded = []
        for topic, run, part, passage, digest, row, value, source in stored:
            key = topic, run, part, passage
            present = digests.get(key)
            if present is None:
                unneeded.append((ItemId._make(key), digest, row, value, source))
            elif present == digest or digest_matches(digest, present):
                yield key, row, value, source
        extra = self.extra_items(rubric, (key for key, *_ in unneeded))
        for key, digest, row, value, source in unneeded:
            if extra.has(key, digest):
                yield key, row, value, source


def _winning_vote(rubric: Rubric, votes: _Votes) -> tuple[int, int]:
    """Return the label that counts: a ruling, or else the assessors' median, which of two values is the worse."""
    if store.RULING in votes:
        return votes[store.RULING]
    values = [value for _, value in votes.values() if value > SET_ASIDE]
    if not values:
        return max(votes.values())
    median = median_high(values) if rubric.lower_is_better else median_low(values)
    return max((row, value) for row, value in votes.values() if value == median)


def _is_disputed(votes: _Votes) -> bool:
    return store.RULING not in votes and len({value for _, value in votes.values() if value > SET_ASIDE}) > 1


def _labels_carry_over(old: Rubric, new: Rubric) -> bool:
    is_same_item = type(unit_of(old)) is type(unit_of(new)) and old.fields == new.fields
    return is_same_item and old.values == new.values and set(old.optional) <= set(new.optional)
