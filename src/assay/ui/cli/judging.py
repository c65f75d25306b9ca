"""Commands that run a model judge. Each returns its exit status."""

import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import click

from assay.errors import Stopped
from assay.progress import log
from assay.ui.cli import options
from assay.ui.cli.options import option, output_file, output_format, repeated, together
from assay.ui.cli.output import INTERRUPTED, UNFINISHED, say, show, terminal
from assay.wording import counted

if TYPE_CHECKING:
    from assay.report.results import Format
    from assay.study import Study

_rubrics = click.argument("rubrics", metavar="RUBRIC...", nargs=-1, required=True)


@click.command("eval", short_help="Add inputs, judge them, rank the runs and write the report.")
@together(options.study, options.inputs)
@repeated("--also RUBRIC", "Judge this rubric too, or `all` of the built-in ones.")
@together(options.yes_no, options.items)
@option("--report FILE", "Where to write the report; by default beside the study.")
@options.mask_names
@option("--dry-run", "Print each step's requests, tokens and cost. Nothing is sent or stored.")
@repeated("--system NAME", "Ask only this system of assay.toml.", "systems")
@option("--resume", "Ask only for the answers that each system's newest version lacks.")
@together(options.examples, options.judge)
def evaluate(study: "Study", dry_run: bool, systems: list[str], resume: bool, **values: Any) -> int:
    """Add the inputs, judge all that is missing, print the verdict and the leaderboard, and write the report.

    With no STUDY, it first asks each system in assay.toml, and stores its answers as the system's next version.
    """
    from assay.project import project_of

    project = project_of(study)
    if (systems or resume) and not project:
        raise click.UsageError("--system and --resume work only on the study that assay.toml describes.")
    values["also"] = options.pop_rubrics(values["also"], values) or (project.rubrics if project else [])
    inputs = options.typed({name: values.pop(name) for name in options.INPUT_NAMES})
    report = {"report": values.pop("report") or True, "mask_names": values.pop("mask_names")}
    if dry_run:
        show(study.dry_run_evaluation(inputs=(project.inputs if project else {}) | inputs, **values))
        if project and project.main_system:
            log.warning("This leaves out asking the project's systems, and judging their new answers.")
        return 0
    if project:
        asked = systems or (() if terminal().typed_study and not resume else None)  # None asks them all
        try:
            evaluation = project.evaluate(systems=asked, resume=resume, inputs=inputs, **values, **report)
        except (KeyboardInterrupt, Stopped) as stop:
            if asked == () or not project.main_system:
                raise
            cause = str(stop) or "Stopped."
            log.error(f"{cause} What was done is kept. To carry on with no new version, give --resume.")
            return UNFINISHED if isinstance(stop, Stopped) else INTERRUPTED
    else:
        added = study.add(**inputs)
        if added.has_changes:
            log.info(added)
        evaluation = study.evaluate(**values, **report)
    say(evaluation)
    log.info(f"Report: {evaluation.report}")
    return bool(evaluation.failed)


@click.command()
@together(options.study, _rubrics, options.yes_no, options.items)
@option("--dry-run", "Print the calls, tokens, cost and one prompt, and judge nothing.")
@together(options.examples, options.judge)
def judge(study: "Study", rubrics: list[str], dry_run: bool, **values: Any) -> int:
    """Label the items of some rubrics that have no label yet.

    A RUBRIC is relevance, support, assignment, grade, hallucination, fluency, as_passage, preference, conflict,
    presence, declining, a .toml file of your own, or a yes-or-no question. Scores still use the study's own judge,
    if it has one; `assay score --by J` shows this judge's scores.
    """
    chosen = options.pop_rubrics(rubrics, values)
    if dry_run:
        say("\n\n".join(map(str, study.dry_run(chosen, **values))))
        return 0
    tallies = study.judge(chosen, **values)
    for tally in tallies:
        if not tally.items:
            log.warning(f"{tally.rubric}: the study has no items. `assay status STUDY` shows what it lacks.")
    return any(tally.failed for tally in tallies)


@click.command(short_help="Draft nuggets from reference answers or relevant passages.")
@options.study
@option("--by NAME", "Choose the passages by this judge's relevance labels.")
@option("--extend", "Keep each topic's nuggets, and add what they leave out.")
@option("--most N", "The most nuggets in a chat model's list from now on (20).", type=int)
@options.judge
def nuggetize(study: "Study", **values: Any) -> int:
    """Draft nuggets from the reference answers, or else from the relevant passages."""
    drafted = study.nuggetize(**values)
    if not (drafted.drafted or drafted.kept or drafted.failed):
        log.warning("There is no relevant passage to draft from. `assay status STUDY` shows what is missing.")
    return bool(drafted.failed)


@click.command()
@together(click.argument("rubric"), click.argument("file", required=False), options.yes_no, options.judge)
def label(rubric: str, file: str | None, **values: Any) -> int:
    """Label the rows of a file, with no study.

    Each row holds the rubric's fields, and is printed with label, probabilities and error added. With no FILE,
    or with -, the rows are read from standard input.
    """
    from assay.data.formats.files import standard_input
    from assay.data.formats.serializers import json_line
    from assay.records import Failure
    from assay.steps.standalone import labelled

    if file is None and sys.stdin.isatty():
        raise click.UsageError("Name a FILE, or pipe rows in.")
    [chosen] = options.pop_rubrics([rubric], values)
    failed = False
    with standard_input() if file in (None, "-") else nullcontext(file) as path:
        for row, outcome in labelled(chosen, path, **values):
            click.echo(json_line(row), nl=False)
            failed |= isinstance(outcome, Failure)
    return failed


@click.command(short_help="Test judges on planted errors and harmless changes.")
@options.study
@repeated("--judge J", options.JUDGES, "judges")
@repeated("--rubric NAME", "Test only this rubric.", "rubrics")
@option("--count N", "The most items to sample for each rubric.", default=20)
@together(options.seed, output_format(), options.examples, options.judge_settings)
def controls(study: "Study", format: "Format", **values: Any) -> int:
    """Count the planted errors that each judge catches, and the harmless changes that move its label.

    The changes are made in copies of the study's own answers. No labels are needed, and none are stored.
    """
    result = study.controls(**values)
    show(result, format)
    return bool(result.failed)


@click.command()
@together(click.argument("rubric"), options.prompts)
def prompt(rubric: str, prompts: str | None) -> None:
    """Print a chat judge's prompt, to read or to change.

    RUBRIC may also be `nuggets`, `answer`, `cited-answer`, `passage-answer` or `questions`. Save your version
    as FOLDER/RUBRIC.txt, and give --prompts FOLDER.
    """
    from assay.steps.standalone import prompt_of

    click.echo(prompt_of(rubric, prompts))


@click.group()
def batch() -> None:
    """Judge through OpenAI's batch files."""


@batch.command()
@together(options.study, _rubrics, output_file("The file of requests.", "path", required=True))
@option("--judge J", "The judge, as openai:MODEL.")
@option("--base-url URL", "The server that will run the batch; by default OpenAI.")
@together(options.parameters, options.examples, options.items, options.prompts)
def write(study: "Study", **values: Any) -> None:
    """Write the pending requests."""
    written = study.write_batch(**values)
    say("\n".join(f"{path}: {counted(n, 'request')}" for path, n in written.items()) or "Nothing is pending.")


@batch.command()
@together(options.study, click.argument("paths", metavar="FILE...", nargs=-1, required=True), options.prices)
def read(study: "Study", **values: Any) -> int:
    """Read the files of results and errors that the server returned."""
    tallies = study.read_batch(**values)
    say("\n".join(map(str, tallies)) or "Nothing new to read.")
    return any(tally.failed for tally in tallies)


COMMANDS = (evaluate, judge, nuggetize, label, controls, prompt, batch)
