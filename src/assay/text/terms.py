"""Tokenises text into words, and into terms: the stems of its content words."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

LANGUAGE = "english"  # as the stemmers name it
ARTICLES = ("a", "an", "the")
STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being between both but by
        can could did do does doing during each for from had has have having he her here hers him his how
        i if in into is it its itself may me might must my of on or our ours s shall she should so some
        such than that the their theirs them then there these they this those through to too us very was
        we were what when where which while who whom whose why will with would you your yours""".split()  # noqa: SIM905
)
# A sentence that starts with one of these needs the sentence before it.
ANAPHORS = frozenset(("he", "her", "his", "it", "its", "she", "that", "their", "these", "they", "this"))

# A number keeps its separators. In scripts that put no spaces between words, each character is a word.
_UNSPACED_SCRIPTS = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\d+(?:[.,]\d+)+|[{_UNSPACED_SCRIPTS}]|[^\W_{_UNSPACED_SCRIPTS}]+")
_ASCII_WORD = re.compile(r"[0-9]+(?:[.,][0-9]+)+|[a-z0-9]+")  # the same for ASCII, and quicker


def words(text: str) -> list[str]:
    """Return the text's words and numbers in order, in lower case."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def plain_words(text: str) -> list[str]:
    """Return the text's words without accents or articles, for comparing short answers."""
    decomposed = unicodedata.normalize("NFKD", text)
    unaccented = words("".join(letter for letter in decomposed if not unicodedata.combining(letter)))
    return [word for word in unaccented if word not in ARTICLES] or unaccented


def list_items(text: str) -> list[str]:
    """Return the items of a text that is a list of short phrases, and no items for any other text."""
    items = re.split(r"[,;] (?:and )?| (?:and|&) ", text.rstrip(". "))
    return items if len(items) > 1 and all(0 < len(item.split()) <= 5 for item in items) else []


def terms(text: str) -> list[str]:
    """Return the stems of the text's content words, in order."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    # A stemmer holds state while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer(LANGUAGE).stemWord(word))
