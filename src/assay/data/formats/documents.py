"""Text, Markdown, HTML and PDF documents, cut into overlapping windows of sentences."""

import logging
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from assay.data.formats.files import lines, unpacked
from assay.errors import AssayError
from assay.progress import log
from assay.records import Passage, well_formed
from assay.text.sentences import split_sentences

SENTENCES, MOST_WORDS = 10, 250  # in a window. Each starts half-way through the last, as in MS MARCO v2.1

_HTML = re.compile(r"\s*<(?:!doctype|html|head|body|\?xml|!--|h1|p>|div|article)", re.IGNORECASE)
_UNREAD = ("script", "style", "nav", "footer", "noscript", "template", "svg")
_INLINE = ("a", "b", "i", "em", "strong", "span", "sub", "sup", "code", "small", "u", "mark", "abbr")
_MARKDOWN = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"\A---\n(?:.*\n){1,50}?---\n", ""),
        (r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1"),
        (r"^#{1,6} +(.*)$", r"\n\1\n"),
        (r"^(?:```|> ?).*?|\*\*|`", ""),
    )
]


def is_pdf(path: Path) -> bool:
    with unpacked(path) as file:
        return file.read(5) == b"%PDF-"


def is_marked_up(path: Path) -> bool:
    return path.suffix.lower() in (".md", ".markdown", ".html", ".htm") or is_pdf(path)


def document_passages(path: Path, name: str) -> Iterator[Passage]:
    """Each is `name`, `#` and its number, so a document gives the same ids every time."""
    title, text = _read(path)
    sentences = [
        " ".join(words[start : start + MOST_WORDS])
        for paragraph in re.split(r"\n\s*\n", text)
        for words in map(str.split, split_sentences(paragraph))
        for start in range(0, len(words), MOST_WORDS)
    ]
    if not sentences:
        log.warning(f"{path} holds no text, and is left out. If it is a scan, run it through OCR first.")
    start = number = 0
    while start < len(sentences):
        window = sentences[start : start + SENTENCES]
        while sum(len(sentence.split()) for sentence in window) > MOST_WORDS:
            window.pop()
        yield Passage(f"{'_'.join(name.split())}#{number}", " ".join(window), title or path.stem)
        is_last = start + len(window) == len(sentences)
        start, number = start + (len(window) if is_last else max(len(window) // 2, 1)), number + 1


def _read(path: Path) -> tuple[str, str]:
    """The title and the text."""
    if is_pdf(path):
        return "", _pdf_text(path)
    text = "".join(lines(path))
    if path.suffix.lower() in (".html", ".htm") or _HTML.match(text):
        page = _Page()
        page.feed(text)
        page.close()
        return " ".join(page.title.split()), "".join(page.pieces)
    if path.suffix.lower() not in (".md", ".markdown"):
        return "", text
    title = re.search(r"^# +(.+)", text, re.MULTILINE)
    for pattern, replacement in _MARKDOWN:
        text = pattern.sub(replacement, text)
    return title[1].strip() if title else "", text


def _pdf_text(path: Path) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        with unpacked(path) as file:
            text = "\n".join(page.extract_text() for page in PdfReader(file).pages)
    except Exception as error:  # a damaged PDF can raise nearly anything
        raise AssayError(
            f"{path}: this PDF cannot be read ({error}). Save it again, with no password."
        ) from error
    return well_formed(re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text))


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.title, self._within = "", ""
        self.pieces: list[str] = []

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self._within = self._within or (tag if tag in (*_UNREAD, "title") else "")
        self.pieces.append("" if tag in _INLINE else " " if tag in ("td", "th", "br") else "\n\n")

    def handle_endtag(self, tag: str) -> None:
        self._within = "" if tag == self._within else self._within
        self.pieces.append("" if tag in (*_INLINE, "td", "th", "br") else "\n\n")

    def handle_data(self, data: str) -> None:
        if self._within == "title":
            self.title += data
        elif not self._within:
            self.pieces.append(re.sub(r"\s+", " ", data))
