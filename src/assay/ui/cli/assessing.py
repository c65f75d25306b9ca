"""Commands that get labels from people, and use them to check and improve a model judge."""

import textwrap
from typing import TYPE_CHECKING, Any

import click

from assay.progress import log
from assay.ui.cli import options
from assay.ui.cli.options import option, output_file, output_format, repeated, together
from assay.ui.cli.output import say, show
from assay.wording import counted, without_controls

if TYPE_CHECKING:
    from assay.records import Fields
    from assay.report.results import Format
    from assay.rubrics import Rubric
    from assay.study import Study

LINE_WIDTH = 100
SKIP, QUIT, HELP = "s", "q", "?"
_FIELD_TITLES = {
    "references": "reference answer",
    "history": "earlier in the conversation",
    "open": "other answers may be right",
}


@click.command()
@options.study
@option("--pair A B", "The two runs; by default the leader and its rivals.", nargs=2)
@option("--measure NAME", "The measure; by default those that the verdict rests on.", "-m")
@option("--budget N", "The most items to ask for now; for a model, 500 by default.", type=int)
@option("--by NAME", "Your name, which is stored with the labels that you give here.", default="lead")
@output_file("Write the round as a blind sheet: .jsonl, .csv or .xlsx.")
@together(option("--judge J", "Have a stronger model check the items, such as openai:MODEL."), options.server)
def confirm(study: "Study", **values: Any) -> int:
    """Have the few items that decide the verdict checked blind.

    It asks you in the terminal, unless you name a sheet or a model. An unfinished round waits in `assay serve`.
    """
    confirmed = study.confirm(**values, ask=None if values["judge"] or values["output"] else _LabelPrompt())
    say(confirmed)
    return bool(confirmed.failed)


@click.command()
@together(options.study, click.argument("rubric"))
@option("--budget N", "How many labels to ask for.", type=int)
@option("--minutes X", "How much time the assessors have, in place of --budget.", type=float)
@option("--pace SECONDS", "The time that one label takes, with --minutes.", type=float, default=30)
@together(options.measures, options.runs)
@option("--pair A B", "Draw only items on which these two runs differ, to tell them apart.", nargs=2)
@option("--rounds N", "How many rounds of this size. The app draws the later ones.", default=1)
@option("--by NAME", "The model judge whose uncertainty guides the draw.")
@together(options.seed, output_file("Write a blind sheet: .jsonl, .csv or .xlsx."))
@option("--pending", "Draw nothing, and write the drawn items that have no label yet.")
@option("--marked", "Draw nothing, and write the items that the model marked for an expert.")
@options.yes_no
def sample(study: "Study", rubric: str, pending: bool, marked: bool, **values: Any) -> None:
    """Draw the items that are most worth an expert's label."""
    [chosen] = options.pop_rubrics([rubric], values)
    if not (pending or marked):
        say(study.sample(chosen, **values))
        return
    if not values["output"]:
        raise click.UsageError(f"{'--marked' if marked else '--pending'} needs --output.")
    narrows = pending or any(values[name] for name in ("budget", "minutes", "runs", "pair", "measures"))
    if marked and narrows:
        raise click.UsageError("--marked writes all that is marked. It goes only with --output and --by.")
    count = study.sheet(chosen, values["output"], marked=marked, by=values["by"])
    say(f"{values['output']}: {counted(count, 'item')} to label.")


@click.command(short_help="Start the web app for assessors.")
@options.study
@option("--port N", "The port; 0 takes any that is free.", default=8000)
@option(
    "--host ADDRESS", "The address to listen on. The default admits only this machine.", default="127.0.0.1"
)
@option("--public-url URL", "The address that assessors use, such as that of a TLS proxy.")
@option(
    "--name NAME", "The lead's name, stored with their labels. An earlier lead's link ends.", default="lead"
)
@together(option("--new", "Start an empty study if there is none, to write questions in."), options.judge)
def serve(study: "Study", new: bool, **values: Any) -> None:
    """Start the web app in which people judge, edit nuggets and write questions."""
    from assay.ui.web.server import serve

    def announce(link: str) -> None:
        log.info("Open the lead's link, and invite assessors from there. Ctrl-C stops the app.")
        click.echo(link)

    if new:
        study.create()
    serve(study, announce, **values)


@click.command()
@together(options.study, click.argument("rubrics", metavar="[RUBRIC]...", nargs=-1))
@together(repeated("--by NAME", "Use only this judge or assessor."), output_format())
def agree(study: "Study", format: "Format", **values: Any) -> None:
    """Measure the agreement between judges, people or models."""
    show(study.agree(**values), format)


@click.command()
@together(options.study, click.argument("rubric"))
@together(option("--by J", "The judge to fit; by default the study's own."), options.yes_no, output_format())
def learn(study: "Study", rubric: str, by: str | None, format: "Format", **values: Any) -> None:
    """Fit a judge to people's labels, and store it as J+learned.

    It shows the agreement with people before and after, and stores nothing unless that rises. A rubric of your
    own needs no judge: a few dozen labels teach it to local+learned.
    """
    [chosen] = options.pop_rubrics([rubric], values)
    show(study.learn(chosen, by=by), format)


class _LabelPrompt:
    """A prompt that shows an item on standard error, with the judged text last, and reads its label."""

    def __init__(self) -> None:
        self._explained: Rubric | None = None

    def __call__(self, rubric: "Rubric", fields: "Fields") -> int | None:
        _print_wrapped("", f"\n{'─' * LINE_WIDTH}")
        for name in sorted(fields, key=lambda name: name == rubric.judged_field):
            texts = fields[name] if isinstance(fields[name], list) else [str(fields[name])]
            click.secho(_FIELD_TITLES.get(name, name.replace("_", " ")).capitalize(), bold=True, err=True)
            _print_wrapped("  ", "\n\n".join(texts))
        choice = HELP if self._explained != rubric else _read_choice(rubric)
        while choice == HELP:
            _print_wrapped("", f"\n{rubric.task}")
            for level in rubric.labels:
                _print_wrapped("  ", f"{level.value}  {level.name}: {level.definition}", hanging="   ")
            self._explained, choice = rubric, _read_choice(rubric)
        if choice == QUIT:
            raise EOFError
        return None if choice == SKIP else int(choice)


def _read_choice(rubric: "Rubric") -> str:
    labels = ", ".join(f"{level.value} {level.name}" for level in rubric.labels)
    _print_wrapped("", f"\n{labels}; {SKIP} skips, {QUIT} stops, {HELP} explains")
    choices = click.Choice([*map(str, rubric.values), SKIP, QUIT, HELP], case_sensitive=False)
    try:
        return str(click.prompt("Label", type=choices, show_choices=False, err=True))
    except click.Abort:
        click.echo(err=True)
        return QUIT


def _print_wrapped(indent: str, text: str, hanging: str = "") -> None:
    for line in without_controls(text.expandtabs(4)).splitlines():
        filled = textwrap.fill(line, LINE_WIDTH, initial_indent=indent, subsequent_indent=indent + hanging)
        click.echo(filled, err=True)


COMMANDS = (confirm, sample, serve, agree, learn)
