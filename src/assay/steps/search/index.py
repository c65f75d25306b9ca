"""Keep a BM25 index on disk. Each shard is indexed separately, so that the work can resume and be shared out.

The index's folders may sit among a user's own, so each holds a marker file that proves that assay made it.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

import tantivy
from tantivy import Filter, Query, TextAnalyzerBuilder, Tokenizer

from assay.data.formats.track.trec import best_first
from assay.errors import AssayError
from assay.models.workers import mapped
from assay.progress import progress
from assay.records import Passage, digest_of
from assay.steps.search.corpus import shard_digest, shard_entries
from assay.text.terms import LANGUAGE, STOP_WORDS
from assay.wording import argument

VERSION = 1  # raise it when the same text would be indexed differently
WRITER_BYTES = 256_000_000
MARKER_FILE = "made-by-assay"

_SEGMENT_FILE = re.compile(r"[0-9a-f]{32}\.[\w.]+")
_INDEX_FILE = re.compile(rf"{_SEGMENT_FILE.pattern}|meta\.json|\.managed\.json|\.tantivy-\w+\.lock")


class Index:
    def __init__(self, folder: Path) -> None:
        self._index = _open(folder)
        self._searcher, self._analyzer = self._index.searcher(), _analyzer()

    def search(self, question: str, count: int) -> dict[str, float]:
        """Return scores by passage id, best first. The question is read as a bag of words, never as query syntax."""
        schema, searcher = self._index.schema, self._searcher
        terms = [Query.term_query(schema, "text", term, "freq") for term in self._analyzer.analyze(question)]
        query = Query.boolean_query([(tantivy.Occur.Should, term) for term in terms])
        hits = searcher.search(query, count, count=False).hits
        return best_first({str(searcher.doc(at).get_first("id")): score for score, at in reversed(hits)})


def index_of_shards(folder: Path, shards: Sequence[Path]) -> Index:
    parts = {shard: folder.resolve() / f"part-{VERSION}-{shard_digest(shard)}" for shard in shards}
    waiting = [(shard, part) for shard, part in parts.items() if not part.exists()]
    with progress("Indexing shards", len(waiting)) as advance:
        for _ in mapped(_index_shard, waiting, device="cpu"):
            advance(1)
    return _join_parts(folder, list(parts.values()))


def index_of_passages(folder: Path, passages: Iterable[Passage]) -> Index:
    entries = [(passage.id, f"{passage.title} {passage.text}") for passage in passages]
    part = folder / f"part-{VERSION}-{digest_of([digest_of(entry) for entry in entries])}"
    if not part.exists():
        _write_part(part, entries)
    return _join_parts(folder, [part])


def _index_shard(task: tuple[Path, Path]) -> None:
    shard, part = task
    _write_part(part, ((id, text) for id, text, _, _ in shard_entries(shard)))


def _write_part(part: Path, entries: Iterable[tuple[str, str]]) -> None:
    """Index ids and texts in a temporary folder, and rename that to `part` only once it is complete."""
    with _new_folder(part.parent, "unfinished-", part.name) as scratch:
        writer = _open(scratch).writer(WRITER_BYTES, 1)
        for id, text in entries:
            document = tantivy.Document()
            document.add_text("id", id)
            document.add_text("text", text)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        if not part.exists():  # Ray may run a task twice
            scratch.rename(part)


def _join_parts(folder: Path, parts: list[Path]) -> Index:
    """Make one index from the parts' segments, so that BM25 counts terms over the whole corpus."""
    with _new_folder(folder, "whole-") as whole:
        _remove_old_folders(folder, {whole.name, *(part.name for part in parts)})
        for file in (file for part in parts for file in part.iterdir() if _SEGMENT_FILE.fullmatch(file.name)):
            try:
                os.link(file, whole / file.name)
            except OSError:  # the file system has no hard links
                shutil.copy(file, whole)
        metas = [json.loads((part / "meta.json").read_bytes()) for part in parts]
        segments = [segment for meta in metas for segment in meta["segments"]]
        (whole / "meta.json").write_text(json.dumps(metas[0] | {"segments": segments}))
    return Index(whole)


@contextmanager
def _new_folder(parent: Path, prefix: str, later_name: str = "") -> Iterator[Path]:
    """Make a folder to write in. Its marker lists its names, so a user's copy under another name is never removed."""
    try:
        parent.mkdir(parents=True, exist_ok=True)
        folder = Path(mkdtemp(prefix=prefix, dir=parent))
        (folder / MARKER_FILE).write_text(f"{folder.name}\n{later_name}\n")
        yield folder
    except (OSError, ValueError) as error:
        remedy = f"Free some space, or name another folder with {argument('index')}."
        raise AssayError(f"{parent}: the index cannot be written ({error}). {remedy}") from error


def _remove_old_folders(parent: Path, kept: Collection[str]) -> None:
    for folder in (path for path in parent.iterdir() if path.name not in kept and not path.is_symlink()):
        with suppress(OSError):  # it has no marker, or a user's file is inside
            if os.fsencode(folder.name) in (folder / MARKER_FILE).read_bytes().splitlines():
                for file in folder.iterdir():
                    if _INDEX_FILE.fullmatch(file.name):
                        file.unlink()
                (folder / MARKER_FILE).unlink()
                folder.rmdir()


def _open(folder: Path) -> tantivy.Index:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("id", stored=True, tokenizer_name="unread", index_option="basic")
    schema.add_text_field("text", tokenizer_name="english", index_option="freq")
    index = tantivy.Index(schema.build(), str(folder))
    index.register_tokenizer("english", _analyzer())
    # Ids are stored but not indexed, because a dictionary of them all would be the largest part of the index.
    no_tokens = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.remove_long(0))
    index.register_tokenizer("unread", no_tokens.build())
    return index


def _analyzer() -> tantivy.TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(60))
    builder = builder.filter(Filter.lowercase()).filter(Filter.ascii_fold())
    return builder.filter(Filter.custom_stopword(sorted(STOP_WORDS))).filter(Filter.stemmer(LANGUAGE)).build()
