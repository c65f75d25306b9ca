"""Evaluates the studies whose truth is known, as a user would, and keeps them in the cache folder."""

import shutil
from collections import Counter

from assay import Study
from assay.records import digest_of
from assay.settings import cache_folder
from fit.remembered import remembered_verdicts

VISIBLE_COLUMNS = ("system", "id", "question", "history", "answer", "contexts")  # assay never sees the truth


def evaluated(rows: list[dict], judge: str, *, with_keys: bool) -> Study:
    """Return a fresh copy of the evaluated study. The next call with these arguments replaces it."""
    shown = [
        {name: row[name] for name in (*VISIBLE_COLUMNS, *["ground_truth"] * with_keys) if name in row}
        for row in rows
    ]
    folder = cache_folder() / "studies"
    folder.mkdir(parents=True, exist_ok=True)
    kept = Study(folder / f"{digest_of([shown, judge])}.db")
    kept.add(answers=shown)
    with remembered_verdicts():
        kept.evaluate(judge)
    return Study(shutil.copy(kept.path, kept.path.with_suffix(".copy.db")))


def wrong_answers(rows: list[dict]) -> Counter[str]:
    """Count the wrong answers of each run."""
    wrong = Counter[str]()
    for row in rows:
        wrong[row["system"]] += not row["correct"]
    return wrong
