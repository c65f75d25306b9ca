"""Markdown and markers in a study: what is stored, shown and scored, and that people's labels keep counting."""

import json
from pathlib import Path

import pytest

from assay import Study
from tests.studies import answer, filled, rows, value, write

FARES = "## Fares\n\n| Ticket | Price |\n|---|---|\n| Adult | 6 euros [1] |\n| Child | 2 euros [1] |"
CONTEXT = {
    "id": "fares",
    "title": "Ferry fares",
    "text": "The price of an adult ticket is 6 euros. A child rides free.",
}


def study_of(*texts, contexts=(CONTEXT,)):
    study = Study("s.db")
    study.add(
        answers=[
            {
                "system": f"r{number}",
                "id": "t",
                "question": "How much?",
                "answer": text,
                "contexts": list(contexts),
            }
            for number, text in enumerate(texts)
        ]
    )
    return study


def items_of(study, rubric):
    seen = []
    study.judge(rubric, lambda item: seen.append(item) or 1)
    return seen


def test_every_kind_of_marker_gives_the_same_scores(shared, judge):
    study = Study("s.db")
    study.add(answers=shared / "cases/files/markers.jsonl")
    study.judge("support")
    scores = {score.run_id: (score.value, score.total) for score in study.score("SupportP").scores}
    assert scores.pop("none") == (0, 0)
    assert len(scores) >= 7
    assert set(scores.values()) == {(1, 2)}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("array-answer", "The result is [1, 2, 3]."),
        ("interval", "It lies in [0, 1]."),
        ("year-bracket", "Donoghue v Stevenson [1932] AC 562."),
    ],
)
def test_brackets_that_are_text_stay(shared, name, text):
    study = Study("s.db")
    study.add(answers=shared / f"cases/files/{name}.csv")
    assert [item["answer"] for item in items_of(study, "hallucination")] == [text]


def test_an_invented_citation_is_unsupported_counted_and_shown(judge, caplog):
    study = study_of("An adult ticket is 6 euros [1]. A child rides free [3].")
    assert "r0 has 1 citation to no source that its answer lists, such as [3]" in caplog.text
    study.judge("support")
    board = study.score("SupportP")
    assert [(score.value, score.judged, score.total) for score in board.scores] == [(0.5, 2, 2)]
    assert "r0 (1 citation)" in " ".join(board.notes)
    assert len(judge.asked) == 1
    assert [item["passage"] for item in items_of(study, "relevance")] == [CONTEXT["text"]]
    assert '"invented":"[3]"' in study.report().read_text()
    assert rows(study.export("answers"))[0]["references"] == ["fares", "[3]"]


@pytest.mark.parametrize("marker", ["[REF]1[/REF]", "\ue200cite\ue202turn0search0\ue201"])
def test_a_marker_with_a_numbering_of_its_own_is_not_passed_over_in_silence(caplog, marker):
    study_of(f"It is 6 euros {marker}.")
    assert "stays as text, since it does not say which context it means" in caplog.text


def test_a_file_that_no_context_can_be_told_from_is_not_passed_over_in_silence(caplog):
    study_of("See `[fares.pdf]` and [the fares](fares.pdf).", contexts=[CONTEXT["text"]])
    assert "stays as text" not in caplog.text
    study_of("It is 6 euros [Source: fares.pdf, p. 2].", contexts=[CONTEXT["text"]])
    assert "[Source: fares.pdf, p. 2] stays as text, since the contexts have no names" in caplog.text
    study = study_of(
        "It is 6 euros [fares.pdf].", contexts=[{"source": "fares.pdf", "text": CONTEXT["text"]}]
    )
    assert rows(study.export("answers"))[0]["answer"] == [{"text": "It is 6 euros.", "citations": [0]}]


def test_an_answer_that_cannot_be_seen_is_empty(judge):
    study = study_of("\u200b\n\ufeff")
    study.judge("fluency")
    assert not judge.asked
    assert value(study, "r0", "Fluency") == 1


def test_a_row_is_judged_with_its_columns_and_its_passages_title_and_a_heading_is_not():
    study = study_of(FARES)
    assert [(item["in_context"], item["title"]) for item in items_of(study, "support")] == [
        ("Fares: Ticket Adult: Price: 6 euros.", "Ferry fares"),
        ("Fares: Ticket Child: Price: 2 euros.", "Ferry fares"),
    ]
    study.judge("support", "local")
    assert value(study, "r0", "SupportP", by="local") == value(study, "r0", "SupportR", by="local") == 0.5


def test_line_breaks_reach_the_sheet(assay):
    study_of(FARES).judge("hallucination", lambda item: 0)
    assay("sample", "s.db", "hallucination", "--budget", 1, "--output", "sheet.jsonl")
    assert rows(Path("sheet.jsonl").read_text())[0]["answer"] == FARES.replace(" [1]", "")


def test_the_tracks_labels_fit_an_item_that_has_a_title_and_a_context():
    study = study_of(FARES)
    sentence = {
        "sentenceID": 2,
        "text": "| Adult | 6 euros |",
        "citations": [{"reference": "fares", "support": "2"}],
    }
    study.add(labels=write("labels.jsonl", [{"topic_id": "t", "run_id": "r0", "sentences": [sentence]}]))
    assert value(study, "r0", "SupportP") == 1


def test_adding_an_answer_again_keeps_the_cut_that_people_labelled(assay, caplog):
    study = Study("s.db")
    as_format_1_cut_it = [answer(run, "t", ("Fares Adult: 6 euros [doc1]", "fares")) for run in ("r0", "r1")]
    study.add(topics=write("t.tsv", "t\tHow much?\n"), passages=[CONTEXT], answers=as_format_1_cut_it)
    sentence = {"text": "Fares Adult: 6 euros [doc1]", "citations": [{"reference": "fares", "support": "2"}]}
    study.add(labels=write("labels.jsonl", [{"topic_id": "t", "run_id": "r0", "sentences": [sentence]}]))

    study = study_of(*["Fares\nAdult: 6 euros [doc1]"] * 2)
    assert "already holds the text of 1 answer, split in another way" in caplog.text
    assert [len(row["answer"]) for row in rows(study.export("answers"))] == [1, 2]
    assert value(study, "r0", "SupportP") == 1

    study = study_of("Fares\nAdult: 7 euros [doc1]")
    assert "7 euros" in study.export("answers")


def test_new_line_breaks_cost_no_label(assay, caplog):
    study_of("It is cheap. It is quick.").judge("hallucination", lambda item: 0)
    assay("sample", "s.db", "hallucination", "--budget", 1, "--output", "sheet.jsonl")
    Study("s.db").add(labels=filled("sheet.jsonl", lambda row: 1))
    study = study_of("It is cheap.\n\nIt is quick.")
    assert "Replaced" not in caplog.text
    assert value(study, "r0", "Hallucination", by="people") == 1


def passages_of(study):
    return [row["segment"] for row in rows(study.export("passages"))]


def test_a_window_amid_a_table_has_its_headings_and_columns():
    lines = [f"| Stop {number} | {number} km |" for number in range(14)]
    page = "---\nauthor: x\n---\n# Line 4\n\n## Stops\n\n| Stop | Distance |\n|---|---|\n" + "\n".join(lines)
    study = Study("s.db")
    study.add(passages=write("line.md", page))
    opening = "# Line 4\n\n## Stops\n\n| Stop | Distance |\n|---|---|\n"
    assert passages_of(study) == [opening + "\n".join(lines[start : start + 10]) for start in (0, 5)]


def test_adding_a_document_again_keeps_the_passages_that_people_labelled(caplog):
    study = Study("s.db")
    as_format_1_cut_it = {
        "id": "flux.html#0",
        "text": "Flux It is 1014 here. It is less there.",
        "title": "flux",
    }
    study.add(
        passages=write("old.jsonl", json.dumps(as_format_1_cut_it)),
        labels=write("qrels", "t 0 flux.html#0 2"),
    )
    page = "<h1>Flux</h1><p>It is 10<sup>14</sup> here.</p><ol><li>It is less there.</li></ol>"
    study.add(passages=write("flux.html", page))
    assert passages_of(study) == [as_format_1_cut_it["text"]]
    study.add(passages=write("flux.html", page.replace("less", "more")))
    assert passages_of(study) == ["# Flux\n\nIt is 10<sup>14</sup> here.\n\n1. It is more there."]
