"""Measures turn labels into scores. Each has one name, the same in Python, commands and reports."""

from assay.data.snapshot import Snapshot
from assay.errors import AssayError
from assay.rubrics import Rubric
from assay.scoring.grid import Measure
from assay.scoring.measures import answers, citations, diagnosis, grades, lexical, nuggets, rating, support
from assay.scoring.measures.custom import custom_measures

NO_VERDICT = "There is no verdict yet, as no measure has labels to go by. `assay eval STUDY` makes them."

_ALL: list[Measure] = [
    *nuggets.MEASURES,
    *support.MEASURES,
    *grades.MEASURES,
    *answers.MEASURES,
    *rating.MEASURES,
    *citations.MEASURES,
    *diagnosis.MEASURES,
    *lexical.MEASURES,
]


def find_measure(name: str, snapshot: Snapshot) -> Measure:
    named = {measure.name: measure for measure in (*_ALL, *custom_measures(snapshot))}
    if measure := named.get(name) or next(
        (m for known, m in named.items() if known.lower() == name.lower()), None
    ):
        return measure
    from assay.scoring.measures.retrieval import retrieval_measure

    if measure := retrieval_measure(name):
        return measure
    raise AssayError(
        f"There is no measure named {name!r}. Choose from {', '.join(named)}, "
        "or a retrieval measure such as nDCG@20, P@10, RR or AP."
    )


def primary_measure(snapshot: Snapshot, rubric: Rubric) -> Measure | None:
    """The one that a rubric's labels are mainly for."""
    if rubric.name == "relevance":
        return find_measure(f"nDCG@{snapshot.depth or 20}", snapshot) if snapshot.rankings else None
    return next((m for m in (*_ALL, *custom_measures(snapshot)) if m.rubric == rubric.name), None)


def default_measures(snapshot: Snapshot, by: str | None = None) -> list[Measure]:
    """Those that the study has the material and the labels for, the primary one first."""
    names = []
    if snapshot.answers and any(topic.references for topic in snapshot.topics.values()):
        names += ["Correct", "Grade", "ExactMatch", "TokenF1"]
    if snapshot.answers and snapshot.nuggets:
        names += ["V_strict", "V", "A_strict", "A", "W_strict", "W", "Pourpre"]
    if any(sentence.citations for answer in snapshot.answers.values() for sentence in answer.sentences):
        names += ["SupportP", "SupportR"]
    if snapshot.answers:
        names += [
            "Hallucination",
            "Fluency",
            "AsPassage",
            "AsPassageRank",
            "Rating",
            "Rating_lc",
            "Disputed",
            "Stale",
        ]
        names += ["Unreliable"] * bool(snapshot.unreliable) + [
            "RetrievalFault",
            "GenerationFault",
            "UnknownFault",
        ]
    names += [measure.name for measure in custom_measures(snapshot)]
    if snapshot.rankings:
        names += [f"nDCG@{snapshot.depth or 20}"] + ([] if snapshot.answers else ["P@10", "RR", "AP"])
    if snapshot.answers:
        names += ["Length"]
    measures = [find_measure(name, snapshot) for name in names]
    measures = [
        m for m in measures if m.rubric is None or snapshot.label_set(snapshot.rubric(m.rubric), by).source
    ]
    deciding = next((measure for measure in measures if measure.rubric), None)
    return sorted(measures, key=lambda measure: measure is not deciding)


def deciding_measure(snapshot: Snapshot, by: str | None = None) -> Measure:
    """What a verdict goes by where no measure is named. Length and word overlap never decide one."""
    snapshot.check_name(by, snapshot.rubrics)
    if measure := next((measure for measure in default_measures(snapshot, by) if measure.rubric), None):
        return measure
    raise AssayError(f"{NO_VERDICT} To go by a measure that needs none, name it with -m.")
