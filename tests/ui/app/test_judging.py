"""Judging in the app, in Chromium."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from assay import Study
from assay.data.store.tables import add_pairs
from rigs.served import Served
from tests.pages import (
    MARKUP,
    NARROW,
    click_twice,
    held_back,
    in_view,
    labelled,
    lost_until_reload,
    press,
    queue,
    settled,
    uncovered,
)
from tests.studies import TOPICS, answer, small_study, write


def test_an_assessor_reads_a_follow_up_after_its_history(study, app, visit):
    study.add(
        topics=[
            {"id": topic, "question": question, "history": [MARKUP, "Ask away."]}
            for topic, question in (line.split("\t") for line in TOPICS.splitlines())
        ]
    )
    queue(study)
    page = visit(app.invite("ann"))
    expect(page.locator(".text").first).to_contain_text(f"User: {MARKUP}")
    page.goto(page.url.split("/judge")[0].split("?")[0].rstrip("/") + "/nuggets?topic=t")
    expect(page.locator(".text.history")).to_contain_text("Assistant: Ask away.")


def test_an_answer_shows_its_lists_and_tables_and_its_html_as_text(visit):
    text = f"## Fares\n\n- **Adult**: 6\n- Dog: 1\n\n| Day | Boats |\n|---|---|\n| Monday | 4 |\n\n{MARKUP}"
    study = Study("s.db")
    study.add(
        answers=[{"question": "What does it cost?", "answer": f"{text} ![map](https://example.org/m.png)"}]
    )
    queue(study, "fluency")
    with Served(study) as app:
        page = visit(app.invite("ann"))
        expect(page.locator(".reading li")).to_have_text(["Adult: 6", "Dog: 1"])
        expect(page.locator(".reading td")).to_have_text(["Monday", "4"])
        expect(page.locator(".reading")).to_contain_text(MARKUP)
        expect(page.locator(".reading img")).to_have_count(0)


def test_a_link_leads_straight_to_blind_judging_by_keyboard(study, app, visit):
    queue(study)
    page, replies, seen = visit("about:blank"), [], []
    page.on("response", lambda reply: "/api/queues" in reply.url and replies.append(reply))
    page.goto(app.invite("ann"))
    expect(page.get_by_text("The answer conveys the fact, with every detail that matters.")).to_be_visible()
    first = page.inner_text(".claim")
    press(page, "0", "u")
    assert (page.inner_text(".claim"), labelled(study, "ann")) == (first, 0)
    press(page, "n")
    page.keyboard.type("2 is unsure")
    press(page, "Enter")
    for key in "2s2222":
        seen.append(page.inner_text(".reading"))
        press(page, key)
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    assert seen[::2] == seen[1::2]
    assert any(MARKUP in text for text in seen)
    assert labelled(study, "ann") == 5
    sent = "".join(reply.text() for reply in replies)
    assert not any(word in sent for word in ('"good"', "poor", "local", "suggestion", "evidence"))
    with study._open() as db:
        stored = list(db.query("SELECT reason, post_edited, seconds > 0 FROM labels WHERE seconds NOT NULL"))
    assert stored[1:3] == [("2 is unsure", 0, 1), ("", 0, 1)]


def test_a_second_tab_is_told_of_the_first_ones_label(study, app, visit):
    queue(study)
    first = visit(app.invite("ann"))
    expect(first.locator(".labels")).to_be_visible()
    second = visit(first.url, first.context)
    expect(second.locator(".labels")).to_be_visible()
    press(first, "2")
    press(second, "0")
    expect(second.get_by_role("alert")).to_contain_text("another tab")
    expect(second.locator("[aria-pressed=true]")).to_contain_text("There")
    press(second, "0")
    expect(second.locator("#saved")).to_have_text("Saved: missing")
    assert labelled(study, "ann") == 1


def test_a_lost_connection_says_so_and_loses_nothing(study, app, visit):
    queue(study)
    page = visit(app.invite("ann"))
    expect(page.locator(".labels")).to_be_visible()
    app.kill()
    page.keyboard.press("2")
    expect(page.get_by_role("alert")).to_contain_text("not saved yet")
    assert page.inner_text("#saved") == ""
    address, context = page.url, page.context
    page.close()
    app.start()
    expect(visit(address, context).get_by_text("1 by you")).to_be_visible()
    assert labelled(study, "ann") == 1


def test_an_undo_outlives_an_outage_and_a_frozen_app_is_reported(study, app, visit):
    queue(study)
    page = visit("about:blank")
    page.clock.install()
    page.goto(app.invite("ann"))
    press(page, "2", "0")
    with lost_until_reload(page, "**/undo"):
        page.keyboard.press("u")
    expect(page.locator("#saved")).to_have_text("Undone")
    page.reload()
    expect(page.locator("#saved")).to_have_text("Last: there")
    with app.frozen():
        page.keyboard.press("1")
        page.clock.fast_forward(5000)
        assert "not answering, so this is not saved yet" in page.inner_text("#notice")
    expect(page.locator("#saved")).to_have_text("Saved: partly there")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert labelled(study, "ann") == 2


def test_the_question_and_the_key_stay_above_a_long_answer(visit):
    text = " ".join(f"This is sentence {n} of the answer." for n in range(400))
    study = Study("s.db")
    study.add(answers=[{"question": "What do bees make?", "ground_truth": "Honey and wax", "answer": text}])
    queue(study, "grade")
    with Served(study) as app:
        link = app.invite("ann")
        for viewport in ({"width": 1280, "height": 800}, NARROW):
            page = visit(link, viewport=viewport)
            press(page, "Space")
            pane, pinned = page.locator(".reading"), page.locator(".pinned")
            readable = pane.bounding_box()["height"] - pinned.bounding_box()["height"]
            assert 0 < pane.evaluate("pane => pane.scrollTop") < readable  # no line is passed over
            press(page, "End")
            uncovered(page.get_by_text("What do bees make?"))
            uncovered(page.get_by_text("Honey and wax"))


def test_the_nuggets_page_keeps_a_blind_queue_blind(judge, visit):
    study = small_study()
    study.judge("conflict", lambda item: 1)  # the one pair is the two nuggets on bees
    number = queue(study, "conflict")
    with Served(study, "--judge", "local:fast") as app, closing(study.desk()) as desk:
        page = visit(app.invite("ann"))
        editor = visit(f"{app.url}/nuggets?topic=u", page.context)
        expect(editor.get_by_label("Nugget 1", exact=True)).to_be_visible()
        assert "Conflicts with" not in editor.inner_text("main")
        for options in ({"is_closed": True}, {"is_closed": False, "post_editing": True}):
            desk.change_queue(number, **options)
            assert len(desk.nuggets("u")["conflicts"]) == 2
        desk.change_queue(number, post_editing=False)
        press(page, "1")
        editor.reload()
        expect(editor.get_by_text("Conflicts with")).to_have_count(2)


def test_grading_shows_the_key_and_preference_is_side_by_side(study, visit):
    study.add(topics=write("keys.csv", "id,question,key\nu,What do bees make?,Honey and wax\n"))
    with study._open() as db:
        add_pairs(db, [("u", "good", "poor")])
    numbers = [queue(study, rubric) for rubric in ("grade", "preference")]
    with Served(study, "--judge", "local") as app:
        page = visit(app.invite("ann"))
        page.get_by_role("link", name="Grade").click()
        expect(page.locator(".references")).to_contain_text("Honey and wax")
        press(page, "5")
        page.goto(f"{app.url}/judge/{numbers[1]}")
        expect(page.locator(".versus .text")).to_have_count(2)
        left, right = (side.bounding_box() for side in page.locator(".versus .text").all())
        assert (left["y"], left["x"] < right["x"]) == (right["y"], True)
        second = "poor" if MARKUP in page.locator(".versus .text").last.inner_text() else "good"
        press(page, "2")
        expect(page.get_by_text("Nothing is left")).to_be_visible()
    assert labelled(study, "ann") == 2
    assert study.score("Rating", by="ann").runs[0] == second


def test_the_next_round_is_drawn_when_the_last_label_is_in(app, visit):
    page = visit(app.lead_link)
    page.get_by_label("Rubric").select_option("assignment")
    page.get_by_label("Items").fill("1")
    page.get_by_label("Rounds", exact=True).fill("2")
    page.get_by_role("button", name="Make a queue").click()
    expect(page.get_by_label("More rounds")).to_have_value("1")
    page.get_by_role("link", name="1. assignment").click()
    press(page, "2")
    expect(page.get_by_role("link", name="Next round")).to_be_focused()
    page.keyboard.press("Enter")
    page.wait_for_url("**/judge/2")
    press(page, "2")
    expect(page.get_by_text("Nothing is left for you here")).to_be_visible()


def test_a_double_click_or_a_bouncing_key_gives_one_label(study, app, visit):
    queue(study)
    page = visit(app.invite("ann"))
    click_twice(page.locator(".label").first)
    click_twice(page.locator(".label").first, slowly=True)
    assert labelled(study, "ann") == 2
    page.evaluate(
        """() => new MutationObserver(() => document.body.dispatchEvent(
            new KeyboardEvent("keydown", { key: "2", bubbles: true })
        )).observe(document.querySelector("main"), { childList: true })"""
    )  # the key comes again the moment that the next item is shown
    press(page, "2")
    assert labelled(study, "ann") == 3


def test_undo_shows_its_item_again_with_the_earlier_label_and_the_note(study, app, visit):
    number = queue(study)
    page = visit(app.invite("ann"))
    first = page.inner_text(".claim")
    press(page, "ArrowDown")
    second = page.inner_text(".claim")
    page.get_by_label("Note", exact=True).fill("Close call")
    press(page, "Enter", "2", "ArrowDown", "0", "u")
    assert page.inner_text(".claim") == second != first
    expect(page.locator(".label[aria-pressed=true]")).to_contain_text("There")
    assert labelled(study, "ann") == 1
    page.reload()
    press(page, "u")
    assert (page.inner_text(".claim"), labelled(study, "ann")) == (second, 0)
    expect(page.get_by_label("Note", exact=True)).to_have_value("Close call")
    press(page, "1")
    with closing(study.desk()) as desk:
        desk.change_queue(number, is_closed=True)
    press(page, "u")
    expect(page.get_by_role("alert")).to_contain_text("This queue is closed")
    expect(page.get_by_text("The lead has closed this queue")).to_be_visible()
    assert labelled(study, "ann") == 1


def test_progress_counts_labels_and_a_skipped_item_goes_to_somebody_else(study, app, visit):
    queue(study)
    ann = visit(app.invite("ann"))
    press(ann, *"2s2s22")
    expect(ann.locator(".progress")).to_have_text("4 of 6 labelled2 skipped")
    expect(ann.get_by_text("Still wanted from another person: 2 labels")).to_be_visible()
    revisited = []
    for key in "s0":
        ann.get_by_role("button", name="Look again at the 2 that you skipped").click()
        settled(ann)
        revisited.append(ann.inner_text(".reading"))
        press(ann, key)
    assert revisited[0] != revisited[1]
    bob = visit(app.invite("bob"))
    press(bob, "1")
    expect(bob.locator(".progress")).to_have_text("6 of 6 labelled")
    assert (labelled(study, "ann"), labelled(study, "bob")) == (5, 1)


def test_notes_reach_the_lead_whenever_they_were_written(study, app, visit):
    queue(study)
    page = visit(app.invite("ann"))
    page.get_by_label("Note", exact=True).fill("Typed before a reload")
    page.reload()
    press(page, "s", "2", "p")
    page.keyboard.type(f"Added after {MARKUP}")
    with page.expect_response("**/note"):
        page.keyboard.press("Enter")
    lead = visit(app.lead_link)
    lead.get_by_role("link", name="Read 2 notes").click()
    expect(lead.locator(".note")).to_have_text([f"ann: Added after {MARKUP}", "ann: Typed before a reload"])
    expect(lead.locator("main small")).to_contain_text(["there", "skipped"])
    assert labelled(study, "ann") == 1


@pytest.mark.parametrize("viewport", [{"width": 1280, "height": 640}, NARROW], ids=["wide", "narrow"])
def test_the_item_stays_in_view_and_long_text_scrolls_by_keyboard(visit, viewport):
    nuggets = [{"text": f"Fact number {n} of the sky", "importance": "vital"} for n in range(40)]
    study = small_study(
        answers=[answer("long", "t", *[(f"The sky has colour {n}.",) for n in range(400)])],
        nuggets=[{"qid": "t", "nuggets": nuggets}],
    )
    study.add(topics=[{"id": "t", "question": "Why is the sky blue?", "history": ["Hello. " * 900, "Hi."]}])
    queue(study)
    with Served(study) as app:
        page = visit(app.invite("ann"), viewport=viewport)
        in_view(page.locator(".question"))
        page.locator(".steps button").last.click()
        for shown in (page.locator(".claim"), *page.locator(".label").all()):
            in_view(shown)
        press(page, "2")
        in_view(page.locator(".claim"))
        places = []
        for key in ("Home", "Space", "PageDown", "End", "Home"):
            press(page, key)
            places.append(page.locator(".reading").evaluate("pane => pane.scrollTop"))
        assert 0 == places[0] == places[4] < places[1] < places[2] < places[3]
        assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]


@pytest.mark.parametrize("key", ["n", "p"])
def test_a_note_typed_during_a_slow_save_is_for_that_item_and_gives_no_command(study, app, visit, key):
    queue(study)
    page = visit(app.invite("ann"))
    press(page, "2")
    claim = page.locator(".claim p").inner_text()
    with held_back(page, "**/save") as wait:
        page.keyboard.press("0")
        wait()
        page.keyboard.type(f"{key}The source")
    expect(page.locator("input.sent")).to_be_focused()  # after a pause, with no Enter
    page.keyboard.type(" says 1912")
    page.goto("about:blank")
    with closing(study.desk()) as desk:
        for _ in range(200):
            if desk.notes()[0]["note"].endswith("1912"):
                break
            page.wait_for_timeout(50)
        assert [(n["gist"], n["answer"], n["note"]) for n in desk.notes()] == [
            (claim, "missing", "The source says 1912")
        ]
    assert labelled(study, "ann") == 2


def test_a_note_and_an_undo_are_for_the_item_that_was_skipped_again(study, app, visit):
    queue(study)
    page = visit(app.invite("ann"))
    skipped = page.locator(".claim p").inner_text()
    press(page, *"s22222")
    page.get_by_role("button", name="Look again").click()
    settled(page)
    press(page, "s", "p")
    page.keyboard.type("Still unsure")
    press(page, "Enter", "u")
    assert (page.locator(".claim p").inner_text(), labelled(study, "ann")) == (skipped, 5)
    with closing(study.desk()) as desk:
        assert [(note["gist"], note["answer"]) for note in desk.notes()] == [(skipped, "skipped")]


@pytest.mark.parametrize("keys", [("2", "ArrowUp", "p"), (*"222222", "n")], ids=["in a batch", "at the end"])
def test_a_notes_key_opens_the_note_on_the_item_just_labelled(study, app, visit, keys):
    queue(study)
    page = visit(app.invite("ann"))
    press(page, *keys)
    expect(page.locator("input:focus")).to_have_count(1, timeout=3000)
    page.keyboard.type("unsure, 0 suits")
    with page.expect_response("**/note"):
        page.keyboard.press("Enter")
    with closing(study.desk()) as desk:
        assert [(note["note"], note["answer"]) for note in desk.notes()] == [("unsure, 0 suits", "there")]
    assert labelled(study, "ann") == keys.count("2")


def test_an_open_page_changes_nothing_once_its_queue_is_closed(study, app, visit):
    number = queue(study)
    page = visit(app.invite("ann"))
    press(page, "2")
    for keys, said in (["0"], "was not saved"), (["ArrowUp", "s"], "was not saved"), ("n?", "note was: ?"):
        with closing(study.desk()) as desk:
            desk.change_queue(number, is_closed=False)
            page.reload()
            expect(page.get_by_text("1 by you")).to_be_visible()
            desk.change_queue(number, is_closed=True)
        press(page, *keys)
        page.keyboard.press("Enter")
        expect(page.get_by_text("The lead has closed this queue")).to_be_visible()
        expect(page.get_by_role("alert")).to_contain_text(said, timeout=3000)
        assert labelled(study, "ann") == 1
