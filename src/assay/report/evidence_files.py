"""The folder beside a large report, from which its script loads evidence as that is needed."""

from collections.abc import Collection, Iterator
from pathlib import Path

from assay.data.formats.files import check_replaceable, write_file
from assay.data.store.database import as_json
from assay.progress import log, progress
from assay.report.evidence import Evidence
from assay.report.findings import Findings


def write_evidence(findings: Findings, folder: Path) -> None:
    """A file for each topic; and one for each run with the text of its answers, to search in."""
    written = set()
    with progress("Writing the evidence", len(findings.topics) + len(findings.board.runs)) as advance:
        for name, script in _scripts(findings):
            check_replaceable(
                folder / name, rb"^take(Part|Answers)\(", "Move it, or give the report another name."
            )
            written.add(write_file(folder / name, [findings.mask.without_keys(script)]).name)
            advance(1)
    remove_evidence(folder, but=written)
    log.info(f"The report is large, so its evidence is in {folder}. Keep the two together.")


def remove_evidence(folder: Path, but: Collection[str] = ()) -> None:
    """What an earlier report left may hold what this one leaves out or masks. Only assay's own files go."""
    for file in folder.glob("*.js"):
        if (
            file.name not in but
            and file.is_file()
            and file.read_bytes().startswith((b"takePart(", b"takeAnswers("))
        ):
            file.unlink()


def _scripts(findings: Findings) -> Iterator[tuple[str, str]]:
    evidence, answers = Evidence(findings), findings.snapshot.answers
    to_search: dict[str, list[str]] = {run: [] for run in findings.board.runs}
    for at, topic in enumerate(findings.topics):
        part = evidence.part(topic)
        yield f"{at}.js", f"takePart({at}, {as_json(part)});"
        for run, packed in zip(to_search, part["answers"], strict=True):
            shown = packed and (
                packed.get("display") or findings.mask.without_names(answers[run, topic].text)
            )
            to_search[run].append(as_json(shown or ""))
    for at, texts in enumerate(to_search.values()):
        yield f"run-{at}.js", f"takeAnswers({at}, [{','.join(texts)}]);"
