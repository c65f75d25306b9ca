from contextlib import closing
from itertools import permutations

import pytest

from assay.data.store.database import Database
from assay.data.store.labels import add_outcomes, use_source
from assay.records import ItemId, JudgeVersion, Label
from tests.studies import qrels, ranked, value


def counted_grades(study):
    return [int(line.split()[-1]) for line in study.export("qrels").splitlines()]


def test_one_qrel_does_not_displace_a_models_set_where_passages_have_no_text():
    study = ranked(5)
    study.add(labels=qrels([1] * 5), by="umbrela", model=True)
    study.add(labels=qrels([0]), by="ann")
    assert study.score("P@5").sources == {"relevance": "umbrela"}
    assert (value(study, "r", "P@5"), value(study, "r", "P@5", override=True)) == (1, 0.8)
    assert "Not used: 1 relevance label by people" in repr(study.score("P@5"))
    study.add(labels=qrels([0] * 5), by="ann")
    assert study.score("P@5").sources == {"relevance": "ann"}


@pytest.mark.parametrize(
    ("grades", "median"),
    [
        *((order, 3) for order in sorted(set(permutations([3, 3, 0])))),
        ((0, 2, 3), 2),
        ((3, 1), 1),
        ((1, 3), 1),
    ],
)
def test_the_median_counts_in_any_order_and_disputes_are_told(grades, median):
    study = ranked(2)
    for name, grade in zip("abc", grades, strict=False):
        study.add(labels=qrels([grade, 1]), by=name)
    assert counted_grades(study) == [median, 1]
    for result in (study.score("P@2"), study.status()):
        assert "In dispute among the assessors: 1 relevance item." in repr(result)


def test_each_assessor_has_one_voice_and_a_ruling_outranks_them():
    study = ranked(1)
    for name, grade in [("a", 0), ("a", 1), ("a", 3), ("b", 3), ("c", 0), ("d", -1)]:
        study.add(labels=qrels([grade]), by=name)
    assert counted_grades(study) == [3]
    with closing(Database(study.path)) as db:
        lead = use_source(db, JudgeVersion("lead", "relevance", False))
        add_outcomes(db, lead, [(ItemId("t", passage="p0"), ".", Label(2))], is_ruling=True)
    study.add(labels=qrels([0]), by="e")
    assert (counted_grades(study), "In dispute" in repr(study.score("P@1"))) == ([2], False)


def test_labels_with_no_name_that_replace_others_are_warned_of(assay):
    ranked(1).add(labels=qrels([3]))
    assert "--by NAME" in assay("add", "s.db", "--labels", qrels([0])).err
