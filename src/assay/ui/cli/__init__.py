"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import errno
import gc
import io
import logging
import os
import sys
from contextlib import suppress

import click

from assay import __version__
from assay.errors import AssayError, Stopped
from assay.progress import log
from assay.text.redaction import redacted
from assay.ui.cli import assessing, benchmarks, judging, results, studies
from assay.ui.cli.group import Commands
from assay.ui.cli.output import BAD_INPUT, INTERRUPTED, UNFINISHED, Terminal
from assay.wording import command_line

SECTIONS = {
    "Studies and files": studies.COMMANDS,
    "Model judges": judging.COMMANDS,
    "Scores and verdicts": results.COMMANDS,
    "People's labels": assessing.COMMANDS,
    "Questions and systems": benchmarks.COMMANDS,
}


@click.group(
    cls=Commands,
    sections=SECTIONS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="assay")
def assay() -> None:
    """Which of your question-answering or RAG systems is better, and how sure can you be?

    Start with `assay demo`, with `assay eval study.db --answers answers.csv`, or with `assay init`. In a folder that
    has assay.toml, STUDY may be left out.
    """


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with its status. Bad input gives a message, and no traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(200_000)  # a large study is millions of small objects, with no cycles among them
    terminal = Terminal()
    log.handlers, log.propagate = [terminal], False
    log.setLevel(logging.INFO)
    try:
        with command_line():
            status = assay.main(arguments, "assay", standalone_mode=False, obj=terminal)
    except AssayError as error:
        log.error(error)
        status = UNFINISHED if isinstance(error, Stopped) else BAD_INPUT
    except click.ClickException as error:
        usage = io.StringIO()
        error.show(usage)
        click.echo(redacted(usage.getvalue()), err=True, nl=False)  # it may quote an argument
        status = BAD_INPUT
    except click.Abort:
        log.error("Stopped. What was done is kept, and the same command carries on from there.")
        status = INTERRUPTED
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        _report_full_disk(error)
        status = BAD_INPUT
    sys.exit(int(status or 0))


def _report_full_disk(error: OSError) -> None:
    name = error.filename or "The output"
    with suppress(OSError):  # standard error may be on the same disk
        log.error(f"{name} cannot be written ({error.strerror}). Free some space, and run it again.")
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and print a traceback
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
