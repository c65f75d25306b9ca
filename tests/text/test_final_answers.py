import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.final_answers import final_answer, reference_result


@pytest.mark.parametrize(
    ("response", "stated"),
    [
        ("It could be 12.\n\n**Final answer:** 15", "15"),
        ("**Answer: Oslo**", "Oslo"),
        ("Answer: 3\n\nWait, I miscounted.\n\nAnswer: 4", "4"),
        (r"So it is \boxed{\frac{1}{2}}.", r"\frac{1}{2}."),
        (r"The roots are \boxed{2} and \boxed{3}", "2 and 3"),
        ("First I add.\n<answer>\n42\n</answer>", "42"),
        ("She has 9 + 9 = 18.\n#### 18", "18"),
        ("\\boxed{12}\n\nHmm, no. 36 are left.", "12\n\nHmm, no. 36 are left."),
        ("**15**", "15"),
        ("10**14", "10**14"),
        ("Nobody knows the answer to that.", "Nobody knows the answer to that."),
    ],
)
def test_all_that_follows_the_last_mark_is_the_conclusion(response, stated):
    assert final_answer(response) == stated


@pytest.mark.parametrize(
    ("key", "result"),
    [
        ("She sells 16 - 3 = <<16-3=13>>13 eggs.\nAt $2 each that is 13 * 2 = 26.\n#### 26", "26"),
        (r"Half of 14 is 7, so the radius is \boxed{7}", "7"),
        ("The area is 3 × 4 = 12. Doubling it gives 12 × 2 = 24 square metres.", "24 square metres."),
        ("Each box holds 6 × 4 = 24. So there are 24 eggs.", "So there are 24 eggs."),
        ("Refunds take 14 days [2].", "Refunds take 14 days."),
        ("Paris [1][3]", "Paris"),
    ],
)
def test_a_key_is_its_result_without_working_or_markers(key, result):
    assert reference_result(key) == result


@pytest.mark.parametrize(
    "key",
    [
        "[1, 2]",
        "x[0]",
        "£240 (2 × 120 = 240). It is paid monthly.",
        "Set retries = 3. The default is 5.",
        "Both answers are accepted by the examiner.",
        "The cheapest option is the Basic plan, and the dearest is Pro.",
    ],
)
def test_any_other_key_stays_whole(key):
    assert reference_result(key) == key


@given(st.lists(st.text() | st.sampled_from(["Answer:", r"\boxed{", "}", "#### 1", " = 2", "[1]", "\n"])))
def test_a_conclusion_and_a_result_have_no_letters_but_their_texts(pieces):
    text = "".join(pieces)
    assert set(filter(str.isalnum, final_answer(text) + reference_result(text))) <= set(text)
