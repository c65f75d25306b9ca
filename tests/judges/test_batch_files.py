from pathlib import Path

from rigs.chat_server import Asked, faithful, label_of, says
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


def test_a_large_batch_is_written_in_parts(small, monkeypatch):
    monkeypatch.setattr("assay.judges.jobs.batch_files.MOST_REQUESTS", 2)
    assert small.write_batch("assignment", "b.jsonl", "openai:m") == {
        Path("b.jsonl"): 2,
        Path("b-2.jsonl"): 1,
    }
