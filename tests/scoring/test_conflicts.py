from contextlib import closing

from tests.studies import answer, small_study, value, write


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
