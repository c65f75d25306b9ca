"""What kind of sentence is this? A regression on multilingual vectors, fitted to English, carries over to the rest."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

import msgspec
import numpy as np

from assay.judges.local.embedding import read
from assay.judges.local.lexicons import MULTILINGUAL
from assay.models.local.checker import KINDS, Kind
from assay.models.local.entailment import ENTAILED, inference

# A claim that is let through unread does more harm than a courtesy that is read; and few of those are long.
MAY_BE_A_CLAIM, IF_LONG, LONG = 0.2, 0.02, 150  # two chances, and characters

_YES = "yes|ja|jawohl|oui|s[iíì]|sim|tak|ano|da|да|так|evet|igen|kyllä|ναι|כן|نعم|हाँ|ya|はい|是的?|对|네|예"
_NO = "no|nein|non|não|nee|nej|nei|nie|ne|nu|нет|ні|не|hayır|nem|ei|όχι|לא|لا|नहीं|tidak|いいえ|不是?|否|아니요|아니오"
_VERDICT = re.compile(rf"[\W_]*(?:({_YES})|{_NO})[*_ ]*(?:[,.:;!–—，。、！،]+|- |$)", re.IGNORECASE)

_SOURCES = re.compile(
    r"\b(?:pas+a[gj](?!e (?:à|au|d[eu])\b)|[ck]onte[xks]|do[ck]ument|te[xk]s?t[eos]|text\b|extra[ic]t|ausz[uü]g|"
    r"abschnitt|unterlagen|quellen|fuentes|font[ie]|sources|bronnen|fragment|"
    r"контекст|документ|текст|отрыв|источник)|[资資]料|文[档書脈]|上下文|문서",
    re.IGNORECASE,
)
_NOT_IN_THEM = "Some information is missing from the text."
MAY_REFUSE = 0.4  # the mean of the regression's chance and the entailment model's


def verdict_of(text: str) -> tuple[bool, str] | None:
    """Whether a text opens with a bare yes or a bare no, and the rest of it."""
    found = _VERDICT.match(text.strip())
    return (bool(found[1]), text.strip()[found.end() :].strip(" *_")) if found else None


def kinds_of(sentences: Sequence[str]) -> list[Kind]:
    spans, weights, found = read(sentences, MULTILINGUAL), np.array(fitted()), list[Kind]()
    for sentence in sentences:
        logits = weights @ np.append(spans[sentence].vector, 1)
        chances = dict(zip(KINDS, np.exp(logits - np.logaddexp.reduce(logits)).tolist(), strict=True))
        is_bare = (verdict := verdict_of(sentence)) and not verdict[1]
        if is_bare or chances["claim"] >= (IF_LONG if len(sentence) > LONG else MAY_BE_A_CLAIM):
            found.append("refusal" if _misses_it_in_sources(sentence, chances["refusal"]) else "claim")
        else:
            found.append(KINDS[logits.argmax()])
    return found


@lru_cache(maxsize=4096)
def _misses_it_in_sources(sentence: str, by_vector: float) -> bool:
    """A vector is mostly its subject's, so "the passages do not give the weight of the X200" passes for a claim."""
    if len(sentence) > LONG or not _SOURCES.search(sentence):
        return False
    return (by_vector + float(np.exp(inference([(sentence, _NOT_IN_THEM)]))[0, ENTAILED])) / 2 >= MAY_REFUSE


@cache
def fitted() -> list[list[float]]:
    """For each of KINDS, its weights and last its bias."""
    return msgspec.json.decode(files(__package__).joinpath("kinds.json").read_bytes(), type=list[list[float]])
