"""Does a text make a claim? Assignment and support both come down to this."""

from collections.abc import Sequence

from assay.judges.local.embedding import read, sentences_of
from assay.judges.local.features import Features
from assay.judges.local.matching import match
from assay.judges.local.vetoes import is_question, veto


def examine_claims(pairs: Sequence[tuple[str, str]], most_sentences: int) -> list[Features]:
    """Features for each (claim, text), with up to `most_sentences` of the text as the premise."""
    candidates = [_statements(claim, text) for claim, text in pairs]
    spans = read(
        [claim for claim, _ in pairs] + [sentence for of_a_text in candidates for sentence in of_a_text]
    )
    features = []
    for (claim, _), sentences in zip(pairs, candidates, strict=True):
        signals, chosen = match(spans[claim], [spans[sentence] for sentence in sentences], most_sentences)
        evidence = [sentences[position] for position in chosen]
        premise = " ".join(word for position in sorted(chosen) for word in sentences[position].split())
        features.append(Features(signals, evidence[0], {"": (premise, claim)}, veto(claim, evidence)))
    return features


def _statements(claim: str, text: str) -> Sequence[str]:
    """Text often asks a question before it answers it, and the question would match best."""
    sentences = sentences_of(text)
    return (
        sentences if is_question(claim) else [one for one in sentences if not is_question(one)] or sentences
    )
