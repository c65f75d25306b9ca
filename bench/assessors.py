"""20 assessors save 5,000 labels while `assay judge` writes to the same study, and the app is killed once.

Each assessor pauses 0.1 to 0.3 s between labels, about a hundred times faster than a person. The baseline is one
assessor alone on the idle app.
"""

import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np

from assay import Study
from rigs.served import Served

ASSESSORS, LABELS, DATA = 20, 5000, Path("../shared/data/trec-rag-2024")


def post(client, path, body):
    """The reply, and its seconds unless the app was down meanwhile."""
    start, was_down = time.perf_counter(), False
    while True:
        try:
            reply = client.post(path, json=body)
            return reply, None if was_down else time.perf_counter() - start
        except httpx.TransportError:
            was_down = True
            time.sleep(0.2)


def assess(client, name, count):
    chance, (reply, _) = random.Random(name), post(client, f"/api/queues/{queue}/next", {})
    for _ in range(count):
        task = next(item["task"] for item in reply.json()["items"] if not item["response"])
        time.sleep(chance.uniform(0.1, 0.3))
        label = chance.randrange(3)
        reply, seconds = post(client, f"/api/queues/{queue}/save", {"task": task, "label": label})
        if reply.status_code != 200:
            return errors.append(reply.text)
        saved.append((name, task, label, seconds))


def percentile(rows):
    return 1000 * np.percentile([seconds for *_, seconds in rows if seconds], 95)


with tempfile.TemporaryDirectory() as folder:
    study = Study(Path(folder, "study.db"))
    study.add(topics=DATA / "topics.tsv", answers=DATA / "answers", nuggets=DATA / "nist/nuggets.jsonl")
    with closing(study.desk()) as desk:
        queue = desk.make_queue("assignment", "all")
    saved, errors = [], []
    with Served(study) as app:
        clients = {f"assessor {n}": app.client(app.invite(f"assessor {n}")) for n in range(ASSESSORS + 1)}
        assess(*clients.popitem()[::-1], 40)
        alone, saved = percentile(saved), []
        judging = subprocess.Popen(
            [sys.executable, "-m", "assay", "judge", study.path, "assignment"], stderr=subprocess.PIPE
        )
        threads = [
            threading.Thread(target=assess, args=(c, name, LABELS // ASSESSORS))
            for name, c in clients.items()
        ]
        for thread in threads:
            thread.start()
        while len(saved) < LABELS / 2 and not errors:
            time.sleep(0.05)
        app.kill()
        app.start()
        for thread in threads:
            thread.join()
        assert judging.poll() in (None, 0), judging.stderr.read()
        was_judging = judging.poll() is None
        judging.kill()
    with closing(sqlite3.connect(study.path)) as db:
        stored = set(
            db.execute(
                "SELECT assessor, task, labels.label FROM responses JOIN labels ON labels.id = responses.label"
            )
        )
        counts = dict(
            db.execute("SELECT is_model, count(*) FROM labels JOIN sources ON sources.id = source GROUP BY 1")
        )
    figures = {
        "acknowledged": len(saved),
        "lost": sum(row[:3] not in stored for row in saved),
        "doubled": counts[0] - len(stored),
        "errors": len(errors),
        "labels by the judge meanwhile": counts.get(1, 0),
        "judge ran throughout": was_judging,
        "95th percentile, ms": round(percentile(saved)),
        "times one assessor alone": round(percentile(saved) / alone, 1),
    }
    print(json.dumps(figures, indent=1))
