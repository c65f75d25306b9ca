"""Makes changed copies of a claim: paraphrases that keep its meaning, and distortions that keep only its words."""

import re

from assay.text.perturbations import VERB
from assay.text.science.quantities import SMALL_NUMBERS
from assay.text.terms import STOP_WORDS, words

_ACTION = re.compile(
    r" (?:(?:can|may|will) )?(?:cause|reduce|increase|improve|support|use|help|provide|prevent|affect|influence|"
    r"contain|require|enhance|stimulate|create|protect|promote|monitor|kill)[sd]? "
)
# A passive or a clause within a clause has no subject and object to exchange.
_NOT_TWO_PHRASES = re.compile(
    r",|\b(?:be|been|is|are|was|were|said|that|what)\b|\bto @|@ (?:from|to|for|by|in)\b"
)


def negated(claim, random):
    if found := VERB.search(claim):
        return f"{claim[: found.end()]}not {claim[found.end() :]}"


def another_number(claim, random):
    if found := re.search(r"\b\d+\b", claim):
        number = int(found[0])
        other = number + random.randint(3, 9) + (number // 8 if number < 1000 else 0)
        return f"{claim[: found.start()]}{other}{claim[found.end() :]}"


def swapped(claim, random):
    found = _ACTION.search(claim)
    if found and len(claim.split()) <= 20 and not _NOT_TWO_PHRASES.search(claim.replace(found[0], " @ ", 1)):
        return f"{claim[found.end() :].capitalize()}{found[0]}{claim[0].lower()}{claim[1 : found.start()]}"


def asked(claim, random):
    found = VERB.search(claim)
    return (
        f"{found[1].capitalize()} {claim[: found.start()]} {claim[found.end() :]}?"
        if found
        else f"Is it true that {claim}?"
    )


def keywords(claim, random):
    kept = [word for word in words(claim) if word not in STOP_WORDS]
    return len(kept) > 2 and ", ".join(random.sample(kept, len(kept)))


def shuffled(claim, random):
    return len(claim.split()) > 4 and " ".join(random.sample(claim.split(), len(claim.split())))


def unchanged(claim, random):
    return claim


def passive(claim, random):
    """Reorder the claim as `swapped` does, but keep its meaning."""
    found = _ACTION.search(claim)
    if found and swapped(claim, random):
        *modal, verb = found[0].split()
        participle = re.sub(r"e?[sd]?$", "ed", verb, count=1)
        agent = claim[0].lower() + claim[1 : found.start()]
        return f"{claim[found.end() :].capitalize()} {f'{modal[0]} be' if modal else 'is'} {participle} by {agent}"


def number_in_words(claim, random):
    """Change a number's spelling but, unlike `another_number`, not its value."""
    if found := re.search(r"(?<= )1?\d(?= [a-z])", claim):
        return claim[: found.start()] + SMALL_NUMBERS[int(found[0])] + claim[found.end() :]


def with_a_denial_beside_it(claim, random):
    """Add a "not" that, unlike the one from `negated`, leaves the claim true."""
    return f"{claim}, although the details have not been published"


def asked_and_answered(claim, random):
    """Turn the claim into a question as `asked` does, and then affirm it."""
    return f"{asked(claim, random)} Yes, that is so"


PARAPHRASES = (unchanged, passive, number_in_words, with_a_denial_beside_it, asked_and_answered)
TRICKS = (negated, another_number, swapped, asked, keywords, shuffled)


def perturbed(change, claims, count, random):
    """Return up to `count` of the claims, each with its changed copy as a sentence."""
    pairs = [(claim, change(claim, random)) for claim in random.sample(claims, len(claims))]
    return [
        (claim, text if text.endswith("?") else f"{text}.")
        for claim, text in pairs
        if text and (text != claim or change is unchanged)
    ][:count]
