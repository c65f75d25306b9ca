"""Ways to declare options, and the arguments and options that several commands share."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from assay.ui.cli.output import terminal

if TYPE_CHECKING:
    from assay.rubrics import GivenRubric
    from assay.study import Study

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PROJECT_FILE = "assay.toml"  # as the STUDY argument, it stands for the project's study


def option(usage: str, help: str, *names: str, **attributes: Any) -> Decorator:
    """Declare an option by its usage, such as `--top N`. One that takes no value is a flag."""
    flag, _, metavar = usage.partition(" ")
    shape = {"metavar": metavar, "show_default": True} if metavar else {"is_flag": True}
    return click.option(flag, *names, help=help, **shape | attributes)


def repeated(usage: str, help: str, *names: str, **attributes: Any) -> Decorator:
    """Declare an option that may be given several times."""
    return option(usage, f"{help} Repeatable.", *names, multiple=True, **attributes)


def together(*decorators: Decorator) -> Decorator:
    """Join several options into one decorator, in their order."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def output_file(help: str, *names: str, **attributes: Any) -> Decorator:
    return option("--output FILE", help, "-o", *names, **attributes)


def output_format(*more: str, default: str = "table") -> Decorator:
    choices = click.Choice(["table", "markdown", "latex", "csv", "jsonl", *more])
    return click.option("--format", type=choices, default=default, show_default=True)


def typed(values: dict[str, Any]) -> dict[str, Any]:
    """Return the options that the user typed, which override the project's file, and leave out the defaults."""
    source = click.get_current_context().get_parameter_source
    return {name: value for name, value in values.items() if source(name) != ParameterSource.DEFAULT}


def main_system(study: "Study") -> str | None:
    """Return the first system in the project's file, if this is the project's study."""
    from assay.project import project_of

    project = project_of(study)
    return project.main_system if project else None


def pop_rubrics(given: Sequence[str], values: dict[str, Any]) -> "list[GivenRubric]":
    """Return the given rubrics. The options of `yes_no` are removed from `values` and applied to the question."""
    from assay.rubrics import Rubric, is_question

    popped = {name: values.pop(name) for name in ("name", "better", "fields")}
    details = {name: value for name, value in popped.items() if value}
    if details and sum(map(is_question, given)) != 1:
        raise click.UsageError(
            '--name, --better and --field need one yes-or-no question, such as "Is it rude?".'
        )
    return [Rubric.yes_no(one, **details) if details and is_question(one) else one for one in given]


def named_values(_: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, list[str]]:
    """Parse an option that is repeated as NAME=VALUE into the values of each name."""
    found: dict[str, list[str]] = {}
    for name, sign, value in (text.partition("=") for text in given):
        if not (sign and name.strip()):
            raise click.BadParameter(f"Write it as {option.metavar}.")
        found.setdefault(name.strip(), []).append(value.strip())
    return found


def _open_study(_: click.Context, __: click.Parameter, path: str) -> "Study":
    from assay.project import Project
    from assay.study import Study

    terminal().typed_study = "" if path == PROJECT_FILE else path
    return Project().study if path == PROJECT_FILE else Study(path)


def _columns(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    named = named_values(context, option, given)
    for meaning, columns in named.items():
        if len(set(columns)) > 1:
            raise click.BadParameter(
                f"Name one column for `{meaning}`. If files differ, add them one by one."
            )
    return {meaning: columns[0] for meaning, columns in named.items()}


def _parameters(context: click.Context, option: click.Parameter, given: Sequence[str]) -> object:
    """Add the typed request parameters to those of assay.toml."""
    if not given:
        return None
    from assay.settings import settings_in_file

    named = {name: _json_or_text(texts[-1]) for name, texts in named_values(context, option, given).items()}
    return settings_in_file().parameters | named


def _dropped_parameters(_: click.Context, __: click.Parameter, given: Sequence[str]) -> list[str] | None:
    if not given:
        return None
    from assay.settings import settings_in_file

    return [*settings_in_file().drop_parameters, *given]


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        if not text or text.startswith(("{", "[", '"')):
            raise click.BadParameter(f"{text!r} is not JSON: {error}.") from error
        return text


study = click.argument("study", metavar="[STUDY]", callback=_open_study)
targets = option("--targets FILE", "A TOML file with the share that each value of a facet should have.")
mask_names = option("--mask-names", "Hide people's names, handles and email addresses.")
overwrite = option("--overwrite", "Replace the file even if it was edited, or is not from this study.")
seed = option("--seed S", "Random seed.", default=0)
ray = option("--ray ADDRESS|local", "Spread local work over a Ray cluster.")

inputs = together(
    repeated("--topics PATH", "Questions, or `nuclearqa`. Each PATH is a file or a folder."),
    repeated("--passages PATH", "Passages with ids; or text, Markdown, HTML or PDF documents."),
    repeated("--corpus PATH", "Large files of passages. Only pooled passages are copied into the study."),
    repeated("--answers PATH", "Submissions, or a table of questions, answers and contexts."),
    repeated("--traces PATH", "OTLP JSON, or exports from Phoenix, Langfuse or MLflow."),
    repeated("--rankings PATH", "TREC run files or request files."),
    repeated("--nuggets PATH", "Nugget lists, or weighted rubrics."),
    repeated("--labels PATH", "A filled sheet, grades, qrels, or the track's other label files."),
    repeated("--column MEANING=NAME", "Map a column, as in answer=output.", "columns", callback=_columns),
    option("--run NAME", "The run for rows that name none; by default the file's name."),
    option("--sample N", "Add only N random requests of a log, or a share such as 0.05.", type=float),
    option("--replace", "Remove these runs' stored answers that are not in the new files."),
    option("--by NAME", "Who made the labels or nuggets; by default a person who judged blind."),
    option("--model", "The name in --by is a model's."),
    option("--post-edited", "The person in --by saw a model's suggestions."),
    option("--depth N", "Pool each ranking this deep from now on (at first 20).", type=int),
    option("--relevance-scale 3|4", "The highest relevance grade from now on (at first 3).", type=int),
    option("--domain TEXT", 'The field of the questions, such as "tax law", which guides grading.'),
    option(
        "--errata FILE",
        "Use these corrected reference answers from now on; `none` restores the published ones.",
        callback=lambda context, parameter, name: name != "none" and name,
    ),
    targets,
    option("--unreliable FILE", "Sources that should not be trusted: one id or site on each line."),
    option("--headline MEASURE", 'Rank, compare and gate by this measure from now on; "" undoes that.'),
    option("--hold-out SHARE|FACET=VALUE", "Keep these questions out of diffs and evidence from now on."),
)
INPUT_NAMES = [parameter.name or "" for parameter in click.command()(inputs(lambda: None)).params]

prompts = option("--prompts FOLDER", "A folder of your own prompts, named RUBRIC.txt or nuggets.txt.")
prices = together(
    option("--input-price X", "The price of a million prompt tokens.", type=float),
    option("--output-price X", "The price of a million reply tokens.", type=float),
    option("--cached-price X", "The price of a million tokens read from the cache (as input).", type=float),
    option("--cache-write-price X", "The price of a million written to it (1.25 times input).", type=float),
)
parameters = together(
    repeated("--parameter NAME=VALUE", "Send this in each request.", "parameters", callback=_parameters),
    repeated(
        "--drop-parameter NAME",
        "Leave this out of each request, such as temperature.",
        "drop_parameters",
        callback=_dropped_parameters,
    ),
    option("--reply-tokens N", "The token budget of a reply, thinking included (25,000).", type=int),
)
server = together(
    option("--base-url URL", "The chat server; by default OPENAI_BASE_URL, or else OpenAI."),
    option("--concurrency N", "The most requests at once (128). A busy server gets fewer.", type=int),
    option("--timeout SECONDS", "The time limit of one request (600).", type=float),
    parameters,
    prices,
    option("--token-cap N", "Start no request that would take this command past N tokens.", type=int),
    option("--cost-cap X", "Start no request that would take this command's cost past X.", type=float),
    prompts,
)
JUDGES = (
    "local (the default), local:fast, local:large, openai:MODEL, local+openai:MODEL, hf:MODEL "
    "or python:FILE.py:FUNCTION."
)
judge_settings = together(
    option("--share X", "The share of items that local+openai sends to the server (0.3).", type=float),
    server,
    ray,
)
judge = together(option("--judge J", JUDGES), judge_settings)
examples = option("--examples N", "Show a chat judge N items that people labelled.", type=click.IntRange(0))
items = together(
    option("--all-citations", "From now on judge every citation, not only each sentence's first."),
    option("--criterion TEXT", 'What preference is judged on from now on; "" for overall quality.'),
    option("--opponents N", "How many other runs each run is compared with on a topic (3).", type=int),
)
yes_no = together(
    option("--name WORD", "The name of a RUBRIC that is given as a yes-or-no question."),
    option(
        "--better higher|lower",
        "Use `lower` if no is the good answer.",
        type=click.Choice(["higher", "lower"]),
    ),
    repeated("--field NAME", "A field that the question is about; by default question and answer.", "fields"),
)

measures = repeated("--measure NAME", "A measure, such as V_strict or nDCG@20.", "-m", "measures")
by = option("--by NAME", "Use the labels of this judge or assessor, or of `people`.")
runs = repeated("--run NAME", "Use only this run.", "runs")
facets = repeated("--facet NAME", "Also give results for each value of this facet.", "facets")
where = repeated("--where FACET=VALUE", "Use only the topics with this value.", callback=named_values)
corrected = option("--corrected", "Correct the model's scores with people's labels on a sample.")
override = option("--override", "Replace the model's labels with people's where both exist. This is biased.")
these_topics = option("--these-topics", "Give intervals for exactly these topics, not for topics like them.")
