"""The steps of an evaluation, in their order."""

from collections.abc import Iterable, Sequence

from assay.data.items import wanted_ids
from assay.data.snapshot import LabelSet, Snapshot
from assay.data.store.database import Database
from assay.judges import AnyJudge, check_criterion, client_of
from assay.judges.jobs.in_study import Tally, judge_study
from assay.progress import log
from assay.rubrics import Rubric
from assay.steps import pairs
from assay.steps.nuggets.drafting import Drafted, draft_nuggets
from assay.steps.pairs import OPPONENTS

FURTHER = ("hallucination", "fluency", "as_passage", "preference", "conflict", "presence")


def evaluate(db: Database, chosen: AnyJudge, also: Sequence[str], opponents: int) -> int:
    """Returns the number of items and topics that failed. A rubric that was judged before is kept up to date."""
    snapshot = Snapshot(db)
    asked = [name for own in also for name in (FURTHER if own == "all" else [own])]
    names = [
        *snapshot.usual_rubrics,
        *(r.name for r in snapshot.rubrics if chosen.name in snapshot.names(r)),
        *asked,
    ]
    adopted(snapshot, names, chosen)
    tallies = judge(db, ["relevance"], chosen)
    snapshot = Snapshot(db)
    # A chat model's nuggets are better than the local drafter's, and were paid for.
    drafted = _draft(
        snapshot,
        snapshot.label_set(snapshot.rubric("relevance")),
        chosen,
        replace_others=bool(client_of(chosen)),
    )
    snapshot.forget()
    tallies += judge(db, [name for name in dict.fromkeys(names) if name != "relevance"], chosen, opponents)
    return sum(tally.failed for tally in tallies) + len(drafted.failed)


def judge(db: Database, rubrics: Iterable[str], chosen: AnyJudge, opponents: int = OPPONENTS) -> list[Tally]:
    snapshot, tallies = Snapshot(db), []
    for rubric in adopted(snapshot, rubrics, chosen):
        if rubric.name == "preference":
            tally = _tournament(snapshot, rubric, chosen, opponents)
        else:
            pairs.prepare(snapshot, rubric, opponents)
            pairs.keep(snapshot)
            tally = judge_study(snapshot, rubric, chosen)
        tallies.append(tally)
        snapshot.forget()
        if tally.items:
            log.info(tally)
    if any(tally.failed for tally in tallies):
        log.warning(
            "`assay status` says why items failed. The same command tries those again, and no others."
        )
    return tallies


def _tournament(snapshot: Snapshot, rubric: Rubric, chosen: AnyJudge, opponents: int) -> Tally:
    """Each round is judged before the next is paired, so that close runs meet. A failure ends it for now."""
    tally = judge_study(snapshot, rubric, chosen)
    for number in range(1, opponents + 1):
        snapshot.forget()
        if not tally.failed and (
            new := pairs.next_round(snapshot, number, snapshot.label_set(rubric, chosen.name))
        ):
            snapshot.pairs += new
            pairs.keep(snapshot)
            snapshot.forget()
            more = judge_study(snapshot, rubric, chosen)
            tally = more._replace(judged=more.judged + tally.judged, kept=more.kept - tally.judged)
    return tally


def adopted(snapshot: Snapshot, names: Iterable[str], chosen: AnyJudge) -> list[Rubric]:
    """The rubrics with these names or files, once it is certain that all of them can be judged."""
    rubrics = [snapshot.rubric(name) for name in names]
    for rubric in rubrics:
        next(wanted_ids(rubric, snapshot), None)
        chosen.settings(rubric)
        if rubric.name == "preference":
            check_criterion(chosen, snapshot.criterion)
    for rubric in rubrics:
        snapshot.adopt(rubric)
    return rubrics


def nuggetize(db: Database, chosen: AnyJudge, *, by: str | None, extend: bool) -> Drafted:
    snapshot = Snapshot(db)
    rubric = snapshot.rubric("relevance")
    snapshot.check_name(by, [rubric])
    labels = snapshot.label_set(rubric, by).labels
    if by is None and any(key not in labels for key in snapshot.items(rubric).judgeable()):
        judge(db, ["relevance"], chosen)
        snapshot = Snapshot(db)
    return _draft(snapshot, snapshot.label_set(rubric, by), chosen, extend=extend)


def _draft(
    snapshot: Snapshot,
    relevance: LabelSet,
    chosen: AnyJudge,
    *,
    extend: bool = False,
    replace_others: bool = True,
) -> Drafted:
    drafted = draft_nuggets(
        snapshot, relevance, client_of(chosen), extend=extend, replace_others=replace_others
    )
    if any(drafted) and snapshot.pool:
        log.info(drafted)
    return drafted
