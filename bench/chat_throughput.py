"""Assign 20 nuggets to each of 1,000 answers through a loopback server with 32 slots and 200 ms of latency.

The time runs from the first request to the last reply, and is set against requests x latency / slots.
"""

import json
import random
import time

from assay import Study
from bench.measuring import assay, scratch
from rigs.chat_server import ChatServer, error, limited

ANSWERS, TOPICS, NUGGETS, SLOTS, LATENCY = 1000, 50, 20, 32, 0.2
OVERFLOWS = {
    "Queues": None,
    "Answers 503": error(503),
    "Answers 429, with `Retry-After: 1`": error(429, headers={"Retry-After": 1}),
}


def words(chance, count):
    """6.5 characters a word with its space, as in the track's answers."""
    return " ".join("".join(chance.choices("abcdefghij", k=chance.randint(2, 9))) for _ in range(count))


def make_study(folder):
    chance = random.Random(0)
    files = {
        "topics": [{"id": t, "title": words(chance, 10)} for t in range(TOPICS)],
        "nuggets": [
            {"qid": t, "nuggets": [{"text": words(chance, 9), "importance": "vital"} for _ in range(NUGGETS)]}
            for t in range(TOPICS)
        ],
        "answers": [
            {"run": n // TOPICS, "id": n % TOPICS, "answer": words(chance, 300)} for n in range(ANSWERS)
        ],
    }
    for name, rows in files.items():
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    study = Study(folder / "study.db")
    study.add(**{name: folder / name for name in files})
    return study


def measured(overflow):
    script, ends = limited(SLOTS, LATENCY, overflow), []

    def timed(asked):
        reply = script(asked)
        ends.append(time.monotonic())
        return reply

    with ChatServer(timed) as server:
        study = make_study(scratch())
        assay("judge", study.path, "assignment", "--judge=openai:m", f"--base-url={server.url}")
    (spent,) = study.status().spent
    seconds, ideal = max(ends) - server.asked[0].time, spent.calls * LATENCY / SLOTS
    characters = sum(len(asked.prompt) for asked in server.asked) / ANSWERS
    return f"{seconds / ideal:.2f}", f"{len(server.asked):,}", f"{characters:,.0f}"


def rows():
    yield "When it is full, the server", "Times the ideal", "Requests", "Prompt characters an answer"
    yield from ((name, *measured(overflow)) for name, overflow in OVERFLOWS.items())
