from pathlib import Path

from rigs.chat_server import Asked, error, faithful, label_of, reasoning_model, says
from tests.studies import rows, value, write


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


def bodies(path="b.jsonl"):
    return [row["body"] for row in rows(Path(path).read_text())]


def run_batch(study, script, **settings):
    study.write_batch("assignment", "b.jsonl", "openai:m", **settings)
    (tally,) = study.read_batch(write("results", results_of("b.jsonl", script)))
    return tally.judged


def test_each_batch_does_without_what_the_last_one_had_refused(small, caplog):
    script = reasoning_model(thinking=1000)
    assert [run_batch(small, script) for _ in range(4)] == [0, 0, 0, 6]
    assert "Write the batch again: it will do without `max_tokens`" in caplog.text
    assert len(bodies()) == 3, "no list was at fault, so none is split"
    small.write_batch("support", "b.jsonl", "openai:m")
    assert {*bodies()[0]} == {"model", "messages", "max_completion_tokens", "response_format"}
    assert bodies()[0]["max_completion_tokens"] > 1000
    small.write_batch("support", "b.jsonl", "openai:another")
    assert (bodies()[0]["max_tokens"] < 1000, bodies()[0]["temperature"]) == (True, 0)


def test_a_batch_starts_from_what_a_live_job_learnt(small, server):
    server.script = reasoning_model(thinking=1000)
    small.judge("relevance", "openai:m")
    assert run_batch(small, server.script) == 6
    assert small.judge("assignment", "openai:m")[0].kept == 6


def test_a_batch_takes_the_users_parameters(assay, small):
    options = ["--drop-parameter=temperature", "--parameter=max_completion_tokens=2000"]
    assay("batch", "write", "s.db", "assignment", "--judge=openai:m", "-o", "b.jsonl", *options)
    results = write("results", results_of("b.jsonl", reasoning_model(thinking=1000)))
    assert "6 judged" in assay("batch", "read", "s.db", results).out


def test_errors_in_a_batch_are_read_as_in_a_live_job(small):
    run_batch(small, lambda asked: error(200, "Your input was flagged.", code=403))
    assert "6 filtered" in str(small.status())
    assert run_batch(small, faithful) == 6


def test_a_large_batch_is_written_in_parts(small, monkeypatch):
    monkeypatch.setattr("assay.judges.jobs.batch_files.MAX_REQUESTS", 2)
    assert small.write_batch("assignment", "b.jsonl", "openai:m") == {
        Path("b.jsonl"): 2,
        Path("b-2.jsonl"): 1,
    }
