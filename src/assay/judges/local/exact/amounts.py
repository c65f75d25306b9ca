"""Keys that are quantities."""

import re
from collections.abc import Sequence
from itertools import pairwise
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
    said,
)
from assay.judges.local.exact.sides import side_in, signed
from assay.text.english import MULTIPLES
from assay.text.science.quantities import Quantity, agrees, asked_unit, in_unit, quantities
from assay.text.science.units import Unit
from assay.text.terms import terms

_PADDING = set(
    terms(
        "approximately approx roughly around nearly almost exactly just only circa more greater higher larger less "
        "fewer lower smaller over above under below least most up total year answer"
    )
)
_HOW_MANY = re.compile(
    r"\b(?:how many|number of|count the) (?!\bthe\b)((?:[\w-]+,? ){0,5}[\w-]+)", re.IGNORECASE
)
_AFTER_NOUN = re.compile(r"\b(?:are|is|were|was|does|do|did|will|would|in|inside|of|has|have|can|make)\b")
_NONE = re.compile(r"\b(?:none|no(?= [a-z])|nothing|nil)\b", re.IGNORECASE)
_OPERATOR_AFTER = re.compile(
    r"\)? ?(?:[-+×*/÷]|x|minus|plus|times|divided by) \(?[\d.]|\)? ?[+×*÷] ?\(?[\d.]"
)
_OPERATOR_BEFORE = re.compile(r"\d[\w )]{0,12}(?: (?:[-+×*/÷x]|minus|plus|times|divided by) |[+×*÷])\(?$")
_LIST_NUMBER = re.compile(r"(?:^|[\n:.] ?)\d{1,2}[.)] \S")
_BETWEEN_GUESSES = re.compile(r" ?(?:[-–,;/]|to|,? or(?: maybe| perhaps)?|,? maybe|,? perhaps)? ?")
_ASKS_BOUND = {
    1: re.compile(r"\b(?:minimum|least|lowest|smallest|threshold)\b", re.IGNORECASE),
    -1: re.compile(r"\b(?:maximum|most|highest|largest|upper limit)\b", re.IGNORECASE),
}
_PERIODS = {
    name: re.compile(rf"\b(?:{each}|(?:per|a|each) {name})\b", re.IGNORECASE)
    for name, each in (
        ("hour", "hourly"),
        ("day", "daily"),
        ("week", "weekly"),
        ("month", "monthly"),
        ("year", "yearly|annual"),
    )
}
_ASKED_SCALE = re.compile(r"\bin (?:[A-Z]{3} |\w+ of )?(thousand|million|billion)s\b", re.IGNORECASE)
_PERCENT: Unit = (("percent", 1),)


def _periods_in(text: str) -> list[tuple[str, int]]:
    return [(name, -1) for name, asks in _PERIODS.items() if asks.search(text)]


class Amount(NamedTuple):
    text: str
    quantity: Quantity
    question: str
    is_alone: bool  # the key's only quantity, so a bare number can be meant for no other
    around: str = ""  # the answer, which may say "a year" some way after the value

    def find(self, answer: str) -> Match:
        return self._replace(around=answer)._with_mention(answer)

    def _with_mention(self, answer: str) -> Match:
        if self.quantity.value == 0 and not self.quantity.unit:
            answer = _NONE.sub("0", answer)
        equal = [q for q in self._given(answer) if self._equals(q) and not self._is_unconverted(q)]
        return self._found(answer)._replace(mention=answer[equal[-1].start : equal[-1].end] if equal else "")

    def _given(self, answer: str) -> list[Quantity]:
        return [signed(answer, q) if self.quantity.value < 0 else q for q in quantities(answer)]

    def _found(self, answer: str) -> Match:
        key = self.quantity
        given = [q for q in self._given(answer) if not _is_working(answer, q) and not self._is_unconverted(q)]
        offered = self._about_it([q for q in given if not is_denied(answer, q.start, q.end)])
        hits = [q for q in offered if self._equals(q)]
        restated = quantities(self.question)
        rivals = [
            q
            for q in offered
            if q not in hits
            and self._is_comparable(q)
            and not any(agrees(r, q, exactly=True) for r in restated)
        ]

        def quoted(quantity: Quantity) -> str:
            return said(answer[quantity.start : quantity.end])

        if not hits:
            if not (other := next(iter(rivals or offered or given), None)):
                return Match(None, f"It gives no value; the key is {said(self.text)}.")
            if any(self._equals(q) and is_denied(answer, q.start, q.end) for q in given):
                return Match(WRONG, f"It denies the key, {said(self.text)}.")
            if bare := next((q for q in offered if key.unit and not q.unit and self._has_digits(q)), None):
                sure = UNSURE if re.match(r"\)? ?[\w/%]", answer[bare.end :]) else 0.7  # an unknown unit?
                return Match(PARTLY, f"{quoted(bare)} is the key's number, but lacks its unit.", sure)
            is_try = other in offered and (self._is_comparable(other) or len(answer.split()) <= 6)
            return Match(WRONG if is_try else None, f"{quoted(other)} is not the key's {said(self.text)}.")
        hit = hits[-1]
        if self._is_among_guesses(answer, hits, rivals):
            return Match(WRONG, "It offers several values, and so gives none.")
        # A number that the question gave is an answer only where nothing else follows it.
        is_given = any(self._equals(q) for q in restated)
        later = [
            q for q in rivals if q.start > hit.start and (is_given or FINAL.search(answer[: q.start][-60:]))
        ]
        if later:
            return Match(WRONG, f"It ends on {quoted(later[-1])}, not the key's {said(self.text)}.", 0.85)
        if hit.bound and hit.bound != (key.bound or self._asked_bound):
            return Match(
                WRONG if key.bound else PARTLY, f"It makes {quoted(hit)} another kind of limit.", 0.7
            )
        if rivals and rivals[0].start < hits[0].start and rivals[-1].start > hit.start:
            return Match(PARTLY, f"{quoted(hit)} equals the key, but stands among other values.", UNSURE)
        wanted, side = side_in(self.text), side_in(answer[max(hit.start - 5, 0) : hit.end + 12])
        if wanted and side and wanted != side:
            return Match(WRONG, f"It gives {quoted(hit)} {side}, and the key is {said(self.text)}.")
        # A year with no era is AD. Any other side that only one of them names leaves the matter open.
        is_open = (wanted or "AD") != (side or "AD") or self._counts_something_else(hit)
        sure = UNSURE if is_open else 0.8 if rivals else SURE
        return Match(CORRECT, f"{quoted(hit)} equals the key's {said(self.text)}.", sure)

    def _counts_something_else(self, given: Quantity) -> bool:
        """Of legs, "8 pairs" are not 8, and "8 limbs" may be. In a longer answer, the checker reads which it is."""
        if self.quantity.noun and given.unit and self.quantity.noun[0] not in terms(self.around):
            return True  # the key may have a unit that we do not know
        is_count = _HOW_MANY.search(self.question) and len(self.around.split()) <= 3
        known = {*terms(f"{self.question} {self.text}"), *_PADDING}
        return bool(is_count and given.noun and known.isdisjoint(given.noun))

    @property
    def _asked_bound(self) -> int:
        """A maximum is rightly given as "up to", and a minimum as "at least"."""
        return next((way for way, asks in _ASKS_BOUND.items() if asks.search(self.question)), 0)

    def _readings(self, given: Quantity) -> list[tuple[Quantity, Quantity]]:
        """The key and the answer, with a unit that one leaves unsaid taken from the question."""
        key, asked = self.quantity, asked_unit(self.question)
        if key.unit and not given.unit:
            named = {q.unit for q in quantities(self.question)} | {asked}
            fitting = [unit for unit in named if unit and in_unit(given._replace(unit=unit), key.unit)]
            units = [asked] if asked in fitting else [unit for unit in fitting if unit == key.unit]
            return [(key, given._replace(unit=unit)) for unit in ((), *units)]
        if given.unit and not key.unit:
            # To "How many days a week?", "3 days per week" is in the unit that was asked for.
            is_asked = not asked or set(given.unit) == {*asked, *_periods_in(self.question)}
            return [(key._replace(unit=unit), given) for unit in ((), given.unit if is_asked else asked)]
        if asked == _PERCENT and not key.unit and not given.unit:
            return [(key, given), (key._replace(unit=asked), given)]
        # A daily dose may be given with "per day" or without.
        has_period = any((name, -1) in given.unit for name in _PERIODS)
        said = self.question if has_period else f"{self.question} {self.around[given.end :][:40]}"
        periods = _periods_in(said)
        bare = (q._replace(unit=tuple(f for f in q.unit if f not in periods)) for q in (key, given))
        return [(key, given), (next(bare), next(bare))]

    def _equals(self, given: Quantity) -> bool:
        key = self.quantity
        is_count = (
            key.is_whole
            and key.step <= 100
            and (bool(_HOW_MANY.search(self.question)) or not (key.unit or asked_unit(self.question)))
        )
        return any(
            agrees(*pair, exactly=is_count and pair[0].unit == pair[1].unit) for pair in self._readings(given)
        ) or any(agrees(scaled, given) for scaled in self._in_asked_scale())

    def _in_asked_scale(self) -> list[Quantity]:
        """To a question "in USD millions", the key 1577.00 is 1,577 million, and its cents are only a format."""
        key, scale = self.quantity, _ASKED_SCALE.search(self.question)
        if not scale or key.unit or re.search("[a-z]", self.text):
            return []
        factor = MULTIPLES[scale[1].lower()]
        step = 10.0 ** -len(f"{key.value:f}".rstrip("0").partition(".")[2])
        return [key._replace(value=key.value * factor, step=step * factor, is_whole=False)]

    def _is_unconverted(self, given: Quantity) -> bool:
        """What the question asks to have converted equals the key, but is no answer."""
        wanted = {self.quantity.unit, asked_unit(self.question)} - {()}
        return bool(given.unit and wanted and given.unit not in wanted) and any(
            (q.value, q.unit) == (given.value, given.unit) for q in quantities(self.question)
        )

    def _has_digits(self, given: Quantity) -> bool:
        return agrees(self.quantity._replace(unit=()), given)

    def _is_comparable(self, given: Quantity) -> bool:
        wanted = self.quantity
        if given.unit and not wanted.unit and wanted.is_whole and re.fullmatch(r"1\d{3}|20\d\d", self.text):
            return False  # "in 1989, 28 years later"
        return any(in_unit(other, key.unit) for key, other in self._readings(given))

    def _about_it(self, given: list[Quantity]) -> list[Quantity]:
        """Those that count what the key counts. In `92 protons and 146 neutrons`, only one counts neutrons."""
        asked = _HOW_MANY.search(self.question)
        counted = self.quantity.noun or (tuple(terms(_AFTER_NOUN.split(asked[1])[0])) if asked else ())
        if self.quantity.unit or not counted:
            return given
        if not self.is_alone:
            return [q for q in given if set(counted) <= set(q.noun) or counted[:1] == q.noun]
        if any(set(counted) & set(q.noun) for q in given):
            return [q for q in given if not q.noun or set(counted) & set(q.noun)]
        # Another noun may be a synonym, but not if the question uses it for something else.
        return [q for q in given if not q.noun or not set(q.noun) <= set(terms(self.question))]

    def _is_among_guesses(self, answer: str, hits: Sequence[Quantity], rivals: Sequence[Quantity]) -> bool:
        if not rivals:
            return False
        guessed = {q for q in hits if has_alternative(answer, q.start, q.end)}
        for first, second in pairwise(sorted([*hits, *rivals], key=lambda q: q.start) * self.is_alone):
            between = answer[first.end : second.start]
            is_range = between == " and " and answer[: first.start].lower().endswith("between ")
            if (first in hits) != (second in hits) and (is_range or _BETWEEN_GUESSES.fullmatch(between)):
                guessed |= {first, second}
        return hits[-1] in guessed


def amounts_in(question: str, key: str) -> list[Amount]:
    """The key's quantities, if it holds nothing else."""
    if _HOW_MANY.search(question) and _NONE.fullmatch(key):
        return [Amount(key, quantities("0")[0], question, True)]
    found = quantities(key)
    rest = key
    for quantity in reversed(found):
        rest = f"{rest[: quantity.start]} {rest[quantity.end :]}"
    nouns = {term for quantity in found for term in quantity.noun}
    is_title = re.search(r"\b[A-Z][a-z]", rest) and nouns  # "One For Arthur", "12 Angry Men"
    if not found or is_title or set(terms(rest)) - nouns - _PADDING - set(terms(question)):
        return []
    if len(found) == 1:
        return [Amount(key, found[0], question, True)]
    if not all(quantity.noun or quantity.unit for quantity in found) or re.search(
        r"\d ?(?:[-–]|to|or) ?\d", key
    ):
        return []
    ends = [quantity.start for quantity in found[1:]] + [len(key)]
    texts = [re.sub(r"(?:[,;+ ]|and )+$", "", key[q.start : end]) for q, end in zip(found, ends, strict=True)]
    return [Amount(text, quantity, question, False) for text, quantity in zip(texts, found, strict=True)]


def _is_working(answer: str, quantity: Quantity) -> bool:
    """An operand in a sum, or the number of a list's item."""
    numbered = _LIST_NUMBER.search(answer, max(quantity.start - 2, 0), quantity.end + 3)
    is_item = numbered and quantity.is_whole and answer.count("1. ") and quantity.value < 20
    before = answer[max(quantity.start - 30, 0) : quantity.start]
    return bool(is_item or _OPERATOR_AFTER.match(answer, quantity.end) or _OPERATOR_BEFORE.search(before))
