"""What each of the local judge's rules is worth: how many more items it gets wrong without the rule.

    python -m bench.figures ablation

A rule stays only if taking it out costs agreement on data that nothing was fitted to. The verifier's verdicts are kept
in the cache folder, so each ablation pays only for the items that it changes.
"""

from unittest.mock import patch

import assay
from assay.judges.local.profiles import JudgeProfile
from assay.judges.local.values import KINDS
from fit.cases import cases_of
from fit.remembered import remembered_verdicts
from fit.unseen import FIRST_POSITIVE, controlled, people

LOCAL = "assay.judges.local"
GRADES = [
    "science/grade",
    "written/grade",
    "reported/grade",
    "brief/grade",
    "controlled/grade",
    "grade/financebench",
]
CLAIMS = ["written/hallucination", "brief/hallucination", "brief/support", "controlled/hallucination"]
PEOPLES_CLAIMS = ["hallucination/lfqa", "hallucination/memerag-en", "support/wice"]

_calibration = JudgeProfile.calibration


def as_given(text, *_):
    return text


def without_overlap(profile, name):
    return _calibration(profile.multilingual() if name != "closeness" else profile, name)


# Each rule's function, what stands in for it, and the sets that it bears on.
RULES = {
    "Bare values are compared": (f"{LOCAL}.rubrics.grade.compare_values", lambda *_, **__: "unknown", GRADES),
    **{
        f"Among them, {kind}": (
            f"{LOCAL}.values.KINDS",
            {k: v for k, v in KINDS.items() if k != kind},
            GRADES,
        )
        for kind in KINDS
    },
    "Among them, formulas": (f"{LOCAL}.values.compare_expressions", lambda *_: None, GRADES),
    "A marked final answer is a bare value": (f"{LOCAL}.rubrics.grade.final_answer", as_given, GRADES),
    "A key is its result, without markers": (f"{LOCAL}.rubrics.grade.reference_result", as_given, GRADES),
    "Thinking and invented questions are cut": (
        f"{LOCAL}.rubrics.grade.own_answer",
        lambda _, text: text,
        GRADES,
    ),
    "A list's items are checked one by one": (f"{LOCAL}.rubrics.grade.list_items", lambda _: [], GRADES),
    "The key's value is looked for in prose": (
        f"{LOCAL}.rubrics.grade.gives_value",
        lambda *_: None,
        GRADES,
    ),
    "Figures are written as the text writes them": (
        f"{LOCAL}.claims.in_source_notation",
        as_given,
        GRADES + CLAIMS,
    ),
    "A bare answer is looked for in the nugget": (
        f"{LOCAL}.rubrics.assignment._is_bare",
        lambda _: False,
        ["brief/assignment"],
    ),
    "A bare sentence is looked for in the passage": (
        f"{LOCAL}.rubrics.support.MAX_BARE_WORDS",
        0,
        ["brief/support"],
    ),
    "Sums are added to the text": (f"{LOCAL}.claims.derivations", lambda *_: "", CLAIMS),
    "Tables are spelled out": (f"{LOCAL}.claims.tables_as_prose", as_given, CLAIMS),
    "Word overlap is in the calibration": (
        f"{LOCAL}.profiles.JudgeProfile.calibration",
        without_overlap,
        GRADES + CLAIMS + PEOPLES_CLAIMS,
    ),
}


def errors(name):
    """Return the number of the set's items, and of those that the judge gets wrong."""
    first, _, second = name.partition("/")
    if first in FIRST_POSITIVE or first == "controlled":
        rubric, items = (second, controlled(second)) if first == "controlled" else (first, people(name))
        labelled = assay.label(rubric, items)
        return len(items), sum(
            ((row["label"] or 0) >= FIRST_POSITIVE[rubric]) != row["is_positive"] for row in labelled
        )
    labelled = assay.label(second, cases_of(name))
    return len(labelled), sum(row["label"] not in row["want"] for row in labelled)


def rows():
    yield "Rule", "Items", "Wrong with it", "Wrong without it"
    with remembered_verdicts():
        with_all = {name: errors(name) for name in {name for *_, sets in RULES.values() for name in sets}}
        for rule, (function, stand_in, sets) in RULES.items():
            with patch(function, stand_in):
                without = sum(errors(name)[1] for name in sets)
            items, wrong = map(sum, zip(*(with_all[name] for name in sets), strict=True))
            yield rule, f"{items:,}", wrong, without
