"""Search on Cranfield, which has 1,400 abstracts and 225 questions."""

from assay import Study
from bench.measuring import scratch
from fit.sets import GOLD

DATA = GOLD.parent / "cranfield"
RUNS = {"bm25": "BM25", "reranked": "`--rerank`", "fused": "`--fuse` of the two"}


def rows():
    study = Study(scratch() / "c.db")
    study.add(topics=DATA / "topics.tsv", passages=DATA / "passages.jsonl.gz", labels=DATA / "qrels.txt")
    study.search("bm25")
    study.search("reranked", rerank=30)
    study.search("fused", fuse=["bm25", "reranked"])
    board = study.score(["nDCG@10", "AP"])
    yield "Run", *(f"`{name}`" for name in board.measures)
    for run, title in RUNS.items():
        yield title, *(f"{board.score(run, name).value:.3f}" for name in board.measures)
