"""Replay NIST's labels as the experts: do corrected intervals cover, and how many labels do they save?

    python -m fit.fit_local_judge --rubric assignment --rubric support --out-of-fold FOLDER
    python -m bench.corrected_intervals FOLDER [--plot docs/corrected-intervals.svg]

Run the first command in a checkout of 0.1.0, whose fits give probabilities for every topic without having seen it.
Today's checker was trained on two thirds of them, and the rest leave a run too few items. The five runs are those at
even steps of rank. "People alone" is a simple random sample of each run's items, with Student's interval.
"""

import argparse
import gzip
import json
from pathlib import Path

import numpy as np
from scipy.stats import t

from assay.scoring.stats import sampling
from assay.scoring.stats.prediction_powered import Population, estimate

BUDGETS, RUNS = (0.1, 0.2, 0.4), 5
MEASURES = {"V_strict": ("assignment", "nugget", (0, 0, 1)), "SupportP": ("support", "passage", (0, 0.5, 1))}


def numbered(values):
    return np.unique(list(values), return_inverse=True)[1]


def load(gold, folder, rubric, credit):
    predicted = map(json.loads, (folder / f"{rubric}.jsonl").read_text().splitlines())
    chances = {row["id"]: row["probabilities"] for row in predicted if row["set"] == "trec-rag-2024"}
    with gzip.open(gold / rubric / "trec-rag-2024.jsonl.gz", "rt") as lines:
        rows = [
            row | {"probabilities": chances[row["id"]]}
            for row in map(json.loads, lines)
            if row["id"] in chances
        ]
    rows = [row for row in rows if row.get("vital", True)]
    by_run = {
        run: [credit[row["gold"]] for row in rows if row["run"] == run] for run in {r["run"] for r in rows}
    }
    # A tenth of fewer than 50 items would be too few labels for any interval.
    ranked = sorted(
        (run for run in by_run if len(by_run[run]) >= 50), key=lambda run: (np.mean(by_run[run]), run)
    )
    if len(ranked) < RUNS:
        raise SystemExit(f"{folder} has too few of the {rubric} items. Make it with 0.1.0: see --help.")
    chosen = {ranked[len(ranked) * (2 * step + 1) // (2 * RUNS)] for step in range(RUNS)}
    return [row for row in rows if row["run"] in chosen]


def people_alone(run, weight, labels, share, rng):
    """The mean width of the interval for a weighted mean, held to the scale."""
    widths = []
    for of_run in (np.flatnonzero(run == number) for number in range(RUNS)):
        count = min(max(round(share * len(of_run)), 2), len(of_run))
        drawn = rng.permuted(np.tile(of_run, (400, 1)), axis=1)[:, :count]
        shares = weight[drawn] / weight[drawn].mean(1, keepdims=True)
        mean = (shares * labels[drawn]).mean(1)
        spread = (shares * (labels[drawn] - mean[:, None])).std(1, ddof=1)
        half = t.ppf(0.975, count - 1) * spread * np.sqrt((1 - count / len(of_run)) / count)
        widths.append(np.mean(np.minimum(mean + half, 1) - np.maximum(mean - half, 0)))
    return np.mean(widths)


def replay(rows, shared_text, credit, repeats):
    rng, credit = np.random.default_rng(0), np.array(credit, float)
    run, topic, text = (numbered(row[name] for row in rows) for name in ("run", "topic", shared_text))
    answer = numbered(run * 1000 + topic)
    topics = np.array([len(set(topic[run == number])) for number in range(RUNS)])
    weight = 1 / np.bincount(answer)[answer] / topics[run]
    labels = credit[[row["gold"] for row in rows]]
    truth = np.bincount(run, weight * labels)
    predicted, variance = sampling.expected(np.array([row["probabilities"] for row in rows]), credit)
    shares = np.arange(0.05, 1.001, 0.01)
    alone = np.minimum.accumulate([people_alone(run, weight, labels, share, rng) for share in shares])
    for budget in BUDGETS:
        chance = sampling.chances(weight * np.sqrt(variance), round(budget * len(rows)))
        covered, widths, errors = [], [], []
        for _ in range(repeats):
            drawn = np.isin(np.arange(len(rows)), sampling.draw(chance, answer, rng))
            observed, drawn_in = np.where(drawn, labels, np.nan), np.where(drawn, 0, -1)
            items = Population(
                run,
                [topic, text],
                answer,
                weight,
                predicted,
                variance,
                observed,
                chance[None],
                drawn_in,
                (0, 1),
            )
            found = estimate(items, RUNS)
            covered.append((found.low <= truth + 1e-9) & (truth - 1e-9 <= found.high))
            widths.append(found.high - found.low)
            errors.append(np.bincount(run, weight * found.credit) - truth)
        width = np.mean(widths)
        yield {
            "budget": budget,
            "coverage": np.mean(covered),
            "worst run": np.mean(covered, 0).min(),
            "bias": np.mean(errors),
            "width": width,
            "people alone": np.interp(budget, shares, alone),
            "times the variance": (np.interp(budget, shares, alone) / width) ** 2,
            "times the labels": np.interp(-width, -alone, shares) / budget,
        }


def plot(results):
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 320" font-family="sans-serif" font-size="13">'
    ]
    parts.append('<rect width="760" height="320" fill="#fff"/>')

    def text(x, y, words, anchor="middle", fill="#333"):
        parts.append(f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{fill}">{words}</text>')

    for left, (measure, rows) in zip((60, 440), results.items(), strict=True):
        xs = [left + 30 + 800 * (row["budget"] - 0.1) for row in rows]
        text(left + 150, 20, f"{measure}: mean width of the 95% interval")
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gold", type=Path, default="../shared/data/gold")
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    results = {}
    for measure, (rubric, shared_text, credit) in MEASURES.items():
        rows = load(options.gold, options.folder, rubric, credit)
        results[measure] = list(replay(rows, shared_text, credit, options.repeats))
        for row in results[measure]:
            print(
                f"{measure} ({len(rows)} items):",
                ", ".join(f"{name} {value:.3f}" for name, value in row.items()),
            )
    if options.plot:
        options.plot.write_text(plot(results))
