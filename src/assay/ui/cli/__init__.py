"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import errno
import gc
import io
import logging
import os
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import click

from assay import __version__
from assay.errors import AssayError, Stopped
from assay.progress import log
from assay.text.redaction import redacted, without_seen_keys
from assay.ui.cli import (
    benchmarks,
    changes,
    chat,
    confirm,
    controls,
    files,
    judge,
    results,
    retrieval,
    serve,
    statistics,
)
from assay.ui.cli.options import BAD_INPUT, INTERRUPTED, PROJECT_FILE, UNFINISHED
from assay.wording import command_line, without_controls


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            context = click.Context(command, ctx, name)
            _refuse_repeats(context, rest)
            rest = _with_study(context, rest)
        return name, command, rest


def _with_study(context: click.Context, arguments: list[str]) -> list[str]:
    """Put the project's file in the place of a STUDY that is left out.

    Where other arguments may follow STUDY, the first is taken for it if it is a study, or ends in `.db`.
    """
    positional = [one.name for one in context.command.params if isinstance(one, click.Argument)]
    if "study" not in positional:
        return arguments
    first = context.command.make_parser(context).parse_args(list(arguments))[0].get("study")
    if isinstance(first, str):
        from assay.data.formats.files import is_study

        is_named = len(positional) == 1 or first.endswith((".db", PROJECT_FILE)) or is_study(Path(first))
        if is_named or not Path(PROJECT_FILE).is_file():
            return arguments
    elif not (Path(PROJECT_FILE).is_file() or {*arguments} & {*context.help_option_names}):
        raise click.UsageError(
            f"Name a STUDY, such as study.db; or run `assay init` to write {PROJECT_FILE}.", context
        )
    return [PROJECT_FILE, *arguments]


def _refuse_repeats(context: click.Context, arguments: list[str]) -> None:
    """Refuse an option that takes one value and is given twice, since click would silently drop the first."""
    if isinstance(command := context.command, click.Group):
        if arguments and (inner := command.get_command(context, arguments[0])):
            _refuse_repeats(click.Context(inner, context, arguments[0]), arguments[1:])
        return
    _, _, given = command.make_parser(context).parse_args(list(arguments))
    for option, count in Counter(given).items():
        if count > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
            raise click.UsageError(
                f"{option.opts[-1]} is given more than once, and takes one value. Run the command once for each.",
                context,
            )


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message, command = without_seen_keys(self.format(record)), click.get_current_context(silent=True)
        if command and command.params.get("mask_names"):
            from assay.text.masking import masked

            message = masked(message)
        # Looked up each time: a progress bar stands in for the stream while it shows.
        print(without_controls(message), file=sys.stderr, flush=True)


@click.group(
    "assay", _InOrder, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="assay")
def assay() -> None:
    """Which of your question-answering or RAG systems is better, and how sure can you be?

    Start with `assay demo`, with `assay eval study.db --answers answers.csv`, or with `assay init`. In a folder that
    has assay.toml, STUDY may be left out.
    """


for command in (
    *judge.COMMANDS,
    *confirm.COMMANDS,
    *results.COMMANDS,
    *statistics.COMMANDS,
    *controls.COMMANDS,
    *retrieval.COMMANDS,
    *serve.COMMANDS,
    *benchmarks.COMMANDS,
    *files.COMMANDS,
    *changes.COMMANDS,
    *chat.COMMANDS,
):
    assay.add_command(command)


def _without_room(error: OSError) -> int:
    with suppress(OSError):  # standard error may be on the same disk
        log.error(
            f"{error.filename or 'The output'} cannot be written ({error.strerror}). Free some space, and run it again."
        )
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # else Python would try once more as it ends, and say so
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return BAD_INPUT


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(200_000)  # a large study is millions of small objects, with no cycles among them
    log.handlers, log.propagate = [_ToStandardError()], False
    log.setLevel(logging.INFO)
    try:
        with command_line():
            status = assay.main(arguments, "assay", standalone_mode=False)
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
        status = _without_room(error)
    sys.exit(int(status or 0))
