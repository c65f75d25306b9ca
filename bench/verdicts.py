"""Does assay, with its defaults, reach the true verdict? And how many checked items does it take to confirm one?"""

import re
from collections import Counter
from functools import cache
from itertools import combinations, permutations
from statistics import median
from string import ascii_lowercase
from unittest.mock import Mock, patch

import numpy as np
from scipy.stats import spearmanr

from assay import Study
from assay.models.local.protocols import ClaimRequest
from assay.records import digest_of
from bench.measuring import scratch
from fit.allowance import PROFILES, allowance, largest_biases
from fit.remembered import CachingVerifier, remembered_verdicts
from fit.sets import GOLD, read_rows
from fit.studies import evaluated, wrong_answers
from fit.unseen import OUR_STUDIES

LEAST_DIFFERENCE = 3  # wrong answers
COPY = re.compile(r" \[[b-j]]")  # what ends a copy of a question


@cache
def _biases(judge):
    return largest_biases(judge, OUR_STUDIES)


def without(name, judge):
    """Within it, the judge has the allowance that the other studies give."""
    fitted = allowance([bias for study, bias in _biases(judge).items() if study != name])
    return patch("assay.scoring.bias.measured", lambda: {judge: fitted})


def counts(rows, judge):
    """Count the default verdicts with keys and without, those on Hallucination without, and the gates."""
    wrong, count = wrong_answers(rows), Counter()
    for with_keys in (True, False):
        study = evaluated(rows, judge, with_keys=with_keys)
        for pair in combinations(sorted(wrong), 2):
            for measure in [None] if with_keys else [None, "Hallucination"]:
                [found] = study.compare(measure, pairs=[pair]).pairs
                count["equal"] += not any(wrong[run] for run in pair)
                count["different"] += abs(wrong[pair[0]] - wrong[pair[1]]) >= LEAST_DIFFERENCE
                if found.better:
                    own, other = wrong[found.better], wrong[found.other(found.better)]
                    count[
                        "true" if own < other else "reversed" if own > other else "other" if own else "style"
                    ] += 1
        for baseline, run in permutations(sorted(wrong), 2):
            if not wrong[baseline]:
                kinds = ["faulty" if wrong[run] else "sound", *["twin"] * run.startswith(f"{baseline}-")]
                is_stopped = not study.gate(run, baseline=baseline).passed
                count.update([*kinds, *(f"{kind} stopped" for kind in kinds if is_stopped)])
    return count


def pooled(copies):
    """Return the runs that every study has, with each question so many times under other names."""
    studies = {path.stem: read_rows(path) for path in OUR_STUDIES}
    runs = set.intersection(*({row["system"] for row in rows} for rows in studies.values()))
    return [
        row
        | {
            "id": f"{name}-{row['id']}-{copy}",
            "question": row["question"] + f" [{ascii_lowercase[copy]}]" * bool(copy),
        }
        for name, rows in studies.items()
        for row in rows
        if row["system"] in runs
        for copy in range(copies)
    ]


def as_one_question():
    """Within it, the verifier gives a copy the verdicts of its original. So no error averages out."""
    key = CachingVerifier._key
    return patch.object(CachingVerifier, "_key", lambda self, request: key(self, _original(request)))


def _original(texts):
    if isinstance(texts, ClaimRequest):
        return ClaimRequest(*map(_original, texts))
    return tuple(map(_original, texts)) if isinstance(texts, tuple) else texts and COPY.sub("", texts)


def known_verdicts():
    columns = {}
    for judge in PROFILES:
        columns[f"`{judge}`"] = total = Counter()
        for path in OUR_STUDIES:
            with without(path.stem, judge):
                total += counts(read_rows(path), judge)
    columns["`local`, pooled"] = counts(pooled(1), "local")
    with as_one_question():
        columns["…and ten times the size"] = counts(pooled(10), "local")
    yield "", *columns
    for title, part, whole in (
        ("True differences found", "true", "different"),
        ("Verdicts reversed", "reversed", "different"),
        ("Verdicts between runs with no fault", "style", "equal"),
        ("The gate stops faulty runs", "faulty stopped", "faulty"),
        ("…that differ only by their errors", "twin stopped", "twin"),
        ("The gate stops sound runs", "sound stopped", "sound"),
    ):
        yield title, *(f"{count[part]} of {count[whole]}" for count in columns.values())


def truthful(rows, study):
    """Return a checker who gives each answer its true label. Whether an answer states a nugget is not known."""
    by_ids = {(row["system"], row["id"]): row for row in rows}
    with study._reading() as snapshot:
        truth = {digest_of(answer.text): by_ids[ids] for ids, answer in snapshot.answers.items()}

    def ask(rubric, item):
        row = truth[digest_of(item["answer"])]
        return {"grade": 5 if row["correct"] else 3, "hallucination": int(row["hallucinated"])}.get(
            rubric.name
        )

    return ask


def confirmations():
    """Each pair starts from a study with no checked items."""
    found = {(with_keys, differ): [] for differ in (True, False) for with_keys in (True, False)}
    for path in OUR_STUDIES:
        wrong = wrong_answers(rows := read_rows(path))
        for pair in combinations(sorted(wrong), 2):
            differ = abs(wrong[pair[0]] - wrong[pair[1]]) >= LEAST_DIFFERENCE
            for with_keys in (True, False):
                study = evaluated(rows, "local", with_keys=with_keys)
                ask = Mock(side_effect=truthful(rows, study))
                winner, truth = (
                    study.confirm(pair, ask=ask).verdict.winner,
                    min(pair, key=wrong.get) if differ else None,
                )
                found[with_keys, differ].append(
                    (ask.call_count, winner == truth, winner not in (truth, None))
                )
    yield "Pairs", "Count", "True verdict", "False verdict", "Items, median", "Most"
    groups = {
        "That differ": found[True, True] + found[False, True],
        "…with keys": found[True, True],
        "…without keys": found[False, True],
        "Equally right": found[True, False] + found[False, False],
    }
    for title, pairs in groups.items():
        items, true, false = zip(*pairs, strict=True)
        yield title, len(pairs), sum(true), sum(false), f"{median(items):g}", max(items)


def whole_answers():
    rows = read_rows(GOLD.parent / "whole-answers/ragchecker.jsonl.gz")
    table = [
        {"system": run, "id": row["topic"], "question": row["question"], "answer": row[run]}
        | {"ground_truth": row["reference"]}
        for row in rows
        for run in ("first", "second")
    ]
    gaps = {"RAGChecker, on Llama-3-70B": [row["ragchecker"] for row in rows]}
    for judge in PROFILES:
        study = Study(scratch() / "s.db")
        study.add(answers=table)
        with remembered_verdicts():
            study.judge("key_claims", judge)
        board = study.score(per_topic=True)
        for title, measure in (
            (f"`{board.measures[0]}`, by `{judge}`", board.measures[0]),
            ("`Length`", "Length"),
        ):
            gaps[title] = [
                np.subtract(*(board.score(run, measure, row["topic"]).value for run in ("second", "first")))
                for row in rows
            ]
    votes = np.array([row["votes"]["overall"] for row in rows])
    yield "", "With the mean vote", "With each vote"
    for title, found in sorted(gaps.items()):
        figures = spearmanr(found, votes.mean(1))[0], spearmanr(np.repeat(found, 2), votes.ravel())[0]
        yield title, *(f"{figure:.2f}" for figure in figures)
