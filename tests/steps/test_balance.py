"""How many more questions each value of a facet needs."""

from hypothesis import given
from hypothesis import strategies as st

from assay import Study
from assay.records import Targets, Topic
from assay.steps.benchmark.balance import balance


def needed(counts, weights, size, unset=0):
    values = [str(at) for at, count in enumerate(counts) for _ in range(count)]
    topics = [Topic("", "Why?", facets={"Level": value}) for value in values] + [Topic("", "Why?")] * unset
    shares = {str(at): weight / sum(weights) for at, weight in enumerate(weights)}
    return [share.needed or 0 for share in balance(topics, Targets({"Level": shares}, size))][: len(weights)]


def test_thirds_and_sixths_add_up_to_the_size():
    assert needed([], [1, 1, 1], 100) == [34, 33, 33]
    assert needed([], [1] * 6, 100) == [17, 17, 17, 17, 16, 16]
    assert needed([10, 0], [1, 1], 100, unset=20) == [30, 40]
    assert needed([60, 0], [1, 1], 100) == [0, 60]


@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(0, 9)), min_size=1, max_size=7).filter(
        lambda values: any(weight for _, weight in values)
    ),
    st.integers(0, 200),
    st.integers(0, 5),
)
def test_the_size_is_met_exactly_unless_the_shares_need_more(values, size, unset):
    counts, weights = zip(*values, strict=True)
    more, least = (needed(counts, weights, asked, unset) for asked in (size, 0))
    assert sum(more) == max(size - sum(counts) - unset, sum(least))
    assert all(count == 0 if weight == 0 else count >= 0 for count, weight in zip(more, weights, strict=True))


def test_the_audit_names_a_facet_with_many_values_and_counts_it_once_it_has_targets():
    study = Study("s.db")
    study.add(topics=[{"id": n, "question": f"What is {n} + 1?", "Book": f"B{n}"} for n in range(21)])
    assert "over 20 values and no target: Book." in study.audit().notes[-1]
    study.add(targets={"book": {"b0": 1, "b1": 1}})
    assert [(share.questions, share.needed) for share in study.audit().balance[:2]] == [(1, 0), (1, 0)]
