"""What language each text of an item is in. Plain English is let through first, so that it waits for no model."""

import re
from collections.abc import Iterable
from functools import lru_cache

from assay.models.local.hub import VECTORS
from assay.models.local.runtime import token_ids
from assay.records import Fields

ENGLISH = "en"
# Those that the multilingual vectors were trained on. The other two models know them too.
NAMES = {
    "ar": "Arabic", "bg": "Bulgarian", "ca": "Catalan", "cs": "Czech", "da": "Danish", "de": "German", "el": "Greek",
    "es": "Spanish", "et": "Estonian", "fa": "Persian", "fi": "Finnish", "fr": "French", "gl": "Galician",
    "gu": "Gujarati", "he": "Hebrew", "hi": "Hindi", "hr": "Croatian", "hu": "Hungarian", "hy": "Armenian",
    "id": "Indonesian", "it": "Italian", "ja": "Japanese", "ka": "Georgian", "ko": "Korean", "ku": "Kurdish",
    "lt": "Lithuanian", "lv": "Latvian", "mk": "Macedonian", "mn": "Mongolian", "mr": "Marathi", "ms": "Malay",
    "my": "Burmese", "nl": "Dutch", "no": "Norwegian", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian",
    "ru": "Russian", "sk": "Slovak", "sl": "Slovenian", "sq": "Albanian", "sr": "Serbian", "sv": "Swedish",
    "th": "Thai", "tr": "Turkish", "uk": "Ukrainian", "ur": "Urdu", "vi": "Vietnamese", "zh": "Chinese",
}  # fmt: skip
UNSPACED = ("ja", "my", "th", "zh")
LIKE_ENGLISH = (ENGLISH, "la", "pcm", "zxx")  # names of species, broken English, and what is no language

LONGEST = 2000  # characters that are read of a text
LEAST_ENGLISH, LEAST_STRANGE = 0.1, 0.25  # shares of its words
# Log odds against English: for a text to be foreign by itself, and for all of an item in which nothing is English.
ALONE, TOGETHER = 20, 8
PLAINLY = 5  # log odds for English, in an item that is not
# And for a language that the models lack, as odd names look like those; or for text with much English.
RARE = 60
# A known language with this share of the best one's odds is taken before that, which is mostly its dialect.
NEAR_ENOUGH = 0.75

_WORD = re.compile(r"[^\W\d_]+")
_CODE = re.compile(r"```.*?```|`[^`\n]*`|\w+://\S+|\$[^$\n]*\\[^$\n]*\$", re.DOTALL)
_ONLY_ENGLISH = frozenset(
    _WORD.findall(
        """about and are be been but by can could did does from has have his how it its many much not should that the
        their there these they this were what when where which who why with would you your yes"""
    )
)
_ALSO_ENGLISH = frozenset(("a", "as", "at", "do", "for", "in", "is", "no", "of", "on", "or", "to", "was"))
# The English vocabulary has these, as they stand in names.
_OF_NEIGHBOURS = frozenset(
    _WORD.findall(
        """als auch auf aus au ce che con da dans das de del dem den der des di die du ein eine el en es est et het ich
        il im ist je la las le les los mit nicht para pas por pour que qui se sie sind un una und une wie wir y zu"""
    )
)


def languages_in(item: Fields) -> dict[str, str]:
    """The language of each of its texts; or nothing, if it is an English item.

    A text too short to tell is taken to be in the question's language. Of several keys, one in English is enough.
    """
    texts = {
        name: _texts(value) for name, value in item.items() if name not in ("history", "domain", "criterion")
    }
    found = {text: language_of(text) for of_field in texts.values() for text in of_field}
    keys = texts.pop("references", [])
    said = [found[text] for of_field in texts.values() for text in of_field]
    said += [found[key] for key in keys] if all(found[key] not in ("", ENGLISH) for key in keys) else []
    foreign = next((language for language in said if language not in ("", ENGLISH)), "")
    if not foreign:
        own = [text for name, of_field in texts.items() if name != "passages" for text in of_field]
        is_english = any(found[text] == ENGLISH for text in own)
        foreign = ENGLISH if is_english else _identified(" ".join([*own, *keys]), TOGETHER)
    if foreign in ("", ENGLISH):
        return {}
    usual = asked if (asked := found.get(item.get("question", ""), "")) not in ("", ENGLISH) else foreign
    # A bare figure is written as its question is, whatever language the answer chose.
    found |= {key: found[key] or asked for key in keys if all(len(word) < 3 for word in _WORD.findall(key))}
    return {text: language or _likelier(text, usual) for text, language in found.items()}


@lru_cache(maxsize=4096)
def _likelier(text: str, language: str) -> str:
    """That language, unless the text is plainly English."""
    return ENGLISH if _odds(text[:LONGEST])[language] < -PLAINLY else language


def name_of(languages: Iterable[str]) -> str:
    """Of the first that is not English; an unknown one before any."""
    language = min((code for code in languages if code != ENGLISH), key=NAMES.__contains__)
    return NAMES.get(language, f"the language `{language}`")


@lru_cache(maxsize=4096)
def language_of(text: str) -> str:
    """Its ISO 639 code; empty where it is too short, or too full of names, to tell."""
    return _identified(text, ALONE)


def _identified(text: str, least_odds: float) -> str:
    text = _CODE.sub(" ", text[:LONGEST])
    words = _WORD.findall(text)
    lowered = [word.lower() for word in words]
    english = sum(word in _ONLY_ENGLISH for word in lowered)
    is_mostly = english + sum(word in _ALSO_ENGLISH for word in lowered) / 2 >= LEAST_ENGLISH * len(words)
    if is_mostly and english > sum(word in _OF_NEIGHBOURS or not word.isascii() for word in lowered):
        return ENGLISH
    # Capitals mark names, which belong to no language.
    plain = lowered if text.isupper() else [word for word in words if not word[0].isupper()]
    # But a sentence opens with one too, and a short one with a figure may have little else.
    if plain and lowered[0] in _OF_NEIGHBOURS and words[0].istitle() and re.search(r"\d.*\.$", text[-200:]):
        plain.append(lowered[0])
    is_a_particle = len(plain) == 1 and plain[0] in _OF_NEIGHBOURS
    if sum(map(_is_strange, plain)) < max(LEAST_STRANGE * len(plain), 1) or is_a_particle:
        return ENGLISH if english else ""
    odds = _odds(text)
    best, known = next(iter(odds)), next(language for language in odds if language in NAMES)
    if best in LIKE_ENGLISH or odds[best] < (RARE if english and is_mostly else least_odds):
        return ENGLISH if english and best == ENGLISH else ""
    if odds[known] >= NEAR_ENOUGH * odds[best]:
        return known
    return best if odds[best] >= RARE and not english else ""


def _odds(text: str) -> dict[str, float]:
    """The log odds of each language against English, the likeliest first."""
    import py3langid

    scores: dict[str, float] = dict(py3langid.rank(text))
    return {language: score - scores[ENGLISH] for language, score in scores.items()}


def _is_strange(word: str) -> bool:
    return not word.isascii() or word in _OF_NEIGHBOURS or len(token_ids(VECTORS, word)) > 1


def _texts(value: object) -> list[str]:
    return [
        text
        for text in (value if isinstance(value, list | tuple) else [value])
        if isinstance(text, str) and text
    ]
