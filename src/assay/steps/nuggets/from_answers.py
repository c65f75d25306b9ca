"""What the drafter takes from the runs' answers, in such a way that no run gains by having supplied it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from assay.judges.local.claims import answer_request, are_entailed, passage_request
from assay.judges.local.embedding import embeddings
from assay.judges.local.overlap import term_recall
from assay.judges.local.profiles import Profile
from assay.models.local.reranker import relevance
from assay.records import Passage
from assay.steps.nuggets.facts import Fact, facts_in
from assay.text.terms import terms

MOST_AGREED, MOST_TRIED = 6, 2  # statements for a topic, and shorter wordings for a nugget
SAME_FACT = 0.75  # a cosine

Sources = dict[Fact, list[str]]  # the ids of the passages that state each fact


def quorum(runs: int) -> int:
    """Return how many runs must agree: over half, and all of three, as one may simply repeat its passages."""
    return max(runs // 2 + 1, min(runs, 3), 2)


def agreed_by_runs(
    profile: Profile, question: str, answers: Sequence[str], passages: Sequence[Passage]
) -> Sources:
    """Return the statements that a quorum of runs makes, that a second run conveys, and that the passages support."""
    said = [(fact, run) for run, answer in enumerate(answers) for fact in _statements(answer)]
    if len(answers) < 2 or not said:
        return {}
    vectors = embeddings([fact.alone for fact, _ in said], profile.embedder)
    runs, cosines = np.array([run for _, run in said]), vectors @ vectors.T
    nearest = np.array([cosines[:, runs == run].max(1, initial=0) for run in range(len(answers))]).T
    has_quorum, chosen = (nearest >= SAME_FACT).sum(1) >= quorum(len(answers)), list[int]()
    for at in np.argsort(-nearest.sum(1), kind="stable").tolist():
        if has_quorum[at] and (cosines[at, chosen] < SAME_FACT).all():
            chosen.append(at)
    sources, in_answers, in_passages = [], [], []
    for at in chosen[:MOST_AGREED]:
        fact, run = said[at]
        second = max((other for other in range(len(answers)) if other != run), key=nearest[at].__getitem__)
        closest = sorted(passages, key=lambda passage: -term_recall(fact.alone, [passage.text]))[:2]
        sources.append((fact, [closest[0].id]))
        in_answers.append(answer_request(question, answers[second], fact.alone))
        in_passages.append(passage_request(sorted(one.text for one in closest), [f"{fact.alone}."], question))
    checks = zip(are_entailed(profile, in_answers), are_entailed(profile, in_passages), strict=True)
    return dict(source for source, passed in zip(sources, checks, strict=True) if all(passed))


def briefest_wording(profile: Profile, question: str, nugget: str, answers: Sequence[str]) -> str:
    """Return a run's statement of just the part of the nugget that was asked for, or else the nugget.

    The nugget entails that statement, so every run that holds the one holds the other.
    """
    asked, own = set(terms(question)), set(terms(nugget))
    statements = {fact.alone: set(terms(fact.alone)) for answer in answers for fact in _statements(answer)}
    parts = [
        text for text, its in statements.items() if own & asked < own & its and its - asked < own - asked
    ]
    scores = relevance([(question, text) for text in (nugget, *parts)], profile.reranker) if parts else [0]
    best = [parts[at] for at in np.argsort(scores[1:])[::-1][:MOST_TRIED] if scores[1 + at] >= scores[0]]
    checks = are_entailed(profile, [passage_request([f"{nugget}."], [f"{text}."]) for text in best])
    return next((text for text, passed in zip(best, checks, strict=True) if passed), nugget)


@lru_cache(maxsize=1024)  # every answer is read again for each vital nugget
def _statements(answer: str) -> tuple[Fact, ...]:
    return tuple(fact for fact in facts_in(answer) if len(terms(fact.alone)) > 2)
