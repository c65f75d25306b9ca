"""Run the steps of an evaluation in order, or forecast what they would cost."""

from collections.abc import Iterable, Iterator, Sequence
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
from assay.steps.learn import is_learned_only, refresh_learned
from assay.steps.nuggets.drafting import Drafted, draft_nuggets, forecast_drafting
from assay.wording import all_of, argument, call

_Stage = tuple[Judge, list[Rubric]]


def _stages(db: Database, judge: Judge, also: Sequence[GivenRubric]) -> Iterator[_Stage | None]:
    """Yield each judge with the rubrics that it is to apply, and None at the point where nuggets are to be drafted.

    Nuggets come from relevant passages, and other rubrics need nuggets, so finish each stage before taking the next.
    """
    snapshot = Snapshot(db)
    relevance, rubrics = snapshot.relevance, _due_rubrics(snapshot, judge, also)
    rubrics = add_rubrics(snapshot, rubrics, judge, may_delegate=True)
    del snapshot  # it holds the study's texts
    if relevance in rubrics:
        yield judge.judge_for(relevance), [relevance]
    if relevance in rubrics or judge.is_general:
        yield None
    if judge.is_general:
        rubrics += _due_after_drafting(Snapshot(db))
    others = dict.fromkeys(rubric for rubric in rubrics if rubric != relevance)
    yield from ((delegate, list(group)) for delegate, group in groupby(others, judge.judge_for))


def evaluate(db: Database, judge: Judge, also: Sequence[GivenRubric], opponents: int) -> int:
    """Judge and draft everything that is missing, and return the number of items and topics that failed."""
    tallies, undrafted, applied, former_judges = [], 0, [], set()
    for stage in _stages(db, judge, also):
        snapshot = Snapshot(db)
        if stage is None:
            undrafted = len(draft_nuggets(snapshot, snapshot.label_set(snapshot.relevance), judge).failed)
            snapshot.clear_cache()
            continue
        delegate, rubrics = stage
        former_judges |= own_judges(snapshot, rubrics)
        applied += rubrics
        tallies += judge_rubrics(db, rubrics, delegate, opponents, as_own=True)
    snapshot = Snapshot(db)
    for rubric in snapshot.rubrics:  # a rubric that was not judged just now may have been learned too
        if all(tally.rubric != rubric.name for tally in tallies):
            refresh_learned(snapshot, rubric)
    if replaced := sorted(former_judges - own_judges(snapshot, applied)):
        log.warning(
            f"The study's judge is now {judge.name}, in place of {all_of(replaced)}. "
            f"To try a judge without replacing the study's, use {call('judge')}."
        )
    return sum(tally.failed for tally in tallies) + undrafted


def dry_run(db: Database, judge: Judge, also: Sequence[GivenRubric], opponents: int) -> list[Forecast]:
    """Forecast each step of `evaluate` that has work to do. It stores placeholders, so `db` must be a copy."""
    steps, placeholders, relevance = [], set[str](), None
    for stage in _stages(db, judge, also):
        snapshot = Snapshot(db)
        if stage is None:
            relevance = relevance or snapshot.label_set(snapshot.relevance)
            drafting, guessed = forecast_drafting(snapshot, relevance, judge)
            steps.append(drafting)
            snapshot = Snapshot(db)
            placeholders = {digest_of(n.text) for topic in guessed for n in snapshot.nuggets_of(topic)}
            continue
        delegate, rubrics = stage
        for rubric in (rubric for rubric in rubrics if not is_learned_only(snapshot, rubric, delegate.name)):
            pairs.choose_all(snapshot, rubric, opponents)
            step = forecast(snapshot, rubric, delegate)
            has_placeholders = any(key.part in placeholders for key in snapshot.items(rubric))
            is_guess = has_placeholders or unit_of(rubric).rounds(opponents)
            steps.append(step._replace(is_estimate=True) if is_guess else step)
            if rubric == snapshot.relevance:
                relevance = _assumed_relevance(snapshot, delegate)
    return [step for step in steps if step.items]


def _assumed_relevance(snapshot: Snapshot, judge: Judge) -> LabelSet:
    """Return the relevance labels that drafting would use if every unjudged passage turned out to be relevant."""
    rubric = snapshot.relevance
    ledger_of(snapshot, rubric, judge).finish()
    set_own_judge(snapshot.db, rubric.name, judge.name)
    snapshot.clear_cache()
    labels = snapshot.label_set(rubric)
    assumed = dict.fromkeys(snapshot.items(rubric).judgeable(), rubric.values[-1])
    return replace(labels, given=assumed | labels.given, failures={})


def own_judges(snapshot: Snapshot, rubrics: Iterable[Rubric]) -> set[str]:
    return {name.removesuffix(LEARNED) for name in map(snapshot.own_judge, rubrics) if name}


def _due_rubrics(snapshot: Snapshot, judge: Judge, also: Sequence[GivenRubric]) -> Sequence[GivenRubric]:
    """Return the default rubrics, those that the judge has applied before, and those that were asked for."""
    applied = [r for r in snapshot.rubrics if judge.judge_for(r).name in snapshot.names(r)]
    in_order = sorted(built_in().values(), key=lambda rubric: rubric.order)
    optional = [rubric for rubric in in_order if rubric.measures and rubric.default is not True]
    asked = [rubric for given in also for rubric in (optional if given == "all" else [given])]
    if judge.is_general:
        defaults = [r for r in snapshot.default_rubrics if _can_apply(snapshot, judge.judge_for(r), r)]
        return [*defaults, *applied, *asked]
    # A function's labels for one rubric could pass for another's, and two functions may share a name.
    certain = [rubric for rubric in applied if find_source(snapshot.db, version_of(judge, rubric))]
    if certain or asked:
        return [*certain, *asked]
    usual = (rubric for rubric in snapshot.default_rubrics if rubric.default != "unanswerable")
    likely = applied or [rubric for rubric in usual if snapshot.items(rubric).judgeable()]
    if len(likely) != 1:
        raise unknown_rubric_error(judge, likely, argument("also"))
    return likely


def unknown_rubric_error(judge: Judge, candidates: Iterable[Rubric], option: str) -> AssayError:
    names = all_of([rubric.name for rubric in candidates] or ["any"])
    return AssayError(
        f"{judge.name} is not told the rubric, and could be meant for {names}. "
        f"Name its rubric with {option}, or give the function a parameter named `rubric`."
    )


def _due_after_drafting(snapshot: Snapshot) -> list[Rubric]:
    """Return the rubrics for topics that drafting found unanswerable, and `presence` to explain an agent's misses."""
    due = [rubric for rubric in snapshot.default_rubrics if rubric.default == "unanswerable"]
    if snapshot.nuggets and any(answer.steps for answer in snapshot.answers.values()):
        due.append(snapshot.rubric("presence"))
    return due


def _can_apply(snapshot: Snapshot, judge: Judge, rubric: Rubric) -> bool:
    """Return False, and warn, for a default rubric that the local judge lacks, so that the others are still judged."""
    is_for_chat = needs_chat_judge(rubric.name)
    if is_for_chat and not snapshot.items(rubric).judgeable():
        return False
    try:
        judge.settings(rubric)
    except AssayError as error:
        if rubric.name in local_rubrics():
            raise
        is_labelled = is_for_chat and snapshot.label_set(rubric).given.keys() >= set(
            snapshot.items(rubric).judgeable()
        )
        if not (is_labelled if is_for_chat else is_learned_only(snapshot, rubric, judge.name)):
            log.warning(f"{rubric.name} was not brought up to date. {error}")
        return False
    return True


def judge_rubrics(
    db: Database, given: Iterable[GivenRubric], judge: Judge, opponents: int, *, as_own: bool = False
) -> list[Tally]:
    """Apply a judge to each rubric. It becomes the study's own judge with `as_own`, or if the rubric has none yet."""
    snapshot, tallies = Snapshot(db), []
    for rubric in add_rubrics(snapshot, given, judge):
        if not is_learned_only(snapshot, rubric, judge.name):
            models = [id for id, source in current_sources(db, rubric.name).items() if source.is_model]
            # This comes first, or a cascade's first stage would become the study's judge.
            if not any(label_state(db, [id])[0] for id in models):
                set_own_judge(db, rubric.name, judge.name)
            tally = _judge_in_rounds(snapshot, rubric, judge, opponents)
            tallies.append(tally)
            if as_own and (tally.judged or tally.kept or not tally.failed):
                set_own_judge(db, rubric.name, judge.name)
            snapshot.clear_cache()
            if tally.items:
                log.info(tally)
        refresh_learned(snapshot, rubric)
        snapshot.clear_cache()
        if rubric.name in RELEVANCE.values() and rubric != snapshot.relevance:
            remedy = f"To use {rubric.name}, run {call('add', relevance_scale=rubric.values[-1])}."
            log.warning(f"Retrieval measures and qrels use the {snapshot.relevance.name} labels. {remedy}")
    if any(tally.failed for tally in tallies):
        log.warning(f"{call('status')} shows why items failed. Judging again retries only those.")
    return tallies


def _judge_in_rounds(snapshot: Snapshot, rubric: Rubric, judge: Judge, opponents: int) -> Tally:
    """Judge each round of pairs before choosing the next, so that close runs meet. A failure stops further rounds."""
    tally = judge_study(snapshot, rubric, judge)
    for round in unit_of(rubric).rounds(opponents):
        snapshot.clear_cache()
        if not tally.failed and pairs.choose_round(
            snapshot, rubric, round, snapshot.label_set(rubric, judge.name)
        ):
            pairs.store(snapshot)
            more = judge_study(snapshot, rubric, judge)
            tally = more._replace(judged=more.judged + tally.judged, kept=more.kept - tally.judged)
    return tally


def add_rubrics(
    snapshot: Snapshot, given: Iterable[GivenRubric], judge: Judge | None = None, may_delegate: bool = False
) -> list[Rubric]:
    """Load rubrics and add them to the study. None is added unless all of them can be judged and scored."""
    rubrics = list({rubric.name: rubric for rubric in map(snapshot.rubric, given)}.values())
    with snapshot.db.transaction():
        for rubric in rubrics:
            check_measures(snapshot, rubric)
            its_judge = judge.judge_for(rubric) if judge and may_delegate else judge
            if its_judge and not is_learned_only(snapshot, rubric, its_judge.name):
                its_judge.settings(rubric)
                its_judge.check_criterion(rubric, snapshot.criterion)
            snapshot.add_rubric(rubric)
    return rubrics


def nuggetize(db: Database, judge: Judge, *, by: str | None, extend: bool, most: int | None) -> Drafted:
    """Draft nuggets on request. Unless `by` names the relevance labels to use, unjudged passages are judged first."""
    if most is not None:
        if not (chat_judge_of(judge) and 1 <= most <= MAX_NUGGETS):
            chat = argument("judge", "openai:MODEL")
            raise AssayError(f"{argument('most')} takes a number from 1 to {MAX_NUGGETS}, and needs {chat}.")
        set_setting(db, "most_nuggets", most)
    snapshot = Snapshot(db)
    rubric = snapshot.relevance
    snapshot.check_name(by, [rubric])
    labels = snapshot.label_set(rubric, by).labels
    if by is None and any(key not in labels for key in snapshot.items(rubric).judgeable()):
        judge_rubrics(db, [rubric], judge.judge_for(rubric), opponents=0)
        snapshot, by = Snapshot(db), judge.judge_for(rubric).name
    return draft_nuggets(snapshot, snapshot.label_set(rubric, by), judge, extend=extend, is_requested=True)
