"""`assay diff` against `assay score`, on 2 runs and 5,000 topics. Labels are random, so most topics change."""

from statistics import median

from bench.many_topics import make_study
from bench.measuring import assay, scratch

ROUNDS = 3


def rows():
    yield "Study", "`diff`", "Times `score`", "Times `score` on that one measure"
    for kind, measure in (("graded", "Correct"), ("cited", "V_strict")):
        study = make_study(scratch(), kind, 5000)
        commands = (["diff", study, "a", "b"], ["score", study], ["score", study, "-m", measure])
        rounds = [[assay(*command)[0] for command in commands] for _ in range(ROUNDS)]
        diff, *scores = map(median, zip(*rounds, strict=True))
        yield kind.capitalize(), f"{diff:.1f} s", *(f"{diff / seconds:.1f}" for seconds in scores)
