"""Run any judge over its items, in a study or outside one."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from assay.errors import Stopped
from assay.judges.protocol import Batch, Judge, Outcomes, Texts
from assay.progress import log, progress
from assay.records import Failure, Fields, Label
from assay.rubrics import Rubric
from assay.text.redaction import key_remover, redacted


def judge_texts(judge: Judge, rubric: Rubric, texts: Texts) -> Iterator[Batch]:
    """Yield each batch as it ends, with API keys removed, and show progress. Every text gets exactly one outcome."""
    with progress(f"Judging {rubric.name}", len(texts)) as advance:
        for batch in judge.batches(rubric, texts) if texts else ():
            yield batch._replace(outcomes=_without_keys(batch.outcomes))
            advance(len(batch.outcomes))


def _without_keys(outcomes: Outcomes) -> Outcomes:
    remove = key_remover()

    def cleared(outcome: Label | Failure) -> Label | Failure:
        if isinstance(outcome, Failure):
            return Failure(outcome.cause, redacted(outcome.message))
        return replace(outcome, evidence=remove(outcome.evidence), reason=remove(outcome.reason))

    return {digest: cleared(outcome) for digest, outcome in outcomes.items()}


def label_items(judge: Judge, rubric: Rubric, items: Sequence[Fields]) -> Iterator[Label | Failure | None]:
    """Judge items outside a study, and yield their outcomes in order as they arrive. An item with no text gets None."""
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
