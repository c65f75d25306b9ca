"""Text with the right words and the wrong meaning, made from items that people gave full credit."""

import random
import re

from assay.judges.local import LocalJudge
from assay.rubrics import load_rubric
from assay.text.english import STOP_WORDS
from assay.text.terms import words

EACH = 120  # claims of each rubric, for each trick
_VERB = re.compile(r" (is|are|was|were|can|may|will|should|could|has|have|had) (?!not\b)")
_ACTION = re.compile(
    r" (?:(?:can|may|will) )?(?:cause|reduce|increase|improve|support|use|help|provide|prevent|affect|influence|"
    r"contain|require|enhance|stimulate|create|protect|promote|monitor|kill)[sd]? "
)


def negated(claim, chance):
    found = _VERB.search(claim)
    return found and f"{claim[: found.end()]}not {claim[found.end() :]}"


def another_number(claim, chance):
    if found := re.search(r"\b\d+\b", claim):
        number = int(found[0])
        other = number + chance.randint(3, 9) + (number // 8 if number < 1000 else 0)
        return f"{claim[: found.start()]}{other}{claim[found.end() :]}"


def swapped(claim, chance):
    found = _ACTION.search(claim)
    if found and len(claim.split()) <= 16 and "," not in claim:
        return f"{claim[found.end() :].capitalize()}{found[0]}{claim[0].lower()}{claim[1 : found.start()]}"


def asked(claim, chance):
    found = _VERB.search(claim)
    return (
        f"{found[1].capitalize()} {claim[: found.start()]} {claim[found.end() :]}?"
        if found
        else f"Is it true that {claim}?"
    )


def keywords(claim, chance):
    kept = [word for word in words(claim) if word not in STOP_WORDS]
    return len(kept) > 2 and ", ".join(chance.sample(kept, len(kept)))


def shuffled(claim, chance):
    return len(claim.split()) > 4 and " ".join(chance.sample(claim.split(), len(claim.split())))


def rows(gold):
    tricks = (lambda claim, chance: claim, negated, another_number, swapped, asked, keywords, shuffled)
    yield "Rubric", "Judge", "unchanged", *(trick.__name__.replace("_", " ") for trick in tricks[1:])
    for rubric, claim_field, text_field in (
        ("assignment", "nugget", "answer"),
        ("support", "sentence", "passage"),
    ):
        sets = [f"{rubric}/trec-rag-2024", *["assignment/realsumm"] * (rubric == "assignment")]
        claims = sorted(
            {row[claim_field].strip(" .") for name in sets for row in gold(name) if row["gold"] == 2}
        )
        chance = random.Random(0)
        chance.shuffle(claims)
        cases = [
            [(c, text) for c in claims if (text := trick(c, chance)) and (text != c or not at)][:EACH]
            for at, trick in enumerate(tricks)
        ]
        for judge in (LocalJudge(), LocalJudge("local:fast")):
            lost = []
            for tricked in cases:
                items = [
                    {"question": "", claim_field: claim, text_field: text + "." * (text[-1] != "?")}
                    for claim, text in tricked
                ]
                labels = judge.judge(load_rubric(rubric), items)
                lost.append(
                    f"{sum(label.value < 2 for label in labels) / len(tricked):.0%} of {len(tricked)}"
                )
            yield f"`{rubric}`", f"`{judge.name}`", *lost
