"""How often the local judge prefers a real answer to a damaged copy, on answers that it was not fitted on."""

import gzip
import json
import random
from pathlib import Path

import numpy as np

from assay.judges.local import LocalJudge
from assay.rubrics import load_rubric
from fit.damage import DAMAGE

EACH = 14  # answers from each file

chance, rubric, answers = random.Random(0), load_rubric("fluency"), []
for path in sorted(Path("../shared/data/formats").glob("answers-*")):
    rows = [
        row
        for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
        if len(row["answer"]) >= 4
    ]
    answers += [
        (row["topic"], " ".join(s["text"] for s in row["answer"])) for row in chance.sample(rows, EACH)
    ]


def judged(damage):
    labels = LocalJudge().judge(
        rubric, [{"question": question, "answer": damage(text, chance)} for question, text in answers]
    )
    return np.array([(label.value, np.dot(label.probabilities, rubric.values)) for label in labels])


real = judged(lambda text, chance: text)
for damage in DAMAGE.values():
    by_label, by_mean = (real > judged(damage)).mean(0)
    print(
        f"{damage.__name__}: {by_mean:.0%} by the expected label, {by_label:.0%} by the label, of {len(answers)}",
        flush=True,
    )
