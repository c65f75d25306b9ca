"""Does an answer come to an exact key? Rules find the key's value in it, and the checker reads whether it is meant."""

import re
from collections.abc import Sequence

import numpy as np

from assay.judges.local import exact
from assay.judges.local.checking import checks, part_pair
from assay.judges.local.claims import comes_to, kinds_of
from assay.judges.local.evidence import Room, pieces_of
from assay.judges.local.exact.choices import Letters, YesOrNo
from assay.judges.local.exact.match import CORRECT, PARTLY, SURE, UNSURE, WRONG, Match, said
from assay.models.local.checker import CONTRADICTED, FULL, check
from assay.text.conclusions import Conclusion
from assay.text.terms import terms

BARE, BAREST = 8, 3  # words
REJECTS, LEANS, SETTLES = 0.15, 0.5, 0.9  # the checker's probability that the answer comes to the key
MOST_READ = 8  # statements of an answer or a key

_OPENS_WITH_YES_OR_NO = re.compile(r"(yes|no)\b *[,.:;!–—-]+ *(\S.*)", re.IGNORECASE | re.DOTALL)


def by_exact_key(question: str, key: str, conclusion: Conclusion) -> Match | None:
    """None where the key is prose, or where no rule can tell."""
    if explained := _OPENS_WITH_YES_OR_NO.fullmatch(key.strip()):
        return _by_explained_key(question, explained[1], explained[2], conclusion)
    marked = exact.check(question, key, conclusion.stated) if conclusion.stated else None
    is_marked = bool(marked and marked.grade)
    onward = exact.check(question, key, as_written(conclusion.onward))
    match = _beside_the_rest(marked, onward) if marked and is_marked else onward
    match exact.parts_of(question, key):
        case [YesOrNo() as part] if not match:
            return _by_meaning(question, part.text, [part.opposite], conclusion.onward)
        case [Letters() as part] if not match:
            return _by_meaning(question, part.spelled_out, part.rivals, conclusion.onward)
    if not match or _is_bare(question, key, match, conclusion.onward):
        return match
    if not match.mention:
        return _by_parts(question, key, match, conclusion.onward)
    has_rivals = bool(onward and onward.sure < SURE)
    if is_marked and (match.grade != CORRECT or (len(pieces_of(conclusion.onward)) == 1 and not has_rivals)):
        return match
    [chance] = comes_to(question, [key if match.mention in key else match.mention], conclusion.onward)
    if match.grade != CORRECT:
        reason = f"It names other values too, and comes to {said(match.mention)}, which equals the key."
        return Match(CORRECT, reason, UNSURE) if chance >= SETTLES else match
    if chance < REJECTS and not is_marked:
        return Match(WRONG, f"It mentions {said(match.mention)}, but does not give it as its answer.", UNSURE)
    needed = LEANS if is_marked and not has_rivals else SETTLES
    return match if chance >= needed else match._replace(sure=UNSURE)


def _beside_the_rest(marked: Match, onward: Match | None) -> Match:
    """A marked answer decides, but is not settled if what follows it comes to something else."""
    is_disputed = onward and onward.grade and (onward.grade == CORRECT) != (marked.grade == CORRECT)
    return marked._replace(sure=UNSURE) if is_disputed else marked


def _is_bare(question: str, key: str, match: Match, answer: str) -> bool:
    """Whether it has no room to name a value and then reject it, or to give it another role."""
    if match.grade != CORRECT:
        return not match.lacking and len(answer.split()) <= BARE
    known = set(terms(f"{question} {key} {match.mention}"))
    has_words = re.search(r"[^\W\d]{2}", answer)
    return len(answer.split()) <= BAREST or not has_words or set(terms(answer)) <= known


def as_written(answer: str) -> str:
    """Without markup, a statement to a line."""
    statements = [piece.statement for piece in pieces_of(answer)]
    is_plain = all(not statement.context for statement in statements) and not re.search(r"[*`_#|]|~~", answer)
    return answer if is_plain else "\n".join(statement.alone for statement in statements)


def declines(text: str) -> bool:
    """Whether it refuses to answer, and claims nothing."""
    statements = [piece.statement.text for piece in pieces_of(text)]
    seen = set()
    for statement in statements if len(statements) <= MOST_READ else ():
        seen.update(kinds_of([statement]))
        if "claim" in seen:
            return False
    return "refusal" in seen


def _by_meaning(question: str, key: str, rivals: Sequence[str], answer: str) -> Match:
    """Where the choices are known, the key has to beat the others."""
    chance, *others = comes_to(question, [key, *rivals], answer)
    rival = max(others, default=0)
    sure = SURE if abs(chance - rival) >= SETTLES else UNSURE
    if chance >= LEANS and chance > rival:
        return Match(CORRECT, f"It comes to the key, {said(key)}.", sure)
    return Match(WRONG if rival >= LEANS else None, f"It does not come to the key, {said(key)}.", sure)


def _by_explained_key(question: str, verdict: str, explanation: str, conclusion: Conclusion) -> Match | None:
    """A key such as "No, only on weekdays". Its first word answers the question, and the rest must not be denied."""
    match = by_exact_key(question, verdict.capitalize(), conclusion)
    if not match or match.grade != CORRECT:
        return match
    claims = [piece.statement.alone for piece in pieces_of(explanation)][:MOST_READ]
    found = checks([(claim, [conclusion.onward]) for claim in claims], Room(80))
    chances = np.exp(check([(one.premise, one.claim) for one in found]))
    if (denied := chances[:, CONTRADICTED]).max(initial=0) >= SETTLES:
        reason = (
            f"It says {verdict.lower()}, as the key does, but goes against {said(claims[denied.argmax()])}"
        )
        return Match(PARTLY, reason, UNSURE)
    return match if chances[:, FULL].min(initial=1) >= LEANS else match._replace(sure=UNSURE)


def _by_parts(question: str, key: str, match: Match, answer: str) -> Match:
    """An answer may name a list's item only to leave it out, or give one in other words."""
    parts = [part.text for part in exact.parts_of(question, key)]
    if match.grade == CORRECT and len(parts) > 1:
        chances = np.exp(check([part_pair(question, part, answer) for part in parts])[:, FULL])
        if chances.min() < REJECTS:
            return Match(
                PARTLY, f"It mentions {said(parts[chances.argmin()])}, but not as part of its answer.", UNSURE
            )
        return match if chances.min() >= LEANS else match._replace(sure=UNSURE)
    if not match.lacking:
        return match
    pairs = [part_pair(question, part, answer) for part in match.lacking]
    if np.exp(check(pairs)[:, FULL]).min() < SETTLES:
        return match
    return Match(
        CORRECT, f"It gives all parts of the key, {said(', '.join(match.lacking))} in other words.", UNSURE
    )
