"""The one loop: every judge, in a study or not, is run over its items here."""

from collections.abc import Iterator

from assay.judges.lists import Texts
from assay.judges.protocol import Batch, Judge
from assay.progress import progress
from assay.rubrics import Rubric


def judge_texts(judge: Judge, rubric: Rubric, texts: Texts) -> Iterator[Batch]:
    """Each batch as it ends. Every text gets exactly one outcome."""
    with progress(f"Judging {rubric.name}", len(texts)) as advance:
        for batch in judge.batches(rubric, texts) if texts else ():
            yield batch
            advance(len(batch.outcomes))
