"""Judges an answer for relevance, as if it were a passage."""

from collections.abc import Sequence

from assay.judges.local.profiles import JudgeProfile
from assay.judges.local.rubrics import relevance
from assay.records import Fields, Label


def label(profile: JudgeProfile, items: Sequence[Fields]) -> list[Label]:
    return relevance.label(profile, [{**item, "passage": item["answer"]} for item in items])


METHOD = relevance.METHOD._replace(label=label)
