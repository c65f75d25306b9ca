"""How far an answer and a long key make the same claims."""

import numpy as np

from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.data.units.references import FROM_ANSWER
from assay.scoring.grid import Grid, Measure

# For each label of `key_claims`: how much of the sentence is found, and whether it is a claim at all.
FOUND, IS_CLAIM = np.array([0, 0, 0.5, 1]), np.array([1, 0, 1, 1])
CLAIMING = 0.25  # the share of its words that must be in claims, for a text to claim anything


class ClaimF1:
    """F1 = 2PR / (P + R), with R the share of the key's claims in the answer and P that of the answer's in the key.

    A sentence counts by its words, as a long one makes more claims. A key with no claim declines, and
    then only an answer with no claim is right.
    """

    name, rubric = "ClaimF1", "key_claims"
    about = "The F1 of the key's claims that the answer makes, and of the answer's claims that the key makes."

    def grid(self, snapshot: Snapshot, label_set: LabelSet | None) -> Grid:
        assert label_set is not None
        grid = Grid.of_zeros(self.name, snapshot.answering_runs, unit_of(label_set.rubric).topics(snapshot))
        cell_of, certain = {ids: at for at, ids in grid.cells()}, np.eye(len(FOUND))
        counts = np.zeros(
            (2, *grid.values.shape, len(FOUND))
        )  # of words with each label, in the key and in the answer
        for key in (items := snapshot.items(label_set.rubric)):
            cell = cell_of[key.run, key.topic]
            grid.total[cell] += 1
            if key in label_set.values:
                grid.judged[cell] += 1
                side, words = (
                    int(key.part.startswith(FROM_ANSWER)),
                    len(items[key].fields["sentence"].split()),
                )
                counts[side, *cell] += words * np.array(
                    label_set.soft.get(key, certain[label_set.values[key]])
                )
        claims = counts @ IS_CLAIM
        has_claims = claims > CLAIMING * counts.sum(-1)
        recall, precision = counts @ FOUND / np.maximum(claims, 1)
        f1 = 2 * recall * precision / np.maximum(recall + precision, 1e-12)
        is_judged = (counts.sum(-1) > 0).all(0)
        f1 = np.where(has_claims[0], f1, ~has_claims[1])
        grid.values = np.where(is_judged, f1, np.where(grid.judged < grid.total, np.nan, 0))
        return grid


CLAIM_F1 = ClaimF1()
MEASURES: list[Measure] = [CLAIM_F1]
