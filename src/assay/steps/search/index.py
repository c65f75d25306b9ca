"""A BM25 index on disk. Each shard is indexed by itself, so that work resumes and can be shared out."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import tantivy

from assay.data.formats.track.trec import best_first
from assay.errors import AssayError
from assay.models.workers import mapped
from assay.progress import progress
from assay.records import Passage, digest_of
from assay.steps.search.corpus import shard_entries, shard_key
from assay.steps.search.folders import SEGMENT, new_folder, remove_old_folders
from assay.text.terms import LANGUAGE, STOP_WORDS

VERSION = 1  # raise it when the same text would be indexed otherwise
WRITER_BYTES = 256_000_000


class Index:
    def __init__(self, folder: Path) -> None:
        self._index = _opened(folder)
        self._searcher, self._analyzer = self._index.searcher(), _analyzer()

    def search(self, question: str, count: int) -> dict[str, float]:
        """Scores by id, best first. The question is only ever a bag of words."""
        terms = [
            tantivy.Query.term_query(self._index.schema, "text", term, "freq")
            for term in self._analyzer.analyze(question)
        ]
        query = tantivy.Query.boolean_query([(tantivy.Occur.Should, term) for term in terms])
        hits = self._searcher.search(query, count, count=False).hits
        scores = {
            str(self._searcher.doc(address).get_first("id")): score for score, address in reversed(hits)
        }
        return best_first(scores)


def index_of_shards(folder: Path, shards: Sequence[Path]) -> Index:
    parts = {shard: folder.resolve() / f"part-{VERSION}-{shard_key(shard)}" for shard in shards}
    waiting = [(shard, part) for shard, part in parts.items() if not part.exists()]
    with progress("Indexing shards", len(waiting)) as advance:
        for _ in mapped(_index_shard, waiting, device="cpu"):
            advance(1)
    return Index(_joined(folder, list(parts.values())))


def index_of_passages(folder: Path, passages: Sequence[Passage]) -> Index:
    entries = [(passage.id, f"{passage.title} {passage.text}") for passage in passages]
    part = folder / f"part-{VERSION}-{digest_of([digest_of(entry) for entry in entries])}"
    if not part.exists():
        _write(part, entries)
    return Index(_joined(folder, [part]))


def _index_shard(task: tuple[Path, Path]) -> None:
    _write(task[1], ((name, text) for name, text, _, _ in shard_entries(task[0])))


def _write(part: Path, entries: Iterable[tuple[str, str]]) -> None:
    """The part appears only once it is whole."""
    with _writing(part.parent):
        scratch = new_folder(part.parent, "unfinished-", part.name)
        writer = _opened(scratch).writer(WRITER_BYTES, 1)
        for name, text in entries:
            document = tantivy.Document()
            document.add_text("id", name)
            document.add_text("text", text)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        if not part.exists():  # a task that Ray ran twice
            scratch.rename(part)


def _joined(folder: Path, parts: list[Path]) -> Path:
    """One index over the parts' segments, so that BM25 counts terms over the whole corpus. Old parts go."""
    with _writing(folder):
        remove_old_folders(folder, {part.name for part in parts})
        whole = new_folder(folder, "whole-")
        metas = [json.loads((part / "meta.json").read_bytes()) for part in parts]
        for file in (file for part in parts for file in part.iterdir()):
            if SEGMENT.fullmatch(file.name):
                try:
                    os.link(file, whole / file.name)
                except OSError:
                    shutil.copy(file, whole)
        (whole / "meta.json").write_text(
            json.dumps(metas[0] | {"segments": [s for meta in metas for s in meta["segments"]]})
        )
    return whole


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise AssayError(
            f"{folder}: the index cannot be written ({error}). Free some space, or use --index."
        ) from error


def _opened(folder: Path) -> tantivy.Index:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("id", stored=True, tokenizer_name="unread", index_option="basic")
    schema.add_text_field("text", tokenizer_name="english", index_option="freq")
    index = tantivy.Index(schema.build(), str(folder))
    index.register_tokenizer("english", _analyzer())
    # Ids are only read back, and a dictionary of them all would be the largest part of the index.
    index.register_tokenizer(
        "unread",
        tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(tantivy.Filter.remove_long(0)).build(),
    )
    return index


def _analyzer() -> tantivy.TextAnalyzer:
    builder, step = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple()), tantivy.Filter
    for each in (
        step.remove_long(60),
        step.lowercase(),
        step.ascii_fold(),
        step.custom_stopword(sorted(STOP_WORDS)),
        step.stemmer(LANGUAGE),
    ):
        builder = builder.filter(each)
    return builder.build()
