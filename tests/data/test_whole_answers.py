"""An answer is stored as it was written, by whichever route it comes, and an invented address supports nothing."""

import json
import sqlite3
from contextlib import closing
from csv import DictReader
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.json import decode

from assay import Study
from assay.records import Answer
from tests.studies import filled, rows, value, write
from tests.text import test_sources

LOANS, MADE_UP = "https://example.org/loans", "https://example.org/made-up"
CONTEXTS = [{"id": "loans", "text": "Books are lent for 21 days.", "url": LOANS}]
QUESTION = "For how long are books lent?"
NAMES = (f"{number}.db" for number in count())


def stored(study):
    with closing(sqlite3.connect(study.path)) as db:
        return {
            run: decode(record, type=Answer) for run, record in db.execute("SELECT run, record FROM answers")
        }


def judged(study):
    seen = []
    study.judge("fluency", lambda item: seen.append(item["answer"]) or 5)
    return sorted(seen)


def added(text, **more):
    study = Study("s.db")
    study.add(answers=[{"id": "t", "question": QUESTION, "answer": text} | more])
    return study


def test_closing_lines_that_are_content_are_judged(shared):
    study = Study("s.db")
    study.add(answers=shared / "cases/defaults/lost_lines.csv")
    assert judged(study) == [
        "Follow these steps.\nBring your card.\nPay the fee of $5.",
        "Here is what I found.\n\nBooks are lent for 21 days, not longer.",
    ]


@pytest.mark.parametrize(
    "text", ["Do this.\n[1] Sign in.\n[2] Press Renew.", "Mind this.\n\n[2] It is free."]
)
def test_closing_lines_are_no_sources_of_an_answer_that_does_not_cite_them(text):
    study = added(text)
    assert (judged(study), stored(study)["system"].references) == ([text], ())


def test_a_footnote_is_no_passage_of_an_answer_that_has_none():
    text = "It is 21 days[^1].\n\n[^1]: Only for members."
    assert judged(added(text)) == [text]


def by_every_route(text):
    study = Study(next(NAMES))
    asked, said = {"role": "user", "content": QUESTION}, {"role": "assistant", "content": text}
    row = {"id": "t", "question": QUESTION, "answer": text}
    study.add(answers=[row | {"system": "contexts", "contexts": CONTEXTS}, row | {"system": "bare"}])
    study.add(answers=[{"id": "t", "messages": [asked, said], "contexts": CONTEXTS}], run="messages")
    study.answer(lambda question: text, run="closed book")
    study.answer(lambda passages, question: text, run="ranked", ranking="contexts")
    study.answer(lambda passages, question: text, run="attributed", ranking="contexts", attribute=True)
    study.answer(lambda question: {"answer": text, "contexts": CONTEXTS}, run="own contexts")
    return study


TEXTS = test_sources.ANSWERS.map(lambda places: test_sources.filled(places)[0]) | st.text(min_size=1)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TEXTS.map(str.strip).filter(bool))
def test_every_route_stores_the_answer_whole(text):
    study = by_every_route(text)
    assert [answer.as_written for answer in stored(study).values()] == [text] * 7
    assert [row.get("as_written", row["answer"]) for row in rows(study.export("table"))] == [text] * 7


@pytest.mark.parametrize("name", ["lost_lines.csv", "made_up_link.jsonl"])
def test_the_table_gives_answers_back_as_they_were_written(shared, name):
    path = shared / "cases/defaults" / name
    text = path.read_text()
    (study := Study("s.db")).add(answers=path)
    written = DictReader(text.splitlines(keepends=True)) if name.endswith("csv") else rows(text)
    assert [row["answer"] for row in rows(study.export("table"))] == [row["answer"] for row in written]


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_a_table_that_is_added_again_keeps_citations_by_name_and_the_text(ending):
    text = "It is 21 days [loans.pdf].\n\nSources:\n- loans.pdf"
    study = added(text, contexts=[{"text": "Books are lent for 21 days.", "source": "loans.pdf"}])
    study.export("table", f"all.{ending}")
    (again := Study("again.db")).add(answers=f"all.{ending}")
    assert stored(again) == stored(study)
    study.add(answers=rows(study.export("answers")))
    assert stored(study)["system"].as_written == text


def test_a_long_answer_over_a_ranking_is_judged_whole_and_cut_only_for_the_track(caplog):
    study = added("So.", contexts=CONTEXTS)
    study.answer(lambda passages, question: "It is so [1]. " * 140 + "It ends.", run="long", ranking="system")
    assert stored(study)["long"].text.endswith("It ends.")
    sizes = [len(rows(study.export("answers", runs="long", year=year))[0]["answer"]) for year in (2025, 2026)]
    assert (sizes, "cut to the track's limits for 2025" in caplog.text) == ([133, 141], True)


def test_a_grade_beside_the_answer_as_it_was_written_counts():
    text = f"It is 21 days [1].\n\nSources:\n[1] {LOANS}"
    study = added(text, contexts=CONTEXTS, ground_truth="21 days")
    study.add(labels=[{"run": "system", "id": "t", "answer": text, "grade": 4}])
    assert value(study, "system", "Grade", by="people") == 4


def test_plain_text_is_not_stored_twice():
    assert stored(added("It is 21 days.\nAsk again.", contexts=CONTEXTS))["system"].original == ""


@pytest.mark.parametrize(
    ("messages", "reply"),
    [
        ([["user", "Why?"], ["assistant", "One."], ["tool", "42"], ["assistant", "Two."]], "One.\n\n\nTwo."),
        ([["user", "Why?"], {"role": "assistant", "content": None, "refusal": "I cannot."}], "I cannot."),
        (
            [["user", "Why?"], {"role": "assistant", "content": [{"type": "refusal", "refusal": "No."}]}],
            "No.",
        ),
        ("User: Why?\nAssistant: Use:\nModel: T-4\nSystem: Linux", "Use:\nModel: T-4\nSystem: Linux"),
        ("System: Be brief.\nUser: Why?\nAI: One.\nTool: 42\nAI: Two.", "One.\n\n\nTwo."),
    ],
)
def test_all_of_a_reply_in_messages_is_the_answer(messages, reply):
    study = Study("s.db")
    study.add(answers=[{"chat": messages}], columns={"messages": "chat"})
    assert judged(study) == [reply]


def test_an_invented_address_is_unsupported_counted_and_shown(shared, judge, caplog):
    study = Study("s.db")
    study.add(answers=shared / "cases/defaults/made_up_link.jsonl")
    study.judge("support")
    board = study.score("SupportP")
    assert {score.run_id: (score.value, score.judged) for score in board.scores} == dict.fromkeys(
        ("inline", "reference", "worded"), (0, 1)
    )
    assert all(f"{run} (1 citation)" in " ".join(board.notes) for run in ("inline", "reference", "worded"))
    assert (judge.asked, caplog.text.count(f"such as [{MADE_UP}]")) == ([], 3)
    assert f'"invented":"[{MADE_UP}]"' in study.report().read_text()


@pytest.mark.parametrize(("address", "support"), [(f"{LOANS}/?utm_source=chat", 1), (MADE_UP, 0)])
def test_addresses_are_checked_by_every_route(judge, address, support):
    text = f"Books are lent for 21 days [1].\n\nSources:\n[1] {address}"
    study = by_every_route(text)
    study.add(rankings=write("listed.run", "t Q0 loans 1 1 listed\n"))
    study.add(answers=[{"id": "t", "answer": text}], run="listed")
    study.answer(lambda passages, question: {"answer": text}, run="object", ranking="contexts")
    document = {"page_content": "Books are lent for 21 days.", "metadata": {"sourceURL": LOANS}}
    study.add(answers=[{"id": "t", "answer": text, "contexts": [document]}], run="documents")
    study.judge("support")
    runs = stored(study).keys() - {"bare", "closed book"}
    assert {run: value(study, run, "SupportP") for run in runs} == dict.fromkeys(runs, support)


def as_an_early_release_read(text, sentences, references=("loans",)):
    """Return a study that holds only these sentences of the answer, each with its citations."""
    study = added(text, contexts=CONTEXTS)
    record = {"run": "system", "topic": "t", "references": references}
    record["sentences"] = [{"text": said, "citations": cited} for said, *cited in sentences]
    with closing(sqlite3.connect(study.path)) as db, db:
        db.execute("UPDATE answers SET record = ?", [json.dumps(record)])
    return Study("s.db")


def label_by_people(assay, rubric, label):
    Study("s.db").judge(rubric, lambda item: 1)
    assay("sample", "s.db", rubric, "--budget", 1, "--output", "sheet.jsonl")
    Study("s.db").add(labels=filled("sheet.jsonl", lambda row: label))


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Do this.\n[1] Come (soon).\n[2] Pay.", "Do this."),
        (f"See [our rules]({LOANS}) [1].\r\n\r\nSources:\r\n[1] The fee is $5.", "See our rules."),
        (f"It is so ([not on Sundays]({LOANS})).", "It is so."),
        (f"It is so. Source: {LOANS}", f"It is so. Source: {LOANS}"),
    ],
)
def test_adding_the_same_answer_to_an_early_study_keeps_peoples_labels(assay, text, kept):
    as_an_early_release_read(text, [(kept,)])
    label_by_people(assay, "fluency", 4)
    assert value(added(text, contexts=CONTEXTS), "system", "Fluency", by="people") == 4
    assert stored(Study("s.db"))["system"].as_written == text
    assert value(added(text, contexts=CONTEXTS), "system", "Fluency", by="people") == 4
    assert "Stop" in stored(added(f"Stop. {text}", contexts=CONTEXTS))["system"].text


def test_a_reply_of_which_an_early_study_holds_the_last_message_keeps_peoples_labels(assay):
    as_an_early_release_read("Two.", [("Two.",)])
    label_by_people(assay, "fluency", 4)
    messages = [["user", QUESTION], ["assistant", "One."], ["assistant", "Two."]]
    (study := Study("s.db")).add(answers=[{"id": "t", "messages": messages, "contexts": CONTEXTS}])
    assert value(study, "system", "Fluency", by="people") == 4


def test_an_early_answer_that_nobody_labelled_is_read_anew():
    as_an_early_release_read(text := "Do this.\n[1] Come.", [("Do this.",)])
    assert judged(added(text, contexts=CONTEXTS)) == ["Do this.\nCome."]


@pytest.mark.parametrize(("rubric", "cited"), [("support", "loans"), ("fluency", f"[{MADE_UP}]")])
def test_an_early_citation_stays_only_if_people_labelled_it(assay, rubric, cited):
    as_an_early_release_read(text := f"It is so [[1]]({MADE_UP}).", [("It is so.", "loans")])
    label_by_people(assay, rubric, 2)
    assert stored(added(text, contexts=CONTEXTS))["system"].sentences[0].citations == (cited,)


def test_lines_that_are_added_to_a_labelled_answer_replace_it(assay):
    added("Do this.", contexts=CONTEXTS)
    label_by_people(assay, "fluency", 4)
    assert stored(added("Do this.\n[1] Come.", contexts=CONTEXTS))["system"].text == "Do this.\nCome."


def test_a_remark_that_is_taken_from_a_labelled_answer_goes(assay):
    added("Come (not on Sundays).")
    label_by_people(assay, "fluency", 4)
    assert stored(added("Come."))["system"].text == "Come."
