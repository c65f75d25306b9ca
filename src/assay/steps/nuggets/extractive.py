"""Draft nuggets without a chat model, from the passages' statements and from those that the runs agree on.

No run gains by having supplied a statement: a quorum of runs must make it, or a passage's statement must entail it.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from assay.judges.local.calibration import log_odds
from assay.judges.local.claims import answer_request, are_entailed, passage_request
from assay.judges.local.embedding import embeddings
from assay.judges.local.overlap import term_recall
from assay.judges.local.profiles import JudgeProfile
from assay.judges.local.rubrics import declining
from assay.models.local.reranker import relevance
from assay.records import NO_ANSWER, Nugget, Passage, digest_of, well_formed
from assay.steps.nuggets.facts import Fact, facts_in
from assay.steps.nuggets.ranking import FactRanking, quorum, rank
from assay.text.follow_ups import with_last_question
from assay.text.terms import terms

VERSION = 2  # raise it when a change to the code changes drafts
MAX_NUGGETS, MAX_VITAL, MAX_OKAY = 20, 8, 3
VITAL_GAP, OKAY_GAP = 1.2, 3  # how far a statement's log odds may be below the best statement's
BROAD_GAP_FACTOR = 4  # a broad question allows gaps this many times as wide
MAX_AGREED, MAX_AGREED_VITAL = 6, 2  # statements that the runs agree on, and how many are made vital
SAME_FACT_COSINE, MAY_ENTAIL_COSINE = 0.75, 0.6
MAX_ENTAILMENT_CHECKS = 2  # for each statement
MAX_DECLINING_CHECKS = 6  # answers that are read to see whether they decline
ALREADY_SAID_RECALL = 0.7  # the share of a statement's terms that are in the conversation's last exchange
CONFIDENT = 0.85  # below this probability of an answer, the drafter also looks at whether the runs decline

Sources = dict[Fact, list[str]]  # the ids of the passages that state each fact


class LocalDraft(NamedTuple):
    nuggets: list[Nugget]  # the most important first
    finds_answer: bool
    is_unsure: bool


def settings(profile: JudgeProfile) -> dict[str, Any]:
    """Return everything that a draft depends on besides its arguments, without loading a model."""
    calibrations = [profile.calibration(name) for name in ("statement", "answerable", "declining")]
    return {
        "method": "extractive",
        "version": VERSION,
        "models": [profile.verifier.id, profile.reranker.id, profile.embedder.id],
        "calibration": digest_of(msgspec.to_builtins(calibrations)),
    }


def draft(
    profile: JudgeProfile,
    question: str,
    passages: Sequence[Passage],
    start: Sequence[Nugget] = (),
    answers: Sequence[str] = (),
    has_answer: bool = False,
    history: Sequence[str] = (),
) -> LocalDraft:
    """Draft a topic's nuggets. The order of the passages and of the runs' answers makes no difference.

    The nuggets in `start` come first, unchanged, and only facts that they lack are added. With `has_answer`, the
    likeliest answer is taken however unlikely it is. A follow-up with no answer is retried with the question before it.
    """
    passages = [Passage(p.id, well_formed(p.text)) for p in sorted(passages, key=lambda p: p.id)]
    answers = sorted(set(answers))
    sources: Sources = {}
    for passage in passages:
        for fact in facts_in(passage.text, question):
            sources.setdefault(fact, []).append(passage.id)
    agreed = _agreed_by_runs(profile, question, answers, passages) if sources else {}
    sources |= {fact: ids for fact, ids in agreed.items() if fact not in sources}
    ranking = rank(profile, question, list(sources), answers)
    threshold = profile.calibration("answerable").threshold
    if history and ranking.answerable < threshold:
        # The passages often answer the previous question, so only a confident and new answer counts, and only just.
        unsaid = [fact for fact in sources if term_recall(fact.alone, history[-2:]) < ALREADY_SAID_RECALL]
        retried = rank(profile, with_last_question(question, history), unsaid, answers)
        if retried.answerable >= CONFIDENT:
            ranking = retried._replace(answerable=threshold)
    finds_answer = ranking.answerable >= threshold
    if finds_answer and ranking.answerable < CONFIDENT and answers:
        items = [{"question": question, "answer": answer} for answer in answers[:MAX_DECLINING_CHECKS]]
        finds_answer = 2 * sum(label.value for label in declining.label(profile, items)) < len(items)
    is_unsure = threshold / 2 <= ranking.answerable < (threshold + CONFIDENT) / 2
    if not ranking.scores or not (finds_answer or has_answer):
        return LocalDraft(list(start) or ([] if has_answer else [Nugget(NO_ANSWER, True)]), False, is_unsure)
    nuggets = {nugget.text: nugget for nugget in start}
    for nugget in _best_nuggets(profile, ranking, sources, {fact.alone for fact in agreed}, start):
        text = _shortest_wording(profile, question, nugget.text, answers) if nugget.vital else nugget.text
        nuggets.setdefault(text, Nugget(text, nugget.vital, nugget.passages))
    return LocalDraft(list(nuggets.values()), finds_answer, is_unsure)


def _best_nuggets(
    profile: JudgeProfile, ranking: FactRanking, sources: Sources, agreed: set[str], start: Sequence[Nugget]
) -> list[Nugget]:
    """Return the best statements. Where one entails another, only one is kept, with the better of their scores.

    The entailing statement is kept, unless the runs agree on the other, which shows that it says more than is needed.
    """
    best = log_odds(max(ranking.scores.values()))
    gaps, stated_in = dict[str, float](), defaultdict[str, list[str]](list)
    for fact, score in ranking.scores.items():
        gap = (best - log_odds(score)) / (BROAD_GAP_FACTOR if ranking.is_broad else 1)
        if gap <= OKAY_GAP or fact.alone in agreed:
            gaps.setdefault(fact.alone, gap)
            stated_in[fact.alone] += sources[fact]
    for text in [text for text in gaps if text in agreed and gaps[text] <= OKAY_GAP][:MAX_AGREED_VITAL]:
        gaps[text] = min(gaps[text], VITAL_GAP)
    given = [nugget.text for nugget in start]
    dropped = set(given)
    for text, entailing in reversed(_entailments(profile, list(gaps), given).items()):
        other = next((other for other in entailing if other in given or other not in dropped), None)
        if other is None or text in dropped:
            continue
        kept, lost = (text, other) if text in agreed and other not in (*agreed, *given) else (other, text)
        dropped.add(lost)
        gaps[kept] = min(gaps.get(kept, OKAY_GAP), gaps[lost])
        stated_in[kept] += stated_in[lost]
    texts = [text for text, gap in gaps.items() if text not in dropped and gap <= OKAY_GAP]
    texts.sort(key=gaps.__getitem__)
    vital = min(sum(gaps[text] <= VITAL_GAP for text in texts), MAX_VITAL)
    count = min(vital + MAX_OKAY, max(MAX_NUGGETS - len(start), 0))
    nuggets = [Nugget(t, at < vital, tuple(dict.fromkeys(stated_in[t]))) for at, t in enumerate(texts)]
    return nuggets[:count]


def _entailments(profile: JudgeProfile, texts: list[str], given: list[str]) -> dict[str, list[str]]:
    """Return, for each of `texts`, its nearest neighbours among `texts` and `given` that entail it."""
    every, pairs = list(dict.fromkeys([*texts, *given])), []
    embedded = embeddings(every, profile.embedder)
    for at, (text, cosines) in enumerate(zip(texts, embedded @ embedded.T, strict=False)):
        others = [other for other in np.argsort(-cosines, kind="stable") if other != at]
        nearest = others[:MAX_ENTAILMENT_CHECKS]
        pairs += [(every[other], text) for other in nearest if cosines[other] >= MAY_ENTAIL_COSINE]
    entailing: dict[str, list[str]] = {text: [] for text in texts}
    for other, text in _entailed_pairs(profile, pairs):
        entailing[text].append(other)
    return entailing


def _entailed_pairs(profile: JudgeProfile, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    requests = [passage_request([f"{premise}."], [f"{claim}."]) for premise, claim in pairs]
    return list(compress(pairs, are_entailed(profile, requests)))


def _agreed_by_runs(
    profile: JudgeProfile, question: str, answers: Sequence[str], passages: Sequence[Passage]
) -> Sources:
    """Return the statements that a quorum of runs makes, that a second run entails, and that the passages support."""
    stated = [(fact, run) for run, answer in enumerate(answers) for fact in _answer_facts(answer)]
    if len(answers) < 2 or not stated:
        return {}
    embedded = embeddings([fact.alone for fact, _ in stated], profile.embedder)
    runs, cosines = np.array([run for _, run in stated]), embedded @ embedded.T
    nearest = np.array([cosines[:, runs == run].max(1, initial=0) for run in range(len(answers))]).T
    has_quorum, chosen = (nearest >= SAME_FACT_COSINE).sum(1) >= quorum(len(answers)), list[int]()
    for at in np.argsort(-nearest.sum(1), kind="stable").tolist():
        if has_quorum[at] and (cosines[at, chosen] < SAME_FACT_COSINE).all():
            chosen.append(at)
    sources, in_answers, in_passages = [], [], []
    for at in chosen[:MAX_AGREED]:
        fact, run = stated[at]
        second = max((other for other in range(len(answers)) if other != run), key=nearest[at].__getitem__)
        closest = sorted(passages, key=lambda passage: -term_recall(fact.alone, [passage.text]))[:2]
        sources.append((fact, [closest[0].id]))
        in_answers.append(answer_request(question, answers[second], fact.alone))
        in_passages.append(passage_request(sorted(p.text for p in closest), [f"{fact.alone}."], question))
    checks = zip(are_entailed(profile, in_answers), are_entailed(profile, in_passages), strict=True)
    return dict(compress(sources, map(all, checks)))


def _shortest_wording(profile: JudgeProfile, question: str, nugget: str, answers: Sequence[str]) -> str:
    """Return a run's statement of just the part of the nugget that was asked for, or else the nugget itself."""
    asked, own = set(terms(question)), set(terms(nugget))
    statements = {fact.alone: set(terms(fact.alone)) for answer in answers for fact in _answer_facts(answer)}
    parts = [t for t, its in statements.items() if own & asked < own & its and its - asked < own - asked]
    if not parts:
        return nugget
    scores = relevance([(question, text) for text in (nugget, *parts)], profile.reranker)
    top = np.argsort(scores[1:])[::-1][:MAX_ENTAILMENT_CHECKS]
    best = [parts[at] for at in top if scores[1 + at] >= scores[0]]
    return next((text for _, text in _entailed_pairs(profile, [(nugget, text) for text in best])), nugget)


@lru_cache(maxsize=1024)  # every answer is read again for each vital nugget
def _answer_facts(answer: str) -> tuple[Fact, ...]:
    return tuple(fact for fact in facts_in(answer) if len(terms(fact.alone)) > 2)
