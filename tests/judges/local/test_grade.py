import json

import pytest

from tests.studies import grade


def test_the_shared_cases(shared):
    cases = [json.loads(line) for line in (shared / "cases/grades.jsonl").read_text().splitlines()]
    cases = [case for case in cases if case["answer"]]
    labels = grade(*cases)
    pairs = [(case["gold"], label.value) for case, label in zip(cases, labels, strict=True)]
    assert sum(gold == label for gold, label in pairs) >= 0.95 * len(pairs)
    assert not [gold for gold, label in pairs if label == 5 != gold]
    assert all(label.reason.endswith(".") and "\n" not in label.reason for label in labels)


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


@pytest.mark.parametrize(
    ("question", "key", "answer"),
    [
        (
            "If you add salt to water, what happens to its boiling point?",
            "It would rise",
            "it would be dissolved",
        ),
        ("Is the reaction exothermic or endothermic?", "Endothermic", "exothermic"),
        (
            "Is the reaction exothermic or endothermic?",
            "Endothermic",
            "Yes, it is exothermic or endothermic.",
        ),
    ],
)
def test_a_plausible_answer_is_not_the_key(question, key, answer):
    assert (
        grade({"question": question, "references": [key], "answer": answer, "domain": "physics"})[0].value
        == 3
    )


def test_an_answer_that_is_only_near_the_key_goes_to_an_expert():
    item = {"question": "What happens in beta decay?", "references": ["A neutron becomes a proton"]}
    answers = ["A neutron decays.", "Neutrons change.", "The nucleus loses a neutron.", "A proton appears."]
    labels = grade(*(item | {"answer": answer, "domain": "physics"} for answer in answers))
    assert all(label.value < 5 or label.review for label in labels)


def test_a_term_that_is_spelled_nearly_as_the_key_gets_no_unmarked_5():
    item = {
        "question": "What are nuclides with equal numbers of neutrons called?",
        "references": ["Isotones"],
    }
    labels = grade(*(item | {"answer": f"They are called {term}."} for term in ("isotopes", "isotones")))
    assert [label.value == 5 and not label.review for label in labels] == [False, True]


@pytest.mark.parametrize(
    "key",
    [
        "The pressure falls by half, e.g. from 2 bar to 1 bar.",
        "The pressure falls by half (for example from 2.4 bar to 1.2 bar)",
    ],
)
def test_an_answer_need_not_repeat_the_keys_example(key):
    item = {"question": "What happens to the pressure if the volume doubles?", "references": [key]}
    answers = "The pressure falls by half.", "The pressure doubles."
    assert [label.value == 5 for label in grade(*(item | {"answer": one} for one in answers))] == [
        True,
        False,
    ]


def test_an_open_answer_that_differs_from_the_key_goes_to_an_expert():
    item = {
        "question": "Why use wind power?",
        "references": ["It emits no carbon"],
        "answer": "Wind power is cheap to run.",
    }
    (label,) = grade(item | {"open": True})
    assert (label.value < 5, label.review, "open" in label.reason) == (True, True, True)
