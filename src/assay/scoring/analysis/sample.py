"""Spend a budget of experts' labels where they narrow the scores most."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from assay.data.formats.sheets import check_ending
from assay.data.snapshot import PEOPLE, Snapshot
from assay.data.store import queues
from assay.data.store.queues import Focus
from assay.data.units import unit_of
from assay.errors import AssayError, check_runs
from assay.progress import log
from assay.records import Item, ItemId
from assay.rubrics import Rubric, built_in
from assay.scoring.analysis.sheets import write_sheet
from assay.scoring.corrected import shares_of
from assay.scoring.draws import numbered, predictions
from assay.scoring.learned import guesses_of, unlearned
from assay.scoring.measures import find_measure, primary_measure
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.stats import sampling
from assay.scoring.stats.intervals import Floats
from assay.scoring.stats.prediction_powered import unshared
from assay.wording import all_of, counted, some


class Sample(NamedTuple):
    rubric: str
    round: int
    queue: int
    drawn: int
    among: int
    sheet: Path | None
    more_rounds: int = 0

    def __str__(self) -> str:
        where = (
            f"Fill in {self.sheet}, and add it with `assay add STUDY --labels`; or"
            if self.sheet
            else "To label them,"
        )
        drawn = f"{self.drawn:,} of {counted(self.among, self.rubric + ' item')}"
        told = f"Round {self.round}: drew {drawn}. {where} run `assay serve STUDY`."
        if self.more_rounds:
            told += f" The app draws {counted(self.more_rounds, 'more round')}; with sheets, run `assay sample` again."
        return told


def draw_sample(
    snapshot: Snapshot,
    rubric: Rubric,
    budget: int,
    focus: Focus,
    output: Path | None = None,
    more_rounds: int = 0,
) -> Sample:
    if budget < 1 or focus.seed < 0 or more_rounds < 0:
        raise AssayError("Give a budget of 1 label or more, 1 round or more, and a seed of 0 or more.")
    if output:
        check_ending(output)
    check_runs([*focus.runs, *focus.pair], snapshot.answering_runs)
    chosen = _measures(snapshot, rubric, focus.measures)
    if focus.pair:
        _check_pair(rubric, focus, chosen)
    model, rounds = snapshot.model_label_set(rubric, focus.model), queues.samples(snapshot.db, rubric.name)
    weights = [_weights(snapshot, measure, focus.pair) for measure in chosen]
    items = _undrawn(snapshot, rubric, list(rounds))
    if focus.pair:
        if not any(weights):
            raise AssayError(
                f"{all_of(focus.pair)} differ on no {rubric.name} item, so no label can tell them apart."
            )
        items = [item for item in items if any(item.key in of_measure for of_measure in weights)]
    if not items:
        where = f" on which {all_of(focus.pair)} differ" if focus.pair else " that can be judged"
        raise AssayError(f"Every {rubric.name} item{where} is labelled or drawn. `assay status` shows them.")
    if model.source is None:
        remedy = "." if rubric.name in built_in() else "; or `assay learn` makes one from these labels."
        log.warning(
            f"No model has judged {rubric.name}, and one would save labels. `assay judge` runs one{remedy}"
        )
    keys = [item.key for item in items]
    importance = _importance(chosen, weights, keys, guesses_of(snapshot, model).of(keys))
    chance = sampling.chances(
        importance * [not focus.runs or key.run in focus.runs for key in keys], min(budget, len(keys))
    )
    rng = np.random.default_rng([focus.seed, len(rounds)])
    drawn = [items[at] for at in sampling.draw(chance, numbered((key.run, key.topic) for key in keys), rng)]
    name = model.source.name if model.source else None
    queue = queues.Queue(
        rubric.name, "sample", name, _about(chosen, focus), focus=focus, more_rounds=more_rounds
    )
    number = queues.add_queue(
        snapshot.db, queue, in_batches(rubric, drawn, rng), salt=f"{focus.seed} {rng.random()}"
    )
    probabilities = predictions(unlearned(snapshot, model), keys).round(5).tolist()
    frame = zip(items, chance.tolist(), probabilities, strict=True)
    queues.add_frame(
        snapshot.db, number, (queues.Framed(item.key, item.digest, *rest) for item, *rest in frame)
    )
    queues.add_frame(snapshot.db, number, _left_out(snapshot, rubric, focus.pair, weights))
    if output:
        write_sheet(snapshot, rubric, [number], output)
    return Sample(rubric.name, len(rounds) + 1, number, len(drawn), len(items), output, more_rounds)


def _check_pair(rubric: Rubric, focus: Focus, measures: list[LinearMeasure]) -> None:
    if len(set(focus.pair)) != 2:
        raise AssayError("--pair takes two different runs.")
    if focus.runs:
        raise AssayError("--pair names the runs to draw for. Leave out --run.")
    if not measures:
        raise AssayError(f"Scores by {rubric.name} cannot be corrected by a sample. Leave out --pair.")


def in_batches(
    rubric: Rubric, items: Sequence[Item], rng: np.random.Generator
) -> list[list[tuple[ItemId, str]]]:
    unit = unit_of(rubric)
    order = sampling.serving_order(numbered(unit.batch(item.key) for item in items), rng)
    batches = groupby((items[at] for at in order), lambda item: unit.batch(item.key))
    return [[(item.key, item.digest) for item in batch] for _, batch in batches]


def _measures(snapshot: Snapshot, rubric: Rubric, names: Sequence[str]) -> list[LinearMeasure]:
    primary = primary_measure(snapshot, rubric)
    if not names:
        return [primary] if isinstance(primary, LinearMeasure) else []
    measures = [find_measure(name, snapshot) for name in names]
    for measure in measures:
        if not isinstance(measure, LinearMeasure) or measure.rubric != rubric.name:
            remedy = (
                f"Leave out -m, for {primary.name}."
                if isinstance(primary, LinearMeasure)
                else "Leave out -m."
            )
            raise AssayError(f"A sample of {rubric.name} labels cannot correct {measure.name}. {remedy}")
    return [measure for measure in measures if isinstance(measure, LinearMeasure)]


def _undrawn(snapshot: Snapshot, rubric: Rubric, rounds: list[int]) -> list[Item]:
    """In the order of their runs and topics, and without their text."""
    labelled = snapshot.label_set(rubric, PEOPLE).labels
    items, tasks = (
        snapshot.items(rubric),
        (t for queue in rounds for t in queues.tasks_in(snapshot.db, queue)),
    )
    drawn = {task.key for task in tasks if items.has(task.key, task.digest)}
    left = (key for key in items.judgeable() if key not in labelled and key not in drawn)
    return [Item(key, {}, items.digests[key]) for key in sorted(left, key=lambda key: (key.run, key))]


def _weights(snapshot: Snapshot, measure: LinearMeasure, pair: Sequence[str]) -> dict[ItemId, float]:
    """Of the items in their runs' scores; or in the difference of a pair, where text that both have cancels."""
    shares = shares_of(measure, snapshot)
    keys, weights = shares.keys, shares.in_mean
    if pair:
        at = [at for at, key in enumerate(keys) if key.run in pair]
        keys, digests = [keys[n] for n in at], snapshot.items(snapshot.rubric(measure.rubric)).digests
        sides = np.array([pair.index(key.run) for key in keys], np.int64)
        weights = unshared(weights[at], sides, numbered((key.topic, digests[key]) for key in keys))
    return {key: weight for key, weight in zip(keys, weights.tolist(), strict=True) if weight}


def _importance(
    measures: list[LinearMeasure],
    weights: list[dict[ItemId, float]],
    keys: list[ItemId],
    probabilities: Floats,
) -> Floats:
    """How far each item's label could move the scores: its weight times the learned model's doubt."""
    if not measures:
        return np.sqrt(sampling.expected(probabilities, np.linspace(0, 1, probabilities.shape[1]))[1])
    squares = np.zeros(len(keys))
    for measure, weight in zip(measures, weights, strict=True):
        credit = np.array(measure.credit, float)
        variance = sampling.expected(probabilities, credit / np.ptp(credit))[1]
        squares += np.array([weight.get(key, 0) for key in keys]) ** 2 * variance
    return np.sqrt(squares)


def _left_out(
    snapshot: Snapshot, rubric: Rubric, pair: Sequence[str], weights: list[dict[ItemId, float]]
) -> Iterator[queues.Framed]:
    """A pair's items that have no part in its difference. Other rounds alone can stand for those."""
    for key, digest in snapshot.items(rubric).digests.items() if pair else ():
        if key.run in pair and not any(key in of_measure for of_measure in weights):
            yield queues.Framed(key, digest, 0, ())


def _about(measures: list[LinearMeasure], focus: Focus) -> str:
    runs = some(focus.runs) or " against ".join(focus.pair)
    of = f" of {runs}" if runs else ""
    return f"for {some(m.name for m in measures) or 'the least sure'}{of}, seed {focus.seed}"
