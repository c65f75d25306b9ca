"""This module defines `Study`, through which Python users, the command line and the app all work."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Unpack

from assay.data import edits, releases
from assay.data.exported_files import write_export
from assay.data.exports import export_lines
from assay.data.formats import Export
from assay.data.formats.benchmark import read_targets
from assay.data.formats.files import PathLike, files_in, is_study
from assay.data.formats.inputs import Kind
from assay.data.formats.readers.data_frames import Input
from assay.data.imports.pending import ImportOptions
from assay.data.imports.writer import Added
from assay.data.parts import Part, Where, part_of
from assay.data.snapshot import PEOPLE, Snapshot
from assay.data.store.changes import changes
from assay.data.store.database import Database
from assay.data.store.queues import Focus, samples
from assay.data.store.tables import set_setting
from assay.errors import AssayError
from assay.judges import GivenJudge, find_judge
from assay.judges.cascade import chat_judge_of
from assay.judges.jobs.batch_files import read_batch, write_batch
from assay.judges.jobs.dry_run import Forecast, forecast
from assay.judges.jobs.lock import job_lock
from assay.judges.jobs.study_job import Tally
from assay.judges.protocol import Judge
from assay.models.workers import cluster
from assay.progress import log
from assay.report.agreement import Agreement, Learned
from assay.report.benchmark import Audit, Selection
from assay.report.comparison import Comparison
from assay.report.controls import Controls
from assay.report.diff import Diff
from assay.report.evaluation import Confirmed, Evaluation, Forecasts
from assay.report.failures import Failures
from assay.report.findings import Findings
from assay.report.gate import Gate
from assay.report.leaderboard import Leaderboard, attribution
from assay.report.medals import Medals
from assay.report.overview import overview
from assay.report.plan import Plan
from assay.report.status import ChangeLog, Status
from assay.report.trend import Trend
from assay.report.verdict import verdict_of
from assay.report.wins import Wins
from assay.rubrics import GivenRubric, built_in
from assay.scoring.analysis.comparison import compare, compare_slices
from assay.scoring.analysis.confirmation import CheckRequest
from assay.scoring.analysis.diff import diff
from assay.scoring.analysis.failures import chosen_run, failure_measures
from assay.scoring.analysis.gate_rules import Limits, Topics, gate_rules
from assay.scoring.analysis.plan import estimate_needs
from assay.scoring.analysis.sample import Sample, draw_sample
from assay.scoring.analysis.sheets import write_sheet
from assay.scoring.grid import Measure
from assay.scoring.logs import check_paired
from assay.scoring.measures import deciding_measures, find_measure
from assay.scoring.measures.linear import LinearMeasure
from assay.scoring.scores import score_study
from assay.settings import GivenSettings, Settings, load_settings
from assay.steps import confirm, evaluate, learn, pairs
from assay.steps.addition import Addition, StudySettings
from assay.steps.answer import find_system
from assay.steps.answer.job import Answered, answer_study
from assay.steps.answer.tasks import AnswerOptions
from assay.steps.assess.desk import Desk
from assay.steps.assess.queues import marked_queues
from assay.steps.benchmark.selection import Criteria, select
from assay.steps.controls import run_controls
from assay.steps.nuggets.drafting import Drafted
from assay.steps.questions.drafting import DraftedQuestions, draft_questions
from assay.steps.questions.review import Reviewed, review, write_question_sheet
from assay.steps.questions.writers import find_writer
from assay.steps.search.search import Searched, search
from assay.wording import argument, call, counted, either

Paths = PathLike | Iterable[PathLike]
Names = str | Sequence[str]
Rubrics = GivenRubric | Sequence[GivenRubric]


class Study:
    """An evaluation: its questions, answers and labels, in one SQLite file that the first `add` creates.

    Each call opens the file and closes it again, so there is nothing to close, and threads may share a Study.
    Bad input or usage raises `AssayError`. Tables of results print as text, show in a notebook, and have `rows()`,
    `render(format)` and `to_pandas()`.

    Args:
        path: The study's file.

    Shared arguments:
        rubric: A built-in rubric's name, a `.toml` file, a `Rubric`, or a yes-or-no question.
        rubrics: One rubric or several, each given as `rubric` is.
        judge: `"local"`, `"local:fast"`, `"local:large"`, `"openai:MODEL"`, `"local+openai:MODEL"`, `"hf:MODEL"`,
            `"python:FILE.py:FUNCTION"`, a function of an item, or a `Judge`. The default is the judge in
            `assay.toml`, or else `"local"`.
        all_citations: From now on judge every citation, not only each sentence's first.
        criterion: What `preference` is judged on from now on; `""` for overall quality.
        settings: Any of the [settings](#settings). They override the environment and `assay.toml`.
        measure: A measure's name. The default is the leaderboard's first.
        measures: One measure's name or several. The default is all that the study has labels for.
        by: Whose labels to use: a judge, an assessor, or `"people"`. The default is people if they have labelled
            everything, and else the study's own judge: the last that `evaluate` used, or the first that labelled.
        corrected: Estimate the scores that people would give, from the model's labels and a labelled sample.
        override: Replace the model's labels with people's where both exist. This is biased.
        these_topics: Give intervals for exactly these topics, not for topics like them.
        runs: Use only these runs.
        facets: Also give results for each value of these facets.
        where: Use only the topics that have these values of facets, such as `{"lang": "en"}`.
        title: The report's title. The default is the study's name.
        mask_names: Hide people's names, handles and email addresses in every text that is shown.
        seed: Random seed.

    Example:
        >>> import assay
        >>> capitals = {"Chile": "Santiago", "Egypt": "Cairo", "Japan": "Tokyo", "Kenya": "Nairobi"}
        >>> capitals |= {"Norway": "Oslo", "Peru": "Lima"}
        >>> rows = [
        ...     {
        ...         "system": system,
        ...         "id": country,
        ...         "question": f"What is the capital of {country}?",
        ...         "answer": f"The capital of {country} is {city if system == 'new' else 'London'}.",
        ...         "contexts": [f"The capital of {country} is {city}."],
        ...         "ground_truth": city,
        ...     }
        ...     for system in ("old", "new")
        ...     for country, city in capitals.items()
        ... ]
        >>> study = assay.Study("study.db")
        >>> print(study.add(answers=rows))
        Added 6 topics, 6 passages, 12 rankings, 12 answers.
        >>> study.evaluate().leaderboard.runs
        ['new', 'old']
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def create(self) -> None:
        """Create an empty study, in which people can write questions. An existing study is left as it is.

        Example:
            >>> study.create()
        """
        Database(self.path).close()

    def add(
        self,
        *,
        topics: Input = (),
        passages: Input = (),
        answers: Input = (),
        traces: Input = (),
        rankings: Input = (),
        nuggets: Input = (),
        labels: Input = (),
        by: str | None = None,
        model: bool = False,
        post_edited: bool = False,
        run: str | None = None,
        columns: Mapping[str, str] | None = None,
        replace: bool | Literal["topics"] = False,
        sample: float | None = None,
        ray: str | None = None,
        **settings: Unpack[StudySettings],
    ) -> Added:
        """Add inputs to the study, which is created if need be. If any input is bad, nothing is added.

        Each of the first seven arguments is a file, a folder, a list of dicts, a data frame (pandas, Polars, Arrow or
        Hugging Face), or a list of those. Rows have the columns that a file would.

        Args:
            topics: Questions, perhaps with reference answers and facets; or `"nuclearqa"`.
            passages: Ids and text; or documents.
            answers: Submissions, or rows of `system`, `question`, `answer`, and perhaps `contexts`,
                `ground_truth`, `history`, `latency_ms`, `cost` and facets.
            traces: OTLP JSON, or the exports of Phoenix, Langfuse or MLflow. Each trace is an answer.
            rankings: Run files, or rows of `topic_id`, `passage_id`, and `score` or `rank`.
            nuggets: Nugget lists or weighted rubrics; or rows of `topic_id`, and either `nugget` and `importance`
                or `criterion` and `weight`.
            labels: A filled sheet's rows; rows of `run`, `id` and `grade`; qrels;
                or TREC RAG's assignments, support labels, verdicts on criteria and battles.
            by: The name of whoever made the labels and nuggets, by default taken to be a person judging blind.
            model: True if `by` is a model.
            post_edited: True if the person saw a model's suggestions.
            run: The run of rows that name none. By default it is named after their file, or else `"system"`.
            columns: Maps a meaning to its column, as in `{"answer": "outputs.text"}`; `""` means no column.
            replace: True also removes each given run's stored answers and rankings that are not given again.
                `"topics"` instead removes each given topic's reference answers, checks and facets that are not.
            sample: The number or share of a log's requests to draw at random. The rest are left out.
            ray: A cluster's address or `"local"`, for reading the shards of a corpus.
            settings: The [settings that the study keeps](#study-settings), such as `depth` and `headline`.

        Returns:
            The number of new or changed records of each kind.

        Example:
            >>> print(study.add(answers=[{"id": "Peru", "answer": "It is Lima."}], run="newer"))
            Added 1 answer.
        """
        inputs: dict[Kind, Input] = {  # in the order of reading, as each kind may refer to those before it
            "topics": topics,
            "passages": passages,
            "rankings": rankings,
            "answers": answers,
            "traces": traces,
            "nuggets": nuggets,
            "labels": labels,
        }
        options = ImportOptions(by, model, post_edited, run, columns or {}, sample, replace)
        with closing(Database(self.path if self.path.exists() else None)) as db:
            addition = Addition(Snapshot(db), inputs, options, settings)
        with self._open(create=addition.can_start_study) as db, cluster(ray):
            return addition.store(db)

    def remove(self, runs: Names = (), topics: Names = ()) -> str:
        """Remove whole runs or topics, and say what was removed. Their labels are kept, and `undo` restores them.

        Args:
            runs: The runs to remove. Their repeats go too, as do topics that only their answers brought in.
            topics: The topics to remove, by id or by question.

        Example:
            >>> print(study.remove(topics="Peru").partition(".")[0])
            Removed 1 topic, 2 answers, 2 rankings
        """
        with self._revising() as snapshot:
            return edits.remove(snapshot, listed(runs), [str(topic) for topic in listed(topics)])

    def rename(self, old: str, new: str) -> str:
        """Give a run another name. It keeps its labels, samples and repeats.

        Args:
            old: The run's present name.
            new: A name that no run has.

        Example:
            >>> print(study.rename("new", "main"))
            new is now main.
        """
        with self._revising() as snapshot:
            return edits.rename(snapshot, old, new)

    def pin(self, run: str | None = None) -> str:
        """Make a run the release. Every gate then compares its run with the release, as well as with the baseline.

        Args:
            run: The default is the newest run. A system's name means its newest version, and `""` pins no run.

        Example:
            >>> print(study.pin("new"))
            new is now the release.
            >>> study.gate("old").verdict
            'worse'
        """
        with self._revising() as snapshot:
            return releases.pin(snapshot, run)

    def undo(self, change: int | None = None) -> str:
        """Undo the last `add`, `remove`, `rename`, `pin`, `answer` or `search`. No label is lost.

        Args:
            change: The number in `history` of an earlier removal to undo instead.

        Example:
            >>> removed = study.remove("old")
            >>> print(study.undo())
            Took back change 2 (remove run old). `study.redo()` makes it again.
        """
        with self._revising() as snapshot:
            return edits.undo(snapshot.db, change)

    def redo(self, change: int | None = None) -> str:
        """Redo the change that was last undone.

        Args:
            change: The number in `history` of another undone change to redo instead.

        Example:
            >>> undone = study.undo()
            >>> print(study.redo())
            Made change 1 (add answers) again.
        """
        with self._revising() as snapshot:
            return edits.redo(snapshot.db, change)

    def history(self) -> ChangeLog:
        """List what was added, removed and renamed.

        Example:
            >>> [(row["action"], row["undone"]) for row in study.history().rows()]
            [('add', False)]
        """
        with self._reading() as snapshot:
            return ChangeLog(changes(snapshot.db))

    def search(
        self,
        run: str,
        *,
        top: int = 100,
        rerank: int = 0,
        fuse: Names = (),
        drop_self: bool = False,
        index: PathLike | None = None,
        ray: str | None = None,
    ) -> Searched:
        """Rank the study's passages for each topic by BM25, and store the rankings as a run.

        Args:
            run: The new run's name.
            top: How many passages to keep for each topic.
            rerank: How many of the top passages to reorder with a cross-encoder.
            fuse: Runs whose rankings to fuse, in place of a search.
            drop_self: Leave out a passage whose id is the topic's, as BEIR does where questions are documents.
            index: The folder for the index. The default is beside the study.
            ray: A Ray cluster's address, or `"local"`.

        Example:
            >>> print(study.search("bm25", top=3))
            bm25: ranked passages for 6 topics.
        """
        folder = Path(index) if index else self.path.with_name(f"{self.path.name}.index")
        with self._working(load_settings(ray=ray)) as db:
            return search(
                Snapshot(db),
                run,
                top=top,
                rerank=rerank,
                fuse=listed(fuse),
                drop_self=drop_self,
                index=folder,
            )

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
        """Choose hard topics, balanced over four kinds of question.

        Args:
            count: How many topics to choose.
            closed_book: A run that had no passages. Topics that it answers well are dropped.
            easy: The score at which that run counts as answering well.
            keep: Ids of topics to choose in any case.
            drop: Ids of topics to leave out.
            kinds: Topics' kinds by id, in place of the guessed kinds.

        Returns:
            The decision on each topic, with its reason. Its `export` method writes the chosen topics.

        Example:
            >>> sum(decision.chosen for decision in study.select(2, drop="Peru").decisions)
            2
        """
        with self._reading() as snapshot:
            criteria = Criteria(count, closed_book, easy, listed(keep), listed(drop), kinds or {})
            return Selection(select(snapshot, criteria), snapshot.published, self.path)

    def evaluate(
        self,
        judge: GivenJudge = None,
        *,
        also: Rubrics = (),
        all_citations: bool = False,
        criterion: str | None = None,
        report: PathLike | bool = False,
        title: str | None = None,
        mask_names: bool = False,
        **settings: Unpack[GivenSettings],
    ) -> Evaluation:
        """Judge all that is missing, draft nuggets where they are needed, and rank the runs.

        The judge becomes the study's own, whose labels all scores use. It applies the default rubrics, and any that
        it has applied before. A function with no `rubric` parameter is given only the rubrics in `also` and those
        that the same code has applied; if there are none, it is given the one rubric that fits it.

        Args:
            also: Further rubrics to apply, or `"all"` for every built-in one.
            report: A file to write the report to, or True to write it beside the study.

        Returns:
            The `verdict`, the `leaderboard`, the `medals` if topics have reference answers, the count of `failed`
            items, and the path of the `report`. When printed, it starts with the verdict.

        Example:
            >>> evaluation = study.evaluate(also="fluency")
            >>> evaluation.verdict.headline
            'new is better than old on correct answers (Correct).'
            >>> evaluation.leaderboard.runs, evaluation.failed
            (['new', 'old'], 0)
        """
        from assay.report.page import report_facets, report_path, write_report

        chosen = find_judge(judge, loaded := load_settings(**settings))
        path = report_path(self.path, None if report is True else report) if report else None
        with self._judging(chosen, loaded, all_citations, criterion) as db:
            failed = evaluate.evaluate(db, chosen, listed(also), loaded.opponents)
        with self._reading(is_current=True) as snapshot:
            scoring = score_study(snapshot, facets=report_facets(snapshot) if path else (), with_checks=True)
            findings = Findings(snapshot, scoring, mask_names)
            verdict = verdict_of(findings)
            if path:
                write_report(findings, verdict, path, title or self.path.stem)
            return Evaluation(findings, verdict, failed, path)

    def judge(
        self,
        rubrics: Rubrics,
        judge: GivenJudge = None,
        *,
        all_citations: bool = False,
        criterion: str | None = None,
        **settings: Unpack[GivenSettings],
    ) -> list[Tally]:
        """Label the items that a judge has not labelled yet. It is safe to stop this, and to run it again.

        Scores still use the study's own judge, if it has one. To see this judge's scores, pass its name as `by`.

        Returns:
            For each rubric, how many items were `judged`, `kept` and `failed`.

        Example:
            >>> def shouts(item):
            ...     return item["answer"].isupper()
            >>> rude = assay.Rubric.yes_no("Is the answer rude?", name="rude", better="lower")
            >>> print(*study.judge(rude, shouts))
            rude: 12 judged
            >>> print(*study.judge("rude", shouts))
            rude: 0 judged, 12 already labelled
        """
        chosen = find_judge(judge, loaded := load_settings(**settings))
        with self._judging(chosen, loaded, all_citations, criterion) as db:
            return evaluate.judge_rubrics(db, listed(rubrics), chosen, loaded.opponents)

    def dry_run(
        self,
        rubrics: Rubrics,
        judge: GivenJudge = None,
        *,
        all_citations: bool = False,
        criterion: str | None = None,
        **settings: Unpack[GivenSettings],
    ) -> list[Forecast]:
        """Estimate what `judge` would do and cost, without calling a model or changing the study.

        Returns:
            For each rubric, its `items`, `calls`, tokens, `cost` and first `prompt`.

        Example:
            >>> [forecast] = study.dry_run("grade", "openai:my-model", input_price=1, output_price=4)
            >>> forecast.items, forecast.calls
            (12, 12)
        """
        chosen = find_judge(judge, loaded := load_settings(**settings))
        with self._reading() as snapshot:
            snapshot.all_citations |= all_citations
            snapshot.criterion = snapshot.criterion if criterion is None else criterion.strip()
            for rubric in (applied := [snapshot.rubric(given) for given in listed(rubrics)]):
                pairs.choose_all(snapshot, rubric, loaded.opponents)
            return [forecast(snapshot, rubric, chosen) for rubric in applied]

    def dry_run_evaluation(
        self,
        judge: GivenJudge = None,
        *,
        inputs: Mapping[str, Any] | None = None,
        also: Rubrics = (),
        all_citations: bool = False,
        criterion: str | None = None,
        **settings: Unpack[GivenSettings],
    ) -> Forecasts:
        """Estimate what `evaluate` would do and cost, without calling a model or changing the study.

        Args:
            inputs: Arguments of `add`, which are counted as if they had been added. The study need not exist yet.
            also: Further rubrics to apply, or `"all"` for every built-in one.

        Returns:
            The `steps` and their `total`, each as `dry_run` returns it. A step `is_estimate` if it depends on the
            result of an earlier step.

        Example:
            >>> priced = study.dry_run_evaluation("openai:my-model", input_price=1, output_price=4)
            >>> priced.steps[0].rubric, priced.steps[0].calls, priced.total.cost < 0.1
            ('relevance', 6, True)
        """
        chosen = find_judge(judge, loaded := load_settings(**settings))
        with TemporaryDirectory() as folder:
            copy = Study(Path(folder, self.path.name))
            with closing(Database(self.path if self.path.exists() else None)) as db:
                db.copy_to(copy.path)
            if not (copy.add(**inputs or {}).total() or self.path.exists()):
                raise self._missing()
            with copy._open() as db:
                _set_choices(db, chosen, all_citations, criterion)
                return Forecasts(evaluate.dry_run(db, chosen, listed(also), loaded.opponents))

    def write_batch(
        self,
        rubrics: Rubrics,
        path: PathLike,
        judge: GivenJudge = None,
        *,
        all_citations: bool = False,
        criterion: str | None = None,
        **settings: Unpack[GivenSettings],
    ) -> dict[Path, int]:
        """Write the requests for all unlabelled items in OpenAI's batch format.

        Args:
            path: The file to write. A large batch continues in further files beside it.
            judge: A chat judge, as `"openai:MODEL"`.

        Returns:
            The number of requests in each file.

        Example:
            >>> sum(study.write_batch("grade", "requests.jsonl", "openai:my-model").values())
            12
        """
        chosen = find_judge(judge, loaded := load_settings(**settings))
        chat = chat_judge_of(chosen)
        if chat is None or chat is not chosen:
            raise AssayError(f"Batch files need a chat judge. Give {argument('judge', 'openai:MODEL')}.")
        with self._judging(chosen, loaded, all_citations, criterion) as db:
            applied = evaluate.add_rubrics(snapshot := Snapshot(db), listed(rubrics), chosen)
            for rubric in applied:
                pairs.choose_all(snapshot, rubric, loaded.opponents)
            pairs.store(snapshot)
            return write_batch(snapshot, applied, chat, Path(path))

    def read_batch(self, paths: Paths, **settings: Unpack[GivenSettings]) -> list[Tally]:
        """Store the results of a batch, under the judge that its requests were written for.

        Args:
            paths: The files of results and of errors that the server returned.

        Returns:
            For each rubric, how many items were `judged`, `kept` and `failed`.

        Example:
            >>> print(*study.read_batch("results.jsonl"))
            grade: 12 judged
        """
        with self._working(loaded := load_settings(**settings)) as db:
            tallies = read_batch(Snapshot(db), files_in(listed(paths)), loaded)
            for name in dict.fromkeys(tally.rubric for tally in tallies):
                learn.refresh_learned(snapshot := Snapshot(db), snapshot.rubric(name))
            return tallies

    def learn(self, rubric: GivenRubric, *, by: str | None = None) -> Learned:
        """Fit a judge to people's labels and, if it then agrees with them better, store it as `JUDGE+learned`.

        From then on, `evaluate` and `judge` keep the learned judge up to date. A rubric of your own needs no judge:
        a few dozen labels teach it to `local+learned`.

        Args:
            by: The judge to fit. The default is the study's own.

        Returns:
            Whether the judge was `stored`, and its cross-validated agreement `before` and `after`.

        Example:
            >>> added = study.add(labels=[{"run": "new", "id": "Peru", "grade": 5}], by="reader")
            >>> learned = study.learn("grade")
            >>> learned.judge, learned.labels, learned.stored
            ('local+learned', 1, False)
        """
        with self._open() as db, job_lock(self.path):
            [applied] = evaluate.add_rubrics(snapshot := Snapshot(db), [rubric])
            return Learned(learn.learn(snapshot, applied, by))

    def nuggetize(
        self,
        judge: GivenJudge = None,
        *,
        by: str | None = None,
        extend: bool = False,
        most: int | None = None,
        **settings: Unpack[GivenSettings],
    ) -> Drafted:
        """Draft nuggets from each topic's reference answer, or else from its relevant passages.

        A chat judge drafts them itself, and any other judge leaves it to the local drafter. A list that a user made
        is never replaced.

        Args:
            by: Whose relevance labels choose the passages. Without it, `judge` first labels the unjudged passages.
            extend: Keep each topic's newest list, and add what it leaves out.
            most: The most nuggets in a chat model's list from now on; at first 20.

        Returns:
            The topics' ids by outcome: `drafted`, `kept`, `no_relevant_passage` or `failed`.

        Example:
            >>> len(study.nuggetize().kept)
            6
        """
        chosen = find_judge(judge, loaded := load_settings(**settings))
        with self._working(loaded) as db:
            return evaluate.nuggetize(db, chosen, by=by, extend=extend, most=most)

    def questions(
        self, count: int, judge: GivenJudge = None, *, types: Names = (), **settings: Unpack[GivenSettings]
    ) -> DraftedQuestions:
        """Draft a test set from the passages. A question counts once a person approves it.

        Args:
            count: How many more questions to draft.
            judge: The model that writes them: `"openai:MODEL"` or `"hf:MODEL"`. The local judge checks its work.
            types: Draft only some of `"fact"`, `"table"`, `"broad"`, `"two passages"` and `"unanswerable"`.

        Returns:
            The new `questions`, those that were `dropped` with the reasons, and the model's `failures`.

        Example:
            >>> drafted = study.questions(1, "openai:my-model", types="fact")
            >>> [(topic.question, topic.references) for topic in drafted.questions]
            [('Which country has Lima as its capital?', ('Peru',))]
        """
        writer = find_writer(judge, loaded := load_settings(**settings))
        with self._working(loaded) as db:
            return draft_questions(db, writer, count, listed(types))

    def review_questions(
        self,
        sheet: PathLike | None = None,
        *,
        approve: Names = (),
        reject: Names = (),
        by: str | None = None,
        output: PathLike | None = None,
    ) -> Reviewed:
        """Approve or reject waiting questions. If any input is bad, nothing is changed.

        Args:
            sheet: A sheet that `output` wrote, filled in with decisions and perhaps corrections.
            approve: Ids of questions to approve, or `"all"` for the rest.
            reject: Ids of questions to reject, or `"all"` for the rest.
            by: The name of the person who decides.
            output: A `.jsonl`, `.csv` or `.xlsx` file to write the questions that are still waiting to.

        Returns:
            The ids that were `approved` and `rejected`, and the questions that are still `waiting`.

        Example:
            >>> print(study.review_questions(approve="all"))
            0 questions waiting.
        """
        with self._open() as db, db.transaction():
            reviewed = review(
                Snapshot(db), by or PEOPLE, listed(approve), listed(reject), Path(sheet) if sheet else None
            )
            if output:
                write_question_sheet(Snapshot(db), Path(output))
            return reviewed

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
        repeats: int = 1,
        again: bool = False,
        keep: bool = False,
        version_of: str | None = None,
        details: Mapping[str, object] | None = None,
        **settings: Unpack[GivenSettings],
    ) -> Answered:
        """Ask a system each question that a run has no answer to, and store the answers with their latency.

        If a function's or a script's source code has changed since the run began, this raises `AssayError`.

        Args:
            system: A function, which may be async, and is given what its parameters name: `question`, `history`,
                `passages`, `messages` or `prompt`. Or `"extractive"`, `"hf:MODEL"`, `"openai:MODEL"`,
                `"python:FILE.py:FUNCTION"`, `"command:PROGRAM"` or a web address.
            run: The run's name. The default is the model's or the function's name.
            ranking: A run whose passages the system is given, to cite.
            top: How many of those passages it is given.
            attribute: Ask for no citation markers. Each sentence then cites the passage that is most like it.
            max_tokens: The longest answer. The default is 64 if topics have reference answers, and else 512.
            max_open_tokens: The longest answer to an open question.
            repeats: How often to ask each question. The further answers are the runs `RUN~2`, `RUN~3` and so on.
            again: Answer every topic again, and replace the run's stored answers.
            keep: Carry on with the run although the source code has changed.
            version_of: A name for the system. The run is then its next version, such as `bot-3`; the first is pinned.
            details: What to record with the run besides its time and commit, such as `{"prompt": "v7"}`.

        Returns:
            How many topics were `answered`, `kept` and `failed`.

        Example:
            >>> print(study.answer(lambda question: "Paris.", run="francophile"))
            francophile: 6 answered
        """
        loaded = load_settings(**settings)
        chosen = find_system(system, loaded)
        with self._working(loaded) as db:
            limits = loaded.prompts, max_tokens, max_open_tokens, ranking, top
            asking = AnswerOptions(*limits, attribute, repeats, again, keep, details or {}, version_of or "")
            snapshot = Snapshot(db)
            run = run or (releases.next_version(snapshot, version_of) if version_of else chosen.name)
            answered = answer_study(snapshot, chosen, run, asking)
            if version_of:
                releases.pin_if_first(Snapshot(db), run)
            return answered

    def audit(self, targets: PathLike | Mapping[str, Any] | None = None) -> Audit:
        """Check the balance of the topics' facets, and look for faults in questions and reference answers.

        Args:
            targets: A TOML file, or a dict of the shares that each facet should have. The default is the study's.

        Returns:
            The `balance` and the `faults`.

        Example:
            >>> [fault for fault in study.audit().faults if "Peru" in fault.topics]
            []
        """
        with self._reading() as snapshot:
            return Audit(snapshot, read_targets(targets) if targets else snapshot.targets)

    def medals(
        self, facets: Names = (), *, by: str | None = None, override: bool = False, corrected: bool = False
    ) -> Medals:
        """Rank the runs by their count of grade 5, then of grade 4, and so on. Corrected counts are not whole.

        Example:
            >>> [standing.run for standing in study.medals().standings]
            ['new', 'old']
        """
        with self._reading() as snapshot:
            snapshot.check_name(by, [snapshot.rubric("grade")])
            scoring = score_study(snapshot, ["Correct"], by=by, override=override, corrected=corrected)
            return Medals(snapshot, scoring, listed(facets))

    def score(
        self,
        measures: Names = (),
        *,
        by: str | None = None,
        per_topic: bool = False,
        override: bool = False,
        corrected: bool = False,
        these_topics: bool = False,
        runs: Names = (),
        facets: Names = (),
        where: Where = None,
    ) -> Leaderboard:
        """Score the runs, with 95% intervals.

        Args:
            per_topic: Also give each topic's score.

        Returns:
            The `runs`, best first, and their `scores`.

        Example:
            >>> score = study.score("Correct").score("new", "Correct")
            >>> score.value, round(score.low, 2), score.judged
            (1.0, 0.61, 6)
        """
        with self._reading(runs, where) as snapshot:
            scoring = score_study(
                snapshot,
                listed(measures),
                by=by,
                override=override,
                corrected=corrected,
                facets=listed(facets),
            )
            return Leaderboard(scoring, per_topic=per_topic, these_topics=these_topics)

    def sample(
        self,
        rubric: GivenRubric,
        budget: int | None = None,
        *,
        minutes: float | None = None,
        pace: float = 30,
        measures: Names = (),
        runs: Names = (),
        pair: tuple[str, str] | None = None,
        rounds: int = 1,
        by: str | None = None,
        seed: int = 0,
        output: PathLike | None = None,
    ) -> Sample:
        """Draw the items that are most worth a person's label into a queue. Each call draws a further round.

        Args:
            budget: How many labels to ask for.
            minutes: How much time the assessors have, in place of `budget`.
            pace: The seconds that one label takes, with `minutes`.
            measures: The measures whose intervals should narrow. The default is the rubric's first.
            pair: Draw only items on which these two runs differ, to tell them apart.
            rounds: How many rounds of this size. The app draws each further round when the last is done.
            by: The model judge whose uncertainty guides the draw.
            output: A blind sheet to write: `.jsonl`, `.csv` or `.xlsx`. Once it is filled in, pass it to `add`.

        Example:
            >>> import json
            >>> sample = study.sample("grade", 8, output="sheet.jsonl")
            >>> rows = [json.loads(line) for line in sample.sheet.read_text().splitlines()]
            >>> filled = [row | {"label": 3 if "London" in row["answer"] else 5} for row in rows]
            >>> print(study.add(labels=filled, by="reader"))
            Added 8 labels.
            >>> study.score("Correct", corrected=True).sources
            {'grade': 'local, corrected by reader'}
        """
        if (budget is None) == (minutes is None) or not 0 < pace * (minutes or 1) < math.inf:
            raise AssayError(
                f"Give either {argument('budget')}, or {argument('minutes')} and {argument('pace')} above 0."
            )
        count = int((minutes or 0) * 60 / pace) if budget is None else budget
        with self._open() as db, db.transaction():
            [applied] = evaluate.add_rubrics(snapshot := Snapshot(db), [rubric])
            pairs.ensure_pairs(snapshot, applied)
            focus = Focus(tuple(listed(measures)), tuple(listed(runs)), tuple(pair or ()), by, seed)
            return draw_sample(snapshot, applied, count, focus, Path(output) if output else None, rounds - 1)

    def sheet(
        self, rubric: GivenRubric, path: PathLike, *, marked: bool = False, by: str | None = None
    ) -> int:
        """Write a blind sheet of the drawn items that have no label yet, and return how many it has.

        Args:
            path: A `.jsonl`, `.csv` or `.xlsx` file.
            marked: Write the items that a model judge marked for an expert instead.
            by: The model judge whose marks to use.

        Example:
            >>> study.sample("grade", 4).drawn, study.sheet("grade", "sheet.xlsx")
            (4, 4)
        """
        with self._open() as db, db.transaction(writes=marked):
            applied = (snapshot := Snapshot(db)).rubric(rubric)
            queues = marked_queues(snapshot, applied, by) if marked else list(samples(db, applied.name))
            return write_sheet(snapshot, applied, queues, Path(path))

    def confirm(
        self,
        pair: tuple[str, str] | None = None,
        *,
        measure: str | None = None,
        budget: int | None = None,
        judge: GivenJudge = None,
        output: PathLike | None = None,
        ask: confirm.Ask | None = None,
        by: str = "lead",
        **settings: Unpack[GivenSettings],
    ) -> Confirmed:
        """Have the few items that decide the verdict checked blind, in rounds, until the verdict is settled.

        Without `judge`, `output` or `ask`, the round waits in the app. From then on, `evaluate`, `compare`, `gate`,
        `diff` and `report` use the checked labels.

        Args:
            pair: The two runs. The default is the leader and its rivals.
            measure: The default is the measures that the verdict rests on.
            budget: The most items to ask for in this call. For a model the default is 500.
            judge: A stronger model to check the items. Its labels are reported as a model's.
            output: A blind sheet to write the next round to. Once it is filled in, pass it to `add`.
            ask: A function that shows a person an item. It is given the rubric and the item's fields, and returns
                their label, or None to skip. It raises `EOFError` to stop.
            by: That person's name.

        Returns:
            The `verdict`, and how many items were `labelled`, are `waiting`, and `failed`.

        Example:
            >>> def reader(rubric, item):
            ...     return rubric.values[("London" in item["answer"]) == rubric.lower_is_better and -1]
            >>> confirmed = study.confirm(ask=reader, by="reader")
            >>> confirmed.verdict.winner, confirmed.waiting
            ('new', 0)
        """
        if sum(way is not None for way in (judge, output, ask)) > 1:
            raise AssayError(
                f"Give only one way to check the items, such as {argument('judge')} or {argument('output')}."
            )
        if budget is not None and budget < 1:
            raise AssayError("Give a budget of 1 label or more.")
        request, sheet = CheckRequest(pair and (pair[0], pair[1]), measure), Path(output) if output else None
        if judge is not None:
            chosen = find_judge(judge, loaded := load_settings(**settings))
            with self._working(loaded) as db:
                progress = confirm.ask_model(db, request, budget, chosen)
        else:
            with self._open() as db:
                progress = (
                    confirm.ask_person(db, request, budget, ask, by)
                    if ask
                    else confirm.queue_round(db, request, budget, sheet)
                )
        with self._reading(pair or (), is_current=True) as snapshot:
            findings = Findings(snapshot, score_study(snapshot, listed(measure or ()), with_checks=True))
            return Confirmed(verdict_of(findings).masked(findings.mask), *progress, sheet, judge is not None)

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
        runs: Names = (),
        facets: Names = (),
        where: Where = None,
    ) -> Comparison:
        """Test which runs differ.

        The probability of any false verdict is 5%, or 6% in all if the test is repeated as topics are added.

        Args:
            pairs: Test only these pairs of runs. The default is all pairs.
            fdr: Hold the false discovery rate to 5% instead, which finds more differences.

        Returns:
            The `pairs`, each run's plausible `ranks`, the `winner` if there is one, and a `summary` in words.

        Example:
            >>> [pair] = study.compare("Correct").pairs
            >>> pair.better, round(pair.p, 2)
            ('new', 0.03)
        """
        with self._reading(runs, where, is_current=not pairs) as snapshot:
            names = [deciding.name for deciding in _deciding(snapshot, measure, by)]
            scoring = score_study(
                snapshot, names, by=by, corrected=corrected, facets=listed(facets), with_checks=True
            )
            first, *others = (scoring.grids[name] for name in names)
            looks = snapshot.looks
            compared = compare(
                first, pairs, beside=others, these_topics=these_topics, fdr=fdr, seed=seed, looks=looks
            )
            grids = {found: [of_slice[name] for name in names] for found, of_slice in scoring.slices.items()}
            slices = compare_slices(
                compared, grids, these_topics=these_topics, fdr=fdr, seed=seed, looks=looks
            )
            return Comparison(compared, attribution(scoring) + scoring.notes, slices)

    def diff(
        self,
        old: str | None = None,
        new: str | None = None,
        measure: str | None = None,
        *,
        by: str | None = None,
        where: Where = None,
        limit: int | None = None,
    ) -> Diff:
        """List the topics whose score changed from one run to another, worst first, with the reasons.

        Args:
            old: The earlier run. The default is the version before `new`.
            new: The later run. The default is the newest.
            limit: The most topics to list.

        Example:
            >>> [change] = study.diff("new", "old", limit=1).changes
            >>> change.question, change.change, change.new_answer
            ('What is the capital of Chile?', -1.0, 'The capital of Chile is London.')
        """
        if limit is not None and limit < 1:
            raise AssayError(f"Give a {argument('limit')} of 1 or more.")
        with self._reading(where=where) as snapshot:
            old, new = releases.runs_to_diff(snapshot, old, new)
            check_paired(
                snapshot,
                [old, new],
                f"Use {call('compare')} for their scores, and {call('failures')} for each.",
            )
            names = [deciding.name for deciding in _deciding(snapshot, measure, by)]
            scoring = score_study(snapshot, names, by=by, with_checks=True)
            return Diff(
                diff(snapshot, scoring, names, old, new, limit), attribution(scoring) + scoring.cautions
            )

    def failures(
        self,
        run: str | None = None,
        measures: Names = (),
        *,
        by: str | None = None,
        groups: Sequence[int] = (),
        output: PathLike | None = None,
    ) -> Failures:
        """Group a run's failing answers by the subjects of their questions.

        Args:
            run: The default is the study's only run.
            measures: An answer fails if any of these is at or below the middle of its scale. The default is the
                verdict's measures; or, with no reference answers, `Hallucination` and `Declined`.
            groups: Show only the groups with these numbers.
            output: A sheet to write the distinct failing questions to. Once it is filled in, `add` takes it as topics.

        Example:
            >>> study.failures("old", "Correct").summary
            'old fails on 6 of 6 answers, by Correct.'
        """
        with self._reading() as snapshot:
            run = chosen_run(snapshot, run)
            names = listed(measures) or [measure.name for measure in failure_measures(snapshot, by)]
            asked = {topic for topic in snapshot.published if (run, topic) not in snapshot.unasked}
            if held_out := asked & snapshot.held_out:
                log.info(f"Left out: {counted(len(held_out), 'held-out question')}.")
            part = Part(snapshot, [run], asked - held_out)
            found = Failures(part, score_study(part, names, by=by, with_checks=True), run, groups)
        if output is not None:
            with self._open() as db:
                count = found.write_sheet(db, Path(output))
            log.info(
                f"{output}: {counted(count, 'question')}. Keep those that you want, fill in what a good answer "
                f"has, and add the file to your test study with {argument('topics', str(output))}."
            )
        return found

    def agree(self, rubrics: Rubrics = (), *, by: Names = ()) -> Agreement:
        """Measure the agreement between each pair of judges, on the items that both labelled.

        Args:
            rubrics: The default is every rubric of the study.
            by: Use only these judges and assessors.

        Returns:
            For each of the `pairs`, its exact agreement, kappa, alpha, tau and mean difference.

        Example:
            >>> tallies = study.judge("grade", lambda item: 5 if item["references"][0] in item["answer"] else 3)
            >>> [(pair.first, pair.second, pair.items) for pair in study.agree("grade").pairs]
            [('lambda', 'local', 12)]
        """
        with self._reading() as snapshot:
            chosen = [snapshot.rubric(name) for name in listed(rubrics)] or snapshot.rubrics
            for name in listed(by):
                snapshot.check_name(name, chosen)
            if not (agreement := Agreement(snapshot, chosen, listed(by))).pairs:
                raise AssayError(
                    "No two judges have labelled the same item. Judge with another, or label a sample."
                )
            return agreement

    def controls(
        self,
        judges: GivenJudge | Sequence[GivenJudge] = (),
        *,
        rubrics: Names = (),
        count: int = 20,
        seed: int = 0,
        **settings: Unpack[GivenSettings],
    ) -> Controls:
        """Count the planted errors that each judge catches, and the harmless changes that move its label.

        Nothing is stored. A cap on tokens or cost is for all the judges together.

        Args:
            judges: One judge or several, each given as `judge` is. The first chat judge also writes paraphrases.
            rubrics: The default is those that the verdict rests on, and those that check answers against passages.
            count: The most items to sample for each rubric.

        Returns:
            A row for each judge, rubric and kind of change; the `trials` behind them; and the count of `failed` items.

        Example:
            >>> def has_key(item):
            ...     return 5 if item["references"][0] in item["answer"] else 3
            >>> [(row["change"], row["moved"]) for row in study.controls(has_key, rubrics="grade").rows()]
            [('another name', 6), ('denial', 0), ('courtesies', 0), ('other Markdown', 0)]
        """
        loaded = load_settings(**settings)
        chosen = [find_judge(given, loaded) for given in listed(judges) or [None]]
        with self._reading() as snapshot, cluster(loaded.ray):
            trials, unwritten = run_controls(snapshot, chosen, listed(rubrics), count, seed)
        return Controls(
            trials, unwritten, next((chat.name for chat in map(chat_judge_of, chosen) if chat), None)
        )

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
        """Estimate how many more labels or topics would separate two runs, or narrow the intervals.

        Args:
            pair: The two runs to separate.
            width: The width that the intervals should have, in place of `pair`.
            corrected: Plan for the corrected scores. That is the default once a sample has been drawn.

        Example:
            >>> [need] = study.plan("Correct", width=0.1, runs="new").needs
            >>> round(need.width, 2), need.more_topics
            (0.39, 23)
        """
        with self._reading(is_current=not (pair or runs)) as snapshot:
            chosen = _deciding(snapshot, measure, by)[0]
            if corrected is None:
                corrected = isinstance(chosen, LinearMeasure) and bool(samples(snapshot.db, chosen.rubric))
            grid = score_study(snapshot, [chosen.name], by=by, corrected=corrected, with_checks=True).grids[
                chosen.name
            ]
            return Plan(estimate_needs(grid, listed(runs), width, pair, snapshot.looks), corrected)

    def gate(
        self,
        run: str | None = None,
        measures: Names = (),
        *,
        baseline: str | None = None,
        release: str | None = None,
        max_drop: Limits = None,
        floor: Limits = None,
        must_pass: Topics = (),
        by: str | None = None,
        corrected: bool = False,
        allow_missing_text: bool = False,
        facets: Names = (),
        where: Where = None,
    ) -> Gate:
        """Decide whether a run may be released. It may not if it lacks a label, or an answer that the baseline has.

        Args:
            run: The run to check. The default is the newest, and a system's name means its newest version.
            measures: The default is the leaderboard's first.
            baseline: A run that it must not be significantly worse than; `""` for none. For a system's version, or
                with no `run`, the default is the last version that did not regress.
            release: A second baseline; `""` for none. The default is the pinned run.
            max_drop: Pass only if a larger drop than this is ruled out. It is a number, or a dict by measure.
            floor: The score to reach, or not to exceed if lower is better. It is a number, or a dict by measure.
            must_pass: Topics, by id or question, that must get the best score; or a dict of the score each must get.
            allow_missing_text: Accept items that cannot be judged because a passage has no text.
            facets: Also check each value of these facets against the baseline and the floors.

        Returns:
            Whether it `passed`, the `verdict`, the `checks`, and the `worst` changes.

        Example:
            >>> study.gate("old", "Correct", baseline="new").verdict
            'worse'
            >>> study.gate("new", floor={"Correct": 0.8, "Hallucination": 0.1}).passed
            True
        """
        with self._reading(where=where) as snapshot:
            rules = gate_rules(
                snapshot,
                run,
                listed(measures),
                baseline=baseline,
                release=release,
                max_drop=max_drop,
                floor=floor,
                must_pass=must_pass,
                by=by,
                allow_missing_text=allow_missing_text,
            )
            scoring = score_study(
                snapshot,
                rules.all_measures,
                by=by,
                corrected=corrected,
                facets=listed(facets),
                with_checks=True,
            )
            return Gate(snapshot, scoring, rules)

    def trend(
        self,
        measures: Names = (),
        *,
        by: str | None = None,
        corrected: bool = False,
        runs: Names = (),
        where: Where = None,
    ) -> Trend:
        """List the runs in order of time, and find where each measure changed and on which topics.

        Args:
            measures: The default is those that the verdict rests on, with latency and cost.

        Returns:
            A row for each run and measure, and the `changes`.

        Example:
            >>> answered = study.answer(lambda question: "London.", run="next")
            >>> tallies = study.judge("grade")
            >>> [(one.began, one.is_worse) for one in study.trend("Correct", runs=["new", "next"]).changes]
            [('next', True)]
        """
        with self._reading(runs, where) as snapshot:
            scoring = score_study(snapshot, listed(measures), by=by, corrected=corrected, with_checks=True)
            return Trend(snapshot, scoring, releases.versions_by_system(snapshot))

    def wins(self, *, by: str | None = None) -> Wins:
        """Return how often each run was preferred to each other run, with the best-rated run first.

        Example:
            >>> tallies = study.judge("preference", lambda item: 0 if "London" in item["first"] else 2)
            >>> study.wins().share("new", "old")
            1.0
        """
        with self._reading() as snapshot:
            scoring = score_study(snapshot, ["Rating"], by=by)
            return Wins(scoring.label_sets["preference"], Leaderboard(scoring).runs)

    def status(self) -> Status:
        """Show what the study holds, who has judged how much of it, and what is missing and why.

        Example:
            >>> study.status().counts["answer"]
            12
        """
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
        runs: Names = (),
        facets: Names = (),
        where: Where = None,
    ) -> Path:
        """Write the HTML report, and return its path.

        Args:
            path: The file to write. The default is beside the study, under its name.
            facets: Break the scores down by these facets. The default is every facet that has a few values.

        Example:
            >>> study.report(title="Capitals").name
            'study.html'
        """
        from assay.report.page import report_facets, report_path, write_report

        target = report_path(self.path, path)
        with self._reading(runs, where, is_current=True) as snapshot:
            sliced = listed(facets) or report_facets(snapshot)
            scoring = score_study(
                snapshot, listed(measures), by=by, corrected=corrected, facets=sliced, with_checks=True
            )
            findings = Findings(snapshot, scoring, mask_names)
            return write_report(findings, verdict_of(findings), target, title or self.path.stem)

    def report_html(self) -> str:
        """Return the default report as a string. For a large study it leaves out the evidence for each topic.

        Example:
            >>> "<table" in study.report_html()
            True
        """
        from assay.report.page import report_facets, report_html

        with self._reading(is_current=True) as snapshot:
            findings = Findings(
                snapshot, score_study(snapshot, facets=report_facets(snapshot), with_checks=True)
            )
            return report_html(findings, verdict_of(findings), self.path.stem, None)

    def desk(self) -> Desk:
        """Open the service behind the assessors' app: queues, labels, rulings, nugget editing and question writing.

        Returns:
            A connection to the study, which the caller must close.

        Example:
            >>> desk = study.desk()
            >>> desk.queues()
            []
            >>> desk.close()
        """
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
        overwrite: bool = False,
    ) -> str:
        """Return part of the study as text, in the TREC RAG track's formats or as a table.

        Args:
            what: `"topics"`, `"benchmark"`, `"passages"`, `"answers"`, `"rankings"`, `"qrels"`, `"qrels6"` with
                six columns, `"nuggets"`, `"assignments"`, `"support"`, the `"criteria"` of weighted rubrics, the
                `"verdicts"` on those, `"battles"`, `"calls"`, `"grades"` with their reasons, or the whole
                `"table"` of answers.
            path: A file to write it to as well. Grades and the table are CSV if its name ends in `.csv`.
            year: The track's format for answers: 2024, 2025 or 2026.
            overwrite: Replace the file even if it was edited since its export, or did not come from this study.

        Example:
            >>> len(study.export("answers", runs="new").splitlines())
            6
        """
        if Path(path or "").suffix.lower() in (".xlsx", ".parquet"):
            raise AssayError(
                f"{path}: an export is text. Name a .jsonl file; or, for grades and table, a .csv one."
            )
        with self._reading() as snapshot:
            as_csv = ".csv" in Path(path or "").name.lower()
            lines = export_lines(snapshot, what, by=by, runs=listed(runs), year=year, as_csv=as_csv)
        text = "".join(lines)
        if path is not None:
            with self._open() as db:
                write_export(db, Path(path), text, overwrite=overwrite)
        return text

    def _missing(self) -> AssayError:
        empty = either(shell="`assay serve STUDY --new`", python="`study.create()`")
        return AssayError(
            f"{self.path}: there is no such study. Create it by adding inputs, such as {argument('answers')}. "
            f"{empty} starts an empty one, to write questions in."
        )

    @contextmanager
    def _judging(
        self, judge: Judge, settings: Settings, all_citations: bool, criterion: str | None
    ) -> Iterator[Database]:
        if settings.examples and not chat_judge_of(judge):
            log.warning(
                f"The examples are ignored, since {judge.name} is not a chat judge. {call('learn')} fits any judge."
            )
        with self._working(settings) as db:
            _set_choices(db, judge, all_citations, criterion)
            yield db

    @contextmanager
    def _working(self, settings: Settings) -> Iterator[Database]:
        with self._open() as db, job_lock(self.path), cluster(settings.ray):
            yield db

    @contextmanager
    def _open(self, *, create: bool = False) -> Iterator[Database]:
        if not (create or self.path.exists()):
            raise self._missing()
        with closing(Database(self.path)) as db:
            yield db

    @contextmanager
    def _revising(self) -> Iterator[Snapshot]:
        with self._open() as db, job_lock(self.path), db.transaction():
            yield Snapshot(db)

    @contextmanager
    def _reading(
        self, runs: Names = (), where: Where = None, *, is_current: bool = False
    ) -> Iterator[Snapshot]:
        """Open a snapshot of some runs and topics. `is_current` leaves out old versions, unless `runs` names some."""
        with self._open() as db, db.transaction(writes=False):
            part = part_of(snapshot := Snapshot(db), listed(runs), where)
            yield releases.without_older_versions(part) if is_current and not runs else part
            snapshot.clear_cache()  # its items refer back to it, and so would wait for the collector


def audit_file(path: PathLike, targets: PathLike | None) -> Audit:
    """Audit a study, or a file of questions that is in no study."""
    if is_study(Path(path)):
        return Study(path).audit(targets)
    with TemporaryDirectory() as folder:
        study = Study(Path(folder, "audit.db"))
        study.add(topics=path)
        return study.audit(targets)


def _set_choices(db: Database, judge: Judge, all_citations: bool, criterion: str | None) -> None:
    if criterion is not None:
        judge.check_criterion(built_in()["preference"], criterion)
        set_setting(db, "criterion", criterion.strip())
    if all_citations:
        set_setting(db, "all_citations", True)


def _deciding(snapshot: Snapshot, name: str | None, by: str | None) -> list[Measure]:
    return [find_measure(name, snapshot)] if name else deciding_measures(snapshot, by)


def listed(given: Any) -> list[Any]:
    """Return one value or several as a list with no repeats."""
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        return [given]
    return list({repr(entry): entry for entry in given}.values())
