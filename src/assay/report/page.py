"""The report is one HTML file that loads nothing from the network. A large study's evidence is in a folder."""

import base64
import hashlib
import re
from collections.abc import Collection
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
from assay.progress import log, progress
from assay.report import gap_chart, glossary, plots
from assay.report.agreement import Agreement
from assay.report.comparison import Comparison
from assay.report.evidence import EvidencePacker
from assay.report.findings import Findings
from assay.report.leaderboard import Leaderboard, score_text
from assay.report.page_data import page_data
from assay.report.plan import Plan
from assay.report.status import Status
from assay.report.tables import TextTable, note_html
from assay.report.verdict import Verdict
from assay.report.wins import Wins
from assay.scoring.analysis.medals import GRADES
from assay.scoring.analysis.verdict import Correction
from assay.scoring.corrected import CorrectedGrid
from assay.text import formatting
from assay.text.edits import edit_html
from assay.wording import call, counted

MAX_ANSWERS_IN_ONE_FILE = 6000  # about 20 MB
MAX_DEFAULT_FACETS = 6

_EVIDENCE_SCRIPT = rb"^take(Part|Answers)\("
_STYLES = ("theme", "report", "tables", "evidence", "markdown", "trend", "print")
_SHARED_SCRIPTS = ("elements", "markdown", "study", "filters", "answer")
_VIEW_SCRIPTS = ("leaderboard", "heat", "scores", "changes", "grades", "evidence")
_SCRIPTS = (*_SHARED_SCRIPTS, *_VIEW_SCRIPTS, "print", "keyboard", "address")


def report_path(study: Path, named: PathLike | None) -> Path:
    """Return where to write the report, by default beside the study. Refuse to replace an unrelated file."""
    path = Path(named) if named else study.with_suffix(".html")
    if not named:
        check_is_report(path, "Move it, or name the report's file.")
    elif path.suffix.lower() not in (".html", ".htm") and not is_study(path):
        check_is_report(path, "Name an .html file.")
    return path


def check_is_report(path: Path, remedy: str) -> None:
    check_replaceable(path, rb"assay report</title>", remedy)


def report_facets(snapshot: Snapshot) -> list[str]:
    """Return the facets that a report is sliced by unless others are named: those whose values topics share."""
    topics = snapshot.published.values()
    counts = {name: len({topic.facets.get(name) for topic in topics}) for name in facets_of(topics)}
    return [name for name, count in counts.items() if 1 < count < len(topics)][:MAX_DEFAULT_FACETS]


def write_report(findings: Findings, verdict: Verdict, path: Path, title: str) -> Path:
    folder = path.with_name(f"{path.stem}_files")
    scripts = () if _fits_one_file(findings.snapshot) else _write_evidence(findings, folder)
    written = write_file(path, [report_html(findings, verdict, title, folder)])
    # An earlier report's scripts may hold what this report leaves out or masks.
    for file in folder.glob("*.js"):
        is_stale = file.name not in scripts and file.is_file()
        if is_stale and re.match(_EVIDENCE_SCRIPT, file.read_bytes()):
            file.unlink()
    return written


def report_html(findings: Findings, verdict: Verdict, title: str, folder: Path | None) -> str:
    """Return the page. A large study's evidence is loaded from `folder`, and is left out if there is no folder."""
    snapshot, scoring, board = findings.snapshot, findings.scoring, findings.board
    headline = findings.measure.name
    data = page_data(findings)
    if _fits_one_file(snapshot):
        data["parts"] = list(map(EvidencePacker(findings).pack, findings.topics))
    elif folder:
        data["folder"] = quote(folder.name)
    ranked = [board.score(run, headline) for run in findings.grid.scored_runs]
    rated = filter(None, (board.find(run, "Rating") for run in board.runs))
    ratings = {score.run_id: score.value or 0 for score in rated}
    by_rating = sorted(board.runs, key=lambda run: -ratings.get(run, 0))
    preferences = scoring.label_sets.get("preference")
    cost_measures = ("Latency", "Cost", "Tokens") if findings.measure.rubric else ()
    costs = (plots.scatter(board, name, headline) for name in cost_measures)
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    template = _environment(findings).get_template("report.html")
    page = template.render(
        title=title,
        made=f"{date.today():%d %B %Y} by assay {__version__}",
        verdict=verdict,
        comparison=findings.compared and Comparison(findings.compared),
        plan=findings.need and Plan([findings.need], isinstance(findings.grid, CorrectedGrid)),
        corrections={one.measure.name: _correction_table(one) for one in findings.corrections},
        status=Status(snapshot),
        scatter=plots.scatter(board, "V_strict", "SupportP"),
        trade_offs=list(filter(None, costs)),
        bars=plots.Axis.around(ranked, 6, 114) if ranked and scoring.has_verdict else None,
        wins=Wins(preferences, by_rating) if preferences and preferences.values else None,
        agreement=Agreement(snapshot, snapshot.rubrics),
        data=data,
        style="".join(_asset(f"{name}.css") for name in _STYLES),
        script=script,
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )
    return findings.mask.without_keys(page)


def _write_evidence(findings: Findings, folder: Path) -> Collection[str]:
    names = set()
    with progress("Writing the evidence", len(findings.topics) + len(findings.board.runs)) as advance:
        for name, script in EvidencePacker(findings).scripts():
            check_replaceable(folder / name, _EVIDENCE_SCRIPT, "Move it, or give the report another name.")
            write_file(folder / name, [findings.mask.without_keys(script)])
            names.add(name)
            advance(1)
    log.info(f"The report is large, so its evidence is in {folder}. Keep the two together.")
    return names


def _correction_table(correction: Correction) -> TextTable:
    measure, uncorrected, corrected, compared = correction
    plain, like = Leaderboard(uncorrected), Leaderboard(corrected)
    boards = plain, like, Leaderboard(corrected, these_topics=True)
    rows = [[run, *(score_text(board.find(run, measure.name)) for board in boards)] for run in like.runs]
    by_model = f"{measure.name} by {plain.sources[measure.rubric]}"
    header = ["Run", by_model, "Corrected, for topics like these", "For exactly these topics"]
    title = Comparison(compared).summary if compared else ""
    return TextTable(header, rows, [*like.attribution, *like.notes], title)


def _environment(findings: Findings) -> Environment:
    mask, questions = findings.mask.for_sharing(), findings.scoring.questions
    environment = Environment(
        loader=PackageLoader("assay.report"),
        autoescape=True,
        # Every value that a template prints is masked here. Markup is built from values that were already masked.
        finalize=lambda value: value if isinstance(value, Markup) else mask(str(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=formatting.number_text,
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
        formatting=formatting,
        GAPS_CAPTION=gap_chart.CAPTION,
        GRADES=GRADES,
        address=partial(_address, findings),
        call_text=call,
        counted=counted,
        score_text=score_text,
        value_text=formatting.value_text,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _fits_one_file(snapshot: Snapshot) -> bool:
    return len(snapshot.answers) + len(snapshot.rankings) / 4 <= MAX_ANSWERS_IN_ONE_FILE


def _address(findings: Findings, view: str, **choices: object) -> Markup:
    """Return a link to a view, as address.js reads it. A measure that the report lacks is left to the default."""
    if choices.get("measure") not in findings.scoring.grids:
        choices.pop("measure", None)
    mask = findings.mask
    fields = {".".join(mask(name.split(".", 1))): mask(value) for name, value in choices.items()}
    return escape(f"#{view}?{urlencode(fields)}")


def _asset(name: str) -> str:
    return files("assay.report").joinpath("templates", name).read_text("utf-8")
