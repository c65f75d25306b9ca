"""Write the small project that `assay init` starts with. Its questions and facts are model-written."""

from importlib.resources import files
from pathlib import Path

from assay.data.formats.files import write_file
from assay.errors import AssayError

FILES = ("assay.toml", "evals/questions.csv", "evals/pipeline.py")
STUDY = "evals/study.db"


def write_starter(folder: Path) -> None:
    if taken := next((folder / name for name in (*FILES, STUDY) if (folder / name).exists()), None):
        raise AssayError(f"{taken} exists already, so nothing was written. Move it, or name another folder.")
    for name in FILES:
        write_file(folder / name, [files(__package__).joinpath(f"{Path(name).name}.txt").read_text("utf-8")])
