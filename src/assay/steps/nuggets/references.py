"""Where a topic has a key, its claims are the nuggets."""

from dataclasses import replace

from assay.judges.local import LocalJudge
from assay.records import ALTERNATIVE, NO_ANSWER, Nugget, NuggetList, Topic, with_question
from assay.steps.nuggets.facts import SHORTEST_SENTENCE, Fact, facts_in
from assay.text.final_answers import NO_ANSWER_REFERENCE, reference_result
from assay.text.terms import ANAPHORS, STOP_WORDS, words

SHORTEST_CLAIM = 7  # words; a shorter key is mostly a name or a figure


def has_several_claims(topic: Topic) -> bool:
    return bool(topic.references) and len(_claims(topic)) > 1


def is_of_another_key(listed: NuggetList, topic: Topic) -> bool:
    """Return whether the list was taken from a key, and has words that the topic's present key lacks."""
    if listed.origin != "key" or listed.finds_no_answer:
        return listed.origin == "key" and topic.answerable is True
    known = {*words(" ".join([topic.question, *topic.references, ALTERNATIVE])), *STOP_WORDS}
    return topic.answerable is False or any(not known.issuperset(words(n.text)) for n in listed.nuggets)


def nuggets_of_key(topic: Topic, judge: LocalJudge | None) -> list[Nugget]:
    """All are vital. Of several long keys, the first is taken: an answer cannot be held to all at once.

    With a judge, its verifier reads whether the key declines, and which of its sentences claim nothing.
    """
    if topic.answerable is False or (topic.answerable is None and _declines(topic, judge)):
        return [Nugget(NO_ANSWER, True)]
    key, *others = keys = [" ".join(reference_result(key).split()) for key in topic.references]
    claims = _claims(topic)
    if judge and len(claims) > 1:
        from assay.judges.local.claims import passage_request
        from assay.models.local.protocols import NO_CLAIM

        sentences = [claim.removeprefix(with_question(topic.question)) for claim in claims]
        [verdicts] = judge.profile.verifier.verify(
            [passage_request([topic.question], sentences, topic.question)]
        )
        claims = [
            claim for claim, its in zip(claims, verdicts, strict=True) if its.probabilities[NO_CLAIM] < 0.5
        ]
    if len(claims) > 1 or (claims and not others and len(key.split()) >= SHORTEST_CLAIM):
        return [Nugget(claim, True, topic.sources) for claim in claims]
    return [Nugget(with_question(topic.question, *keys), True, topic.sources)]


def _declines(topic: Topic, judge: LocalJudge | None) -> bool:
    from assay.judges.local.rubrics.grade import are_unanswerable

    key = topic.references[0]
    return (
        are_unanswerable(judge.profile, [(topic.question, key)])[0]
        if judge
        else bool(NO_ANSWER_REFERENCE.fullmatch(key))
    )


def _claims(topic: Topic) -> list[str]:
    """A sentence that is short, or that opens with a pronoun, a yes or a no, is joined to its question."""
    facts = facts_in(reference_result(topic.references[0]))
    if len(facts) > 1 and words(facts[0].text) in (["yes"], ["no"]):  # "No. It is closed." is one claim
        facts[:2] = [replace(facts[1], text=f"{facts[0].text}. {facts[1].text}")]
    return list(
        dict.fromkeys(with_question(topic.question, f.text) if _needs_question(f) else f.alone for f in facts)
    )


def _needs_question(fact: Fact) -> bool:
    is_dependent = (
        words(fact.text)[0] in (*ANAPHORS, "yes", "no") or len(fact.text.split()) < SHORTEST_SENTENCE
    )
    return is_dependent and not (fact.under or fact.is_cell)
