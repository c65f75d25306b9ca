"""A judge's labels, corrected by those that people or a stronger model gave to confirm a verdict."""

from collections import ChainMap
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.store.queues import Queue, checks, tasks_in
from assay.records import Cell, ItemId, StoredLabel
from assay.wording import all_of, counted

SURE = 0.8  # the probability from which the judge is sure of a label
JUDGES_WEIGHT = 0.5  # what the judge's own label is worth, in checked items of its kind

RunPair = tuple[str, str]


class CheckedLabels(NamedTuple):
    """What checks make of one rubric's labels."""

    judged: LabelSet  # the judge's own
    given: dict[ItemId, StoredLabel]  # the checkers', for every item that has a checked text
    corrected: LabelSet  # those in place of the judge's, with estimates for the other items that differ
    variances: dict[str, float]  # by run, of its score on a scale from 0 to 1, for those estimates
    # The runs that are being checked against each other under any rubric, and whether that found the judge wrong.
    pairs: dict[frozenset[str], bool]

    def overruled(self) -> set[Cell]:
        """Return the answers with an unchecked item whose most probable label is no longer the judge's."""
        values, judged = self.judged.rubric.values, self.judged.values
        estimates = self.corrected.soft.items()
        return {(key.run, key.topic) for key, own in estimates if values[np.argmax(own)] != judged.get(key)}

    @property
    def notes(self) -> list[str]:
        if not self.given:
            return []
        count = counted(
            len({label.digest for label in self.given.values()}), f"checked {self.judged.rubric.name} label"
        )
        rest = (
            ", and the judge's errors on those correct the other answers that differ"
            if self.corrected.soft
            else ""
        )
        return [f"The scores use {count}{rest}."]


def checked_by(snapshot: Snapshot, labels: Collection[StoredLabel]) -> str:
    """Name who gave the labels. A model is called one."""
    models = {queue.checker for queue in checks(snapshot.db).values()}
    return all_of(
        [f"the model {name}" if name in models else name for name in sorted({one.by for one in labels})]
    )


def checked_pairs(snapshot: Snapshot, queue: Queue) -> Iterator[RunPair]:
    """Yield the runs that have the very answers that the check was drawn for, whatever they are called now."""
    digests = snapshot.whole.run_digests
    first, second = ([run for run, digest in digests.items() if digest == wanted] for wanted in queue.answers)
    return ((one, other) for one, other in product(first, second) if one != other)


def rounds_for(snapshot: Snapshot, pair: RunPair) -> dict[int, Queue]:
    """Return the checks that were drawn for these two runs' present answers, in their order."""
    answers = sorted(snapshot.whole.run_digests[run] for run in pair)
    return {n: queue for n, queue in checks(snapshot.db).items() if sorted(queue.answers) == answers}


def checkers_labels(
    snapshot: Snapshot, judged: LabelSet, models: Collection[str] | None = None
) -> dict[ItemId, StoredLabel]:
    """Return the labels on texts that a check has drawn: people's, or else those of the checks' own `models`."""
    whole, rubric = snapshot.whole, judged.rubric
    rounds = {number: queue for number, queue in checks(whole.db).items() if queue.rubric == rubric.name}
    if not rounds:
        return {}
    digests = whole.items(rubric).digests
    drawn = {rubric.padded(task.digest) for number in rounds for task in tasks_in(whole.db, number)}
    names = dict.fromkeys(
        queue.checker for queue in rounds.values() if models is None or queue.checker in models
    )
    own = judged.source.name if judged.source else None
    by_text: dict[str, StoredLabel] = {}
    for source in (
        *(whole.label_set(rubric, name) for name in names if name and name != own),
        whole.people_by_text(rubric),
    ):
        by_text |= {digests[key]: source.labels[key] for key in source.values if digests.get(key) in drawn}
    return {key: by_text[digest] for key, digest in digests.items() if digest in by_text}


def checked_labels(snapshot: Snapshot, judged: LabelSet) -> CheckedLabels | None:
    """Return None unless the labels are a model's, and some verdict has checked items."""
    if not (judged.is_by_model and (rounds := checks(snapshot.db).values())):
        return None
    whole, rubric = snapshot.whole, judged.rubric
    of_judges = {queue.rubric: whole.model_label_set(whole.rubric(queue.rubric)) for queue in rounds}
    of_judges[rubric.name] = of_whole = whole.label_set(rubric, judged.source.name if judged.source else None)
    labelled = {name: checkers_labels(whole, of_judge) for name, of_judge in of_judges.items()}
    wronged = {run for name, given in labelled.items() for run in _misjudged_runs(of_judges[name], given)}
    of_rubrics = {
        (queue.rubric, pair)
        for queue in rounds
        for pair in checked_pairs(whole, queue)
        if any(key.run in pair for key in labelled[queue.rubric])
    }
    given = labelled[rubric.name]
    if not (given or of_rubrics):
        return None
    differing = {
        key
        for name, pair in of_rubrics
        if name == rubric.name
        for key in differing_items(whole, judged, pair)
    }
    soft, variances = _estimates(whole, of_whole, given, sorted(differing))
    own = {key: label for key, label in given.items() if key in snapshot.items(rubric)}
    values = judged.given | {key: stored.label.value for key, stored in own.items()}
    corrected = LabelSet(
        rubric,
        judged.source,
        values,
        ChainMap(own, cast(Any, judged.labels)),
        {key: failure for key, failure in judged.failures.items() if key not in own},
        soft={key: estimate for key, estimate in soft.items() if key in values},
    )
    pairs = {frozenset(pair): not wronged.isdisjoint(pair) for _, pair in of_rubrics}
    return CheckedLabels(judged, given, corrected, variances, pairs)


def _misjudged_runs(judged: LabelSet, given: dict[ItemId, StoredLabel]) -> set[str]:
    """Return the runs with an item on which judge and checker are more than a step, or the top label, apart."""
    values, runs = judged.rubric.values, set()
    for key in given.keys() & judged.values.keys():
        low, high = sorted(map(values.index, (judged.values[key], given[key].label.value)))
        if low < high and (high - low > 1 or high == len(values) - 1):
            runs.add(key.run)
    return runs


def differing_items(snapshot: Snapshot, judged: LabelSet, pair: Sequence[str]) -> list[ItemId]:
    """Return the two runs' items that need a label, and whose text the other run lacks on that topic."""
    items = snapshot.items(judged.rubric)
    digests = {key: digest for key, digest in items.digests.items() if key.run in pair}
    first, second = ({(key.topic, text) for key, text in digests.items() if key.run == run} for run in pair)
    shared = first & second
    return [
        key for key, text in digests.items() if (key.topic, text) not in shared and key not in items.empty
    ]


def _estimates(
    snapshot: Snapshot, judged: LabelSet, given: dict[ItemId, StoredLabel], differing: list[ItemId]
) -> tuple[dict[ItemId, Sequence[float]], dict[str, float]]:
    """Post-stratify: give each unchecked item the labels of the checked ones that the judge saw alike in its run.

    Returns:
        A probability of each label for those items and their copies, and the variance that this adds to each run.
    """
    values, digests = judged.rubric.values, snapshot.items(judged.rubric).digests
    probabilities, strata = judged.probabilities(), dict[tuple[str, int, bool], list[ItemId]]()
    for key in differing:
        if key in judged.values:
            is_sure = max(probabilities.get(key, (1,))) >= SURE
            strata.setdefault((key.run, judged.values[key], is_sure), []).append(key)
    by_text, variances = dict[str, Sequence[float]](), dict[str, float]()
    for (run, value, _), keys in strata.items():
        seen = [values.index(given[key].label.value) for key in keys if key in given]
        if not 0 < len(seen) < len(keys):
            continue
        counts = np.bincount(seen, minlength=len(values)) + JUDGES_WEIGHT * np.equal(values, value)
        by_text |= {digests[key]: tuple(counts / counts.sum()) for key in keys if key not in given}
        rest, errors = (
            len(keys) - len(seen),
            (len(seen) - seen.count(values.index(value)) + 0.5) / (len(seen) + 1),
        )
        share = rest / sum(key.run == run for key in digests)
        variances[run] = variances.get(run, 0) + share**2 * errors * (1 - errors) * (1 / len(seen) + 1 / rest)
    return {key: by_text[digest] for key, digest in digests.items() if digest in by_text}, variances
