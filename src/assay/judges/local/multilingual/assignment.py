"""Is a nugget in an answer? One that is written as the question and its key is there if the answer is graded 5."""

from collections.abc import Sequence

from assay.judges.local.calibration import MULTILINGUAL, calibration_of
from assay.judges.local.checking import as_claim, asked
from assay.judges.local.features import Features, Method
from assay.judges.local.multilingual import declining, grade, kinds
from assay.judges.local.multilingual.reading import read_claims, texts_of
from assay.judges.local.rubrics.assignment import MISSING, THERE, graded_as_nuggets
from assay.records import NO_ANSWER, Fields, answers_in

BRIEF = 40  # characters; so few say something only together with their question


def examine(items: Sequence[Fields]) -> list[Features]:
    ruled = [_by_key(item) for item in items]
    claims = []
    for item in (item for item, found in zip(items, ruled, strict=True) if not found):
        nugget, answer = texts_of(item, "nugget", "answer")
        if len(answer.text) <= BRIEF:
            answer = answer._replace(text=f"{asked(item['question']).rstrip('?？')}: {answer.text}")
        claims.append((nugget._replace(text=as_claim(nugget.text)), [answer]))
    read = (found.features for found in read_claims(claims))
    examined = (found or next(read) for found in ruled)
    return [
        found if found.evidence in item["answer"] else found._replace(evidence=item["answer"])
        for item, found in zip(items, examined, strict=True)
    ]


def _by_key(item: Fields) -> Features | None:
    if item["nugget"] == NO_ANSWER:
        found = declining.refusal_in(item["question"], item["answer"])
        return found._replace(ruled=(THERE if found.ruled == (1,) else MISSING,))
    if not (keys := answers_in(item["nugget"], item["question"])):
        return None
    with_keys = {"question": item["question"], "answer": item["answer"], "references": keys}
    [(found, label, sure)] = graded_as_nuggets([with_keys], grade.METHOD, MULTILINGUAL)
    return Features({}, found.evidence, reason=found.reason, ruled=(label,), sure=max(sure, 0.6))


def _borrowed() -> object:
    return [calibration_of("grade", MULTILINGUAL, 5), kinds.fitted()]


METHOD = Method(examine, grade.METHOD.models, yes=2, batch_size=32, borrowed=_borrowed)
