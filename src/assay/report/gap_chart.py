"""A verdict's chart shows how far the leader is ahead of the runner-up on each measure, with the 95% interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from assay.report.findings import Findings
from assay.report.glossary import plain_name
from assay.report.tables import TextTable
from assay.scoring.analysis.comparison import Pair
from assay.text.formatting import value_text
from assay.wording import shortened

HALF_WIDTH_CHARS = 15  # on each side of the line that marks no difference
CAPTION = "● is the difference, and the bar its 95% interval. If the bar crosses the line, either run may be better."


class Gap(NamedTuple):
    """A gap is one bar of the chart. Its positions go from -1 (the rival is ahead) to 1 (the leader is ahead)."""

    measure: str  # in plain words
    leader: str
    rival: str
    scores: tuple[str, str]  # the leader's and the rival's
    low: float
    middle: float
    high: float


def gaps_of(findings: Findings, pairs: Sequence[Pair], leader: str) -> list[Gap]:
    """Return a bar for each measure's pair. The bars share a scale, as deciding measures all go from 0 to 1."""
    leads, gaps = {}, []
    for pair in pairs:
        sign = 1 if (pair.first == leader) != findings.scoring.grids[pair.measure].lower_is_better else -1
        if pair.low is not None and pair.difference is not None and pair.high is not None:
            leads[pair.measure] = sorted(sign * end for end in (pair.low, pair.difference, pair.high))
    reach = max((abs(end) for ends in leads.values() for end in ends), default=0)
    rival = pairs[0].other(leader)
    for name, ends in leads.items():
        own, other = (value_text(name, findings.board.score(run, name).value) for run in (leader, rival))
        positions = (end / (reach or 1) for end in ends)
        gaps.append(Gap(plain_name(name) or name, leader, rival, (own, other), *positions))
    return gaps


def gaps_text(gaps: Sequence[Gap]) -> str:
    if not gaps:
        return ""
    runs = gaps[0].leader, gaps[0].rival
    right, left = (shortened(run, HALF_WIDTH_CHARS - 3) for run in runs)
    header = ["Who is ahead", *runs, f"{f'← {left} ':>{HALF_WIDTH_CHARS}}| {right} →"]
    rows = [[gap.measure, *gap.scores, _bar(gap)] for gap in gaps]
    return TextTable(header, rows, [CAPTION]).text().rstrip()


def _bar(gap: Gap) -> str:
    """Draw a bar. Positions are rounded away from the centre line, so that only an exact 0 lands on it."""
    low, middle, high = (
        HALF_WIDTH_CHARS + int(math.copysign(math.ceil(abs(at) * HALF_WIDTH_CHARS - 1e-9), at))
        for at in (gap.low, gap.middle, gap.high)
    )
    cells = [" "] * (2 * HALF_WIDTH_CHARS + 1)
    cells[low : high + 1] = "─" * (high + 1 - low)
    cells[HALF_WIDTH_CHARS] = "┼" if low <= HALF_WIDTH_CHARS <= high else "│"
    cells[middle] = "●"
    return "".join(cells)
