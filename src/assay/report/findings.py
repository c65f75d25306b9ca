"""All that the terminal and the page say of one scoring, each part worked out once."""

from functools import cached_property

from assay.data.snapshot import PEOPLE, LabelSet, Snapshot
from assay.report.comparison import Comparison
from assay.report.corrections import Correction, corrections
from assay.report.flagged import Flag, flagged
from assay.report.leaderboard import Leaderboard
from assay.report.masking import Mask
from assay.report.medals import Medals
from assay.report.plan import Plan
from assay.report.trend import Trend, series_in_report, trend_measures
from assay.scoring.analysis.comparison import Compared, compare
from assay.scoring.analysis.plan import can_plan, need_to_separate
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.measures.citations import Contradiction, contradictions
from assay.scoring.scores import Scoring, score_study


class Findings:
    """Whatever is shown of them must pass through `mask`."""

    def __init__(self, snapshot: Snapshot, scoring: Scoring, mask_names: bool = False) -> None:
        self.snapshot = snapshot
        self.scoring = scoring
        self.mask = Mask(snapshot, scoring.grids, hides_names=mask_names)
        self.measure = scoring.measures[0]
        self.grid = scoring.grids[self.measure.name]
        self.board = Leaderboard(scoring)

    @cached_property
    def topics(self) -> list[str]:
        """Those that may be shown one by one, with those that only rankings or labels name."""
        scored = (topic for grid in self.scoring.grids.values() for topic in grid.topics)
        every = dict.fromkeys([*self.snapshot.topics, *sorted({*self.snapshot.pool, *scored})])
        return [topic for topic in every if topic not in self.held_out]

    @cached_property
    def held_out(self) -> set[str]:
        return self.snapshot.held_out & self.snapshot.topic_ids.keys()

    @cached_property
    def label_sets(self) -> dict[str, LabelSet]:
        """For every rubric, the labels behind a topic's scores. In a corrected score, people's come first."""
        snapshot, scoring = self.snapshot, self.scoring
        found = {r.name: scoring.label_sets.get(r.name) or snapshot.label_set(r) for r in snapshot.rubrics}
        return found | {name: snapshot.with_people(found[name]) for name in scoring.corrected}

    @cached_property
    def flags(self) -> dict[str, Flag]:
        return flagged(self.snapshot, self.label_sets)

    @cached_property
    def contradictions(self) -> list[Contradiction]:
        found = contradictions(self.snapshot, self.label_sets["conflict"])
        return [one for one in found if one.topic not in self.held_out]

    @cached_property
    def medals(self) -> Medals | None:
        label_set = self.scoring.label_sets.get("grade")
        if not (label_set and label_set.source and any(t.references for t in self.snapshot.topics.values())):
            return None
        if self.grid.unpaired is not None and self.grid.unpaired.any():
            return None  # a medal table ranks by the questions that runs share
        facets = list(dict.fromkeys(found.facet for found in self.scoring.slices))
        return Medals(self.snapshot, self.scoring, facets)

    @cached_property
    def compared(self) -> Compared | None:
        """Just what `assay compare` finds. It counts as a look."""
        if not self.scoring.has_verdict or len(self.grid.scored_runs) < 2:
            return None
        others = [self.scoring.grids[measure.name] for measure in self.scoring.deciding[1:]]
        return compare(self.grid, beside=others, looks=self.snapshot.looks)

    @cached_property
    def comparison(self) -> Comparison | None:
        return self.compared and Comparison(self.compared, ())

    @cached_property
    def contenders(self) -> list[str]:
        """The runs that are compared, in the leaderboard's order; but the one that the verdict favours is first."""
        return self.compared.contenders(self.scoring.pasting, self.board.runs) if self.compared else []

    @cached_property
    def rivals(self) -> list[str]:
        """Those that the first of them is not shown to be better than."""
        if not (comparison := self.comparison):
            return []
        leader, *others = self.contenders
        return [run for run in others if comparison.pair(leader, run).better != leader]

    @cached_property
    def plan(self) -> Plan | None:
        """What it would take to tell the leader from its closest rival."""
        if not (self.compared and self.comparison and self.rivals):
            return None
        runs = self.contenders[0], self.rivals[0]
        if self.comparison.pair(*runs).better or not can_plan(self.grid, runs):
            return None
        return Plan([need_to_separate(self.grid, self.compared, runs)], isinstance(self.grid, CorrectedGrid))

    @cached_property
    def trend(self) -> Trend | None:
        """With the older versions that the rest leaves out."""
        snapshot, scoring = self.snapshot.with_older_versions or self.snapshot, self.scoring
        if not (systems := series_in_report(snapshot)):
            return None
        if snapshot is not self.snapshot:
            names = [] if scoring.is_default else list(trend_measures(scoring))
            scoring = score_study(
                snapshot, names, by=scoring.by, corrected=bool(scoring.corrected), with_checks=True
            )
        return Trend(snapshot, scoring, systems)

    @property
    def has_peoples_labels(self) -> bool:
        """Under the rubric of the measure that ranks the runs."""
        rubric = self.measure.rubric
        return bool(rubric and self.snapshot.label_set(self.snapshot.rubric(rubric), PEOPLE).source)

    @cached_property
    def corrections(self) -> list[Correction]:
        return [] if self.board.is_corrected else list(corrections(self.snapshot, self.scoring))
