"""Serve the app's JSON API. Each route calls one function, whose signature says what the request must hold."""

import inspect
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool

from assay.data.store.access import Assessor
from assay.data.store.progress import QueueProgress
from assay.errors import AssayError
from assay.records import Nugget
from assay.steps.assess.views import Json
from assay.ui.web.site import Site
from assay.wording import counted

Handler = Callable[..., Any]


def make_router(site: Site) -> APIRouter:
    """Build the API's routes. Only the lead may use those under /lead, which reveal runs' names and others' labels."""
    desk = site.desk
    routes: dict[str, Handler] = {
        "GET /home": partial(_home, site),
        "POST /queues/{queue:int}/next": desk.next,
        "POST /queues/{queue:int}/save": desk.save,
        "POST /queues/{queue:int}/undo": desk.undo,
        "POST /queues/{queue:int}/note": desk.note,
        "GET /nuggets/topics": desk.nugget_topics,
        "GET /nuggets": desk.nuggets,
        "POST /nuggets": partial(_save_nuggets, site),
        "GET /questions": desk.questions,
        "GET /questions/export": partial(_export_benchmark, site),
        "POST /questions": desk.write_question,
        "POST /questions/check": desk.check_question,
        "POST /questions/decide": desk.decide_question,
        "POST /questions/approve": desk.approve_questions,
        "POST /questions/take-back": desk.take_back_decisions,
        "GET /lead/overview": lambda: desk.overview() | {"job": site.job.status()},
        "POST /lead/invite": partial(_invite, site),
        "POST /lead/revoke": desk.revoke,
        "POST /lead/confirm": desk.confirm,
        "POST /lead/queues": desk.make_queue,
        "POST /lead/queues/{queue:int}": desk.change_queue,
        "POST /lead/queues/{queue:int}/delete": desk.delete_queue,
        "GET /lead/notes": desk.notes,
        "GET /lead/disputes": desk.disputes,
        "POST /lead/disputes": desk.rule,
        "GET /lead/rulings": desk.rulings,
        "POST /lead/rulings/{ruling:int}/take-back": desk.take_back_ruling,
        "POST /lead/targets": desk.set_targets,
        "GET /lead/job": site.job.status,
        "POST /lead/judge": partial(_start_judging, site),
        "POST /lead/draft": partial(_start_drafting, site),
        "POST /lead/draft/stop": site.job.stop.set,
    }
    router = APIRouter(prefix="/api")
    for route, handler in routes.items():
        method, path = route.split()
        authenticate = site.require_lead if path.startswith("/lead/") else site.require_assessor
        router.add_api_route(path, _endpoint(handler, authenticate), methods=[method])
    return router


def _endpoint(handler: Handler, authenticate: Callable[[Request], Assessor]) -> Handler:
    """Wrap a handler as a route. Its arguments come from the path, and from the query or the JSON body.

    A parameter named `assessor` always gets the name of whoever is signed in, and `request` gets the request.
    """
    parameters = inspect.signature(handler).parameters
    fields = [
        (name, given.annotation, msgspec.NODEFAULT if given.default is given.empty else given.default)
        for name, given in parameters.items()
        if name not in ("assessor", "request")
    ]
    arguments_type = msgspec.defstruct("Arguments", fields, kw_only=True)

    async def endpoint(request: Request, who: Annotated[Assessor, Depends(authenticate)]) -> Any:
        arguments = msgspec.structs.asdict(await _read(request, arguments_type))
        context = {"assessor": who.name, "request": request}
        arguments |= {name: value for name, value in context.items() if name in parameters}
        return await run_in_threadpool(handler, **arguments)

    return endpoint


async def _read(request: Request, arguments_type: type[msgspec.Struct]) -> msgspec.Struct:
    try:
        given = dict(request.query_params)
        if request.method == "POST":
            given = msgspec.json.decode(await request.body() or b"{}", type=dict)
        return msgspec.convert(given | request.path_params, arguments_type)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        # A person can only get a number wrong in a form. Any other fault is a program's.
        if field := re.fullmatch(r"Expected `int.* at `\$\.(\w+)`", str(error)):
            raise AssayError(f"Give “{field[1].replace('_', ' ')}” as a whole number, such as 5.") from error
        raise AssayError(f"The request could not be read: {error}.") from error


def _home(site: Site, request: Request) -> Json:
    who, lead = site.require_assessor(request), site.waiting_lead(request)
    shown = ("id", "rubric", "post_editing", "left", *QueueProgress._fields)
    queues = [queue for queue in site.desk.queues(who.name) if not queue["is_closed"]]
    return {
        "name": who.name,
        "is_lead": who.is_lead,
        "waiting_lead": lead and lead.name,
        "study": site.study.path.stem,
        "site": site.cookie_name,
        "queues": [{name: queue[name] for name in shown} for queue in queues],
    }


def _save_nuggets(site: Site, assessor: str, topic: str, nuggets: Sequence[Nugget], version: int) -> Json:
    saved = site.desk.save_nuggets(assessor, topic, nuggets, version)
    return site.desk.nuggets(topic) | {"saved": saved}


def _export_benchmark(site: Site) -> Response:
    download = {"content-disposition": 'attachment; filename="benchmark.csv"'}
    table = site.study.export("benchmark").encode("utf-8-sig")
    return Response(table, headers=download, media_type="text/csv")


def _invite(site: Site, name: str, renew: bool = False) -> dict[str, str]:
    return {"link": f"{site.url}/join/{site.desk.invite(name, renew=renew)}"}


def _start_judging(site: Site) -> None:
    def work() -> str:
        failed = site.study.evaluate(**site.judge_settings).failed
        return f"{counted(failed, 'item')} failed. Judge again to retry." if failed else "Nothing is missing."

    site.job.start("Judging what is missing…", work)


def _start_drafting(site: Site, count: int) -> None:
    def report(drafted: int) -> None:
        site.job.message = f"Drafting questions: {drafted:,} of {count:,}…"

    def work() -> str:
        drafted = site.desk.draft_questions(
            count, on_progress=report, stop=site.job.stop, **site.judge_settings
        )
        return f"Stopped. {drafted}" if site.job.stop.is_set() else str(drafted)

    site.job.start("Drafting questions…", work, is_drafting=True)
