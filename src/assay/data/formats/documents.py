"""Text, Markdown, HTML and PDF documents, cut into overlapping windows of sentences."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from assay.data.formats.files import lines, open_binary
from assay.errors import AssayError
from assay.progress import log
from assay.records import Passage, well_formed
from assay.text.parsing import Segment, segments
from assay.text.parsing.html import markdown_of, title_of
from assay.text.parsing.inline import plain_text

SENTENCES, MOST_WORDS = 10, 250  # in a window. Each starts half-way through the last, as in MS MARCO v2.1
FURTHEST_HEADING = 5000  # in sentences or rows

_WORD = re.compile(r"\S+")
_HTML = re.compile(r"\s*<(?:!doctype|html|head|body|\?xml|!--|h1|p>|div|article)", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A---\n(?:.*\n){1,50}?---\n")
_LINK = re.compile(r"(`[^`\n]+`|(?s:```.*?```))|!?\[([^\[\]]*)\]\([^()]*\)")


def is_pdf(path: Path) -> bool:
    with open_binary(path) as file:
        return file.read(5) == b"%PDF-"


def is_marked_up(path: Path) -> bool:
    return path.suffix.lower() in (".md", ".markdown", ".html", ".htm") or is_pdf(path)


def document_passages(path: Path, name: str) -> Iterator[Passage]:
    """Each is `name`, `#` and its number, so a document gives the same ids every time."""
    title, text = _read(path)
    parts = [piece for segment in segments(text) for piece in _pieces(text, segment)]
    if not parts:
        log.warning(f"{path} holds no text, and is left out. If it is a scan, run it through OCR first.")
    counted = [at for at, part in enumerate(parts) if not part.is_heading]
    start = number = 0
    while start < len(counted):
        window = counted[start : start + SENTENCES]
        while sum(len(text[parts[at].start : parts[at].end].split()) for at in window) > MOST_WORDS:
            window.pop()
        shown = [*_headings_over(parts, window[0]), *range(window[0], window[-1] + 1)]
        yield Passage(f"{'_'.join(name.split())}#{number}", _written(text, parts, shown), title or path.stem)
        is_last = start + len(window) == len(counted)
        start, number = start + (len(window) if is_last else max(len(window) // 2, 1)), number + 1


def _pieces(text: str, segment: Segment) -> Iterator[Segment]:
    """Itself, unless it is too long for a window."""
    words = list(_WORD.finditer(text, segment.start, segment.end))
    for start in range(0, len(words), MOST_WORDS):
        first, last = words[start].start(), words[start : start + MOST_WORDS][-1].end()
        yield Segment(first, last, text[first:last], segment.statements)


def _headings_over(parts: Sequence[Segment], first: int) -> list[int]:
    """A window that opens amid a section, a list or a table says again what it stands under."""
    claim = next(iter(parts[first].claims), None)
    wanted, lacks_columns = set(claim.context if claim else ()), bool(claim and claim.kind == "cell")
    found = []
    for at in range(first - 1, max(first - FURTHEST_HEADING, -1), -1):
        if parts[at].is_table_header:
            found += [at] if lacks_columns else []
            lacks_columns = False
        elif parts[at].is_heading and (name := parts[at].statements[-1].text.rstrip(":. ")) in wanted:
            wanted.remove(name)
            found.append(at)
    return found[::-1]


def _written(text: str, parts: Sequence[Segment], shown: Sequence[int]) -> str:
    pieces = []
    for at in shown:
        gap = text[parts[at].end : parts[at + 1].start] if at + 1 < len(parts) else ""
        pieces += [text[parts[at].start : parts[at].end], gap if "\n" in gap else " "]
    return "".join(pieces[:-1])


def _read(path: Path) -> tuple[str, str]:
    """The title and the text, as Markdown."""
    if is_pdf(path):  # its line breaks are only where the page ended
        return "", "\n\n".join(" ".join(part.split()) for part in re.split(r"\n\s*\n", _pdf_text(path)))
    text = "".join(lines(path)).replace("\r\n", "\n").replace("\r", "\n")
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
        raise AssayError(
            f"{path}: this PDF cannot be read ({error}). Save it again, with no password."
        ) from error
    return well_formed(re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text))
