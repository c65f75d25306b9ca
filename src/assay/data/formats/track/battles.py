"""Reads and writes battles between two runs' answers, as in RAGDoll's `judgments.jsonl`."""

from typing import Any

from assay.data.formats.column_names import TOPIC_ID
from assay.data.formats.row import Row
from assay.data.formats.track.trec_rag import FAILED
from assay.records import Failure, ImportedLabel, ItemId, Label

FIRST, SECOND = "assistant_a_run_id", "assistant_b_run_id"

_VERDICTS = ("B", "Tie", "A")
_BOTH_BAD = Label(1, reason="Both answers are bad.")
_LABELS = {name.lower(): Label(n) for n, name in enumerate(_VERDICTS)} | {"tie_(both_bad)": _BOTH_BAD}


def read_battle(row: Row) -> ImportedLabel:
    item = ItemId(row.id(TOPIC_ID), row.id([FIRST]), row.id([SECOND]))
    if item.run == item.part:
        raise row.error(f"{item.run} is on both sides of this battle. Name the other run, or remove the row.")
    outcome: Label | Failure
    if row.text(["status"]).strip().lower() in ("", "completed"):
        outcome, preferred = row.choice("judge_verdict", _LABELS), row.text(["preferred_run_id"]).strip()
        if preferred not in ("", _winner(item, outcome)):
            raise row.error(
                f"`judge_verdict` is {row.text(['judge_verdict'])!r}, but `preferred_run_id` is {preferred!r}. "
                "Make the two agree."
            )
    else:
        outcome = Failure(FAILED.cause, row.text(["error"]).strip() or FAILED.message)
    return ImportedLabel("preference", item, {}, outcome, model=row.text(["model"]).strip())


def battle_row(item: ItemId, question: str, outcome: Label | Failure, model: str) -> dict[str, Any]:
    """Return a battle as RAGDoll writes it. `model` is empty if people judged it."""
    row: dict[str, Any] = {
        "task_id": f"{item.topic}:{item.run}:{item.part}",
        "qid": item.topic,
        "query": question,
    }
    row |= {"pair": sorted((item.run, item.part)), FIRST: item.run, SECOND: item.part}
    row |= {"model": model} if model else {}
    if isinstance(outcome, Failure):
        return row | {
            "judge_verdict": None,
            "preferred_run_id": None,
            "status": "failed",
            "error": outcome.message,
        }
    verdict = "Tie (Both Bad)" if outcome == _BOTH_BAD else _VERDICTS[outcome.value]
    return row | {"judge_verdict": verdict, "preferred_run_id": _winner(item, outcome), "status": "completed"}


def _winner(item: ItemId, label: Label) -> str | None:
    return (item.part, None, item.run)[label.value]
