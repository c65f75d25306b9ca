import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.records import Answer
from assay.text.citations import cited_sentences, uncited_sentences
from assay.text.citations.sources import Source

SOURCES = [
    Source("a", ("tides.pdf#4", "Tide tables", "https://example.org/tides"), "High water is at noon."),
    Source("b", ("docs/boats.md#0",), "Boats need a permit."),
    Source("c", ("docs/boats.md#1",), "Kayaks are exempt."),
]


def read(text, sources=SOURCES):
    return [(sentence.text, "".join(sentence.citations)) for sentence in cited_sentences(text, sources)]


@pytest.mark.parametrize(
    ("marker", "cited"),
    [
        *(
            (marker, "b")
            for marker in ("[2]", "[^2]", "[^2^]", "【2】", "[[2]]", "<sup>[2]</sup>", "[#2]", "[ 2 ]")
        ),
        *(
            (marker, "b")
            for marker in ("[doc2]", "[Doc 2]", "[doc_2]", "[Source 2]", "[source: 2]", "(Passage 2)")
        ),
        *((marker, "b") for marker in ("[citation:2]", "[cite: 2]", "[Document 2, p. 14]", "【2†source】")),
        *((marker, "b") for marker in ("[ID:1]", "[ID: 1]", "【4:1†source】", "[docs/boats.md#0]")),
        *((marker, "a") for marker in ("[tides.pdf]", "[Source: tides.pdf, page 3]", "[TIDE TABLES]")),
        *((marker, "a") for marker in ("(Source: Tide tables)", "【7:2†tides.pdf】", "[1](#note-1)")),
        ("[source](https://example.org/tides?utm_source=chat)", "a"),
        ("([example.org](https://www.example.org/tides/))", "a"),
        *((marker, "b") for marker in ("[web:2]", "[S2]", r"\[2\]")),
        ("[3][1]", "ca"),
        ("[1] [2], [3]", "abc"),
        ("[1-3]", "abc"),
        ("[Sources 1 and 3]", "ac"),
        ("(Document3, Document1)", "ca"),
        ("[doc1][doc2]", "ab"),
        ("[7]", "[7]"),
        ("[0]", "[0]"),
        ("[1, 9]", "a[9]"),
        ("[Source 9]", "[Source_9]"),
        ("[other.pdf]", "[other.pdf]"),
        ("<cite>2</cite>", "b"),
        ("(tides.pdf, p. 3)", "a"),
        ("([Moon facts](https://example.org/moon))", "[https://example.org/moon]"),
    ],
)
def test_markers_as_systems_write_them(marker, cited):
    assert read(f"It floods {marker}. It ebbs.") == [("It floods.", cited), ("It ebbs.", "")]
    assert read(f"It floods.{marker} It ebbs.") == [("It floods.", cited), ("It ebbs.", "")]


@pytest.mark.parametrize(
    "text",
    [
        "Take items[0] first.",
        "Swap items[0] and items[1] now.",
        "Set row_ids[2] to nothing.",
        "Then x[1] is larger.",
        "It lies in [0, 1].",
        "It lies in [1, 2].",
        "The result is [1, 2, 3].",
        "[1, 2, 3]",
        "The matrix [[1, 2], [2, 3]] is square.",
        "Donoghue v Stevenson [1932] AC 562.",
        "It ran [1990-1995] in all.",
        "Scans use [18]F tracers.",
        "Call `rods[1]` first.",
        "So $a [1] + b$ holds.",
        "```\nprint(rods [1])\n```",
        '{"ranks": [1], "note": "none"}',
        "He wrote [sic] and [citation needed] and [-1].",
        "See [the guide](#guide) and ![1](chart.png).",
        "- [x] Done",
        "Edit the notes (notes.md) first.",
        "Air " + "[1-9999]" * 2000,
    ],
)
def test_brackets_that_are_text(text):
    assert read(text) == [(text, "")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is hot[1] and dense [2, 3].", [("It is hot and dense.", "abc")]),
        ("As shown in [1, 2], it is hot.", [("As shown in, it is hot.", "ab")]),
        ("It is hot.[1]It is dense.", [("It is hot.", "a"), ("It is dense.", "")]),
        ("It is hot. [2] It spins.", [("It is hot.", "b"), ("It spins.", "")]),
        (
            "[1] It is hot.\n[2] It spins.\nIt is dense.",
            [("It is hot.", "a"), ("It spins.", "b"), ("It is dense.", "")],
        ),
        ("铀是金属[1]。氦是气体【2】。", [("铀是金属。", "a"), ("氦是气体。", "b")]),
        ("See [the tables](https://example.org/tides) first.", [("See the tables first.", "a")]),
        ("Kayaks are exempt [boats.md].", [("Kayaks are exempt.", "c")]),
        ("It floods [1].\n\nSources:\n[1] docs/boats.md#1", [("It floods.", "c")]),
        (
            "You need [2]:\n- a permit\n- oars [3]\n\nEnjoy.",
            [("You need:", ""), ("- a permit", "b"), ("- oars", "c"), ("Enjoy.", "")],
        ),
        (
            "It floods. It ebbs [2].\n\nSources: [1]",
            [("It floods.", "a"), ("It ebbs.", "b"), ("Sources:", "")],
        ),
    ],
)
def test_each_marker_goes_to_its_sentence(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("closing", "cited"),
    [
        ("**Sources:**\n1. [Tide tables](https://example.org/tides)", "a"),
        ("## References\n\n- **Tide tables** - the harbour's own\n- [3]", "ac"),
        ("Sources:\n- [2]", "b"),
        (
            "Sources:\n* https://example.org/tides\n* [Moon](https://example.org/moon)",
            "a[https://example.org/moon]",
        ),
    ],
)
def test_a_closing_list_of_sources_claims_nothing(closing, cited):
    assert read(f"It floods.\n\n{closing}") == [("It floods.", cited)]
    invented = "".join(cited.partition("[")[1:])
    assert read(f"It floods [1]. It ebbs.\n\n{closing}") == [("It floods.", f"a{invented}"), ("It ebbs.", "")]


def test_a_closing_list_gives_the_markers_their_numbers():
    assert read("It floods [1].\n\nSources:\n1. docs/boats.md#1") == [("It floods.", "c")]


def test_links_on_a_line_of_sources_claim_nothing():
    text = "It floods.\n\nSources: [The tables](https://example.org/tides), [Boats](docs/boats.md#0)"
    assert read(text) == [("It floods.", "ab")]


def test_a_list_of_sources_of_something_else_is_part_of_the_answer():
    said = read("Eat fruit.\n\nSources:\n- Oranges [1]\n- Kiwis [2]")
    assert said[2:] == [("- Oranges", "a"), ("- Kiwis", "b")]


def test_an_id_like_those_of_the_sources_is_an_invented_one():
    sources = [Source("a", ("bees-01",))]
    assert read("Queens sing [bees-07].", sources) == [("Queens sing.", "[bees-07]")]
    assert read("Queens sing [wasps-07].", sources) == [("Queens sing [wasps-07].", "")]


def test_a_file_name_is_no_fault_where_the_sources_have_no_names():
    assert read("It floods [tides.pdf].", [Source("a")]) == [("It floods [tides.pdf].", "")]


def test_rows_and_items_keep_their_lines_and_know_their_context():
    text = "## Fares\n\n| Boat | Adult |\n|---|---|\n| Skiff | $4 [1] |\n\nBring:\n1. Oars\n   - two [2]"
    sentences = cited_sentences(text, SOURCES)
    assert Answer("r", "t", tuple(sentences)).text == text.replace(" [1]", "").replace(" [2]", "")
    assert [(s.text, s.in_context, s.citations) for s in sentences if not s.is_heading] == [
        ("| Skiff | $4 |", "Fares: Boat Skiff: Adult: $4.", ("a",)),
        ("- two", "Fares: Bring: Oars: two.", ("b",)),
    ]


PIECES = [
    "a",
    "B c",
    "1",
    " ",
    ". ",
    "?",
    "\n",
    "\n\n",
    "\r",
    "- ",
    "# ",
    ":",
    "|",
    "|-|",
    "`",
    "```",
    "**",
    "$",
    "> ",
]
MARKUP = st.lists(st.sampled_from([*PIECES, "[", "]", "(", ")", '{"', '"}', "<br>", "1. ", "[1]"])).map(
    "".join
)


@given(st.text() | MARKUP)
def test_cutting_loses_nothing_but_white_space(text):
    assert "".join("".join(s.text for s in uncited_sentences(text)).split()) == "".join(text.split())
    assert all(not (s.is_heading and s.citations) for s in cited_sentences(text, SOURCES))


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["It is hot", "Rods absorb 2.5 units", "Water slows them"]),
            st.lists(st.integers(1, 3), unique=True),
            st.sampled_from(["{} {}.", "{}.{}", "{}. {}"]),
        ),
        max_size=5,
    ),
    st.sampled_from([" ", "\n", "\n\n"]),
)
def test_each_sentence_gets_its_own_markers_back(parts, gap):
    written = [
        style.format(text, "".join(f"[{n}]" for n in cited)) if cited else f"{text}."
        for text, cited, style in parts
    ]
    expected = [(f"{text}.", "".join("abc"[n - 1] for n in cited)) for text, cited, _ in parts]
    assert read(gap.join(written)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "It floods¹. It ebbs².",
        "It floods.<sup>1</sup> It ebbs.<sup>2</sup>",
        "It floods **[1]**. It ebbs **[2]**.",
    ],
)
def test_footnotes_and_markers_in_bold(text):
    assert read(text) == [("It floods.", "a"), ("It ebbs.", "b")]


@pytest.mark.parametrize(
    "text",
    [
        "Divide the weight by height² now.",
        "It covers 10<sup>2</sup> m², at 3 s⁻¹.",
        "It is ¹⁴C.",
        "So:\n\\[2\\]",
    ],
)
def test_powers_and_formulas_cite_nothing(text):
    assert not any(cited for _, cited in read(text))
