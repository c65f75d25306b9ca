"""Spend a budget of experts' labels where they narrow the scores most."""

from collections.abc import Iterator, Sequence
from itertools import compress, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from assay.data.formats.sheets import check_ending
from assay.data.snapshot import Snapshot
from assay.data.store import queues
from assay.data.store.queues import Focus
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


class _Undrawn(NamedTuple):
    items: list[Item]  # whose text is neither labelled nor drawn; by run and topic, and without their fields
    unreached: set[ItemId]  # that no round has had
    steered: set[str]  # as in `Draws`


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
        check_paired(snapshot, focus.pair, "Name each with --run instead.")
    model, rounds = snapshot.model_label_set(rubric, focus.model), queues.samples(snapshot.db, rubric.name)
    items, unreached, steered = _undrawn(snapshot, rubric)
    weights = [_weights(snapshot, measure, focus.pair, steered) for measure in chosen]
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
    importance = _importance(chosen, weights, keys, predict_human_labels(snapshot, model).of(keys))
    importance *= [not focus.runs or key.run in focus.runs for key in keys]
    # Text that came since the earlier rounds has their labels to catch up on.
    earlier = sum(len(queues.tasks_in(snapshot.db, queue)) for queue in rounds)
    importance *= [1 + earlier / budget if key in unreached else 1 for key in keys]
    rng = np.random.default_rng([focus.seed, len(rounds)])
    texts, runs = numbered(item.digest for item in items), numbered(key.run for key in keys)
    answers = numbered((key.run, key.topic) for key in keys)
    asked, chance, positions = sampling.draw_texts(importance, texts, runs, answers, budget, rng)
    items, drawn = [items[at] for at in asked], [items[at] for at in positions]
    name = model.source.name if model.source else None
    queue = queues.Queue(
        rubric.name, "sample", name, _about(chosen, focus), focus=focus, more_rounds=more_rounds
    )
    number = queues.add_queue(
        snapshot.db, queue, in_batches(rubric, drawn, rng), salt=f"{focus.seed} {rng.random()}"
    )
    probabilities = (
        judge_probabilities(base_labels(snapshot, model), [item.key for item in items]).round(5).tolist()
    )
    frame = zip(items, chance.tolist(), probabilities, strict=True)
    queues.add_frame(
        snapshot.db, number, (queues.FrameItem(item.key, item.digest, *rest) for item, *rest in frame)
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


def _undrawn(snapshot: Snapshot, rubric: Rubric) -> _Undrawn:
    items, people = snapshot.items(rubric), snapshot.people_by_text(rubric)
    keys = sorted(items.judgeable(), key=lambda key: (key.run, key))
    draws = draws_of(snapshot, rubric, keys)
    unreached = set(compress(keys, draws.inclusion.sum(0) == 0))
    # An item that is set aside after a round stays in the later ones, or they could not speak for its run.
    asked = people.values.keys() | (people.given.keys() & unreached) | set(compress(keys, draws.round >= 0))
    repeats = unit_of(rubric).repeats(items.digests, asked)
    left = (key for key in keys if key not in asked and key not in repeats)
    return _Undrawn([Item(key, {}, items.digests[key]) for key in left], unreached, draws.steered)


def _weights(
    snapshot: Snapshot, measure: LinearMeasure, pair: Sequence[str], steered: set[str]
) -> dict[ItemId, float]:
    """Of the items in their runs' scores; or in the difference of a pair, where text that both have cancels."""
    shares = item_weights(measure, snapshot)
    keys, weights = shares.keys, shares.in_mean
    if pair:
        texts = shares.texts(snapshot.items(snapshot.rubric(measure.rubric)), steered)
        at, weights = shares.in_common([shares.grid.runs.index(run) for run in pair])
        keys = [keys[n] for n in at]
        weights = unshared_weights(
            weights, np.array([pair.index(key.run) for key in keys], np.int64), texts[at]
        )
    return {key: weight for key, weight in zip(keys, weights.tolist(), strict=True) if weight}


def _importance(
    measures: list[LinearMeasure],
    weights: list[dict[ItemId, float]],
    keys: list[ItemId],
    probabilities: Floats,
) -> Floats:
    """How far each item's label could move the scores: its weight times the learned model's doubt."""
    if not measures:
        return np.sqrt(sampling.credit_moments(probabilities, np.linspace(0, 1, probabilities.shape[1]))[1])
    squares = np.zeros(len(keys))
    for measure, weight in zip(measures, weights, strict=True):
        credit = np.array(measure.credit, float)
        variance = sampling.credit_moments(probabilities, credit / np.ptp(credit))[1]
        squares += np.array([weight.get(key, 0) for key in keys]) ** 2 * variance
    return np.sqrt(squares)


def _left_out(
    snapshot: Snapshot, rubric: Rubric, pair: Sequence[str], weights: list[dict[ItemId, float]]
) -> Iterator[queues.FrameItem]:
    """A pair's items whose text has no part in its difference. Other rounds alone can stand for those."""
    digests = snapshot.items(rubric).digests if pair else {}
    at_stake = {digests[key] for of_measure in weights for key in of_measure} if pair else set()
    for key, digest in digests.items():
        if key.run in pair and digest not in at_stake:
            yield queues.FrameItem(key, digest, 0, ())


def _about(measures: list[LinearMeasure], focus: Focus) -> str:
    runs = some(focus.runs) or " against ".join(focus.pair)
    of = f" of {runs}" if runs else ""
    return f"for {some(m.name for m in measures) or 'the least sure'}{of}, seed {focus.seed}"
