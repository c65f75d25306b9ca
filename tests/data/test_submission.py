from pathlib import Path

import pytest

from tests.studies import TOPICS, write

SEGMENTS = [f"msmarco_v2.1_doc_01_{n}#2_3" for n in range(101)]
DOCUMENTS = [f"shard_00001_{n}" for n in range(101)]
YEARS = (2024, 2025, 2026)


def ids_of(year):
    return DOCUMENTS if year == 2026 else SEGMENTS


def submission(
    year, topic="t", references=(0,), citations=(0,), words=2, text="Why is the sky blue?", **about
):
    """References are given by number, and so are citations that are text."""
    ids = ids_of(year)
    cited = [ids[int(c)] if isinstance(c, str) else c for c in citations]
    body = {
        "references": [ids[name] if isinstance(name, int) else name for name in references],
        "answer": [{"text": "word " * words, "citations": cited}],
    }
    if year == 2024:
        return {"run_id": "r", "topic_id": topic, "topic": text, "response_length": words} | body
    about = ({"type": "automatic"} if year == 2025 else {"run_desc": "A run"}) | about
    who = {"team_id": "x", "run_id": "r", "narrative_id": topic, "narrative": text} | about
    return {"metadata": {name: given for name, given in who.items() if given is not None}} | body


def outcome(assay, file, year, is_breach, *options):
    """Whether it warns. A warning fails only a strict check."""
    out = assay("check", file, *options, status=int(is_breach)).out
    assert f"{'1 breach' if is_breach else '0 breaches'} of the {year} rules" in out
    assay("check", file, *options, "--strict", status=int(is_breach or "warning" in out))
    return "warning" in out


@pytest.mark.parametrize(
    ("change", "breached_in", "warned_in"),
    [
        ({}, [], []),
        ({"references": range(21)}, [2024], []),
        ({"references": range(101)}, [2024, 2025], []),
        ({"references": [0, 0]}, [2024], [2025, 2026]),
        ({"references": [0, 1, "doc_1"]}, [2024, 2026], [2025]),
        ({"words": 400}, [], []),
        ({"words": 401}, [2024, 2025], []),
        ({"words": 1025}, YEARS, []),
        ({"words": 0}, [2026], []),
        ({"citations": ["0"]}, [2024], []),
        ({"citations": [0, "0"]}, [2024, 2025], []),
        ({"citations": [1]}, YEARS, []),
        ({"citations": [0.0]}, YEARS, []),
        ({"citations": [0, 1, 2, 3], "references": range(4)}, [], [2026]),
        ({"topic": 14}, [2024, 2026], []),
        ({"text": "Why is the sky  blue?"}, [2024, 2026], [2025]),
        ({"text": None}, [2024, 2026], [2025]),
        ({"type": "auto"}, [2025], []),
        ({"type": "manual"}, [], []),
        ({"type": None}, [], [2025]),
        ({"run_desc": None}, [2026], []),
        ({"run_desc": "More than is asked"}, [], []),
    ],
)
@pytest.mark.parametrize("year", YEARS)
def test_each_years_rules(assay, year, change, breached_in, warned_in):
    topics = write("topics", f"{change.get('topic', 't')}\tWhy is the sky blue?\n")
    file = write("r.jsonl", [submission(year, **change)])
    assert outcome(assay, file, year, year in breached_in, "--topics", topics) == (year in warned_in)


@pytest.mark.parametrize("year", YEARS)
def test_rules_that_span_a_file(assay, year):
    topics = write("topics", TOPICS)
    half = write("half", [submission(year)])
    assert outcome(assay, half, year, False, "--topics", topics)
    ranked = write("ranked", f"t Q0 {ids_of(year)[0]} 1 0.9 r")
    assay("check", ranked, "--topics", topics, status=int(year == 2026))
    mixed = write("mixed", [submission(year), submission(year, "u", citations=["0"])])
    assert not outcome(assay, mixed, year, year < 2026)
    for encoding in ("utf-8-sig", "utf-16"):
        Path("saved").write_text(Path(half).read_text(), encoding)
        assert not outcome(assay, "saved", year, True)


@pytest.mark.parametrize(
    ("run", "is_taken"),
    [("A-b_1." + "x" * 14, True), ("x" * 21, False), ("a/b", False), (".a", False), ("é", False)],
)
def test_a_run_id_of_2026_is_short_and_plain(assay, run, is_taken):
    for year in (2025, 2026):
        answers = write("r", [submission(year, topic, run_id=run) for topic in "tu"])
        assert not outcome(assay, answers, year, year == 2026 and not is_taken)
    assert outcome(assay, write("run", f"t Q0 {DOCUMENTS[0]} 1 0.9 {run}"), 2026, False) != is_taken


def test_a_file_with_no_references_is_known_for_2026_by_its_topics(assay):
    bare = submission(2025, "rag2026-1", references=[], citations=[])
    assert "`metadata.run_desc` is missing" in assay("check", write("r", [bare]), status=1).out


@pytest.mark.parametrize(
    ("last", "breached_in", "warned_in"),
    [
        ("{t} Q0 {1} 2 0.5 r", [], []),
        ("{t} Q0 {1} 3 0.9 r", [], []),
        ("{t} Q0 {1} 2 0.5 r more", YEARS, []),
        ("{t} 0 {1} 2 0.5 r", YEARS, []),
        ("{t} Q0 {1} 2.0 0.5 r", YEARS, []),
        ("{t} Q0 {1} 2 nan r", YEARS, []),
        ("{t} Q0 {0} 2 0.5 r", YEARS, []),
        ("{t} Q0 {1} 2 0.5 other", YEARS, []),
        ("{t} Q0 doc_1 2 0.5 r", [2024, 2026], [2025]),
        ("{t} Q0 {1} 1 0.5 r", [2026], [2024, 2025]),
        ("{t} Q0 {1} 2 1.5 r", [2026], [2024, 2025]),
        ("{t}0 Q0 {1} 2 0.5 r", [2026], [2024, 2025]),
        ("".join(f"{{t}} Q0 {{{n}}} {n + 1} 0.5 r\n" for n in range(1, 101)), [], [2024, 2025]),
    ],
    ids=lambda given: str(given)[:30],
)
@pytest.mark.parametrize("year", YEARS)
def test_each_years_rules_for_a_retrieval_run(assay, year, last, breached_in, warned_in):
    topic = {2024: "2024-1", 2025: "14", 2026: "rag2026-1"}[year]
    file = write("run.tsv", ("{t}\tQ0\t{0}\t1\t0.9\tr\n" + last).format(*ids_of(year), t=topic))
    assert outcome(assay, file, year, year in breached_in) == (year in warned_in)


def test_every_breach_is_listed_with_its_line(assay):
    lines = [
        submission(2024, citations=[4, 5]),
        submission(2024) | {"run_id": "other", "response_length": 9},
        7,
    ]
    printed = assay("check", write("r", lines), "--topics", write("topics", TOPICS), status=1)
    places = [line.split(": ")[0] for line in printed.out.splitlines()]
    assert places == ["r:1", "r:1", "r:2", "r:2", "r:3", "r"]
    assert "r:2: warning: `response_length` is 9" in printed.err
    assert "no answer to 1 topic (u)" in printed.err
