"""assay.toml, and the commands that need no arguments with it."""

import shutil
import subprocess
from pathlib import Path

import pytest

from assay import AssayError, Project
from rigs.chat_server import says
from tests.studies import rows, write

QUESTIONS = "id,question,ground_truth\n" + "".join(
    f"t{at},Which is number {at}?,key {at}\n" for at in range(12)
)
FILE = """
study = "s.db"
questions = "questions.csv"
judge = "python:tests.studies:says_right"

[systems]
bot = "python:bot.py:answer"
"""
BOT = """
from pathlib import Path

def answer(question):
    number = int(question.strip("?").split()[-1])
    wrong, failing = map(int, Path("state.txt").read_text().split())
    if number < failing:
        raise TimeoutError(f"No reply to {question}")
    if number == -failing > 0:
        raise KeyboardInterrupt
    return {"answer": f"{'wrong' if number < wrong else 'right'} {number}", "prompt_version": f"p{wrong}"}
"""


def set_bot(wrong=0, failing=0):
    """The bot's source stays the same, as when a prompt's file or a server changes."""
    write("state.txt", f"{wrong} {failing}")


@pytest.fixture
def project():
    write("questions.csv", QUESTIONS), write("bot.py", BOT), write("assay.toml", FILE), set_bot()
    return Project()


def runs_of(assay):
    return [row["run_id"] for row in rows(assay("trend", "-m", "Correct", "--format", "jsonl").out)]


def test_init_eval_and_gate_run_from_an_empty_folder(assay):
    assert "run `assay init`" in assay("gate", status=2).err
    assay("init")
    assert "Run `assay eval` first" in assay("gate", status=2).err
    assert "0.917" in assay("eval").out
    assert "assistant-1 passes the gate" in assay("gate").out
    pipeline = Path("evals/pipeline.py")
    pipeline.write_text(pipeline.read_text().replace("CHUNK = 200", "CHUNK = 25"))
    assert "nothing was written" in assay("init", status=2).err
    assert "CHUNK = 25" in pipeline.read_text()
    assay("eval")
    assert "assistant-2 fails the gate: worse" in assay("gate", status=1).out


def test_a_change_outside_the_source_is_a_new_version_and_a_second_try_fails_too(project, assay):
    set_bot(wrong=8), assay("eval")
    set_bot(wrong=0), assay("eval")
    assert project.gate().passed
    set_bot(wrong=7)
    for version in ("bot-3", "bot-4"):  # both are ahead of the release
        assay("eval")
        gate = project.gate()
        assert (gate.run, gate.baseline, gate.release, gate.verdict) == (version, "bot-2", "bot-1", "worse")
    assay("pin"), assay("eval")
    assert (project.gate().passed, project.gate().baseline) == (True, "bot-4")


def test_a_named_study_asks_no_system_and_another_study_takes_nothing_but_the_judge(project, assay):
    assay("eval"), assay("eval", "s.db")
    assert runs_of(assay) == ["bot-1"]
    table = write("t.csv", "question,answer,ground_truth\nWhy?,right,So\n")
    assay("eval", "other.db", "--answers", table)
    assert [
        (row["run_id"], row["total"])
        for row in rows(assay("score", "other.db", "-m", "Correct", "--format", "jsonl").out)
    ] == [("t", 1)]


def test_failed_calls_fail_eval_pin_nothing_and_are_resumed(project, assay):
    set_bot(failing=2)
    assert "`assay eval --resume` retries them" in assay("eval", status=1).err
    assert "bot-1 lacks answers" in assay("pin", status=2).err
    assay("gate", "--floor", "0.5", status=1)
    set_bot()
    printed = assay("eval", "--resume").err
    assert "bot-1: 2 answered, 10 already answered" in printed and "bot-1 is now the release" in printed
    set_bot(failing=1), assay("eval", status=1)
    set_bot(), assay("eval")
    assert (project.gate().passed, project.gate().baseline) == (True, "bot-1")


def test_flags_override_the_file(project, assay):
    write("assay.toml", FILE + "[gate]\nfloor = { Correct = 0.9, Grade = 1 }\nmust-pass = ['t11']\n")
    set_bot(wrong=3), assay("eval", "--run", "v1.0")
    assay("gate", status=1), assay("gate", "s.db", status=1)
    checks = rows(assay("gate", "--floor", "Correct=0.7", "--format", "jsonl").out)
    assert {(row["measure"], row["check"]) for row in checks} >= {
        ("Grade", "floor"),
        ("Correct", "must pass"),
    }
    assert "'v1.0' already" in assay("eval", "--run", "v1.0", status=2).err
    assert runs_of(assay) == ["v1.0"]
    assay("eval", "--topics", write("more.csv", "id,question,ground_truth\nu,Which is number 99?,key\n"))
    assert project.study.status().counts["topic"] == 13


def test_the_files_questions_checks_and_rubrics_are_followed_as_they_change(project, assay):
    write("assay.toml", "rubrics = ['grade', 'fluency']\n" + FILE + "[checks]\nnot_contains = ['wrong']\n")
    set_bot(wrong=3)
    assay("eval")
    assert project.study.score("Fluency").score("bot-1", "Fluency").judged == 12
    assert project.study.score("Checks").score("bot-1", "Checks").value == 0.75
    write("assay.toml", FILE), write("questions.csv", QUESTIONS.replace("t0,Which is number 0?,key 0\n", ""))
    assert "Set aside 1 answer to 1 question" in assay("eval").err
    assert "Checks" not in project.study.score().measures
    assert project.study.score("Correct").score("bot-1", "Correct").total == 11
    assay("gate")


def test_an_old_version_is_not_graded_against_a_question_that_took_the_place_of_its_own(project, assay):
    assay("eval")
    write("questions.csv", QUESTIONS.replace("number 0?,key 0", "number 77?,key 77"))
    assay("eval")
    board = project.study.score("Correct")
    assert [board.score(run, "Correct").total for run in ("bot-1", "bot-2")] == [11, 12]
    assay("gate")


def test_the_verdict_is_on_the_newest_two_versions_and_the_release(project, assay):
    for wrong in (0, 1, 2, 3, 9):
        set_bot(wrong)
        evaluation = project.evaluate(report=True)
    assert evaluation.leaderboard.runs == ["bot-1", "bot-4", "bot-5"]
    assert "Left out: 2 older versions" in " ".join(evaluation.leaderboard.notes)
    assert len(project.study.compare().pairs) == 3
    assert "bot-2" in evaluation.report.read_text()
    assert "bot-5 is worse than bot-4 on 6 topics" in assay("diff").out
    assert "bot-3 is worse than bot-2 on 1 topic" in assay("diff", "bot-2", "bot-3").out
    assert "prompt_version p3 → p9" in " ".join(assay("trend").out.split())


def test_a_test_can_run_a_project_on_a_copy_from_another_folder(project, tmp_path, monkeypatch):
    project.evaluate()
    set_bot(wrong=8)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    trial = Project(tmp_path, study=shutil.copy(tmp_path / "s.db", "copy.db"))
    trial.evaluate()
    assert (trial.gate().verdict, Path.cwd().name) == ("worse", "elsewhere")
    assert Project("..").gate().run == "bot-1"


def test_each_system_has_its_own_versions_and_settings(project, assay, server):
    server.script = lambda asked: says("right")
    write(
        "assay.toml", FILE + '[systems.chat]\nsystem = "openai:m"\nmax_tokens = 9\ndetails = { index = 4 }\n'
    )
    assay("eval"), assay("eval", "--system", "chat")
    assert runs_of(assay) == ["bot-1", "chat-1", "chat-2"]
    details = rows(assay("trend", "-m", "Correct", "--format", "jsonl").out)[-1]["details"]
    assert (details["model"], details["index"], server.asked[0].body["max_tokens"]) == ("m", "4", 9)
    assert Project().gate().run == "bot-1"
    assert "Choose from: bot, chat" in assay("eval", "--system", "bit", status=2).err


def test_a_run_has_its_commit_which_a_changed_study_does_not_mark(project, assay):
    def git(*arguments):
        who = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        return subprocess.check_output(["git", *who, *arguments], text=True).strip()

    assay("eval")
    git("init", "-q"), git("add", "."), git("commit", "-qm", "Begin")
    assay("eval"), assay("eval"), set_bot(wrong=1), assay("eval")
    commit = git("rev-parse", "--short", "HEAD")
    assert [row["commit"] for row in project.study.trend("Correct").rows()] == [
        None,
        commit,
        commit,
        f"{commit}+",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jugde = 'local'", "assay.toml: there is no setting `jugde`. Did you mean `judge`?"),
        ("question = 'q.csv'", "Did you mean `questions`?"),
        ("[gates]\nfloor = 1", "Did you mean `gate`?"),
        ("[gate]\nmax_dorp = 1", "in [gate], there is no setting `max_dorp`. Did you mean `max_drop`?"),
        ("[gate]\njudge = 'local'", "`judge` does not belong in this table. Move it above"),
        ("[systems]\njudge = 'local'", "`judge` does not belong in this table. Move it above"),
        ("[systems]\nhold_out = 0.3", "`hold_out` does not belong in this table"),
        ("[systems.a]\nsystem = 'extractive'\nrepeats = 0", "`repeats`. Correct that setting."),
        ("[checks]\ncontain = 'a'", "Did you mean `contains`?"),
        ("[systems.a]\nsystem = 'extractive'\nrepeets = 2", "in [systems.a], there is no setting `repeets`"),
        ("[systems.a]\ntop = 2", "missing required field `system`"),
        ("[systems.a]\nsystem = 'openai:m'\napi_key = 'sk-1'", "API keys cannot go in the settings"),
        ("[gate]\nfloor = 'high'", "`floor`. Correct that setting."),
        ("topics = 'a.csv'\nquestions = 'b.csv'", "is given twice"),
        ("study = ", "assay.toml: cannot be read"),
    ],
)
def test_a_fault_in_the_file_is_named_before_anything_is_done(assay, text, message):
    write("assay.toml", text)
    assert message in assay("eval", status=2).err
    assert not Path("study.db").exists()


def test_python_names_a_missing_file():
    with pytest.raises(AssayError, match=r"There is no assay\.toml"):
        Project()


def correct(project, run):
    score = project.study.score("Correct").score(run, "Correct")
    return round(score.value, 2), score.total


@pytest.mark.parametrize(
    "meanwhile", [QUESTIONS[: QUESTIONS.index("t3")], QUESTIONS.replace("Which", "What")]
)
def test_questions_that_return_have_their_answers_again(project, assay, meanwhile):
    assay("eval")
    project.study.add(answers=[{"id": f"t{at}", "answer": "right"} for at in range(12)], run="rival")
    write("questions.csv", meanwhile), set_bot(wrong=8), assay("eval")
    assay("rename", "bot-1", "launch")
    if "What" in meanwhile:
        assert "launch, has answered none of the present questions" in assay("gate", status=2).err
    write("questions.csv", QUESTIONS), assay("eval")
    assert correct(project, "launch") == correct(project, "rival") == (1, 12)
    assert (project.gate().verdict, project.gate().release) == ("worse", "launch")


def test_todays_system_does_not_answer_for_the_release(project, assay):
    set_bot(wrong=6), assay("eval")
    write("questions.csv", QUESTIONS + "".join(f"u{at},Which is number {at}?,key\n" for at in range(20, 32)))
    assert "`assay answer`" not in assay("eval").out
    again = "answer", "--system", "python:bot.py:answer", "--run", "bot-1"
    assert "the system may have changed since" in assay(*again, status=2).err
    assert correct(project, "bot-1") == (0.5, 12)
    assert "(0.750 on all of its own)" in assay("gate").out
    assay(*again, "--keep")


def test_an_interrupted_version_is_neither_release_nor_baseline(project, assay):
    set_bot(failing=-8)
    assert "give --resume" in assay("eval", status=130).err
    assert "it was interrupted" in assay("pin", status=2).err
    set_bot()
    assert "bot-2 is now the release" in assay("eval").err
    assert "no earlier run to test it against" in assay("gate").out
    set_bot(failing=-8), assay("eval", status=130)
    write("bot.py", BOT.replace("right", "right!"))
    assert "bot-3 cannot be resumed" in assay("eval", "--resume", status=2).err
    set_bot(), assay("eval")
    assert project.gate().baseline == "bot-2"


def test_the_verdict_opens_with_the_newest_versions_fall(project):
    project.evaluate(), project.evaluate(), set_bot(wrong=10)
    verdict = project.evaluate().verdict
    assert verdict.headline.startswith("The newest version, bot-3, is worse than bot-")
    assert (verdict.advice, verdict.runner_up, verdict.winner) == ("Do not ship bot-3.", "bot-3", None)
    assert f"pair=('{verdict.leader}', 'bot-3')" in verdict.step and verdict.changes


def test_what_is_deleted_from_the_files_ends(project, assay):
    checked = QUESTIONS.replace("\n", ",never\n").replace("ground_truth,never", "ground_truth,contains")
    write("assay.toml", "headline = 'Grade'\nhold_out = 0.99\n" + FILE), write("questions.csv", checked)
    set_bot(failing=1)
    assert "number 0" not in assay("eval", status=1).err
    assert project.study.score().measures[0] == "Grade"
    write("assay.toml", FILE), write("questions.csv", QUESTIONS.replace("key 0", ""))
    set_bot(wrong=12), assay("eval")
    measures = project.study.score().measures
    assert (measures[0], "Checks" in measures, correct(project, "bot-2")) == ("Correct", False, (0, 11))
    assert len(project.study.diff().changes) == 11


def test_an_unknown_rubric_is_named_before_any_system_is_asked(project, assay):
    write("assay.toml", "rubrics = 'fluncy'\n" + FILE)
    assert "fluncy" in assay("eval", status=2).err
    assert not project.study.status().counts["answer"]
