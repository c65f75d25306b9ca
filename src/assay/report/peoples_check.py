"""What people's labels say of a verdict that rests on a model's."""

from typing import NamedTuple

from assay.report.comparison import Comparison
from assay.report.corrections import by_people_alone
from assay.report.findings import Findings


class Check(NamedTuple):
    comparison: Comparison  # on the verdict's own measure
    is_corrected: bool  # else it is on people's labels alone, which no sample may have drawn

    def better_than(self, run: str) -> list[str]:
        """The runs that people's labels put above it."""
        pairs = (pair for pair in self.comparison.pairs if run in (pair.first, pair.second))
        return [pair.better for pair in pairs if pair.better and pair.better != run]


def check_of(findings: Findings, leader: str) -> Check | None:
    """Labels that cannot correct the measure can confirm nothing, so they are heard only where they object."""
    if not findings.has_peoples_labels:
        return None
    for correction in findings.corrections:
        if correction.measure.name == findings.measure.name and correction.comparison:
            return Check(correction.comparison, is_corrected=True)
    alone = by_people_alone(findings.snapshot, findings.measure.name)
    return check if alone and (check := Check(alone, is_corrected=False)).better_than(leader) else None
