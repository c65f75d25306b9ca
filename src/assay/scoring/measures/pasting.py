"""Answers that only paste their passages. Those hold every fact and invent none, and yet do not answer."""

from collections.abc import Iterator
from functools import lru_cache

from assay.data.snapshot import LabelSet, Snapshot
from assay.records import Answer
from assay.scoring.grid import Grid, Measure
from assay.text.parsing import segments
from assay.text.terms import words

STRETCH = 6  # words in a row, from which text counts as copied
LONGEST_QUOTATION = 60  # words
WHOLE_PASSAGE = 0.8  # the share of its stretches
MOST_READ = 20  # of a run's answers, evenly spaced, to tell whether it pastes


class Pasted:
    name, rubric = "Pasted", None
    about = "The share of answers that only paste their passages. Lower is better."

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, list(snapshot.topics))
        for at, ids in grid.cells():
            if answer := snapshot.answers.get(ids):
                grid.values[at], grid.judged[at], grid.total[at] = is_pasted(snapshot, answer), 1, 1
        grid.prefer_lower(snapshot)
        return grid


def pasting_runs(snapshot: Snapshot) -> set[str]:
    """Return the runs that paste in most of their answers."""
    by_run: dict[str, list[Answer]] = {}
    for answer in snapshot.answers.values():
        by_run.setdefault(answer.run, []).append(answer)
    read = {run: answers[:: -(-len(answers) // MOST_READ)] for run, answers in by_run.items()}
    return {
        run for run, some in read.items() if 2 * sum(is_pasted(snapshot, one) for one in some) > len(some)
    }


def is_pasted(snapshot: Snapshot, answer: Answer) -> bool:
    """Return whether most of it is copied, and that is a long text or a whole passage of several sentences."""
    passages = [passage.text for passage in map(snapshot.passage, answer.references) if passage]
    said = words(answer.text) if passages else []
    stretches, held = list(_stretches(said)), frozenset[int]().union(*map(_stretches_of, passages))
    copied = {
        start + at for start, stretch in enumerate(stretches) if stretch in held for at in range(STRETCH)
    }
    if 2 * len(copied) <= len(said):
        return False
    return len(copied) > LONGEST_QUOTATION or any(
        len(own.intersection(stretches)) > WHOLE_PASSAGE * len(own) and len(segments(text)) > 1
        for text, own in zip(passages, map(_stretches_of, passages), strict=True)
    )


@lru_cache(maxsize=1024)
def _stretches_of(passage: str) -> frozenset[int]:
    return frozenset(_stretches(words(passage)))


def _stretches(said: list[str]) -> Iterator[int]:
    return map(hash, zip(*(said[start:] for start in range(STRETCH)), strict=False))


PASTED = Pasted()
MEASURES: list[Measure] = [PASTED]
