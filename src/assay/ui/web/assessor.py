"""Routes for everyone with a link. None gives a run's name, the model's label or another person's."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response
from msgspec import Struct
from msgspec.structs import astuple

from assay.records import Nugget, Topic
from assay.ui.web.context import Anyone, Here, body

routes = APIRouter(prefix="/api")


class Saved(Struct):
    task: str
    label: int | None
    note: str = ""
    seconds: float = 0
    replaces: int | str | None = None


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


@routes.get("/home")
def home(site: Here, who: Anyone) -> Any:
    shown = ("id", "rubric", "done", "total", "post_editing")
    queues = [{name: queue[name] for name in shown} for queue in site.desk.queues() if not queue["is_closed"]]
    return {"name": who.name, "is_lead": who.is_lead, "study": site.study.path.stem, "queues": queues}


@routes.post("/queues/{queue}/next")
def next_items(site: Here, who: Anyone, queue: int) -> Any:
    return site.desk.next(who.name, queue)


@routes.post("/queues/{queue}/save")
def save(site: Here, who: Anyone, queue: int, saved: Annotated[Saved, Depends(body(Saved))]) -> Any:
    return site.desk.save(who.name, queue, *astuple(saved))


@routes.post("/queues/{queue}/undo")
def undo(site: Here, who: Anyone, queue: int) -> Any:
    return site.desk.undo(who.name, queue)


@routes.get("/nuggets")
def nuggets(site: Here, who: Anyone, topic: str | None = None) -> Any:
    return site.desk.nugget_topics() if topic is None else site.desk.nuggets(topic)


@routes.post("/nuggets")
def save_nuggets(site: Here, who: Anyone, edit: Annotated[NuggetEdit, Depends(body(NuggetEdit))]) -> Any:
    site.desk.save_nuggets(who.name, edit.topic, edit.nuggets, edit.version)
    return site.desk.nuggets(edit.topic)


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
def decide(site: Here, who: Anyone, decision: Annotated[Approval, Depends(body(Approval))]) -> None:
    site.desk.decide_question(who.name, decision.topic, decision.version, approve=decision.approve)


@routes.post("/questions/approve")
def approve_all(
    site: Here, who: Anyone, versions: Annotated[dict[str, int], Depends(body(dict[str, int]))]
) -> Any:
    return site.desk.approve_questions(who.name, versions)
