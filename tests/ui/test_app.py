"""The assessors' app, in Chromium."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from assay import Study
from assay.data.store.texts import add_pairs
from rigs.chat_server import says
from rigs.served import Served
from tests.studies import ANSWERS, TOPICS, answer, rows, small_study, value, write

MARKUP = "<img src=x onerror=alert(1)> <script>document.title = 'lost'</script>"


@pytest.fixture
def study(judge):
    study = small_study(answers=[*ANSWERS[:2], answer("poor", "u", (f"Bees make honey. {MARKUP}", "bee"))])
    study.judge(["assignment", "support"])
    return study


@pytest.fixture
def app(study):
    with Served(study, "--judge", "local:fast") as served:
        yield served


@pytest.fixture
def visit(browser):
    """Open a link as a new person. No page may raise an error or ask another site for anything."""
    contexts, faults = [], []

    def open_page(link, context=None):
        contexts.append(context := context or browser.new_context())
        page = context.new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on("request", lambda asked: "//127.0.0.1:" in asked.url or faults.append(asked.url))
        page.goto(link)
        return page

    expect.set_options(timeout=20_000)
    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def queue(study, rubric="assignment", **options):
    with closing(study.desk()) as desk:
        return desk.make_queue(rubric, "all", **options)


def press(page, *keys):
    """Each key, once the page has finished with the one before."""
    for key in keys:
        expect(page.locator(".labels, .empty")).to_be_visible()
        page.keyboard.press(key)
        page.wait_for_selector("body:not([aria-busy=true])")


def labelled(study, name):
    return sum(c.labelled for c in study.status().coverage if c.by == name)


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


def test_a_link_leads_straight_to_blind_judging_by_keyboard(study, app, visit):
    queue(study)
    page, replies, seen = visit("about:blank"), [], []
    page.on("response", lambda reply: "/api/queues" in reply.url and replies.append(reply))
    page.goto(app.invite("ann"))
    expect(page.get_by_text("The answer conveys the whole fact.")).to_be_visible()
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


def test_the_lead_makes_a_sample_switches_it_to_post_editing_and_watches(study, app, visit):
    lead = visit(app.lead_link)
    lead.get_by_label("Items").fill("6")
    lead.get_by_label("Overlap %").fill("0")
    lead.get_by_label("Rubric").select_option("assignment")
    lead.get_by_role("button", name="Make a queue").click()
    expect(lead.get_by_text("0.00–1.00").first).to_be_visible()
    with lead.expect_response("**/queues/1"):
        lead.get_by_label("Post-editing").check()
    lead.get_by_label("Name").fill("ann")
    lead.keyboard.press("Enter")
    page = visit(lead.get_by_label("The link").input_value())
    expect(page.get_by_text("The model says")).to_be_visible()
    expect(page.locator(".reading mark")).to_be_visible()
    press(page, *"222222")
    lead.bring_to_front()
    expect(lead.get_by_text("1.00–1.00")).to_be_visible()
    expect(lead.get_by_text("local and ann (post-edited)")).to_be_visible()
    lead.get_by_role("button", name="Judge what is missing").click()
    expect(lead.get_by_text("Nothing is missing.")).to_be_visible(timeout=90_000)
    lead.get_by_role("button", name="Revoke").click()
    expect(lead.get_by_text("revoked")).to_be_visible()
    assert page.reload().status == 401
    lead.get_by_role("link", name="Open the full report").click()
    expect(lead.locator("#heat-map table")).to_be_visible()
    expect(lead.locator("#corrected")).to_be_visible()


def test_two_assessors_disagree_and_the_ruling_counts(study, app, visit):
    queue(study, overlap=1)
    ann, bob = visit(app.invite("ann")), visit(app.invite("bob"))
    press(ann, *"222222")
    expect(bob.locator(".labels")).to_be_visible()
    bob.reload()
    expect(bob.locator(".labels")).to_be_visible()
    assert "✓" not in bob.inner_text("main")
    press(bob, *"022222")
    lead = visit(app.lead_link)
    lead.get_by_role("link", name="Rule on 1 disagreement").click()
    expect(lead.locator(".steps")).to_have_text("anntherebobmissing")
    lead.keyboard.press("1")
    expect(lead.get_by_text("No disagreement is waiting")).to_be_visible()
    total = {
        by: sum(value(study, run, "A", by=by) for run in ("good", "poor")) for by in ("ann", "bob", "people")
    }
    assert total == {"ann": 1.5, "bob": 1.25, "people": 1.375}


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
        press(page, "2")
        expect(page.get_by_text("Nothing is left")).to_be_visible()
    assert labelled(study, "ann") == 2


def test_nuggets_are_edited_by_keyboard_and_a_stale_tab_keeps_its_text(study, app, visit, judge):
    page = visit(app.invite("ann"))
    page.get_by_role("link", name="Nuggets").click()
    page.get_by_role("link", name="Why is the sky blue?").click()
    stale = visit(page.url, visit(app.invite("bob")).context)
    expect(stale.get_by_label("Nugget 1")).to_be_focused()
    expect(page.get_by_label("Nugget 1")).to_be_focused()
    for keys in (
        "Enter",
        "It is",
        "Enter",
        "Rayleigh",
        "Alt+m",
        "Alt+v",
        "Enter",
        "Oops",
        "Alt+x",
        "Alt+ArrowUp",
        "Alt+v",
    ):
        (page.keyboard.press if "+" in keys or keys == "Enter" else page.keyboard.type)(keys)
    page.get_by_label("Passage sky").focus()
    for keys in (
        "Control+Home",
        "Control+Shift+ArrowRight",
        "Control+Shift+ArrowRight",
        "Alt+a",
        "Control+s",
    ):
        page.keyboard.press(keys)
    expect(page.locator("#saved")).to_have_text("Saved as version 2")
    assert [
        (n["text"], n["importance"], n.get("sources")) for n in rows(study.export("nuggets"))[0]["nuggets"]
    ] == [
        ("Molecules scatter blue light", "vital", None),
        ("Sunsets look red", "vital", None),
        ("Air molecules", "vital", ["sky"]),
        ("It is; Rayleigh", "okay", None),
    ]
    assert study.judge("assignment")[0].judged == 2
    stale.get_by_label("Nugget 1").fill("Molecules scatter short waves")
    stale.keyboard.press("Control+s")
    expect(stale.get_by_role("alert")).to_contain_text("ann saved version 2")
    expect(stale.locator("details[open]")).to_contain_text("made vital Sunsets look red")
    stale.reload()
    expect(stale.get_by_label("Nugget 1")).to_have_value("Molecules scatter short waves")
    stale.keyboard.press("Control+s")
    stale.get_by_role("button", name="Save mine").click()
    expect(stale.locator("details").first).to_contain_text(
        "reworded Molecules scatter blue light → Molecules scatter short waves"
    )


def test_a_question_counts_once_a_second_person_approves_it(server, visit):
    study = Study("q.db")
    study.add(
        topics=write("q.csv", "question,key,Level\nHow many legs has a spider?,8,Easy\n"),
        passages=write(
            "p.jsonl",
            [
                {
                    "id": "p",
                    "text": "An octopus has three hearts, and its blood is blue as it holds copper in place of iron.",
                }
            ],
        ),
        targets=write("t.toml", "[Level]\nEasy = 1\nHard = 1\n"),
    )
    server.script = lambda asked: says(
        {"question": "Why is an octopus's blood blue?", "key": "It holds copper"}
    )
    with Served(study, "--judge", "openai:m") as app:
        ann, lead = visit(app.invite("ann")), visit(app.lead_link)
        ann.goto(f"{app.url}/questions")
        expect(ann.get_by_text("1 more")).to_be_visible()
        ann.get_by_label("Question", exact=True).fill("How many legs does a spider have?")
        ann.get_by_label("Key").fill("6")
        expect(ann.locator("form .warning")).to_contain_text("keys differ")
        ann.get_by_label("Question", exact=True).fill("=How many legs has an ant?")
        ann.get_by_label("Level").fill("Easy")
        ann.keyboard.press("Enter")
        expect(ann.get_by_text("waits for a second expert")).to_be_visible()
        lead.goto(f"{app.url}/questions")
        lead.get_by_text("Draft questions from the documents").click()
        lead.get_by_role("button", name="Draft").click()
        expect(lead.get_by_role("button", name="Approve", exact=True)).to_have_count(2)
        assert (server.asked[0].data["kind"], len(rows(study.export("topics")))) == ({"Level": "Hard"}, 1)
        for left in (1, 0):
            lead.get_by_role("button", name="Approve", exact=True).first.click()
            expect(lead.get_by_role("button", name="Approve", exact=True)).to_have_count(left)
        with lead.expect_download() as download:
            lead.get_by_role("link", name="Export").click()
        again = Study("again.db")
        again.add(topics=download.value.path())
    assert again.export("topics") == study.export("topics")
    origins = [topic.get("origin") for topic in rows(study.export("topics"))]
    assert origins == [None, "written by ann", "drafted by openai:m from passage p"]


def test_drafted_questions_show_their_sources_and_are_approved_at_once(visit, server):
    study = Study("s.db")
    study.add(passages=[{"id": "p", "text": "The island ferry leaves the harbour at 8:00."}])
    for name, reply in (
        ("fact", "When does the island ferry leave?"),
        ("unanswerable", "Who built the island ferry?"),
    ):
        server.script = lambda asked, reply=reply: says({"question": reply, "key": "8:00"})
        study.questions(1, "openai:m", types=name)
    with Served(study) as app:
        lead = visit(app.lead_link)
        lead.goto(f"{app.url}/questions")
        expect(lead.get_by_text("none; declining is right")).to_be_visible()
        lead.get_by_text("Sources").first.click()
        expect(lead.get_by_text("leaves the harbour at 8:00").first).to_be_visible()
        lead.get_by_role("button", name="Approve all 2").click()
        expect(lead.get_by_text("0 waiting for approval")).to_be_visible()
        lead.get_by_label("Question", exact=True).fill("How deep is the harbour?")
        lead.get_by_label("The documents do not answer it").check()
        lead.get_by_role("button", name="Save for approval").click()
        expect(lead.get_by_text("none; declining is right")).to_have_count(2)
    assert [topic["answerable"] for topic in rows(study.export("topics"))] == [True, False]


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
