"""Writing questions, deciding on them, and taking that back."""

from contextlib import closing
from pathlib import Path

import pytest

from assay import AssayError, Study
from assay.data.formats.column_names import ANSWER_COLUMNS, TOPIC_COLUMNS
from assay.data.store.questions import Revision, add_revision
from assay.data.store.tables import TOPICS
from assay.records import Topic
from tests.studies import rows

SPIDER = {"id": "1", "question": "How many legs has a spider?", "key": "8", "Level": "Easy"}
ANT = Topic("", "What does the ant eat?", ("Sugar",))


@pytest.fixture
def study():
    study = Study("q.db")
    study.add(topics=[SPIDER])
    return study


@pytest.fixture
def desk(study):
    with closing(study.desk()) as desk:
        yield desk


def keys(study):
    return {topic["id"]: topic["references"][0] for topic in rows(study.export("topics"))}


def waiting(desk):
    return [(q["waiting"], q["references"][0]) for q in desk.questions()["questions"] if q["waiting"]]


def test_an_empty_study_keeps_its_domain_and_targets_for_the_first_question(assay):
    assert "--new" in assay("serve", "new.db", status=2).err
    assert "Created" in assay("add", "new.db").out
    assay("add", "new.db", "--domain", "zoology")
    study = Study("new.db")
    study.add(targets={"Level": {"Easy": 1}})
    with closing(study.desk()) as desk:
        desk.write_question("ann", Topic("", ANT.question, ANT.references, {"level": "easy"}))
    study.review_questions(approve="all")
    [topic] = rows(study.export("topics"))
    assert (topic["domain"], topic["facets"]) == ("zoology", {"Level": "Easy"})


def test_nobody_approves_their_own_question(desk):
    with pytest.raises(AssayError, match="second expert"):
        desk.decide_question("ann", desk.write_question("ann", ANT), 1, approve=True)


def test_turning_down_a_revision_uncovers_the_wording_under_it(desk):
    id = desk.write_question("ann", ANT)
    for version, (name, key) in enumerate([("bob", "Honey"), ("bob", "Jam"), ("cy", "Leaves")], 1):
        desk.write_question(name, Topic(id, ANT.question, (key,)), version)
    for _ in range(2):  # as after a lost reply
        desk.decide_question("ann", id, 4, approve=False)
    assert waiting(desk) == [("bob", "Jam")]
    for _ in range(2):
        desk.take_back_decisions("ann", {id: 6})
    assert (waiting(desk), desk.questions()["decisions"]) == ([("cy", "Leaves")], [])
    desk.decide_question("cy", id, 7, approve=False)
    desk.decide_question("bob", id, 9, approve=False)
    assert waiting(desk) == [("ann", "Sugar")]
    desk.decide_question("bob", id, 11, approve=False)
    assert waiting(desk) == []
    assert desk.write_question("ann", Topic(id, ANT.question, ("Sweet things",)), 12) == id
    assert waiting(desk) == [("ann", "Sweet things")]


def test_a_rejected_revision_stays_in_view_and_the_reviewer_sees_what_it_covered(desk):
    id = desk.write_question("ann", ANT)
    desk.write_question("bob", Topic(id, ANT.question, ("Honey",)), 1)
    assert desk.questions()["questions"][1]["to_know"] == [
        "Before, as ann wrote it. The reference answer was: Sugar"
    ]
    desk.decide_question("cy", id, 2, approve=False, reason="Not all ants")
    assert [desk.approve_questions("cy", {id: 4}) for _ in range(2)] == [[id], [id]]
    assert [(d["writer"], d["reason"], d["is_last"]) for d in desk.questions()["decisions"]] == [
        ("bob", "Not all ants", False),
        ("ann", "", True),
    ]


def test_taking_back_an_approval_restores_the_old_key_and_spares_answers(study, desk):
    desk.write_question("ann", Topic("1", SPIDER["question"], ("Six",)))
    desk.write_question("ann", ANT)
    study.review_questions(approve="all", by="bob")
    study.add(answers=[{"id": "2", "answer": "Sugar."}])
    with pytest.raises(AssayError, match="Only bob or the lead"):
        desk.take_back_decisions("ann", {"1": 2})
    with pytest.raises(AssayError, match="2 has answers"):
        desk.take_back_decisions("bob", {"1": 2, "2": 2})
    assert keys(study) == {"1": "Six", "2": "Sugar"}
    desk.invite_lead("dee")
    desk.take_back_decisions("dee", {"1": 2})
    assert (keys(study)["1"], waiting(desk)) == ("8", [("ann", "Six")])


def test_a_sheet_tells_of_the_old_key_and_overwrites_no_import(study, desk):
    desk.write_question("ann", Topic("1", SPIDER["question"], ("Eight",), {"Level": "Easy"}))
    desk.write_question("ann", ANT)
    study.review_questions(output="sheet.jsonl")
    sheet = rows(Path("sheet.jsonl").read_text())
    assert [row["to_know"] for row in sheet] == ["The reference answer was: 8", ""]
    study.add(topics=[{"id": "2", "question": "Can a moth swim?", "key": "No"}])
    Path("sheet.jsonl").write_text(
        Path("sheet.jsonl").read_text().replace('"decision": ""', '"decision": "ok"')
    )
    assert [study.review_questions("sheet.jsonl").approved for _ in range(2)] == [["1", "3"], []]
    assert keys(study) == {"1": "Eight", "2": "No", "3": "Sugar"}


def test_a_draft_of_format_1_shows_its_passage_and_overwrites_no_import(study, desk):
    study.add(passages=[{"id": "p", "text": "Ants eat sugar."}])
    with study._open() as db:
        draft = Topic("1", ANT.question, ANT.references, origin="drafted by openai:m from passage p")
        add_revision(db, Revision(draft, "drafted", "openai:m"))
    assert desk.questions()["questions"][0]["passages"] == ["Ants eat sugar."]
    assert desk.decide_question("ann", "1", 1, approve=True) == "2"
    assert keys(study) == {"1": "8", "2": "Sugar"}


def test_a_new_question_takes_no_removed_ones_id(study, desk):
    study.add(topics=[{"id": "2", "question": "Can a moth swim?", "key": "No"}])
    study.remove(topics="2")
    assert desk.write_question("ann", ANT) == "3"


def test_a_facet_in_another_letter_case_is_the_same_facet(study, desk):
    desk.set_targets({"LEVEL": {"easy": 1, "hard": 1}})
    with study._open() as db:  # as earlier versions stored it
        TOPICS.put(db, [Topic("9", "Can a moth swim?", ("No",), {"level": "EASY"})])
    desk.write_question("ann", Topic("", ANT.question, ANT.references, {"level": "Hard"}))
    assert [(r["facet"], r["questions"], r["waiting"]) for r in desk.questions()["balance"]] == [
        ("Level", 2, 0),
        ("Level", 0, 1),
    ]
    with pytest.raises(AssayError, match="`easy` twice"):
        desk.set_targets({"Level": {"Easy": 1, "easy": 1}})


def test_a_facet_of_any_name_comes_back_from_the_export(study, desk):
    meaningful = {
        name for meanings in (TOPIC_COLUMNS, ANSWER_COLUMNS) for names in meanings.values() for name in names
    }
    names = [
        *meaningful,
        "domain",
        "Origin",
        "draft",
        "decision",
        "metadata.x",
        "inputs",
        "input size",
        "=1+1",
    ]
    desk.write_question("ann", Topic("", ANT.question, ANT.references, dict.fromkeys(sorted(names), "short")))
    study.review_questions(approve="all")
    study.add(domain="zoology")
    study.export("benchmark", "benchmark.csv")
    again = Study("again.db")
    again.add(topics="benchmark.csv")
    assert rows(again.export("topics")) == rows(study.export("topics"))
