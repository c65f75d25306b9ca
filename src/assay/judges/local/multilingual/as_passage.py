"""An answer, judged for relevance as if it were a passage."""

from assay.judges.local.multilingual import relevance
from assay.judges.local.rubrics.as_passage import on_answers

METHOD = on_answers(relevance.METHOD)
