import pytest

from assay import AssayError, Study
from assay.records import NO_ANSWER
from rigs.chat_server import error, faithful, says
from tests.studies import NUGGETS, answer, rows, small_study, write


def many_passages(count):
    study = Study("s.db")
    study.add(
        topics=write("topics", "t\tWhy?"),
        passages=write(
            "passages", [{"id": f"p{n:02}", "text": f"Fact {n}. More."} for n in range(1, count + 1)]
        ),
        labels=write("qrels", "".join(f"t 0 p{n:02} 1\n" for n in range(1, count + 1))),
    )
    return study


def drafted(study):
    return rows(study.export("nuggets"))[0]["nuggets"]


def test_drafting_carries_the_list_and_resumes_after_a_failed_step(assay, server):
    study = many_passages(35)
    server.script = lambda asked: says("Sorry.") if "21" in asked.data["passages"] else faithful(asked)
    assay("nuggetize", "s.db", "--judge=openai:m", status=1)
    assert "Drafting failed for t: unreadable" in str(study.status())
    assert not study.status().counts["nugget"]
    server.script, server.asked = faithful, []
    assay("nuggetize", "s.db", "--judge=openai:m")
    assert [(len(a.data["nuggets"]), len(a.data["passages"])) for a in server.asked] == [(20, 10), (30, 5)]
    assert [n["importance"] for n in drafted(study)] == ["vital"] * 15 + ["okay"] * 5
    assert drafted(study)[0] == {"text": "Fact 2", "importance": "vital", "sources": ["p02"]}
    assert study.nuggetize("openai:m").kept == ["t"]


def test_drafting_takes_fewer_passages_where_the_context_is_short(server):
    too_long = error(400, code="context_length_exceeded")
    server.script = lambda asked: too_long if len(asked.data["passages"]) > 3 else faithful(asked)
    study = many_passages(10)
    study.nuggetize("openai:m")
    assert len(drafted(study)) == 10


@pytest.mark.parametrize(
    "entry", [{"sources": [3]}, {"sources": []}, {"importance": "high"}, {"text": "The fact."}]
)
def test_a_nugget_that_cannot_be_trusted_makes_no_list(server, entry):
    server.script = lambda asked: says(
        {"nuggets": [{"text": "Fact", "importance": "okay", "sources": [1]} | entry]}
    )
    assert (many_passages(2).nuggetize("openai:m").failed, len(server.asked)) == (["t"], 5)


def test_the_example_in_the_drafting_prompt_parses(server):
    server.script = lambda a: says(
        a.body["messages"][0]["content"].splitlines()[-1].replace("the fact", "Fact")
    )
    assert many_passages(1).nuggetize("openai:m").drafted == ["t"]


def test_extending_keeps_the_users_nuggets_and_adds_once(server):
    study = many_passages(2)
    own = [*NUGGETS[0]["nuggets"], {"text": "fact 1", "importance": "okay"}]
    study.add(nuggets=write("own", [{"qid": "t", "nuggets": own}]))
    assert study.nuggetize("openai:m").kept == ["t"]
    for _ in range(2):
        study.nuggetize("openai:m", extend=True)
        study.nuggetize()
        assert drafted(study) == [*own, {"text": "Fact 2", "importance": "vital", "sources": ["p02"]}]
    assert [asked.data["fixed"] for asked in server.asked] == [[nugget["text"] for nugget in own]]


def test_a_local_evaluation_keeps_a_chat_models_nuggets(server):
    study = many_passages(2)
    study.add(answers=write("answers", [answer("r", "t", ("Fact 2.", "p02"))]))
    study.nuggetize("openai:m")
    study.evaluate("local:fast")
    assert "1 drafted by openai:m" in str(study.status())


@pytest.mark.parametrize(("label", "expected"), [(1, [NO_ANSWER]), (3, [])])
def test_an_empty_list_is_no_answer_unless_a_passage_is_labelled_as_one(server, label, expected):
    study = small_study(answers=[answer("r", "u", ("Bees make honey.", "bee"))], nuggets=None)
    study.add(labels=write("qrels", f"u 0 bee {label}\n"), by="lead")
    server.script = lambda asked: says({"nuggets": []})
    study.nuggetize("openai:m", by="lead")
    assert [nugget["text"] for nugget in rows(study.export("nuggets"))[0]["nuggets"]] == expected


def test_a_longer_list_can_be_asked_for_and_a_later_evaluation_keeps_it(server):
    study = many_passages(65)
    study.nuggetize("openai:m", most=50)
    assert len(drafted(study)) == 50
    assert "keep at most 60" in server.asked[0].prompt
    assert study.nuggetize("openai:m").kept == ["t"]
    study.nuggetize("openai:m", most=62, extend=True)
    assert len(drafted(study)) == 62
    with pytest.raises(AssayError, match="needs `judge="):
        study.nuggetize(most=50)
