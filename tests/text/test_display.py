import re

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.records import Sentence
from assay.text.citations import uncited_sentences
from assay.text.display import Element, TextNode, display_sentences

TAGS = re.compile("p|br|a|em|strong|s|code|pre|h4|hr|ul|ol|li|blockquote|table|thead|tbody|tr|th|td")
MARKUP = [
    "*",
    "`",
    "\n",
    "\n\n",
    "|",
    "-",
    "#",
    "> ",
    "1. ",
    "[",
    "](",
    ")",
    "!",
    "<a>",
    "</table>",
    "<table",
]
MARKUP += ["javascript:x", "http://a.b", "<", ">", "$", "\\", "~~", "&amp;", " ", "Word.", "```", "|-|"]


def display(text):
    return display_sentences([Sentence(text)]) or [Element("p", [TextNode(text)])]


def walk(tree):
    for part in tree:
        yield part
        yield from walk(part.children) if isinstance(part, Element) else ()


def text_of(tree):
    return "".join(getattr(part, "text", "") for part in walk(tree))


@given(st.lists(st.sampled_from(MARKUP), max_size=25).map("".join))
def test_any_text_gives_only_known_tags_and_web_links(text):
    sentences = uncited_sentences(text)
    for part in walk([*display(text), *(display_sentences(sentences) or [])]):
        if isinstance(part, Element):
            assert TAGS.fullmatch(part.tag)
            assert part.href.startswith("http://") == (part.tag == "a")
        else:
            assert 0 <= part.sentence < max(len(sentences), 1)


@pytest.mark.parametrize(
    "text",
    ["> 5 mg", "2*3*4 and 10**14", "<script>alert(1)</script>", "[x](javascript:alert(1))", "$a_1 + b_2$"],
)
def test_what_only_looks_like_markup_is_shown_as_written(text):
    assert text_of(display(text)) == text


def test_no_cell_and_no_number_is_lost():
    assert text_of(display("| a |\n|---|\n| 1 | 2 |")) == "a12"
    [listed] = msgspec.to_builtins(display("3. a\n7. b"))
    assert [item["value"] for item in listed["children"]] == [3, 7]


def test_words_keep_to_their_sentences_and_a_heading_swallows_none():
    tree = display_sentences([Sentence("# Bees"), Sentence("They *hum*."), Sentence("They hum.")])
    assert [part.tag for part in tree] == ["h4", "p"]
    words = [(part.text, part.sentence) for part in walk(tree) if not isinstance(part, Element)]
    assert words == [("Bees", 0), ("They ", 1), ("hum", 1), (".", 1), (" They hum.", 2)]
