"""Commands that run a judge. Each returns its exit status."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.errors import Stopped
from assay.progress import log
from assay.ui.cli import options

if TYPE_CHECKING:
    from assay.report.evaluation import Evaluation
    from assay.report.results import Format
    from assay.study import Study


@click.command()
@click.argument("folder", default="demo", type=click.Path(path_type=Path))
@options.judge
def demo(folder: Path, judge: str | None, **settings: Any) -> int:
    """Run the whole workflow on the bundled example.

    Writes FOLDER/report.html for cited answers, FOLDER/benchmark.html for graded ones, FOLDER/table.html for
    a table with no keys, FOLDER/versions.html for a verdict that is then confirmed, and their studies. The
    examples are model-written; the judging is real.
    """
    from assay.report.tables import notes_text
    from assay.ui.demo import (
        check_demo_folder,
        demo_benchmark,
        demo_study,
        demo_table,
        demo_versions,
        stand_in,
    )

    check_demo_folder(folder)
    # The demo spends no money unless it is told to here, whatever assay.toml says.
    settings["judge"] = judge or "local"
    title = "A model-written example"
    failed = _show(
        demo_study(folder).evaluate(**settings, also="all", report=folder / "report.html", title=title)
    )
    for name, study, title in (
        ("benchmark.html", demo_benchmark, "A model-written science benchmark"),
        ("table.html", demo_table, "A model-written table of answers, with no keys"),
    ):
        evaluation = study(folder).evaluate(**settings, report=folder / name, title=title)
        click.echo("\n" + notes_text([f"{title} ({evaluation.report}). {evaluation.verdict.headline}"]))
        failed |= bool(evaluation.failed)
    versions, title = demo_versions(folder), "Two model-written versions of one system"
    evaluation = versions.evaluate(**settings)
    click.echo("\n" + notes_text([f"{title}.", *evaluation.verdict.opening]))
    confirmed = versions.confirm(judge=stand_in)
    report = versions.report(folder / "versions.html", title=title)
    checking = f"After `assay confirm`, with model-written labels in place of yours ({report}):"
    click.echo("\n" + notes_text([checking, *confirmed.verdict.opening]))
    return failed | bool(evaluation.failed or confirmed.failed)


@click.command()
@click.argument("folder", default=".", type=click.Path(path_type=Path))
def init(folder: Path) -> None:
    """Write assay.toml, with questions and a system that run."""
    from assay.project import Project
    from assay.steps.starter import FILES

    Project.create(folder)
    click.echo(f"Wrote {', '.join(str(folder / name) for name in FILES)}.")
    log.info(f"Next{'' if folder == Path() else f', in {folder}'}: `assay eval`, and then `assay gate`.")


@click.command("eval", short_help="Add, judge what is missing, rank the runs, write the report.")
@options.study
@options.inputs
@options.all_citations
@click.option(
    "--also", multiple=True, metavar="RUBRIC", help="Judge this too, or `all` the further ones; repeatable."
)
@options.yes_no
@options.preference
@click.option("--report", metavar="FILE", help="Where to write the report; by default beside the study.")
@options.mask_names
@click.option(
    "--dry-run", is_flag=True, help="Print each step's requests, tokens and cost; send and store nothing."
)
@click.option(
    "--system", "systems", multiple=True, metavar="NAME", help="Ask only this one of assay.toml; repeatable."
)
@click.option("--resume", is_flag=True, help="Ask only what each system's newest version lacks.")
@options.examples
@options.judge
def evaluate(
    study: "Study",
    report: str | None,
    mask_names: bool,
    dry_run: bool,
    systems: tuple[str, ...],
    resume: bool,
    **settings: Any,
) -> int:
    """Add the inputs, judge all that is missing, print the verdict and the leaderboard, and write the report.

    With no STUDY, it first asks each system in assay.toml, and stores its answers as the system's next version.
    """
    from assay.project import project_of

    project = project_of(study)
    if (systems or resume) and not project:
        raise click.UsageError(
            f"--system and --resume are for the study and the systems of {options.PROJECT_FILE}."
        )
    settings["also"] = options.rubrics_of(settings["also"], settings) or (project.rubrics if project else [])
    inputs = options.typed({name: settings.pop(name) for name in options.INPUTS})
    if dry_run:
        options.show(
            study.dry_run_evaluation(inputs=(project.inputs if project else {}) | inputs, **settings)
        )
        if project and project.main_system:
            log.warning("This leaves out asking the project's systems, and judging their new answers.")
        return 0
    settings |= {"report": report or True, "mask_names": mask_names}
    if project:
        is_asked = resume or not click.get_current_context().meta[options.NAMES_STUDY]
        chosen = systems or (None if is_asked else ())
        try:
            return _show(project.evaluate(systems=chosen, resume=resume, inputs=inputs, **settings))
        except (KeyboardInterrupt, Stopped) as stop:
            if not (project.main_system and chosen != ()):
                raise
            cause = str(stop) or "Stopped."
            log.error(f"{cause} What was done is kept. To carry on with no new version, give --resume.")
            return options.UNFINISHED if isinstance(stop, Stopped) else options.INTERRUPTED
    added = study.add(**inputs)
    if added.has_changes:
        log.info(added)
    return _show(study.evaluate(**settings))


@click.command()
@options.study
@click.argument("rubrics", metavar="RUBRIC...", nargs=-1, required=True)
@options.yes_no
@options.all_citations
@options.preference
@click.option(
    "--dry-run", is_flag=True, help="Print the calls, tokens, cost and one prompt, and judge nothing."
)
@options.examples
@options.judge
def judge(study: "Study", rubrics: tuple[str, ...], dry_run: bool, **settings: Any) -> int:
    """Label what is missing under some rubrics.

    A rubric is relevance, support, assignment, grade, hallucination, fluency, as_passage, preference, conflict,
    presence, declining, a .toml file of your own, or a yes-or-no question. Scores still go by the study's own judge,
    if it has one; `assay score --by J` shows this one's.
    """
    chosen = options.rubrics_of(rubrics, settings)
    if dry_run:
        click.echo("\n\n".join(map(str, study.dry_run(chosen, **settings))))
        return 0
    tallies = study.judge(chosen, **settings)
    for tally in tallies:
        if not tally.items:
            log.warning(f"{tally.rubric}: the study has no items. `assay status` shows what it lacks.")
    return any(tally.failed for tally in tallies)


@click.command()
@options.study
@click.argument("rubric")
@click.option("--by", metavar="J", help="The judge to fit; by default the study's own.")
@options.yes_no
@options.format()
def learn(study: "Study", rubric: str, by: str | None, format: "Format", **choices: Any) -> None:
    """Fit a judge to people's labels, and store it as J+learned.

    It shows agreement with people before and after, and stores nothing unless that rises. A rubric of your own
    needs no judge: some dozens of labels teach it to local+learned.
    """
    [chosen] = options.rubrics_of([rubric], choices)
    options.show(study.learn(chosen, by=by), format)


@click.command()
@options.study
@click.option("--by", metavar="NAME", help="Whose relevance labels choose the passages.")
@click.option("--extend", is_flag=True, help="Keep each topic's nuggets, and add what they leave out.")
@click.option(
    "--most", type=int, metavar="N", help="The most nuggets in a chat model's list from now on (20)."
)
@options.judge
def nuggetize(study: "Study", **settings: Any) -> int:
    """Draft nuggets from the keys, or else from the relevant passages."""
    drafted = study.nuggetize(**settings)
    if not (drafted.drafted or drafted.kept or drafted.failed):
        log.warning("There is no relevant passage to draft from. `assay status` shows what the study lacks.")
    return bool(drafted.failed)


@click.command()
@click.argument("rubric")
@click.argument("file", required=False)
@options.yes_no
@options.judge
def label(rubric: str, file: str | None, **settings: Any) -> int:
    """Label the rows of a file, with no study.

    Each row holds the rubric's fields, and is printed with label, probabilities and error added. With no FILE,
    or with -, they are read from standard input.
    """
    from assay.data.formats.files import standard_input
    from assay.data.formats.serializers import json_line
    from assay.records import Failure
    from assay.steps.standalone import labelled

    if file is None and sys.stdin.isatty():
        raise click.UsageError("Name a FILE, or pipe rows in.")
    failed, [chosen] = False, options.rubrics_of([rubric], settings)
    with standard_input() if file in (None, "-") else nullcontext(file) as path:
        for row, outcome in labelled(chosen, path, **settings):
            click.echo(json_line(row), nl=False)
            failed |= isinstance(outcome, Failure)
    return failed


def _show(evaluation: "Evaluation") -> int:
    click.echo(evaluation)
    log.info(f"Report: {evaluation.report}")
    return bool(evaluation.failed)


COMMANDS = (demo, init, evaluate, judge, learn, nuggetize, label)
