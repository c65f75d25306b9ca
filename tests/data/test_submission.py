import pytest

from tests.studies import TOPICS, write


def submission(year, topic="t", references=("a",), citations=(0,), words=2):
    body = {"references": references, "answer": [{"text": "word " * words, "citations": citations}]}
    if year == 2024:
        return {"run_id": "r", "topic_id": topic, "topic": "Why?", "response_length": words} | body
    about = {"type": "automatic"} if year == 2025 else {"run_desc": "A run"}
    return {
        "metadata": {"team_id": "x", "run_id": "r", "narrative_id": topic, "narrative": "Why?"} | about
    } | body


@pytest.mark.parametrize(
    ("change", "breached_in"),
    [
        ({}, []),
        ({"references": [str(n) for n in range(21)]}, [2024]),
        ({"references": [str(n) for n in range(101)]}, [2024, 2025]),
        ({"words": 400}, []),
        ({"words": 401}, [2024, 2025]),
        ({"words": 1025}, [2024, 2025, 2026]),
        ({"citations": ["a"]}, [2024]),
        ({"citations": [1]}, [2024, 2025, 2026]),
        ({"citations": [0, 1, 2, 3], "references": list("abcd")}, [2026]),
        ({"topic": 14}, [2024, 2026]),
    ],
)
@pytest.mark.parametrize("year", [2024, 2025, 2026])
def test_each_years_rules(assay, year, change, breached_in):
    printed = assay("check", write("r.jsonl", [submission(year, **change)]), status=int(year in breached_in))
    assert f"{'1 breach' if year in breached_in else '0 breaches'} of the {year} rules" in printed.out


def test_every_breach_is_listed_with_its_line(assay):
    lines = [
        submission(2024, citations=[4, 5]),
        submission(2024) | {"run_id": "other", "response_length": 9},
        7,
    ]
    printed = assay("check", write("r", lines), "--topics", write("topics", TOPICS), status=1)
    assert [line.split(": ")[0] for line in printed.out.splitlines()] == ["r:1"] * 2 + ["r:2"] * 3 + [
        "r:3",
        "r",
        "r",
    ]
    assert "no answer to 1 topic (u)" in printed.out
