"""Shards of JSON Lines that are too large for a study. They are streamed, and only pooled passages come in."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, field

from assay.data.formats.files import byte_lines, name_of
from assay.data.formats.readers import json_row
from assay.data.formats.topics_and_passages import read_passage
from assay.data.snapshot import Snapshot
from assay.data.store.tables import PASSAGES, set_setting, setting
from assay.errors import AssayError, Place
from assay.models.workers import mapped
from assay.progress import log, progress
from assay.records import Passage, digest_of
from assay.wording import counted


class _Line(Struct, gc=False):
    """The fields of MS MARCO v2 and v2.1, BEIR and Pyserini. Others are skipped unread."""

    pid: str | int | None = None
    docid: str | int | None = None  # in v2, the parent document
    id: str | int | None = None
    beir_id: str | int | None = field(default=None, name="_id")
    passage: str | None = None
    segment: str | None = None
    text: str | None = None
    contents: str | None = None
    body: str | None = None
    title: str | None = None


_DECODER = msgspec.json.Decoder(_Line)


def shard_entries(path: Path) -> Iterator[tuple[str, str, Place, bytes]]:
    """Each passage's id, its title and text, and its line."""
    for place, line in byte_lines(path):
        try:
            entry = _DECODER.decode(line)
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            raise place.error(f"this is no passage in JSON: {error}. Mend the line, or remove it.") from error
        ids = entry.pid, entry.docid, entry.beir_id, entry.id
        texts = entry.passage, entry.segment, entry.text, entry.contents, entry.body
        name = next((name for name in ids if name is not None), None)
        text = next((text for text in texts if text is not None), None)
        if name is None or text is None:
            raise place.error("a passage needs an id and a text. docs/retrieval.md lists their names.")
        yield str(name), f"{entry.title} {text}" if entry.title else text, place, line


def shard_key(path: Path) -> str:
    """Changes when the shard does."""
    try:
        return digest_of([path.name, path.stat().st_size, path.stat().st_mtime_ns])
    except OSError as error:
        raise AssayError(f"{path}: this shard of the corpus is gone. Give --corpus again.") from error


def pull(snapshot: Snapshot, wanted: Collection[str] = ()) -> int:
    """Copy in the pooled passages, and those `wanted`, that have not been sought in this corpus. Returns how many."""
    if not snapshot.corpus:
        return 0
    names = set(wanted).union(
        *(answer.references for answer in snapshot.answers.values()), *snapshot.pool.values()
    )
    if not (missing := {name for name in names if not PASSAGES.get(snapshot.db, name)}):
        return 0
    key = digest_of([shard_key(shard) for shard in snapshot.corpus])
    sought_in, absent = setting(snapshot.db, "absent", ["", []])
    if not (missing := missing - set(absent if sought_in == key else ())):
        return 0
    # An id of MS MARCO v2 begins with its shard's name, so the other shards need not be read.
    by_name = {name_of(shard): shard for shard in snapshot.corpus}
    homes = {
        by_name.get(name.rpartition("_")[0]) if name.startswith("msmarco_passage_") else None
        for name in missing
    }
    shards, found = [shard for shard in snapshot.corpus if None in homes or shard in homes], set()
    with progress("Reading shards", len(shards)) as advance:
        for _, passages in mapped(partial(_scan, frozenset(missing)), shards, device="cpu"):
            PASSAGES.put(
                snapshot.db, {passage.id: passage for passage in passages if passage.id not in found}.values()
            )
            found |= {passage.id for passage in passages}
            advance(1)
    if lacking := missing - found:
        set_setting(snapshot.db, "absent", [key, sorted(lacking.union(absent if sought_in == key else ()))])
        log.warning(f"The corpus lacks {counted(len(lacking), 'pooled passage')}, such as {min(lacking)}.")
    return len(found)


def _scan(wanted: frozenset[str], shard: Path) -> list[Passage]:
    found = ((name, place, line) for name, _, place, line in shard_entries(shard) if name in wanted)
    return [
        msgspec.structs.replace(read_passage(json_row(place, line.decode())), id=name)
        for name, place, line in found
    ]
