"""Ways in which a sentence can hold a claim's words and still not make the claim.

People's labels hold too few such cases to fit on, and shared words would outvote them. So they are rules.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from assay.text.english import CLAUSE_END, DENIAL, STOP_WORDS
from assay.text.terms import stem, terms, words

NEARLY_ALL = 0.75  # the rules compare wordings, so most apply only where this share of terms is common

_QUESTION = re.compile(r"[?？]\W*$")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_STRANDED_ARTICLE = re.compile(
    r"\b(?:the|an) (?:the|an?|of|to|in|for|with|and|that|is|are|was|were)(?= |\.?$)"
)
_OPPOSITES = [
    tuple(set(terms(side)) for side in line.split("|"))
    for line in (
        "increase raise rise grow boost higher more greater larger | "
        "decrease reduce lower fall shrink less fewer smaller",
        "safe harmless beneficial good help improve healthy | unsafe dangerous harmful bad harm worsen unhealthy",
        "legal allow permit possible true effective | illegal ban prohibit impossible false ineffective",
        "cause promote | prevent inhibit",
        "always common often | rare seldom rarely",
        "faster longer hotter warmer earlier | slower shorter colder cooler later",
    )
]
_SUBJECT_OF = {"me": "i", "him": "he", "her": "she", "us": "we", "them": "they", "it": "it", "you": "you"}
_MEANS = {"through", "with", "from"}  # "sleep improves with exercise" swaps nothing


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence[-10:]))


def veto(claim: str, evidence: Sequence[str]) -> str:
    """Why the evidence, best sentence first, cannot give the claim full credit; empty if it can."""
    sentence = evidence[0]
    if is_question(sentence) != is_question(claim):
        return "a question states nothing"
    if _is_keyword_list(claim, sentence):
        return "a list of keywords states nothing"
    if len(_STRANDED_ARTICLE.findall(sentence)) > len(_STRANDED_ARTICLE.findall(claim)):
        return "the words are out of order"
    if _share(claim, sentence) < NEARLY_ALL:
        return ""
    if _is_scrambled(claim, sentence):
        return "the words are out of order"
    if _is_swapped(claim, sentence):
        return "subject and object have changed places"
    if _denies(claim, sentence) or _denies(sentence, claim):
        return "one is the denial of the other"
    if _numbers_differ(claim, " ".join(evidence)):
        return "the numbers differ"
    return ""


def clashes(first: str, second: str) -> str:
    """How two statements in nearly the same words differ, if in a way that could be a contradiction."""
    one, other = (
        {term for term in terms(DENIAL.sub("", text)) if not term[0].isdigit()} for text in (first, second)
    )
    if len(one & other) < max(NEARLY_ALL * min(len(one), len(other)), 2):
        return ""
    names = [{word.lower() for word in re.findall(r"(?<= )[A-Z]\w+", text)} for text in (first, second)]
    if names[0] - set(words(second)) and names[1] - set(words(first)):
        return ""  # they are about two things
    if _denies(first, second) or _denies(second, first):
        return "One is the denial of the other."
    years = [set(_YEAR.findall(text)) for text in (first, second)]
    figures = [numbers_in(text) - its_years for text, its_years in zip((first, second), years, strict=True)]
    if years[0] != years[1] and all(years) and all(figures):
        return ""  # figures for two years
    if _numbers_differ(first, second) and _numbers_differ(second, first):
        return "The numbers differ."
    is_opposed = any(
        one & a and other & b and not (one & b or other & a)
        for pair in _OPPOSITES
        for a, b in (pair, pair[::-1])
    )
    return "They say the opposite." if is_opposed else ""


def numbers_in(text: str) -> set[str]:
    return set(_NUMBER.findall(_THOUSANDS.sub("", text)))


def _share(claim: str, sentence: str) -> float:
    wanted = {term for term in terms(claim) if not term[0].isdigit()}
    return len(wanted.intersection(terms(sentence))) / max(len(wanted), 1)


def _is_keyword_list(claim: str, sentence: str) -> bool:
    """No function words, unless one of the two stands in the other word for word."""
    said = words(sentence.replace("-", ""))  # "state-of-the-art" is one keyword
    bare = len(said) >= 2 and sum(word in STOP_WORDS for word in said) <= len(said) // 25
    shorter, longer = sorted((" ".join(map(stem, words(text))) for text in (claim, sentence)), key=len)
    return bare and shorter not in longer


def _is_scrambled(claim: str, sentence: str) -> bool:
    """A paraphrase moves phrases and changes words, but a shuffle parts most neighbours and changes none."""
    first, second = ([stem(word) for word in words(text)] for text in (claim, sentence))
    pairs = [pair for pair in pairwise(first) if pair[0] in second and pair[1] in second]
    neighbours = set(pairwise(second))
    kept = sum(pair in neighbours for pair in pairs) / max(len(pairs), 1)
    if sorted(first) == sorted(second):
        return len(pairs) >= 2 and kept <= 1 / 2
    return len(pairs) >= 3 and kept <= 1 / 3 and _share(sentence, claim) >= NEARLY_ALL


def _is_swapped(claim: str, sentence: str) -> bool:
    """The neighbours of some word have changed sides, with no passive or preposition to explain it."""
    first, second = ([_SUBJECT_OF.get(word, word) for word in words(text)] for text in (claim, sentence))
    if ("by" in first) != ("by" in second) or _share(sentence, claim) < NEARLY_ALL:
        return False
    if _adds_means(first, second) or _adds_means(second, first):
        return False
    named = [word for word in first if word not in STOP_WORDS or word in _SUBJECT_OF.values()]
    # Where other words change too, a new ending may have made the verb a noun or a passive.
    if sorted(map(stem, first)) == sorted(map(stem, second)):
        named, second = list(map(stem, named)), list(map(stem, second))
    places = [second.index(word) for word in dict.fromkeys(named) if word in second]
    return any(left > middle > right for (left, middle), (_, right) in pairwise(pairwise(places)))


def _adds_means(said: list[str], other: list[str]) -> bool:
    """A preposition explains a new order only if `other` lacks it, and it stands between shared words."""
    shared = [at for at, word in enumerate(said) if word in other and word not in STOP_WORDS]
    return bool(shared) and any(word in _MEANS and word not in other for word in said[shared[0] : shared[-1]])


def _denies(text: str, other: str) -> bool:
    """Whether `text` has more denials amid the words that they share than `other` has anywhere."""
    shared, count = set(terms(other)), 0
    for clause in CLAUSE_END.split(text):
        for found in DENIAL.finditer(clause):
            before, after = terms(clause[: found.start()]), terms(clause[found.end() :])
            count += bool(shared.intersection(after[:2]) and (not before or shared.intersection(before[-2:])))
    return count > len(DENIAL.findall(other))


def _numbers_differ(claim: str, evidence: str) -> bool:
    """Each has a number that the other lacks. The claim may round."""
    claimed, given = numbers_in(claim), numbers_in(evidence)
    claimed, given = claimed - given, given - claimed
    return bool(given) and any(not any(_rounds_to(other, one) for other in given) for one in claimed)


def _rounds_to(exact: str, rough: str) -> bool:
    if _YEAR.fullmatch(rough):
        return False
    whole, _, fraction = rough.partition(".")
    unit = 10.0 ** (-len(fraction) if fraction else min(len(whole) - len(whole.rstrip("0")), 300))
    return abs(float(exact) - float(rough)) <= min(unit / 2, float(rough) / 20)
