"""This module fits the model of people's labels to a study's items, and records what a learned judge was fitted to."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from assay.data.snapshot import PEOPLE, LabelSet, Snapshot, sources_named
from assay.data.store.labels import current_sources, label_rows, label_state
from assay.data.units import unit_of
from assay.records import ItemId, JudgeVersion
from assay.rubrics import Rubric
from assay.scoring.features import embedding_features, term_features
from assay.scoring.probabilities import judge_probabilities
from assay.scoring.sample_rounds import draws_of
from assay.scoring.stats.arrays import Floats, numbered, positions
from assay.scoring.stats.learning import Dataset, ItemGroups, cross_fit, merge_groups
from assay.wording import argument, call, counted


class TrainingRecord(msgspec.Struct, frozen=True):
    """A training record says what a learned judge was fitted to. It is stored as that judge's settings."""

    learned_from: str | None  # the base judge; None if there was none, and embeddings took its place
    inputs: str  # a digest of the items, the judge's labels and the code
    people: list[int]  # the `label_state` of people's labels
    by: str
    labels: int
    runs: tuple[int, int]  # how many have labels, and how many there are
    topics: tuple[int, int]
    kappa: tuple[float | None, float]  # with people, before and after, cross-validated
    disputed: int = 0  # how many of the labels assessors disagree on

    def __str__(self) -> str:
        counts = {"run": self.runs, "topic": self.topics}
        where = " and ".join(f"{had:,} of {counted(all, noun)}" for noun, (had, all) in counts.items() if all)
        disputed = f" ({self.disputed:,} in dispute, where the median counts, or the worse of two)"
        return f"{counted(self.labels, 'label')} by {self.by}{disputed if self.disputed else ''}, on {where}"


class Predictions(NamedTuple):
    """Predictions are the probabilities of the label that people would give each item, from cross-fitting."""

    rows: dict[ItemId, int]
    probabilities: Floats

    def of(self, keys: Sequence[ItemId]) -> Floats:
        return self.probabilities[[self.rows[key] for key in keys]]


def training_record(source: JudgeVersion | None) -> TrainingRecord | None:
    """Return what a learned judge was fitted to, or None for any other source of labels."""
    settings = source.settings if source else {}
    return msgspec.convert(settings, TrainingRecord) if "learned_from" in settings else None


def base_labels(snapshot: Snapshot, model: LabelSet) -> LabelSet:
    """Return the labels that a learned judge started from, or any other judge's own labels.

    A learned judge has seen people's labels, so those cannot correct it.
    """
    record = training_record(model.source)
    if not record:
        return model
    judge = record.learned_from
    return snapshot.label_set(model.rubric, judge) if judge else LabelSet(model.rubric)


def assessor_ids(snapshot: Snapshot, rubric: Rubric) -> list[int]:
    return list(sources_named(PEOPLE, current_sources(snapshot.db, rubric.name)))


def dataset_of(
    snapshot: Snapshot,
    rubric: Rubric,
    keys: Sequence[ItemId],
    judged: Floats,
    *,
    by_meaning: bool,
    extra: Mapping[ItemId, int] | None = None,
) -> Dataset:
    """Describe the items for a fit to people's labels and to `extra` ones. `by_meaning` adds embeddings."""
    items, unit, position = snapshot.items(rubric), unit_of(rubric), positions(rubric.values)
    people = {**(extra or {}), **snapshot.label_set(rubric, PEOPLE).values}
    given = np.array([position.get(people.get(key, -1), -1) for key in keys], np.int64)
    peers = numbered((key.topic, unit.error_group(key)) for key in keys)
    groups = ItemGroups(numbered(key.run for key in keys), numbered(key.topic for key in keys), peers)
    if (given < 0).all():
        return Dataset(judged, given, groups)
    overlap, *of_terms = term_features(rubric, (items[key].fields for key in keys), groups)
    of_embeddings = embedding_features(rubric, [items[key].fields for key in keys]) if by_meaning else []
    if len(unit.runs_of(keys[0])) > 1:  # in a pair, an effect of topic or words would favour one side
        groups, of_terms = ItemGroups(*np.zeros((3, len(keys)), np.int64)), []
    return Dataset(judged, given, groups, [overlap, *of_terms, *of_embeddings])


def predict_human_labels(snapshot: Snapshot, model: LabelSet) -> Predictions:
    """Cross-fit a model of people's labels to the whole study. The result is cached for all measures and parts."""
    study, rubric = snapshot.whole, model.rubric
    model = study.label_set(rubric, model.source.name) if model.source else model
    if Predictions not in model.cache:
        model.cache[Predictions] = _predict(study, model)
    predictions: Predictions = model.cache[Predictions]
    return predictions


def _predict(study: Snapshot, model: LabelSet) -> Predictions:
    rubric, items, base = model.rubric, study.items(model.rubric), base_labels(study, model)
    keys = items.judgeable()
    draws = draws_of(study, rubric, keys)
    # A framed item keeps the judge's probabilities from before the draw, as the judge may have seen its label since.
    judged, unframed = draws.probabilities, np.flatnonzero(np.isnan(draws.probabilities[:, 0]))
    judged[unframed] = judge_probabilities(base, [keys[at] for at in unframed])
    by_meaning = bool(model.source and not base.source)
    data = dataset_of(study, rubric, keys, judged, by_meaning=by_meaning, extra=_orphaned(study, rubric))
    # A label that someone chose to give after a draw must not move a score, unless all of its run has labels.
    run = data.groups.run
    data.given[draws.inclusion.any(0) & (draws.round < 0) & np.isin(run, run[data.given < 0])] = -1
    # Items that are served together are held out together, since an unfinished round labels all of them or none.
    batches, texts = numbered(map(unit_of(rubric).batch, keys)), numbered(map(items.digests.get, keys))
    predicted = cross_fit(data, merge_groups(batches, texts) if keys else batches, by_run=True).probabilities
    rows = dict.fromkeys(items.empty, len(keys)) | positions(keys)  # an empty text has the lowest label
    return Predictions(rows, np.vstack([predicted, np.eye(len(rubric.values))[0]]))


def _orphaned(snapshot: Snapshot, rubric: Rubric) -> dict[ItemId, int]:
    """Return people's labels whose own item is gone, each on one of the items that have the same text."""
    digests, by_text = snapshot.items(rubric).digests, snapshot.people_by_text(rubric).values
    labelled = {digests.get(key) for key in snapshot.label_set(rubric, PEOPLE).given}
    heirs = {digests[key]: key for key in by_text if key in digests and digests[key] not in labelled}
    return {key: by_text[key] for key in heirs.values()}


def items_seen_by(snapshot: Snapshot, model: LabelSet) -> set[ItemId]:
    """Return the items whose text has a label by people that the model was fitted to, or was shown as an example."""
    if not (model.source and model.is_by_model):
        return set()
    items, record = snapshot.items(model.rubric), training_record(model.source)
    if record:
        rows = label_rows(snapshot.db, assessor_ids(snapshot, model.rubric))
        keys = (ItemId(*ids) for *ids, _, row, _, _ in rows if row <= record.people[1])
        digests = {items.digests[key] for key in keys if key in items}
    else:
        digests = {example["digest"] for example in model.source.examples}
    seen = {key for key, digest in items.digests.items() if digest in digests} if digests else set()
    return seen | items_seen_by(snapshot, base_labels(snapshot, model)) if record else seen


def learning_notes(snapshot: Snapshot, model: LabelSet) -> list[str]:
    """Say what a learned judge was fitted to, and whether it is out of date. Other judges have no such notes."""
    record = training_record(model.source)
    if not (model.source and record):
        return []
    rubric, (before, after) = model.rubric.name, record.kappa
    change = f"is {after:.2f}" if before is None else f"went from {before:.2f} to {after:.2f}"
    notes = [
        f"For {rubric}, {model.source.name} rests on {record}. Its kappa with them {change}, cross-validated. "
        "A run's own labels move its score no more than they move other runs' scores. "
        f"Only {argument('corrected', True)} allows for the errors that are left."
    ]
    if label_state(snapshot.db, assessor_ids(snapshot, model.rubric)) != record.people:
        remedy = f"{call('evaluate')} or {call('learn', rubric)} fits the judge again."
        notes.append(f"People's {rubric} labels have changed since. {remedy}")
    return notes
