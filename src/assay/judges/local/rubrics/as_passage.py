"""An answer, judged for relevance as if it were a passage."""

from collections.abc import Sequence

from assay.judges.local.features import Features, Method
from assay.judges.local.rubrics import relevance
from assay.records import Fields


def on_answers(method: Method) -> Method:
    def examine(items: Sequence[Fields]) -> list[Features]:
        return method.examine([{**item, "passage": item["answer"]} for item in items])

    return method._replace(examine=examine, fitted_as="relevance")


METHOD, LARGE = on_answers(relevance.METHOD), on_answers(relevance.LARGE)
