"""Commands for benchmarks: questions with keys."""

from typing import TYPE_CHECKING, Any

import click

from assay.ui.cli import options

if TYPE_CHECKING:
    from assay.report.results import Format
    from assay.study import Study


@click.command()
@click.argument("path", metavar="STUDY|FILE", required=False)
@click.option(
    "--topics", metavar="FILE", help="The same as FILE: a benchmark that is in no study, or `nuclearqa`."
)
@options.targets
@options.format()
def audit(path: str | None, topics: str | None, targets: str | None, format: "Format") -> None:
    """Check a benchmark's balance, questions and keys."""
    from assay.study import audit_file

    if not (named := path or topics) or (path and topics):
        raise click.UsageError("Name one study, or one file of questions.")
    options.show(audit_file(named, targets), format)


@click.command()
@options.study
@click.option(
    "--system",
    default="extractive",
    metavar="S",
    help="extractive (the default), hf:MODEL, openai:MODEL, python:FILE.py:FUNCTION, command:PROGRAM or an address.",
)
@click.option("--ranking", metavar="RUN", help="Give the system this run's passages, to cite.")
@click.option("--top", type=int, default=5, metavar="N", help="How many of them (5).")
@click.option(
    "--attribute", is_flag=True, help="Ask for no markers; a sentence cites the passage most like it."
)
@click.option("--run", metavar="NAME", help="By default the model's or the function's name.")
@click.option(
    "--max-tokens", type=int, metavar="N", help="The longest answer: 64 where topics have keys, else 512."
)
@click.option(
    "--max-open-tokens", type=int, metavar="N", help="The longest answer to an open question (256)."
)
@options.server
@options.prompts
@options.ray
def answer(study: "Study", **settings: Any) -> int:
    """Run a system over the topics, and store its answers as a run."""
    answered = study.answer(**settings)
    click.echo(answered)
    return bool(answered.failed)


@click.command()
@options.study
@click.option(
    "--facet",
    "facets",
    multiple=True,
    metavar="NAME",
    help="Also a table for each of its values; repeatable.",
)
@options.by
@options.corrected
@options.override
@options.format("trec")
def medals(study: "Study", format: "Format", **choices: Any) -> None:
    """Rank the runs by their 5s, then their 4s, and so on."""
    options.show(study.medals(**choices), format)


COMMANDS = (answer, medals, audit)
