"""The report: one HTML file that loads nothing from the network."""

import base64
import hashlib
from datetime import date
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from assay.data.formats.files import PathLike, check_replaceable, write_file
from assay.data.parts import facets_of
from assay.data.snapshot import PEOPLE, Snapshot
from assay.progress import log, progress
from assay.report import plots
from assay.report.agreement import Agreement
from assay.report.comparison import Comparison
from assay.report.evidence import Evidence
from assay.report.grades import Grades
from assay.report.leaderboard import Leaderboard, score_text
from assay.report.overview import sampled_measures
from assay.report.plan_and_gate import Plan
from assay.report.status import Status
from assay.report.tables import TextTable
from assay.report.wins import Wins
from assay.scoring.analysis.comparison import Compared, compare
from assay.scoring.analysis.plan import to_separate
from assay.scoring.corrected import CorrectedGrid
from assay.scoring.grid import Grid
from assay.scoring.measures.citations import contradictions
from assay.scoring.scores import Scoring, score_study
from assay.text.figures import decimals_of, interval_text, number_text, value_text

MOST_IN_ONE_FILE = 6000  # answers; some 20 MB
MOST_FACETS = 6

_SPENT = {
    "Latency": "Mean latency, in seconds",
    "Cost": "Mean cost of an answer",
    "Tokens": "Mean tokens for an answer",
}
_SCRIPTS = ("elements.js", "topic.js", "grades.js", "overview.js")


def report_path(study: Path, named: PathLike | None) -> Path:
    """By default beside the study, under its name."""
    if named:
        return Path(named)
    check_is_report(path := study.with_suffix(".html"), "Move it, or name the report's file.")
    return path


def check_is_report(path: Path, remedy: str) -> None:
    check_replaceable(path, rb"assay report</title>", remedy)


def write_report(snapshot: Snapshot, scoring: Scoring, path: Path, title: str, mask_names: bool) -> Path:
    return write_file(
        path, [report_html(snapshot, scoring, title, mask_names, path.with_name(f"{path.stem}_files"))]
    )


def report_html(
    snapshot: Snapshot, scoring: Scoring, title: str, mask_names: bool, folder: Path | None
) -> str:
    """A large study's evidence goes into `folder`, a file for each topic; with no folder, it is left out."""
    board, evidence = Leaderboard(scoring), Evidence(snapshot, scoring, mask_names)
    data = evidence.overview(board.runs)
    if len(snapshot.answers) + len(snapshot.rankings) / 4 <= MOST_IN_ONE_FILE:
        data["parts"] = [evidence.part(topic, board.runs) for topic in evidence.topics]
    elif folder:
        data["folder"] = quote(folder.name)
        with progress("Writing the evidence", len(evidence.topics)) as advance:
            for number, topic in enumerate(evidence.topics):
                part = msgspec.json.encode(evidence.part(topic, board.runs))
                file = folder / f"{number}.js"
                check_replaceable(file, rb"^takePart\(", "Move it, or give the report another name.")
                write_file(file, b"takePart(%d, %b);" % (number, part))
                advance(1)
        log.info(f"The report is large, so its evidence is in {folder}. Keep the two together.")
    ranked = [
        score
        for run in board.runs
        if (score := board.find(run, board.measures[0])) and score.value is not None
    ]
    first = scoring.grids[board.measures[0]]
    compared = compare(first) if len(ranked) > 1 and scoring.has_verdict else None
    script = "\n".join(map(_asset, _SCRIPTS))
    environment = Environment(
        loader=PackageLoader("assay.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number_text
    environment.globals.update(interval_text=interval_text, decimals_of=decimals_of, value_text=value_text)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template("report.html").render(
        title=title,
        selection=snapshot.selection,
        made=f"{date.today():%d %B %Y} by assay {version('assay-eval')}",
        board=board,
        scoring=scoring,
        status=Status(snapshot),
        scatter=_scatter(board, "V_strict", "SupportP"),
        trade_offs={
            title: plot
            for name, title in _SPENT.items()
            if scoring.measures[0].rubric and (plot := _scatter(board, name, board.measures[0]))
        },
        bars=plots.Axis.around(ranked, 6, 154) if ranked and scoring.has_verdict else None,
        plots=plots,
        wins=Wins(preferences, _by_rating(board))
        if (preferences := scoring.label_sets.get("preference")) and preferences.values
        else None,
        contradictions=contradictions(snapshot, scoring.label_sets.get("conflict")),
        comparison=compared and Comparison(compared, ()),
        plan=compared and _plan(first, compared),
        corrected=[] if board.is_corrected else _corrected(snapshot),
        agreement=Agreement(snapshot, snapshot.rubrics),
        data=data,
        grades=Grades(snapshot, scoring)
        if "grade" in board.sources and scoring.label_sets["grade"].source
        else None,
        style=_asset("theme.css") + _asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _scatter(board: Leaderboard, across: str, up: str) -> plots.Scatter | None:
    scores = ((board.rank(run), board.find(run, across), board.find(run, up)) for run in board.runs)
    return plots.scatter([plots.Point(rank, x, y) for rank, x, y in scores if x and y])


def report_facets(snapshot: Snapshot) -> list[str]:
    """Those that a report is sliced by unasked: each has a few values, and some topics share one."""
    topics = snapshot.published.values()
    counts = {name: len({topic.facets.get(name) for topic in topics}) for name in facets_of(topics)}
    return [name for name, count in counts.items() if 1 < count < len(topics)][:MOST_FACETS]


def _by_rating(board: Leaderboard) -> list[str]:
    return sorted(
        board.runs, key=lambda run: -(score.value or 0) if (score := board.find(run, "Rating")) else 0
    )


def _plan(grid: Grid, compared: Compared) -> Plan | None:
    top = compared.pairs[0]
    if top.better or top.low is None:
        return None
    return Plan([to_separate(grid, compared, (top.first, top.second))], isinstance(grid, CorrectedGrid))


def _corrected(snapshot: Snapshot) -> list[TextTable]:
    """For each rubric with a sample that people have begun to label: its primary measure, and the comparison."""
    tables = []
    for measure in sampled_measures(snapshot):
        if snapshot.label_set(rubric := snapshot.rubric(measure.rubric), PEOPLE).source:
            scoring = score_study(snapshot, [measure.name], corrected=True)
            plain, like, these = (
                Leaderboard(score_study(snapshot, [measure.name])),
                Leaderboard(scoring),
                Leaderboard(scoring, these_topics=True),
            )
            rows = [
                [run, *(score_text(b.find(run, measure.name)) for b in (plain, like, these))]
                for run in like.runs
            ]
            header = [
                "Run",
                f"{measure.name} by {plain.sources[rubric.name]}",
                "Corrected, for topics like these",
                "For exactly these topics",
            ]
            scored = [score for score in like.scores if score.value is not None]
            summary = Comparison(compare(scoring.grids[measure.name]), ()).summary if len(scored) > 1 else ""
            tables.append(TextTable(header, rows, [*like.attribution(), *like.notes], summary))
    return tables


def _asset(name: str) -> str:
    return files("assay.report").joinpath("templates", name).read_text("utf-8")
