"""Reads the labelled data sets. Human-labelled sets are beside the checkout, and model-written ones are in data/."""

import gzip
import json
from pathlib import Path
from random import Random

ROOT = Path(__file__).resolve().parents[1]
OURS = ROOT / "data"
GOLD = ROOT.parent / "shared/data/gold"


def read_rows(path: Path) -> list[dict]:
    if not path.is_file():
        raise SystemExit(f"{path} is missing. docs/datasets.md says where the public sets come from.")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def rows_of(gold: Path, name: str) -> list[dict]:
    """Read the set RUBRIC/SET."""
    return read_rows(gold / f"{name}.jsonl.gz")


def sample(rows: list[dict], count: int, *together: str) -> list[dict]:
    """Draw about `count` rows, with a fixed seed. Rows with equal values in the `together` fields stay together."""
    groups: dict[str, list[dict]] = {}
    for at, row in enumerate(rows):
        groups.setdefault(repr([row[field] for field in together] or at), []).append(row)
    drawn: list[dict] = []
    for group in Random(0).sample(list(groups.values()), len(groups)):
        if len(drawn) >= count:
            break
        drawn += group
    return drawn
