"""Does an answer say something that its passages do not? Each claim is checked against all of them."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from msgspec.structs import replace

from assay.judges.local.claims import examine_claims
from assay.judges.local.embedding import read, sentences_of
from assay.judges.local.exact.names import places
from assay.judges.local.features import Features, Method
from assay.judges.local.matching import rarities_of
from assay.judges.local.rubrics.conflict import SURE, contradiction, suspects
from assay.judges.local.vetoes import numbers_in
from assay.models.local.hub import VECTORS
from assay.models.local.runtime import Array
from assay.records import Fields, Label
from assay.text.claims import claim_in, is_bare_fact
from assay.text.science.notation import plain
from assay.text.science.quantities import agrees, quantities
from assay.text.terms import terms

MOST_SUSPECTS = 2  # pairs of an answer's own sentences that are checked against each other
CLOSE = 0.25  # the doubt below which the evidence is near enough to a claim to be said to contradict it
NO_CHANCE, FAR = 0.02, 0.6  # of entailment, and as a doubt: neither speaks for the claim at all
OFFENDING = 0.5  # of the worst sentence's doubt; the others that reach this are marked too


def examine(items: Sequence[Fields]) -> list[Features]:
    return [_features(item) for item in items]


def _features(item: Fields) -> Features:
    claims = {sentence: claim for sentence in sentences_of(item["answer"]) if (claim := claim_in(sentence))}
    if not claims:
        return _without_a_sentence(item)
    source, texts = "\n\n".join(item["passages"]), list(claims.values())
    held, figures = {*terms(source), *terms(item["question"])}, numbers_in(f"{source} {item['question']}")
    found = examine_claims([(claim, source) for claim in texts], most_sentences=3)
    new = np.array([sum(w for term, w in rarities_of(claim).items() if term not in held) for claim in texts])
    uncovered = 1 - np.array([checked.signals["tokens_in_evidence"] for checked in found])
    signals = {
        "claims": math.log(len(texts)),
        "new_terms": math.log1p(new.sum() / 5),
        "most_new_terms": math.log1p(new.max() / 5),
        "most_unmatched": max(checked.signals["unmatched"] for checked in found),
        "least_covered": uncovered.max(),
        "new_number": any(numbers_in(claim) - figures for claim in texts),
    }
    pairs = {f"claim {at}": checked.pairs[""] for at, checked in enumerate(found)}
    spans = read(texts)
    for a, b in suspects(texts, np.array([spans[text].vector for text in texts]), MOST_SUSPECTS):
        pairs |= {f"own {a} {b}": (texts[a], texts[b]), f"own {b} {a}": (texts[b], texts[a])}
    parts = list(
        zip(
            claims,
            (uncovered + np.log1p(new / 5) / 4).tolist(),
            (bool(checked.veto) for checked in found),
            strict=True,
        )
    )
    marks = _offending([(sentence, doubt, "unsupported") for sentence, doubt, _ in parts])
    return Features(
        {name: float(value) for name, value in signals.items()}, "", pairs, marks=marks, parts=parts
    )


def _without_a_sentence(item: Fields) -> Features:
    answer, source = item["answer"].strip(), " ".join([item["question"], *item["passages"]])
    if not is_bare_fact(answer):
        return Features({}, "", reason="The answer claims nothing.", ruled=(0,), sure=0.97)
    figures = [quantities(plain(text)) for text in (answer, source)]
    if places(terms(answer)[0], source) or any(agrees(held, given) for given, held in product(*figures)):
        return Features({}, "", reason="The passages name it.", ruled=(0,), sure=0.8)
    return Features({}, "", ruled=(1,), sure=0.8, marks=(("unsupported", answer),))


def combine(features: Features, logits: Sequence[Array]) -> Features:
    rows = dict(zip(features.pairs, logits, strict=True))
    chances = np.array([np.exp(row - np.logaddexp.reduce(row)) for row in logits[: len(features.parts)]])
    # A claim counts against the answer as far as neither its words nor the entailment model speak for it.
    doubts = (1 - chances[:, 0]) * np.array([doubt for _, doubt, _ in features.parts])
    signals = {
        "worst_claim": doubts.max(),
        "all_claims": math.log1p(doubts.sum()),
        "contradicted": chances[:, 2].max(),
    }
    is_contradicted = (chances[:, 2] >= SURE) & np.array(
        [is_close or doubt < CLOSE for _, doubt, is_close in features.parts]
    )
    kinds = np.where(is_contradicted, "contradicted", "unsupported").tolist()
    sentences = [sentence for sentence, *_ in features.parts]
    marks = _offending(
        list(zip(sentences, np.where(is_contradicted, doubts.max(), doubts), kinds, strict=True))
    )
    clashing = {
        int(name.split()[1])
        for name, row in rows.items()
        if name.startswith("own") and contradiction([row, rows["own {2} {1}".format(*name.split())]]) >= SURE
    }
    marks += tuple(("self-contradiction", sentences[at]) for at in sorted(clashing))
    # The fit knows long answers, where faults add up. In a short one, a single claim can be all there is.
    is_baseless = ((chances[:, 0] < NO_CHANCE) & (doubts >= FAR)).mean() >= 0.5
    # The wording of a claim and of its denial is the same, so shared words would outvote these.
    is_plain = any(
        flagged and doubted for flagged, (*_, doubted) in zip(is_contradicted, features.parts, strict=True)
    )
    return features._replace(
        signals=features.signals | {name: float(value) for name, value in signals.items()},
        marks=marks,
        ruled=(1,) if is_plain or is_baseless else (),
        sure=0.75 if is_baseless else 0.6,
    )


def _offending(parts: list[tuple[str, float, str]]) -> tuple[tuple[str, str], ...]:
    worst = max(doubt for _, doubt, _ in parts)
    return tuple(
        (kind, sentence)
        for sentence, doubt, kind in parts
        if doubt >= max(OFFENDING * worst, min(worst, 0.4))
    )


def explain(item: Fields, label: Label) -> Label:
    """An answer that passes keeps only the marks of contradicting itself, as its sources may disagree."""
    marks = tuple(mark for mark in label.marks if label.value or mark[0] == "self-contradiction")
    kinds = [kind for kind, _ in marks]
    reason = ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds))
    return replace(
        label,
        marks=marks,
        evidence=marks[0][1] if marks else "",
        reason=f"Sentences: {reason}." if marks else label.reason,
    )


METHOD = Method(examine, (VECTORS,), yes=1, batch_size=8, gate=0, combine=combine, explain=explain)
