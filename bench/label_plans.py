"""Label what `assay plan` asks for, and then everything: is the goal reached?"""

from itertools import product
from multiprocessing import Pool

import numpy as np

from assay.scoring.analysis.comparison import compare
from assay.scoring.analysis.plan import estimate_needs
from bench import made_up

REPEATS = 100
GOALS = ("width", "width for these topics", "pair", "pair for these topics")


def trial(rng, goal, topics, items, rate):
    """Return whether the goal is met with the labels asked for (None for a dash), and with all.

    People have labelled a fifth of the items. A width is to fall by up to two thirds. A goal that is met already
    gives None.
    """
    seed, these_topics = rng.integers(2**31), goal.endswith("these topics")
    rates = [rate, rate - min(1.5 / (topics * items) ** 0.5, 0.45)] if goal.startswith("pair") else [rate]
    size = len(rates) * topics * items

    def labelled(more):
        again = np.random.default_rng(seed)
        return made_up.corrected(again, rates, topics, items, "fair", max(size // 5, 6), more=more)[0]

    def width_of(grid):
        score = next(grid.mean_scores(these_topics=these_topics))
        return score.high - score.low

    def is_met(grid):
        if goal.startswith("pair"):
            return bool(compare(grid, these_topics=these_topics).pairs[0].better)
        return width_of(grid) <= width

    grid = labelled(0)
    width = width_of(grid) * rng.uniform(1 / 3, 1)
    aim = (None, ("0", "1")) if goal.startswith("pair") else (width, None)
    if is_met(grid):
        return None
    more = estimate_needs(grid, [], *aim)[these_topics].more_labels
    return more and is_met(labelled(more)), is_met(labelled(size))


def promises(goal, topics, items, rate, repeats=REPEATS):
    """Return the trials in which the plan asked for labels, and those in which it did not."""
    rng = np.random.default_rng(0)
    trials = [found for _ in range(repeats) if (found := trial(rng, goal, topics, items, rate))]
    return [both for both in trials if both[0] is not None], [met for asked, met in trials if asked is None]


def rows():
    yield (
        "Goal",
        "Topics",
        "Plans of labels",
        "Met with those",
        "Met with all",
        "Dashes",
        "Met with all even so",
    )
    with Pool() as pool:
        for goal, topics in product(GOALS, (10, 50)):
            found = pool.starmap(promises, product([goal], [topics], (1, 5), (0.5, 0.9)))
            asked, dashes = ([trial for cell in found for trial in cell[side]] for side in (0, 1))
            shares = (
                f"{np.mean(met):.0%}" if met else "" for met in ([a for a, _ in asked], [b for _, b in asked])
            )
            yield goal, topics, len(asked), *shares, len(dashes), f"{np.mean(dashes):.0%}" if dashes else ""
