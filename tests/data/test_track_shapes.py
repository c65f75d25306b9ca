"""What the track's tools write since 2025, in model-written examples."""

import pytest

from assay import AssayError, Study
from rigs.chat_server import faithful, says
from tests.studies import NUGGETS, answer, rows, small_study, value, write

QRELS6 = "t Q0 bee 0 1 mine\nt Q0 car 1 0.25 mine\nt Q0 sky 4 0.875 mine\n"
RUN = "t Q0 sky 1 0.9 r\nt Q0 car 2 0.8 r\nt Q0 bee 3 0.1 r\n"


def battle(topic, first, second, verdict, **more):
    winner = {"A": first, "B": second}.get(verdict)
    sides = {"pair": sorted([first, second]), "assistant_a_run_id": first, "assistant_b_run_id": second}
    return {
        "qid": topic,
        **sides,
        "judge_verdict": verdict,
        "preferred_run_id": winner,
        "status": "completed",
    } | more


@pytest.mark.parametrize("scale", [3, 4])
def test_six_column_qrels_are_their_runs_and_come_out_as_they_went_in(small, scale):
    files = [write("a", QRELS6), write("b", QRELS6.replace("mine", "yours"))]
    small.add(labels=files, rankings=write("run", RUN), relevance_scale=scale)
    assert small.export("qrels6", by="mine") == QRELS6
    assert {(c.by, c.kind) for c in small.status().coverage if c.labelled} == {
        ("mine", "model"),
        ("yours", "model"),
    }
    assert value(small, "r", "P(rel=4)@1") == 1


def test_the_users_word_on_who_judged_outranks_the_files(small):
    small.add(labels=write("a", QRELS6), by="ann")
    assert [(c.by, c.kind) for c in small.status().coverage if c.labelled] == [("ann", "person")]


def test_a_file_cannot_take_the_place_of_a_judge_that_ran_here(small):
    small.judge("relevance", "local:fast")
    confidences = [float(line.split()[4]) for line in small.export("qrels6", "q").splitlines()]
    assert all(0.25 <= confidence < 1 for confidence in confidences)
    with pytest.raises(AssayError, match="a judge that has run in this study"):
        small.add(labels="q")


@pytest.mark.parametrize("text", [RUN, RUN[:17].replace("0.9", "12.5"), "t Q0 sky 7 1 r\n", "t Q0 sky 1 1\n"])
def test_a_run_is_never_taken_for_qrels(assay, text):
    assert "file:1:" in assay("add", "s.db", "--labels", write("file", text), status=2).err


def test_qrels_that_are_given_as_a_run_are_pointed_out(assay):
    assert (
        "six-column qrels" in assay("add", "s.db", "--rankings", write("a", QRELS6 + "t Q0 x 0 1 mine\n")).err
    )
    assert "qrels" not in assay("add", "s.db", "--rankings", write("b", RUN)).err


def test_the_two_scales_of_relevance_never_mix(server, caplog):
    mapped = [
        NUGGETS[0] | {"nuggets": [n | {"mapped_sub_narrative": '"The cause"'} for n in NUGGETS[0]["nuggets"]]}
    ]
    study = small_study(nuggets=[*mapped, NUGGETS[1]])
    study.add(rankings=write("run", RUN), labels=write("qrels", "t 0 sky 4\n"))
    assert "relevance_scale=4" in caplog.text
    study.add(relevance_scale=4)
    assert value(study, "r", "P@1") is None
    server.script = lambda asked: says({"label": 4}) if "4 (answers four" in asked.prompt else faithful(asked)
    assert study.evaluate("openai:m", report=True).leaderboard.sources["narrative_relevance"] == "openai:m"
    graded = [asked.data for asked in server.asked if "4 (answers four" in asked.prompt]
    assert {tuple(data.get("sub_narratives", ())) for data in graded} == {("The cause",), ()}
    assert {line.split()[3] for line in study.export("qrels").splitlines()} == {"4"}
    study.add(relevance_scale=3)
    assert study.export("qrels") == "t 0 sky 4\n"


def test_only_judging_on_the_other_scale_is_pointed_out(assay, small, judge):
    assert "--relevance-scale" not in assay("judge", "s.db", "relevance").err
    assert "--relevance-scale 4" in assay("judge", "s.db", "narrative_relevance").err
    assay("add", "s.db", "--relevance-scale", 4)
    assert "--relevance-scale" not in assay("judge", "s.db", "narrative_relevance").err


def test_the_local_judge_leaves_the_scale_of_four_to_others_and_drafts_from_their_labels(caplog):
    study = small_study(nuggets=None)
    study.add(labels=write("qrels", "u 0 bee 4\n"), relevance_scale=4)
    study.evaluate("local:fast")
    assert "cannot apply the rubric 'narrative_relevance'" in caplog.text
    assert [row["qid"] for row in rows(study.export("nuggets"))] == ["u"]


def test_battles_go_in_and_out():
    study = small_study(answers=[answer(run, topic, (f"{run} says so.",)) for run in "xyz" for topic in "tu"])
    battles = [
        battle("t", "x", "y", "A"),
        battle("t", "z", "x", "B"),
        battle("u", "x", "y", None, status="failed", error="No verdict."),
        battle("u", "y", "z", "Tie (Both Bad)"),
        battle("u", "z", "x", "Tie"),
    ]
    resumed = battle("t", "x", "y", None, status="failed")
    study.add(labels=write("judgments.jsonl", [row | {"model": "m"} for row in (resumed, *battles)]))
    assert (study.wins().share("x", "y"), study.wins().share("x", "z"), study.score().runs[0]) == (
        1,
        0.75,
        "x",
    )
    assert study.score().sources == {"preference": "m"}
    exported = rows(study.export("battles"))
    assert all(row.items() >= given.items() for row, given in zip(exported, battles, strict=True))
    assert not study.add(labels=exported).total()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"preferred_run_id": "y"}, "agree"),
        ({"judge_verdict": "C"}, "one of"),
        ({"assistant_b_run_id": "x"}, "both"),
    ],
)
def test_a_battle_that_makes_no_sense_is_refused(change, cause):
    with pytest.raises(AssayError, match=cause):
        Study("s.db").add(labels=[battle("t", "x", "y", "A") | change])


def test_scores_are_written_as_autojudge_reads_them(assay, small, judge):
    small.judge("assignment")
    small.rename("good", "my run")
    lines = assay("score", "s.db", "-m", "V_strict", "--format", "autojudge").out.splitlines()
    assert lines[:3] == ["my_run\tt\tV_strict\t1.0", "my_run\tu\tV_strict\t1.0", "my_run\tall\tV_strict\t1.0"]
    assert len(lines) == 6


@pytest.mark.parametrize(
    "texts",
    [{"segments": {"a": "Sky: Blue.", "b": "Sea: Green."}}, {"documents": {"a": {"text": "Sky: Blue."}}}],
)
def test_texts_that_come_with_an_answer_give_way_to_the_studys_own(texts):
    study = Study("s.db")
    study.add(
        passages=[{"id": "b", "text": "Green."}],
        answers=[answer("r", "t", ("So.", "a", "b")) | {"topic": "Why?"} | texts],
    )
    assert {row["docid"]: row["segment"] for row in rows(study.export("passages"))} == {
        "a": "Sky: Blue.",
        "b": "Green.",
    }


def test_a_requests_statement_is_part_of_its_question():
    study = Study("s.db")
    study.add(
        topics=[
            {"request_id": 7, "title": "Bees", "background": "I farm.", "problem_statement": "Why honey?"}
        ]
    )
    [topic] = rows(study.export("topics"))
    assert (topic["id"], topic["title"]) == ("7", "Bees\n\nI farm.\n\nWhy honey?")


def test_pyserinis_replies_are_read():
    study = Study("s.db")
    study.add(
        topics=[{"id": "t", "question": "Why?"}],
        passages=[{"api": "v1", "index": "i", "docid": "a", "doc": "Long. " * 40_000}],
        rankings=[
            {"query": {"text": "why"}, "candidates": [{"docid": "b", "rank": 1, "score": 2.5, "doc": "So."}]}
        ],
    )
    assert [len(row["segment"]) for row in rows(study.export("passages"))] == [240_000, 3]
    assert study.export("rankings").startswith("t Q0 b 1 2.5")


def test_a_submissions_metadata_is_kept_and_its_prompt_is_no_question():
    study = Study("s.db")
    about = {"team_id": "us", "run_id": "r", "type": "manual", "prompt": "Be brief.", "narrative_id": "t"}
    submitted = {"metadata": about, "references": [], "answer": [{"text": "So.", "citations": []}]}
    with pytest.raises(AssayError, match="add the topic"):
        study.add(answers=[submitted])
    study.add(topics=[{"id": "t", "question": "Why?"}], answers=[submitted])
    assert rows(study.export("answers", year=2025)) == [
        submitted | {"metadata": about | {"narrative": "Why?"}}
    ]


def test_battles_and_verdicts_do_not_carry_over_to_a_new_answer():
    study = small_study(answers=[answer(run, "t", (f"{run} says so.",)) for run in "xy"])
    verdict = {
        "qid": "t",
        "run_id": "x",
        "criteria": [{"text": "It is so", "weight": 1, "verdict": "satisfied"}],
    }

    def scores():
        return [value(study, "x", name) is not None for name in ("Rating", "Ternary")]

    labels = [battle("t", "x", "y", "A"), verdict]
    study.add(labels=labels)
    assert scores() == [True, True]
    study.add(answers=[answer("x", "t", ("Something else.",))])
    for label in labels:
        with pytest.raises(AssayError, match="may be out of date"):
            study.add(labels=[label])
    assert scores() == [False, False]


def test_two_texts_for_one_passage_are_refused(small):
    carrying = answer("r", "t", ("So.", "sky")) | {"segments": {"sky": "Cats purr."}}
    with pytest.raises(AssayError, match=r"passage sky is 'Cats purr\.' here"):
        small.add(answers=[carrying])


def test_six_column_qrels_may_come_as_a_table(small):
    small.add(labels=write("q.csv", "topic_id,passage_id,grade,confidence,run\nt,sky,3,0.5,mine\n"))
    assert small.export("qrels6") == "t Q0 sky 3 0.5 mine\n"


def test_a_topic_that_comes_with_the_answers_and_has_none_is_no_near_duplicate(caplog):
    small_study(answers=[answer("r", "t", ("So.",))])
    assert "nearly" not in caplog.text
