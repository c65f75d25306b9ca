"""assay deletes and replaces only what it can prove that it made."""

import shutil
from pathlib import Path

import pytest

from assay import AssayError
from tests.studies import filled, write


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_search_leaves_a_users_folders_and_clears_its_own(small):
    for name in ("wholesale", "whole", "part-time", "part-1-0123456789abcdef", "unfinished-novel"):
        Path("mine", name).mkdir(parents=True)
        write(f"mine/{name}/meta.json", "{}")
    small.search("first", index="mine")
    (part,) = (mark.parent for mark in Path("mine").glob("part-*/made-by-assay"))
    shutil.copytree(part, "mine/part-backup")
    Path("mine/whole-link").symlink_to(Path("mine/part-backup").resolve())
    write(f"{part}/notes.txt", "Mine.")
    made = [
        mark.parent for mark in Path("mine").glob("whole-*/made-by-assay") if not mark.parent.is_symlink()
    ]
    users = {path: data for path, data in files_in("mine").items() if path.parent not in (part, *made)}
    small.add(passages=write("more.jsonl", [{"id": "new", "text": "Bees dance."}]))
    small.search("second", index="mine")
    assert users.items() <= files_in("mine").items()
    assert ([file.name for file in part.iterdir()], [folder.exists() for folder in made]) == (
        ["notes.txt"],
        [False],
    )


def test_a_report_takes_its_usual_place_only_from_a_report(small, judge, assay):
    write("s.html", "<p>My notes</p>")
    for command in ("eval", "report"):
        assert "s.html: assay did not write this" in assay(command, "s.db", status=2).err
    assert Path("s.html").read_text() == "<p>My notes</p>"
    assay("eval", "s.db", "--report", "s.html")
    assay("report", "s.db")


def test_a_large_reports_folder_keeps_a_users_script(small, monkeypatch):
    monkeypatch.setattr("assay.report.page.MAX_ANSWERS_IN_ONE_FILE", 1)
    small.report(), small.report()
    write("s_files/0.js", "mine();")
    with pytest.raises(AssayError, match="did not write"):
        small.report()
    assert Path("s_files/0.js").read_text() == "mine();"


@pytest.mark.parametrize("name", ["report.html", "benchmark.html", "demo.db", "benchmark.db"])
def test_the_demo_leaves_a_users_files(small, assay, name):
    shutil.copy("s.db" if name.endswith(".db") else "topics.tsv", name)
    before = files_in(".")
    assert "another folder" in assay("demo", ".", status=2).err
    assert files_in(".") == before


def test_the_further_parts_of_a_batch_replace_only_a_batch(small, server, monkeypatch):
    monkeypatch.setattr("assay.judges.jobs.batch_files.MAX_REQUESTS", 1)
    for _ in range(2):
        small.write_batch("assignment", "batch.jsonl", "openai:m")
    write("batch-2.jsonl", [{"mine": 1}])
    with pytest.raises(AssayError, match=r"batch-2\.jsonl: assay did not write"):
        small.write_batch("assignment", "batch.jsonl", "openai:m")


def test_a_filled_sheet_is_not_replaced_until_its_labels_are_added(small):
    small.sample("assignment", 2, output="sheet.jsonl")
    labels = iter([2, "skip"])
    done = Path(filled("sheet.jsonl", lambda row: next(labels))).read_text()
    with pytest.raises(AssayError, match="2 labels that the study lacks"):
        small.sample("assignment", 2, output="filled.jsonl")
    assert Path("filled.jsonl").read_text() == done
    small.add(labels="filled.jsonl")
    write("changed.jsonl", done.replace('"label": 2', '"label": 1'))
    with pytest.raises(AssayError, match="1 label that the study lacks"):
        small.sheet("assignment", "changed.jsonl")
    assert small.sample("assignment", 2, output="filled.jsonl").round == 2
