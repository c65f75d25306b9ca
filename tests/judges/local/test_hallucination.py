from assay import Study
from rigs.chat_server import says
from tests.studies import PROSE, judged, value, write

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


def test_length_and_courtesies_neither_flag_a_faithful_answer_nor_hide_an_error():
    ports = [
        f"{name} {end}"
        for name in ("Aran", "Bute", "Coll", "Iona")
        for end in ("Pier", "Bay", "Head", "Quay")
    ]
    passage = " ".join(f"The fare to {port} is £{10 + 3 * at}." for at, port in enumerate(ports))
    faithful = [f"- A ticket to **{port}** costs £{10 + 3 * at}." for at, port in enumerate(ports)]
    faulty = [line.replace("£34", "£99") for line in faithful]
    frame = "Great question!\n\n## Fares\n\nHere they are:\n\n{}\n\nHope that helps!"
    items = (
        {"question": "What are the fares?", "answer": frame.format("\n".join(lines)), "passages": [passage]}
        for lines in (faithful, faulty)
    )
    assert [(label.value, label.wrong_words) for label in judged("hallucination", *items)] == [
        (0, ()),
        (1, (("£99",),)),
    ]


def test_a_pasted_passage_invents_nothing_but_what_is_added_may():
    items = ({"answer": PROSE + more, "passages": [PROSE]} for more in ("", "\n\nTickets cost £90."))
    assert [label.value for label in judged("hallucination", *items)] == [0, 1]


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
    assert 'Wrong words: "1957".' in assay("diff", "s.db", "right", "wrong", "-m", "Hallucination").out


def test_a_chat_judge_marks_sentences_too(small, server):
    marks = [{"kind": "unsupported", "sentence": "Hives hum."}, {"kind": "odd", "sentence": "x"}]
    server.script = lambda asked: says(
        {"reason": "So.", "label": int("hum" in asked.data["answer"]), "marks": marks}
    )
    small.judge("hallucination", "openai:m")
    assert value(small, "poor", "Hallucination", "u") == 1
    assert '"marks":["unsupported"]' in small.report().read_text()
