"""Topics that have a history."""

import gzip
from pathlib import Path

import pytest

from assay import AssayError, Rubric, Study, label
from rigs.chat_server import says
from tests.studies import rows

HISTORY = [
    {"role": "user", "content": "Tell me of the ferry."},
    {"role": "assistant", "content": "It is blue."},
]
LINES = ["User: Tell me of the ferry.", "Assistant: It is blue."]
ASKED = {"role": "user", "content": "What does it cost?"}


def added(table, **options):
    (study := Study("s.db")).add(answers=table, **options)
    return study


def turns(run, replies, conversation="c"):
    questions = ["Tell me of the ferry.", "What does it cost?", "And for a dog?"]
    return [
        {"run": run, "conversation_id": conversation, "turn": number, "question": question, "answer": reply}
        for number, (question, reply) in enumerate(zip(questions, replies, strict=False), 9)
    ]


@pytest.mark.parametrize(
    "row",
    [
        {"history": HISTORY},
        {"history": [*HISTORY, ASKED]},
        {"history": [*HISTORY, ASKED, {"role": "assistant", "content": "6 euros."}]},
        {"chat_history": repr([("Tell me of the ferry.", "It is blue.")])},
        {"history": [["human", "Tell me of the ferry."], ["ai", "It is blue."]]},
        {"history": [{"question": "Tell me of the ferry.", "answer": "It is blue."}]},
        {"history": "\n".join(LINES)},
        {"messages": [{"role": "system", "content": "Be brief."}, *HISTORY, ASKED]},
        {
            "question": None,
            "conversation": [*HISTORY, {"from": "human", "value": [{"text": ASKED["content"]}]}],
        },
    ],
)
def test_a_history_in_each_form(row):
    [read] = rows(added([{"question": ASKED["content"], "answer": "6 euros."} | row]).export("table"))
    assert (read["question"], read["history"]) == (ASKED["content"], HISTORY)


def test_runs_share_a_turn_and_each_is_judged_after_its_own_replies():
    study, seen = added(turns("a", ["It is blue.", "6"])[::-1] + turns("b", ["It is red.", "7"], "other")), {}
    study.judge(
        Rubric.yes_no("Is it apt?", better="higher"),
        lambda item: seen.update({item["answer"]: item.get("history")}) or 1,
    )
    assert study.status().counts["topic"] == 2
    assert seen == {
        "It is blue.": None,
        "It is red.": None,
        "6": LINES,
        "7": [LINES[0], "Assistant: It is red."],
    }


def test_a_row_with_part_of_the_history_gets_the_topics():
    study = added(turns("a", "123"))
    study.add(answers=turns("b", "123")[2:])
    assert len(rows(study.export("table", runs="b"))[0]["history"]) == 4


def test_a_conversation_goes_on_in_the_next_file_and_a_run_may_lack_a_turn():
    by_id = [{"id": row.pop("conversation_id")} | row for row in turns("a", "123")]
    study = added(by_id[:2])
    study.add(answers=turns("a", "123")[2:])
    assert [message["content"] for message in rows(study.export("table"))[2]["history"]][1::2] == ["1", "2"]
    (other := Study("other.db")).add(answers=turns("b", "123")[::2] + turns("a", "123"))
    assert [len(topic.get("history", ())) for topic in rows(other.export("topics"))] == [0, 4, 2]


def test_one_id_cannot_follow_two_histories():
    row = {"id": 1, "question": ASKED["content"], "answer": "6"}
    with pytest.raises(AssayError, match=r"follows 'Tell me of the ferry\.' elsewhere"):
        added(
            [row | {"run": "a", "history": HISTORY}, row | {"run": "b", "history": ["Tell me of the zoo."]}]
        )


def test_the_history_reaches_a_chat_judge_a_chat_system_and_a_sheet(server):
    study = added([{"messages": [*HISTORY, ASKED], "answer": "6", "key": "6"}])
    server.script = lambda asked: says({"label": 5})
    study.judge("grade", "openai:m")
    study.sample("grade", 1, output="sheet.csv")
    label("grade", [{"question": "Q?", "references": ["6"], "answer": "6", "history": HISTORY}], "openai:m")
    assert [next(iter(asked.data.items())) for asked in server.asked] == [("history", LINES)] * 2
    assert LINES[1] in Path("sheet.csv").read_text()
    study.answer("openai:m")
    assert server.asked[-1].body["messages"][:-1] == HISTORY


@pytest.mark.parametrize("has_ids", [True, False])
def test_many_turns_of_few_conversations_prove_nothing(told, has_ids):
    def table(conversations):
        for run, grade in (("a", "5"), ("b", "3")):
            for number in range(conversations):
                for turn in range(24 // conversations):
                    said = [f"Question {number}.{earlier}?" for earlier in range(turn + 1)]
                    row = {"run": run, "question": said[-1], "answer": grade, "key": "k"}
                    yield row | (
                        {"conversation_id": number, "turn": turn}
                        if has_ids
                        else {"history": [[q, "So."] for q in said[:-1]]}
                    )

    found = []
    for conversations in (3, 24):
        (study := Study(f"{conversations}.db")).add(answers=table(conversations))
        study.judge("grade")
        found.append(
            (
                study.compare().pairs[0].better,
                study.gate("b", baseline="a").verdict,
                study.score().scores[0].low > 0.8,
            )
        )
    assert found == [(None, "inconclusive", False), ("a", "worse", True)]


def test_the_local_judge_and_search_read_a_follow_up_after_its_question():
    passages = [
        {"id": "zoo", "text": "Entry to the zoo costs 20 euros."},
        {"id": "ferry", "text": "A ticket for the Marlow ferry costs 6 euros."},
    ]
    history = ["Tell me about the Marlow ferry.", "It leaves from the north pier."]
    study = Study("s.db")
    study.add(topics=[{"id": "t", "question": "What does it cost?", "history": history}], passages=passages)
    study.search("bm25")
    assert study.export("rankings").split()[2] == "ferry"
    item = {"question": "How much is it?", "passage": passages[1]["text"]}
    alone, after = label("relevance", [item, item | {"history": history}])
    assert after["probabilities"][3] > alone["probabilities"][3] * 1.3


def test_real_conversations_load(shared):
    path = shared / "data/conversations/mtrag-un.jsonl.gz"
    given, read = rows(gzip.decompress(path.read_bytes()).decode()), rows(added(path).export("table"))
    assert [len(row.get("history", ())) + 1 for row in read] == [len(row["messages"]) for row in given]
    assert sum(row.get("answerable") is False for row in read) == 40
