"""Chat judges on a study: records, drafting, cascades, batch files and users' own rubrics."""

import random
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from chat_server import Asked, error, faithful, label_of, says
from studies import NUGGETS, answer, rows, small_study, value, write

from assay import AssayError, Study
from assay.ui.demo import demo_study

TONE = """name = "Tone"
task = "How polite is the answer?"
fields = ["question", "answer"]
labels = [
  {value = 0, name = "rude", definition = "It insults."},
  {value = 1, name = "plain", definition = "It informs."},
  {value = 2, name = "kind", definition = "It cares."},
]
"""


def test_two_of_three_judged_and_only_the_failure_is_retried(assay, server):
    study = small_study(answers=[answer("r", "t", ("A.", "sky"), ("B.", "bee"), ("C.", "car"))])
    replies = {"A.": '{"grade":2}', "B.": "Hard to say.", "C.": '{"grade":0}'}
    server.script = lambda asked: says(
        replies[asked.claims[""]], usage={"prompt_tokens": 100, "completion_tokens": 5}
    )
    command = ["judge", "s.db", "support", "--judge=openai:m", "--input-price=1000", "--output-price=2000"]
    assay(*command, status=1)
    assert "0.500 2/3" in assay("score", "s.db", "-m", "SupportP", "--per-topic").out
    status = assay("status", "s.db").out
    assert "1 unreadable" in status
    assert "7 calls, 700 prompt tokens and 35 reply tokens, costing 0.77" in status
    (failed,) = [call for call in rows(study.export("calls")) if "cause" in "".join(*call["items"] or [""])]
    assert "Hard to say." in failed["reply"]
    replies["B."] = '{"reason": "Half of it.", "label": 1}'
    assay(*command)
    assay(*command)
    assert len(server.asked) == 8
    assert "Half of it." in study.report().read_text()


def test_a_dry_run_tells_the_truth_and_changes_nothing(assay, small, server):
    before = small.path.read_bytes()
    command = ["judge", "s.db", "assignment", "--judge=openai:m"]
    printed = assay(*command, "--dry-run", "--input-price=1000", "--output-price=0").out
    (forecast,) = small.dry_run("assignment", "openai:m")
    assert (server.asked, small.path.read_bytes()) == ([], before)
    assay(*command)
    assert (len(server.asked), "in 3 calls" in printed) == (3, True)
    assert all(message["content"] in printed for message in server.asked[0].body["messages"])
    assert forecast.prompt_tokens == pytest.approx(small.status().spent[0].prompt_tokens, rel=0.4)
    assert f"Cost: about {forecast.prompt_tokens / 1000:.4g}" in printed


def many_passages(count):
    study = Study("s.db")
    study.add(
        topics=write("topics", "t\tWhy?"),
        passages=write(
            "passages", [{"id": f"p{n:02}", "text": f"Fact {n}. More."} for n in range(1, count + 1)]
        ),
        labels=write("qrels", "".join(f"t 0 p{n:02} 1\n" for n in range(1, count + 1))),
    )
    return study


def drafted(study):
    return rows(study.export("nuggets"))[0]["nuggets"]


def test_drafting_carries_the_list_and_resumes_after_a_failed_step(assay, server):
    study = many_passages(35)
    server.script = lambda asked: says("Sorry.") if "21" in asked.data["passages"] else faithful(asked)
    assay("nuggetize", "s.db", "--judge=openai:m", status=1)
    assert "Drafting failed for t: unreadable" in str(study.status())
    assert not study.status().counts["nugget"]
    server.script, server.asked = faithful, []
    assay("nuggetize", "s.db", "--judge=openai:m")
    assert [(len(a.data["nuggets"]), len(a.data["passages"])) for a in server.asked] == [(20, 10), (30, 5)]
    assert [n["importance"] for n in drafted(study)] == ["vital"] * 15 + ["okay"] * 5
    assert drafted(study)[0] == {"text": "Fact 2", "importance": "vital", "sources": ["p02"]}
    assert study.nuggetize("openai:m").kept == ["t"]


def test_drafting_takes_fewer_passages_where_the_context_is_short(server):
    too_long = error(400, code="context_length_exceeded")
    server.script = lambda asked: too_long if len(asked.data["passages"]) > 3 else faithful(asked)
    study = many_passages(10)
    study.nuggetize("openai:m")
    assert len(drafted(study)) == 10


@pytest.mark.parametrize(
    "entry", [{"sources": [3]}, {"sources": []}, {"importance": "high"}, {"text": "The fact."}]
)
def test_a_nugget_that_cannot_be_trusted_makes_no_list(server, entry):
    server.script = lambda asked: says(
        {"nuggets": [{"text": "Fact", "importance": "okay", "sources": [1]} | entry]}
    )
    assert (many_passages(2).nuggetize("openai:m").failed, len(server.asked)) == (["t"], 5)


def test_the_example_in_the_drafting_prompt_parses(server):
    server.script = lambda a: says(
        a.body["messages"][0]["content"].splitlines()[-1].replace("the fact", "Fact")
    )
    assert many_passages(1).nuggetize("openai:m").drafted == ["t"]


def test_extending_keeps_the_users_nuggets_and_adds_once(server):
    study = many_passages(2)
    own = [*NUGGETS[0]["nuggets"], {"text": "fact 1", "importance": "okay"}]
    study.add(nuggets=write("own", [{"qid": "t", "nuggets": own}]))
    assert study.nuggetize("openai:m").kept == ["t"]
    for _ in range(2):
        study.nuggetize("openai:m", extend=True)
        study.nuggetize()
        assert drafted(study) == [*own, {"text": "Fact 2", "importance": "vital", "sources": ["p02"]}]
    assert [asked.data["fixed"] for asked in server.asked] == [[nugget["text"] for nugget in own]]


def test_a_local_evaluation_keeps_a_chat_models_nuggets(server):
    study = many_passages(2)
    study.add(answers=write("answers", [answer("r", "t", ("Fact 2.", "p02"))]))
    study.nuggetize("openai:m")
    study.evaluate("local:fast")
    assert "1 drafted by openai:m" in str(study.status())


def test_a_cascade_sends_only_what_the_local_judge_doubts(assay, server):
    study, cascade = demo_study(Path("demo")), "local:fast+openai:m"
    (forecast,) = study.dry_run("relevance", cascade, share=0.25)
    study.judge("relevance", cascade, share=0.25)
    assert forecast.calls == len(server.asked) == 20
    texts = {row["docid"]: row["segment"] for row in rows(study.export("passages"))}
    questions = {row["id"]: row["title"] for row in rows(study.export("topics"))}
    qrels = [line.split() for line in study.export("qrels").splitlines()]
    items = write(
        "items", [{"question": questions[topic], "passage": texts[name]} for topic, _, name, _ in qrels]
    )
    local = rows(assay("label", "relevance", items, "--judge=local:fast").out)
    sent = {asked.data["passage"] for asked in server.asked}
    sure = {
        is_sent: [r["probabilities"][r["label"]] for r in local if (r["passage"] in sent) == is_sent]
        for is_sent in (0, 1)
    }
    assert max(sure[1]) <= min(sure[0])
    expected = [label_of(row["passage"]) if row["passage"] in sent else row["label"] for row in local]
    assert ([int(line[3]) for line in qrels], study.score("RR").sources) == (expected, {"relevance": cascade})
    study.judge("relevance", cascade, share=0.5)
    assert len(server.asked) == 40
    assert [
        r["label"] for r in rows(assay("label", "relevance", items, "--judge", cascade, "--share=.25").out)
    ] == expected


def results_of(requests, script=faithful):
    results = []
    for request in rows(Path(requests).read_text())[::-1]:
        status, body, _ = script(Asked(request["body"], {}, 0))
        results.append(
            {
                "custom_id": request["custom_id"],
                "response": {"status_code": status, "body": body},
                "error": None,
            }
        )
    return results


def test_batch_files(assay, small):
    command = ["batch", "write", "s.db", "assignment", "support", "--judge=openai:m", "-o", "requests.jsonl"]
    assert "requests.jsonl: 6 requests" in assay(*command).out
    assert rows(Path("requests.jsonl").read_text())[0].keys() == {"custom_id", "method", "url", "body"}
    results = results_of(
        "requests.jsonl", lambda a: says("Hm.") if "Wasps" in a.data.get("answer", "") else faithful(a)
    )
    results[0] |= {"response": None, "error": {"code": "batch_expired", "message": "Too late."}}
    assert (
        "no request nope"
        in assay("batch", "read", "s.db", write("bad", [*results, {"custom_id": "nope"}]), status=2).err
    )
    assert "not its result" in assay("batch", "read", "s.db", "requests.jsonl", status=2).err
    assert small.status().spent == []
    assert (
        "assignment: 4 judged, 2 failed"
        in assay("batch", "read", "s.db", write("results", results), status=1).out
    )
    assert "Nothing new" in assay("batch", "read", "s.db", "results").out
    assert "3 requests" in assay(*command).out
    assay("batch", "read", "s.db", write("results", results_of("requests.jsonl")))
    assert "Nothing is pending" in assay(*command).out
    assert value(small, "poor", "V", "u") == (label_of("Bees make honey") + label_of("Bees make wax")) / 4


def test_a_large_batch_is_written_in_parts(small, monkeypatch):
    monkeypatch.setattr("assay.judges.jobs.batch_files.MOST_REQUESTS", 2)
    assert small.write_batch("assignment", "b.jsonl", "openai:m") == {
        Path("b.jsonl"): 2,
        Path("b-2.jsonl"): 1,
    }


def test_a_users_own_rubric_is_judged_scored_and_kept(assay, small, server):
    assert "2 (kind): It cares." in assay("prompt", write("tone.toml", TONE)).out
    assert "Use --judge openai:MODEL" in assay("judge", "s.db", "tone.toml", status=2).err
    assay("judge", "s.db", "tone.toml", "--judge=openai:m")
    Path("tone.toml").unlink()
    assay("judge", "s.db", "Tone", "--judge=openai:m")
    assert len(server.asked) == 3
    assert value(small, "good", "Tone", "u") == label_of("Bees make honey. Bees make wax.")
    assert "Tone" in small.score().measures
    with pytest.raises(AssayError, match="under another 'Tone'"):
        small.judge(write("tone.toml", TONE.replace("value = 2", "value = 3")), "openai:m")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Tone", "support", "built-in"),
        ("value = 2", "value = 1", "rise"),
        ("task", "job", "`job`"),
        ('"answer"', '"mood"', "no items"),
    ],
)
def test_a_faulty_rubric_is_refused(assay, small, server, old, new, words):
    assert (
        words
        in assay("judge", "s.db", write("r.toml", TONE.replace(old, new)), "--judge=openai:m", status=2).err
    )


def test_faults_and_a_kill_leave_every_item_labelled_once(server):
    nuggets = [{"qid": "t", "nuggets": [{"text": "n" * size, "importance": "vital"} for size in range(1, 7)]}]
    small_study(answers=[answer(f"r{n}", "t", (f"Answer {n}.",)) for n in range(80)], nuggets=nuggets)
    chance, paid, enough = random.Random(0), Counter(), threading.Event()

    def script(asked):
        if chance.random() < 0.3:
            return chance.choice(
                [error(429, headers={"Retry-After-Ms": 5}), error(500, headers={"Retry-After": 0}), says("?")]
            )
        paid.update((asked.data["answer"], nugget) for nugget in asked.claims.values())
        if len(paid) > 200:
            enough.set()
        return faithful(asked)

    server.script = script
    command = [
        sys.executable,
        "-m",
        "assay",
        "judge",
        "s.db",
        "assignment",
        "--judge=openai:m",
        "--concurrency=4",
    ]
    with subprocess.Popen(command) as job:
        assert enough.wait(120)
        job.kill()
    assert any(subprocess.run(command).returncode == 0 for _ in range(5))
    with closing(sqlite3.connect("s.db")) as db:
        assert (
            db.execute("SELECT count(*), count(DISTINCT run || part), sum(label) FROM labels").fetchone()
            == (480,) * 3
        )
    assert len({text for (text, _), times in paid.items() if times > 1}) <= 4
    assert max(paid.values()) <= 2


def test_the_whole_workflow(assay, server):
    small_study(nuggets=None)
    server.script = lambda asked: (
        faithful(asked) if "question" not in asked.data or "passage" not in asked.data else says({"label": 3})
    )
    printed = assay("eval", "s.db", "--judge=openai:m")
    assert "assignment and support by openai:m" in printed.out
    assert {"question", "answer", "nuggets"} in [asked.data.keys() for asked in server.asked]
