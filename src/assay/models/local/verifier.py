"""assay's own verifier reads a text once and checks many claims in that pass. docs/local-judge.md describes it."""

from collections import defaultdict
from collections.abc import Iterator, MutableMapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from scipy.special import expit, softmax

from assay.models.local.hub import Model
from assay.models.local.protocols import ClaimRequest, ClaimVerdict, of_best_window
from assay.models.local.runtime import (
    Array,
    batches_by_length,
    encode,
    packed,
    thread_count,
    token_ids,
    windows,
)
from assay.models.local.sessions import session_of

CLS, SEP = 1, 2

WINDOW_TOKENS, OVERLAP_TOKENS = 1280, 128  # the model was trained on texts of up to one window
MAX_QUESTION_TOKENS, MAX_CLAIM_TOKENS, MAX_GROUP_TOKENS = 192, 384, 768
CLAIM_TOKENS_PER_PASS = 2048  # with padding; this bounds the memory of a pass

WRONG_TOKEN_THRESHOLD = 0.1  # a token is reported if it is wrong with at least this probability
CACHED_REQUESTS = 4096

Ids = tuple[int, ...]


class ClaimPart(NamedTuple):
    """A part is a whole claim, unless the claim is too long for the model."""

    claim: int  # the claim's position in the request
    ids: list[int]
    offsets: list[tuple[int, int]]


class DebertaVerifier:
    """This verifier encodes each distinct text once, however many requests have it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        # Rubrics repeat each other's requests, as when a reference answer is also the topic's nugget.
        self._cache: MutableMapping[ClaimRequest, list[ClaimVerdict]] = LRUCache(CACHED_REQUESTS)
        self._lock = Lock()

    @property
    def id(self) -> str:
        return self.model.id

    def verify(self, requests: Sequence[ClaimRequest]) -> list[list[ClaimVerdict]]:
        with self._lock:
            found = {request: self._cache[request] for request in requests if request in self._cache}
        new = [request for request in dict.fromkeys(requests) if request not in found]
        found.update(zip(new, self._verify(new), strict=True))
        with self._lock:
            self._cache.update(found)
        return [found[request] for request in requests]

    def _verify(self, requests: Sequence[ClaimRequest]) -> Iterator[list[ClaimVerdict]]:
        windows_of = cache(lambda request: text_windows(self.model, request))
        plans = [(windows_of(r._replace(claims=())), claim_groups(self.model, r.claims)) for r in requests]
        groups_by_text: dict[Ids, set[Ids]] = defaultdict(set)
        for texts, groups in plans:
            for text in texts:
                groups_by_text[text].update(map(framed_group, groups))
        passes = [
            (text, batch)
            for text, groups in groups_by_text.items()
            for batch in batches_by_length(groups, len, CLAIM_TOKENS_PER_PASS)
        ]
        logits = self._run(passes)
        for request, (texts, groups) in zip(requests, plans, strict=True):
            by_claim: list[list[ClaimVerdict]] = [[] for _ in request.claims]
            for group in groups:
                by_window = (_verdicts(group, logits[text, framed_group(group)]) for text in texts)
                for part, *verdicts in zip(group, *by_window, strict=True):
                    by_claim[part.claim].append(of_best_window(verdicts))
            yield [max(verdicts, key=lambda verdict: verdict.p_unsupported) for verdicts in by_claim]

    def _run(self, passes: list[tuple[Ids, list[Ids]]]) -> dict[tuple[Ids, Ids], Array]:
        """Return the logits of each (text, group): for each claim token, those of the verdicts and of being wrong."""
        if not passes:
            return {}
        # The longest passes go first, so that the cores finish together.
        passes.sort(key=lambda each: -len(each[0]) - sum(map(len, each[1])))
        with self._lock:
            session = session_of(self.model)
        logits: dict[tuple[Ids, Ids], Array] = {}

        def run_pass(text: Ids, groups: list[Ids]) -> None:
            lengths = np.array([len(group) for group in groups])
            is_token = np.arange(lengths.max()) < lengths[:, None]
            inputs = {"text": text, "claims": np.concatenate(groups), "is_token": is_token}
            outputs = session.run(None, {name: np.asarray(ids, np.int64) for name, ids in inputs.items()})
            for group, rows in zip(groups, np.split(np.hstack(outputs), lengths.cumsum()[:-1]), strict=True):
                logits[text, group] = rows

        with ThreadPoolExecutor(thread_count()) as pool:
            list(pool.map(lambda each: run_pass(*each), passes))
        return logits


@cache
def verifier_of(model: Model) -> DebertaVerifier:
    return DebertaVerifier(model)


def text_windows(model: Model, request: ClaimRequest) -> list[Ids]:
    """Lay out `[CLS] prefix text [SEP] text [SEP] Question: … [SEP]`, in as few windows as hold all of the texts."""
    prefix = _question_ids(model, request.prefix)
    question = [*_question_ids(model, f"Question: {request.question}"), SEP] if request.question else []
    parts = [
        ([*part, SEP], len(part) + 1)
        for text in request.texts or ("",)
        for part in windows(token_ids(model, text), WINDOW_TOKENS, OVERLAP_TOKENS)
    ]
    return [(CLS, *prefix, *chain(*window), *question) for window in packed(parts, WINDOW_TOKENS + 1)]


def claim_groups(model: Model, claims: Sequence[str]) -> list[list[ClaimPart]]:
    """Tokenise the claims, and pack them into as few groups as the model allows."""
    parts = []
    for position, claim in enumerate(claims):
        encoded = encode(model, claim)
        id_windows = windows(encoded.ids, MAX_CLAIM_TOKENS)
        for ids, offsets in zip(id_windows, windows(encoded.offsets, MAX_CLAIM_TOKENS), strict=True):
            parts.append((ClaimPart(position, ids, offsets), len(ids) + 2))
    return packed(parts, MAX_GROUP_TOKENS + 2)


def framed_group(group: Sequence[ClaimPart]) -> Ids:
    """Lay out `[CLS] claim [SEP]` for each claim. A claim's verdict is read at its `[CLS]`."""
    return tuple(token for part in group for token in (CLS, *part.ids, SEP))


def _question_ids(model: Model, question: str) -> list[int]:
    """Tokenise a question. A long question keeps both ends, since either may hold what it asks."""
    ids = token_ids(model, question)
    if len(ids) <= MAX_QUESTION_TOKENS:
        return ids
    return ids[: MAX_QUESTION_TOKENS // 3] + ids[-2 * MAX_QUESTION_TOKENS // 3 :]


def _verdicts(group: Sequence[ClaimPart], logits: Array) -> Iterator[ClaimVerdict]:
    start = 0
    for part in group:
        p_wrong = expit(logits[start + 1 : start + 1 + len(part.ids), -1])
        likely = np.flatnonzero(p_wrong >= WRONG_TOKEN_THRESHOLD)
        wrong_tokens = tuple((*part.offsets[at], float(p_wrong[at])) for at in likely)
        yield ClaimVerdict(tuple(softmax(logits[start, :-1].astype(float)).tolist()), wrong_tokens)
        start += len(part.ids) + 2
