"""The one loop: every judge, in a study or not, is run over its items here."""

from collections.abc import Iterator

from msgspec.structs import replace

from assay.judges.lists import Texts
from assay.judges.protocol import Batch, Judge, Outcomes
from assay.models.workers import Device, is_on_ray, on_device
from assay.progress import progress
from assay.records import Failure, Label
from assay.rubrics import Rubric
from assay.text.redaction import key_remover, redacted


def judge_texts(judge: Judge, rubric: Rubric, texts: Texts) -> Iterator[Batch]:
    """Each batch as it ends. Every text gets exactly one outcome."""
    device = _device_of(judge, rubric) if texts and is_on_ray() else None
    with progress(f"Judging {rubric.name}", len(texts)) as advance, on_device(device):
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


def _device_of(judge: Judge, rubric: Rubric) -> Device:
    """A judge whose labels are on record as the processor's must get no GPU. Any other may want one."""
    return "cpu" if judge.settings(rubric).get("device") == "cpu" else "gpu"
