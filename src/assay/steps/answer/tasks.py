"""Validate the options for running a system, and build the prompt for each topic."""

from collections.abc import Mapping, Sequence
from string import Template
from typing import Any, NamedTuple

from assay.data.snapshot import Snapshot
from assay.errors import AssayError
from assay.models.chat.prompts import prompt_text
from assay.progress import log
from assay.records import Topic
from assay.steps.answer.protocol import AnswerTask
from assay.steps.search.corpus import pull
from assay.wording import argument, call, counted

MAX_PASSAGES = 20  # the lowest limit on an answer's references in any year of the TREC RAG track


class AnswerOptions(NamedTuple):
    """These are the arguments of `Study.answer`, which describes them."""

    prompts: str | None
    max_tokens: int | None
    max_open_tokens: int | None
    ranking: str | None
    top: int
    attribute: bool
    repeats: int = 1
    again: bool = False
    keep: bool = False
    details: Mapping[str, object] = {}
    version_of: str = ""


def task_settings(snapshot: Snapshot, options: AnswerOptions) -> dict[str, Any]:
    """Validate the options, and return those that the answers depend on, as they are stored with the run."""
    # Only a question with a reference answer is known to want a short answer.
    default = 64 if any(topic.references for topic in snapshot.topics.values()) else 512
    tokens = default if options.max_tokens is None else options.max_tokens
    open_tokens = max(tokens, 256) if options.max_open_tokens is None else options.max_open_tokens
    if not snapshot.topics:
        raise AssayError(f"The study has no questions to answer. Add them with {call('add', topics='FILE')}.")
    if min(tokens, open_tokens) < 1 or not 1 <= options.top <= MAX_PASSAGES:
        raise AssayError(f"Give limits of at least 1 token, and from 1 to {MAX_PASSAGES} passages.")
    if options.repeats < 1:
        raise AssayError(f"{argument('repeats')} must be 1 or more.")
    if options.again and options.keep:
        raise AssayError(f"Give only one of {argument('again')} and {argument('keep')}.")
    if options.ranking not in (None, *snapshot.ranking_runs):
        raise AssayError(f"No run named {options.ranking!r} has rankings. Make one with {call('search')}.")
    # When it is asked for citation markers, a small model may write nothing else.
    with_passages = "passage-answer" if options.attribute else "cited-answer"
    prompt = prompt_text(options.prompts, with_passages if options.ranking else "answer")
    needed = {"question", "passages"} if options.ranking else {"question"}
    if missing := needed - set(Template(prompt).get_identifiers()):
        raise AssayError(f"The prompt for answering lacks ${min(missing)}. Add that placeholder to it.")
    limits = {"tokens": tokens, "open_tokens": open_tokens}
    ranking = {"ranking": options.ranking, "top": options.top} if options.ranking else {}
    return {"prompt": prompt, **limits, "attribute": options.attribute, **ranking}


def tasks_for(snapshot: Snapshot, topics: Sequence[Topic], settings: dict[str, Any]) -> list[AnswerTask]:
    rankings = (snapshot.rankings.get((settings.get("ranking", ""), topic.id)) for topic in topics)
    ranked = [ranking.passages[: settings["top"]] if ranking else () for ranking in rankings]
    all_ids = [id for ids in ranked for id in ids]
    pull(snapshot, all_ids)
    if missing := [id for id in all_ids if not snapshot.passage(id)]:
        log.warning(
            f"Left out, for lack of text: {counted(len(missing), 'ranked passage')}, such as {missing[0]}."
        )
    template, tasks = Template(settings["prompt"]), []
    for topic, ids in zip(topics, ranked, strict=True):
        passages = tuple(filter(None, map(snapshot.passage, ids)))
        texts = [" ".join(passage.text.split()) for passage in passages]
        lines = texts if settings["attribute"] else [f"[{n}] {text}" for n, text in enumerate(texts, 1)]
        prompt = template.safe_substitute(question=topic.question, passages="\n".join(lines))
        limit = settings["open_tokens" if topic.is_open else "tokens"]
        given = passages if "ranking" in settings else None
        tasks.append(AnswerTask(topic.id, topic.question, prompt, limit, given, topic.history))
    return tasks
