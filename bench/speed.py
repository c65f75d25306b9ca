"""The local judge in whole commands, and beside the usual way to check claims, in one run."""

import json
import time

from assay.judges.local import LocalJudge
from assay.judges.local.claims import sentences_in
from assay.models.local.hub import LARGE_VERIFIER
from assay.models.local.verifier import verifier_of
from assay.rubrics import built_in
from bench.measuring import assay, scratch
from bench.trec_rag import INPUTS
from fit.sets import GOLD, ROOT, read_rows, rows_of, sample
from fit.unseen import OUR_STUDIES, controlled

JUDGES = ("local", "local:fast")
QUESTIONS = 100
PAIRS_TIMED = (
    24  # of each rubric; `transformers` is too slow for all, and its time is the same for each claim
)


def table_of_two_runs(path):
    rows = [
        {field: row[field] for field in ("system", "question", "answer", "contexts", "ground_truth")}
        for study in OUR_STUDIES
        for row in read_rows(study)
        if row["system"] in ("plain", "chatty") and not row.get("history")
    ]
    asked = list(dict.fromkeys(row["question"] for row in rows))[:QUESTIONS]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows if row["question"] in asked))
    return path


def whole_commands():
    """Each time is of a whole `assay eval`, with the models downloaded and their graphs built."""
    folder = scratch()
    studies = {
        f"{QUESTIONS} questions with reference answers, 2 runs": [
            f"--answers={table_of_two_runs(folder / 'table.jsonl')}"
        ],
        "45 TREC runs, with drafting": [f"--{name}={path}" for name, path in INPUTS.items()],
    }
    warm_up = f"--answers={ROOT}/examples/answers.csv"
    for judge in JUDGES:
        assay("eval", folder / "warm-up.db", warm_up, "--judge", judge)
    yield "Study", *(f"`{judge}`" for judge in JUDGES)
    for study, inputs in studies.items():
        costs = (assay("eval", scratch() / "s.db", *inputs, "--judge", judge) for judge in JUDGES)
        yield study, *(f"{seconds:.0f} s, {gigabytes:.1f} GB" for seconds, gigabytes in costs)


def beside_transformers():
    """The published large model, at 32 bits on the same cores, is run once for each claim, as other checkers are."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    name, revision, _ = LARGE_VERIFIER
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
    model = AutoModelForSequenceClassification.from_pretrained(name, revision=revision, dtype=torch.float32)

    @torch.inference_mode()
    def once_for_each(pairs):
        for text, claim in pairs:
            model(**tokenizer(text, claim, return_tensors="pt"))

    once_for_each([("It is.", "It is.")])
    assignments = sample(rows_of(GOLD, "assignment/trec-rag-2024"), 600, "answer")
    supports = sample(
        [row for row in rows_of(GOLD, "support/trec-rag-2024") if row["sentence"].strip()], 300, "passage"
    )
    answers = sample(controlled("hallucination", OUR_STUDIES), 80, "question")
    works = {
        "assignment": (assignments, [(row["answer"], row["nugget"]) for row in assignments]),
        "support": (supports, [(row["passage"], row["sentence"]) for row in supports]),
        "hallucination": (
            answers,
            [(" ".join(r["passages"]), s) for r in answers for s in sentences_in(r["answer"])],
        ),
    }
    yield "Rubric", "Claims", "Claims a second in `transformers`", "`local`, times that"
    for rubric, (items, pairs) in works.items():
        verifier_of.cache_clear()
        judge = LocalJudge()
        fields = [{field: item[field] for field in built_in()[rubric].fields} for item in items]
        judge.judge(built_in()[rubric], [dict.fromkeys(fields[0], "It is.") | {"passages": ["It is."]}])
        ours = len(pairs) / _seconds(judge.judge, built_in()[rubric], fields)
        some = pairs[:: len(pairs) // PAIRS_TIMED]
        theirs = len(some) / _seconds(once_for_each, some)
        yield f"`{rubric}`", len(pairs), f"{theirs:.1f}", f"{ours / theirs:.1f}"


def _seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start
