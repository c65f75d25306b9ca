"""The cells of the grid in which each claim of certainty is tried."""

from itertools import product

from bench import claims, history_claims, judge_claims, look_claims

TOPICS = (5, 10, 20, 50, 500)
SHAPES = ("binary", "tied", "skewed", "smooth")
RATES = (0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99)


def crossed(**choices):
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


FIELDS = (
    "11 close variants and a rival, all equal",
    "2 close runs that differ, and 3 weak ones",
    "2 levels of 5 runs",
)
GAPS = ("unanswered", "unjudged")
CELLS = {
    claims.intervals: crossed(shape=SHAPES, topics=TOPICS, rate=RATES, missing=["", "unanswered"]),
    claims.pairs: crossed(
        shape=SHAPES,
        topics=TOPICS,
        rate=[0.01, 0.05, 0.5, 0.99],
        closeness=[0.3, 0.9],
        differ=[False, True],
        missing=[""],
    )
    + crossed(shape=SHAPES, topics=TOPICS, rate=[0.8], closeness=[0.9], differ=[False, True], missing=GAPS),
    claims.fields: crossed(field=FIELDS, shape=SHAPES[:3], topics=TOPICS, rate=[0.05, 0.5], missing=[""])
    + crossed(field=FIELDS, shape=["smooth"], topics=TOPICS, rate=[0.8], missing=GAPS),
    claims.corrected: crossed(
        judge=["fair", "biased", "blind"], topics=TOPICS, items=[1, 5], rate=[0.01, 0.05, 0.5, 0.9]
    ),
    claims.corrected_fields: crossed(
        judge=["fair", "biased", "blind"], runs=[5, 15], topics=[10, 20], rate=[0.05, 0.5]
    ),
    claims.corrected_variants: crossed(
        judge=["fair", "biased"], rounds=[1, 2], topics=[20, 50], rate=[0.05, 0.5]
    ),
    claims.learned: crossed(
        judge=["fair", "strict"], labels=["one run", "two runs", "random"], topics=[10, 50], rate=[0.1, 0.5]
    ),
    claims.ratings: crossed(
        design=["all", "sparse"], runs=[2, 6], topics=TOPICS, rate=[0.01, 0.5, 0.75], ties=[0, 0.5]
    )
    + crossed(design=["bridge"], runs=[4], topics=TOPICS, rate=[0.5, 0.99], ties=[0]),
    claims.plans: crossed(
        goal=["separate", "settle a gate"], shape=SHAPES[:3], topics=[5, 20, 50], rate=[0.05, 0.5]
    ),
    claims.width_plans: crossed(shape=SHAPES[:3], topics=[5, 20, 50], rate=[0.05, 0.5]),
    claims.rare_failures: crossed(topics=TOPICS),
    claims.conversation_turns: crossed(
        shape=SHAPES[:3],
        topics=[5, 10, 20, 50],
        rate=[0.05, 0.5],
        lengths=["equal", "unequal"],
        likeness=[0, 0.8],
    ),
    claims.unequal_sets: crossed(shape=SHAPES[:3], topics=TOPICS[:4], rate=[0.05, 0.5], differ=[False, True]),
    claims.one_sided_failures: crossed(
        shape=SHAPES[:3], topics=TOPICS, rate=[0.5, 0.8], differ=[False, True], share=[0.05, 0.3]
    ),
    claims.duplicates: crossed(
        shape=SHAPES[:3], topics=TOPICS[:4], rate=[0.05, 0.5], copies=["equal", "unequal"]
    ),
    claims.latencies: crossed(topics=[5, 10, 20, 50, 100, 500], skew=[0.3, 1]),
    judge_claims.equal_runs_at_the_gate: crossed(
        shape=SHAPES[:3], topics=TOPICS[1:], rate=[0.5, 0.8, 0.95], closeness=[0.3, 0.9]
    ),
    judge_claims.biased_judge: crossed(topics=TOPICS[1:], rate=[0.5, 0.85]),
    judge_claims.confirmed: crossed(topics=TOPICS[1:], rate=[0.6, 0.95], bias=[0, 0.2, 0.5], gap=[0, 0.35]),
    history_claims.sliding_versions: crossed(topics=[25, 50, 100], closeness=[0.3, 0.9, 1]),
    history_claims.equal_versions: crossed(
        shape=["binary", "skewed"], topics=[25, 50, 100], rate=[0.8, 0.96], closeness=[0.9], measures=[1, 2]
    ),
    history_claims.trends: crossed(
        shape=["binary", "skewed"], topics=[25, 50, 100], versions=[3, 10, 40], closeness=[0.3, 0.9]
    ),
    history_claims.overfitting: crossed(
        shape=["binary", "skewed"], topics=[25, 50, 100], closeness=[0.3, 0.9]
    ),
    look_claims.equal_runs_looked_at: crossed(case=["binary", "smooth"], topics=[20, 50])
    + crossed(case=["four runs", "a biased judge", "as the plan advises"], topics=[20]),
    look_claims.unequal_runs_looked_at: crossed(shape=["binary", "smooth"], topics=[20, 50]),
    claims.slices: crossed(shape=SHAPES[:3], topics=[5, 10, 20, 50], rate=[0.05, 0.5]),
}
