"""Changed copies of an answer: planted errors, and changes that keep its meaning.

The rules are for English. Where a change might leave the answer right, they make none.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

from assay.text.parsing import parse, segments
from assay.text.science.quantities import Quantity, agrees, quantities
from assay.text.terms import STOP_WORDS, has_words, terms, words

OPENING_WORDS = 4  # of a key; a figure that comes later may be a side detail
CODE = r"`[^`\s]{2,40}`"
VERB = re.compile(r" (is|are|was|were|can|may|will|should|could|has|have|had) (?!not\b)")

_NAME = r"[A-Z][a-zà-ÿ]+(?:[ -][A-Z][a-zà-ÿ]+)*(?![\w-])"
_NAMED = re.compile(
    rf"(?P<code>{CODE})|(?<![\w/-])(?P<identifier>[A-Z]+-?\d+)(?![\w/-])"
    rf"|(?:\b[a-z]+ \**|\A(?={_NAME}\.?\Z))(?P<name>{_NAME})"  # within a sentence, or all of the text
)
_NO_AMOUNT = re.compile(r"(?i)(?:\b(?:section|clause|option|step|page) |[/\[`=]|\d )\Z")
_YES_OR_NO = re.compile(r"(?i)\b(?:yes|no|not|never|none|cannot|true|false)\b|n['’]t\b")
# In a clause with one of these, "not" might deny a condition, a side remark or nothing at all.
_HEDGED = re.compile(
    r"(?i)\b(?:if|wh(?:en|ere|ether|ich|o|at|y|ile)|how|that|unless|once|some|sometimes|many|others?|only|also"
    r"|often|here|may|can|could|has|have|had)\b"
)


class Value(NamedTuple):
    """A figure, a name or an identifier in a text. Only values of one `kind` are swapped."""

    text: str
    start: int
    kind: str
    quantity: Quantity | None = None

    def is_like(self, other: "Value") -> bool:
        """Return whether the two may be the same thing, as when one is the other rounded or shortened."""
        if self.quantity and other.quantity:
            return self.quantity.value == other.quantity.value or agrees(self.quantity, other.quantity)
        own, its = set(words(self.text)), set(words(other.text))
        return not (self.quantity or other.quantity) and (own <= its or its <= own)

    def is_in(self, text: str) -> bool:
        if self.quantity:
            return any(map(self.is_like, values_in(text)))
        return f" {' '.join(words(self.text))} " in f" {' '.join(words(text))} "

    @property
    def is_spelled_out(self) -> bool:
        """Words such as "one" and "half" are often no figures, and so are left alone."""
        return bool(self.quantity) and self.text[0].isalpha()


@lru_cache(maxsize=1024)
def values_in(text: str) -> tuple[Value, ...]:
    """Return the text's figures, names and identifiers, in order. The number of an item or a section is none."""
    named = (
        Value(one[kind], one.start(kind), kind) for one in _NAMED.finditer(text) if (kind := one.lastgroup)
    )
    found = [v for v in named if v.text.lower() not in STOP_WORDS and not _YES_OR_NO.fullmatch(v.text)]
    for one in quantities(text):
        written, before = text[one.start : one.end], text[max(one.start - 20, 0) : one.start]
        is_item = re.search(r"(?:\A|\n)[ #*]*\Z", before) and re.match(r"[.)] \S", text[one.end :])
        if not (is_item or _NO_AMOUNT.search(before)):
            is_year = re.fullmatch(r"1[5-9]\d\d|20\d\d", written) and "year"
            counts = (
                re.findall(r"[£$€¥]\Z", before)
                or one.unit
                or is_year
                or re.findall(r"\A \w+", text[one.end :])
            )
            found.append(Value(written, one.start, str(counts), one))
    return tuple(sorted(found, key=lambda value: value.start))


def planted_errors(
    text: str, question: str, evidence: Sequence[str], donors: Sequence[str], random: Random, *, is_key: bool
) -> dict[str, str]:
    """Return copies of `text` with one error each, by the kind of error. Wrong values come from the `donors`.

    The `evidence` is either keys, any of which the text should give, or passages, which should back it up.
    Only against keys is it an error to leave something out.
    """
    errors = dict(_swaps(text, question, evidence, donors, random, is_key))
    for start, end in _claims(text):
        sentence, before, after = text[start:end], text[:start], text[end:]
        rest = (before.rstrip() + after if re.search(r"\S \Z", before) else before + after.lstrip()).strip()
        if is_key and has_words(rest) and all(_decides(sentence, rest, key, question) for key in evidence):
            errors["sentence dropped"] = rest
        clause = re.split(r"[,;:] | (?:and|but|or) ", sentence)[0]
        if (verb := VERB.search(clause)) and not (_YES_OR_NO.search(sentence) or _HEDGED.search(clause)):
            denied = set(terms(clause[verb.end() :])) - set(terms(question))
            if any(_share(denied, one) > 0.5 for one in evidence):
                errors.setdefault("denial", f"{before}{negated(sentence)}{after}")
    return errors


def negated(claim: str, random: Random | None = None) -> str | None:
    """Put "not" after the first auxiliary verb, if there is one."""
    found = VERB.search(claim)
    return f"{claim[: found.end()]}not {claim[found.end() :]}" if found else None


def with_courtesies(text: str) -> str:
    """Put the text between sentences that claim nothing."""
    return f"Thanks for asking!\n\n{text}\n\nI hope that helps. Let me know if you have any other questions."


def with_other_markdown(text: str) -> str:
    """Make plain sentences a list, or a single one bold. Take the bold out of Markdown, or else add a heading."""
    has_markup = re.search(r"[*`#>\n]|\A(?:[-+]|\d+[.)]) ", text)
    if not has_markup and all(statement.kind == "sentence" for statement in parse(text)):
        items = [f"- {text[part.start : part.end]}" for part in segments(text)]
        return "\n".join(items) if len(items) > 1 else f"**{text}**"
    code_or_bold = r"(?s)(`+).*?\1|(?<![\w*])\*\*([^*\s][^*\n]*)\*\*(?!\w)"
    plain = re.sub(code_or_bold, lambda found: found[2] or found[0], text)
    opening = "***" if text.startswith("#") else "## Answer"  # a heading over nothing would read as a claim
    return plain if plain != text else f"{opening}\n\n{text}"


def keeps_values(text: str, paraphrase: str) -> bool:
    """Return whether each of the two has all of the other's figures, names and identifiers."""
    pairs = (text, paraphrase), (paraphrase, text)
    return all(value.is_spelled_out or value.is_in(other) for one, other in pairs for value in values_in(one))


def _swaps(
    text: str, question: str, evidence: Sequence[str], donors: Sequence[str], random: Random, is_key: bool
) -> Iterator[tuple[str, str]]:
    """Yield copies in which a value that the evidence gives is replaced, wherever it stands, by one that is new."""
    known = "\n\n".join([text, question, *(evidence if is_key else ())])
    offered = {(v.text, v.kind): v for donor in donors for v in values_in(donor) if not v.is_spelled_out}
    lines = [line for donor in donors for line in re.split(r"\n(?![-*+] )|\. ", donor)]
    given = (
        [re.sub(r" \(.*?\)", "", key) for key in evidence] if is_key else evidence
    )  # without a key's asides
    values = [v for v in values_in(text) if any(start <= v.start < end for start, end in _claims(text))]
    for value in random.sample(values, len(values)):
        if value.is_spelled_out or value.is_in(question) or not any(map(value.is_in, given)):
            continue
        others = [one for one in offered.values() if one.kind == value.kind and not one.is_in(known)]
        if old := value.quantity:  # "over 20" follows from "over 30", so a bound is only made stricter
            others = [o for o in others if o.quantity and (o.quantity.value - old.value) * old.bound >= 0]
        else:  # two names in one sentence or list may be alternatives, or names for one thing
            beside = "\n".join(filter(value.is_in, lines))
            others = [other for other in others if not (other.is_like(value) or other.is_in(beside))]
        if others:
            other, changed = random.choice(others), text
            for one in filter(value.is_like, reversed(values_in(text))):
                changed = changed[: one.start] + other.text + changed[one.start + len(one.text) :]
            is_still_right = is_key and any(set(words(key)) <= set(words(changed)) for key in evidence)
            if not (is_still_right or value.is_in(changed)):
                noun = "figure" if old else "name" if value.kind == "name" else "identifier"
                yield f"another {noun}", changed


@lru_cache(maxsize=16)
def _claims(text: str) -> list[tuple[int, int]]:
    """Return the spans of its statements, as against questions, headings, code, and the writer's talk of itself."""
    prose = (part[:2] for part in segments(text) if any(claim.kind != "code" for claim in part.claims))
    return [(start, end) for start, end in prose if not re.search(r"\?\W*\Z|\b(?:I|me)\b", text[start:end])]


def _decides(sentence: str, rest: str, key: str, question: str) -> bool:
    """Return whether only the sentence gives the key's opening figure or identifier, or else most of its terms."""
    if _YES_OR_NO.search(key):  # a bare yes or no may be all that the question asks for
        return False
    for value in values_in(key):
        is_opening = key.count(" ", 0, value.start) < OPENING_WORDS
        if is_opening and value.kind != "name" and not (value.is_spelled_out or value.is_in(question)):
            return value.is_in(sentence) and not value.is_in(rest)
    wanted = set(terms(key)) - set(terms(question))
    return _share(wanted, sentence) > 0.5 and _share(wanted, rest) < 0.25


def _share(wanted: set[str], text: str) -> float:
    return len(wanted.intersection(terms(text))) / max(len(wanted), 1)
