import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import pytest
from hypothesis import settings
from platformdirs import user_cache_path
from playwright.sync_api import sync_playwright

from assay import Study
from assay.ui.cli import main
from rigs.chat_server import ChatServer
from rigs.gguf_model import write_gguf
from rigs.served import free_port
from tests.studies import QUESTIONS, ToldJudge, WordJudge, default_judge, small_study, write

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public data that lies beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the public data in ../shared")
    return SHARED


@pytest.fixture
def default_case(shared, assay):
    """Add files of shared/cases/defaults to s.db, and have one of that folder's functions grade them."""
    folder = shared / "cases/defaults"

    def evaluate(*names, judge="grade", status=0):
        answers = [word for name in names for word in ("--answers", folder / name)]
        assay("eval", "s.db", *answers, "--judge", f"python:{folder}/judges.py:{judge}", status=status)
        return Study("s.db")

    return evaluate


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):  # no test may reach a developer's own server
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def assay(capsys):
    """Run a command in this process. It must end with `status`."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run


@pytest.fixture
def small():
    """Two topics, two runs and their nuggets, with no labels."""
    return small_study()


@pytest.fixture
def quiz():
    study = Study("q.db")
    study.add(topics=write("quiz.csv", QUESTIONS), domain="science")
    return study


@pytest.fixture
def judge():
    """The default judge, for faults and for speed."""
    return default_judge(WordJudge())


@pytest.fixture
def told():
    """Each answer says what label it is to get."""
    return default_judge(ToldJudge())


@pytest.fixture(scope="session")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """`.ci/run` has all that the tests need, so there a skip means that something is broken."""
    report = yield
    if report.skipped and os.environ.get("ASSAY_FAIL_ON_SKIP"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory):
    """The address of a real llama-server, with a model so small that it proves only the plumbing."""
    if not (program := shutil.which("llama-server")):
        pytest.skip("needs llama.cpp's llama-server on the PATH")
    model = user_cache_path("assay-tests", ensure_exists=True) / "SmolLM2-135M-Instruct-q8.gguf"
    if not model.exists():
        write_gguf("HuggingFaceTB/SmolLM2-135M-Instruct", model)
    port = free_port()
    log = tmp_path_factory.mktemp("llama") / "log"
    options = [
        "--model",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--ctx-size",
        "2048",
        "--parallel",
        "1",
    ]
    with (
        log.open("w") as output,
        subprocess.Popen([program, *options], stdout=output, stderr=output) as process,
    ):
        try:
            for _ in range(600):
                assert process.poll() is None, log.read_text()
                with suppress(OSError):
                    urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.fixture
def server(monkeypatch):
    """A scripted chat server, which `openai:` judges reach by default."""
    monkeypatch.setattr("assay.models.chat.dispatcher.FIRST_BACKOFF_SECONDS", 0.005)
    with ChatServer() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.url)
        yield running


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time, so as part of a test's name they would differ between workers."""
    return argname if isinstance(val, bytes) else None
