"""Candidate questions that a chat model drafts from passages, for the facets that are thinnest."""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from assay.data.snapshot import Snapshot
from assay.data.store.calls import add_call
from assay.data.store.labels import use_source
from assay.data.store.questions import revisions
from assay.data.store.texts import PASSAGES
from assay.errors import AssayError
from assay.models.chat.client import ChatClient
from assay.models.chat.dispatcher import Dispatcher
from assay.models.chat.messages import Reply, Request
from assay.models.chat.prompts import as_data, object_schema, prompt_text
from assay.models.chat.replies import json_in, unreadable
from assay.models.chat.retries import second_try
from assay.records import Failure, JudgeVersion, Topic, well_formed
from assay.steps.assess import questions
from assay.steps.benchmark.balance import UNSET, balance

MOST_AT_ONCE, REPLY_TOKENS, SHORTEST_PASSAGE = 50, 400, 80
_FORM = 'Reply with one JSON object alone, which has "question" and "key".'
_SCHEMA = object_schema(question={"type": "string"}, key={"type": "string"})


def draft_questions(snapshot: Snapshot, client: ChatClient, count: int) -> tuple[int, list[Failure]]:
    """Returns how many were drafted, and why the others were not."""
    by = f"openai:{client.model}"
    used = {
        steps[0].topic.origin.rpartition(" from passage ")[2] for steps in revisions(snapshot.db).values()
    }
    passages = [p for p in PASSAGES.all(snapshot.db) if p.id not in used and len(p.text) >= SHORTEST_PASSAGE]
    if not passages or not 0 < count <= MOST_AT_ONCE:
        raise AssayError(
            f"Ask for 1 to {MOST_AT_ONCE} questions. Each needs an unused passage, added with --passages."
        )
    random.Random(len(used)).shuffle(passages)
    instructions = f"{prompt_text(client.settings.prompts, 'questions')}\n{_FORM}"
    work = [
        (
            Topic("", "", (), facets, origin=f"drafted by {by} from passage {passage.id}"),
            Request(instructions, as_data({"kind": facets, "passage": passage.text}), REPLY_TOKENS, _SCHEMA),
        )
        for passage, facets in islice(zip(passages, _thinnest(snapshot), strict=False), count)
    ]
    dispatcher, failures = Dispatcher(client, work), []
    for blank, request, reply in dispatcher:
        topic = _read(blank, reply)
        with snapshot.db.transaction():
            if reply.call:
                add_call(
                    snapshot.db,
                    use_source(snapshot.db, JudgeVersion(by, "questions", True, client.identity)),
                    reply.call,
                )
            if isinstance(topic, Topic):
                questions.write(Snapshot(snapshot.db), by, topic, 0, by_model=True)
        if isinstance(topic, Failure):
            if again := second_try(client, request, topic, can_split=False):
                dispatcher.submit(blank, again.applied_to(request))
            else:
                failures.append(topic)
    return len(work) - len(failures), failures


def _thinnest(snapshot: Snapshot) -> Iterator[dict[str, str]]:
    """For each further question, the value of each facet that is furthest below its share; even, with no target."""
    shares = [
        s
        for s in balance(questions.wordings(snapshot).values(), snapshot.targets)
        if s.value != UNSET and s.target != 0
    ]
    counts = Counter({share.group: share.questions for share in shares})
    while True:
        ranked = sorted(shares, key=lambda share: -(counts[share.group] + 1) / (share.target or 1))
        chosen = {share.facet: share.value for share in ranked}
        counts.update(list(chosen.items()))
        yield chosen


def _read(blank: Topic, reply: Reply) -> Topic | Failure:
    if reply.failure:
        return reply.failure
    try:
        texts = [json_in(reply.content).get(name) for name in ("question", "key")]
        if not all(isinstance(text, str) and 0 < len(text.strip()) <= questions.LONGEST for text in texts):
            raise ValueError("it lacks its question or its key")
    except ValueError as error:
        return unreadable(error)
    question, key = (well_formed(str(text)) for text in texts)
    return Topic("", question, (key,), blank.facets, origin=blank.origin)
