"""What is kept from the judges as a list of sources, and what a citation with an address points to."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.text.citations import cited_sentences
from assay.text.citations.sources import Source
from assay.text.parsing import parse as statements_of
from assay.text.responses import without_thinking

LOANS, DVDS, MADE_UP = (f"https://example.org/{page}" for page in ("loans", "dvds?shelf=2&row=1", "made-up"))
PORTAL = "https://portal.example.org/renew"
TEXTS = f"Books are lent for 21 days. Renew at {PORTAL}.", "DVDs are lent for 7 days."
SOURCES = [Source("a", ("Loan policy", LOANS, "loans.pdf"), TEXTS[0]), Source("b", (DVDS,), TEXTS[1])]
NAMELESS = [Source("a", (), TEXTS[0]), Source("b", (), TEXTS[1])]


def parse(text, sources=SOURCES):
    return [(sentence.text, "".join(sentence.citations)) for sentence in cited_sentences(text, sources)]


def judged(text, sources=SOURCES):
    return " ".join(sentence for sentence, _ in parse(text, sources))


# Each cites source 1 by its number, and gives an address for it.
NUMBERED = [
    "It is so [1]({}).",
    'It is so [1](<{}> "The policy").',
    "It is so [[1]]({}).",
    "It is so [^1]({}).",
    "It is so [Source 1]({}).",
    "It is so<sup>[1]({})</sup>.",
    'It is so<sup><a href="{}">1</a></sup>.',
    "It is so <a class=cite href='{}' target=_blank>[1]</a>.",
    "It is so [1, {}].",
    "It is so [1] ({}).",
    "It is so [1] {}.",
    "It is so (Source 1: {}).",
    "It is so [1].\n\n[1]: {}",
    'It is so [1].\n\n[1]: <{}> "The policy"',
    "It is so [1].\n[1] {}",
    "It is so [1].\r\n\r\n---\r\n**[1]** Our rules for loans - {}\r\n",
    "It is so[^1].\n\n[^1]: See {}.",
    "It is so [doc1].\n\n[doc1]: {}",
    "It is so.¹\n\n¹ {}",
    "It is so.<sup>1</sup>\n\n<sup>1</sup> [Our rules]({})",
    "It is so [1].\n\n1. {}",
    "It is so [1].\n\nSources:\n1. [How do I borrow a book?]({})",
    "It is so [1].\n\n### References\n\n[1] Quill, M. (2021). What loans are. Available at: {}",
    'It is so [1].\n\n**Sources used:**\n- [1] <a href="{}">Our rules</a>',
    "It is so [1].\n\nSources:\n1. Our rules\n   URL: {}",
    "It is so [1].\n\n[1] Our rules\n{}",
    "It is so [1].\n\nQuellen:\n[1] {}",
    "It is so [1].\n\nSources:\n- {}",
    "It is so [1].\nSources: [1] {}",
    "It is so [1]. Source: {}",
]
WORDED = [
    "It is so ([source]({})).",
    "It is so ([example.org]({})).",
    "It is so [{}].",
    "It is so ({}).",
    "It is so <{}>.",
    "It is so. {}",
    "It is so [1]. {}",
    "It is so (Source: {}).",
    "It is so <cite>{}</cite>.",
    "It is so[^rules].\n\n[^rules]: {}",
    "It is so.\n\nSources:\n- {}",
    "It is so.\n\n**Source:** {}",
]
IN_THE_SENTENCE = [
    "By [our rules]({}) it is so.",
    'By <a href="{}">our rules</a> it is so.',
    "By [our rules][1] it is so.\n\n[1]: {}",
    "By [our rules][r] it is so.\n\n[R]: {}",
    "By [our rules] it is so.\n\n[our rules]: {}",
    "By our rules at <{}> it is so.",
    "By our rules page ({}) it is so.",
    "By our rules [1] ({}) it is so.",
]
SPELLINGS = [
    LOANS,
    f"{LOANS}/",
    f"{LOANS}#books",
    f"{LOANS}#:~:text=21%20days",
    f"{LOANS}/?utm_source=chat&gclid=7",
    "http://www.example.org:80/%4Coans",
]


@pytest.mark.parametrize("form", NUMBERED + WORDED)
def test_the_address_decides_what_is_cited(form):
    assert parse(form.format(MADE_UP)) == [("It is so.", f"[{MADE_UP}]")]
    assert {tuple(parse(form.format(address))) for address in SPELLINGS} == {(("It is so.", "a"),)}


@pytest.mark.parametrize("form", IN_THE_SENTENCE)
def test_a_link_amid_a_sentence_cites_and_keeps_its_words(form):
    for address, cited in ((MADE_UP, f"[{MADE_UP}]"), *((spelling, "a") for spelling in SPELLINGS)):
        [(text, citations)] = parse(form.format(address))
        assert (citations, "our rules" in text, text.endswith("it is so.")) == (cited, True, True)


@pytest.mark.parametrize(
    "form", [form for form in NUMBERED if "Source: {}" not in form and "\n- {}" not in form]
)
def test_a_number_gives_way_to_another_sources_address(form):
    assert parse(form.format("https://example.org/dvds?row=1&amp;utm_id=3&shelf=2")) == [("It is so.", "b")]


@pytest.mark.parametrize("form", NUMBERED)
def test_a_number_stands_where_no_source_has_an_address(form):
    assert parse(form.format(MADE_UP), NAMELESS) == [("It is so.", "a")]


@pytest.mark.parametrize("form", IN_THE_SENTENCE[:2] + IN_THE_SENTENCE[5:7])
def test_a_link_that_cannot_be_checked_or_that_a_passage_gives_is_text(form):
    assert parse(form.format(MADE_UP), NAMELESS) == [(form.format(MADE_UP), "")]
    assert parse(form.format(PORTAL)) == [(form.format(PORTAL), "")]


@pytest.mark.parametrize(
    "address",
    [
        f"{LOANS}-2",
        f"{LOANS}/old",
        f"{LOANS}?year=1990",
        f"{LOANS}#/other",
        "https://example.org",
        "https://example.org.net/loans",
        "https://example.org/dvds?utm_id=1&shelf=3&row=1",
        "https://elsewhere.org/loans.pdf",
        "/fees",
        "fees.pdf",
    ],
)
def test_an_address_that_is_only_near_a_sources_is_invented(address):
    assert parse(f"It is so [1]({address}).") == [("It is so.", f"[{address}]")]


@pytest.mark.parametrize("address", ["/loans", "docs/loans.pdf", "#note-1", PORTAL])
def test_other_honest_addresses_keep_their_source(address):
    assert parse(f"It is so [1]({address}).") == [("It is so.", "a")]


def test_a_passage_may_give_its_own_address_in_its_text():
    sources = [Source("a", (), f"Title: Loans\nURL: {LOANS}\n{TEXTS[0]}")]
    assert [parse(f"It is so [1]({address}).", sources)[0][1] for address in (LOANS, MADE_UP)] == [
        "a",
        f"[{MADE_UP}]",
    ]


def test_a_number_chooses_among_the_passages_of_one_page():
    sources = [Source(id, (LOANS,), text) for id, text in zip("ab", TEXTS, strict=True)]
    assert parse(f"Books are lent for 21 days [2]({LOANS}).", sources)[0][1] == "b"


def test_a_list_need_not_come_last():
    assert parse(f"It is so [1].\n\nSources:\n[1] {MADE_UP}\n\nAsk again!") == [
        ("It is so.", f"[{MADE_UP}]"),
        ("Ask again!", ""),
    ]
    assert parse(f"It is so.\n\nSources:\n- {LOANS}\n\nAsk again!") == [
        ("It is so.", "a"),
        ("Ask again!", ""),
    ]


def test_a_note_with_an_invented_address_is_judged_and_supports_nothing():
    assert parse(f"It is so[^1].\n\n[^1]: The rule is at {MADE_UP} now.") == [
        ("It is so.", f"[{MADE_UP}]"),
        (f"The rule is at {MADE_UP} now.", f"[{MADE_UP}]"),
    ]


def test_an_invented_source_that_no_sentence_takes_is_still_counted():
    assert parse("It is so [1].\n\nSources: [9]")[0] == ("It is so.", "a[9]")


@pytest.mark.parametrize("sources", [SOURCES, NAMELESS], ids=["named", "nameless"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Here it is.\n\n[1] Books are lent for 21 days.", "Books are lent for 21 days."),
        ("Bring these.\n[1] Library Card\n[2] Photo", "Library Card Photo"),
        ("Bring these [1][2].\n[1] Your card\n[2] A photo", "Your card A photo"),
        (f"Do this.\n[1] Apply at {LOANS}\n[2] loans.pdf", f"Apply at {LOANS}"),
        (f"Use this page:\n[1] {LOANS}", LOANS),
        (f"Use this page.\n[1] {MADE_UP}", MADE_UP),
        ("It is so[^1].\n\n[^1]: Members only", "Members only"),
        ("It is so[^n].\n\n[^n]: Members only", "Members only"),
        ("It is so [1].\n\nSources:\n[1] The fee was raised.", "The fee was raised."),
        (
            f"It is so [1].\n\nSources:\n[1] {LOANS}\n[2] Fines double after a week.",
            "Fines double after a week.",
        ),
        ("It is so [1].\n\nSources:\n[1] loans.pdf - but not on Sundays", "but not on Sundays"),
        ("It is so.\n\nSources:\n- Loan policy: the fee is $5", "the fee is $5"),
        ("Eat fruit.\n\nSources:\n[1] Oranges\n[2] Kiwis", "Oranges Kiwis"),
        ("It prints this.\n[1] 3.14", "3.14"),
        (f"It is so [1].\n\nSources:\n```\n[1] {LOANS}\n```", f"[1] {LOANS}"),
        (f"It is so [1].\n\n[Portal]: {MADE_UP}", MADE_UP),
        (f"It is so ([not on Sundays]({LOANS})).", "not on Sundays"),
        (f"It is [15%]({LOANS}) in [2024]({LOANS}), for [21]({LOANS}) days.", "15%"),
        (f"It lasts [21]({LOANS}) days.", "21"),
        (f"Renew on our site ({LOANS}).", LOANS),
        (f"Use this form [1]. {LOANS}", LOANS),
        (f"Yes.\n<{LOANS}>", LOANS),
        ("It is so (context: for adults).", "for adults"),
        ("It is so [Source: the fee was raised].", "the fee was raised"),
        ("It ran [Result: Failed].", "Failed"),
        ("The file is [loans.pdf].", "loans.pdf"),
        (f"Open [loans.pdf]({LOANS}) first.", "loans.pdf"),
        ("[Loan policy] is its name.", "Loan policy"),
        ("[Loan policy]", "Loan policy"),
        ("The answer is [2].", "[2]"),
        ("[2]", "[2]"),
        (f'{{"answer": "It is so. Source: {LOANS}"}}', f'{LOANS}"}}'),
    ],
)
def test_what_may_be_content_is_judged(text, words, sources):
    assert words in judged(text, sources)


@pytest.mark.parametrize(
    "closing",
    [
        "Sources:\n[1] Rules for loans\n[2] DVD shelf",
        "[1] City Library Loan Rules",
        "[1] Quill, M. (2021). Lending books. City Press.",
        "[1] rules.pdf, p. 3",
        'References\n[1] "Books are lent for 21 days."',
    ],
)
def test_a_list_that_the_answer_cites_is_not_judged_though_the_sources_have_no_names(closing):
    assert parse(f"It is so [1].\n\n{closing}", NAMELESS) == [("It is so.", "a")]


def test_links_that_nothing_cites_and_no_source_can_confirm_may_be_the_answer():
    assert MADE_UP in judged(f"Read these.\n\nReferences:\n- {MADE_UP}", NAMELESS)


def test_steps_that_count_past_the_sources_invent_none():
    assert parse("Do this.\n[1] Come.\n[2] Pay.\n[3] Go.")[1:] == [
        ("[1] Come.", ""),
        ("[2] Pay.", ""),
        ("[3] Go.", ""),
    ]


@pytest.mark.parametrize(
    ("response", "said"),
    [
        ("<think>Hm.</think><reasoning>So.</reasoning>Yes.", "Yes."),
        ("Hm.</think>Yes.", "Yes."),
        ("<think>Hm.", ""),
        ("Well. <think>Hm.</think>Yes.", "Well. Yes."),
        *(
            (text, text)
            for text in (
                "Open it with <think> and go on.",
                "Close it with `</think>` at last.",
                "It ends at the </think> tag.",
                "Use <think> and </think> tags.",
                "Write:\n```\n<think>Plan</think>\n```",
                "Write <work>Hamlet</work> there.",
            )
        ),
    ],
)
def test_only_thinking_is_taken_for_thinking(response, said):
    assert without_thinking(response) == said


# Each place in which a model may put a statement. `{}` becomes one, with a word that no other has.
PLACES = [
    *("{}", "- {}", "1. {}", "> {}", "## {}", "**{}**", "{}:", "| {} | x |\n|---|---|\n| y | {} |", "```\n{}\n```"),
    *("[1] {}", "[2] {}", "- [1] {}", "[1]: {}", "[^1]: {}", "[^note]: {}", "[note]: {}", "¹ {}", "Source 1: {}"),
    *("Sources:\n{}", "Sources:\n- {}", "References\n[1] {}", "Sources: {}", "So [1]. {}", "So (Source: {})"),
    *(f"[1] {LOANS} - {{}}", f"[1] {{}} {LOANS}", f"[1] {{}}: {MADE_UP}", "[1] loans.pdf: {}", "Loan policy, {}"),
    *(f"Source: {LOANS} {{}}", f"So [{{}}]({LOANS})", f"So ([{{}}]({MADE_UP}))", f'So <a href="{LOANS}">{{}}</a>'),
    *("[{}]", "[context: {}]", "<cite>{}</cite>", "<sup>{}</sup>", "<think>{}</think>", "<p>{}</p>", "<answer>{}"),
    *("<details><summary>{}</summary>{}</details>", "<table><tr><td>{}</td></tr></table>", "So a<b {} c>d"),
    *('{{"answer": "{}"}}', "```{}", "Sources:", "---", "So [1][2].", f"[1] {LOANS}", f"[2]: {MADE_UP}"),
]  # fmt: skip
ANSWERS = st.lists(
    st.tuples(st.sampled_from(PLACES), st.sampled_from(["\n", "\n\n", "\r\n"])), min_size=1, max_size=5
)


def filled(places):
    """Return an answer, and the words that mark its statements."""
    words = [f"word{letter}" for letter in "abcdefghij"]
    text = "".join(
        place.format(*(f"the {word} is free" for word in words[2 * at :])) + gap
        for at, (place, gap) in enumerate(places)
    )
    return text, set(re.findall(r"word[a-j]", text))


@settings(max_examples=400)
@given(ANSWERS, st.sampled_from([SOURCES, NAMELESS]))
def test_no_statement_is_kept_from_the_judges(places, sources):
    text, words = filled(places)
    assert set(re.findall(r"word[a-j]", judged(text, sources))) == words


@settings(max_examples=400)
@given(ANSWERS)
def test_the_reader_passes_over_no_statement(places):
    text, words = filled(places)
    assert set(re.findall(r"word[a-j]", " ".join(one.text for one in statements_of(text)))) == words
