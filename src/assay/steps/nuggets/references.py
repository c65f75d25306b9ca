"""Take a topic's nuggets from the claims in its reference answer."""

from assay.judges.local import LocalJudge
from assay.records import ALTERNATIVE, NO_ANSWER, Nugget, NuggetList, Topic, with_question
from assay.steps.nuggets.facts import MIN_SENTENCE_WORDS, Fact, facts_in
from assay.text.final_answers import NO_ANSWER_REFERENCE, reference_result
from assay.text.terms import ANAPHORS, STOP_WORDS, words

MIN_CLAIM_WORDS = 7  # a shorter reference answer is usually a name or a number


def has_several_claims(topic: Topic) -> bool:
    return bool(topic.references) and len(_claims(topic)) > 1


def is_from_old_reference(listed: NuggetList, topic: Topic) -> bool:
    """Return whether a list was taken from a reference answer, and has words that the current one lacks."""
    if listed.origin != "key" or listed.finds_no_answer:
        return listed.origin == "key" and topic.answerable is True
    known = {*words(" ".join([topic.question, *topic.references, ALTERNATIVE])), *STOP_WORDS}
    return topic.answerable is False or any(not known.issuperset(words(n.text)) for n in listed.nuggets)


def reference_nuggets(topic: Topic, judge: LocalJudge | None) -> list[Nugget]:
    """Return vital nuggets. If there are several long references, only the first is used, as no answer can match all.

    With a judge, its verifier decides whether the reference declines to answer, and which sentences claim nothing.
    """
    from assay.judges.local.claims import passage_request
    from assay.models.local.protocols import NO_CLAIM

    if topic.answerable is False or (topic.answerable is None and _declines(topic, judge)):
        return [Nugget(NO_ANSWER, True)]
    references = [" ".join(reference_result(text).split()) for text in topic.references]
    claims = _claims(topic)
    if judge and len(claims) > 1:
        sentences = [claim.removeprefix(with_question(topic.question)) for claim in claims]
        request = passage_request([topic.question], sentences, topic.question)
        [verdicts] = judge.profile.verifier.verify([request])
        claims = [claim for claim, v in zip(claims, verdicts, strict=True) if v.probabilities[NO_CLAIM] < 0.5]
    if len(claims) > 1 or (claims and len(references) == 1 and len(references[0].split()) >= MIN_CLAIM_WORDS):
        return [Nugget(claim, True, topic.sources) for claim in claims]
    return [Nugget(with_question(topic.question, *references), True, topic.sources)]


def _declines(topic: Topic, judge: LocalJudge | None) -> bool:
    from assay.judges.local.rubrics.grade import are_unanswerable

    if judge:
        return are_unanswerable(judge.profile, [(topic.question, topic.references[0])])[0]
    return bool(NO_ANSWER_REFERENCE.fullmatch(topic.references[0]))


def _claims(topic: Topic) -> list[str]:
    facts = facts_in(reference_result(topic.references[0]))
    if len(facts) > 1 and words(facts[0].text) in (["yes"], ["no"]):  # "No. It is closed." is one claim
        facts[:2] = [facts[1]._replace(text=f"{facts[0].text}. {facts[1].text}")]
    claims = (with_question(topic.question, f.text) if _needs_question(f) else f.alone for f in facts)
    return list(dict.fromkeys(claims))


def _needs_question(fact: Fact) -> bool:
    """Return whether a fact means nothing without its question: it is short, or opens with a pronoun, yes or no."""
    is_short = len(fact.text.split()) < MIN_SENTENCE_WORDS
    is_dependent = is_short or words(fact.text)[0] in (*ANAPHORS, "yes", "no")
    return is_dependent and not (fact.headings or fact.is_cell)
