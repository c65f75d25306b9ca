"""Pin each local model to a revision, and fetch its files from the Hugging Face hub."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from assay.errors import AssayError
from assay.models.network import describe_connection_error, first_line
from assay.progress import log
from assay.wording import argument

OFFLINE_ADVICE = "HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE forbids downloads. Unset it for one run."


class Model(NamedTuple):
    name: str
    revision: str
    updates: str = ""  # the name of our fine-tuned weights for it, which ship in the package

    def __str__(self) -> str:
        return f"{self.name}@{self.revision}"

    @property
    def updates_file(self) -> Path:
        return Path(__file__).with_name(f"verifier-{self.updates}.safetensors")

    @property
    def id(self) -> str:
        """Return the name, the revision and a hash of our fine-tuning, which with the device determine the outputs."""
        return f"{self}+{_hash_of(self.updates_file)}" if self.updates else str(self)

    def file(self, filename: str) -> Path:
        """Return the path of one of the model's files, downloading it only if it is not cached."""
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

        constants.HF_HUB_DISABLE_TELEMETRY = True  # the variable is read once, maybe before we set it
        cached = try_to_load_from_cache(self.name, filename, revision=self.revision)
        if isinstance(cached, str):
            return Path(cached)
        chat_judge = argument("judge", "openai:MODEL")
        otherwise = f"copy {constants.HF_HUB_CACHE} from a machine that has the models, or use {chat_judge}."
        if constants.HF_HUB_OFFLINE:
            raise AssayError(f"{filename} of {self.name} is not downloaded. {OFFLINE_ADVICE} Or {otherwise}")
        log.info("Downloading %s of %s. This happens once.", filename, self.name)
        try:
            return Path(hf_hub_download(self.name, filename, revision=self.revision))
        except Exception as error:  # its HTTP client, its transfer library and the disk share no base class
            raise AssayError(
                f"Could not download {filename} of {self.name}: {describe_download_error(error)}\n"
                "The local models need the network once, and 3 GB of disk (6 for other languages). "
                f"Check both and run again, or {otherwise}"
            ) from None

    @contextmanager
    def reading(self, filename: str) -> Iterator[str]:
        """Yield the path of one of the model's files, and say what to do if the file turns out to be damaged."""
        path = self.file(filename)
        try:
            yield str(path)
        except (AssayError, MemoryError):
            raise
        except Exception as error:  # tokenizers raises a bare Exception
            raise AssayError(
                f"{filename} of {self.name} cannot be read: {first_line(error)}\n"
                f"Delete {path.resolve()} and run again to download it again."
            ) from error


@cache
def _hash_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


def describe_download_error(error: BaseException) -> str:
    """Return why a download failed. The hub's library wraps a connection's error in a vaguer one."""
    while error.__cause__:
        error = error.__cause__
    return describe_connection_error(error) + (" Check HF_ENDPOINT." if os.environ.get("HF_ENDPOINT") else "")


EMBEDDER = Model("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
RERANKER = Model("cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a")
LANGUAGE_MODEL = Model("distilbert/distilgpt2", "2290a62682d06624634c1f46a6ad5be0f47f38aa")
LARGE_VERIFIER = Model(
    "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
    "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
    "large",
)
BASE_VERIFIER = Model(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "6f5cf0a2b59cabb106aca4c287eed12e357e90eb", "base"
)

MULTILINGUAL_EMBEDDER = Model(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
MULTILINGUAL_RERANKER = Model(
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", "1427fd652930e4ba29e8149678df786c240d8825"
)
