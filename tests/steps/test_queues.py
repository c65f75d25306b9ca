"""How queues share out their work, count it, and take it back."""

from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assay import AssayError, Study
from assay.errors import Conflict
from tests.pages import finish
from tests.studies import quiz_rows, rows, value, write


@pytest.fixture
def desk(small):
    with closing(small.desk()) as desk:
        for name in ("ann", "bob", "cy"):
            desk.invite(name)
        yield desk


def tasks(screen):
    return [item["task"] for item in screen["items"] if not item["response"]]


def test_a_batch_goes_to_one_assessor_until_its_lease_expires(desk, monkeypatch):
    queue = desk.make_queue("assignment", "all")
    monkeypatch.setattr("assay.data.store.leases.LEASE_SECONDS", -1)
    first, second = tasks(desk.next("ann", queue))
    desk.save("ann", queue, first, 2)
    monkeypatch.setattr("assay.data.store.leases.LEASE_SECONDS", 60)
    assert tasks(desk.next("bob", queue)) == [second]
    assert second not in tasks(desk.next("cy", queue))
    with pytest.raises(AssayError, match="not served to you"):
        desk.save("cy", queue, second, 2)


@pytest.mark.parametrize(
    ("holder", "answers", "finished"),
    [("bob", 0, 6), ("bob", 1, 5), ("bob", 2, 4), ("dee", 1, 5), ("dee", 2, 6)],
)
def test_a_batch_is_held_only_for_somebody_at_work_on_it(desk, holder, answers, finished):
    """A batch has two items, and dee is the lead."""
    desk.invite_lead("dee")
    queue = desk.make_queue("assignment", "all")
    screen = desk.next(holder, queue)
    for _ in range(answers):
        screen = desk.save(holder, queue, screen["at"], 2)
    assert desk.next("ann", queue)["at"] not in tasks(screen)
    assert finish(desk, "ann", queue)["progress"]["labelled"] == finished


def test_people_see_each_pair_in_one_order_whatever_the_queue():
    study = Study("pairs.db")
    study.add(answers=quiz_rows("a", ["right"] * 30) + quiz_rows("b", ["wrong"] * 30))
    seen = []
    for budget in (10, 100):
        study.sample("preference", budget, output=f"{budget}.jsonl")
        seen += rows(Path(f"{budget}.jsonl").read_text())
    assert len(seen) == len({row["question"] for row in seen}) == 30
    assert 8 < sum("right" in row["first"] for row in seen) < 22
    study.add(labels=[row | {"label": 2} for row in seen[:25]], by="dee")
    with closing(study.desk()) as desk:
        desk.invite("ann")
        assert finish(desk, "ann", desk.make_queue("preference", "all"))["progress"]["items"] == 5
        assert [queue["labelled"] for queue in desk.queues()] == [10, 20, 5]
        assert desk.overview()["finished"] == ["preference"]


def test_a_closed_sample_takes_no_more_rounds_and_draws_those_it_had_when_it_is_opened(desk, small):
    queue = small.sample("assignment", 2, rounds=2, output="sheet.jsonl").queue
    desk.change_queue(queue, is_closed=True)
    small.add(labels=[row | {"label": 2} for row in rows(Path("sheet.jsonl").read_text())])
    with pytest.raises(AssayError, match="Open it first"):
        desk.change_queue(queue, more_rounds=2)
    desk.change_queue(queue, is_closed=False)
    assert [(listed["items"], listed["more_rounds"]) for listed in desk.queues()] == [(2, 0), (2, 0)]


def test_a_label_that_is_sent_twice_is_stored_once(desk, small):
    queue = desk.make_queue("assignment", "all")
    task = tasks(desk.next("ann", queue))[0]
    assert desk.save("ann", queue, task, 2) == desk.save("ann", queue, task, 2)
    with small._open() as db:
        assert db.value("SELECT count(*) FROM labels") == 1


def test_a_queue_leaves_out_what_has_changed_or_was_labelled_on_a_sheet(desk, small):
    queue = small.sample("assignment", 6, output="sheet.jsonl").queue
    sky = [line for line in Path("sheet.jsonl").read_text().splitlines() if "sky" in line]
    small.add(labels=write("done.jsonl", "\n".join(sky).replace("null", "2")))
    small.add(answers=write("new.jsonl", [{"run": "poor", "id": "u", "answer": "Something else."}]))
    screen = desk.next("ann", queue)
    assert screen["shared"]["answer"] == "Bees make honey. Bees make wax."
    for task in tasks(screen):
        screen = desk.save("ann", queue, task, 2)
    assert screen["items"] == []


def test_a_queue_of_the_least_sure_takes_what_the_model_failed_on(desk, small, judge):
    judge.fails_on = "wax"
    small.judge("assignment")
    screen = desk.next("ann", desk.make_queue("assignment", "unsure"))
    assert (screen["progress"]["total"], screen["items"][0]["fields"]) == (2, {"nugget": "Bees make wax"})


def progress(desk, queue, *names):
    found = next(listed for listed in desk.queues() if listed["id"] == queue)
    return tuple(found[name] for name in names or ("done", "total"))


def test_progress_follows_labels_from_elsewhere_and_changed_text(desk, small):
    sample, everything = (
        small.sample("assignment", 6, output="sheet.jsonl").queue,
        desk.make_queue("assignment", "all"),
    )
    sky = [row | {"label": 2} for row in rows(Path("sheet.jsonl").read_text()) if "sky" in row["question"]]
    small.add(labels=sky, by="dee")
    assert progress(desk, sample) == progress(desk, everything) == (2, 6)
    small.remove("poor")
    assert progress(desk, sample) == (2, 4)
    finish(desk, "ann", everything)
    assert progress(desk, sample) == progress(desk, everything) == (4, 4)
    small.undo()
    small.undo()
    assert progress(desk, sample) == (2, 6)
    finish(desk, "ann", everything)
    assert progress(desk, sample) == (6, 6)


def test_overlap_is_counted_apart_and_waits_for_a_second_person(desk):
    queue = desk.make_queue("assignment", "all", overlap=1)
    finish(desk, "ann", queue)
    assert progress(desk, queue, "labelled", "items", "done", "total") == (6, 6, 6, 12)
    assert [desk.queues(name)[0]["left"] for name in ("ann", "bob")] == [0, 6]
    finish(desk, "bob", queue, None)
    assert finish(desk, "cy", queue)["progress"]["done"] == 12
    desk.change_queue(queue, overlap=0)
    assert progress(desk, queue) == (6, 6)


def test_an_undo_that_is_sent_twice_or_from_a_stale_tab_takes_nothing_more(desk):
    queue = desk.make_queue("assignment", "all")
    first, second = (desk.save("ann", queue, task, 2)["last"] for task in tasks(desk.next("ann", queue)))
    with pytest.raises(Conflict, match="another tab"):
        desk.undo("ann", queue, first["id"])
    assert [desk.undo("ann", queue, second["id"])["at"] for _ in range(2)] == [second["task"]] * 2
    assert progress(desk, queue) == (1, 6)


def test_an_undone_skip_is_no_longer_non_response(desk, small):
    queue = small.sample("assignment", 6, measures="A").queue
    desk.save("ann", queue, desk.next("ann", queue)["at"], None)
    assert "1 drawn item skipped" in " ".join(small.score("A", corrected=True).notes)
    desk.undo("ann", queue)
    assert "skipped" not in " ".join(small.score("A", corrected=True).notes)


def test_a_deleted_sample_was_never_drawn_and_its_sheet_is_still_read(desk, small, judge):
    small.judge("assignment")
    before = small.score("V", corrected=True).scores
    desk.delete_queue(small.sample("assignment", 3, output="sheet.jsonl").queue)
    assert (desk.queues(), small.score("V", corrected=True).scores) == ([], before)
    again = small.sample("assignment", 3)
    assert again.round == 1
    assert (
        small.add(labels=[row | {"label": 2} for row in rows(Path("sheet.jsonl").read_text())])["labels"] == 3
    )
    with pytest.raises(AssayError, match="Close it instead"):
        desk.delete_queue(again.queue)


def test_a_ruling_counts_for_people_together_and_for_nobody_alone(desk, small):
    queue = desk.make_queue("assignment", "all", overlap=1)
    finish(desk, "ann", queue, 2)
    finish(desk, "bob", queue, 0)
    for found in desk.disputes():
        desk.rule("cy", "assignment", found["key"], found["digest"], 1)
    assert [(pair.first, pair.second) for pair in small.agree().pairs] == [("ann", "bob")]
    assert value(small, "good", "A", by="people") == 0.5
    for ruling in desk.rulings():
        desk.take_back_ruling(ruling["id"])
    assert (len(desk.disputes()), value(small, "good", "A", by="people")) == (6, 0)


def test_an_assessor_who_is_made_a_lead_has_to_sign_in_again(desk):
    cookie = desk.sign_in(desk.invite("dee"))
    as_lead = desk.sign_in(desk.invite_lead("dee"))
    desk.invite_lead("dee")
    assert (desk.signed_in(cookie), desk.signed_in(as_lead).is_lead) == (None, True)


def test_a_new_lead_takes_the_place_of_the_one_before(desk):
    link = desk.invite_lead("dee")
    cookies = desk.sign_in(link), desk.sign_in(desk.invite("ann", renew=True))
    desk.invite_lead("eve")
    assert (desk.sign_in(link), desk.signed_in(cookies[0])) == (None, None)
    assert desk.signed_in(cookies[1]).name == "ann"
    assert not desk.signed_in(desk.sign_in(desk.invite("dee", renew=True))).is_lead


def test_the_same_label_again_is_the_one_that_an_undo_takes_back(desk):
    queue = desk.make_queue("assignment", "all")
    first, second = tasks(desk.next("ann", queue))
    lasts = [desk.save("ann", queue, task, 2)["last"]["task"] for task in (first, second, first, first)]
    assert lasts == [first, second, first, first]
    screen = desk.undo("ann", queue)
    assert (screen["at"], screen["last"]["task"], progress(desk, queue)) == (first, second, (2, 6))


def test_a_closed_queue_takes_no_change_but_answers_a_resend(desk):
    queue = desk.make_queue("assignment", "all")
    first, second = tasks(desk.next("ann", queue))
    desk.save("ann", queue, first, 2, "Close call")
    desk.change_queue(queue, is_closed=True)
    for change in (
        lambda: desk.save("ann", queue, second, 2),
        lambda: desk.save("ann", queue, first, 0, replaces=2),
        lambda: desk.save("ann", queue, first, None, replaces=2),
        lambda: desk.note("ann", queue, first, ""),
        lambda: desk.undo("ann", queue),
    ):
        with pytest.raises(AssayError, match="closed"):
            change()
    assert desk.save("ann", queue, first, 2, "Close call")["is_closed"]
    assert [(note["note"], note["answer"]) for note in desk.notes()] == [("Close call", "there")]
    assert progress(desk, queue) == (1, 6)


MOVES = st.tuples(
    st.sampled_from(["ann", "bob"]), st.integers(0, 1), st.sampled_from([0, 1, 2, None, "undo"])
)
COPIES = count()


@given(st.lists(MOVES, max_size=25), st.sampled_from([0, 1]))
@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_answers_and_undos_leave_what_a_stack_of_them_would(small, moves, overlap):
    copy = Path(f"{next(COPIES)}.db")
    copy.write_bytes(small.path.read_bytes())
    stacks = {"ann": [], "bob": []}
    with closing(Study(copy).desk()) as desk:
        queue = desk.make_queue("assignment", "all", overlap=overlap)
        for name in stacks:
            desk.invite(name)
        for name, place, label in moves:
            answers = dict(stacks[name])
            if label == "undo":
                if answers:
                    assert desk.undo(name, queue)["at"] == stacks[name].pop()[0]
            elif items := desk.next(name, queue)["items"]:
                task = items[place % len(items)]["task"]
                held = answers.get(task, "none")
                desk.save(name, queue, task, label, replaces="skip" if held is None else held)
                stacks[name] += [(task, label)] if stacks[name][-1:] != [(task, label)] else []
        given = {
            (name, task, label)
            for name in stacks
            for task, label in dict(stacks[name]).items()
            if label is not None
        }
        assert progress(desk, queue, "labelled") == (len({task for _, task, _ in given}),)
    with Study(copy)._open() as db:
        counting = """SELECT name, tasks.id, label FROM labels JOIN sources ON sources.id = source
            JOIN tasks USING (topic, run, part, passage) WHERE labels.id NOT IN (SELECT label FROM withdrawals)"""
        assert sorted(db.query(counting)) == sorted(given)
