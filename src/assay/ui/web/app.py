"""Serve the app's pages, exchange links for cookies, and reply to errors."""

import html
from collections.abc import Collection
from functools import partial
from importlib.resources import files
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from assay.data.store.access import SESSION_SECONDS
from assay.errors import AssayError, Conflict
from assay.ui.web.api import make_router
from assay.ui.web.guard import Guard
from assay.ui.web.site import Site

_STATIC = Path(__file__).with_name("static")
_SHARED_WITH_REPORT = {"theme.css": "text/css", "markdown.css": "text/css", "markdown.js": "text/javascript"}


def make_app(site: Site, hosts: Collection[str]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.include_router(make_router(site))
    app.get("/join/{link}")(partial(_join, site))
    app.get("/back")(partial(_back_to_lead, site))
    for path in ("/", "/judge/{queue}", "/nuggets", "/questions"):
        app.get(path, dependencies=[Depends(site.require_assessor)])(_page)
    for path in ("/lead", "/disputes", "/notes"):
        app.get(path, dependencies=[Depends(site.require_lead)])(_page)
    app.get("/report", dependencies=[Depends(site.require_lead)])(partial(_report, site))
    for name in _SHARED_WITH_REPORT:
        app.get(f"/static/{name}")(partial(_report_asset, name))
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (AssayError, HTTPException):
        app.add_exception_handler(kind, partial(_error_reply, site))
    app.add_middleware(Guard, hosts=hosts)
    return app


def _join(site: Site, request: Request, link: str) -> Response:
    cookie = site.desk.sign_in(link) or ""
    who = site.desk.signed_in(cookie)
    if not who:
        raise HTTPException(401, "This link does not work any more. Ask the study's lead for a new one.")
    if who.is_lead:
        return _as_lead(site, cookie)
    waiting = [q["id"] for q in site.desk.queues(who.name) if q["left"] and not q["is_closed"]]
    response = RedirectResponse(f"/judge/{waiting[0]}" if len(waiting) == 1 else "/", 303)
    _set_cookie(site, response, site.cookie_name, cookie)
    old_cookie = request.cookies.get(site.cookie_name, "")
    before = site.desk.signed_in(old_cookie)
    if before and before.is_lead:
        _set_cookie(site, response, site.lead_cookie_name, old_cookie)
    return response


def _back_to_lead(site: Site, request: Request) -> Response:
    """Restore the session of a lead who opened an assessor's link."""
    if site.waiting_lead(request):
        return _as_lead(site, request.cookies[site.lead_cookie_name])
    return RedirectResponse("/lead", 303)


def _as_lead(site: Site, cookie: str) -> Response:
    response = RedirectResponse("/lead", 303)
    _set_cookie(site, response, site.cookie_name, cookie)
    response.delete_cookie(site.lead_cookie_name)
    return response


def _set_cookie(site: Site, response: Response, name: str, value: str) -> None:
    response.set_cookie(name, value, SESSION_SECONDS, httponly=True, secure=site.url.startswith("https:"))


def _page() -> Response:
    return HTMLResponse((_STATIC / "index.html").read_bytes())


def _report(site: Site) -> Response:
    # The report has its own policy in its head, which allows only its one script.
    policy = {"content-security-policy": "frame-ancestors 'none'"}
    return HTMLResponse(site.study.report_html(), headers=policy)


def _report_asset(name: str) -> Response:
    content = files("assay.report").joinpath(f"templates/{name}").read_bytes()
    return Response(content, media_type=_SHARED_WITH_REPORT[name])


def _error_reply(site: Site, request: Request, error: Exception) -> Response:
    status, message = 409 if isinstance(error, Conflict) else 400, str(error)
    if isinstance(error, HTTPException):
        status = error.status_code
        message = "The app has nothing at this address." if status == 404 else error.detail
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": message, "held": getattr(error, "held", None)}, status)
    notice = (_STATIC / "notice.html").read_text("utf-8")
    way_back = '<br><a href="/back">Go back to being the lead</a>' if site.waiting_lead(request) else ""
    return HTMLResponse(notice.replace("$message", html.escape(message) + way_back), status)
