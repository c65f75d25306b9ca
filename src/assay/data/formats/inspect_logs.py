"""The logs of Inspect, as JSON or as `.eval` archives."""

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from assay.data.formats.files import check_unpacked_size, unpacked
from assay.data.formats.row import Row
from assay.errors import AssayError, Place
from assay.progress import log
from assay.records import repeat_name

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_HEADERS = ("header.json", "_journal/start.json")  # only the second, until the evaluation has ended


def is_packed_log(path: Path) -> bool:
    with unpacked(path) as file:
        try:
            return any(name in _HEADERS for name in zipfile.ZipFile(file).namelist())
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            return path.suffix == ".eval"


def packed_log(path: Path) -> Iterator[Row]:
    """The one object that the log would be as JSON."""
    try:
        with unpacked(path) as file, zipfile.ZipFile(file) as archive:
            names = list(dict.fromkeys(archive.namelist()))
            check_unpacked_size(path, sum(part.file_size for part in archive.infolist()))
            header = json.loads(archive.read(next(name for name in _HEADERS if name in names)))
            samples = [json.loads(archive.read(name)) for name in names if name.startswith("samples/")]
            document = {**header, "samples": samples}
    except (
        zipfile.BadZipFile,
        ZstdError,
        NotImplementedError,
        ValueError,
        TypeError,
        RecursionError,
    ) as error:
        raise AssayError(f"{path}: this Inspect log is damaged or cut short. Copy it again.") from error
    yield Row(Place(str(path)), document)


def is_log(document: Row) -> bool:
    return isinstance(about := document.values.get("eval"), dict) and "model" in about


def sample_rows(document: Row) -> Iterator[dict[str, Any]]:
    """The model names the run, and each epoch after the first is a repeat of it."""
    model = str(document.values["eval"]["model"]).rpartition("/")[2]
    for sample in document.rows(["samples"]) if document.has("samples") else ():
        values = _with_attachments(dict(sample.written), _object(sample, "attachments"))
        output, spent = (
            Row(sample.place, values.get("output") or {}),
            _object(sample, "model_usage").get(document.values["eval"]["model"]),
        )
        replies = (
            [_object(choice, "message") for choice in output.rows(["choices"])]
            if output.has("choices")
            else []
        )
        error = values.get("error")
        yield {
            "system": repeat_name(model, values.get("epoch", 1)),
            "topic_id": values.get("id"),
            "question": _with_choices(values.get("input"), sample.list(["choices"])),
            "ground_truth": values.get("target"),
            "answer": output.text(["completion"])
            or "".join(_text(reply.get("content")) for reply in replies[:1]),
            "error": error.get("message") or "error" if isinstance(error, dict) else error,
            "latency_s": values.get("working_time", values.get("total_time")),
            "metadata": values.get("metadata") or {},
            "scores": {
                name: score.get("value")
                for name, score in _object(sample, "scores").items()
                if isinstance(score, dict)
            },
        } | (
            {"tokens": spent.get("total_tokens"), "cost": spent.get("total_cost")}
            if isinstance(spent, dict)
            else {}
        )
    if (status := document.text(["status"])) != "success":
        log.warning(
            f"{document.place.file}: the evaluation did not finish ({status or 'started'}), so samples may be missing."
        )


def _object(row: Row, name: str) -> Mapping[str, Any]:
    return row.as_row(name, row.values.get(name) or {}).written


def _with_attachments(value: Any, attachments: Mapping[str, Any]) -> Any:
    """Long texts are kept once, and referred to."""
    if isinstance(value, dict):
        return {
            name: _with_attachments(entry, attachments) for name, entry in value.items() if name != "events"
        }
    if isinstance(value, list):
        return [_with_attachments(entry, attachments) for entry in value]
    return attachments.get(value.removeprefix("attachment://"), value) if isinstance(value, str) else value


def _with_choices(question: Any, choices: Any) -> Any:
    """The target is then a letter."""
    lines = (f"{letter}) {choice}" for letter, choice in zip(ascii_uppercase, choices, strict=False))
    return "\n".join([question, *lines]) if isinstance(question, str) else question


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(str(part["text"]) for part in content if isinstance(part, dict) and "text" in part)
    return str(content or "")
