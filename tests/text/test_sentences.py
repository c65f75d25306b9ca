import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.markers import split_cited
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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is hot [1] and dense [2, 3].", [("It is hot and dense.", (1, 2, 3))]),
        ("It is hot [1-3].", [("It is hot.", (1, 2, 3))]),
        ("It is hot.[1][2][3]", [("It is hot.", (1, 2, 3))]),
        ("It is hot 【1】.", [("It is hot.", (1,))]),
        ("It is hot [^1].", [("It is hot.", (1,))]),
        ("Scans use [18]F tracers [2].", [("Scans use [18]F tracers.", (2,))]),
        (
            "It is hot [10][1]. It is dense. [2] It spins.",
            [("It is hot.", (10, 1)), ("It is dense.", (2,)), ("It spins.", ())],
        ),
        ("It is hot.[1]It is dense.", [("It is hot.", (1,)), ("It is dense.", ())]),
        ("Call `rods[0]` first [3].", [("Call `rods[0]` first.", (3,))]),
        ("铀是金属[1]。氦是气体【2】。", [("铀是金属。", (1,)), ("氦是气体。", (2,))]),
    ],
)
def test_markers(text, expected):
    assert split_cited(text) == expected


@given(st.text() | st.text("aB1 .?\n\r-#:[]\"'"))
def test_splitting_loses_nothing_but_white_space(text):
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["It is hot", "Rods absorb 2.5 units", "Water slows them"]),
            st.lists(st.integers(1, 99), unique=True, max_size=3).map(tuple),
            st.sampled_from(["{} {}.", "{}.{}", "{}. {}"]),
        ),
        max_size=5,
    )
)
def test_each_sentence_gets_its_own_markers_back(parts):
    written = [
        style.format(text, "".join(f"[{n}]" for n in cited)) if cited else f"{text}."
        for text, cited, style in parts
    ]
    assert split_cited(" ".join(written)) == [(f"{text}.", cited) for text, cited, _ in parts]
