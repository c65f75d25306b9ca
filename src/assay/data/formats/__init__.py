"""Readers and writers. `files`, `tables` and `row` deal with how a file was saved, the rest with what it says."""

from typing import Literal

Export = Literal[
    "topics", "benchmark", "passages", "answers", "rankings", "qrels", "nuggets", "assignments", "support", "calls"
]  # fmt: skip
