"""Judges whether an answer contains a nugget. A nugget that is the question plus a reference answer is graded."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from assay.judges.local import claims
from assay.judges.local.method import Method, map_by_group
from assay.judges.local.profiles import JudgeProfile
from assay.judges.local.rubrics import grade
from assay.records import NO_ANSWER, Fields, Label, answers_in
from assay.text.terms import terms

MAX_BARE_WORDS = 5
ANSWERS_QUESTION_THRESHOLD = 0.3  # for the verifier's probability that a nugget entails a bare answer


def examine(profile: JudgeProfile, items: Sequence[Fields]) -> list[claims.CheckedClaim]:
    requests = [claims.answer_request(item["question"], item["answer"], item["nugget"]) for item in items]
    return claims.check_claims(profile, requests)


def label(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    def label_group(is_graded: bool, group: list[Fields]) -> Iterable[Label]:
        return map(_from_grade, grade.label(profile, group)) if is_graded else _as_claims(profile, group)

    items = [{**item, "references": _references(item["nugget"], item["question"])} for item in items]
    return map_by_group(label_group, items, [bool(item["references"]) for item in items])


def _references(nugget: str, question: str) -> list[str]:
    return [NO_ANSWER] if nugget == NO_ANSWER else answers_in(nugget, question)


def _as_claims(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    """Check each nugget as a claim. A bare answer such as "£31" entails none, so it is also sought in the nugget."""
    examined = zip(items, examine(profile, items), strict=True)
    labels = [claims.claim_label(profile, "assignment", nugget, item["answer"]) for item, nugget in examined]
    bare = [index for index, item in enumerate(items) if labels[index].value < 2 and _is_bare(item)]
    swapped, requests = [], []
    for index in bare:
        question, answer, nugget = (items[index][field] for field in ("question", "answer", "nugget"))
        swapped.append({"question": question, "references": [answer], "answer": nugget})
        # A nugget may have two numbers, and only the question shows which of them is the answer.
        requests.append(claims.passage_request([f"{nugget}."], [f"{question} {answer}"]))
    entailed = claims.are_entailed(profile, requests, ANSWERS_QUESTION_THRESHOLD)
    for index, graded, is_entailed in zip(bare, grade.label(profile, swapped), entailed, strict=True):
        if graded.value == 5 and is_entailed:
            labels[index] = replace(_from_grade(graded), evidence=items[index]["answer"], reason="")
    return labels


def _is_bare(item: Fields) -> bool:
    is_echo = set(terms(item["answer"])) <= set(terms(item["question"]))
    return len(item["answer"].split()) <= MAX_BARE_WORDS and not is_echo


def _from_grade(graded: Label) -> Label:
    *wrong, partly, right = graded.probabilities or ()
    return Label(max(graded.value - 3, 0), (sum(wrong), partly, right), graded.evidence, graded.reason)


METHOD = Method(
    label,
    version=1 + grade.METHOD.version,
    calibrations=("assignment", *grade.METHOD.calibrations),
    models=grade.METHOD.models,
    batch_size=256,
)
