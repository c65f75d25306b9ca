"""Keys that name something: an element or nuclide, a formula, or an item of a list."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from assay.judges.local.exact.match import (
    CORRECT,
    FINAL,
    PARTLY,
    SURE,
    UNSURE,
    WRONG,
    Match,
    has_alternative,
    is_denied,
    is_guess,
    said,
)
from assay.text.science.nuclides import Nuclide, nuclides
from assay.text.terms import stem, terms, words

SHORTEST_ROOT = 5

CHEMICAL = re.compile(
    r"\b(?:symbol|element|isotope|nuclide|nucleus|atom|metal|gas|radio\w+)s?\b", re.IGNORECASE
)
_FORMULA = re.compile(r"(?:[A-Z][a-z]?\d*|\((?:[A-Z][a-z]?\d*)+\)\d+)*[A-Za-z)]\d+(?:[A-Z][a-z]?\d*)*")
_EXPRESSION = re.compile(r"\(?[A-Za-z\d]{1,2}\)?(?: ?[-+*/^=] ?\(?[A-Za-z\d]{1,3}\)?){1,12}")
# C++, O-, O(log n), 3:1
_NOTATION = re.compile(r"[A-Z](?:\+\+|#)|(?:AB|[A-Z])[-+]|[A-Za-zΘΩ]\([^()]{1,20}\)|\d{1,3}:\d{1,3}")
_PAIR = re.compile(r"((\d{2,3})/(\d{2,3}))(?: ?[A-Za-z ]{1,8})?")


class Substance(NamedTuple):
    text: str
    nuclide: Nuclide
    question: str
    is_alone: bool = True  # the whole key, and no item of a list

    @classmethod
    def of(cls, question: str, key: str) -> "Substance | None":
        found = list(nuclides(key))
        if len(found) != 1 or terms(key[: found[0].start] + " " + key[found[0].end :]):
            return None
        # "Mercury", "Lead" and "I" are elements only where the question is about such things.
        is_plain = found[0].mass and found[0].is_certain
        return cls(key, found[0], question) if is_plain or CHEMICAL.search(question) else None

    def find(self, answer: str) -> Match:
        key, asked = self.nuclide, list(nuclides(self.question))
        given = [
            n
            for n in nuclides(answer)
            if not any((n.identity, n.by_symbol) == (a.identity, a.by_symbol) for a in asked)
        ] or [n for n in nuclides(answer) if re.search(r"\bor\b", self.question)]
        offered = [n for n in given if not is_denied(answer, n.start, n.end)]
        hits = [n for n in offered if self._equals(n)]
        rivals = [
            n
            for n in offered
            if n not in hits and bool(n.mass) >= bool(key.mass) and (n.is_certain or key.by_symbol)
        ]

        def quoted(nuclide: Nuclide) -> str:
            return said(answer[nuclide.start : nuclide.end])

        if not hits and key.by_symbol and answer.strip(". ") == self.text.lower():
            return Match(PARTLY, f"It is the key, {said(self.text)}, but in the wrong case.", UNSURE)
        if not hits:
            if not rivals and (
                part := next((n for n in offered if n.symbol == key.symbol and not n.mass), None)
            ):
                return Match(
                    PARTLY, f"{quoted(part)} is the right element, but the key is {said(self.text)}.", 0.85
                )
            if any(self._equals(n) for n in given):
                return Match(WRONG, f"It denies the key, {said(self.text)}.")
            if offered and (len(words(answer)) <= 6 or set(terms(answer)) & set(terms(self.question))):
                return Match(WRONG, f"{quoted((rivals or offered)[0])} is not the key's {said(self.text)}.")
            return Match(None, f"It does not name {said(self.text)}.")
        is_bare_list = self.is_alone and len(rivals) >= 2 and len(words(answer)) <= 3 * len(offered)
        if rivals and (is_bare_list or has_alternative(answer, hits[-1].start, hits[-1].end)):
            return Match(WRONG, "It offers several names, and so gives none.")
        if any(n.start > hits[-1].start and FINAL.search(answer[: n.start][-60:]) for n in rivals):
            return Match(WRONG, f"It ends on {quoted(rivals[-1])}, not the key's {said(self.text)}.", 0.85)
        if (
            self.is_alone
            and rivals
            and rivals[0].start < hits[0].start
            and rivals[0].symbol not in {a.symbol for a in asked}
        ):
            return Match(PARTLY, f"It names the key, but {quoted(rivals[0])} first.", UNSURE)
        return Match(CORRECT, f"{quoted(hits[0])} is the key's {said(self.text)}.", 0.8 if rivals else SURE)

    def _equals(self, given: Nuclide) -> bool:
        if self.nuclide.mass:
            return given.identity == self.nuclide.identity
        wants_symbol = self.nuclide.by_symbol and "symbol" in self.question.lower()
        return given.symbol == self.nuclide.symbol and (given.by_symbol or not wants_symbol)


class Formula(NamedTuple):
    """Such as H2O or A-Z, where case and order matter, and near is not enough."""

    text: str

    @classmethod
    def of(cls, key: str) -> "Formula | None":
        is_expression = _EXPRESSION.fullmatch(key) and re.search("[A-Za-z]", key)
        return (
            cls(key)
            if len(key) <= 60 and (is_expression or _FORMULA.fullmatch(key) or _NOTATION.fullmatch(key))
            else None
        )

    @classmethod
    def of_pair(cls, key: str) -> "Formula | None":
        """120/80 is two readings: as a fraction, it would have been reduced."""
        found = _PAIR.fullmatch(key)
        is_pair = found and int(found[2]) > int(found[3]) and math.gcd(int(found[2]), int(found[3])) > 1
        return cls(found[1]) if found and is_pair else None

    def find(self, answer: str) -> Match | None:
        spaced = " ?".join(map(re.escape, self.text.replace(" ", "")))
        spaced = spaced.replace(":", "(:|to)").replace("/", "(/|over)")
        if sign := re.search(r"(?<=[A-Z])[-+]$", self.text):
            in_words = "[- ](?i:positive|plus)" if sign[0] == "+" else "[- ](?i:negative|minus)"
            spaced = f"(?:{spaced}|{self.text[:-1]}{in_words})"
        alone = re.compile(
            rf"(?<![\w^*/-])(?<![-+*/] ){spaced}(?![\w^+#]| ?[-+*/] ?\w\b)", re.IGNORECASE * answer.islower()
        )
        for found in alone.finditer(answer):
            if not is_denied(answer, *found.span()) and not is_guess(answer, *found.span()):
                return Match(CORRECT, f"It gives the key, {said(self.text)}.")
        kind = next(
            (name_terms for name_terms in (_FORMULA, _NOTATION, _PAIR) if name_terms.fullmatch(self.text)),
            _EXPRESSION,
        )
        other = re.search(rf"(?<!\w)(?:{kind.pattern}|(?:[A-Z][a-z]?){{2}})(?!\w)", answer[:2000])
        if not other and kind is not _FORMULA and self.text.isupper():
            return Match(None, f"It does not give the key, {said(self.text)}.", 0.8)
        # With no formula at all, it may still name the thing in words.
        return other and Match(WRONG, f"{said(other[0])} does not give the key, {said(self.text)}.", 0.85)


class Phrase(NamedTuple):
    """An item of a list, known by the terms that set it apart from the question and from the other items."""

    text: str
    terms: tuple[str, ...]

    @classmethod
    def of(cls, question: str, text: str, listed: Sequence[str]) -> "Phrase":
        form = terms(text) or [stem(word) for word in words(text)]
        others = {term for other in listed if other != text for term in terms(other)}
        fresh = [term for term in form if term not in terms(question)] or form
        return cls(text, tuple([term for term in fresh if term not in others] or fresh))

    def find(self, answer: str) -> Match | None:
        held = [term for term in self.terms if any(not is_denied(answer, *at) for at in places(term, answer))]
        if len(held) == len(self.terms):
            return Match(CORRECT, "")
        # "Photoelectric" stands for "photoelectric absorption", and a surname alone for a name.
        if self.text[1:].islower():
            is_enough = (telling := max(self.terms, key=len)) in held and len(telling) > 8
        else:
            is_enough = self.terms[-1] in held and not any(
                re.match(r" [A-Z]", answer[end:]) or re.search(r"\b[A-Z][a-z]+ $", answer[:start][-30:])
                for start, end in places(self.terms[-1], answer)
            )
        return Match(CORRECT, "", 0.75) if is_enough and 2 * len(held) >= len(self.terms) else None


def places(term: str, text: str) -> list[tuple[int, int]]:
    """Where `text` has a word with this stem, or one from the same root, as gravity and gravitational are."""
    found = []
    for word in re.finditer(r"[^\W_]+", text):
        shorter, longer = sorted((term, stem("".join(words(word[0])))), key=len)
        is_kin = (
            len(shorter) >= SHORTEST_ROOT and longer.startswith(shorter) and len(longer) - len(shorter) <= 2
        )
        if shorter == longer or is_kin or _are_one_noun(shorter, longer):
            found.append(word.span())
    return found


def _are_one_noun(shorter: str, longer: str) -> bool:
    """Plurals that the stemmer misses: gases, nuclei, atria."""
    if len(shorter) >= SHORTEST_ROOT and shorter.endswith("a"):
        return longer == f"{shorter[:-1]}um"
    return longer == (f"{shorter}e" if shorter.endswith("s") else shorter.removesuffix("i") + "us")
