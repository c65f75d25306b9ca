import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.judges.local.workings import workings
from tests.studies import judged

EVIDENCE = "Sales were $400 million in 2021 and $500 million in 2023."


@pytest.mark.parametrize(
    ("claim", "working"),
    [
        ("They came to $900 million.", "The total of"),
        ("They differ by $100 million.", "The difference between"),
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


@pytest.mark.parametrize(
    ("evidence", "follows", "working", "does_not"),
    [
        ("It opened in 1984.", "It opened in the 1980s.", "1984 is in the 1980s.", "It opened in the 1990s."),
        (
            "The talk runs from 9:00 to 9:45.",
            "The talk lasts 45 minutes.",
            "From 9:00 to 9:45 is 45 minutes.",
            "The talk lasts 55 minutes.",
        ),
        (
            "The talk runs from 9:30 to 11:30.",
            "The talk lasts 2 hours.",
            "From 9:30 to 11:30 is 2 hours.",
            "The talk lasts 3 hours.",
        ),
        ("25% of them left.", "A quarter of them left.", "25% is", "A third of them left."),
        (
            "Of 80 members, 20 left.",
            "A quarter of the members left.",
            "as a share of",
            "A fifth of them left.",
        ),
    ],
)
def test_decades_durations_and_fractions_are_worked_out(evidence, follows, working, does_not):
    assert working in " ".join(workings(follows, evidence).sentences)
    assert not workings(does_not, evidence).sentences


@pytest.mark.parametrize(
    "evidence",
    [
        "Sales were $420 million in 2023 and $350 million in 2022.",
        "In 2022, sales were $350 million. In 2023, they were $420 million.",
        "Sales: 2023: $420 million. 2022: $350 million.",
    ],
)
def test_a_change_follows_only_in_the_order_of_its_years(evidence):
    for rise in ("Sales grew by $70 million.", "Sales rose 20%."):
        assert "From 350 million to 420 million is a rise of" in workings(rise, evidence).sentences[0]
    for fall in ("Sales fell by $70 million.", "Sales dropped 16.7%."):
        assert workings(fall, evidence) == ((), 1)


def test_a_decade_does_not_follow_from_its_digits_in_another_figure():
    assert workings("It opened in the 1980s.", "It has 198 rooms.").unexplained


@pytest.mark.parametrize("power", ["10<sup>12</sup>", "10**12"])
def test_a_power_does_not_bear_out_its_digits(power):
    claims = [f"The beam holds {count} protons." for count in ("10^12", "1012", "12")]
    items = [{"sentence": claim, "passage": f"The beam holds {power} protons."} for claim in claims]
    assert [label.value == 2 for label in judged("support", *items)] == [True, False, False]
