"""Fit the local judge's numbers to people's labels, and print figures cross-validated by topic.

    python -m fit.fit_local_judge [GOLD] [--rubric NAME]... [--write] [--out-of-fold FOLDER]

GOLD holds RUBRIC/SET.jsonl.gz, whose rows have `id`, `topic`, the rubric's fields and `gold`.
"""

import argparse
import json
import re
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from assay.judges.local.calibration import Calibration, Regression, fitted, look_closer
from assay.judges.local.features import Method
from assay.judges.local.judge import known_rubrics, method_of
from assay.rubrics import load_rubric
from assay.scoring.stats.agreement import tau
from fit.gold import WRITTEN, CachedEntailment, Row, load

ROOT = Path(__file__).resolve().parents[1]
FITTED = ROOT / "src/assay/judges/local/fitted.json"
HELD_OUT = {"realsumm"}  # sets that are checked, and never fitted on
RUBRICS = tuple(fitted())
MOST_FOLDS = 12
STRENGTH = 0.1  # the variance of the weights' prior, on standardised signals
WEIGHTS = {WRITTEN: 4, "damaged copies": 4}  # few, but the only rows with every grade in many fields
CUTS = np.arange(0.35, 0.605, 0.01)


def regress(rows: list[Row], labels: int) -> Regression:
    """Softmax regression that makes each row's possible labels likely, among those that a rule leaves open."""
    names = sorted({name for row in rows for name in row.features.signals})
    signals = np.array([[row.features.signals.get(name, 0) for name in names] for row in rows])
    mean, spread = signals.mean(0), signals.std(0) + 1e-9
    design = np.c_[np.ones(len(rows)), (signals - mean) / spread]
    allowed = np.array([np.isin(range(labels), row.features.ruled or range(labels)) for row in rows])
    right = allowed & np.array([np.isin(range(labels), row.gold) for row in rows])
    counts = np.array([WEIGHTS.get(row.set, 1) for row in rows]) * right.any(1)
    right |= ~right.any(1, keepdims=True)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, labels)
        every, some = (np.where(mask, design @ weights, -np.inf) for mask in (allowed, right))
        gradient = design.T @ (counts[:, None] * (softmax(every, 1) - softmax(some, 1)))
        gradient[1:] += weights[1:] / STRENGTH
        penalty = (weights[1:] ** 2).sum() / (2 * STRENGTH)
        return counts @ (logsumexp(every, 1) - logsumexp(some, 1)) + penalty, gradient.ravel()

    found = minimize(loss, np.zeros(design.shape[1] * labels), jac=True, method="L-BFGS-B", tol=1e-8).x
    bias, weights = found[:labels], found[labels:].reshape(-1, labels) / spread[:, None]
    return Regression(
        (bias - mean @ weights).round(4).tolist(), dict(zip(names, weights.round(4).tolist(), strict=True))
    )


def fit(rubric: str, rows: list[Row], entailment: CachedEntailment | None) -> Calibration:
    method, labels = method_of(rubric), len(load_rubric(rubric).values)
    rows = [row for row in rows if row.features and row.features.signals]
    features = [row.features for row in rows]
    first = regress(rows, labels)
    closer = look_closer(first, features, method, entailment) if entailment else {}
    second = (
        regress([rows[at]._replace(features=more) for at, more in closer.items()], labels) if closer else None
    )
    weighed = Calibration(0.5, first, second).weigh(features, method, entailment)
    cut = best_cut(np.array([chances[method.yes :].sum() for _, chances in weighed]))
    return Calibration(cut, first, second)


def best_cut(chance: np.ndarray) -> float:
    """The cut with the best kappa if the chances are right. The labels' own best cut is far noisier."""

    def expected_kappa(cut: float) -> float:
        said = chance >= cut
        by_luck = said.mean() * chance.mean() + (1 - said.mean()) * (1 - chance.mean())
        return (np.where(said, chance, 1 - chance).mean() - by_luck) / (1 - by_luck)

    return round(float(max(CUTS, key=expected_kappa)), 2)


def predict(calibration: Calibration, rows: list[Row], method: Method, entailment: CachedEntailment) -> dict:
    """(position of the label, chances) by (set, id). A row with no text gets the lowest label."""
    judged = [row for row in rows if row.features]
    weighed = calibration.weigh([row.features for row in judged], method, entailment)
    return {row.key: (0, np.eye(len(calibration.first.bias))[0]) for row in rows} | {
        row.key: (calibration.position(chances, method), chances)
        for row, (_, chances) in zip(judged, weighed, strict=True)
    }


def figures(rows: list[Row], predicted: dict, yes: int) -> dict[str, float]:
    gold = np.array([row.gold[-1] for row in rows])
    labels = np.array([predicted[row.key][0] for row in rows])
    chance, truth = np.array([predicted[row.key][1][yes:].sum() for row in rows]), gold >= yes
    bins = np.minimum((chance * 10).astype(int), 9)
    values = {
        "kappa2": cohen_kappa_score(truth, labels >= yes),
        "auc": roc_auc_score(truth, chance),
        "ece": np.abs(np.bincount(bins, truth - chance)).sum() / len(rows),
    }
    if all(len(row.gold) == 1 for row in rows):
        values |= {"exact": np.mean(gold == labels), "kappa": cohen_kappa_score(gold, labels)}
    if len({row.run for row in rows}) >= 20:
        values["tau_topic"] = tau_within_topics(rows, truth, labels >= yes)
    return values


def tau_within_topics(rows: list[Row], truth: np.ndarray, said: np.ndarray) -> float:
    cells: dict[str, dict[str, list]] = {}
    for row, *both in zip(rows, truth, said, strict=True):
        if row.run:
            cells.setdefault(row.topic, {}).setdefault(row.run, []).append(both)
    means = [np.array([np.mean(pairs, 0) for pairs in runs.values()]).T for runs in cells.values()]
    return np.mean([np.nan_to_num(tau(*both)) for both in means if np.ptp(both[0])])


def fit_and_check(
    rubric: str, rows: list[Row], entailment: CachedEntailment | None
) -> tuple[Calibration, dict]:
    """The scale fitted on all topics, and for every row a prediction from a scale that never saw its topic."""
    usable = [row for row in rows if row.set not in HELD_OUT]
    fold = {topic: n % MOST_FOLDS for n, topic in enumerate(sorted({row.topic for row in usable}))}
    calibration, method = fit(rubric, usable, entailment), method_of(rubric)
    predicted = predict(calibration, [row for row in rows if row.set in HELD_OUT], method, entailment)
    for number in set(fold.values()):
        others = fit(rubric, [row for row in usable if fold[row.topic] != number], entailment)
        predicted |= predict(others, [row for row in usable if fold[row.topic] == number], method, entailment)
    return calibration, predicted


class Fitted(NamedTuple):
    calibrations: dict[str, Calibration]  # by judge
    figures: list[tuple[str, str, int, dict[str, float]]]  # for each set and judge, with the count of items
    out_of_fold: list[dict]  # the default judge's


def cross_validated(gold: Path, name: str, entailment: CachedEntailment) -> Fitted:
    rubric = load_rubric(name)
    rows, found = load(gold, rubric, method_of(name)), Fitted({}, [], [])
    judges = {}  # those that differ from the default, which comes last
    if (large := method_of(name, "local:large")) != method_of(name):
        judges["local:large"] = load(gold, rubric, large), entailment
    if any(row.features and row.features.pairs for row in rows):
        judges["local:fast"] = rows, None
    for judge, basis in (judges | {"local": (rows, entailment)}).items():
        found.calibrations[judge], predicted = fit_and_check(name, *basis)
        for set_name in sorted({row.set for row in rows} - {"mirrored"}):
            of_set = [row for row in rows if row.set == set_name]
            found.figures.append(
                (set_name, judge, len(of_set), figures(of_set, predicted, method_of(name).yes))
            )
    for row in (row for row in rows if row.set not in HELD_OUT):
        position, chances = predicted[row.key]
        line = {"set": row.set, "id": row.id, "topic": row.topic, "label": rubric.values[position]}
        found.out_of_fold.append(line | {"probabilities": chances.round(5).tolist()})
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gold", nargs="?", type=Path, default=ROOT.parent / "shared/data/gold")
    parser.add_argument(
        "--rubric", action="append", choices=known_rubrics(), help="default: all that are fitted"
    )
    parser.add_argument("--write", action="store_true", help="replace the numbers in the package")
    parser.add_argument("--out-of-fold", type=Path, metavar="FOLDER", help="write FOLDER/RUBRIC.jsonl")
    args = parser.parse_args()

    numbers, entailment = json.loads(FITTED.read_bytes()), CachedEntailment()
    for name in args.rubric or RUBRICS:
        found = cross_validated(args.gold, name, entailment)
        numbers[name] = msgspec.to_builtins(found.calibrations)
        for set_name, judge, count, values in found.figures:
            print(
                f"{name + '/' + set_name:34} {judge:11} n={count}",
                *(f"{k}={v:.3f}" for k, v in values.items()),
                flush=True,
            )
        if args.out_of_fold:
            args.out_of_fold.mkdir(parents=True, exist_ok=True)
            (args.out_of_fold / f"{name}.jsonl").write_text(
                "".join(json.dumps(row) + "\n" for row in found.out_of_fold)
            )
    if args.write:
        text = json.dumps(numbers, indent=2, sort_keys=True)
        FITTED.write_text(re.sub(r"\[[^\]]*\]", lambda row: json.dumps(json.loads(row[0])), text) + "\n")


if __name__ == "__main__":
    main()
