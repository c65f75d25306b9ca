"""Run a system over a study's topics, and store each answer as it comes."""

from collections.abc import Iterator, Sequence
from string import Template
from typing import Any, NamedTuple

from assay.data.snapshot import Snapshot
from assay.data.store.calls import add_call
from assay.data.store.labels import add_outcomes, use_source
from assay.data.store.texts import ANSWERING, ANSWERS, PASSAGES, SYSTEMS
from assay.errors import AssayError
from assay.models.chat.prompts import prompt_text
from assay.models.workers import mapped
from assay.progress import log, progress
from assay.records import Call, Failure, ItemId, JudgeVersion, RunOrigin, as_asked, as_used
from assay.steps.answer import AnySystem
from assay.steps.answer.chat import ChatSystem
from assay.steps.answer.citing import MOST_REFERENCES, answer_of
from assay.steps.answer.protocol import AnswerTask, Given
from assay.steps.search.corpus import pull
from assay.wording import counted, those_with_any


class Answered(NamedTuple):
    run: str
    answered: int
    kept: int  # answered before
    failed: int

    def __str__(self) -> str:
        rest = {"already answered": self.kept, "failed": self.failed}
        return f"{self.run}: {self.answered:,} answered{those_with_any(rest)}"


class Asking(NamedTuple):
    """What every question is asked with. Limits that are None get their defaults."""

    prompts: str | None
    tokens: int | None
    open_tokens: int | None
    ranking: str | None  # the run whose passages the system is given
    top: int
    attribute: bool


def answer_study(snapshot: Snapshot, system: AnySystem, run: str, asking: Asking) -> Answered:
    settings = _settings(snapshot, asking)
    if not (run.strip() and run.isprintable()):
        raise AssayError("Give one line of text as the run's name.")
    record = RunOrigin(run, system.settings() | settings)
    _check_same_system(snapshot, record)
    record = snapshot.systems[run] if run in snapshot.answering_runs else record  # it knows what was refused
    tasks = _tasks(snapshot, run, settings)
    source, failures = JudgeVersion(f"run {run}", ANSWERING, True, record.settings), []
    with progress(f"Answering as {run}", len(tasks)) as advance:
        for task, reply, call in _outcomes(system, tasks):
            outcome = (
                answer_of(run, task, reply, attribute=asking.attribute)
                if isinstance(reply, str | dict)
                else reply
            )
            if call and call.refused:
                record = RunOrigin(run, as_used(record.settings, call.refused))
            with snapshot.db.transaction():
                SYSTEMS.put(snapshot.db, [record])
                source_id = use_source(snapshot.db, source)
                call_id = add_call(snapshot.db, source_id, call) if call else None
                if isinstance(outcome, Failure):
                    failed = ItemId(task.topic, run), "", outcome
                    add_outcomes(snapshot.db, source_id, [failed], call=call_id)
                    failures.append(outcome)
                elif outcome is not None:
                    ANSWERS.put(snapshot.db, [outcome[0]])
                    PASSAGES.put(
                        snapshot.db,
                        {p.id: p for p in outcome[1] if not PASSAGES.get(snapshot.db, p.id)}.values(),
                    )
            advance(outcome is not None)
    if failures:
        log.warning(
            f"{counted(len(failures), 'topic')} failed. The same command tries those again. {failures[0].message}"
        )
    return Answered(run, len(tasks) - len(failures), len(snapshot.topics) - len(tasks), len(failures))


def _settings(snapshot: Snapshot, asking: Asking) -> dict[str, Any]:
    if not snapshot.topics:
        raise AssayError("The study has no questions to answer. Add them with --topics.")
    # Only a question with a key is known to want a short answer.
    is_quiz = any(topic.references for topic in snapshot.topics.values())
    tokens = (64 if is_quiz else 512) if asking.tokens is None else asking.tokens
    open_tokens = max(tokens, 256) if asking.open_tokens is None else asking.open_tokens
    if min(tokens, open_tokens) < 1 or not 1 <= asking.top <= MOST_REFERENCES:
        raise AssayError(f"Give limits of at least 1 token, and from 1 to {MOST_REFERENCES} passages.")
    if asking.ranking not in (None, *snapshot.ranking_runs):
        raise AssayError(f"No run named {asking.ranking!r} has rankings. Make one with `assay search`.")
    # Asked for markers, a small model may write nothing else.
    with_passages = "passage-answer" if asking.attribute else "cited-answer"
    prompt = prompt_text(asking.prompts, with_passages if asking.ranking else "answer")
    needed = {"question", "passages"} if asking.ranking else {"question"}
    if lacking := needed - set(Template(prompt).get_identifiers()):
        raise AssayError(f"The prompt for answering lacks ${min(lacking)}. Put it where that belongs.")
    given = {"ranking": asking.ranking, "top": asking.top} if asking.ranking else {}
    return {
        "prompt": prompt,
        "tokens": tokens,
        "open_tokens": open_tokens,
        "attribute": asking.attribute,
    } | given


def _tasks(snapshot: Snapshot, run: str, settings: dict[str, Any]) -> list[AnswerTask]:
    topics = [topic for topic in snapshot.topics.values() if (run, topic.id) not in snapshot.answers]
    rankings = (snapshot.rankings.get((settings.get("ranking", ""), topic.id)) for topic in topics)
    names = [ranking.passages[: settings["top"]] if ranking else () for ranking in rankings]
    pull(snapshot, [name for ranked in names for name in ranked])
    if lacking := [name for ranked in names for name in ranked if not snapshot.passage(name)]:
        log.warning(
            f"Left out, for lack of text: {counted(len(lacking), 'ranked passage')}, such as {lacking[0]}."
        )
    tasks = []
    for topic, ranked in zip(topics, names, strict=True):
        passages = tuple(filter(None, map(snapshot.passage, ranked)))
        texts = [" ".join(passage.text.split()) for passage in passages]
        lines = texts if settings["attribute"] else [f"[{n}] {text}" for n, text in enumerate(texts, 1)]
        prompt = Template(settings["prompt"]).safe_substitute(
            question=topic.question, passages="\n".join(lines)
        )
        limit = settings["open_tokens" if topic.is_open else "tokens"]
        tasks.append(
            AnswerTask(topic.id, topic.question, prompt, limit, passages if "ranking" in settings else None)
        )
    return tasks


def _check_same_system(snapshot: Snapshot, record: RunOrigin) -> None:
    """One run never mixes two systems' answers."""
    held = as_asked(snapshot.systems[record.run].settings) if record.run in snapshot.systems else {}
    if record.run in snapshot.answering_runs and held != record.settings:
        changed = [name for name, value in record.settings.items() if held and held.get(name) != value]
        how = f"with another {', '.join(changed)}" if changed else "from a file"
        raise AssayError(f"The run {record.run!r} was made {how}. Name this one with --run.")


def _outcomes(
    system: AnySystem, tasks: Sequence[AnswerTask]
) -> Iterator[tuple[AnswerTask, Given | None, Call | None]]:
    if isinstance(system, ChatSystem):
        return system.answer_all(tasks)
    return ((task, reply, None) for task, reply in mapped(system.answer, tasks))
