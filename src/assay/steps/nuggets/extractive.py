"""Draft nuggets with no chat model: the answer to a narrow question, a list for a broad one, or that there is none."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from assay.judges.local import breadth, finding
from assay.judges.local.finding import Finding
from assay.models.source import source_digest
from assay.records import NO_ANSWER, Nugget, Passage, digest_of, well_formed
from assay.steps.nuggets import broad, narrow
from assay.steps.nuggets.facts import Fact, facts_in
from assay.text.english import WHY_QUESTION, YES_OR_NO_QUESTION
from assay.text.follow_ups import with_last_question
from assay.text.terms import terms

MANY = 20  # statements that bear on the question
CLEAR_LEAD = 2  # of the best statement over the next, in log odds
SURE = 0.9  # the chance of an answer
UNSURE = 0.25  # a chance of an answer that is this near to a half


class Draft(NamedTuple):
    nuggets: list[Nugget]  # the most important first
    chance: float  # that the passages answer the question

    @property
    def is_unsure(self) -> bool:
        return abs(self.chance - 0.5) < UNSURE


def settings() -> dict[str, Any]:
    """All that a draft depends on besides its arguments. Loads no model."""
    from assay.models.local.delta import version_of

    return {
        "method": "extractive",
        "code": source_digest(__name__),
        "models": [f"{model}{version_of(model)}" for model in finding.MODELS],
        "fitted": digest_of(msgspec.to_builtins(finding.numbers())),
    }


def draft(
    question: str,
    passages: Sequence[tuple[Passage, int]],
    start: Sequence[Nugget] = (),
    *,
    has_answer: bool = False,
    history: Sequence[str] = (),
) -> Draft:
    """From passages and their relevance labels, whose order makes no difference.

    The nuggets in `start` come first, unchanged, and only facts that they lack are added. With `has_answer`, the
    likeliest answer is taken however unlikely it is. A follow-up that finds no answer by itself is read again, after
    the question before it.
    """
    alone = _draft(question, passages, start, has_answer)
    if not history or alone.chance >= 0.5:
        return alone
    in_context = _draft(with_last_question(question, history), passages, start, has_answer)
    return max(alone, in_context, key=lambda found: found.chance)


def _draft(
    question: str, passages: Sequence[tuple[Passage, int]], start: Sequence[Nugget], has_answer: bool
) -> Draft:
    ordered = sorted(passages, key=lambda pair: (-pair[1], pair[0].id))
    ordered = [(Passage(passage.id, well_formed(passage.text)), label) for passage, label in ordered]
    sources: dict[Fact, list[str]] = {}
    may_restate = YES_OR_NO_QUESTION.match(question) or " or " in question  # such words are then the answer
    for passage, _ in ordered:
        for fact in facts_in(passage.text, question):
            if may_restate or set(terms(fact.text)) - set(terms(question)):
                sources.setdefault(fact, []).append(passage.id)
    if answers := narrow.answers_to_parts(question, sources):
        return Draft(broad.without_repeats(start, list(answers)), max(answers.values()))
    found = narrow.find_among(question, list(sources))
    if not found.candidates or (found.chance < 0.5 and not has_answer):
        return Draft(list(start) or ([] if has_answer else [Nugget(NO_ANSWER, True)]), found.chance)
    relevant = [(passage, label) for passage, label in ordered if label]
    listed = broad.listed(question, relevant or ordered) if _wants_list(question, found) else []
    nuggets = listed if any(nugget.vital for nugget in listed) else narrow.answers(question, sources, found)
    return Draft(broad.without_repeats(start, nuggets), found.chance)


def _wants_list(question: str, found: Finding) -> bool:
    """The question's wording decides where it is plain. Otherwise, so does whether one answer stands out."""
    if (chance := breadth.breadth(question)) >= breadth.SURELY_BROAD:
        return True
    best, *others = found.candidates
    if len(narrow.agreeing(question, found)) > finding.MOST_READ / 2:
        return False
    if sum(logit > 0 for logit in found.relevance.values()) >= MANY:
        return True
    leads = [best.merit - other.merit for other in others]
    # A whole section answers, as when its heading is what was asked.
    is_tied = (
        sum(lead < CLEAR_LEAD / 2 for lead in leads) >= narrow.MOST_VITAL and found.chance > 0.5 + UNSURE
    )
    stands_out = min(leads, default=CLEAR_LEAD) >= CLEAR_LEAD and found.chance > SURE
    # One cause may stand out, and still not be the only one.
    return is_tied or (chance >= 0.5 and (not stands_out or bool(WHY_QUESTION.match(question))))
