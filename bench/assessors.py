"""20 assessors save 5,000 labels while `assay judge` writes to the same study, and the app is killed once.

Each assessor pauses 0.1 to 0.3 s between labels, about a hundred times faster than a person. The baseline is one
assessor alone on the idle app.
"""

import random
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import httpx
import numpy as np

from assay import Study
from bench.measuring import scratch
from fit.sets import GOLD
from rigs.served import Served

ASSESSORS, LABELS, DATA = 20, 5000, GOLD.parent / "trec-rag-2024"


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


class Crowd:
    """What the app acknowledged to its assessors, and the errors that they saw."""

    def __init__(self, queue):
        self.queue, self.saved, self.errors = queue, [], []

    def assess(self, name, client, count):
        chance, (reply, _) = random.Random(name), post(client, f"/api/queues/{self.queue}/next", {})
        for _ in range(count):
            task = next(item["task"] for item in reply.json()["items"] if not item["response"])
            time.sleep(chance.uniform(0.1, 0.3))
            label = chance.randrange(3)
            reply, seconds = post(client, f"/api/queues/{self.queue}/save", {"task": task, "label": label})
            if reply.status_code != 200:
                return self.errors.append(reply.text)
            self.saved.append((name, task, label, seconds))


def percentile(rows):
    return 1000 * np.percentile([seconds for *_, seconds in rows if seconds], 95)


def under_load(study, queue):
    """One assessor alone, and then the crowd."""
    alone, crowd = Crowd(queue), Crowd(queue)
    with Served(study) as app:
        clients = {f"assessor {n}": app.client(app.invite(f"assessor {n}")) for n in range(ASSESSORS + 1)}
        alone.assess(*clients.popitem(), 40)
        judging = subprocess.Popen(
            [sys.executable, "-m", "assay", "judge", study.path, "assignment"], stderr=subprocess.PIPE
        )
        threads = [
            threading.Thread(target=crowd.assess, args=(*one, LABELS // ASSESSORS)) for one in clients.items()
        ]
        for thread in threads:
            thread.start()
        while len(crowd.saved) < LABELS / 2 and not crowd.errors:
            time.sleep(0.05)
        app.kill()
        app.start()
        for thread in threads:
            thread.join()
        assert judging.poll() in (None, 0), judging.stderr.read()
        judging.kill()
    return alone, crowd


def rows():
    study = Study(scratch() / "study.db")
    study.add(topics=DATA / "topics.tsv", answers=DATA / "answers", nuggets=DATA / "nist/nuggets.jsonl")
    with closing(study.desk()) as desk:
        queue = desk.make_queue("assignment", "all")
    alone, crowd = under_load(study, queue)
    with closing(sqlite3.connect(study.path)) as db:
        stored = set(
            db.execute(
                "SELECT assessor, task, labels.label FROM responses JOIN labels ON labels.id = responses.label"
            )
        )
        counts = dict(
            db.execute("SELECT is_model, count(*) FROM labels JOIN sources ON sources.id = source GROUP BY 1")
        )
    yield "What", "Measured"
    yield "Labels acknowledged", f"{len(crowd.saved):,}"
    yield "Of those, lost", sum(row[:3] not in stored for row in crowd.saved)
    yield "Stored twice", counts[0] - len(stored)
    yield "Errors that an assessor saw", len(crowd.errors)
    yield "Labels that the judge stored meanwhile", f"{counts.get(1, 0):,}"
    yield "95th percentile from a save to the next item", f"{percentile(crowd.saved):.0f} ms"
    yield (
        "Times that of one assessor on the idle app",
        f"{percentile(crowd.saved) / percentile(alone.saved):.1f}",
    )
