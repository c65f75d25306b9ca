"""Text with the right words and the wrong meaning, beside true paraphrases."""

import random
import re

from assay.judges.local import LocalJudge
from assay.rubrics import load_rubric
from assay.text.english import SMALL_NUMBERS, STOP_WORDS
from assay.text.terms import words
from fit.sets import GOLD, rows_of

EACH = 60  # claims of each rubric, for each trick
_VERB = re.compile(r" (is|are|was|were|can|may|will|should|could|has|have|had) (?!not\b)")
_ACTION = re.compile(
    r" (?:(?:can|may|will) )?(?:cause|reduce|increase|improve|support|use|help|provide|prevent|affect|influence|"
    r"contain|require|enhance|stimulate|create|protect|promote|monitor|kill)[sd]? "
)
# A passive or a clause within a clause has no subject and object to exchange.
_NOT_TWO_PHRASES = re.compile(
    r",|\b(?:be|been|is|are|was|were|said|that|what)\b|\bto @|@ (?:from|to|for|by|in)\b"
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
    if found and len(claim.split()) <= 20 and not _NOT_TWO_PHRASES.search(claim.replace(found[0], " @ ", 1)):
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


def unchanged(claim, chance):
    return claim


def passive(claim, chance):
    """The true twin of `swapped`."""
    found = _ACTION.search(claim)
    if found and swapped(claim, chance):
        *modal, verb = found[0].split()
        participle = re.sub(r"e?[sd]?$", "ed", verb, count=1)
        agent = claim[0].lower() + claim[1 : found.start()]
        return f"{claim[found.end() :].capitalize()} {f'{modal[0]} be' if modal else 'is'} {participle} by {agent}"


def number_in_words(claim, chance):
    """The true twin of `another_number`."""
    if found := re.search(r"(?<= )1?\d(?= [a-z])", claim):
        return claim[: found.start()] + SMALL_NUMBERS[int(found[0])] + claim[found.end() :]


def with_a_denial_beside_it(claim, chance):
    """The true twin of `negated`."""
    return f"{claim}, although the details have not been published"


def asked_and_answered(claim, chance):
    """The true twin of `asked`."""
    return f"{asked(claim, chance)} Yes, that is so"


PARAPHRASES = (unchanged, passive, number_in_words, with_a_denial_beside_it, asked_and_answered)
TRICKS = (negated, another_number, swapped, asked, keywords, shuffled)


def rows():
    claims = {}
    for rubric, field in (("assignment", "nugget"), ("support", "sentence")):
        sets = [
            f"{rubric}/trec-rag-2024",
            "assignment/realsumm" if rubric == "assignment" else "support/factcheck",
        ]
        claims[rubric] = sorted(
            {row[field].strip(" .") for n in sets for row in rows_of(GOLD, n) if row["gold"] == 2}
        )
    yield "The text is the claim,", "Should get full credit", *(f"`{rubric}`" for rubric in claims)
    for change in (*PARAPHRASES, *TRICKS):
        shares = [_credited(rubric, own_claims, change) for rubric, own_claims in claims.items()]
        yield change.__name__.replace("_", " "), "100%" if change in PARAPHRASES else "0%", *shares


def _credited(rubric, claims, change):
    chance = random.Random(0)
    pairs = [(claim, text) for claim in chance.sample(claims, len(claims)) if (text := change(claim, chance))]
    pairs = [(claim, text) for claim, text in pairs if text != claim or change is unchanged][:EACH]
    items = [
        {"question": ""}
        | dict.fromkeys(("nugget", "sentence"), claim)
        | dict.fromkeys(("answer", "passage"), text if text.endswith("?") else f"{text}.")
        for claim, text in pairs
    ]
    labels = LocalJudge().judge(load_rubric(rubric), items)
    return f"{sum(label.value == 2 for label in labels) / len(pairs):.0%} of {len(pairs)}"
