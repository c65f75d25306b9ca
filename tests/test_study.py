import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from assay import AssayError, Study
from assay.judges.jobs.lock import job_lock
from tests.studies import ANSWERS, NUGGETS, PASSAGES, answer, rows, small_study, value, write


def sql(statement):
    with closing(sqlite3.connect("s.db", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def dump():
    with closing(sqlite3.connect("s.db")) as connection:
        return list(connection.iterdump())


def peoples_assignments(study, count):
    """People who find every nugget missing, in the first `count` answers."""
    given = rows(study.export("assignments"))[:count]
    for row in given:
        row["nuggets"] = [nugget | {"assignment": "not_support"} for nugget in row["nuggets"]]
    return write("people.jsonl", given)


def test_adding_and_judging_again_change_nothing(small, judge):
    small.evaluate()
    small.add(labels=peoples_assignments(small, 1), by="ann")
    small.evaluate()
    before, judge.asked = dump(), []
    small_study().add(labels="people.jsonl", by="ann")
    small.evaluate()
    assert (dump(), judge.asked) == (before, [])


def test_equal_text_in_two_runs_costs_one_call(small, judge):
    (tally,) = small.judge("support")
    assert (tally.judged, len(judge.asked)) == (6, 5)
    small.add(answers=write("copy", [ANSWERS[1] | {"run_id": "copy"}]))
    small.judge("support")
    assert (len(judge.asked), value(small, "copy", "SupportP", "u")) == (5, 1)


def test_only_a_replaced_answer_is_judged_again(small, judge):
    small.evaluate()
    small.add(answers=write("new", [answer("poor", "u", ("Ants dig.", "bee"))]))
    assert value(small, "poor", "V", "u") is None
    judge.asked = []
    small.judge("assignment")
    assert [item["answer"] for item in judge.asked] == ["Ants dig."] * 2
    assert value(small, "poor", "V", "u") == 0
    assert "Wasps sting." in sql("SELECT record FROM replaced")[0][0]


def test_only_a_reworded_nugget_is_judged_again(small, judge):
    small.evaluate()
    nuggets = [
        {"text": "Wasps sting", "importance": "vital"},
        {"text": "Bees make wax", "importance": "okay"},
    ]
    small.add(nuggets=write("new", [{"qid": "u", "nuggets": nuggets}]))
    judge.asked = []
    small.judge("assignment")
    assert {item["nugget"] for item in judge.asked} == {"Wasps sting"}
    assert sql("SELECT version FROM nugget_lists WHERE topic = 'u'") == [(1,), (2,)]


def test_first_citations_by_default_and_all_on_request(assay, small, judge):
    assert "6 to judge" in assay("judge", "s.db", "support", "--dry-run").out
    assert "7 to judge" in assay("judge", "s.db", "support", "--dry-run", "--all-citations").out
    assert judge.asked == []
    small.judge("support")
    assert small.score("SupportP_all").score("good", "SupportP_all").judged == 4
    small.judge("support", all_citations=True)
    assert value(small, "good", "SupportP_all", "t") == 0.75


def test_empty_text_and_uncited_sentences_need_no_judge(judge):
    empty, uncited = answer("r", "t", (" ", "lost")), answer("s", "t", ("The core holds 900 rods.",))
    study = small_study(answers=[empty, uncited])
    study.judge("support")
    assert (judge.asked, value(study, "r", "SupportP", "t"), value(study, "s", "SupportR", "t")) == ([], 0, 0)
    study.judge("assignment")
    assert len(judge.asked) == 2
    assert study.score().score("r", "V_strict").judged == 1


def test_a_failure_is_no_label_and_is_retried_alone(assay, small, judge):
    judge.fails_on = "wax"
    assert "1/2" in assay("eval", "s.db", status=1).out
    assert value(small, "poor", "V_strict", "u") == 1
    assert "2 unreadable. The reply was no verdict." in assay("status", "s.db").out
    judge.fails_on, judge.asked = None, []
    assay("judge", "s.db", "assignment")
    assert (len(judge.asked), value(small, "poor", "V_strict", "u")) == (2, 0.5)


def test_a_stopped_job_carries_on(assay, small, judge):
    judge.stops_after = 4
    assert "carries on" in assay("judge", "s.db", "assignment", status=130).err
    judge.stops_after = None
    assay("judge", "s.db", "assignment")
    assert len(judge.asked) == sql("SELECT count(*) FROM labels")[0][0] == 6


def test_two_versions_of_a_judge_never_mix(small, judge):
    small.judge("assignment")
    judge.version, judge.fails_on = 2, "Bees"
    small.judge("assignment")
    assert value(small, "good", "V_strict", "u") is None
    judge.version, judge.asked = 1, []
    small.judge("assignment")
    assert (judge.asked, value(small, "good", "V_strict", "u")) == ([], 1)


def test_which_labels_a_leaderboard_uses(small, judge):
    def source(**choices):
        return small.score("V", **choices).sources["assignment"]

    small.judge("assignment", judge.named("first"))
    small.judge("assignment", judge.named("second"))
    assert source() == "first"
    judge.fails_on = "wax"
    small.judge("assignment", judge.named("third"))
    small.add(labels=peoples_assignments(small, 2), by="ann")
    assert (source(), source(by="ann"), value(small, "good", "V")) == ("first", "ann", 1)
    assert value(small, "good", "V", override=True) == 0
    assert "Warning" in str(small.score(override=True))
    small.add(labels=write("bob", rows(Path(peoples_assignments(small, 3)).read_text())[2:]), by="bob")
    assert source() == "ann, bob"
    with pytest.raises(AssayError, match="Choose from first, second, third, ann, bob"):
        source(by="nobody")
    with pytest.raises(AssayError, match="'first' is a model"):
        small.add(labels="bob", by="first")


def test_peoples_labels_stay_with_the_text_that_they_saw(assay, small, judge):
    small.evaluate()
    small.add(labels=write("support", small.export("support")), by="ann", post_edited=True)
    assert "person, 6 post-edited" in str(small.status())
    small.add(answers=write("new", [answer("good", "u", ("Bees make honey.", "bee"), ("Bees bark.", "bee"))]))
    assert small.score(by="ann").score("good", "SupportP").judged == 3
    assert "in other words (good on u)" in assay("add", "s.db", "--labels", "support", "--by", "bob").err


def test_a_qrel_still_counts_when_its_text_arrives():
    study = Study("s.db")
    study.add(rankings=write("run", "t Q0 sky 1 1 r"), labels=write("qrels", "t 0 sky 2"))
    study.add(topics=write("topics", "t\tWhy?"), passages=write("passages", PASSAGES))
    assert value(study, "r", "RR") == 1


def test_drafts_never_replace_a_users_list(judge):
    study = small_study(
        answers=[answer("r", "t", ("Cars.", "sky")), answer("r", "u", ("Oil.", "lost"))], nuggets=None
    )
    drafted = study.nuggetize()
    assert (drafted.drafted, drafted.no_relevant_passage) == (["t"], ["u"])
    assert rows(study.export("nuggets"))[0]["nuggets"][0]["sources"] == ["sky"]
    assert "No relevant passage, so no nuggets and no nugget score: u" in str(study.status())
    assert study.nuggetize().drafted == []
    study.add(nuggets=write("own", NUGGETS[:1]), answers=write("more", ANSWERS))
    assert study.nuggetize().drafted == ["u"]
    assert rows(study.export("nuggets"))[0]["nuggets"] == NUGGETS[0]["nuggets"]


def test_labels_and_nugget_lists_are_append_only(small, judge):
    small.evaluate()
    for statement in ("DELETE FROM labels", "UPDATE labels SET label = 0", "DELETE FROM nugget_lists"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            sql(statement)
    assert (sql("PRAGMA journal_mode"), sql("PRAGMA foreign_key_check")) == ([("wal",)], [])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda: sql("PRAGMA user_version = 99"), "Upgrade assay"),
        (lambda: sql("PRAGMA application_id = 0"), "another program's database"),
        (lambda: write("s.db", "t\tA file of topics, named in the study's place\n"), "not a study"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_untouched(assay, small, spoil, words):
    spoil()
    before = small.path.read_bytes()
    assert words in assay("add", "s.db", "--topics", "topics.tsv", status=2).err
    assert small.path.read_bytes() == before


def test_one_job_at_a_time_while_others_read(assay, small, judge):
    with job_lock(small.path):
        assert "another job" in assay("judge", "s.db", "support", status=2).err
        assert "2 topics" in assay("status", "s.db").out


def test_no_output_overwrites_a_study(assay, small):
    assert "would be lost" in assay("report", "s.db", "--output", "s.db", status=2).err
    assert "no such study" in assay("score", "missing.db", status=2).err
