"""Commands for benchmarks: questions with keys."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.progress import log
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
@click.option(
    "--repeats", type=int, default=1, metavar="N", help="Ask N times, to measure the system's own noise."
)
@click.option("--again", is_flag=True, help="Answer every topic anew, in place of the run's stored answers.")
@click.option("--keep", is_flag=True, help="Carry on with the run although the system's source has changed.")
@click.option(
    "--version-of", metavar="NAME", help="Store the run as the next version of this system, such as NAME-3."
)
@click.option(
    "--detail",
    "details",
    multiple=True,
    metavar="NAME=VALUE",
    callback=lambda *given: {name: values[-1] for name, values in options.named_values(*given).items()},
    help="Record this of the run, such as prompt=v7; repeatable.",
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
@options.facets
@options.by
@options.corrected
@options.override
@options.format("trec")
def medals(study: "Study", format: "Format", **choices: Any) -> None:
    """Rank the runs by their 5s, then their 4s, and so on."""
    options.show(study.medals(**choices), format)


@click.command(short_help="Draft a test set from the study's documents, and approve it.")
@options.study
@click.option("--count", type=int, metavar="N", help="Draft this many more.")
@click.option(
    "--judge", "--model", "judge", metavar="J", help="The model that writes: openai:MODEL or hf:MODEL."
)
@click.option(
    "--type",
    "types",
    multiple=True,
    metavar="NAME",
    help='Only fact, table, broad, "two passages" or unanswerable; repeatable.',
)
@click.option(
    "-o", "--output", metavar="FILE", help="Write the waiting ones as a sheet: .xlsx, .csv or .jsonl."
)
@click.option("--review", "sheet", metavar="FILE", help="Take the decisions and corrections in such a sheet.")
@click.option("--approve", multiple=True, metavar="ID|all", help="Repeatable.")
@click.option("--reject", multiple=True, metavar="ID|all", help="Repeatable.")
@click.option("--by", metavar="NAME", help="Who decides.")
@options.server
@options.prompts
def questions(study: "Study", count: int | None, **settings: Any) -> int:
    """Draft a test set from the study's passages, and list, approve or reject the questions that wait.

    A question counts once it is approved: here, in a sheet, or in `assay serve`.
    """
    from assay.data.formats.sheets import check_ending

    review = {name: settings.pop(name) for name in ("sheet", "approve", "reject", "by", "output")}
    if review["output"]:
        check_ending(Path(review["output"]))
    drafted = None if count is None else study.questions(count, **settings)
    if drafted:
        log.info(drafted)
    reviewed = study.review_questions(**review)
    for topic in () if review["output"] else reviewed.waiting:
        click.echo(
            f"{topic.id}. {topic.question}\n   {' '.join(' | '.join(topic.references).split()) or '(unanswerable)'}"
        )
    click.echo(reviewed)
    if reviewed.waiting:
        how = (
            f"fill in {review['output']} and give it to --review"
            if review["output"]
            else "write a sheet with --output"
        )
        log.info(
            f"To decide, give --approve or --reject an id or `all`; or {how}; or run `assay serve STUDY`."
        )
    elif not (drafted or reviewed.approved or reviewed.rejected):
        log.info("To draft some, give --count N and --judge openai:MODEL or hf:MODEL.")
    return bool(drafted and len(drafted.questions) < drafted.wanted)


COMMANDS = (questions, answer, medals, audit)
