"""Asks the verifier whether a text entails a claim, and turns its verdict into features and labels.

The requests have the forms that the verifier was trained on, so its training uses these functions too.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from assay.judges.local.arithmetic import derivations, in_source_notation, missing_numbers
from assay.judges.local.calibration import MIN_PROBABILITY, Features
from assay.judges.local.overlap import closest_sentences, log_weight, missing_weight, term_recall
from assay.judges.local.profiles import JudgeProfile
from assay.models.local.protocols import ABSENT, CONTRADICTED, FULL, PARTIAL, ClaimRequest, ClaimVerdict
from assay.records import Label
from assay.text.parsing import as_prose, parse, segments
from assay.wording import at_fault

WRONG_TOKEN_THRESHOLD = 0.5  # a word with this probability of being wrong is shown to the user
MAX_WRONG_PHRASES = 3
SAME_WORDS_RECALL = 0.95
DOUBT_SCALE = 0.01  # the probability of "unsupported" at which doubt starts to count

REASONS = {
    FULL: "It is doubtful that the text makes the whole claim.",
    PARTIAL: "The text does not make the whole claim.",
    ABSENT: "The text does not make the claim.",
    CONTRADICTED: "The text contradicts the claim.",
}


class CheckedClaim(NamedTuple):
    claim: str  # as the verifier read it
    verdict: ClaimVerdict
    features: Features


def answer_request(question: str, answer: str, claim: str) -> ClaimRequest:
    """Ask whether an answer to a question makes a claim."""
    return ClaimRequest((answer,), (claim,), prefix=f"Question: {question} Answer:")


def passage_request(
    passages: Sequence[str], claims: Sequence[str], question: str | None = None
) -> ClaimRequest:
    """Ask whether some passages support each of the claims."""
    return ClaimRequest(tuple(map(tables_as_prose, passages)), tuple(claims), question=question)


def search_request(question: str, sentences: Sequence[str]) -> ClaimRequest:
    """Ask which sentences answer a question. FULL then means vital, and PARTIAL means good to have."""
    return ClaimRequest((question,), tuple(sentences), prefix="Which sentences answer this question?")


def reference_claim(reference: str) -> str:
    return f"The answer is: {reference}"


def sentences_in(answer: str) -> list[str]:
    """Return an answer's sentences, list items and table rows, with their Markdown."""
    return [part.text for part in segments(answer)]


@lru_cache(maxsize=256)
def tables_as_prose(passage: str) -> str:
    """Rewrite a passage that has a table with one statement per cell, which the verifier reads more accurately."""
    statements = parse(passage)
    return as_prose(statements) if any(statement.kind == "cell" for statement in statements) else passage


def with_arithmetic(profile: JudgeProfile, request: ClaimRequest) -> ClaimRequest:
    """Do the arithmetic that the verifier cannot: write numbers as the texts do, and add sums that the claims use."""
    if not profile.is_english:
        return request
    claims = tuple(in_source_notation(claim, request.texts) for claim in request.claims)
    derived = "" if request.prefix else derivations(claims, request.texts, request.question or "")
    return request._replace(claims=claims, texts=(*request.texts, derived) if derived else request.texts)


def verify_each(profile: JudgeProfile, requests: Sequence[ClaimRequest]) -> list[ClaimVerdict]:
    """Return the verdicts on requests that have one claim each."""
    return [verdict for [verdict] in profile.verifier.verify(requests)]


def are_entailed(
    profile: JudgeProfile, requests: Sequence[ClaimRequest], threshold: float = 0.5
) -> list[bool]:
    """Return whether each request's one claim is fully entailed, by the verifier's uncalibrated probability."""
    verdicts = verify_each(profile, [with_arithmetic(profile, request) for request in requests])
    return [verdict.probabilities[FULL] >= threshold for verdict in verdicts]


def check_claims(profile: JudgeProfile, requests: Sequence[ClaimRequest]) -> list[CheckedClaim]:
    """Verify requests that have one claim each, and compute each claim's features."""
    requests = [with_arithmetic(profile, request) for request in requests]
    checked = []
    for request, verdict in zip(requests, verify_each(profile, requests), strict=True):
        [claim], texts = request.claims, (request.prefix, *request.texts)
        closest, *others = closest_sentences(claim, request.texts[0])
        doubt = math.log1p(verdict.p_unsupported / DOUBT_SCALE)
        has_all_words = term_recall(claim, [closest]) >= SAME_WORDS_RECALL
        has_only_those = has_all_words and term_recall(closest, [claim]) >= SAME_WORDS_RECALL
        has_new_number = profile.is_english and bool(missing_numbers(claim, texts))
        features = verdict_features(verdict) | {
            "overlap.sentences": term_recall(claim, [request.prefix, closest, *others[:1]]),
            "overlap.lacking": log_weight(missing_weight(claim, texts)),
            # If one sentence has all of the claim's words, or is a question, even slight doubt is meaningful.
            "doubt_of_same_words": doubt * has_all_words,
            "doubt_of_no_other_words": doubt * has_only_those,
            "doubt_of_question": doubt * closest.endswith("?"),
            "other_figure": float(has_new_number and bool(missing_numbers(closest, [claim]))),
        }
        checked.append(CheckedClaim(claim, verdict, features))
    return checked


def verdict_features(verdict: ClaimVerdict) -> dict[str, float]:
    """Return the log probabilities of full, partial and no support, and the probability of a contradiction."""
    full, partial, absent, contradicted, *no_claim = verdict.probabilities
    support = {"full": full, "partial": partial, "none": absent + contradicted + sum(no_claim)}
    log_probabilities = {name: math.log(p + MIN_PROBABILITY) for name, p in support.items()}
    return log_probabilities | {"contradicted": contradicted}


def claim_label(profile: JudgeProfile, task: str, checked: CheckedClaim, text: str) -> Label:
    """Label a claim 0 (absent), 1 (partial) or 2 (full), with the text's closest sentence as the evidence."""
    label = profile.calibration(task).label(checked.features)
    likeliest = max(REASONS, key=checked.verdict.probabilities.__getitem__)
    wrong = wrong_words(checked.claim, checked.verdict) if likeliest in (PARTIAL, CONTRADICTED) else ()
    reason = "" if label.value == 2 else REASONS[likeliest] + at_fault(wrong, "Not matched in it")
    return replace(label, evidence=closest_sentences(checked.claim, text)[0], reason=reason)


def wrong_words(claim: str, verdict: ClaimVerdict, after: int = 0) -> tuple[str, ...]:
    """Return the phrases that the verifier marks as wrong, as whole words. The first `after` characters are skipped."""
    spans: list[tuple[int, int]] = []
    for start, end, probability in verdict.wrong_tokens:
        if probability >= WRONG_TOKEN_THRESHOLD and end > after and claim[start:end].strip():
            start = end - len(claim[start:end].lstrip())
            while start and claim[start - 1].isascii() and not claim[start - 1].isspace():
                start -= 1
            while end < len(claim) and claim[end].isascii() and not claim[end].isspace():
                end += 1
            is_adjacent = spans and not claim[spans[-1][1] : start].strip()
            spans.append((spans.pop()[0] if is_adjacent else start, end))
    phrases = (claim[start:end].replace("**", "").strip("`|.,;:!? ") for start, end in spans)
    return tuple(dict.fromkeys(filter(None, phrases)))[:MAX_WRONG_PHRASES]
