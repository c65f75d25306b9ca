"""The glossary gives measures plain names, defines technical terms, and replaces generated topic ids."""

import re
from collections.abc import Mapping

from assay.wording import quoted

TERMS = {
    "run": "A run is one system's answers or rankings.",
    "topic": "A topic is one question that the runs were asked.",
    "nugget": "A nugget is one fact that a good answer states.",
    "vital": "A vital nugget is one that a good answer must state; the others are only good to have.",
}

_NAMES = {
    "V_strict": "Key facts covered",
    "V": "Key facts, with part credit",
    "A_strict": "All facts covered",
    "A": "All facts, with part credit",
    "W_strict": "Weighted facts covered",
    "W": "Weighted facts, with part credit",
    "Coverage": "Parts of the question covered",
    "Ternary": "Rubric score, with part credit",
    "Binary": "Rubric score",
    "NuggetF": "Key facts without padding",
    "Pourpre": "Words shared with the facts",
    "Correct": "Correct answers",
    "ClaimF1": "Claims shared with the reference",
    "Pasted": "Answers that paste their passages",
    "Grade": "Mean grade",
    "ExactMatch": "Same words as the reference",
    "TokenF1": "Words shared with the reference",
    "Hallucination": "Answers that make things up",
    "Fluency": "Ease of reading",
    "AsPassage": "Relevance of the answer",
    "AsPassageRank": "Rank among passages",
    "Rating": "Head-to-head rating",
    "Rating_lc": "Rating at equal length",
    "Disputed": "Disputed sources",
    "Stale": "Outdated sources",
    "Unreliable": "Unreliable sources",
    "RetrievalFault": "Facts not retrieved",
    "GenerationFault": "Facts retrieved but not used",
    "UnknownFault": "Facts missed, cause unknown",
    "Declined": "Questions declined",
    "DeclinedRightly": "Rightly declined",
    "DeclinedWrongly": "Wrongly declined",
    "Length": "Words per answer",
    "Latency": "Seconds per answer",
    "Cost": "Cost per answer",
    "Tokens": "Tokens per answer",
    "Checks": "Answers that pass their checks",
    "ToolF1": "Expected tools called",
    "ToolCalls": "Tool calls per answer",
    "Searches": "Searches per answer",
    "FailedCalls": "Failed calls per answer",
    "RepeatedCalls": "Repeated calls per answer",
    "Latency_p95": "Seconds, slowest 5%",
    "Cost_p95": "Cost, highest 5%",
    "Tokens_p95": "Tokens, longest 5%",
} | {
    f"Support{letter}{scope}{ending}": f"{sentences}{fully} backed up{by}"
    for letter, sentences in (("P", "Cited sentences"), ("R", "All sentences"))
    for scope, by in (("", ""), ("_all", " by every citation"))
    for ending, fully in (("", ""), ("_strict", " fully"))
}
_RETRIEVAL = {
    "nDCG": "Ranking quality",
    "P": "Relevant share of the top",
    "R": "Relevant passages found",
    "RR": "Earliness of the first hit",
    "AP": "Average precision",
    "Success": "Any relevant passage found",
    "Judged": "Ranked passages judged",
}
_GENERATED_ID = re.compile(r"\bq-[0-9a-f]{8}\b")


def plain_name(measure: str) -> str:
    """Return a measure's name in plain English, or nothing for a user's own measure."""
    family, _, axis = measure.partition("@")
    if axis and family in _NAMES:
        return f"Rubric score on {axis.replace('_', ' ')}"
    return _NAMES.get(measure) or _RETRIEVAL.get(family.partition("(")[0], "")


def plain_words(measure: str) -> str:
    """Return a measure's plain name for use within a sentence, such as `key facts covered`."""
    plain = plain_name(measure)
    return plain[0].lower() + plain[1:] if plain else measure


def both_names(measure: str) -> str:
    """Return a measure's plain and formal names, such as `key facts covered (V_strict)`."""
    return f"{plain_words(measure)} ({measure})" if plain_name(measure) else measure


def change_words(measure: str) -> tuple[str, str]:
    """Return the words for a loss and for a gain. No length is better than another."""
    return ("shorter", "longer") if measure == "Length" else ("worse", "better")


def terms_in(text: str) -> list[str]:
    """Return the definitions of the technical terms that a text uses."""
    return [meaning for term, meaning in TERMS.items() if re.search(rf"\b{term}s?\b", text, re.IGNORECASE)]


def with_questions(text: str, questions: Mapping[str, str]) -> str:
    """Replace generated topic ids, which are hashes and tell a reader nothing, with their questions."""
    return _GENERATED_ID.sub(lambda id: quoted(questions[id[0]]) if id[0] in questions else id[0], text)
