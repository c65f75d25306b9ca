"""Start the app."""

import ipaddress
import socket
from collections.abc import Callable
from contextlib import closing
from typing import Unpack
from urllib.parse import urlsplit

import uvicorn

from assay.errors import AssayError
from assay.judges import find_judge
from assay.progress import log
from assay.records import digest_of
from assay.settings import GivenSettings, load_settings
from assay.study import Study
from assay.ui.web.app import make_app
from assay.ui.web.site import Site

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def serve(
    study: Study,
    announce: Callable[[str], None],
    *,
    host: str,
    port: int,
    public_url: str | None,
    name: str,
    judge: str | None,
    **settings: Unpack[GivenSettings],
) -> None:
    """Serve the app until it is stopped. `announce` is called with the lead's link once the port is open."""
    find_judge(judge, load_settings(**settings))
    with closing(study.desk()) as desk, _listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        shown = socket.gethostname().lower() if bound.is_unspecified else host
        shown = f"[{shown}]" if ":" in shown else shown
        url = _checked_url(public_url) if public_url else f"http://{shown}:{port}"
        if not (bound.is_loopback or url.startswith("https:")):
            log.warning("Links and labels will cross the network unencrypted. See docs/app.md to add TLS.")
        # Browsers share cookies between ports, so each study's cookie has its own name.
        cookie_name = f"assay-{digest_of(str(study.path.resolve()))}"
        site = Site(study, desk, url, cookie_name, {"judge": judge, **settings})
        app = make_app(site, {*_LOOPBACK, urlsplit(url).hostname or host})
        announce(f"{url}/join/{desk.invite_lead(name)}")
        # There is no access log, because it would hold the secret links.
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, server_header=False, timeout_graceful_shutdown=3
        )
        uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        cause = str(error).partition(" (while")[0]
        raise AssayError(f"Cannot listen on {host}:{port}: {cause}. Choose another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _checked_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
        raise AssayError("Write --public-url like https://assay.example.org, with no path.")
    return f"{parts.scheme}://{parts.netloc}"
