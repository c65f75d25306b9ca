"""The group of all commands: its help, and the checks of arguments that click does not make."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from assay.ui.cli.options import PROJECT_FILE


class Commands(click.Group):
    """A group whose help lists its commands in sections, and whose STUDY argument may be left out."""

    def __init__(self, *, sections: Mapping[str, Sequence[click.Command]], **attributes: Any) -> None:
        super().__init__(commands=[one for commands in sections.values() for one in commands], **attributes)
        self._sections = sections

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in self._sections.items():
            with formatter.section(title):
                formatter.write_dl([(f"{one.name:9}", one.get_short_help_str(70)) for one in commands])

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
