"""Tables as tools save them, and columns whose meaning is in doubt."""

import gzip
import json
from itertools import count
from pathlib import Path

import datasets
import msgspec
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from assay import AssayError, Study
from assay.data.formats import profiles
from assay.data.formats.nested import value_in
from assay.data.formats.readers import json_files
from tests.studies import rows, write

EXPORTS = Path(__file__).with_name("exports")
QUESTIONS = ["When does the first tram leave?", "What does a day pass cost?", "May I bring a bicycle?"]
ANSWERS = ["At 5:10 [1].", "It's 7 euros [2].", "Yes, outside the rush hour."]
KEYS = ["5:10", "7 euros", "Yes"]
CONTEXTS = [
    ["The first tram leaves at 5:10.", 'Trams run until "late",\nit\'s said.'],
    ["A single costs 2 euros.", "A day pass costs 7 euros."],
    ["Bicycles may ride outside the rush hour."],
]
COLUMNS = {"question": QUESTIONS, "answer": ANSWERS, "contexts": CONTEXTS, "ground_truth": KEYS}
NUMBERS = count()


def read(answers, **options):
    (study := Study(f"{next(NUMBERS)}.db")).add(answers=answers, **options)
    return rows(study.export("table"))


def column(table, name):
    return [row.get(name) for row in table]


def check(table, *, has_references=True):
    assert (column(table, "question"), column(table, "answer")) == (QUESTIONS, ANSWERS)
    assert [[context["text"] for context in row["contexts"]] for row in table] == CONTEXTS
    assert not has_references or column(table, "ground_truths") == [[key] for key in KEYS]


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_pandas_json(orient, indent):
    pandas.DataFrame(COLUMNS).to_json("a.json", orient=orient, indent=indent)
    check(read("a.json"))
    pandas.DataFrame(COLUMNS, index=pandas.Index(["a", "b", "c"], name="id")).to_json(
        "b.json", orient=orient, indent=indent
    )
    assert orient == "records" or column(read("b.json"), "topic_id") == ["a", "b", "c"]


def test_rows_with_no_names_are_refused():
    pandas.DataFrame(COLUMNS).to_json("a.json", orient="values")
    with pytest.raises(AssayError, match="orient='records'"):
        read("a.json")


@pytest.mark.parametrize("kind", ["csv", "parquet", "feather", "excel"])
def test_pandas_files(kind):
    getattr(pandas.DataFrame(COLUMNS), f"to_{kind}")(name := "a.xlsx" if kind == "excel" else f"a.{kind}")
    check(table := read(name))
    assert set(column(table, "run_id")) == {"a"}


@pytest.mark.parametrize("method", ["to_csv", "to_json", "to_parquet", "save_to_disk", "to_dict"])
def test_hugging_face_datasets(method):
    dataset = datasets.Dataset.from_dict(COLUMNS | {"kind": ["times", "fares", "fares"]})
    if method == "to_dict":
        write("trams", json.dumps(dataset.to_dict()))
    else:
        getattr(
            dataset.class_encode_column("kind") if method in ("to_parquet", "save_to_disk") else dataset,
            method,
        )("trams")
    check(table := read("trams"))
    assert (column(table, "kind"), set(column(table, "run_id"))) == (["times", "fares", "fares"], {"trams"})


@pytest.mark.parametrize("name", ["ragas.csv", "ragas.jsonl", "deepeval.csv", "deepeval.json"])
def test_other_evaluators(name):
    check(read(EXPORTS / name))


@pytest.mark.parametrize("form", ["printed.csv", "serialised.jsonl", "dumped.jsonl"])
def test_langchain(form):
    check(table := read(EXPORTS / f"langchain-{form}"), has_references=False)
    assert "dumped" in form or column(table[0]["history"], "content") == ["Hi", "Hello"]


def test_contexts_that_were_once_one_passage_stay_so_where_people_have_labelled_them():
    study = Study("s.db")
    joined = [
        {"question": q, "answer": a, "contexts": ["|".join(c)]}
        for q, a, c in zip(QUESTIONS, ANSWERS, CONTEXTS, strict=True)
    ]
    study.add(answers=joined, run="deepeval", labels=[{"question": QUESTIONS[0], "hallucination": 1}])
    study.add(answers=EXPORTS / "deepeval.csv")
    assert [len(row["contexts"]) for row in rows(study.export("table"))] == [1, 2, 1]
    assert study.score("Hallucination").scores[0].judged == 1


def test_a_message_that_was_once_the_answer_stays_so_where_people_have_labelled_it():
    cell, study = json.dumps({"role": "assistant", "content": "So."}), Study("s.db")
    sentences = [{"text": cell, "citations": []}]
    study.add(
        answers=[{"topic_id": "1", "topic": "Why?", "answer": sentences}], labels=[{"id": 1, "fluency": 2}]
    )
    for _ in range(2):
        study.add(answers=[{"id": 1, "output": cell}])
        assert study.score("Fluency").scores[0].judged == 1


def test_a_conversation_that_ends_with_its_answer():
    [row] = read(EXPORTS / "ragas-turns.csv")
    assert (row["question"], row["answer"], len(row["history"])) == (QUESTIONS[1], "It's 7 euros [2].", 2)


@pytest.mark.parametrize(
    ("name", "runs"), [("inspect.eval", ["model"]), ("inspect-two-epochs.json.gz", ["model", "model~2"])]
)
def test_inspect(name, runs):
    table = read(EXPORTS / name)
    assert (column(table, "question"), column(table, "run_id")[::3]) == (QUESTIONS * len(runs), runs)
    last = table[-1]
    assert (last["answer"], last["ground_truths"], last["category"], last["tokens"]) == (
        ANSWERS[2],
        ["Yes"],
        "rules",
        25,
    )
    assert (last["history"][0]["content"][:17], last["latency_s"] > 0) == ("Are dogs allowed?", True)


def test_inspect_tasks_are_one_run_with_steps_and_without_the_graders_tokens():
    first, second = read(EXPORTS / "inspect-tasks")
    assert (first["topic_id"], second["topic_id"], second["run_id"]) == ("1", "late/1", "model")
    for row, answer in ((first, "At 5:10."), (second, "At 23:40.")):
        [step] = row["steps"]
        assert (row["answer"], row["tokens"], row["kind"]) == (answer, 30, "times")
        assert (step["name"], step["input"]) == ("timetable", '{"line": "7"}')
        assert step["result"][0]["text"].startswith("The first tram leaves")


def test_an_invalidated_sample_is_left_out(caplog):
    log = json.loads(gzip.decompress((EXPORTS / "inspect-two-epochs.json.gz").read_bytes()))
    log["samples"][0]["invalidation"] = {"reason": "The sandbox was down."}
    assert (len(read(write("log.json", json.dumps(log)))), "invalidated" in caplog.text) == (5, True)


def test_lm_eval_names_the_run_after_the_folder():
    samples = rows((EXPORTS / "lm-eval.jsonl").read_text())
    for model in ("small", "large"):
        Path("results", model).mkdir(parents=True)
        for task in ("fares", "times"):
            asked = [sample | {"doc": {"question": f"{task} {sample['doc_id']}?"}} for sample in samples]
            write(f"results/{model}/samples_{task}_2027-01-02T10-00-00.5.jsonl", asked)
    table = read("results")
    assert (set(column(table, "run_id")), len(table), len(set(column(table, "topic_id")))) == (
        {"small", "large"},
        12,
        6,
    )


def test_deepeval_contexts_with_sources_and_tokens():
    case = {
        "input": "Fee?",
        "actual_output": "It is 5 [fees.pdf].",
        "input_token_count": 7,
        "output_token_count": 2,
    }
    contexts = [
        "deepeval_source=map.pdf,deepeval_context=Go north.",
        "deepeval_source=fees.pdf,deepeval_context=5.",
    ]
    [row] = read([case | {"retrieval_context": contexts}])
    assert (column(row["contexts"], "text"), row["answer"], row["tokens"]) == (
        ["Go north.", "5."],
        "It is 5. [2]",
        9,
    )


def test_a_table_under_any_name_is_found_with_a_ready_option(assay):
    write("a.json", json.dumps({"suite": {"cases": [{"question": "Why?", "answer": "So."}]}, "version": 2}))
    assert "--column rows=suite.cases." in assay("add", "s.db", "--answers", "a.json", status=2).err
    assert column(read("a.json", columns={"rows": "suite.cases"}), "answer") == ["So."]


def test_each_prompt_of_promptfoo_is_a_run():
    about = {"provider": {"id": "small"}, "vars": {"question": "Why?"}}
    table = read([about | {"promptIdx": at, "response": {"output": "So."}} for at in (0, 1)])
    assert column(table, "run_id") == ["small #0", "small #1"]


def test_spans_are_no_answers():
    span = {"context.span_id": "a", "attributes.input.value": "Why?", "attributes.output.value": "So."}
    with pytest.raises(AssayError, match=r"row 2.*with `traces`"):
        read([span, span | {"context.span_id": "b", "parent_id": "a"}])


def test_a_warning_that_many_rows_would_get_is_given_once(caplog):
    read([{"question": f"Why {n}?", "answer": f"So [file{n}.pdf].", "contexts": ["So."]} for n in range(4)])
    [warning] = [message for message in caplog.messages if "stays as text" in message]
    assert "row 1 (position 0) and 3 more: [file0.pdf]" in warning


def test_questions_with_no_keys_or_with_more_inside_say_so(caplog):
    caplog.set_level("INFO")
    Study("a.db").add(topics=[{"question": "Why?", "solution": "So."}])
    assert "no reference answers were found. If one of solution" in caplog.text
    Study("b.db").add(topics=[{"title": "Holm", "qas": [{"question": "Why?"}, {"question": "How?"}]}])
    assert (
        "1 question and no reference answers" in caplog.records[-1].message
        and caplog.records[-1].levelname == "WARNING"
    )


def test_lm_eval():
    table = read(EXPORTS / "lm-eval.jsonl")
    assert [(row["question"], row["answer"], *row["ground_truths"]) for row in table] == list(
        zip(QUESTIONS, ["lol"] * 3, KEYS, strict=True)
    )
    with pytest.raises(AssayError, match="no written answers"):
        read(EXPORTS / "lm-eval-choices.jsonl")


@pytest.mark.parametrize("name", ["a.parquet", "inspect.eval"])
def test_a_file_that_is_cut_short_is_refused(name):
    pandas.DataFrame(COLUMNS).to_parquet("a.parquet")
    whole = (Path(name) if Path(name).exists() else EXPORTS / name).read_bytes()
    Path(name).write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(AssayError, match="cut short"):
        read(name)


NESTED = [
    {
        "id": f"trace-{n}",
        "example_id": n,
        "inputs": {"q": q},
        "outputs": {"reply": [{"said": a}], "hits": [{"body": text} for text in c]},
        "reference": {"answer": k},
    }
    for n, (q, a, c, k) in enumerate(zip(*COLUMNS.values(), strict=True))
]


@pytest.mark.parametrize("form", ["objects", "cells", "dotted"])
def test_any_column_can_be_named(assay, form):
    if form == "objects":
        name = write("a.jsonl", NESTED)
    else:
        frame = pandas.json_normalize(NESTED) if form == "dotted" else pandas.DataFrame(NESTED)
        frame.to_csv(name := "a.csv", index=False)
    assert "--column answer=outputs.reply.0.said." in assay("add", "s.db", "--answers", name, status=2).err
    said = assay(
        "add",
        "s.db",
        "--answers",
        name,
        "--column=answer=outputs.reply.0.said",
        "--column=contexts=outputs.hits.body",
    ).err
    assert "question is `inputs.q`" in said
    check(rows(Study("s.db").export("table")))


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("answer=reply", "There are: question, answer"),
        ("anser=answer", "Choose from"),
        ("answer", "MEANING=NAME"),
    ],
)
def test_a_wrong_column_changes_nothing(assay, option, words):
    said = assay(
        "add",
        "s.db",
        "--answers",
        write("a.csv", "question,answer\nWhy?,So.\n"),
        "--column",
        option,
        status=2,
    )
    assert (words in said.err, Path("s.db").exists()) == (True, False)


def test_columns_of_other_inputs_can_be_named():
    study = Study("s.db")
    named = {"question": "Frage", "ground_truth": "Lösung", "passage_id": "nr", "text": "Absatz"}
    study.add(
        topics=write("t.csv", "Frage;Lösung\nWarum?;Darum\n"),
        passages=[{"nr": 1, "Absatz": "So."}],
        columns=named,
    )
    assert rows(study.export("topics"))[0]["references"] == ["Darum"]
    assert rows(study.export("passages")) == [{"docid": "1", "segment": "So."}]


def test_answer_beside_another_answer():
    row = {"question": "Who?", "answer": "Bees."}
    [taken] = read([row | {"prediction": "Ants."}])
    assert (taken["answer"], taken["ground_truths"]) == ("Ants.", ["Bees."])
    with pytest.raises(AssayError, match="'answer': 'response'"):
        read([row | {"response": "Ants."}])
    assert read([row | {"response": "Ants."}], columns={"answer": "response"})[0]["ground_truths"] == [
        "Bees."
    ]
    assert read([row | {"response": "Ants.", "reference": "Bees."}])[0]["answer"] == "Ants."
    for other in ({"response": "HTTP 200", "reference": "Wasps."}, {"result": "pass"}, {"response": "Bees."}):
        assert read([row | other])[0]["answer"] == "Bees."


def test_a_system_prompt_names_no_run_and_a_verdict_is_no_answer():
    row = {
        "system": "You are a helpful bot.",
        "model": "m",
        "question": "Why?",
        "result": "PASS",
        "bot_reply": "So.",
    }
    with pytest.raises(AssayError, match="'answer': 'bot_reply'"):
        read([row])
    assert column(read([row], columns={"answer": "bot_reply"}), "run_id") == ["m"]


def test_contexts_with_their_scores_and_errors_with_no_answer(caplog):
    [row] = read(
        [
            {
                "question": "Why?",
                "answer": None,
                "error": "Timeout",
                "contexts": "[(Document(page_content='So.'), 0.4)]",
            }
        ]
    )
    assert (column(row["contexts"], "text"), "failed on 1 row" in caplog.text) == (["So."], True)


def test_the_same_answer_with_fewer_columns_keeps_its_latency():
    study, row = Study("s.db"), {"question": "Why?", "answer": "So."}
    study.add(answers=[row | {"latency_s": 2}])
    assert not study.add(answers=[row]).total()
    study.add(answers=[row | {"answer": "Thus."}])
    assert "latency_s" not in rows(study.export("table"))[0]


def test_the_same_words_are_other_topics_where_a_run_asks_both_or_the_keys_differ():
    table = [
        {"run": run, "question": question, "answer": "So."}
        for run in "ab"
        for question in ("What is Co?", "What is CO?")
    ]
    assert (
        len(set(column(read(table[:1] + table[3:]), "topic_id")))
        == len(set(column(read(table), "topic_id")))
        == 2
    )
    totals = [
        {"run": run, "id": id, "question": "What is the total?", "answer": "1", "key": id}
        for run, id in ("a1", "b2")
    ]
    assert column(read(totals), "topic_id") == ["1", "2"]


def test_row_numbers_in_another_order_go_by_the_question(caplog):
    study = Study("s.db")
    for run, order in (("a", QUESTIONS), ("b", QUESTIONS[::-1])):
        study.add(answers=[{"id": n, "question": q, "answer": q} for n, q in enumerate(order)], run=run)
    assert all(row["question"] == row["answer"] for row in rows(study.export("table")))
    study.add(answers=[{"topic_id": "x", "question": QUESTIONS[0], "answer": "So."}], run="c")
    assert "c and a share no topic" in caplog.text


def test_a_key_that_is_a_list_among_others_stays_whole():
    table = [
        {"question": "Sort b, a", "answer": "x", "key": "['a', 'b']"},
        {"question": "Why?", "answer": "x", "key": "So"},
    ]
    assert read(table)[0]["ground_truths"] == ["['a', 'b']"]


def test_sheets_are_runs_only_where_they_answer_the_same_questions():
    for asked, runs in ((QUESTIONS[:1] * 2, ["v1", "v2"]), (QUESTIONS[:2], ["a", "a"])):
        book = Workbook()
        for name, question in zip(["v1", "v2"], asked, strict=True):
            for cells in (["question", "answer" if name == "v1" else "Answer"], [question, "So."]):
                (book[name] if name in book else book.create_sheet(name)).append(cells)
        book.save("a.xlsx")
        assert column(read("a.xlsx"), "run_id") == runs


@pytest.mark.parametrize(
    ("name", "cell", "seconds"),
    [
        ("latency_ms", "1,200", 1.2), ("latency_ms", "1.200", None), ("latency_ms", "120.500", 0.1205),
        ("Latency (s)", "1,200", 1.2), ("latency", 1200, 1.2), ("latency", "1.2", 1.2),
        ("latency", "1200 ms", 1.2), ("response_time", "1,2s", 1.2), ("latency", "0 days 00:00:01.200000", 1.2),
        ("latency", "slow", None), ("latency", -1, None),
    ],
)  # fmt: skip
def test_latencies(name, cell, seconds):
    assert read([{"question": "Why?", "answer": "So.", name: cell}])[0].get("latency_s") == seconds


def test_only_what_is_said_of_the_question_is_a_facet():
    study = Study("s.db")
    for run in "ab":
        about = {"kind": "tram", "prompt_version": run, "success": True, "faithfulness": 0.5}
        study.add(
            answers=[{"question": question, "answer": "So."} | about for question in QUESTIONS], run=run
        )
    assert rows(study.export("topics"))[0]["facets"] == {"kind": "tram"}
    assert column(rows(study.export("table")), "prompt_version") == [*"aaabbb"]


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_an_exported_table_can_be_added_again(shared, ending):
    (study := Study("s.db")).add(answers=shared / "cases/company/answers.jsonl")
    study.export("table", f"all.{ending}")
    assert read(f"all.{ending}") == rows(study.export("table"))


TEXTS = st.text(st.characters(exclude_categories=["Cs"]), max_size=12)


@given(st.lists(TEXTS | st.dictionaries(TEXTS, TEXTS, max_size=2), max_size=4))
def test_a_printed_list_is_read_back(entries):
    as_numpy = "[" + "\n ".join(map(repr, entries)) + "]"
    assert value_in(repr(entries)) == value_in(json.dumps(entries)) == value_in(as_numpy) == entries


@pytest.mark.parametrize(
    "cell", ["['a' ... 'z']", "[__import__('os').getcwd()]", "[see above]", "[1932] AC [5]", "{'a'}"]
)
def test_other_cells_are_text(cell):
    assert value_in(cell) is None


def test_the_example_in_the_profiles_file_works(tmp_path, monkeypatch):
    lines = Path(profiles.__file__).with_suffix(".toml").read_text().splitlines()
    example = "\n".join(line.removeprefix("#   ") for line in lines if line.startswith("#   "))
    added = msgspec.toml.decode(example, type=dict[str, profiles.Profile]).values()
    for module in (profiles, json_files):
        monkeypatch.setattr(module, "PROFILES", [*profiles.PROFILES, *added])
    case = {
        "id": 7,
        "case": {"prompt": "Why?"},
        "reply": {"body": "So [1].", "hits": [{"text": "It is so."}]},
    }
    path = tmp_path / "mine.json"
    path.write_text(json.dumps({"result": "passed", "report": {"cases": [case]}}))
    study = Study(tmp_path / "study.db")
    study.add(answers=path)
    row = json.loads(study.export("table"))
    assert (row["question"], row["answer"], len(row["contexts"])) == ("Why?", "So [1].", 1)


@pytest.mark.parametrize("first_break", ['{"data": [\n%s,\n%s\n]}', '{"data": [%s,\n%s]}'])
def test_one_object_with_a_row_on_each_line_is_not_taken_for_json_lines(first_break):
    table = tuple(json.dumps({"question": f"Why {n}?", "answer": "Because."}) for n in range(2))
    assert Study("s.db").add(answers=write("answers.json", first_break % table))["answers"] == 2
