"""Who may reach what in the app."""

import re
from contextlib import closing
from pathlib import Path

from assay.ui.web.api import make_router
from assay.ui.web.site import Site
from rigs.served import Served


def api_routes(study):
    with closing(study.desk()) as desk:
        router = make_router(Site(study, desk, "", "", {}))
    return [(min(route.methods), re.sub(r"{.+?}", "1", route.path)) for route in router.routes]


def test_only_the_right_link_opens_each_route(small):
    pages, lead_pages = (
        ["/", "/judge/1", "/nuggets", "/questions"],
        ["/lead", "/disputes", "/notes", "/report"],
    )
    routes = api_routes(small)
    for_lead = [*(route for route in routes if "/lead/" in route[1]), *(("GET", page) for page in lead_pages)]
    with Served(small) as app:
        link = app.invite("ann")
        stranger, ann = app.client(), app.client(link)
        for method, path in [*for_lead, *routes, *(("GET", page) for page in pages)]:
            reply = stranger.request(method, path, json={})
            assert (reply.status_code, "sky" in reply.text) == (401, False), path
        assert {ann.request(method, path, json={}).status_code for method, path in for_lead} == {403}
        assert {ann.get(page).status_code for page in pages} == {200}
        assert stranger.get("/join/guess").status_code == 401
        assert "HttpOnly" in stranger.get(link).headers["set-cookie"]
        stored = b"".join(file.read_bytes() for file in Path().glob("s.db*"))
        assert not any(
            secret.encode() in stored for secret in (link.rpartition("/")[2], *ann.cookies.values())
        )


def test_foreign_and_oversized_requests_are_refused(small):
    with Served(small) as app:
        client = app.client(app.lead_link)

        def invite(**request):
            return client.post("/api/lead/invite", **({"json": {"name": "eve"}} | request)).status_code

        assert client.get("/api/home", headers={"host": "other.example"}).status_code == 400
        assert (
            invite(headers={"origin": "http://127.0.0.1:1"})
            == invite(headers={"sec-fetch-site": "cross-site"})
            == 403
        )
        assert invite(json=None, data={"name": "eve"}) == 415
        assert invite(json={"name": "e" * 1_000_001}) == 413
        assert invite(json={"name": 7}) == invite(json={"name": "people"}) == 400
        assert [own["name"] for own in client.get("/api/lead/overview").json()["assessors"]] == ["lead"]
        assert invite(headers={"origin": app.url}) == 200
        assert "default-src 'none'" in client.get("/").headers["content-security-policy"]


def test_a_port_in_use_is_explained(small, assay):
    with Served(small) as app:
        assert "Choose another with --port" in assay("serve", "s.db", "--port", app.port, status=2).err
