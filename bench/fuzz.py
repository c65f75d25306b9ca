"""Fuzz our own parsers with atheris: `python -m bench.fuzz TARGET -max_total_time=60 -timeout=5`.

A target may refuse its input with our own error. Anything else that it raises, or a hang, is a fault.
"""

import contextlib
import logging
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["assay"]):
    from assay.data.formats.answers import Lookups
    from assay.data.formats.inputs import ImportContext, read_input
    from assay.data.formats.tables.columns import NamedColumns
    from assay.data.formats.topic_index import TopicIndex
    from assay.data.imports.logs import LogReader
    from assay.data.store.database import Database
    from assay.errors import AssayError
    from assay.judges.chat import read_labels
    from assay.judges.local.values import compare_values
    from assay.models.chat.messages import ChatReply
    from assay.rubrics import load_rubric
    from assay.text.citations import cited_sentences
    from assay.text.citations.sources import Source
    from assay.text.masking import masked
    from assay.text.responses import flags, own_answer

PIECES = {
    "markers": ["[", "]", "1", "-", ",", " ", ". ", "【", "】", "^", "`", "\n", "A", "9999", "†", "# "],
    "quantities": [
        *"0 1 9 . , ^ - / e x 10^ % ° C kg m s c ( ) { } $ ½ ⁻ ³ ± A. B. Cs U ? :".split(), " ", " per ", " or ", "|",  # noqa: SIM905
        "half", " million", "one ", "not ", "\\frac", "<think>", "Answer", " and ", "eV", "dB", "degC", "How many ",
    ],
    "replies": [
        *'{ } [ ] : , " 1 2.0 1e999 null true "label" "verdicts" "id" "marks" <think> </think> ```'.split(),  # noqa: SIM905
    ],
    "tables": [
        *'id question answer label nuggets references text 1 1.0 " , ; { } [ ] : null sep= Q0 [1] ?'.split(),  # noqa: SIM905
        *"\t\n ",
    ],
}  # fmt: skip
EMPTY = Database(None)
FILE = Path(tempfile.mkdtemp(), "input")


def markers(text):
    cited_sentences(text, [Source("a", ("a.txt",)), Source("b")])


def quantities(text):
    question, key, answer, *_ = [*text.split("|"), "", ""]
    compare_values(key, own_answer(question, answer), question)
    flags(question, masked(answer))


def replies(text):
    for rubric, count in (("hallucination", 1), ("support", 2)):
        assert len(read_labels(load_rubric(rubric), count, ChatReply(text))) == count


def tables(text):
    FILE.write_bytes(text.encode("latin-1", "replace"))
    for kind in ("topics", "passages", "rankings", "answers", "nuggets", "labels"):
        with contextlib.suppress(AssayError):
            known = Lookups(TopicIndex())
            logs = LogReader(EMPTY, known, None, replaces=False)
            list(read_input(FILE, kind, "input", ImportContext(known, NamedColumns({}), logs.table_entries)))


def main():
    name = sys.argv.pop(1)
    target, pieces = globals()[name], PIECES[name]
    logging.disable()
    # Regular expressions give the fuzzer nothing to steer by, so most bytes stand for pieces of the grammar.
    atheris.Setup(
        sys.argv,
        lambda data: target(
            "".join(pieces[b % len(pieces)] if b < 224 else chr(b - 224) * (b % 2) or chr(b) for b in data)
        ),
    )
    atheris.Fuzz()


main()
