"""Write pending requests in OpenAI's batch format, and read their results back by `custom_id`."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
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
from assay.models.chat.client import ChatClient, parse_body
from assay.models.chat.http_errors import ServerError
from assay.models.chat.messages import TRANSIENT_CAUSES, ChatReply, ChatRequest
from assay.models.chat.responses_api import on_route
from assay.progress import log
from assay.records import Failure, JudgeVersion, as_asked, digest_of
from assay.rubrics import Rubric
from assay.settings import Settings
from assay.text.redaction import REDACTED

MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000  # OpenAI's limits on one file


def write_batch(
    snapshot: Snapshot, rubrics: Iterable[Rubric], judge: ChatJudge, path: Path
) -> dict[Path, int]:
    """Write the pending requests to one file or more, and return the number of requests in each."""
    parts: list[list[str]] = [[]]
    size = 0
    with snapshot.db.transaction():
        for line in _request_lines(snapshot, rubrics, judge):
            if len(parts[-1]) == MAX_REQUESTS or size + len(line.encode()) > MAX_BYTES:
                parts.append([])
                size = 0
            parts[-1].append(line)
            size += len(line.encode())
    later = [path.with_name(f"{name_of(path)}-{number}.jsonl") for number in range(2, len(parts) + 1)]
    for file in later:
        check_replaceable(file, rb'^\{"custom_id": ?"[\w-]+-[0-9a-f]{16}"', "Move it, or name another file.")
    files = zip((path, *later), parts, strict=True)
    return {write_file(file, part): len(part) for file, part in files if part}


def _request_lines(snapshot: Snapshot, rubrics: Iterable[Rubric], judge: ChatJudge) -> Iterator[str]:
    """Yield a line of JSON for each pending request, and record the request in the study."""
    parameters, stored = judge.client.parameters, judge.client.identity["parameters"]
    redacted = {name: value for name, value in stored.items() if value != parameters.asked[name]}
    for name in redacted:
        log.warning(f"The file has {REDACTED} in place of the API key in `{name}`. Put it back if needed.")
    for rubric in rubrics:
        ledger = ledger_of(snapshot, rubric, judge)
        fingerprint, route = ledger.version.fingerprint, parameters.route
        for digests, request in _pending(snapshot, rubric, judge, ledger):
            body = parameters.body(request)
            body |= {name: value for name, value in redacted.items() if name in body}
            outline = body | {"messages": [{"role": message["role"]} for message in body["messages"]]}
            id = f"{rubric.name}-{digest_of([fingerprint, request.digest, request.attempt, outline])}"
            calls.add_batched(snapshot.db, id, calls.Batched(ledger.version, digests, request, outline))
            body = on_route(route, body)
            yield json_line({"custom_id": id, "method": "POST", "url": f"/v1/{route}", "body": body})


def _pending(
    snapshot: Snapshot, rubric: Rubric, judge: ChatJudge, ledger: Ledger
) -> Iterator[tuple[list[str], ChatRequest]]:
    """Yield the requests to send. An item that has failed goes alone, but a truncated list first gets more tokens."""
    failures = list(failures_from(snapshot.db, [ledger.source_id] if ledger.source_id else []))
    attempts = Counter(digest for _, digest, _ in failures)
    truncations = Counter(digest for _, digest, failure in failures if failure.cause == "truncated")
    faults = Counter(d for _, d, failure in failures if failure.cause not in (*TRANSIENT_CAUSES, "parameter"))
    alone = {d: fields for d, fields in ledger.texts.items() if faults[d] > min(truncations[d], 1)}
    listed = judge.requests(rubric, {d: fields for d, fields in ledger.texts.items() if d not in alone})
    single = (([digest], judge.request(rubric, [fields])) for digest, fields in alone.items())
    # A retry takes a whole batch, so a model that is known to reason starts with enough tokens for that.
    budget = 2 * calls.longest_reply(snapshot.db, judge.name)
    for digests, request in chain(listed, single):
        times_truncated = max(truncations[digest] for digest in digests)
        growth = max(8 ** min(times_truncated, 3), math.ceil(budget / request.reply_tokens))
        # A server that refuses log probabilities would fail the whole batch, so only the user can ask for them.
        yield digests, replace(request, attempt=attempts[digests[0]] + 1, growth=growth, wants_logprobs=False)


def read_batch(snapshot: Snapshot, paths: Iterable[Path], settings: Settings) -> list[Tally]:
    """Store all of the results or, on bad input, none. Reading a file again changes nothing."""
    db, paths = snapshot.db, list(paths)
    # A batch with no errors comes with an empty file of errors.
    paths = [path for path in paths if any(map(str.strip, lines(path)))] or paths
    judges: dict[str, tuple[Ledger, ChatClient]] = {}
    with db.transaction():
        for row in (row for path in paths for row in RowFile(path).rows()):
            id = row.id(["custom_id"])
            batched = calls.batched(db, id)
            if batched is None:
                raise row.error(f"this study wrote no request {id}. Read the file into the study that did.")
            if not row.has("response", "error"):
                raise row.error("this is a request, not its result. Name the file that the server gave back.")
            if not calls.mark_read(db, id, digest_of(dict(row.written))):
                continue
            source, rubric = batched.source, snapshot.rubric(batched.source.rubric)
            key = source.name + source.fingerprint
            if key not in judges:
                judges[key] = Ledger(snapshot, rubric, source), _client_of(db, source, settings)
            ledger, client = judges[key]
            reply = _reply(db, row, batched, client)
            digests = [rubric.padded(digest) for digest in batched.digests]
            outcomes = read_labels(rubric, len(digests), reply)
            ledger.save(Batch(dict(zip(digests, outcomes, strict=True)), reply.call))
        for ledger, _ in judges.values():
            ledger.warn_of_failures()
        return [ledger.finish() for ledger, _ in judges.values()]


def _client_of(db: Database, source: JudgeVersion, settings: Settings) -> ChatClient:
    """Rebuild the client that the requests were written for, with today's prices."""
    asked = as_asked(source.settings)
    settings = replace(settings, base_url=asked["server"], parameters=asked["parameters"], drop_parameters=())
    client = ChatClient(asked["model"], settings)
    client.parameters.refused = frozenset(calls.refusals(db, asked))
    return client


def _reply(db: Database, row: Row, batched: calls.Batched, client: ChatClient) -> ChatReply:
    result = parse_body(json_line(dict(row.written)))
    response = result.get("response") if isinstance(result.get("response"), dict) else {}
    body, status = result.get("error") or response.get("body"), response.get("status_code")
    if not isinstance(status, int) or (result.get("error") and status < 400):
        status = 500
    error = ServerError.parse(status, body, {})
    if error and error.is_wrong_key:
        return ChatReply(failure=Failure("rejected", "The server refused the key."))
    part = error and error.cause == "rejected" and client.parameters.refused_part(error, batched.body)
    if error and part:
        calls.add_refusals(db, batched.source.settings, [part])
        remedy = f"Write the batch again: it will do without `{part}`."
        return ChatReply(failure=Failure("parameter", f"{error.failure.message} {remedy}"))
    reply = client.read(batched.request, batched.body, body, error)
    if reply.failure and reply.failure.cause == "truncated" and client.parameters.can_grow(batched.request):
        message = "The reply reached its limit of tokens. Write the batch again: it will raise the limit."
        return replace(reply, failure=Failure("truncated", message))
    return reply
