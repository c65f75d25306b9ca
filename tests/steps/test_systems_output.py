"""Output that is not whole, valid text is a failure, and never an answer."""

import sys

import pytest

from assay import Study
from rigs.chat_server import ChatServer
from tests.studies import rows, write

PLAIN = {"Content-Type": "text/plain"}


@pytest.fixture
def study():
    study = Study("s.db")
    study.add(topics=[{"question": "Where?", "key": "Zürich"}])
    return study


def printing(output):
    write("bot.py", f"import sys\nsys.stdout.buffer.write({output!r})")
    return f"command:'{sys.executable}' bot.py"


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("Zürich".encode("cp1252"), "byte 2 is 0xFC"),
        ("Zurich".encode("utf-16"), "byte 1 is 0xFF"),
        ("Zurich".encode("utf-16-le"), "it holds zero bytes"),
        ("Zü".encode()[:-1], "byte 2 is 0xC3"),
    ],
)
def test_a_commands_bad_bytes_are_a_failure(assay, study, output, cause):
    printed = assay("answer", "s.db", "--system", printing(output), status=1)
    assert "0 answered, 1 failed" in printed.out
    assert cause in printed.err and "Have the command print UTF-8." in printed.err


def test_a_byte_order_mark_is_no_part_of_an_answer(study):
    study.answer(printing("Zürich\r\n".encode("utf-8-sig")))
    assert rows(study.export("table"))[0]["answer"] == "Zürich"


@pytest.mark.parametrize(
    ("body", "headers", "said"),
    [
        (b"Z\xfcrich", PLAIN, "byte 2 is 0xFC"),
        (b'{"answer": "Z\xfcrich"}', {}, "byte 14 is 0xFC"),
        (b"Zurich", {"Content-Type": "text/plain; charset=nonsense"}, "no such encoding"),
        (b"Zur", PLAIN | {"Content-Length": 6, "Connection": "close"}, "The connection failed"),
    ],
)
def test_a_services_bad_or_broken_reply_is_a_failure(assay, study, body, headers, said):
    with ChatServer(lambda asked: (200, body, headers)) as service:
        assert said in assay("answer", "s.db", "--system", service.url, status=1).err


def test_a_service_may_name_its_charset(study):
    with ChatServer(
        lambda asked: (200, b"Z\xfcrich", {"Content-Type": "text/plain; charset=latin-1"})
    ) as service:
        study.answer(service.url)
    assert rows(study.export("table"))[0]["answer"] == "Zürich"


def test_a_chat_servers_bad_bytes_are_a_failure_that_is_paid_for(assay, study, server):
    body = b'{"choices": [{"message": {"content": "Z\xfcrich"}, "finish_reason": "stop"}]}'
    server.script = lambda asked: (200, body, {})
    assert "not UTF-8 text" in assay("answer", "s.db", "--system=openai:m", status=1).err
    assert study.status().spent[0].calls == 1


def test_a_service_never_gets_its_cookie_back(study):
    study.add(topics=[{"question": "When?", "key": "Today"}])
    with ChatServer(lambda asked: (200, "So.", PLAIN | {"Set-Cookie": "session=1"})) as service:
        study.answer(service.url)
    assert [asked.headers["Cookie"] for asked in service.asked] == [None, None]
