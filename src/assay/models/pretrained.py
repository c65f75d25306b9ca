"""Any model from the Hugging Face hub or a folder, through transformers. None of its own code is ever run."""

import os
import sys
from pathlib import Path
from typing import Any

from assay.errors import AssayError, needs_extra
from assay.models.local.hub import first_line
from assay.records import digest_of


def loaded(model: str, kind: str, **options: Any) -> Any:
    """By the class of transformers that is named `kind`."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    with needs_extra("transformers", "An hf: model"):
        import torch  # noqa: F401
        import transformers
    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, kind).from_pretrained(model, trust_remote_code=False, **options)
    except (OSError, ValueError, ImportError) as error:
        raise AssayError(f"Could not load {model}: {first_line(error)}\n{_remedy(model)}") from error


def _remedy(model: str) -> str:
    if Path(model).is_dir():
        return "The folder must hold a model and its tokenizer, as `save_pretrained` writes them."
    if model.startswith((".", "~")) or Path(model).is_absolute():
        return "There is no folder of that name."
    return (
        "Check the name and the network. "
        "For a gated model, such as Llama 2, accept its licence on the hub and run `hf auth login`."
    )


def best_device() -> str:
    with needs_extra("transformers", "An hf: model"):
        import torch
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def on_best_device(model: str, kind: str) -> Any:
    device = best_device()
    # Processors are slow at 16 bits, and T5 overflows there.
    return loaded(model, kind, dtype="float32" if device == "cpu" else "auto").to(device).eval()


def revision_of(model: str, config: Any) -> str | None:
    """The hub's commit; or, for a folder, a digest of its files' names, sizes and times."""
    if not Path(model).is_dir():
        return getattr(config, "_commit_hash", None)
    files = sorted(path for path in Path(model).iterdir() if path.is_file())
    return digest_of([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])
