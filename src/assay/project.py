"""A project is a study with its systems and its gate, as `assay.toml` describes them."""

from collections.abc import Mapping, Sequence
from contextlib import chdir, closing
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict

from assay.data.formats.files import PathLike
from assay.data.question_files import follow_question_files
from assay.data.releases import versions_by_system
from assay.data.snapshot import Snapshot
from assay.data.store.database import Database
from assay.data.store.tables import set_setting, setting
from assay.errors import AssayError, check_run_name
from assay.judges.jobs.lock import job_lock
from assay.progress import log
from assay.report.evaluation import Evaluation
from assay.report.gate import Gate
from assay.settings import KEYS, GivenSettings, checked_settings
from assay.settings.project_file import (
    FILE,
    ChecksTable,
    GateTable,
    InputKeys,
    ProjectKeys,
    SystemTable,
    check_keys,
    converted,
    read_file,
    with_plain_keys,
)
from assay.steps.starter import write_starter
from assay.study import Study, listed
from assay.wording import argument, either, some

T = TypeVar("T", bound=Struct)

_UNSET: dict[str, Any] = {"headline": "", "hold_out": 0}  # the study's settings, once their keys are deleted


class Project:
    """A project does what `assay eval` and `assay gate` do with no arguments, in the folder of its `assay.toml`.

    Args:
        folder: The folder that holds `assay.toml`.
        study: A study to use in place of the file's, such as a copy for a test.

    Example:
        >>> assay.Project.create("example")
        Project('example')
        >>> project = assay.Project("example")
        >>> project.evaluate().leaderboard.runs
        ['assistant-1']
        >>> project.gate().passed
        True
    """

    def __init__(self, folder: PathLike = ".", *, study: PathLike | None = None) -> None:
        self.folder, self._path = Path(folder), Path(folder, FILE)
        if not self._path.is_file():
            create = either(shell="`assay init`", python="`assay.Project.create()`")
            raise AssayError(f"There is no {self._path}. Run {create} to write one.")
        values, where = read_file(self._path), f"{self._path}: "
        check_keys(values, KEYS, where)
        keys = converted(values, ProjectKeys, where)
        self.study = Study(study or self.folder / keys.study)
        self.rubrics = listed(keys.rubrics)
        self.inputs = _given(converted(values, InputKeys, where))
        self.inputs["checks"] = asdict(self._table("checks", keys.checks, ChecksTable))
        self._gate = _given(self._table("gate", keys.gate, GateTable))
        self._systems = {name: self._system(name, table) for name, table in keys.systems.items()}

    def __repr__(self) -> str:
        return f"Project({str(self.folder)!r})"

    @classmethod
    def create(cls, folder: PathLike = ".") -> "Project":
        """Write a small project that runs: `assay.toml`, and questions and a pipeline in `evals`. Nothing is replaced.

        Args:
            folder: Where to write it.

        Example:
            >>> assay.Project.create("example").study.path.name
            'study.db'
        """
        write_starter(Path(folder))
        return cls(folder)

    def evaluate(
        self,
        *,
        systems: str | Sequence[str] | None = None,
        resume: bool = False,
        inputs: Mapping[str, Any] | None = None,
        **choices: Any,
    ) -> Evaluation:
        """Add the inputs, ask each system again and store its answers as its next version, and judge what is missing.

        Args:
            systems: The names of the systems to ask. The default is all of them.
            resume: Ask only what each system's newest version lacks, and make no new version.
            inputs: Arguments of `Study.add`, which override the file's. `run` names the version of a single system.
            choices: Arguments of `Study.evaluate`, which override the file's.

        Returns:
            The result of `Study.evaluate`. Its `failed` also counts the calls to systems that failed.

        Example:
            >>> project = assay.Project.create("example")
            >>> first, second = project.evaluate(), project.evaluate()
            >>> sorted(second.leaderboard.runs)
            ['assistant-1', 'assistant-2']
        """
        asked, inputs = self._chosen(systems), dict(inputs or {})
        run = inputs.pop("run", None) if len(asked) == 1 and not inputs.get("answers") else None
        study = self._study_from_anywhere()
        with chdir(self.folder):
            self._add(study, inputs)
            also = listed(choices.pop("also", self.rubrics))
            with closing(Database(study.path)) as db:
                snapshot = Snapshot(db)
                for given in (given for given in also if given != "all"):
                    snapshot.rubric(given)  # a fault in it must show before answers are paid for
                newest = {name: runs[-1] for name, runs in versions_by_system(snapshot).items() if resume}
                if run in snapshot.runs and not resume:
                    raise AssayError(
                        f"There is a run named {run!r} already. Give another name, or {argument('resume', True)}."
                    )
            failed = sum(self._ask(study, name, run or newest.get(name)) for name in asked)
            evaluation = study.evaluate(also=also, **choices)
        evaluation.failed += failed
        return evaluation

    def gate(self, **rules: Any) -> Gate:
        """Check the first system's newest version against the file's `[gate]`, an earlier version and the release.

        Args:
            rules: Arguments of `Study.gate`, which override the file's. Limits by measure add to the file's.

        Example:
            >>> project = assay.Project.create("example")
            >>> evaluation = project.evaluate()
            >>> project.gate(floor={"Correct": 1}).verdict
            'fail'
        """
        if not self.study.path.exists():
            evaluate = either(shell="`assay eval`", python="`project.evaluate()`")
            raise AssayError(f"{self.study.path}: there is no such study yet. Run {evaluate} first.")
        for name in ("floor", "max_drop"):
            if isinstance(rules.get(name), Mapping) and isinstance(self._gate.get(name), Mapping):
                rules[name] = self._gate[name] | rules[name]
        rules = self._gate | rules
        return self.study.gate(rules.pop("run", self.main_system), **rules)

    @property
    def main_system(self) -> str | None:
        """Return the name of the file's first system."""
        return next(iter(self._systems), None)

    def _study_from_anywhere(self) -> Study:
        return self.study if self.folder == Path() else Study(self.study.path.resolve())

    def _add(self, study: Study, overrides: Mapping[str, Any]) -> None:
        """Add the inputs. What has left the project's files since the last time leaves the study."""
        with closing(Database(study.path if study.path.exists() else None)) as db:
            before = Snapshot(db).published
            ended = {name: _UNSET[name] for name in setting(db, "project_keys", [])}
        is_followed = "topics" in self.inputs and "topics" not in overrides
        exact: dict[str, Any] = {"replace": "topics"} if is_followed else {}
        added = study.add(**ended | exact | self.inputs | dict(overrides))
        if added.has_changes:
            log.info(added)
        with closing(Database(study.path)) as db, job_lock(study.path), db.transaction():
            set_setting(db, "project_keys", sorted(_UNSET.keys() & self.inputs.keys()))
            if is_followed:
                follow_question_files(db, before, added.topic_ids)

    def _ask(self, study: Study, name: str, run: str | None) -> int:
        """Ask one system the questions, and return how many of the calls failed."""
        answered = study.answer(run=run, version_of=name, **self._systems[name])
        log.info(answered)
        return answered.failed

    def _chosen(self, names: str | Sequence[str] | None) -> list[str]:
        chosen = list(self._systems) if names is None else listed(names)
        if unknown := [name for name in chosen if name not in self._systems]:
            raise AssayError(
                f"{self._path} has no system named {unknown[0]!r}. Choose from: {some(self._systems, 20) or 'none'}."
            )
        return chosen

    def _table(self, name: str, written: Mapping[str, Any], kind: type[T]) -> T:
        where = f"{self._path}: in [{name}], "
        table = with_plain_keys(written, where)
        check_keys(table, kind.__struct_fields__, where, KEYS)
        return converted(table, kind, where)

    def _system(self, name: str, written: object) -> dict[str, Any]:
        """Return the arguments of `Study.answer` for one of the file's systems."""
        check_run_name(name)
        check_keys([name] if name in KEYS else [], (), f"{self._path}: in [systems], ", KEYS)
        where = f"{self._path}: in [systems.{name}], "
        table = with_plain_keys(written, where) if isinstance(written, dict) else {"system": written}
        check_keys(table, [*SystemTable.__struct_fields__, *GivenSettings.__annotations__], where, KEYS)
        checked_settings(table, where)
        return table | _given(converted(table, SystemTable, where))


def project_of(study: Study) -> Project | None:
    """Return the working folder's project, if this is its study."""
    is_project = read_file(Path(FILE)).keys() & set(ProjectKeys.__struct_fields__)
    project = Project() if is_project else None
    return project if project and project.study.path.resolve() == study.path.resolve() else None


def _given(table: Struct) -> dict[str, Any]:
    return {name: value for name, value in asdict(table).items() if value is not None}
