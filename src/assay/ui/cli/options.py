"""Arguments and options that several commands share."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from assay.progress import log

if TYPE_CHECKING:
    from assay.report.results import Format, Result
    from assay.rubrics import GivenRubric
    from assay.study import Study

F = TypeVar("F", bound=Callable[..., Any])

UNFINISHED, BAD_INPUT, INTERRUPTED = 1, 2, 130  # exit statuses
PROJECT_FILE = "assay.toml"  # in the place of STUDY, it stands for the project's
NAMES_STUDY = "assay.names_study"  # whether the command line did, among the context's `meta`


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _open_study(context: click.Context, parameter: click.Parameter, path: str) -> "Study":
    from assay.project import Project
    from assay.study import Study

    context.meta[NAMES_STUDY] = path != PROJECT_FILE
    return Study(path) if context.meta[NAMES_STUDY] else Project().study


def main_system(study: "Study") -> str | None:
    """Return the first system of the project, if this is its study."""
    from assay.project import project_of

    project = project_of(study)
    return project.main_system if project else None


def typed(choices: dict[str, Any]) -> dict[str, Any]:
    """Return the choices that were typed, which override the project's."""
    source = click.get_current_context().get_parameter_source
    return {name: value for name, value in choices.items() if source(name) != ParameterSource.DEFAULT}


def _input(name: str, help: str) -> Callable[[F], F]:
    return click.option(f"--{name}", multiple=True, metavar="PATH", help=help)


def named_values(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]]:
    """Of an option that is repeated as NAME=VALUE."""
    found: dict[str, list[str]] = {}
    for name, sign, value in (text.partition("=") for text in given):
        if not (sign and name.strip()):
            raise click.BadParameter(f"Write it as {getattr(option, 'metavar', '')}.")
        found.setdefault(name.strip(), []).append(value.strip())
    return found


def _columns(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    named = named_values(context, option, given)
    if twice := next((meaning for meaning, paths in named.items() if len(set(paths)) > 1), None):
        raise click.BadParameter(f"Name one column for `{twice}`. Add files that differ in it one by one.")
    return {meaning: paths[0] for meaning, paths in named.items()}


def _parameters(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, Any] | None:
    """They add to those of assay.toml."""
    if not given:
        return None
    from assay.settings import settings_in_file

    named = {name: _value(texts[-1]) for name, texts in named_values(context, option, given).items()}
    return settings_in_file().parameters | named


def _dropped(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    if not given:
        return None
    from assay.settings import settings_in_file

    return [*settings_in_file().drop_parameters, *given]


def _value(text: str) -> Any:
    """JSON, or else a string that needs no quotation marks."""
    try:
        return json.loads(text)
    except ValueError as error:
        if not text or text.startswith(("{", "[", '"')):
            raise click.BadParameter(f"{text!r} is not JSON: {error}.") from error
        return text


study = click.argument("study", metavar="[STUDY]", callback=_open_study)
targets = click.option("--targets", metavar="FILE", help="The shares that each facet should have, as TOML.")
mask_names = click.option(
    "--mask-names", is_flag=True, help="Hide people's names, handles and email addresses."
)
INPUTS = (
    "topics", "passages", "answers", "traces", "rankings", "nuggets", "labels",
    "by", "model", "post_edited", "depth", "domain", "errata", "targets", "unreliable", "corpus", "headline",
    "run", "columns", "replace", "relevance_scale", "sample", "hold_out",
)  # fmt: skip
inputs: Callable[[Any], Any] = together(
    _input("topics", "Questions, or `nuclearqa`. Each input is a file or a folder, and may be repeated."),
    _input("passages", "Passages' ids and text; or text, Markdown, HTML or PDF documents."),
    _input("corpus", "Large shards of passages, which stay outside. Only pooled ones are copied in."),
    _input("answers", "Submissions, or a table of question, answer and contexts."),
    _input("traces", "OTLP JSON, or the exports of Phoenix, Langfuse or MLflow. Each trace is an answer."),
    _input("rankings", "TREC run files or request files."),
    _input("nuggets", "Nugget lists, or weighted rubrics."),
    _input(
        "labels", "A filled sheet, grades, qrels, nugget assignments, support labels, verdicts or battles."
    ),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="MEANING=NAME",
        callback=_columns,
        help="Which column is which, such as answer=outputs.text; repeatable. With no NAME, none is.",
    ),
    click.option("--run", metavar="NAME", help="The run of rows that name none; by default the file's name."),
    click.option(
        "--sample", type=float, metavar="N", help="Draw N of a log's requests, or a share such as 0.05."
    ),
    click.option("--replace", is_flag=True, help="Remove these runs' stored answers that are not given now."),
    click.option("--by", metavar="NAME", help="Who made the labels or nuggets: a person judging blind."),
    click.option("--model", is_flag=True, help="--by names a model."),
    click.option("--post-edited", is_flag=True, help="The person saw a model's suggestions."),
    click.option(
        "--depth", type=int, metavar="N", help="Pool each ranking this deep from now on (at first 20)."
    ),
    click.option(
        "--relevance-scale",
        type=int,
        metavar="3|4",
        help="The top grade of passages from now on (at first 3).",
    ),
    click.option("--domain", metavar="TEXT", help='The field of the topics, such as "tax law", for grading.'),
    click.option(
        "--errata",
        metavar="FILE",
        callback=lambda context, parameter, name: name != "none" and name,
        help="Use these corrected keys from now on; `none` goes back to the published ones.",
    ),
    targets,
    click.option(
        "--unreliable", metavar="FILE", help="Sources not to be trusted: ids or sites, one on each line."
    ),
    click.option(
        "--headline", metavar="MEASURE", help='Rank, compare and gate by this from now on; "" undoes it.'
    ),
    click.option(
        "--hold-out",
        metavar="SHARE|FACET=VALUE",
        help="Keep these questions out of diffs and evidence from now on.",
    ),
)
ray = click.option("--ray", metavar="ADDRESS|local", help="Share local work out over a Ray cluster.")
prompts = click.option("--prompts", metavar="FOLDER", help="Your own prompts, as RUBRIC.txt or nuggets.txt.")
prices: Callable[[Any], Any] = together(
    click.option("--input-price", type=float, metavar="X", help="For a million prompt tokens."),
    click.option("--output-price", type=float, metavar="X", help="For a million reply tokens."),
    click.option(
        "--cached-price", type=float, metavar="X", help="For a million read from the cache (as input)."
    ),
    click.option(
        "--cache-write-price", type=float, metavar="X", help="For a million written to it (1.25 times input)."
    ),
)
parameters: Callable[[Any], Any] = together(
    click.option(
        "--parameter",
        "parameters",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_parameters,
        help="Send this with each request, such as reasoning_effort=low; repeatable.",
    ),
    click.option(
        "--drop-parameter",
        "drop_parameters",
        multiple=True,
        metavar="NAME",
        callback=_dropped,
        help="Leave this out of each request, such as temperature; repeatable.",
    ),
    click.option(
        "--reply-tokens", type=int, metavar="N", help="The most room for a reply and its thinking (25,000)."
    ),
)
server: Callable[[Any], Any] = together(
    click.option("--base-url", metavar="URL", help="The chat server; by default OPENAI_BASE_URL, or OpenAI."),
    click.option(
        "--concurrency", type=int, metavar="N", help="The most requests at once (128). Found by itself."
    ),
    click.option("--timeout", type=float, metavar="SECONDS", help="For one request (600)."),
    parameters,
    prices,
    click.option(
        "--token-cap",
        type=int,
        metavar="N",
        help="Start no request that would take this command past N tokens.",
    ),
    click.option(
        "--cost-cap", type=float, metavar="X", help="Start no request that would take its cost past X."
    ),
)
JUDGES = (
    "local (the default), local:fast, local:large, openai:MODEL, local+openai:MODEL, hf:MODEL "
    "or python:FILE.py:FUNCTION"
)
judge_settings: Callable[[Any], Any] = together(
    click.option(
        "--share", type=float, metavar="X", help="For local+openai: the share sent to the server (0.3)."
    ),
    server,
    prompts,
    ray,
)
judge: Callable[[Any], Any] = together(
    click.option("--judge", metavar="J", help=f"{JUDGES}."), judge_settings
)
examples = click.option(
    "--examples",
    type=click.IntRange(0),
    metavar="N",
    help="Show a chat judge N items that people labelled, with their notes.",
)
all_citations = click.option(
    "--all-citations", is_flag=True, help="From now on judge every citation, not only each sentence's first."
)
preference: Callable[[Any], Any] = together(
    click.option("--criterion", metavar="TEXT", help='What preference goes by from now on; "" for overall.'),
    click.option(
        "--opponents", type=int, metavar="N", help="How many runs each is compared with on a topic (3)."
    ),
)
yes_no: Callable[[Any], Any] = together(
    click.option("--name", metavar="WORD", help="For a RUBRIC that is a yes-or-no question: its name."),
    click.option("--better", type=click.Choice(["higher", "lower"]), help="For one: `lower` if no is good."),
    click.option(
        "--field",
        "fields",
        multiple=True,
        metavar="NAME",
        help="For one: each of its fields (question, answer).",
    ),
)


def rubrics_of(given: Sequence[str], choices: dict[str, Any]) -> "list[GivenRubric]":
    """Takes the options of `yes_no` out of `choices`, and applies them to the question among `given`."""
    from assay.rubrics import Rubric, is_question

    made = {option: value for option in ("name", "better", "fields") if (value := choices.pop(option))}
    if made and sum(map(is_question, given)) != 1:
        raise click.UsageError(
            '--name, --better and --field go with one yes-or-no question, such as "Is it rude?".'
        )
    return [Rubric.yes_no(rubric, **made) if made and is_question(rubric) else rubric for rubric in given]


measures = click.option(
    "-m",
    "--measure",
    "measures",
    multiple=True,
    metavar="NAME",
    help="Such as V_strict or nDCG@20; repeatable.",
)
overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace the file even if it was edited, or is not from this study."
)
by = click.option("--by", metavar="NAME", help="Use the labels of this judge or assessor, or of `people`.")


runs = click.option("--run", "runs", multiple=True, metavar="NAME", help="Only this run; repeatable.")
facets = click.option(
    "--facet", "facets", multiple=True, metavar="NAME", help="Also for each of its values; repeatable."
)
where = click.option(
    "--where",
    multiple=True,
    metavar="FACET=VALUE",
    callback=named_values,
    help="Only such topics; repeatable.",
)
corrected = click.option(
    "--corrected", is_flag=True, help="Correct the model's scores by people's labels on a sample."
)
override = click.option(
    "--override", is_flag=True, help="Put people's labels in the place of the model's. This is biased."
)
these_topics = click.option(
    "--these-topics", is_flag=True, help="Intervals for exactly these topics, not for topics like them."
)


def format(*more: str, default: str = "table") -> Callable[[F], F]:
    choices = click.Choice(["table", "markdown", "latex", "csv", "jsonl", *more])
    return click.option("--format", type=choices, default=default, help=f"By default, {default}.")


def show(result: "Result", format: "Format" = "table") -> None:
    show_all([result], format)


def show_all(results: "Sequence[Result]", format: "Format") -> None:
    """Formats for programs have no place for notes, so those go to standard error."""
    from assay.data.formats.serializers import csv_of

    is_for_programs = format in ("csv", "jsonl", "trec", "autojudge")
    if format == "csv":
        texts = [csv_of([row for result in results for row in result.rows()])]
    else:
        texts = [result.render(format) for result in results]
    click.echo(("" if is_for_programs else "\n").join(texts), nl=False)
    if is_for_programs:
        for note in dict.fromkeys(note for result in results for note in result.notes):
            log.warning(note)
