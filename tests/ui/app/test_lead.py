"""The lead's pages, in Chromium."""

from contextlib import closing

from playwright.sync_api import expect

from rigs.served import Served
from tests.pages import (
    MARKUP,
    click_twice,
    confirming,
    finish,
    labelled,
    lost_until_reload,
    press,
    queue,
    settled,
    uncovered,
)
from tests.studies import told_study, value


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
    confirming(lead.get_by_role("button", name="Revoke"))
    expect(lead.get_by_text("revoked", exact=True)).to_be_visible()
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


def test_a_ruling_is_given_once_can_be_taken_back_and_is_not_the_leads_own_label(study, app, visit):
    number, link = queue(study, overlap=1), app.invite("ann")
    with closing(study.desk()) as desk:
        for name, label in (("ann", 2), ("lead", 0)):
            finish(desk, name, number, label)
    lead = visit(app.lead_link)
    lead.get_by_role("link", name="Rule on 6 disagreements").click()
    first = lead.inner_text(".reading"), lead.inner_text(".claim")
    stale = visit(lead.url, lead.context)
    expect(stale.locator(".labels")).to_be_visible()
    lead.get_by_label("Reason").fill("It is implied")
    click_twice(lead.locator(".label").first, slowly=True)
    expect(lead.get_by_text("5 items left")).to_be_visible()
    press(stale, "0")
    expect(stale.get_by_role("alert")).to_contain_text("Meanwhile lead has ruled")
    lead.reload()
    press(lead, "u")
    expect(lead.get_by_text("6 items left")).to_be_visible()
    assert (lead.inner_text(".reading"), lead.inner_text(".claim")) == first
    expect(lead.get_by_label("Reason")).to_have_value("It is implied")
    press(lead, *"222222")
    assert value(study, "good", "A", by="people") == 1
    lead.goto(f"{app.url}/lead")
    expect(lead.get_by_role("row", name="ann and lead")).to_contain_text("ann and lead0 of 6")

    ann = visit(link)
    ann.goto(f"{app.url}/judge/{number}")
    press(ann, "u")
    ann.reload()
    press(ann, "1")
    assert (labelled(study, "ann"), value(study, "good", "A", by="people")) == (6, 1)


def test_a_sample_is_drawn_once_says_what_it_is_for_and_can_be_deleted(study, app, visit):
    lead = visit(app.lead_link)
    lead.get_by_label("Rubric").select_option("preference")
    expect(lead.get_by_role("option", name="a sample")).to_have_text("a sample, to measure agreement only")
    lead.get_by_label("Rubric").select_option("assignment")
    expect(lead.get_by_role("option", name="a sample")).to_have_text("a sample, to correct the scores")
    lead.get_by_label("Items").fill("1")
    for slowly, count in ((False, 1), (True, 2)):
        click_twice(lead.get_by_role("button", name="Make a queue"), slowly=slowly)
        expect(lead.locator(".listed li")).to_have_count(count)
    lead.get_by_label("Items").focus()
    for _ in range(3):  # a held key
        lead.keyboard.down("Enter")
        settled(lead)
    lead.keyboard.up("Enter")
    confirming(lead.get_by_role("button", name="Delete queue 3"))
    expect(lead.locator(".listed li")).to_have_count(2)
    lead.get_by_label("Overlap in per cent").first.fill("100")
    lead.keyboard.press("Tab")
    expect(lead.get_by_text("Overlap needs a second person")).to_be_visible()
    expect(lead.locator(".listed li").first).to_contain_text("by a second person")
    confirming(lead.get_by_role("button", name="Delete queue 1"))
    expect(lead.get_by_role("alert")).to_contain_text("Delete that one first")
    for number in (2, 1):
        confirming(lead.get_by_role("button", name=f"Delete queue {number}"))
    expect(lead.get_by_text("Make a sample to correct the scores")).to_be_visible()


def test_links_end_the_old_sessions_and_take_nobody_over_unasked(app, visit):
    ann, lead = visit(app.invite("ann")), visit(app.lead_link)
    lead.get_by_label("Name").fill("Ann")
    lead.get_by_role("button", name="Invite").click()
    expect(lead.get_by_text("The study already knows ann")).to_be_visible()
    assert ann.reload().status == 200
    confirming(lead.get_by_role("button", name="New link", exact=True))
    link = lead.get_by_label("The link").input_value()
    assert ann.reload().status == 401

    editor = visit(f"{app.url}/nuggets?topic=t", lead.context)
    editor.get_by_label("Nugget 1").fill("The lead's own words")
    lead.goto(link)
    expect(lead.get_by_text("You opened ann's link")).to_be_visible()
    editor.keyboard.press("Control+s")
    expect(editor.get_by_role("alert")).to_contain_text("This page is lead's")
    lead.goto(f"{app.url}/lead")
    expect(lead.get_by_text("this browser is signed in as ann")).to_be_visible()
    lead.get_by_role("link", name="Go back to being the lead").click()
    expect(lead.get_by_role("heading", name="The study")).to_be_visible()
    editor.keyboard.press("Control+s")
    expect(editor.locator("summary").first).to_contain_text("Version 2, by lead")
    assert visit(link).goto(f"{app.url}/back").status == 403


def test_the_agreement_card_counts_every_item_that_both_labelled(told, visit):
    study = told_study("grade", a=[f"5 {at}{'?' * (at % 2)}" for at in range(60)])
    with closing(study.desk()) as desk:
        for kind, size, labels in (("sample", 10, (5, 5)), ("unsure", 20, (5, 1))):
            number = desk.make_queue("grade", kind, size, overlap=1)
            for name, label in zip(("ann", "bob"), labels, strict=True):
                desk.invite(name, renew=True)
                finish(desk, name, number, label)
    with Served(study, "--judge", "local:fast") as app:
        lead = visit(app.lead_link)
        expect(lead.get_by_role("link", name="Rule on 20 disagreements")).to_be_visible()
        cells = lead.get_by_role("row", name="ann and bob").get_by_role("cell")
        expect(cells).to_have_text(["grade", "ann and bob", "10 of 30", "0.00", "–"], timeout=3000)


def test_a_ruling_outlives_an_outage_and_is_listed_with_its_item_and_labels(study, app, visit):
    number = queue(study, overlap=1)
    with closing(study.desk()) as desk:
        for name, label in (("ann", 2), ("bob", 0)):
            desk.invite(name)
            finish(desk, name, number, label)
        lead = visit(app.lead_link)
        lead.get_by_role("link", name="Rule on 6").click()
        answer = lead.inner_text(".reading .long p")
        lead.get_by_label("Reason").fill("Half")
        with lost_until_reload(lead, "**/lead/disputes"):
            lead.get_by_role("button", name="Partly there").click()
            lead.get_by_label("Reason").fill(f"Half of it {MARKUP}")
        expect(lead.locator("#saved")).to_have_text("Saved: partly there")
        expect(lead.get_by_text("5 items left")).to_be_visible()
        lead.get_by_text("Rulings so far (1)").click()
        lead.locator(".rulings summary").click()
        expect(lead.locator(".rulings").get_by_text(answer, exact=True).first).to_be_visible()
        expect(lead.locator(".rulings .given li")).to_have_text(["annthere", "bobmissing"])
        expect(lead.locator(".rulings .bar")).to_contain_text(
            f"Ruled partly there by lead: Half of it {MARKUP}"
        )
        with lost_until_reload(lead, "**/take-back"):
            lead.get_by_role("button", name="Take back").click()
        expect(lead.locator("#saved")).to_have_text("Undone")
        assert (desk.rulings(), len(desk.disputes())) == ([], 6)


def test_a_lead_who_looks_at_a_sample_holds_nothing_up_and_can_add_rounds_later(study, app, visit):
    number = study.sample("assignment", 3).queue
    lead = visit(app.lead_link)
    lead.get_by_role("link", name="1. assignment").click()
    expect(lead.locator(".labels")).to_be_visible()
    with closing(study.desk()) as desk:
        desk.invite("ann")
        assert finish(desk, "ann", number)["progress"]["labelled"] == 3
        lead.get_by_role("link", name="Lead").click()
        lead.get_by_label("More rounds").fill("1")
        lead.keyboard.press("Enter")
        expect(lead.locator("#saved")).to_have_text("Drew the next round as queue 2")
        assert finish(desk, "ann", 2)["progress"]["labelled"] == 3
        lead.reload()
        lead.get_by_label("More rounds").fill("1")
        lead.keyboard.press("Enter")
        expect(lead.get_by_role("alert")).to_contain_text("No assignment item is left for another round")
        expect(lead.get_by_text("People have labelled every item of assignment.")).to_be_visible()
        assert "assignment" not in lead.get_by_label("Rubric").locator("option").all_inner_texts()


def test_a_study_that_people_have_labelled_whole_offers_no_sample(told, visit):
    study = told_study("grade", a=["5", "3"])
    with closing(study.desk()) as desk:
        desk.invite("ann")
        for rubric in desk.overview()["rubrics"]:
            finish(desk, "ann", desk.make_queue(rubric, "all"), 1)
    with Served(study, "--judge", "local:fast") as app:
        lead = visit(app.lead_link)
        expect(lead.get_by_text("People have labelled every item of")).to_contain_text("grade")
        expect(lead.get_by_role("button", name="Make a queue")).to_have_count(0)
        assert "Make a sample" not in lead.inner_text("main")


def test_the_leads_controls_stay_in_view_ask_first_and_refuse_bad_numbers(study, app, visit):
    study.sample("assignment", 2)
    queue(study)
    lead = visit(app.lead_link, viewport={"width": 1280, "height": 800})
    lead.get_by_label("Name").fill("W" * 60)
    lead.keyboard.press("Enter")
    expect(lead.locator("#saved")).to_have_text("Saved")
    uncovered(lead.get_by_label("The link"))
    uncovered(lead.get_by_role("button", name="Revoke"))
    assert lead.evaluate("document.documentElement.scrollWidth") == 1280

    assessor, sent = app.client(lead.get_by_label("The link").input_value()), []
    lead.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    for name, effect in (
        ("Revoke", "signed out"),
        ("New link", "old link will end"),
        ("Delete queue 2", "undone"),
    ):
        assert effect in confirming(lead.get_by_role("button", name=name), accept=False)
    for typed in ("1.5", "-1", "1e30", ""):
        lead.get_by_label("More rounds").fill(typed)
        lead.keyboard.press("Tab")
        expect(lead.locator("input:invalid:focus")).to_have_attribute("aria-label", "More rounds")
    assert (sent, assessor.get("/api/home").status_code) == ([], 200)
    refusal = app.client(app.lead_link).post("/api/lead/queues/1", json={"more_rounds": 1.5})
    assert refusal.json()["error"] == "Give “more rounds” as a whole number, such as 5."


def test_a_start_under_another_name_ends_the_earlier_leads_access(study, visit):
    with Served(study, "--judge", "local:fast", "--name", "dee") as app:
        old_link, port = app.lead_link, app.port
        dee = visit(old_link)
        expect(dee.get_by_role("button", name="Make a queue")).to_be_visible()
    with Served(study, "--judge", "local:fast", "--name", "eve", port=port) as app:
        assert (dee.reload().status, dee.goto(old_link).status) == (401, 401)
        eve = visit(app.lead_link)
        expect(eve.get_by_role("row", name="dee")).to_contain_text("revoked")
        eve.get_by_role("button", name="New link").click()
        dee.goto(eve.get_by_label("The link").input_value())
        assert dee.goto(f"{app.url}/lead").status == 403


def test_a_page_that_loses_its_connection_while_it_loads_says_so(app, visit):
    lead = visit(app.lead_link)
    lead.route("**/static/lead.js", lambda request: request.abort())
    lead.reload()
    expect(lead.get_by_role("alert")).to_contain_text("did not load whole")


def test_a_page_that_is_refused_while_it_loads_says_why(app, visit):
    lead = visit(app.lead_link)
    lead.route("**/api/home", lambda request: request.fulfill(status=401, json={"error": "Signed out."}))
    lead.reload()
    expect(lead.get_by_role("alert")).to_have_text("Signed out.")


def test_a_broken_script_is_raised_and_not_taken_for_a_lost_connection(app, browser):
    with closing(browser.new_context()) as context:
        lead = context.new_page()
        lead.route(
            "**/static/lead.js", lambda request: request.fulfill(body="(", content_type="text/javascript")
        )
        with lead.expect_event("pageerror") as raised:
            lead.goto(app.lead_link)
        assert raised.value.name == "SyntaxError"
        expect(lead.get_by_role("alert")).to_be_hidden()
