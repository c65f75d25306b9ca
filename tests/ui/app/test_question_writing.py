"""Writing and reviewing questions, in Chromium."""

from contextlib import closing
from threading import Semaphore

import pytest
from playwright.sync_api import expect

from assay import Study
from assay.records import Topic
from rigs.chat_server import says
from rigs.served import Served
from tests.pages import NARROW, click_twice, held_back, settled
from tests.studies import rows, write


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
        ann.get_by_label("Reference answer").fill("6")
        expect(ann.locator("form .warning")).to_contain_text("reference answers differ")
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
        expect(lead.get_by_text("leaves the harbour at 8:00").first).to_be_visible()
        lead.get_by_role("button", name="Approve all 2").click()
        expect(lead.get_by_text("0 waiting for approval")).to_be_visible()
        lead.get_by_label("Question", exact=True).fill("How deep is the harbour?")
        lead.get_by_label("The documents do not answer it").check()
        lead.get_by_role("button", name="Save for approval").click()
        expect(lead.get_by_text("none; declining is right")).to_have_count(2)
    assert [topic["answerable"] for topic in rows(study.export("topics"))] == [True, False]


@pytest.fixture
def spiders():
    study = Study("q.db")
    study.add(topics=write("q.csv", "id,question,key,Level\n1,How many legs has a spider?,8,Easy\n"))
    return study


@pytest.fixture
def questions(spiders, visit):
    """Opens the page of questions as somebody."""
    with Served(spiders) as app:

        def open_as(name):
            page = visit(app.lead_link if name == "lead" else app.invite(name))
            page.goto(f"{app.url}/questions")
            expect(page.get_by_label("Question", exact=True)).to_be_focused()
            return page

        yield open_as


def written(study, by, question, key, id="", version=0):
    with closing(study.desk()) as desk:
        return desk.write_question(by, Topic(id, question, (key,)), version)


def entry(page, text):
    return page.locator(".questions li", has_text=text)


def published(study):
    return {topic["id"]: (topic["title"], *topic["references"]) for topic in rows(study.export("topics"))}


def test_a_decision_is_made_once_and_can_be_taken_back(spiders, questions):
    for animal in ("ant", "bee", "cat"):
        written(spiders, "ann", f"What does the {animal} eat?", "Food")
    bob = questions("bob")
    click_twice(bob.get_by_role("button", name="Approve", exact=True).first, slowly=True)
    assert list(published(spiders)) == ["1", "2"]
    bob.get_by_label("Reason for rejecting 3").fill("Too vague")
    click_twice(bob.get_by_role("button", name="Reject").first, slowly=True)
    expect(bob.get_by_text("1 waiting for approval")).to_be_visible()

    ann = questions("ann")
    expect(ann.get_by_text("Rejected: 1 question of yours")).to_be_visible()
    expect(entry(ann, "the bee")).to_contain_text("Rejected by bob: Too vague")
    expect(ann.get_by_role("button", name="Take back")).to_have_count(0)

    bob.get_by_role("button", name="Undo").click()
    expect(bob.get_by_text("2 waiting for approval")).to_be_visible()
    bob.reload()
    bob.get_by_role("button", name="Take back the approval").click()
    expect(bob.get_by_text("3 waiting for approval")).to_be_visible()
    assert list(published(spiders)) == ["1"]


def test_withdrawing_a_revision_leaves_the_first_writers_question(spiders, questions):
    id = written(spiders, "ann", "What does the ant eat?", "Sugar")
    written(spiders, "bob", "What do ants like best?", "Sugar", id, 1)
    bob = questions("bob")
    bob.get_by_role("button", name="Withdraw").click()
    entry(bob, "What does the ant eat?").get_by_role("button", name="Approve").click()
    expect(bob.get_by_text("0 waiting for approval")).to_be_visible()
    assert published(spiders)[id] == ("What does the ant eat?", "Sugar")


def test_a_reviewer_sees_what_a_wording_replaces_and_no_import_is_overwritten(spiders, questions):
    spiders.add(errata=[{"id": "1", "key": "Eight or so", "reason": "Some lose one"}])
    written(spiders, "ann", "How many legs has a spider?", "Eight", "1")
    assert written(spiders, "ann", "What does the ant eat?", "Sugar") == "2"
    spiders.add(topics=[{"id": "2", "question": "Can a moth swim?", "key": "No"}])
    bob = questions("bob")
    expect(entry(bob, "spider").locator(".to-know")).to_contain_text(
        ["The reference answer was: 8", "Eight or so (Some lose one)"]
    )
    expect(entry(bob, "moth")).to_be_visible()
    expect(entry(bob, "the ant")).to_contain_text("An imported question has taken the id 2")
    bob.get_by_role("button", name="Approve all 2").click()
    expect(bob.get_by_text("0 waiting for approval")).to_be_visible()
    assert published(spiders) == {
        "1": ("How many legs has a spider?", "Eight"),
        "2": ("Can a moth swim?", "No"),
        "3": ("What does the ant eat?", "Sugar"),
    }


def test_half_written_questions_outlast_revise_a_reload_and_a_slow_save(spiders, questions):
    ann = questions("ann")
    question = ann.get_by_label("Question", exact=True)
    question.fill("What does the ant")
    ann.get_by_role("button", name="Revise").click()
    ann.get_by_label("Reference answer").fill("Eight")
    ann.reload()
    expect(ann.get_by_label("Reference answer")).to_have_value("Eight")
    ann.get_by_role("button", name="New: What does the ant").click()
    ann.get_by_role("button", name="Clear").click()
    ann.get_by_role("button", name="Undo").click()
    expect(question).to_have_value("What does the ant")
    ann.get_by_label("Reference answer").fill("Sugar")
    with held_back(ann, "**/api/questions") as wait:
        ann.get_by_role("button", name="Save for approval").click()
        wait()
        question.fill("What does the ant eat?")
    expect(ann.get_by_role("heading", name="Revise question 2")).to_be_visible()
    ann.get_by_role("button", name="Save for approval").click()
    expect(entry(ann, "2. What does the ant eat?")).to_be_visible()
    expect(ann.get_by_role("button", name="Revision of 1")).to_be_visible()

    question.fill("Can a moth swim?")
    ann.get_by_label("Reference answer").fill("No")
    with held_back(ann, "**/api/questions") as wait:
        ann.get_by_role("button", name="Save for approval").click()
        wait()
        question.fill("Where do")
    expect(ann.locator("#saved")).to_contain_text("Saved as question 3")
    ann.keyboard.type(" bats sleep?")
    expect(question).to_have_value("Where do bats sleep?")
    expect(ann.get_by_role("heading", name="Write a question")).to_be_visible()


def test_a_benchmark_starts_empty_with_targets_in_fields(visit):
    study = Study("new.db")
    with Served(study, "--new") as app:
        lead = visit(app.lead_link, viewport=NARROW)
        lead.get_by_role("link", name="Write questions").click()
        lead.get_by_text("Set the targets").click()
        for at, target in enumerate([("Tier", "Level 1", "20"), ("tier", "Easy = 2, or so", "30")]):
            for name, text in zip(("Facet", "Value", "Share"), target, strict=True):
                lead.get_by_label(name, exact=True).nth(at).fill(text)
            lead.get_by_role("button", name="Add a row").click()
        lead.get_by_role("button", name="Save the targets").click()
        expect(lead.locator("tbody tr")).to_contain_text(["TierLevel 10 (0%)40%", "Easy = 2, or so0 (0%)60%"])
        lead.get_by_label("Question", exact=True).fill("Can a moth swim?")
        lead.get_by_label("Reference answer").fill("No")
        lead.get_by_label("Tier", exact=True).fill("level 1")
        lead.get_by_text("Another facet").click()
        lead.get_by_label("Its name").fill("question")
        lead.get_by_label("Its value").fill("yes or no")
        lead.get_by_role("button", name="Save for approval").click()
        expect(lead.locator("tbody tr").first).to_contain_text("Level 10 (0%)+1")
        assert lead.evaluate("document.documentElement.scrollWidth") == NARROW["width"]
        study.review_questions(approve="all", by="ann")
        lead.reload()
        with lead.expect_download() as download:
            lead.get_by_role("link", name="Export").click()
        Study("again.db").add(topics=download.value.path())
    [topic] = rows(Study("again.db").export("topics"))
    assert (topic["title"], topic["facets"]) == (
        "Can a moth swim?",
        {"Tier": "Level 1", "question": "yes or no"},
    )


def test_an_open_page_neither_approves_nor_saves_over_what_changed_meanwhile(spiders, questions):
    written(spiders, "ann", "How many legs does a spider have?", "8", "1")
    lead = questions("lead")
    spiders.add(topics=[{"id": "1", "question": "How many legs has a spider?", "key": "8 (four pairs)"}])
    spiders.add(targets={"Level": {"Easy": 1, "Hard": 1}})
    lead.get_by_role("button", name="Approve").click()
    expect(lead.get_by_role("alert")).to_contain_text("an import has changed question 1")
    lead.get_by_role("button", name="Approve").click()
    expect(lead.get_by_text("0 waiting for approval")).to_be_visible()
    assert published(spiders) == {"1": ("How many legs does a spider have?", "8 (four pairs)")}
    lead.get_by_text("Set the targets").click()
    lead.get_by_role("button", name="Save the targets").click()
    expect(lead.get_by_role("alert")).to_contain_text("the targets were changed elsewhere")


def test_a_key_of_several_lines_stays_one_key_through_a_revision(spiders, questions):
    steps, other = "1. Spin a frame\n2. Add the spokes\n3. Lay the spiral", "Frame first,\r\nthen the rest"
    spiders.add(topics=[{"id": "1", "question": "How many legs has a spider?", "references": [steps, other]}])
    ann = questions("ann")
    ann.get_by_role("button", name="Revise").click()
    ann.get_by_label("Reference answer").first.press("Control+End")
    ann.keyboard.type(" last")
    ann.get_by_role("button", name="Save for approval").click()
    expect(ann.get_by_text("waits for a second expert")).to_be_visible()
    spiders.review_questions(approve="all", by="bob")
    assert published(spiders)["1"][1:] == (f"{steps} last", other)

    ann.reload()
    ann.get_by_role("button", name="Revise").click()
    ann.get_by_label("Reference answer 2").fill("")
    ann.get_by_role("button", name="Add another acceptable answer").click()
    ann.keyboard.type("A frame\nand a spiral")
    ann.reload()
    ann.get_by_role("button", name="Save for approval").click()
    expect(entry(ann, "spider").locator(".reference")).to_have_text(
        [f"{steps} last", "A frame\nand a spiral"]
    )


def test_the_pages_say_what_a_rewording_sets_aside_and_offer_the_earlier_nuggets(spiders, questions):
    spiders.add(answers=[{"id": "1", "answer": "Eight."}], run="old")
    spiders.add(nuggets=[{"qid": "1", "nuggets": [{"text": "A spider has 8 legs", "importance": "vital"}]}])
    written(spiders, "ann", "How many legs has an ant?", "6", "1")
    bob = questions("bob")
    expect(entry(bob, "an ant")).to_contain_text("Approving it sets aside 1 answer and the nugget list")
    bob.get_by_role("button", name="Approve").click()
    expect(entry(bob, "an ant")).to_contain_text("Not asked this wording yet, and so not scored on it: old")
    bob.get_by_role("link", name="Nuggets").click()
    expect(bob.get_by_text("set aside by a revision")).to_be_visible()
    bob.get_by_role("link", name="How many legs has an ant?").click()
    expect(bob.get_by_text("The reference answer is now: 6")).to_be_visible()
    bob.get_by_role("button", name="Start from the earlier list").click()
    expect(bob.get_by_label("Nugget 1")).to_have_value("A spider has 8 legs")
    bob.get_by_label("Nugget 1").fill("An ant has 6 legs")
    bob.keyboard.press("Control+s")
    expect(bob.get_by_text("The reference answer is now")).to_have_count(0)
    assert "An ant has 6 legs" in spiders.export("nuggets")


def test_the_original_files_leave_a_revision_that_was_approved_on_the_page(spiders, questions):
    originals = {"topics": "q.csv", "answers": write("old.csv", "id,answer\n1,Eight.\n")}
    spiders.add(**originals, domain="zoology")
    ann = questions("ann")
    ann.get_by_role("button", name="Revise").click()
    ann.get_by_label("Question", exact=True).fill("How many legs has an ant?")
    ann.get_by_label("Reference answer").fill("6")
    ann.get_by_role("button", name="Save for approval").click()
    expect(ann.locator("#saved")).to_have_text("Saved as question 1")
    bob = questions("bob")
    bob.get_by_role("button", name="Approve").click()
    expect(bob.get_by_text("0 waiting for approval")).to_be_visible()
    spiders.add(**originals)
    bob.reload()
    expect(entry(bob, "an ant").locator("small")).to_have_text(
        "Level: Easy · written by ann · approved by bob"
    )
    expect(entry(bob, "an ant")).to_contain_text("not scored on it: old")
    [topic] = rows(spiders.export("topics"))
    assert (topic["references"], topic["domain"]) == (["6"], "zoology")


def test_saved_shows_only_for_what_was_stored_and_a_question_may_stay_without_its_key(spiders, questions):
    spiders.add(topics=[{"id": "2", "question": "Why spin?", "Note": "One line\nand another"}])
    ann = questions("ann")
    footer, alert = ann.locator("#saved"), ann.get_by_role("alert")
    entry(ann, "Why spin?").get_by_role("button", name="Revise").click()
    ann.get_by_label("Question", exact=True).fill("Why do spiders spin webs?")
    ann.get_by_role("button", name="Save for approval").click()
    expect(footer).to_have_text("Saved as question 2")
    for text, name, refusal in (
        ("legs", "Save as a new question", "Question 1 already has this wording"),
        ("webs", "Save as a new question", "Write at least one reference answer"),
        ("legs", "Save for approval", "Question 1 already has this wording"),
    ):
        entry(ann, text).get_by_role("button", name="Revise").click()
        ann.get_by_role("button", name=name).click()
        expect(alert).to_contain_text(refusal)
        expect(footer).to_be_empty()
    spiders.review_questions(approve="all", by="bob")
    assert [(t["title"], t.get("references"), t["facets"]) for t in rows(spiders.export("topics"))] == [
        ("How many legs has a spider?", ["8"], {"Level": "Easy"}),
        ("Why do spiders spin webs?", None, {"Note": "One line\nand another"}),
    ]


def test_the_balance_adds_up_to_the_size_and_keeps_a_facet_with_many_values(spiders, questions):
    more = [
        {"id": f"n{n}", "question": f"What is {n} + 1?", "key": n + 1, "Book": f"B{n}"} for n in range(21)
    ]
    spiders.add(topics=more, targets={"size": 101, "Level": {"Easy": 1, "Medium": 1, "Hard": 1}})
    lead = questions("lead")
    expect(lead.get_by_text("22 of 101 questions approved")).to_be_visible()
    expect(lead.locator("td:last-child b")).to_have_text(["26 more", "27 more", "26 more"])
    expect(lead.get_by_label("Book", exact=True)).to_be_visible()
    lead.get_by_text("Book: 21 values").click()
    expect(lead.locator("tr", has_text="B20")).to_be_visible()

    lead.get_by_text("Set the targets").click()
    lead.get_by_label("Questions in all").fill("23")
    lead.get_by_role("button", name="Save the targets").click()
    expect(lead.get_by_text("Level meets its targets only at 24 questions")).to_be_visible()
    expect(lead.locator("#saved")).to_have_text("Saved the targets")
    settled(lead)
    lead.get_by_label("Value", exact=True).first.fill("Hard")
    lead.get_by_role("button", name="Save the targets").click()
    expect(lead.get_by_role("alert")).to_contain_text("two targets for Hard")
    expect(lead.locator("#saved")).to_be_empty()


def test_a_writer_is_pointed_to_questions_and_approve_all_names_what_it_skipped(visit):
    study = Study("new.db")
    with Served(study, "--new") as app:
        for animal in ("ant", "bee", "cat"):
            written(study, "ann", f"What does the {animal} eat?", "Food")
        bob = visit(app.invite("bob"))
        bob.get_by_role("link", name="write and review the benchmark").click()
        approve_all = bob.get_by_role("button", name="Approve all 3")
        expect(approve_all).to_be_visible()
        written(study, "ann", "What does the bee drink?", "Nectar", "2", 1)
        study.review_questions(reject="3", by="cy")
        approve_all.click()
        expect(bob.get_by_role("alert")).to_contain_text("2 (written by ann), 3 (rejected by cy)")
        expect(bob.locator("#saved")).to_have_text("Approved 1 question")
    assert list(published(study)) == ["1"]


def test_drafting_outlasts_a_reload_can_be_stopped_and_leaves_the_typing_alone(spiders, server, visit):
    facts = {"ferry": "8:00", "bus": "9:15", "train": "10:30", "plane": "11:45", "coach": "12:10"}
    spiders.add(passages=[{"id": v, "text": f"The island {v} leaves town at {t}."} for v, t in facts.items()])
    written(spiders, "ann", "What does the ant eat?", "Sugar")
    allowed = Semaphore(1)

    def script(asked):
        allowed.acquire(timeout=60)
        vehicle = next((name for name in facts if name in str(asked.data)), "ferry")
        return says({"question": f"When does the island {vehicle} leave town?", "key": facts[vehicle]})

    server.script = script
    with Served(spiders, "--judge", "openai:m", "--concurrency", "1") as app:
        lead = visit(app.lead_link)
        lead.goto(f"{app.url}/questions")
        lead.get_by_text("Draft questions from the documents").click()
        lead.get_by_role("button", name="Draft").click()
        expect(lead.get_by_text("Drafting questions: 1 of 5")).to_be_visible()
        lead.reload()
        expect(lead.get_by_text("Drafting questions: 1 of 5")).to_be_visible()
        lead.get_by_role("button", name="Stop").click()
        expect(lead.get_by_text("Stopping when")).to_be_visible()

        reason = lead.get_by_label("Reason for rejecting 2")
        reason.fill("Too")
        allowed.release(5)
        show_new = lead.get_by_role("button", name="Show the new questions")
        expect(show_new).to_be_visible()
        lead.keyboard.type(" vague")
        expect(reason).to_have_value("Too vague")
        assert len(server.asked) == 2

        with held_back(lead, "**/api/questions/decide") as wait:
            entry(lead, "the island").get_by_role("button", name="Approve").click()
            wait()
            reason.press("Home")
        expect(lead.locator("#saved")).to_contain_text("Approved question 3")
        lead.keyboard.type("No. ")
        expect(reason).to_have_value("No. Too vague")
        lead.reload()
        expect(lead.get_by_text("Stopped. Drafted")).to_be_visible()
