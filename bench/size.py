"""Each command on studies of 15 runs and of 150, on 300 topics; and retrieval scoring beside ir-measures alone.

An answer has 8 cited sentences of 20 words, a topic 20 nuggets, and a ranking 100 passages. The labels are random,
and stored as the local judge's, so that `eval` finds nothing left to do.
"""

import json
import random
import time

from bench.measuring import assay, measured, scratch

RUNS, TOPICS, POOL = (15, 150), 300, 300
INPUTS = ("topics", "passages", "nuggets", "rankings", "answers")
WORDS = ["".join(random.Random(n).choices("abcdefghijklmnop", k=2 + n % 7)) for n in range(20_000)]

IR_MEASURES = """import sys, ir_measures as m, pathlib
scorer = m.evaluator([m.nDCG @ 20], m.read_trec_qrels(sys.argv[1]))
for path in pathlib.Path(sys.argv[2]).iterdir(): scorer.calc_aggregate(m.read_trec_run(str(path)))"""

LABEL = """import random, sys
import assay
class Guesser(assay.Judge):
    name, is_general = "local", True
    def settings(self, rubric):
        return assay.judges.LocalJudge().settings(rubric)
    def batch_size(self, rubric):
        return 5000
    def judge(self, rubric, items):
        even = (1 / len(rubric.values),) * len(rubric.values)
        return [assay.Label(random.choice(rubric.values), even, "Some words.") for _ in items]
assay.Study(sys.argv[1]).evaluate(Guesser())"""


def write_inputs(folder, runs):
    chance = random.Random(0)

    def text(words):
        return " ".join(chance.choices(WORDS, k=words)).capitalize() + "."

    def write(name, rows):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(
            "".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows)
        )

    write("topics", (f"{t}\t{text(8)}" for t in range(TOPICS)))
    write(
        "passages",
        ({"id": f"p{t}-{p}", "text": text(60)} for t in range(TOPICS) for p in range(POOL * runs // 150)),
    )
    nuggets = (
        [{"text": text(8), "importance": "vital" if n < 12 else "okay"} for n in range(20)]
        for _ in range(TOPICS)
    )
    write("nuggets", ({"qid": t, "nuggets": listed} for t, listed in enumerate(nuggets)))
    for run in range(runs):
        ranked = [
            [f"p{t}-{p}" for p in chance.sample(range(POOL * runs // 150), 20) + list(range(POOL, POOL + 80))]
            for t in range(TOPICS)
        ]
        write(
            f"rankings/r{run}",
            (f"{t} Q0 {p} {n} {100 - n} r{run}" for t in range(TOPICS) for n, p in enumerate(ranked[t], 1)),
        )
        answers = ([{"text": text(20), "citations": [n]} for n in range(8)] for _ in range(TOPICS))
        write(
            f"answers/r{run}",
            ({"topic_id": t, "references": ranked[t][:8], "answer": body} for t, body in enumerate(answers)),
        )


def opening(report):
    from shutil import which

    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=which("chromium"), args=["--disable-background-networking"]
        ).new_page()
        start = time.perf_counter()
        page.goto(report.as_uri())
        page.wait_for_selector("#answer-view .prose")
        return time.perf_counter() - start, 0


def figures(folder, runs):
    write_inputs(folder, runs)
    study = folder / "study.db"
    yield "`add`", assay("add", study, *(f"--{name}={folder / name}" for name in INPUTS))
    measured("-c", LABEL, study)
    yield "`status`", assay("status", study)
    yield "`score -m V_strict`", assay("score", study, "-m", "V_strict")
    yield (
        "`score`, all six nugget measures",
        assay("score", study, *(f"-m{a}{b}" for a in "VAW" for b in ("_strict", ""))),
    )
    yield "`compare`", assay("compare", study, "-m", "V_strict")
    yield "`report`", assay("report", study)
    yield "Opening the report in Chromium", opening(study.with_suffix(".html"))
    yield "`eval` again, with its report", assay("eval", study)
    yield "`score -m nDCG@20`", assay("score", study, "-m", "nDCG@20")
    assay("export", study, "qrels", "--output", folder / "qrels")
    yield "ir-measures alone, from files", measured("-c", IR_MEASURES, folder / "qrels", folder / "rankings")


def rows():
    small, large = (dict(figures(scratch(), runs)) for runs in RUNS)
    yield "Command", *(f"{runs} runs" for runs in RUNS), "Times as long", "Peak memory"
    for name, (seconds, gigabytes) in large.items():
        times = (f"{taken:.1f} s" for taken in (small[name][0], seconds))
        yield name, *times, f"{seconds / small[name][0]:.1f}", f"{gigabytes:.2f} GB" if gigabytes else ""
