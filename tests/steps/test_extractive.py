import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.records import Nugget, Passage
from assay.steps.nuggets.extractive import MAX_NUGGETS, draft, settings
from assay.steps.nuggets.statements import statements
from tests.studies import answer, rows, small_study

QUESTION = "Why do leaves change colour in autumn?"
LEAVES = [
    "Chlorophyll breaks down in the leaves as days shorten. The gift shop opens at nine on Sundays.",
    "Shorter days make the green chlorophyll break down. Carotenoid pigments turn the leaves yellow.",
    "Trees stop making chlorophyll when days get shorter. Anthocyanins give maples a deep red colour.",
]


def relevant(*texts, label=3):
    return [(Passage(f"p{number}", text), label) for number, text in enumerate(texts)]


def texts_of(nuggets):
    return [nugget.text for nugget in nuggets]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("However, owls hunt mice at night.", ["Owls hunt mice at night"]),
        ("In general, owls hunt mice at night.", ["Owls hunt mice at night"]),
        ("According to one survey, owls hunt mice at night.", ["Owls hunt mice at night"]),
        ("A recent study found that owls hunt mice at night.", ["Owls hunt mice at night"]),
        ("Barn owls (Tyto alba) nest in old barns [3].", ["Barn owls nest in old barns"]),
        ("Barn owls — pale, quiet birds — nest in old barns.", ["Barn owls nest in old barns"]),
        ("Diet\nBarn owls swallow small\nprey whole.", ["Barn owls swallow small prey whole"]),
        ("Barn owls have soft feathers, which muffle the wingbeat.", ["Barn owls have soft feathers"]),
        (
            "Owls are active at night, but most hawks are active by day.",
            ["Owls are active at night", "Most hawks are active by day"],
        ),
        ("pH falls as carbon dioxide dissolves.", ["pH falls as carbon dioxide dissolves"]),
    ],
)
def test_sentences_are_cut_down_to_statements(text, expected):
    assert statements(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Owls are fond of mice, voles, and small birds.",
        "If the winter is harsh, many young owls starve.",
        "No study has shown that owls attack sheep.",
        "Owls are not rare birds because farmers poison the mice in many old barns.",
        "Italy, France and Spain are home to many owls.",
        "In 2019, volunteers reported that 300 nests failed.",
        "In 2019, volunteers counted 1,200 barn owls.",
    ],
)
def test_no_cut_changes_the_meaning(text):
    assert statements(text) == [text.removesuffix(".")]


@pytest.mark.parametrize(
    "text",
    [
        "They hunt mice at night.",
        "In winter, it hunts mice by day.",
        "Below is what the warden said about owls.",
        "Farmers welcome these useful birds.",
        "Owls raised in small cages may not.",
        "An owl that hunts by day is called a ______.",
        "Do owls hunt mice at night?",
        "Click the button to download the owl guide.",
        "Ten Amazing Facts About Barn Owls",
        "Home | Birds | Owls are our favourite birds.",
        "The commonest prey species of the barn owl are",
    ],
)
def test_what_cannot_stand_alone_is_dropped(text):
    assert statements(text) == []


@given(st.lists(st.text() | st.sampled_from(["owls are ", "big birds", ", and ", "; ", "(", ". ", "\n"])))
def test_any_text_gives_tidy_statements(pieces):
    assert all(text == " ".join(text.split()) != "" for text in statements("".join(pieces)))


def test_the_agreed_fact_comes_first_and_the_stray_one_is_left_out():
    nuggets = draft(QUESTION, relevant(*LEAVES))
    assert "chlorophyll" in nuggets[0].text.lower()
    assert "gift shop" not in " ".join(texts_of(nuggets))
    assert nuggets[0].vital
    assert not nuggets[-1].vital


def test_the_order_of_passages_makes_no_difference():
    passages = relevant(*LEAVES)
    assert draft(QUESTION, passages) == draft(QUESTION, passages[::-1])


def test_copies_of_a_passage_are_not_agreement():
    copied = "Frost can dull the colour of autumn leaves."
    once = draft(QUESTION, relevant(*LEAVES, copied))
    often = draft(QUESTION, relevant(*LEAVES, *[copied] * 6))
    assert texts_of(often) == texts_of(once)


def test_a_better_label_lifts_a_statement():
    red, yellow = (
        Passage("a", "Some pigments turn leaves red."),
        Passage("b", "Dry weather turns leaves brown."),
    )
    assert draft(QUESTION, [(red, 3), (yellow, 1)])[0].passages == ("a",)
    assert draft(QUESTION, [(red, 1), (yellow, 3)])[0].passages == ("b",)


def test_a_statement_that_only_restates_the_question_is_left_out():
    nuggets = draft(QUESTION, relevant(*LEAVES, "The leaves change colour in autumn."))
    assert "The leaves change colour in autumn" not in texts_of(nuggets)


def test_two_wordings_of_a_fact_are_one_nugget_with_both_sources():
    passages = relevant("The bridge was opened to traffic in 1932.", "In 1932, the bridge opened to traffic.")
    [nugget] = draft("How old is the bridge?", passages)
    assert set(nugget.passages) == {"p0", "p1"}
    assert nugget.vital


@pytest.mark.parametrize(
    "other",
    [
        "The old harbour bridge carries 6 lanes of road traffic.",
        "The old harbour bridge carries six lanes of road traffic.",
        "The old harbour bridge never carries 8 lanes of road traffic.",
    ],
)
def test_a_number_or_a_negation_keeps_statements_apart(other):
    passages = relevant("The old harbour bridge carries 8 lanes of road traffic.", other)
    assert sorted(nugget.passages for nugget in draft("How big is the bridge?", passages)) == [
        ("p0",),
        ("p1",),
    ]


def test_given_nuggets_stay_first_and_are_not_repeated():
    start = [Nugget("Leaves are turned yellow by carotenoid pigments", False, ("elsewhere",))]
    nuggets = draft(QUESTION, relevant(*LEAVES), start)
    assert nuggets[0] == start[0]
    added = " ".join(texts_of(nuggets[1:]))
    assert "Anthocyanins" in added
    assert "Carotenoid" not in added


def test_a_list_is_capped_but_given_nuggets_are_never_cut():
    passages = relevant(*(f"Station {number} recorded {number + 40} rainy days." for number in range(30)))
    nuggets = draft("How often does it rain?", passages)
    assert len(nuggets) == MAX_NUGGETS
    assert [nugget.vital for nugget in nuggets] == [True] * 12 + [False] * 8
    start = [*nuggets, Nugget("Rain is rare in July", True)]
    assert draft("How often does it rain?", passages, start) == start


@pytest.mark.parametrize("text", ["", " \n", "?!", "\x00\ud800", "word " * 5000, "(" * 5000, "秋天的叶子。"])
def test_nothing_to_state_gives_no_nuggets(text):
    assert draft(QUESTION, relevant(text)) == []


def test_settings_are_json_and_load_no_model():
    code = (
        "import json, sys; from assay.steps.nuggets.extractive import settings;"
        "print(json.dumps(settings())); sys.exit('onnxruntime' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert json.loads(printed) == settings()


def test_a_passage_with_no_text_is_known_by_what_two_runs_say_of_it():
    both, one = "Bees make propolis from tree resin.", "Bees make silk in their winter nests."
    study = small_study(
        answers=[
            answer("a", "u", ("Bees make honey from nectar.", "bee"), (both, "lost"), (one, "gone")),
            answer("b", "u", ("Bees produce propolis out of tree resin.", "lost")),
        ],
        nuggets=None,
    )
    study.nuggetize("local:fast")
    (listed,) = rows(study.export("nuggets"))
    assert {source for nugget in listed["nuggets"] for source in nugget["sources"]} == {"bee", "lost"}
