"""Add a run after people have labelled a sample: do its corrected intervals cover?

Each trial is a whole study, with a sheet. An answer's first digit is the judge's grade, and its second is people's. The
judge passes a third of the wrong answers.
"""

import json
from multiprocessing import Pool
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from assay import Study

TOPICS, BUDGET, REPEATS = 100, 30, 100
# The share of the old run's answers that change at random; how many of the errors found are fixed; and whether
# people also label half of the right answers of the old run, outside any sample.
CHANGES = {
    "None": (0, 0, False),
    "A fifth, at random": (0.2, 0, False),
    "Four fifths, at random": (0.8, 0, False),
    "A fifth, after hand-picked labels": (0.2, 0, True),
    "Three errors that the sample found": (0, 3, False),
    "All errors that the sample found": (0, TOPICS, False),
    "Those, and a fifth at random": (0.2, TOPICS, False),
}


def judge(item):
    return int(item["answer"][0])


def answer(rng, run, topic, rate=0.6):
    is_right = rng.random() < rate
    return f"{5 if is_right or rng.random() < 1 / 3 else 3}{5 if is_right else 3} {run} {topic}"


def add(study, run, answers):
    table = (
        {"run": run, "id": f"t{at}", "question": f"Question {at}?", "answer": text, "ground_truth": "The key"}
        for at, text in enumerate(answers)
    )
    study.add(answers=list(table))
    study.judge("grade", judge)


def label(study, sheet, seed):
    """Draw and label a round, and return the answers that it asked about."""
    study.sample("grade", BUDGET, seed=seed, output=sheet)
    rows = [json.loads(line) for line in sheet.read_text().splitlines()]
    sheet.write_text("".join(json.dumps(row | {"label": int(row["answer"][1])}) + "\n" for row in rows))
    study.add(labels=sheet, by="ann")
    return [row["answer"] for row in rows]


def trial(changes, seed):
    """Return, before a second round and after it, whether the score and the gap are covered, and the score's width."""
    rng, (share, fixes, picks) = np.random.default_rng(seed), CHANGES[changes]
    with TemporaryDirectory() as folder:
        study, sheet = Study(Path(folder, "s.db")), Path(folder, "sheet.jsonl")
        old = [answer(rng, "old", at) for at in range(TOPICS)]
        add(study, "old", old)
        fixed = [text for text in label(study, sheet, seed) if text[1] == "3"][:fixes]
        if picks:
            right = [at for at in range(0, TOPICS, 2) if old[at][1] == "5"]
            study.add(labels=[{"run": "old", "id": f"t{at}", "grade": 5} for at in right], by="bob")
        new = [
            answer(rng, "new", at, 1 if text in fixed else 0.6)
            if text in fixed or rng.random() < share
            else text
            for at, text in enumerate(old)
        ]
        add(study, "new", new)
        before, after = (np.mean([text[1] == "5" for text in answers]) for answers in (old, new))

        def figures():
            compared = study.compare("Correct", pairs=[("new", "old")], corrected=True, these_topics=True)
            (pair,) = compared.pairs
            score = study.score("Correct", corrected=True, these_topics=True).score("new", "Correct")
            is_gap_held = pair.low is None or pair.low - 1e-9 <= after - before <= pair.high + 1e-9
            return score.low - 1e-9 <= after <= score.high + 1e-9, is_gap_held, score.high - score.low

        first = figures()
        label(study, sheet, seed)
        return first, figures()


def rows():
    yield (
        "Changes",
        *(f"{name}, {when}" for when in ("at once", "after a round") for name in ("Score", "Gap", "Width")),
    )
    with Pool() as pool:
        for changes in CHANGES:
            means = np.mean(pool.starmap(trial, ((changes, seed) for seed in range(REPEATS))), 0)
            yield (
                changes,
                *(
                    text
                    for score, gap, width in means
                    for text in (f"{score:.1%}", f"{gap:.1%}", f"{width:.2f}")
                ),
            )
