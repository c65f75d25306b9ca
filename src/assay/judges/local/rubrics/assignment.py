"""Is a nugget in an answer? A nugget that is written as the question and its key is graded as that key."""

from collections.abc import Sequence

from msgspec.structs import replace

from assay.judges.local.claims import (
    Checked,
    answer_request,
    are_entailed,
    check_claims,
    claim_label,
    passage_request,
)
from assay.judges.local.method import Method
from assay.judges.local.profiles import Profile
from assay.judges.local.rubrics import grade
from assay.records import NO_ANSWER, Fields, Label, answers_in
from assay.text.terms import terms

BARE = 5  # words
FITS_THE_QUESTION = 0.3  # the verifier's probability


def examine(profile: Profile, items: Sequence[Fields]) -> list[Checked]:
    return check_claims(
        profile, [answer_request(item["question"], item["answer"], item["nugget"]) for item in items]
    )


def label(profile: Profile, items: Sequence[Fields]) -> list[Label]:
    keys = [
        [NO_ANSWER] if item["nugget"] == NO_ANSWER else answers_in(item["nugget"], item["question"])
        for item in items
    ]
    with_keys = [{**item, "references": its} for item, its in zip(items, keys, strict=True) if its]
    graded = iter(grade.label(profile, with_keys))
    checked = iter(_as_claims(profile, [item for item, its in zip(items, keys, strict=True) if not its]))
    return [_from_grade(next(graded)) if its else next(checked) for its in keys]


def _as_claims(profile: Profile, items: Sequence[Fields]) -> list[Label]:
    """The verifier finds no whole statement in a bare "£31". So such an answer is also looked for in the nugget."""
    examined = zip(items, examine(profile, items), strict=True)
    labels = [claim_label(profile, "assignment", checked, item["answer"]) for item, checked in examined]
    bare = {at: item for at, item in enumerate(items) if labels[at].value < 2 and _is_bare(item)}
    turned = [
        {"question": it["question"], "references": [it["answer"]], "answer": it["nugget"]}
        for it in bare.values()
    ]
    # A nugget may have two figures, and only beside the question is the wrong one told from the right one.
    replies = [
        passage_request([f"{it['nugget']}."], [f"{it['question']} {it['answer']}"]) for it in bare.values()
    ]
    fitting = are_entailed(profile, replies, FITS_THE_QUESTION)
    for at, graded, fits in zip(bare, grade.label(profile, turned), fitting, strict=True):
        if graded.value == 5 and fits:
            labels[at] = replace(_from_grade(graded), evidence=items[at]["answer"], reason="")
    return labels


def _is_bare(item: Fields) -> bool:
    only_echoes = set(terms(item["answer"])) <= set(terms(item["question"]))
    return len(item["answer"].split()) <= BARE and not only_echoes


def _from_grade(graded: Label) -> Label:
    *wrong, partly, right = graded.probabilities or ()
    return Label(max(graded.value - 3, 0), (sum(wrong), partly, right), graded.evidence, graded.reason)


METHOD = Method(
    label,
    version=1 + grade.METHOD.version,
    models=grade.METHOD.models,
    calibrations=("assignment", *grade.METHOD.calibrations),
    batch_size=256,
    varies="nugget",
)
