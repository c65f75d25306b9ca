import pytest

from assay import AssayError, Study
from rigs.chat_server import error, says
from tests.studies import answer, rows, small_study, write

FEES = {"bicycle": 12, "canoe": 25, "kayak": 31, "tent": 47, "trailer": 58, "scooter": 69}
ERRORS = {"another figure", "denial"}
HARMLESS = {"courtesies", "other Markdown"}


def fee_study(without=(), wrong=(), run="main", more=""):
    passage = " ".join(f"The fee for a {thing} is £{fee}." for thing, fee in FEES.items())
    table = [
        {
            "system": run,
            "id": thing,
            "question": f"What is the fee for a {thing}?",
            "answer": f"The fee for a {thing} is £{fee}. {'Wrong.' if thing in wrong else 'Enjoy!'}",
            "contexts": [passage],
            "ground_truth": f"£{fee}{more}",
        }
        for thing, fee in FEES.items()
    ]
    study = Study("s.db")
    study.add(answers=[{name: value for name, value in row.items() if name not in without} for row in table])
    return study


def label_for(rubric, is_good):
    return rubric.values[-1 if is_good != rubric.lower_is_better else 0]


def careful(item, rubric):
    text = item["answer"]
    is_good = any(f"{thing} is £{fee}" in text for thing, fee in FEES.items()) and "Wrong" not in text
    return label_for(rubric, is_good)


def lenient(item, rubric):
    return label_for(rubric, True)


def counts(result, judge=None):
    chosen = (row for row in result.rows() if judge in (None, row["judge"]))
    return {(row["rubric"], row["change"]): (row["moved"], row["count"]) for row in chosen}


def changes(result):
    return {t.rubric: {control.change for control, _ in t.moved} for t in result.trials}


def test_judges_are_counted_on_the_same_sample():
    def curt(item, rubric):
        return label_for(rubric, "Thanks" not in item["answer"])

    result = fee_study().controls([careful, lenient, curt], count=5)
    for (_, change), found in counts(result, "careful").items():
        assert found == (0 if change in HARMLESS else 5, 5)
    assert set(counts(result, "lenient").values()) == {(0, 5)}
    assert {change for (_, change), (moved, _) in counts(result, "curt").items() if moved} == {"courtesies"}
    samples = [[control for control, _ in t.moved] for t in result.trials if t.rubric == "grade"]
    assert samples[0] == samples[1] == samples[2]
    assert all(row["low"] <= row["share"] <= row["high"] > row["low"] for row in result.rows())
    assert "trained" not in str(result) and "need a chat judge" in str(result)


def test_the_seed_decides_the_sample():
    study = fee_study()
    first, again, other = (study.controls(lenient, count=3, seed=seed).trials[0].moved for seed in (1, 1, 2))
    assert first == again != other


def test_errors_count_only_in_answers_that_the_judge_passes():
    result = fee_study(wrong=["tent", "canoe"]).controls(careful, rubrics="grade")
    assert counts(result)["grade", "denial"] == (4, 4) and counts(result)["grade", "courtesies"] == (0, 6)
    assert "4 of 6" in str(result)
    harsh = Study("s.db").controls(lambda item: 1, rubrics="grade")
    assert [row["share"] for row in harsh.rows() if row["is_error"]] == [None] * 3


def test_a_courtesy_that_wins_a_pass_moves_the_judge():
    result = fee_study().controls(lambda item: 5 if "Thanks" in item["answer"] else 3, rubrics="grade")
    assert counts(result)["grade", "courtesies"] == (6, 6)


@pytest.mark.parametrize(
    ("without", "rubrics"),
    [((), ["grade", "hallucination"]), (["contexts"], ["grade"]), (["ground_truth"], ["hallucination"])],
)
def test_each_rubric_gets_the_errors_that_it_should_see(without, rubrics):
    expected = {"grade": ERRORS | HARMLESS | {"sentence dropped"}, "hallucination": ERRORS | HARMLESS}
    assert changes(fee_study(without).controls(lenient)) == {name: expected[name] for name in rubrics}


def test_against_long_keys_only_the_answer_is_changed():
    result = fee_study(
        ["contexts"], more=" a day. " + "Bring it back clean before the shop shuts. " * 12
    ).controls(lenient)
    [trial] = result.trials
    assert trial.rubric == "key_claims"
    assert all(control.original.startswith("The fee for") for control, _ in trial.moved)


def test_cited_answers_are_held_to_their_nuggets_and_citations():
    cited = [
        answer("a", "t", ("Molecules scatter blue light.", "sky"), ("Sunsets are red.", "sky")),
        answer("a", "u", ("Bees make honey.", "bee"), ("Bees make wax.", "bee")),
    ]
    found = changes(small_study(answers=cited).controls(lenient))
    assert found == {
        "assignment": HARMLESS | {"sentence dropped", "denial"},
        "support": {"denial", "other Markdown"},
    }


def test_a_wrong_figure_comes_from_other_keys_where_the_passages_have_none():
    study, said = Study("s.db"), {thing: f"The fee for a {thing} is £{fee}." for thing, fee in FEES.items()}
    study.add(
        answers=[
            {
                "question": f"The {thing}?",
                "answer": text,
                "contexts": [text],
                "ground_truth": f"£{FEES[thing]}",
            }
            for thing, text in said.items()
        ]
    )
    assert counts(study.controls(careful))["grade", "another figure"] == (6, 6)


def test_failures_are_not_counted_and_set_the_exit_status(assay):
    fee_study()
    code = "def judge(item):\n    assert 'tent' not in item['answer'] and ' not ' not in item['answer']\n    return 5"
    judge = f"python:{write('judge.py', code)}:judge"
    printed = assay("controls", "s.db", "--judge", judge, "--rubric", "grade", "--format", "jsonl", status=1)
    found = {row["change"]: row for row in rows(printed.out)}
    assert [found[change]["count"] for change in ("denial", "another figure", "courtesies")] == [0, 5, 5]
    assert (found["denial"]["failed"], found["denial"]["moved"]) == (6, 0)
    assert "6 failed" in printed.err


def test_the_study_is_left_as_it_was():
    study = fee_study()
    study.judge("grade", careful)
    before = study.path.read_bytes()
    study.controls(lenient)
    assert study.path.read_bytes() == before


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "csv", "jsonl"])
def test_each_format_shows_the_result(format):
    assert "another figure" in fee_study().controls(lenient, count=2).render(format)


def test_missed_errors_are_shown_as_text():
    result = fee_study(run="<b>x</b>").controls(lenient)
    assert "is {+not+} £" in str(result)
    assert "&lt;b&gt;x" in result._repr_html_() and "<b>" not in result._repr_html_()
    assert "missed" not in str(Study("s.db").controls(careful))


@pytest.mark.parametrize(
    ("without", "choices", "message"),
    [
        (["contexts", "ground_truth"], {}, "nothing to plant"),
        (["contexts"], {"rubrics": "hallucination"}, "nothing to plant"),
        ((), {"rubrics": "fluency"}, "cannot be planted for 'fluency'"),
        ((), {"count": 0}, "1 or more"),
        ((), {"judges": lambda item: 1}, "with `rubrics`"),
        ((), {"judges": [lambda item: 1, lambda item: 0]}, "same name"),
    ],
)
def test_bad_input_is_explained(without, choices, message):
    with pytest.raises(AssayError, match=message):
        fee_study(without).controls(**{"judges": lenient} | choices)


def chat_model(asked):
    """Grades by the key. Its paraphrase of one answer changes the figure."""
    if text := asked.data.get("text"):
        return says({"text": text.replace("Enjoy", "Have fun").replace("£47", "£74")})
    return says({"label": 5 if f"is {asked.data['references'][0]}" in asked.data["answer"] else 3})


def test_a_chat_judge_writes_paraphrases_for_all_and_is_priced(server):
    server.script = chat_model
    study, prices = fee_study(["contexts"]), {"input_price": 1, "output_price": 4}
    [forecast] = study.dry_run("grade", "openai:m", **prices)
    study.judge("grade", "openai:m")
    result = study.controls([lambda item: 5 if "Enjoy" in item["answer"] else 3, "openai:m"], **prices)
    assert counts(result, "lambda")["grade", "paraphrase"] == (5, 5)
    assert counts(result, "openai:m")["grade", "paraphrase"] == (0, 5)
    assert counts(result, "openai:m")["grade", "denial"] == (6, 6)
    assert [(row["study_items"], row["study_cost"]) for row in result.rows()[:: len(result.rows()) - 1]] == [
        (6, None),
        (6, forecast.cost),
    ]
    assert not result.failed and "openai:m wrote the paraphrases" in str(result)


def test_a_failed_paraphrase_is_reported(server, assay):
    server.script = lambda asked: error(400) if "text" in asked.data else chat_model(asked)
    fee_study(["contexts"])
    assert (
        "Paraphrases: 2 failed"
        in assay("controls", "s.db", "--judge", "openai:m", "--count", 2, status=1).out
    )


def test_a_cap_is_for_all_the_judges_together(server):
    usage = {"usage": {"prompt_tokens": 400, "completion_tokens": 100}}
    server.script = lambda asked: (200, chat_model(asked)[1] | usage, {})
    result = fee_study(["contexts"]).controls(["openai:m", "openai:n"], token_cap=8000)
    assert 10 < len(server.asked) <= 8000 / 500
    assert result.failed and "cap of 8,000" in str(result)


def test_the_local_judge_catches_plain_errors_and_is_said_to_be_trained_on_them():
    result = fee_study().controls("local:fast", count=2)
    assert counts(result)["grade", "another figure"] == (2, 2)
    assert counts(result)["grade", "courtesies"] == (0, 2)
    assert all(row["study_seconds"] > 0 for row in result.rows())
    assert "trained on such swaps" in str(result)
