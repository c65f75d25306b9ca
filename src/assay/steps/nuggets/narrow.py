"""The nuggets of a question with one answer: that answer, and little else."""

import re
from collections.abc import Mapping, Sequence

from assay.judges.local.breadth import breadth
from assay.judges.local.finding import Candidate, Finding, find, says_much_else, yes_or_no
from assay.records import Nugget, with_question
from assay.steps.nuggets.facts import Fact
from assay.steps.nuggets.statements import points_elsewhere
from assay.text.english import YES_OR_NO_QUESTION
from assay.text.terms import terms

AS_GOOD, WORTH_HAVING = 0.5, 2.5  # how far a statement may be behind the best, in log odds
MOST_VITAL, MOST = 2, 3
SURE_ENOUGH = 0.75  # the chance that the passages answer the question
SURE_SPAN = 0  # log odds
LONGEST_SPAN, SHORT_VALUE = 12, 3  # words

_NEXT_QUESTION = re.compile(
    r"(?<=\w)(?:,? and |\? (?:and )?)(?=(?:wh(?:at|en|ere|ich|o|y)|how) \w+ \w)", re.IGNORECASE
)
_JOINT = re.compile(r", | and | but |; ")


def find_among(question: str, facts: Sequence[Fact]) -> Finding:
    return find(question, [fact.in_context for fact in facts], [fact.before for fact in facts])


def answers(question: str, sources: Mapping[Fact, Sequence[str]], found: Finding) -> list[Nugget]:
    """`found` is among the facts of `sources`, in their order."""

    def worded(fact: Fact, candidate: Candidate) -> str:
        # To set words down as the answer says more than the passage does, and so needs more certainty.
        return (
            _as_answer(question, fact, candidate)
            if found.chance >= SURE_ENOUGH
            else _as_stated(question, fact)
        )

    facts, same = list(sources), agreeing(question, found)
    first = same[0] if len(same) > 2 else found.candidates[0]
    same = [candidate for candidate in found.candidates if _agree(question, first, candidate)]
    stated_in = (name for candidate in (first, *same) for name in sources[facts[candidate.position]])
    nuggets = [Nugget(worded(facts[first.position], first), True, tuple(dict.fromkeys(stated_in)))]
    for other in found.candidates:
        fact, behind = facts[other.position], first.merit - other.merit
        is_vital = behind < AS_GOOD and len(same) <= 2 and len(nuggets) < MOST_VITAL
        # A neighbouring cell or item is what a wrong answer gives.
        is_okay = behind < WORTH_HAVING and fact.is_prose and not points_elsewhere(fact.text)
        if other is not first and other not in same and (is_vital or is_okay):
            text = worded(fact, other) if is_vital else fact.alone
            nuggets.append(Nugget(text, is_vital, tuple(sources[fact])))
    return nuggets[:MOST]


def answers_to_parts(question: str, sources: Mapping[Fact, Sequence[str]]) -> dict[Nugget, float]:
    """Of two or more narrow questions in one, the answer to each that has one, with the chance of that."""
    parts, facts = [f"{part.strip(' ?')}?" for part in _NEXT_QUESTION.split(question)], list(sources)
    if len(parts) < 2 or max(map(breadth, parts)) >= 0.5:
        return {}
    nuggets: dict[Nugget, float] = {}
    for part in parts:
        if (found := find_among(part, facts)).chance >= 0.5:
            fact = facts[found.candidates[0].position]
            text = _as_stated(question, fact)
            nuggets[Nugget(text, True, tuple(sources[fact]))] = found.chance
    return nuggets


def agreeing(question: str, found: Finding) -> list[Candidate]:
    """The most candidates that give one answer."""
    return max(([b for b in found.candidates if _agree(question, a, b)] for a in found.candidates), key=len)


def _agree(question: str, one: Candidate, other: Candidate) -> bool:
    shorter, longer = sorted((set(terms(c.answer)) - set(terms(question)) for c in (one, other)), key=len)
    are_sure = min(one.signals["span"], other.signals["span"]) >= SURE_SPAN
    return are_sure and bool(shorter) and shorter <= longer and len(longer) <= len(shorter) + 3


def _as_stated(question: str, fact: Fact) -> str:
    return with_question(question, fact.text) if fact.is_prose and points_elsewhere(fact.text) else fact.alone


def _as_answer(question: str, fact: Fact, candidate: Candidate) -> str:
    """The fact in its own words; or, where a right answer need not say all of those, the question with its answer."""
    answer = candidate.answer
    is_found = candidate.signals["span"] >= SURE_SPAN and answer in fact.text
    clauses = [
        clause for clause in fact.clauses if fact.is_prose and is_found and answer.lower() in clause.lower()
    ]
    text = clauses[0] if clauses and _keeps_the_subject(question, fact.text, clauses[0]) else fact.alone
    needs_question = fact.is_prose and points_elsewhere(text)
    says_more = _JOINT.search(text.replace(answer, "")) or says_much_else(question, text, answer)
    if YES_OR_NO_QUESTION.match(question):
        if (
            (needs_question or says_much_else(question, text, ""))
            and fact.text not in ("Yes", "No")
            and (word := yes_or_no(question, fact.in_context))
        ):
            return with_question(question, f"{word}. {text}")
    elif fact.cell:
        return _cell_as_answer(question, fact, answer)
    elif is_found and fact.is_prose and len(answer.split()) <= LONGEST_SPAN and says_more:
        return with_question(question, answer)
    return with_question(question, text) if needs_question else text


def _cell_as_answer(question: str, fact: Fact, found: str) -> str:
    """A cell's answer is its value, or its row if the question gives the value. It is set apart unless it is plain."""
    row, value = fact.cell
    is_plain = (
        found == value
        and len(value.split()) <= SHORT_VALUE
        and not says_much_else(question, fact.text, value)
    )
    if is_plain or value.lower() in ("yes", "no"):
        return fact.text
    asks_for_row = bool(terms(value)) and set(terms(value)) <= set(terms(question))
    return with_question(question, row if asks_for_row else value)


def _keeps_the_subject(question: str, sentence: str, clause: str) -> bool:
    return set(terms(question)) & set(terms(sentence)) <= set(terms(clause))
