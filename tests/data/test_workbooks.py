"""A workbook's cells are read as they are shown, and those with no value are named.

`workbooks/` holds `SHOWN` as LibreOffice saves it, with a merged cell and an error in a second sheet.
"""

import re
from datetime import date, datetime, time, timedelta
from pathlib import Path
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import assay as package
from assay import AssayError, Study
from assay.data.formats.readers import RowFile
from assay.data.formats.readers.number_formats import number_cell, number_format
from tests.studies import rows, value

SAVED = Path(__file__).with_name("workbooks")
SHOWN = [
    (0.075, "0.0%", "7.5%"),
    (1234567.891, "#,##0", "1,234,568"),
    (2.675, "0.00", "2.68"),
    (-42.5, '"$"#,##0.00_);\\("$"#,##0.00\\)', "($42.50)"),
    (19.9, "#,##0.00\\ [$€-407]", "19.90 €"),
    (3.5, "[$-409]0.00", "3.50"),
    (501, "00000", "00501"),
    (6.022e23, "0.00E+00", "6.02E+23"),
    (1.75, "# ?/?", "1 3/4"),
    (2500000, '0.0,,"M"', "2.5M"),
    (12, '0" kg"', "12 kg"),
    (14, "General", "14"),
    (date(1986, 4, 26), "d mmmm yyyy", "26 April 1986"),
    (date(1986, 4, 26), "dd.mm.yyyy", "26.04.1986"),
    (datetime(2024, 12, 31, 23, 59, 45), "yyyy-mm-dd hh:mm", "2024-12-31 23:59"),
    (time(17, 5), "h:mm AM/PM", "5:05 PM"),
    (timedelta(hours=36, minutes=30), "[h]:mm", "36:30"),
    (True, "General", "TRUE"),
    ("1/8", "@", "1/8"),
]


def workbook(*table, name="a.xlsx", **properties):
    """A cell is a value, or a value and its number format."""
    book = Workbook()
    for attribute, setting in properties.items():
        setattr(book, attribute, setting)
    for number, row in enumerate(table, 1):
        for column, cell in enumerate(row, 1):
            content, code = cell if isinstance(cell, tuple) else (cell, None)
            written = book.active.cell(number, column, content)
            written.number_format = code or written.number_format
    book.save(name)
    return name


def keys_workbook(cells, **properties):
    table = [[f"What is number {at}?", cell[:2]] for at, cell in enumerate(cells)]
    return workbook(["question", "key"], *table, **properties)


def rewritten(name, old, new):
    """Change the workbook's XML to what another program writes."""
    with ZipFile(name) as book:
        parts = {part: book.read(part).decode() for part in book.namelist()}
    assert any(re.search(old, text) for text in parts.values())
    with ZipFile(name, "w") as book:
        for part, text in parts.items():
            book.writestr(part, re.sub(old, new, text))
    return name


def keys(name):
    return [row.text(["key"]) for row in RowFile(Path(name)).rows()]


def added(name, **options):
    (study := Study("s.db")).add(answers=name, **options)
    return rows(study.export("table"))


def test_percent_xlsx(shared):
    read = {row["ground_truths"][0] for row in added(shared / "cases/defaults/percent.xlsx")}
    assert read == {"15%", "$1,200.50", "March 2024", "02134", "7%", "9:30 AM", "33%", "12.3%"}


def test_formula_xlsx(assay, shared):
    said = assay("add", "s.db", "--answers", shared / "cases/defaults/formula.xlsx", status=2).err
    assert "(Sheet):3: cell C3 is a formula that was never calculated (=SUM(A1:A3))" in said


@pytest.mark.parametrize("properties", [{}, {"epoch": CALENDAR_MAC_1904}, {"iso_dates": True}])
def test_xlsx_cells_are_read_as_shown(properties):
    assert keys(keys_workbook(SHOWN, **properties)) == [shown for *_, shown in SHOWN]


@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_what_libreoffice_saves(ending):
    *shown, first, second, error = RowFile(SAVED / f"shown.{ending}").rows()
    assert [row.text(["key"]) for row in shown] == [text for *_, text in SHOWN]
    assert first.text(["key"]) == second.text(["key"]) == "50%"
    with pytest.raises(AssayError, match=r"\(More\):4: cell B4 is the error #DIV/0!"):
        error.text(["key"])


def test_numbers_with_no_format_of_their_own_keep_their_digits():
    cells = [
        (0.1 + 0.2, None),
        (0.00001, None),
        (123456789012, None),
        (1.6e-19, None),
        (7, ";;;"),
        (5, "0 ms"),
    ]
    assert keys(keys_workbook(cells)) == ["0.3", "0.00001", "123456789012", "1.6E-19", "7", "5 ms"]


@pytest.mark.parametrize(("id", "serial", "text"), [(14, 45352, "2024-03-01"), (22, 45352.5, "2024-03-01 12:00:00"),
                                                    (31, 45352, "2024-03-01"), (32, 0.5, "12:00:00")])  # fmt: skip
def test_a_date_that_follows_the_readers_region_is_written_as_iso(id, serial, text):
    assert keys(rewritten(keys_workbook([(serial, "0%")]), 'numFmtId="9"', f'numFmtId="{id}"')) == [text]


@pytest.mark.parametrize("code", ['[$-411]ggge"年"m"月"d"日"', "[$-1060401]d/m/yyyy", "d/m/bbbb"])
def test_so_is_a_date_of_another_calendar(code):
    assert keys(keys_workbook([(45352, code)])) == ["2024-03-01"]


@given(
    st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300),
    st.sampled_from([code for _, code, _ in SHOWN]),
)
def test_any_number_is_shown_and_a_format_never_rounds_its_value(number, code):
    form = number_format(164, code)
    cell = number_cell(number, form, is_1904=False)
    assert cell and (form.is_date or float(cell.unformatted) == pytest.approx(number, rel=1e-14, abs=1e-300))


@pytest.mark.parametrize(
    ("name", "cell", "field", "number"),
    [
        ("spend", (0.00042, '"$"0.00'), "cost", 0.00042),
        ("tokens", (12345, '0,"k"'), "tokens", 12345),
        ("latency_s", (0.4, "0"), "latency_s", 0.4),
        ("latency_ms", (1.234, "General"), "latency_s", 0.001234),
        ("latency", (12.4, '0" ms"'), "latency_s", 0.0124),
        ("latency", (1240, '0.0," s"'), "latency_s", 1.24),
        ("latency", (timedelta(seconds=61.5), "mm:ss"), "latency_s", 61.5),
    ],
)
def test_a_measured_number_is_not_rounded(name, cell, field, number):
    columns = {"cost": "spend"} if name == "spend" else {}
    (row,) = added(workbook(["question", "answer", name], ["Why?", "So.", cell]), columns=columns)
    assert row[field] == pytest.approx(number)


def test_an_id_keeps_its_zeros_and_all_of_its_digits():
    ids = [
        (7, "000"),
        (8, '"Q"0'),
        (120000000001, "0.0E+00"),
        (120000000002, "0.0E+00"),
        (1400, "#,##0"),
        (9, "0.0"),
    ]
    table = added(workbook(["topic_id", "question", "answer"], *([id, f"Why {id[0]}?", "So."] for id in ids)))
    assert {row["topic_id"] for row in table} == {"007", "Q8", "120000000001", "120000000002", "1400", "9"}


def test_an_id_of_more_digits_than_a_workbook_holds_is_refused():
    with pytest.raises(AssayError, match="has rounded the id"):
        added(workbook(["topic_id", "question", "answer"], [(123456789012345678, "0"), "Why?", "So."]))


def test_a_ranking_goes_by_its_scores_as_stored():
    table = [["t", "a", (0.54, "0.0")], ["t", "b", (0.51, "0.0")]]
    (study := Study("s.db")).add(rankings=workbook(["topic_id", "passage_id", "score"], *table))
    assert [line.split()[2] for line in study.export("rankings").splitlines()] == ["a", "b"]


def test_so_do_qrels(small):
    with pytest.raises(AssayError, match=r"the grade '1\.5'"):
        small.add(labels=workbook(["topic_id", "passage_id", "grade"], ["t", "sky", (1.5, "0")]))


def test_a_grade_is_its_value_however_it_is_shown():
    (study := Study("s.db")).add(
        answers=[{"run": "a", "id": "t", "question": "Why?", "answer": "So.", "key": "So"}]
    )
    with pytest.raises(AssayError, match=r"`grade` is '4\.5'"):
        study.add(labels=workbook(["run", "id", "grade"], ["a", "t", (4.5, "0")]))
    study.add(labels=workbook(["run", "id", "grade"], ["a", "t", (4, '0.0" points"')]))
    assert value(study, "a", "Grade") == 4


@pytest.mark.parametrize(
    "column", ["id", "system", "question", "answer", "key", "contexts", "context 1", "history", "cost"]
)
@pytest.mark.parametrize(
    ("cell", "cause"), [("#REF!", "the error #REF!"), ("=B1", "a formula that was never")]
)
def test_a_cell_with_no_value_is_refused_where_it_is_used(column, cell, cause):
    row = {column: cell} | {
        name: text for name, text in {"question": "Why?", "answer": "So."}.items() if name != column
    }
    with pytest.raises(AssayError, match=rf"a\.xlsx \(Sheet\):2: cell A2 is {cause}"):
        added(workbook(list(row), list(row.values())))


def test_so_it_is_in_a_header_a_test_set_and_a_sheet_of_labels(small):
    with pytest.raises(AssayError, match="cell C1 is a formula"):
        small.add(topics=workbook(["id", "question", "=A9"], ["v", "Why?", "So."]))
    with pytest.raises(AssayError, match="cell C2 is the error #N/A"):
        small.add(topics=workbook(["id", "question", "key"], ["v", "Why?", "#N/A"]))
    small.sample("assignment", 2, output="sheet.xlsx")
    book = load_workbook("sheet.xlsx")
    book.active.cell(3, book.active.max_column, "=1+1")
    book.save("sheet.xlsx")
    with pytest.raises(AssayError, match=r"\(Items\):3: cell F3 is a formula"):
        small.add(labels="sheet.xlsx")


def test_one_that_is_not_used_does_no_harm():
    table = [["=TODAY()"], ["question", "answer", "ratio"], ["Why?", "So.", "#DIV/0!", None, "=C3"]]
    assert [row["answer"] for row in added(workbook(*table))] == ["So."]


def test_a_formula_counts_only_once_it_is_calculated():
    def stored(result):
        return rewritten(keys_workbook([("=1-1", None)]), "<v ?/>|<v></v>", f"<v>{result}</v>")

    assert keys(stored(4)) == ["4"]
    assert keys(rewritten(stored(0), ' fullCalcOnLoad="1"', "")) == ["0"]
    with pytest.raises(AssayError, match="never calculated"):
        keys(stored(0))  # as XlsxWriter leaves it


def test_rows_that_are_labelled_with_no_study_come_back_as_plain_text():
    name = workbook(["question", "answer", "key"], ["What share?", "15%", (0.15, "0%")])
    (row,) = package.label("grade", name, lambda item: 5 if item["answer"] in item["references"] else 3)
    assert (row["label"], row["key"], type(row["key"])) == (5, "15%", str)


def test_a_damaged_workbook_is_refused():
    with pytest.raises(AssayError, match="not a readable workbook"):
        keys(rewritten(keys_workbook([(1, "0%")]), 'numFmtId="9"', 'numFmtId="x"'))
