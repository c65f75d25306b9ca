"""Keys that are one of a few choices: yes or no, one of two things in the question, or an option's letter."""

import re
from collections.abc import Set
from typing import NamedTuple

from assay.judges.local.exact.match import (
    CORRECT,
    PARTLY,
    SURE,
    UNSURE,
    WRONG,
    Match,
    has_alternative,
    is_denied,
    said,
)
from assay.judges.local.exact.names import CHEMICAL, places
from assay.text.english import DENIAL
from assay.text.responses import options_in
from assay.text.terms import stem, terms

BRIEF = 10  # words; so short an answer names only the options that it chooses

# An "A" before a word is the article, and an "I" the pronoun.
_LETTER = re.compile(r"(?<![\w°'-])(?:[B-HJ](?![\w+#'-])|[AI](?=[).,:]|$| (?:is|or|and)\b)|[a-j](?=\)))")
_LISTED_LETTERS = re.compile(rf"(?:{_LETTER.pattern})(?:(?:,? (?:and|or|nor) |, )(?:{_LETTER.pattern}))*")
_YES_OR_NO = re.compile(
    r"(?:^\W*|\b(?:is|or|and) )(yes|no|true|false)\b(?= ?[^\w\s-]| [-–]|\s*$|\n| (?:or|and|it|they|because)\b)",
    re.IGNORECASE,
)
_LETTERS_ALONE = re.compile(
    r"[ *(\[\"']*(?:options? )?([A-J](?:[ ,;/&()]+(?:and[ (]+)?[A-J])*|[A-J]{2,9})[ *.)\]\"'!]*",
    re.IGNORECASE,
)
_POLARITY = {"yes": True, "true": True, "no": False, "false": False}


class YesOrNo(NamedTuple):
    text: str
    question: str

    @classmethod
    def of(cls, question: str, key: str) -> "YesOrNo | None":
        return cls(key, question) if key.lower() in _POLARITY and "symbol" not in question else None

    @property
    def opposite(self) -> str:
        return "No" if _POLARITY[self.text.lower()] else "Yes"

    def find(self, answer: str) -> Match | None:
        """None unless the word stands by itself: "No information is available" is not the answer "No"."""
        given = [word.lower() for word in _YES_OR_NO.findall(answer)]
        if not given:
            return None
        is_same = {_POLARITY[word] for word in given} == {_POLARITY[self.text.lower()]}
        reason = f"It says {' and '.join(given[:2])}; the key is {said(self.text)}."
        is_at_odds = self._restates_it_as(not _POLARITY[given[0]], _YES_OR_NO.sub("", answer, count=1))
        return Match(CORRECT if is_same else WRONG, reason, UNSURE if is_at_odds else SURE)

    def _restates_it_as(self, polarity: bool, rest: str) -> bool:
        """Whether it goes on in the question's own words, and so says yes or no once more."""
        restated = set(terms(DENIAL.sub("", rest)))
        is_affirmed = bool(DENIAL.search(rest)) == bool(DENIAL.search(self.question))
        return len(restated) > 1 and restated <= set(terms(self.question)) and is_affirmed == polarity


class Choice(NamedTuple):
    """One of two things that the question offers, as in "Does it rise or fall?"."""

    text: str
    other: str  # the term that stands for the other one

    @classmethod
    def of(cls, question: str, key: str) -> "Choice | None":
        key_terms = terms(key)
        for offer in re.finditer(r"\b(\w+),? or (?:an? |the )?(\w+)", question):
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


class Letters(NamedTuple):
    """The key of a multiple-choice question: one option, or several."""

    letters: frozenset[str]
    options: dict[str, str]  # by letter, where the question lists them

    @classmethod
    def of(cls, question: str, key: str) -> "Letters | None":
        options = options_in(question)
        with_text = re.fullmatch(r"\(?([A-Ja-j])[).] .+", key)
        letters = _letters_alone(with_text[1] if with_text and options else key)
        if options:
            return cls(letters, options) if letters and letters <= options.keys() else None
        is_spelled = key.islower() or re.search(r"[A-Z]{2}|[G-J]", key) or CHEMICAL.search(question)
        return cls(letters, options) if letters and not is_spelled else None

    @property
    def text(self) -> str:
        return " and ".join(sorted(self.letters))

    @property
    def spelled_out(self) -> str:
        return " and ".join(self.options.get(letter, letter) for letter in sorted(self.letters))

    @property
    def rivals(self) -> list[str]:
        return [text for letter, text in self.options.items() if letter not in self.letters]

    def find(self, answer: str) -> Match | None:
        """None where it goes through several options, or names none, and only its meaning can tell."""
        alone = _letters_alone(answer.strip().rpartition("\n")[2])
        if alone and (not self.options or alone <= self.options.keys()):
            return self._held_to(alone)
        named = _letters_offered(answer)
        named = {letter for letter in named if letter in self.options or (not self.options and letter <= "F")}
        held = set(terms(answer))
        in_words = {letter for letter, text in self.options.items() if held >= set(terms(text)) > set()}
        is_brief = len(answer.split()) <= BRIEF
        if named and in_words and is_brief and named.isdisjoint(in_words) and not DENIAL.search(answer):
            return Match(WRONG, "Its letter is of one option, and its words of another.", UNSURE)
        named = named or in_words
        if named and (named == self.letters or is_brief or not self.options):
            match = self._held_to(named)
            return match if is_brief or named == self.letters else match._replace(sure=UNSURE)
        return None if self.options else Match(None, f"It chooses no option; the key is {self.text}.", 0.8)

    def _held_to(self, chosen: Set[str]) -> Match:
        if chosen == self.letters:
            return Match(CORRECT, f"It chooses the key, {self.text}.", mention=self.spelled_out)
        reason = f"It chooses {' and '.join(sorted(chosen))}; the key is {self.text}."
        return Match(PARTLY if chosen < self.letters else WRONG, reason)


def _letters_offered(answer: str) -> set[str]:
    """A denial holds for a whole list, as in "all except B and D"."""
    lists = [listed.span() for listed in _LISTED_LETTERS.finditer(answer)]
    denied = {at for span in lists if is_denied(answer, *span) for at in range(*span)}
    return {letter[0].upper() for letter in _LETTER.finditer(answer) if letter.start() not in denied}


def _letters_alone(text: str) -> frozenset[str]:
    """Of `B`, `(b)`, `A, C and D` or `ACD`. In lower case, a run of letters is a word."""
    found = _LETTERS_ALONE.fullmatch(text[:60])
    if not found or len(text) > 60 or re.fullmatch(r"[A-Za-z]*[a-z][A-Za-z]+|[A-Z]+[a-z]", found[1]):
        return frozenset()
    return frozenset(re.findall("[A-J]", re.sub(r"\band\b", "", found[1], flags=re.IGNORECASE).upper()))
