"""Draft nuggets with no chat model, from whole statements of the passages and those that the runs agree on."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from assay.judges.local.calibration import log_odds
from assay.judges.local.claims import are_entailed, passage_request
from assay.judges.local.embedding import embeddings
from assay.judges.local.overlap import term_recall
from assay.judges.local.profiles import Profile
from assay.judges.local.rubrics import declining
from assay.records import NO_ANSWER, Nugget, Passage, digest_of, well_formed
from assay.steps.nuggets.facts import facts_in
from assay.steps.nuggets.from_answers import Sources, agreed_by_runs, briefest_wording
from assay.steps.nuggets.ranking import Ranking, rank
from assay.text.follow_ups import with_last_question

VERSION = 2  # raise it when a change to the code changes drafts
MAX_NUGGETS, MOST_OKAY = 20, 3
VITAL, OKAY = 1.2, 3  # how far a statement's log odds may be behind the best one's
BROADER, MOST_VITAL = 4, 8  # times as far, for a broad question
MOST_VITAL_FROM_ANSWERS = 2  # the best of the statements that the runs agree on are vital, if they are okay
MOST_ASKED = 6  # answers that are read for whether they decline
MAY_ENTAIL = 0.6  # a cosine
MOST_COMPARED = 2  # of the statements nearest to one, which may entail it
ALREADY_SAID = 0.7  # the share of a statement's terms that the last exchange has
SURE = 0.85  # the probability of an answer below which the drafter looks at whether the runs decline


class Draft(NamedTuple):
    nuggets: list[Nugget]  # the most important first
    finds_answer: bool
    is_unsure: bool


def settings(profile: Profile) -> dict[str, Any]:
    """Return all that a draft depends on besides its arguments. It loads no model."""
    return {
        "method": "extractive",
        "version": VERSION,
        "models": [profile.verifier.id, profile.reranker.id, profile.embedder.id],
        "calibration": digest_of(
            msgspec.to_builtins([profile.calibration(n) for n in ("statement", "answerable", "declining")])
        ),
    }


def draft(
    profile: Profile,
    question: str,
    passages: Sequence[Passage],
    start: Sequence[Nugget] = (),
    *,
    answers: Sequence[str] = (),
    has_answer: bool = False,
    history: Sequence[str] = (),
) -> Draft:
    """Draft a topic's nuggets. The order of the passages and of the runs' answers makes no difference.

    The nuggets in `start` come first, unchanged, and only facts that they lack are added. With `has_answer`, the
    likeliest answer is taken however unlikely it is. A follow-up that finds none is read after the question before it.
    """
    passages = [
        Passage(passage.id, well_formed(passage.text)) for passage in sorted(passages, key=lambda p: p.id)
    ]
    sources: Sources = {}
    for passage in passages:
        for fact in facts_in(passage.text, question):
            sources.setdefault(fact, []).append(passage.id)
    answers = sorted(set(answers))
    agreed = agreed_by_runs(profile, question, answers, passages) if sources else {}
    sources |= {fact: ids for fact, ids in agreed.items() if fact not in sources}
    ranking = rank(profile, question, list(sources), answers)
    threshold = profile.calibration("answerable").threshold
    if history and ranking.answerable < threshold:
        # The passages often answer the question before. So only a sure and new answer counts, and just barely.
        unsaid = [fact for fact in sources if term_recall(fact.alone, history[-2:]) < ALREADY_SAID]
        following = rank(profile, with_last_question(question, history), unsaid, answers)
        if following.answerable >= SURE:
            ranking = following._replace(answerable=threshold)
    finds_answer = ranking.answerable >= threshold
    if finds_answer and ranking.answerable < SURE and answers:
        labels = declining.label(
            profile, [{"question": question, "answer": one} for one in answers[:MOST_ASKED]]
        )
        finds_answer = 2 * sum(label.value for label in labels) < len(labels)
    is_unsure = threshold / 2 <= ranking.answerable < (threshold + SURE) / 2
    if not ranking.scores or not (finds_answer or has_answer):
        return Draft(list(start) or ([] if has_answer else [Nugget(NO_ANSWER, True)]), False, is_unsure)
    nuggets = {nugget.text: nugget for nugget in start}
    for nugget in _chosen(profile, ranking, sources, {fact.alone for fact in agreed}, start):
        text = briefest_wording(profile, question, nugget.text, answers) if nugget.vital else nugget.text
        nuggets.setdefault(text, Nugget(text, nugget.vital, nugget.passages))
    return Draft(list(nuggets.values()), finds_answer, is_unsure)


def _chosen(
    profile: Profile, ranking: Ranking, sources: Sources, agreed: set[str], start: Sequence[Nugget]
) -> list[Nugget]:
    """Return the best statements. Of two where one entails the other, one is kept, with the better score of the two.

    That is the entailing one, unless the runs agree on the other: the first then says more than is needed.
    """
    best = log_odds(max(ranking.scores.values()))
    behind, stated_in = dict[str, float](), defaultdict[str, list[str]](list)
    for fact, score in ranking.scores.items():
        gap = (best - log_odds(score)) / (BROADER if ranking.is_broad else 1)
        if gap <= OKAY or fact.alone in agreed:
            behind.setdefault(fact.alone, gap)
            stated_in[fact.alone] += sources[fact]
    for text in [text for text in behind if text in agreed and behind[text] <= OKAY][
        :MOST_VITAL_FROM_ANSWERS
    ]:
        behind[text] = min(behind[text], VITAL)
    given = [nugget.text for nugget in start]
    dropped = set(given)
    for text, entailing in reversed(_entailments(profile, list(behind), given).items()):
        other = next((other for other in entailing if other in given or other not in dropped), None)
        if other is None or text in dropped:
            continue
        kept, lost = (text, other) if text in agreed and other not in (*agreed, *given) else (other, text)
        dropped.add(lost)
        behind[kept] = min(behind.get(kept, OKAY), behind[lost])
        stated_in[kept] += stated_in[lost]
    texts = sorted(
        (text for text in behind if text not in dropped and behind[text] <= OKAY), key=behind.__getitem__
    )
    vital = min(sum(behind[text] <= VITAL for text in texts), MOST_VITAL)
    nuggets = [
        Nugget(text, at < vital, tuple(dict.fromkeys(stated_in[text]))) for at, text in enumerate(texts)
    ]
    return nuggets[: min(vital + MOST_OKAY, max(MAX_NUGGETS - len(start), 0))]


def _entailments(profile: Profile, texts: list[str], given: list[str]) -> dict[str, list[str]]:
    """Return, for each of the texts, those of the texts and the given ones that entail it."""
    every = list(dict.fromkeys([*texts, *given]))
    vectors = embeddings(every, profile.embedder)
    pairs = [
        (every[other], text)
        for at, (text, cosines) in enumerate(zip(texts, vectors @ vectors.T, strict=False))
        for other in [other for other in np.argsort(-cosines, kind="stable") if other != at][:MOST_COMPARED]
        if cosines[other] >= MAY_ENTAIL
    ]
    checks = are_entailed(profile, [passage_request([f"{other}."], [f"{text}."]) for other, text in pairs])
    entailing: dict[str, list[str]] = {text: [] for text in texts}
    for other, text in compress(pairs, checks):
        entailing[text].append(other)
    return entailing
