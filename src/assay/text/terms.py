"""Content words, reduced so that two wordings of one fact share them."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all also am an and any are as at be because been before being between both but by
        can could did do does doing during each for from had has have having he her here hers him his how
        i if in into is it its itself may me might must my of on or our ours s shall she should so some
        such than that the their theirs them then there these they this those through to too us very was
        we were what when where which while who whom whose why will with would you your yours""",
    )
)

# A number keeps its separators. Scripts that put no spaces between words give one term a character.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\d+(?:[.,]\d+)+|[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


def words(text: str) -> list[str]:
    """Lower-case words and numbers, in order."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def plain_words(text: str) -> list[str]:
    """Words without accents or articles, as short answers are compared."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    said = words(letters)
    return [word for word in said if word not in ("a", "an", "the")] or said


def terms(text: str) -> list[str]:
    """Stems of the content words, in order."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    # A stemmer holds state while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
