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


def make_app(site: Site, hosts: Collection[str]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.site = site
    app.include_router(assessor.routes)
    app.include_router(lead.routes)
    app.get("/join/{link}")(join)
    for path in ("/", "/judge/{queue}", "/nuggets", "/questions"):
        app.get(path)(page)
    for path, route in (("/lead", page), ("/disputes", page), ("/report", report)):
        app.get(path, dependencies=[Depends(only_lead)])(route)
    app.get("/static/theme.css")(theme)
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (AssayError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refuse)
    app.add_middleware(Guard, hosts=hosts)
    return app


def join(site: Here, link: str) -> Response:
    if not (cookie := site.desk.sign_in(link)):
        raise HTTPException(401, "This link does not work any more. Ask the study's lead for a new one.")
    # Straight to the work, where there is no choice to make.
    unfinished = [
        queue["id"]
        for queue in site.desk.queues()
        if queue["done"] < queue["total"] and not queue["is_closed"]
    ]
    start = f"/judge/{unfinished[0]}" if len(unfinished) == 1 else "/"
    response = RedirectResponse(
        "/lead" if (who := site.desk.signed_in(cookie)) and who.is_lead else start, 303
    )
    response.set_cookie(
        site.cookie, cookie, SESSION_SECONDS, httponly=True, secure=site.url.startswith("https:")
    )
    return response


def page(who: Anyone) -> Response:
    return HTMLResponse((_STATIC / "index.html").read_bytes())


def report(site: Here) -> Response:
    # The report's own policy, in its head, allows just its one script.
    return HTMLResponse(
        site.study.report_html(), headers={"content-security-policy": "frame-ancestors 'none'"}
    )


def theme() -> Response:
    return Response(files("assay.report").joinpath("templates/theme.css").read_bytes(), media_type="text/css")


def refuse(request: Request, error: Any) -> Response:
    status, message = 409 if isinstance(error, Conflict) else 400, str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        message = "The address is not one of the app's."
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": message, "held": getattr(error, "held", None)}, status)
    notice = (_STATIC / "notice.html").read_text("utf-8")
    return HTMLResponse(notice.replace("$message", html.escape(message)), status)
