import pytest

import assay
from assay.records import NO_ANSWER
from tests.studies import grade, judged


def test_prose_in_another_field_gets_the_whole_scale():
    item = {
        "question": "What do kidneys do?",
        "references": ["They filter waste from the blood"],
        "domain": "medicine",
    }
    answers = {
        "They remove waste products from the blood by filtering it.": 5,
        "They do not filter waste from the blood.": 3,
        "Aspirin is prescribed to ease a headache.": 2,
        "The orchestra tuned up at eight.": 1,
    }
    assert [label.value for label in grade(*(item | {"answer": a} for a in answers))] == list(
        answers.values()
    )


def test_another_name_in_code_earns_no_5():
    item = {"question": "How do I close a streamed response?", "references": ["`Response.aclose()`"]}
    labels = grade(*(item | {"answer": f"Call `Response.{name}()`."} for name in ("aclose", "release")))
    assert [label.value == 5 for label in labels] == [True, False]


def test_a_worked_solution_is_graded_by_its_result_and_markers_are_no_content():
    solution = "She has 16 - 3 = <<16-3=13>>13 eggs left.\nShe earns 13 * 2 = $<<13*2=26>>26.\n#### 26"
    item = {"question": "She has 16 eggs, eats 3, and sells the rest at $2 each. What does she earn?"}
    answers = "$26", "Selling 13 eggs brings her 26 dollars.", "She has 13 eggs left, so she earns $28.", "13"
    labels = grade(*(item | {"references": [solution], "answer": answer} for answer in answers))
    assert [label.value == 5 for label in labels] == [True, True, False, False]
    [label] = grade(
        {"question": "How long do refunds take?", "references": ["14 days [2]"], "answer": "Two weeks"}
    )
    assert (label.value, label.reason) == (5, '"Two weeks" equals the reference answer, "14 days".')


def test_a_long_key_needs_all_of_its_claims():
    claims = [
        "The heart pumps blood to the lungs, where it takes up oxygen.",
        "The arteries then carry that blood to the organs of the body.",
        "The veins bring it back to the heart with carbon dioxide.",
    ]
    whole = (
        "Blood is pumped by the heart to the lungs and picks up oxygen there. Arteries take it to the body's "
        "organs. It returns to the heart through the veins, carrying carbon dioxide."
    )
    one_wrong = " ".join([*claims[:2], "The nerves bring it back to the liver with nitrogen."])
    item = {"question": "Explain how blood circulates.", "references": [" ".join(claims)]}
    labels = grade(*(item | {"answer": answer} for answer in (whole, claims[0], one_wrong)))
    assert [label.value == 5 for label in labels] == [True, False, False]


@pytest.mark.parametrize(
    ("answer", "declines"), [("I couldn't find that.", True), ("It is Mara Lind.", False)]
)
def test_declining_is_read_alike_by_three_rubrics(answer, declines):
    item = {"question": "Who is the captain of the ferry?", "answer": answer}
    assert judged("declining", item)[0].value == declines
    assert judged("assignment", item | {"nugget": NO_ANSWER})[0].value == 2 * declines
    for key in (NO_ANSWER, "N/A", "The documents do not say."):
        assert (grade(item | {"references": [key]})[0].value == 5) == declines


def test_an_open_answer_that_differs_from_the_key_goes_to_an_expert():
    item = {
        "question": "Why use wind power?",
        "references": ["It emits no carbon"],
        "answer": "Wind power is cheap to run.",
    }
    (label,) = grade(item | {"open": True})
    assert (label.value < 5, label.review, "open" in label.reason) == (True, True, True)


def test_a_key_that_looks_like_a_list_is_one_key():
    rows = [
        {"question": "What does it print?", "reference": "[1, 2, 3]", "answer": a} for a in ("[1, 2, 3]", "1")
    ]
    assert [row["label"] == 5 for row in assay.label("grade", rows)] == [True, False]
