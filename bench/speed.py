"""The local judge beside its predecessor, and beside the usual way to check claims, in one run."""

import json
import time

from assay.judges.local import LocalJudge
from assay.judges.local.claims import sentences_in
from assay.models.local.hub import LARGE_VERIFIER
from assay.models.local.verifier import verifier_of
from assay.rubrics import built_in
from bench import release
from bench.measuring import measured, scratch
from bench.trec_rag import INPUTS
from fit.sets import GOLD, read_rows, rows_of, sample
from fit.unseen import STUDIES, controlled

QUESTIONS = 100
PAIRS_TIMED = (
    24  # of each rubric; `transformers` is too slow for all, and its time is the same for each claim
)


def table_of_two_runs(path):
    rows = [
        {field: row[field] for field in ("system", "question", "answer", "contexts", "ground_truth")}
        for study in STUDIES
        for row in read_rows(study)
        if row["system"] in ("plain", "chatty") and not row.get("history")
    ]
    asked = list(dict.fromkeys(row["question"] for row in rows))[:QUESTIONS]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows if row["question"] in asked))
    return path


def whole_commands():
    """Each time is of a whole `assay eval`, with the models downloaded and their graphs built."""
    folder, previous = scratch(), release.python(release.PREVIOUS)
    studies = {
        f"{QUESTIONS} questions with keys, 2 runs": [
            f"--answers={table_of_two_runs(folder / 'table.jsonl')}"
        ],
        "45 TREC runs, with drafting": [f"--{name}={path}" for name, path in INPUTS.items()],
    }
    warm_up = f"--answers={release.ROOT}/examples/answers.csv"
    measured("-m", "assay", "eval", folder / "previous.db", warm_up, python=previous)
    for judge in ("local", "local:fast"):
        measured("-m", "assay", "eval", folder / "now.db", warm_up, "--judge", judge)
    yield "Study", f"`{release.PREVIOUS}`", "`local`", "`local:fast`"
    for study, inputs in studies.items():
        before, _ = measured("-m", "assay", "eval", scratch() / "s.db", *inputs, python=previous)
        now = (
            measured("-m", "assay", "eval", scratch() / "s.db", *inputs, "--judge", j)
            for j in ("local", "local:fast")
        )
        yield (
            study,
            f"{before:.0f} s",
            *(f"{seconds / before:.1f} times that, {memory:.1f} GB" for seconds, memory in now),
        )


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
    answers = sample(controlled("hallucination"), 80, "question")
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
