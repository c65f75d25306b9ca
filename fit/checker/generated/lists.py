"""Lists in another order or with another item, other nouns, and keys that are said the wrong way round."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from assay.judges.local.checking import part_pair
from assay.text.english import STOP_WORDS
from assay.text.terms import terms
from fit.checker.examples import NO, UNSAID, YES, Case, Example
from fit.checker.generated.conclusions import Graded
from fit.checker.generated.edits import OPPOSITES, reworded
from fit.checker.generated.wording import clause, fill, sentence, written

LISTS = (
    (
        "{the badge is|the colours of the badge are}",
        "green|gold|black|silver|orange|purple|grey",
    ),
    (
        "{the dish contains|you will need|the recipe calls for}",
        "rice|leeks|butter|eggs|lemon|thyme|cream|peas",
    ),
    ("{the app runs on|it supports|builds exist for}", "Linux|Windows|macOS|Android|iOS|FreeBSD"),
    ("{the firm has offices in|the tour visits|it ships to}", "Oslo|Lima|Cairo|Seoul|Perth|Quebec|Porto"),
    ("{symptoms include|it may cause|the signs are}", "fever|itching|nausea|cramps|swelling|chills|thirst"),
    ("{the desk is open on|classes meet on}", "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday"),
)
_AFTER_A_WORD = re.compile(r"(?=\b(\w+) ([a-z]{5,})\b)")


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def cases(chance: Random, count: int) -> Iterator[Case]:
    for _ in range(count // 2):
        opening, items = chance.choice(LISTS)
        absent, *held = chance.sample(items.split("|"), chance.randint(3, 5))
        bullets = "".join(f"\n- {item}" for item in held)
        text = sentence(fill(f"{opening}{{ {_listed(held)}| {_listed(held)}|:{bullets}}}", chance))
        for labels, added in ((YES, []), (UNSAID, [absent])):
            claimed = chance.sample(held, len(held) - chance.choice([0, 0, 1])) + added
            claim = sentence(f"{fill(opening, chance)} {_listed(chance.sample(claimed, len(claimed)))}")
            yield Case(claim, (text,), labels)


def other_nouns(chance: Random, claims: Sequence[str], count: int) -> Iterator[Case]:
    """One word gives way to another that has stood after the same word elsewhere."""
    after = defaultdict(set)
    for claim in claims:
        for before, word in _AFTER_A_WORD.findall(claim):
            after[before, word[-1] == "s"].add(word)
    short = [claim for claim in claims if len(claim.split()) <= 14]
    for text in chance.choices(short, k=count // 2):
        places = [
            one for one in _AFTER_A_WORD.finditer(text) if one[1] in ("the", "of", "for", "in", "on", "and")
        ]
        if not (places := [one for one in places if one[2] not in STOP_WORDS]):
            continue
        found = chance.choice(places)
        other = chance.choice(sorted(after[found[1], found[2][-1] == "s"]))
        if not set(terms(other)) <= set(terms(text)):
            yield Case(text[: found.start(2)] + other + text[found.end(2) :], (text,), UNSAID)
            yield Case(reworded(text, chance), (text,), YES)


def explanations(chance: Random, claims: Sequence[str], count: int) -> Iterator[Graded]:
    """A real sentence as the key, and the same with one word turned into its opposite."""
    turnable = [claim for claim in claims if OPPOSITES.keys() & set(claim.split())]
    for key in chance.choices(turnable, k=count // 2):
        word = chance.choice(sorted(OPPOSITES.keys() & set(key.split())))
        subject = clause(" ".join(key.split()[:2]))
        question = fill(
            "{Explain what is known of <x>.|What about <x>?|Why does this happen?}", chance, x=subject
        )
        turned = " ".join(OPPOSITES[word] if one == word else one for one in key.split())
        yield question, key, reworded(key, chance), True
        yield question, key, reworded(turned, chance), False
    for text, same, denied, _ in written("statements")["claims"]:
        for answers, is_right in ((same, True), (denied, False)):
            yield from (("What is the case?", key, text, is_right) for key in answers.split("|"))


def parts(chance: Random, count: int) -> Iterator[Example]:
    """Is an item of the key among those that an answer lists, perhaps under another name?"""
    keys = [entry for entry in written("statements")["keys"] if len(entry[1].split()) <= 3]
    for _ in range(count // 2):
        (_, key, same, wrong), *others = chance.sample(keys, 3)
        for given, labels in ((same, YES), (wrong, NO)):
            items = chance.sample([chance.choice(given.split("|")), *(other[1] for other in others)], 3)
            answer = chance.choice([_listed(items), "They are:\n" + "\n".join(f"- {item}" for item in items)])
            yield Example("check", part_pair("Which three are they?", key, answer), labels)
