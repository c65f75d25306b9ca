"""Index, search and pull from generated shards in the MS MARCO v2 layout, at two sizes, and beside bm25s.

Words follow Zipf's law over 200,000 forms, 50 to a passage. bm25s holds all in memory, so it gets the small size.
"""

import gzip
import json
import time

import numpy as np

from bench.measuring import assay, scratch

SHARD, SIZES, QUESTIONS = 100_000, (200_000, 2_000_000), 200
MS_MARCO = 138_000_000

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


def beside_bm25s():
    import bm25s
    import Stemmer

    from assay.steps.search.index import index_of_shards

    folder, questions = scratch(), texts(QUESTIONS, 6)
    for number in range(SIZES[0] // SHARD):
        write_shard(folder, number)
    shards = sorted(folder.iterdir())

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

    yield "Library", "Passages indexed a second", "Questions a second"
    for name, build in (("assay", ours), ("bm25s", theirs)):
        start = time.perf_counter()
        search = build()
        built = time.perf_counter()
        search()
        yield name, f"{SIZES[0] / (built - start):,.0f}", f"{QUESTIONS / (time.perf_counter() - built):,.0f}"


def sizes():
    folder = scratch()
    (corpus := folder / "corpus").mkdir()
    (topics := folder / "topics.tsv").write_text(
        "".join(f"{n}\t{q}\n" for n, q in enumerate(texts(QUESTIONS, 6)))
    )
    yield "Passages", "Index and search", "Peak memory", "Copy in the pool", "Index on disk"
    for size in SIZES:
        for number in range(len(list(corpus.iterdir())), size // SHARD):
            write_shard(corpus, number)
        study = folder / f"{size}.db"
        assay("add", study, "--topics", topics, "--corpus", corpus, "--depth", 0)
        search, memory = assay("search", study, "--run", "bm25")
        pull, _ = assay("add", study, "--depth", 20)
        disk = sum(file.stat().st_size for file in folder.glob(f"{size}.db.index/whole*/*")) / 2**20
        yield f"{size:,}", f"{search:.1f} s", f"{memory:.2f} GB", f"{pull:.1f} s", f"{disk:.0f} MB"
    times = MS_MARCO / SIZES[-1]
    estimates = (
        f"{times * search / 3600:.1f} h",
        "",
        f"{times * pull / 60:.0f} min",
        f"{times * disk / 1024:.0f} GB",
    )
    yield f"{MS_MARCO:,} (scaled up, not measured)", *estimates
