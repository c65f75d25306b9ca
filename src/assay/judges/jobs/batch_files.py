"""Pending requests written in OpenAI's batch format, and their results read back by `custom_id`."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from assay.data.formats.files import check_replaceable, lines, name_of, write_file
from assay.data.formats.readers import RowFile
from assay.data.formats.row import Row
from assay.data.formats.serializers import json_line
from assay.data.snapshot import Snapshot
from assay.data.store import calls
from assay.data.store.database import Database
from assay.data.store.labels import failures_from
from assay.judges.chat import ChatJudge, read_labels
from assay.judges.jobs.study_job import Ledger, Tally, ledger_of
from assay.judges.protocol import Batch
from assay.models.chat.client import ChatClient
from assay.models.chat.connection import parsed
from assay.models.chat.http_errors import Refusal
from assay.models.chat.messages import WORTH_RESENDING, ChatReply, ChatRequest
from assay.models.chat.parameters import on_route
from assay.progress import log
from assay.records import Failure, JudgeVersion, as_asked, digest_of
from assay.rubrics import Rubric
from assay.settings import Settings
from assay.text.redaction import REDACTED

MOST_REQUESTS, MOST_BYTES = 50_000, 200_000_000  # in one file
_NO_FAULT_OF_THE_LIST = (*WORTH_RESENDING, "parameter")


def write_batch(
    snapshot: Snapshot, rubrics: Iterable[Rubric], judge: ChatJudge, path: Path
) -> dict[Path, int]:
    """The files that were written, and the number of requests in each."""
    asked, on_record = judge.client.parameters.asked, judge.client.identity["parameters"]
    keyless = {name: value for name, value in on_record.items() if value != asked[name]}
    for name in keyless:
        log.warning(
            f"The file has {REDACTED} in place of the key in `{name}`. Put it in if the server needs it."
        )
    parts: list[list[str]] = [[]]
    size = 0
    with snapshot.db.transaction():
        for rubric in rubrics:
            source = (ledger := ledger_of(snapshot, rubric, judge)).version
            for digests, request in _pending(snapshot, rubric, judge, ledger):
                sent = judge.client.parameters.body(request)
                body = {name: keyless.get(name, value) for name, value in sent.items()}
                outline = body | {"messages": [{"role": message["role"]} for message in body["messages"]]}
                name = f"{rubric.name}-{digest_of([source.fingerprint, request.digest, request.attempt, outline])}"
                calls.add_batched(snapshot.db, name, calls.Batched(source, digests, request, outline))
                route = judge.client.parameters.route
                line = json_line(
                    {
                        "custom_id": name,
                        "method": "POST",
                        "url": f"/v1/{route}",
                        "body": on_route(route, body),
                    }
                )
                if len(parts[-1]) == MOST_REQUESTS or size + len(line.encode()) > MOST_BYTES:
                    parts.append([])
                    size = 0
                parts[-1].append(line)
                size += len(line.encode())
    later = [path.with_name(f"{name_of(path)}-{number}.jsonl") for number in range(2, len(parts) + 1)]
    for file in later:
        check_replaceable(file, rb'^\{"custom_id": ?"[\w-]+-[0-9a-f]{16}"', "Move it, or name another file.")
    return {
        write_file(file, part): len(part) for file, part in zip((path, *later), parts, strict=True) if part
    }


def read_batch(snapshot: Snapshot, paths: Iterable[Path], settings: Settings) -> list[Tally]:
    """All of the results or, on bad input, none. Reading a file again changes nothing."""
    ledgers: dict[str, tuple[Ledger, ChatClient]] = {}
    with snapshot.db.transaction():
        for row in (row for path in _with_results(list(paths)) for row in RowFile(path).rows()):
            name = row.id(["custom_id"])
            if (batched := calls.batched(snapshot.db, name)) is None:
                raise row.error(f"this study wrote no request {name}. Read the file into the study that did.")
            if not row.has("response", "error"):
                raise row.error("this is a request, not its result. Name the file that the server gave back.")
            if calls.mark_read(snapshot.db, name, digest_of(dict(row.written))):
                source, rubric = batched.source, snapshot.rubric(batched.source.rubric)
                if (key := source.name + source.fingerprint) not in ledgers:
                    ledgers[key] = Ledger(snapshot, rubric, source), _client_of(snapshot.db, source, settings)
                ledger, client = ledgers[key]
                reply = _reply(snapshot.db, row, batched, client)
                digests = [rubric.padded(digest) for digest in batched.digests]
                outcomes = dict(zip(digests, read_labels(rubric, len(digests), reply), strict=True))
                ledger.save(Batch(outcomes, reply.call))
        for ledger, _ in ledgers.values():
            ledger.warn_of_failures()
        return [ledger.finish() for ledger, _ in ledgers.values()]


def _with_results(paths: list[Path]) -> list[Path]:
    """A batch with no errors has an empty file of those."""
    return [path for path in paths if any(map(str.strip, lines(path)))] or paths


def _pending(
    snapshot: Snapshot, rubric: Rubric, judge: ChatJudge, ledger: Ledger
) -> Iterator[tuple[list[str], ChatRequest]]:
    """An item that has failed is asked about alone. A list whose reply was cut short first gets more room."""
    failures = list(failures_from(snapshot.db, [ledger.source_id] if ledger.source_id else []))
    tries = Counter(digest for _, digest, _ in failures)
    cuts = Counter(digest for _, digest, failure in failures if failure.cause == "truncated")
    faults = Counter(digest for _, digest, failure in failures if failure.cause not in _NO_FAULT_OF_THE_LIST)
    alone = {d: fields for d, fields in ledger.texts.items() if faults[d] > min(cuts[d], 1)}
    listed = judge.requests(rubric, {d: fields for d, fields in ledger.texts.items() if d not in alone})
    # Asking again takes a whole batch, so a model that has been seen to reason starts with room for that.
    room = 2 * calls.longest_reply(snapshot.db, judge.name)
    for digests, request in (
        *listed,
        *(([d], judge.request(rubric, [fields])) for d, fields in alone.items()),
    ):
        growth = max(8 ** min(max(cuts[d] for d in digests), 3), math.ceil(room / request.reply_tokens))
        # A server that refuses log probabilities would fail the whole batch, so only the user can ask for them.
        yield digests, replace(request, attempt=tries[digests[0]] + 1, growth=growth, wants_logprobs=False)


def _client_of(db: Database, source: JudgeVersion, settings: Settings) -> ChatClient:
    """The one that the requests were written for, at today's prices."""
    asked = as_asked(source.settings)
    written_for = replace(
        settings, base_url=asked["server"], parameters=asked["parameters"], drop_parameters=()
    )
    client = ChatClient(asked["model"], written_for)
    client.parameters.refused = frozenset(calls.refusals(db, asked))
    return client


def _reply(db: Database, row: Row, batched: calls.Batched, client: ChatClient) -> ChatReply:
    result = parsed(json_line(dict(row.written)))
    response = result.get("response") if isinstance(result.get("response"), dict) else {}
    body, status = result.get("error") or response.get("body"), response.get("status_code")
    if not isinstance(status, int) or (result.get("error") and status < 400):
        status = 500
    refusal = Refusal.of(status, body, {})
    if refusal and refusal.is_wrong_key:
        return ChatReply(failure=Failure("rejected", "The server refused the key."))
    is_rejected = refusal and refusal.failure.cause == "rejected"
    if refusal and is_rejected and (part := client.parameters.refused_part(refusal, batched.body)):
        calls.add_refusals(db, batched.source.settings, [part])
        remedy = f"Write the batch again: it will do without `{part}`."
        return ChatReply(failure=Failure("parameter", f"{refusal.failure.message} {remedy}"))
    reply = client.read(batched.request, batched.body, body, refusal)
    if reply.failure and reply.failure.cause == "truncated" and client.parameters.can_grow(batched.request):
        message = "The reply reached its limit of tokens. Write the batch again: it will give more room."
        return replace(reply, failure=Failure("truncated", message))
    return reply
