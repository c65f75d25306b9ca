import pytest
from ir_measures import IPrec, P, nDCG

from assay import Study
from assay.scoring.measures.retrieval import retrieval_measure
from tests.studies import rows, value, write

TREC_NAMES = {
    "map": "AP",
    "Rprec": "Rprec",
    "bpref": "Bpref",
    "recip_rank": "RR",
    "ndcg": "nDCG",
    "infAP": "infAP",
}
TREC_NAMES |= {"num_ret": "NumRet", "num_rel": "NumRel", "num_rel_ret": "NumRet(rel=1)", "set_F": "SetF"}
TREC_NAMES |= {f"iprec_at_recall_{n / 10:.2f}": f"IPrec@{n / 10}" for n in range(11)}
TREC_NAMES |= {
    f"{theirs}_{cutoff}": f"{ours}@{cutoff}"
    for theirs, ours in (
        ("P", "P"),
        ("recall", "R"),
        ("ndcg_cut", "nDCG"),
        ("map_cut", "AP"),
        ("success", "Success"),
    )
    for cutoff in (5, 10, 20, 1000)
}


def study_of(qrels, run):
    study = Study("s.db")
    study.add(rankings=write("run", run), labels=write("qrels", qrels))
    return study


@pytest.mark.parametrize(
    ("run", "output"), [("results.test", "out.test.aq"), ("results.trunc", "out.test.aqc")]
)
def test_trec_evals_own_files(assay, shared, run, output):
    data = shared / "data/trec_eval"
    assay("add", "s.db", "--rankings", data / run, "--labels", data / "qrels.test")
    printed = assay(
        "score", "s.db", "--per-topic", "--format", "jsonl", *(f"-m{m}" for m in TREC_NAMES.values())
    )
    ours = {(row["measure"], row["topic_id"]): row["value"] for row in rows(printed.out)}
    lines = [line.split() for line in (data / output).read_text().splitlines()]
    theirs = {(TREC_NAMES[name], topic): float(number) for name, topic, number in lines if name in TREC_NAMES}
    assert len(theirs) > 140
    assert {ids: ours[ids] for ids in theirs} == pytest.approx(theirs, abs=5.1e-5)


def test_ties_go_to_the_later_id_with_a_warning(assay):
    run = write("run", "t Q0 a 1 1 r\nt Q0 b 2 1 r\n")
    assert (
        "ties change the order"
        in assay("add", "s.db", "--rankings", run, "--labels", write("q", "t 0 a 1")).err
    )
    assert value(Study("s.db"), "r", "RR") == value(Study("s.db"), "r", "RR@10") == 0.5


def test_near_ties_are_no_ties():
    assert value(study_of("t 0 a 1", "t Q0 a 1 1.00000001 r\nt Q0 b 2 1 r"), "r", "RR") == 1


def test_a_topic_that_is_only_judged_scores_zero():
    study = study_of("\ufefft 0 a 1\r\n\r\n# one\n# two more four words\nu 0 a 1\n", "t Q0 a 1 1 r")
    assert value(study, "r", "AP") == 0.5
    assert "judged but not ranked: u in r" in str(study.score())


def test_a_topic_that_is_only_ranked_is_named():
    study = study_of("t 0 a 1\nv 0 a 1", "t Q0 a 1 1 r\nu Q0 a 1 1 r\nv Q0 a 1 1 r")
    assert value(study, "r", "AP") == 1
    assert "ranked but unjudged: u" in str(study.score())


def test_a_negative_grade_is_unjudged():
    study = study_of("t 0 b -2\nt 0 a 1", "t Q0 b 1 2 r\nt Q0 a 2 1 r")
    for _ in range(2):
        assert value(study, "r", "nDCG@3") == value(study, "r", "nDCG@10") == pytest.approx(0.6309, abs=1e-4)
    assert value(study, "r", "Judged@2") == 0.5
    assert "negative grade: b" in str(study.score())


def test_a_passage_that_our_judge_could_not_read_is_not_held_against_a_ranking(small, judge):
    small.add(rankings=write("run", "u Q0 lost 1 2 r\nu Q0 bee 2 1 r\nt Q0 lost 1 1 r"))
    small.judge("relevance")
    assert (value(small, "r", "RR", "u"), value(small, "r", "RR", "t")) == (1, None)


def test_the_pool_is_all_citations_and_the_top_of_each_ranking(small):
    small.add(rankings=write("run", "".join(f"t Q0 p{n} {n} {-n} r\n" for n in range(30))))
    assert small.status().counts["pooled passage"] == 4 + 20
    small.add(depth=3)
    assert small.status().counts["pooled passage"] == 4 + 3


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("ndcg@20", nDCG @ 20),
        ("p(rel=2)@10", P(rel=2) @ 10),
        ("IPrec@0.5", IPrec @ 0.5),
        (
            "nDCG(gains={0: 0, 1: 1, 2: 3}, judged_only=True)",
            nDCG(gains={0: 0, 1: 1, 2: 3}, judged_only=True),
        ),
    ],
)
def test_a_measures_name_holds_its_options(name, measure):
    assert retrieval_measure(name, "relevance").measure == measure
