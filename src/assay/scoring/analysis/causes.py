"""Why one run falls behind another on a measure, in words that hold for many topics, and so can be counted."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import compress

from assay.data.formats.track import criteria
from assay.data.snapshot import LabelSet, Snapshot
from assay.data.units import unit_of
from assay.records import ItemId, digest_of
from assay.scoring.grid import Measure
from assay.scoring.measures.expectations import CHECKS, TOOL_F1
from assay.scoring.measures.nuggets import NUGGET_F
from assay.scoring.scores import Scoring


def causes(
    snapshot: Snapshot, scoring: Scoring, ahead: str, behind: str, topics: Iterable[str]
) -> Counter[str]:
    """Count, over the `topics` on which `behind` is worse, the first cause that the deciding measures' labels give."""

    @cache
    def lost_topics(measure: str) -> set[str]:
        grid = scoring.grids[measure]
        theirs, own = grid.head_to_head(grid.runs.index(ahead), grid.runs.index(behind))
        return set(compress(grid.topics, own < theirs))

    def cause(topic: str, measure: Measure) -> str:
        label_set = scoring.label_sets.get(measure.rubric or "")
        if label_set and label_set.rubric == snapshot.relevance:
            return _of_rankings(snapshot, label_set, topic, ahead, behind)
        if measure is TOOL_F1 and topic in lost_topics(measure.name) and (behind, topic) in snapshot.answers:
            return "its calls are further from those expected"
        if (behind, topic) in snapshot.silent:
            return "it gave no answer"
        if measure is CHECKS and topic in lost_topics(measure.name):
            return "it fails a check"
        if not label_set or (ahead, topic) in snapshot.silent:
            return ""
        if label_set is scoring.label_sets.get("assignment"):
            if _lacks_nuggets(snapshot, label_set, topic, ahead, behind):
                return f"it lacks facts that {ahead} has"
            is_longer = len(snapshot.answers[behind, topic].text) > len(snapshot.answers[ahead, topic].text)
            return "it takes more words to say as much" if measure is NUGGET_F and is_longer else ""
        if label_set is scoring.label_sets.get("key_claims"):
            return "it shares fewer claims with the key"
        if label_set is scoring.label_sets.get("support"):
            return "its citations back up less of what it says"
        if label_set is scoring.label_sets.get(criteria.RUBRIC):
            return "it meets less of the weighted rubric, or has more of its faults"
        if unit_of(label_set.rubric).scored_by == "rating":
            return f"{ahead}'s answer was preferred"
        return _of_whole_answers(label_set, topic, ahead, behind)

    found = (
        next(filter(None, (cause(topic, measure) for measure in scoring.deciding)), "") for topic in topics
    )
    return Counter(filter(None, found))


def _of_rankings(snapshot: Snapshot, relevance: LabelSet, topic: str, ahead: str, behind: str) -> str:
    theirs, own = (snapshot.rankings.get((run, topic)) for run in (ahead, behind))
    if not own:
        return "it gave no ranking"
    missed = set(theirs.passages[: snapshot.depth] if theirs else ()) - set(own.passages)
    if any(relevance.values.get(ItemId(topic, passage=name)) for name in missed):
        return f"it misses relevant passages that {ahead} finds"
    return "it ranks the relevant passages lower"


def _lacks_nuggets(snapshot: Snapshot, assignment: LabelSet, topic: str, ahead: str, behind: str) -> bool:
    parts = (digest_of(nugget.text) for nugget in snapshot.nuggets_of(topic))
    labels = ([assignment.values.get(ItemId(topic, run, part)) for run in (ahead, behind)] for part in parts)
    return any(theirs is not None and own is not None and own < theirs for theirs, own in labels)


def _of_whole_answers(label_set: LabelSet, topic: str, ahead: str, behind: str) -> str:
    theirs, own = (label_set.values.get(ItemId(topic, run)) for run in (ahead, behind))
    rubric = label_set.rubric
    if own is None or theirs is None or own == theirs or (own > theirs) != rubric.lower_is_better:
        return ""
    return f'its {rubric.name} label is "{rubric.label_names[own]}"'
