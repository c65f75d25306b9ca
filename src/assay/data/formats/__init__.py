"""Reads and writes users' files.

`readers` turns a file of any type into `Row`s, and `inputs` decides which format those rows are in. `tables` reads
tables of questions and answers, and `track` reads the files of TREC and its tools.
"""

from typing import Literal

Export = Literal[
    "topics", "benchmark", "passages", "answers", "rankings", "qrels", "nuggets", "assignments", "support", "calls",
    "grades", "table", "qrels6", "criteria", "verdicts", "battles",
]  # fmt: skip
