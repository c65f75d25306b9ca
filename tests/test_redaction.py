"""No key reaches a study, a file or the terminal, and ordinary text stays as it is. All keys here are made up."""

import json
import shlex
import sqlite3
import string
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import AssayError, Study
from assay.judges.local.judge import LocalJudge, local_rubrics
from assay.rubrics import built_in
from assay.text import redaction
from assay.text.redaction import redacted, redacted_settings, without_seen_keys
from rigs.chat_server import ChatServer, error, faithful, says
from tests.studies import write

KEY, ROTATED = "m4de-up/K3y+0123456789", "an0ther$one.9876543210"
BOT = """import os, sys
if "planet" in sys.stdin.read():
    sys.exit("Refused: " + "." * 280 + os.environ.get("KEY", sys.argv[-1]))
print("Yes, said", os.environ.get("KEY", sys.argv[-1]))
"""


@pytest.fixture(autouse=True)
def forget(monkeypatch):
    """Call it to stand for a new process, which has seen no key."""

    def forget_keys():
        monkeypatch.setattr(redaction, "_seen_keys", set())
        monkeypatch.setattr(redaction, "_seen_values", set())

    forget_keys()
    return forget_keys


@pytest.fixture
def asked():
    study = Study("s.db")
    topics = [{"question": f"Is it a {thing}?", "key": "Yes"} for thing in ("planet", "star")]
    study.add(topics=topics)
    return study


def assert_no_leak(*printed, but=("bot.py",)):
    """Look for the start of either key in all that was printed, and in the bytes of every file."""
    files = {path.name: path.read_bytes().decode("latin-1") for path in Path().iterdir() if path.is_file()}
    texts = {name: text for name, text in files.items() if not name.startswith(but)} | {
        "printed": str(printed)
    }
    assert [name for name, text in texts.items() if KEY[:7] in text or ROTATED[:7] in text] == []


def command(line, key):
    arguments = [argument.replace("{}", key) for argument in shlex.split(line)]
    return redacted_settings({"system": f"command:{shlex.join(arguments)}"})["system"]


@pytest.mark.parametrize(
    "line",
    [
        "bot --api-key {}",
        "bot --token={} --top-k 3",
        "bot -password {}",
        "bot --openaiApiKey {} {}",
        "env KEY={} HF_TOKEN={} bot",
        "curl -H 'Authorization: Bearer {}' -H 'X-Api-Key:{}' -H 'Cookie: id={}; b=c' http://localhost",
        "curl -u ann:{} http://localhost",
        "curl 'http://localhost/ask?top=3&key={}&lang=en'",
        """curl -d '{"auth": "{}", "top": 3}' http://localhost""",
        "sh -c 'API_KEY={} python bot.py --secret {}'",
    ],
)
def test_a_command_is_the_same_whatever_its_key(line):
    shown = command(line, KEY)
    assert "[key]" in shown and KEY[:7] not in shown
    assert shown == command(line, ROTATED) == redacted_settings({"system": shown})["system"]
    assert shown.count("[key]") == line.count("{}")
    assert all(word in shown for word in ("localhost", "top", "bot", "lang=en") if word in line)


@given(st.text(string.printable, min_size=1).map("k3y{}".format))
def test_a_key_after_its_flag_may_hold_any_character(key):
    assert command("bot --api-key {} --top 3", key) == "command:bot --api-key '[key]' --top 3"
    redaction._seen_keys.clear()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"Cannot reach postgres://ann:{ROTATED}@db:5432/x", "Cannot reach postgres://ann:[key]@db:5432/x"),
        (f"GET /ask?code={KEY}&q=1 failed", "GET /ask?code=[key]&q=1 failed"),
        (f"headers={{'x-api-key': '{KEY}', 'accept': 'a'}}", "headers={'x-api-key': '[key]', 'accept': 'a'}"),
        (f"Command ['bot', '--api-key', '{KEY}'] ended", "Command ['bot', '--api-key', '[key]'] ended"),
        (f"Invalid header b'Bearer {KEY}'.", "Invalid header b'Bearer [key]'."),
        (f'{{\\"password\\": \\"{KEY}\\"}}', '{\\"password\\": \\"[key]\\"}'),
        ("Incorrect key sk-madeUp0123456789madeUp.", "Incorrect key [key]."),
        (f"{KEY} is wrong, in X-Api-Key: {KEY}", "[key] is wrong, in X-Api-Key: [key]"),
        ("key=1" * 20_000, "key=[key]"),
    ],
    ids=range(9),
)
def test_a_key_that_was_never_seen_is_told_by_its_name_or_prefix(message, expected):
    assert redacted(message) == expected


@pytest.mark.parametrize(
    "text",
    [
        "command:bot --max-tokens 512 --max_tokens=64 --tokenizer gpt2-2019 --token-limit 100000000",
        "command:python -u bot.py --key question_text --sort-key date-2024 --model-key gpt-4o-mini",
        "command:bot --api-key none --password EMPTY --api-key-env MY_KEY_2 --key-file k3y-2024.pem",
        "command:sh -c 'bot --api-key $MY_KEY' --eos-token '<|im_end|>'",
        "KeyError: 'OPENAI_API_KEY'. --api-key is required. password: field required. Invalid token: expired.",
        "Unsupported parameter: 'max_tokens'. See https://example.org:443/a@b or sk-learn-is-a-library-too.",
    ],
    ids=range(6),
)
def test_ordinary_settings_and_messages_stay_as_they_are(text):
    settings = {
        "system": text,
        "parameters": {"max_tokens": 12345678, "prompt_cache_key": "study-2024", "use_token": True},
        "schema": {"password": {"type": "string"}},
        "prompt": "Is `password=hunter2` safe?",
    }
    assert (redacted_settings(settings), redacted(text)) == (settings, text)


def test_the_local_judges_settings_hold_nothing_like_a_key():
    settings = [LocalJudge().settings(built_in()[name]) for name in local_rubrics()]
    assert redacted_settings(settings) == settings


@pytest.mark.parametrize("dummy", ["none", "EMPTY", "not-needed", "postgres", "12345678"])
def test_an_answer_about_passwords_is_stored_whole(asked, server, monkeypatch, dummy):
    monkeypatch.setenv("OPENAI_API_KEY", dummy)
    text = f"Use --password hunter2 or api_key={dummy}, and never sk-madeUp0123456789madeUp."
    server.script = lambda asked: says(text)
    asked.answer("openai:m")
    asked.answer(lambda question: text, run="function")
    assert [json.loads(line)["answer"] for line in asked.export("table").splitlines()] == [text] * 4


def test_a_key_in_the_environment_is_found_however_it_is_spelled(monkeypatch):
    monkeypatch.setenv("SEARCH_API_KEY", KEY)
    monkeypatch.setenv("DATABASE_URL", f"postgres://ann:{ROTATED}@db/x")
    assert without_seen_keys([f"q=m4de-up%2FK3y%2B0123456789 {ROTATED}"]) == ["q=[key] [key]"]
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: qa\nX-Gateway: open-sesame")
    assert redacted("qa may not use open-sesame") == "qa may not use [key]"


@pytest.mark.parametrize("line", ["{python} bot.py --api-key '{key}'", "env 'KEY={key}' {python} bot.py"])
def test_a_commands_key_reaches_nothing_and_may_be_rotated(assay, asked, forget, line):
    write("bot.py", BOT)
    printed = []
    with closing(sqlite3.connect("s.db")) as reader:  # while it is open, the -wal file stays
        reader.execute("SELECT * FROM topics").fetchall()
        for key in (KEY, ROTATED):
            forget()
            system = f"command:{line.format(python=sys.executable, key=key)}"
            printed.append(assay("answer", "s.db", "--system", system, "--run=bot", status=1))
        assert "0 answered, 1 already answered, 1 failed" in printed[1].out
        forget()
        asked.judge("grade", lambda item: 5)
        printed += [assay(name, "s.db") for name in ("status", "history", "report")]
        printed.append(asked.export("table"))
        assert "Yes, said [key]" in printed[-1] and Path("s.db-wal").stat().st_size
        assert_no_leak(printed)


def test_a_mistyped_command_does_not_print_its_key(assay, asked):
    printed = [
        assay("answer", "s.db", *arguments, status=2).err
        for arguments in (
            ["--system", f"comand:bot --api-key {KEY}"],
            ["--system=openai:m", "--parameter", f'extra={{"api_key": "{KEY}"'],
            ["--system", f"command:API_KEY={KEY} bot"],
        )
    ]
    assert all("[key]" in text for text in printed)
    assert_no_leak(printed)


def test_a_key_among_the_parameters_reaches_only_the_server(assay, small, server, forget):
    def run(*arguments, key):
        forget()
        nested = json.dumps({"auth": {"type": "basic", "value": key}, "top_k": 5})
        keys = ["--judge=openai:m", f"--parameter=api_key={key}", f"--parameter=extra_body={nested}"]
        return assay(*arguments, *keys)

    printed = [
        run("judge", "s.db", "relevance", "--dry-run", key=KEY),
        run("batch", "write", "s.db", "relevance", "-o", "requests.jsonl", key=KEY),
        run("judge", "s.db", "relevance", key=KEY),
        run("judge", "s.db", "relevance", key=ROTATED),
    ]
    assert "0 judged, 4 already labelled" in printed[-1].err
    assert [(one.body["api_key"], one.body["extra_body"]["auth"]["value"]) for one in server.asked] == [
        (KEY, KEY)
    ] * 4
    assert '"top_k": 5' in Path("requests.jsonl").read_text().replace('":5', '": 5')
    forget()
    assert_no_leak(printed, small.export("calls"), small.report())


@pytest.mark.parametrize(
    ("variable", "value", "header"),
    [
        ("OPENAI_CUSTOM_HEADERS", f"X-Team: qa\nX-Gateway: {KEY}", "X-Gateway"),
        ("OPENAI_CUSTOM_HEADERS", f"Authorization: Basic {KEY}", "Authorization"),
        ("LAB", KEY, "Authorization"),
    ],
    ids=["any header", "a password", "a variable of any name"],
)
def test_a_header_that_the_server_echoes_reaches_nothing(
    assay, small, server, monkeypatch, variable, value, header
):
    def script(asked):
        sent = asked.headers[header].split()[-1]
        if len(server.asked) > 2:
            return faithful(asked)
        status, body, _ = error(400, f"{'.' * 280} rejected {sent}")
        billed = {"usage": {"completion_tokens": 5}, "echo": [sent]} if len(server.asked) == 1 else {}
        return status, json.dumps(body | billed).replace("/", "\\/"), {}

    server.script = script
    monkeypatch.setenv(variable, value)
    write("assay.toml", 'api_key_env = "LAB"')
    printed = assay("judge", "s.db", "relevance", "--judge=openai:m", status=1)
    assert "rejected [key]" in printed.err
    assert_no_leak(printed, assay("status", "s.db"), small.export("calls"), small.report())


def test_a_services_token_and_query_reach_nothing(asked, monkeypatch):
    monkeypatch.setenv("ASSAY_SYSTEM_TOKEN", KEY)
    with ChatServer(
        lambda sent: (200, {"error": f"{sent.headers['Authorization'][7:]} at {sent.path}"}, {})
    ) as service:
        assert asked.answer(f"{service.url}?tenant={ROTATED}").failed == 2
    assert b"[key] at /v1?tenant=[key]" in Path("s.db").read_bytes()
    assert_no_leak()


def test_a_functions_key_reaches_nothing_and_may_be_rotated(assay, asked, monkeypatch, forget):
    write(
        "bot.py",
        """import os
HEADERS = {"X-Gateway": "id " + os.environ["LAB"]}
API_KEY = os.environ["LAB"]
def bot(question):
    if "planet" in question:
        raise ValueError("." * 280 + API_KEY)
    return "Yes." if HEADERS else ""
def grade(item):
    if "fail" in os.environ:
        raise ValueError("." * 280 + API_KEY)
    return 5, f"Asked with {HEADERS}."
""",
    )
    printed = []
    monkeypatch.setenv("LAB", KEY)
    printed.append(assay("answer", "s.db", "--system=python:bot.py:bot", status=1))
    with monkeypatch.context() as failing:
        failing.setenv("fail", "1")
        printed.append(assay("judge", "s.db", "grade", "--judge=python:bot.py:grade", status=1))
    printed.append(assay("judge", "s.db", "grade", "--judge=python:bot.py:grade"))
    monkeypatch.setenv("LAB", ROTATED)
    forget()
    printed.append(assay("judge", "s.db", "grade", "--judge=python:bot.py:grade"))
    printed.append(assay("answer", "s.db", "--system=python:bot.py:bot", status=1))
    assert "0 judged, 1 already labelled" in printed[-2].err and "has changed" not in printed[-1].err
    assert_no_leak(printed)


@pytest.fixture
def old_study(asked, server, forget):
    """A study with keys wherever a release without redaction left them."""
    write("bot.py", BOT)
    asked.answer(f"command:{sys.executable} bot.py --api-key={KEY}", run="bot")
    asked.answer(lambda question: "Yes.", run="other")
    replies = iter([error(400, f"No access for {KEY}"), says({"label": 5, "reason": f"For {KEY}."})])
    server.script = lambda sent: next(replies, says({"label": 5}))
    asked.judge("grade", "openai:m", parameters={"api_key": KEY}, concurrency=1)
    columns = ["sources.settings", "systems.record", "changes.record", "answers.record", "failures.message"]
    with closing(sqlite3.connect("s.db")) as db, db:
        db.execute("UPDATE sources SET fingerprint = 'with a key ' || id WHERE settings LIKE '%[key]%'")
        for table, column in (name.split(".") for name in [*columns, "calls.parameters", "calls.reply"]):
            db.execute(f"UPDATE {table} SET {column} = replace({column}, '[key]', ?)", [KEY])
    forget()
    return asked


def test_a_key_that_an_earlier_release_stored_reaches_no_report(old_study):
    assert_no_leak(old_study.report(), old_study.export("calls"), but=("s.db",))
    assert "--api-key=[key]" in Path("s.html").read_text()


def test_a_key_that_an_earlier_release_stored_is_neither_printed_nor_exported(assay, old_study, forget):
    printed = []
    for name, *what in map(
        str.split, ("status", "history", "export table", "export grades", "export answers")
    ):
        forget()
        printed.append(assay(name, "s.db", *what))
    assert_no_leak(printed, but=("s.db",))


def test_an_earlier_releases_runs_and_labels_resume_under_a_new_key(old_study):
    answered = old_study.answer(f"command:{sys.executable} bot.py --api-key='{ROTATED}'", run="bot")
    assert (answered.kept, answered.failed) == (1, 1)
    [tally] = old_study.judge("grade", "openai:m", parameters={"api_key": ROTATED})
    assert (tally.judged, tally.kept) == (1, 2)
    with pytest.raises(AssayError, match="another system"):
        old_study.answer(f"command:{sys.executable} bot.py --fast --api-key='{ROTATED}'", run="bot")


def test_keys_in_a_tables_other_columns():
    columns = {
        "api_key": KEY,
        "request": f'{{"headers": {{"Authorization": "Bearer {ROTATED}"}}}}',
        "token": "the",
    }
    study = Study("s.db")
    study.add(
        answers=[{"question": f"Is it {at}?", "answer": "Yes.", "key": "Yes"} | columns for at in range(2)]
    )
    table = study.export("table")
    assert_no_leak(table, study.report())
    assert '"token": "the"' in table


@pytest.mark.parametrize(
    "line", ["bot --token-vendor {}", "bot --pw {}", "bot postgres://ann:a/{}@localhost/db"]
)
def test_further_spellings_of_a_key_in_a_command(line):
    assert KEY[:7] not in command(line, KEY)
    assert command("bot --token-limit 100 http://localhost:80/a@b", "").endswith(
        "100 http://localhost:80/a@b"
    )
