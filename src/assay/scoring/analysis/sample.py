"""Spend a budget of experts' labels where they narrow the scores most."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from assay.data.formats.sheets import check_ending
from assay.data.snapshot import PEOPLE, Snapshot
from assay.data.store import queues
from assay.data.units import unit_of
from assay.errors import AssayError, check_runs
from assay.progress import log
from assay.records import Item, ItemId
from assay.rubrics import Rubric
from assay.scoring.analysis.sheets import write_sheet
from assay.scoring.corrected import shares_of
from assay.scoring.draws import numbered, predictions
from assay.scoring.measures import find_measure, primary_measure
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.stats import sampling
from assay.scoring.stats.intervals import Floats
from assay.wording import counted, some


class Sample(NamedTuple):
    rubric: str
    round: int
    queue: int
    drawn: int
    among: int
    sheet: Path | None

    def __str__(self) -> str:
        where = (
            f"Fill in {self.sheet}, and add it with `assay add STUDY --labels`; or"
            if self.sheet
            else "To label them,"
        )
        drawn = f"{self.drawn:,} of {counted(self.among, self.rubric + ' item')}"
        return f"Round {self.round}: drew {drawn}. {where} run `assay serve STUDY`."


class Focus(NamedTuple):
    measures: Sequence[str]
    runs: Sequence[str]
    model: str | None


def draw_sample(
    snapshot: Snapshot, rubric: Rubric, budget: int, focus: Focus, seed: int, output: Path | None
) -> Sample:
    measures, runs, by = focus
    if budget < 1 or seed < 0:
        raise AssayError("Give a budget of 1 label or more, and a seed of 0 or more.")
    if output:
        check_ending(output)
    check_runs(runs, snapshot.answering_runs)
    chosen = _measures(snapshot, rubric, measures)
    model, rounds = snapshot.model_label_set(rubric, by), queues.samples(snapshot.db, rubric.name)
    if not (items := _undrawn(snapshot, rubric, list(rounds))):
        raise AssayError(
            f"Every {rubric.name} item that can be judged is labelled or drawn. `assay status` shows them."
        )
    if model.source is None:
        log.warning(
            f"No model has judged {rubric.name}, so the draw is even. Run `assay judge` first to save labels."
        )
    keys = [item.key for item in items]
    probabilities = predictions(model, keys)
    importance = _importance(snapshot, chosen, keys, probabilities)
    chance = sampling.chances(
        importance * [not runs or key.run in runs for key in keys], min(budget, len(keys))
    )
    rng = np.random.default_rng([seed, len(rounds)])
    drawn = [items[at] for at in sampling.draw(chance, numbered((key.run, key.topic) for key in keys), rng)]
    about = f"for {some(m.name for m in chosen) or 'the least sure'}{f' of {some(runs)}' if runs else ''}, seed {seed}"
    number = queues.add_queue(
        snapshot.db,
        queues.Queue(rubric.name, "sample", model.source.name if model.source else None, about),
        in_batches(rubric, drawn, rng),
        salt=f"{seed} {rng.random()}",
    )
    frame = zip(items, chance.tolist(), probabilities.round(5).tolist(), strict=True)
    queues.add_frame(
        snapshot.db, number, (queues.Framed(item.key, item.digest, *rest) for item, *rest in frame)
    )
    if output:
        write_sheet(snapshot, rubric, [number], output)
    return Sample(rubric.name, len(rounds) + 1, number, len(drawn), len(items), output)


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


def _importance(
    snapshot: Snapshot, measures: list[LinearMeasure], keys: list[ItemId], probabilities: Floats
) -> Floats:
    """How far each item's label could move the scores: its weight times the model's doubt."""
    if not measures:
        return np.sqrt(sampling.expected(probabilities, np.linspace(0, 1, probabilities.shape[1]))[1])
    squares = np.zeros(len(keys))
    for measure in measures:
        shares, credit = shares_of(measure, snapshot), np.array(measure.credit, float)
        weights = dict(zip(shares.keys, shares.in_mean.tolist(), strict=True))
        variance = sampling.expected(probabilities, credit / np.ptp(credit))[1]
        squares += np.array([weights.get(key, 0) for key in keys]) ** 2 * variance
    return np.sqrt(squares)
