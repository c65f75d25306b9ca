"""Commands that lead from a corpus to a benchmark."""

from typing import TYPE_CHECKING, Any

import click

from assay.ui.cli import options

if TYPE_CHECKING:
    from assay.report.results import Format
    from assay.study import Study


@click.command()
@options.study
@click.option("--run", required=True, metavar="NAME", help="The new run's name.")
@click.option("--top", type=int, default=100, metavar="N", help="Passages for each topic (100).")
@click.option(
    "--rerank",
    type=int,
    default=0,
    is_flag=False,
    flag_value=30,
    metavar="[N]",
    help="Rerank the first N (30) with the cross-encoder.",
)
@click.option("--fuse", multiple=True, metavar="RUN", help="Fuse these runs, in place of BM25; repeatable.")
@click.option("--drop-self", is_flag=True, help="Leave out a passage whose id is the topic's, as BEIR does.")
@click.option("--index", metavar="FOLDER", help="By default beside the study.")
@options.ray
def search(study: "Study", **choices: Any) -> None:
    """Rank the passages for each topic by BM25, and store that as a run."""
    click.echo(study.search(**choices))


@click.command()
@options.study
@click.option("--count", type=int, default=50, metavar="N", help="How many topics to choose (50).")
@click.option(
    "--closed-book", metavar="RUN", help="A run that had no passages. What it answers well is dropped."
)
@click.option(
    "--easy", type=float, default=0.5, metavar="X", help="The score from which it answers well (0.5)."
)
@click.option(
    "--keep", multiple=True, metavar="TOPIC", help="Choose this topic whatever else holds; repeatable."
)
@click.option("--drop", multiple=True, metavar="TOPIC", help="Never choose this topic; repeatable.")
@click.option(
    "--kind",
    "kinds",
    nargs=2,
    multiple=True,
    metavar="TOPIC KIND",
    help="Overrule a topic's kind; repeatable.",
)
@click.option("-o", "--output", metavar="FILE", help="Write the chosen topics: .jsonl, .tsv or .csv.")
@options.overwrite
@options.format()
def select(
    study: "Study",
    kinds: tuple[tuple[str, str], ...],
    output: str | None,
    overwrite: bool,
    format: "Format",
    **choices: Any,
) -> None:
    """Choose hard topics, balanced over four kinds."""
    selection = study.select(kinds=dict(kinds), **choices)
    if output:
        selection.export(output, overwrite=overwrite)
    options.show(selection, format)


COMMANDS = (search, select)
