import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.judges.local import LocalJudge
from assay.records import NO_ANSWER, Nugget, Passage
from assay.steps.nuggets import extractive
from assay.steps.nuggets.extractive import MAX_NUGGETS, MAX_OKAY, MAX_VITAL, settings
from assay.steps.nuggets.facts import facts_in
from assay.text.terms import words

QUESTION = "Why do leaves change colour in autumn?"
LEAVES = [
    "Chlorophyll breaks down in the leaves as days shorten. The gift shop opens at nine on Sundays.",
    "Shorter days make the green chlorophyll break down. Carotenoid pigments turn the leaves yellow.",
    "Trees stop making chlorophyll when days get shorter. Anthocyanins give maples a deep red colour.",
]


def draft(*arguments, **options):
    return extractive.draft(LocalJudge().profile, *arguments, **options).nuggets


def relevant(*texts):
    return [Passage(f"p{number}", text) for number, text in enumerate(texts)]


def texts_of(nuggets):
    return [nugget.text for nugget in nuggets]


def test_what_bears_on_the_question_is_kept_and_a_stray_fact_is_left_out():
    nuggets = draft(QUESTION, relevant(*LEAVES))
    assert "chlorophyll" in " ".join(texts_of(nuggets)).lower()
    assert "gift shop" not in " ".join(texts_of(nuggets))


def test_the_order_of_passages_makes_no_difference():
    passages = relevant(*LEAVES)
    assert draft(QUESTION, passages) == draft(QUESTION, passages[::-1])


def test_copies_of_a_passage_are_not_agreement():
    copied = "Frost can dull the colour of autumn leaves."
    once = draft(QUESTION, relevant(*LEAVES, copied))
    often = draft(QUESTION, relevant(*LEAVES, *[copied] * 6))
    assert texts_of(often) == texts_of(once)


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
    assert "chlorophyll" in added.lower()
    assert "Carotenoid" not in added


def test_a_list_is_capped_but_given_nuggets_are_never_cut():
    passages = relevant(*(f"Station {number} recorded {number + 40} rainy days." for number in range(30)))
    question = "Summarise the rainy days that the stations recorded."
    nuggets = draft(question, passages)
    assert [nugget.vital for nugget in nuggets] == [True] * MAX_VITAL + [False] * MAX_OKAY
    start = [Nugget(f"Town {number} had no rain", True) for number in range(MAX_NUGGETS + 1)]
    assert draft(question, passages, start) == start


@pytest.mark.parametrize("text", ["", " \n", "?!", "\x00\ud800", "word " * 5000, "(" * 5000])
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
        ("How often are boats inspected?", "8 weeks", "Dogs"),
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


@pytest.mark.parametrize("question", ["What is the phone number?", "How do I get there by bus?"])
def test_what_the_passages_do_not_answer_gets_no_list_unless_the_user_says_they_do(question):
    assert texts_of(draft(question, relevant(PLANS))) == [NO_ANSWER]
    assert NO_ANSWER not in texts_of(draft(question, relevant(PLANS), has_answer=True))


def test_a_record_gives_nuggets():
    record = '{"model": "Tern 3 tent", "weight_kg": 2.4, "sleeps": 3, "colour": "olive"}'
    assert "2.4" in draft("What is the weight of the Tern 3 tent?", relevant(record))[0].text


@given(
    st.lists(
        st.text()
        | st.sampled_from(["| a | b |\n|---|---|\n", "| 1 to 5 | x |\n", "- ", "# ", "?\n", '{"a": 1}'])
    ),
)
def test_any_text_gives_facts_with_words(pieces):
    assert all(words(fact.alone) for fact in facts_in("".join(pieces)))


def test_settings_are_json_and_load_no_model():
    code = (
        "import json, sys; from assay.steps.nuggets.extractive import settings;"
        "from assay.judges.local import LocalJudge;"
        "print(json.dumps(settings(LocalJudge().profile))); sys.exit('onnxruntime' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert json.loads(printed) == settings(LocalJudge().profile)


def test_a_run_does_not_gain_by_supplying_a_nugget():
    passages = relevant("Adults pay £31 for the skiff.", "The harbour dues of £4 come on top of every hire.")
    question, total = "What does an adult pay for the skiff in all?", "An adult pays £35 in all for the skiff"

    def drafted(*answers):
        return texts_of(draft(question, passages, answers=answers))

    alone = drafted()
    assert drafted(f"{total}.") == drafted(f"{total}.", f"{total}.") == alone
    assert drafted(f"{total}.", "An adult pays £31 in all for the skiff.") == alone
    assert (
        drafted("An adult pays £50 in all for the skiff.", "In all, the skiff costs an adult £50.") == alone
    )
    assert any("£35" in text for text in drafted(f"{total}.", "In all, the skiff costs an adult £35."))


def test_a_nugget_is_cut_to_what_was_asked_and_never_to_a_part_that_was_not():
    whole, asked = "Logs are rotated every 4 hours and are kept for 90 days", "Logs are kept for 90 days"

    def vital(*answers):
        nuggets = draft("How long are logs kept?", relevant(f"{whole}."), answers=answers)
        return [nugget.text for nugget in nuggets if nugget.vital]

    assert vital(f"{asked}.", "Logs are kept for 30 days.") == [asked]
    assert vital("Logs are rotated every 4 hours.", "Logs are kept for 30 days.") == [whole]


def test_a_run_that_pastes_its_passages_carries_no_vote():
    text = "Day tickets are not refundable. Season tickets are refunded in full within 10 days of purchase."
    answers = [
        "No. Day tickets are not refundable.",
        "Season tickets are refunded in full within 10 days.",
        text,
    ]
    nuggets = draft("Can I get a refund on a day ticket?", relevant(text), answers=answers)
    assert [nugget.text for nugget in nuggets if nugget.vital] == ["Day tickets are not refundable"]


def test_brief_answers_keep_a_question_narrow_however_much_the_passages_say():
    passages = relevant(*(f"Station {number} recorded {number + 40} rainy days." for number in range(30)))
    answers = ["Station 7 recorded 47 rainy days.", "It had 47 rainy days."]
    nuggets = draft("How many rainy days did station 7 record?", passages, answers=answers)
    assert [nugget.text for nugget in nuggets if nugget.vital] == ["Station 7 recorded 47 rainy days"]


def test_an_answer_to_the_question_before_is_none_to_its_follow_up():
    passages = relevant(
        "The harbour bridge opened to traffic in 1932. It is 500 metres long, and has eight lanes. "
        "It is made of steel. Ferries pass under it. A park lies at its northern end."
    )
    history = ["User: When did the harbour bridge open?", "Assistant: In 1932."]
    assert texts_of(draft("How much is the toll for a lorry?", passages, history=history)) == [NO_ANSWER]
    assert "500 metres" in " ".join(texts_of(draft("How long is it?", passages, history=history)))
