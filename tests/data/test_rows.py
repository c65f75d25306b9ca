"""Rows in memory give the study that their files would."""

import datetime
from pathlib import Path

import datasets
import pandas
import polars
import pyarrow
import pytest

from assay import AssayError, Rubric, Study, label
from tests.studies import ANSWERS, NUGGETS, PASSAGES, rows, write

FORMS = {
    "dicts": list,
    "generator": iter,
    "pandas": pandas.DataFrame,
    "nullable": lambda table: pandas.DataFrame(table).convert_dtypes(),
    "from arrow": lambda table: pyarrow.Table.from_pylist(table).to_pandas(),
    "polars": polars.DataFrame,
    "lazy": polars.LazyFrame,
    "arrow": pyarrow.Table.from_pylist,
    "dataset": datasets.Dataset.from_list,
    "streamed": lambda table: datasets.Dataset.from_list(table).to_iterable_dataset(),
}
TRACK = {
    "topics": [
        {"id": "t", "question": "Why is the sky blue?", "key": None, "year": 2020},
        {"id": "u", "question": "What do bees make?", "key": "Honey", "year": None},
    ],
    "passages": PASSAGES,
    "answers": ANSWERS,
    "rankings": [
        {"run": "r", "qid": "u", "docno": name, "score": score}
        for name, score in (("car", 0.5), ("bee", 2.0))
    ],
    "nuggets": NUGGETS,
    "labels": [{"topic_id": "u", "passage_id": "bee", "relevance": 3}],
}
TABLE = [
    {"id": 1, "question": "Who?", "answer": "Bees [2].", "contexts": ["Ants dig.", "Bees hum."], "run": "r"},
    {"id": 2, "question": "What?", "answer": None, "contexts": [], "run": "r"},
]


def contents(name, kinds, **inputs):
    (study := Study(name)).add(**inputs)
    return [study.export(kind) for kind in kinds]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("inputs", [TRACK, {"answers": TABLE}], ids=["track", "table"])
def test_every_kind_of_table_gives_what_its_file_does(form, inputs):
    kinds = [
        "topics",
        "passages",
        "answers",
        "rankings",
        *(["nuggets", "qrels"] if "labels" in inputs else []),
    ]
    files = {kind: write(f"{kind}.jsonl", table) for kind, table in inputs.items()}
    assert contents("a.db", kinds, **{kind: form(t) for kind, t in inputs.items()}) == contents(
        "b.db", kinds, **files
    )


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_an_error_names_the_row_and_nothing_is_added(form):
    with pytest.raises(AssayError, match=r"^answers, row 2 \(position 1\): `question` is empty"):
        Study("s.db").add(
            answers=form([{"question": "Who?", "answer": "A."}, {"question": None, "answer": "B."}])
        )
    assert not Path("s.db").exists()


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_table_can_be_labelled(form):
    table = [{"answer": "Bees.", "passages": ["Bees hum."], "question": "Who?", "n": 1}]
    [row] = label("hallucination", form(table), lambda item: item["passages"] != ["Bees hum."])
    assert row == table[0] | {"label": 0, "probabilities": None, "error": None}


def test_files_frames_and_rows_mix_and_runs_can_be_named():
    study, one = Study("s.db"), {"question": "Who?", "answer": "Bees."}
    study.add(answers=[write("file.jsonl", [one]), pandas.DataFrame([one | {"run": "frame"}]), [one]])
    study.add(answers=[one], run="named")
    assert [row["run_id"] for row in rows(study.export("answers"))] == ["file", "frame", "system", "named"]


def test_a_named_index_and_dates_are_columns():
    frame = pandas.DataFrame([{"id": "p", "text": "Bees.", "date": datetime.datetime(2021, 3, 9)}]).set_index(
        "id"
    )
    assert rows(*contents("s.db", ["passages"], passages=frame)) == [
        {"docid": "p", "date": "2021-03-09", "segment": "Bees."}
    ]


def test_a_row_for_each_ranked_passage_or_nugget_in_memory_or_in_a_file():
    ranks = [{"topic_id": "u", "passage_id": name, "rank": rank} for name, rank in (("car", 10), ("bee", 2))]
    flat = [
        {"qid": row["qid"], "nugget": n["text"], "importance": n["importance"]}
        for row in NUGGETS
        for n in row["nuggets"]
    ]
    pandas.DataFrame(ranks).to_csv("r.csv"), pandas.DataFrame(flat).to_csv("n.csv")
    ranking, nuggets = contents("a.db", ["rankings", "nuggets"], rankings=ranks, nuggets=flat, run="r")
    assert [line.split()[2] for line in ranking.splitlines()] == ["bee", "car"]
    assert [row["nuggets"] for row in rows(nuggets)] == [row["nuggets"] for row in NUGGETS]
    assert contents("b.db", ["rankings", "nuggets"], rankings="r.csv", nuggets="n.csv") == [ranking, nuggets]


def test_the_other_inputs_can_be_in_memory_too(small):
    small.add(
        errata=pandas.DataFrame([{"id": "u", "key": "Wax", "reason": "It was missing."}]),
        targets={"Kind": {"easy": 1, "hard": 3}},
        unreliable=["car"],
        corpus=[{"id": "ant", "text": "Ants dig."}],
    )
    assert "Reference answers corrected by the errata in the rows given: u." in small.status().notes
    assert small.score("Unreliable").score("poor", "Unreliable").value == 0.5
    assert "75%" in str(small.audit())
    assert "Ants dig." in small.export("passages")


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        ({"question": "Who?", "answer": "Bees."}, "one dict"),
        (datasets.DatasetDict(), "one split"),
        (pandas.DataFrame(columns=["question", "answer"]), "no rows"),
        (pandas.DataFrame([["Who?", "A.", "B."]], columns=["question", "answer", "answer"]), "Rename"),
        ([{"question": "Who?", "answer": "A."}, "B."], r"row 2 \(position 1\): expected a dict"),
        ([{"question": "Who?", "answer": b"Bees."}], "`answer` should be text"),
        ([{"question": "Who?", "answer": "A.", "contexts": [object()]}], "should be text"),
        ([{"question": "Who?", "answer": "A."}] * 2, r"already given at answers, row 1"),
        (7, "Give a path"),
    ],
)
def test_what_is_no_table_is_explained(answers, words):
    with pytest.raises(AssayError, match=words):
        Study("s.db").add(answers=answers)


def test_a_datasets_classes_are_read_by_name():
    table = datasets.Dataset.from_list([{"question": "So?", "answer": "yes"}]).class_encode_column("answer")
    assert rows(*contents("s.db", ["answers"], answers=table))[0]["answer"][0]["text"] == "yes"


def test_fields_of_ones_own_keep_their_types_and_a_replaced_label_is_warned_of(caplog):
    mine, asked = Rubric.yes_no("Is it so?", fields=["answer", "is_open", "count"]), []
    label(
        mine, [{"answer": 8, "is_open": False, "count": 3, "label": 0}], lambda item: asked.append(item) or 1
    )
    assert asked == [{"answer": "8", "is_open": False, "count": 3}]
    assert "`label` already" in caplog.text


def test_people_may_give_truth_values_where_there_are_two_labels(small):
    sheet = small.sample(
        Rubric.yes_no("Is it so?", name="so", better="higher"), 3, output="sheet.jsonl"
    ).sheet
    small.add(labels=pandas.read_json(sheet, lines=True, dtype=False).assign(label=True))
    assert small.score("so").score("good", "so").value == 1


def test_contexts_that_differ_only_in_their_spaces_are_one_passage():
    table = [
        {"run": run, "question": "Who?", "answer": "A.", "contexts": [text]}
        for run, text in (("a", "Bees hum."), ("b", "Bees\xa0hum."))
    ]
    assert Study("s.db").add(answers=table)["passages"] == 1
