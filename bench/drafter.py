"""How well the local drafter tells what can be answered, and whether its nuggets hold the answer."""

import json
from collections import Counter

import numpy as np

import assay
from assay.records import NO_ANSWER, Passage
from assay.steps.nuggets.extractive import draft
from bench.measuring import scratch
from fit.remembered import cached_profile, remembered_verdicts
from fit.sets import GOLD, OURS, rows_of
from fit.unseen import OUR_STUDIES, controlled

COMPANY = OURS / "cases/company"
WRITER, QUESTIONS = "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct", 16
PASSAGES = 4  # for a turn, at least


def retrieved(turns, folder):
    """The best BM25 hits among all turns' passages, for each turn's last two user messages."""
    texts = list(dict.fromkeys(text for turn in turns for text in turn["contexts"]))
    queries = [
        " ".join([m["content"] for m in turn["messages"] if m["role"] == "user"][-2:]) for turn in turns
    ]
    study = assay.Study(folder / "turns.db")
    study.add(
        topics=[{"id": at, "question": query} for at, query in enumerate(queries)],
        passages=[{"id": at, "text": text} for at, text in enumerate(texts)],
    )
    study.search("bm25", top=2 * PASSAGES)
    hits = [[] for _ in turns]
    for topic, _, passage, *_ in map(str.split, study.export("rankings").splitlines()):
        hits[int(topic)].append(texts[int(passage)])
    return hits


def conversations():
    """The unanswerable turns come with no passages, which would give them away, so all are filled up alike."""
    turns = rows_of(GOLD.parent, "conversations/mtrag-un")
    found, labels, holds = [], [], []
    for turn, hits in zip(turns, retrieved(turns, scratch()), strict=True):
        if turn["answerability"] not in ("answerable", "unanswerable"):
            continue
        texts = list(dict.fromkeys([*turn["contexts"], *hits]))[: max(PASSAGES, len(turn["contexts"]))]
        question = turn["messages"][-1]["content"]
        passages = [Passage(str(at), text) for at, text in enumerate(sorted(texts))]
        history = [f"{message['role'].title()}: {message['content']}" for message in turn["messages"][:-1]]
        nuggets, finds_answer, _ = draft(cached_profile("local"), question, passages, history=history)
        found.append(finds_answer)
        labels.append(turn["answerability"] == "answerable")
        if labels[-1]:
            vital = [nugget.text for nugget in nuggets if nugget.vital and nugget.text != NO_ANSWER]
            rows = [{"question": question, "answer": turn["answer"], "nugget": text} for text in vital]
            holds.append(bool(rows) and any(row["label"] == 2 for row in assay.label("assignment", rows)))
    found, labels, holds = np.array(found), np.array(labels), np.array(holds)
    yield "What", "Measured"
    yield "Unanswerable turns that are found to have no answer", f"{1 - found[~labels].mean():.0%}"
    yield "Answerable turns that are found to have none", f"{1 - found[labels].mean():.0%}"
    yield (
        "Answerable turns whose reference answer holds a vital nugget, by the local judge",
        f"{holds.mean():.0%}",
    )
    known = [turn for turn in turns if turn["answerability"] in ("answerable", "unanswerable")]
    rows = [{"question": turn["messages"][-1]["content"], "answer": turn["answer"]} for turn in known]
    declines = np.array([row["label"] for row in assay.label("declining", rows)])
    for kind, are_so in (("Unanswerable", ~labels), ("Answerable", labels)):
        yield (
            f"{kind} turns whose reference answer is judged to decline",
            f"{declines[are_so].sum()} of {are_so.sum()}",
        )


def company():
    rows = [json.loads(line) for line in (COMPANY / "answers-no-keys.jsonl").read_text("utf-8").splitlines()]
    pasted = [
        row | {"system": "paste", "answer": "\n\n".join(row["contexts"])} for row in rows[: len(rows) // 2]
    ]
    study = assay.Study(scratch() / "company.db")
    study.add(answers=rows + pasted)
    study.evaluate()
    board = study.score(["NuggetF", "V_strict", "Hallucination"])
    yield "Run", *(f"`{name}`" for name in board.measures)
    for run in board.runs:
        yield f"`{run}`", *(f"{board.score(run, name).value:.3f}" for name in board.measures)


def studies():
    """A list holds the answer if its vital nuggets, read as one answer, are graded 4 or 5 against the key."""
    by_question = {}
    for row in controlled("grade", OUR_STUDIES):
        by_question.setdefault((row["study"], row["id"]), []).append(row)
    topics, profile = [], cached_profile("local")
    for rows in by_question.values():
        texts = sorted({text for row in rows for text in row["contexts"]})
        passages, answers = (
            [Passage(str(at), text) for at, text in enumerate(texts)],
            [row["answer"] for row in rows],
        )
        drafted = draft(profile, rows[0]["question"], passages, answers=answers)
        vital = [nugget.text for nugget in drafted.nuggets if nugget.vital]
        topics.append(
            rows[0]
            | {"answer": "\n".join(f"{text}." for text in vital), "vital": len(vital)}
            | drafted._asdict()
        )
    answerable, others = (
        [topic for topic in topics if bool(topic["answerable"]) == it] for it in (True, False)
    )
    fields = [{field: topic[field] for field in ("question", "references", "answer")} for topic in answerable]
    with remembered_verdicts():
        holds = [row["label"] >= 4 for row in assay.label("grade", fields)]
    yield "What", "Measured"
    yield "Answerable questions whose vital nuggets hold the answer", f"{sum(holds)} of {len(answerable)}"
    for kind, some in (("Answerable", answerable), ("Unanswerable", others)):
        yield (
            f"{kind} questions that are found to have none",
            f"{sum(not t['finds_answer'] for t in some)} of {len(some)}",
        )
    yield (
        "Vital nuggets for an answerable question, on average",
        f"{np.mean([t['vital'] for t in answerable]):.1f}",
    )


def questions():
    study = assay.Study(scratch() / "documents.db")
    study.add(passages=COMPANY / "docs")
    drafted = study.questions(QUESTIONS, WRITER)
    yield "Type", "Kept"
    yield from Counter(topic.facets["Question type"] for topic in drafted.questions).most_common()
    yield "Dropped by the checks", len(drafted.dropped)
