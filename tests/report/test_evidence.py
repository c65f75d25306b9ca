"""From a score to its evidence, and back."""

import pytest
from playwright.sync_api import expect

from assay import Rubric, Study
from tests.studies import small_study

MARKDOWN = """## Steps

1. Heat **the oven** [1]. Then wait.
2. Run `bake()` [2].

| Size | Minutes |
|---|---|
| Small | 10 [1] |

```python
print("<i>done</i>")
```

<img src="https://example.com/a.png"> ![A cake](https://example.com/b.png)
[Safe](https://example.com/c) [Script](javascript:alert(1)) [Data](data:image/png;base64,AA)
"""


def test_every_score_on_the_leaderboard_is_a_link_to_its_topics(demo, demo_report, opened):
    board, page = demo.score(), opened(demo_report)
    links = page.locator("#leaderboard td a").evaluate_all("all => all.map(link => link.hash)")
    wanted = {(score.run_id, score.measure.replace("@", "%40")) for score in board.scores}
    assert set(links) == {f"#scores?run={run}&measure={measure}" for run, measure in wanted}


@pytest.mark.parametrize(
    ("measure", "evidence"),
    [
        ("Rating", "against thorough, when shown first"),
        ("Unreliable", "list of unreliable sources"),
        ("Stale", "possibly stale"),
        ("Disputed", "but another says “The algae supply up to 90 percent"),
        ("GenerationFault", "The run had it in:"),
        ("Hallucination", "hallucination:"),
    ],
)
def test_a_score_leads_to_what_lies_behind_it(demo, demo_report, opened, measure, evidence):
    page = opened(demo_report)
    page.check("#all-measures")
    page.locator(f'#leaderboard a[href="#scores?run=embellisher&measure={measure}"]').click()
    worst = page.locator("#scores tbody th a").first
    expect(worst).to_be_in_viewport()
    question = worst.inner_text()
    worst.click()
    expect(page.locator("#evidence .behind")).to_contain_text(evidence)
    expect(page.locator("#evidence .asked h3")).to_have_text(question)
    page.locator("#evidence .chips").scroll_into_view_if_needed()
    expect(page.locator("#evidence .asked h3")).to_be_in_viewport()


def test_an_address_survives_back_forward_and_reload(demo_report, opened):
    page, asked = opened(demo_report), "#evidence .asked"
    cell = page.locator('#heat-map td a[href*="topic=placebo&run=terse"]')
    cell.click()
    expect(page.locator(asked)).to_contain_text("What is the placebo effect?terse")
    page.select_option("#evidence [name=run]", "drifter")
    page.reload()
    expect(page.locator(asked)).to_contain_text("What is the placebo effect?drifter")
    expect(page.locator(asked)).to_be_in_viewport()
    expect(opened(demo_report, "#" + page.url.partition("#")[2]).locator(asked)).to_contain_text(
        "effect?drifter"
    )
    page.go_back()
    expect(page.locator(asked)).to_contain_text("What is the placebo effect?terse")
    page.go_back()
    expect(cell).to_be_in_viewport()
    page.go_forward()
    expect(page.locator(asked)).to_be_in_viewport()


def test_an_address_that_the_report_lacks_says_so(demo_report, opened):
    page = opened(demo_report, "#evidence?topic=placebo&run=gone")
    expect(page.locator("#evidence").get_by_role("alert")).to_contain_text("This report has no run “gone”")


def test_an_answer_shows_its_markdown_and_keeps_its_citations(judge, opened):
    study, contexts = Study("s.db"), ["1. Heat the oven. Small ones take 10 minutes.", "Cars need oil."]
    study.add(answers=[{"question": "How is it baked?", "answer": MARKDOWN, "contexts": contexts}])
    study.judge("support")
    page = opened(study.report())
    prose = page.locator("#evidence .prose")
    assert prose.locator("ol > li").all_inner_texts() == ["Heat the oven.● 1 Then wait.", "Run bake().○ 2"]
    assert "".join(prose.locator("li .sentence.good").all_inner_texts()) == "Heat the oven."
    assert prose.locator("tbody td").all_inner_texts()[0] == "Small"
    assert prose.locator("tbody .cite").count() == 1
    assert prose.locator("pre").inner_text() == 'print("<i>done</i>")'
    assert '<img src="https://example.com/a.png"> [image: A cake' in prose.inner_text()
    assert prose.locator("a").evaluate_all("all => all.map(link => link.href)") == ["https://example.com/c"]
    assert page.locator("img, .prose i").count() == 0
    prose.locator(".cite.bad").click()
    assert "Cars need oil." in page.inner_text("dialog")


def test_a_users_rubric_on_sentences_shows_each_label(opened):
    study = small_study()
    study.judge(
        Rubric.yes_no("Is it of wasps?", name="wasps", fields=["sentence"]), lambda i: "Wasp" in i["sentence"]
    )
    page = opened(study.report(), "#evidence?topic=u&run=poor&measure=wasps")
    expect(page.locator("#evidence .behind li", has_text="yes")).to_contain_text("“Wasps sting.”")


def test_a_failed_call_is_not_said_to_score_0(small, judge, opened):
    def flaky(question):
        return "Bees make honey." if "bees" in question else 1 / 0

    small.answer(flaky)
    small.judge("assignment")
    page = opened(small.report(), "#evidence?topic=t&run=flaky")
    expect(page.locator(".absence")).to_contain_text("The call to this system failed")
    expect(page.locator(".asked")).to_contain_text("no score")
    page.select_option("#evidence [name=run]", "poor")
    expect(page.locator(".absence")).to_contain_text("gave no answer. That scores 0")


def test_a_fault_that_is_true_looks_bad_and_a_sub_narrative_shows_whether_it_is_covered(small, opened):
    nuggets = [
        {"id": "u", "nugget": text, "importance": "vital", "sub_narrative": name}
        for text, name in (("honey", "Food"), ("wax", "Material"))
    ]
    small.add(nuggets=nuggets)
    small.add(
        nuggets=[{"id": "u", "criterion": text, "weight": w} for text, w in (("honey", 2), ("Wasps", -3))]
    )
    small.judge("assignment", lambda item: 2 * (item["nugget"] in item["answer"]))
    small.judge("weighted_criteria", lambda item: 2 * (item["criterion"] in item["answer"]))
    report = small.report()
    page = opened(report, "#evidence?topic=u&run=poor&measure=Ternary")
    expect(page.locator("#evidence .behind li:has(.bad)")).to_have_text("○ true Fault, −3 Wasps")
    expect(page.locator("#evidence .behind li:has(.good)")).to_have_text("● true +2 honey")
    page = opened(report, "#evidence?topic=u&run=poor&measure=Coverage")
    expect(page.locator("#evidence .behind").first).to_contain_text("not covered Material")
