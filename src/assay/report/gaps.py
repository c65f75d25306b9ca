"""The picture of a verdict: how far the leader is ahead of its rival on each measure, with the 95% interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from assay.report.findings import Findings
from assay.report.glossary import plain_name
from assay.report.tables import TextTable
from assay.text.formatting import value_text
from assay.wording import shortened

HALF_WIDTH = 15  # characters on each side of the line that marks no difference
CAPTION = "● is the difference, and the bar its 95% interval. A bar that crosses the line leaves it open."


class Gap(NamedTuple):
    """Positions go from -1, where the rival is furthest ahead, to 1, where the leader is."""

    measure: str  # in plain words
    leader: str
    rival: str
    scores: tuple[str, str]  # the leader's and the rival's
    low: float
    middle: float
    high: float


def gaps_of(findings: Findings, leader: str, rival: str) -> list[Gap]:
    """Return a gap for each measure that decides. They share a scale, as all of those go from 0 to 1."""
    assert findings.comparison
    leads = {}
    for pair in findings.comparison.on_each_measure(findings.comparison.pair(leader, rival)):
        grid = findings.scoring.grids[pair.measure]
        sign = 1 if (pair.first == leader) != grid.lower_is_better else -1
        if pair.low is not None and pair.difference is not None and pair.high is not None:
            leads[pair.measure] = sorted(sign * end for end in (pair.low, pair.difference, pair.high))
    reach = max((abs(end) for ends in leads.values() for end in ends), default=0) or 1
    gaps = []
    for name, ends in leads.items():
        own, other = (value_text(name, findings.board.score(run, name).value) for run in (leader, rival))
        gaps.append(
            Gap(plain_name(name) or name, leader, rival, (own, other), *(end / reach for end in ends))
        )
    return gaps


def gaps_text(gaps: Sequence[Gap]) -> str:
    if not gaps:
        return ""
    leader, rival = gaps[0].leader, gaps[0].rival
    sides = f"{'← ' + _short(rival) + ' ':>{HALF_WIDTH}}| {_short(leader)} →"
    rows = [[gap.measure, *gap.scores, _bar(gap)] for gap in gaps]
    return TextTable(["Who is ahead", leader, rival, sides], rows, [CAPTION]).text().rstrip()


def _short(run: str) -> str:
    return shortened(run, HALF_WIDTH - 3)


def _bar(gap: Gap) -> str:
    """An end that is off the line by however little is drawn off it."""
    low, middle, high = (
        HALF_WIDTH + int(math.copysign(math.ceil(abs(at) * HALF_WIDTH - 1e-9), at))
        for at in (gap.low, gap.middle, gap.high)
    )
    cells = [" "] * (2 * HALF_WIDTH + 1)
    cells[low : high + 1] = "─" * (high + 1 - low)
    cells[HALF_WIDTH] = "┼" if low <= HALF_WIDTH <= high else "│"
    cells[middle] = "●"
    return "".join(cells)
