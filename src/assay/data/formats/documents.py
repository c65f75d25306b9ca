"""Splits text, Markdown, HTML and PDF documents into overlapping windows of sentences."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from assay.data.formats.files import lines, open_binary, starts_with
from assay.data.formats.readers import RowFile
from assay.errors import AssayError
from assay.progress import log
from assay.records import Passage, well_formed
from assay.text.parsing import Segment, segments
from assay.text.parsing.html import markdown_of, title_of
from assay.text.parsing.inline import plain_text

# Each window starts half-way through the one before, as in MS MARCO v2.1.
WINDOW_SENTENCES, WINDOW_WORDS = 10, 250
MAX_SEGMENTS_TO_HEADING = 5000

_PDF = b"%PDF-"
_WORD = re.compile(r"\S+")
_HTML = re.compile(r"\s*<(?:!doctype|html|head|body|\?xml|!--|h1|p>|div|article)", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A---\n(?:.*\n){1,50}?---\n")
_LINK = re.compile(r"(`[^`\n]+`|(?s:```.*?```))|!?\[([^\[\]]*)\]\([^()]*\)")


def is_document(path: Path) -> bool:
    """Return whether a file is prose, and not a table of passages."""
    if path.suffix.lower() in (".md", ".markdown", ".html", ".htm") or starts_with(path, _PDF):
        return True
    if path.suffix.lower() != ".txt":
        return False
    file = RowFile(path) if path.stat().st_size else None
    return not (file and (file.has_names or file.has_tabs))


def document_passages(path: Path, name: str) -> Iterator[Passage]:
    """Yield a document's windows. Their ids are `name#0`, `name#1` and so on, and so are the same every time."""
    title, text = _read(path)
    parts = [piece for segment in segments(text) for piece in _pieces(text, segment)]
    if not parts:
        log.warning(f"{path} holds no text, and is left out. If it is a scan, run it through OCR first.")
    sentences = [at for at, part in enumerate(parts) if not part.is_heading]
    prefix, start, number = "_".join(name.split()), 0, 0
    while start < len(sentences):
        window = sentences[start : start + WINDOW_SENTENCES]
        while sum(len(text[parts[at].start : parts[at].end].split()) for at in window) > WINDOW_WORDS:
            window.pop()
        shown = [*_headings_over(parts, window[0]), *range(window[0], window[-1] + 1)]
        yield Passage(f"{prefix}#{number}", _window_text(text, parts, shown), title or path.stem)
        is_last = start + len(window) == len(sentences)
        start, number = start + (len(window) if is_last else max(len(window) // 2, 1)), number + 1


def _pieces(text: str, segment: Segment) -> Iterator[Segment]:
    """Split a segment into pieces that each fit in a window."""
    words = list(_WORD.finditer(text, segment.start, segment.end))
    for start in range(0, len(words), WINDOW_WORDS):
        first, last = words[start].start(), words[start : start + WINDOW_WORDS][-1].end()
        yield Segment(first, last, text[first:last], segment.statements)


def _headings_over(parts: Sequence[Segment], first: int) -> list[int]:
    """Return the headings, lead-ins and table header above a window's first segment, so the window can repeat them."""
    claim = next(iter(parts[first].claims), None)
    wanted, lacks_columns = set(claim.context if claim else ()), bool(claim and claim.kind == "cell")
    found = []
    for at in range(first - 1, max(first - MAX_SEGMENTS_TO_HEADING, -1), -1):
        if not (wanted or lacks_columns):
            break
        if parts[at].is_table_header:
            found += [at] if lacks_columns else []
            lacks_columns = False
        elif parts[at].is_heading and (name := parts[at].statements[-1].text.rstrip(":. ")) in wanted:
            wanted.remove(name)
            found.append(at)
    return found[::-1]


def _window_text(text: str, parts: Sequence[Segment], shown: Sequence[int]) -> str:
    pieces = []
    for at in shown:
        gap = text[parts[at].end : parts[at + 1].start] if at + 1 < len(parts) else ""
        pieces += [text[parts[at].start : parts[at].end], gap if "\n" in gap else " "]
    return "".join(pieces[:-1])


def _read(path: Path) -> tuple[str, str]:
    """Return a document's title, and its text as Markdown."""
    if starts_with(path, _PDF):  # a PDF's single line breaks only wrap its text
        return "", "\n\n".join(" ".join(part.split()) for part in re.split(r"\n\s*\n", _pdf_text(path)))
    text = "".join(lines(path))
    if path.suffix.lower() in (".html", ".htm") or _HTML.match(text):
        return title_of(text), markdown_of(text)
    if path.suffix.lower() not in (".md", ".markdown"):
        return "", text
    text = _LINK.sub(lambda found: found[1] or found[2], _FRONT_MATTER.sub("", text))
    title = re.search(r"^# +(.+)", text, re.MULTILINE)
    return plain_text(title[1]) if title else "", text


def _pdf_text(path: Path) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        with open_binary(path) as file:
            text = "\n".join(page.extract_text() for page in PdfReader(file).pages)
    except Exception as error:  # a damaged PDF can raise nearly anything
        raise AssayError(f"{path}: this PDF cannot be read ({error}). Save it with no password.") from error
    return well_formed(re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text))
