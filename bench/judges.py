"""The local judge beside people's labels and known truth, on data that nothing was fitted to."""

import numpy as np
from sklearn.metrics import cohen_kappa_score, roc_auc_score

import assay
from assay.judges.local.overlap import term_recall
from fit.cases import cases_of
from fit.remembered import remembered_verdicts
from fit.unseen import FIRST_POSITIVE, HTTPX_STUDY, OUR_STUDIES, TEST_ONLY, controlled, people

JUDGES = ("local", "local:fast")
CASES = {
    "Science answers, by exact grade": ["science/grade"],
    "As chat models write": ["written/grade", "written/hallucination", "written/support"],
    "Faults reported against other tools": ["reported/grade", "reported/hallucination"],
    "Brief and tricky: grades": ["brief/grade"],
    "Brief and tricky: claims": ["brief/support", "brief/assignment", "brief/hallucination"],
    "14 other languages: grades": ["languages/grade"],
    "14 other languages: hallucination": ["languages/hallucination"],
    "14 other languages: declining": ["languages/declining"],
}


def labelled(rubric, items, judge):
    with remembered_verdicts():
        return assay.label(rubric, items, judge)


def positives(rubric, items, judge):
    """Return whether the judge says yes to each item, and its probability of that. A failure counts as wrong."""
    rows, least = labelled(rubric, items, judge), FIRST_POSITIVE[rubric]
    first = assay.rubrics.built_in()[rubric].values.index(least)
    said = [not row["is_positive"] if row["label"] is None else row["label"] >= least for row in rows]
    return np.array(said), [
        sum(row["probabilities"][first:]) if row["probabilities"] else 0.5 for row in rows
    ]


def overlap_kappa(rubric, items):
    """Return the kappa of word overlap alone, at the threshold that suits the set best."""
    claim, text = {
        "hallucination": ("answer", "passages"),
        "support": ("sentence", "passage"),
        "grade": ("references", "answer"),
        "relevance": ("question", "passage"),
    }[rubric]
    shares = np.array([term_recall(_joined(item[claim]), [_joined(item[text])]) for item in items])
    shares *= -1 if rubric == "hallucination" else 1
    truth = [item["is_positive"] for item in items]
    return max(
        cohen_kappa_score(truth, shares >= cut) for cut in np.quantile(shares, np.linspace(0.05, 0.95, 37))
    )


def _joined(texts):
    return texts if isinstance(texts, str) else " ".join(texts)


def agreement():
    yield "Set", "Items", "Overlap", *(f"`{judge}`" for judge in JUDGES)
    for name in TEST_ONLY:
        rubric, items = name.partition("/")[0], people(name)
        truth = [item["is_positive"] for item in items]
        figures = (positives(rubric, items, judge) for judge in JUDGES)
        cells = [
            f"{cohen_kappa_score(truth, said):.2f}, {roc_auc_score(truth, p):.2f}" for said, p in figures
        ]
        yield f"`{name}`", f"{len(items):,}", f"{overlap_kappa(rubric, items):.2f}", *cells


def known_truth(studies=OUR_STUDIES):
    answers = {rubric: controlled(rubric, studies) for rubric in ("hallucination", "grade")}
    items = answers["hallucination"]
    faulty, correct = (np.array([item["is_positive"] for item in some]) for some in answers.values())
    plain, chatty = (
        np.array([item["system"].startswith(style) for item in items]) for style in ("plain", "chatty")
    )
    flagged, fives = (
        [positives(rubric, some, judge)[0] for judge in JUDGES] for rubric, some in answers.items()
    )
    yield "Answers", "Number", *(f"`{judge}`" for judge in JUDGES)
    for what, among, by_judge in (
        ("Faithful, and flagged", ~faulty, flagged),
        ("Of those, the plain ones", ~faulty & plain, flagged),
        ("Of those, the chatty ones", ~faulty & chatty, flagged),
        ("Faulty, and caught", faulty, flagged),
        ("Right, and denied a 5", correct, [~said for said in fives]),
        ("Wrong, and given a 5", ~correct, fives),
    ):
        yield what, among.sum(), *(f"{said[among].mean():.1%}" for said in by_judge)


def httpx_study():
    return known_truth([HTTPX_STUDY])


def cases():
    yield "Cases", "Number", *(f"`{judge}`" for judge in JUDGES)
    for what, names in CASES.items():
        rows = [
            [row for name in names for row in labelled(name.partition("/")[2], cases_of(name), j)]
            for j in JUDGES
        ]
        yield (
            what,
            len(rows[0]),
            *(f"{np.mean([row['label'] in row['want'] for row in its]):.0%}" for its in rows),
        )
