"""Identify languages with py3langid, guarding against its mistakes on short English texts and on names."""

import re
from functools import lru_cache

from assay.models.local.hub import EMBEDDER
from assay.models.local.runtime import token_ids
from assay.records import Fields

ENGLISH = "en"
# The multilingual embedding model and reranker were trained on these languages.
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
_COUNTED_AS_ENGLISH = (ENGLISH, "la", "pcm", "zxx")  # names of species, broken English, and non-language

MAX_CHARS = 2000  # read from each text
MIN_ENGLISH_SHARE, MIN_FOREIGN_SHARE = 0.1, 0.25  # of a text's words
# Thresholds on a language's log odds against English. The strict one applies to a text with many English words,
# and to languages that the models lack, which odd names resemble.
TEXT_THRESHOLD, ITEM_THRESHOLD, STRICT_THRESHOLD = 20, 8, 60
DIALECT_RATIO = 0.75  # a supported language wins with this share of the best one's log odds

_WORD = re.compile(r"[^\W\d_]+")
_CODE = re.compile(r"```.*?```|`[^`\n]*`|\w+://\S+|\$[^$\n]*\\[^$\n]*\$", re.DOTALL)
_ENGLISH_ONLY_WORDS = """about and are be been but by can could did does from has have his how it its many much not
should that the their there these they this were what when where which who why with would you your yes"""
# These foreign function words are in the English tokenizer's vocabulary, because they occur in names.
_FOREIGN_WORDS = """als auch auf aus au ce che con da dans das de del dem den der des di die du ein eine el en es est
et het ich il im ist je la las le les los mit nicht para pas por pour que qui se sie sind un una und une wie wir y zu"""
_ENGLISH_ONLY, _FOREIGN = frozenset(_ENGLISH_ONLY_WORDS.split()), frozenset(_FOREIGN_WORDS.split())
_ALSO_ENGLISH = frozenset(("a", "as", "at", "do", "for", "in", "is", "no", "of", "on", "or", "to", "was"))


def language_of_item(item: Fields) -> str:
    """Return the language of an item's first text that is not English, or else English.

    Reference answers count as English if any of them is. A passage in an unsupported language is ignored, if
    there are other passages.
    """
    fields = {name: _texts(item[name]) for name in item if name not in ("history", "domain", "criterion")}
    references, passages = fields.pop("references", []), fields.pop("passages", [])
    texts = [text for field in fields.values() for text in field]
    of_texts, of_references = list(map(language_of, texts)), list(map(language_of, references))
    of_passages = list(map(language_of, passages))
    supported = [language for language in of_passages if language in ("", ENGLISH, *LANGUAGE_NAMES)]
    found = [*of_texts, *(supported or of_passages)]
    if {"", ENGLISH}.isdisjoint(of_references):
        found += of_references
    foreign = next((language for language in found if language not in ("", ENGLISH)), "")
    if not foreign and ENGLISH not in of_texts:  # short texts may be identifiable together
        foreign = _identify(" ".join([*texts, *references]), ITEM_THRESHOLD)
    return foreign or ENGLISH


def language_name(language: str) -> str:
    return LANGUAGE_NAMES.get(language, f"the language `{language}`")


@lru_cache(maxsize=4096)
def language_of(text: str) -> str:
    """Return a text's ISO 639 code, or "" if the text is too short or too full of names to identify."""
    return _identify(text, TEXT_THRESHOLD)


def _identify(text: str, threshold: float) -> str:
    text = _CODE.sub(" ", text[:MAX_CHARS])
    words = _WORD.findall(text)
    lowered = [word.lower() for word in words]
    english = sum(word in _ENGLISH_ONLY for word in lowered)
    shared = sum(word in _ALSO_ENGLISH for word in lowered)
    has_much_english = english > 0 and english + shared / 2 >= MIN_ENGLISH_SHARE * len(words)
    if has_much_english and english > sum(word in _FOREIGN or not word.isascii() for word in lowered):
        return ENGLISH
    if not _has_foreign_words(text, words):
        return ENGLISH if english else ""
    import py3langid  # slow to load, so plain English never gets this far

    scores: dict[str, float] = dict(py3langid.rank(text))
    log_odds = {language: score - scores[ENGLISH] for language, score in scores.items()}
    best, supported = next(iter(scores)), next(language for language in scores if language in LANGUAGE_NAMES)
    if best in _COUNTED_AS_ENGLISH or log_odds[best] < (STRICT_THRESHOLD if has_much_english else threshold):
        return ENGLISH if english and best == ENGLISH else ""
    if log_odds[supported] >= DIALECT_RATIO * log_odds[best]:
        return supported
    return best if log_odds[best] >= STRICT_THRESHOLD and not english else ""


def _has_foreign_words(text: str, words: list[str]) -> bool:
    """Return whether enough words are outside the English vocabulary. Capitalised words are taken for names."""
    plain = [word.lower() for word in words] if text.isupper() else [w for w in words if not w[0].isupper()]
    # A short sentence with a number may have little more than its capitalised first word.
    if plain and words[0].lower() in _FOREIGN and words[0].istitle() and re.search(r"\d.*\.$", text[-200:]):
        plain.append(words[0].lower())
    if len(plain) == 1 and plain[0] in _FOREIGN:  # a particle in a name, such as "de"
        return False
    foreign = sum(not w.isascii() or w in _FOREIGN or len(token_ids(EMBEDDER, w)) > 1 for w in plain)
    return foreign >= max(MIN_FOREIGN_SHARE * len(plain), 1)


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [text for text in values if isinstance(text, str) and text]
