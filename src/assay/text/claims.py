"""What a sentence claims about the world, without its talk of the sources or to the reader."""

import re

from assay.text.terms import terms

_SOURCES = (
    r"(?:the |these |all )?(?:\w+ )?(?:passages?|contexts?|sources?|documents?|texts?|information)"
    r"(?: (?:provided|given|above))?"
)
_NUMBERED = r"(?:passage|source|document|context)s? ?\d+(?:(?:,? and|,| &) (?:passage )?\d+)*"
_ATTRIBUTION = re.compile(
    rf"\W*(?:\d{{1,2}}[.)] |step \d+: )|^\W+|\[[\d, ]+\]|\([^()]{{0,30}}{_NUMBERED}[^()]{{0,30}}\)"
    rf"|,? ?\b(?:based on|according to|as \w+ in|from|in) "
    rf"(?:{_NUMBERED}|(?=the (?:given|provided|passage|information)){_SOURCES})\b,?"
    rf"|(?:{_NUMBERED}|the passages?) (?:also )?"
    r"(?:states?|says?|mentions?|suggests?|notes?|explains?|indicates?|describes?)(?: that)?",
    re.IGNORECASE,
)
_NO_CLAIM = re.compile(
    r"\b(?:unable to (?:answer|provide|determine)"
    r"|i (?:cannot|can't|do not|don't|hope|am|would|apologi[sz]e)|i'm|hope th(?:is|at)"
    r"|let me know|feel free|sure[,!]|here(?:'s| is| are) (?:a|an|the|how|some)|follow(?:ing)? (?:these )?steps"
    r"|(?:not|no) (?:\w+ ){0,2}(?:information|mention|mentioned|specified|provided)"
    r"|(?:passages?|sources?) (?:\w+ ){0,3}(?:not|focus))\b",
    re.IGNORECASE,
)


_NO_NAME = re.compile(
    r"\W*(?:yes|no|none|true|false|unknown|unclear|unsure|sorry|thanks|hello|n/?a)\b", re.IGNORECASE
)


def is_bare_fact(answer: str) -> bool:
    """A name or a figure alone, which is a claim only together with its question."""
    return len(terms(answer)) == 1 and not (
        _NO_NAME.match(answer) or _NO_CLAIM.search(answer) or "?" in answer
    )


def claim_in(sentence: str) -> str:
    """Empty for a question, a heading, a courtesy, or a remark on what the sources lack."""
    claim = " ".join(_ATTRIBUTION.sub(" ", sentence.replace("**", "")).split()).strip(" ,")
    is_lead_in = claim.endswith(("?", ":")) or (sentence.lstrip().startswith("#") and len(claim.split()) < 12)
    return "" if is_lead_in or _NO_CLAIM.search(sentence) or len(terms(claim)) < 2 else claim
