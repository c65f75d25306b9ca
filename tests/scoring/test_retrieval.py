import random
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from assay import AssayError, Study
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
    assert "no ranking score 0: u in r" in str(study.score())


def test_a_topic_that_is_only_ranked_is_named():
    study = study_of("t 0 a 1\nv 0 a 1", "t Q0 a 1 1 r\nu Q0 a 1 1 r\nv Q0 a 1 1 r")
    assert value(study, "r", "AP") == 1
    assert "no relevance labels are not scored: u" in str(study.score())


def test_a_negative_grade_is_unjudged():
    study = study_of("t 0 b -2\nt 0 a 1", "t Q0 b 1 2 r\nt Q0 a 2 1 r")
    for _ in range(2):
        assert value(study, "r", "nDCG@3") == value(study, "r", "nDCG@10") == pytest.approx(0.6309, abs=1e-4)
    assert value(study, "r", "Judged@2") == 0.5
    assert "negative grade are taken as unjudged: b" in str(study.score())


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
    ("written", "name"),
    [
        ("ndcg@20", "nDCG@20"),
        ("p(rel=2)@10", "P(rel=2)@10"),
        ("Precision(cutoff=3, rel=1)", "P@3"),
        ("IPrec@0.5", "IPrec@0.5"),
        ("NumRelRet", "NumRet(rel=1)"),
        ("nDCG(gains={2: 3, 1: 1, 0: 0}, judged_only=True)", "nDCG(gains={2:3},judged_only=True)"),
    ],
)
def test_a_measures_name_holds_its_options(written, name):
    assert retrieval_measure(written, "relevance").name == name


WITH_OPTIONS = """nDCG nDCG@5 nDCG(judged_only=True)@5 nDCG(gains={0:1,1:0,3:7})@5 nDCG(gains={2:9}) P@5 P(rel=2)@10
P(judged_only=True)@3 R@5 R(rel=3)@100 RR RR@3 RR(rel=2)@5 RR(judged_only=True) MRR AP MAP@5 AP(rel=2,judged_only=True)
Rprec Rprec(rel=2,judged_only=True) Success@1 Success(rel=3)@5 Judged Judged@5 Bpref Bpref(rel=2) infAP infAP(rel=2)
IPrec@0.0 IPrec(rel=2)@1.0 SetP SetRelP SetP(rel=2,judged_only=True) SetR Recall@2 SetF SetF(beta=0.5,rel=2) SetAP
NumQ NumRel NumRet NumRelRet NumRet(rel=2) Compat(p=0.8)""".split()  # noqa: SIM905


def test_every_family_and_option_scores_as_trec_eval_does_through_ir_measures():
    ir_measures = pytest.importorskip("ir_measures", reason="has no wheel for Linux on Arm")
    draw, passages = random.Random(0), [f"p{n}" for n in range(25)]
    rankings = {str(n): draw.sample(passages, draw.randint(1, 20)) for n in range(300)}
    run = {
        topic: {p: float(len(ranked) - n) for n, p in enumerate(ranked)} for topic, ranked in rankings.items()
    }
    qrels = {
        topic: {p: draw.choice([-1, 0, 0, 1, 2, 3]) for p in draw.sample(passages, draw.randint(0, 20))}
        | {"unranked": draw.choice([0, 1])}
        for topic in rankings
    }
    judged = {
        topic: {p: grade for p, grade in grades.items() if grade >= 0} for topic, grades in qrels.items()
    }
    for name in WITH_OPTIONS:
        ours = retrieval_measure(name, "relevance")
        theirs = eval(name, vars(ir_measures))
        expected = theirs.iter_calc(qrels if ours.family == "infAP" else judged, run)
        scores = {topic: ours.score(ranked, qrels[topic]) for topic, ranked in rankings.items()}
        assert scores == pytest.approx({m.query_id: m.value for m in expected}, abs=1e-9), name
        assert ours.name == str(theirs)


def test_exponential_gains():
    study = study_of("t 0 a 3\nt 0 b 1", "t Q0 b 1 2 r\nt Q0 a 2 1 r")
    assert value(study, "r", "nDCG(dcg='exp-log2')@5") == pytest.approx(0.7098, abs=1e-4)


def test_linux_on_arm_scores_without_ir_measures(monkeypatch):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    [marker] = (r.marker for r in map(Requirement, project["dependencies"]) if r.name == "ir-measures")
    assert not marker.evaluate({"sys_platform": "linux", "platform_machine": "aarch64"})
    monkeypatch.setitem(sys.modules, "ir_measures", None)
    study = study_of("t 0 a 2\nt 0 c 1", "t Q0 b 1 2 r\nt Q0 a 2 1 r")
    scores = [value(study, "r", name) for name in ("nDCG@20", "P(rel=2)@10", "RR", "AP", "R@100")]
    assert scores == pytest.approx([0.4796, 0.1, 0.5, 0.25, 0.5], abs=1e-4)
    with pytest.raises(AssayError, match="no measure named 'Compat'"):
        study.score("Compat")


@pytest.mark.parametrize("name", ["ERR@0", "P(rel=0)@5", "nDCG(rel=2)", "IPrec@2", "R", "SetF(beta='x')"])
def test_a_measure_with_wrong_options_is_refused(name):
    with pytest.raises(AssayError, match="cannot be computed"):
        retrieval_measure(name, "relevance")
