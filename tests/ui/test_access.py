"""Who may reach what in the app, and how queues share out their work."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from assay import AssayError
from assay.records import Topic
from assay.ui.web import assessor, lead
from rigs.served import Served
from tests.studies import write


def paths(router):
    return [(min(route.methods), re.sub(r"{\w+}", "1", route.path)) for route in router.routes]


def test_only_the_right_link_opens_each_route(small):
    pages, lead_pages = ["/", "/judge/1", "/nuggets", "/questions"], ["/lead", "/disputes", "/report"]
    for_lead = [*paths(lead.routes), *(("GET", page) for page in lead_pages)]
    with Served(small) as app:
        link = app.invite("ann")
        stranger, ann = app.client(), app.client(link)
        for method, path in [*for_lead, *paths(assessor.routes), *(("GET", page) for page in pages)]:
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


@pytest.fixture
def desk(small):
    with closing(small.desk()) as desk:
        for name in ("ann", "bob", "cy"):
            desk.invite(name)
        yield desk


def tasks(screen):
    return [item["task"] for item in screen["items"] if not item["response"]]


def test_a_batch_goes_to_one_assessor_until_its_lease_expires(desk, monkeypatch):
    queue = desk.make_queue("assignment", "all")
    monkeypatch.setattr("assay.data.store.leases.LEASE_SECONDS", -1)
    first, second = tasks(desk.next("ann", queue))
    desk.save("ann", queue, first, 2)
    monkeypatch.setattr("assay.data.store.leases.LEASE_SECONDS", 60)
    assert tasks(desk.next("bob", queue)) == [second]
    assert second not in tasks(desk.next("cy", queue))
    with pytest.raises(AssayError, match="not served to you"):
        desk.save("cy", queue, second, 2)


def test_a_label_that_is_sent_twice_is_stored_once(desk, small):
    queue = desk.make_queue("assignment", "all")
    task = tasks(desk.next("ann", queue))[0]
    assert desk.save("ann", queue, task, 2) == desk.save("ann", queue, task, 2)
    with small._open() as db:
        assert db.value("SELECT count(*) FROM labels") == 1


def test_a_queue_leaves_out_what_has_changed_or_was_labelled_on_a_sheet(desk, small):
    queue = small.sample("assignment", 6, output="sheet.jsonl").queue
    sky = [line for line in Path("sheet.jsonl").read_text().splitlines() if "sky" in line]
    small.add(labels=write("done.jsonl", "\n".join(sky).replace("null", "2")))
    small.add(answers=write("new.jsonl", [{"run": "poor", "id": "u", "answer": "Something else."}]))
    screen = desk.next("ann", queue)
    assert screen["shared"]["answer"] == "Bees make honey. Bees make wax."
    for task in tasks(screen):
        screen = desk.save("ann", queue, task, 2)
    assert screen["items"] == []


def test_a_queue_of_the_least_sure_takes_what_the_model_failed_on(desk, small, judge):
    judge.fails_on = "wax"
    small.judge("assignment")
    screen = desk.next("ann", desk.make_queue("assignment", "unsure"))
    assert (screen["progress"]["total"], screen["items"][0]["fields"]) == (2, {"nugget": "Bees make wax"})


def test_nobody_approves_their_own_question(desk):
    topic = desk.write_question("ann", Topic("", "Why?", ("Because.",)))
    with pytest.raises(AssayError, match="second expert"):
        desk.decide_question("ann", topic, 1, approve=True)


def test_a_port_in_use_is_explained(small, assay):
    with Served(small) as app:
        assert "Choose another with --port" in assay("serve", "s.db", "--port", app.port, status=2).err
