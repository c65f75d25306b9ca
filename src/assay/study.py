"""`Study`: all that assay does with a study, for Python and for the command line alike."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from os import PathLike as OsPath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from assay.data.exporting import export_lines
from assay.data.formats import Export
from assay.data.formats.benchmark import read_errata, read_targets
from assay.data.formats.files import PathLike, files_in, is_study, listed_in, write_file
from assay.data.formats.inputs import Kind
from assay.data.formats.published import errata_file, topics_file
from assay.data.importing import Added, Intake
from assay.data.snapshot import Snapshot
from assay.data.store.database import Database
from assay.data.store.queues import samples
from assay.data.store.texts import set_setting
from assay.errors import AssayError
from assay.judges import check_criterion, find_judge
from assay.judges.chat import ChatJudge
from assay.judges.jobs.batch_files import read_batch, write_batch
from assay.judges.jobs.dry_run import Forecast, forecast
from assay.judges.jobs.in_study import Tally
from assay.judges.jobs.lock import only_job
from assay.models.workers import cluster
from assay.report.agreement import Agreement
from assay.report.audit import Audit
from assay.report.comparison import Comparison
from assay.report.leaderboard import Leaderboard
from assay.report.medals import Medals
from assay.report.overview import overview
from assay.report.plan_and_gate import Gate, Plan
from assay.report.results import Result
from assay.report.selection import Selection
from assay.report.status import Status
from assay.report.wins import Wins
from assay.scoring.analysis.comparison import compare
from assay.scoring.analysis.gate import findings
from assay.scoring.analysis.gate_rules import Limits, Topics, gate_rules
from assay.scoring.analysis.plan import needs
from assay.scoring.analysis.sample import Focus, Sample, draw_sample
from assay.scoring.analysis.sheets import write_sheet
from assay.scoring.grid import Measure
from assay.scoring.measures import deciding_measure, find_measure
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.scores import score_study
from assay.settings import Settings, load_settings
from assay.steps import evaluate, pairs
from assay.steps.answer import find_system
from assay.steps.answer.answering import Answered, Asking, answer_study
from assay.steps.assess.queues import marked_queues
from assay.steps.assess.service import Desk
from assay.steps.benchmark.selection import Criteria, select
from assay.steps.nuggets.drafting import Drafted
from assay.steps.search.corpus import pull
from assay.steps.search.search import Searched, search

Paths = PathLike | Iterable[PathLike]
Names = str | Sequence[str]


@dataclass(frozen=True, repr=False)
class Evaluation:
    leaderboard: Leaderboard
    failed: int  # items and topics that the judge failed on; running again retries them
    medals: Medals | None = None  # where topics have keys
    report: Path | None = None  # if one was asked for

    @property
    def results(self) -> list[Result]:
        return [self.medals, self.leaderboard] if self.medals else [self.leaderboard]

    def to_pandas(self) -> Any:
        return self.leaderboard.to_pandas()

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.results))

    def _repr_html_(self) -> str:
        return "".join(result._repr_html_() for result in self.results)


class Study:
    """One SQLite file, which the first `add` creates. Bad input or usage raises `AssayError`.

    Each call opens the file and closes it again, so there is nothing to close, and threads may share a Study.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def add(
        self,
        *,
        topics: Paths = (),
        passages: Paths = (),
        answers: Paths = (),
        rankings: Paths = (),
        nuggets: Paths = (),
        labels: Paths = (),
        by: str | None = None,
        model: bool = False,
        post_edited: bool = False,
        depth: int | None = None,
        domain: str | None = None,
        errata: PathLike | Literal[False] | None = None,
        targets: PathLike | None = None,
        unreliable: PathLike | None = None,
        corpus: Paths = (),
        ray: str | None = None,
    ) -> Added:
        """Add files or folders: all of them or, on bad input, nothing.

        `by` made the labels and nuggets: a person judging blind, unless `model` or `post_edited`.
        `depth` is how far down each ranking is pooled from now on. `domain` is the field of all topics.
        `errata` corrects keys from now on; False goes back to the keys as published. `targets` is for `audit`.
        `unreliable` lists sources, one on each line: passages' or documents' ids, sites or addresses.
        `corpus` is shards that stay outside the study; from now on, pooled passages are copied in from them.
        """
        if depth is not None and depth < 0:
            raise AssayError(f"The depth is {depth}. Give 0 or more.")
        given: dict[Kind, Paths] = {  # each kind may lean on those before it
            "topics": map(topics_file, _paths(topics)),
            "passages": passages,
            "rankings": rankings,
            "answers": answers,
            "nuggets": nuggets,
            "labels": labels,
        }
        inputs = {kind: _paths(paths) for kind, paths in given.items()}
        with closing(Database(self.path if self.path.exists() else None)) as db:
            intake = Intake(Snapshot(db), inputs, by, model=model, post_edited=post_edited, domain=domain)
        settings: dict[str, object] = {
            "depth": depth,
            "corpus": [str(shard.resolve()) for shard in files_in(_paths(corpus))] or None,
            "unreliable": unreliable and listed_in(Path(unreliable)),
            "targets": targets and read_targets(Path(targets)),
            "errata": ("", []) if errata is False else None,
        }
        if errata:
            settings["errata"] = errata_file(errata).name, read_errata(errata_file(errata), intake.topic_ids)
        with (
            self._open(create=any(inputs.values()) or bool(settings["corpus"])) as db,
            cluster(ray),
            db.transaction(),
        ):
            for name, value in settings.items():
                if value is not None:
                    set_setting(db, name, value)
            added = intake.store(db)
            added["passages"] += pull(Snapshot(db))
            return added

    def search(
        self,
        run: str,
        *,
        top: int = 100,
        rerank: int = 0,
        fuse: Names = (),
        index: PathLike | None = None,
        ray: str | None = None,
    ) -> Searched:
        """Store a run of the `top` passages by BM25, or by fusing the runs in `fuse`; `rerank` that many of them."""
        folder = Path(index) if index else self.path.with_name(f"{self.path.name}.index")
        with self._working(load_settings(ray=ray)) as db:
            return search(Snapshot(db), run, top=top, rerank=rerank, fuse=_listed(fuse), index=folder)

    def select(
        self,
        count: int = 50,
        *,
        closed_book: str | None = None,
        easy: float = 0.5,
        keep: Names = (),
        drop: Names = (),
        kinds: Mapping[str, str] | None = None,
    ) -> Selection:
        """Choose `count` hard topics, balanced over four kinds. `keep`, `drop` and `kinds` overrule it."""
        with self._reading() as snapshot:
            criteria = Criteria(count, closed_book, easy, _listed(keep), _listed(drop), kinds or {})
            return Selection(select(snapshot, criteria), snapshot.published)

    def evaluate(
        self,
        judge: str | None = None,
        *,
        also: Names = (),
        all_citations: bool = False,
        criterion: str | None = None,
        report: PathLike | bool = False,
        title: str | None = None,
        mask_names: bool = False,
        **settings: Any,
    ) -> Evaluation:
        """Judge all that is missing, drafting nuggets on the way, and rank the runs.

        Here and below, `judge` is by default that of assay.toml, or "local"; `settings` are those of assay.toml.
        `also` names further rubrics, or "all". `criterion` is what preference goes by from now on.
        `report` is a file to write the report to, or True for its usual place; that saves scoring twice.
        """
        from assay.report.page import report_path, write_report

        chosen = find_judge(loaded := load_settings(judge=judge, **settings))
        path = report_path(self.path, None if report is True else report) if report else None
        with self._working(loaded, all_citations, criterion) as db:
            failed = evaluate.evaluate(db, chosen, _listed(also), loaded.opponents)
        with self._reading() as snapshot:
            scoring = score_study(snapshot)
            medals = Medals(snapshot, scoring) if "grade" in scoring.judges else None
            if path:
                write_report(snapshot, scoring, path, title or self.path.stem, mask_names)
            return Evaluation(Leaderboard(scoring), failed, medals, path)

    def judge(
        self,
        rubrics: Names,
        judge: str | None = None,
        *,
        all_citations: bool = False,
        criterion: str | None = None,
        **settings: Any,
    ) -> list[Tally]:
        """Label the items that `judge` has not labelled yet. It is safe to stop, and to run again.

        A rubric is a name or a .toml file. With `all_citations`, the study judges every citation from now on,
        not only each sentence's first.
        """
        chosen = find_judge(loaded := load_settings(judge=judge, **settings))
        with self._working(loaded, all_citations, criterion) as db:
            return evaluate.judge(db, _listed(rubrics), chosen, loaded.opponents)

    def dry_run(
        self,
        rubrics: Names,
        judge: str | None = None,
        *,
        all_citations: bool = False,
        criterion: str | None = None,
        **settings: Any,
    ) -> list[Forecast]:
        """What `judge` would do and cost. It makes no call and changes nothing."""
        chosen = find_judge(loaded := load_settings(judge=judge, **settings))
        with self._reading() as snapshot:
            snapshot.all_citations |= all_citations
            snapshot.criterion = snapshot.criterion if criterion is None else criterion.strip()
            for name in _listed(rubrics):
                pairs.prepare(snapshot, snapshot.rubric(name), loaded.opponents)
            return [forecast(snapshot, snapshot.rubric(name), chosen) for name in _listed(rubrics)]

    def write_batch(
        self,
        rubrics: Names,
        path: PathLike,
        judge: str | None = None,
        *,
        all_citations: bool = False,
        criterion: str | None = None,
        **settings: Any,
    ) -> dict[Path, int]:
        """Write the pending requests in OpenAI's batch format. Returns the number in each file."""
        chosen = find_judge(loaded := load_settings(judge=judge, **settings))
        if not isinstance(chosen, ChatJudge):
            raise AssayError("Batch files are for a chat judge. Give --judge openai:MODEL.")
        with self._working(loaded, all_citations, criterion) as db:
            applied = evaluate.adopted(snapshot := Snapshot(db), _listed(rubrics), chosen)
            for rubric in applied:
                pairs.prepare(snapshot, rubric, loaded.opponents)
            pairs.keep(snapshot)
            return write_batch(snapshot, applied, chosen, Path(path))

    def read_batch(self, paths: Paths, **settings: Any) -> list[Tally]:
        """Store the results of a batch, under the judge that its requests were written for."""
        with self._working(loaded := load_settings(**settings)) as db:
            return read_batch(Snapshot(db), files_in(_paths(paths)), loaded)

    def nuggetize(
        self, judge: str | None = None, *, by: str | None = None, extend: bool = False, **settings: Any
    ) -> Drafted:
        """Draft nuggets from the passages that `by` judged relevant. A user's own list is never replaced.

        Without `by`, `judge` first judges relevance if no source has labelled the whole pool.
        With `extend`, each topic's newest list is kept, and what it leaves out is added.
        """
        chosen = find_judge(loaded := load_settings(judge=judge, **settings))
        with self._working(loaded) as db:
            return evaluate.nuggetize(db, chosen, by=by, extend=extend)

    def answer(
        self,
        system: str | Callable[..., object] = "extractive",
        *,
        run: str | None = None,
        ranking: str | None = None,
        top: int = 5,
        attribute: bool = False,
        max_tokens: int | None = None,
        max_open_tokens: int | None = None,
        **settings: Any,
    ) -> Answered:
        """Put each topic that the run lacks to a system: a function, or a name such as "hf:MODEL".

        With `ranking`, it is given that run's `top` passages to cite. With `attribute`, it is asked for no
        markers, and an uncited sentence cites the passage that is most like it.
        """
        loaded = load_settings(**settings)
        chosen = find_system(system, loaded)
        with self._working(loaded) as db:
            asking = Asking(loaded.prompts, max_tokens, max_open_tokens, ranking, top, attribute)
            return answer_study(Snapshot(db), chosen, run or chosen.name, asking)

    def audit(self, targets: PathLike | None = None) -> Audit:
        """The balance of the topics' facets, and faults in questions and keys. By default, the study's targets."""
        with self._reading() as snapshot:
            return Audit(snapshot, read_targets(Path(targets)) if targets else snapshot.targets)

    def medals(
        self, facets: Names = (), *, by: str | None = None, override: bool = False, corrected: bool = False
    ) -> Medals:
        """The runs by their counts of each grade, on all topics and for each value of `facets`.

        `by`, `override` and `corrected` are as in `score`. Corrected counts are estimates, and so not whole.
        """
        with self._reading() as snapshot:
            snapshot.check_name(by, [snapshot.rubric("grade")])
            scoring = score_study(snapshot, ["Correct"], by=by, override=override, corrected=corrected)
            return Medals(snapshot, scoring, _listed(facets))

    def score(
        self,
        measures: Names = (),
        *,
        by: str | None = None,
        per_topic: bool = False,
        override: bool = False,
        corrected: bool = False,
        these_topics: bool = False,
    ) -> Leaderboard:
        """The runs' scores; by default on every measure that the study has labels for.

        `by` names a judge, an assessor, or "people". `override` puts people's labels in the place of the model's.
        `corrected` estimates people's scores from a sample. With `these_topics`, intervals are for exactly these.
        """
        with self._reading() as snapshot:
            scoring = score_study(snapshot, _listed(measures), by=by, override=override, corrected=corrected)
            return Leaderboard(scoring, per_topic=per_topic, these_topics=these_topics)

    def sample(
        self,
        rubric: str,
        budget: int | None = None,
        *,
        minutes: float | None = None,
        pace: float = 30,
        measures: Names = (),
        runs: Names = (),
        by: str | None = None,
        seed: int = 0,
        output: PathLike | None = None,
    ) -> Sample:
        """Draw items for people to label: `budget` of them, or enough for `minutes` at `pace` seconds each.

        They go into a queue, and into the blind sheet `output` if that is given. Each call is a further round.
        """
        if (budget is None) == (minutes is None) or not 0 < pace * (minutes or 1) < math.inf:
            raise AssayError("Give either --budget, or --minutes and a --pace above 0.")
        count = int((minutes or 0) * 60 / pace) if budget is None else budget
        with self._open() as db, db.transaction():
            snapshot = Snapshot(db)
            snapshot.adopt(applied := snapshot.rubric(rubric))
            pairs.provide(snapshot, applied)
            focus = Focus(_listed(measures), _listed(runs), by)
            return draw_sample(snapshot, applied, count, focus, seed, Path(output) if output else None)

    def sheet(self, rubric: str, path: PathLike, *, marked: bool = False, by: str | None = None) -> int:
        """Write a blind sheet of the drawn items that have no label yet. Returns how many there are.

        With `marked`, it is instead of those that the model `by` marked for an expert.
        """
        with self._open() as db, db.transaction(writes=marked):
            applied = (snapshot := Snapshot(db)).rubric(rubric)
            queues = marked_queues(snapshot, applied, by) if marked else list(samples(db, applied.name))
            return write_sheet(snapshot, applied, queues, Path(path))

    def compare(
        self,
        measure: str | None = None,
        *,
        pairs: Sequence[tuple[str, str]] = (),
        by: str | None = None,
        corrected: bool = False,
        these_topics: bool = False,
        fdr: bool = False,
        seed: int = 0,
    ) -> Comparison:
        """Test which runs differ on a measure: all pairs, or those named.

        The chance of any false verdict is 5%. With `fdr`, up to 5% of the verdicts may be false, and more are found.
        """
        with self._reading() as snapshot:
            name = _one_measure(snapshot, measure, by).name
            scoring = score_study(snapshot, [name], by=by, corrected=corrected)
            compared = compare(scoring.grids[name], pairs, these_topics=these_topics, fdr=fdr, seed=seed)
            return Comparison(compared, Leaderboard(scoring).attribution() + scoring.notes)

    def agree(self, rubrics: Names = (), *, by: Names = ()) -> Agreement:
        """Hold each two judges against each other; by default all, under every rubric."""
        with self._reading() as snapshot:
            chosen = [snapshot.rubric(name) for name in _listed(rubrics)] or snapshot.rubrics
            for name in _listed(by):
                snapshot.check_name(name, chosen)
            if not (agreement := Agreement(snapshot, chosen, _listed(by))).pairs:
                raise AssayError(
                    "No two judges have labelled the same item. Judge with another, or label a sample."
                )
            return agreement

    def plan(
        self,
        measure: str | None = None,
        *,
        pair: tuple[str, str] | None = None,
        width: float | None = None,
        runs: Names = (),
        by: str | None = None,
        corrected: bool | None = None,
    ) -> Plan:
        """About how many more labels or topics would separate a `pair` of runs, or bring intervals to a `width`.

        By default it is for the corrected scores, once a sample has been drawn.
        """
        with self._reading() as snapshot:
            chosen = _one_measure(snapshot, measure, by)
            if corrected is None:
                corrected = isinstance(chosen, LinearMeasure) and bool(samples(snapshot.db, chosen.rubric))
            grid = score_study(snapshot, [chosen.name], by=by, corrected=corrected).grids[chosen.name]
            return Plan(needs(grid, _listed(runs), width, pair), corrected)

    def gate(
        self,
        run: str,
        measures: Names = (),
        *,
        baseline: str | None = None,
        max_drop: Limits = None,
        floor: Limits = None,
        must_pass: Topics = (),
        by: str | None = None,
        corrected: bool = False,
        allow_missing_text: bool = False,
    ) -> Gate:
        """Whether `run` may go ahead. It may not if a label is missing, or an answer that `baseline` has.

        It must not be significantly worse than `baseline`; or, with `max_drop`, a larger fall must be ruled out.
        `max_drop` and `floor` are a number, or numbers by measure: `floor={"Correct": 0.8, "Hallucination": 0.1}`.
        `must_pass` lists topics, by id or question, that must get the best score; or maps them to one to reach.
        """
        with self._reading() as snapshot:
            rules = gate_rules(
                snapshot,
                run,
                _listed(measures),
                baseline=baseline,
                max_drop=max_drop,
                floor=floor,
                must_pass=must_pass,
                by=by,
                allow_missing_text=allow_missing_text,
            )
            scoring = score_study(snapshot, rules.all_measures, by=by, corrected=corrected)
            return Gate(run, findings(snapshot, scoring, rules), Leaderboard(scoring).attribution())

    def wins(self, *, by: str | None = None) -> Wins:
        """The win matrix of the preferences, the best-rated run first."""
        with self._reading() as snapshot:
            scoring = score_study(snapshot, ["Rating"], by=by)
            return Wins(scoring.label_sets["preference"], Leaderboard(scoring).runs)

    def status(self) -> Status:
        with self._reading() as snapshot:
            return Status(snapshot)

    def report(
        self,
        path: PathLike | None = None,
        measures: Names = (),
        *,
        by: str | None = None,
        title: str | None = None,
        mask_names: bool = False,
        corrected: bool = False,
    ) -> Path:
        """Write the HTML report; by default beside the study, under its name.

        `mask_names` hides the user names in conversations that a system invented, which may be real people's.
        """
        from assay.report.page import report_path, write_report

        target = report_path(self.path, path)
        with self._reading() as snapshot:
            scoring = score_study(snapshot, _listed(measures), by=by, corrected=corrected)
            return write_report(snapshot, scoring, target, title or self.path.stem, mask_names)

    def report_html(self) -> str:
        """The default report as text. That of a large study lacks its topics' evidence."""
        from assay.report.page import report_html

        with self._reading() as snapshot:
            return report_html(snapshot, score_study(snapshot), self.path.stem, False, None)

    def desk(self) -> Desk:
        """What the assessors' app does: queues, labels, rulings, nugget editing and question writing."""
        with self._open():
            return Desk(self.path, overview)

    def export(
        self,
        what: Export,
        path: PathLike | None = None,
        *,
        by: str | None = None,
        runs: Names = (),
        year: int = 2024,
    ) -> str:
        """Part of the study in the track's format, which is also written to `path` if that is given."""
        with self._reading() as snapshot:
            lines = export_lines(snapshot, what, by=by, runs=_listed(runs), year=year)
        if path is not None:
            write_file(path, lines)
        return "".join(lines)

    @contextmanager
    def _working(
        self, settings: Settings, all_citations: bool = False, criterion: str | None = None
    ) -> Iterator[Database]:
        with self._open() as db, only_job(self.path), cluster(settings.ray):
            if criterion is not None:
                check_criterion(find_judge(settings), criterion)
                set_setting(db, "criterion", criterion.strip())
            if all_citations:
                set_setting(db, "all_citations", True)
            yield db

    @contextmanager
    def _open(self, *, create: bool = False) -> Iterator[Database]:
        if not (create or self.path.exists()):
            raise AssayError(
                f"{self.path}: there is no such study. Create it by adding inputs, such as --topics."
            )
        with closing(Database(self.path)) as db:
            yield db

    @contextmanager
    def _reading(self) -> Iterator[Snapshot]:
        with self._open() as db, db.transaction(writes=False):
            yield (snapshot := Snapshot(db))
            snapshot.forget()  # its items refer back to it, and so would wait for the collector


def audit_file(path: PathLike, targets: PathLike | None) -> Audit:
    """Of a study, or of a file of questions."""
    if is_study(Path(path)):
        return Study(path).audit(targets)
    with TemporaryDirectory() as folder:
        study = Study(Path(folder, "audit.db"))
        study.add(topics=path)
        return study.audit(targets)


def _one_measure(snapshot: Snapshot, name: str | None, by: str | None) -> Measure:
    return find_measure(name, snapshot) if name else deciding_measure(snapshot, by)


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _paths(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | OsPath) else list(paths)
