"""Rebuild the tables of docs/figures.md.

    python -m bench.figures [TABLE]...

With no names it rebuilds all, which takes about six hours on two cores. Each table runs in a process of its own, and is
written as soon as it is done. Run nothing else meanwhile, as some of them are timed.
"""

import argparse
import logging
import subprocess
import sys
from pkgutil import resolve_name

from bench import certainty
from bench.claim_cells import CELLS
from fit.sets import ROOT

PAGE = ROOT / "docs/figures.md"

# By the name that marks its place on the page, the function that gives each table's rows, header first.
TABLES = {
    "known_truth": "judges:known_truth",
    "agreement": "judges:agreement",
    "cases": "judges:cases",
    "ablation": "ablation:rows",
    "tricks": "tricks:rows",
    "fluency": "fluency:rows",
    "speed": "speed:whole_commands",
    "beside_transformers": "speed:beside_transformers",
    "known_verdicts": "verdicts:known_verdicts",
    "confirmations": "verdicts:confirmations",
    "whole_answers": "verdicts:whole_answers",
    "whole_evaluation": "trec_rag:rows",
    "separated_pairs": "trec_rag:separated_pairs",
    "company": "drafter:company",
    "drafted_turns": "drafter:conversations",
    "drafted_studies": "drafter:studies",
    "test_set": "drafter:questions",
    "learning": "learning:agreement",
    "own_rubrics": "learning:own_rubrics",
    "learning_cost": "learning:cost",
    "corrected_intervals": "corrected_intervals:rows",
    "later_runs": "later_runs:rows",
    "label_plans": "label_plans:rows",
    "compare_speed": "compare_speed:rows",
    "nuclearqa": "nuclearqa:given_answers",
    "flan": "nuclearqa:beside_the_paper",
    "recipe": "nuclearqa:recipe",
    "chat_throughput": "chat_throughput:rows",
    "assessors": "assessors:rows",
    "cranfield": "cranfield:rows",
    "corpus": "corpus:sizes",
    "bm25s": "corpus:beside_bm25s",
    "size": "size:rows",
    "traces": "traces:rows",
    "many_topics": "many_topics:rows",
}
CLAIMS = {claim.__name__: claim for claim in CELLS}


def rebuild(name):
    logging.getLogger("assay").setLevel(logging.ERROR)
    header, *rest = (
        certainty.rows(CLAIMS[name]) if name in CLAIMS else resolve_name(f"bench.{TABLES[name]}")()
    )
    table = "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rest))
    print(f"{name}\n{table}", flush=True)
    start, end = f"<!-- {name} -->\n", "<!-- end -->"
    before, after = PAGE.read_text("utf-8").split(start)
    PAGE.write_text(before + start + table + after[after.index(end) :], "utf-8")


if __name__ == "__main__":
    every = [*TABLES, *CLAIMS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(every))
    names = parser.parse_args().tables or every
    if unknown := set(names) - set(every):
        parser.error(f"there is no table named {min(unknown)}")
    if len(names) == 1:
        rebuild(names[0])
    elif failed := [name for name in names if subprocess.call([sys.executable, "-m", "bench.figures", name])]:
        sys.exit(f"These failed: {', '.join(failed)}")
