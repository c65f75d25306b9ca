"""Claims that people found supported, with one thing changed; and the same claims with nothing changed but words."""

import re
from collections.abc import Iterator, Sequence
from random import Random

from assay.judges.local.checking import as_claim
from assay.text.english import STOP_WORDS
from assay.text.terms import terms, words
from fit.checker.examples import DENIED, NO, NOT_FULLY, OPEN, UNSAID, YES, Case
from fit.checker.generated.wording import clause, dressed, fill, sentence, written

_AUXILIARY = re.compile(r" (is|are|was|were|can|will|should|could|would) (?!not\b|also\b)")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{3,}(?: [A-Z][a-z]+)*")
_NUMBER = re.compile(r"(?<![\w.,-])\d{1,4}(?![\w-]|[.,]\d)")
_PARTICIPLES = {
    form: forms[2]
    for entry in (*written("frames")["verbs"], *written("frames")["deeds"])
    for forms in map(str.split, entry.split("/"))
    for form in forms
}
_ACTION = re.compile(
    rf"(?<!\bto)(?<!\bthe)(?<!\bof)(?<!\band) ((?:can|may|will) )?({'|'.join(_PARTICIPLES)}) "
)
_NO_PHRASE = re.compile(
    r"[,:;]|n't\b|\b(?:is|are|was|were|be|been|has|have|had|can|may|should|must|that|which|who|not|after|to)\b|"
    r"^(?:by|in|of|for|with|about) "
)
_QUALIFIED = re.compile(r"(?=\b(?:the|an?|of|for|in|on|and|with) ([a-z]{4,}) ([a-z]{4,})\b)")
_LAST_PHRASE = re.compile(r" (?:in|for|with|at|during|after|before|from) ((?:[\w-]+ ){0,3}[\w-]+)\.?$")
_OPPOSITES = """increase/decrease increased/reduced increases/reduces higher/lower more/less before/after
improve/worsen improves/harms first/last largest/smallest won/lost high/low positive/negative safe/dangerous
always/never most/few early/late good/bad rise/fall legal/illegal common/rare strong/weak north/south men/women
better/worse helps/hinders allowed/forbidden faster/slower million/billion days/years minutes/hours"""
_SYNONYMS = """increase/raise reduce/lower reduces/cuts help/assist important/significant many/numerous big/large
buy/purchase begin/start began/started show/demonstrate use/employ often/frequently about/around also/additionally
children/kids people/individuals said/stated need/require get/obtain improve/enhance cause/trigger main/primary
risk/danger illness/disease doctor/physician film/movie company/firm quickly/rapidly include/comprise
because/since provide/offer provides/offers died/perished home/house job/post may/might however/but"""


def _both_ways(pairs: str) -> dict[str, str]:
    listed = [pair.split("/") for pair in pairs.split()]
    return dict(listed) | {second: first for first, second in listed}


OPPOSITES, SYNONYMS = _both_ways(_OPPOSITES), _both_ways(_SYNONYMS)


def cases(chance: Random, supported: Sequence[tuple[str, str]], count: int) -> Iterator[Case]:
    """From (premise, claim) pairs. The same claim stands once true and once false, so only the edit tells."""
    names = sorted({name for _, claim in supported for name in _NAME.findall(claim)})
    claims = [claim for _, claim in supported]
    made = 0
    while made < count:
        premise, claim = chance.choice(supported)
        if chance.random() < 0.3:
            premise = claim  # the closer the words, the harder the trick is to see
        tricks = list(_changed_claims(premise, claim, names, claims, chance))
        if premise == claim:
            tricks += _changed_premises(claim, chance)
        if tricks:
            made += 2
            yield chance.choice(tricks)
            yield Case(as_claim(dressed(clause(reworded(claim, chance)), chance)), (premise,), YES)


def reworded(claim: str, chance: Random) -> str:
    """With synonyms, a list in another order, or an opening phrase moved to the end."""
    claim = re.sub(
        r"\b[a-z]+\b", lambda word: chance.choice([word[0], SYNONYMS.get(word[0], word[0])]), claim
    )
    claim = re.sub(r"(?<=, )(\w+),? (and|or) (\w+)(?=[.,]|$)", r"\3 \2 \1", claim)
    if opening := re.fullmatch(r"((?:In|On|At|During|After|For) [^,]{3,30}), (.+?)\.?", claim):
        return sentence(f"{opening[2]} {clause(opening[1]).lower()}")
    return claim


def _changed_claims(
    premise: str, claim: str, names: list[str], claims: list[str], chance: Random
) -> Iterator[Case]:
    def changed(found: re.Match[str], new: str, labels: tuple[int, ...]) -> Case:
        return Case(claim[: found.start()] + new + claim[found.end() :], (premise,), labels)

    held = set(words(premise))
    if figures := [found for found in _NUMBER.finditer(claim) if found[0] in held]:
        found = chance.choice(figures)
        value = int(found[0])
        other = str(
            value + chance.randint(1, 9)
            if value > 1500
            else chance.choice([value * 2 + 1, value + 4, value * 10 + 10])
        )
        if other not in held:
            yield from [changed(found, other, DENIED)] * 3
    named = [found for found in _NAME.finditer(claim) if found[0].lower() in premise.lower()]
    if named and not held.intersection(words(other := chance.choice(names))):
        yield from [changed(chance.choice(named), other, NOT_FULLY)] * 2
    shared = [found for found in re.finditer(r"\b[a-z]{3,}\b", claim) if found[0] in held - STOP_WORDS]
    if opposed := [found for found in shared if OPPOSITES.get(found[0], found[0]) not in held]:
        found = chance.choice(opposed)
        yield from [changed(found, OPPOSITES[found[0]], DENIED)] * 2
    if (found := _AUXILIARY.search(claim)) and not held & {"not", "no", "never", "t"}:
        yield changed(found, fill(f" {found[1]} {{not|not|never}} ", chance), DENIED)
    addition = chance.choice(claims)
    if (
        len(addition.split()) <= 14
        and not set(terms(addition)) & set(terms(premise))
        and chance.random() < 0.4
    ):
        yield Case(f"{claim.rstrip('.')}, and {clause(addition)}.", (premise,), NOT_FULLY[:1])


def _changed_premises(claim: str, chance: Random) -> Iterator[Case]:
    """Texts that hold all of a claim's words, and do not make it."""
    said = clause(claim)
    doubted = "{it is a myth that|it is false that|nothing shows that|people wrongly believe that} <claim>"
    yield Case(claim, (sentence(fill(doubted, chance, claim=said)),), NO)
    asked = "{is it true that <claim>?|we asked whether <claim>.|it is not known whether <claim>.}"
    if found := _AUXILIARY.search(said):
        yield Case(claim, (sentence(f"{said[: found.end()]}not {said[found.end() :]}"),), DENIED)
        asked = chance.choice([asked, "<inverted>?"])
    inverted = f"{found[1]} {said[: found.start()]} {said[found.end() :]}" if found else ""
    question = sentence(fill(asked, chance, claim=said, inverted=inverted))
    yield Case(claim, (question,), OPEN)
    if question.endswith("?"):
        for reply, labels in (
            ("{Yes|Yes, indeed|That is right|It is so}.", YES),
            ("{No|Not so|No, never}.", DENIED),
        ):
            yield Case(claim, (f"{question} {fill(reply, chance)}",), labels)
    keywords = [word for word in words(claim) if word not in STOP_WORDS]
    if len(keywords) > 3:
        jumbled = chance.choice([keywords, said.split()])
        joint = ", " if jumbled is keywords else " "
        yield Case(claim, (joint.join(chance.sample(jumbled, len(jumbled))),), OPEN)


def roles(chance: Random, claims: Sequence[str], count: int) -> Iterator[Case]:
    """A real claim in the passive, and with its subject and object in each other's places."""
    actions = [
        (claim[: found.start()], found[1] or "", found[2], claim[found.end() :].rstrip(". "))
        for claim in claims
        if (found := _ACTION.search(claim)) and len(claim.split()) <= 18 and not found[2].startswith("help")
    ]
    actions = [one for one in actions if not any(_NO_PHRASE.search(part) for part in (one[0], one[3]))]
    for agent, modal, verb, target in chance.choices(actions, k=count // 2):
        agent = agent[0].lower() + agent[1:] if chance.random() < 0.7 else agent
        be = f"{modal}be" if modal else fill("{was|were}" if verb.endswith("ed") else "{is|are}", chance)
        right, swapped = (
            [sentence(f"{one} {modal}{verb} {two}"), sentence(f"{two} {be} {_PARTICIPLES[verb]} by {one}")]
            for one, two in ((agent, target), (target, agent))
        )
        voice = chance.choice([0, 0, 0, 1])
        for text, labels in ((right[1 - voice], YES), (chance.choice([swapped[voice], *swapped]), NO)):
            yield Case(right[voice], (text,), labels)


def omissions(chance: Random, supported: Sequence[tuple[str, str]], count: int) -> Iterator[Case]:
    """A qualifier is dropped. If the text loses it, the claim says too much; if the claim does, it still holds."""
    found = []
    for premise, claim in supported:
        qualifiers = [one[1] + " " for one in _QUALIFIED.finditer(claim) if not {one[1], one[2]} & STOP_WORDS]
        for text in (premise, claim):
            for part in (*qualifiers, *(one[0].rstrip(".") for one in _LAST_PHRASE.finditer(claim))):
                is_lost = set(terms(part)) - set(terms(text.replace(part, "")))
                if part in text and is_lost and len(text.split()) <= 45 and 5 < len(claim.split()) <= 16:
                    found.append((text, claim, part))
    for text, claim, part in chance.sample(found, min(count // 2, len(found))):
        yield Case(claim, (text.replace(part, ""),), UNSAID)
        yield Case(claim.replace(part, ""), (text,), YES)


def written_cases(chance: Random) -> Iterator[Case]:
    """Each stands once alone, and once among other sentences."""
    entries = written("statements")["claims"]
    for text, *claims in entries:
        for listed, labels in zip(claims, (YES, DENIED, UNSAID), strict=True):
            for claim in listed.split("|"):
                yield Case(claim, (text,), labels)
                among = " ".join(chance.sample([text, chance.choice(entries)[0]], 2))
                yield Case(as_claim(dressed(clause(claim), chance)), (among,), labels)
