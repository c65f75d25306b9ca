"""Rebuild the docs' tables of the local judge: agreement with people, tricks, conversations, languages and speed.

    python -m bench.judges [--only agreement|tricks|conversations|languages|speed]... [--write]

Agreement takes about two hours, most of it for 0.1.0 and `local:large`, and speed about 15.
"""

import argparse
import gzip
import json
import re
import runpy
import tempfile
from pathlib import Path

from bench.release import ROOT, command
from fit.sets import GOLD, is_held_out, is_test_only, rows_of


def baselines(name):
    """`kappa2` of word overlap at its best cut, and of 0.1.0, on the same items."""
    if name.startswith("preference") or not (GOLD / f"{name}.jsonl.gz").exists():
        return "", ""
    measure = runpy.run_path(str(GOLD.parents[1] / "tools/agreement.py"))["measure"]
    is_whole = is_test_only(name) or name.startswith("relevance")  # no trained network reads for relevance
    unseen = [row for row in rows_of(GOLD, name) if is_whole or is_held_out(row["topic"])]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.jsonl.gz")
        path.parent.mkdir()
        path.write_bytes(gzip.compress("".join(json.dumps(row) + "\n" for row in unseen).encode()))
        table = measure(path, [*command(True), "label"])
    return (f"{table[judge]['kappa2']:.3f}" for judge in ("baseline", "judge"))


def agreement():
    from fit.fit_local_judge import RUBRICS, cross_validated

    names = ("kappa2", "auc", "exact", "kappa", "ece")
    yield "Set", "Items", "Judge", "Overlap", "0.1.0", *(f"`{name}`" for name in names)
    for rubric in RUBRICS:
        for name, judge, count, figures in sorted(cross_validated(GOLD, rubric).figures):
            yield (
                f"`{rubric}/{name}`",
                f"{count:,}",
                f"`{judge}`",
                *(baselines(f"{rubric}/{name}") if judge == "local" else ("", "")),
                *(f"{figures[n]:.3f}" if n in figures else "" for n in names),
            )


def tricks():
    from bench.tricks import rows

    return rows()


def conversations():
    """People wrote or mended these answers to follow the passages, so few should be flagged."""
    from assay.judges.local import LocalJudge
    from assay.judges.local.concluding import declines
    from assay.rubrics import load_rubric

    turns = rows_of(GOLD.parent, "conversations/mtrag-un")
    yield "The turn is", "Turns", "Read as a refusal and no more", "Flagged as a hallucination"
    for kind in ("answerable", "partial", "underspecified", "unanswerable"):
        items = [
            {
                "question": turn["messages"][-1]["content"],
                "answer": turn["answer"],
                "passages": turn["contexts"],
            }
            for turn in turns
            if turn["answerability"] == kind
        ]
        flagged = sum(label.value for label in LocalJudge().judge(load_rubric("hallucination"), items))
        refused = sum(declines(item["answer"]) for item in items)
        yield kind, str(len(items)), f"{refused / len(items):.0%}", f"{flagged / len(items):.0%}"


def languages():
    """Nothing is fitted on these sets."""
    measure = runpy.run_path(str(GOLD.parents[1] / "tools/agreement.py"))["measure"]
    yield "Set", "Items", "Overlap", "`kappa2`", "`auc`", "`ece`"
    for name in (f"hallucination/memerag-{language}" for language in ("de", "es", "fr")):
        table = measure(GOLD / f"{name}.jsonl.gz", [*command(False), "label"])
        found = table["judge"]
        figures = (table["baseline"]["kappa2"], found["kappa2"], found["auc"], found["ece"])
        yield f"`{name}`", str(found["n"]), *(f"{figure:.3f}" for figure in figures)


def speed():
    from bench.speed import rows

    return rows()


def markdown(rows):
    header, *rest = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rest))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (agreement, tricks, conversations, languages, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--write", action="store_true", help="put the tables into docs/figures.md")
    options, page = parser.parse_args(), ROOT / "docs/figures.md"
    for name in options.only or parts:
        print(table := markdown(list(parts[name]())), end="\n\n", flush=True)
        if options.write:
            before, _, after = re.split(
                rf"(?s)(?<=<!-- {name} -->\n)(.*?)(?=\n?<!-- end -->)", page.read_text(), maxsplit=1
            )
            page.write_text(f"{before}{table}\n{after.lstrip()}")
