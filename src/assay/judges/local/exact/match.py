"""What a rule finds, and the ways in which an answer can mention something without giving it as its answer."""

import re
from typing import NamedTuple

CORRECT, PARTLY, WRONG = 5, 4, 3
SURE, UNSURE = 0.96, 0.55

_DENIED_BEFORE = re.compile(
    r"(?:\b(?:not(?! only| just)|never|neither|nor|cannot|no longer|rather than|instead of|unlike|except|other than)"
    r"|n't)(?: (?!is\b|are\b|was\b|but\b|and\b|until\b)[\w'-]+){0,2} [\"'(]?$"
    r"|\b(?:(?:many|people|some) (?:think|believe|assume) (?:that )?it(?: i|')s|mistaken for|confused with) (?:the )?$",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    r"[\"')]?(?: \w+)?(?:\?\s+no\b| (?:is|are|was|would be) (?:wrong|incorrect|false|not (?:it|right|correct|the)\b)"
    r"| isn't (?:it|right|correct|the)\b)",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:could be|might be|may be|maybe|perhaps|either|possibly|one of|not sure)\b", re.IGNORECASE
)
_OR_AFTER = re.compile(
    r"(?:, [^,.;]{1,30}){0,8},? or\b(?! so\b| more\b| less\b| higher\b| lower\b| above\b| greater\b)"
)
_OR_BEFORE = re.compile(r"\bor (?:maybe |perhaps |possibly |even )?(?:an? |the )?$", re.IGNORECASE)
FINAL = re.compile(
    r"\b(?:answer(?: is|:)|actually|correction|in fact|i mean|no, it(?: i|')s)[^.\d]{0,25}$", re.IGNORECASE
)


class Match(NamedTuple):
    grade: int | None  # None: 3 or less, by how close the answer is to the subject
    reason: str
    sure: float = SURE
    mention: str = ""  # how the answer writes the key's value, if it has it anywhere
    lacking: tuple[str, ...] = ()  # items of a list that it may yet give in other words


def is_denied(answer: str, start: int, end: int) -> bool:
    return bool(_DENIED_BEFORE.search(answer[max(start - 60, 0) : start]) or _DENIED_AFTER.match(answer, end))


def has_alternative(answer: str, start: int, end: int) -> bool:
    return bool(_OR_AFTER.match(answer, end) or _OR_BEFORE.search(answer[max(start - 30, 0) : start]))


def is_guess(answer: str, start: int, end: int) -> bool:
    """A name and its "or" may be two words for one thing, so it takes a hedge, or a bare list, to be a guess."""
    is_bare = all(len(piece.split()) <= 3 for piece in re.split(r",|\bor\b", answer))
    return has_alternative(answer, start, end) and bool(is_bare or _HEDGE.search(answer))


def pieces(text: str) -> list[str]:
    """The items of a list."""
    return list(filter(None, (p.strip(" .") for p in re.split(r"[,;] (?:and )?| (?:and|&|\+) |\n", text))))


def said(text: str) -> str:
    """Text as a reason quotes it."""
    text = " ".join(text.split())
    return f"“{text if len(text) <= 70 else text[:69] + '…'}”"
