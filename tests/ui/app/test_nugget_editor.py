"""The nugget editor, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.pages import NARROW, click_twice, held_back
from tests.studies import rows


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


FACTS = [
    "Air scatters light",
    "Blue is short",
    "Red is long",
    "Dust dims it",
    "Eyes see blue",
    "Sunsets glow",
]


@pytest.fixture
def editor(study, app, visit):
    study.add(nuggets=[{"topic_id": "t", "nugget": text, "importance": "vital"} for text in FACTS])
    page = visit(app.invite("ann"))
    page.goto(f"{app.url}/nuggets?topic=t")
    expect(page.get_by_label("Nugget 1")).to_be_focused()
    return page


def shown(page):
    return [box.input_value() for box in page.locator(".nuggets textarea").all()]


def stored(study):
    return [nugget["text"] for nugget in rows(study.export("nuggets"))[0]["nuggets"]]


def test_shortcuts_act_on_the_chosen_nugget_and_undo_goes_step_by_step(editor):
    editor.get_by_label("Nugget 6").click()
    editor.keyboard.press("Alt+x")
    states = [FACTS, shown(editor)]
    assert states[-1] == FACTS[:5]
    editor.get_by_label("Nugget 2").click()
    editor.keyboard.press("Alt+ArrowDown")
    states.append(shown(editor))
    assert states[-1][1:3] == ["Red is long", "Blue is short"]
    for number in (1, 4):
        editor.get_by_label(f"Nugget {number}").press_sequentially("Truly ")
        states.append(shown(editor))
    for keys, expected in (("Alt+z", states[-2::-1]), ("Alt+y", states[1:]), ("Control+z", [states[-2]])):
        for state in expected:
            editor.keyboard.press(keys)
            assert shown(editor) == state
    click_twice(editor.get_by_role("button", name="Delete").first, slowly=True)
    assert shown(editor) == states[-2][1:]


def test_what_is_typed_during_a_save_stays_with_the_cursor(study, editor):
    box = editor.get_by_label("Nugget 3")
    box.fill("Red is")
    with held_back(editor, "**/api/nuggets") as wait:
        editor.keyboard.press("Control+s")
        wait()
        editor.keyboard.type(" very")
    expect(editor.locator("#saved")).to_contain_text("What you changed since is not saved yet")
    editor.context.set_offline(True)
    editor.keyboard.press("Control+s")
    expect(editor.get_by_role("alert")).to_contain_text("connection is lost")
    editor.keyboard.type(" long")
    editor.context.set_offline(False)
    expect(editor.locator("#saved")).to_contain_text("Saved as version 4")
    editor.keyboard.type(" indeed")
    editor.keyboard.press("Control+s")
    expect(editor.locator("#saved")).to_have_text("Saved as version 5")
    expect(box).to_be_focused()
    assert stored(study)[2] == "Red is very long indeed"


def test_one_persons_tabs_keep_their_own_drafts(editor, visit):
    editor.get_by_label("Nugget 1").fill("From the first tab")
    other = visit(editor.url, editor.context)
    other.get_by_label("Nugget 2").fill("From the other tab")
    editor.keyboard.press("Control+s")
    expect(editor.locator("#saved")).to_have_text("Saved as version 3")
    editor.reload()
    expect(editor.get_by_label("Nugget 2")).to_have_value(FACTS[1])
    other.reload()
    expect(other.get_by_role("alert")).to_contain_text("ann saved version 3")
    other.close()
    again = visit(editor.url, editor.context)
    again.get_by_role("button", name="Take theirs").click()
    assert shown(again)[:2] == ["From the first tab", FACTS[1]]
    again.keyboard.press("Alt+z")
    assert shown(again)[:2] == [FACTS[0], "From the other tab"]


def test_errors_name_the_nugget_and_history_shows_a_reworded_ones_move(editor):
    editor.keyboard.press("Enter")
    editor.get_by_label("Nugget 6").fill(FACTS[1])
    editor.keyboard.press("Control+s")
    expect(editor.get_by_role("alert")).to_contain_text('Nuggets 2 and 5 both say "Blue is short"')
    expect(editor.get_by_label("Nugget 5")).to_be_focused()
    editor.get_by_label("Nugget 5").fill("Our eyes see blue")
    for keys in ("Alt+ArrowUp", "Alt+ArrowUp", "Control+s"):
        editor.keyboard.press(keys)
    expect(editor.locator(".changes").first.locator("li")).to_have_text(
        ["reworded Eyes see blue → Our eyes see blue", "reordered Our eyes see blue"]
    )


def test_a_tap_on_a_star_counts_on_a_phone(editor):
    editor.set_viewport_size(NARROW)
    star = editor.locator(".vital").nth(1)
    star.click(delay=50)
    expect(star).to_have_text("☆ okay")


def test_sub_narratives_outlast_an_edit_and_can_be_given(study, app, visit):
    listed = [
        {"text": text, "importance": "vital", "mapped_sub_narrative": '"Why"', "source": "x"} for text in "AB"
    ]
    study.add(nuggets=[{"qid": "t", "nuggets": listed}])
    page = visit(app.invite("ann"))
    page.get_by_role("link", name="Nuggets").click()
    page.get_by_role("link", name="Why is the sky blue?").click()
    page.get_by_label("Nugget 2", exact=True).focus()
    page.keyboard.press("Alt+m")
    page.keyboard.press("Enter")
    page.keyboard.type("C")
    page.get_by_label("Sub-narrative of nugget 2").fill("When")
    page.keyboard.press("Control+s")
    expect(page.locator("#saved")).to_have_text("Saved as version 3")
    assert rows(study.export("nuggets"))[0]["nuggets"] == [
        listed[0] | {"text": "A; B"},
        {"text": "C", "importance": "vital", "mapped_sub_narrative": "When"},
    ]


def test_each_nugget_marks_its_own_source_after_a_save(study, app, visit):
    listed = [{"text": f"On {id}", "importance": "vital", "sources": [id]} for id in ("sky", "bee", "car")]
    study.add(nuggets=[{"qid": "t", "nuggets": listed}])
    page = visit(app.invite("ann"))
    page.goto(f"{app.url}/nuggets?topic=t")
    expect(page.get_by_label("Nugget 1")).to_be_focused()
    for keys in ("Alt+x", "Alt+ArrowDown", "Control+s"):
        page.keyboard.press(keys)
    expect(page.locator("#saved")).to_have_text("Saved as version 3")
    for number, id in enumerate(("car", "bee"), 1):
        page.get_by_label(f"Nugget {number}").click()
        expect(page.locator(".passage.source h3")).to_have_attribute("title", id)

    study.add(passages=[{"id": "sea", "text": "The sea mirrors the sky."}])
    study.add(nuggets=[{"qid": "t", "nuggets": [{"text": "Sea", "importance": "vital", "sources": ["sea"]}]}])
    page.keyboard.press("Control+s")
    page.get_by_role("button", name="Take theirs").click()
    expect(page.locator(".passage.source h3")).to_have_attribute("title", "sea")


def test_unsaved_changes_are_marked_and_discarded_and_the_footer_claims_no_other_save(editor):
    footer, marks = editor.locator("#saved"), editor.get_by_text("Your changes are not saved")
    editor.keyboard.press("Control+s")
    expect(footer).to_have_text("Nothing has changed since version 2")
    editor.get_by_label("Nugget 1").fill("Light scatters")
    editor.keyboard.press("Control+s")
    expect(footer).to_have_text("Saved as version 3")
    editor.route("**/api/nuggets", lambda route: route.fulfill(status=500), times=1)
    editor.keyboard.press("Control+s")
    expect(editor.get_by_role("alert")).to_be_visible()
    expect(footer).to_be_empty()

    editor.get_by_label("Nugget 2").fill("A mistake")
    editor.get_by_role("link", name="Nuggets").click()
    expect(marks).to_have_count(1)
    editor.locator("tr", has=marks).get_by_role("link", name="Why is the sky blue?").click()
    editor.get_by_role("button", name="Discard").click()
    assert shown(editor) == ["Light scatters", *FACTS[1:]]
    for keys, second in (("Alt+z", "A mistake"), ("Alt+y", FACTS[1])):
        editor.keyboard.press(keys)
        assert shown(editor)[1] == second
    editor.go_back()
    expect(editor.get_by_role("link", name="Why is the sky blue?")).to_be_visible()
    expect(marks).to_have_count(0)


def test_quick_clicks_move_one_nugget_and_a_macs_symbols_are_no_shortcuts(editor):
    editor.set_viewport_size({"width": 1280, "height": 380})  # so that the list has to scroll
    editor.get_by_label("Nugget 6").click()
    editor.get_by_role("button", name="Move up").hover()
    for count in (1, 2, 3, 1, 1):
        editor.mouse.down(click_count=count)
        editor.mouse.up(click_count=count)
    moved = [FACTS[5], *FACTS[:5]]
    assert shown(editor) == moved

    editor.add_init_script("Object.defineProperty(navigator, 'platform', { value: 'MacIntel' })")
    editor.reload()
    expect(editor.locator(".shortcuts")).to_contain_text("Ctrl ⌥ M")
    editor.get_by_label("Nugget 2").fill("")
    keyboard = editor.context.new_cdp_session(editor)
    for letter, symbol in zip("MVXAZY", "µ√≈åΩ¥", strict=True):
        with_option = {"type": "keyDown", "modifiers": 1, "code": f"Key{letter}", "key": symbol}
        keyboard.send("Input.dispatchKeyEvent", with_option | {"text": symbol})
    assert shown(editor) == [FACTS[5], "µ√≈åΩ¥", *FACTS[1:5]]
    for keys, first in (("Control+Alt+m", f"{FACTS[5]}; µ√≈åΩ¥"), ("Control+Alt+z", FACTS[5])):
        editor.keyboard.press(keys)
        assert shown(editor)[0] == first
