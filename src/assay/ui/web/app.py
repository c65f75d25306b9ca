"""The app's pages, the exchange of a link for a cookie, and how errors are answered."""

import html
from collections.abc import Collection
from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from assay.data.store.access import SESSION_SECONDS
from assay.errors import AssayError, Conflict
from assay.ui.web import assessor, lead
from assay.ui.web.context import Anyone, Here, Site, only_lead
from assay.ui.web.guard import Guard

_STATIC = Path(__file__).with_name("static")
_FROM_THE_REPORT = {"theme.css": "text/css", "markdown.css": "text/css", "markdown.js": "text/javascript"}
_WAY_BACK = '<br><a href="/back">Go back to being the lead</a>'


def make_app(site: Site, hosts: Collection[str]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.site = site
    app.include_router(assessor.routes)
    app.include_router(lead.routes)
    app.get("/join/{link}")(join)
    app.get("/back")(back_to_lead)
    for path in ("/", "/judge/{queue}", "/nuggets", "/questions"):
        app.get(path)(page)
    for path, route in (("/lead", page), ("/disputes", page), ("/notes", page), ("/report", report)):
        app.get(path, dependencies=[Depends(only_lead)])(route)
    for name in _FROM_THE_REPORT:
        app.get(f"/static/{name}")(from_the_report)
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (AssayError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refuse)
    app.add_middleware(Guard, hosts=hosts)
    return app


def join(request: Request, site: Here, link: str) -> Response:
    if not (cookie := site.desk.sign_in(link)) or not (who := site.desk.signed_in(cookie)):
        raise HTTPException(401, "This link does not work any more. Ask the study's lead for a new one.")
    if who.is_lead:
        return _as_lead(site, cookie)
    # Straight to the work, where there is no choice to make.
    waiting = [
        queue["id"] for queue in site.desk.queues(who.name) if queue["left"] and not queue["is_closed"]
    ]
    response = RedirectResponse(f"/judge/{waiting[0]}" if len(waiting) == 1 else "/", 303)
    _set_cookie(site, response, site.cookie, cookie)
    held = request.cookies.get(site.cookie, "")
    if (before := site.desk.signed_in(held)) and before.is_lead:
        _set_cookie(site, response, site.lead_cookie, held)
    return response


def back_to_lead(request: Request, site: Here) -> Response:
    """For a lead who opened an assessor's link."""
    return (
        _as_lead(site, request.cookies[site.lead_cookie])
        if site.waiting_lead(request)
        else RedirectResponse("/lead", 303)
    )


def _as_lead(site: Site, cookie: str) -> Response:
    response = RedirectResponse("/lead", 303)
    _set_cookie(site, response, site.cookie, cookie)
    response.delete_cookie(site.lead_cookie)
    return response


def _set_cookie(site: Site, response: Response, name: str, value: str) -> None:
    response.set_cookie(name, value, SESSION_SECONDS, httponly=True, secure=site.url.startswith("https:"))


def page(who: Anyone) -> Response:
    return HTMLResponse((_STATIC / "index.html").read_bytes())


def report(site: Here) -> Response:
    # The report's own policy, in its head, allows just its one script.
    return HTMLResponse(
        site.study.report_html(), headers={"content-security-policy": "frame-ancestors 'none'"}
    )


def from_the_report(request: Request) -> Response:
    name = request.url.path.rpartition("/")[2]
    content = files("assay.report").joinpath(f"templates/{name}").read_bytes()
    return Response(content, media_type=_FROM_THE_REPORT[name])


def refuse(request: Request, error: Any) -> Response:
    status, message = 409 if isinstance(error, Conflict) else 400, str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        message = "The address is not one of the app's."
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": message, "held": getattr(error, "held", None)}, status)
    notice = (_STATIC / "notice.html").read_text("utf-8")
    way_back = _WAY_BACK if request.app.state.site.waiting_lead(request) else ""
    return HTMLResponse(notice.replace("$message", html.escape(message) + way_back), status)
