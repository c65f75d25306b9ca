"""Findings hold all that the terminal and the HTML report show of one scoring, with each part computed once."""

from functools import cached_property
from typing import NamedTuple

from assay.data.snapshot import Snapshot
from assay.data.units import unit_of
from assay.records import Cell
from assay.report.leaderboard import Leaderboard
from assay.report.masking import Mask
from assay.report.medals import Medals
from assay.report.trend import Trend, series_in_report, trend_measures
from assay.scoring.analysis.verdict import Analysis
from assay.scoring.measures.citations import Contradiction, contradictions
from assay.scoring.scores import Scoring, score_study
from assay.text.responses import FLAGS, flags


class FlaggedAnswers(NamedTuple):
    meaning: str  # completes the phrase "The answer ..."
    cells: set[Cell]


class Findings(Analysis):
    """Findings add tables to the analysis. Whatever is shown of them must first pass through `mask`."""

    def __init__(self, snapshot: Snapshot, scoring: Scoring, mask_names: bool = False) -> None:
        self.mask = Mask(snapshot, scoring.grids, hides_names=mask_names)
        self.board = Leaderboard(scoring)
        self.held_out = snapshot.held_out & snapshot.topic_ids.keys()
        super().__init__(snapshot, scoring, self.board.runs, self.board.main)

    @cached_property
    def topics(self) -> list[str]:
        """Return the topics that may be shown individually, including those that only rankings or labels name."""
        scored = (topic for grid in self.scoring.grids.values() for topic in grid.topics)
        every = dict.fromkeys([*self.snapshot.topics, *sorted({*self.snapshot.pool, *scored})])
        return [topic for topic in every if topic not in self.held_out]

    @cached_property
    def contradictions(self) -> list[Contradiction]:
        found = contradictions(self.snapshot, self.label_sets["conflict"])
        return [one for one in found if one.topic not in self.held_out]

    @cached_property
    def medals(self) -> Medals | None:
        grades = self.scoring.label_sets.get("grade")
        has_references = any(topic.references for topic in self.snapshot.topics.values())
        if not (grades and grades.source and has_references):
            return None
        if self.grid.unpaired is not None and self.grid.unpaired.any():
            return None  # a medal table ranks runs by the questions that they share
        facets = dict.fromkeys(part.facet for part in self.scoring.slices)
        return Medals(self.snapshot, self.scoring, list(facets))

    @cached_property
    def trend(self) -> Trend | None:
        """Return the trend over all versions, including the older ones that the rest of the report leaves out."""
        snapshot, scoring = self.snapshot.with_older_versions or self.snapshot, self.scoring
        systems = series_in_report(snapshot)
        if systems and snapshot is not self.snapshot:
            names, corrected = [] if scoring.is_default else trend_measures(scoring), bool(scoring.corrected)
            scoring = score_study(snapshot, names, by=scoring.by, corrected=corrected, with_checks=True)
        return Trend(snapshot, scoring, systems) if systems else None

    @cached_property
    def flags(self) -> dict[str, FlaggedAnswers]:
        """Return the answers that deserve a look, by the name of their flag. Unused flags are left out."""
        snapshot, label_sets = self.snapshot, self.label_sets

        def labelled(rubric: str, value: int) -> set[Cell]:
            return {(k.run, k.topic) for k, given in label_sets[rubric].values.items() if given == value}

        whole = (labels for labels in label_sets.values() if unit_of(labels.rubric).is_whole_answer)
        labels = (entry for one in whole for entry in one.read([*one.values]).items())
        marked = {(key.run, key.topic) for key, label in labels if label.review}
        failed = {(key.run, key.topic) for one in label_sets.values() for key in one.failures if key.run}
        invented = {cell for cell, answer in snapshot.answers.items() if answer.invented_citations}
        found = {
            "for an expert": FlaggedAnswers("was marked for an expert", marked),
            "no answer": FlaggedAnswers("is missing", snapshot.unanswered),
            "call failed": FlaggedAnswers("was not returned by the system", snapshot.unfinished),
            "judge failed": FlaggedAnswers("has an item that the judge failed on", failed),
            "unsupported": FlaggedAnswers("has a citation that gives no support", labelled("support", 0)),
            "no such source": FlaggedAnswers("cites a source that it does not list", invented),
            "hallucination": FlaggedAnswers(
                "says something that its passages do not", labelled("hallucination", 1)
            ),
        } | {name: FlaggedAnswers(meaning, set()) for name, meaning in FLAGS.items()}
        for (run, topic), answer in snapshot.answers.items():
            if snapshot.topics[topic].references:
                for name in flags(snapshot.question(topic), answer.text):
                    found[name].cells.add((run, topic))
            elif (run, topic) in snapshot.silent:
                found["empty"].cells.add((run, topic))
        return {name: flag for name, flag in found.items() if flag.cells}
