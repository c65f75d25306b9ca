"""Reads the sets that neither the verifier nor a calibration has seen. They give the figures, and two thresholds."""

from collections.abc import Sequence
from pathlib import Path

from assay.text.citations import cited_sentences
from assay.text.citations.sources import Source
from fit.sets import GOLD, OURS, read_rows, rows_of

TEST_ONLY = (
    "hallucination/lfqa",
    "hallucination/memerag-en",
    "hallucination/memerag-de",
    "hallucination/memerag-es",
    "hallucination/memerag-fr",
    "support/wice",
    "grade/financebench",
    "relevance/medquad",
)
OUR_STUDIES = sorted((OURS / "controlled").glob("*.jsonl"))
HTTPX_STUDY = (
    GOLD.parent / "controlled/httpx.jsonl"
)  # it quotes httpx's manual, so it is with the public data
STUDIES = sorted([*OUR_STUDIES, HTTPX_STUDY], key=lambda path: path.name)
FIRST_POSITIVE = {"hallucination": 1, "support": 2, "assignment": 2, "relevance": 2, "grade": 5}


def people(name: str) -> list[dict]:
    """Read the human-labelled set RUBRIC/SET, and add `is_positive` to each row."""
    least = FIRST_POSITIVE[name.partition("/")[0]]
    return [
        row | {"is_positive": row["correct"] if "correct" in row else row["gold"] >= least}
        for row in rows_of(GOLD, name)
    ]


def controlled(rubric: str, studies: Sequence[Path] = STUDIES) -> list[dict]:
    """Return the answers of the studies whose truth is known, as items of `hallucination` or of `grade`."""
    rows = []
    for path in studies:
        for row in read_rows(path):
            sentences = cited_sentences(
                row["answer"], [Source(str(at)) for at in range(len(row["contexts"]))]
            )
            rows.append(
                row
                | {"study": path.stem, "answer": "".join(s.gap + s.text for s in sentences).strip()}
                | {"passages": row["contexts"], "references": [row["ground_truth"]]}
                | {"is_positive": bool(row["correct" if rubric == "grade" else "hallucinated"])}
            )
    return rows
