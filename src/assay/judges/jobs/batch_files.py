"""Pending requests written in OpenAI's batch format, and their results read back by `custom_id`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from assay.data.formats.files import check_replaceable, name_of, write_file
from assay.data.formats.row import Row
from assay.data.formats.tabular import Table, json_line
from assay.data.snapshot import Snapshot
from assay.data.store import calls
from assay.data.store.labels import failures_from
from assay.judges.chat import ChatJudge, read_labels
from assay.judges.jobs.in_study import Ledger, Tally, ledger_of
from assay.judges.protocol import Batch
from assay.models.chat.client import ChatClient
from assay.models.chat.http_errors import Refusal
from assay.models.chat.messages import Reply, Request
from assay.records import Failure, digest_of
from assay.rubrics import Rubric
from assay.settings import Settings

MOST_REQUESTS, MOST_BYTES = 50_000, 200_000_000  # in one file
_NO_FAULT_OF_THE_LIST = ("busy", "transport", "timeout")


def write_batch(
    snapshot: Snapshot, rubrics: Iterable[Rubric], judge: ChatJudge, path: Path
) -> dict[Path, int]:
    """The files that were written, and the number of requests in each."""
    parts: list[list[str]] = [[]]
    size = 0
    with snapshot.db.transaction():
        for rubric in rubrics:
            source = (ledger := ledger_of(snapshot, rubric, judge)).version
            for digests, request in _pending(snapshot, rubric, judge, ledger):
                body = judge.client.body(request)
                name = f"{rubric.name}-{digest_of([source.fingerprint, request.digest, request.attempt])}"
                calls.add_batched(
                    snapshot.db, name, calls.Batched(source, digests, request, body | {"messages": []})
                )
                line = json_line(
                    {"custom_id": name, "method": "POST", "url": "/v1/chat/completions", "body": body}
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
    ledgers: dict[str, Ledger] = {}
    with snapshot.db.transaction():
        for row in (row for path in paths for row in Table(path).rows()):
            name = row.id(["custom_id"])
            if (batched := calls.batched(snapshot.db, name)) is None:
                raise row.error(f"this study wrote no request {name}. Read the file into the study that did.")
            if not row.has("response", "error"):
                raise row.error("this is a request, not its result. Name the file that the server gave back.")
            if calls.mark_read(snapshot.db, name, digest_of(dict(row.written))):
                source, rubric = batched.source, snapshot.rubric(batched.source.rubric)
                if (key := source.name + source.fingerprint) not in ledgers:
                    ledgers[key] = Ledger(snapshot, rubric, source)
                reply = _reply(row, batched, ChatClient(source.settings["model"], settings))
                digests = [rubric.padded(digest) for digest in batched.digests]
                outcomes = dict(zip(digests, read_labels(rubric, len(digests), reply), strict=True))
                ledgers[key].save(Batch(outcomes, reply.call))
        return [ledger.finish() for ledger in ledgers.values()]


def _pending(
    snapshot: Snapshot, rubric: Rubric, judge: ChatJudge, ledger: Ledger
) -> Iterator[tuple[list[str], Request]]:
    """An item that has failed is asked about alone, and with more room if its reply was cut short."""
    failures = list(failures_from(snapshot.db, [ledger.source_id] if ledger.source_id else []))
    tries = Counter(digest for _, digest, _ in failures)
    causes = {digest: failure.cause for _, digest, failure in failures}
    alone = {d: f for d, f in ledger.texts.items() if causes.get(d, "busy") not in _NO_FAULT_OF_THE_LIST}
    listed = judge.requests(rubric, {d: fields for d, fields in ledger.texts.items() if d not in alone})
    for digests, request in (
        *listed,
        *(([d], judge.request(rubric, [fields])) for d, fields in alone.items()),
    ):
        earlier = tries[digests[0]]
        growth = 8 ** min(earlier, 3) if causes.get(digests[0]) == "truncated" else 1
        yield digests, replace(request, attempt=earlier + 1, growth=growth)


def _reply(row: Row, batched: calls.Batched, client: ChatClient) -> Reply:
    result = client.parsed(json_line(dict(row.written)))
    response = result.get("response") if isinstance(result.get("response"), dict) else {}
    status = response.get("status_code")
    if status == 200 and not result.get("error"):
        return client.read(batched.request, response.get("body"), batched.body)
    refusal = Refusal.of(
        status if isinstance(status, int) else 500, result.get("error") or response.get("body")
    )
    if refusal.is_wrong_key:
        return Reply(failure=Failure("rejected", "The server refused the key."))
    return Reply(failure=refusal.failure)
