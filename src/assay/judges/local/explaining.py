"""The reasons and the marks that go with a label, whichever models gave it."""

from msgspec.structs import replace

from assay.judges.local.calibration import VETOED
from assay.records import Fields, Label

LEAST_CONFIDENCE = 0.6  # below it, a grade is marked for an expert

_REASONS = {
    1: "It is nonsense, or outside the field.",
    2: "It is within the field, but not about the question.",
    3: "It is about the question, but does not say what the key says.",
    4: "It says part of what the key says.",
    5: "It says what the key says.",
}


def explain_grade(item: Fields, label: Label) -> Label:
    reason = label.reason or _REASONS[label.value]
    reason = reason[0].upper() + reason[1:].removesuffix(".") + "."
    if item.get("open") and label.value in (2, 3, 4):
        return replace(label, reason=f"{reason} The question is open, so it may still be right.", review=True)
    chances = label.probabilities or (0,) * len(_REASONS)
    # The wording spoke for a 5 and the checker against it.
    is_disputed = label.value < len(_REASONS) and chances[-1] >= VETOED
    is_unsure = chances[label.value - 1] < LEAST_CONFIDENCE or is_disputed
    return replace(label, reason=reason, review=(label.review and label.value >= 4) or is_unsure)


def explain_marks(item: Fields, label: Label) -> Label:
    """An answer that passes keeps only the marks of contradicting itself, as its sources may disagree."""
    marks = tuple(mark for mark in label.marks if label.value or mark[0] == "self-contradiction")
    faults = [fault for fault, _ in marks]
    reason = ", ".join(f"{faults.count(fault)} {fault}" for fault in dict.fromkeys(faults))
    return replace(
        label,
        marks=marks,
        evidence=marks[0][1] if marks else "",
        reason=f"Sentences: {reason}." if marks else label.reason,
    )
