"""These measures look only at an answer's text: how long it is, and whether it merely pastes its passages."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from assay.data.snapshot import Snapshot
from assay.records import Answer
from assay.scoring.grid import Grid, Measure
from assay.scoring.measures.formula import NOT_APPLICABLE, Formula, answer_grid
from assay.scoring.stats.arrays import evenly_spaced
from assay.text.parsing import segments
from assay.text.terms import words

NGRAM_WORDS = 6  # text counts as copied from this many words in a row
MAX_QUOTATION_WORDS = 60
WHOLE_PASSAGE_SHARE = 0.8  # an answer with more of a passage's n-grams has the whole passage
MAX_SAMPLED_ANSWERS = 20  # of a run, to tell whether it pastes


def length(snapshot: Snapshot) -> Grid:
    """Length = the number of words in the answer."""
    return answer_grid(snapshot, lambda a: len(a.text.split()), unanswered=NOT_APPLICABLE, scale=(0, np.inf))


def pasted(snapshot: Snapshot) -> Grid:
    """Pasted = 1 if most of the answer is copied, and is either long or a whole passage of several sentences.

    Such an answer contains every fact and invents none, so other measures would rank it first.
    """
    return answer_grid(snapshot, partial(_is_pasted, snapshot), lower_is_better=True)


def pasting_runs(snapshot: Snapshot) -> set[str]:
    """Return the runs that paste their passages in most of their answers."""
    by_run = defaultdict(list)
    for answer in snapshot.answers.values():
        by_run[answer.run].append(answer)
    samples = {run: evenly_spaced(answers, MAX_SAMPLED_ANSWERS) for run, answers in by_run.items()}
    return {run for run, own in samples.items() if np.mean([_is_pasted(snapshot, a) for a in own]) > 0.5}


def _is_pasted(snapshot: Snapshot, answer: Answer) -> bool:
    passages = {p.text: _passage_ngrams(p.text) for p in map(snapshot.passage, answer.references) if p}
    tokens = words(answer.text) if passages else []
    ngrams, in_passages = list(_ngrams(tokens)), frozenset[int]().union(*passages.values())
    starts = (start for start, ngram in enumerate(ngrams) if ngram in in_passages)
    copied = {start + offset for start in starts for offset in range(NGRAM_WORDS)}
    if 2 * len(copied) <= len(tokens):
        return False
    return len(copied) > MAX_QUOTATION_WORDS or any(
        len(own.intersection(ngrams)) > WHOLE_PASSAGE_SHARE * len(own) and len(segments(text)) > 1
        for text, own in passages.items()
    )


@lru_cache(maxsize=1024)
def _passage_ngrams(passage: str) -> frozenset[int]:
    return frozenset(_ngrams(words(passage)))


def _ngrams(tokens: list[str]) -> Iterator[int]:
    return map(hash, zip(*(tokens[start:] for start in range(NGRAM_WORDS)), strict=False))


PASTED = Formula("Pasted", "The share of answers that only paste passages. Lower is better.", None, pasted)
LENGTH = Formula(
    "Length",
    "Words in an answer, averaged over the topics that the run answered. Longer answers hold more nuggets.",
    None,
    length,
    shown_if=lambda snapshot: snapshot.answers,
)
MEASURES: list[Measure] = [PASTED, LENGTH]
