"""Routes for the study's lead alone."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends
from msgspec import Struct
from msgspec.structs import asdict, astuple

from assay.errors import AssayError
from assay.ui.web.context import Anyone, Here, body, only_lead
from assay.wording import counted

routes = APIRouter(prefix="/api/lead", dependencies=[Depends(only_lead)])


class Named(Struct):
    name: str


class Invitation(Named):
    only_new: bool = False


class QueueOptions(Struct, kw_only=True):
    overlap: float | None = None
    post_editing: bool | None = None
    is_closed: bool | None = None
    more_rounds: int | None = None


class NewQueue(QueueOptions):
    rubric: str
    kind: str
    size: int | None = None


class Ruling(Struct):
    rubric: str
    key: tuple[str, str, str, str]
    digest: str
    label: int
    note: str = ""
    only_first: bool = False


class Wanted(Struct):
    count: int


@routes.get("/overview")
def overview(site: Here) -> Any:
    return site.desk.overview() | {"job": job(site)}


@routes.get("/job")
def job(site: Here) -> Any:
    # The state is read before the message, so that a job that has ended is never shown without its result.
    state = {"is_running": site.job.is_running, "is_drafting": site.job.is_drafting}
    return state | {"is_stopping": site.job.stop.is_set(), "message": site.job.message}


@routes.post("/invite")
def invite(site: Here, person: Annotated[Invitation, Depends(body(Invitation))]) -> Any:
    return {"link": f"{site.url}/join/{site.desk.invite(person.name, only_new=person.only_new)}"}


@routes.post("/revoke")
def revoke(site: Here, who: Anyone, person: Annotated[Named, Depends(body(Named))]) -> None:
    if person.name == who.name:
        raise AssayError("You cannot revoke your own link.")
    site.desk.revoke(person.name)


@routes.post("/queues")
def make_queue(site: Here, queue: Annotated[NewQueue, Depends(body(NewQueue))]) -> Any:
    return {"id": site.desk.make_queue(**asdict(queue))}


@routes.post("/confirm")
def confirm(site: Here) -> Any:
    return {"id": site.desk.confirm()}


@routes.post("/queues/{queue}")
def change_queue(
    site: Here, queue: int, options: Annotated[QueueOptions, Depends(body(QueueOptions))]
) -> None:
    site.desk.change_queue(queue, **asdict(options))


@routes.post("/queues/{queue}/delete")
def delete_queue(site: Here, queue: int) -> None:
    site.desk.delete_queue(queue)


@routes.get("/notes")
def notes(site: Here) -> Any:
    return site.desk.notes()


@routes.get("/disputes")
def disputes(site: Here) -> Any:
    return site.desk.disputes()


@routes.post("/disputes")
def rule(site: Here, who: Anyone, ruling: Annotated[Ruling, Depends(body(Ruling))]) -> None:
    site.desk.rule(who.name, *astuple(ruling))


@routes.get("/rulings")
def rulings(site: Here) -> Any:
    return site.desk.rulings()


@routes.post("/rulings/{ruling}/take-back")
def take_back_ruling(site: Here, ruling: int) -> None:
    site.desk.take_back_ruling(ruling)


@routes.post("/judge")
def judge(site: Here) -> None:
    def evaluate() -> str:
        failed = site.study.evaluate(**site.settings).failed
        return (
            f"{counted(failed, 'item')} failed. Judging again retries them."
            if failed
            else "Nothing is missing."
        )

    site.job.start("Judging what is missing…", evaluate)


@routes.post("/targets")
def set_targets(site: Here, targets: Annotated[dict[str, Any], Depends(body(dict[str, Any]))]) -> None:
    site.desk.set_targets(targets)


@routes.post("/draft")
def draft(site: Here, wanted: Annotated[Wanted, Depends(body(Wanted))]) -> None:
    def tell(drafted: int) -> None:
        site.job.message = f"Drafting questions: {drafted:,} of {wanted.count:,}…"

    def work() -> str:
        said = site.desk.draft_questions(wanted.count, on_progress=tell, stop=site.job.stop, **site.settings)
        return f"Stopped. {said}" if site.job.stop.is_set() else said

    site.job.start("Drafting questions…", work, is_drafting=True)


@routes.post("/draft/stop")
def stop_drafting(site: Here) -> None:
    site.job.stop.set()
