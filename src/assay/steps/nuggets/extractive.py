"""Draft nuggets with no chat model, from whole statements of the passages and those that the runs agree on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from assay.judges.local.calibration import log_odds
from assay.judges.local.claims import about_answer, about_passages, with_figures
from assay.judges.local.embedding import embeddings
from assay.judges.local.overlap import share_held
from assay.judges.local.profiles import Profile
from assay.judges.local.rubrics import declining
from assay.models.local.protocols import FULL
from assay.records import NO_ANSWER, Nugget, Passage, digest_of, well_formed
from assay.steps.nuggets.facts import Fact, facts_in
from assay.steps.nuggets.ranking import Ranking, rank
from assay.text.follow_ups import with_last_question
from assay.text.terms import terms

VERSION = 1  # raise it when a change to the code changes drafts
MAX_NUGGETS, MOST_OKAY, MOST_FROM_ANSWERS = 20, 3, 6
VITAL, OKAY = 0.7, 3  # how far a statement's log odds may be behind the best one's
BROADER = 4  # times as far, for a broad question
MOST_VITAL_FROM_ANSWERS = 2  # the best of the statements that the runs agree on are vital, if they are okay
MOST_ASKED = 6  # answers that are read for whether they decline
SAME_FACT, MAY_ENTAIL = 0.75, 0.6  # cosines
MOST_COMPARED = 2  # of the statements nearest to one, which may entail it
ENTAILED = 0.5  # the verifier's probability
SURE = 0.85  # the probability of an answer below which the drafter looks at whether the runs decline

Sources = dict[Fact, list[str]]  # the ids of the passages that state each fact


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
    likeliest answer is taken however unlikely it is. A follow-up is also read after the question before it.
    """
    passages = [
        Passage(passage.id, well_formed(passage.text)) for passage in sorted(passages, key=lambda p: p.id)
    ]
    sources: Sources = {}
    for passage in passages:
        for fact in facts_in(passage.text, question):
            sources.setdefault(fact, []).append(passage.id)
    answers = sorted(set(answers))
    agreed = _agreed_by_runs(profile, question, answers, passages) if sources else {}
    sources |= {fact: ids for fact, ids in agreed.items() if fact not in sources}
    readings = dict.fromkeys([question, with_last_question(question, history)])
    ranking = max((rank(profile, asked, list(sources)) for asked in readings), key=lambda one: one.answerable)
    threshold = profile.calibration("answerable").threshold
    finds_answer = ranking.answerable >= threshold
    if finds_answer and ranking.answerable < SURE and answers:
        labels = declining.label(
            profile, [{"question": question, "answer": one} for one in answers[:MOST_ASKED]]
        )
        finds_answer = 2 * sum(label.value for label in labels) < len(labels)
    is_unsure = threshold / 2 <= ranking.answerable < (threshold + SURE) / 2
    if not ranking.scores or not (finds_answer or has_answer):
        return Draft(list(start) or ([] if has_answer else [Nugget(NO_ANSWER, True)]), False, is_unsure)
    concise = {fact.alone for fact in agreed}
    return Draft([*start, *_chosen(profile, ranking, sources, concise, start)], finds_answer, is_unsure)


def _agreed_by_runs(
    profile: Profile, question: str, answers: Sequence[str], passages: Sequence[Passage]
) -> Sources:
    """Return the answers' statements that the passages support, that most runs make, and that a second run conveys.

    A run must not gain by supplying a nugget. So its statement counts only where other runs get the credit too.
    """
    said = [
        (fact, run)
        for run, answer in enumerate(answers)
        for fact in facts_in(answer, question)
        if len(terms(fact.alone)) > 2
    ]
    if len(answers) < 2 or not said:
        return {}
    vectors, runs = (
        embeddings([fact.alone for fact, _ in said], profile.embedder),
        np.array([run for _, run in said]),
    )
    cosines = vectors @ vectors.T
    nearest = np.array([cosines[:, runs == run].max(1, initial=0) for run in range(len(answers))]).T
    votes, chosen = (nearest >= SAME_FACT).sum(1), list[int]()
    for at in np.argsort(-nearest.sum(1), kind="stable").tolist():
        if (
            2 * votes[at] > len(answers)
            and (cosines[at, chosen] < SAME_FACT).all()
            and len(chosen) < MOST_FROM_ANSWERS
        ):
            chosen.append(at)
    agreed: Sources = {}
    for at in chosen:
        fact, run = said[at]
        second = max((other for other in range(len(answers)) if other != run), key=nearest[at].__getitem__)
        closest = sorted(passages, key=lambda passage: -share_held(fact.alone, [passage.text]))[:2]
        requests = (
            about_answer(question, answers[second], fact.alone),
            about_passages([passage.text for passage in closest], [f"{fact.alone}."], question),
        )
        verdicts = profile.verifier.verify([with_figures(profile, request) for request in requests])
        if all(verdict.probabilities[FULL] >= ENTAILED for [verdict] in verdicts):
            agreed[fact] = [closest[0].id]
    return agreed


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
        if (gap <= OKAY and len(behind) < 1.5 * MAX_NUGGETS) or fact.alone in agreed:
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
    nuggets = [Nugget(text, behind[text] <= VITAL, tuple(dict.fromkeys(stated_in[text]))) for text in texts]
    vital = sum(nugget.vital for nugget in nuggets)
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
    verdicts = profile.verifier.verify([about_passages([f"{other}."], [f"{text}."]) for other, text in pairs])
    entailing: dict[str, list[str]] = {text: [] for text in texts}
    for (other, text), [verdict] in zip(pairs, verdicts, strict=True):
        entailing[text] += [other] if verdict.probabilities[FULL] >= ENTAILED else []
    return entailing
