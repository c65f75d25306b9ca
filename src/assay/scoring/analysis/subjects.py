"""This module clusters questions by subject, and names each cluster."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from assay.progress import progress
from assay.scoring.stats.arrays import TOLERANCE, Floats
from assay.text.terms import STOP_WORDS, stem, words

MAX_CLUSTERED_QUESTIONS = 2000  # clustering takes memory in proportion to the square of this
MAX_SUBJECTS = 30
TERMS_IN_NAME = 3
_NOT_A_TERM = re.compile(r"[a-z]|[\d.,]+")


def cluster_questions(questions: list[str]) -> list[list[str]]:
    """Group distinct questions by subject.

    An evenly spaced sample is clustered by Ward's method, and the tree is cut where the silhouette is highest.
    Every question then goes to the nearest cluster.
    """
    from scipy.cluster.hierarchy import fcluster, ward

    most = min(MAX_SUBJECTS, math.ceil(math.sqrt(len(questions) / 2)))
    if most < 2:
        return [questions]
    embeddings = _embeddings(questions)
    sample = embeddings[:: -(-len(questions) // MAX_CLUSTERED_QUESTIONS)]
    tree = ward(sample)
    cuts = (fcluster(tree, count, "maxclust") for count in range(2, most + 1))
    members = (np.unique(cut)[:, None] == cut for cut in cuts)
    centres = max(members, key=lambda is_member: _silhouette(sample, is_member)) @ sample
    nearest = (embeddings @ centres.T / np.linalg.norm(centres, axis=1)).argmax(1)
    return [list(compress(questions, nearest == cluster)) for cluster in dict.fromkeys(nearest)]


def _embeddings(questions: Sequence[str]) -> Floats:
    from assay.models.local.embeddings import TEXTS_AT_ONCE, embed
    from assay.models.local.hub import EMBEDDER, MULTILINGUAL_EMBEDDER
    from assay.models.local.language import ENGLISH, language_of_item

    sample = questions[:: -(-len(questions) // 100)]
    is_english = np.mean([language_of_item({"question": text}) == ENGLISH for text in sample]) >= 0.9
    parts = []
    with progress("Reading questions", len(questions)) as advance:
        for start in range(0, len(questions), TEXTS_AT_ONCE):
            batch = questions[start : start + TEXTS_AT_ONCE]
            parts.append(embed(batch, EMBEDDER if is_english else MULTILINGUAL_EMBEDDER))
            advance(len(batch))
    return np.concatenate(parts)


def _silhouette(embeddings: Floats, is_member: np.ndarray) -> float:
    """Return the mean silhouette by cosine distance. `is_member` has a row for each cluster."""
    sizes = is_member.sum(1, keepdims=True)
    distances = (sizes - is_member @ embeddings @ embeddings.T) / np.maximum(sizes - is_member, 1)
    own, nearest = (distances * is_member).sum(0), np.where(is_member, 2, distances).min(0)
    is_alone = (is_member & (sizes == 1)).any(0)
    return float(np.mean(~is_alone * (nearest - own) / np.maximum(np.maximum(own, nearest), TOLERANCE)))


def name_clusters(groups: Sequence[Sequence[str]]) -> list[str]:
    """Name each group of questions by the terms that are frequent in it and rare in the others."""
    spellings: dict[str, str] = {}
    counts = [Counter[str]() for _ in groups]
    for questions, count in zip(groups, counts, strict=True):
        for question in questions:
            terms = (w for w in words(question) if w not in STOP_WORDS and not _NOT_A_TERM.fullmatch(w))
            count.update(list(dict.fromkeys(spellings.setdefault(stem(word), word) for word in terms)))
    overall = sum(counts, Counter[str]())
    scores = (Counter({term: n**2 / overall[term] for term, n in count.items()}) for count in counts)
    return [", ".join(term for term, _ in own.most_common(TERMS_IN_NAME)) or "other" for own in scores]
