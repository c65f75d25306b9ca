"""Examples from people's labels, on the topics that are not held out."""

from collections.abc import Iterator, Sequence
from random import Random

from assay.judges.local import checking
from assay.judges.local.checking import as_claim, claims_in, grading_pair
from assay.judges.local.rubrics.grade_prose import closest_keys
from assay.progress import progress
from assay.text.terms import terms
from fit.checker.examples import DENIED, IN_PART, NO, NOT_FULLY, OPEN, UNSAID, YES, Case, Example, from_cases

SUPPORTED_KEPT = 0.55  # of a hallucination set's sentences with no fault, which are seven in eight


def assignments(rows: Sequence[dict]) -> Iterator[Example]:
    has_partial = any(row["gold"] == 1 for row in rows)
    labels = {2: YES, 1: IN_PART, 0: OPEN if has_partial else UNSAID}  # answers seldom deny a nugget
    cases = [
        Case(
            as_claim(row["nugget"]),
            (row["answer"],),
            labels[row["gold"]],
            groups=(row["topic"], row["nugget"]),
        )
        for row in rows
    ]
    return from_cases(cases, checking.FOR_A_NUGGET)


def supports(rows: Sequence[dict]) -> Iterator[Example]:
    labels = {2: YES, 1: IN_PART, 0: NO, None: NOT_FULLY}
    cases = [
        Case(
            as_claim(row["sentence"]),
            (row["passage"],),
            labels[2 if row.get("correct") else row.get("gold")],
            groups=(row["topic"],),
        )
        for row in rows
    ]
    return from_cases(cases, checking.FOR_SUPPORT)


def hallucinations(rows: Sequence[dict], chance: Random) -> Iterator[Example]:
    """A statement is at fault if people marked any of its characters. Those count twice, being few."""
    cases = []
    for row in rows:
        for claim, (statement, quote) in claims_in(row["question"], row["answer"]).items():
            start = row["answer"].find(quote, statement.start)
            marked = sum(
                max(min(end, start + len(quote)) - max(begin, start), 0) for begin, end in row["spans"]
            )
            if marked > 1:
                cases += [Case(claim, tuple(row["passages"]), NOT_FULLY)] * 2
            elif chance.random() < SUPPORTED_KEPT:
                cases.append(Case(claim, tuple(row["passages"]), YES))
    return from_cases(cases, checking.FOR_A_SOURCE)


def grades(rows: Sequence[dict]) -> Iterator[Example]:
    labels = {5: YES, 4: IN_PART, 3: DENIED + IN_PART, 2: OPEN, 1: OPEN, None: NOT_FULLY}
    with progress("grades", len(rows)) as advance:
        for row in rows:
            pair = grading_pair(row["question"], closest_keys(row, row["answer"])[0], row["answer"])
            yield Example("check", pair, labels[5 if row.get("correct") else row.get("gold")])
            advance(1)


def is_explained_by_key(row: dict) -> bool:
    """People also credit answers that they know to be right. Trained on those, a model credits what is plausible."""
    said = {term[:4] for term in terms(row["answer"])}
    return not row["correct"] or any(term[:4] in said for key in row["references"] for term in terms(key))
