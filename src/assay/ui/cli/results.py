"""Commands that give scores and verdicts, and say how sure those are."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.errors import AssayError
from assay.ui.cli import options
from assay.ui.cli.options import (
    by,
    corrected,
    facets,
    measures,
    option,
    output_format,
    repeated,
    runs,
    together,
    where,
)
from assay.ui.cli.output import say, show

if TYPE_CHECKING:
    from assay.report.results import Format
    from assay.study import Study


@click.command()
@together(options.study, measures, runs, facets, where, by, corrected, options.these_topics)
@option("--per-topic", "Give each topic's score as well as the mean.")
@together(options.override, output_format("trec", "autojudge"))
def score(study: "Study", format: "Format", **values: Any) -> None:
    """Print the leaderboard."""
    values["per_topic"] |= format == "autojudge"
    show(study.score(**values), format)


@click.command()
@together(options.study, measures)
@repeated("--pair A B", "Test only this pair of runs.", "pairs", nargs=2)
@together(runs, facets, where, by, corrected, options.these_topics)
@option("--fdr", "For many runs: hold the false discovery rate to 5%, which finds more differences.")
@together(options.seed, output_format())
def compare(study: "Study", measures: tuple[str, ...], format: "Format", **values: Any) -> None:
    """Test which runs differ significantly."""
    show([study.compare(measure, **values) for measure in measures or [None]], format)


@click.command()
@together(options.study, click.argument("old", required=False), click.argument("new", required=False))
@together(measures, where, by, option("--limit N", "List only the worst N.", type=int), output_format())
def diff(study: "Study", measures: tuple[str, ...], format: "Format", **values: Any) -> None:
    """List the topics that changed between two runs, and why.

    By default NEW is the newest version, and OLD is the version before it.
    """
    values["new"] = values["new"] or options.main_system(study)
    show([study.diff(measure=measure, **values) for measure in measures or [None]], format)


@click.command()
@together(options.study, measures, runs, where, by, corrected, output_format())
def trend(study: "Study", format: "Format", **values: Any) -> None:
    """List the runs in order of time, and where a change began."""
    show(study.trend(**values), format)


@click.command()
@together(options.study, option("--run NAME", "The run; by default the study's only one."), measures, by)
@repeated("--group N", "Show only the group with this number.", "groups", type=int)
@together(options.output_file("Write the questions as a sheet: .jsonl, .csv or .xlsx."), output_format())
def failures(study: "Study", format: "Format", **values: Any) -> None:
    """Group a run's failing answers by subject."""
    show(study.failures(**values), format)


@click.command()
@together(options.study, by, output_format())
def wins(study: "Study", format: "Format", by: str | None) -> None:
    """Print how often each run was preferred to each other run."""
    show(study.wins(by=by), format)


@click.command()
@together(options.study, facets, by, corrected, options.override, output_format("trec"))
def medals(study: "Study", format: "Format", **values: Any) -> None:
    """Rank the runs by their count of grade 5, then of 4, and so on."""
    show(study.medals(**values), format)


@click.command()
@options.study
@options.output_file("The file to write; by default beside the study, under its name.", "path")
@together(measures, runs, facets, where, by, corrected, options.mask_names)
@option("--title TEXT", "The report's title; by default the study's name.")
def report(study: "Study", **values: Any) -> None:
    """Write the report as one HTML file."""
    click.echo(study.report(**values))


@click.command()
@options.study
@option("--measure NAME", "The measure; by default the leaderboard's first.", "-m")
@option("--pair A B", "Plan to tell these two runs apart.", nargs=2)
@option("--width X", "Plan for a 95% interval of this width.", type=float)
@together(runs, by)
@option(
    "--corrected/--uncorrected",
    "Plan for corrected scores; the default once there is a sample.",
    default=None,
)
@output_format()
def plan(study: "Study", format: "Format", **values: Any) -> None:
    """Estimate how many more labels or topics a goal needs."""
    show(study.plan(**values), format)


def _limits(_: click.Context, __: click.Parameter, given: list[str]) -> object:
    """Parse an option that is one number, or that is repeated as MEASURE=NUMBER."""
    parts = [text.rpartition("=") for text in given]  # a measure's name can hold "=" too, as P(rel=2)@10 does
    try:
        limits = {name.strip(): float(number) for name, _, number in parts}
    except ValueError:
        raise click.BadParameter("Give a number such as 0.05, or a measure's, as in Correct=0.05.") from None
    if len(limits) < len(parts):
        raise click.BadParameter("It is given more than once for one measure. Give one limit for each.")
    if "" in limits and len(limits) > 1:
        raise click.BadParameter("Give one number, or name the measure of each.")
    return limits.get("", limits or None)


@click.command(short_help="For CI: exit with 1 if a run is worse than it may be.")
@options.study
@option("--run NAME", "The run to check; by default the newest version.")
@option("--baseline NAME", "Fail if the run is significantly worse than this run.")
@option("--release NAME", 'A second baseline; by default the pinned run, and "" for none.')
@repeated(
    "--max-drop [MEASURE=]D", "Pass only if a larger drop from the baseline is ruled out.", callback=_limits
)
@repeated("--floor [MEASURE=]X", "Fail if the run's score is worse than this.", callback=_limits)
@repeated("--must-pass TOPIC[=X]", "An id or a question that must get the best score, or at least X.")
@option("--must-pass-file FILE", "A file of such topics, one on each line.")
@together(measures, facets, where, by, corrected)
@option("--allow-missing-text", "Do not fail for citations whose passage has no text.")
@option("--summary FILE", "Append the result to this file too, as Markdown.", type=click.File("a", "utf-8"))
@output_format(default="markdown")
def gate(study: "Study", format: "Format", summary: Any, must_pass_file: str | None, **values: Any) -> int:
    """For CI: exit with 1 if a run is worse than a baseline, the release or a floor."""
    from assay.data.formats.files import lines
    from assay.project import project_of

    rules = options.typed(values)
    if must_pass_file:
        listed = [line.strip() for line in lines(Path(must_pass_file)) if line.strip()]
        if not listed:
            raise AssayError(f"{must_pass_file}: this lists no topic. Put an id or a question on each line.")
        rules["must_pass"] = [*values["must_pass"], *listed]
    result = (project_of(study) or study).gate(**rules)
    show(result, format)
    if summary:
        summary.write(result.render("markdown") + "\n")
        summary.flush()  # an error while closing the file would go unseen
    return not result.passed


@click.command(short_help="Make a run the release, which every gate also compares with.")
@together(options.study, click.argument("run", required=False), option("--none", "Pin no run."))
def pin(study: "Study", run: str | None, none: bool) -> None:
    """Make RUN, by default the newest version, the release. Every gate then also compares its run with it."""
    if none and run:
        raise click.UsageError("Give a RUN or --none, and not both.")
    say(study.pin("" if none else run or options.main_system(study)))


COMMANDS = (score, compare, diff, trend, failures, wins, medals, report, plan, gate, pin)
