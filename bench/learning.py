"""What `assay learn` gains from people's labels on a fifth of the runs, and what it costs.

Each figure is from a real study, on items that people had not labelled, with a judge that never saw the topics.
"""

import json
import random
import shutil
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np
from sklearn.metrics import cohen_kappa_score

from assay import Judge, Label, Rubric, Study
from assay.records import digest_of
from assay.rubrics import load_rubric
from bench.measuring import assay, scratch
from bench.unseen import OVERLAP, judged
from fit.sets import GOLD, rows_of

DRAWS = 10
SETS = (
    ("grade/financebench", "local"),
    ("grade/financebench", "local:fast"),
    ("assignment/trec-rag-2024", OVERLAP),
    ("assignment/realsumm-all", OVERLAP),
    ("support/trec-rag-2024", OVERLAP),
)
ASSIGNMENTS = ("not_support", "partial_support", "support")


class Replay(Judge):
    """Gives the labels that a judge gave to these rows before."""

    name = "replay"

    def __init__(self, rubric, rows):
        self.given = {text_of(rubric, row): Label(row["label"], tuple(row["probabilities"])) for row in rows}

    def settings(self, rubric):
        return {}

    def batch_size(self, rubric):
        return 5000

    def judge(self, rubric, items):
        return [self.given[text_of(rubric, item)] for item in items]


def by_answer(rows):
    ids = itemgetter("run", "topic")
    return [(run, topic, list(of_answer)) for (run, topic), of_answer in groupby(sorted(rows, key=ids), ids)]


def inputs_of(rows):
    """As `Study.add` takes them."""
    if "references" in rows[0]:
        topics = {
            r["topic"]: {"id": r["topic"], "question": r["question"], "key": r["references"]} for r in rows
        }
        answers = [{"run": r["run"], "id": r["topic"], "answer": r["answer"]} for r in rows]
        return {"topics": list(topics.values()), "answers": answers}
    inputs = {
        "topics": list(
            {
                r["topic"]: {"id": r["topic"], "question": r.get("question") or r["topic"]} for r in rows
            }.values()
        )
    }
    if "nugget" in rows[0]:
        nuggets = dict.fromkeys((row["topic"], row["nugget"]) for row in rows)
        return inputs | {
            "nuggets": [
                {"topic_id": topic, "nugget": text, "importance": "vital"} for topic, text in nuggets
            ],
            "answers": [
                {
                    "run_id": run,
                    "topic_id": topic,
                    "references": [],
                    "answer": [{"text": its[0]["answer"], "citations": []}],
                }
                for run, topic, its in by_answer(rows)
            ],
        }
    answers = []
    for run, topic, its in by_answer(rows):
        cited = list(dict.fromkeys(digest_of(row["passage"]) for row in its))
        sentences = [
            {"text": r["sentence"], "citations": [cited.index(digest_of(r["passage"]))]} for r in its
        ]
        answers.append({"run_id": run, "topic_id": topic, "references": cited, "answer": sentences})
    passages = {digest_of(row["passage"]): row["passage"] for row in rows}
    return inputs | {
        "answers": answers,
        "passages": [{"id": id, "text": text} for id, text in passages.items()],
    }


def labels_of(rows):
    """In the track's formats."""
    for run, topic, its in by_answer(rows):
        if "references" in its[0]:
            yield {"run": run, "id": topic, "grade": its[0]["gold"]}
        elif "nugget" in its[0]:
            nuggets = [
                {"text": r["nugget"], "importance": "vital", "assignment": ASSIGNMENTS[r["gold"]]}
                for r in its
            ]
            yield {"run_id": run, "qid": topic, "nuggets": nuggets}
        else:
            sentences = [
                {
                    "sentenceID": at,
                    "text": r["sentence"],
                    "citations": [{"reference": digest_of(r["passage"]), "support": r["gold"]}],
                }
                for at, r in enumerate(its)
            ]
            yield {"run_id": run, "topic_id": topic, "sentences": sentences}


def said_by(study, rubric, judge):
    """Its label for each item's text."""
    with study._reading() as snapshot:
        items, labels = snapshot.items(rubric), snapshot.label_set(rubric, judge).values
        return {text_of(rubric, items[key].fields): label for key, label in labels.items()}


def text_of(rubric, item):
    return tuple(digest_of(item[name]) for name in rubric.fields if name != "question")


def agreement():
    folder = scratch()
    yield (
        "Set",
        "Judge",
        "Labels",
        "`kappa2` before",
        "After",
        "Lowest to highest",
        "Stored",
        "Lift",
        "Stored from random labels",
    )
    for name, judge in SETS:
        rubric, rows = load_rubric(name.partition("/")[0]), judged(name, judge)
        base = Study(folder / f"{digest_of([name, judge])}.db")
        base.add(**inputs_of(rows))
        base.judge(rubric, Replay(rubric, rows))
        runs = sorted({row["run"] for row in rows})
        draws = [
            tried(base, rubric, rows, random.Random(seed).sample(runs, round(len(runs) / 5)))
            for seed in range(DRAWS)
        ]
        labels, before, after, stored, lift, of_random = np.array(draws).T
        yield (
            *(
                f"`{name}`",
                judge if judge == OVERLAP else f"`{judge}`",
                f"{labels.mean():,.0f}",
                f"{before.mean():.3f}",
                f"{after.mean():.3f}",
            ),
            *(f"{after.min():.3f} to {after.max():.3f}", f"{stored.sum():.0f} of {DRAWS}"),
            *(f"{lift.mean():+.3f}", f"{of_random.sum():.0f} of {DRAWS}"),
        )


def tried(base, rubric, rows, runs):
    """Lift is what the labelled runs gain in their share of top labels, against the others, beyond what people give."""

    def learned_from(labelled):
        study = Study(shutil.copy(base.path, base.path.with_name("copy.db")))
        study.add(labels=list(labels_of(labelled)), by="people of the set")
        learned = study.learn(rubric)
        return learned, said_by(study, rubric, learned.judge if learned.stored else None)

    labelled, is_other = (
        [row for row in rows if row["run"] in runs],
        np.array([row["run"] not in runs for row in rows]),
    )
    learned, said = learned_from(labelled)
    shuffled = random.Random(0).sample([row["gold"] for row in labelled], len(labelled))
    of_random, _ = learned_from([row | {"gold": gold} for row, gold in zip(labelled, shuffled, strict=True)])
    truth, before, after = (
        max(rubric.values) == np.array([(r["gold"], r["label"], said[text_of(rubric, r)]) for r in rows]).T
    )
    excess = after.astype(float) - truth
    kappas = (cohen_kappa_score(truth[is_other], labels[is_other]) for labels in (before, after))
    return (
        learned.labels,
        *kappas,
        learned.stored,
        excess[~is_other].mean() - excess[is_other].mean(),
        of_random.stored,
    )


def own_rubrics():
    """Public labels stand in for a team's own, on questions that no built-in rubric is given here."""
    folder = scratch()
    turns, finance = rows_of(GOLD.parent, "conversations/mtrag-un"), rows_of(GOLD, "grade/financebench")
    students = rows_of(GOLD, "grade/saf")
    sets = {
        "Does it decline? (FinanceBench)": [(r["question"], r["answer"], r["refusal"]) for r in finance],
        "Does it ask the user back? (MTRAG-UN)": [
            (t["messages"][-1]["content"], t["answer"], t["answerability"] == "underspecified") for t in turns
        ],
        "Is it right, with no key? (SAF)": [(r["question"], r["answer"], r["gold"] == 5) for r in students],
    }
    yield "The rubric", "Items", *(f"Kappa from {count} labels" for count in (40, 80))
    for number, (task, items) in enumerate(sets.items()):
        items = random.Random(0).sample(items, min(len(items), 400))
        rubric, truth = (
            Rubric.yes_no(task, name="own", better="higher"),
            {digest_of(a): int(yes) for _, a, yes in items},
        )
        base = Study(folder / f"own-{number}.db")
        base.add(answers=[{"id": at, "question": q, "answer": a} for at, (q, a, _) in enumerate(items)])
        cells = []
        for count in (40, 80):
            kappas = [taught(base, rubric, truth, count, seed) for seed in range(DRAWS)]
            stored = [kappa for kappa in kappas if kappa is not None]
            cells.append(
                f"{np.mean(stored):.2f}, stored {len(stored)} times of {DRAWS}" if stored else "Never stored"
            )
        yield task, str(len(items)), *cells


def taught(base, rubric, truth, count, seed):
    study, sheet = (
        Study(shutil.copy(base.path, base.path.with_name("copy.db"))),
        base.path.with_suffix(".jsonl"),
    )
    sheet.unlink(missing_ok=True)
    study.sample(rubric, count, seed=seed, output=sheet)
    rows = [json.loads(line) for line in sheet.read_text().splitlines()]
    study.add(
        labels=[row | {"label": truth.get(digest_of(row["answer"]), "skip")} for row in rows],
        by="people of the set",
    )
    if not study.learn(rubric).stored:
        return None
    seen, said = {digest_of(row["answer"]) for row in rows}, said_by(study, rubric, "local+learned")
    return cohen_kappa_score(
        *zip(*((truth[a], label) for (a,), label in said.items() if a in truth.keys() - seen), strict=True)
    )


def cost():
    """TREC's topics, copied under new names to the size wanted."""
    rows, rubric = judged("assignment/trec-rag-2024", OVERLAP), load_rubric("assignment")
    folder = scratch()
    yield (
        "Items",
        "Labels",
        "`assay learn`",
        "Times that for a tenth of the items",
        "Peak memory",
    )
    seconds = None
    for size, counts in {10_000: [2000], 100_000: [2000], 1_000_000: [2000]}.items():
        copies = (
            row | {name: f"{row[name]} {copy}" for name in ("topic", "answer", "nugget")}
            for copy in range(size // len(rows) + 1)
            for row in sorted(rows, key=itemgetter("topic"))
        )
        many, study = [row for row, _ in zip(copies, range(size), strict=False)], Study(folder / f"{size}.db")
        study.add(**inputs_of(many))
        study.judge(rubric, Replay(rubric, many))
        before, labelled = seconds, random.Random(0).sample(many, counts[-1])
        for start, count in pairwise([0, *counts]):
            study.add(labels=list(labels_of(labelled[start:count])), by="people of the set")
            seconds, memory = assay("learn", study.path, "assignment")
            is_stored = "replay+learned" in {row["by"] for row in study.status().rows()}
            assert is_stored, "it declined, which costs less"
            times = f"{seconds / before:.1f}" if before else ""
            yield (
                f"{size:,}",
                f"{count:,}",
                f"{seconds:.1f} s",
                times,
                f"{memory:.2f} GB",
            )
