"""With `mask_names`, an invented user's name is nowhere in what the report writes."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from assay import Failure, Label, Study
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
    monkeypatch.setattr("assay.report.page.MOST_IN_ONE_FILE", 1)
    study.report()
    assert all(name in Path("s.html").read_text() for name in NAMES)
    monkeypatch.setattr("assay.report.page.MOST_IN_ONE_FILE", most_in_one_file)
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
