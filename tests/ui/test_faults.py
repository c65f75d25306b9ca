"""Kills, full disks, read-only folders, and input past the limits. ASSAY_KILLS is the kills of each command."""

import gzip
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import pytest
from openpyxl import Workbook

from assay import Study
from tests.studies import small_study, write

EXAMPLE = files("assay.ui.demo") / "example"
KILLS = int(os.environ.get("ASSAY_KILLS", 2))
SYSTEM = "import time\ndef slow(prompt):\n    time.sleep(0.04)\n    return prompt[10:40]\n"
INPUTS = [f"--{name}={EXAMPLE / file}" for name, file in (("answers", "answers"), ("rankings", "rankings"))]
COMMANDS = {
    "add": ["add", "{}", *INPUTS],
    "judge": ["judge", "{}", "relevance", "--judge=local:fast"],
    "nuggetize": ["nuggetize", "{}"],
    "answer": ["answer", "{}", "--system=python:system.py:slow"],
}

# The command's imports come first, so that the kills fall within its work.
STARTER = "import sys, assay.study, assay.ui.cli; print(flush=True); assay.ui.cli.main(sys.argv[1:])"


def started(name, study):
    command = [sys.executable, "-c", STARTER, *(part.format(study) for part in COMMANDS[name])]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    process.stdout.readline()
    return process


def contents(path):
    queries = (
        "SELECT json_remove(record, '$.usage') FROM answers UNION ALL SELECT record FROM rankings",
        "SELECT topic, passage, digest, label, probabilities FROM labels",
        "SELECT topic, version, nuggets FROM nugget_lists",
    )
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not db.execute("PRAGMA foreign_key_check").fetchall()
        return [sorted(db.execute(query)) for query in queries]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_killed_command_ends_like_an_unbroken_one(name, assay):
    write("system.py", SYSTEM)
    Study("start.db").add(topics=EXAMPLE / "topics.jsonl", passages=EXAMPLE / "passages.jsonl", depth=10)
    for before in {"judge": ["add"], "nuggetize": ["add", "judge"]}.get(name, ()):
        assay(*(part.format("start.db") for part in COMMANDS[before]))
    with started(name, shutil.copy("start.db", "whole.db")) as unbroken:
        start = time.monotonic()
        unbroken.communicate()
    seconds, chance = time.monotonic() - start, random.Random(0)
    assert contents("whole.db") != contents("start.db")
    for number in range(KILLS):
        with started(name, study := shutil.copy("start.db", f"{number}.db")) as process:
            time.sleep(chance.uniform(0, 0.8 * seconds))
            process.kill()
        contents(study)
        assay(*(part.format(study) for part in COMMANDS[name]))
        assert contents(study) == contents("whole.db")


def capped(limit, amount, *arguments, status=2):
    """Run a command under one of the system's limits, and ten seconds of processor time."""
    resource = pytest.importorskip("resource", reason="needs POSIX limits")

    def cap():
        resource.setrlimit(getattr(resource, limit), (amount, amount))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    done = subprocess.run(
        [sys.executable, "-m", "assay", *arguments], capture_output=True, text=True, preexec_fn=cap
    )
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    return done.stderr


def test_a_full_disk_is_explained_and_nothing_is_lost(small, judge):
    small.evaluate()
    before, report = contents("s.db"), small.report().read_bytes()
    write("many.jsonl", [{"id": n, "text": "word " * 200} for n in range(3000)])
    assert "full" in capped("RLIMIT_FSIZE", 500_000, "add", "s.db", "--passages", "many.jsonl")
    assert "s.html: cannot be written" in capped("RLIMIT_FSIZE", len(report) - 1, "report", "s.db")
    assert (contents("s.db"), Path("s.html").read_bytes(), len(small.export("passages").splitlines())) == (
        before,
        report,
        3,
    )


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_read_only_folder_is_explained(assay):
    with tempfile.TemporaryDirectory() as folder:
        study = small_study(Path(folder, "s.db"))
        topics, before, own = write(Path(folder, "more.tsv"), "v\tWhy?\n"), contents(study.path), os.geteuid()
        Path(folder).chmod(0o555)
        os.seteuid(own or 65534)  # root may write anywhere
        try:
            messages = [
                assay("add", Path(folder, name), "--topics", topics, status=2).err
                for name in ("s.db", "new.db")
            ]
        finally:
            os.seteuid(own)
            Path(folder).chmod(0o755)
        assert all("folder that you can write to" in message for message in messages)
        assert contents(study.path) == before


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_study_that_was_read_only_can_be_written_again(assay):
    with tempfile.TemporaryDirectory() as folder:
        study, own = small_study(Path(folder, "s.db")), os.geteuid()
        topics, user = write(Path(folder, "more.tsv"), "v\tWhy?\n"), own or 65534
        for path in (folder, study.path):
            os.chown(path, user, -1)
        os.seteuid(user)
        try:
            study.path.chmod(0o444)
            assert "read-only" in assay("add", study.path, "--topics", topics, status=2).err
            assert Path(f"{study.path}-wal").exists()
            study.path.chmod(0o644)
            assert "1 topic" in assay("add", study.path, "--topics", topics).out
        finally:
            os.seteuid(own)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_on_standard_output_is_explained(small, assay):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "assay", "export", "s.db", "topics"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n"), "Free some space" in done.stderr) == (2, 1, True)
    gate = ["gate", "s.db", "--run", "good", "--floor", "Length=1", "--summary", "/dev/full"]
    assert "Free some space" in assay(*gate, status=2).err


def test_ranges_of_markers_take_little_memory(shared):
    file = shared / "cases/files/range-markers.csv"
    assert capped("RLIMIT_DATA", 600_000_000, "add", "s.db", "--answers", file, status=0) == ""


def far_cell(name):
    book = Workbook()
    book.active["A1"], book.active["XFD1000000"] = "question", "stray"
    book.save(name)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda name: Path(name).write_bytes(gzip.compress(b"  " * 5_000_000) * 400), "times its size"),
        (lambda name: Path(name).write_bytes(gzip.compress(b"\n" * 45_000_000)), "more lines and cells"),
        (lambda name: write(name, '{"question": "' + "a" * 65_000_000), "the line is over"),
        (lambda name: write(name, '{"question": "q", "answer": ' + "[" * 200_000 + "}\n"), "deeply nested"),
        (lambda name: write(name, [{"question": "q", "answer": "No. " * 60_000}]), "200,000 characters"),
        (lambda name: write(name, [{"id": "t", "answer": [{"text": "No."}] * 60_000}]), "200,000 characters"),
        (far_cell, "stray cells"),
    ],
    ids=["packed", "blank", "line", "nesting", "answer", "sentences", "sheet"],
)
def test_input_past_a_limit_is_refused_quickly(make, words):
    make("input")
    assert words in capped("RLIMIT_DATA", 1_500_000_000, "add", "s.db", "--answers", "input")
