import re
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.parsing import parse, statements_in
from assay.text.parsing.html import markdown_of
from assay.text.parsing.markdown import markdown_statements
from tests.text.test_cited import MARKUP

NOTHING = re.compile("(?!)")


def alone(text):
    return [statement.alone for statement in statements_in(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is **hot**. It *spins*.", ["It is hot.", "It spins."]),
        ("# Oven\n\n## Care\nWipe it.\n# Hob\nLight it.", ["Oven: Care: Wipe it.", "Hob: Light it."]),
        ("You need:\n- flour\n- water\n\nBake it.", ["You need: flour.", "You need: water.", "Bake it."]),
        ("In short:\n\nIt rose. It fell.", ["In short: It rose.", "It fell."]),
        ("**Rye**\n• dense\n• sour", ["Rye: dense.", "Rye: sour."]),
        ("- **Rye:** Dense. Keeps well.", ["Rye: Dense.", "Rye: Keeps well."]),
        (
            "| Loaf | Price | Vegan |\n|-|-|-|\n| Rye | $4 | Yes |",
            ["Loaf Rye: Price: $4.", "Loaf Rye: Vegan: Yes."],
        ),
        ("| # | Loaf | Price |\n|-|-|-|\n| 1 | Rye | $4 |", ["# 1, Loaf Rye: Price: $4."]),
        ("Updated: 2 May\n\n| A | B |\n|-|-|\n| x | y |", ["Updated: 2 May.", "A x: B: y."]),
        (
            "<table><tr><th>Loaf</th><th>Price</th></tr><tr><td>Rye</td><td>$4</td></tr></table>",
            ["Loaf Rye: Price: $4."],
        ),
        ('{"shop": {"openLate": false, "wifi": null}}', ["shop: open Late: no.", "shop: wifi: unknown."]),
        (
            "[{'loaf': 'Rye', 'price': 4}, {'loaf': 'Bap', 'price': 1}]",
            ["loaf Rye: price: 4.", "loaf Bap: price: 1."],
        ),
        (
            '[{"year": 2020, "sold": 4}, {"year": 2021, "sold": 9}]',
            ["year 2020: sold: 4.", "year 2021: sold: 9."],
        ),
        ("Run:\n```sh\nmake. Then\nmake test\n```", ["Run: make. Then\nmake test."]),
        ("So $a. B*c*d$ holds.", ["So $a. B*c*d$ holds."]),
        ("It costs $4. That is $1 more.", ["It costs $4.", "That is $1 more."]),
        ("It is 10<sup>14</sup>, or 10**14, or 2*3*4.", ["It is 10^14, or 10**14, or 2*3*4."]),
        ("Nine are left.\n#### 9", ["Nine are left.", "9."]),
        ("**Rye**\n\n## Notes\nIt keeps.", ["Rye.", "Notes: It keeps."]),
        ("> 5 mg is too much.", ["> 5 mg is too much."]),
        ("42.", ["42."]),
        ("The dam holds\n\nback the river.\n\nIt is old.", ["The dam holds back the river.", "It is old."]),
        ("\n \n".join(("Trade with Peru grew. " * 8).split()), ["Trade with Peru grew."] * 8),
        ("\u200b", []),
    ],
)
def test_statements_read_alone(text, expected):
    assert alone(text) == expected


def test_a_statement_knows_its_place():
    text = "# Bread\r\n\r\n- It is **rye**. It keeps.\r\n\r\n| Loaf | Price |\r\n|-|-|\r\n| Rye | `$4` |"
    assert [text[one.start : one.end] for one in statements_in(text)] == [
        "It is **rye**.",
        "It keeps.",
        "`$4`",
    ]


def test_a_page_reads_as_its_markdown_would():
    page = "<nav>Home</nav><h2>Flux</h2><ul><li>It is 10<sup>14</sup> n/cm<sup>2</sup>.</li></ul>"
    assert alone(markdown_of(page)) == ["Flux: It is 10^14 n/cm^2."]


@given(st.text() | MARKUP)
def test_places_are_within_the_text_and_in_order(text):
    places = [(statement.start, statement.end) for statement in parse(text)]
    assert all(0 <= start <= end <= len(text) for start, end in places)
    assert [start for start, _ in places] == sorted(start for start, _ in places)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("| Room | Bath | View |\n|---|---|---|\n| Attic | ❌ | ✔️ |", ["Bath: No", "View: Yes"]),
        ("It takes ~~five~~ six days.", ["It takes six days."]),
        ("It takes ~5 or ~6 days.", ["It takes ~5 or ~6 days."]),
        ("It is open. Enjoy! 😊", ["It is open.", "Enjoy!"]),
    ],
)
def test_ticks_are_read_and_what_is_struck_out_is_not(text, said):
    assert [statement.text for statement in statements_in(text)] == said


@given(
    st.lists(st.sampled_from([*"aZé1 .,;:?!'\"’%()/-", "Dr. ", "www.a.org", "word", ". The ", "  "])).map(
        "".join
    )
)
def test_a_line_with_no_markup_reads_the_same_without_the_parser(text):
    quickly = markdown_statements(text)
    with (
        patch("assay.text.parsing.markdown.PLAIN_LINE", NOTHING),
        patch("assay.text.parsing.inline.PLAIN_LINE", NOTHING),
    ):
        assert markdown_statements(text) == quickly
