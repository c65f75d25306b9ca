"""The local judges beside the same entailment model in `transformers`, reading whole answers."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sklearn.metrics import roc_auc_score

from assay.judges.jobs.without_study import label_items
from assay.judges.local import LocalJudge, embedding
from assay.models.local.hub import ENTAILMENT
from assay.models.local.onnx.graph import Graph
from assay.models.local.runtime import open_session, threads
from assay.rubrics import load_rubric

ANSWERS, FOR_TRANSFORMERS = 100, 64  # transformers is slow, so it is timed on a random part of the same items


def in_transformers(items):
    import torch
    from transformers import AutoModelForSequenceClassification, PreTrainedTokenizerFast

    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(ENTAILMENT.file("tokenizer.json")))
    model = AutoModelForSequenceClassification.from_pretrained(
        ENTAILMENT.file("config.json").parent, dtype=torch.float32
    )
    start = time.perf_counter()
    with torch.inference_mode():  # one at a time, as padding a batch is slower on a processor
        pairs = (
            tokenizer(i["answer"], i["nugget"], truncation="only_first", max_length=512, return_tensors="pt")
            for i in items
        )
        chances = [model(pair["input_ids"]).logits.softmax(-1)[0, 0].item() for pair in pairs]
    return len(items) / (time.perf_counter() - start), chances


def product_rate(rows, with_scaling):
    """Billions of operations a second in the graphs' 8-bit product, on all cores."""
    weights = {"w.weight": np.ones((3072, 768), np.float32), "w.bias": np.ones(3072, np.float32)}
    graph = Graph(weights.__getitem__, quantised=True)
    ids = graph.input("input_ids")
    if with_scaling:
        [product] = graph.linear(graph.op("Cast", ids, to=1), "w")
    else:
        product = graph.op(
            "Cast",
            graph.op("MatMulInteger", graph.op("Cast", ids, to=2), np.ones((768, 3072), np.int8)),
            to=1,
        )
    session, feed, repeats = (
        open_session(graph.finish(product)),
        {"input_ids": np.ones((rows, 768), np.int64)},
        60_000 // rows,
    )
    start = time.perf_counter()
    with ThreadPoolExecutor(threads()) as pool:
        list(pool.map(lambda _: session.run(None, feed) and None, range(repeats)))
    return 2 * repeats * rows * 768 * 3072 / (time.perf_counter() - start) / 1e9


def rows(gold):
    chance, rubric = random.Random(0), load_rubric("assignment")
    every = [row for row in gold("assignment/trec-rag-2024") if row["answer"].strip()]
    answers = set(chance.sample(sorted({(row["run"], row["topic"]) for row in every}), ANSWERS))
    items = [row for row in every if (row["run"], row["topic"]) in answers]
    part = chance.sample(range(len(items)), FOR_TRANSFORMERS)
    truth = [items[at]["gold"] == 2 for at in part]
    peer, chances = in_transformers([items[at] for at in part])
    yield (
        "Judge",
        "Items a second",
        "Times `transformers`",
        f"`auc` on the {FOR_TRANSFORMERS} items that all read",
    )
    yield "`transformers`", f"{peer:.1f}", "1", f"{roc_auc_score(truth, chances):.2f}"
    for judge in (LocalJudge(), LocalJudge("local:fast")):
        judge.judge(
            rubric, [{"question": "", "answer": "It loads the models.", "nugget": "It loads the models"}]
        )
        embedding.forget()
        start = time.perf_counter()
        labels = list(
            label_items(judge, rubric, [{name: item[name] for name in rubric.fields} for item in items])
        )
        rate = len(items) / (time.perf_counter() - start)
        auc = roc_auc_score(truth, [labels[at].probabilities[2] for at in part])
        yield f"`{judge.name}`", f"{rate:.0f}", f"{rate / peer:.0f}", f"{auc:.2f}"
    ours, peak = product_rate(64, True), max(product_rate(rows, False) for rows in (256, 1024))
    yield (
        "8-bit products, 64 tokens",
        f"{ours:.0f} GOP/s",
        f"{ours / peak:.0%} of the bare product's best, {peak:.0f} GOP/s",
        "",
    )
