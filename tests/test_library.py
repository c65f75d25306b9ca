"""All the way through, with `import assay` alone."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import assay

RUDE = assay.Rubric.yes_no("Is the answer rude?", name="rude", better="lower")


def said(run, number):
    """The judge misses `sly`, whose rudeness is in lower case."""
    rude = {"loud": number % 4 > 0, "sly": number % 2 == 0, "polite": number == 0}[run]
    if not rude:
        return f"Please see page {number}."
    return f"read page {number}, you fool." if run == "sly" else f"READ PAGE {number}, YOU FOOL."


def test_rows_a_rubric_and_a_function_go_through_every_step():
    asked = []

    def shouts(item):
        asked.append(item)
        letters = [letter for letter in item["answer"] if letter.isalpha()]
        share = sum(letter.isupper() for letter in letters) / len(letters)
        chance = min(max(share, 0.2), 0.9)
        return {
            "label": share > 0.5,
            "probabilities": [1 - chance, chance],
            "reason": f"{share:.0%} of it is in capitals.",
        }

    study = assay.Study("s.db")
    study.add(
        answers=[
            {"system": run, "question": f"Where is part {number}?", "answer": said(run, number)}
            for run in ("loud", "sly", "polite")
            for number in range(60)
        ]
    )
    [first] = study.judge(RUDE, shouts)
    calls = len(asked)
    [again] = study.judge("rude", shouts)
    assert (first.judged, again.judged, again.kept, len(asked)) == (180, 0, 180, calls)

    board = study.score()
    assert board.runs == ["sly", "polite", "loud"]
    assert [board.score(run, "rude").value for run in board.runs] == pytest.approx([0, 1 / 60, 0.75])
    assert "Lower is better for rude." in str(board)

    sheet = study.sample("rude", 120, output="sheet.jsonl").sheet
    drawn = [json.loads(line) for line in sheet.read_text().splitlines()]
    study.add(
        labels=[row | {"label": "yes" if "fool" in row["answer"].lower() else "no"} for row in drawn],
        by="ann",
    )
    corrected = study.score(corrected=True, these_topics=True)
    assert corrected.runs == ["polite", "sly", "loud"]
    assert 0.3 < corrected.score("sly", "rude").low <= 0.5 <= corrected.score("sly", "rude").high
    assert corrected.sources == {"rude": "shouts, corrected by ann"}

    better = {
        frozenset((pair.first, pair.second)): pair.better for pair in study.compare(corrected=True).pairs
    }
    assert better[frozenset(("polite", "loud"))] == better[frozenset(("polite", "sly"))] == "polite"
    assert study.gate("loud", baseline="polite").verdict == "worse"
    assert study.gate("polite", baseline="loud", max_drop=0.05).passed
    assert [study.gate("sly", floor=0.1, corrected=corrected).passed for corrected in (False, True)] == [
        True,
        False,
    ]

    page = study.report(corrected=True).read_text()
    assert re.findall(r'"#scores\?run=\w+">(\w+)<', page)[:3] == ["polite", "sly", "loud"]
    assert "100% of it is in capitals." in page
    assert '"rude":[{"value":0,"name":"no","tone":"good"},{"value":1,"name":"yes","tone":"bad"}]' in page


def test_label_gives_rows_back_with_no_study():
    rows = [
        {"question": "How many legs has a spider?", "references": ("8",), "answer": answer, "mine": object}
        for answer in ("Eight.", "Six.", "")
    ]
    labelled = assay.label("grade", rows)
    assert [row["label"] for row in labelled] == [5, 3, 1]
    assert all(
        row.items() <= back.items() and "label" not in row for row, back in zip(rows, labelled, strict=True)
    )
    assert (len(labelled[0]["probabilities"]), labelled[0]["error"], list(Path().iterdir())) == (5, None, [])
    assert assay.label("grade", []) == []
    with pytest.raises(assay.AssayError, match=r"rows, row 2 \(position 1\): there is no `answer`"):
        assay.label("Is it rude?", [rows[0], {"question": "Why?"}], lambda item: 0)


@pytest.mark.parametrize("dash", [[], ["-"]])
def test_the_command_labels_standard_input(dash):
    Path("mine.py").write_text(
        "def shouts(item):\n    print('thinking')\n    return item['answer'].isupper()\n"
    )

    def run(text):
        command = ["label", "Is it loud?", *dash, "--field=answer", "--judge=python:mine.py:shouts"]
        return subprocess.run(
            [sys.executable, "-m", "assay", *command], input=text, capture_output=True, text=True
        )

    for text in ('{"answer": "GO"}\n{"answer": "go"}\n', "answer\nGO\ngo\n"):
        assert [json.loads(line)["label"] for line in run(text).stdout.splitlines()] == [1, 0]
    broken = run('{"answer": "GO"}\n{"answer"}\n')
    assert (broken.returncode, broken.stderr[:40]) == (2, "standard input:2: this is not valid JSON")
