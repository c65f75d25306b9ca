"""The sets of people's labels, and which of their topics nothing is trained on."""

import gzip
import hashlib
import json
from pathlib import Path

GOLD = Path(__file__).resolve().parents[2] / "shared/data/gold"
TEST_ONLY = ("financebench", "medquad", "memerag", "wice")  # by their terms; nothing is fitted on these
NOT_FOR_THE_CHECKER = (
    "grade/saf",
)  # its labels are for whole paragraphs, and the checker reads single claims


def rows_of(gold: Path, name: str) -> list[dict]:
    """`name` is RUBRIC/SET."""
    path = gold / f"{name}.jsonl.gz"
    if not path.is_file():
        raise SystemExit(
            f"{path} is missing. Give the folder of labelled sets, which holds RUBRIC/SET.jsonl.gz."
        )
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def is_test_only(name: str) -> bool:
    return name.rpartition("/")[2].startswith(TEST_ONLY)


def is_held_out(topic: str) -> bool:
    """A third of all topics. It goes by the name alone, so sets that share a topic agree on it."""
    return int(hashlib.sha256(topic.encode()).hexdigest(), 16) % 3 == 0


def training_rows(gold: Path, name: str) -> list[dict]:
    return [] if is_test_only(name) else [row for row in rows_of(gold, name) if not is_held_out(row["topic"])]


def unseen_rows(gold: Path, name: str) -> list[dict]:
    """Those that the checker was not trained on."""
    is_all_unseen = is_test_only(name) or name in NOT_FOR_THE_CHECKER
    return [row for row in rows_of(gold, name) if is_all_unseen or is_held_out(row["topic"])]
