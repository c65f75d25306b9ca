"""Routes for everyone with a link. None gives a run's name, the model's label or another person's."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from msgspec import Struct
from msgspec.structs import astuple

from assay.data.store.progress import QueueProgress
from assay.records import Nugget, Topic
from assay.ui.web.context import Anyone, Here, body

routes = APIRouter(prefix="/api")

Versions = Annotated[dict[str, int], Depends(body(dict[str, int]))]  # of questions, by their ids


class Saved(Struct):
    task: str
    label: int | None
    note: str = ""
    seconds: float = 0
    replaces: int | str | None = None


class Asked(Struct):
    task: str | None = None


class Noted(Struct):
    task: str
    text: str


class Undone(Struct):
    last: int | None = None


class NuggetEdit(Struct):
    topic: str
    nuggets: list[Nugget]
    version: int


class QuestionEdit(Struct):
    topic: Topic
    version: int = 0


class Approval(Struct):
    topic: str
    version: int
    approve: bool
    reason: str = ""


@routes.get("/home")
def home(request: Request, site: Here, who: Anyone) -> Any:
    shown = ("id", "rubric", "post_editing", "left", *QueueProgress._fields)
    lead = site.waiting_lead(request)
    return {
        "name": who.name,
        "is_lead": who.is_lead,
        "waiting_lead": lead and lead.name,
        "study": site.study.path.stem,
        "site": site.cookie,
        "queues": [
            {name: queue[name] for name in shown}
            for queue in site.desk.queues(who.name)
            if not queue["is_closed"]
        ],
    }


@routes.post("/queues/{queue}/next")
def next_items(site: Here, who: Anyone, queue: int, asked: Annotated[Asked, Depends(body(Asked))]) -> Any:
    return site.desk.next(who.name, queue, asked.task)


@routes.post("/queues/{queue}/save")
def save(site: Here, who: Anyone, queue: int, saved: Annotated[Saved, Depends(body(Saved))]) -> Any:
    return site.desk.save(who.name, queue, *astuple(saved))


@routes.post("/queues/{queue}/undo")
def undo(site: Here, who: Anyone, queue: int, undone: Annotated[Undone, Depends(body(Undone))]) -> Any:
    return site.desk.undo(who.name, queue, undone.last)


@routes.post("/queues/{queue}/note")
def note(site: Here, who: Anyone, queue: int, noted: Annotated[Noted, Depends(body(Noted))]) -> None:
    site.desk.note(who.name, queue, noted.task, noted.text)


@routes.get("/nuggets")
def nuggets(site: Here, who: Anyone, topic: str | None = None) -> Any:
    return site.desk.nugget_topics() if topic is None else site.desk.nuggets(topic)


@routes.post("/nuggets")
def save_nuggets(site: Here, who: Anyone, edit: Annotated[NuggetEdit, Depends(body(NuggetEdit))]) -> Any:
    saved = site.desk.save_nuggets(who.name, edit.topic, edit.nuggets, edit.version)
    return site.desk.nuggets(edit.topic) | {"saved": saved}


@routes.get("/questions")
def questions(site: Here, who: Anyone) -> Any:
    return site.desk.questions()


@routes.get("/questions/export")
def export(site: Here, who: Anyone) -> Response:
    download = {"content-disposition": 'attachment; filename="benchmark.csv"'}
    return Response(
        site.study.export("benchmark").encode("utf-8-sig"), headers=download, media_type="text/csv"
    )


@routes.post("/questions/check")
def check_question(site: Here, edit: Annotated[QuestionEdit, Depends(body(QuestionEdit))]) -> Any:
    return site.desk.check_question(edit.topic)


@routes.post("/questions")
def write_question(
    site: Here, who: Anyone, edit: Annotated[QuestionEdit, Depends(body(QuestionEdit))]
) -> Any:
    return site.desk.write_question(who.name, edit.topic, edit.version)


@routes.post("/questions/decide")
def decide(site: Here, who: Anyone, decision: Annotated[Approval, Depends(body(Approval))]) -> Any:
    return site.desk.decide_question(
        who.name, decision.topic, decision.version, approve=decision.approve, reason=decision.reason
    )


@routes.post("/questions/approve")
def approve_all(site: Here, who: Anyone, versions: Versions) -> Any:
    return site.desk.approve_questions(who.name, versions)


@routes.post("/questions/take-back")
def take_back(site: Here, who: Anyone, versions: Versions) -> None:
    site.desk.take_back_decisions(who.name, versions)
