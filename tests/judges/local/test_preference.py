import pytest

from tests.studies import PROSE, judged


def test_local_preference_has_no_position_bias_and_refuses_what_it_cannot_judge(assay, small):
    pairs = [(PROSE, "It is a bridge."), ("It is a bridge.", PROSE), (PROSE, PROSE), ("", PROSE)]
    labels = judged("preference", *({"first": first, "second": second} for first, second in pairs))
    assert [label.value for label in labels] == [2, 0, 1, 0]
    assert labels[0].probabilities == pytest.approx(labels[1].probabilities[::-1], abs=0.01)
    assert "It knows overall" in assay("judge", "s.db", "preference", "--criterion", "wit", status=2).err
    assay("judge", "s.db", "preference", "--criterion", "Coverage")
