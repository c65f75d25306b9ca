"""The command that starts the assessors' app."""

from typing import TYPE_CHECKING, Any

import click

from assay.progress import log
from assay.ui.cli import options

if TYPE_CHECKING:
    from assay.study import Study


@click.command()
@options.study
@click.option(
    "--port", type=int, default=8000, metavar="N", help="By default 8000; 0 takes any that is free."
)
@click.option(
    "--host", default="127.0.0.1", metavar="ADDRESS", help="By default only this machine can connect."
)
@click.option(
    "--public-url", metavar="URL", help="The address that assessors use, such as that of a TLS proxy."
)
@click.option(
    "--name",
    default="lead",
    metavar="NAME",
    help="The lead's name, on their labels and rulings. An earlier lead's link ends.",
)
@click.option("--new", is_flag=True, help="Start an empty study if there is none, to write questions in.")
@options.judge
def serve(study: "Study", new: bool, **settings: Any) -> None:
    """Start the app in which people judge, edit nuggets and write questions."""
    from assay.ui.web.server import serve

    def announce(link: str) -> None:
        log.info("Open the lead's link, and invite assessors from there. Ctrl-C stops the app.")
        click.echo(link)

    if new:
        study.create()
    serve(study, announce, **settings)


COMMANDS = (serve,)
