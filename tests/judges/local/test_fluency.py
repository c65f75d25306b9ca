from tests.studies import PROSE, judged


def test_fluency_falls_with_damage():
    scrambled = " ".join(PROSE.split()[::-1])
    copies = [PROSE, PROSE[:150], PROSE + " It takes trains, cars and bicycles." * 4, scrambled, "In 1932"]
    whole, cut, looped, backward, short = (
        v.value for v in judged("fluency", *({"answer": text} for text in copies))
    )
    assert (whole >= 4, cut, looped, backward, short) == (True, 3, 2, 1, 5)
