"""The models that write a question and its key: one behind a chat server, or one from a model hub."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from assay.data.store.calls import add_call
from assay.data.store.database import Database
from assay.data.store.labels import use_source
from assay.errors import AssayError
from assay.judges import GivenJudge, find_judge
from assay.judges.cascade import chat_judge_of
from assay.models.chat.client import ChatClient
from assay.models.chat.dispatcher import Dispatcher
from assay.models.chat.messages import ChatRequest
from assay.models.chat.prompts import as_data, object_schema, prompt_text
from assay.models.chat.replies import json_in, unreadable
from assay.records import Failure, JudgeVersion, Passage, well_formed
from assay.settings import Settings
from assay.steps.answer.transformers import TransformersSystem
from assay.steps.nuggets.facts import facts_in
from assay.steps.questions.plan import Assignment, Type
from assay.steps.questions.revisions import LONGEST

REPLY_TOKENS = 400
EXAMPLES_SUBJECT = "Skye"

_SCHEMA = object_schema(question={"type": "string"}, key={"type": "string"})
_FORM = 'Reply with one JSON object alone, which has "question" and "key".'


class Written(NamedTuple):
    question: str
    key: str


class _Task(NamedTuple):
    text: str
    material: dict[str, Any]  # of a model-written example, which a small model needs
    reply: Written


_TASKS: dict[Type, _Task] = {
    "fact": _Task(
        "Ask for this fact. The key is the few words of it that answer.",
        {"facts": ["Skye ferry: Boarding: The ramp closes 10 minutes before sailing."]},
        Written("How long before sailing does the ramp of the Skye ferry close?", "10 minutes"),
    ),
    "table": _Task(
        "Ask for the value in this fact, and name what it is the value of. The key is that value.",
        {"facts": ["Skye ferry: Fares: For Vehicle Camper van, the return fare is £48."]},
        Written("What is the return fare for a camper van on the Skye ferry?", "£48"),
    ),
    "broad": _Task(
        "Ask one short, general question on the subject of this passage. The key gives several of its facts.",
        {"passage": "Skye ferry: It sails at 8:00 and 17:00. Bicycles go free. Dogs must be on a lead."},
        Written(
            "What should I know before taking the Skye ferry?",
            "It sails at 8:00 and 17:00. Bicycles go free. Dogs must be on a lead.",
        ),
    ),
    "two passages": _Task(
        "Ask one question that needs both of these facts. The key gives both.",
        {"facts": ["Skye ferry: The last sailing is at 17:00.", "Harbour car park: It is locked at 19:30."]},
        Written(
            "When is the last sailing of the Skye ferry, and when is the harbour car park locked?",
            "The last sailing is at 17:00. The car park is locked at 19:30.",
        ),
    ),
    "unanswerable": _Task(
        "Ask for one unusual detail of this subject, from this angle, that its documents may well leave out. "
        "Leave the key empty.",
        {"subject": "Skye ferry", "angle": "the number of staff"},
        Written("How many crew members work on the Skye ferry?", ""),
    ),
}


class Writer(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def at_once(self) -> int: ...

    def write(
        self, db: Database, assignments: Iterable[Assignment]
    ) -> Iterator[tuple[Assignment, Written | Failure]]: ...


def find_writer(given: GivenJudge, settings: Settings) -> Writer:
    name = settings.judge if given is None else given
    if isinstance(name, str) and name.startswith("hf:") and name[3:].strip():
        return _HubWriter(name[3:], settings)
    if chat := chat_judge_of(find_judge(given, settings)):
        return _ChatWriter(chat.client)
    raise AssayError(
        "Drafting questions needs a model that writes. Give --judge openai:MODEL, or --judge hf:MODEL."
    )


class _ChatWriter:
    at_once = 32

    def __init__(self, client: ChatClient) -> None:
        self._client, self.name = client, f"openai:{client.model}"
        self._instructions = _instructions(client.settings)

    def write(
        self, db: Database, assignments: Iterable[Assignment]
    ) -> Iterator[tuple[Assignment, Written | Failure]]:
        source = JudgeVersion(self.name, "questions", True, self._client.identity)
        dispatcher = Dispatcher(self._client, ((one, self._request(one)) for one in assignments))
        for assignment, request, reply in dispatcher:
            if reply.call:
                with db.transaction():
                    add_call(db, use_source(db, source), reply.call)
            written = reply.failure or _read(assignment, reply.content)
            if not (isinstance(written, Failure) and dispatcher.retry(assignment, request, written)):
                yield assignment, written

    def _request(self, assignment: Assignment) -> ChatRequest:
        asked, replied = _example(assignment.type)
        instructions = f"{self._instructions}\nFor example, to\n{asked}\nreply\n{replied}"
        return ChatRequest(instructions, _message(assignment), REPLY_TOKENS, _SCHEMA)


class _HubWriter:
    at_once = 1

    def __init__(self, model: str, settings: Settings) -> None:
        self._system = TransformersSystem(model)
        self._instructions = _instructions(settings)

    @property
    def name(self) -> str:
        return f"hf:{self._system.model.name}@{self._system.model.revision:.12}"

    def write(
        self, db: Database, assignments: Iterable[Assignment]
    ) -> Iterator[tuple[Assignment, Written | Failure]]:
        for assignment in assignments:
            asked, replied = _example(assignment.type)
            turns = [f"{self._instructions}\n\n{asked}", replied, _message(assignment)]
            reply = self._system.reply(turns, REPLY_TOKENS)
            yield assignment, reply if isinstance(reply, Failure) else _read(assignment, reply)


def _instructions(settings: Settings) -> str:
    return f"{prompt_text(settings.prompts, 'questions')}\n{_FORM}"


def _example(type: Type) -> tuple[str, str]:
    task = _TASKS[type]
    return as_data({"task": task.text} | task.material), json.dumps(task.reply._asdict(), ensure_ascii=False)


def _message(assignment: Assignment) -> str:
    data: dict[str, Any] = {"task": _TASKS[assignment.type].text}
    data |= {"kind": assignment.facets} if assignment.facets else {}
    if assignment.angle:  # a model that has seen the passage asks what it answers
        return as_data(data | {"subject": _subject_of(assignment.passages[0]), "angle": assignment.angle})
    if assignment.facts:
        pairs = zip(assignment.passages, assignment.facts, strict=True)
        return as_data(data | {"facts": [fact.titled(passage.title).in_context for passage, fact in pairs]})
    return as_data(data | {"passage": assignment.passages[0].text})


def _subject_of(passage: Passage) -> str:
    first, *_ = facts_in(passage.text)
    return ": ".join(dict.fromkeys(filter(None, [passage.title, *first.under[:1]]))) or first.text


def _read(assignment: Assignment, content: str) -> Written | Failure:
    try:
        reply = json_in(content)
        question, key = reply.get("question"), reply.get("key")
        if assignment.type == "unanswerable":
            key = ""
        elif isinstance(key, bool | int | float):
            key = {True: "Yes", False: "No"}[key] if isinstance(key, bool) else str(key)
        if not (isinstance(question, str) and isinstance(key, str)) or max(len(question), len(key)) > LONGEST:
            raise ValueError("it lacks its question or its key")
        if not question.strip() or not (key.strip() or assignment.type == "unanswerable"):
            raise ValueError("its question or its key is empty")
    except ValueError as error:
        return unreadable(error)
    return Written(" ".join(well_formed(question).split()), well_formed(key).strip())
