"""The manual's examples run, and its links and its reference are current."""

import csv
import re
import runpy
import shlex
import shutil
from importlib.resources import files
from pathlib import Path

import pytest
from openpyxl import load_workbook

from assay.ui.cli import assay as commands
from tests.studies import NUGGETS, PASSAGES, TOPICS, answer, write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def examples(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("assay "))
    return [shlex.split(line, comments=True)[1:] for line in lines]


def write_the_guides_files():
    questions = dict(line.split("\t") for line in TOPICS.splitlines())
    said = {"t": "Air molecules scatter blue light.", "u": "Bees make honey from nectar."}
    texts = {
        run: {topic: text if run == "new" else "It is a mystery of nature." for topic, text in said.items()}
        for run in ("old", "new")
    }
    cited = {"t": PASSAGES[0], "u": PASSAGES[1]}
    with Path("answers.csv").open("w", newline="") as file:
        table = [
            [run, questions[t], text, cited[t]["text"]]
            for run, own in texts.items()
            for t, text in own.items()
        ]
        csv.writer(file).writerows([["system", "question", "answer", "contexts"], *table])
    shutil.copy(files("assay.ui.demo") / "example/benchmark/questions.csv", "questions.csv")
    shutil.copy(files("assay.ui.demo") / "example/benchmark/answers.csv", "models.csv")
    for folder in ("runs", "rankings"):
        Path(folder).mkdir()
    for run, own in texts.items():
        extras = {t: {"topic": questions[t], "response_length": len(text.split())} for t, text in own.items()}
        write(
            f"runs/{run}.jsonl",
            [answer(run, t, (text, cited[t]["id"])) | extras[t] for t, text in own.items()],
        )
        write(
            f"rankings/{run}.txt",
            "".join(f"{t} Q0 {passage['id']} 1 1 {run}\n" for t, passage in cited.items()),
        )
    write("topics.tsv", TOPICS), write("passages.jsonl", PASSAGES), write("nuggets.jsonl", NUGGETS)
    write("qrels.txt", "t 0 sky 3\nu 0 bee 2\n")


def fill_in(name):
    if name.endswith(".xlsx"):
        book = load_workbook(name)
        for row in list(book.active.rows)[1:]:
            row[-1].value = 2
        return book.save(name)
    return write(name, re.sub(r",$", ",5", Path(name).read_text("utf-8"), flags=re.MULTILINE))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name.startswith("guide")], ids=lambda page: page.stem
)
def test_a_guides_examples_run(page, assay):
    write_the_guides_files()
    for arguments in examples(page):
        assay(*arguments)
        if arguments[0] == "sample":
            fill_in(arguments[-1])
    for code in blocks(page, "python"):
        exec(code, names := {})
        assert list(names["frame"].columns[:4]) == ["run_id", "topic_id", "measure", "value"]
        assert "<table>" in names["study"].compare()._repr_html_()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_other_examples_parse_and_links_lead_somewhere(page):
    for arguments in examples(page):
        command = commands
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        filled = [re.sub(r"\$\w+", "summary.md", part) for part in arguments]
        command.make_context("assay", filled, **commands.context_settings).close()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
        ], anchor


def test_the_reference_is_current():
    made = runpy.run_path(str(ROOT / "docs/make_commands.py"))
    assert made["PAGE"].read_text("utf-8") == made["page"](), "run: python docs/make_commands.py"
