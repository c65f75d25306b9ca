"""Rebuild the docs' tables of the local judge: agreement with people, tricks, and speed.

    python -m bench.judges [--only agreement|tricks|speed]... [--write]

Agreement is cross-validated by topic, and takes about an hour until the models' outputs are cached.
"""

import argparse
import gzip
import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
GOLD = ROOT.parent / "shared/data/gold"


def gold(name):
    return list(map(json.loads, gzip.decompress((GOLD / f"{name}.jsonl.gz").read_bytes()).splitlines()))


def agreement():
    from fit.fit_local_judge import RUBRICS, cross_validated
    from fit.gold import CachedEntailment

    names = ("kappa2", "auc", "exact", "kappa", "tau_topic", "ece")
    yield "Set", "Items", "Judge", *(f"`{name}`" for name in names)
    for rubric in RUBRICS:
        for name, judge, count, figures in sorted(cross_validated(GOLD, rubric, CachedEntailment()).figures):
            yield (
                f"`{rubric}/{name}`",
                f"{count:,}",
                f"`{judge}`",
                *(f"{figures[n]:.3f}" if n in figures else "" for n in names),
            )


def tricks():
    from bench.tricks import rows

    return rows(gold)


def speed():
    from bench.speed import rows

    return rows(gold)


def markdown(rows):
    header, *rest = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rest))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (agreement, tricks, speed)}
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
