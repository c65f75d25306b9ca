"""Map a judge over batches of items. Every kind of judging goes through here."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from assay.judges.chat import ChatJudge, read_labels
from assay.judges.protocol import Judge
from assay.models.chat.dispatcher import Dispatcher
from assay.models.chat.messages import MOST_ATTEMPTS, Request
from assay.models.chat.retries import second_try
from assay.models.workers import mapped
from assay.progress import progress
from assay.records import Call, Failure, Fields, Label
from assay.rubrics import Rubric

Texts = Mapping[str, Fields]  # by digest


class Batch(NamedTuple):
    outcomes: dict[str, Label | Failure]  # by digest; none where the items will be asked about again
    call: Call | None = None


def judge_texts(judge: Judge | ChatJudge, rubric: Rubric, texts: Texts) -> Iterator[Batch]:
    """Each batch as it ends. Every text gets exactly one outcome."""
    batches = _ask(judge, rubric, texts) if isinstance(judge, ChatJudge) else _compute(judge, rubric, texts)
    with progress(f"Judging {rubric.name}", len(texts)) as advance:
        for batch in batches:
            yield batch
            advance(len(batch.outcomes))


def lists(rubric: Rubric, texts: Texts, size: int) -> Iterator[list[str]]:
    """Digests of items that share all but one field, so that a judge reads the shared text once."""
    groups: dict[str, list[str]] = {}
    for digest, fields in texts.items():
        groups.setdefault(rubric.digest({**fields, rubric.varies or "": None}), []).append(digest)
    for group in groups.values():
        yield from _split(group, math.ceil(len(group) / size))


def requests(judge: ChatJudge, rubric: Rubric, texts: Texts) -> Iterator[tuple[list[str], Request]]:
    for digests in lists(rubric, texts, judge.list_size(rubric)):
        yield digests, judge.request(rubric, [texts[digest] for digest in digests])


def _compute(judge: Judge, rubric: Rubric, texts: Texts) -> Iterator[Batch]:
    size = judge.batch_size(rubric)
    digests = [digest for listed in lists(rubric, texts, size) for digest in listed]
    batches = (
        {digest: texts[digest] for digest in digests[at : at + size]} for at in range(0, len(digests), size)
    )
    return (Batch(outcomes) for _, outcomes in mapped(partial(_judged, judge, rubric), batches))


def _judged(judge: Judge, rubric: Rubric, texts: Texts) -> dict[str, Label | Failure]:
    return dict(zip(texts, judge.judge(rubric, list(texts.values())), strict=True))


def _ask(judge: ChatJudge, rubric: Rubric, texts: Texts) -> Iterator[Batch]:
    dispatcher = Dispatcher(judge.client, requests(judge, rubric, texts))
    for digests, request, reply in dispatcher:
        outcomes = read_labels(rubric, len(digests), reply)
        failure = outcomes[0]
        again = isinstance(failure, Failure) and second_try(
            judge.client, request, failure, can_split=len(digests) > 1
        )
        if again:
            # Halves first; then small enough that every item is asked about alone before its attempts run out.
            splits_left = max(MOST_ATTEMPTS - again.attempt, 1)
            parts = 2 if splits_left > 2 else math.ceil(len(digests) ** (1 / splits_left))
            for part in _split(digests, min(parts, len(digests))):
                smaller = judge.request(rubric, [texts[digest] for digest in part])
                dispatcher.submit(part, again.applied_to(smaller))
        yield Batch({} if again else dict(zip(digests, outcomes, strict=True)), reply.call)


def _split(digests: list[str], parts: int) -> list[list[str]]:
    return [
        digests[len(digests) * part // parts : len(digests) * (part + 1) // parts] for part in range(parts)
    ]
