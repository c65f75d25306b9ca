"""Fit a judge to the study's people, store the result as a judge of its own, and keep that up to date."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from assay.data.snapshot import PEOPLE, LabelSet, Snapshot, sources_named
from assay.data.store import labels
from assay.data.units import unit_of
from assay.errors import AssayError
from assay.judges.local.judge import LOCAL_JUDGES
from assay.progress import log
from assay.records import LEARNED, Failure, ItemId, JudgeVersion, Label, digest_of
from assay.rubrics import Rubric, built_in
from assay.rubrics.rubric import REVIEW_THRESHOLD
from assay.scoring.analysis.gain import Gain, agreement_gain
from assay.scoring.learned import (
    TrainingRecord,
    assessor_ids,
    base_labels,
    dataset_of,
    items_seen_by,
    training_record,
)
from assay.scoring.probabilities import judge_probabilities
from assay.scoring.sample_rounds import label_weights
from assay.scoring.stats import learning
from assay.scoring.stats.arrays import Floats, Ints, numbered

VERSION = 1  # raise it when a change to the code changes what is learned
LEAST_LABELS = 20  # fewer cannot be cross-validated


class LearningResult(NamedTuple):
    """What came of learning."""

    rubric: str
    judge: str  # the name that it has, or would have had
    basis: TrainingRecord
    gain: Gain | None  # None with too few labels to tell
    changed: int = 0  # labels that differ from the judge's

    @property
    def doubt(self) -> str:
        """Why it was declined; empty if it was stored."""
        if self.gain:
            return self.gain.why_rejected
        if self.basis.labels < LEAST_LABELS:
            return f"it takes {LEAST_LABELS} labels or more"
        return "they are all the same"


def learn(snapshot: Snapshot, rubric: Rubric, by: str | None) -> LearningResult:
    base = _base(snapshot, rubric, by and by.removesuffix(LEARNED))
    if not snapshot.label_set(rubric, PEOPLE).source:
        raise AssayError(
            f"No person has labelled {rubric.name}, so there is nothing to learn from. "
            f"Draw some with `assay sample STUDY {rubric.name} --budget 100`, and label them."
        )
    return _fitted(snapshot, base, _state(snapshot, base))


def refresh_learned(snapshot: Snapshot, rubric: Rubric) -> None:
    """Fit again each learned judge whose items, judge or people's labels have changed."""
    sources = [s for s in labels.current_sources(snapshot.db, rubric.name).values() if s.is_model]
    for source in sources:
        if not (basis := training_record(source)):
            continue
        base = base_labels(snapshot, snapshot.label_set(rubric, source.name))
        if basis.learned_from and not base.source:  # its import was taken back
            labels.retire(snapshot.db, source.name, rubric.name)
        elif (basis.inputs, basis.people) != (state := _state(snapshot, base)):
            lesson = _fitted(snapshot, base, state)
            if lesson.doubt:
                log.warning(f"{rubric.name}: {source.name} no longer counts, as {lesson.doubt}.")
            else:
                log.info(f"{rubric.name}: {source.name} has learned again, from {lesson.basis}.")


def is_learned_only(snapshot: Snapshot, rubric: Rubric, judge: str) -> bool:
    """Whether the rubric was learned with no judge, and this one is the local judge, which cannot apply it."""
    sources = labels.current_sources(snapshot.db, rubric.name).values()
    return judge in LOCAL_JUDGES and any(
        (basis := training_record(source)) and not basis.learned_from for source in sources
    )


def _base(snapshot: Snapshot, rubric: Rubric, by: str | None) -> LabelSet:
    """A user's rubric that no model has judged, or that the local judge is named for, is learned from nothing."""
    is_own = rubric.name not in built_in()
    if is_own and by in LOCAL_JUDGES and by not in snapshot.names(rubric):
        return LabelSet(rubric)
    base = base_labels(snapshot, snapshot.model_label_set(rubric, by))
    if not (base.source or is_own):
        raise AssayError(
            f"No model has judged {rubric.name} yet. Run `assay judge STUDY {rubric.name}` first."
        )
    return base


def _state(snapshot: Snapshot, base: LabelSet) -> tuple[str, list[int]]:
    db, rubric = snapshot.db, base.rubric
    sources = sources_named(base.source.name, labels.current_sources(db, rubric.name)) if base.source else {}
    items = sorted(" ".join((*key, digest)) for key, digest in snapshot.items(rubric).digests.items())
    inputs = digest_of([list(sources), labels.label_state(db, sources), items, VERSION])
    return inputs, labels.label_state(db, assessor_ids(snapshot, rubric))


def _fitted(snapshot: Snapshot, base: LabelSet, state: tuple[str, list[int]]) -> LearningResult:
    """It is stored if it helps. If not, any earlier one under its name stops counting."""
    rubric, items = base.rubric, snapshot.items(base.rubric)
    name = (base.source.name if base.source else "local") + LEARNED
    keys = items.judgeable()
    if base.source:
        keys = [key for key in items if key not in items.empty and base.values.get(key) in rubric.values]
    cases = dataset_of(snapshot, rubric, keys, judge_probabilities(base, keys), by_meaning=not base.source)
    shown = items_seen_by(snapshot, base)
    cases.given[[key in shown for key in keys]] = -1
    at = np.flatnonzero(cases.given >= 0)
    labelled = [keys[n] for n in at]
    basis = _basis(snapshot, base, state, keys, labelled)
    lesson = LearningResult(rubric.name, name, basis, None)
    if len(at) >= LEAST_LABELS and np.ptp(cases.given[at]):
        group = _answers(snapshot, rubric, keys)
        held_out = learning.cross_fit(cases, group, by_run=False)
        before = (
            np.searchsorted(rubric.values, [base.values[key] for key in labelled]) if base.source else None
        )
        weights = np.maximum(label_weights(snapshot, rubric, labelled), 1)
        gain = agreement_gain(
            cases.given[at], before, held_out.probabilities[at].argmax(1), weights, group[at]
        )
        kappa = (gain.before and round(gain.before.kappa, 3), round(gain.after.kappa, 3))
        lesson = LearningResult(rubric.name, name, msgspec.structs.replace(basis, kappa=kappa), gain)
    if lesson.doubt:
        labels.retire(snapshot.db, name, rubric.name)
        return lesson
    probabilities = learning.fit_fairly(cases, held_out.strength)
    if (
        not base.source or len(unit_of(rubric).runs_of(keys[0])) != 1
    ):  # else a label would be fitted to its own item
        probabilities[at] = held_out.probabilities[at]
    probabilities = learning.means_within(probabilities, numbered(items.digests[key] for key in keys))
    _store(snapshot, lesson, base, keys, probabilities)
    values = np.array(rubric.values)[probabilities.argmax(1)].tolist()
    return lesson._replace(changed=sum(base.values.get(k) != v for k, v in zip(keys, values, strict=True)))


def _basis(
    snapshot: Snapshot,
    base: LabelSet,
    state: tuple[str, list[int]],
    keys: list[ItemId],
    labelled: list[ItemId],
) -> TrainingRecord:
    people, runs_of = snapshot.label_set(base.rubric, PEOPLE), unit_of(base.rubric).runs_of
    with_labels, in_all = (
        (len({run for key in listed for run in runs_of(key)}), len({key.topic for key in listed}))
        for listed in (labelled, keys)
    )
    runs, topics = zip(with_labels, in_all, strict=True)
    name = base.source.name if base.source else None
    by, disputed = (
        people.source.name if people.source else PEOPLE,
        len(people.disputed.intersection(labelled)),
    )
    return TrainingRecord(name, *state, by, len(labelled), runs, topics, (None, 0), disputed)


def _answers(snapshot: Snapshot, rubric: Rubric, keys: list[ItemId]) -> Ints:
    """What is held out together: all items of an answer and of its copies, as a new run would bring them."""
    unit, digests = unit_of(rubric), snapshot.items(rubric).digests
    texts = {ids: digest_of(answer.text) for ids, answer in snapshot.answers.items()}
    return numbered(
        (key.topic, frozenset(texts[run, key.topic] for run in unit.runs_of(key)) or digests[key])
        for key in keys
    )


def _store(
    snapshot: Snapshot, lesson: LearningResult, base: LabelSet, keys: list[ItemId], probabilities: Floats
) -> None:
    db, digests = snapshot.db, snapshot.items(base.rubric).digests
    version = JudgeVersion(lesson.judge, lesson.rubric, True, msgspec.to_builtins(lesson.basis))

    def outcomes() -> Iterator[tuple[ItemId, str, Label | Failure]]:
        for key, chances in zip(keys, probabilities, strict=True):
            yield key, digests[key], _label(base, key, chances)
        yield from ((key, digests[key], failure) for key, failure in base.failures.items())

    with db.transaction():
        is_new = labels.find_source(db, version) is None
        source = labels.use_source(db, version)
        labels.add_outcomes(db, source, outcomes() if is_new else ())


def _label(base: LabelSet, key: ItemId, chances: Floats) -> Label:
    """The judge's own words stay with a label that learning left as it was."""
    rubric, probabilities = base.rubric, tuple(chances.round(4).tolist())
    value, is_unsure = (
        rubric.values[chances.argmax()],
        rubric.reviewed and bool(chances.max() < REVIEW_THRESHOLD),
    )
    if not base.source:
        return Label(value, probabilities, reason="People gave this label to text like it.", review=is_unsure)
    was = base.labels[key].label
    if was.value == value:
        return msgspec.structs.replace(was, probabilities=probabilities)
    said = rubric.labels[rubric.values.index(was.value)].name
    reason = f'{base.source.name} said "{said}", but people gave this label to items like it.'
    return Label(value, probabilities, was.evidence, reason, is_unsure)
