import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.sentences import split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["铀是金属。", "氦是气体。"],
        ["The dose was approx. 2.5 mSv (see Fig. 3).", '"It fell."', "Work resumed."],
        ["Dr. Curie agreed.", "It runs at 80 km/h.", "Few do."],
        ["It was no.", "Then it was yes."],
    ],
)
def test_sentences(sentences):
    assert split_sentences(" ".join(sentences)) == sentences
    assert split_sentences("".join(sentences[:1])) == sentences[:1]


def test_chinese_needs_no_spaces():
    assert len(split_sentences("铀是金属。氦是气体。")) == 2


def test_list_entries_and_headings_are_sentences_but_wrapped_lines_are_not():
    text = "# Bread\nYou need:\n- flour\n- water\n1. Mix\n2. Bake it\nuntil brown."
    assert split_sentences(text) == [
        "# Bread",
        "You need:",
        "- flour",
        "- water",
        "1. Mix",
        "2. Bake it\nuntil brown.",
    ]


@given(st.text() | st.text("aB1 .?\n\r-#:[]\"'"))
def test_splitting_loses_nothing_but_white_space(text):
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())
