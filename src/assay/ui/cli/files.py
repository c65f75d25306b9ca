"""Commands that take files in, give them out, or check them."""

from typing import TYPE_CHECKING, Any, get_args

import click

from assay.data.formats import Export
from assay.progress import log
from assay.ui.cli import options

if TYPE_CHECKING:
    from assay.study import Study


@click.command()
@options.study
@options.inputs
@options.ray
def add(study: "Study", **inputs: Any) -> None:
    """Add files to a study, and create it if need be.

    Formats are told apart by content. On bad input nothing is added.
    """
    if not (study.path.exists() or any(inputs.values())):
        study.create()
        click.echo(f"Created {study.path}, with nothing in it. People can write questions in `assay serve`.")
        return
    click.echo(study.add(**inputs))


@click.command()
@options.study
@click.argument("what", type=click.Choice(get_args(Export)))
@click.option("-o", "--output", "path", metavar="FILE", help="By default, standard output.")
@options.overwrite
@options.by
@options.runs
@click.option(
    "--year", type=int, default=2024, help="The format of answers: 2024 (the default), 2025 or 2026."
)
def export(study: "Study", path: str | None, **choices: Any) -> None:
    """Write part of a study in the track's formats, or as a table.

    `grades` has each grade with its question, answer and reason, and `table` each answer with all its columns; they
    are CSV if the file's name ends so. `qrels6` has the six columns of the 2025 judging task. `criteria` are the
    weighted rubrics; `verdicts` on those, and `battles`, are as RAGDoll writes them. `calls` is the record of every
    request to a chat server, with its raw reply.
    """
    text = study.export(path=path, **choices)
    if path is None:
        click.echo(text, nl=False)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--year", type=int, help="2024, 2025 or 2026; by default the year that the file looks like.")
@click.option("--topics", metavar="FILE", help="The official topics, to check ids and text against.")
@click.option("--own-corpus", is_flag=True, help="The passages' ids need not look like the track's.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
def check(
    files: tuple[str, ...], year: int | None, topics: str | None, own_corpus: bool, strict: bool
) -> int:
    """List every breach of the track's rules in a submission or a retrieval run.

    What the track only warns of is a warning here too.
    """
    from assay.steps.standalone import check_files

    checked = check_files(list(files), year, topics, own_corpus)
    for file, result in checked.items():
        for warning in result.warnings:
            log.warning(warning)
        click.echo("\n".join([*result.breaches, f"{file}: {result}"]))
    if year is None and any(result.breaches for result in checked.values()):
        log.info("The year was told from the content. If it is wrong, give --year.")
    if topics is None:
        log.info("The topics' ids and text were not checked. For that, give --topics.")
    return any(result.breaches or (strict and result.warnings) for result in checked.values())


COMMANDS = (add, export, check)
