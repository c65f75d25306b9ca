"""Is a nugget in a passage? It is judged as it would be in an answer."""

from collections.abc import Sequence

from assay.judges.local.checking import FOR_A_NUGGET
from assay.judges.local.claims import examine_claims
from assay.judges.local.features import Features
from assay.judges.local.rubrics import assignment
from assay.records import Fields


def examine(items: Sequence[Fields]) -> list[Features]:
    return examine_claims([(item["nugget"], item["passage"]) for item in items], FOR_A_NUGGET)


METHOD = assignment.METHOD._replace(examine=examine, fitted_as="assignment")
FAST = METHOD._replace(gate=assignment.FAST.gate)
LARGE = assignment.LARGE._replace(examine=examine, fitted_as="assignment")
