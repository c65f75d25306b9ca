from tests.studies import ANSWERS, answer, small_study, value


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
