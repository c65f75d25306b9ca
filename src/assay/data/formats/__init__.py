"""Readers and writers. `files`, `tabular` and `row` deal with how a file was saved, the rest with what it says."""

from typing import Literal

Export = Literal[
    "topics", "benchmark", "passages", "answers", "rankings", "qrels", "nuggets", "assignments", "support", "calls",
    "grades", "table", "qrels6", "criteria", "verdicts", "battles",
]  # fmt: skip
