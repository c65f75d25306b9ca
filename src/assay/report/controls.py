"""This module reports the planted errors that each judge catches, what misleads it, and what it would cost."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from assay.judges.local.judge import LOCAL_JUDGES
from assay.records import Failure, Sentence
from assay.report.results import Result
from assay.report.tables import TableRow, TextTable
from assay.scoring.stats.intervals import mean_stats
from assay.steps.controls import Control, Trial
from assay.text.edits import edits
from assay.text.formatting import interval_text, number_text
from assay.text.parsing import segments
from assay.text.redaction import redacted
from assay.wording import all_of, argument, either, shortened

MISSES_SHOWN = 3  # for each judge and rubric


class Controls(Result):
    """`trials` has every changed text with its outcome, and `failed` counts the items that gave no outcome."""

    def __init__(self, trials: Sequence[Trial], unwritten: Sequence[Failure], writer: str | None) -> None:
        self.trials, self.failed = trials, len(unwritten) + sum(len(trial.failures) for trial in trials)
        self.notes = list(self._notes(unwritten, writer))

    def rows(self) -> list[dict[str, Any]]:
        return [row for trial in self.trials for row in _rows(trial)]

    def tables(self) -> list[TextTable]:
        shares: dict[bool, dict[tuple[str, str], list[str]]] = {True: {}, False: {}}  # by `is_error`
        for row in self.rows():
            share = number_text(row["share"], 2) + interval_text(row["low"], row["high"])
            cell = f"{row['moved']} of {row['count']}: {share}" if row["count"] else "–"
            shares[row["is_error"]].setdefault((row["rubric"], row["change"]), []).append(cell)
        caught, moved = ([[*names, *cells] for names, cells in table.items()] for table in shares.values())
        misses, costs = [], list[TableRow]()
        for trial in self.trials:
            who, whole = (trial.judge, trial.rubric), trial.whole_study
            missed = [one for one, has_moved in trial.moved if one.is_error and has_moved is False]
            for one in missed[:MISSES_SHOWN]:
                misses.append([*who, one.item.key.run, shortened(one.item.key.topic, 20), _edit(one)])
            price = map(number_text, (trial.seconds, _tokens(trial) or None, whole.cost), (1, 0, 4))
            costs.append([*who, f"{trial.passed} of {trial.judged}", whole.items, *price])
        by_judge = ["Rubric", "Change", *dict.fromkeys(trial.judge for trial in self.trials)]
        header = ["Judge", "Rubric", "Passed unchanged", "Items in study", "Seconds", "Tokens", "Cost"]
        notes = ["Seconds are extrapolated from the sample, and so are rough."]
        if any(map(_tokens, self.trials)):
            prices = f"{argument('input_price')} and {argument('output_price')}"
            notes.append(f"Tokens leave out reasoning. All models are priced by {prices}.")
        tables = (
            TextTable(by_judge, caught, (), "Planted errors caught"),
            TextTable(by_judge, moved, (), "Harmless changes that moved the judge"),
            TextTable(["Judge", "Rubric", "Run", "Topic", "Error"], misses, (), "Some missed errors"),
            TextTable(header, costs, [*notes, *self.notes], "What judging the whole study would take"),
        )
        return [table for table in tables if table.rows]

    def _notes(self, unwritten: Sequence[Failure], writer: str | None) -> Iterator[str]:
        yield (
            "An error is caught if the item loses its best label, and counts only where the judge passed the item "
            "unchanged. A harmless change moves the judge if the item loses or gains that label. Intervals are 95%."
        )
        if writer:
            yield f"{writer} wrote the paraphrases. Any that changed a figure, a name or an identifier are left out."
        else:
            option = either(shell="--judge openai:MODEL", python="'openai:MODEL' to `judges`")
            yield f"There are no paraphrases, as those need a chat judge. Add {option}."
        judges = dict.fromkeys(trial.judge for trial in self.trials)
        if local := [judge for judge in judges if judge.partition("+")[0] in LOCAL_JUDGES]:
            yield (
                f"The local judge was trained on such swaps and negations, so the figures for {all_of(local)} are "
                "flattering. Expect it to catch fewer of your systems' own errors."
            )
        failures = {f"{trial.judge}, {trial.rubric}": trial.failures for trial in self.trials}
        failures["Paraphrases"] = list(unwritten)
        for who, failed in failures.items():
            if failed:
                yield f"{who}: {len(failed):,} failed, and were not counted. The first: {redacted(failed[0].message)}"
        if self.failed:
            yield "Nothing is stored, so another run starts from the beginning."


def _rows(trial: Trial) -> Iterator[dict[str, Any]]:
    ordered = sorted(trial.moved, key=lambda pair: (not pair[0].is_error, pair[0].change))
    for (change, is_error), pairs in groupby(ordered, lambda pair: (pair[0].change, pair[0].is_error)):
        counting = [(control.item.key.topic, moved) for control, moved in pairs if moved is not None]
        moves, low, high = [moved for _, moved in counting], None, None
        # Items of one topic are alike, so the interval treats each topic as a cluster.
        topics, clusters = np.unique([topic for topic, _ in counting], return_inverse=True)
        if len(topics) > 1:
            ends = mean_stats(np.array([moves], float), (0, 1), clusters).interval()
            low, high = (float(end[0]) for end in ends)
        yield (
            {"judge": trial.judge, "rubric": trial.rubric, "change": change, "is_error": is_error}
            | {"count": len(moves), "moved": sum(moves), "share": sum(moves) / len(moves) if moves else None}
            | {"low": low, "high": high, "judged": trial.judged, "passed": trial.passed}
            | {"failed": len(trial.failures), "study_items": trial.whole_study.items}
            | {
                "study_seconds": trial.seconds,
                "study_tokens": _tokens(trial),
                "study_cost": trial.whole_study.cost,
            }
        )


def _tokens(trial: Trial) -> int:
    return trial.whole_study.prompt_tokens + trial.whole_study.reply_tokens


def _edit(control: Control) -> str:
    """Return the first edit that the control made, with a few words on either side."""
    texts = control.original, control.changed
    old, new = ([Sentence(part.text) for part in segments(text)] for text in texts)
    edit = redacted(next(iter(edits(old, new)), f"[-{control.original}-] {{+{control.changed}+}}"))
    return shortened(re.sub(r"\A(?:(?!\[-|\{\+).)+? (?=.{20,35}(?:\[-|\{\+))", "…", edit), 100)
