"""Which of your question-answering or RAG systems is better, and how sure can you be?"""

from typing import TYPE_CHECKING

from assay.errors import AssayError

if TYPE_CHECKING:
    from assay.study import Study

__all__ = ["AssayError", "Study"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # Study brings NumPy with it, which `assay --help` should not wait for.
    if name == "Study":
        from assay.study import Study

        return Study
    raise AttributeError(f"module 'assay' has no attribute {name!r}")
