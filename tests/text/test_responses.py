import pytest

from assay.text.masking import masked
from assay.text.responses import flags, own_answer
from tests.studies import HOW_MANY


@pytest.mark.parametrize(
    ("response", "flag", "answer"),
    [
        ("<think>Heat?</think>", "empty", ""),
        ("Why does ice float?", "echo", ""),
        ("It is light. Question: Why is the sea salty? Answer: Rivers.", "own questions", "It is light."),
        ("A. It is light B. It is cold C. It is blue Answer: B", "own options", "It is cold"),
        ("It is light. Comment: @some_user agrees.", "conversation", "It is light."),
        ("It is light. It is light. It is light.", "loop", "It is light. It is light. It is light."),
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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "**Ottoline:** Hot?\n**Barnaby:** Yes.\n**Ottoline:** Oh.",
            "**[name]:** Hot?\n**[name]:** Yes.\n**[name]:** Oh.",
        ),
        ("> Ann: Hot?\n> Bo: Yes.\n> Ann: Oh.", "> [name]: Hot?\n> [name]: Yes.\n> [name]: Oh."),
        ("Posted by Émile Zolaq", "Posted by [name]"),
        ("Thanks, _@italicman_", "Thanks, _[name]_"),
        ("Use `@property`:\n```py\n@cache\ndef f(): ...\n```", None),
        ("**Price:** 4 euros\n**Size:** small", None),
    ],
)
def test_names_are_masked_through_markdown_and_not_in_code(text, expected):
    assert masked(text) == (expected or text)
