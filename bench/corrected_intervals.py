"""Replay people's labels as the experts': do corrected intervals cover, and how many labels do they save?

The judge never saw the topic (see bench/unseen.py). Five runs are those at even steps of rank. "People alone" is a
simple random sample of each run's items, with Student's interval.

NIST judged some texts twice, in two runs, and did not always agree with itself. assay asks for a text once, so each
replay takes one of its labels at random, for the sample and for the true scores alike. "By its own labels" holds each
run to the labels that NIST gave in that run instead, which gives two runs with the same text two true scores.
"""

from dataclasses import replace
from itertools import product
from multiprocessing import get_context

import numpy as np
from scipy.stats import t

from assay.rubrics import load_rubric
from assay.scoring.features import term_features
from assay.scoring.stats.arrays import numbered
from assay.scoring.stats.learning import Dataset, ItemGroups
from assay.scoring.stats.prediction_powered import estimate
from bench.made_up import sampled
from bench.unseen import OVERLAP, judged
from fit.sets import ROOT

BUDGETS, ROUNDS, FEW_RUNS, REPEATS = (0.1, 0.2), 3, 5, 1000
SEED = 4242
# Each measure has its set, its judge, the field that like items share, and the credit of each label.
MEASURES = {
    "Correct": ("grade/financebench", "local", "question", (0, 0, 0, 0, 1)),
    "V_strict": ("assignment/trec-rag-2024", OVERLAP, "nugget", (0, 0, 1)),
    "SupportP": ("support/trec-rag-2024", OVERLAP, "passage", (0, 0.5, 1)),
}


def few_runs(rows, credit):
    by_run = {}
    for row in rows:
        by_run.setdefault(row["run"], []).extend([credit[row["gold"]]] if row.get("vital", True) else [])
    # The shorter half would leave a tenth of five runs with hardly a label.
    least = np.median([len(credits) for credits in by_run.values()])
    ranked = sorted(
        (run for run in by_run if len(by_run[run]) >= least), key=lambda run: (np.mean(by_run[run]), run)
    )
    chosen = {ranked[len(ranked) * (2 * step + 1) // (2 * FEW_RUNS)] for step in range(FEW_RUNS)}
    return [row for row in rows if row["run"] in chosen]


def people_alone(run, weight, labels, share, rng):
    """The mean width of the interval for a weighted mean, held to the scale."""
    widths = []
    for of_run in (np.flatnonzero(run == number) for number in np.unique(run)):
        if (count := max(round(share * len(of_run)), 2)) >= len(of_run):
            widths.append(0)
            continue
        drawn = rng.permuted(np.tile(of_run, (400, 1)), axis=1)[:, :count]
        shares = weight[drawn] / weight[drawn].mean(1, keepdims=True)
        mean = (shares * labels[drawn]).mean(1)
        spread = (shares * (labels[drawn] - mean[:, None])).std(1, ddof=1)
        half = t.ppf(0.975, count - 1) * spread * np.sqrt((1 - count / len(of_run)) / count)
        widths.append(np.mean(np.minimum(mean + half, 1) - np.maximum(mean - half, 0)))
    return np.mean(widths)


def one_label_each(gold, text, rng):
    """Give all copies of a text the label of a random one of them."""
    order = rng.permutation(len(text))
    return gold[order[np.unique(text[order], return_index=True)[1]]][text]


def replay(measure, is_few, budget):
    name, judge, kin, credit = MEASURES[measure]
    rubric, rng = load_rubric(name.partition("/")[0]), np.random.default_rng(SEED)
    credit = np.array(credit, float)
    rows = [row | {"gold": rubric.values.index(row["gold"])} for row in judged(name, judge)]
    rows = [row for row in (few_runs(rows, credit) if is_few else rows) if row.get("vital", True)]
    run, topic = (numbered(row[field] for row in rows) for field in ("run", "topic"))
    places = ItemGroups(run, topic, numbered((row["topic"], row[kin]) for row in rows))
    answer, text = numbered(zip(run, topic, strict=True)), numbered(map(rubric.digest, rows))
    gold, runs = np.array([row["gold"] for row in rows]), run.max() + 1
    weight = 1 / np.bincount(answer)[answer]
    weight /= np.bincount(run, weight)[run]
    cases = Dataset(
        np.array([row["probabilities"] for row in rows]), gold, places, term_features(rubric, rows, places)
    )

    covered, widths, own = [], [], np.bincount(run, weight * credit[gold])
    for _ in range(REPEATS):
        cases = replace(cases, given=one_label_each(gold, text, rng))
        truth = np.bincount(run, weight * credit[cases.given])
        items = sampled(
            rng, cases, credit, weight, text, [(round(budget * len(rows) / ROUNDS), weight)] * ROUNDS
        )
        found = estimate(items, runs)
        covered.append([(found.low <= each + 1e-9) & (each - 1e-9 <= found.high) for each in (truth, own)])
        widths.append(found.high - found.low)
    coverage, by_own = np.mean(covered, 0)
    shares = np.arange(0.05, 1.001, 0.01)
    alone = [people_alone(run, weight, credit[gold], share, rng) for share in shares]
    alone = np.maximum.accumulate(alone[::-1])[::-1]  # two or three labels that agree give no width at all
    return {
        "measure": measure,
        "runs": runs,
        "items": len(rows),
        "budget": budget,
        "coverage": coverage.mean(),
        "worst run": coverage.min(),
        "by its own labels": by_own.min(),
        "width": np.mean(widths),
        "people alone": np.interp(budget, shares, alone),
        "times the labels": np.interp(-np.mean(widths), -alone, shares, left=np.nan) / budget,
    }


def table(results):
    yield [name.capitalize() for name in results[0]]
    for row in results:
        yield (
            f"`{row['measure']}`",
            *(f"{row[name]:,}" for name in ("runs", "items")),
            f"{row['budget']:.0%}",
            *(f"{row[name]:.1%}" for name in ("coverage", "worst run", "by its own labels")),
            *(f"{row[name]:.3f}" for name in ("width", "people alone")),
            f"{row['times the labels']:.2f}".replace("nan", ""),
        )


def plot(results):
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 320" font-family="sans-serif" font-size="13">'
    ]
    parts.append('<rect width="760" height="320" fill="#fff"/>')

    def text(x, y, words, anchor="middle", fill="#333"):
        parts.append(f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{fill}">{words}</text>')

    for left, (runs, rows) in zip((60, 440), results.items(), strict=True):
        xs = [left + 60 + 1800 * (row["budget"] - 0.1) for row in rows]
        text(left + 150, 20, f"{runs}: width of the 95% interval of Correct")
        for tick in np.arange(0, 1.01, 0.2):
            parts.append(f'<path d="M{left} {250 - 210 * tick:.0f}h300" stroke="#ddd"/>')
            text(left - 8, 254 - 210 * tick, f"{tick:.1f}", "end")
        for name, label, colour, shift in (
            ("people alone", "people alone", "#a8480f", -10),
            ("width", "corrected", "#1b5e9b", 20),
        ):
            points = [(x, 250 - 210 * row[name]) for x, row in zip(xs, rows, strict=True)]
            line = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
            parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
            parts += [f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4" fill="{colour}"/>' for x, y in points]
            text(points[-1][0] + 25, points[-1][1] + shift - 6 * (shift < 0), label, "end", colour)
        for x, row in zip(xs, rows, strict=True):
            text(x, 272, f"{row['budget']:.0%}")
            text(x, 292, f"{row['coverage']:.1%}", fill="#1b5e9b")
        text(left - 2, 272, "labelled", "end")
        text(left - 2, 292, "covered", "end", "#1b5e9b")
    return "\n".join([*parts, "</svg>\n"])


def rows():
    """It also draws the plot."""
    for name, judge, *_ in MEASURES.values():
        judged(name, judge)  # once, rather than in every process
    with get_context("fork").Pool() as pool:
        results = pool.starmap(replay, product(MEASURES, (False, True), BUDGETS), 1)
    by_runs = {}
    for row in results:
        if row["measure"] == "Correct":
            by_runs.setdefault(f"{row['runs']} runs", []).append(row)
    (ROOT / "docs/corrected-intervals.svg").write_text(plot(by_runs))
    return table(results)
