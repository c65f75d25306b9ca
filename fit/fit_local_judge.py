"""Fit the local judge's numbers to people's labels, and print figures cross-validated by topic.

    python -m fit.fit_local_judge [GOLD] [--rubric NAME]... [--write] [--out-of-fold FOLDER]

GOLD holds RUBRIC/SET.jsonl.gz, whose rows have `id`, `topic`, the rubric's fields and `gold`.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from assay.judges.local.calibration import Calibration, Regression, fitted, passing
from assay.judges.local.features import Method
from assay.judges.local.judge import known_rubrics, method_of
from assay.rubrics import load_rubric
from assay.scoring.stats.agreement import tau
from fit.gold import WRITTEN, Row, load
from fit.sets import GOLD, NOT_FOR_THE_CHECKER, is_held_out, is_test_only

ROOT = Path(__file__).resolve().parents[1]
FITTED = ROOT / "src/assay/judges/local/fitted.json"
RUBRICS = tuple(fitted())
MOST_FOLDS = 12
STRENGTH = 0.1  # the variance of the weights' prior, on standardised signals
WEIGHTS = {WRITTEN: 4, "damaged copies": 4}  # few, but the only rows with every grade in many fields
MOST_OF_A_SET = 1500  # rows; a larger set weighs no more than this
WORDING_SHARE = 0.6  # of the cheap signals' weights, which they keep beside the checker
NOT_FITTED_ON = ("expertqa",)  # its experts pass three claims in four, nearly whatever the passage says
MOST_OF_A_TOPIC = 60  # a topic has one assessor, whose further labels tell mostly of that person
CUTS = np.arange(0.35, 0.605, 0.01)


def regress(rows: list[Row], labels: int, fixed: dict[str, list[float]]) -> Regression:
    """Softmax regression that makes each row's possible labels likely, among those that a rule leaves open."""
    names = sorted({name for row in rows for name in row.features.signals} - fixed.keys())
    offsets = np.array([[row.features.signals.get(name, 0) for name in fixed] for row in rows]) @ np.reshape(
        list(fixed.values()), (-1, labels)
    )
    signals = np.array([[row.features.signals.get(name, 0) for name in names] for row in rows])
    mean, spread = signals.mean(0), signals.std(0) + 1e-9
    design = np.c_[np.ones(len(rows)), (signals - mean) / spread]
    every_label = range(labels)
    allowed = np.array([[at in (row.features.ruled or every_label) for at in every_label] for row in rows])
    right = allowed & np.array([[at in row.gold for at in every_label] for row in rows])
    counts = _counts(rows) * right.any(1)
    right |= ~right.any(1, keepdims=True)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, labels)
        every, some = (np.where(mask, offsets + design @ weights, -np.inf) for mask in (allowed, right))
        gradient = design.T @ (counts[:, None] * (softmax(every, 1) - softmax(some, 1)))
        gradient[1:] += weights[1:] / STRENGTH
        penalty = (weights[1:] ** 2).sum() / (2 * STRENGTH)
        return counts @ (logsumexp(every, 1) - logsumexp(some, 1)) + penalty, gradient.ravel()

    found = minimize(loss, np.zeros(design.shape[1] * labels), jac=True, method="L-BFGS-B", tol=1e-8).x
    bias, weights = found[:labels], found[labels:].reshape(-1, labels) / spread[:, None]
    by_name = dict(zip(names, weights.round(4).tolist(), strict=True))
    return Regression((bias - mean @ weights).round(4).tolist(), fixed | by_name)


def _counts(rows: list[Row]) -> np.ndarray:
    """How much each row weighs."""
    of_topic, of_set = Counter((row.set, row.topic) for row in rows), Counter[str]()
    counts = [min(MOST_OF_A_TOPIC / of_topic[row.set, row.topic], 1) for row in rows]
    for row, count in zip(rows, counts, strict=True):
        of_set[row.set] += count
    return np.array(counts) * [WEIGHTS.get(row.set, min(MOST_OF_A_SET / of_set[row.set], 1)) for row in rows]


def fit(method: Method, labels: int, rows: list[Row]) -> Calibration:
    rows = [row for row in rows if row.features and (row.features.signals or row.closer)]
    first, second, kept = regress(rows, labels, {}), None, {}
    if any(row.is_seen for row in rows):
        # Few topics are left for the second stage, and weights that were free would follow their assessors.
        kept = {
            name: (WORDING_SHARE * np.array(row)).round(4).tolist() for name, row in first.weights.items()
        }
        rows = [row for row in rows if not row.is_seen]
    features = [row.features for row in rows]
    if method.look_closer:
        passed = [rows[at] for at in passing(first, features, method)]
        read = [row._replace(features=row.closer) for row in passed if row.closer.signals]
        second = regress(read, labels, kept)
    weighed = Calibration(0.5, first, second).weigh(features, _as_read(method, rows))
    cut = best_cut(np.array([chances[method.yes :].sum() for _, chances in weighed]))
    return Calibration(cut, first, second)


def _as_read(method: Method, rows: list[Row]) -> Method:
    """With what the models have already made of these rows."""
    closer = {id(row.features): row.closer for row in rows}
    return method._replace(
        look_closer=method.look_closer and (lambda some: [closer[id(one)] for one in some])
    )


def best_cut(chance: np.ndarray) -> float:
    """The cut with the best kappa if the chances are right. The labels' own best cut is far noisier."""

    def expected_kappa(cut: float) -> float:
        said = chance >= cut
        by_luck = said.mean() * chance.mean() + (1 - said.mean()) * (1 - chance.mean())
        return (np.where(said, chance, 1 - chance).mean() - by_luck) / (1 - by_luck)

    return round(float(max(CUTS, key=expected_kappa)), 2)


def predict(calibration: Calibration, rows: list[Row], method: Method) -> dict:
    """(position of the label, chances) by (set, id). A row with no text gets the lowest label."""
    judged = [row for row in rows if row.features]
    weighed = calibration.weigh([row.features for row in judged], _as_read(method, judged))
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


def fit_and_check(method: Method, labels: int, rows: list[Row]) -> tuple[Calibration, dict]:
    """The numbers fitted on all topics, and for every unseen row a prediction from numbers that never saw its topic."""
    usable = [row for row in rows if not is_test_only(row.set) and row.set not in NOT_FITTED_ON]
    unseen = [row for row in rows if not row.is_seen]
    topics = sorted({(row.set, row.topic) for row in usable if not row.is_seen})
    fold = {topic: number % MOST_FOLDS for number, (_, topic) in enumerate(topics)}
    calibration = fit(method, labels, usable)
    predicted = predict(calibration, [row for row in unseen if row.topic not in fold], method)
    for number in set(fold.values()):
        others = fit(method, labels, [row for row in usable if fold.get(row.topic) != number])
        predicted |= predict(others, [row for row in unseen if fold.get(row.topic) == number], method)
    return calibration, predicted


class Fitted(NamedTuple):
    calibrations: dict[str, Calibration]  # by judge
    figures: list[tuple[str, str, int, dict[str, float]]]  # for each set and judge, with the count of items
    out_of_fold: list[dict]  # the default judge's


def cross_validated(gold: Path, name: str) -> Fitted:
    rubric, found, default = load_rubric(name), Fitted({}, [], []), method_of(name)
    rows = load(gold, rubric, default)
    differing = [judge for judge in ("local:large", "local:fast") if method_of(name, judge) != default]
    for judge in (*differing, "local"):
        method = method_of(name, judge)
        own_rows = load(gold, rubric, method) if judge == "local:large" else rows
        found.calibrations[judge], predicted = fit_and_check(method, len(rubric.values), own_rows)
        for set_name in sorted({row.set for row in rows} - {"mirrored"}):
            of_set = [row for row in rows if row.set == set_name and not row.is_seen]
            if f"{name}/{set_name}" in NOT_FOR_THE_CHECKER:  # so that every set is reported on the same third
                of_set = [row for row in of_set if is_held_out(row.topic)]
            found.figures.append((set_name, judge, len(of_set), figures(of_set, predicted, default.yes)))
    for row in (row for row in rows if not row.is_seen):
        position, chances = predicted[row.key]
        line = {"set": row.set, "id": row.id, "topic": row.topic, "label": rubric.values[position]}
        found.out_of_fold.append(line | {"probabilities": chances.round(5).tolist()})
    return found


def write_numbers(rubric: str, calibrations: dict[str, Calibration]) -> None:
    numbers = json.loads(FITTED.read_bytes())
    numbers[rubric] = numbers.get(rubric, {}) | msgspec.to_builtins(calibrations)
    text = json.dumps(numbers, indent=2, sort_keys=True)
    FITTED.write_text(re.sub(r"\[[^\]]*\]", lambda row: json.dumps(json.loads(row[0])), text) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gold", nargs="?", type=Path, default=GOLD)
    parser.add_argument(
        "--rubric", action="append", choices=known_rubrics(), help="default: all that are fitted"
    )
    parser.add_argument("--write", action="store_true", help="replace the numbers in the package")
    parser.add_argument("--out-of-fold", type=Path, metavar="FOLDER", help="write FOLDER/RUBRIC.jsonl")
    args = parser.parse_args()

    for name in args.rubric or RUBRICS:
        found = cross_validated(args.gold, name)
        if args.write:
            write_numbers(name, found.calibrations)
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


if __name__ == "__main__":
    main()
