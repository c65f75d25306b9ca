"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import gc
import io
import logging
import sys

import click

from assay import __version__
from assay.errors import AssayError, Stopped
from assay.progress import log
from assay.ui.cli import benchmarks, chat, files, judge, results, retrieval, serve, statistics

UNFINISHED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a progress bar stands in for the stream while it shows.
        print(self.format(record), file=sys.stderr, flush=True)


@click.group(
    "assay", _InOrder, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="assay")
def assay() -> None:
    """Which of your question-answering or RAG systems is better, and how sure can you be?

    Start with `assay demo`, or with `assay eval study.db --answers answers.csv`.
    """


for command in (
    *judge.COMMANDS,
    *results.COMMANDS,
    *statistics.COMMANDS,
    *retrieval.COMMANDS,
    *serve.COMMANDS,
    *benchmarks.COMMANDS,
    *files.COMMANDS,
    *chat.COMMANDS,
):
    assay.add_command(command)


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(200_000)  # a large study is millions of small objects, with no cycles among them
    log.handlers, log.propagate = [_ToStandardError()], False
    log.setLevel(logging.INFO)
    try:
        status = assay.main(arguments, "assay", standalone_mode=False)
    except AssayError as error:
        log.error(error)
        status = UNFINISHED if isinstance(error, Stopped) else BAD_INPUT
    except click.ClickException as error:
        error.show()
        status = BAD_INPUT
    except click.Abort:
        log.error("Stopped. What was done is kept, and the same command carries on from there.")
        status = INTERRUPTED
    sys.exit(int(status or 0))
