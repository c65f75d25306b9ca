"""Whether a run declines when it should, and only then."""

from collections.abc import Collection
from functools import partial

from assay.data.snapshot import Snapshot
from assay.records import ItemId
from assay.scoring.measures.linear import LinearMeasure, Weights


def _weigh(
    should_decline: bool, snapshot: Snapshot, judged: Collection[ItemId], set_aside: Collection[ItemId]
) -> Weights:
    unanswerable, doubtful = set(snapshot.unanswerable), set(snapshot.thought_unanswerable)
    known = (topic for topic in snapshot.topics if topic not in doubtful)
    topics = dict.fromkeys(topic for topic in known if (topic in unanswerable) == should_decline)
    keys = (key for key in snapshot.items(snapshot.rubric("declining")) if key.topic in topics)
    said = (key for key in keys if should_decline or (key.run, key.topic) not in snapshot.silent)
    return Weights(list(topics), dict.fromkeys(said, 1.0))


RIGHTLY = LinearMeasure(
    "DeclinedRightly",
    "declining",
    "The share of unanswerable questions that the run declines.",
    (0.0, 1.0),
    partial(_weigh, True),
)
WRONGLY = LinearMeasure(
    "DeclinedWrongly",
    "declining",
    "The share of answerable questions that the run declines. Lower is better.",
    (0.0, 1.0),
    partial(_weigh, False),
    lower_is_better=True,
)
MEASURES = [RIGHTLY, WRONGLY]
