"""Fit a judge to a study's human labels, store the result as a new judge, and keep that judge up to date."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec import to_builtins
from msgspec.structs import replace

from assay.data.snapshot import PEOPLE, LabelSet, Snapshot, sources_named
from assay.data.store import labels
from assay.data.units import unit_of
from assay.errors import AssayError
from assay.judges.local.judge import LOCAL_JUDGES
from assay.progress import log
from assay.records import LEARNED, ItemId, JudgeVersion, Label, digest_of
from assay.rubrics import Rubric, built_in
from assay.rubrics.rubric import REVIEW_THRESHOLD
from assay.scoring import learned
from assay.scoring.analysis.gain import Gain, agreement_gain
from assay.scoring.probabilities import judge_probabilities
from assay.scoring.sample_rounds import label_weights
from assay.scoring.stats import learning
from assay.scoring.stats.arrays import Floats, Ints, numbered
from assay.wording import call

VERSION = 1  # raise it when a change to the code changes what is learned
MIN_LABELS = 20  # fewer cannot be cross-validated

Inputs = tuple[str, list[int]]
"""A fit depends on a digest of the items and the judge's labels, and on the state of the human labels."""


class LearningResult(NamedTuple):
    rubric: str
    judge: str  # the learned judge's name, whether or not it was stored
    basis: learned.TrainingRecord
    gain: Gain | None  # None if there are too few labels to tell
    changed: int = 0  # labels that differ from the base judge's

    @property
    def doubt(self) -> str:
        """Say why the learned judge was not stored, or return an empty string if it was."""
        if self.gain:
            return self.gain.why_rejected
        is_few = self.basis.labels < MIN_LABELS
        return f"it takes {MIN_LABELS} labels or more" if is_few else "they are all the same"


def learn(snapshot: Snapshot, rubric: Rubric, by: str | None) -> LearningResult:
    """Fit the judge `by` to the human labels. A user's own rubric can also be learned with no base judge."""
    by, name, is_own = by and by.removesuffix(LEARNED), rubric.name, rubric.name not in built_in()
    if is_own and by in LOCAL_JUDGES and by not in snapshot.names(rubric):
        base = LabelSet(rubric)
    else:
        base = learned.base_labels(snapshot, snapshot.model_label_set(rubric, by))
    if not (base.source or is_own):
        raise AssayError(f"No model has judged {name} yet. Run {call('judge', name)} first.")
    if not snapshot.label_set(rubric, PEOPLE).source:
        remedy = f"Draw some items with {call('sample', name, budget=100)}, and label them."
        raise AssayError(f"No person has labelled {name}, so there is nothing to learn from. {remedy}")
    return _fit(snapshot, base, _inputs(snapshot, base))


def refresh_learned(snapshot: Snapshot, rubric: Rubric) -> None:
    """Refit each learned judge whose items, base judge or human labels have changed."""
    for name, record in _learned_judges(snapshot, rubric).items():
        base = learned.base_labels(snapshot, snapshot.label_set(rubric, name))
        if record.learned_from and not base.source:  # the import of the base judge's labels was undone
            labels.retire(snapshot.db, name, rubric.name)
            continue
        inputs = _inputs(snapshot, base)
        if inputs != (record.inputs, record.people):
            result = _fit(snapshot, base, inputs)
            if result.doubt:
                log.warning(f"{rubric.name}: {name} no longer counts, because {result.doubt}.")
            else:
                log.info(f"{rubric.name}: {name} has learned again, from {result.basis}.")


def is_learned_only(snapshot: Snapshot, rubric: Rubric, judge: str) -> bool:
    """Return whether `judge` is the local judge, and a judge that was learned with no base takes its place."""
    records = _learned_judges(snapshot, rubric).values()
    return judge in LOCAL_JUDGES and any(not record.learned_from for record in records)


def _learned_judges(snapshot: Snapshot, rubric: Rubric) -> dict[str, learned.TrainingRecord]:
    sources = labels.current_sources(snapshot.db, rubric.name).values()
    records = {source.name: learned.training_record(source) for source in sources if source.is_model}
    return {name: record for name, record in records.items() if record}


def _inputs(snapshot: Snapshot, base: LabelSet) -> Inputs:
    db, rubric = snapshot.db, base.rubric
    sources = sources_named(base.source.name, labels.current_sources(db, rubric.name)) if base.source else {}
    items = sorted(" ".join((*key, digest)) for key, digest in snapshot.items(rubric).digests.items())
    digest = digest_of([list(sources), labels.label_state(db, sources), items, VERSION])
    return digest, labels.label_state(db, learned.assessor_ids(snapshot, rubric))


def _fit(snapshot: Snapshot, base: LabelSet, inputs: Inputs) -> LearningResult:
    """Fit a judge, and store it if it agrees better with people. Otherwise retire any earlier fit of that name."""
    db, rubric, items = snapshot.db, base.rubric, snapshot.items(base.rubric)
    name, keys = (base.source.name if base.source else "local") + LEARNED, items.judgeable()
    if base.source:
        keys = [key for key in items if key not in items.empty and base.values.get(key) in rubric.values]
    prior = judge_probabilities(base, keys)
    data = learned.dataset_of(snapshot, rubric, keys, prior, by_meaning=not base.source)
    seen = learned.items_seen_by(snapshot, base)
    data.given[[key in seen for key in keys]] = -1
    at = np.flatnonzero(data.given >= 0)
    labelled = [keys[n] for n in at]
    record, gain = _training_record(snapshot, base, inputs, keys, labelled), None
    if len(at) >= MIN_LABELS and np.ptp(data.given[at]):
        groups = _answer_groups(snapshot, rubric, keys)
        held_out = learning.cross_fit(data, groups, by_run=False)
        before = np.searchsorted(rubric.values, [base.values[k] for k in labelled]) if base.source else None
        weights = np.maximum(label_weights(snapshot, rubric, labelled), 1)
        after = held_out.probabilities[at].argmax(1)
        gain = agreement_gain(data.given[at], before, after, weights, groups[at])
        kappa = gain.before and round(gain.before.kappa, 3), round(gain.after.kappa, 3)
        record = replace(record, kappa=kappa)
    result = LearningResult(rubric.name, name, record, gain)
    if result.doubt:
        labels.retire(db, name, rubric.name)
        return result
    probabilities = learning.fit_fairly(data, held_out.strength)
    if not base.source or len(unit_of(rubric).runs_of(keys[0])) != 1:
        probabilities[at] = held_out.probabilities[at]  # or an item's label would be fitted to itself
    probabilities = learning.means_within(probabilities, numbered(items.digests[key] for key in keys))
    rows = zip(keys, probabilities, strict=True)
    fitted = ((key, items.digests[key], _label(base, key, row)) for key, row in rows)
    failed = ((key, items.digests[key], failure) for key, failure in base.failures.items())
    version = JudgeVersion(name, rubric.name, True, to_builtins(record))
    with db.transaction():
        is_new = labels.find_source(db, version) is None
        labels.add_outcomes(db, labels.use_source(db, version), chain(fitted, failed) if is_new else ())
    values = np.array(rubric.values)[probabilities.argmax(1)].tolist()
    return result._replace(changed=sum(base.values.get(k) != v for k, v in zip(keys, values, strict=True)))


def _training_record(
    snapshot: Snapshot, base: LabelSet, inputs: Inputs, keys: list[ItemId], labelled: list[ItemId]
) -> learned.TrainingRecord:
    people, runs_of = snapshot.label_set(base.rubric, PEOPLE), unit_of(base.rubric).runs_of
    runs = len({*chain(*map(runs_of, labelled))}), len({*chain(*map(runs_of, keys))})
    topics = len({key.topic for key in labelled}), len({key.topic for key in keys})
    name, by = base.source.name if base.source else None, people.source.name if people.source else PEOPLE
    disputed = len(people.disputed.intersection(labelled))
    return learned.TrainingRecord(name, *inputs, by, len(labelled), runs, topics, (None, 0), disputed)


def _answer_groups(snapshot: Snapshot, rubric: Rubric, keys: list[ItemId]) -> Ints:
    """Number the groups for cross-validation. All items of an answer, and of its copies, are held out together."""
    runs_of, digests = unit_of(rubric).runs_of, snapshot.items(rubric).digests
    texts = {cell: digest_of(answer.text) for cell, answer in snapshot.answers.items()}
    answers = (frozenset(texts[run, key.topic] for run in runs_of(key)) for key in keys)
    return numbered((key.topic, answer or digests[key]) for key, answer in zip(keys, answers, strict=True))


def _label(base: LabelSet, key: ItemId, row: Floats) -> Label:
    """Make a label from a row of probabilities. If it equals the base judge's, that judge's reason is kept."""
    rubric, probabilities = base.rubric, tuple(row.round(4).tolist())
    value, is_unsure = rubric.values[row.argmax()], rubric.reviewed and bool(row.max() < REVIEW_THRESHOLD)
    if not base.source:
        return Label(value, probabilities, reason="People gave this label to text like it.", review=is_unsure)
    old = base.labels[key].label
    if old.value == value:
        return replace(old, probabilities=probabilities)
    said = f'{base.source.name} said "{rubric.label_names[old.value]}"'
    reason = f"{said}, but people gave this label to items like it."
    return Label(value, probabilities, old.evidence, reason, is_unsure)
