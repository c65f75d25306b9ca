"""How often the local judge prefers a real answer to a damaged copy, on answers that it was not fitted on."""

import gzip
import json
import random

import numpy as np

from assay.judges.local import LocalJudge
from assay.rubrics import load_rubric
from fit.damage import DAMAGE
from fit.sets import GOLD

EACH = 14  # answers from each file


def real_answers(chance):
    for path in sorted((GOLD.parent / "formats").glob("answers-*")):
        given = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
        for row in chance.sample([row for row in given if len(row["answer"]) >= 4], EACH):
            yield row["topic"], " ".join(sentence["text"] for sentence in row["answer"])


def rows():
    chance, rubric = random.Random(0), load_rubric("fluency")
    answers = list(real_answers(chance))

    def judged(damage):
        items = [{"question": question, "answer": damage(text, chance)} for question, text in answers]
        labels = LocalJudge().judge(rubric, items)
        return np.array([(np.dot(label.probabilities, rubric.values), label.value) for label in labels])

    real = judged(lambda text, chance: text)
    yield "Damage", "By the expected label", "By the label"
    for damage in DAMAGE.values():
        shares = (real > judged(damage)).mean(0)
        yield damage.__name__.replace("_", " ").capitalize(), *(f"{share:.0%}" for share in shares)
