"""Commands that read results from a study."""

from typing import TYPE_CHECKING, Any

import click

from assay.ui.cli import options

if TYPE_CHECKING:
    from assay.report.results import Format
    from assay.study import Study


@click.command()
@options.study
@options.measures
@options.runs
@options.facets
@options.where
@options.by
@options.corrected
@options.these_topics
@click.option("--per-topic", is_flag=True, help="Give each topic's score as well as the mean.")
@options.override
@options.format("trec", "autojudge")
def score(study: "Study", format: "Format", **choices: Any) -> None:
    """Print the leaderboard."""
    choices["per_topic"] |= format == "autojudge"
    options.show(study.score(**choices), format)


@click.command()
@options.study
@options.format()
def status(study: "Study", format: "Format") -> None:
    """Show what a study holds, and what is not judged and why."""
    options.show(study.status(), format)


@click.command()
@options.study
@click.option("-o", "--output", "path", metavar="FILE", help="By default beside the study, under its name.")
@options.measures
@options.runs
@options.facets
@options.where
@options.by
@click.option("--title", metavar="TEXT", help="By default the study's name.")
@options.corrected
@options.mask_names
def report(study: "Study", **choices: Any) -> None:
    """Write the report as one HTML file."""
    click.echo(study.report(**choices))


@click.command()
@options.study
@options.by
@options.format()
def wins(study: "Study", format: "Format", by: str | None) -> None:
    """Print how often each run was preferred to each other."""
    options.show(study.wins(by=by), format)


@click.command()
@options.study
@click.argument("old", required=False)
@click.argument("new", required=False)
@options.measures
@options.where
@options.by
@click.option("--limit", type=int, metavar="N", help="Only the worst N.")
@options.format()
def diff(study: "Study", measures: tuple[str, ...], format: "Format", **choices: Any) -> None:
    """List the topics that changed between two runs, and why.

    By default NEW is the newest version, and OLD the one before it.
    """
    choices["new"] = choices["new"] or options.main_system(study)
    options.show_all([study.diff(measure=measure, **choices) for measure in measures or [None]], format)


@click.command()
@options.study
@options.measures
@options.runs
@options.where
@options.by
@options.corrected
@options.format()
def trend(study: "Study", format: "Format", **choices: Any) -> None:
    """List the runs in order of time, and where a change began."""
    options.show(study.trend(**choices), format)


COMMANDS = (score, diff, trend, wins, status, report)
