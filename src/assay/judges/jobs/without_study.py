"""Judge items that belong to no study."""

from collections.abc import Iterator, Sequence

from assay.errors import Stopped
from assay.judges import AnyJudge
from assay.judges.cascade import Cascade
from assay.judges.jobs.loop import Texts, judge_texts
from assay.progress import log
from assay.records import Failure, Fields, Label
from assay.rubrics import Rubric


def label_items(judge: AnyJudge, rubric: Rubric, items: Sequence[Fields]) -> Iterator[Label | Failure | None]:
    """Outcomes in the items' order, each as soon as it is known. None is for an item with no text."""
    digests = [rubric.digest(fields) for fields in items]
    outcomes: dict[str, Label | Failure | None] = {}
    for digest, fields in zip(digests, items, strict=True):
        if rubric.is_empty(fields):
            outcomes[digest] = rubric.label_on_empty
        elif None in fields.values():
            outcomes[digest] = None
    texts = {digest: fields for digest, fields in zip(digests, items, strict=True) if digest not in outcomes}
    arriving = _outcomes(judge, rubric, texts)
    for digest in digests:
        try:
            while digest not in outcomes:
                outcomes |= next(arriving)
        except Stopped as stop:  # what was paid for is still printed
            log.warning(stop)
            outcomes = dict.fromkeys(texts, Failure("stopped", str(stop))) | outcomes
        yield outcomes[digest]
    next(arriving, None)


def _outcomes(judge: AnyJudge, rubric: Rubric, texts: Texts) -> Iterator[dict[str, Label | Failure]]:
    if isinstance(judge, Cascade):
        local = {
            d: outcome for batch in _outcomes(judge.local, rubric, texts) for d, outcome in batch.items()
        }
        unsure = judge.unsure(rubric, local)
        yield {digest: outcome for digest, outcome in local.items() if digest not in unsure}
        yield from _outcomes(judge.chat, rubric, {d: fields for d, fields in texts.items() if d in unsure})
    else:
        yield from (batch.outcomes for batch in judge_texts(judge, rubric, texts))
