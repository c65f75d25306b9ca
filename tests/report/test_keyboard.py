"""The report, used with no mouse."""

from playwright.sync_api import expect

IS_UNCOVERED = """() => {
  const { left, top, height } = document.activeElement.getClientRects()[0];
  return document.activeElement.contains(document.elementFromPoint(left + 2, top + height / 2));
}"""


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_table_is_one_tab_stop_and_the_focus_is_never_under_its_header_or_its_names(many_runs, opened):
    page = opened(many_runs, "#leaderboard?all=on", 800)
    page.focus("#all-measures")
    press(page, "Tab", "Tab")
    expect(page.get_by_text("What the measures mean")).to_be_focused()
    press(page, "Shift+Tab", "ArrowDown", "ArrowRight", "ArrowRight", *["ArrowDown"] * 24, "End")
    expect(page.locator("#leaderboard td a").last).to_be_focused()
    for key in [*["ArrowUp"] * 23, *["ArrowLeft"] * 10]:
        press(page, key)
        assert page.evaluate(IS_UNCOVERED)


def test_the_heat_map_leads_to_the_evidence_and_back_returns_to_its_cell(demo_report, opened):
    page = opened(demo_report, "#heat")
    page.focus("#heat [name=text]")
    press(page, "Tab", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight")
    cell = page.locator("#heat-map tbody tr").nth(1).locator("td a").nth(1)
    expect(cell).to_be_focused()
    press(page, "Enter")
    expect(page.locator("#evidence")).to_be_focused()
    expect(page.locator("#evidence .asked b").first).to_have_text("embellisher")
    page.go_back()
    expect(cell).to_be_focused()
    expect(cell).to_be_in_viewport()
    page.go_forward()
    expect(page.locator("#evidence")).to_be_focused()


def test_show_more_moves_to_the_first_new_topic_and_back_to_the_button(demo_report, opened):
    page = opened(demo_report, "#scores?shown=2")
    more = page.locator("#scores").get_by_role("button", name="Show more")
    more.press("Enter")
    expect(page.locator("#scores th a").nth(2)).to_be_focused()
    page.go_back()
    expect(more).to_be_focused()
