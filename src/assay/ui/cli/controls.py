"""The command that tests judges on planted errors."""

from typing import TYPE_CHECKING, Any

import click

from assay.ui.cli import options

if TYPE_CHECKING:
    from assay.report.results import Format
    from assay.study import Study


@click.command(short_help="Test judges on planted errors and harmless changes.")
@options.study
@click.option("--judge", "judges", multiple=True, metavar="J", help=f"{options.JUDGES}; repeatable.")
@click.option("--rubric", "rubrics", multiple=True, metavar="NAME", help="Only this rubric; repeatable.")
@click.option("--count", type=int, default=20, metavar="N", help="The most items for each rubric (20).")
@click.option("--seed", type=int, default=0, metavar="S", help="Random seed for the sample and the changes.")
@options.format()
@options.examples
@options.judge_settings
def controls(study: "Study", format: "Format", **choices: Any) -> int:
    """Count the planted errors that each judge catches, and the harmless changes that move it.

    The changes are made in copies of the study's own answers, so it needs no labels, and it stores none.
    """
    options.show(result := study.controls(**choices), format)
    return bool(result.failed)


COMMANDS = (controls,)
