"""Hallucination, fluency, answers as passages, preference, conflicts and diagnosis. The texts are model-written."""

from contextlib import closing

import choix
import numpy as np
import pytest
from chat_server import says
from studies import ANSWERS, answer, small_study, value, write

from assay import Study
from assay.judges.local import LocalJudge
from assay.rubrics import load_rubric
from assay.scoring.stats.ratings import RIDGE, Battles, rate

SOURCES = [
    "The bridge opened in 1932. It carries eight lanes of traffic and two railway lines.",
    "Its arch is made of steel. Painting it takes about ten years.",
]
PROSE = (
    "The bridge opened in 1932, after eight years of work. It joined the two halves of the city for the first time. "
    "Ferries had carried everyone until then, and most of them soon closed. Today it takes trains, cars and bicycles."
)


def judged(rubric, *items):
    return LocalJudge().judge(
        load_rubric(rubric), [{"question": "What is known of the bridge?"} | item for item in items]
    )


def test_hallucination_tells_contradicted_from_unsupported_and_lets_courtesies_through():
    true = "Sure, here is an answer:\n\nAccording to passage 2, the arch is steel. "
    true += "The bridge opened in 1932 (Passage 1). I hope this helps!"
    wrong, invented = (
        "The bridge opened in 1957.",
        "Its architect won a Nobel Prize for chemistry after emigrating from Peru.",
    )
    own = "The arch is made of steel. The arch is not made of steel."
    answers = [
        true,
        "Unable to answer from the passages.",
        f"The arch is steel. {wrong}",
        f"The arch is steel. {invented}",
        own,
    ]
    labels = judged("hallucination", *({"answer": text, "passages": SOURCES} for text in answers))
    assert [label.value for label in labels] == [0, 0, 1, 1, 1]
    assert [label.marks for label in labels[:4]] == [
        (),
        (),
        (("contradicted", wrong),),
        (("unsupported", invented),),
    ]
    assert [kind for kind, _ in labels[4].marks].count("self-contradiction") == 2


def test_a_short_answer_is_flagged_for_its_only_claim():
    labels = {
        "Tolls were scrapped after a public vote.": 1,
        "1957": 1,
        "Copper.": 1,
        "1932": 0,
        "Steel": 0,
        "Yes.": 0,
        "Unknown": 0,
    }
    given = judged("hallucination", *({"answer": text, "passages": SOURCES} for text in labels))
    assert [label.value for label in given] == list(labels.values())


def test_eval_checks_hallucination_where_there_are_contexts_and_no_citations(assay):
    table = [
        {
            "system": run,
            "question": "When did the bridge open?",
            "answer": f"The bridge opened in {year}.",
            "contexts": SOURCES,
        }
        for run, year in (("right", 1932), ("wrong", 1957))
    ]
    assay("eval", "s.db", "--answers", write("table.jsonl", table))
    board = Study("s.db").score("Hallucination")
    assert [(score.run_id, score.value) for score in board.scores] == [("right", 0), ("wrong", 1)]


def test_a_chat_judge_marks_sentences_too(small, server):
    marks = [{"kind": "unsupported", "sentence": "Hives hum."}, {"kind": "odd", "sentence": "x"}]
    server.script = lambda asked: says(
        {"reason": "So.", "label": int("hum" in asked.data["answer"]), "marks": marks}
    )
    small.judge("hallucination", "openai:m")
    assert value(small, "poor", "Hallucination", "u") == 1
    assert ',[],["unsupported"]]' in small.report().read_text()


def test_fluency_falls_with_damage():
    scrambled = " ".join(PROSE.split()[::-1])
    copies = [PROSE, PROSE[:150], PROSE + " It takes trains, cars and bicycles." * 4, scrambled, "In 1932"]
    whole, cut, looped, backward, short = (
        v.value for v in judged("fluency", *({"answer": text} for text in copies))
    )
    assert (whole >= 4, cut, looped, backward, short) == (True, 3, 2, 1, 5)


def test_an_answer_is_ranked_among_the_pool(small):
    small.judge(["relevance", "as_passage"])
    assert value(small, "good", "AsPassage", "u") >= 2
    assert value(small, "good", "AsPassageRank", "u") <= 2
    assert value(small, "poor", "AsPassageRank", "t") == 3


def test_local_preference_has_no_position_bias_and_refuses_what_it_cannot_judge(assay, small):
    pairs = [(PROSE, "It is a bridge."), ("It is a bridge.", PROSE), (PROSE, PROSE), ("", PROSE)]
    labels = judged("preference", *({"first": first, "second": second} for first, second in pairs))
    assert [label.value for label in labels] == [2, 0, 1, 0]
    assert labels[0].probabilities == pytest.approx(labels[1].probabilities[::-1], abs=0.01)
    assert "It knows overall" in assay("judge", "s.db", "preference", "--criterion", "wit", status=2).err
    assay("judge", "s.db", "preference", "--criterion", "Coverage")


def league(runs, topics=4):
    study = Study(f"{runs}.db")
    answers = [
        {"run": f"r{r:02}", "question": f"Q{t}?", "answer": f"{r} " + "word " * (1 + (7 * r + t) % 5)}
        for r in range(runs)
        for t in range(topics)
    ]
    study.add(answers=write("league.jsonl", answers))
    return study


def by_number(asked):
    first, second = (int(asked.data[side].split()[0]) for side in ("first", "second"))
    return says({"reason": "So.", "label": 2 if first > second else 0})


def test_comparisons_grow_with_the_runs_and_favour_close_ones(server):
    server.script = by_number
    assert league(12).dry_run("preference", "openai:m")[0].items == pytest.approx(12 * 4 * 3, rel=0.2)
    counts = [league(runs).judge("preference", "openai:m")[0].judged for runs in (12, 24)]
    assert counts[1] / counts[0] == pytest.approx(2, rel=0.15)
    gaps = [
        abs(int(a.data["first"].split()[0]) - int(a.data["second"].split()[0]))
        for a in server.asked[-counts[1] :]
    ]
    assert np.mean(gaps[-80:]) < 0.7 * np.mean(gaps[:80])
    study = Study("24.db")
    board = study.score("Rating")
    assert np.corrcoef([int(run[1:]) for run in board.runs], range(24))[0, 1] < -0.9
    assert ("Unbeaten" in repr(board), "first won 50%" in repr(board), board.scores[0].high < 3000) == (
        True,
        True,
        True,
    )
    assert study.judge("preference", "openai:m")[0].judged == 0
    assert study.judge("preference", "openai:m", criterion="wit")[0].judged == counts[1]


def test_a_judge_that_always_takes_the_first_gives_ties_and_is_reported(server):
    server.script = lambda asked: says({"reason": "So.", "label": 2})
    study = league(3)
    study.judge("preference", "openai:m")
    assert {row["share"] for row in study.wins().rows()} == {0.5}
    assert "first won 100% of the time, and swapping the two changed 100%" in repr(study.wins()).replace(
        "\n ", ""
    )
    assert not study.compare("Rating").separated


def test_runs_that_never_meet_the_rest_are_not_rated(server):
    server.script = by_number
    study = league(3)
    study.add(
        answers=write("far.jsonl", [{"run": run, "question": "Far?", "answer": "1 a"} for run in ("x", "y")])
    )
    study.judge("preference", "openai:m")
    board = study.score("Rating")
    assert (board.score("x", "Rating").value, "do not connect" in repr(board)) == (None, True)


def battles(rng, strength, topics, each=20, edge_effect=0.0):
    count, runs = topics * each, len(strength)
    first = rng.integers(runs, size=count)
    second, topic = (first + rng.integers(1, runs, count)) % runs, np.repeat(np.arange(topics), each)
    edge = (first - second) / 3 + rng.normal(size=count)
    wins = rng.random(count) < 1 / (1 + np.exp(strength[second] - strength[first] - edge_effect * edge))
    return Battles(topic, first, second, wins.astype(float), np.ones(count), edge * bool(edge_effect))


def test_ratings_are_choixs_where_there_are_no_ties():
    played = battles(np.random.default_rng(0), np.linspace(-1, 1, 6), 10)
    results = [
        (a, b) if won else (b, a) for a, b, won in zip(played.first, played.second, played.score, strict=True)
    ]
    rated = rate(played, 6, 10)
    assert rated.strength == pytest.approx(choix.opt_pairwise(6, results, alpha=RIDGE), abs=1e-4)
    assert rated.by_topic.mean(1) == pytest.approx(rated.strength)
    assert rated.shares.sum(1) == pytest.approx(rated.strength)


def test_ratings_recover_an_order_with_intervals_that_cover():
    rng, truth = np.random.default_rng(0), np.linspace(-1.5, 1.5, 5)
    fits = [rate(battles(rng, truth, 25), 5, 25) for _ in range(60)]
    assert np.mean([(np.diff(fit.strength) > 0).all() for fit in fits]) > 0.9
    errors = [np.abs(fit.strength - truth) / np.sqrt(np.diag(fit.covariance)) for fit in fits]
    assert 0.92 <= np.mean(np.less(errors, 1.96)) <= 0.98


def test_length_control_takes_out_what_length_alone_earns():
    played = battles(np.random.default_rng(0), np.zeros(5), 100, edge_effect=1)
    assert (
        np.ptp(rate(played, 5, 100).strength)
        < 0.4
        < 0.8
        < np.ptp(rate(played._replace(edge=0 * played.edge), 5, 100).strength)
    )


def test_conflicts_are_found_and_the_older_side_is_marked():
    passages = [
        {
            "id": "old",
            "text": "A honey bee colony holds about 20,000 workers in summer.",
            "date": "1990-05-01",
        },
        {"id": "new", "text": "A honey bee colony holds about 60,000 workers in summer.", "year": 2024},
        {
            "id": "wasp",
            "text": "Wasps build paper nests from chewed wood.",
            "url": "https://www.gossip.example/wasps",
        },
    ]
    study = small_study(
        answers=[answer("a", "u", ("Many.", "old"), ("Wasps.", "wasp")), answer("b", "u", ("More.", "new"))]
    )
    study.add(
        passages=write("more.jsonl", passages), unreliable=write("bad.txt", "gossip.example  # a site\n")
    )
    study.judge("conflict")
    shares = {
        run: [value(study, run, name, "u") for name in ("Disputed", "Stale", "Unreliable")] for run in "ab"
    }
    assert shares == {"a": [0.5, 0.5, 0.5], "b": [1, 0, 0]}
    assert "possibly stale" in study.report().read_text()
    with closing(study.desk()) as desk:
        assert "may be stale" in desk.nuggets("u")["conflicts"]["old"][0]


def test_a_missed_nugget_is_put_down_to_retrieval_or_to_generation(judge):
    missing = [
        answer(run, "u", ("Bees make honey.", passage))
        for run, passage in (("had", "bee"), ("lacked", "car"), ("unseen", "lost"))
    ]
    study = small_study(answers=[*ANSWERS, *missing])
    study.judge(["assignment", "presence"])
    kinds = ("V_strict", "GenerationFault", "RetrievalFault", "UnknownFault")
    assert {
        run: [value(study, run, kind, "u") for kind in kinds] for run in ("good", "had", "lacked", "unseen")
    } == {
        "good": [1, 0, 0, 0],
        "had": [0.5, 0.5, 0, 0],
        "lacked": [0.5, 0, 0.5, 0],
        "unseen": [0.5, 0, 0, 0.5],
    }
