"""Judge items that belong to no study."""

from collections.abc import Collection, Iterator, Sequence

from assay.errors import Stopped
from assay.judges.jobs.loop import judge_texts
from assay.judges.protocol import Judge, Outcomes
from assay.progress import log
from assay.records import Failure, Fields, Label
from assay.rubrics import Rubric


def label_items(judge: Judge, rubric: Rubric, items: Sequence[Fields]) -> Iterator[Label | Failure | None]:
    """Outcomes in the items' order, each as soon as it is known. None is for an item with no text."""
    digests = [rubric.digest(fields) for fields in items]
    outcomes: dict[str, Label | Failure | None] = {}
    for digest, fields in zip(digests, items, strict=True):
        if rubric.is_empty(fields):
            outcomes[digest] = rubric.label_on_empty
        elif None in fields.values():
            outcomes[digest] = None
    texts = {digest: fields for digest, fields in zip(digests, items, strict=True) if digest not in outcomes}

    def ask(stage: Judge, only: Collection[str] | None) -> Iterator[Outcomes]:
        asked = {digest: fields for digest, fields in texts.items() if only is None or digest in only}
        return (batch.outcomes for batch in judge_texts(stage, rubric, asked))

    arriving = judge.route(rubric, texts, ask)
    for digest in digests:
        try:
            while digest not in outcomes:
                outcomes.update(next(arriving))
        except Stopped as stop:  # what was paid for is still printed
            log.warning(stop)
            outcomes = dict.fromkeys(texts, Failure("stopped", str(stop))) | outcomes
        yield outcomes[digest]
    for _ in arriving:  # so that the job ends, and its progress bar with it
        pass
