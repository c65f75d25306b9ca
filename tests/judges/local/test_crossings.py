"""Texts that hold every word of a false claim, each beside a true one. All are model-written."""

import pytest

from tests.studies import grade, judged

CROSSED = [
    (
        "| Cabin | Berths | Deposit |\n|---|---|---|\n| Heron | 2 | $90 |\n| Osprey | 6 | $240 |",
        "The **Osprey** cabin has 6 berths.",
        "The **Heron** cabin has 6 berths.",
    ),
    (
        "### Linux\n- Default shell: bash\n\n### macOS\n- Default shell: zsh",
        "On macOS the default shell is zsh.",
        "On Linux the default shell is zsh.",
    ),
    (
        '[{"ferry": "Astrid", "cars": 40}, {"ferry": "Solveig", "cars": 115}]',
        "The Solveig takes 115 cars.",
        "The Astrid takes 115 cars.",
    ),
    (
        "Cyclists cross the bridge for free. Motorists pay a toll of £3.",
        "Crossing is free for cyclists.",
        "Crossing is free for motorists.",
    ),
    (
        "Don't:\n- Store the battery in sunlight\n\nDo:\n- Keep it dry",
        "You should not store the battery in sunlight.",
        "You should store the battery in sunlight.",
    ),
    ("Sales rose by 20% to $6 million.", "Sales rose to $6 million.", "Sales rose by $6 million."),
]


@pytest.mark.parametrize(("text", "true", "false"), CROSSED)
def test_a_value_counts_only_for_what_it_belongs_to(text, true, false):
    supports = judged("support", *({"sentence": claim, "passage": text} for claim in (true, false)))
    assert [label.value == 2 for label in supports] == [True, False]
    flags = judged("hallucination", *({"answer": claim, "passages": [text]} for claim in (true, false)))
    assert [label.value for label in flags] == [0, 1]


@pytest.mark.parametrize(
    ("question", "key", "other", "answer"),
    [
        ("What is PostgreSQL's default port?", "5432", "3306", "{} ({} is MySQL's)"),
        ("When did the war end?", "1945", "1939", "It began in {1} and ended in {0}."),
        ("What is the largest planet?", "Jupiter", "Saturn", "Sure! It is **{}**, followed by {}."),
        (
            "What is the lightest lepton?",
            "Neutrino",
            "muon",
            "The lightest is the {}. It is often seen with a {}.",
        ),
    ],
)
def test_a_key_that_is_named_in_another_role_earns_no_5(question, key, other, answer):
    answers = answer.format(key, other), answer.format(other, key)
    labels = grade(*({"question": question, "references": [key], "answer": one} for one in answers))
    assert [label.value == 5 for label in labels] == [True, False]


def test_an_item_that_is_named_only_to_be_left_out_is_missing():
    item = {"question": "Which countries are in the union?", "references": ["Norway, Sweden, Denmark"]}
    answers = "Norway, Sweden and Denmark are in it.", "Norway and Denmark are in it. Sweden left in 1523."
    assert [label.value for label in grade(*(item | {"answer": one} for one in answers))] == [5, 4]
