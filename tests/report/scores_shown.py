"""Read every score that a report shows, and hold it against what `assay score --per-topic` prints."""

import re
from pathlib import Path

READ = Path(__file__).with_suffix(".js").read_text("utf-8")


def printed_scores(text):
    """Return the command's cells by run, topic and measure. A facet's topic reads `kind=plain`."""
    scores = {}
    for header, rule, *lines in (block.splitlines() for block in text.split("\n\n") if "\n-" in block):
        spans = [slice(*dashes.span()) for dashes in re.finditer("-+", rule)]
        names = [header[span].strip() for span in spans]
        for line in lines:
            row = dict(zip(names, (line[span].strip() for span in spans), strict=True))
            topic = row.get("Topic") or f"{names[0]}={row[names[0]]}"
            scores |= {
                (row["Run"], topic, name): re.sub(r" \d+/\d+$", "", cell) for name, cell in row.items()
            }
    return scores


def compare_scores(page, command):
    """Return all the scores on the page, and those that differ. `command` runs `assay score` with more options."""
    measures = page.evaluate("Object.keys(data.measures)")
    facets = page.evaluate(
        "[...forms.heat.elements].map(field => field.name.split('facet.')[1]).filter(Boolean)"
    )
    options = [*(f"--measure={name}" for name in measures), *(f"--facet={name}" for name in facets)]
    printed, shown, differing = printed_scores(command("--per-topic", *options)), page.evaluate(READ), []
    for place, run, topic, measure, text in shown:
        wanted = printed.get((run, topic, measure)) or "–"
        if place not in ("leaderboard", "facets"):
            wanted = wanted.partition(" [")[0]
        if text.replace("no score", "–") != wanted:
            differing.append((place, run, topic, measure, text, wanted))
    return shown, differing
