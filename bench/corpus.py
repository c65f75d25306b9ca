"""Index, search and pull from generated shards in the MS MARCO v2 layout, at two sizes, and beside bm25s.

Words follow Zipf's law over 200,000 forms, 50 to a passage. bm25s holds all in memory, so it gets the small size.
"""

import gzip
import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.measuring import assay

SHARD, SIZES, QUESTIONS = 100_000, (200_000, 2_000_000), 200

rng = np.random.default_rng(0)
FORMS = np.array(
    ["".join(letters) for letters in rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (200_000, 6))], object
)
ZIPF = np.cumsum(1 / np.arange(20, len(FORMS) + 20))


def texts(count, words):
    return list(map(" ".join, FORMS[np.searchsorted(ZIPF, rng.random((count, words)) * ZIPF[-1])]))


def write_shard(folder, number):
    name = f"msmarco_passage_{number:02}"
    lines = (
        f'{{"pid": "{name}_{n}", "passage": "{text}", "spans": "(0,9)", "docid": "d{n}"}}\n'
        for n, text in enumerate(texts(SHARD, 50))
    )
    (folder / f"{name}.gz").write_bytes(gzip.compress("".join(lines).encode(), 1))


def beside_bm25s(folder, shards, questions):
    import bm25s
    import Stemmer

    from assay.steps.search.index import index_of_shards

    def theirs():
        lines = (line for shard in shards for line in gzip.decompress(shard.read_bytes()).splitlines())
        words = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
        (index := bm25s.BM25()).index(
            bm25s.tokenize([json.loads(line)["passage"] for line in lines], **words), show_progress=False
        )
        return lambda: index.retrieve(bm25s.tokenize(questions, **words), k=100, show_progress=False)

    def ours():
        index = index_of_shards(folder / "index", shards)
        return lambda: [index.search(question, 100) for question in questions]

    for name, build in (("assay", ours), ("bm25s", theirs)):
        start = time.perf_counter()
        search = build()
        built = time.perf_counter()
        search()
        print(
            f"{name}: {SIZES[0] / (built - start):,.0f} passages and",
            f"{QUESTIONS / (time.perf_counter() - built):,.0f} questions a second",
        )


with tempfile.TemporaryDirectory() as scratch:
    folder, questions, first = Path(scratch), texts(QUESTIONS, 6), {}
    (corpus := folder / "corpus").mkdir()
    (topics := folder / "topics.tsv").write_text(
        "".join(f"{n}\t{text}\n" for n, text in enumerate(questions))
    )
    for size in SIZES:
        for number in range(len(list(corpus.iterdir())), size // SHARD):
            write_shard(corpus, number)
        study = folder / f"{size}.db"
        assay("add", study, "--topics", topics, "--corpus", corpus, "--depth", 0)
        steps = {
            "index and search": assay("search", study, "--run", "bm25"),
            "pull the pool": assay("add", study, "--depth", 20),
        }
        for step, (seconds, gigabytes) in steps.items():
            print(
                f"{size:>9,} {step}: {seconds:.1f} s,",
                f"{seconds / first.setdefault(step, seconds):.1f} times the small size, {gigabytes:.2f} GB",
            )
        print(
            f"{size:>9,} index on disk: {sum(f.stat().st_size for f in folder.glob('*.index/whole/*')) / 2**20:.0f} MB",
            flush=True,
        )
        shutil.rmtree(f"{study}.index")
    beside_bm25s(folder, sorted(corpus.iterdir())[: SIZES[0] // SHARD], questions)
