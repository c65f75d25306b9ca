"""Fit the numbers for other languages, and print figures cross-validated by topic.

    python -m fit.fit_multilingual [GOLD] [--rubric NAME]... [--write]

People's labels here are English, read by the multilingual models: those in other languages are for testing only.
A row is fitted twice, with the signals of wording and without, as across languages there are none.
"""

import argparse
import json
import pickle
import tomllib
from pathlib import Path
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression

from assay.judges.local.calibration import MULTILINGUAL, Calibration, Regression
from assay.judges.local.judge import multilingual_method
from assay.judges.local.multilingual.reading import by_kind
from assay.models.local.hub import MULTILINGUAL_VECTORS
from assay.models.local.vectors import embed
from assay.models.source import source_digest
from assay.progress import progress
from assay.records import digest_of
from assay.rubrics import load_rubric
from assay.settings import cache_folder
from fit.checker.generated import remarks
from fit.fit_local_judge import FITTED, figures, fit_and_check, write_numbers
from fit.gold import GENERATED, WRITTEN, Row, positions_of, written_grades
from fit.sets import GOLD, rows_of
from fit.structured import STRUCTURED

KINDS = FITTED.parent / "multilingual/kinds.json"
# The models are slow, and a dozen weights need no more rows than these.
SETS = {
    "assignment": {"trec-rag-2024": 400, "realsumm": 200, GENERATED: 150},
    "grade": {"evouna-nq": 200, "evouna-tq": 100, "nq301": 100, "beetle": 150, WRITTEN: 229, GENERATED: 60},
    "relevance": {"trec-dl-21-22": 1000, "trec-rag-2024": 200, WRITTEN: 200},
    "support": {"trec-rag-2024": 350, "factcheck": 250, GENERATED: 150},
}


def fit_kinds(gold: Path) -> list[list[float]]:
    chance, quizzes = Random(0), rows_of(gold, "grade/evouna-nq")
    supported = [row for name in ("trec-rag-2024", "factcheck") for row in rows_of(gold, f"support/{name}")]
    claims = sorted({row["sentence"] for row in supported if row["gold"] == 2 and row["sentence"].strip()})
    claims += sorted({row["nugget"] for row in rows_of(gold, "assignment/realsumm")})
    names = sorted({row["references"][0] for row in quizzes})
    questions = sorted({row["question"].capitalize().rstrip("?") + "?" for row in quizzes})
    examples = [
        *remarks.examples(chance, claims, names, questions, 9000),
        *remarks.terse(chance, sorted({claim.split()[-1].strip(".") for claim in claims}), 1500),
    ]
    vectors = embed([example.texts[0] for example in examples], MULTILINGUAL_VECTORS)
    found = LogisticRegression(C=10, max_iter=1000).fit(vectors, [example.labels[0] for example in examples])
    return np.c_[found.coef_, found.intercept_].round(3).tolist()


def items_of(gold: Path, rubric: str, name: str, count: int) -> list[dict]:
    chance = Random(name)
    if (rubric, name) == ("relevance", WRITTEN):
        items = _written_relevance(chance)
    elif name in (GENERATED, WRITTEN):
        items = written_grades() if name == WRITTEN else STRUCTURED[rubric](Random("calibration"))
    else:
        items = rows_of(gold, f"{rubric}/{name}")
    return chance.sample(items, min(count, len(items)))


def _written_relevance(chance: Random) -> list[dict]:
    passages = tomllib.loads(Path(__file__).with_name("relevance_examples.toml").read_text("utf-8"))[
        "passage"
    ]
    items = []
    for number, passage in enumerate(passages):
        unrelated = chance.sample([q for other in passages if other != passage for q in other["answered"]], 4)
        for gold, questions in ((3, passage["answered"]), (1, passage["related"]), (0, unrelated)):
            items += [
                {
                    "id": f"{number} {q}",
                    "topic": f"written-{number}",
                    "question": q,
                    "passage": passage["text"],
                    "gold": gold,
                }
                for q in questions
            ]
    return items


def as_hallucination(support: Calibration) -> Calibration:
    """Whatever falls short of full support. RAGTruth lets small additions pass, so a fit to it misses plain ones."""
    return Calibration(round(1 - support.cut, 2), Regression([0, 0], {"supported": [1, 0]}))


def rows_for(gold: Path, name: str) -> list[Row]:
    rubric, method, rows = load_rubric(name), multilingual_method(name), []
    for set_name, count in SETS[name].items():
        items = [item for item in items_of(gold, name, set_name, count) if not rubric.is_empty(item)]
        basis = [source_digest(method.examine.__module__), method.models, items]
        if not (path := cache_folder() / "fit" / f"{digest_of(basis)}-multilingual.pickle").exists():
            features = []
            with progress(f"{name}/{set_name}", len(items)) as advance:
                for start in range(0, len(items), method.batch_size):
                    batch = items[start : start + method.batch_size]
                    features += method.examine(
                        [{n: item[n] for n in rubric.all_fields if n in item} for item in batch]
                    )
                    advance(len(batch))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(features))
        for item, found in zip(items, pickle.loads(path.read_bytes()), strict=True):
            rows.append(Row(set_name, item["id"], item["topic"], positions_of(rubric, item), found, None))
            if name != "relevance" and found.signals:
                across = found._replace(signals=by_kind(found.signals, is_across=True))
                rows.append(rows[-1]._replace(id=f"{item['id']} across", features=across))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gold", nargs="?", type=Path, default=GOLD)
    parser.add_argument("--rubric", action="append", choices=["kinds", *SETS], help="default: all")
    parser.add_argument("--write", action="store_true", help="replace the numbers in the package")
    args = parser.parse_args()
    for name in args.rubric or ["kinds", *SETS]:
        if name == "kinds":
            if args.write:
                KINDS.write_text(json.dumps(fit_kinds(args.gold)) + "\n")
            continue
        method, rows = multilingual_method(name), rows_for(args.gold, name)
        calibration, predicted = fit_and_check(method, len(load_rubric(name).values), rows)
        for set_name in SETS[name]:
            of_set = [row for row in rows if row.set == set_name and not row.id.endswith(" across")]
            print(
                f"{name + '/' + set_name:34}",
                *(f"{k}={v:.3f}" for k, v in figures(of_set, predicted, method.yes).items()),
                flush=True,
            )
        if args.write:
            write_numbers(name, {MULTILINGUAL: calibration})
            if name == "support":
                write_numbers("hallucination", {MULTILINGUAL: as_hallucination(calibration)})


if __name__ == "__main__":
    main()
