import gzip
import json
from pathlib import Path

import pytest

from assay import AssayError, Study
from assay.steps.search import index
from rigs.chat_server import ChatServer, says
from tests.studies import PASSAGES, TOPICS, rows, value, write


def shard(name, passages):
    Path("corpus").mkdir(exist_ok=True)
    lines = (
        json.dumps({"pid": f"{name}_{p['id']}", "passage": p["text"], "docid": "parent"}) + "\n"
        for p in passages
    )
    Path("corpus", f"{name}.gz").write_bytes(gzip.compress("".join(lines).encode()))


def ranked(study, run):
    found = {}
    for topic, _, passage, _, score, _ in map(str.split, study.export("rankings", runs=run).splitlines()):
        found.setdefault(topic, {})[passage] = float(score)
    return found


@pytest.fixture
def study():
    study = Study("s.db")
    study.add(topics=write("topics.tsv", TOPICS), passages=write("passages.jsonl", PASSAGES))
    study.search("bm25")
    return study


def test_documents_become_overlapping_windows_with_stable_ids(browser):
    Path("docs/sub").mkdir(parents=True)
    write("docs/long notes.txt", " ".join(f"Fact number {n} is here." for n in range(18)))
    write("docs/sub/a.md", "# Bees\n\nThey make **honey** from [nectar](x.html).")
    write(
        "docs/b.html",
        "<title>Sky</title><nav>Menu</nav><p>It is <b>blue</b> &amp; wide.<script>no()</script>",
    )
    page = browser.new_page()
    page.set_content("<p>Tides follow the Moon.</p>")
    page.pdf(path="docs/c.pdf")
    study = Study("s.db")
    study.add(passages="docs")
    found = {row["docid"]: (row["title"], row["segment"]) for row in rows(study.export("passages"))}
    assert [found.pop(f"long_notes.txt#{n}")[1].split()[2::5] for n in range(3)] == [
        list(map(str, range(start, min(start + 10, 18)))) for start in (0, 5, 10)
    ]
    assert found == {
        "b.html#0": ("Sky", "It is **blue** & wide."),
        "c.pdf#0": ("c", "Tides follow the Moon."),
        "sub/a.md#0": ("Bees", "# Bees\n\nThey make **honey** from nectar."),
    }
    assert not study.add(passages=Path("docs").resolve()).total()


def test_a_question_is_text_and_never_query_syntax(study):
    study.add(topics=write("odd.tsv", 'v\tNOT -bees AND "wax: (honey* ^2\nw\tthe of\n'))
    study.search("again")
    assert {topic: list(found) for topic, found in ranked(study, "again").items()} == {
        "t": ["sky"],
        "u": ["bee"],
        "v": ["bee"],
    }


def test_shards_score_as_one_index_resume_and_give_up_only_pooled_passages(study, monkeypatch):
    shard("msmarco_passage_00", PASSAGES[:1])
    shard("msmarco_passage_01", PASSAGES[1:])
    large, indexed, original = Study("l.db"), [], index._index_shard

    def interrupted(task):
        indexed.append(task[0].name)
        if len(indexed) == 2:
            raise KeyboardInterrupt
        original(task)

    monkeypatch.setattr(index, "_index_shard", interrupted)
    large.add(topics="topics.tsv", corpus="corpus")
    with pytest.raises(KeyboardInterrupt):
        large.search("bm25")
    assert large.search("bm25").passages == 2
    assert [name[-5:-3] for name in indexed] == ["00", "01", "01"]
    assert ranked(large, "bm25")["u"]["msmarco_passage_01_bee"] == pytest.approx(
        ranked(study, "bm25")["u"]["bee"]
    )
    assert large.add(rankings=write("run.txt", "u Q0 msmarco_passage_01_car 1 1 theirs\n"))["passages"] == 1
    write("corpus/broken.jsonl", '{"id": "x", "contents": "Fine."}\n{"id": "y"}\n')
    large.add(corpus="corpus")
    with pytest.raises(AssayError, match=r"broken\.jsonl:2: a passage needs"):
        large.search("bm25")


def test_runs_are_fused_and_reranked(study):
    study.add(
        rankings=[
            write(f"{run}.txt", "".join(f"u Q0 {p} {n} {-n} {run}\n" for n, p in enumerate(order, 1)))
            for run, order in (("a", ["car", "sky", "bee"]), ("b", ["sky", "car"]))
        ]
    )
    study.search("fused", fuse=["a", "b"])
    assert ranked(study, "fused")["u"] == pytest.approx(
        {"sky": 1 / 61 + 1 / 62, "car": 1 / 61 + 1 / 62, "bee": 1 / 63}
    )
    study.search("reranked", fuse="a", rerank=3)
    assert next(iter(ranked(study, "reranked")["u"])) == "bee"


def test_bm25_on_cranfield(shared):
    data, study = shared / "data/cranfield", Study("c.db")
    study.add(topics=data / "topics.tsv", passages=data / "passages.jsonl.gz", labels=data / "qrels.txt")
    study.search("bm25")
    assert value(study, "bm25", "nDCG@10") >= 0.375


def cited(study, run):
    return {
        row["topic_id"]: [(s["text"], [row["references"][n] for n in s["citations"]]) for s in row["answer"]]
        for row in rows(study.export("answers", runs=run))
    }


def test_answers_over_a_ranking_cite_it_and_pass_the_check(study, assay, server):
    assay("answer", "s.db", "--ranking", "bm25")
    assert ("Bees make honey from nectar.", ["bee"]) in cited(study, "extractive")["u"]
    server.script = lambda asked: says(
        "<think>Hm [1]</think>It is so [1]. Bees hum [7]. " + "Word " * 400 + "ends."
    )
    assert (
        "[7] points to no passage" in assay("answer", "s.db", "--ranking", "bm25", "--system", "openai:m").err
    )
    assert cited(study, "m")["u"] == [("It is so.", ["bee"]), ("Bees hum.", ["[7]"])]
    assert any("[1] Bees make honey" in asked.prompt for asked in server.asked)
    study.answer(lambda prompt: "Wax is made.", run="plain", ranking="bm25", attribute=True)
    assert cited(study, "plain") == {"t": [("Wax is made.", [])], "u": [("Wax is made.", ["bee"])]}
    for run in ("extractive", "m"):
        for year in (2024, 2025, 2026):
            study.export("answers", "out.jsonl", runs=run, year=year)
            assay("check", "out.jsonl", "--year", year, "--own-corpus")


def test_a_model_that_writes_only_markers_loses_nothing_and_can_be_asked_for_none(study, caplog):
    def small_model(prompt):
        return "[1]" if "[1]" in prompt else "Bees make wax."

    study.search("bm25")
    study.answer(small_model, run="asked", ranking="bm25")
    assert cited(study, "asked")["u"] == [("[1]", [])]
    assert "only markers" in caplog.text
    study.answer(small_model, run="attributed", ranking="bm25", attribute=True)
    assert cited(study, "attributed")["u"] == [("Bees make wax.", ["bee"])]


def test_a_system_behind_an_address_can_bring_its_own_passages(study, assay, monkeypatch):
    def script(asked):
        if "sky" in asked.body["question"]:
            return 200, {"answer": "Nowhere [3].", "contexts": ["One."]}, {}
        return (
            200,
            {"answer": "Bees make propolis [1].", "contexts": [{"id": "own", "text": "Propolis is a glue."}]},
            {},
        )

    monkeypatch.setenv("ASSAY_SYSTEM_TOKEN", "a-long-secret")
    with ChatServer(script) as theirs:
        assert (
            "[3] points to no passage" in assay("answer", "s.db", "--system", theirs.url, "--run", "mine").err
        )
    assert theirs.asked[0].headers["Authorization"] == "Bearer a-long-secret"
    assert cited(study, "mine") == {"t": [("Nowhere.", ["[3]"])], "u": [("Bees make propolis.", ["own"])]}
    assert "Propolis is a glue." in study.export("passages")
    assert "Cannot reach" in assay("answer", "s.db", "--system", theirs.url, "--run", "later", status=2).err


def test_whole_documents_are_searched_and_copied_in_whatever_their_length():
    documents = [
        {"docid": "long", "body": "Blue sky. " + "Other things. " * 20_000},
        {"docid": "b", "body": "Bees."},
    ]
    study = Study("s.db")
    study.add(topics=write("topics.tsv", TOPICS), corpus=write("docs.jsonl", documents))
    study.search("r", rerank=2)
    assert {row["docid"]: row["segment"] for row in rows(study.export("passages"))} == {
        document["docid"]: document["body"] for document in documents
    }


def test_a_question_that_is_itself_in_the_corpus_can_be_dropped(assay):
    texts = {"q": "Bees make honey.", "a": "Bees make wax.", "b": "Bees sting.", "c": "Cars rust."}
    study = Study("s.db")
    study.add(
        topics=[{"id": "q", "question": texts["q"]}],
        passages=[{"id": i, "text": t} for i, t in texts.items()],
    )
    assert "--drop-self" in assay("search", "s.db", "--run=all", "--top=2").err
    assay("search", "s.db", "--run=beir", "--top=2", "--drop-self")
    assay("search", "s.db", "--run=mended", "--fuse=all", "--drop-self")
    assert [list(ranked(study, run)["q"]) for run in ("all", "beir", "mended")] == [
        ["q", "a"],
        ["a", "b"],
        ["a"],
    ]
