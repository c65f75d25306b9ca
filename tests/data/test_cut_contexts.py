"""Contexts that cannot be told apart would make honest citations look invented, so they are refused."""

import pytest

from assay import AssayError, Study


@pytest.mark.parametrize(
    ("contexts", "cause"),
    [('["It is one.", "It is t', "start as a list"), ("| a |\n|---|\n| 1 ||It is two.", "hold a table")],
)
def test_contexts_that_cannot_be_told_apart_are_refused(contexts, cause):
    row = {"input": "How many?", "actual_output": "Two [2].", "retrieval_context": contexts}
    with pytest.raises(AssayError, match=cause):
        Study("s.db").add(answers=[row])
    assert Study("s.db").add(answers=[row], columns={"contexts": ""})["answers"] == 1
