"""Have a model write a question and its reference answer, through a chat server or from a model hub."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from assay.data.store.calls import add_call
from assay.data.store.database import Database
from assay.data.store.labels import use_source
from assay.errors import AssayError
from assay.judges import GivenJudge, find_judge
from assay.judges.cascade import chat_judge_of
from assay.models.chat.client import ChatClient
from assay.models.chat.messages import ChatRequest
from assay.models.chat.prompts import as_data, object_schema, prompt_text
from assay.records import Call, Failure, JudgeVersion, well_formed
from assay.settings import Settings
from assay.steps.answer.transformers import TransformersSystem
from assay.steps.json_replies import ask_for_json, parse_reply
from assay.steps.nuggets.facts import facts_in
from assay.steps.questions.plan import QuestionPlan, QuestionType
from assay.steps.questions.revisions import MAX_TEXT_CHARACTERS
from assay.wording import argument

REPLY_TOKENS = 400
EXAMPLE_SUBJECT = "Skye"

_SCHEMA = object_schema(question={"type": "string"}, key={"type": "string"})
_REPLY_FORM = 'Reply with one JSON object alone, which has "question" and "key".'

Drafts = Iterator[tuple[QuestionPlan, tuple[str, str] | Failure]]
"""Each plan comes with the question and the reference answer that a model wrote for it, or with a failure."""

# Each type has a task, and the input and reply of a model-written example, which small models need.
_TASKS: dict[QuestionType, tuple[str, dict[str, Any], str, str]] = {
    "fact": (
        "Ask for this fact. The key is the few words of it that answer.",
        {"facts": ["Skye ferry: Boarding: The ramp closes 10 minutes before sailing."]},
        "How long before sailing does the ramp of the Skye ferry close?",
        "10 minutes",
    ),
    "table": (
        "Ask for the value in this fact, and name what it is the value of. The key is that value.",
        {"facts": ["Skye ferry: Fares: For Vehicle Camper van, the return fare is £48."]},
        "What is the return fare for a camper van on the Skye ferry?",
        "£48",
    ),
    "broad": (
        "Ask one short, general question on the subject of this passage. The key gives several of its facts.",
        {"passage": "Skye ferry: It sails at 8:00 and 17:00. Bicycles go free. Dogs must be on a lead."},
        "What should I know before taking the Skye ferry?",
        "It sails at 8:00 and 17:00. Bicycles go free. Dogs must be on a lead.",
    ),
    "two passages": (
        "Ask one question that needs both of these facts. The key gives both.",
        {"facts": ["Skye ferry: The last sailing is at 17:00.", "Harbour car park: It is locked at 19:30."]},
        "When is the last sailing of the Skye ferry, and when is the harbour car park locked?",
        "The last sailing is at 17:00. The car park is locked at 19:30.",
    ),
    "unanswerable": (
        "Ask for one unusual detail of this subject, from this angle, that its documents may well leave out. "
        "Leave the key empty.",
        {"subject": "Skye ferry", "angle": "the number of staff"},
        "How many crew members work on the Skye ferry?",
        "",
    ),
}


class ChatWriter:
    batch_size = 32

    def __init__(self, client: ChatClient) -> None:
        self._client, self.name = client, f"openai:{client.model}"
        self._prompt = prompt_text(client.settings.prompts, "questions")

    def write(self, db: Database, plans: Iterable[QuestionPlan]) -> Drafts:
        source = JudgeVersion(self.name, "questions", True, self._client.identity)

        def record(call: Call) -> None:
            with db.transaction():
                add_call(db, use_source(db, source), call)

        return ask_for_json(self._client, ((plan, self._request(plan)) for plan in plans), _read, record)

    def _request(self, plan: QuestionPlan) -> ChatRequest:
        asked, replied = _example(plan.type)
        instructions = f"{self._prompt}\n{_REPLY_FORM}\nFor example, to\n{asked}\nreply\n{replied}"
        return ChatRequest(instructions, _message(plan), REPLY_TOKENS, _SCHEMA)


class HubWriter:
    batch_size = 1

    def __init__(self, model: str, settings: Settings) -> None:
        self._system, self._prompt = TransformersSystem(model), prompt_text(settings.prompts, "questions")

    @property
    def name(self) -> str:
        return f"hf:{self._system.model.name}@{self._system.model.revision:.12}"

    def write(self, db: Database, plans: Iterable[QuestionPlan]) -> Drafts:
        for plan in plans:
            asked, replied = _example(plan.type)
            turns = [f"{self._prompt}\n{_REPLY_FORM}\n\n{asked}", replied, _message(plan)]
            yield plan, parse_reply(self._system.reply(turns, REPLY_TOKENS), partial(_read, plan))


Writer = ChatWriter | HubWriter


def find_writer(given: GivenJudge, settings: Settings) -> Writer:
    name = settings.judge if given is None else given
    if isinstance(name, str) and name.startswith("hf:") and name[3:].strip():
        return HubWriter(name[3:], settings)
    if chat := chat_judge_of(find_judge(given, settings)):
        return ChatWriter(chat.client)
    choices = f"{argument('judge', 'openai:MODEL')} or {argument('judge', 'hf:MODEL')}"
    raise AssayError(f"Drafting questions needs a model that can write text. Give {choices}.")


def _example(type: QuestionType) -> tuple[str, str]:
    task, material, question, reference = _TASKS[type]
    reply = {"question": question, "key": reference}
    return as_data({"task": task} | material), json.dumps(reply, ensure_ascii=False)


def _message(plan: QuestionPlan) -> str:
    data: dict[str, Any] = {"task": _TASKS[plan.type][0]} | ({"kind": plan.facets} if plan.facets else {})
    passage = plan.passages[0]
    if plan.angle:  # the model gets only the subject, because it would ask what the passage answers
        first = facts_in(passage.text)[0]
        subject = ": ".join(dict.fromkeys(filter(None, [passage.title, *first.headings[:1]]))) or first.text
        return as_data(data | {"subject": subject, "angle": plan.angle})
    if plan.facts:
        pairs = zip(plan.passages, plan.facts, strict=True)
        return as_data(data | {"facts": [fact.titled(source.title).in_context for source, fact in pairs]})
    return as_data(data | {"passage": passage.text})


def _read(plan: QuestionPlan, reply: dict[str, Any]) -> tuple[str, str]:
    question, reference = reply.get("question"), "" if plan.type == "unanswerable" else reply.get("key")
    if isinstance(reference, int | float):
        reference = ("Yes" if reference else "No") if isinstance(reference, bool) else str(reference)
    if not (isinstance(question, str) and isinstance(reference, str)):
        raise ValueError("it lacks its question or its reference answer")
    is_blank = not question.strip() or not (reference.strip() or plan.type == "unanswerable")
    if is_blank or max(len(question), len(reference)) > MAX_TEXT_CHARACTERS:
        raise ValueError("its question or its reference answer is empty or too long")
    return " ".join(well_formed(question).split()), well_formed(reference).strip()
