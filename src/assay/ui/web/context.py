"""What routes share: the study, who is asking, and their request's body."""

import re
import threading
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

import msgspec
from fastapi import Depends, HTTPException, Request

from assay.data.store.access import Assessor
from assay.errors import AssayError
from assay.progress import log
from assay.steps.assess.desk import Desk
from assay.study import Study

T = TypeVar("T")


@dataclass
class Job:
    """One long task at a time, in the background."""

    message: str = ""
    is_running: bool = False
    is_drafting: bool = False
    stop: threading.Event = field(default_factory=threading.Event)  # only drafting heeds it
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def start(self, doing: str, work: Callable[[], str], *, is_drafting: bool = False) -> None:
        with self._lock:
            if self.is_running:
                raise AssayError(f"Wait for this to end: {self.message}")
            self.stop.clear()
            self.message, self.is_running, self.is_drafting = doing, True, is_drafting
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def _run(self, work: Callable[[], str]) -> None:
        try:
            self.message = work()
        except AssayError as error:
            self.message = str(error)
        except Exception:
            log.exception("The job failed.")
            self.message = "The job failed. The terminal that runs the app says why."
        self.is_running = False


@dataclass
class Site:
    study: Study
    desk: Desk
    url: str
    cookie: str  # its name
    settings: dict[str, Any]  # of the judge
    job: Job = field(default_factory=Job)

    @property
    def lead_cookie(self) -> str:
        """The name under which a lead's cookie waits while their browser is signed in as an assessor."""
        return f"{self.cookie}-lead"

    def waiting_lead(self, request: Request) -> Assessor | None:
        return self.desk.signed_in(request.cookies.get(self.lead_cookie, ""))


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


Here = Annotated[Site, Depends(_site)]


def _assessor(request: Request, site: Here) -> Assessor:
    if not (assessor := site.desk.signed_in(request.cookies.get(site.cookie, ""))):
        raise HTTPException(
            401, "Open the link that the study's lead gave you. If it has stopped working, ask for a new one."
        )
    # All tabs share the cookie, so a page says whose work it is sending.
    if (meant := unquote(request.headers.get("assay-person", assessor.name))) != assessor.name:
        raise HTTPException(
            403,
            f"This page is {meant}'s, but the browser has since opened {assessor.name}'s link, so nothing was saved. "
            "Load the page again.",
        )
    return assessor


Anyone = Annotated[Assessor, Depends(_assessor)]


async def only_lead(assessor: Anyone) -> None:
    if not assessor.is_lead:
        raise HTTPException(
            403,
            (
                f"This is for the study's lead, and this browser is signed in as {assessor.name}. "
                "If you are the lead, open the link that `assay serve` printed."
            ),
        )


def body(kind: type[T]) -> Callable[[Request, Assessor], Coroutine[None, None, T]]:
    """Read only once the sender is known."""

    async def decoded(request: Request, _: Anyone) -> T:
        try:
            return msgspec.json.decode(await request.body() or b"{}", type=kind)
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            # A number is all that a person can get wrong in a form. Any other fault is a program's.
            field = re.fullmatch(r"Expected `int.* at `\$\.(\w+)`", str(error))
            if field:
                raise AssayError(
                    f"Give “{field[1].replace('_', ' ')}” as a whole number, such as 5."
                ) from error
            raise AssayError(f"The request could not be read: {error}.") from error

    return decoded
