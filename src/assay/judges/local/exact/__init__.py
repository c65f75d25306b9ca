"""Hold an answer against a key by rule, where a key is exact: a quantity, a nuclide, a formula or a list."""

import re
from collections.abc import Sequence

from assay.judges.local.exact import expressions
from assay.judges.local.exact.amounts import Amount, amounts_in
from assay.judges.local.exact.choices import Choice, Letters, YesOrNo
from assay.judges.local.exact.match import CORRECT, PARTLY, SURE, UNSURE, WRONG, Match, pieces, said
from assay.judges.local.exact.names import Formula, Phrase, Substance
from assay.judges.local.exact.numbered import Date, Hour, Numbered
from assay.text.responses import asks_for_several
from assay.text.science.notation import plain

Part = Amount | Substance | Date | Hour | Numbered | Formula | YesOrNo | Choice | Letters | Phrase

_CLAUSE = re.compile(r"\b(?:is|are|was|were|has|have|be|can|will|would|because|if|when|they|it|not)\b", re.I)
_CURRENCIES = {
    sign: re.compile(rf"[{sign}] ?\d|\d(?: \w+ion)? ?(?:{names})\b", re.IGNORECASE)
    for sign, names in (("$", "usd|dollars?"), ("€", "eur|euros?"), ("£", "gbp|pounds?"), ("¥", "jpy|yen"))
}
_COUNTED = re.compile(r"\b(?:two|three|four|five|six|seven|eight|nine|ten|[2-9])\b", re.IGNORECASE)


def parts_of(question: str, key: str) -> Sequence[Part]:
    """What an answer has to hold. Empty for prose, which only a model can judge."""
    question, key = plain(question), plain(key).strip().rstrip(".,; ")
    if whole := _exact(question, key):
        return whole
    listed = pieces(key)
    if len(listed) < 2 or _CLAUSE.search(key) or any(len(piece.split()) > 5 for piece in listed):
        return []
    parts = [
        part for piece in listed for part in _exact(question, piece) or [Phrase.of(question, piece, listed)]
    ]
    parts = [
        part._replace(is_alone=False) if isinstance(part, Amount | Substance) else part for part in parts
    ]
    # "Paris, France" and "May 5, 1961" are one thing each.
    is_list = asks_for_several(question) or re.search(r" (?:and|&|\+) ", key) or len(listed) > 3
    is_typed = not any(isinstance(part, Phrase) for part in parts)
    return parts if (is_list or is_typed) and not re.search(r"\d, \d{4}\b|\bbetween\b", key) else []


def check(question: str, key: str, answer: str) -> Match | None:
    """None where no rule can tell."""
    of_key, given = (
        {name for name, sign in _CURRENCIES.items() if sign.search(text)} for text in (key, answer)
    )
    if of_key and given and not of_key & given:
        return Match(WRONG, f"It is in another currency than the key, {said(key)}.", 0.85)
    if mathematical := expressions.compare(key, answer):
        return mathematical
    parts, answer = parts_of(question, key), plain(answer)
    findings = [part.find(answer) for part in parts]
    if len(parts) <= 1:
        found = findings[0] if findings else None
        is_unnamed = found and found.grade == CORRECT and not found.mention
        return found._replace(mention=parts[0].text) if found and is_unnamed else found
    held = [match for match in findings if match and match.grade == CORRECT]
    lacking = [part.text for part, found in zip(parts, findings, strict=True) if found not in held]
    is_worded = any(isinstance(part, Phrase) and part.text in lacking for part in parts)
    if not held:
        if any(match and match.grade == PARTLY for match in findings):
            return Match(PARTLY, "It gives the key's parts only in part.", UNSURE)
        rival = any(match and match.grade == WRONG for match in findings)
        return (
            None
            if is_worded and not rival
            else Match(WRONG if rival else None, "It gives none of the key's parts.")
        )
    if lacking:
        reason = (
            f"It gives {len(held)} of the key's {len(parts)} parts, and lacks {said(', '.join(lacking))}."
        )
        is_all_worded = all(isinstance(part, Phrase) for part in parts if part.text in lacking)
        return Match(
            PARTLY, reason, 0.8 if is_worded else SURE, lacking=tuple(lacking) if is_all_worded else ()
        )
    offered = set(pieces(answer))
    most = len(parts) + (0 if _COUNTED.search(question) else len(parts))
    if len(offered) > most and all(len(piece.split()) <= 2 for piece in offered):
        return Match(PARTLY, f"It lists {len(offered)} things where the key has {len(parts)}.", UNSURE)
    return Match(CORRECT, f"It gives all {len(parts)} parts of the key.", min(match.sure for match in held))


def _exact(question: str, key: str) -> Sequence[Part]:
    named = (kind.of(question, key) for kind in (Letters, YesOrNo, Substance, Choice, Hour))
    if (
        part := next(filter(None, named), None)
        or Date.of(key)
        or Formula.of_pair(key)
        or Numbered.of(question, key)
    ):
        return [part]
    return amounts_in(question, key) or ([formula] if (formula := Formula.of(key)) else [])
