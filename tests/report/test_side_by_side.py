"""Two runs side by side, and the filters."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from assay import Study
from tests.studies import answer, quiz_rows, quiz_study, small_study


def questions(page):
    return page.locator("#changes .change h3").evaluate_all("all => all.map(title => title.firstChild.data)")


@pytest.mark.parametrize(
    ("old", "new", "measure"),
    [
        ("thorough", "embellisher", "V_strict"),
        ("terse", "embellisher", "Hallucination"),
        ("terse", "drifter", "Rating"),
    ],
)
def test_it_has_the_topics_of_diff_in_their_order(demo, demo_report, opened, old, new, measure):
    page = opened(
        demo_report, f"#changes?{urlencode({'old': old, 'new': new, 'measure': measure, 'shown': 8})}"
    )
    diff = demo.diff(old, new, measure)
    expect(page.locator("#changes .count")).to_contain_text(diff.summary)
    assert questions(page) == [change.question for change in diff.changes] != []


def test_the_verdict_leads_to_both_answers_and_the_reasons(demo, demo_report, opened):
    page = opened(demo_report)
    page.get_by_role("link", name="Read thorough and embellisher side by side").click()
    worst, shown = demo.diff("thorough", "embellisher").changes[0], page.locator("#changes .change").first
    expect(shown.locator("h3")).to_be_in_viewport()
    left, right = shown.locator(".prose").all()
    for side, text in ((left, worst.old_answer), (right, worst.new_answer)):
        assert " ".join(side.locator(".sentence").all_inner_texts()) == text
    assert left.bounding_box()["x"] + left.bounding_box()["width"] < right.bounding_box()["x"]
    assert worst.why[0].split('"')[1] in shown.locator(".reasons").inner_text()


def test_it_filters_by_facet_flag_and_text_and_keeps_them_on_reload(demo, demo_report, opened):
    page = opened(demo_report, "#changes?old=thorough&new=terse")
    page.select_option("#changes [name='facet.kind']", "ambiguous")
    of_kind = demo.diff("thorough", "terse", where={"kind": "ambiguous"})
    assert questions(page) == [change.question for change in of_kind.changes]
    assert len(of_kind.changes) == 2
    page.select_option("#changes [name=flag]", "no answer")
    assert questions(page) == ["How fast is a jaguar?"]
    page.go_back(), page.go_back()
    page.locator("#changes [name=text]").press_sequentially("endorphins")
    assert questions(page) == ["What is the placebo effect?"]
    page.reload()
    expect(page.locator("#changes .change")).to_have_count(1)
    page.go_back()
    expect(page.locator("#changes [name=text]")).to_have_value("")


def reasons(page):
    return page.locator("#changes .reasons li").all_inner_texts()


HONEY, WAX, WASPS = ("Bees make honey.", "bee"), ("Bees make wax.", "bee"), ("Wasps sting.", "car")


def judged_pair(old, new):
    study = small_study(answers=[answer("old", "u", *old), answer("new", "u", *new)])
    study.judge(["assignment", "support"])
    return study


def test_a_fall_in_support_names_the_sentence_before_the_gains(judge, opened):
    study = judged_pair([HONEY], [HONEY, WAX, WASPS])
    shown = reasons(opened(study.report(), "#changes?old=old&new=new&measure=SupportP"))
    tally = "1 full, 0 partial and 0 none, in 1 sentence → 2 full, 0 partial and 1 none, in 3 sentences."
    assert shown[:2] == ["Unsupported: “Wasps sting.”", f"Support of the citations: {tally}"]
    assert shown[2].startswith("Nugget gained")
    assert study.diff("old", "new", "SupportP").changes[0].why[1] == shown[1]


def test_dropping_a_supported_sentence_is_a_reason_too(judge, opened):
    study = judged_pair([HONEY, WAX, WASPS], [HONEY, WASPS])
    shown = reasons(opened(study.report(), "#changes?old=old&new=new&measure=SupportP"))
    assert "2 full, 0 partial and 1 none, in 3 sentences → 1 full" in shown[0]
    assert study.diff("old", "new", "SupportP").changes[0].why[0] == shown[0]


def test_length_explains_nugget_f_however_slight_the_change_and_is_itself_neither_better_nor_worse(
    judge, opened
):
    study = judged_pair([HONEY, ("Yes " * 2000,)], [HONEY, ("Yes " * 2001,)])
    report = study.report(measures=["Length", "NuggetF"])
    page = opened(report, "#changes?old=old&new=new&measure=NuggetF")
    expect(page.locator("#changes h3 .tag")).to_have_text("0.073 → 0.073, worse by less than the last digit")
    assert reasons(page)[0].startswith("Length: 2,003 → 2,004 words. NuggetF charges")
    assert "0.0734 → 0.0733 (worse)" in repr(study.diff("old", "new", "NuggetF"))

    page = opened(report, "#changes?old=new&new=old")
    expect(page.locator("#changes h3 .tag")).to_have_text("2004 → 2003, shorter")
    views = page.locator("#changes, #scores, #heat, #comparison").all_text_contents()
    assert re.findall(r"(?<!lower is )\b(?:worse|worst|better)", " ".join(views), re.IGNORECASE) == []
    printed = repr(study.diff("new", "old", "Length"))
    assert "old is shorter than new on 1 topic, longer on 0" in printed
    assert "2004 → 2003 (shorter)" in printed


def test_diff_keeps_code_and_tables_and_lists_a_statement_once():
    body = "```\ndef f(x):\n    return x + {}\n```\n\n| Size | Minutes |\n|---|---|\n| Small | 10 |\n\n"
    old, new = body.format(1) + "It is right. It is fast. It is safe.", body.format(2)
    new += "It is fast. It is safe. It is right. Buy now. Buy now."
    study = Study("s.db")
    study.add(
        answers=[{"run": run, "question": "How?", "answer": text} for run, text in (("a", old), ("b", new))]
    )
    diff = study.diff("a", "b", "Length")
    assert diff.changes[0].edits == ("return x + [-1-] {+2+}", "Moved: It is right.", "{+Buy now.+}")
    assert re.search(r"\n( +)def f\(x\):\n\1    return x \+ 2\n.*\n\1\| Size \| Minutes \|\n", repr(diff))
    assert r"\| Size \| Minutes \|<br>" in diff.render("markdown")


def test_diffs_reasons_quote_a_sentence_once(demo):
    why = [reason for change in demo.diff("thorough", "terse", "V_strict").changes for reason in change.why]
    about = [
        reason for reason in why if '"Hydropower uses flowing or falling water to spin turbines"' in reason
    ]
    assert about == [
        'Nugget lost: "Hydropower uses flowing or falling water to spin turbines" Never retrieved by terse.'
    ]


@pytest.mark.parametrize("most_in_one_file", [1, 6000])
def test_the_text_filter_searches_the_words_as_they_are_shown(opened, monkeypatch, most_in_one_file):
    monkeypatch.setattr("assay.report.page.MAX_ANSWERS_IN_ONE_FILE", most_in_one_file)
    texts = ["It has **three** floors\nand a [flat roof](https://example.com/hidden).", "It has no floors."]
    page = opened(quiz_study(quiz_rows("a", texts)).report())
    for text, count in (
        ("has three floors", 1),
        ("floors", 2),
        ("floors and a flat roof.", 1),
        ("hidden", 0),
    ):
        page.fill("#scores [name=text]", text)
        expect(page.locator("#scores tbody tr")).to_have_count(count)
