"""The command that has a verdict checked, and its questions in the terminal."""

import textwrap
from typing import TYPE_CHECKING, Any

import click

from assay.ui.cli import options
from assay.wording import without_controls

if TYPE_CHECKING:
    from assay.records import Fields
    from assay.rubrics import Rubric
    from assay.study import Study

WIDTH = 100
SKIP, QUIT, HELP = "s", "q", "?"
_TITLES = {
    "references": "key",
    "history": "earlier in the conversation",
    "open": "other answers may be right",
}


@click.command()
@options.study
@click.option("--pair", nargs=2, metavar="A B", help="By default the leader and its rivals.")
@click.option("-m", "--measure", metavar="NAME", help="By default those that the verdict rests on.")
@click.option("--budget", type=int, metavar="N", help="The most items to ask for now; for a model, 500.")
@click.option("--by", default="lead", metavar="NAME", help="Your name, on the labels that you give here.")
@click.option(
    "-o", "--output", metavar="SHEET", help="Write the round as a blind sheet: .jsonl, .csv or .xlsx."
)
@click.option("--judge", metavar="J", help="A stronger model checks them, such as openai:MODEL.")
@options.server
@options.prompts
def confirm(study: "Study", **choices: Any) -> int:
    """Have the few items that decide the verdict checked blind.

    It asks you here, unless you name a sheet or a model. A round that you leave waits in `assay serve`.
    """
    confirmed = study.confirm(**choices, ask=None if choices["judge"] or choices["output"] else _Terminal())
    click.echo(confirmed)
    return bool(confirmed.failed)


class _Terminal:
    """It shows an item on standard error, with the text that is judged last, and reads its label."""

    def __init__(self) -> None:
        self._explained: Rubric | None = None

    def __call__(self, rubric: "Rubric", fields: "Fields") -> int | None:
        _show("", f"\n{'─' * WIDTH}")
        for name in sorted(fields, key=lambda name: name == rubric.judged_field):
            texts = fields[name] if isinstance(fields[name], list) else [str(fields[name])]
            click.secho(_TITLES.get(name, name.replace("_", " ")).capitalize(), bold=True, err=True)
            _show("  ", "\n\n".join(texts))
        answer = HELP if self._explained != rubric else _answer(rubric)
        while answer == HELP:
            _show("", f"\n{rubric.task}")
            for level in rubric.labels:
                _show("  ", f"{level.value}  {level.name}: {level.definition}", hanging="   ")
            self._explained, answer = rubric, _answer(rubric)
        if answer == QUIT:
            raise EOFError
        return None if answer == SKIP else int(answer)


def _answer(rubric: "Rubric") -> str:
    labels = ", ".join(f"{level.value} {level.name}" for level in rubric.labels)
    _show("", f"\n{labels}; {SKIP} skips, {QUIT} stops, {HELP} explains")
    choices = click.Choice([*map(str, rubric.values), SKIP, QUIT, HELP], case_sensitive=False)
    try:
        return str(click.prompt("Label", type=choices, show_choices=False, err=True))
    except click.Abort:
        click.echo(err=True)
        return QUIT


def _show(indent: str, text: str, hanging: str = "") -> None:
    for line in without_controls(text.expandtabs(4)).splitlines():
        click.echo(
            textwrap.fill(line, WIDTH, initial_indent=indent, subsequent_indent=indent + hanging), err=True
        )


COMMANDS = (confirm,)
