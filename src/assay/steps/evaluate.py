"""The steps of an evaluation, in their order."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from assay.data.snapshot import RELEVANCE, LabelSet, Snapshot
from assay.data.store.database import Database
from assay.data.store.labels import current_sources, find_source, label_state, set_own_judge
from assay.data.store.tables import set_setting
from assay.data.texts import MAX_NUGGETS
from assay.data.units import unit_of
from assay.errors import AssayError
from assay.judges.cascade import chat_judge_of
from assay.judges.jobs.dry_run import Forecast, forecast
from assay.judges.jobs.study_job import Tally, judge_study, ledger_of, version_of
from assay.judges.local.judge import local_rubrics, needs_chat_judge
from assay.judges.protocol import Judge
from assay.progress import log
from assay.records import LEARNED, digest_of
from assay.rubrics import GivenRubric, Rubric, built_in
from assay.scoring.measures import check_measures
from assay.steps import pairs
from assay.steps.learn import keep_learned, stands_in_for
from assay.steps.nuggets.drafting import Drafted, draft_nuggets, dry_run_drafting
from assay.wording import all_of


def evaluate(db: Database, judge: Judge, also: Sequence[GivenRubric], opponents: int) -> int:
    """Returns the number of items and topics that failed."""
    snapshot = Snapshot(db)
    rubrics = adopted(snapshot, _due(snapshot, judge, also), judge, has_deputies=True)
    relevance = snapshot.relevance
    former = _own_judges(snapshot, rubrics)
    tallies, undrafted = [], 0
    if judge.is_general or relevance in rubrics:
        # Nuggets are drafted from relevant passages, and other rubrics need nuggets.
        if relevance in rubrics:
            tallies = judge_rubrics(db, [relevance], judge.judge_for(relevance), opponents, as_own=True)
        snapshot = Snapshot(db)
        undrafted = len(_draft(snapshot, snapshot.label_set(relevance), judge, is_asked_for=False).failed)
        snapshot.clear_cache()
        rubrics += _due_after_drafting(Snapshot(db), judge)
    for deputy, its_rubrics in groupby(
        (rubric for rubric in rubrics if rubric != relevance), judge.judge_for
    ):
        tallies += judge_rubrics(db, its_rubrics, deputy, opponents, as_own=True)
    snapshot = Snapshot(db)
    for rubric in snapshot.rubrics:  # those that were learned from another judge, or from none
        if rubric.name not in (tally.rubric for tally in tallies):
            keep_learned(snapshot, rubric)
    if replaced := sorted(former - _own_judges(snapshot, rubrics)):
        log.warning(
            f"The study's judge is now {judge.name}, in place of {all_of(replaced)}. To try a judge and keep "
            "the study's, use `assay judge`."
        )
    return sum(tally.failed for tally in tallies) + undrafted


def dry_run(db: Database, judge: Judge, also: Sequence[GivenRubric], opponents: int) -> list[Forecast]:
    """Forecast each step of `evaluate` that has work to do. It stores stand-ins, so `db` must be a copy."""
    snapshot = Snapshot(db)
    rubrics = adopted(snapshot, _due(snapshot, judge, also), judge, has_deputies=True)
    relevance, steps, guessed = snapshot.relevance, [], set[str]()
    if judge.is_general or relevance in rubrics:
        labels = snapshot.label_set(relevance)
        if relevance in rubrics:
            steps.append(forecast(snapshot, relevance, judge.judge_for(relevance)))
            labels = _assumed_relevance(snapshot, judge.judge_for(relevance))
        drafting, guessed = dry_run_drafting(snapshot, labels, judge)
        steps.append(drafting)
        snapshot = Snapshot(db)
        rubrics += _due_after_drafting(snapshot, judge)
    stand_ins = {digest_of(nugget.text) for topic in guessed for nugget in snapshot.nuggets_of(topic)}
    for rubric in dict.fromkeys(rubrics):
        if rubric != relevance and not stands_in_for(snapshot, rubric, judge.judge_for(rubric).name):
            pairs.prepare(snapshot, rubric, opponents)
            step = forecast(snapshot, rubric, judge.judge_for(rubric))
            has_rounds = bool(unit_of(rubric).rounds(opponents))
            is_guessed = has_rounds or any(key.part in stand_ins for key in snapshot.items(rubric))
            steps.append(step._replace(is_estimate=step.is_estimate or is_guessed))
    return [step for step in steps if step.items]


def _assumed_relevance(snapshot: Snapshot, judge: Judge) -> LabelSet:
    """Return the labels that drafting would go by, if each passage that is yet to be judged were relevant."""
    rubric = snapshot.relevance
    ledger_of(snapshot, rubric, judge).finish()
    set_own_judge(snapshot.db, rubric.name, judge.name)
    snapshot.clear_cache()
    labels = snapshot.label_set(rubric)
    assumed = dict.fromkeys(snapshot.items(rubric).judgeable(), rubric.values[-1])
    return replace(labels, given=assumed | labels.given, failures={})


def _due_after_drafting(snapshot: Snapshot, judge: Judge) -> list[Rubric]:
    """A key may have turned out to say that its topic cannot be answered. An agent's misses are diagnosed."""
    due = [rubric for rubric in snapshot.default_rubrics if rubric.default == "unanswerable"]
    if snapshot.nuggets and any(answer.steps for answer in snapshot.answers.values()):
        due.append(snapshot.rubric("presence"))
    return due if judge.is_general else []


def _own_judges(snapshot: Snapshot, rubrics: Iterable[Rubric]) -> set[str]:
    return {name.removesuffix(LEARNED) for rubric in rubrics if (name := snapshot.own_judge(rubric))}


def _due(snapshot: Snapshot, judge: Judge, also: Sequence[GivenRubric]) -> Sequence[GivenRubric]:
    """The default rubrics, those that the judge has applied before, and those asked for."""
    applied = [
        rubric for rubric in snapshot.rubrics if judge.judge_for(rubric).name in snapshot.names(rubric)
    ]
    further = sorted(
        (r for r in built_in().values() if r.measures and r.default is not True),
        key=lambda rubric: rubric.order,
    )
    asked = [rubric for given in also for rubric in (further if given == "all" else [given])]
    if judge.is_general:
        return [
            *(
                rubric
                for rubric in snapshot.default_rubrics
                if _can_apply(snapshot, judge.judge_for(rubric), rubric)
            ),
            *applied,
            *asked,
        ]
    # Its labels for one rubric could well pass for another's, and two functions may share a name.
    if certain := [
        *(rubric for rubric in applied if find_source(snapshot.db, version_of(judge, rubric))),
        *asked,
    ]:
        return certain
    usual = (rubric for rubric in snapshot.default_rubrics if rubric.default != "unanswerable")
    likely = applied or [rubric for rubric in usual if snapshot.items(rubric).judgeable()]
    if len(likely) != 1:
        names = all_of([rubric.name for rubric in likely] or ["any"])
        raise AssayError(
            f"{judge.name} is not told the rubric, and could be meant for {names}. "
            "Name its rubric with --also (in Python, `also=`), or give it a parameter named `rubric`."
        )
    return likely


def _can_apply(snapshot: Snapshot, judge: Judge, rubric: Rubric) -> bool:
    """A default rubric that is beyond the local judge must not keep it from the others."""
    is_for_chat = needs_chat_judge(rubric.name)
    if is_for_chat and not snapshot.items(rubric).judgeable():
        return False
    try:
        judge.settings(rubric)
    except AssayError as error:
        if rubric.name in local_rubrics():
            raise
        if not (
            _is_all_labelled(snapshot, rubric) if is_for_chat else stands_in_for(snapshot, rubric, judge.name)
        ):
            log.warning(f"{rubric.name} is not brought up to date. {error}")
        return False
    return True


def _is_all_labelled(snapshot: Snapshot, rubric: Rubric) -> bool:
    return snapshot.label_set(rubric).given.keys() >= set(snapshot.items(rubric).judgeable())


def judge_rubrics(
    db: Database, given: Iterable[GivenRubric], judge: Judge, opponents: int, *, as_own: bool = False
) -> list[Tally]:
    """Apply the judge to each rubric. It becomes the study's own `as_own`, or where the rubric has none yet."""
    snapshot, tallies = Snapshot(db), []
    for rubric in adopted(snapshot, given, judge):
        if not stands_in_for(snapshot, rubric, judge.name):
            if not _has_judge(snapshot, rubric):  # before a cascade's first stage can take the place
                set_own_judge(db, rubric.name, judge.name)
            tallies.append(tally := _in_rounds(snapshot, rubric, judge, opponents))
            if as_own and (tally.judged or tally.kept or not tally.failed):
                set_own_judge(db, rubric.name, judge.name)
            snapshot.clear_cache()
            if tally.items:
                log.info(tally)
        keep_learned(snapshot, rubric)
        snapshot.clear_cache()
        if rubric.name in RELEVANCE.values() and rubric != snapshot.relevance:
            log.warning(
                f"Retrieval measures and qrels go by {snapshot.relevance.name}. For them to go by {rubric.name}, "
                f"run `assay add STUDY --relevance-scale {rubric.values[-1]}`."
            )
    if any(tally.failed for tally in tallies):
        log.warning(
            "`assay status` says why items failed. The same command tries those again, and no others."
        )
    return tallies


def _has_judge(snapshot: Snapshot, rubric: Rubric) -> bool:
    """Return whether a model has labelled any of the rubric's items. One that only failed has not."""
    sources = current_sources(snapshot.db, rubric.name)
    return any(label_state(snapshot.db, [id])[0] for id, source in sources.items() if source.is_model)


def _in_rounds(snapshot: Snapshot, rubric: Rubric, judge: Judge, opponents: int) -> Tally:
    """Each round of pairs is judged before the next is chosen, so that close runs meet. A failure ends it for now."""
    tally = judge_study(snapshot, rubric, judge)
    for round in unit_of(rubric).rounds(opponents):
        snapshot.clear_cache()
        if not tally.failed and pairs.pair(snapshot, rubric, round, snapshot.label_set(rubric, judge.name)):
            pairs.keep(snapshot)
            more = judge_study(snapshot, rubric, judge)
            tally = more._replace(judged=more.judged + tally.judged, kept=more.kept - tally.judged)
    return tally


def adopted(
    snapshot: Snapshot,
    given: Iterable[GivenRubric],
    judge: Judge | None = None,
    *,
    has_deputies: bool = False,
) -> list[Rubric]:
    """The rubrics, kept in the study once it is certain that all of them can be judged and scored."""
    rubrics = {rubric.name: rubric for rubric in map(snapshot.rubric, given)}.values()
    with snapshot.db.transaction():
        for rubric in rubrics:
            check_measures(snapshot, rubric)
            its_judge = judge.judge_for(rubric) if judge and has_deputies else judge
            if its_judge and not stands_in_for(snapshot, rubric, its_judge.name):
                its_judge.settings(rubric)
                its_judge.check_criterion(rubric, snapshot.criterion)
            snapshot.add_rubric(rubric)
    return list(rubrics)


def nuggetize(db: Database, judge: Judge, *, by: str | None, extend: bool, most: int | None) -> Drafted:
    if most is not None:
        if not (chat_judge_of(judge) and 1 <= most <= MAX_NUGGETS):
            raise AssayError(
                f"--most takes a number from 1 to {MAX_NUGGETS}, and needs --judge openai:MODEL."
            )
        set_setting(db, "most_nuggets", most)
    snapshot = Snapshot(db)
    rubric = snapshot.relevance
    snapshot.check_name(by, [rubric])
    labels = snapshot.label_set(rubric, by).labels
    if by is None and any(key not in labels for key in snapshot.items(rubric).judgeable()):
        judge_rubrics(db, [rubric], judge.judge_for(rubric), opponents=0)
        snapshot, by = Snapshot(db), judge.judge_for(rubric).name
    return _draft(snapshot, snapshot.label_set(rubric, by), judge, extend=extend, is_asked_for=True)


def _draft(
    snapshot: Snapshot, relevance: LabelSet, judge: Judge, *, is_asked_for: bool, extend: bool = False
) -> Drafted:
    drafted = draft_nuggets(snapshot, relevance, judge, extend=extend, is_asked_for=is_asked_for)
    if any(drafted) and (snapshot.pool or drafted.drafted):
        log.info(drafted)
    return drafted
