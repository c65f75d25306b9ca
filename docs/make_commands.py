"""Write docs/commands.md from the commands' own help. A test checks that the page is current."""

from pathlib import Path

import click

from assay.ui.cli import assay

PAGE = Path(__file__).with_name("commands.md")
HEAD = """# Commands

Made by `python docs/make_commands.py`. Results go to standard output, and progress and warnings to standard error.

| Exit status | Meaning |
|---|---|
| 0 | Done |
| 1 | Some items failed, or a check or a gate did. The same command retries what failed |
| 2 | Bad input or usage. Nothing was changed |
"""


def sections(group, parent):
    for name, command in group.commands.items():
        context = click.Context(command, parent, name, terminal_width=110)
        if isinstance(command, click.Group):
            yield from sections(command, context)
        else:
            yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"


def page():
    return HEAD + "".join(sections(assay, click.Context(assay, info_name="assay", **assay.context_settings)))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
