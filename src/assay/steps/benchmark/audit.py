"""Questions and keys that their author should look at again."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from assay.judges.local.values import compare_values, gives_value
from assay.judges.local.values.amounts import bare_amount
from assay.records import Topic
from assay.scoring.stats.arrays import Floats
from assay.text.responses import asks_for_several, is_echo, own_answer
from assay.text.science.notation import normalize_notation
from assay.text.science.nuclides import nuclides
from assay.text.science.quantities import Quantity, asked_unit, in_unit, quantities
from assay.text.terms import list_items, terms, words
from assay.wording import quoted

SAME_QUESTION, LIKE_QUESTION, LIKE_KEY = 0.9, 0.65, 0.8  # cosines
NEAR_VALUE = 0.1  # two keys within this share of each other may be two tries at one figure

_MEASURED = re.compile(
    r"\b(?:how (?:long|far|fast|heavy|hot|tall|high|deep|wide|old)"
    r"|what is the (?:\w+ ){0,3}?(?:mass(?! number)|weight|length"
    r"|height|distance|speed|velocity|energy|temperature|pressure|density|dose|volume|area|half.life|voltage|cost))\b",
    re.IGNORECASE,
)


class Fault(NamedTuple):
    kind: str
    topics: tuple[str, ...]
    detail: str


def faults(
    topics: Sequence[Topic], answers: Mapping[str, Mapping[str, str]], only: str | None = None
) -> list[Fault]:
    """`answers` are by topic, then by run. With `only`, just the faults of that topic."""
    found = list(_duplicates(topics, only))
    for topic in (topic for topic in topics if only in (None, topic.id)):
        found += (Fault(kind, (topic.id,), detail) for kind, detail in _key_faults(topic))
        if detail := _consensus(topic, answers.get(topic.id, {})):
            found.append(Fault("runs agree against the key", (topic.id,), detail))
    kinds = list(dict.fromkeys(fault.kind for fault in found))
    return sorted(found, key=lambda fault: ("differ" not in fault.kind, kinds.index(fault.kind)))


def _duplicates(topics: Sequence[Topic], only: str | None) -> Iterator[Fault]:
    """Questions that are nearly the same, or that are alike and have nearly the same key."""
    questions = _vectors([topic.question for topic in topics])
    answers = _vectors([" ".join(topic.references[:1]) for topic in topics])
    for at, first in enumerate(topics):
        cosines = questions[at + 1 :] @ questions[at]
        for other in (np.flatnonzero(cosines >= LIKE_QUESTION) + at + 1).tolist():
            if only not in (None, first.id, (second := topics[other]).id):
                continue
            is_same = cosines[other - at - 1] >= SAME_QUESTION and _particulars(first) == _particulars(second)
            agree, are_near = _compare_keys(first, second, float(answers[at] @ answers[other]))
            if (is_same and (agree or _asks_the_same(first, second))) or are_near:
                both = " and ".join(
                    quoted(t.question) + (f" ({t.references[0]})" if t.references else "")
                    for t in (first, second)
                )
                yield Fault(
                    "near duplicates" + ("" if agree else ", keys differ"), (first.id, second.id), both
                )


def _vectors(texts: list[str]) -> Floats:
    """Kept, since the app checks the whole benchmark again at each pause in typing."""
    from assay.judges.local.embedding import embeddings
    from assay.models.local.hub import EMBEDDER

    return embeddings(texts, EMBEDDER)


def _particulars(topic: Topic) -> set[object]:
    text = normalize_notation(topic.question)
    return {*(q.value for q in quantities(text)), *(n.identity for n in nuclides(text))}


def _asks_the_same(first: Topic, second: Topic) -> bool:
    """Vectors hardly see one changed word, which is all that tells "the mass of a proton" from "of a neutron"."""
    one, other = ([*dict.fromkeys(terms(topic.question))] for topic in (first, second))
    shorter, longer = sorted((one, other), key=len)
    sizes = {len(_parts(t.question, key)) for t in (first, second) for key in t.references[:1]}
    return (
        len(sizes) == 1
        and [term for term in longer if term in shorter] == shorter
        and len(longer) - len(shorter) <= 1
    )


def _compare_keys(first: Topic, second: Topic, cosine: float) -> tuple[bool, bool]:
    """Whether the keys agree, and whether they are near enough to be answers to one question."""
    if not (first.references and second.references):
        return True, False
    comparison = compare_values(first.references[0], second.references[0], first.question)
    amounts = [_amount(topic) for topic in (first, second)]
    if amounts[0] and amounts[1]:
        other = in_unit(amounts[1], amounts[0].unit)
        gap = abs(other.value - amounts[0].value) if other else np.inf
        return comparison == "equal", gap <= NEAR_VALUE * abs(amounts[0].value) and not amounts[0].is_whole
    one, other_parts = (
        {*map(frozenset, map(terms, _parts(t.question, t.references[0])))} for t in (first, second)
    )
    is_alike = one == other_parts if len(one) > 1 and len(other_parts) > 1 else cosine >= LIKE_KEY
    agree = comparison == "equal" or (comparison == "unknown" and is_alike)
    return agree, agree and cosine >= LIKE_KEY


def _amount(topic: Topic) -> Quantity | None:
    return bare_amount(normalize_notation(topic.references[0]), topic.question)


def _parts(question: str, key: str) -> list[str]:
    """Return a key that is one exact value, or the items of one that is a list. Prose has no parts."""
    if gives_value(key, key, question):
        return [key]
    items = list_items(key)
    is_list = asks_for_several(question) or " and " in key or len(items) > 3  # "Paris, France" is one thing
    return items if is_list else []


def _key_faults(topic: Topic) -> Iterator[tuple[str, str]]:
    if topic.answerable is False:
        return
    if not topic.references:
        yield "no key", "Nothing can be graded without one."
        return
    key, question = topic.references[0], topic.question
    parts, amount = _parts(question, key), _amount(topic)
    in_question = terms(key) and f" {' '.join(words(key))} " in f" {' '.join(words(question))} "
    if in_question or (not parts and is_echo(question.replace(" or ", " "), key)):
        how = "is one of the choices in" if " or " in question else "stands in"
        yield "key given away", f"{quoted(key)} {how} the question."
    if (
        amount
        and not (amount.unit or terms(normalize_notation(key)[amount.end :]) or asked_unit(question))
        and _MEASURED.search(question)
    ):
        yield "no unit", f"Neither the key, {quoted(key)}, nor the question gives a unit."
    elif amount and not amount.unit and asked_unit(question) == (("percent", 1),) and amount.value < 1:
        yield "no unit", f"The question asks for a percentage, and {quoted(key)} may be one or a fraction."
    for facet, value in topic.facets.items():
        if detail := _contradiction(value.lower(), key, parts):
            yield "facet against the key", f"{facet} is {value}, but {quoted(key)} {detail}."


def _contradiction(value: str, key: str, parts: Sequence[str]) -> str:
    """Facets are the author's own, so only those whose words are plain are checked."""
    has_number = bool(quantities(normalize_notation(key))) or key.lower() == "none"
    is_one = len(parts) == 1 or (not parts and len(key.split()) <= 3)
    if re.match(r"num(?:er|ber|\b)", value) and not has_number:
        return "has no number"
    if (
        re.match(r"general|text", value)
        and parts
        and all(quantities(normalize_notation(part)) for part in parts)
    ):
        return "is a quantity"
    if re.match(r"single", value) and len(parts) > 1 and all(len(terms(part)) <= 2 for part in parts):
        return f"has {len(parts)} parts"
    if re.match(r"multi", value) and is_one:
        return "is one thing"
    if re.match(r"open", value) and len(parts) == 1:
        return "is exact"
    if re.match(r"short", value) and len(key.split()) > 20:
        return f"has {len(key.split())} words"
    return ""


def _consensus(topic: Topic, responses: Mapping[str, str]) -> str:
    """What more than half of the runs, and at least two, say in place of the key."""
    if not topic.references or (
        len(topic.references[0].split()) > 4 and not _parts(topic.question, topic.references[0])
    ):
        return ""  # only a model could tell whether an answer agrees with long prose
    answers = {run: own_answer(topic.question, response) for run, response in responses.items()}
    wrong = {run: a for run, a in answers.items() if not _gives(topic, topic.references, a)}
    for candidate in dict.fromkeys(c for answer in wrong.values() for c in _claims(topic, answer)):
        runs = [run for run, answer in wrong.items() if _gives(topic, [candidate], answer)]
        if len(runs) >= 2 and 2 * len(runs) > len(answers):
            key = quoted(topic.references[0])
            return f"{len(runs)} of {len(answers)} runs say {quoted(candidate)}; the key is {key}."
    return ""


def _claims(topic: Topic, answer: str) -> Iterable[str]:
    """What an answer may be putting forward: a short answer whole, or the values and names in a long one."""
    text, asked = normalize_notation(answer), _particulars(topic)
    if _amount(topic):
        return [text[q.start : q.end] for q in quantities(text) if q.value not in asked]
    names = [text[n.start : n.end] for n in nuclides(text) if n.is_certain and n.identity not in asked]
    is_short = 0 < len(text.split()) <= 5 and not is_echo(topic.question, text)
    return (
        [text.rstrip(".")]
        if is_short
        else names
        if any(nuclides(normalize_notation(topic.references[0])))
        else []
    )


def _gives(topic: Topic, references: Sequence[str], answer: str) -> bool:
    for key in references:
        is_given, wanted = (
            gives_value(key, answer, topic.question),
            set(terms(key)) - set(terms(topic.question)),
        )
        if is_given if is_given is not None else wanted and wanted <= set(terms(answer)):
            return True
    return False
