"""Is a nugget in a passage? It is judged as it would be in an answer."""

from collections.abc import Sequence

from assay.judges.local.features import Features
from assay.judges.local.rubrics import assignment
from assay.records import Fields


def examine(items: Sequence[Fields]) -> list[Features]:
    return assignment.examine([{"nugget": item["nugget"], "answer": item["passage"]} for item in items])


METHOD = assignment.METHOD._replace(examine=examine, fitted_as="assignment")
FAST = METHOD._replace(gate=assignment.FAST.gate)
LARGE = assignment.LARGE._replace(examine=examine, fitted_as="assignment")
