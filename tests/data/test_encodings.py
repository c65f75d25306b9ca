"""What Windows and Excel save is read, and a bad byte never garbles the rows around it."""

import gzip
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import AssayError
from assay.data.formats.benchmark import read_targets
from assay.data.formats.files import lines
from assay.models.chat.prompts import prompt_text
from assay.text.decoding import decoded_lines

HEADER = "system,question,answer\n"
TEXTS = [
    ("cp1252", "Water boils at 100 °C, and that’s hot."),
    ("cp1252", "Er nannte die Brücke „groß“."),
    ("cp1252", "Il a dit «\xa0café\xa0» près de la forêt."),
    ("cp1250", "Pociąg odjeżdża o piątej z Łodzi."),
    ("cp1251", "Поезд уходит в пять часов."),
    ("cp1253", "Το τρένο φεύγει στις πέντε."),
    ("cp932", "電車は五時に出発します。"),
    ("gbk", "火车五点钟从北京出发。"),
]


def table(text, count, every=1):
    answers = (text if at % every == 0 else "It is plain text." for at in range(count))
    return HEADER + "".join(f"bot,What is item {at}?,{answer}\n" for at, answer in enumerate(answers))


def read(content):
    Path("a.csv").write_bytes(content)
    return "".join(lines(Path("a.csv")))


def test_badbyte_csv(assay, shared):
    said = assay("add", "s.db", "--answers", shared / "cases/defaults/badbyte.csv", status=2).err
    assert "badbyte.csv:32: the byte after 'bot,Where is the last?,It' is not valid UTF-8" in said


@pytest.mark.parametrize(("code_page", "text"), TEXTS)
@pytest.mark.parametrize(("count", "every"), [(2, 1), (100, 1), (100, 40)])
def test_what_windows_saves_is_read(code_page, text, count, every):
    written = table(text, count, every)
    for encoding in (code_page, "utf-8", "utf-8-sig", "utf-16"):
        assert read(written.replace("\n", "\r\n").encode(encoding)) == written


@given(
    st.sampled_from([text for _, text in TEXTS]),
    st.sampled_from([1, 7, 1000]),
    st.integers(1, 21),
    st.sampled_from([b"\x92", b"\xe9", b"\xff", b"Z\xfcrich \x96 caf\xe9"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_bad_byte_is_refused_with_its_line(text, every, at, bad, encoding):
    written = table(text, 20, every).encode(encoding).splitlines(keepends=True)
    written.insert(at, b"bot,Where?,It is " + bad + b" here.\n")
    with pytest.raises(AssayError, match=f"^a.csv:{at + 1}: the byte after"):
        list(decoded_lines(io.BytesIO(b"".join(written)), "a.csv"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table("Café", 3).encode()[:-2], "a.csv:4: .* not valid UTF-8"),
        (table("Café", 3).encode("utf-16")[:-1], "a.csv:4: .* not valid UTF-16"),
        (gzip.compress(table("Café", 3).encode() + b"It\x92s"), "a.csv:5: .* not valid UTF-8"),
        (table("Café", 3).replace("\n", " ").encode() + b"It\x92s", "a.csv:1: .* not valid UTF-8"),
        (table("Café", 3).encode("cp1252") + "bot,Où?,Là".encode(), "a.csv:2: .* not valid UTF-8"),
        (
            table("Café", 30).encode() + "bot,Why?,So.\r\n".encode("utf-16-le"),
            "a.csv:32: this line is UTF-16",
        ),
    ],
)
def test_a_file_that_was_cut_or_joined_is_refused(content, message):
    with pytest.raises(AssayError, match=message):
        read(content)


def test_an_answer_that_names_an_encoding_does_not_choose_the_files():
    written = table("Write <meta charset=windows-1251> for Café.", 2)
    assert read(written.encode()) == written


def test_prompts_and_targets_keep_no_bad_byte():
    Path("grade.txt").write_bytes("Grade the café’s answer.\n".encode() + b"Don\x92t guess.")
    with pytest.raises(AssayError, match=r"grade\.txt:2: the byte after 'Don'"):
        prompt_text(".", "grade")
    Path("targets.toml").write_bytes('[city]\n"Zürich" = 1'.encode("cp1252"))
    with pytest.raises(AssayError, match=r"targets\.toml:2: this line is not UTF-8"):
        read_targets("targets.toml")


def test_a_short_word_that_is_valid_utf8_by_chance_does_not_refuse_its_file():
    rows = [
        "question,answer\n",
        "Whose?,Её\n",
        *["Where?,Поезд уходит в пять часов с главного вокзала.\n"] * 3,
    ]
    assert list(decoded_lines(io.BytesIO("".join(rows).encode("cp1251")), "f")) == rows
