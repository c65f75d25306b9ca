"""What commands print: results to standard output, and notices to standard error."""

import logging
import shlex
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from assay.progress import log
from assay.text.redaction import without_seen_keys
from assay.wording import naming_study, without_controls

if TYPE_CHECKING:
    from assay.report.results import Format, Result

UNFINISHED, BAD_INPUT, INTERRUPTED = 1, 2, 130  # exit statuses

_MACHINE_FORMATS = ("csv", "jsonl", "trec", "autojudge")


class Terminal(logging.Handler):
    """The log handler of one command, which is also its click context's `obj`."""

    typed_study: str | None = None  # the STUDY argument, or "" if the project's file stands for it

    def with_study(self, text: str) -> str:
        """Put the user's study into the commands that a text suggests."""
        typed = self.typed_study
        return text if typed is None else naming_study(text, typed and shlex.quote(typed))

    def emit(self, record: logging.LogRecord) -> None:
        message = self.with_study(without_seen_keys(self.format(record)))
        context = click.get_current_context(silent=True)
        if context and context.params.get("mask_names"):
            from assay.text.masking import masked

            message = masked(message)
        # The stream is looked up each time, because a progress bar replaces it while it shows.
        print(without_controls(message), file=sys.stderr, flush=True)


def terminal() -> Terminal:
    return click.get_current_context().ensure_object(Terminal)


def say(message: object) -> None:
    """Print a message that is meant for people."""
    click.echo(terminal().with_study(str(message)))


def show(results: "Result | Sequence[Result]", format: "Format" = "table") -> None:
    """Print tables of results. Formats for programs have no place for notes, so those go to standard error."""
    from assay.data.formats.serializers import csv_of

    results = results if isinstance(results, Sequence) else [results]
    if format not in _MACHINE_FORMATS:
        click.echo(terminal().with_study("\n".join(result.render(format) for result in results)), nl=False)
        return
    if format == "csv":
        click.echo(csv_of([row for result in results for row in result.rows()]), nl=False)
    else:
        click.echo("".join(result.render(format) for result in results), nl=False)
    for note in dict.fromkeys(note for result in results for note in result.notes):
        log.warning(note)
