"""Hold the state of a running app: its study, its background job, and who is signed in."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from fastapi import HTTPException, Request

from assay.data.store.access import Assessor
from assay.errors import AssayError
from assay.progress import log
from assay.steps.assess.desk import Desk
from assay.study import Study


class BackgroundJob:
    """The app runs one long task at a time, in a thread. Only the drafting of questions obeys `stop`."""

    def __init__(self) -> None:
        self.message, self.is_running, self.is_drafting = "", False, False
        self.stop, self._lock = threading.Event(), threading.Lock()

    def start(self, message: str, work: Callable[[], str], *, is_drafting: bool = False) -> None:
        with self._lock:
            if self.is_running:
                raise AssayError(f"Wait for the running job to end: {self.message}")
            self.stop.clear()
            self.message, self.is_running, self.is_drafting = message, True, is_drafting
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def status(self) -> dict[str, Any]:
        # The state is read before the message, so that a job that has ended is never shown without its result.
        state = {"is_running": self.is_running, "is_drafting": self.is_drafting}
        return state | {"is_stopping": self.stop.is_set(), "message": self.message}

    def _run(self, work: Callable[[], str]) -> None:
        try:
            self.message = work()
        except AssayError as error:
            self.message = str(error)
        except Exception:
            log.exception("The job failed.")
            self.message = "The job failed. The terminal that runs the app shows why."
        self.is_running = False


@dataclass
class Site:
    study: Study
    desk: Desk
    url: str
    cookie_name: str
    judge_settings: dict[str, Any]
    job: BackgroundJob = field(default_factory=BackgroundJob)

    @property
    def lead_cookie_name(self) -> str:
        """Name the cookie that keeps a lead's session while their browser is signed in as an assessor."""
        return f"{self.cookie_name}-lead"

    def waiting_lead(self, request: Request) -> Assessor | None:
        return self.desk.signed_in(request.cookies.get(self.lead_cookie_name, ""))

    def require_assessor(self, request: Request) -> Assessor:
        assessor = self.desk.signed_in(request.cookies.get(self.cookie_name, ""))
        if not assessor:
            raise HTTPException(401, "Open the link that the study's lead gave you, or ask for a new one.")
        # All tabs share the cookie, so each page says whose work it is sending.
        owner = unquote(request.headers.get("assay-person", assessor.name))
        if owner != assessor.name:
            cause = f"This page is {owner}'s, but the browser has since opened {assessor.name}'s link"
            raise HTTPException(403, f"{cause}, so nothing was saved. Load the page again.")
        return assessor

    def require_lead(self, request: Request) -> Assessor:
        assessor = self.require_assessor(request)
        if not assessor.is_lead:
            cause = f"This is for the study's lead, and this browser is signed in as {assessor.name}"
            raise HTTPException(403, f"{cause}. The lead's link is the one that `assay serve` printed.")
        return assessor
