from tests.studies import value


def test_an_answer_is_ranked_among_the_pool(small):
    small.judge(["relevance", "as_passage"])
    assert value(small, "good", "AsPassage", "u") >= 2
    assert value(small, "good", "AsPassageRank", "u") <= 2
    assert value(small, "poor", "AsPassageRank", "t") == 3
