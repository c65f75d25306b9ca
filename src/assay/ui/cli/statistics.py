"""Commands that say how sure the scores are, and what would make them surer."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.errors import AssayError
from assay.ui.cli import options
from assay.wording import counted

if TYPE_CHECKING:
    from assay.report.results import Format
    from assay.study import Study


def _limits(flag: str, metavar: str, help: str) -> Callable[[Any], Any]:
    """An option that is one number, or is repeated with a number for each measure."""

    def read(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> object:
        # A measure's name can hold "=" too, as P(rel=2)@10 does.
        parts = [text.rpartition("=") for text in given]
        try:
            limits = {name.strip(): float(number) for name, _, number in parts}
        except ValueError:
            raise click.BadParameter(
                "Give a number such as 0.05, or a measure's, as in Correct=0.05."
            ) from None
        if len(limits) < len(parts):
            raise click.BadParameter("It is given more than once for one measure. Give one limit for each.")
        if "" in limits and len(limits) > 1:
            raise click.BadParameter("Give one number, or name the measure of each.")
        return limits.get("", limits or None)

    return click.option(flag, multiple=True, metavar=metavar, callback=read, help=f"{help}; repeatable.")


@click.command()
@options.study
@click.argument("rubric")
@click.option("--budget", type=int, metavar="N", help="How many labels to ask for.")
@click.option("--minutes", type=float, metavar="X", help="Or how much time there is.")
@click.option("--pace", type=float, default=30, metavar="SECONDS", help="For one label, with --minutes (30).")
@options.measures
@options.runs
@click.option("--pair", nargs=2, metavar="A B", help="To tell these runs apart: draw only where they differ.")
@click.option(
    "--rounds", type=int, default=1, metavar="N", help="Of this size in all; the app draws the later ones."
)
@click.option("--by", metavar="NAME", help="The model whose doubts guide the draw.")
@click.option("--seed", type=int, default=0, metavar="S")
@click.option("-o", "--output", metavar="FILE", help="Write a blind sheet: .jsonl, .csv or .xlsx.")
@click.option("--pending", is_flag=True, help="Draw nothing; write what was drawn and is not labelled yet.")
@click.option("--marked", is_flag=True, help="Draw nothing; write what the model marked for an expert.")
@options.yes_no
def sample(study: "Study", rubric: str, pending: bool, marked: bool, **choices: Any) -> None:
    """Draw the items that are most worth an expert's label."""
    [chosen] = options.rubrics_of([rubric], choices)
    if not (pending or marked):
        click.echo(study.sample(chosen, **choices))
        return
    if not choices["output"]:
        raise click.UsageError(f"{'--marked' if marked else '--pending'} needs --output.")
    if marked and (
        pending or any(choices[name] for name in ("budget", "minutes", "runs", "pair", "measures"))
    ):
        raise click.UsageError("--marked writes all that is marked. It goes only with --output and --by.")
    count = study.sheet(chosen, choices["output"], marked=marked, by=choices["by"])
    click.echo(f"{choices['output']}: {counted(count, 'item')} to label.")


@click.command()
@options.study
@options.measures
@click.option(
    "--pair", "pairs", nargs=2, multiple=True, metavar="A B", help="Test only these runs; repeatable."
)
@options.runs
@options.facets
@options.where
@options.by
@options.corrected
@options.these_topics
@click.option("--fdr", is_flag=True, help="For many runs: let up to 5% of the verdicts be false.")
@click.option("--seed", type=int, default=0, metavar="S")
@options.format()
def compare(study: "Study", measures: tuple[str, ...], format: "Format", **choices: Any) -> None:
    """Say which runs can be told apart."""
    options.show_all([study.compare(measure, **choices) for measure in measures or [None]], format)


@click.command()
@options.study
@click.argument("rubrics", metavar="[RUBRIC]...", nargs=-1)
@click.option("--by", multiple=True, metavar="NAME", help="Only these judges; repeatable.")
@options.format()
def agree(study: "Study", format: "Format", **choices: Any) -> None:
    """Hold judges against each other, people or models."""
    options.show(study.agree(**choices), format)


@click.command()
@options.study
@click.option("-m", "--measure", metavar="NAME", help="By default the leaderboard's first.")
@click.option("--pair", nargs=2, metavar="A B", help="The goal is to tell these runs apart.")
@click.option("--width", type=float, metavar="X", help="The goal is a 95% interval this wide.")
@options.runs
@options.by
@click.option(
    "--corrected/--uncorrected",
    default=None,
    help="Which scores to plan for; corrected ones, once there is a sample.",
)
@options.format()
def plan(study: "Study", format: "Format", **choices: Any) -> None:
    """Estimate how many more labels or topics a goal needs."""
    options.show(study.plan(**choices), format)


@click.command()
@options.study
@click.option("--run", metavar="NAME", help="The run to check; by default the newest version.")
@click.option("--baseline", metavar="NAME", help="Fail if the run is significantly worse than this one.")
@click.option("--release", metavar="NAME", help='The same; by default the pinned run, and "" for none.')
@_limits("--max-drop", "[MEASURE=]D", "Pass only if a fall of more than this from the baseline is ruled out")
@_limits("--floor", "[MEASURE=]X", "Fail if its score is worse than this")
@click.option(
    "--must-pass",
    multiple=True,
    metavar="TOPIC[=X]",
    help="An id or a question that must get the best score, or X; repeatable.",
)
@click.option("--must-pass-file", metavar="FILE", help="The same, one on each line.")
@options.measures
@options.facets
@options.where
@options.by
@options.corrected
@click.option(
    "--allow-missing-text", is_flag=True, help="Do not fail for citations whose passage has no text."
)
@click.option(
    "--summary", type=click.File("a", "utf-8"), metavar="FILE", help="Append the Markdown to this file too."
)
@options.format(default="markdown")
def gate(study: "Study", format: "Format", summary: Any, must_pass_file: str | None, **choices: Any) -> int:
    """For CI: exit 1 if a run is worse than a baseline, the release or a floor."""
    from assay.project import project_of

    rules = options.typed(choices)
    if must_pass_file:
        from assay.data.formats.files import lines

        if not (listed := [line.strip() for line in lines(Path(must_pass_file)) if line.strip()]):
            raise AssayError(f"{must_pass_file}: this lists no topic. Put an id or a question on each line.")
        rules["must_pass"] = [*choices["must_pass"], *listed]
    verdict = (project_of(study) or study).gate(**rules)
    options.show(verdict, format)
    if summary:
        summary.write(verdict.render("markdown") + "\n")
        summary.flush()  # a fault in closing it would go unseen
    return not verdict.passed


@click.command()
@options.study
@click.option("--run", metavar="NAME", help="By default the study's only one.")
@options.measures
@options.by
@click.option("--group", "groups", type=int, multiple=True, metavar="N", help="Only this group; repeatable.")
@click.option("-o", "--output", metavar="FILE", help="Write the questions as a sheet: .jsonl, .csv or .xlsx.")
@options.format()
def failures(study: "Study", format: "Format", **choices: Any) -> None:
    """Group a run's failing answers by subject."""
    options.show(study.failures(**choices), format)


COMMANDS = (sample, compare, failures, agree, plan, gate)
