"""The app behind Caddy, as docs/app.md sets it up, with all of it on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from rigs.served import Served, free_port
from tests.pages import labelled, press, queue
from tests.studies import write

# Its own certificate authority, which is installed nowhere, and no port but the one.
CADDYFILE = """{{
    admin off
    skip_install_trust
    auto_https disable_redirects
}}
{address} {{
    bind 127.0.0.1
    tls internal
    reverse_proxy 127.0.0.1:{inner}
}}
"""


@contextmanager
def proxy(outer, inner):
    if not (program := shutil.which("caddy")):
        pytest.skip("needs caddy on the PATH")
    address = f"https://127.0.0.1:{outer}"
    write("Caddyfile", CADDYFILE.format(address=address, inner=inner))
    folders = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(Path.cwd()))
    with (
        Path("caddy.log").open("w") as log,
        subprocess.Popen([program, "run"], env=os.environ | folders, stderr=log) as process,
    ):
        try:
            for _ in range(300):
                assert process.poll() is None, Path("caddy.log").read_text()
                with suppress(OSError), socket.create_connection(("127.0.0.1", outer)):
                    if "certificate obtained" in Path("caddy.log").read_text():
                        break
                time.sleep(0.1)
            yield address
        finally:
            process.kill()


def test_judging_works_over_tls_and_outlasts_a_restart_behind_the_proxy(study, visit):
    queue(study)
    inner = free_port()
    with (
        proxy(free_port(), inner) as address,
        Served(study, "--judge", "local:fast", "--public-url", address, port=inner) as app,
    ):
        lead = visit(app.lead_link, ignore_https_errors=True)
        lead.get_by_label("Name").fill("Zoë 李")
        lead.keyboard.press("Enter")
        link = lead.get_by_label("The link").input_value()
        assert link.startswith(f"{address}/join/")
        page = visit(link, ignore_https_errors=True)
        press(page, "2")
        assert page.url == f"{address}/judge/1"
        assert [(cookie["secure"], cookie["httpOnly"]) for cookie in page.context.cookies()] == [(True, True)]
        app.kill()
        page.keyboard.press("0")
        expect(page.get_by_role("alert")).to_contain_text("not saved yet")
        app.start()
        expect(page.locator("#saved")).to_have_text("Saved: missing")
        assert lead.goto(f"{address}/report").status == 200
    assert labelled(study, "Zoë 李") == 2
