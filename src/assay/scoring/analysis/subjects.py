"""Questions grouped by subject, and a name for each group."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from assay.progress import progress
from assay.scoring.stats.arrays import TOLERANCE, Floats, Ints
from assay.text.terms import STOP_WORDS, stem, words

MOST_CLUSTERED = 2000  # questions; clustering takes memory with the square of their number
MOST_SUBJECTS = 30
NAME_TERMS = 3
_NO_TERM = re.compile(r"[a-z]|[\d.,]+")


def subjects_of(questions: Sequence[str]) -> Ints:
    """Return a subject's number for each of these distinct questions.

    An evenly spaced sample is clustered by Ward's method, and the tree is cut where the silhouette is highest.
    Every question then goes to the nearest cluster.
    """
    from scipy.cluster.hierarchy import fcluster, ward

    most = min(MOST_SUBJECTS, math.ceil(math.sqrt(len(questions) / 2)))
    if most < 2:
        return np.zeros(len(questions), np.int64)
    embeddings = _embeddings(questions)
    sample = embeddings[:: -(-len(questions) // MOST_CLUSTERED)]
    tree = ward(sample)
    cuts = (fcluster(tree, count, "maxclust") for count in range(2, most + 1))
    members = (np.unique(cut)[:, None] == cut for cut in cuts)
    centres = max(members, key=lambda is_member: _silhouette(sample, is_member)) @ sample
    return np.asarray((embeddings @ centres.T / np.linalg.norm(centres, axis=1)).argmax(1))


def _embeddings(questions: Sequence[str]) -> Floats:
    from assay.models.local.embeddings import TEXTS_AT_ONCE, embed
    from assay.models.local.hub import EMBEDDER, MULTILINGUAL_EMBEDDER
    from assay.models.local.language import ENGLISH, language_of_item

    some = questions[:: -(-len(questions) // 100)]
    is_english = np.mean([language_of_item({"question": text}) == ENGLISH for text in some]) >= 0.9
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


def names_of(groups: Sequence[Sequence[str]]) -> list[str]:
    """Name each group of questions by the terms that are frequent in it and rare in the others."""
    spellings: dict[str, str] = {}
    counts = [Counter[str]() for _ in groups]
    for questions, count in zip(groups, counts, strict=True):
        for question in questions:
            said = (
                word for word in words(question) if word not in STOP_WORDS and not _NO_TERM.fullmatch(word)
            )
            count.update(list(dict.fromkeys(spellings.setdefault(stem(word), word) for word in said)))
    overall = sum(counts, Counter[str]())
    scores = (Counter({term: n**2 / overall[term] for term, n in count.items()}) for count in counts)
    return [", ".join(term for term, _ in own.most_common(NAME_TERMS)) or "other" for own in scores]
