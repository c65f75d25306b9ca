"""Columns of latency whose unit or whose point is in doubt."""

import pytest

from assay import Study
from tests.studies import rows


@pytest.mark.parametrize(
    ("name", "cells", "seconds"),
    [
        ("latency", ["12.5", "80.25"], [12.5, 80.25]),
        ("latency", ["1500", "2500"], [1.5, 2.5]),
        ("latency", ["140.5", "310.25"], [None, None]),
        ("latency_ms", ["850", "1.200"], [0.85, 1.2]),
        ("latency_ms", ["45.125", "12.500"], [None, None]),
    ],
)
def test_a_latency_that_could_mean_two_things_is_no_measure(name, cells, seconds):
    (study := Study("s.db")).add(
        answers=[{"question": f"Why {cell}?", "answer": "So.", name: cell} for cell in cells]
    )
    assert sorted((row.get("latency_s") for row in rows(study.export("table"))), key=str) == sorted(
        seconds, key=str
    )
