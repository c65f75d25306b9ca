"""This module turns the text of items into features for the model of people's labels. It uses no labels."""

import re
from array import array
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache

import numpy as np
import scipy

from assay.progress import progress
from assay.records import Fields
from assay.rubrics import Rubric
from assay.scoring.stats.arrays import Matrix, indicators, positions
from assay.scoring.stats.learning import Feature, ItemGroups, standardised
from assay.text.terms import terms, words

# These are prior variances, as in `stats.learning`.
PEER_TERMS_PRIOR, COMMON_TERMS_PRIOR = 4.0, 3.0
EMBEDDING_PRIOR, WORDS_PRIOR, SIMILARITY_PRIOR = 60.0, 30.0, 2.0
COMMON_TERM_TOPICS = 3  # a term that is in fewer topics would only tell one item its own label
MAX_TERMS = 60  # of one text
PRINCIPAL_COMPONENTS = 64  # of the embeddings; a few dozen labels can support no more


def term_features(
    rubric: Rubric, items: Iterable[Fields], groups: ItemGroups
) -> tuple[Feature, Feature, Feature]:
    """Return how much of the judged text its evidence contains, and which terms: among peers, and across topics.

    So two answers are alike for a nugget if they contain, and lack, the same words of it.
    """
    terms_of = lru_cache(maxsize=256)(lambda text: dict.fromkeys(terms(text)))
    overlaps = array("d")

    def bag_of(item: Fields) -> list[Hashable]:
        claim, evidence = map(terms_of, _judged_and_evidence(rubric, item))
        found = sum(term in evidence for term in claim)
        overlaps.extend((found / (len(claim) or 1), found / (len(evidence) or 1), len(claim), len(evidence)))
        return [(term, term in evidence) for term in list(claim)[:MAX_TERMS]]

    bags, table = _bag_matrix(map(bag_of, items)), np.reshape(overlaps, (-1, 4))
    peer_and_term = np.repeat(groups.peer, np.diff(bags.indptr)) * bags.shape[1] + bags.indices
    distinct = np.unique(peer_and_term)
    columns = np.searchsorted(distinct, peer_and_term).astype(
        np.int32
    )  # `return_inverse` takes far more memory
    is_common = ((indicators(groups.topic).T @ bags) > 0).sum(0) >= COMMON_TERM_TOPICS
    return (
        standardised(np.hstack([table[:, :2], np.log1p(table[:, 2:])])),
        Feature(
            scipy.sparse.csr_array((bags.data, columns, bags.indptr), (len(table), len(distinct))),
            PEER_TERMS_PRIOR,
        ),
        Feature(bags[:, is_common], COMMON_TERMS_PRIOR, "all"),
    )


def embedding_features(rubric: Rubric, items: Sequence[Fields]) -> list[Feature]:
    """Return the judged text's embedding, its words, and its similarity to the evidence, for a rubric with no judge."""
    from assay.models.local.embeddings import TEXTS_AT_ONCE, embed
    from assay.models.local.hub import EMBEDDER, MULTILINGUAL_EMBEDDER
    from assay.models.local.language import ENGLISH, language_of_item

    model = EMBEDDER if all(language_of_item(item) == ENGLISH for item in items) else MULTILINGUAL_EMBEDDER
    texts = [_judged_and_evidence(rubric, item) for item in items]
    distinct, batches = list(dict.fromkeys(text for both in texts for text in both)), []
    with progress(f"Reading {rubric.name}", len(distinct)) as advance:
        for start in range(0, len(distinct), TEXTS_AT_ONCE):
            batches.append(embed(distinct[start : start + TEXTS_AT_ONCE], model))
            advance(len(batches[-1]))
    embeddings, row = np.concatenate(batches), positions(distinct)
    judged, evidence = (embeddings[[row[text] for text in side]] for side in zip(*texts, strict=True))
    similarity = np.einsum("ij,ij->i", judged, evidence)[:, None]
    judged -= judged.mean(0)
    components = np.linalg.eigh(judged.T @ judged)[1][:, -PRINCIPAL_COMPONENTS:]
    tokens = (list(dict.fromkeys([*words(text), *re.findall(r"[^\w\s]", text)])) for text, _ in texts)
    return [
        Feature(judged @ components, EMBEDDING_PRIOR, "all"),
        Feature(_bag_matrix(tokens), WORDS_PRIOR, "all"),
        standardised(similarity, SIMILARITY_PRIOR),
    ]


def _judged_and_evidence(rubric: Rubric, item: Fields) -> tuple[str, str]:
    def text(name: str) -> str:
        value = item.get(name) or ""
        return value if isinstance(value, str) else "\n".join(map(str, value))

    return text(rubric.judged_field), "\n".join(map(text, rubric.evidence_fields))


def _bag_matrix(bags: Iterable[Sequence[Hashable]]) -> Matrix:
    """Return a sparse matrix with a column for each distinct token, and a row of norm 1 for each bag."""
    numbers: dict[Hashable, int] = {}
    columns, starts = array("i"), array("i", [0])
    for bag in bags:
        columns.extend(numbers.setdefault(token, len(numbers)) for token in bag)
        starts.append(len(columns))
    counts = np.diff(starts)
    values = np.repeat(np.maximum(counts, 1).astype(np.float32) ** -0.5, counts)
    return scipy.sparse.csr_array((values, columns, starts), (len(counts), len(numbers)))
