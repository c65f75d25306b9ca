import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.judges.local.workings import workings

EVIDENCE = "Sales were $400 million in 2021 and $500 million in 2023."


@pytest.mark.parametrize(
    ("claim", "working"),
    [
        ("They came to $900 million.", "The total of"),
        ("They rose by $100 million.", "The difference between"),
        ("They rose by 25%.", "is a rise of 25%"),
        ("They reached $0.5 billion.", "500 million is"),
        ("That took 2 years.", "The time between 2021 and 2023"),
    ],
)
def test_a_figure_that_follows_is_worked_out(claim, working):
    worked = workings(claim, EVIDENCE)
    assert working in " ".join(worked.sentences)
    assert not worked.unexplained


@pytest.mark.parametrize("claim", ["They were $400 billion.", "They rose by 37%.", "That was in 2022."])
def test_a_figure_that_does_not_follow_is_counted(claim):
    assert workings(claim, EVIDENCE) == ((), 1)


@given(st.integers(11, 700), st.integers(11, 700))
def test_any_total_follows(first, second):
    evidence = f"One crate weighs {first} kg and the other {first + second} kg."
    assert not workings(f"Together they weigh {2 * first + second} kg.", evidence).unexplained
