"""The TREC RAG 2024 study: how a whole evaluation agrees with NIST's, and how many pairs NIST's labels separate."""

import numpy as np
from scipy.stats import kendalltau

from assay import Study
from bench.measuring import scratch
from fit.sets import GOLD

DATA = GOLD.parent / "trec-rag-2024"
INPUTS = {"topics": DATA / "topics.tsv", "passages": DATA / "passages.jsonl", "answers": DATA / "answers"}


def by_nist():
    study = Study(scratch() / "nist.db")
    study.add(**INPUTS, labels=DATA / "nist", by="nist")
    return study


def table(study, measure, runs, topics):
    board = study.score(measure, per_topic=True)
    return np.array(
        [[s.value if (s := board.find(run, measure, t)) else np.nan for t in topics] for run in runs], float
    )


def rows():
    ours, nist = Study(scratch() / "ours.db"), by_nist()
    ours.add(**INPUTS)
    ours.evaluate()
    runs = nist.score("V_strict").runs
    topics = [line.split("\t")[0] for line in INPUTS["topics"].read_text().splitlines()] + ["all"]
    truth = table(nist, "V_strict", runs, topics)
    yield "Kendall's tau with NIST's `V_strict`", "Between runs", "Within topics"
    for measure in ("V_strict", "Pourpre", "Length"):
        columns = zip(table(ours, measure, runs, topics).T, truth.T, strict=True)
        *within, between = (kendalltau(a, b, nan_policy="omit")[0] for a, b in columns)
        yield f"`{measure}`", f"{between:.3f}", f"{np.nanmean(within):.3f}"


def separated_pairs():
    study = by_nist()
    yield "Command", "Pairs", "Separated"
    for command, fdr in (("`compare`", False), ("`compare --fdr`", True)):
        pairs = study.compare("V_strict", fdr=fdr).pairs
        yield command, len(pairs), sum(bool(pair.better) for pair in pairs)
