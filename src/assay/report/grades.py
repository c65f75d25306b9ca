"""What the report shows of a graded benchmark."""

from collections import Counter

from assay.data.parts import facets_of
from assay.data.snapshot import Snapshot
from assay.report.medals import GRADES, Medals
from assay.scoring.scores import Scoring
from assay.text.responses import FLAGS, flags


class Grades:
    def __init__(self, snapshot: Snapshot, scoring: Scoring) -> None:
        self.scale, self.flag_meanings = GRADES, FLAGS
        self.medals = Medals(snapshot, scoring)
        self.runs = [standing.run for standing in self.medals.standings]
        keyed = [topic for topic in snapshot.topics.values() if topic.references]
        groups = Medals(snapshot, scoring, facets_of(keyed)).groups()
        self.facets = {
            group: {s.run: s for s in standings} for group, standings in groups.items() if group[0]
        }
        self.flags = Counter(
            (run, flag)
            for (run, topic), answer in snapshot.answers.items()
            if snapshot.topics[topic].references
            for flag in flags(snapshot.topics[topic].question, answer.text)
        )
        self.errata = [(fix, snapshot.published[fix.topic].references) for fix in snapshot.errata[1]]
