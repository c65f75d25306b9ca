"""Claims, refusals, courtesies and questions, on the same subjects."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from assay.models.local.checker import KINDS
from fit.checker.examples import Example
from fit.checker.generated.wording import capitalised, clause, phrase

_SUBJECT = re.compile(
    r"\b(?:the|of|about|for) ((?:[\w-]{4,} ){0,2}[\w-]{4,})(?=[.,]| (?:is|are|was|in|of|and)\b)"
)


def subjects_in(claims: Sequence[str]) -> list[str]:
    return sorted({found[1] for claim in claims for found in _SUBJECT.finditer(claim)})


def examples(
    chance: Random, claims: Sequence[str], names: Sequence[str], questions: Sequence[str], count: int
) -> Iterator[Example]:
    """`claims`, `names` (as short answers give them) and `questions` are real ones."""
    short = [claim for claim in claims if len(claim.split()) <= 14]
    subjects = subjects_in(claims)
    forms = {
        "real claim": 22, "name": 8, "wrapped": 9, "claim_like": 22,
        "refusal": 27, "courtesy": 19, "question": 3, "real question": 3,
    }  # fmt: skip
    real = {"real claim": claims, "name": names, "real question": questions}
    for form in chance.choices(list(forms), list(forms.values()), k=count):
        subject = chance.choice(["", "the "]) + chance.choice(subjects)
        if form in real:
            text = chance.choice(real[form])
        else:
            text = capitalised(phrase(form, chance, subject=subject, claim=clause(chance.choice(short))))
        if chance.random() < 0.1:
            text = text.lower().rstrip(".")
        kind = form.removeprefix("real ")
        yield Example("kind", (text,), (KINDS.index(kind if kind in KINDS else "claim"),))


def terse(chance: Random, subjects: Sequence[str], count: int) -> Iterator[Example]:
    """A few words, which may be a value as well as a way of saying nothing."""
    for form in chance.choices(["value", "terse_refusal", "terse_courtesy"], [5, 4, 2], k=count):
        kind = form.removeprefix("terse_").replace("value", "claim")
        text = phrase(form, chance, subject=chance.choice(subjects))
        yield Example("kind", (text if form == "value" else capitalised(text),), (KINDS.index(kind),))
