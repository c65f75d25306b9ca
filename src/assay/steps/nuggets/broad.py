"""The nuggets of a broad question: those of the passages' statements that tell most, each once."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from assay.models.local.checker import FULL, check
from assay.models.local.reranker import relevance
from assay.models.local.runtime import Array
from assay.models.local.vectors import embed
from assay.records import Nugget, Passage, with_question
from assay.steps.nuggets.facts import facts_in
from assay.steps.nuggets.statements import points_elsewhere
from assay.text.english import NEGATION
from assay.text.sentences import split_sentences
from assay.text.terms import terms, words

MAX_NUGGETS, MOST_OKAY = 20, 5
SHORTLIST = 200  # statements that the reranker reads, however many passages there are
OFF_TOPIC = 0.1  # the cosine with the question below which a statement is left out
RELATED = 0.5  # the cosine above which two statements start to back each other, or to repeat each other
SAME = 0.85  # the cosine above which they are one fact, unless a number or a negation differs
COSINE_WEIGHT = 9  # beside the reranker's logit
TO_THE_POINT, ON_THE_SUBJECT = 4.5, 8  # how far the sum of the two may be below the best statement's
FEW_FACTS = 40  # among more, what a sentence with a pronoun says is also said without one
BACKED = 0.5  # other passages that say the same
ENOUGH_NEWS, SALIENCE = 6, 2  # terms, and the weight of how widely they are used
NEARLY_SAME, SHARED_TERMS = 0.8, 0.7  # a cosine, and a share of what two statements add to the question
NEWS_SCALE, LIKE_NEWS = 1.1, 0.6  # without the question, cosines are lower by about this, and this is high
FOLLOWS = 0.5  # the checker's probability

_NUMBER = re.compile(
    r"\d.*|zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)"
    r"teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|half|twice|hundred|thousand|[mb]illion|trillion"
)


class _Statement(NamedTuple):
    text: str
    in_context: str  # under all of its headings
    source: str  # the sentence that it was cut from
    is_prose: bool
    is_lack: bool  # a table's "No", which an answer conveys well enough by leaving it out
    labels: dict[str, int]  # of the passages that make it, best first


def listed(question: str, passages: Sequence[tuple[Passage, int]]) -> list[Nugget]:
    """Vital nuggets first: those that are to the point, or that other passages back."""
    if not (found := _gather(question, passages)):
        return []
    vectors, [asked] = embed([s.text.removeprefix(with_question(question)) for s in found]), embed([question])
    # All statements on a subject are alike. They agree where what they add to the question is.
    news = vectors - np.outer(vectors @ asked, asked)
    news /= np.linalg.norm(news, axis=1, keepdims=True).clip(1e-6)
    backing = _agreement(found, NEWS_SCALE * news)
    telling = _telling(question, found, _spread(passages))
    labels = np.array([max(1, *statement.labels.values()) for statement in found])
    prior = np.sqrt((1 + backing) * labels) * telling

    nearness = embed([statement.in_context for statement in found]) @ asked
    shortlist = np.argsort(-prior * nearness, kind="stable")[:SHORTLIST]
    shortlist = shortlist[nearness[shortlist] > OFF_TOPIC]
    logits = np.full(len(found), -np.inf)
    logits[shortlist] = relevance([(question, found[at].in_context) for at in shortlist])
    is_lack = np.array([statement.is_lack for statement in found])
    # Where no statement has the question's words, the reranker finds them all alike, and the vectors do not.
    bearing, is_backed = logits + COSINE_WEIGHT * nearness, backing >= BACKED
    best = bearing.max(where=(telling > 0) & ~is_lack, initial=-20)
    is_vital = ((bearing >= best - TO_THE_POINT) | is_backed) & ~is_lack
    # The reranker favours a statement that repeats the question, so it counts for little.
    importance = prior * np.exp(logits / 14) * ((bearing >= best - ON_THE_SUBJECT) | is_backed)
    nuggets = [
        Nugget(
            found[same[0]].text,
            bool(is_vital[same[0]]),
            tuple(dict.fromkeys(p for at in same for p in found[at].labels)),
        )
        for same in _chosen(found, vectors, news, importance, set(terms(question)))
    ]
    return [n for n in nuggets if n.vital] + [n for n in nuggets if not n.vital][:MOST_OKAY]


def without_repeats(start: Sequence[Nugget], new: Sequence[Nugget]) -> list[Nugget]:
    """`start` as it is, and of `new` those that add to it, up to `MAX_NUGGETS` in all."""
    cosines = embed([nugget.text for nugget in new]) @ embed([nugget.text for nugget in start]).T
    added = [
        nugget
        for nugget, row in zip(new, cosines, strict=True)
        if not any(
            _same_fact(said.text, nugget.text, cosine) for said, cosine in zip(start, row, strict=True)
        )
    ]
    return [*start, *added[: max(MAX_NUGGETS - len(start), 0)]]


def _gather(question: str, passages: Sequence[tuple[Passage, int]]) -> list[_Statement]:
    found: dict[tuple[str, ...], _Statement] = {}
    facts = [
        (fact, passage.id, label) for passage, label in passages for fact in facts_in(passage.text, question)
    ]
    for fact, source, label in facts:
        made = [_Statement(fact.alone, fact.in_context, fact.alone, fact.is_prose, fact.is_lack, {})]
        if fact.is_prose and not fact.clauses and points_elsewhere(fact.text) and len(facts) <= FEW_FACTS:
            made = [made[0]._replace(text=(text := with_question(question, fact.text)), source=text)]
        elif fact.is_prose:
            made = [
                _Statement(clause, replace(fact, text=clause).in_context, fact.text, True, False, {})
                for clause in fact.clauses
            ]
        for statement in made:
            found.setdefault(tuple(words(statement.text)), statement).labels[source] = label
    return list(found.values())


def _chosen(
    found: Sequence[_Statement], vectors: Array, news: Array, importance: Array, asked: set[str]
) -> Iterator[list[int]]:
    """Each next best statement, with those after it that are the same fact."""
    repetition, is_left = np.zeros(len(found)), importance > 0
    chosen: list[int] = []
    while len(chosen) < MAX_NUGGETS and is_left.any():
        # A statement like an earlier one keeps a little worth: it is left only if its facts differ.
        best = int(np.where(is_left, importance * (1 - repetition).clip(0.05), 0).argmax())
        is_left[best], text, cosines = False, found[best].text, vectors @ vectors[best]
        if text != found[best].source and not _follows(found[best].source, text):
            continue
        if any(
            cosines[at] > RELATED and _repeats(found[at], found[best], cosines[at], asked) for at in chosen
        ):
            continue
        # With so many to choose from, one that may well be a repeat is not missed.
        if (
            len(found) > FEW_FACTS
            and (news[chosen] @ news[best] >= LIKE_NEWS).any()
            and not _is_figure_or_item(found[best])
        ):
            continue
        near = (int(at) for at in np.flatnonzero(cosines > RELATED) if at != best and at not in chosen)
        same = [at for at in near if _same_fact(text, found[at].text, cosines[at])]
        is_left[same] = False
        np.maximum(repetition, _closeness(cosines), out=repetition)
        chosen.append(best)
        yield [best, *same]


def _repeats(one: _Statement, other: _Statement, cosine: float, asked: set[str]) -> bool:
    """Whether an answer that holds the one would hold the other, or nearly."""
    if not (one.is_prose and other.is_prose):  # cells and items are alike by design
        return False
    (numbers, is_denied), (other_numbers, is_other_denied) = _particulars(one.text), _particulars(other.text)
    if is_denied != is_other_denied or (numbers - other_numbers and other_numbers - numbers):
        return False
    fewer, more = sorted((set(terms(statement.text)) - asked for statement in (one, other)), key=len)
    return (
        cosine >= NEARLY_SAME
        or len(fewer & more) >= SHARED_TERMS * len(fewer)
        or _follows(one.text, other.text)
        or _follows(other.text, one.text)
    )


def _is_figure_or_item(statement: _Statement) -> bool:
    return not statement.is_prose or bool(_particulars(statement.text)[0])


def _follows(premise: str, claim: str) -> bool:
    return bool(np.exp(check([(f"{premise}.", f"{claim}.")])[0, FULL]) >= FOLLOWS)


def _spread(passages: Sequence[tuple[Passage, int]]) -> Counter[str]:
    """How many passages use each term. A sentence that several of them hold counts once."""
    spread: Counter[str] = Counter()
    seen: set[str] = set()
    for passage in sorted((passage for passage, _ in passages), key=lambda passage: passage.id):
        fresh = set(split_sentences(passage.text)) - seen
        spread.update({term for sentence in fresh for term in terms(sentence)})
        seen |= fresh
    return spread


def _telling(question: str, found: Sequence[_Statement], spread: Counter[str]) -> Array:
    """How many terms each statement adds to the question, and how widely used those are. 0 if it adds none."""
    telling = []
    for statement in found:
        news = set(terms(statement.text)) - set(terms(question))
        salience = math.fsum(math.log1p(spread[term]) for term in news) / max(len(news), 3)
        substance = min(len(news), ENOUGH_NEWS) * len(news) ** 0.8 / math.sqrt(len(statement.text.split()))
        telling.append(substance * math.exp(SALIENCE * salience))
    return np.array(telling)


def _agreement(found: Sequence[_Statement], vectors: Array) -> Array:
    """How many other passages say something like each statement.

    A statement speaks only for the first passage that has it, so overlapping segments of one document, and
    pages copied from each other, do not vouch for themselves.
    """
    speakers = np.array([next(iter(statement.labels)) for statement in found])
    agreement = np.zeros(len(found))
    for speaker in np.unique(speakers):
        backing = _closeness((vectors @ vectors[speakers == speaker].T).max(axis=1))
        agreement += backing * [speaker not in statement.labels for statement in found]
    return agreement


def _closeness(cosines: Array) -> Array:
    """From 0 for statements that are merely on one subject, to 1 for those that say the same."""
    return np.asarray(((cosines - RELATED) / (SAME - RELATED)).clip(0, 1))


def _same_fact(said: str, other: str, cosine: float) -> bool:
    """Vectors hardly see numbers, negations or one item of a list for another, so those are compared as words."""
    if set(terms(other)) <= set(terms(said)):
        return _particulars(said) == _particulars(other)
    return cosine >= SAME and _particulars(said) == _particulars(other) and not _differ_in_one(said, other)


def _differ_in_one(said: str, other: str) -> bool:
    """As "Side effects: Nausea" and "Side effects: Headache" do, or two rows of a table."""
    one, two = set(terms(said)), set(terms(other))
    return (": " in said and ": " in other) or len(one - two) == len(two - one) == 1


def _particulars(text: str) -> tuple[set[str], bool]:
    numbers = {word.replace(",", "") for word in words(text) if _NUMBER.fullmatch(word)}
    return numbers, bool(NEGATION.search(text))
