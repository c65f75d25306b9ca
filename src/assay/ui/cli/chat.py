"""Commands that only a chat judge needs."""

from typing import TYPE_CHECKING, Any

import click

from assay.ui.cli import options
from assay.wording import counted

if TYPE_CHECKING:
    from assay.study import Study


@click.command()
@click.argument("rubric")
@options.prompts
def prompt(rubric: str, prompts: str | None) -> None:
    """Print a chat judge's prompt, to read or to change.

    RUBRIC may also be `nuggets`, `answer`, `cited-answer`, `passage-answer` or `questions`. Save your version
    as FOLDER/RUBRIC.txt, and give --prompts FOLDER.
    """
    from assay.steps.standalone import prompt_of

    click.echo(prompt_of(rubric, prompts))


@click.group()
def batch() -> None:
    """Judge through OpenAI's batch files."""


@batch.command()
@options.study
@click.argument("rubrics", metavar="RUBRIC...", nargs=-1, required=True)
@click.option("-o", "--output", "path", metavar="FILE", required=True, help="The file of requests.")
@click.option("--judge", metavar="J", help="openai:MODEL.")
@click.option("--base-url", metavar="URL", help="The server that will run the batch; by default OpenAI.")
@options.parameters
@options.examples
@options.all_citations
@options.preference
@options.prompts
def write(study: "Study", **settings: Any) -> None:
    """Write the pending requests."""
    written = study.write_batch(**settings)
    click.echo(
        "\n".join(f"{path}: {counted(n, 'request')}" for path, n in written.items()) or "Nothing is pending."
    )


@batch.command()
@options.study
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@options.prices
def read(study: "Study", **settings: Any) -> int:
    """Read files of results and of errors."""
    tallies = study.read_batch(**settings)
    click.echo("\n".join(map(str, tallies)) or "Nothing new to read.")
    return any(tally.failed for tally in tallies)


COMMANDS = (prompt, batch)
