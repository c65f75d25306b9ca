"""Fit the local judge's calibrations, and print their agreement with the labels, cross-validated by topic.

    python -m fit.calibrate [NAME]... [--judge J]... [--write]

The verifier was trained on all the human-labelled sets that may be used for fitting, so it is overconfident on them.
Its features on those sets are first shuffled just enough to lower its AUC to what it reached on held-out topics.
"""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from importlib import import_module
from random import Random
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.stats import norm, rankdata
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from assay.judges.local.calibration import Calibration, Features, calibrations
from assay.judges.local.profiles import JudgeProfile
from assay.judges.local.rubrics import grade, hallucination
from fit import drafting
from fit.regression import THRESHOLDS, fit
from fit.remembered import cached_profile
from fit.rows import ROWS
from fit.sets import ROOT
from fit.unseen import controlled

CALIBRATIONS = ROOT / "src/assay/judges/local/calibrations.json"
FOLDS, SHUFFLES = 5, 4
LONG_ANSWERS, ANSWERS_JOINED = 160, 4  # each long answer is made of this many written ones
SET_WEIGHT = (
    300  # in rows: the weight of each human-labelled set, whatever its size, if the task uses the verifier
)
MAX_SET_WEIGHT = 1500  # in rows, if it does not


class Task(NamedTuple):
    classes: int
    first_positive: int
    has_verifier: bool = True
    miss_rate: float = 0  # if given, the threshold is set to miss this fraction of the positive rows
    written_weight: float = 1  # the model-written sets' total weight, relative to the human-labelled sets'
    limits: tuple[float, float] | None = None  # the target rates of false positives and false negatives


TASKS = {
    # RAGTruth's annotators let small errors pass, so the written cases weigh more.
    "hallucination": Task(2, 1, written_weight=4, limits=(0.1, 0.1)),
    "support": Task(3, 2, written_weight=0.4),
    "assignment": Task(3, 2, written_weight=0.4),
    "grade": Task(3, 2, limits=(0.08, 0.06)),
    "closeness": Task(3, 2, has_verifier=False),
    "declining": Task(2, 1),
    "conflict": Task(2, 1),
    "statement": Task(2, 1),
    "answerable": Task(2, 1, miss_rate=0.03),  # a topic that is called unanswerable is not scored
    "relevance": Task(4, 2, has_verifier=False),
    "preference": Task(3, 2, has_verifier=False),
    "fluency": Task(5, 3, has_verifier=False),
}
VERIFIER_FEATURES = ("worst", "typical", "full", "partial", "none", "contradicted", "some_items", "not_only")
# The large and the base verifier's AUC on the topics that were held out from their training.
UNSEEN_AUC = {
    "assignment/trec-rag-2024": (0.92, 0.91),
    "support/trec-rag-2024": (0.83, 0.84),
    "support/factcheck": (0.88, 0.85),
    "hallucination/ragtruth-qa": (0.89, 0.87),
    "hallucination/ragtruth-summary": (0.87, 0.79),
    "hallucination/ragtruth-data2txt": (0.87, 0.85),
    "grade/nq301": (0.85, 0.85),
    "grade/beetle": (0.89, 0.84),
    "grade/saf": (0.76, 0.87),
}


class Row(NamedTuple):
    set: str
    topic: str
    features: Features
    classes: list[int]


def features_of(name: str, profile: JudgeProfile, items: list[dict]) -> list[Features]:
    """Return each item's features. They are empty for an item whose label is computed and not predicted."""
    if name == "closeness":
        return [grade.closeness(profile, item, item["references"][0], item["answer"]) for item in items]
    examined = import_module(f"assay.judges.local.rubrics.{name}").examine(profile, items)
    if name == "relevance":
        return [features for features, _ in examined]
    if name == "hallucination":
        return list(map(hallucination.answer_features, examined))
    return [one if isinstance(one, dict) else getattr(one, "features", {}) for one in examined]


def rows_for(name: str, profile: JudgeProfile) -> list[Row]:
    if name in ("statement", "answerable"):
        return [Row(*row) for row in drafting.labelled(name, profile, labeller=cached_profile("local"))]
    rows = list(long_answers(profile)) if name == "hallucination" else []
    for set_name, items in ROWS[name]().items():
        examined = zip(items, features_of(name, profile, items), strict=True)
        new = [
            Row(set_name, item["topic"], features, item["classes"]) for item, features in examined if features
        ]
        aucs = UNSEEN_AUC.get(f"{name}/{set_name}")
        rows += as_if_unseen(new, aucs[profile.names[0] == "base"], TASKS[name]) if aucs else new
    return rows


def long_answers(profile: JudgeProfile) -> Iterator[Row]:
    """Yield long answers that are joined from short ones, half with one fault, so that length predicts nothing."""
    items, random = ROWS["hallucination"]()["written"], Random(0)
    examined = list(zip(items, hallucination.examine(profile, items), strict=True))
    faithful, faulty = ([its for item, its in examined if item["classes"] == [label]] for label in (0, 1))
    for number in range(LONG_ANSWERS):
        faults = number % 2
        parts = random.sample(faithful, ANSWERS_JOINED - faults) + random.sample(faulty, faults)
        features = hallucination.answer_features([sentence for part in parts for sentence in part])
        yield Row("written", f"long answer {number}", features, [faults])


def as_if_unseen(rows: list[Row], auc: float, task: Task) -> list[Row]:
    """Return copies of the rows, with verifier features swapped between rows of similar rank until the AUC is `auc`."""
    scores = np.array([row.features.get("worst", row.features.get("full")) for row in rows])
    truth = np.tile([min(row.classes) >= task.first_positive for row in rows], SHUFFLES)
    normal = norm.ppf(rankdata(scores) / (len(rows) + 1))
    noise = np.random.default_rng(0).standard_normal((SHUFFLES, len(rows)))
    for spread in np.arange(0, 3, 0.02):
        donors = scores.argsort()[(normal + spread * noise).argsort().argsort()].ravel()
        if roc_auc_score(truth, scores[donors]) <= auc:
            break
    return [
        row._replace(features={**row.features, **_verifier_features(rows[donor])})
        for row, donor in zip(rows * SHUFFLES, donors, strict=True)
    ]


def _verifier_features(row: Row) -> Features:
    return {name: row.features[name] for name in VERIFIER_FEATURES if name in row.features}


def without(rows: list[Row], is_left_out: Callable[[str], bool]) -> list[Row]:
    return [
        row._replace(features={n: v for n, v in row.features.items() if not is_left_out(n)}) for row in rows
    ]


def fitted(rows: list[Row], task: Task) -> Calibration:
    sets, at, sizes = np.unique([row.set for row in rows], return_inverse=True, return_counts=True)
    is_written = np.char.startswith(sets, "written")
    if task.has_verifier:
        written_weight = task.written_weight * max((~is_written).sum() / is_written.sum(), 1)
        weights = (SET_WEIGHT * np.where(is_written, written_weight, 1) / sizes)[at]
    else:
        weights = np.minimum(MAX_SET_WEIGHT / sizes, 1)[at]
    possible = np.array([[n in row.classes for n in range(task.classes)] for row in rows])
    calibration = fit([row.features for row in rows], possible, weights, task.first_positive)
    if not task.miss_rate:
        return calibration
    positives = [calibration.probabilities(row.features)[1] for row in rows if row.classes == [1]]
    return replace(calibration, threshold=round(float(np.quantile(positives, task.miss_rate)), 2))


def with_threshold_from_studies(name: str, limits: tuple[float, float]) -> Calibration:
    """Refit only the threshold, on the studies whose truth is known, to keep both error rates within their limits."""
    items = controlled(name)
    truth = np.array([item["is_positive"] for item in items])
    labels = import_module(f"assay.judges.local.rubrics.{name}").label(cached_profile("local"), items)
    positive = np.array([label.probabilities[-1] for label in labels])

    def excess(threshold: float) -> tuple[int, float]:
        predicted = positive >= threshold
        ratios = np.divide([predicted[~truth].mean(), (~predicted[truth]).mean()], limits)
        return (ratios > 1).sum(), ratios.max()

    return replace(calibrations()[name]["large"], threshold=float(min(THRESHOLDS.round(2), key=excess)))


def cross_validated(rows: list[Row], task: Task) -> Iterator[tuple[str, float, float]]:
    """Yield each set's name, binary kappa and AUC, from calibrations that were not fitted on the row's topic."""
    folds = np.unique([row.topic for row in rows], return_inverse=True)[1] % FOLDS
    by_fold = [
        fitted([r for r, its in zip(rows, folds, strict=True) if its != n], task) for n in range(FOLDS)
    ]
    positive = np.array(
        [
            sum(by_fold[n].probabilities(r.features)[task.first_positive :])
            for r, n in zip(rows, folds, strict=True)
        ]
    )
    predicted = positive >= np.array([calibration.threshold for calibration in by_fold])[folds]
    truth = np.array([min(row.classes) >= task.first_positive for row in rows])
    for name in dict.fromkeys(row.set for row in rows):
        in_set = np.array([row.set == name for row in rows])
        if truth[in_set].any() and not truth[in_set].all():
            yield (
                name,
                cohen_kappa_score(truth[in_set], predicted[in_set]),
                roc_auc_score(truth[in_set], positive[in_set]),
            )


def calibrations_of(name: str, judges: list[str]) -> Iterator[tuple[str, list[Row]]]:
    """Yield the rows for each profile's calibration, by the profile's name in calibrations.json."""
    if not TASKS[name].has_verifier:
        english = cached_profile("local")
        yield "all", [row for row in rows_for(name, english) if "other languages" not in row.set]
        if name in ("relevance", "closeness"):
            yield (
                "other languages",
                _for_other_languages(rows_for(name, english.multilingual()._replace(is_english=True))),
            )
        return
    for profile in map(cached_profile, judges):
        rows = rows_for(name, profile)
        yield profile.names[0], rows
        if name in ("hallucination", "support", "assignment", "grade"):
            yield f"{profile.names[0]}, other languages", _for_other_languages(rows)


def _for_other_languages(rows: list[Row]) -> list[Row]:
    """Drop the word-overlap features, whose weights are for English and which mean nothing across two languages."""
    return without(rows, lambda feature: "overlap" in feature or feature == "shares_term")


def write(name: str, profile: str, calibration: Calibration) -> None:
    numbers = json.loads(CALIBRATIONS.read_bytes())
    numbers.setdefault(name, {})[profile] = msgspec.to_builtins(calibration)
    text = json.dumps(numbers, indent=2, sort_keys=True)
    CALIBRATIONS.write_text(re.sub(r"\[[^\]]*\]", lambda row: json.dumps(json.loads(row[0])), text) + "\n")
    calibrations.cache_clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(TASKS)}; by default all")
    parser.add_argument("--judge", action="append", help="by default local and local:fast")
    parser.add_argument("--write", action="store_true", help="replace the numbers in the package")
    options = parser.parse_args()
    for name in options.names or TASKS:
        for profile, rows in calibrations_of(name, options.judge or ["local", "local:fast"]):
            if options.write:
                write(name, profile, fitted(rows, TASKS[name]))
                limits = TASKS[name].limits
                if profile == "large" and limits:
                    write(name, profile, with_threshold_from_studies(name, limits))
            for set_name, kappa, auc in cross_validated(rows, TASKS[name]):
                print(f"{name:14} {profile:23} {set_name:24} kappa2={kappa:.3f} auc={auc:.3f}", flush=True)


if __name__ == "__main__":
    main()
