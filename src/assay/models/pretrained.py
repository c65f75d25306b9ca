"""Load any model from the Hugging Face hub or a folder with transformers, without running its own code."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from assay.errors import AssayError, needs_extra
from assay.models.local.hub import OFFLINE_ADVICE, describe_download_error
from assay.models.network import first_line
from assay.records import digest_of


class Pretrained:
    """All parts of a pretrained model come from one revision, even if the hub gets a newer one meanwhile."""

    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def revision(self) -> str:
        """Return the commit on the hub or, for a folder, a digest of its files' names, sizes and times."""
        if Path(self.name).is_dir():
            files = sorted(path for path in Path(self.name).iterdir() if path.is_file())
            return digest_of([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])
        with self._transformers() as transformers:
            # The cache keeps each commit's files in a folder that is named after it.
            return Path(transformers.utils.cached_file(self.name, "config.json")).parent.name

    @cached_property
    def config(self) -> Any:
        return self.load("AutoConfig")

    @cached_property
    def tokenizer(self) -> Any:
        return self.load("AutoTokenizer")

    def load(self, class_name: str, **options: Any) -> Any:
        with self._transformers() as transformers:
            load = getattr(transformers, class_name).from_pretrained
            return load(self.name, revision=self.revision, trust_remote_code=False, **options)

    def on_best_device(self, class_name: str) -> Any:
        device = best_device()
        # CPUs are slow at 16 bits, and T5 overflows there.
        return self.load(class_name, dtype="float32" if device == "cpu" else "auto").to(device).eval()

    @contextmanager
    def _transformers(self) -> Iterator[Any]:
        """Yield the transformers library, and turn its errors into advice."""
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        with needs_extra("transformers", "An hf: model"):
            import torch  # noqa: F401
            import transformers
        transformers.logging.set_verbosity_error()
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()
        try:
            yield transformers
        except MemoryError:
            raise
        except Exception as error:  # it passes on the errors of its HTTP client and of each file format
            raise AssayError(f"Could not load {self.name}: {_describe(self.name, error)}") from None


def _describe(model: str, error: Exception) -> str:
    from huggingface_hub import constants

    if Path(model).is_dir():
        return f"{first_line(error)}\nThe folder must hold a model and its tokenizer, as `save_pretrained` writes them."
    if model.startswith((".", "~")) or Path(model).is_absolute():
        return f"{first_line(error)}\nThere is no folder of that name."
    if constants.HF_HUB_OFFLINE:
        return f"{first_line(error)}\n{OFFLINE_ADVICE}"
    return (
        f"{describe_download_error(error)}\nCheck the name and the network. "
        "For a gated model, such as Llama 2, accept its licence on the hub and run `hf auth login`."
    )


def best_device() -> str:
    with needs_extra("transformers", "An hf: model"):
        import torch
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
