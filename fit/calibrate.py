"""Fit the local judge's calibrations, and print their figures, cross-validated by topic.

    python -m fit.calibrate [NAME]... [--judge J]... [--write]

The verifier was trained on all of the people's sets that may be fitted to, and is far too sure of those. So its signals
on them are first shuffled just enough that it does as well as it did on topics that were kept from its training.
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
from assay.judges.local.profiles import Profile
from assay.judges.local.rubrics import grade, hallucination
from fit import drafting
from fit.regression import THRESHOLDS, fit
from fit.remembered import remembering
from fit.rows import ROWS
from fit.sets import ROOT
from fit.unseen import controlled

CALIBRATIONS = ROOT / "src/assay/judges/local/calibrations.json"
FOLDS, SHUFFLES = 5, 4
LONG_ANSWERS, JOINED = 160, 4  # each long answer is made of this many written ones
ROWS_OF_A_SET = 300  # what each set of people's labels weighs beside a verifier, whatever its size
MOST_OF_A_SET = 1500  # the most that a set weighs otherwise


class Shape(NamedTuple):
    classes: int
    first_positive: int
    has_verifier: bool = True
    most_missed: float = 0  # if given, the threshold is the one that misses this share of the positive rows
    written_weight: float = 1  # of the written sets together, beside people's
    limits: tuple[float, float] | None = None  # the shares of false positives and false negatives to aim at


SHAPES = {
    # RAGTruth's annotators let small errors pass, so the written cases weigh more.
    "hallucination": Shape(2, 1, written_weight=4, limits=(0.1, 0.1)),
    "support": Shape(3, 2, written_weight=0.4),
    "assignment": Shape(3, 2, written_weight=0.4),
    "grade": Shape(3, 2, limits=(0.08, 0.06)),
    "closeness": Shape(3, 2, has_verifier=False),
    "declining": Shape(2, 1),
    "conflict": Shape(2, 1),
    "statement": Shape(2, 1),
    "answerable": Shape(2, 1, most_missed=0.03),  # a topic that is called unanswerable is not scored
    "relevance": Shape(4, 2, has_verifier=False),
    "preference": Shape(3, 2, has_verifier=False),
    "fluency": Shape(5, 3, has_verifier=False),
}
VERIFIERS_SIGNALS = ("worst", "typical", "full", "partial", "none", "contradicted", "some_items", "not_only")
# The large and the base verifier's AUC on the topics that were kept apart when they were trained.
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
    signals: Features
    classes: list[int]


def signals_of(name: str, profile: Profile, items: list[dict]) -> list[Features]:
    """An item whose label is computed has none."""
    if name == "closeness":
        return [grade.closeness(profile, item, item["references"][0], item["answer"]) for item in items]
    examined = import_module(f"assay.judges.local.rubrics.{name}").examine(profile, items)
    if name == "relevance":
        return [signals for signals, _ in examined]
    return [one if isinstance(one, dict) else getattr(one, "signals", {}) for one in examined]


def rows_for(name: str, profile: Profile) -> list[Row]:
    if name in ("statement", "answerable"):
        return [Row(*row) for row in drafting.labelled(name, profile, labeller=remembering("local"))]
    rows = list(long_answers(profile)) if name == "hallucination" else []
    for set_name, items in ROWS[name]().items():
        signals = signals_of(name, profile, items)
        own = [
            Row(set_name, item["topic"], its, item["classes"])
            for item, its in zip(items, signals, strict=True)
            if its
        ]
        aucs = UNSEEN_AUC.get(f"{name}/{set_name}")
        rows += as_if_unseen(own, aucs[profile.fitted_as[0] == "base"], SHAPES[name]) if aucs else own
    return rows


def long_answers(profile: Profile) -> Iterator[Row]:
    """Join the sentences of short answers, with one faulty answer or none, so that length alone tells nothing."""
    items, random = ROWS["hallucination"]()["written"], Random(0)
    examined = list(zip(items, hallucination.examine(profile, items), strict=True))
    faithful, faulty = ([its for item, its in examined if item["classes"] == [label]] for label in (0, 1))
    for number in range(LONG_ANSWERS):
        faults = number % 2
        parts = random.sample(faithful, JOINED - faults) + random.sample(faulty, faults)
        joined = hallucination.Examined([sentence for part in parts for sentence in part.sentences])
        yield Row("written", f"long answer {number}", joined.signals, [faults])


def as_if_unseen(rows: list[Row], auc: float, shape: Shape) -> list[Row]:
    """Return copies of the rows, in which each has the verifier's signals of a row that it ranked nearly alike."""
    scores = np.array([row.signals.get("worst", row.signals.get("full")) for row in rows])
    truth = np.tile([min(row.classes) >= shape.first_positive for row in rows], SHUFFLES)
    normal = norm.ppf(rankdata(scores) / (len(rows) + 1))
    noise = np.random.default_rng(0).standard_normal((SHUFFLES, len(rows)))
    for spread in np.arange(0, 3, 0.02):
        donors = scores.argsort()[(normal + spread * noise).argsort().argsort()].ravel()
        if roc_auc_score(truth, scores[donors]) <= auc:
            break
    return [
        row._replace(signals={**row.signals, **_of_verifier(rows[donor])})
        for row, donor in zip(rows * SHUFFLES, donors, strict=True)
    ]


def _of_verifier(row: Row) -> Features:
    return {name: row.signals[name] for name in VERIFIERS_SIGNALS if name in row.signals}


def without(rows: list[Row], is_left_out: Callable[[str], bool]) -> list[Row]:
    return [
        row._replace(signals={n: v for n, v in row.signals.items() if not is_left_out(n)}) for row in rows
    ]


def fitted(rows: list[Row], shape: Shape) -> Calibration:
    sets, at, sizes = np.unique([row.set for row in rows], return_inverse=True, return_counts=True)
    is_written = np.char.startswith(sets, "written")
    if shape.has_verifier:
        of_written = shape.written_weight * max((~is_written).sum() / is_written.sum(), 1)
        weights = (ROWS_OF_A_SET * np.where(is_written, of_written, 1) / sizes)[at]
    else:
        weights = np.minimum(MOST_OF_A_SET / sizes, 1)[at]
    possible = np.array([[n in row.classes for n in range(shape.classes)] for row in rows])
    calibration = fit([row.signals for row in rows], possible, weights, shape.first_positive)
    if not shape.most_missed:
        return calibration
    of_positives = [calibration.probabilities(row.signals)[1] for row in rows if row.classes == [1]]
    return replace(calibration, threshold=round(float(np.quantile(of_positives, shape.most_missed)), 2))


def with_threshold_of_studies(name: str, limits: tuple[float, float]) -> Calibration:
    """Set the threshold, and nothing else, on the studies whose truth is known: as far within both limits as can be."""
    items = controlled(name)
    truth = np.array([item["is_positive"] for item in items])
    labels = import_module(f"assay.judges.local.rubrics.{name}").label(remembering("local"), items)
    positive = np.array([label.probabilities[-1] for label in labels])

    def excess(threshold: float) -> tuple[int, float]:
        said = positive >= threshold
        ratios = np.divide([said[~truth].mean(), (~said[truth]).mean()], limits)
        return (ratios > 1).sum(), ratios.max()

    return replace(calibrations()[name]["large"], threshold=float(min(THRESHOLDS.round(2), key=excess)))


def cross_validated(rows: list[Row], shape: Shape) -> Iterator[tuple[str, float, float]]:
    """Yield each set's kappa2 and AUC, by calibrations that never saw the row's topic."""
    folds = np.unique([row.topic for row in rows], return_inverse=True)[1] % FOLDS
    of_fold = [
        fitted([r for r, its in zip(rows, folds, strict=True) if its != n], shape) for n in range(FOLDS)
    ]
    positive = np.array(
        [
            sum(of_fold[n].probabilities(r.signals)[shape.first_positive :])
            for r, n in zip(rows, folds, strict=True)
        ]
    )
    said = positive >= np.array([calibration.threshold for calibration in of_fold])[folds]
    truth = np.array([min(row.classes) >= shape.first_positive for row in rows])
    for name in dict.fromkeys(row.set for row in rows):
        own = np.array([row.set == name for row in rows])
        if truth[own].any() and not truth[own].all():
            yield name, cohen_kappa_score(truth[own], said[own]), roc_auc_score(truth[own], positive[own])


def calibrations_of(name: str, judges: list[str]) -> Iterator[tuple[str, list[Row]]]:
    """Yield the rows for each profile's calibration, by the profile's name in calibrations.json."""
    if not SHAPES[name].has_verifier:
        english = remembering("local")
        yield "all", [row for row in rows_for(name, english) if "other languages" not in row.set]
        if name in ("relevance", "closeness"):
            yield (
                "other languages",
                _for_other_languages(rows_for(name, english.for_language("de")._replace(is_english=True))),
            )
        return
    for profile in map(remembering, judges):
        yield profile.fitted_as[0], (rows := rows_for(name, profile))
        if name in ("hallucination", "support", "assignment", "grade"):
            yield f"{profile.fitted_as[0]}, other languages", _for_other_languages(rows)


def _for_other_languages(rows: list[Row]) -> list[Row]:
    """Word overlap is weighed for English, and means nothing between two languages."""
    return without(rows, lambda signal: "overlap" in signal or signal == "shares_term")


def write(name: str, profile: str, calibration: Calibration) -> None:
    numbers = json.loads(CALIBRATIONS.read_bytes())
    numbers.setdefault(name, {})[profile] = msgspec.to_builtins(calibration)
    text = json.dumps(numbers, indent=2, sort_keys=True)
    CALIBRATIONS.write_text(re.sub(r"\[[^\]]*\]", lambda row: json.dumps(json.loads(row[0])), text) + "\n")
    calibrations.cache_clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(SHAPES)}; by default all")
    parser.add_argument("--judge", action="append", help="by default local and local:fast")
    parser.add_argument("--write", action="store_true", help="replace the numbers in the package")
    options = parser.parse_args()
    for name in options.names or SHAPES:
        for profile, rows in calibrations_of(name, options.judge or ["local", "local:fast"]):
            if options.write:
                write(name, profile, fitted(rows, SHAPES[name]))
                if profile == "large" and (limits := SHAPES[name].limits):
                    write(name, profile, with_threshold_of_studies(name, limits))
            for set_name, kappa, auc in cross_validated(rows, SHAPES[name]):
                print(f"{name:14} {profile:23} {set_name:24} kappa2={kappa:.3f} auc={auc:.3f}", flush=True)


if __name__ == "__main__":
    main()
