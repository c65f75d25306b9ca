"""Commands that create a study, change what it holds, and write it out."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from assay.data.formats import Export
from assay.progress import log
from assay.ui.cli import options
from assay.ui.cli.options import option, output_file, output_format, repeated, together
from assay.ui.cli.output import say, show
from assay.wording import without_controls

if TYPE_CHECKING:
    from assay.report.results import Format
    from assay.study import Study

_change = click.argument("change", metavar="[N]", type=int, required=False)


@click.command()
@click.argument("folder", default="demo", type=click.Path(path_type=Path))
@options.judge
def demo(folder: Path, judge: str | None, **settings: Any) -> int:
    """Run the whole workflow on the bundled examples.

    It writes four reports and their studies in FOLDER: report.html for cited answers, benchmark.html for graded
    answers, table.html for a table with no reference answers, and versions.html for a verdict that is then
    confirmed. The examples are model-written; the judging is real.
    """
    from assay.ui.demo import run_demo

    # The demo spends no money unless the command says so, whatever assay.toml says.
    return run_demo(folder, say, judge=judge or "local", **settings)


@click.command()
@click.argument("folder", default=".", type=click.Path(path_type=Path))
def init(folder: Path) -> None:
    """Write assay.toml, with example questions and a system."""
    from assay.project import Project
    from assay.steps.starter import FILES

    Project.create(folder)
    say(f"Wrote {', '.join(str(folder / name) for name in FILES)}.")
    log.info(f"Next{'' if folder == Path() else f', in {folder}'}: `assay eval`, and then `assay gate`.")


@click.command()
@together(options.study, options.inputs, options.ray)
def add(study: "Study", **inputs: Any) -> None:
    """Add files to a study, and create it if needed.

    Each file's format is recognised from its content. If any input is bad, nothing is added.
    """
    if study.path.exists() or any(inputs.values()):
        say(study.add(**inputs))
    else:
        study.create()
        say(f"Created {study.path}, with nothing in it. People can write questions in `assay serve STUDY`.")


@click.command()
@together(options.study, output_format())
def status(study: "Study", format: "Format") -> None:
    """Show what a study holds, and what is not judged and why."""
    show(study.status(), format)


@click.command()
@options.study
@click.argument("what", type=click.Choice(get_args(Export)))
@output_file("The file to write; by default standard output.", "path")
@together(options.overwrite, options.by, options.runs)
@option("--year YEAR", "The track's format for answers: 2024, 2025 or 2026.", default=2024)
def export(study: "Study", path: str | None, **values: Any) -> None:
    """Write part of a study in TREC's formats, or as a table.

    `grades` has each grade with its question, answer and reason, and `table` has each answer with all its columns;
    both are CSV if the file's name ends in .csv. `qrels6` has the six columns of the 2025 judging task. `criteria`
    are the weighted rubrics; their `verdicts`, and `battles`, are in RAGDoll's format. `calls` lists every request
    to a chat server, with its raw reply.
    """
    text = study.export(path=path, **values)
    if path is None:
        click.echo(text, nl=False)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@option("--year YEAR", "2024, 2025 or 2026; by default the year that the file looks like.", type=int)
@option("--topics FILE", "The official topics, to check ids and text against.")
@option("--own-corpus", "Accept passage ids that do not look like the track's.")
@option("--strict", "Fail on warnings too.")
def check(files: list[str], year: int | None, topics: str | None, own_corpus: bool, strict: bool) -> int:
    """Check a submission or a run file against TREC RAG's rules.

    Whatever the track only warns about is a warning here too.
    """
    from assay.steps.check import check_files

    checked = check_files(list(files), year, topics, own_corpus)
    for file, result in checked.items():
        for warning in result.warnings:
            log.warning(warning)
        say("\n".join([*result.breaches, f"{file}: {result}"]))
    if year is None and any(result.breaches for result in checked.values()):
        log.info("The year was inferred from the content. If it is wrong, give --year.")
    if topics is None:
        log.info("The topics' ids and text were not checked. To check them, give --topics.")
    return any(result.breaches or (strict and result.warnings) for result in checked.values())


@click.command()
@options.study
@repeated("--run NAME", "A run to remove.", "runs")
@repeated("--topic TOPIC", "A topic to remove, by its id or its question.", "topics")
def remove(study: "Study", runs: list[str], topics: list[str]) -> None:
    """Remove runs or topics from a study. Their labels are kept."""
    say(study.remove(runs, topics))


@click.command()
@together(options.study, click.argument("old"), click.argument("new"))
def rename(study: "Study", old: str, new: str) -> None:
    """Give a run another name. It keeps its labels."""
    say(study.rename(old, new))


@click.command()
@together(options.study, _change)
def undo(study: "Study", change: int | None) -> None:
    """Undo the last add, remove, rename, pin, answer or search.

    With N, undo the removal that has that number in `assay history`.
    """
    say(without_controls(study.undo(change)))


@click.command()
@together(options.study, _change)
def redo(study: "Study", change: int | None) -> None:
    """Redo the change that was last undone, or change N."""
    say(without_controls(study.redo(change)))


@click.command()
@together(options.study, output_format())
def history(study: "Study", format: "Format") -> None:
    """List what was added, removed and renamed."""
    show(study.history(), format)


COMMANDS = (demo, init, add, status, export, check, remove, rename, undo, redo, history)
