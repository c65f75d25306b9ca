"""The local judge beside people's labels. `agreement` takes hours, most of it for 0.1.0 and `local:large`."""

import gzip
import json
import runpy

from assay.records import digest_of
from assay.settings import cache_folder
from bench.measuring import scratch
from bench.release import COMMIT, command
from fit.sets import GOLD, is_held_out, is_test_only, rows_of


def measure(gold, is_release):
    """The figures of word overlap, and of a judge, on a file of labelled rows."""
    return runpy.run_path(str(GOLD.parents[1] / "tools/agreement.py"))["measure"](
        gold, [*command(is_release), "label"]
    )


def baselines(name):
    """`kappa2` of word overlap at its best cut, and of 0.1.0, on the same items. They are slow, so they are kept."""
    if name.startswith("preference") or not (GOLD / f"{name}.jsonl.gz").exists():
        return "", ""
    is_whole = is_test_only(name) or name.startswith("relevance")  # no trained network reads for relevance
    unseen = [row for row in rows_of(GOLD, name) if is_whole or is_held_out(row["topic"])]
    kept = cache_folder() / "baselines" / f"{digest_of([COMMIT, name, unseen])}.json"
    if not kept.exists():
        (gold := scratch() / f"{name}.jsonl.gz").parent.mkdir()
        gold.write_bytes(gzip.compress("".join(json.dumps(row) + "\n" for row in unseen).encode()))
        table = measure(gold, is_release=True)
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps([f"{table[judge]['kappa2']:.3f}" for judge in ("baseline", "judge")]))
    return json.loads(kept.read_text())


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
    yield "Set", "Items", "Overlap", "`kappa2`", "`auc`", "`ece`"
    for name in (f"hallucination/memerag-{language}" for language in ("de", "es", "fr")):
        table = measure(GOLD / f"{name}.jsonl.gz", is_release=False)
        found = table["judge"]
        figures = (table["baseline"]["kappa2"], found["kappa2"], found["auc"], found["ece"])
        yield f"`{name}`", str(found["n"]), *(f"{figure:.3f}" for figure in figures)
