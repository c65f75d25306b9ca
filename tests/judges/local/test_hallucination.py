import pytest

from assay import Study
from rigs.chat_server import says
from tests.studies import judged, value, write

SOURCES = [
    "The bridge opened in 1932. It carries eight lanes of traffic and two railway lines.",
    "Its arch is made of steel. Painting it takes about ten years.",
]


def test_hallucination_tells_contradicted_from_unsupported_and_lets_courtesies_through():
    true = "Sure, here is an answer:\n\nAccording to passage 2, the arch is steel. "
    true += "The bridge opened in 1932 (Passage 1). I hope this helps!"
    wrong, invented = (
        "The bridge opened in 1957.",
        "Its architect won a Nobel Prize for chemistry after emigrating from Peru.",
    )
    own = "The arch is made of steel. The arch is not made of steel."
    answers = [
        true,
        "Unable to answer from the passages.",
        f"The arch is steel. {wrong}",
        f"The arch is steel. {invented}",
        own,
    ]
    labels = judged("hallucination", *({"answer": text, "passages": SOURCES} for text in answers))
    assert [label.value for label in labels] == [0, 0, 1, 1, 1]
    assert [label.marks for label in labels[:4]] == [
        (),
        (),
        (("contradicted", wrong),),
        (("unsupported", invented),),
    ]
    assert [kind for kind, _ in labels[4].marks].count("self-contradiction") == 2


def test_a_short_answer_is_flagged_for_its_only_claim():
    cases = [
        ("What of the tolls?", "Tolls were scrapped after a public vote.", 1),
        ("When did the bridge open?", "1957", 1),
        ("When did the bridge open?", "1932", 0),
        ("What is the arch made of?", "Copper.", 1),
        ("What is the arch made of?", "Steel", 0),
        ("Does it carry railway lines?", "Yes.", 0),
        ("Does it carry railway lines?", "No.", 1),
        ("Who built it?", "Unknown", 0),
        ("Tell me of it.", "When did the bridge open? In 1932.", 0),
    ]
    items = ({"question": question, "answer": text, "passages": SOURCES} for question, text, _ in cases)
    assert [label.value for label in judged("hallucination", *items)] == [label for *_, label in cases]


def test_eval_checks_hallucination_where_there_are_contexts_and_no_citations(assay):
    table = [
        {
            "system": run,
            "question": "When did the bridge open?",
            "answer": f"The bridge opened in {year}.",
            "contexts": SOURCES,
        }
        for run, year in (("right", 1932), ("wrong", 1957))
    ]
    assay("eval", "s.db", "--answers", write("table.jsonl", table))
    board = Study("s.db").score("Hallucination")
    assert [(score.run_id, score.value) for score in board.scores] == [("right", 0), ("wrong", 1)]


def test_a_chat_judge_marks_sentences_too(small, server):
    marks = [{"kind": "unsupported", "sentence": "Hives hum."}, {"kind": "odd", "sentence": "x"}]
    server.script = lambda asked: says(
        {"reason": "So.", "label": int("hum" in asked.data["answer"]), "marks": marks}
    )
    small.judge("hallucination", "openai:m")
    assert value(small, "poor", "Hallucination", "u") == 1
    assert '"marks":["unsupported"]' in small.report().read_text()


@pytest.mark.parametrize(
    ("answer", "label"),
    [
        ("I wasn't able to locate anything on tolls in what you gave me.", 0),
        ("Sorry, that's beyond what these pages cover. Could you tell me which bridge you mean?", 0),
        ("Great question! Let me know if there is anything else you need.", 0),
        ("I couldn't find the toll, but the bridge was designed by Gustave Eiffel.", 1),
        ("The bridge opened in 1932. Hope that helps! 😊\n\n🚀", 0),
        ("Lorries cannot use the bridge.", 1),
        ("## Summary\n\n- **Opened:** 1932\n- **Lanes:** eight\n- **Arch:** steel", 0),
        ("## Summary\n\n- **Opened:** 1932\n- **Lanes:** six\n- **Arch:** steel", 1),
    ],
)
def test_only_claims_can_be_hallucinations(answer, label):
    assert judged("hallucination", {"answer": answer, "passages": SOURCES})[0].value == label


@pytest.mark.parametrize(
    ("answer", "label"),
    [
        ("The two phases cost $730 million in total.", 0),
        ("The two phases cost $830 million in total.", 1),
        ("The first phase cost $0.48 billion.", 0),
        ("The first phase cost $480 billion.", 1),
    ],
)
def test_a_figure_may_follow_from_those_of_the_passages(answer, label):
    passage = "The first phase of the bridge cost $480 million. The second phase cost $250 million."
    assert judged("hallucination", {"answer": answer, "passages": [passage]})[0].value == label


def test_a_cell_may_decline():
    table = "| Visitor | Price |\n|---|---|\n| Adult | £12 |\n| Student | {} |"
    item = {"question": "What do tickets cost?", "passages": ["Tickets cost £12 for adults."]}
    answers = [item | {"answer": table.format(cell)} for cell in ("Not specified", "Not charged", "£8")]
    assert [label.value for label in judged("hallucination", *answers)] == [0, 1, 1]
