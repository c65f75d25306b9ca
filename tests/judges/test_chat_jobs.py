import random
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from assay.ui.demo import demo_study
from rigs.chat_server import error, faithful, label_of, says
from tests.studies import answer, rows, small_study, write


def test_two_of_three_judged_and_only_the_failure_is_retried(assay, server):
    study = small_study(answers=[answer("r", "t", ("A.", "sky"), ("B.", "bee"), ("C.", "car"))])
    replies = {"A.": '{"grade":2}', "B.": "Hard to say.", "C.": '{"grade":0}'}
    server.script = lambda asked: says(
        replies[asked.claims["1"]], usage={"prompt_tokens": 100, "completion_tokens": 5}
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
