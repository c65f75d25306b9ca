"""People's labels beside those of a judge that never saw their topics, for the figures of correcting and learning.

Today's verifier was trained on all of these topics, so earlier judges stand in. That of 639e5a3 was trained on two
thirds of each set's topics, and is held to the rest. For all of TREC's topics there is `0.1.0`, whose only fitted
part is a regression, made again without each topic.
"""

import hashlib
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from assay.records import digest_of
from assay.rubrics import load_rubric
from assay.settings import cache_folder
from bench import release
from fit.sets import GOLD, rows_of


def judged(name, judge):
    """Return the rows of RUBRIC/SET that have text, each with the judge's `label` and `probabilities`."""
    rubric = load_rubric(name.partition("/")[0])
    path = cache_folder() / "unseen" / f"{digest_of([name, judge])}.json"
    if not path.exists():
        held_out = [
            row
            for row in rows_of(GOLD, name)
            if int(hashlib.sha256(row["topic"].encode()).hexdigest(), 16) % 3 == 0
        ]
        rows = _by_release(name) if judge == "0.1.0" else release.labelled(rubric.name, held_out)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([row for row in rows if not rubric.is_empty(row)]))
    return json.loads(path.read_text())


def _by_release(name):
    rubric = name.partition("/")[0]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, rubric).mkdir()
        shutil.copy(GOLD / f"{name}.jsonl.gz", Path(folder, rubric))
        fit = [
            release.checkout(release.FIRST) / "fit/fit_local_judge.py",
            folder,
            "--rubric",
            rubric,
            "--out-of-fold",
            folder,
        ]
        subprocess.run([*release.python(release.FIRST), *fit], check=True, stdout=subprocess.DEVNULL)
        given = {
            row["id"]: row
            for row in map(json.loads, Path(folder, f"{rubric}.jsonl").read_text().splitlines())
        }
    return [row | given[row["id"]] for row in rows_of(GOLD, name)]
