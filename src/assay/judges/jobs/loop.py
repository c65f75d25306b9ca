"""The one loop: every judge, in a study or not, is run over its items here."""

from collections.abc import Iterator

from assay.judges.lists import Texts
from assay.judges.protocol import Batch, Judge
from assay.models.workers import Device, is_on_ray, on_device
from assay.progress import progress
from assay.rubrics import Rubric


def judge_texts(judge: Judge, rubric: Rubric, texts: Texts) -> Iterator[Batch]:
    """Each batch as it ends. Every text gets exactly one outcome."""
    device = _device_of(judge, rubric) if texts and is_on_ray() else None
    with progress(f"Judging {rubric.name}", len(texts)) as advance, on_device(device):
        for batch in judge.batches(rubric, texts) if texts else ():
            yield batch
            advance(len(batch.outcomes))


def _device_of(judge: Judge, rubric: Rubric) -> Device:
    """A judge whose labels are on record as the processor's must get no GPU. Any other may want one."""
    return "cpu" if judge.settings(rubric).get("device") == "cpu" else "gpu"
