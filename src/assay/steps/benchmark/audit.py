"""Find the questions and reference answers that a benchmark's author should look at again."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from assay.judges.local.values import bare_amount, compare_values, gives_value
from assay.records import Topic
from assay.text.responses import asks_for_several, is_echo, own_answer
from assay.text.science.notation import normalize_notation
from assay.text.science.nuclides import nuclides
from assay.text.science.quantities import Quantity, asked_unit, in_unit, quantities
from assay.text.terms import list_items, terms, words
from assay.wording import quoted

SAME_QUESTION_COSINE, SIMILAR_QUESTION_COSINE, SIMILAR_REFERENCE_COSINE = 0.9, 0.65, 0.8
NEAR_VALUE_SHARE = 0.1  # two values this close may be two estimates of the same figure

_ASKS_FOR_MEASUREMENT = re.compile(
    r"\b(?:how (?:long|far|fast|heavy|hot|tall|high|deep|wide|old)"
    r"|what is the (?:\w+ ){0,3}?(?:mass(?! number)|weight|length"
    r"|height|distance|speed|velocity|energy|temperature|pressure|density|dose|volume|area|half.life|voltage|cost))\b",
    re.IGNORECASE,
)


class AuditWarning(NamedTuple):
    kind: str
    topics: tuple[str, ...]
    detail: str

    def __str__(self) -> str:
        return f"{self.kind.replace('key', 'reference answer').capitalize()}: {self.detail}"


def audit(
    topics: Sequence[Topic], answers: Mapping[str, Mapping[str, str]] = {}, only: str | None = None
) -> list[AuditWarning]:
    """Return the warnings for all topics, or for the topic `only`. `answers` holds texts by topic and then by run."""
    found = list(_duplicates(topics, only))
    for topic in (topic for topic in topics if only in (None, topic.id)):
        problems = chain(_reference_problems(topic), _consensus_against(topic, answers.get(topic.id, {})))
        found += [AuditWarning(kind, (topic.id,), detail) for kind, detail in problems]
    kinds = list(dict.fromkeys(warning.kind for warning in found))
    return sorted(found, key=lambda warning: ("differ" not in warning.kind, kinds.index(warning.kind)))


def _duplicates(topics: Sequence[Topic], only: str | None) -> Iterator[AuditWarning]:
    """Yield pairs of questions that are nearly the same, or that are similar and have nearly the same reference."""
    # These embeddings are cached, which the app needs, since it audits again at each pause in typing.
    from assay.judges.local.embedding import embeddings
    from assay.models.local.hub import EMBEDDER

    questions = embeddings([topic.question for topic in topics], EMBEDDER)
    references = embeddings([" ".join(topic.references[:1]) for topic in topics], EMBEDDER)
    for at, first in enumerate(topics):
        cosines = questions[at + 1 :] @ questions[at]
        for other in (np.flatnonzero(cosines >= SIMILAR_QUESTION_COSINE) + at + 1).tolist():
            second = topics[other]
            if only not in (None, first.id, second.id):
                continue
            is_close = cosines[other - at - 1] >= SAME_QUESTION_COSINE
            is_same = is_close and _values_asked(first) == _values_asked(second)
            agree, are_near = _compare_references(first, second, float(references[at] @ references[other]))
            if (is_same and (agree or _have_same_terms(first, second))) or are_near:
                kind = "near duplicates" if agree else "near duplicates, keys differ"
                yield AuditWarning(kind, (first.id, second.id), f"{_describe(first)} and {_describe(second)}")


def _describe(topic: Topic) -> str:
    return quoted(topic.question) + (f" ({topic.references[0]})" if topic.references else "")


def _values_asked(topic: Topic) -> set[object]:
    text = normalize_notation(topic.question)
    return {*(q.value for q in quantities(text)), *(n.identity for n in nuclides(text))}


def _have_same_terms(first: Topic, second: Topic) -> bool:
    """Compare terms, because embeddings hardly tell "the mass of a proton" from "the mass of a neutron"."""
    shorter, longer = sorted(([*dict.fromkeys(terms(topic.question))] for topic in (first, second)), key=len)
    is_within = [term for term in longer if term in shorter] == shorter and len(longer) - len(shorter) <= 1
    return is_within and len(_parts(first)) == len(_parts(second))


def _compare_references(first: Topic, second: Topic, cosine: float) -> tuple[bool, bool]:
    """Return whether two reference answers agree, and whether they are near enough to answer the same question."""
    if not (first.references and second.references):
        return True, False
    comparison = compare_values(first.references[0], second.references[0], first.question)
    amount, other = _amount(first), _amount(second)
    if amount and other:
        converted = in_unit(other, amount.unit)
        gap = abs(converted.value - amount.value) if converted else np.inf
        return comparison == "equal", gap <= NEAR_VALUE_SHARE * abs(amount.value) and not amount.is_whole
    items, other_items = ({frozenset(terms(part)) for part in _parts(topic)} for topic in (first, second))
    is_similar = cosine >= SIMILAR_REFERENCE_COSINE
    is_alike = items == other_items if len(items) > 1 and len(other_items) > 1 else is_similar
    agree = comparison == "equal" or (comparison == "unknown" and is_alike)
    return agree, agree and is_similar


def _amount(topic: Topic) -> Quantity | None:
    return bare_amount(normalize_notation(topic.references[0]), topic.question)


def _parts(topic: Topic) -> list[str]:
    """Split the first reference answer into its one exact value, or into a list's items. Prose has no parts."""
    reference = topic.references[0]
    if gives_value(reference, reference, topic.question):
        return [reference]
    items = list_items(reference)  # "Paris, France" has two items, but is not a list
    return items if asks_for_several(topic.question) or " and " in reference or len(items) > 3 else []


def _reference_problems(topic: Topic) -> Iterator[tuple[str, str]]:
    if topic.answerable is False:
        return
    if not topic.references:
        yield "no key", "Answers cannot be graded without a reference answer."
        return
    reference, question, parts, amount = topic.references[0], topic.question, _parts(topic), _amount(topic)
    phrase = " ".join(words(reference))
    is_in_question = terms(reference) and f" {phrase} " in f" {' '.join(words(question))} "
    if is_in_question or (not parts and is_echo(question.replace(" or ", " "), reference)):
        how = "is one of the choices in" if " or " in question else "appears in"
        yield "key given away", f"{quoted(reference)} {how} the question."
    if amount and not amount.unit:
        unit, words_after = asked_unit(question), terms(normalize_notation(reference)[amount.end :])
        if not (unit or words_after) and _ASKS_FOR_MEASUREMENT.search(question):
            yield "no unit", f"Neither the question nor its answer, {quoted(reference)}, gives a unit."
        elif unit == (("percent", 1),) and amount.value < 1:
            yield "no unit", f"A percentage is asked for, but {quoted(reference)} could be a fraction."
    for facet, value in topic.facets.items():
        if detail := _facet_contradiction(value.lower(), reference, parts):
            yield "facet against the key", f"{facet} is {value}, but {quoted(reference)} {detail}."


def _facet_contradiction(value: str, reference: str, parts: Sequence[str]) -> str:
    """Say how a reference answer contradicts a facet's value. Only values with an obvious meaning are checked."""
    has_number = quantities(normalize_notation(reference)) or reference.lower() == "none"
    length = len(reference.split())
    rules = [
        (r"num(?:er|ber|\b)", not has_number, "has no number"),
        (
            "general|text",
            parts and all(quantities(normalize_notation(part)) for part in parts),
            "is a quantity",
        ),
        (
            "single",
            len(parts) > 1 and all(len(terms(part)) <= 2 for part in parts),
            f"has {len(parts)} parts",
        ),
        ("multi", len(parts) == 1 or (not parts and length <= 3), "is one thing"),
        ("open", len(parts) == 1, "is exact"),
        ("short", length > 20, f"has {length} words"),
    ]
    return next((detail for pattern, is_wrong, detail in rules if is_wrong and re.match(pattern, value)), "")


def _consensus_against(topic: Topic, responses: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield a warning if more than half of the runs, and at least two, agree on an answer other than the reference."""
    if not (responses and topic.references) or (len(topic.references[0].split()) > 4 and not _parts(topic)):
        return  # only a model could tell whether an answer agrees with long prose
    answers = [own_answer(topic.question, response) for response in responses.values()]
    wrong = [answer for answer in answers if not any(_gives(topic, r, answer) for r in topic.references)]
    for candidate in dict.fromkeys(value for answer in wrong for value in _proposed_values(topic, answer)):
        votes = sum(_gives(topic, candidate, answer) for answer in wrong)
        if votes >= 2 and 2 * votes > len(answers):
            detail = f"{votes} of {len(answers)} runs say {quoted(candidate)}"
            reference = f"the reference answer is {quoted(topic.references[0])}"
            yield "runs agree against the key", f"{detail}; {reference}."
            return


def _proposed_values(topic: Topic, answer: str) -> Iterable[str]:
    """Return what an answer may be proposing: all of a short answer, or the quantities or nuclides in a long one."""
    text, asked = normalize_notation(answer), _values_asked(topic)
    if _amount(topic):
        return [text[q.start : q.end] for q in quantities(text) if q.value not in asked]
    if 0 < len(text.split()) <= 5 and not is_echo(topic.question, text):
        return [text.rstrip(".")]
    names = [text[n.start : n.end] for n in nuclides(text) if n.is_certain and n.identity not in asked]
    return names if any(nuclides(normalize_notation(topic.references[0]))) else []


def _gives(topic: Topic, reference: str, answer: str) -> bool:
    is_given = gives_value(reference, answer, topic.question)
    wanted = set(terms(reference)) - set(terms(topic.question))
    return is_given if is_given is not None else bool(wanted) and wanted <= set(terms(answer))
