"""Is a nugget in an answer? One that answers a narrow question is there too if the answer comes to the same.

"$29." does not say what costs $29, and need not: its question does.
"""

from collections.abc import Sequence
from functools import lru_cache

from assay.judges.local import breadth, finding
from assay.judges.local.calibration import calibration_of
from assay.judges.local.checking import FOR_A_NUGGET, as_claim, asked
from assay.judges.local.claims import comes_to, examine_claims, with_checker, with_second_opinion
from assay.judges.local.explaining import LEAST_CONFIDENCE
from assay.judges.local.features import Features, Method
from assay.judges.local.refusing import refusal_in
from assay.judges.local.rubrics import grade
from assay.judges.local.workings import figures_in
from assay.models.local.checker import CONTRADICTED, check
from assay.models.local.hub import ENTAILMENT
from assay.records import NO_ANSWER, Fields, answers_in
from assay.text.english import POINTING_BACK, YES_OR_NO_QUESTION
from assay.text.terms import terms, words

MISSING, PARTLY, THERE = range(3)
BRIEF = 120  # words; a longer answer has room to state the whole fact
LONGEST_KEY = 8  # words
MAY_ANSWER = 0.25  # the chance that a nugget answers the question
SETTLES = 0.5  # the checker's probability that a nugget comes to an answer


def examine(items: Sequence[Fields]) -> list[Features]:
    features = examine_claims([(item["nugget"], item["answer"]) for item in items], FOR_A_NUGGET)
    features = list(map(_after_its_question, items, features))
    keyed = {at: keys for at, item in enumerate(items) if (keys := _given_keys(item) + _found_keys(item))}
    with_keys = [{**items[at], "references": keys} for at, keys in keyed.items()]
    graded = graded_as_nuggets(with_keys, grade.METHOD, "local")
    for at, (_, label, sure) in zip(keyed, graded, strict=True):
        is_sure = label == THERE and sure >= LEAST_CONFIDENCE
        if _given_keys(items[at]) or (is_sure and not _goes_against(items[at], features[at])):
            reason = "It gives this as its answer to the question." if label == THERE else ""
            features[at] = Features(
                {}, features[at].evidence, reason=reason, ruled=(label,), sure=max(sure, 0.6)
            )
    return [
        _declining(item) if item["nugget"] == NO_ANSWER else one
        for item, one in zip(items, features, strict=True)
    ]


def _after_its_question(item: Fields, features: Features) -> Features:
    """A brief answer's "it" stands for what the question names. A question of yes or no would pass for its answer."""
    question, (premise, claim) = item["question"], features.pairs[""]
    given = set(terms(question)) & set(terms(claim))
    # It may name the nugget's subject, but must not state the nugget.
    is_named = given - set(terms(premise)) and 2 * len(given) <= len(set(terms(claim)))
    points_back = POINTING_BACK.intersection(words(premise)) and len(item["answer"].split()) <= BRIEF
    if not (is_named and points_back) or YES_OR_NO_QUESTION.match(question):
        return features
    return features._replace(pairs={"": (f"{asked(question)} {premise}", claim)})


def _goes_against(item: Fields, features: Features) -> bool:
    """An answer may leave out the rest of the nugget, but not change it."""
    premise, claim = features.pairs[""]
    said, meant, given = ({f.value for f in figures_in(text)} for text in (premise, claim, item["question"]))
    has_other_figure = bool(meant - said - given) and bool(said - meant - given)
    return has_other_figure or int(check([(premise, claim)])[0].argmax()) == CONTRADICTED


def _declining(item: Fields) -> Features:
    found = refusal_in(item["question"], item["answer"])
    label = THERE if found.declines else MISSING
    return Features({}, found.evidence, reason=found.reason, ruled=(label,), sure=found.sure)


def _given_keys(item: Fields) -> list[str]:
    return answers_in(item["nugget"], item["question"])


def _found_keys(item: Fields) -> list[str]:
    question, [nugget, *_] = item["question"], _given_keys(item) or [item["nugget"]]
    if nugget == NO_ANSWER or (_given_keys(item) and len(nugget.split()) <= LONGEST_KEY):
        return []
    if len(item["answer"].split()) > BRIEF:
        return []
    is_narrow = bool(terms(question)) and breadth.breadth(question) < breadth.SURELY_BROAD
    return [key] if is_narrow and (key := _key_in(asked(question), as_claim(nugget))) else []


@lru_cache(maxsize=1024)
def _key_in(question: str, nugget: str) -> str:
    """The answer that a nugget gives to the question, if it gives one and says little else."""
    if YES_OR_NO_QUESTION.match(question):
        return "" if finding.says_much_else(question, nugget, "") else finding.yes_or_no(question, nugget)
    found = finding.find(question, [nugget])
    key = found.candidates[0].answer
    is_key = len(key.split()) <= LONGEST_KEY and not set(terms(key)) <= set(terms(question))
    if not is_key or finding.says_much_else(question, nugget, key) or found.chance < MAY_ANSWER:
        return ""
    # The nugget may name it only to deny it.
    return key if comes_to(question, [key], nugget)[0] >= SETTLES else ""


def graded_as_nuggets(
    items: Sequence[Fields], method: Method, judge: str
) -> list[tuple[Features, int, float]]:
    """Each answer's grade by that method, as a label of this rubric, with its features and its chance."""
    calibration, graded = calibration_of("grade", judge, 5), []
    for features, chances in calibration.weigh(method.examine(items), method):
        label = max(calibration.position(chances, method) - 2, MISSING)
        sure = [chances[:3].sum(), *chances[3:]][label]
        graded.append((features, label, min(float(sure), 0.95)))
    return graded


def _borrowed() -> object:
    return [calibration_of("grade", "local", 5), finding.numbers()]


METHOD = Method(
    examine, finding.MODELS, yes=2, batch_size=512, look_closer=with_checker, gate=0.15, borrowed=_borrowed
)
FAST = METHOD._replace(gate=0.35)
LARGE = METHOD._replace(look_closer=with_second_opinion, models=(*METHOD.models, ENTAILMENT), batch_size=64)
