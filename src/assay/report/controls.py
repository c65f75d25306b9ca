"""What each judge catches, what moves it, and what it would cost."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from assay.judges.local.judge import LOCAL_JUDGES
from assay.records import Failure, Sentence
from assay.report.results import Result
from assay.report.tables import TextTable
from assay.scoring.stats.intervals import mean_stats
from assay.steps.controls import Control, Trial
from assay.text.edits import edits
from assay.text.formatting import interval_text, number_text
from assay.text.parsing import segments
from assay.text.redaction import redacted
from assay.wording import all_of, shortened

MISSES_SHOWN = 3  # for each judge and rubric


class Controls(Result):
    """`trials` has every changed text with its outcome, and `failed` counts the items that gave none."""

    def __init__(self, trials: Sequence[Trial], unwritten: Sequence[Failure], writer: str | None) -> None:
        self.trials, self.failed = trials, len(unwritten) + sum(len(trial.failures) for trial in trials)
        failures = {f"{t.judge}, {t.rubric}": t.failures for t in trials} | {"Paraphrases": list(unwritten)}
        self.notes = [
            "An error is caught if the item loses its best label, and counts only where the judge passed the item "
            "unchanged. A harmless change moves the judge if the item loses or gains that label. Intervals are 95%.",
            f"{writer} wrote the paraphrases. Any that changed a figure, a name or an identifier are left out."
            if writer
            else "There are no paraphrases, as those need a chat judge. Add `--judge openai:MODEL`.",
        ]
        if local := list(dict.fromkeys(t.judge for t in trials if t.judge.partition("+")[0] in LOCAL_JUDGES)):
            self.notes.append(
                f"The local judge was trained on such swaps and denials, so the figures for {all_of(local)} are "
                "flattering. Expect it to catch fewer of your systems' own errors."
            )
        self.notes += [
            f"{who}: {len(failed):,} failed, and so went uncounted. The first: {redacted(failed[0].message)}"
            for who, failed in failures.items()
            if failed
        ]
        if self.failed:
            self.notes.append("Nothing is stored, so another run starts from the beginning.")

    def rows(self) -> list[dict[str, Any]]:
        return [row for trial in self.trials for row in _rows(trial)]

    def tables(self) -> list[TextTable]:
        caught = self._shares("Planted errors caught", of_errors=True)
        moved = self._shares("Harmless changes that moved the judge", of_errors=False)
        return [table for table in (caught, moved, self._misses(), self._costs()) if table.rows]

    def _shares(self, title: str, *, of_errors: bool) -> TextTable:
        cells: dict[tuple[str, str], list[str]] = {}
        for row in (row for row in self.rows() if row["is_error"] == of_errors):
            share = f"{number_text(row['share'], 2)}{interval_text(row['low'], row['high'])}"
            cell = f"{row['moved']} of {row['count']}: {share}" if row["count"] else "–"
            cells.setdefault((row["rubric"], row["change"]), []).append(cell)
        header = ["Rubric", "Change", *dict.fromkeys(trial.judge for trial in self.trials)]
        return TextTable(header, [[*names, *shares] for names, shares in cells.items()], title=title)

    def _misses(self) -> TextTable:
        rows = [
            [trial.judge, trial.rubric, miss.item.key.run, shortened(miss.item.key.topic, 20), _edit(miss)]
            for trial in self.trials
            for miss in [one for one, moved in trial.moved if one.is_error and moved is False][:MISSES_SHOWN]
        ]
        return TextTable(["Judge", "Rubric", "Run", "Topic", "Error"], rows, title="Some missed errors")

    def _costs(self) -> TextTable:
        rows, notes = [], ["Seconds go by the pace of the sample, and so are rough."]
        for trial in self.trials:
            counts = f"{trial.passed} of {trial.judged}", f"{trial.whole_study.items:,}"
            price = number_text(_tokens(trial) or None, 0), number_text(trial.whole_study.cost, 4)
            rows.append([trial.judge, trial.rubric, *counts, number_text(trial.seconds, 1), *price])
        if any(map(_tokens, self.trials)):
            notes.append(
                "Tokens leave out reasoning. All models are priced by --input-price and --output-price."
            )
        header = ["Judge", "Rubric", "Passed unchanged", "Items in study", "Seconds", "Tokens", "Cost"]
        return TextTable(header, rows, [*notes, *self.notes], "What judging the whole study would take")


def _rows(trial: Trial) -> Iterator[dict[str, Any]]:
    ordered = sorted(trial.moved, key=lambda pair: (not pair[0].is_error, pair[0].change))
    for (change, is_error), pairs in groupby(ordered, lambda pair: (pair[0].change, pair[0].is_error)):
        counting = [(control.item.key.topic, moved) for control, moved in pairs if moved is not None]
        moves, (low, high) = [moved for _, moved in counting], _interval(counting)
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


def _interval(outcomes: Sequence[tuple[str, bool]]) -> tuple[float | None, float | None]:
    """Return the interval of a share. Items of one topic are alike, and so count as a cluster."""
    topics, clusters = np.unique([topic for topic, _ in outcomes], return_inverse=True)
    if len(topics) < 2:
        return None, None
    [low], [high] = mean_stats(
        np.array([[float(moved) for _, moved in outcomes]]), (0, 1), clusters
    ).interval()
    return float(low), float(high)


def _tokens(trial: Trial) -> int:
    return trial.whole_study.prompt_tokens + trial.whole_study.reply_tokens


def _edit(control: Control) -> str:
    """Return the first edit, with a few words on either side."""
    texts = control.original, control.changed
    old, new = ([Sentence(part.text) for part in segments(text)] for text in texts)
    edit = redacted(next(iter(edits(old, new)), f"[-{control.original}-] {{+{control.changed}+}}"))
    return shortened(re.sub(r"\A(?:(?!\[-|\{\+).)+? (?=.{20,35}(?:\[-|\{\+))", "…", edit), 100)
