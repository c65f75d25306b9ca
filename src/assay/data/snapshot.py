"""A study as it stands: its items, and the labels that count for them."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_high, median_low
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from assay.data.held_out import held_out_topics
from assay.data.items import Items
from assay.data.store.database import Database
from assay.data.store.labels import (
    RULING,
    current_sources,
    failures_from,
    judges_by_precedence,
    label_at,
    label_rows,
    probabilities_at,
)
from assay.data.store.looks import Looks
from assay.data.store.queues import queues
from assay.data.store.tables import RUBRICS
from assay.data.texts import StudyTexts
from assay.data.units import unit_of
from assay.errors import AssayError
from assay.progress import log
from assay.records import LEARNED, SET_ASIDE, Failure, ItemId, JudgeVersion, StoredLabel
from assay.rubrics import GivenRubric, Rubric, built_in, digest_matches, load_rubric
from assay.wording import counted, some

PEOPLE = "people"
"""The name for all assessors together."""

RELEVANCE = {3: "relevance", 4: "narrative_relevance"}
"""The rubric of passages, by the top of its scale."""

IMPORTED = {"imported": True}
"""The settings of a model whose labels came from a file."""


def sources_named(name: str, sources: Mapping[int, JudgeVersion]) -> dict[int, JudgeVersion]:
    return {id: s for id, s in sources.items() if s.name == name or (name == PEOPLE and not s.is_model)}


@dataclass(frozen=True)
class LabelSet:
    """The labels of one source under one rubric, held to the text that the study has now."""

    rubric: Rubric
    source: JudgeVersion | None = None  # None where there is nobody's to use
    given: dict[ItemId, int] = field(default_factory=dict)
    labels: Mapping[ItemId, StoredLabel] = field(default_factory=dict)  # the same in full
    failures: dict[ItemId, Failure] = field(default_factory=dict)  # of items that still have no label
    disputed: set[ItemId] = field(default_factory=set)  # where assessors differ, and there is no ruling
    cache: dict[object, Any] = field(default_factory=dict)  # what measures have worked out from it
    # For some items, a probability of each label. Measures that can do so go by these, in place of the label.
    soft: Mapping[ItemId, Sequence[float]] = field(default_factory=dict)

    @cached_property
    def values(self) -> dict[ItemId, int]:
        """The labels that are on the rubric's scale: those not set aside."""
        if min(self.given.values(), default=0) > SET_ASIDE:
            return self.given
        return {key: label for key, label in self.given.items() if label > SET_ASIDE}

    def only(self, is_wanted: Callable[[ItemId], bool]) -> "LabelSet":
        given = {key: value for key, value in self.given.items() if is_wanted(key)}
        failures = {key: failure for key, failure in self.failures.items() if is_wanted(key)}
        labels = (
            self.labels.only(given)
            if isinstance(self.labels, _Stored)
            else {k: self.labels[k] for k in given}
        )
        soft = {key: spread for key, spread in self.soft.items() if key in given}
        return LabelSet(
            self.rubric, self.source, given, labels, failures, self.disputed & given.keys(), soft=soft
        )

    def probabilities(self) -> dict[ItemId, tuple[float, ...]]:
        """Return the probabilities that the judge gave with its labels, where it gave any."""
        if isinstance(self.labels, _Stored):
            return self.labels.probabilities()
        return {key: given for key in self.values if (given := self.labels[key].label.probabilities)}

    @property
    def is_by_model(self) -> bool:
        return self.source is not None and self.source.is_model

    @property
    def was_judged_here(self) -> bool:
        return self.source is not None and self.source.is_model and self.source.settings != IMPORTED

    @property
    def dispute_notes(self) -> list[str]:
        if not self.disputed:
            return []
        count = counted(len(self.disputed), f"{self.rubric.name} item")
        return [
            f"In dispute among the assessors: {count}. The median counts, until a ruling in `assay serve`."
        ]


class _Given(NamedTuple):
    row: int
    value: int


def _settled(rubric: Rubric, voices: dict[int, _Given]) -> tuple[_Given, bool]:
    """Of what each voice gave an item, that which counts; and whether it is in dispute."""
    if RULING in voices:
        return voices[RULING], False
    if not (values := [given.value for given in voices.values() if given.value > SET_ASIDE]):
        return max(voices.values()), False
    median = median_high(values) if rubric.lower_is_better else median_low(values)  # of two, the worse
    return max(given for given in voices.values() if given.value == median), len(set(values)) > 1


class _Stored(Mapping[ItemId, StoredLabel]):
    """Labels that are read from the study as they are asked for. Row 0 stands for that of an empty text."""

    def __init__(self, db: Database, rubric: Rubric, rows: dict[ItemId, int]) -> None:
        self._db, self._rubric, self._rows = db, rubric, rows

    def only(self, keys: Iterable[ItemId]) -> "_Stored":
        return _Stored(self._db, self._rubric, {key: self._rows[key] for key in keys})

    def probabilities(self) -> dict[ItemId, tuple[float, ...]]:
        by_row = probabilities_at(self._db, self._rows.values())
        return {key: by_row[row] for key, row in self._rows.items() if row in by_row}

    def __getitem__(self, key: ItemId) -> StoredLabel:
        row = self._rows[key]
        return (
            label_at(self._db, row) if row else StoredLabel(key, "", self._rubric.label_on_empty, "", False)
        )

    def __contains__(self, key: object) -> bool:
        return key in self._rows

    def __iter__(self) -> Iterator[ItemId]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


class Snapshot(StudyTexts):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._items: dict[str, Items] = {}
        self._label_sets: dict[str, dict[str, LabelSet]] = {}
        self.with_older_versions: Snapshot | None = None  # set where it leaves those out

    @property
    def whole(self) -> "Snapshot":
        """The study that it is a part of, if it is one."""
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
        """Return each topic's question as a message may quote it."""
        return {id: "(held out)" if id in self.held_out else t.question for id, t in self.published.items()}

    @cached_property
    def rubrics(self) -> list[Rubric]:
        return [*built_in().values(), *RUBRICS.all(self.db)]

    def rubric(self, given: GivenRubric) -> Rubric:
        return load_rubric(given, self.rubrics)

    @property
    def relevance(self) -> Rubric:
        """The rubric that qrels, retrieval measures and drafting go by."""
        return built_in()[RELEVANCE[self.relevance_scale]]

    def add_rubric(self, rubric: Rubric) -> None:
        """Keep a user's rubric in the study. Once it has labels or queues, its unit, fields and scale are fixed."""
        held = next((known for known in self.rubrics if known.name == rubric.name), None)
        if held == rubric:
            return
        if held and (self.names(held) or any(q.rubric == held.name for q in queues(self.db).values())):
            if not _carries_on(rubric, held):
                raise AssayError(
                    f"The study has labels under another {rubric.name!r}. Give this rubric its own name: "
                    "only its wording, direction and measures can change, and it can gain optional fields."
                )
            if rubric.task != held.task:
                log.warning(
                    f"{rubric.name} asked {held.task!r:.80} before, and the labels given for that still count. "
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
        """What is to be judged, whether or not the study has its text."""
        if rubric.name not in self._items:
            self._items[rubric.name] = Items(rubric, self, unit_of(rubric).ids(self))
        return self._items[rubric.name]

    def clear_cache(self) -> None:
        """After its items or labels have changed."""
        self._items.clear()
        self._label_sets.clear()

    def in_use(self) -> list[Rubric]:
        """The rubrics that have labels, or that `eval` would judge. Others' items need not be worked out."""
        return [rubric for rubric in self.rubrics if self.names(rubric) or rubric in self.default_rubrics]

    @cached_property
    def default_rubrics(self) -> list[Rubric]:
        """Those that `eval` applies unasked."""
        answers = self.answers.values()
        citing = {answer.run for answer in answers if any(s.citations for s in answer.sentences)}
        has_uncited = any(answer.references and answer.run not in citing for answer in answers)
        has_contexts = any(answer.references for answer in answers)
        applies = {
            True: True,
            False: False,
            "uncited": has_uncited or (self.is_table and has_contexts),
            "unanswerable": bool(self.unanswerable) or (self.is_table_without_references and has_contexts),
            "long keys": self.has_long_references,
        }
        usual = (rubric for rubric in self.rubrics if applies[rubric.default])
        return [self.relevance if rubric.name in RELEVANCE.values() else rubric for rubric in usual]

    def names(self, rubric: Rubric) -> list[str]:
        """Each judge and assessor with labels under the rubric; the one used last comes last."""
        return [source.name for source in current_sources(self.db, rubric.name).values()]

    def label_set(self, rubric: Rubric, by: str | None = None) -> LabelSet:
        """The labels of `by`.

        By default they are people's, where people have labelled every text that can be judged; or else those
        of the study's own judge.
        """
        if by is None:
            return self._default_label_set(rubric)
        known = self._label_sets.setdefault(rubric.name, {})
        if by not in known:
            known[by] = self.bind(rubric, sources_named(by, current_sources(self.db, rubric.name)))
        return known[by]

    def label_set_like(self, other: LabelSet, rubric: Rubric) -> LabelSet:
        """By the same judge as `other`, if that has labels under `rubric`."""
        name = other.source.name if other.source else None
        return self.label_set(rubric, name if name in self.names(rubric) else None)

    def model_label_set(self, rubric: Rubric, by: str | None = None) -> LabelSet:
        """The labels of the model `by`; by default those of the study's own judge."""
        sources = current_sources(self.db, rubric.name).values()
        models = [source.name for source in reversed(sources) if source.is_model]
        if by is not None and by not in models:
            raise AssayError(
                f"No model named {by!r} has {rubric.name} labels. Choose from: {some(models) or 'none'}."
            )
        name = by or self.own_judge(rubric)
        return self.label_set(rubric, name) if name else LabelSet(rubric)

    def own_judge(self, rubric: Rubric) -> str | None:
        """Return the judge that `eval` last used for the rubric, or else the first model that labelled it.

        What that judge has learned from people's labels takes its place.
        """
        models = {source.name for source in current_sources(self.db, rubric.name).values() if source.is_model}
        judges = (name.removesuffix(LEARNED) for name in judges_by_precedence(self.db, rubric.name))
        return next((name for judge in judges for name in (judge + LEARNED, judge) if name in models), None)

    def people_by_text(self, rubric: Rubric) -> LabelSet:
        """Return people's labels and skips in the whole study, where an item with none of its own has its text's.

        A label is stored with the item that it was given for. But an assessor sees only the text, so a sample does not
        ask for that text again in any run, even once the first has changed or gone.
        """
        people = self.whole.label_set(rubric, PEOPLE)
        if "by text" not in people.cache:
            people.cache["by text"] = self.whole._with_copies(people) if people.source else people
        return cast(LabelSet, people.cache["by text"])

    def _with_copies(self, people: LabelSet) -> LabelSet:
        rubric, items = people.rubric, self.items(people.rubric)
        sources = sources_named(PEOPLE, current_sources(self.db, rubric.name))
        voices: dict[str, dict[int, _Given]] = {}
        for *ids, digest, row, value, voice in label_rows(self.db, sources):
            voices.setdefault(items.full_digest(ItemId(*ids), digest), {})[voice] = _Given(row, value)
        skips = {
            items.full_digest(key, digest): skip for key, digest, skip in failures_from(self.db, sources)
        }
        texts = {key: items.digests[key] for key in items.judgeable() if key not in people.given}
        copies = {key: _settled(rubric, voices[text])[0] for key, text in texts.items() if text in voices}
        stored = _Stored(self.db, rubric, {key: given.row for key, given in copies.items()})
        return LabelSet(
            rubric,
            people.source,
            people.given | {key: given.value for key, given in copies.items()},
            ChainMap(cast(Any, people.labels), cast(Any, stored)),
            {key: skips[text] for key, text in texts.items() if text in skips and key not in copies},
            people.disputed,
        )

    def overridden(self, rubric: Rubric, by: str | None = None) -> LabelSet:
        """A model's labels, with people's in their place wherever people gave one."""
        model = self.model_label_set(rubric) if by is None else self.label_set(rubric, by)
        return self.with_people(model) if model.is_by_model else self.label_set(rubric, by)

    def with_people(self, model: LabelSet) -> LabelSet:
        people = self.label_set(model.rubric, PEOPLE)
        if not (model.source and people.source):
            return people if people.source else model
        return LabelSet(
            model.rubric,
            replace(model.source, name=f"{model.source.name} overridden by {people.source.name}"),
            model.given | people.given,
            ChainMap(cast(Any, people.labels), cast(Any, model.labels)),
            {key: failure for key, failure in model.failures.items() if key not in people.labels},
            people.disputed,
        )

    def bind(
        self,
        rubric: Rubric,
        sources: Mapping[int, JudgeVersion],
        post_edited: bool | None = None,
        *,
        with_rulings: bool = True,
    ) -> LabelSet:
        """Of the labels for an item's present text: the newest ruling, or else the median of each source's newest."""
        if not sources:
            return LabelSet(rubric)
        items, beyond = self.items(rubric), []
        digests: dict[Any, str] = items.digests  # a plain tuple finds an ItemId, and is quicker to make
        # Filled in under the items' own keys, so that a million labels need no keys of their own.
        rows: dict[ItemId, Any] = dict.fromkeys(digests)
        given = rows.copy()
        for key in items.empty:
            rows[key], given[key] = 0, rubric.values[0]
        voices: dict[ItemId, dict[int, _Given]] = {}
        has_many = len(sources) > 1

        def take(key: Any, row: int, value: int, voice: int) -> None:
            rows[key], given[key] = row, value
            if has_many:
                voices.setdefault(ItemId._make(key), {})[voice] = _Given(row, value)

        stored = label_rows(self.db, sources, post_edited, with_rulings=with_rulings)
        for topic, run, part, passage, digest, row, value, voice in stored:
            held = digests.get(ids := (topic, run, part, passage))
            if held is None:
                beyond.append((ItemId._make(ids), digest, row, value, voice))
            elif held == digest or digest_matches(digest, held):
                take(ids, row, value, voice)
        others = self.items_beyond(rubric, {key for key, *_ in beyond})
        for key, digest, row, value, voice in beyond:
            if others.has(key, digest):
                take(key, row, value, voice)
        disputed = set()
        for key, said in voices.items():
            (rows[key], given[key]), is_disputed = _settled(rubric, said)
            if is_disputed:
                disputed.add(key)
        if None in rows.values():
            rows = {key: row for key, row in rows.items() if row is not None}
            given = {key: given[key] for key in rows}
        failures = {
            key: failure
            for key, digest, failure in failures_from(self.db, sources)
            if key not in given and items.has(key, digest)
        }
        first, *more = sources.values()
        source = (
            JudgeVersion(some(sorted(source.name for source in sources.values())), rubric.name, False)
            if more
            else first
        )
        return LabelSet(rubric, source, given, _Stored(self.db, rubric, rows), failures, disputed)

    def check_name(self, by: str | None, rubrics: list[Rubric]) -> None:
        names = dict.fromkeys(name for rubric in rubrics for name in self.names(rubric))
        if by is not None and not any(self.label_set(rubric, by).source for rubric in rubrics):
            remedy = f"Choose from {some(names, 20)}." if names else "Run `assay judge`, or add labels."
            raise AssayError(f"There are no labels by {by!r} to use here. {remedy}")

    def _default_label_set(self, rubric: Rubric) -> LabelSet:
        people, model = self.label_set(rubric, PEOPLE), self.model_label_set(rubric)
        if not people.source:
            return model if model.source else people
        # An item with no text can be judged after all, if somebody has a label for it.
        items = self.items(rubric)
        keys = items.judgeable() + [key for key in items.no_text if key in model.given or key in people.given]
        if not keys:
            return max(model, people, key=lambda label_set: (len(label_set.given), bool(label_set.source)))
        if all(key in people.given for key in keys):
            return people
        by_text = self.people_by_text(rubric)
        if all(key in by_text.given for key in keys):
            return by_text
        return model if model.source else people

    def items_beyond(self, rubric: Rubric, labelled: set[ItemId]) -> Items:
        """Of these keys, the items that no score needs: later citations, unpooled passages."""
        items, hidden = self.items(rubric), self.hidden_topics
        beyond = {key for key in labelled if key not in items and key.topic not in hidden}
        if any(key.run or key.part for key in beyond):
            beyond &= set(unit_of(rubric).ids(self, every=True))
        return Items(rubric, self, sorted(beyond))


def _carries_on(rubric: Rubric, held: Rubric) -> bool:
    """Whether labels that were given under `held` mean the same under `rubric`."""
    return (
        (rubric.fields, rubric.values) == (held.fields, held.values)
        and set(held.optional) <= set(rubric.optional)
        and type(unit_of(rubric)) is type(unit_of(held))
    )
