"""Commands that build a benchmark, and run systems on it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.progress import log
from assay.ui.cli import options
from assay.ui.cli.options import option, output_file, output_format, repeated, together
from assay.ui.cli.output import say, show

if TYPE_CHECKING:
    from assay.report.results import Format
    from assay.study import Study


@click.command(short_help="Draft a test set from the study's passages, and approve it.")
@options.study
@option("--count N", "Draft this many more questions.", type=int)
@option("--judge J", "The model that writes them: openai:MODEL or hf:MODEL.", "--model", "judge")
@repeated("--type NAME", 'Draft only fact, table, broad, "two passages" or unanswerable.', "types")
@output_file("Write the waiting questions as a sheet: .xlsx, .csv or .jsonl.")
@option("--review FILE", "Read the decisions and corrections in such a sheet.", "sheet")
@repeated("--approve ID|all", "Approve this question.")
@repeated("--reject ID|all", "Reject this question.")
@together(option("--by NAME", "The name of the person who decides."), options.server)
def questions(study: "Study", count: int | None, **values: Any) -> int:
    """Draft a test set from the study's passages, and list, approve or reject the waiting questions.

    A question counts once it is approved: here, in a sheet, or in `assay serve`.
    """
    from assay.data.formats.sheets import check_ending

    review = {name: values.pop(name) for name in ("sheet", "approve", "reject", "by", "output")}
    sheet = review["output"]
    if sheet:
        check_ending(Path(sheet))
    drafted = None if count is None else study.questions(count, **values)
    if drafted:
        log.info(drafted)
    reviewed = study.review_questions(**review)
    for topic in () if sheet else reviewed.waiting:
        references = " ".join(" | ".join(topic.references).split())
        click.echo(f"{topic.id}. {topic.question}\n   {references or '(unanswerable)'}")
    say(reviewed)
    if reviewed.waiting:
        how = f"fill in {sheet} and give it to --review" if sheet else "write a sheet with --output"
        log.info(
            f"To decide, give --approve or --reject an id or `all`; or {how}; or run `assay serve STUDY`."
        )
    elif not (drafted or reviewed.approved or reviewed.rejected):
        log.info("To draft some, give --count N and --judge openai:MODEL or hf:MODEL.")
    return bool(drafted and len(drafted.questions) < drafted.wanted)


@click.command(short_help="Check a benchmark's balance, questions and reference answers.")
@click.argument("path", metavar="STUDY|FILE", required=False)
@option("--topics FILE", "The same as FILE: a benchmark that is in no study, or `nuclearqa`.")
@together(options.targets, output_format())
def audit(path: str | None, topics: str | None, targets: str | None, format: "Format") -> None:
    """Check a benchmark's balance, and look for faults in its questions and reference answers."""
    from assay.study import audit_file

    named = path or topics
    if not named or (path and topics):
        raise click.UsageError("Name one study, or one file of questions.")
    show(audit_file(named, targets), format)


@click.command()
@options.study
@option("--count N", "How many topics to choose.", default=50)
@option("--closed-book RUN", "A run that had no passages. Topics that it answers well are dropped.")
@option("--easy X", "The score at which that run counts as answering well.", default=0.5)
@repeated("--keep TOPIC", "Always choose this topic.")
@repeated("--drop TOPIC", "Never choose this topic.")
@repeated("--kind TOPIC KIND", "Set a topic's kind, in place of the guess.", "kinds", nargs=2)
@together(output_file("Write the chosen topics: .jsonl, .tsv or .csv."), options.overwrite, output_format())
def select(study: "Study", output: str | None, overwrite: bool, format: "Format", **values: Any) -> None:
    """Choose hard topics, balanced over four kinds of question."""
    selection = study.select(kinds=dict(values.pop("kinds")), **values)
    if output:
        selection.export(output, overwrite=overwrite)
    show(selection, format)


@click.command(short_help="Rank the passages by BM25, and store that as a run.")
@options.study
@option("--run NAME", "The new run's name.", required=True)
@option("--top N", "How many passages to keep for each topic.", default=100)
@option(
    "--rerank [N]", "Rerank the first N (30) with a cross-encoder.", default=0, is_flag=False, flag_value=30
)
@repeated("--fuse RUN", "Fuse the rankings of such runs, in place of a search.")
@option("--drop-self", "Leave out a passage whose id is the topic's, as BEIR does.")
@together(option("--index FOLDER", "Where to keep the index; by default beside the study."), options.ray)
def search(study: "Study", **values: Any) -> None:
    """Rank the passages for each topic by BM25, and store the rankings as a run."""
    say(study.search(**values))


@click.command(short_help="Ask a system the questions, and store its answers as a run.")
@options.study
@option(
    "--system S",
    "extractive, hf:MODEL, openai:MODEL, python:FILE.py:FUNCTION, command:PROGRAM or a web address.",
    default="extractive",
)
@option("--ranking RUN", "Give the system this run's passages, to cite.")
@option("--top N", "How many of those passages to give.", default=5)
@option("--attribute", "Ask for no citation markers. Each sentence cites the passage that is most like it.")
@option("--run NAME", "The run's name; by default the model's or the function's.")
@option("--max-tokens N", "The longest answer: 64 where there are reference answers, else 512.", type=int)
@option("--max-open-tokens N", "The longest answer to an open question (256).", type=int)
@option("--repeats N", "Ask each question N times, to measure the system's own noise.", default=1)
@option("--again", "Answer every topic again, and replace the run's stored answers.")
@option("--keep", "Carry on with the run although the system's source code has changed.")
@option("--version-of NAME", "Store the run as the next version of this system, such as NAME-3.")
@repeated(
    "--detail NAME=VALUE", "Record this with the run, such as prompt=v7.", callback=options.named_values
)
@together(options.server, options.ray)
def answer(study: "Study", detail: dict[str, list[str]], **values: Any) -> int:
    """Ask a system each question that a run has no answer to, and store its answers."""
    answered = study.answer(details={name: given[-1] for name, given in detail.items()}, **values)
    say(answered)
    return bool(answered.failed)


COMMANDS = (questions, audit, select, search, answer)
