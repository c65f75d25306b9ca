import pytest
from playwright.sync_api import expect

from assay import Study
from assay.data.store.labels import add_outcomes, use_source
from assay.records import ItemId, JudgeVersion, Label
from tests.studies import answer, told_study, value, write


def graded(grades):
    """A study in which each run has these grades from a person. None is an answer with no grade."""
    size = max(map(len, grades.values()))
    study = Study("g.db")
    study.add(
        topics=write(
            "t.jsonl", [{"id": n, "question": f"Q{n}?", "key": "k", "Half": n % 2} for n in range(size)]
        ),
        answers=write(
            "a.jsonl",
            [answer(r, n, (f"From {r}.",)) for r, own in grades.items() for n in range(len(own))],
        ),
    )
    with study._open() as db:
        given = [
            (ItemId(str(n), r), "...-.-", Label(g))
            for r, own in grades.items()
            for n, g in enumerate(own)
            if g
        ]
        add_outcomes(db, use_source(db, JudgeVersion("someone", "grade", False)), given)
    return study


def test_table_7_gives_the_papers_order_and_means(assay):
    counts = {
        "UnifiedQA": (5, 4, 11, 48, 32),
        "FlanT5": (13, 13, 50, 18, 6),
        "Llama 2": (27, 10, 21, 10, 32),
        "Galactica": (16, 13, 29, 23, 19),
    }
    study = graded(
        {run: [5 - at for at, n in enumerate(own) for _ in range(n)] for run, own in counts.items()}
    )
    assert [(row["run_id"], round(row["mean"], 2), row["best"]) for row in study.medals().rows()] == [
        ("Llama 2", 2.90, "5"),
        ("Galactica", 2.84, ""),
        ("FlanT5", 3.09, "1 mean"),
        ("UnifiedQA", 2.02, ""),
    ]
    assert value(study, "FlanT5", "Grade") == pytest.approx(3.09)
    assert value(study, "FlanT5", "Correct") == pytest.approx(0.13)
    marks = {
        "table": "27*",
        "markdown": "**27**",
        "latex": r"\textbf{27}",
        "csv": "Llama 2,27",
        "trec": "Half=1\t",
    }
    for format, mark in marks.items():
        assert mark in assay("medals", "g.db", "--facet", "half", "--format", format).out


def test_a_missing_grade_costs_nothing_but_a_missing_answer_does():
    study = graded({"whole": [5, 5, 3, 3], "gappy": [5, None, None, None], "quitter": [5]})
    assert [(s.run, s.mean) for s in study.medals().standings] == [
        ("gappy", 5),
        ("whole", 4),
        ("quitter", 1.25),
    ]


def test_no_run_is_the_best_for_being_wrong_or_silent():
    study = graded({"right": [5, 5, 5, 1], "wrong": [3, 3, 3, 3], "silent": [4]})
    best = {row["run_id"]: row["best"] for row in study.medals().rows()}
    assert best == {"right": "5 mean", "wrong": "1", "silent": ""}
    for format, mark in (("table", "4*"), ("markdown", "**4**"), ("latex", r"\textbf{4}")):
        assert mark not in study.medals().render(format)


def test_the_page_marks_the_same_cells_and_ranks_each_facet(opened):
    page = opened(graded({"even": [5, 3, 5, 3], "odd": [3, 5, 3, 4]}).report())
    assert page.locator("#medals > .scroll .best").all_inner_texts() == ["2", "4.000"]

    def standings(value):
        lines = page.locator("#medals details", has_text=f"Half: {value}").locator("tbody tr")
        return [line.split() for line in lines.all_inner_texts()]

    assert standings(0) == [["1", "even", *"20000", "5.000"], ["2", "odd", *"00200", "3.000"]]
    assert standings(1) == [["1", "odd", *"11000", "4.500"], ["2", "even", *"00200", "3.000"]]
    assert page.locator("#facets details[open] tbody tr").first.locator(".rank").all_inner_texts() == [
        "#1",
        "#2",
    ]
    page.locator("#medals details", has_text="Half: 1").locator("tbody td a").nth(1).click()
    expect(page.locator("#graded b")).to_have_text(["Q3?"])


@pytest.mark.parametrize("most_in_one_file", [1, 6000])
def test_filters_and_counts_cover_every_question(told, opened, monkeypatch, most_in_one_file):
    monkeypatch.setattr("assay.report.page.MAX_ANSWERS_IN_ONE_FILE", most_in_one_file)
    late = ["5"] * 120 + ["3 A walrus?", "2 No. Comment: @some_user says so.", "1 <b>8</b>"]
    page = opened(told_study("grade", steady=["5"] * 123, late=late).report())
    count, answers = page.locator("#graded .count"), page.locator("#graded .prose")
    expect(count).to_have_text("246 answers to 123 questions.")
    for field, chosen, shown in (
        ("grade", "1", "1 <b>8</b>"),
        ("flag", "for an expert", "3 A walrus?"),
        ("flag", "conversation", "2 No. Comment: @some_user says so."),
    ):
        page.select_option(f"#answers [name={field}]", chosen)
        expect(count).to_have_text("1 answer to 1 question.")
        expect(answers).to_have_text([shown])
        page.go_back()
    page.fill("#answers [name=text]", "WALRUS")
    expect(answers).to_have_text(["3 A walrus?"])
    assert "Reference answer: The key" in page.inner_text("#graded")


def test_no_run_is_marked_for_the_fewest_1s_beside_one_that_shows_fewer():
    study = graded({"talker": [1, 5, 5, 5], "silent": [5, 4]})
    assert [row["best"] for row in study.medals().rows()] == ["5 mean", ""]
