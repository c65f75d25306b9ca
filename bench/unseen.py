"""People's labels beside those of a judge that never saw their topics, for the figures on correcting and learning.

The local judge never saw FinanceBench. It was trained on the other sets that have several runs, so on those the judge
is word overlap: a logistic regression on the share of the claim's terms that the text has, fitted on the other topics.
"""

from functools import cache

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

import assay
from assay.judges.local.overlap import term_recall
from assay.rubrics import load_rubric
from fit.remembered import remembered_verdicts
from fit.sets import GOLD, rows_of

OVERLAP = "word overlap"
CLAIM_AND_TEXT = {"assignment": ("nugget", "answer"), "support": ("sentence", "passage")}
RIGHT, WRONG = 5, 3  # the grades that stand for FinanceBench's two labels


@cache
def judged(name, judge):
    """Return the rows of RUBRIC/SET that have text, each with the judge's `label` and `probabilities`."""
    rubric = load_rubric(name.partition("/")[0])
    rows = [row for row in rows_of(GOLD, name) if not rubric.is_empty(row)]
    if judge != OVERLAP:
        with remembered_verdicts():
            labelled = assay.label(rubric, rows, judge)
        return [row | {"gold": RIGHT if row["correct"] else WRONG} for row in labelled]
    claim, text = CLAIM_AND_TEXT[rubric.name]
    shares = [[term_recall(row[claim], [row[text]])] for row in rows]
    gold, topics = ([row[field] for row in rows] for field in ("gold", "topic"))
    probabilities = cross_val_predict(
        LogisticRegression(C=100), shares, gold, groups=topics, cv=GroupKFold(5), method="predict_proba"
    )
    return [
        row | {"label": int(np.argmax(own)), "probabilities": own.tolist()}
        for row, own in zip(rows, probabilities, strict=True)
    ]
