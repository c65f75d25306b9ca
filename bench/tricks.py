"""Text with the right words and the wrong meaning, beside true paraphrases."""

from random import Random

import assay
from fit.perturbations import PARAPHRASES, TRICKS, perturbed
from fit.remembered import remembered_verdicts
from fit.sets import GOLD, rows_of

EACH = 60  # claims of each rubric, for each change


def rows():
    claims = {}
    for rubric, field in (("assignment", "nugget"), ("support", "sentence")):
        sets = [
            f"{rubric}/trec-rag-2024",
            "assignment/realsumm" if rubric == "assignment" else "support/factcheck",
        ]
        claims[rubric] = sorted(
            {row[field].strip(" .") for n in sets for row in rows_of(GOLD, n) if row["gold"] == 2}
        )
    yield "The text is the claim,", "Should get full credit", *(f"`{rubric}`" for rubric in claims)
    for change in (*PARAPHRASES, *TRICKS):
        shares = [_credited(rubric, own_claims, change) for rubric, own_claims in claims.items()]
        yield change.__name__.replace("_", " "), "100%" if change in PARAPHRASES else "0%", *shares


def _credited(rubric, claims, change):
    items = [
        {"question": "What is known?", "nugget": claim, "sentence": claim, "answer": text, "passage": text}
        for claim, text in perturbed(change, claims, EACH, Random(0))
    ]
    with remembered_verdicts():
        labelled = assay.label(rubric, items)
    return f"{sum(row['label'] == 2 for row in labelled) / len(items):.0%} of {len(items)}"
