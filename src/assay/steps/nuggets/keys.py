"""Where a topic has a key, its claims are the nuggets."""

import re
from dataclasses import replace

from assay.records import ALTERNATIVE, NO_ANSWER, Nugget, NuggetList, Topic, with_question
from assay.steps.nuggets.facts import Fact, facts_in
from assay.steps.nuggets.statements import points_elsewhere
from assay.text.english import NO_ANSWER_KEY, STOP_WORDS
from assay.text.terms import terms, words

SHORTEST_CLAIM = 7  # words; a shorter key is mostly a name or a figure
SHORTEST_REFUSAL = 3

_VERDICT = re.compile(r"(?:yes|no)\b", re.IGNORECASE)


def has_several_claims(topic: Topic) -> bool:
    return bool(topic.references) and len(_claims(topic.question, topic.references[0])) > 1


def is_of_another_key(listed: NuggetList, topic: Topic) -> bool:
    """Return whether the list was taken from a key, and has words that the topic's present key lacks."""
    if listed.origin != "key" or listed.finds_no_answer:
        return listed.origin == "key" and topic.answerable is True
    known = {*words(" ".join([topic.question, *topic.references, ALTERNATIVE])), *STOP_WORDS}
    return topic.answerable is False or any(not known.issuperset(words(n.text)) for n in listed.nuggets)


def nuggets_of_key(topic: Topic, *, may_use_models: bool) -> list[Nugget]:
    """All are vital. Of several long keys, the first is taken: an answer cannot be held to all at once."""
    if topic.answerable is False:
        return [Nugget(NO_ANSWER, True)]
    key, *others = topic.references
    if topic.answerable is None and NO_ANSWER_KEY.fullmatch(key):
        return [Nugget(NO_ANSWER, True)]
    claims = _claims(topic.question, key)
    if may_use_models and len(key.split()) >= SHORTEST_REFUSAL:
        from assay.judges.local.sentence_kinds import is_refusal, kinds_in

        item = {"question": topic.question, "answer": key}
        if topic.answerable is None and is_refusal(item):
            return [Nugget(NO_ANSWER, True)]
        said = [claim.removeprefix(with_question(topic.question)) + "." for claim in claims]
        claims = [claim for claim, kind in zip(claims, kinds_in(item, said), strict=True) if kind == "claim"]
    if len(claims) > 1 or (claims and not others and len(key.split()) >= SHORTEST_CLAIM):
        return [Nugget(claim, True, topic.sources) for claim in claims]
    keys = (" ".join(key.split()) for key in topic.references)
    return [Nugget(with_question(topic.question, *keys), True, topic.sources)]


def _claims(question: str, key: str) -> list[str]:
    facts = facts_in(key, may_have_title=False)
    if len(facts) > 1 and _VERDICT.fullmatch(facts[0].text):  # "No. It is closed." is one claim
        facts[:2] = [replace(facts[1], text=f"{facts[0].text}. {facts[1].text}")]
    return list(dict.fromkeys(claim for fact in facts for claim in _split(question, fact)))


def _split(question: str, fact: Fact) -> list[str]:
    """A sentence is cut into its clauses only where nothing is lost by that."""
    if not fact.is_prose:
        return [fact.alone]
    clauses = fact.clauses
    if len(clauses) > 1 and set(terms(" ".join(clauses))) == set(terms(fact.text)):
        return clauses
    needs_question = not clauses and (points_elsewhere(fact.text) or len(fact.text.split()) < SHORTEST_CLAIM)
    return [with_question(question, fact.text) if needs_question or _VERDICT.match(fact.text) else fact.text]
