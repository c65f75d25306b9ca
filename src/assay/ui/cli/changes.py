"""Commands that remove, rename and take back."""

from typing import TYPE_CHECKING

import click

from assay.ui.cli import options
from assay.wording import without_controls

if TYPE_CHECKING:
    from assay.report.results import Format
    from assay.study import Study

_change = click.argument("change", metavar="[N]", type=int, required=False)


@click.command()
@options.study
@click.option("--run", "runs", multiple=True, metavar="NAME", help="Repeatable.")
@click.option("--topic", "topics", multiple=True, metavar="TOPIC", help="An id or a question; repeatable.")
def remove(study: "Study", runs: tuple[str, ...], topics: tuple[str, ...]) -> None:
    """Take runs or topics out of a study. Labels are kept."""
    click.echo(study.remove(runs, topics))


@click.command()
@options.study
@click.argument("old")
@click.argument("new")
def rename(study: "Study", old: str, new: str) -> None:
    """Give a run another name. Its labels follow it."""
    click.echo(study.rename(old, new))


@click.command()
@options.study
@click.argument("run", required=False)
@click.option("--none", is_flag=True, help="Pin no run.")
def pin(study: "Study", run: str | None, none: bool) -> None:
    """Make a run the release, which every gate also holds its run to.

    By default RUN is the newest version.
    """
    if none and run:
        raise click.UsageError("Give a RUN or --none, and not both.")
    click.echo(study.pin("" if none else run or options.main_system(study)))


@click.command()
@options.study
@_change
def undo(study: "Study", change: int | None) -> None:
    """Take back the last add, remove, rename, pin, answer or search.

    With N, take back that removal from `assay history` instead.
    """
    click.echo(without_controls(study.undo(change)))


@click.command()
@options.study
@_change
def redo(study: "Study", change: int | None) -> None:
    """Make again the change that was last taken back, or change N."""
    click.echo(without_controls(study.redo(change)))


@click.command()
@options.study
@options.format()
def history(study: "Study", format: "Format") -> None:
    """List what was added, removed and renamed."""
    options.show(study.history(), format)


COMMANDS = (remove, rename, pin, undo, redo, history)
