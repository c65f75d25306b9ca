"""Pass rates on the model-written cases. A wrong label becomes a row of data/cases, and never a rule."""

import pytest

from fit.cases import cases_of, failed

LEAST_PASSED = {
    "science/grade": 0.98,
    "written/grade": 0.92,
    "written/hallucination": 0.92,
    "written/support": 0.88,
    "reported/grade": 0.9,
    "reported/hallucination": 1,
    "medicine/grade": 0.86,
    "brief/grade": 0.89,
    "brief/support": 0.85,
    "brief/assignment": 0.9,
    "brief/hallucination": 0.88,
    "brief/declining": 0.73,
}


@pytest.mark.parametrize("name", LEAST_PASSED)
def test_enough_cases_are_right(name):
    wrong = failed(name)
    assert 1 - len(wrong) / len(cases_of(name)) >= LEAST_PASSED[name], wrong


@pytest.mark.parametrize("rubric", ["grade", "hallucination", "declining"])
def test_enough_cases_are_right_in_other_languages(rubric):
    cases = [
        case for at, case in enumerate(cases_of(f"languages/{rubric}")) if at % 8 in (4, 5)
    ]  # a quarter of them
    assert len(failed(f"languages/{rubric}", cases=cases)) <= 0.22 * len(cases)
