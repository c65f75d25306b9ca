"""A study's items as the learned model sees them; and what a judge that has learned rests on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from assay.data.snapshot import PEOPLE, LabelSet, Snapshot, sources_named
from assay.data.store.labels import current_sources, label_rows, label_state
from assay.data.units import unit_of
from assay.records import ItemId, JudgeVersion
from assay.rubrics import Rubric
from assay.scoring import features
from assay.scoring.probabilities import judge_probabilities
from assay.scoring.sample_rounds import draws_of
from assay.scoring.stats.arrays import Floats, numbered
from assay.scoring.stats.learning import Dataset, ItemGroups, cross_fit, merge_groups
from assay.wording import counted


class TrainingRecord(Struct, frozen=True):
    """What a learned judge was fitted to. It is that judge's settings, and so its fingerprint."""

    learned_from: str | None  # the judge; None where there was none, and sentence vectors took its place
    inputs: str  # a digest of the items, the judge's labels and the code
    people: list[int]  # the extent of their labels
    by: str
    labels: int
    runs: tuple[int, int]  # those that have labels, and all
    topics: tuple[int, int]
    kappa: tuple[float | None, float]  # with people, before and after, cross-validated
    disputed: int = 0  # of those labels

    def __str__(self) -> str:
        counts = {"run": self.runs, "topic": self.topics}
        where = " and ".join(f"{had:,} of {counted(all, noun)}" for noun, (had, all) in counts.items() if all)
        disputed = f" ({self.disputed:,} in dispute, where the median counts, or the worse of two)"
        return f"{counted(self.labels, 'label')} by {self.by}{disputed if self.disputed else ''}, on {where}"


class Guesses(NamedTuple):
    """For each item, the probabilities of people's labels, from fits that did not see its own."""

    place: dict[ItemId, int]
    probabilities: Floats

    def of(self, keys: Sequence[ItemId]) -> Floats:
        return self.probabilities[[self.place[key] for key in keys]]


def training_record(source: JudgeVersion | None) -> TrainingRecord | None:
    """None unless it is a learned judge."""
    return (
        msgspec.convert(source.settings, TrainingRecord)
        if source and "learned_from" in source.settings
        else None
    )


def base_labels(snapshot: Snapshot, model: LabelSet) -> LabelSet:
    """The labels that a learned judge started from. Its own have seen people's, and cannot be corrected by them."""
    if not (basis := training_record(model.source)):
        return model
    return (
        snapshot.label_set(model.rubric, basis.learned_from) if basis.learned_from else LabelSet(model.rubric)
    )


def assessor_ids(snapshot: Snapshot, rubric: Rubric) -> list[int]:
    return list(sources_named(PEOPLE, current_sources(snapshot.db, rubric.name)))


def dataset_of(
    snapshot: Snapshot,
    rubric: Rubric,
    keys: Sequence[ItemId],
    judged: Floats,
    *,
    by_meaning: bool,
    lent: Mapping[ItemId, int] | None = None,
) -> Dataset:
    """Describe the items for a fit to people's labels, and to those that are `lent` to further items."""
    items, unit = snapshot.items(rubric), unit_of(rubric)
    people = {**(lent or {}), **snapshot.label_set(rubric, PEOPLE).values}
    position = {value: at for at, value in enumerate(rubric.values)}
    given = np.array([position.get(people.get(key, -1), -1) for key in keys], np.int64)
    places = ItemGroups(
        numbered(key.run for key in keys),
        numbered(key.topic for key in keys),
        numbered((key.topic, unit.error_group(key)) for key in keys),
    )
    if (given < 0).all():
        return Dataset(judged, given, places)
    amounts, *of_terms = features.term_features(rubric, (items[key].fields for key in keys), places)
    further = features.meaning(rubric, [items[key].fields for key in keys]) if by_meaning else []
    # What is learned of one pair's topic or words would favour one side of it.
    if len(unit.runs_of(keys[0])) > 1:
        return Dataset(judged, given, ItemGroups(*np.zeros((3, len(keys)), np.int64)), [amounts, *further])
    return Dataset(judged, given, places, [amounts, *of_terms, *further])


def predict_human_labels(snapshot: Snapshot, model: LabelSet) -> Guesses:
    """Over the whole study, once for all measures and parts.

    Items that are served together are held out together, since an unfinished round labels all of them or none, and
    so are items that read the same. A drawn item has the judge's probabilities from before its draw, as the judge may
    have been shown its label since.
    """
    whole, rubric = snapshot.whole, model.rubric
    model = whole.label_set(rubric, model.source.name) if model.source else model
    if Guesses not in model.cache:
        items, base = whole.items(rubric), base_labels(whole, model)
        keys = items.judgeable()
        judged = (draws := draws_of(whole, rubric, keys)).probabilities
        unframed = np.flatnonzero(np.isnan(judged[:, 0]))
        judged[unframed] = judge_probabilities(base, [keys[at] for at in unframed])
        by_meaning = bool(model.source and not base.source)
        cases = dataset_of(whole, rubric, keys, judged, by_meaning=by_meaning, lent=_orphaned(whole, rubric))
        # A label that someone picked after a draw must not move a score, unless all of its run has labels.
        run = cases.places.run
        cases.given[draws.inclusion.any(0) & (draws.round < 0) & np.isin(run, run[cases.given < 0])] = -1
        batches, texts = numbered(map(unit_of(rubric).batch, keys)), numbered(map(items.digests.get, keys))
        found = cross_fit(cases, merge_groups(batches, texts) if keys else batches, by_run=True).probabilities
        place = dict.fromkeys(items.empty, len(keys)) | {key: at for at, key in enumerate(keys)}
        model.cache[Guesses] = Guesses(place, np.vstack([found, np.eye(len(rubric.values))[0]]))
    guesses: Guesses = model.cache[Guesses]
    return guesses


def _orphaned(snapshot: Snapshot, rubric: Rubric) -> dict[ItemId, int]:
    """Return the labels whose own item has gone, each on one of the items that have its text."""
    digests, by_text = snapshot.items(rubric).digests, snapshot.people_by_text(rubric).values
    own = {digests.get(key) for key in snapshot.label_set(rubric, PEOPLE).given}
    heirs = {digests[key]: key for key in by_text if key in digests and digests[key] not in own}
    return {key: by_text[key] for key in heirs.values()}


def items_seen_by(snapshot: Snapshot, model: LabelSet) -> set[ItemId]:
    """The items whose labels by people a model was fitted to, or given as examples; and those that read the same."""
    if not (model.source and model.is_by_model):
        return set()
    items = snapshot.items(model.rubric)
    if basis := training_record(model.source):
        rows = label_rows(snapshot.db, assessor_ids(snapshot, model.rubric))
        keys = (ItemId(*ids) for *ids, _, row, _, _ in rows if row <= basis.people[1])
        digests = {items.digests[key] for key in keys if key in items}
    else:
        digests = {example["digest"] for example in model.source.examples}
    shown = {key for key, digest in items.digests.items() if digest in digests} if digests else set()
    return shown | items_seen_by(snapshot, base_labels(snapshot, model)) if basis else shown


def learning_notes(snapshot: Snapshot, model: LabelSet) -> list[str]:
    if not (model.source and (basis := training_record(model.source))):
        return []
    rubric, (before, after) = model.rubric.name, basis.kappa
    change = f"is {after:.2f}" if before is None else f"went from {before:.2f} to {after:.2f}"
    notes = [
        f"For {rubric}, {model.source.name} rests on {basis}. Its kappa with them {change}, cross-validated. "
        "A run's own labels move it no more than they move the others. Only --corrected allows for the errors left."
    ]
    if label_state(snapshot.db, assessor_ids(snapshot, model.rubric)) != basis.people:
        notes.append(
            f"People's {rubric} labels have changed since. `assay eval` or `assay learn` catches up."
        )
    return notes
