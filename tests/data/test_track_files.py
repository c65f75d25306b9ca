"""The organisers' own files go in, and come out with nothing lost."""

import gzip

import pytest

from assay import Study
from tests.studies import rows

YEARS = {"topics-2024.txt": 2024, "topics-2025.jsonl": 2025, "topics-2026.tsv": 2026}
TOPICS = [*YEARS, "nuggets-2025-topics.tsv", "rubrics-2026-topics.tsv", "autojudge-topics.jsonl"]
ANSWERS = [f"answers-2024-{name}.jsonl.gz" for name in ("command-r-plus", "gpt-4o", "l31_70b_instruct")]
QRELS = [f"qrels-2025-model-{letter}.txt.gz" for letter in "ab"]
OTHERS = ["nuggets-2025.jsonl", "rubrics-2026.jsonl.gz", "ragdoll-requests.jsonl", "autojudge-run.jsonl"]


@pytest.fixture
def folder(shared):
    return shared / "data/formats"


@pytest.fixture
def study():
    return Study("s.db")


def text_of(path):
    return (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()


def questions_in(path):
    if path.suffix == ".jsonl":
        return {row.get("id") or row["request_id"]: row["title"] for row in rows(text_of(path))}
    return dict(line.strip().split("\t") for line in text_of(path).strip().split("\n"))


def test_every_file_has_a_test(folder):
    assert {path.name for path in folder.iterdir()} == {*TOPICS, *ANSWERS, *QRELS, *OTHERS}


@pytest.mark.parametrize("name", TOPICS)
def test_topics(folder, study, name):
    study.add(topics=folder / name)
    written = [{"id": id, "title": text} for id, text in questions_in(folder / name).items()]
    assert rows(study.export("topics")) == written


@pytest.mark.parametrize("name", ANSWERS)
def test_answers(assay, folder, study, name):
    study.add(topics=folder / "topics-2024.txt", answers=folder / name)
    assert rows(study.export("answers")) == rows(text_of(folder / name))
    assay("check", folder / name, "--topics", folder / "topics-2024.txt", "--strict")


@pytest.mark.parametrize("name", YEARS)
def test_each_years_export_passes_that_years_check(assay, folder, study, name):
    year, questions = YEARS[name], questions_in(folder / name)
    cited = "shard_00001_2" if year == 2026 else "msmarco_v2.1_doc_01_2#3_4"
    body = [{"text": "It is so.", "citations": [0]}]
    study.add(
        topics=folder / name, answers=[{"id": id, "references": [cited], "answer": body} for id in questions]
    )
    exported = rows(study.export("answers", "run.jsonl", year=year))
    assert [row.get("topic") or row["metadata"]["narrative"] for row in exported] == list(questions.values())
    assert f"0 breaches of the {year} rules." in assay("check", "run.jsonl", "--topics", folder / name).out


@pytest.mark.parametrize("scale", [3, 4])
def test_qrels(folder, study, scale):
    for name in QRELS:
        study.add(labels=folder / name, by=name[:18], model=True, relevance_scale=scale)
        assert sorted(study.export("qrels", by=name[:18]).splitlines()) == sorted(
            text_of(folder / name).splitlines()
        )
    [pair] = study.agree().pairs
    assert (pair.items, len(pair.confusion)) == (26_341, 5)


def test_nuggets(folder, study):
    study.add(topics=folder / "nuggets-2025-topics.tsv", nuggets=folder / "nuggets-2025.jsonl")
    exported = [{"qid": row["qid"], "nuggets": row["nuggets"]} for row in rows(study.export("nuggets"))]
    assert exported == rows(text_of(folder / "nuggets-2025.jsonl"))


def test_the_sub_narratives_are_as_many_as_the_organisers_file_has(folder, study):
    lists = rows(text_of(folder / "nuggets-2025.jsonl"))
    answers = [{"id": row["qid"], "answer": row["nuggets"][0]["text"]} for row in lists]
    study.add(topics=folder / "nuggets-2025-topics.tsv", nuggets=lists, answers=answers)
    study.judge("assignment", lambda item: 2 * (item["nugget"] == item["answer"]))
    counts = [round(1 / score.value) for score in study.score("Coverage", per_topic=True).scores[:-1]]
    assert (sum(counts), min(counts), max(counts)) == (217, 4, 19)


def test_weighted_rubrics(folder, study):
    study.add(topics=folder / "rubrics-2026-topics.tsv", nuggets=folder / "rubrics-2026.jsonl.gz")
    written = rows(text_of(folder / "rubrics-2026.jsonl.gz"))
    assert rows(study.export("nuggets")) == rows(study.export("criteria")) == written
    assert rows(study.export("topics"))[0]["facets"]["conceptual_breadth"] == written[0]["conceptual_breadth"]


def test_ragdolls_requests(folder, study):
    path = folder / "ragdoll-requests.jsonl"
    [request] = rows(text_of(path))
    study.add(rankings=path, run="r")
    assert rows(study.export("topics")) == [
        {"id": request["query"]["qid"], "title": request["query"]["text"]}
    ]
    assert rows(study.export("passages")) == [candidate["doc"] for candidate in request["candidates"]]
    assert study.export("rankings").split()[:4] == ["q1", "Q0", "d1", "1"]


def test_autojudges_run(folder, study):
    study.add(topics=folder / "autojudge-topics.jsonl", answers=folder / "autojudge-run.jsonl")
    [written], [exported] = (
        rows(text_of(folder / "autojudge-run.jsonl")),
        rows(study.export("answers", year=2025)),
    )
    about, references = exported["metadata"], exported["references"]
    assert written == {
        "metadata": {
            "team_id": about["team_id"],
            "run_id": about["run_id"],
            "topic_id": about["narrative_id"],
        },
        "responses": [
            s | {"citations": [references[at] for at in s["citations"]]} for s in exported["answer"]
        ],
        "references": references,
    }
