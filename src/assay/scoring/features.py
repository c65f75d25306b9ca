"""What the text of items tells the learned model. No label enters."""

import re
from array import array
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from assay.progress import progress
from assay.records import Fields
from assay.rubrics import Rubric
from assay.scoring.stats.learning import Feature, ItemGroups, Matrix, indicators, signals
from assay.text.terms import terms, words

# Prior variances, as in `stats.learning`.
PEER_TERMS_PRIOR, TERMS = 4.0, 3.0
MEANING, WORDS, NEARNESS = 60.0, 30.0, 2.0
COMMON = 3  # topics; a rarer term would only tell one item its own label
MOST_TERMS = 60  # of one text
DIRECTIONS = 64  # of the vectors, those in which the items differ most; a few dozen labels can tell no more


def term_features(
    rubric: Rubric, items: Iterable[Fields], places: ItemGroups
) -> tuple[Feature, Feature, Feature]:
    """How much of the judged text its evidence holds; and which of its terms, among kin and across topics.

    So two answers are alike for a nugget if they have, and lack, the same words of it.
    """
    from scipy import sparse

    terms_of = lru_cache(maxsize=4096)(lambda text: dict.fromkeys(terms(text)))
    amounts = array("d")

    def bag_of(item: Fields) -> list[Hashable]:
        claim, evidence = map(terms_of, _sides(rubric, item))
        held = sum(term in evidence for term in claim)
        amounts.extend((held / (len(claim) or 1), held / (len(evidence) or 1), len(claim), len(evidence)))
        return [(term, term in evidence) for term in list(claim)[:MOST_TERMS]]

    bags, table = _bags(map(bag_of, items)), np.reshape(amounts, (-1, 4))
    of_kin = np.repeat(places.kin, np.diff(bags.indptr)) * bags.shape[1] + bags.indices
    distinct, columns = np.unique(of_kin, return_inverse=True)
    is_common = ((indicators(places.topic).T @ bags) > 0).sum(0) >= COMMON
    return (
        signals(np.hstack([table[:, :2], np.log1p(table[:, 2:])])),
        Feature(
            sparse.csr_array((bags.data, columns, bags.indptr), (len(table), len(distinct))), PEER_TERMS_PRIOR
        ),
        Feature(bags[:, is_common], TERMS, "all"),
    )


def meaning(rubric: Rubric, items: Sequence[Fields]) -> list[Feature]:
    """For a rubric with no judge: the judged text's vector and words, and how near it is to the other fields."""
    from assay.models.local.embeddings import TEXTS_AT_ONCE, embed
    from assay.models.local.hub import EMBEDDER, MULTILINGUAL_EMBEDDER
    from assay.models.local.language import ENGLISH, language_of_item

    model = EMBEDDER if all(language_of_item(item) == ENGLISH for item in items) else MULTILINGUAL_EMBEDDER
    texts = [_sides(rubric, item) for item in items]
    numbers = {text: at for at, text in enumerate(dict.fromkeys(text for both in texts for text in both))}
    distinct, parts = list(numbers), []
    with progress(f"Reading {rubric.name}", len(distinct)) as advance:
        for start in range(0, len(distinct), TEXTS_AT_ONCE):
            parts.append(embed(distinct[start : start + TEXTS_AT_ONCE], model))
            advance(len(parts[-1]))
    vectors = np.concatenate(parts)
    judged, other = (vectors[[numbers[text] for text in side]] for side in zip(*texts, strict=True))
    nearness = np.einsum("ij,ij->i", judged, other)[:, None]
    judged -= judged.mean(0)
    directions = np.linalg.eigh(judged.T @ judged)[1][:, -DIRECTIONS:]
    said = (list(dict.fromkeys([*words(text), *re.findall(r"[^\w\s]", text)])) for text, _ in texts)
    return [
        Feature(judged @ directions, MEANING, "all"),
        Feature(_bags(said), WORDS, "all"),
        signals(nearness)._replace(variance=NEARNESS),
    ]


def _sides(rubric: Rubric, item: Fields) -> tuple[str, str]:
    """The text that is judged, and what it is held against."""
    return _text(item, [rubric.judged_field]), _text(item, rubric.evidence_fields)


def _bags(bags: Iterable[Sequence[Hashable]]) -> Matrix:
    """A column for each thing that any holds, and a row of length 1 for each."""
    from scipy import sparse

    numbers: dict[Hashable, int] = {}
    columns, starts = array("i"), array("i", [0])
    for bag in bags:
        columns.extend(numbers.setdefault(thing, len(numbers)) for thing in bag)
        starts.append(len(columns))
    counts = np.diff(starts)
    amounts = np.repeat(np.maximum(counts, 1).astype(np.float32) ** -0.5, counts)
    return sparse.csr_array((amounts, columns, starts), (len(counts), len(numbers)))


def _text(item: Fields, names: Sequence[str]) -> str:
    values = (item.get(name) or "" for name in names)
    return "\n".join(value if isinstance(value, str) else "\n".join(map(str, value)) for value in values)
