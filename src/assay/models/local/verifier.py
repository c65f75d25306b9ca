"""assay's own verifier, which reads a text once and judges many claims in that pass. docs/verifier.md is its card."""

from collections import defaultdict
from collections.abc import Iterator, MutableMapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from scipy.special import expit, softmax

from assay.models.local.hub import Model
from assay.models.local.protocols import ClaimRequest, ClaimVerdict, of_best_window
from assay.models.local.runtime import Array, thread_count, token_ids, tokenizer_of, windows
from assay.models.local.sessions import session_of
from assay.records import well_formed

CLS, SEP = 1, 2

# All of these are in tokens. The model was trained on texts of up to TEXT_WINDOW.
TEXT_WINDOW, OVERLAP = 1280, 128
LONGEST_QUESTION, LONGEST_CLAIM, LONGEST_GROUP = 192, 384, 768
PADDED_CLAIMS_PER_PASS = 2048  # which bounds the memory of a pass

LIKELY_WRONG = 0.1  # the probability from which a token is reported
REMEMBERED_REQUESTS = 4096

Ids = tuple[int, ...]


class Piece(NamedTuple):
    """A claim, or a part of one that is too long."""

    claim: int  # its position in the request
    ids: list[int]
    offsets: list[tuple[int, int]]


class DebertaVerifier:
    """Requests that have the same text share its pass."""

    def __init__(self, model: Model) -> None:
        self.model = model
        # Rubrics repeat each other's requests, as when a key is also the topic's nugget.
        self._remembered: MutableMapping[ClaimRequest, list[ClaimVerdict]] = LRUCache(REMEMBERED_REQUESTS)
        self._lock = Lock()

    @property
    def id(self) -> str:
        return self.model.id

    def verify(self, requests: Sequence[ClaimRequest]) -> list[list[ClaimVerdict]]:
        with self._lock:
            found = {
                request: self._remembered[request] for request in requests if request in self._remembered
            }
        new = [request for request in dict.fromkeys(requests) if request not in found]
        verified = dict(zip(new, self._verify(new), strict=True))
        with self._lock:
            self._remembered.update(verified)
        found |= verified
        return [found[request] for request in requests]

    def _verify(self, requests: Sequence[ClaimRequest]) -> Iterator[list[ClaimVerdict]]:
        windows_of = cache(lambda request: text_windows(self.model, request))
        plans = [(windows_of(r._replace(claims=())), claim_groups(self.model, r.claims)) for r in requests]
        wanted: dict[Ids, set[Ids]] = defaultdict(set)
        for texts, groups in plans:
            for text in texts:
                wanted[text].update(map(framed_group, groups))
        outputs = self._run([(text, some) for text, groups in wanted.items() for some in _passes(groups)])
        for request, (texts, groups) in zip(requests, plans, strict=True):
            of_claims: list[list[ClaimVerdict]] = [[] for _ in request.claims]
            for group in groups:
                by_window = (_verdicts(group, outputs[text, framed_group(group)]) for text in texts)
                for piece, *verdicts in zip(group, *by_window, strict=True):
                    of_claims[piece.claim].append(of_best_window(verdicts))
            yield [max(of_pieces, key=lambda verdict: verdict.p_unsupported) for of_pieces in of_claims]

    def _run(self, passes: list[tuple[Ids, list[Ids]]]) -> dict[tuple[Ids, Ids], Array]:
        """Return, for each text and group, a row for each of the group's tokens: the verdicts' logits, then its own."""
        if not passes:
            return {}
        with self._lock:
            session = session_of(self.model)

        def run_pass(text: Ids, groups: list[Ids]) -> list[Array]:
            lengths = np.array([len(group) for group in groups])
            inputs = {
                "text": text,
                "claims": np.concatenate(groups),
                "is_token": np.arange(lengths.max()) < lengths[:, None],
            }
            rows = session.run(None, {name: np.asarray(ids, np.int64) for name, ids in inputs.items()})
            return np.split(np.hstack(rows), lengths.cumsum()[:-1])

        passes.sort(key=lambda one: -len(one[0]) - sum(map(len, one[1])))  # so that the cores finish together
        with ThreadPoolExecutor(thread_count()) as pool:
            results = pool.map(lambda one: run_pass(*one), passes)
            return {
                (text, group): rows
                for (text, groups), of_groups in zip(passes, results, strict=True)
                for group, rows in zip(groups, of_groups, strict=True)
            }


@cache
def verifier_of(model: Model) -> DebertaVerifier:
    return DebertaVerifier(model)


def text_windows(model: Model, request: ClaimRequest) -> list[Ids]:
    """Lay out `[CLS] lead text [SEP] text [SEP] Question: … [SEP]`, in as few windows as hold all of the texts."""
    lead = _shortened(token_ids(model, request.prefix))
    question = (
        [*_shortened(token_ids(model, f"Question: {request.question}")), SEP] if request.question else []
    )
    filled: list[list[int]] = [[]]
    for text in request.texts or ("",):
        for part in windows(token_ids(model, text), TEXT_WINDOW, OVERLAP):
            if filled[-1] and len(filled[-1]) + len(part) > TEXT_WINDOW:
                filled.append([])
            filled[-1] += [*part, SEP]
    return [(CLS, *lead, *window, *question) for window in filled]


def claim_groups(model: Model, claims: Sequence[str]) -> list[list[Piece]]:
    """Return the claims as one group, or as several if they are too long for that."""
    groups: list[list[Piece]] = []
    for position, claim in enumerate(claims):
        encoded = tokenizer_of(model).encode(well_formed(claim), add_special_tokens=False)
        ids, offsets = encoded.ids, encoded.offsets
        for part in windows(list(range(len(ids))), LONGEST_CLAIM):
            if not groups or len(framed_group(groups[-1])) + len(part) > LONGEST_GROUP:
                groups.append([])
            groups[-1].append(Piece(position, [ids[at] for at in part], [offsets[at] for at in part]))
    return groups


def framed_group(group: Sequence[Piece]) -> Ids:
    """Lay out `[CLS] claim [SEP]` for each claim. Its verdict is read at its `[CLS]`."""
    return tuple(token for piece in group for token in (CLS, *piece.ids, SEP))


def _shortened(question: list[int]) -> list[int]:
    """Keep both ends of a long question, as it may open or close with what it asks."""
    if len(question) <= LONGEST_QUESTION:
        return question
    return question[: LONGEST_QUESTION // 3] + question[-2 * LONGEST_QUESTION // 3 :]


def _passes(groups: set[Ids]) -> Iterator[list[Ids]]:
    """Share the groups of one text among passes, with those of like length together."""
    waiting = sorted(groups, key=len, reverse=True)
    while waiting:
        count = PADDED_CLAIMS_PER_PASS // len(waiting[0])
        yield waiting[:count]
        waiting = waiting[count:]


def _verdicts(group: Sequence[Piece], rows: Array) -> Iterator[ClaimVerdict]:
    start = 0
    for piece in group:
        wrong = expit(rows[start + 1 : start + 1 + len(piece.ids), -1])
        likely = tuple((*piece.offsets[at], float(wrong[at])) for at in np.flatnonzero(wrong >= LIKELY_WRONG))
        yield ClaimVerdict(tuple(softmax(rows[start, :-1].astype(float)).tolist()), likely)
        start += len(piece.ids) + 2
