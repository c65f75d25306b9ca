"""Battles between two runs' answers, as in RAGDoll's `judgments.jsonl`."""

from typing import Any

from assay.data.formats.column_names import TOPIC_ID
from assay.data.formats.row import Row
from assay.data.formats.track.trec_rag import FAILED
from assay.records import Failure, ImportedLabel, ItemId, Label

FIRST, SECOND = "assistant_a_run_id", "assistant_b_run_id"

_VERDICTS = ("B", "Tie", "A")
_BOTH_BAD = Label(1, reason="Both answers are bad.")
_OUTCOMES = {name.lower(): Label(n) for n, name in enumerate(_VERDICTS)} | {"tie_(both_bad)": _BOTH_BAD}


def read_battle(row: Row) -> ImportedLabel:
    key = ItemId(row.id(TOPIC_ID), row.id([FIRST]), row.id([SECOND]))
    if key.run == key.part:
        raise row.error(f"{key.run} is on both sides of this battle. Name the other run, or remove the row.")
    outcome: Label | Failure = FAILED
    if row.text(["status"]).strip().lower() in ("", "completed"):
        outcome = row.choice("judge_verdict", _OUTCOMES)
        if (preferred := row.text(["preferred_run_id"]).strip()) not in ("", _winner(key, outcome)):
            raise row.error(
                f"`judge_verdict` is {row.text(['judge_verdict'])!r}, but `preferred_run_id` is {preferred!r}. "
                "Make the two agree."
            )
    elif error := row.text(["error"]).strip():
        outcome = Failure(FAILED.cause, error)
    return ImportedLabel("preference", key, {}, outcome, model=row.text(["model"]).strip())


def battle_row(key: ItemId, question: str, outcome: Label | Failure, model: str) -> dict[str, Any]:
    """`model` is empty for people."""
    row = {
        "task_id": f"{key.topic}:{key.run}:{key.part}",
        "qid": key.topic,
        "query": question,
        "pair": sorted((key.run, key.part)),
        FIRST: key.run,
        SECOND: key.part,
        **({"model": model} if model else {}),
    }
    if isinstance(outcome, Failure):
        return row | {
            "judge_verdict": None,
            "preferred_run_id": None,
            "status": "failed",
            "error": outcome.message,
        }
    verdict = "Tie (Both Bad)" if outcome == _BOTH_BAD else _VERDICTS[outcome.value]
    return row | {"judge_verdict": verdict, "preferred_run_id": _winner(key, outcome), "status": "completed"}


def _winner(key: ItemId, label: Label) -> str | None:
    return (key.part, None, key.run)[label.value]
