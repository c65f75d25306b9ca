"""The local judge's grades on NuclearQA's 100 questions, against the published keys."""

from assay import Study
from bench.measuring import scratch
from fit.sets import GOLD

DATA = GOLD.parent / "nuclearqa"
GRADES = (5, 4, 3, 2, 1)
PAPERS_FLAN = (13, 13, 50, 18, 6)


def benchmark():
    study = Study(scratch() / "n.db")
    study.add(topics=DATA / "NuclearQA_v1.csv", domain="nuclear science")
    return study


def counts(study):
    """For each run, the best first, how many answers have each grade."""
    study.judge("grade")
    return {row["run_id"]: [row[f"grade_{grade}"] for grade in GRADES] for row in study.medals().rows()}


def with_mean(counted):
    return *counted, f"{sum(map(int.__mul__, counted, GRADES)) / sum(counted):.2f}"


def given_answers():
    (study := benchmark()).add(answers=DATA / "answers")
    yield "Run", *GRADES, "Mean"
    yield from ((run, *with_mean(counted)) for run, counted in counts(study).items())


def beside_the_paper():
    (study := benchmark()).answer("hf:google/flan-t5-large", run="flan")
    yield "Graded by", *GRADES, "Mean"
    yield "The paper's expert", *with_mean(PAPERS_FLAN)
    yield "The local judge", *with_mean(counts(study)["flan"])


def recipe():
    (study := benchmark()).add(passages=DATA / "openstax-passages.jsonl")
    study.search("bm25", top=10, rerank=10)
    study.answer("hf:google/flan-t5-base", run="closed-book")
    study.answer(run="extractive", ranking="bm25", top=3)
    study.answer("hf:google/flan-t5-base", run="augmented", ranking="bm25", top=3, attribute=True)
    study.judge("support")
    board = study.score(["SupportP", "Length"])
    yield "Run", *GRADES, "Mean", "`SupportP`", "Words"
    for run, counted in counts(study).items():
        support, words = (board.score(run, name).value for name in board.measures)
        yield run, *with_mean(counted), f"{support:.2f}", f"{words:.0f}"
