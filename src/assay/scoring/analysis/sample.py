"""Sampling spends a budget of expert labels where they narrow the scores' intervals the most."""

from collections.abc import Iterator, Sequence
from itertools import compress, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from assay.data.formats.sheets import check_ending
from assay.data.snapshot import Snapshot
from assay.data.store import queues
from assay.data.store.queues import Focus, FrameItem
from assay.data.units import unit_of
from assay.errors import AssayError, check_runs
from assay.progress import log
from assay.records import Item, ItemId
from assay.rubrics import Rubric, built_in
from assay.scoring.analysis.sheets import write_sheet
from assay.scoring.corrected import item_weights
from assay.scoring.learned import base_labels, predict_human_labels
from assay.scoring.logs import check_paired
from assay.scoring.measures import find_measure, primary_measure
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.probabilities import judge_probabilities
from assay.scoring.sample_rounds import draws_of
from assay.scoring.stats import sampling
from assay.scoring.stats.arrays import Floats, numbered
from assay.scoring.stats.prediction_powered import unshared_weights
from assay.wording import all_of, argument, call, counted, some

_Weights = dict[LinearMeasure, dict[ItemId, float]]  # each item's weight in each measure


class Sample(NamedTuple):
    rubric: str
    round: int
    queue: int
    drawn: int
    among: int
    sheet: Path | None
    more_rounds: int = 0

    def __str__(self) -> str:
        add = call("add", labels="FILE")
        how = f"Fill in {self.sheet}, and add it with {add}; or" if self.sheet else "To label them,"
        drawn = f"{self.drawn:,} of {counted(self.among, f'{self.rubric} item')}"
        text = f"Round {self.round}: drew {drawn}. {how} run `assay serve STUDY`."
        if self.more_rounds:
            text += f" The app draws {counted(self.more_rounds, 'more round')}; for sheets, run {call('sample')} again."
        return text


def draw_sample(
    snapshot: Snapshot,
    rubric: Rubric,
    budget: int,
    focus: Focus,
    output: Path | None = None,
    more_rounds: int = 0,
) -> Sample:
    """Draw one round of `budget` items, and store it as a queue with each item's probability of being drawn."""
    if budget < 1 or focus.seed < 0 or more_rounds < 0:
        raise AssayError("Give a budget of 1 label or more, 1 round or more, and a seed of 0 or more.")
    if output:
        check_ending(output)
    db, measures = snapshot.db, _measures_to_narrow(snapshot, rubric, focus)
    model, rounds = snapshot.model_label_set(rubric, focus.model), queues.samples(db, rubric.name)
    items, never_eligible, steered = _undrawn(snapshot, rubric)
    weights = {measure: _weights(snapshot, measure, focus.pair, steered) for measure in measures}
    if focus.pair:
        if not any(weights.values()):
            both = all_of(focus.pair)
            raise AssayError(f"{both} differ on no {rubric.name} item, so no label can tell them apart.")
        items = [item for item in items if any(item.key in of_measure for of_measure in weights.values())]
    if not items:
        which = f"on which {all_of(focus.pair)} differ" if focus.pair else "that can be judged"
        raise AssayError(f"Every {rubric.name} item {which} is labelled or drawn. See {call('status')}.")
    if model.source is None:
        learn = f"; or {call('learn', rubric.name)} makes one from these labels"
        learn = "" if rubric.name in built_in() else learn
        judge = call("judge", rubric.name)
        log.warning(f"No model has judged {rubric.name}, and one would save labels. {judge} runs one{learn}.")
    keys = [item.key for item in items]
    importance = _importance(weights, keys, predict_human_labels(snapshot, model).of(keys))
    importance *= [not focus.runs or key.run in focus.runs for key in keys]
    # Text that was added since the earlier rounds has to catch up on their labels.
    earlier = sum(len(queues.tasks_in(db, queue)) for queue in rounds)
    importance *= [1 + earlier / budget if key in never_eligible else 1 for key in keys]
    rng = np.random.default_rng([focus.seed, len(rounds)])
    texts, runs = numbered(item.digest for item in items), numbered(key.run for key in keys)
    answers = numbered((key.run, key.topic) for key in keys)
    eligible, inclusion, chosen = sampling.draw_texts(importance, texts, runs, answers, budget, rng)
    frame, drawn = [items[at] for at in eligible], [items[at] for at in chosen]
    whose = some(focus.runs) or " against ".join(focus.pair)
    about = f"for {some(m.name for m in measures) or 'the least sure'}{whose and f' of {whose}'}, seed {focus.seed}"
    judge_name = model.source.name if model.source else None
    queue = queues.Queue(rubric.name, "sample", judge_name, about, focus=focus, more_rounds=more_rounds)
    number = queues.add_queue(db, queue, in_batches(rubric, drawn, rng), salt=f"{focus.seed} {rng.random()}")
    probabilities = judge_probabilities(base_labels(snapshot, model), [item.key for item in frame]).round(5)
    rows = zip(frame, inclusion.tolist(), probabilities.tolist(), strict=True)
    queues.add_frame(db, number, (FrameItem(item.key, item.digest, *rest) for item, *rest in rows))
    if focus.pair:
        queues.add_frame(db, number, _shared_by_pair(snapshot, rubric, focus.pair, weights))
    if output:
        write_sheet(snapshot, rubric, [number], output)
    return Sample(rubric.name, len(rounds) + 1, number, len(drawn), len(frame), output, more_rounds)


def in_batches(
    rubric: Rubric, items: Sequence[Item], rng: np.random.Generator
) -> list[list[tuple[ItemId, str]]]:
    """Shuffle items into the batches in which assessors see them. Each item is given by its id and digest."""
    unit = unit_of(rubric)
    order = sampling.serving_order(numbered(unit.batch(item.key) for item in items), rng)
    batches = groupby((items[at] for at in order), lambda item: unit.batch(item.key))
    return [[(item.key, item.digest) for item in batch] for _, batch in batches]


def _measures_to_narrow(snapshot: Snapshot, rubric: Rubric, focus: Focus) -> list[LinearMeasure]:
    """Validate the focus, and return its measures, or else the rubric's primary measure if that can be corrected."""
    check_runs([*focus.runs, *focus.pair], snapshot.answering_runs)
    primary, measures = primary_measure(snapshot, rubric), []
    default = [primary] if isinstance(primary, LinearMeasure) else []
    for measure in (find_measure(name, snapshot) for name in focus.measures):
        if not isinstance(measure, LinearMeasure) or measure.rubric != rubric.name:
            remedy = f"Leave out {argument('measures')}{f', for {default[0].name}' if default else ''}."
            raise AssayError(f"A sample of {rubric.name} labels cannot correct {measure.name}. {remedy}")
        measures.append(measure)
    if focus.pair:
        pair, runs = argument("pair"), argument("runs")
        if len(set(focus.pair)) != 2:
            raise AssayError(f"{pair} takes two different runs.")
        if focus.runs:
            raise AssayError(f"{pair} names the runs to draw for. Leave out {runs}.")
        if not (measures or default):
            raise AssayError(f"Scores by {rubric.name} cannot be corrected by a sample. Leave out {pair}.")
        check_paired(snapshot, focus.pair, f"Name each with {runs} instead.")
    return measures or default


def _undrawn(snapshot: Snapshot, rubric: Rubric) -> tuple[list[Item], set[ItemId], set[str]]:
    """Return the items that are neither labelled nor drawn, those that no round could draw, and `Draws.steered`."""
    items, people = snapshot.items(rubric), snapshot.people_by_text(rubric)
    keys = sorted(items.judgeable(), key=lambda key: (key.run, key))
    draws = draws_of(snapshot, rubric, keys)
    never_eligible = set(compress(keys, draws.inclusion.sum(0) == 0))
    # An item that is set aside after a round stays in later rounds, or they could not represent its run.
    drawn = set(compress(keys, draws.round >= 0))
    asked = people.values.keys() | (people.given.keys() & never_eligible) | drawn
    asked |= set(unit_of(rubric).repeats(items.digests, asked))
    undrawn = [Item(key, {}, items.digests[key]) for key in keys if key not in asked]
    return undrawn, never_eligible, draws.steered


def _weights(
    snapshot: Snapshot, measure: LinearMeasure, pair: Sequence[str], steered: set[str]
) -> dict[ItemId, float]:
    """Return each item's weight in its run's score, or in a pair's difference, where shared text cancels out."""
    shares = item_weights(measure, snapshot)
    keys, weights = shares.keys, shares.in_mean
    if pair:
        texts = shares.texts(snapshot.items(snapshot.rubric(measure.rubric)), steered)
        at, weights = shares.in_common([shares.grid.runs.index(run) for run in pair])
        keys = [keys[n] for n in at]
        sides = np.array([pair.index(key.run) for key in keys], np.int64)
        weights = unshared_weights(weights, sides, texts[at])
    return {key: weight for key, weight in zip(keys, weights.tolist(), strict=True) if weight}


def _importance(weights: _Weights, keys: list[ItemId], probabilities: Floats) -> Floats:
    """Return how far each item's label could move the scores: its weight times its predicted standard deviation."""
    if not weights:
        return np.sqrt(sampling.credit_moments(probabilities, np.linspace(0, 1, probabilities.shape[1]))[1])
    squares = np.zeros(len(keys))
    for measure, weight in weights.items():
        credit = np.array(measure.credit, float)
        _, variance = sampling.credit_moments(probabilities, credit / np.ptp(credit))
        squares += np.array([weight.get(key, 0) for key in keys]) ** 2 * variance
    return np.sqrt(squares)


def _shared_by_pair(
    snapshot: Snapshot, rubric: Rubric, pair: Sequence[str], weights: _Weights
) -> Iterator[FrameItem]:
    """Yield, with probability 0, the pair's items that do not affect its difference. Only other rounds cover them."""
    digests = snapshot.items(rubric).digests
    differing = {digests[key] for of_measure in weights.values() for key in of_measure}
    shared = (key for key, digest in digests.items() if key.run in pair and digest not in differing)
    return (FrameItem(key, digests[key], 0, ()) for key in shared)
