"""Makes changed copies of an answer to test a judge: planted errors, and changes that keep the meaning.

The rules are for English. They make no change where the changed answer might still be right.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

from assay.text.parsing import Segment, parse, segments
from assay.text.science.quantities import Quantity, agrees, quantities
from assay.text.terms import STOP_WORDS, has_words, terms, words

OPENING_WORDS = 4  # a number that comes later in a reference answer may be a side detail
CODE = r"`[^`\s]{2,40}`"
VERB = re.compile(r" (is|are|was|were|can|may|will|should|could|has|have|had) (?!not\b)")

_NAME = r"[A-Z][a-zà-ÿ]+(?:[ -][A-Z][a-zà-ÿ]+)*(?![\w-])"
_NAME_OR_IDENTIFIER = re.compile(
    rf"(?P<code>{CODE})|(?<![\w/-])(?P<identifier>[A-Z]+-?\d+)(?![\w/-])"
    rf"|(?:\b[a-z]+ \**|\A(?={_NAME}\.?\Z))(?P<name>{_NAME})"  # within a sentence, or all of the text
)
_BEFORE_A_NON_AMOUNT = re.compile(r"(?i)(?:\b(?:section|clause|option|step|page) |[/\[`=]|\d )\Z")
_YES_OR_NO = re.compile(r"(?i)\b(?:yes|no|not|never|none|cannot|true|false)\b|n['’]t\b")
# In a clause with one of these words, "not" might negate a condition, a side remark or nothing at all.
_HEDGE = re.compile(
    r"(?i)\b(?:if|wh(?:en|ere|ether|ich|o|at|y|ile)|how|that|unless|once|some|sometimes|many|others?|only|also"
    r"|often|here|may|can|could|has|have|had)\b"
)


class Entity(NamedTuple):
    """An entity is a number, a name or an identifier in a text. Only entities of the same `kind` are swapped."""

    text: str
    start: int
    kind: str
    quantity: Quantity | None = None

    def is_like(self, other: "Entity") -> bool:
        """Return whether the two may be the same thing, as when one is the other rounded or shortened."""
        if self.quantity and other.quantity:
            return self.quantity.value == other.quantity.value or agrees(self.quantity, other.quantity)
        mine, theirs = set(words(self.text)), set(words(other.text))
        return not (self.quantity or other.quantity) and (mine <= theirs or theirs <= mine)

    def is_in(self, text: str) -> bool:
        if self.quantity:
            return any(map(self.is_like, _entities(text)))
        return f" {' '.join(words(self.text))} " in f" {' '.join(words(text))} "


def planted_errors(
    text: str,
    question: str,
    evidence: Sequence[str],
    donors: Sequence[str],
    random: Random,
    *,
    is_reference: bool,
) -> dict[str, str]:
    """Return copies of `text` with one error each, by the kind of error. Wrong values come from the `donors`.

    With `is_reference`, the `evidence` is reference answers, one of which the text should give, so leaving
    something out is an error too. Otherwise it is passages, which should support the text.
    """
    errors = dict(_swaps(text, question, evidence, donors, random, is_reference))
    for claim in _claims(text):
        sentence, before, after = claim.text, text[: claim.start], text[claim.end :]
        rest = (before.rstrip() + after if re.search(r"\S \Z", before) else before + after.lstrip()).strip()
        is_needed = (_is_essential(sentence, rest, reference, question) for reference in evidence)
        if is_reference and has_words(rest) and all(is_needed):
            errors["sentence dropped"] = rest
        clause = re.split(r"[,;:] | (?:and|but|or) ", sentence)[0]
        verb = VERB.search(clause)
        if verb and not (_YES_OR_NO.search(sentence) or _HEDGE.search(clause)):
            denied = set(terms(clause[verb.end() :])) - set(terms(question))
            if any(_recall(denied, source) > 0.5 for source in evidence):
                offset = claim.start + verb.end()
                errors.setdefault("denial", f"{text[:offset]}not {text[offset:]}")
    return errors


def with_courtesies(text: str) -> str:
    """Put the text between polite sentences that claim nothing."""
    return f"Thanks for asking!\n\n{text}\n\nI hope that helps. Let me know if you have any other questions."


def with_other_markdown(text: str) -> str:
    """Change only the text's formatting: make plain prose a list or bold, remove bold, or else add a heading."""
    has_markup = re.search(r"[*`#>\n]|\A(?:[-+]|\d+[.)]) ", text)
    if not has_markup and all(statement.kind == "sentence" for statement in parse(text)):
        items = [f"- {part.text}" for part in segments(text)]
        return "\n".join(items) if len(items) > 1 else f"**{text}**"
    code_or_bold = r"(?s)(`+).*?\1|(?<![\w*])\*\*([^*\s][^*\n]*)\*\*(?!\w)"
    plain = re.sub(code_or_bold, lambda match: match[2] or match[0], text)
    opening = "***" if text.startswith("#") else "## Answer"  # a heading over nothing would read as a claim
    return plain if plain != text else f"{opening}\n\n{text}"


def keeps_values(text: str, paraphrase: str) -> bool:
    """Return whether each of two texts has all of the other's numbers, names and identifiers."""
    pairs = (text, paraphrase), (paraphrase, text)
    return all(entity.is_in(other) for one, other in pairs for entity in _swappable(one))


@lru_cache(maxsize=1024)
def _entities(text: str) -> tuple[Entity, ...]:
    """Return a text's entities in order. The number of a list item or a section is not one."""
    entities = []
    for match in _NAME_OR_IDENTIFIER.finditer(text):
        kind = str(match.lastgroup)
        if match[kind].lower() not in STOP_WORDS and not _YES_OR_NO.fullmatch(match[kind]):
            entities.append(Entity(match[kind], match.start(kind), kind))
    for quantity in quantities(text):
        before, after = text[max(quantity.start - 20, 0) : quantity.start], text[quantity.end :]
        is_item_number = re.search(r"(?:\A|\n)[ #*]*\Z", before) and re.match(r"[.)] \S", after)
        if not (is_item_number or _BEFORE_A_NON_AMOUNT.search(before)):
            currency, noun = re.findall(r"[£$€¥]\Z", before), re.findall(r"\A \w+", after)
            year = re.fullmatch(r"1[5-9]\d\d|20\d\d", quantity.text) and "year"
            kind = str(currency or quantity.unit or year or noun)
            entities.append(Entity(quantity.text, quantity.start, kind, quantity))
    return tuple(sorted(entities, key=lambda entity: entity.start))


def _is_number_word(entity: Entity) -> bool:
    return bool(entity.quantity) and entity.text[0].isalpha()


def _swappable(text: str) -> list[Entity]:
    """Return a text's entities, except words such as "one" and "half", which are often not meant as numbers."""
    return [entity for entity in _entities(text) if not _is_number_word(entity)]


def _swaps(
    text: str,
    question: str,
    evidence: Sequence[str],
    donors: Sequence[str],
    random: Random,
    is_reference: bool,
) -> Iterator[tuple[str, str]]:
    """Yield copies in which an entity that the evidence gives is replaced throughout by one of the donors'."""
    known = "\n\n".join([text, question, *(evidence if is_reference else ())])
    offered = {(entity.text, entity.kind): entity for donor in donors for entity in _swappable(donor)}
    donor_lines = [line for donor in donors for line in re.split(r"\n(?![-*+] )|\. ", donor)]
    # A reference answer's remarks in brackets are not required of an answer.
    required = [re.sub(r" \(.*?\)", "", reference) for reference in evidence] if is_reference else evidence
    spans = [range(claim.start, claim.end) for claim in _claims(text)]
    claimed = [entity for entity in _entities(text) if any(entity.start in span for span in spans)]
    for old in random.sample(claimed, len(claimed)):
        if _is_number_word(old) or old.is_in(question) or not any(map(old.is_in, required)):
            continue
        choices = [new for new in offered.values() if new.kind == old.kind and not new.is_in(known)]
        if old.quantity:  # "over 20" follows from "over 30", so a bound is only made stricter
            value, bound = old.quantity.value, old.quantity.bound
            choices = [new for new in choices if new.quantity and (new.quantity.value - value) * bound >= 0]
        else:  # two names in one sentence or list may be alternatives, or names for one thing
            nearby = "\n".join(filter(old.is_in, donor_lines))
            choices = [new for new in choices if not (new.is_like(old) or new.is_in(nearby))]
        if not choices:
            continue
        new, changed = random.choice(choices), text
        for entity in filter(old.is_like, reversed(_entities(text))):
            changed = changed[: entity.start] + new.text + changed[entity.start + len(entity.text) :]
        is_still_right = is_reference and any(set(words(one)) <= set(words(changed)) for one in evidence)
        if not (is_still_right or old.is_in(changed)):
            noun = "figure" if old.quantity else "name" if old.kind == "name" else "identifier"
            yield f"another {noun}", changed


@lru_cache(maxsize=16)
def _claims(text: str) -> list[Segment]:
    """Return the segments that assert something. Questions, headings, code and first-person remarks do not."""
    prose = (part for part in segments(text) if any(claim.kind != "code" for claim in part.claims))
    return [part for part in prose if not re.search(r"\?\W*\Z|\b(?:I|me)\b", part.text)]


def _is_essential(sentence: str, rest: str, reference: str, question: str) -> bool:
    """Return whether only this sentence gives the reference's opening number or identifier, or most of its terms."""
    if _YES_OR_NO.search(reference):  # a bare yes or no may be all that the question asks for
        return False
    for entity in _swappable(reference):
        is_opening = reference.count(" ", 0, entity.start) < OPENING_WORDS
        if is_opening and entity.kind != "name" and not entity.is_in(question):
            return entity.is_in(sentence) and not entity.is_in(rest)
    wanted = set(terms(reference)) - set(terms(question))
    return _recall(wanted, sentence) > 0.5 and _recall(wanted, rest) < 0.25


def _recall(wanted: set[str], text: str) -> float:
    return len(wanted.intersection(terms(text))) / max(len(wanted), 1)
