"""Stream a corpus of JSON Lines shards that is too large for a study, and copy in only the pooled passages."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, field

from assay.data.formats.files import byte_lines, name_of
from assay.data.formats.readers.json_files import json_row
from assay.data.formats.topics_and_passages import read_passage
from assay.data.snapshot import Snapshot
from assay.data.store.tables import PASSAGES, set_setting, setting
from assay.errors import AssayError, Place
from assay.models.workers import mapped
from assay.progress import log, progress
from assay.records import Passage, digest_of
from assay.wording import argument, counted


class _Line(Struct, gc=False):
    """A line may use the fields of MS MARCO v2 or v2.1, BEIR or Pyserini. Other fields are not decoded."""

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
    """Yield each passage's id, its title with its text, its place in the file, and its raw line."""
    for place, line in byte_lines(path):
        try:
            entry = _DECODER.decode(line)
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            raise place.error(f"this is not a passage in JSON: {error}. Fix or remove the line.") from error
        ids = entry.pid, entry.docid, entry.beir_id, entry.id
        texts = entry.passage, entry.segment, entry.text, entry.contents, entry.body
        name = next((name for name in ids if name is not None), None)
        text = next((text for text in texts if text is not None), None)
        if name is None or text is None:
            raise place.error("a passage needs an id and a text. docs/formats.md lists their names.")
        yield str(name), f"{entry.title} {text}" if entry.title else text, place, line


def shard_digest(path: Path) -> str:
    """Hash a shard's name, size and modification time."""
    try:
        return digest_of([path.name, path.stat().st_size, path.stat().st_mtime_ns])
    except OSError as error:
        raise AssayError(f"{path}: this shard is missing. Give {argument('corpus')} again.") from error


def pull(snapshot: Snapshot, wanted: Collection[str] = ()) -> int:
    """Copy the pooled, cited and `wanted` passages from the corpus into the study, and return how many were new."""
    if not snapshot.corpus:
        return 0
    db, cited = snapshot.db, (answer.references for answer in snapshot.answers.values())
    missing = {id for id in set(wanted).union(*cited, *snapshot.pool.values()) if not PASSAGES.get(db, id)}
    if not missing:
        return 0
    digest = digest_of([shard_digest(shard) for shard in snapshot.corpus])
    searched, absent = setting(db, "absent", ["", []])
    absent = set(absent if searched == digest else ())  # ids that this corpus is known to lack
    missing -= absent
    # An id of MS MARCO v2 begins with its shard's name, so the other shards need not be read.
    by_name = {name_of(shard): shard for shard in snapshot.corpus}
    homes = {id.startswith("msmarco_passage_") and by_name.get(id.rpartition("_")[0]) for id in missing}
    shards, found = [shard for shard in snapshot.corpus if shard in homes or not all(homes)], set[str]()
    if not shards:
        return 0
    with progress("Reading shards", len(shards)) as advance:
        for _, passages in mapped(partial(_scan, frozenset(missing)), shards, device="cpu"):
            PASSAGES.put(db, [passage for id, passage in passages.items() if id not in found])
            found.update(passages)
            advance(1)
    if lacking := missing - found:
        set_setting(db, "absent", [digest, sorted(lacking | absent)])
        log.warning(f"The corpus lacks {counted(len(lacking), 'pooled passage')}, such as {min(lacking)}.")
    return len(found)


def _scan(wanted: frozenset[str], shard: Path) -> dict[str, Passage]:
    rows = ((id, json_row(at, line.decode())) for id, _, at, line in shard_entries(shard) if id in wanted)
    return {id: msgspec.structs.replace(read_passage(row), id=id) for id, row in rows}
