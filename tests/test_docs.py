"""The manual's examples run, and its links and its reference are current."""

import doctest
import inspect
import re
import runpy
import shlex
import shutil
from contextlib import chdir
from importlib.resources import files
from pathlib import Path

import pytest
from openpyxl import load_workbook

import assay as library
from assay.ui.cli import assay as commands
from bench.figures import CLAIMS, TABLES
from docs.make_api import documented, entries, parts_of, shared_arguments
from rigs.chat_server import says
from tests.studies import NUGGETS, PASSAGES, TOPICS, answer, rows, write

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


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
    passages = [passage | {"id": f"msmarco_v2.1_doc_01_1#{n}_0"} for n, passage in enumerate(PASSAGES)]
    cited = dict(zip("tu", passages, strict=False))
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
    write("topics.tsv", TOPICS), write("passages.jsonl", passages), write("nuggets.jsonl", NUGGETS)
    write("qrels.txt", "".join(f"{t} 0 {passage['id']} 3\n" for t, passage in cited.items()))


def fill_in(name):
    if name.endswith(".xlsx"):
        book = load_workbook(name)
        for row in list(book.active.rows)[1:]:
            row[-1].value = 1
        return book.save(name)
    return write(name, re.sub(r",$", ",5", Path(name).read_text("utf-8"), flags=re.MULTILINE))


@pytest.mark.parametrize("guide", ["guide-benchmark", "guide-trec"])
def test_a_guides_examples_run(guide, assay):
    write_the_guides_files()
    for arguments in examples(ROOT / f"docs/{guide}.md"):
        assay(*arguments)
        if arguments[0] == "sample":
            fill_in(arguments[-1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_other_examples_parse_and_links_lead_somewhere(page):
    for arguments in examples(page):
        command = commands
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        filled = [re.sub(r"\$\w+", "summary.md", part) for part in arguments]
        if not filled or filled[0].startswith("-"):  # the project's file stands for STUDY
            filled = ["s.db"] * any(one.name == "study" for one in command.params) + filled
        command.make_context("assay", filled, **commands.context_settings).close()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
        ], anchor


@pytest.mark.parametrize("name", ["commands", "api"])
def test_the_reference_is_current(name):
    made = runpy.run_path(str(ROOT / f"docs/make_{name}.py"))
    assert made["PAGE"].read_text("utf-8") == made["page"](), f"run: python docs/make_{name}.py"


def run_examples(text, names):
    runner = doctest.DocTestRunner()
    example = doctest.DocTestParser().get_doctest(text, names, "example", None, 0)
    failed, attempted = runner.run(example, out=(said := []).append)
    assert (failed, attempted > 0) == (0, True), "".join(said)


@pytest.fixture(scope="module")
def first_example(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("example")):
        run_examples(parts_of(library.Study)["Example"], {})
    return folder / "study.db"


@pytest.mark.parametrize(("name", "thing"), list(documented()), ids=dict(documented()))
def test_each_public_name_documents_its_arguments_and_has_an_example_that_runs(
    name, thing, first_example, request
):
    if name.startswith(("Judge.", "AssayError")) or name == "Study":
        assert parts_of(thing)[""]
        return
    if name != "Judge":
        arguments = [argument for argument in inspect.signature(thing).parameters if argument != "self"]
        own = [argument for argument in arguments if argument not in shared_arguments(name, thing)]
        assert list(entries(parts_of(thing).get("Args", ""))) == own
    study = library.Study(shutil.copy(first_example, "study.db"))
    if name == "Study.questions":
        study = library.Study("documents.db")
        study.add(passages=[{"id": "p", "text": "The capital of Peru is Lima."}])
        written = {"question": "Which country has Lima as its capital?", "key": "Peru"}
        request.getfixturevalue("server").script = lambda asked: says(written)
    if name == "Study.read_batch":
        [sent] = study.write_batch("grade", "requests.jsonl", "openai:my-model")
        reply = {"response": {"status_code": 200, "body": says({"label": 5})[1]}}
        write("results.jsonl", [{"custom_id": row["custom_id"]} | reply for row in rows(sent.read_text())])
    run_examples(parts_of(thing)["Example"], {"assay": library, "study": study})


def test_the_python_guide_runs():
    run_examples("\n".join(blocks(ROOT / "docs/python.md", "pycon")), {})
    study = library.Study("study.db")
    frame = study.score("rude", per_topic=True).to_pandas()
    assert list(frame.columns[:4]) == ["run_id", "topic_id", "measure", "value"]
    assert "<table>" in study.compare("rude")._repr_html_()


def test_the_readme_shows_what_its_example_gives_and_a_sheet_can_check_it(assay):
    readme, table = ROOT / "README.md", shutil.copytree(ROOT / "examples", "examples") + "/answers.csv"
    assert Path(table).read_text("utf-8").startswith(blocks(readme, "csv")[0])
    shown = re.search(
        r"^```\n\n```\n(.*?)^```", readme.read_text("utf-8").split("pip install")[1], re.S | re.M
    )[1]
    printed = assay(*examples(readme)[0]).out
    figures = re.compile(r"\d+")  # a borderline label can differ between processors
    assert all(figures.sub("0", part) in figures.sub("0", printed) for part in shown.split("…\n"))
    assay(*examples(readme)[1])
    for arguments in examples(ROOT / "docs/verdicts.md"):
        assay(*arguments)
        if arguments[0] == "confirm":
            fill_in(arguments[-1])


def test_each_table_of_figures_has_its_script_and_its_place():
    tables = re.findall(
        r"<!-- (\w+) -->\n(\|.*?)<!-- end -->", (ROOT / "docs/figures.md").read_text("utf-8"), re.S
    )
    assert sorted(name for name, _ in tables) == sorted([*TABLES, *CLAIMS])


def test_the_pages_that_the_code_names_exist():
    sources = (path for folder in ("src", "bench", "fit") for path in (ROOT / folder).rglob("*.py"))
    named = {page for path in sources for page in re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))}
    assert [page for page in named if not (ROOT / page).exists()] == []
