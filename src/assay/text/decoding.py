"""Decodes a user's file into lines, and detects its encoding if that is not UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO

from assay.errors import Place
from assay.progress import log

MAX_LINE_CHARS = 64_000_000  # a request file with 1,000 passages on a line needs about 2 million
LINES_AT_ONCE = 64
SAMPLE_BYTES, HEADER_LINES = 16_000_000, 3

_BAD_BYTE = "\udcff"  # no valid text decodes to half of a surrogate pair
_MARK = "\ufeff"  # concatenated files have byte order marks in the middle

codecs.register_error("assay.mark", lambda error: (_BAD_BYTE, error.end))


def decoded_lines(file: IO[bytes], name: str) -> Iterator[str]:
    """Yield each line, with its ending normalised to a line feed. An invalid byte is an error, never replaced."""
    encoding, count = _detect_encoding(file, name), 0
    for block in _blocks(file, name, encoding):
        joined = "".join(block)
        if _BAD_BYTE in joined or _MARK in joined or "\0" in joined:
            for number, line in enumerate(block, count + 1):
                _check_line(Place(name, number), line, encoding)
                yield line.removeprefix(_MARK)
        else:
            yield from block
        count += len(block)


def _check_line(place: Place, line: str, encoding: str) -> None:
    if _BAD_BYTE in line:
        before, shown = line.partition(_BAD_BYTE)[0][-30:], encoding.removesuffix("-sig").upper()
        raise place.error(
            f"the byte after {before!r} is not valid {shown}. The file is damaged, or mixes two encodings. "
            "Retype that character, and save the file as UTF-8."
        )
    if 3 * line.count("\0") > len(line):
        raise place.error(
            "this line is UTF-16, but the rest of the file is not. PowerShell's >> does that. Rewrite it as UTF-8."
        )


def _detect_encoding(file: IO[bytes], name: str) -> str:
    file.seek(0)
    start = file.read(SAMPLE_BYTES)
    if start.isascii() and b"\0" not in start:
        return "utf-8"
    from chardet import EncodingEra, detect  # the most accurate detector tried on Windows code pages

    # ASCII lines are valid in any code page, and many of them would outweigh the few that show which one it is.
    sample = b"".join(
        line
        for index, line in enumerate(start.splitlines(keepends=True))
        if index < HEADER_LINES or not line.isascii() or b"\0" in line
    )
    guess = detect(sample, max_bytes=SAMPLE_BYTES, encoding_era=EncodingEra.MODERN_WEB, prefer_superset=True)
    encoding = (guess["encoding"] or "utf-8").lower()
    if encoding.startswith("utf"):
        return encoding
    # One bad byte makes chardet rule out UTF-8, and a code page would then garble all the good lines.
    lines = chain.from_iterable(_blocks(file, name, "latin-1"))
    are_utf8 = [_is_mostly_utf8(line) for line in lines if not line.isascii()]
    # In a script other than Latin, a short word can be valid UTF-8 by accident.
    needed = 1 if encoding == "windows-1252" else max(len(are_utf8) / 2, 1)
    if sample.isascii() or sum(are_utf8) >= needed:
        return "utf-8"
    log.warning(f"{name} is not UTF-8, and was read as {encoding}. If letters look wrong, save it as UTF-8.")
    return encoding


def _is_mostly_utf8(line: str) -> bool:
    """Return whether most runs of non-ASCII bytes are valid UTF-8. In a code page, a few are valid by accident."""
    runs = [run.encode("latin-1") for run in re.findall("[\x80-\xff]+", line)]
    return 2 * sum(_BAD_BYTE not in run.decode("utf-8", "assay.mark") for run in runs) > len(runs)


def _blocks(file: IO[bytes], name: str, encoding: str) -> Iterator[list[str]]:
    """Yield the lines in blocks, which can be checked far more quickly than single lines."""
    file.seek(0)
    text, block = io.TextIOWrapper(file, encoding, "assay.mark"), []
    try:
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARS), ""), 1):
            if len(line) == MAX_LINE_CHARS:
                raise Place(name, number).error(
                    f"the line is over {len(line):,} characters. Put one record on each line."
                )
            block.append(line)
            if number % LINES_AT_ONCE == 0 or len(line) > SAMPLE_BYTES / LINES_AT_ONCE:
                yield block
                block = []
        yield block
    finally:
        if not file.closed:
            text.detach()  # otherwise the wrapper would close the file
