"""What language an item is in. Plain English is let through first, so that it waits for no model."""

import re
from functools import lru_cache

from assay.models.local.hub import EMBEDDER
from assay.models.local.runtime import token_ids
from assay.records import Fields

ENGLISH = "en"
# Those that the multilingual vectors were trained on. The multilingual reranker knows them too.
LANGUAGE_NAMES = {
    "ar": "Arabic", "bg": "Bulgarian", "ca": "Catalan", "cs": "Czech", "da": "Danish", "de": "German", "el": "Greek",
    "es": "Spanish", "et": "Estonian", "fa": "Persian", "fi": "Finnish", "fr": "French", "gl": "Galician",
    "gu": "Gujarati", "he": "Hebrew", "hi": "Hindi", "hr": "Croatian", "hu": "Hungarian", "hy": "Armenian",
    "id": "Indonesian", "it": "Italian", "ja": "Japanese", "ka": "Georgian", "ko": "Korean", "ku": "Kurdish",
    "lt": "Lithuanian", "lv": "Latvian", "mk": "Macedonian", "mn": "Mongolian", "mr": "Marathi", "ms": "Malay",
    "my": "Burmese", "nl": "Dutch", "no": "Norwegian", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian",
    "ru": "Russian", "sk": "Slovak", "sl": "Slovenian", "sq": "Albanian", "sr": "Serbian", "sv": "Swedish",
    "th": "Thai", "tr": "Turkish", "uk": "Ukrainian", "ur": "Urdu", "vi": "Vietnamese", "zh": "Chinese",
}  # fmt: skip
LIKE_ENGLISH = (ENGLISH, "la", "pcm", "zxx")  # names of species, broken English, and what is no language

LONGEST = 2000  # characters that are read of a text
LEAST_ENGLISH, LEAST_STRANGE = 0.1, 0.25  # shares of its words
# Log odds against English: for a text to be foreign by itself, and for all of an item in which nothing is English.
ALONE, TOGETHER = 20, 8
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


def language_of_item(item: Fields) -> str:
    """Return the language of an item's first text that is not English, or else English.

    Of several keys, one in English is enough. A passage in a language that the models lack is passed over, if
    there are others.
    """
    texts = {
        name: _texts(value) for name, value in item.items() if name not in ("history", "domain", "criterion")
    }
    keys, passages = texts.pop("references", []), texts.pop("passages", [])
    own = [text for of_field in texts.values() for text in of_field]
    of_own, of_keys, of_passages = ([language_of(text) for text in some] for some in (own, keys, passages))
    known = [language for language in of_passages if language in ("", ENGLISH, *LANGUAGE_NAMES)]
    found = [*of_own, *(known or of_passages), *(of_keys if {"", ENGLISH}.isdisjoint(of_keys) else ())]
    foreign = next((language for language in found if language not in ("", ENGLISH)), "")
    # Texts that are too short to tell one by one may tell together.
    return foreign or (ENGLISH not in of_own and _identified(" ".join([*own, *keys]), TOGETHER)) or ENGLISH


def language_name(language: str) -> str:
    return LANGUAGE_NAMES.get(language, f"the language `{language}`")


@lru_cache(maxsize=4096)
def language_of(text: str) -> str:
    """Return its ISO 639 code; or nothing, where it is too short, or too full of names, to tell."""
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
    best, known = next(iter(odds)), next(language for language in odds if language in LANGUAGE_NAMES)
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
    return not word.isascii() or word in _OF_NEIGHBOURS or len(token_ids(EMBEDDER, word)) > 1


def _texts(value: object) -> list[str]:
    return [
        text
        for text in (value if isinstance(value, list | tuple) else [value])
        if isinstance(text, str) and text
    ]
