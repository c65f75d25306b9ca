"""Which of your question-answering or RAG systems is better, and how sure can you be?"""

from importlib import import_module
from typing import TYPE_CHECKING

from assay.errors import AssayError

if TYPE_CHECKING:
    from assay.judges.protocol import Judge
    from assay.project import Project
    from assay.records import Failure, Label
    from assay.rubrics import Rubric
    from assay.steps.standalone import label
    from assay.study import Study

__all__ = ["AssayError", "Failure", "Judge", "Label", "Project", "Rubric", "Study", "label"]
__version__ = "0.2.0"

# Imported on use: they bring NumPy with them, which `assay --help` should not wait for.
_HOMES = {
    "Failure": "records",
    "Judge": "judges.protocol",
    "Label": "records",
    "Project": "project",
    "Rubric": "rubrics",
    "Study": "study",
    "label": "steps.standalone",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'assay' has no attribute {name!r}")
    return getattr(import_module(f"assay.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
