"""A checker (a person or a stronger model) relabels items to confirm a verdict. Its labels correct the judge's."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.store.queues import Queue, checks, tasks_in
from assay.records import Cell, ItemId, StoredLabel
from assay.wording import all_of, counted

CONFIDENT_PROBABILITY = 0.8
JUDGE_WEIGHT = 0.5  # in a stratum, the judge's own label counts as so many checked items

RunPair = tuple[str, str]
SoftLabels = Mapping[ItemId, Sequence[float]]


class CheckedLabels(NamedTuple):
    """Checked labels are one rubric's labels before and after a checker relabelled some of its items."""

    judged: LabelSet  # the judge's own
    given: dict[ItemId, StoredLabel]  # the checkers', for every item whose text was checked
    corrected: LabelSet  # the checkers' in place of the judge's, with estimates for the other differing items
    variances: dict[str, float]  # what those estimates add to each run's score, on a scale from 0 to 1
    pairs: dict[frozenset[str], bool]  # the pairs being checked under any rubric, and whether the judge erred

    def overruled(self) -> set[Cell]:
        """Return the answers with an unchecked item whose most probable label is no longer the judge's."""
        values, judged = self.judged.rubric.values, self.judged.values
        estimates = self.corrected.soft.items()
        return {(key.run, key.topic) for key, own in estimates if values[np.argmax(own)] != judged.get(key)}

    @property
    def note(self) -> str:
        texts = {label.digest for label in self.given.values()}
        used = f"The scores use {counted(len(texts), f'checked {self.judged.rubric.name} label')}"
        rest = ", and the judge's errors on those correct the other answers that differ"
        return f"{used}{rest if self.corrected.soft else ''}."


def checked_by(snapshot: Snapshot, labels: Collection[StoredLabel]) -> str:
    """Name the checkers who gave these labels, and say which of them are models."""
    models = {queue.checker for queue in checks(snapshot.db).values()}
    names = sorted({label.by for label in labels})
    return all_of([f"the model {name}" if name in models else name for name in names])


def checked_pairs(snapshot: Snapshot, queue: Queue) -> Iterator[RunPair]:
    """Yield the pairs of runs that have exactly the answers that a check was drawn for, whatever their names now."""
    digests = snapshot.whole.run_digests
    first, second = ([run for run, digest in digests.items() if digest == wanted] for wanted in queue.answers)
    return ((one, other) for one, other in product(first, second) if one != other)


def rounds_for(snapshot: Snapshot, pair: RunPair) -> dict[int, Queue]:
    """Return the checks that were drawn for these two runs' present answers, oldest first."""
    answers = sorted(snapshot.whole.run_digests[run] for run in pair)
    return {n: queue for n, queue in checks(snapshot.db).items() if sorted(queue.answers) == answers}


def checkers_labels(
    snapshot: Snapshot, judged: LabelSet, models: Collection[str] | None = None
) -> dict[ItemId, StoredLabel]:
    """Return the labels on texts that a check drew: people's, or else those of `models` (by default, any checker)."""
    study, rubric = snapshot.whole, judged.rubric
    rounds = {number: queue for number, queue in checks(study.db).items() if queue.rubric == rubric.name}
    if not rounds:
        return {}
    digests, judge = study.items(rubric).digests, judged.source and judged.source.name
    drawn = {rubric.padded(task.digest) for number in rounds for task in tasks_in(study.db, number)}
    names = dict.fromkeys(q.checker for q in rounds.values() if models is None or q.checker in models)
    sources = [study.label_set(rubric, name) for name in names if name and name != judge]
    by_text: dict[str, StoredLabel] = {}
    for source in (*sources, study.people_by_text(rubric)):
        by_text |= {digests[key]: source.labels[key] for key in source.values if digests.get(key) in drawn}
    return {key: by_text[digest] for key, digest in digests.items() if digest in by_text}


def checked_labels(snapshot: Snapshot, judged: LabelSet) -> CheckedLabels | None:
    """Correct a model's labels by the checks. Return None for people's labels, or if nothing has been checked."""
    rounds = checks(snapshot.db).values()
    if not (judged.source and judged.is_by_model and rounds):
        return None
    study, rubric = snapshot.whole, judged.rubric
    of_judges = {queue.rubric: study.model_label_set(study.rubric(queue.rubric)) for queue in rounds}
    of_judges[rubric.name] = study.label_set(rubric, judged.source.name)
    of_checkers = {name: checkers_labels(study, label_set) for name, label_set in of_judges.items()}
    begun = {
        (queue.rubric, pair)
        for queue in rounds
        for pair in checked_pairs(study, queue)
        if any(key.run in pair for key in of_checkers[queue.rubric])
    }
    given = of_checkers[rubric.name]
    if not (given or begun):
        return None
    own_pairs = (pair for name, pair in begun if name == rubric.name)
    differing = {key for pair in own_pairs for key in differing_items(study, judged, pair)}
    soft, variances = _post_stratify(study, of_judges[rubric.name], given, sorted(differing))
    corrected = with_labels(judged, {key: given[key] for key in given if key in snapshot.items(rubric)}, soft)
    misjudged = {run for name in of_judges for run in _misjudged_runs(of_judges[name], of_checkers[name])}
    pairs = {frozenset(pair): not misjudged.isdisjoint(pair) for _, pair in begun}
    return CheckedLabels(judged, given, corrected, variances, pairs)


def with_labels(label_set: LabelSet, labels: dict[ItemId, StoredLabel], soft: SoftLabels) -> LabelSet:
    """Return a label set with these labels in place of its own, and these soft labels on its other items."""
    return LabelSet(
        label_set.rubric,
        label_set.source,
        label_set.given | {key: stored.label.value for key, stored in labels.items()},
        ChainMap(labels, cast(Any, label_set.labels)),
        {key: failure for key, failure in label_set.failures.items() if key not in labels},
        soft={key: own for key, own in soft.items() if key in label_set.given and key not in labels},
    )


def _misjudged_runs(judged: LabelSet, given: dict[ItemId, StoredLabel]) -> Iterator[str]:
    """Yield the run of each item on which judge and checker differ by more than a step, or about the top label."""
    values = judged.rubric.values
    for key in given.keys() & judged.values.keys():
        low, high = sorted(map(values.index, (judged.values[key], given[key].label.value)))
        if low < high and (high - low > 1 or high == len(values) - 1):
            yield key.run


def differing_items(snapshot: Snapshot, judged: LabelSet, pair: Sequence[str]) -> list[ItemId]:
    """Return the two runs' non-empty items whose text the other run does not have on that topic."""
    items = snapshot.items(judged.rubric)
    texts = {key: (key.topic, digest) for key, digest in items.digests.items() if key.run in pair}
    shared = set.intersection(*({text for key, text in texts.items() if key.run == run} for run in pair))
    return [key for key, text in texts.items() if text not in shared and key not in items.empty]


def _post_stratify(
    snapshot: Snapshot, judged: LabelSet, given: dict[ItemId, StoredLabel], differing: list[ItemId]
) -> tuple[SoftLabels, dict[str, float]]:
    """Estimate each unchecked item's label from the checked items with the same run, judge's label and confidence.

    Returns:
        Soft labels for those items and their copies, and the variance that these add to each run's score.
    """
    values, digests = judged.rubric.values, snapshot.items(judged.rubric).digests
    probabilities, strata = dict(judged.probabilities()), defaultdict(list)
    for key in filter(judged.values.__contains__, differing):
        is_confident = max(probabilities.get(key, (1,))) >= CONFIDENT_PROBABILITY
        strata[key.run, judged.values[key], is_confident].append(key)
    by_text: dict[str, Sequence[float]] = {}
    variances, items_in_run = defaultdict[str, float](float), Counter(key.run for key in digests)
    for (run, value, _), keys in strata.items():
        labels = [values.index(given[key].label.value) for key in keys if key in given]
        checked, unchecked = len(labels), len(keys) - len(labels)
        if checked and unchecked:
            counts = np.bincount(labels, minlength=len(values)) + JUDGE_WEIGHT * np.equal(values, value)
            by_text |= {digests[key]: tuple(counts / counts.sum()) for key in keys if key not in given}
            error_rate = (checked - labels.count(values.index(value)) + 0.5) / (checked + 1)
            share = unchecked / items_in_run[run]
            variances[run] += share**2 * error_rate * (1 - error_rate) * (1 / checked + 1 / unchecked)
    return {key: by_text[digest] for key, digest in digests.items() if digest in by_text}, dict(variances)
