"""Keys that are a yes or a no, or the letters of a multiple-choice question's options."""

import re

from assay.judges.local.values.comparison import Comparison, of_sets
from assay.text.responses import options_in
from assay.text.terms import plain_words

_POLARITY = {"yes": True, "true": True, "no": False, "false": False}
_LETTERS = re.compile(
    r"[ (\[\"']*(?i:options? )?([A-Ja-j](?:[ ,;/&()]+(?:(?:and|or)[ (]+)?[A-Ja-j])*|[A-J]{2,9})[ )\]\"']*"
)
_WITH_TEXT = re.compile(r"\(?([A-Ja-j])[).:] (.+)")


def compare(key: str, answer: str, question: str) -> Comparison | None:
    if key.lower() in _POLARITY and answer.lower() in _POLARITY:
        return "equal" if _POLARITY[key.lower()] == _POLARITY[answer.lower()] else "different"
    options = options_in(question)
    wanted, chosen = _chosen(key, options), _chosen(answer, options)
    return of_sets(len(wanted), len(chosen), len(wanted & chosen)) if wanted and chosen else None


def with_option_text(key: str, question: str) -> str:
    """Return a key that is options' letters with the options' words, and any other key as it is."""
    options = options_in(question)
    return " and ".join(f"{letter}) {options[letter]}" for letter in sorted(_chosen(key, options))) or key


def _chosen(text: str, options: dict[str, str]) -> set[str]:
    """Return the options that `B`, `(b)`, `A, C and D`, `ACD`, `B) Whale` or `Whale` chooses."""
    by_words = {tuple(plain_words(words)): letter for letter, words in options.items()}
    if letter := by_words.get(tuple(plain_words(text))):
        return {letter}
    if found := _WITH_TEXT.fullmatch(text):
        letter = found[1].upper()
        return (
            {letter} if letter in options and by_words.get(tuple(plain_words(found[2]))) == letter else set()
        )
    found = _LETTERS.fullmatch(text)
    letters = (
        {letter for letter in found[1].replace("and", "").replace("or", "").upper() if letter.isalpha()}
        if found
        else set()
    )
    return letters if letters <= options.keys() else set()
