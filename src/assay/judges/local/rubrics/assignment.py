"""Is a nugget in an answer? A nugget that is written as the question and its key is graded as that key."""

from collections.abc import Sequence

from assay.judges.local.claims import Checked, about_answer, check_claims, claim_label
from assay.judges.local.method import Method
from assay.judges.local.profiles import Profile
from assay.judges.local.rubrics import grade
from assay.records import NO_ANSWER, Fields, Label, answers_in


def examine(profile: Profile, items: Sequence[Fields]) -> list[Checked]:
    return check_claims(
        profile, [about_answer(item["question"], item["answer"], item["nugget"]) for item in items]
    )


def label(profile: Profile, items: Sequence[Fields]) -> list[Label]:
    keys = [
        [NO_ANSWER] if item["nugget"] == NO_ANSWER else answers_in(item["nugget"], item["question"])
        for item in items
    ]
    with_keys = [{**item, "references": its} for item, its in zip(items, keys, strict=True) if its]
    graded = iter(grade.label(profile, with_keys))
    checked = iter(examine(profile, [item for item, its in zip(items, keys, strict=True) if not its]))
    return [
        _from_grade(next(graded))
        if its
        else claim_label(profile, "assignment", next(checked), item["answer"])
        for item, its in zip(items, keys, strict=True)
    ]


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
