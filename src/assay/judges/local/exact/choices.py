"""Keys that are one of a few choices: yes or no, one of two things in the question, or an option's letter."""

import re
from typing import NamedTuple

from assay.judges.local.exact.match import (
    CORRECT,
    SURE,
    UNSURE,
    WRONG,
    Match,
    has_alternative,
    is_denied,
    said,
)
from assay.judges.local.exact.names import CHEMICAL, places
from assay.text.responses import options_in
from assay.text.terms import stem, terms

# An "A" that opens a sentence or stands before a word is the article.
_LETTER = re.compile(
    r"(?<![\w°'-])(?:[B-F](?![\w+#'-])|A(?=[).,:]|$| is\b| or\b)|[a-f](?=\)))|^[a-f](?=\.?$)"
)
_POLARITY = {"yes": True, "true": True, "no": False, "false": False}


class YesOrNo(NamedTuple):
    text: str

    @classmethod
    def of(cls, question: str, key: str) -> "YesOrNo | None":
        return cls(key) if key.lower() in _POLARITY and "symbol" not in question else None

    def find(self, answer: str) -> Match | None:
        given = re.findall(r"(?:^\W*|\b(?:is|or|and) )(yes|no|true|false)\b(?! [a-z]+s\b)", answer.lower())
        if not given:
            return None
        is_same = {_POLARITY[word] for word in given} == {_POLARITY[self.text.lower()]}
        return Match(
            CORRECT if is_same else WRONG, f"It says {' and '.join(given[:2])}; the key is {said(self.text)}."
        )


class Choice(NamedTuple):
    """One of two things that the question offers, as in "Does it rise or fall?"."""

    text: str
    other: str  # the term that stands for the other one

    @classmethod
    def of(cls, question: str, key: str) -> "Choice | None":
        key_terms = terms(key)
        for offer in re.finditer(r"(\w+),? or (?:an? |the )?(\w+)", question):
            pair = [stem(word.lower()) for word in offer.groups()]
            if (
                0 < len(key_terms) <= 2
                and set(key_terms) <= set(terms(question))
                and sum(term in key_terms for term in pair) == 1
            ):
                return cls(key, next(term for term in pair if term not in key_terms))
        return None

    def find(self, answer: str) -> Match | None:
        chosen, other = (
            [
                at
                for at in places(term, answer)
                if not is_denied(answer, *at) and not has_alternative(answer, *at)
            ]
            for term in (terms(self.text)[0], self.other)
        )
        if bool(chosen) == bool(other) and " or " not in answer:
            return None  # it compares the two, or uses other words
        if chosen and not other:
            return Match(CORRECT, f"It chooses the key, {said(self.text)}.", 0.9)
        return Match(WRONG, f"It does not choose the key, {said(self.text)}.", 0.9)


class Letter(NamedTuple):
    """The key of a multiple-choice question."""

    text: str
    options: dict[str, str]  # by letter, where the question lists them

    @classmethod
    def of(cls, question: str, key: str) -> "Letter | None":
        options = options_in(question)
        found = re.fullmatch(r"\(?([A-Fa-f])(?:[).](?: (.+))?)?", key)
        if (
            not found
            or (found[2] and not options)
            or (not options and (key.islower() or CHEMICAL.search(question)))
        ):
            return None
        return cls(found[1].upper(), options)

    def find(self, answer: str) -> Match:
        held = set(terms(answer))
        chosen = {
            found[0].upper() for found in _LETTER.finditer(answer) if not is_denied(answer, *found.span())
        } or {letter for letter, text in self.options.items() if terms(text) and set(terms(text)) <= held}
        if chosen == {self.text}:
            return Match(CORRECT, f"It chooses the key, {self.text}.")
        if not chosen:
            return Match(None, f"It chooses no option; the key is {self.text}.", 0.8)
        is_among = self.text in chosen and " or " not in answer  # it may go on to rule the others out
        return Match(
            WRONG,
            f"It names {' and '.join(sorted(chosen))}; the key is {self.text}.",
            UNSURE if is_among else SURE,
        )
