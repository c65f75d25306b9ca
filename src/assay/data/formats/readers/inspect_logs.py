"""Reads rows from the logs of Inspect, which are JSON files or `.eval` archives."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from assay.data.formats.column_names import TASK
from assay.data.formats.files import check_unpacked_size, open_binary
from assay.data.formats.messages import messages_in, reply_text
from assay.data.formats.nested import ABSENT, value_at
from assay.data.formats.row import Row
from assay.data.formats.steps import steps_in
from assay.errors import AssayError, Place
from assay.progress import log
from assay.records import repeat_name
from assay.text.redaction import map_strings

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_HEADERS = ("header.json", "_journal/start.json")  # only the second exists until the evaluation has ended
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(?:/sample)?\.json")
_DAMAGE = (zipfile.BadZipFile, ZstdError, NotImplementedError, ValueError, TypeError, RecursionError)


def is_archive(path: Path) -> bool:
    with open_binary(path) as file:
        try:
            return any(name in _HEADERS for name in zipfile.ZipFile(file).namelist())
        except _DAMAGE:
            return path.suffix == ".eval"


def read_archive(path: Path) -> Iterator[Row]:
    """Yield an `.eval` archive as the one object that the same log would be in JSON."""
    try:
        with open_binary(path) as file, zipfile.ZipFile(file) as archive:
            check_unpacked_size(path, sum(part.file_size for part in archive.infolist()))
            header = json.loads(archive.read(next(name for name in _HEADERS if name in archive.NameToInfo)))
            samples = [_read_sample(archive, name) for name in archive.NameToInfo if _SAMPLE.fullmatch(name)]
            yield Row(Place(str(path)), {**header, "samples": samples})
    except _DAMAGE as error:
        raise AssayError(f"{path}: this Inspect log is damaged or cut short. Copy it again.") from error


def _read_sample(archive: zipfile.ZipFile, name: str) -> Any:
    """Read a sample. A large one is a folder, whose lists are in chunks named after their first positions."""
    sample, folder = json.loads(archive.read(name)), name.removesuffix("sample.json")
    if "message_refs" not in sample:
        return sample

    def part(name: str) -> Any:
        path = f"{folder}{name}.json"
        return json.loads(archive.read(path)) if path in archive.NameToInfo else None

    for field in ("messages", "events", "attachments"):
        sample[field] = []
        while chunk := part(f"{field}/{len(sample[field])}"):
            sample[field] += chunk
    messages = [message for start, end in sample["message_refs"] for message in sample["messages"][start:end]]
    texts = {str(at): text for at, text in enumerate(sample["attachments"])}
    return sample | {"metadata": part("metadata"), "messages": messages, "attachments": texts}


def is_log(document: Row) -> bool:
    about = document.values.get("eval")
    return isinstance(about, dict) and "model" in about


def sample_rows(document: Row) -> Iterator[dict[str, Any]]:
    """Yield a row for each sample. The model names the run, and each epoch after the first is a repeat of that run."""
    about, file = document.values["eval"], document.place.file
    for sample in document.rows(["samples"]) if document.has("samples") else ():
        values = _with_attachments(sample)
        output, error, question = values.get("output") or {}, values.get("error"), values.get("input")
        if values.get("invalidation"):
            log.warning(f"{file}: sample {values.get('id')} was invalidated in Inspect, and is left out.")
            continue
        if isinstance(question, str):  # where there are choices, the target is a letter
            choices = zip(ascii_uppercase, sample.list(["choices"]), strict=False)
            question += "".join(f"\n{letter}) {choice}" for letter, choice in choices)
        yield {
            "system": repeat_name(str(about["model"]).rpartition("/")[2], values.get("epoch", 1)),
            TASK: about.get("task"),
            "topic_id": values.get("id"),
            "question": question,
            "ground_truth": values.get("target"),
            "answer": reply_text(output) or output.get("completion") or "",
            "steps": steps_in(messages_in(values.get("messages")) or ()),
            "error": error.get("message") or "error" if isinstance(error, dict) else error,
            "latency_s": values.get("working_time", values.get("total_time")),
            "metadata": values.get("metadata") or {},
            "scores": {name: value_at(score, "value") for name, score in _object(sample, "scores").items()},
        } | _usage(sample, output)
    status = document.text(["status"]) or "started"
    if status != "success":
        log.warning(f"{file}: the evaluation did not finish ({status}), so samples may be missing.")


def _usage(sample: Row, output: Mapping[str, Any]) -> dict[str, Any]:
    """Add up the model's calls before scoring began. The sample's own `model_usage` also counts a grader's calls."""
    events = takewhile(lambda event: event.get("type") not in ("scorers", "scorer"), sample.list(["events"]))
    outputs = [event.get("output") for event in events if event.get("event") == "model"] or [output]
    amounts = {name: value_at(outputs, f"usage.total_{name}") for name in ("tokens", "cost")}
    return {name: sum(each) for name, each in amounts.items() if each is not ABSENT and None not in each}


def _object(row: Row, name: str) -> Mapping[str, Any]:
    return row.as_row(name, row.values.get(name) or {}).written


def _with_attachments(sample: Row) -> Any:
    """Return a sample's fields with each `attachment://` link replaced by the long text that it stands for."""
    attachments = _object(sample, "attachments")
    fields = {name: value for name, value in sample.written.items() if name != "events"}
    return map_strings(lambda text: attachments.get(text.partition("attachment://")[2], text), fields)
