"""An answer is graded by what it comes to. All of these are model-written."""

import pytest

from assay.text.conclusions import conclusion_of
from tests.studies import grade

GASES = "Which are noble gases?\nA. Neon\nB. Nitrogen\nC. Argon\nD. Chlorine"


@pytest.mark.parametrize(
    ("response", "stated"),
    [
        ("It could be 12.\n\n**Final answer:** 15", "15"),
        ("**Answer: Oslo**\n\nIt lies on a fjord.", "Oslo"),
        ("Answer: 3\n\nWait, I miscounted.\n\nAnswer: 4", "4"),
        (r"So $x = \boxed{\frac{1}{2}}$.", r"$\frac{1}{2}$"),
        (r"The roots are \boxed{2} and \boxed{3}.", "$2$, $3$"),
        ("First I add.\n<answer>\n42\n</answer>", "42"),
        ("She has 9 + 9 = 18.\n#### 18", "18"),
        ("Nobody knows the answer to that.", ""),
    ],
)
def test_the_last_mark_gives_the_conclusion(response, stated):
    assert conclusion_of(response).stated.rstrip(".") == stated


@pytest.mark.parametrize(
    ("question", "key", "right", "wrong"),
    [
        (
            "Which planet is the hottest?",
            "Venus",
            "Mercury is nearest the Sun, but has no air to hold heat.\n\n**Final answer:** Venus",
            "Venus has thick clouds, but is further from the Sun.\n\n**Final answer:** Mercury",
        ),
        (
            "What is the capital of Australia?",
            "Canberra",
            "Many people think it is Sydney, but that is wrong. The capital is Canberra.",
            "Many people think it is Canberra, but that is wrong. The capital is Sydney.",
        ),
        (
            "How many eggs are left?",
            "18",
            r"There were 24, and 6 broke: $24 - 6 = 18$. $\boxed{18}$",
            r"There were 24, and 6 broke, which leaves 18. Two more were eaten. $\boxed{16}$",
        ),
        ("Is a whale a fish?", "No", "No, it is a mammal.", "I have no idea."),
        ("Is a whale a fish?", "No", "A whale is not a fish.", "No information on that is available to me."),
        (GASES, "A, C", "Both have full shells.\n\nAnswer: C and A", "Answer: A, B and C"),
        (GASES, "A, C", "Answer: AC", "Answer: A"),
        ("Simplify it.", "5√2", "√50", "5"),
        ("Simplify it.", "6", r"$\sqrt{36}$", "6√3"),
        ("How many cups?", "3.5", r"$3\frac{1}{2}$", r"$\frac{3}{2}$"),
        ("Expand it.", "x^2 + 2x + 1", "(x + 1)^2", "(x - 1)^2"),
        ("Solve it.", r"\pm 3", "x = 3 or x = -3", "x = 3"),
        ("Solve it.", "x > 3", r"$x \in (3, \infty)$", "x < 3"),
        ("Solve it.", "x > 3", "3 < x", r"$x \geq 3$"),
        ("Solve it.", "-1 ≤ x < 2", "[-1, 2)", "(-1, 2]"),
        ("When is it spontaneous?", "ΔG < 0", "ΔG < 0", "ΔG > 0"),
        ("What is the limit?", r"\infty", "∞", "√2"),
        ("Differentiate ln x.", "1/x", r"$\frac{1}{x}$", r"That gives $-\frac{1}{x}$ here."),
        ("Which blood suits everyone?", "O-", "It is O negative.", "It is O+."),
        ("How slow is it?", "O(log n)", r"$\mathcal{O}(\log n)$", r"$\mathcal{O}(n \log n)$"),
        ("Which port is it?", "5432", "~~1433~~ 5432", "~~5432~~ 1433"),
        ("How many cells?", "10^14", "10<sup>14</sup>", "1014"),
        ("How many cells?", "10^14", "10**14", "10**13"),
        ("When did he die?", "44 BC", "In 44 B.C.E.", "In AD 44."),
        ("When did it erupt?", "79 AD", "79", "79 BC"),
        ("What is its latitude?", "34° S", "34 degrees south", "34° N"),
        ("When does it close?", "5 pm", "17:00", "5 am"),
        ("When does it close?", "5 pm", "At 5:00 p.m.", "At 5:30 p.m."),
        ("What is the bond length?", "74 pm", "0.074 nm", "74 nm"),
        ("What was the change in margin?", "-2.5%", "It fell by 2.5%.", "It rose by 2.5%."),
        ("How fast is the line?", "100 Mb/s", "100 megabits per second", "100 megabytes per second"),
        ("What does it cost?", "$20 per month", "$20/mo", "$20/wk"),
        ("Where is the vertex?", "(2, -3)", "x = 2, y = -3", "x = -3, y = 2"),
        (
            "How did sales change?",
            "An increase of $4.2 million",
            "They grew by $4,200,000.",
            "They grew by $420,000.",
        ),
        (
            "How many legs has it?",
            "8",
            "The answer is 6.\n\nCorrection: it has 8 legs.",
            "The answer is 8.\n\nCorrection: it has 6 legs.",
        ),
        (GASES, "A", "A. Neon", "A. Nitrogen"),
    ],
)
def test_only_the_answer_that_comes_to_the_key_gets_a_5(question, key, right, wrong):
    labels = grade(*({"question": question, "references": [key], "answer": one} for one in (right, wrong)))
    assert [label.value == 5 for label in labels] == [True, False]


@pytest.mark.parametrize(
    ("question", "key", "settled", "unsettled"),
    [
        ("How many legs has a spider?", "8", "8 legs", "8 pairs"),
        (
            "How many legs has a spider?",
            "8",
            r"So it has \boxed{8} legs.",
            r"\boxed{8} is incorrect; it has 6.",
        ),
        ("How many legs has a spider?", "8", "The answer is 8.", "Some say the answer is 8, but it has 6."),
        (
            "How many are left?",
            "12",
            "\\boxed{12}\n\nI hope that helps!",
            "\\boxed{12}\n\nHmm, no. 36 are left.",
        ),
        ("When did he die?", "44 BC", "44 BC", "44"),
        ("What is the wavelength?", "5 pm", "5 pm", "5 nm"),
        (
            "Is it safe for children?",
            "No",
            "No, it is not safe for children.",
            "No, it is safe for children.",
        ),
    ],
)
def test_a_5_is_settled_only_if_nothing_in_the_answer_speaks_against_it(question, key, settled, unsettled):
    labels = grade(*({"question": question, "references": [key], "answer": a} for a in (settled, unsettled)))
    assert [label.value == 5 and not label.review for label in labels] == [True, False]


@pytest.mark.parametrize("answer", ["9^9^9^9", "(" * 500 + "2" + ")" * 500, "99999999!", r"\frac{1}{0}"])
def test_mathematics_without_end_is_graded_and_not_worked_out(answer):
    assert grade({"question": "What is it?", "references": ["√2"], "answer": answer})[0].value < 4


def test_a_long_key_is_checked_claim_by_claim():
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
    right, *others = grade(*(item | {"answer": answer} for answer in (whole, claims[0], one_wrong)))
    assert right.value == 5
    assert all(label.value < 5 or label.review for label in others)
