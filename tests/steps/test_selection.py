from pathlib import Path

from assay import Study
from tests.studies import write


def test_easy_topics_are_dropped_and_the_rest_balanced(judge, assay):
    questions = {
        "known": "Why is grass green?", "single": "Why do cats purr?", "why": "Why do tides turn?",
        "how": "How do ships steer?",
        "what": "What is entropy?", "list": "What are some types of clouds?", "vague": "java",
    }  # fmt: skip
    facts = {topic: [f"{topic}one", f"{topic}two"] for topic in questions}
    passages = [
        {"id": fact, "text": f"{question} {' '.join(facts[topic]) if topic == 'single' else fact}"}
        for topic, question in questions.items()
        for fact in facts[topic]
    ]
    study = Study("s.db")
    study.add(
        topics=write(
            "t.jsonl", [{"id": topic, "question": question} for topic, question in questions.items()]
        ),
        passages=write("p.jsonl", passages),
        nuggets=write(
            "n.jsonl",
            [{"qid": t, "nuggets": [{"text": f, "importance": "vital"} for f in facts[t]]} for t in facts],
        ),
    )
    study.search("bm25")
    study.answer(lambda prompt: "knownone knowntwo", run="alone")
    study.evaluate(also="presence")
    decisions = {decision.topic: decision for decision in study.select(4, closed_book="alone").decisions}
    assert {d.topic: d.kind for d in decisions.values() if d.chosen} == {
        "why": "long-form",
        "what": "definition",
        "list": "list",
        "vague": "ambiguous",
    }
    assert decisions["known"].reason.startswith("alone scores 1.00")
    assert "holds all its vital nuggets" in decisions["single"].reason
    assay(
        "select",
        "s.db",
        "--count",
        3,
        "--closed-book",
        "alone",
        "--keep",
        "known",
        "--drop",
        "what",
        "--kind",
        "how",
        "definition",
        "-o",
        "out.tsv",
    )
    assert [line.split("\t")[0] for line in Path("out.tsv").read_text().splitlines()] == [
        "known",
        "how",
        "list",
    ]
