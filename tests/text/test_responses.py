import pytest

from assay.text.responses import flags, masked, own_answer
from tests.studies import HOW_MANY


@pytest.mark.parametrize(
    ("response", "flag", "answer"),
    [
        ("<think>Heat?</think>", "empty", ""),
        ("Why does ice float?", "echo", ""),
        ("It is light. Question: Why is the sea salty? Answer: Rivers.", "own questions", "It is light."),
        ("A. It is light B. It is cold C. It is blue Answer: B", "own options", "It is cold"),
        ("It is light. Comment: @some_user agrees.", "conversation", "It is light."),
        ("It is light. It is light. It is light.", "loop", "It is light."),
    ],
)
def test_a_response_is_flagged_and_cut_to_its_answer(response, flag, answer):
    assert (flags("Why does ice float?", response), own_answer("Why does ice float?", response)) == (
        [flag],
        answer,
    )


def test_plain_answers_get_no_flag():
    assert flags("List the kinds of decay.", "a) alpha b) beta c) gamma") == []
    assert flags(HOW_MANY, "Protons: 92 Neutrons: 146. Write to me@example.org.") == []


def test_invented_names_can_be_masked():
    text = "Ann: Is it hot? Bo: Yes. Ann: Thanks, @some_user."
    assert masked(text) == "[name]: Is it hot? [name]: Yes. [name]: Thanks, [name]."
