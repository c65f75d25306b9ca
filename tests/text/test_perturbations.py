from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.parsing import statements_in
from assay.text.perturbations import keeps_values, planted_errors, with_courtesies, with_other_markdown
from assay.text.science.quantities import numbers
from assay.text.terms import words

SEEDS = st.integers(0, 10**6)


def against_key(answer, key, passage="", question="What is it?", seed=0):
    return planted_errors(answer, question, [key], [passage], Random(seed), is_reference=True)


def against_passage(answer, passage, question="What is it?", seed=0):
    return planted_errors(answer, question, [passage], [passage], Random(seed), is_reference=False)


def test_each_kind_of_error_is_planted():
    answer = "The fee is £35. Send form HC-2 to Customer Relations."
    passage = "The excess is £150. Use TC-1 for travel. Call the Assistance Centre."
    assert against_key(answer, "£35, with HC-2 to Customer Relations", passage) == {
        "another figure": answer.replace("£35", "£150"),
        "another identifier": answer.replace("HC-2", "TC-1"),
        "another name": answer.replace("Customer Relations", "Assistance Centre"),
        "denial": answer.replace(" is ", " is not "),
        "sentence dropped": "Send form HC-2 to Customer Relations.",
    }


def test_an_omission_is_no_error_against_passages():
    text = "The fee is £35. It covers postage."
    assert set(against_passage(text, f"{text} The excess is £150.")) == {"another figure", "denial"}


@given(st.lists(st.integers(1, 5000), min_size=3, max_size=8), SEEDS)
def test_a_swapped_figure_is_from_the_passage_and_new_to_the_answer_and_the_question(amounts, seed):
    right, beside, asked, *others = amounts
    answer = f"The fee is £{right:,}, and £{beside} for a child. So pay £{right}."
    passage = " ".join(f"One costs £{amount} and another £{amount:,}.00." for amount in amounts)
    changed = against_key(answer, f"£{right}", passage, f"Is it £{asked}?", seed).get("another figure")
    if changed:
        new = {number.value for number in numbers(changed)}
        assert right not in new and len(new - {beside}) == 1
        assert new - {beside} <= set(others) - {right, asked}


@pytest.mark.parametrize(
    ("answer", "passage"),
    [
        ("It takes 14 days.", "It takes 14 days, which is 2 weeks, or 14.0 days."),
        ("It weighs 3.14 kg.", "It weighs 3.14 kg, or more exactly 3.142 kg."),
        ("It takes 5 days, or ten days by post.", "It takes 5 days. By post it takes 10 days."),
        ("It drew more than 300 people.", "It drew more than 300 people. Its rival drew 200 people."),
        ("It retries on `ConnectError`.", "It retries on `ConnectError` or `ConnectTimeout`."),
        ("It went to Barack Obama.", "It went to Barack Obama. Later on Obama spoke."),
        ("Would you like the £35 plan?", "One plan costs £35. Another costs £50."),
        ("Steps:\n\n1. Pay it.\n2. Wait.", "1. Pay it.\n2. Wait.\n3. Pay again."),
        ("Try:\n\n```\nwait(5 s)\n```", "It waits 5 s. It gives up after 9 s."),
        ("Some swans are black.", "Some swans are black."),
        ("If it is broken, call.", "If it is broken, call."),
        ("It may cause harm.", "It may cause harm."),
    ],
)
def test_no_error_is_planted_that_might_be_true(answer, passage):
    assert against_passage(answer, passage) == {}


@pytest.mark.parametrize(
    ("answer", "key"),
    [
        ("It costs £35. So pay thirty-five pounds.", "£35"),
        ("No. Fences are excluded from storm cover.", "No, fences are excluded from storm cover."),
        ("Bees make honey. They store the honey.", "Bees make honey"),
        ("It costs £35.", "£35"),
    ],
)
def test_a_sentence_stays_if_the_rest_may_answer_or_there_is_no_rest(answer, key):
    assert "sentence dropped" not in against_key(answer, key)


def test_a_dropped_sentence_leaves_the_lines_as_they_were():
    changed = against_key("1. Call the police. You have 24 hours.\n2. Claim.", "24 hours")
    assert changed["sentence dropped"] == "1. Call the police.\n2. Claim."


def test_an_answer_that_still_gives_another_key_is_no_error():
    keys = ["Bombay", "Mumbai"]
    assert not planted_errors(
        "Ships call at Bombay, now Mumbai.", "Where?", keys, ["in Delhi"], Random(0), is_reference=True
    )


PIECES = [
    "The fee is £35.",
    "**Pay** now!",
    "\n\n- An item\n",
    "Use `f(**a, **b)`.",
    "2**3 is 8.",
    "\n\n# Fees\n\n",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=5))
def test_harmless_changes_keep_every_statement(pieces):
    def said(text):
        return [words(statement.text) for statement in statements_in(text)]

    text = " ".join([*pieces, "It is due."]).strip()
    marked = with_other_markdown(text)
    assert marked != text and said(marked) == said(text)
    assert [marked.count(code) == text.count(code) for code in ("f(**a, **b)", "2**3")] == [True, True]
    assert said(with_courtesies(text))[1:-2] == said(text)


@given(st.text("aA1 .,£`*|\n-is", max_size=60), st.text("aA1 .,£`*|\n-is", max_size=60), SEEDS)
def test_any_text_is_changed_the_same_way_by_the_same_seed(answer, key, seed):
    answer = f"It is {answer}"
    errors = against_key(answer, key, f"It is £7 or 9 by Bob. {key}", seed=seed)
    assert errors == against_key(answer, key, f"It is £7 or 9 by Bob. {key}", seed=seed)
    assert answer not in errors.values()


def test_a_paraphrase_must_keep_the_values():
    text = "Send HC-2 to Customer Relations within 5 days."
    assert keeps_values(text, "You have five days to get HC-2 to Customer Relations.")
    for old, new in ("5", "6"), ("HC-2", "it"), ("Customer", "Public"), ("days", "days, with £9"):
        assert not keeps_values(text, text.replace(old, new))
