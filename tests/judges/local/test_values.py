import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.judges.local.arithmetic import derivations, in_source_notation, missing_numbers
from assay.judges.local.values import compare_values, gives_value

OPTIONS = "Which are mammals? A) shark B) whale C) trout D) bat"

# A question, its key, and answers that are equal to it, different from it, and for the verifier to read.
VALUES = [
    (
        "What is the sum?",
        "35",
        ["35.", "thirty-five", "35.00"],
        ["235", "-35", "3.5"],
        ["30 to 40", "not 35", "35?"],
    ),
    (
        "How fast is light?",
        "2.998e8 m/s",
        ["About 300,000 km/s", "3e8 m/s"],
        ["3e5 m/s"],
        ["It is 3e8 m/s, or so I hear"],
    ),
    ("What is the dose?", "500 mg", ["0.5 g", "half a gram"], ["500 g", "550 mg"], ["over 500 mg"]),
    ("How far is it, in km?", "42.2", ["26.2 miles", "42.195 km"], ["42.2 miles", "40 km"], []),
    ("How warm is it?", "37 °C", ["98.6 °F", "310 K"], ["37 °F"], []),
    ("How many neutrons has it?", "146", ["146 neutrons"], ["150", "146.2"], ["146 protons", "145 or 146"]),
    ("How much is left?", "3/4", ["75%", "three quarters", "¾", r"\frac{3}{4}"], ["4/3", "0.7"], []),
    ("What was the revenue?", "$4.2 million", ["USD 4.2M", "$4,200k"], ["$4.2bn"], ["€4.2 million"]),
    ("What were sales, in USD millions?", "$1577.00", ["$1,577 million", "1577"], ["1,677"], []),
    (
        "When was it?",
        "14 October 1066",
        ["Oct. 14th, 1066", "1066-10-14"],
        ["14 October 1067"],
        ["October 1066"],
    ),
    ("When was it?", "9 March 1954", [], ["10/04/1954"], ["03/09/1954"]),
    ("When does it close?", "10:30 pm", ["22:30"], ["10:30 a.m."], []),
    ("When does it close?", "5 pm", ["17:00"], ["5 am", "5:30 pm"], []),
    ("Which isotope is used?", "Tc-99m", ["technetium-99m", "⁹⁹ᵐTc"], ["Tc-99", "I-131"], []),
    ("What is the symbol of cobalt?", "Co", ["Co."], ["C", "Cu", "cobalt"], []),
    ("Which planet is nearest?", "Mercury", ["Mercury"], [], ["Hg", "Venus"]),
    ("What is its formula?", "H2O", ["H₂O"], ["H2O2"], ["water"]),
    ("Expand it.", "x^2 + 2x + 1", ["(x + 1)^2"], ["(x - 1)^2"], []),
    ("Simplify it.", "5√2", ["√50"], ["5"], []),
    ("Solve it.", "x > 3", ["3 < x", r"$x \in (3, \infty)$"], ["x < 3", r"$x \geq 3$"], []),
    ("Solve it.", r"\pm 3", ["x = 3 or x = -3"], [], []),
    (OPTIONS, "B, D", ["D and B", "BD"], ["A", "A, B and D"], []),
    (OPTIONS, "B", ["(b)", "B) whale", "A whale."], ["C) trout", "The shark"], ["B) trout"]),
    ("Is helium inert?", "Yes", ["yes.", "True"], ["No"], ["Yes and no", "No information"]),
]


@pytest.mark.parametrize(("question", "key", "equal", "different", "unknown"), VALUES)
def test_bare_values_are_compared_and_all_else_is_unknown(question, key, equal, different, unknown):
    expected = (
        dict.fromkeys(equal, "equal")
        | dict.fromkeys(different, "different")
        | dict.fromkeys(unknown, "unknown")
    )
    assert {answer: compare_values(key, answer, question) for answer in expected} == expected


@pytest.mark.parametrize(
    ("key", "answer", "comparison"),
    [
        ("500 mg", "500", "part"),
        ("Tc-99m", "technetium", "part"),
        (r"\pm 3", "x = 3", "part"),
        ("B, D", "B", "part"),
        ("B", "B or D", "different"),
        ("270", "p + q = 270 + 41 = 311", "different"),
        ("x + y - 3 = 0", "-x - y + 3 = 0", "equal"),
        ("2x + y = 5", "y = 5 - 2x", "equal"),
        ("2x + y = 5", "-2x + y = 5", "different"),
        ("120/80 mmHg", "90/60 mmHg", "unknown"),
    ],
)
def test_parts_equations_and_pairs(key, answer, comparison):
    assert compare_values(key, answer, f"Which isotope? {OPTIONS}") == comparison


def test_figures_in_other_languages_are_not_compared():
    assert compare_values("1.25 km", "1.250 km", is_english=False) == "unknown"
    assert compare_values("B", "(b)", "Welches Tier? A) Wal B) Hai", is_english=False) == "equal"


def test_a_root_is_not_the_number_under_it():
    assert compare_values("√2 m", "2 m") == compare_values("2 m", "√2 m") == "unknown"


@pytest.mark.parametrize("answer", ["9^9^9^9", "(" * 100 + "2" + ")" * 100, "99999999!", r"\frac{1}{0}"])
def test_mathematics_without_end_is_not_worked_out(answer):
    assert compare_values("√2", answer) != "equal"


@given(st.integers(1, 9999), st.integers(1, 9999))
def test_two_counts_are_equal_only_if_they_are_one_number(key, answer):
    assert compare_values(str(key + 0.5), f"{key + 0.5:,}", "How many?") == "equal"
    if key % 1000:
        assert (compare_values(str(key), f"{answer:,}", "How many?") == "equal") == (key == answer)


@given(
    *[st.lists(st.text(max_size=5) | st.sampled_from(["1", "/", "May ", ":", " pm", "^", "(", "e9", "U-"]))]
    * 2
)
def test_any_two_texts_can_be_compared(key, answer):
    assert compare_values("".join(key), "".join(answer)) in ("equal", "different", "unknown")


def test_a_value_is_found_amid_prose():
    answers = "Twice 511 keV, so 1022 keV.", "It takes 511 keV."
    assert [gives_value("1.022 MeV", answer) for answer in answers] == [True, False]
    assert gives_value("To slow neutrons", answers[0]) is None


SALES = "Sales were $400 million in 2021 and $500 million in 2023."


def test_a_converted_figure_is_written_as_the_text_writes_it():
    assert in_source_notation("They reached $0.5 billion.", [SALES]) == "They reached $500 million."
    for claim in ("They reached $0.6 billion.", "They reached $500 billion.", "That was in 2020."):
        assert in_source_notation(claim, [SALES]) == claim
        assert missing_numbers(claim, [SALES])


@pytest.mark.parametrize(
    ("claim", "working"),
    [
        ("They came to $900 million.", "The total of 400 million and 500 million is 900 million."),
        (
            "They differ by $100 million.",
            "The difference between 500 million and 400 million is 100 million.",
        ),
        ("They rose by 25%.", "The rise from 400 million to 500 million is 25%."),
        ("They rose by 37%.", ""),
        ("They came to $800 million.", ""),
    ],
)
def test_a_figure_that_follows_is_worked_out(claim, working):
    assert derivations([claim], [SALES], "") == working


@given(st.integers(11, 700), st.integers(11, 700))
def test_any_total_follows(first, second):
    text = f"One crate weighs {first} kg and the other {first + second} kg."
    assert "The total of" in derivations([f"Together they weigh {2 * first + second} kg."], [text], "")
