"""The report's plots of versions."""

import pytest

from assay.wording import command_line
from tests.pages import MARKUP
from tests.studies import quiz_rows, quiz_study


@pytest.mark.parametrize(("count", "width"), [(3, 1280), (100, 390)])
def test_each_version_is_plotted_and_the_change_is_marked_where_it_began(opened, count, width):
    began = 2 * count // 3
    answers = [["right"] * 16 if at < began else ["right"] * 2 + ["wrong"] * 14 for at in range(count)]
    tables = (
        quiz_rows(f"v{at}", own, prompt=MARKUP * (at >= began) or "first", cost=0.002)
        for at, own in enumerate(answers)
    )
    study = quiz_study([row for table in tables for row in table])
    page = opened(study.report(), width=width)
    correct, cost = page.locator("#trend figure").all()
    board = study.score("Correct")
    titles = correct.locator("title").all_text_contents()
    assert [title.split(" [")[0] for title in titles] == [
        f"v{at}: {board.score(f'v{at}', 'Correct').value:.3f}" for at in range(count)
    ]
    boxes = [correct.locator("circle").nth(at).bounding_box() for at in (began - 1, began)]
    before, after = (box["x"] + box["width"] / 2 for box in boxes)
    assert (
        before < correct.locator(".change rect").bounding_box()["x"] < after and boxes[0]["y"] < boxes[1]["y"]
    )
    assert f"New in v{began}: prompt first → <img src=x" in correct.inner_text()
    correct.get_by_text("It hit 14 questions").click()
    assert correct.locator("ul li").count() == 14 and cost.locator(".change").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_suggested_command_names_the_study_but_not_its_folders(tmp_path):
    tables = (quiz_rows(f"v{at}", [answer] * 12) for at, answer in enumerate(["right", "right", "wrong"]))
    with command_line():
        page = quiz_study(*tables, path=tmp_path / "s.db").report().read_text()
    assert "<code>assay diff s.db v1 v2 -m Correct</code>" in page and str(tmp_path) not in page
