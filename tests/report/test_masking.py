"""With `mask_names`, an invented user's name is nowhere in what the report writes."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from assay import Failure, Label, Study
from assay.text.masking import Names
from rigs.chat_server import says

NAMES = ("Roe", "some_user")
CHAT = "- Iron.\n- Comment: @some_user says so. Posted by Jane Roe. Jane Roe is sure."


def quoting(item):
    """It repeats a name where nothing shows that it is one."""
    said = " ".join(str(text) for text in item.values())
    if "Roe" not in said:
        return Label(1)
    return (
        Failure("odd", "Jane Roe?")
        if "2?" in said
        else Label(1, None, "Jane Roe is sure.", "Jane Roe is made up.")
    )


def written():
    return "".join(path.read_text() for path in [Path("s.html"), *Path().glob("s_files/*")])


@pytest.fixture
def study(server):
    study = Study("s.db")
    earlier = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hello, @some_user."}]
    study.add(
        answers=[
            {
                "run": run,
                "id": at,
                "question": f"Metal {at}?",
                "answer": text,
                "key": "Iron",
                "contexts": ["Iron."],
            }
            | {"history": earlier if at == 3 else []}
            for run, text in (("plain", "Iron."), ("chatty", CHAT))
            for at in range(4)
        ],
    )
    study.add(labels=[{"run": "chatty", "id": at, "grade": 5} for at in range(3)], by="ann")
    server.script = lambda asked: says(
        {
            "label": 3 if "Roe" in asked.data["answer"] else 5,
            "reason": "Jane Roe" * ("Roe" in asked.data["answer"]),
        }
    )
    study.judge("grade", "openai:m", examples=2)
    study.judge(["grade", "hallucination", "preference"], quoting)
    return study


@pytest.mark.parametrize("most_in_one_file", [1, 6000])
def test_no_name_is_left_in_any_file(study, opened, monkeypatch, most_in_one_file):
    monkeypatch.setattr("assay.report.page.MAX_ANSWERS_IN_ONE_FILE", 1)
    study.report()
    assert all(name in Path("s.html").read_text() for name in NAMES)
    monkeypatch.setattr("assay.report.page.MAX_ANSWERS_IN_ONE_FILE", most_in_one_file)
    page = opened(study.report(mask_names=True), "#evidence?topic=0&run=chatty")
    assert [name for name in NAMES if name in written()] == []
    assert "Comment: [name] says so" in page.locator("#agreement").text_content()
    expect(page.locator("#evidence .prose")).to_contain_text("Posted by [name].")
    expect(page.locator("#evidence .tag", has_text="conversation")).to_be_visible()


def test_masking_changes_no_score_and_reaches_the_verdict(study, server):
    plain, masked = (study.evaluate("openai:m", examples=2, mask_names=mask) for mask in (False, True))
    assert plain.leaderboard.scores == masked.leaderboard.scores
    said, hidden = (" ".join(repr(evaluation).split()) for evaluation in (plain, masked))
    assert said.replace("Jane Roe", "[name]") == hidden != said


def test_names_handles_and_addresses_are_masked_in_every_text(assay, shared, opened):
    cases = shared / "cases/defaults"
    judge = f"python:{cases / 'judges.py'}:grade"
    printed = assay(
        "eval", "s.db", "--answers", cases / "mask.csv", "--judge", judge, "--also=grade", "--mask-names"
    )
    names = ("Jane", "Roe", "jroe77", "JROE77", "jane.roe", "example.org", "qhandle", "keyhandle")
    assert [name for name in names if name in written() + "".join(printed)] == []
    page = opened(Path("s.html"), "#evidence")
    expect(page.locator("#evidence")).to_contain_text("what did [name] ask?")
    expect(page.locator("#evidence")).to_contain_text("Mail [name]. Thanks, [name]. [name] out")


@pytest.mark.parametrize("most_in_one_file", [1, 6000])
def test_a_name_that_one_text_shows_is_masked_in_all_others(opened, monkeypatch, most_in_one_file):
    monkeypatch.setattr("assay.report.page.MAX_ANSWERS_IN_ONE_FILE", most_in_one_file)
    study, people = Study("s.db"), ("@quill_9", "wren@example.org")
    study.add(
        topics=[
            {
                "id": f"{person}/{at}",
                "question": f"Did {'really ' * 6}you, Ottoline, ask {at}?",
                "author": person,
            }
            for person in people
            for at in range(4)
        ],
        passages=[
            {
                "id": "from:@quill_9",
                "title": "To Vantongeren",
                "text": "Ottoline Vantongeren wrote: it is iron.",
            }
        ],
    )
    topics = [f"{person}/{at}" for person in people for at in range(4)]
    long = f"{'It is so. ' * 15}By Vantongeren."
    study.add(nuggets=[{"id": topic, "nugget": long, "importance": "vital"} for topic in topics])
    study.add(
        answers=[
            {
                "run_id": run,
                "topic_id": topic,
                "references": ["from:@quill_9"],
                "answer": [{"text": text, "citations": [0]}],
            }
            for run, text in (("long", "**Ottoline** says iron, and so does quill_9."), ("short", "No."))
            for topic in topics
        ]
    )

    def judge(item, rubric):
        return 2 * ("iron" in item.get("answer", "iron")), "As VANTONGEREN said, and @other_one."

    evaluation = study.evaluate(judge, report=True, mask_names=True)
    shown = (written() + repr(evaluation) + repr(evaluation.results)).lower()
    assert [name for name in ("ottol", "vanto", "quill", "wren", "other_one") if name in shown] == []
    assert "Nugget lost" in repr(evaluation)
    page = opened(Path("s.html"))
    page.locator("#facets td a").first.click()
    expect(page.locator("#scores tbody tr")).to_have_count(4)
    page.locator("#scores tbody a").first.click()
    expect(page.locator("#evidence .prose")).to_contain_text("[name] says iron, and so does [name].")
    page.locator("#evidence .prose button").first.click()
    expect(page.locator("#passage-view")).to_contain_text("[name] wrote: it is iron.")


def test_warnings_are_masked_too(assay):
    Path("judge.py").write_text("def judge(item):\n    raise ValueError(item['answer'])")
    Path("a.csv").write_text("question,answer,key\nWho?,Ask @some_user.,Nobody")
    printed = assay(
        "eval", "s.db", "--answers=a.csv", "--judge=python:judge.py:judge", "--mask-names", status=1
    )
    assert "Ask [name]." in printed.err and "some_user" not in "".join(printed)


def test_a_name_is_masked_beside_its_address_and_within_a_path():
    names = Names(["From: Carlos Núñez <cn@example.org>", "Posted by Jane Roe"])
    text = "Carlos Núñez wrote JaneRoe.txt at forum.example/users/jane-roe"
    assert names.masked(text) == "[name] wrote [name].txt at forum.example/users/[name]"
