import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.records import NO_ANSWER, Nugget, Passage
from assay.steps.nuggets import extractive
from assay.steps.nuggets.broad import MAX_NUGGETS
from assay.steps.nuggets.extractive import settings
from assay.steps.nuggets.facts import facts_in
from assay.steps.nuggets.statements import statements
from assay.text.terms import words
from tests.studies import answer, rows, small_study

QUESTION = "Why do leaves change colour in autumn?"
LEAVES = [
    "Chlorophyll breaks down in the leaves as days shorten. The gift shop opens at nine on Sundays.",
    "Shorter days make the green chlorophyll break down. Carotenoid pigments turn the leaves yellow.",
    "Trees stop making chlorophyll when days get shorter. Anthocyanins give maples a deep red colour.",
]


def draft(*arguments, **options):
    return extractive.draft(*arguments, **options).nuggets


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
        "Farmers could set aside rough fields in which young owls may learn to hunt the voles that live there.",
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
        "By planting hedges, leaving rough grass, putting up nest boxes.",
        "Ada Finch, who ringed more than 900 barn owls in Norfolk.",
        "The commonest prey species of the barn owl are",
    ],
)
def test_what_cannot_stand_alone_is_dropped(text):
    assert statements(text) == []


@given(st.lists(st.text() | st.sampled_from(["owls are ", "big birds", ", and ", "; ", "(", ". ", "\n"])))
def test_any_text_gives_tidy_statements(pieces):
    assert all(text == " ".join(text.split()) != "" for text in statements("".join(pieces)))


def test_the_agreed_fact_is_vital_and_the_stray_one_is_left_out():
    nuggets = draft(QUESTION, relevant(*LEAVES))
    assert "chlorophyll" in " ".join(nugget.text for nugget in nuggets if nugget.vital).lower()
    assert "gift shop" not in " ".join(texts_of(nuggets))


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
    question = "Explain the colours of leaves in autumn."
    assert draft(question, [(red, 3), (yellow, 1)], has_answer=True)[0].passages == ("a",)
    assert draft(question, [(red, 1), (yellow, 3)], has_answer=True)[0].passages == ("b",)


def test_a_statement_that_only_restates_the_question_is_left_out():
    nuggets = draft(QUESTION, relevant(*LEAVES, "The leaves change colour in autumn."))
    assert "The leaves change colour in autumn" not in texts_of(nuggets)


def test_two_wordings_of_a_fact_are_one_nugget_with_both_sources():
    passages = relevant("The bridge was opened to traffic in 1932.", "In 1932, the bridge opened to traffic.")
    [nugget] = draft("When did the bridge open?", passages)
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
    assert sorted(nugget.passages for nugget in draft("How many lanes does the bridge carry?", passages)) == [
        ("p0",),
        ("p1",),
    ]


def test_given_nuggets_stay_first_and_are_not_repeated():
    start = [Nugget("Leaves are turned yellow by carotenoid pigments", False, ("elsewhere",))]
    nuggets = draft(QUESTION, relevant(*LEAVES), start)
    assert nuggets[0] == start[0]
    added = " ".join(texts_of(nuggets[1:]))
    assert "chlorophyll" in added
    assert "Carotenoid" not in added


def test_a_list_is_capped_but_given_nuggets_are_never_cut():
    passages = relevant(*(f"Station {number} recorded {number + 40} rainy days." for number in range(30)))
    question = "Summarise the rainy days that the stations recorded."
    nuggets = draft(question, passages)
    assert len(nuggets) == MAX_NUGGETS
    start = [*nuggets, Nugget("Rain is rare in July", True)]
    assert draft(question, passages, start) == start


@pytest.mark.parametrize("text", ["", " \n", "?!", "\x00\ud800", "word " * 5000, "(" * 5000, "秋天的叶子。"])
def test_nothing_to_state_is_no_answer(text):
    assert draft(QUESTION, relevant(text)) == [Nugget(NO_ANSWER, True)]


PLANS = """# Boat hire

| Boat | Price per hour | Seats | Motor |
|---|---|---|---|
| Canoe | £14 | 2 | No |
| Skiff | £31 | 5 | Yes |

| Wind speed | Refund |
|---|---|
| Under 15 km/h | 0% |
| 15 to 30 km/h | 40% |
| Over 30 km/h | 100% |

## What to bring

- Sun hat
- Dry clothes
- Drinking water

## Booking

Boats are cleaned every morning and are inspected every 8 weeks. Dogs are not allowed on board. Book with:

```sh
boats book --day sunday
```
"""


@pytest.mark.parametrize(
    ("question", "holds", "lacks"),
    [
        ("How much does the skiff cost?", "£31", "£14"),
        ("How many seats does a canoe have?", "2", "5"),
        ("Which boat has a motor?", "Skiff", "Canoe"),
        ("What refund do I get at a wind speed of 22 km/h?", "40%", "100%"),
        ("What refund do I get at a wind speed of 45 km/h?", "100%", "40%"),
        ("How often are boats inspected?", "8 weeks", "morning"),
        ("Can I bring my dog on board?", "not allowed", "hat"),
        ("Which command books a boat?", "boats book", "Dogs"),
    ],
)
def test_a_question_with_one_answer_gets_that_answer(question, holds, lacks):
    vital = [nugget.text for nugget in draft(question, relevant(PLANS)) if nugget.vital]
    assert len(vital) <= 2
    assert holds in vital[0]
    assert lacks not in vital[0]


def test_short_bullets_are_nuggets_under_their_heading():
    vital = [nugget.text for nugget in draft("What should I bring?", relevant(PLANS)) if nugget.vital]
    assert {f"What to bring: {thing}" for thing in ("Sun hat", "Dry clothes", "Drinking water")} <= set(vital)


def test_two_questions_in_one_get_both_answers():
    nuggets = draft(
        "How much is the canoe per hour, and how many seats does the skiff have?", relevant(PLANS)
    )
    assert [(nugget.text.split()[-1], nugget.vital) for nugget in nuggets] == [("£14", True), ("5", True)]


@pytest.mark.parametrize(
    "question", ["Who owns the boat hire?", "What is the phone number?", "How do I get there by bus?"]
)
def test_what_the_passages_do_not_answer_gets_no_list_unless_the_user_says_they_do(question):
    assert texts_of(draft(question, relevant(PLANS))) == [NO_ANSWER]
    assert NO_ANSWER not in texts_of(draft(question, relevant(PLANS), has_answer=True))


def test_a_reply_in_a_list_of_faqs_keeps_its_question():
    faqs = (
        "**I lost my ticket. What now?**\nTell the crew. A replacement costs £2.\n\nThe pier is open daily."
    )
    assert [fact.alone for fact in facts_in(faqs)][-2:] == [
        "I lost my ticket. What now? A replacement costs £2",
        "The pier is open daily",
    ]


def test_a_record_gives_nuggets():
    record = '{"model": "Tern 3 tent", "weight_kg": 2.4, "sleeps": 3, "colour": "olive"}'
    assert "2.4" in draft("What is the weight of the Tern 3 tent?", relevant(record))[0].text


@given(
    st.lists(
        st.text()
        | st.sampled_from(["| a | b |\n|---|---|\n", "| 1 to 5 | x |\n", "- ", "# ", "?\n", '{"a": 1}'])
    ),
    st.text(),
)
def test_any_text_gives_facts_with_words(pieces, question):
    assert all(words(fact.alone) for fact in facts_in("".join(pieces), question + " 3"))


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
