"""What kind of sentence is this? A regression on multilingual vectors, fitted to English, carries over to the rest."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from assay.judges.local.embedding import read
from assay.judges.local.lexicons import MULTILINGUAL
from assay.models.local.checker import KINDS, Kind

# A claim that is let through unread does more harm than a courtesy that is read; and few of those are long.
MAY_BE_A_CLAIM, IF_LONG, LONG = 0.2, 0.02, 150  # two chances, and characters

_YES = "yes|ja|jawohl|oui|s[iíì]|sim|tak|ano|da|да|так|evet|igen|kyllä|ναι|כן|نعم|हाँ|ya|はい|是的?|对|네|예"
_NO = "no|nein|non|não|nee|nej|nei|nie|ne|nu|нет|ні|не|hayır|nem|ei|όχι|לא|لا|नहीं|tidak|いいえ|不是?|否|아니요|아니오"
_VERDICT = re.compile(rf"[\W_]*(?:({_YES})|{_NO})[*_ ]*(?:[,.:;!–—，。、！،]+|- |$)", re.IGNORECASE)


def verdict_of(text: str) -> tuple[bool, str] | None:
    """Whether a text opens with a bare yes or a bare no, and the rest of it."""
    found = _VERDICT.match(text.strip())
    return (bool(found[1]), text.strip()[found.end() :].strip(" *_")) if found else None


def kinds_of(sentences: Sequence[str]) -> list[Kind]:
    spans, weights, found = read(sentences, MULTILINGUAL), np.array(fitted()), list[Kind]()
    for sentence in sentences:
        logits = weights @ np.append(spans[sentence].vector, 1)
        chance = np.exp(logits - np.logaddexp.reduce(logits))[KINDS.index("claim")]
        is_bare = (verdict := verdict_of(sentence)) and not verdict[1]
        found.append(
            "claim"
            if is_bare or chance >= (IF_LONG if len(sentence) > LONG else MAY_BE_A_CLAIM)
            else KINDS[logits.argmax()]
        )
    return found


@cache
def fitted() -> list[list[float]]:
    """For each of KINDS, its weights and last its bias."""
    return msgspec.json.decode(files(__package__).joinpath("kinds.json").read_bytes(), type=list[list[float]])
