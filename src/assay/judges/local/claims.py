"""Does a text make a claim? This has what the verifier reads for each rubric, and what is made of its verdict.

The forms are those that it was trained on, so the training uses these functions too.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from assay.judges.local.calibration import LEAST_PROBABILITY, Features
from assay.judges.local.overlap import closest_sentences, log_weight, missing_weight, term_recall
from assay.judges.local.profiles import Profile
from assay.judges.local.values.figures import figures_lacking, respelled, workings
from assay.models.local.protocols import ABSENT, CONTRADICTED, FULL, PARTIAL, ClaimRequest, ClaimVerdict
from assay.records import Fields, Label
from assay.text.parsing import as_prose, parse, segments
from assay.wording import at_fault

WRONG_TOKEN = 0.5  # the probability from which a word is shown as wrong
MOST_WRONG_PHRASES = 3
SAME_WORDS = 0.95  # the share of a claim's terms
LEAST_DOUBT = 0.01


class Checked(NamedTuple):
    claim: str  # as the verifier read it
    verdict: ClaimVerdict
    signals: Features


def answer_request(question: str, answer: str, claim: str) -> ClaimRequest:
    return ClaimRequest((answer,), (claim,), prefix=f"Question: {question} Answer:")


def passage_request(
    passages: Sequence[str], claims: Sequence[str], question: str | None = None
) -> ClaimRequest:
    return ClaimRequest(tuple(map(spelled_out, passages)), tuple(claims), question=question)


def search_request(question: str, sentences: Sequence[str]) -> ClaimRequest:
    """Ask which of these sentences answer the question. FULL then means vital, and PARTIAL good to have."""
    return ClaimRequest((question,), tuple(sentences), prefix="Which sentences answer this question?")


def reference_claim(key: str) -> str:
    return f"The answer is: {key}"


def sentences_in(answer: str) -> list[str]:
    """Return an answer's sentences, items and rows, with their Markdown."""
    return [answer[part.start : part.end] for part in segments(answer)]


@lru_cache(maxsize=256)
def spelled_out(passage: str) -> str:
    """Return a passage that has a table with a statement for each cell, which the verifier reads better."""
    statements = parse(passage)
    return as_prose(statements) if any(statement.kind == "cell" for statement in statements) else passage


def titled(item: Fields) -> str:
    title = " ".join(item.get("title", "").split())
    return f"# {title}\n\n{item['passage']}" if title and title not in item["passage"] else item["passage"]


def with_figures(profile: Profile, request: ClaimRequest) -> ClaimRequest:
    """The verifier cannot calculate. So write the claims' figures as the texts do, and add the sums that give them."""
    if not profile.is_english:
        return request
    claims = tuple(respelled(claim, request.texts) for claim in request.claims)
    worked = "" if request.prefix else workings(claims, request.texts, request.question or "")
    return request._replace(claims=claims, texts=(*request.texts, worked) if worked else request.texts)


def are_entailed(profile: Profile, requests: Sequence[ClaimRequest], threshold: float = 0.5) -> list[bool]:
    """Return, for requests that have one claim each, whether the verifier alone finds it fully made."""
    verdicts = profile.verifier.verify([with_figures(profile, request) for request in requests])
    return [verdict.probabilities[FULL] >= threshold for [verdict] in verdicts]


def check_claims(profile: Profile, requests: Sequence[ClaimRequest]) -> list[Checked]:
    """Verify requests that have one claim each."""
    requests = [with_figures(profile, request) for request in requests]
    checked = []
    for request, [verdict] in zip(requests, profile.verifier.verify(requests), strict=True):
        [claim], texts = request.claims, (request.prefix, *request.texts)
        closest = closest_sentences(claim, request.texts[0])
        doubt = math.log1p(verdict.p_unsupported / LEAST_DOUBT)
        has_same_words = term_recall(claim, closest[:1]) >= SAME_WORDS
        has_no_others = has_same_words and term_recall(closest[0], [claim]) >= SAME_WORDS
        signals = verdict_signals(verdict) | {
            "overlap.sentences": term_recall(claim, [request.prefix, *closest[:2]]),
            "overlap.lacking": log_weight(missing_weight(claim, texts)),
            # Where one sentence has all of the claim's words, or only asks, even a slight doubt has a cause.
            "doubt_of_same_words": doubt * has_same_words,
            "doubt_of_no_other_words": doubt * has_no_others,
            "doubt_of_question": doubt * closest[0].endswith("?"),
            "other_figure": float(profile.is_english and _has_other_figure(claim, texts, closest[0])),
        }
        checked.append(Checked(claim, verdict, signals))
    return checked


def _has_other_figure(claim: str, texts: Sequence[str], closest: str) -> bool:
    """Return whether the claim has a figure that the texts lack, and their closest sentence one that it lacks."""
    return bool(figures_lacking(claim, texts) and figures_lacking(closest, [claim]))


def verdict_signals(verdict: ClaimVerdict) -> dict[str, float]:
    """Return log probabilities. A sentence that claims nothing is as absent from a text as any other."""
    full, partial, absent, contradicted, *no_claim = verdict.probabilities
    named = {"full": full, "partial": partial, "none": absent + contradicted + sum(no_claim)}
    return {name: math.log(p + LEAST_PROBABILITY) for name, p in named.items()} | {
        "contradicted": contradicted
    }


def claim_label(profile: Profile, calibration_name: str, checked: Checked, text: str) -> Label:
    """Return a label of 0 for none, 1 for partial or 2 for full, with the text's closest sentence as its evidence."""
    calibration = profile.calibration(calibration_name)
    probabilities = calibration.probabilities(checked.signals)
    value = calibration.choose(probabilities)
    evidence = closest_sentences(checked.claim, text)[0]
    return Label(value, probabilities, evidence, "" if value == 2 else _fault(checked))


def wrong_words(claim: str, verdict: ClaimVerdict) -> tuple[str, ...]:
    """Return the phrases of a claim that the verifier marks as wrong, in whole words."""
    spans: list[tuple[int, int]] = []
    for start, end, probability in verdict.wrong_tokens:
        if probability >= WRONG_TOKEN and claim[start:end].strip():
            start += len(claim[start:end]) - len(claim[start:end].lstrip())
            while start and claim[start - 1].isascii() and not claim[start - 1].isspace():
                start -= 1
            while end < len(claim) and claim[end].isascii() and not claim[end].isspace():
                end += 1
            is_joined = spans and not claim[spans[-1][1] : start].strip()
            spans.append((spans.pop()[0] if is_joined else start, end))
    phrases = (claim[start:end].replace("**", "").strip("`|.,;:!? ") for start, end in spans)
    return tuple(dict.fromkeys(filter(None, phrases)))[:MOST_WRONG_PHRASES]


def _fault(checked: Checked) -> str:
    probabilities = checked.verdict.probabilities
    faults = {
        PARTIAL: "The text does not make the whole claim.",
        ABSENT: "The text does not make the claim.",
        CONTRADICTED: "The text contradicts the claim.",
    }
    likeliest = max((FULL, *faults), key=probabilities.__getitem__)
    if likeliest == FULL:
        return "It is doubtful that the text makes the whole claim."
    return faults[likeliest] + at_fault(
        () if likeliest == ABSENT else wrong_words(checked.claim, checked.verdict), "Not matched in it"
    )
