"""The report: one HTML file that loads nothing from the network."""

import base64
import hashlib
from datetime import date
from functools import partial
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from assay import __version__
from assay.data.formats.files import PathLike, check_replaceable, is_study, write_file
from assay.data.parts import facets_of
from assay.data.snapshot import Snapshot
from assay.report import gaps, glossary, medals, plots
from assay.report.agreement import Agreement
from assay.report.evidence import Evidence
from assay.report.evidence_files import remove_evidence, write_evidence
from assay.report.findings import Findings
from assay.report.leaderboard import Leaderboard
from assay.report.masking import Mask
from assay.report.page_data import page_data
from assay.report.status import Status
from assay.report.tables import note_html
from assay.report.verdict import Verdict
from assay.report.wins import Wins
from assay.text.edits import edit_html
from assay.text.formatting import decimals_of, interval_text, number_text, value_text
from assay.wording import counted

MAX_ANSWERS_IN_ONE_FILE = 6000  # answers; some 20 MB
MOST_FACETS = 6

_SPENT = ("Latency", "Cost", "Tokens")
_STYLES = ("theme", "report", "tables", "evidence", "markdown", "trend", "print")
_SCRIPTS = (
    *("elements", "markdown", "study", "filters", "answer"),  # what the views are made of
    *("leaderboard", "heat", "scores", "changes", "grades", "evidence"),
    *("print", "keyboard", "address"),
)


def report_path(study: Path, named: PathLike | None) -> Path:
    """By default beside the study, under its name."""
    if named:
        if Path(named).suffix.lower() not in (".html", ".htm") and not is_study(Path(named)):
            check_is_report(Path(named), "Name an .html file.")
        return Path(named)
    check_is_report(path := study.with_suffix(".html"), "Move it, or name the report's file.")
    return path


def check_is_report(path: Path, remedy: str) -> None:
    check_replaceable(path, rb"assay report</title>", remedy)


def report_facets(snapshot: Snapshot) -> list[str]:
    """Those that a report is sliced by unasked: each has a few values, and some topics share one."""
    topics = snapshot.published.values()
    counts = {name: len({topic.facets.get(name) for topic in topics}) for name in facets_of(topics)}
    return [name for name, count in counts.items() if 1 < count < len(topics)][:MOST_FACETS]


def write_report(findings: Findings, verdict: Verdict, path: Path, title: str) -> Path:
    folder = path.with_name(f"{path.stem}_files")
    if not _fits_one_file(findings.snapshot):
        write_evidence(findings, folder)
        return write_file(path, [report_html(findings, verdict, title, folder)])
    written = write_file(path, [report_html(findings, verdict, title, None)])
    remove_evidence(folder)
    return written


def report_html(findings: Findings, verdict: Verdict, title: str, folder: Path | None) -> str:
    """A large study's evidence is loaded from `folder`; with no folder, it is left out."""
    snapshot, scoring, board = findings.snapshot, findings.scoring, findings.board
    data = page_data(findings)
    if _fits_one_file(snapshot):
        data["parts"] = list(map(Evidence(findings).part, findings.topics))
    elif folder:
        data["folder"] = quote(folder.name)
    headline = findings.measure.name
    ranked = [board.score(run, headline) for run in findings.grid.scored_runs]
    preferences = scoring.label_sets.get("preference")
    spent = (_scatter(board, name, headline) for name in _SPENT if findings.measure.rubric)
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    return findings.mask.without_keys(
        _environment(findings)
        .get_template("report.html")
        .render(
            title=title,
            made=f"{date.today():%d %B %Y} by assay {__version__}",
            verdict=verdict,
            status=Status(snapshot),
            scatter=_scatter(board, "V_strict", "SupportP"),
            trade_offs=list(filter(None, spent)),
            bars=plots.Axis.around(ranked, 6, 114) if ranked and scoring.has_verdict else None,
            wins=Wins(preferences, _by_rating(board)) if preferences and preferences.values else None,
            agreement=Agreement(snapshot, snapshot.rubrics),
            data=data,
            style="".join(_asset(f"{name}.css") for name in _STYLES),
            script=script,
            script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        )
    )


def _environment(findings: Findings) -> Environment:
    mask, questions = findings.mask.for_sharing(), findings.scoring.questions
    environment = Environment(
        loader=PackageLoader("assay.report"),
        autoescape=True,
        finalize=partial(_shown, mask),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=number_text,
        note=lambda note: Markup(note_html(mask(glossary.with_questions(note, questions)))),
        edit=lambda edit: Markup(edit_html(mask(edit))),
        question=lambda topic: questions.get(topic) or topic,
    )
    environment.globals.update(
        findings=findings,
        scoring=findings.scoring,
        board=findings.board,
        glossary=glossary,
        plots=plots,
        GAPS_CAPTION=gaps.CAPTION,
        GRADES=medals.GRADES,
        MEDAL_LEGEND=medals.LEGEND,
        address=partial(_address, findings),
        counted=counted,
        interval_text=interval_text,
        decimals_of=decimals_of,
        value_text=value_text,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _shown(mask: Mask, value: object) -> str:
    """Every value that a template prints passes through here. Markup is made of values that have passed."""
    return value if isinstance(value, Markup) else mask(str(value))


def _fits_one_file(snapshot: Snapshot) -> bool:
    return len(snapshot.answers) + len(snapshot.rankings) / 4 <= MAX_ANSWERS_IN_ONE_FILE


def _address(findings: Findings, view: str, **choices: object) -> Markup:
    """Write an address as address.js reads it. A measure that the report lacks is left to the view's default."""
    mask = findings.mask
    if choices.get("measure") not in findings.scoring.grids:
        choices.pop("measure", None)
    fields = {".".join(mask(name.split(".", 1))): mask(value) for name, value in choices.items()}
    return escape(f"#{view}?{urlencode(fields)}")


def _scatter(board: Leaderboard, across: str, up: str) -> plots.Scatter | None:
    scores = ((board.rank(run), board.find(run, across), board.find(run, up)) for run in board.runs)
    return plots.scatter([plots.Point(rank, x, y) for rank, x, y in scores if x and y])


def _by_rating(board: Leaderboard) -> list[str]:
    return sorted(
        board.runs, key=lambda run: -(score.value or 0) if (score := board.find(run, "Rating")) else 0
    )


def _asset(name: str) -> str:
    return files("assay.report").joinpath("templates", name).read_text("utf-8")
