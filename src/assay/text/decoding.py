"""From the bytes of a user's file to its lines."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from typing import IO

from assay.errors import Place
from assay.progress import log

MAX_LINE_CHARS = 64_000_000  # characters; a request file with 1,000 passages on a line takes about 2 million
SAMPLE_BYTES, OPENING_LINES = 16_000_000, 3

_BAD_BYTE = "\udcff"  # no valid text decodes to half of a surrogate pair

codecs.register_error("assay.mark", lambda error: (_BAD_BYTE, error.end))


def decoded_lines(file: IO[bytes], name: str) -> Iterator[str]:
    """Yield each line, with a line feed for its ending. A byte that is not valid is refused, never replaced."""
    encoding = _encoding_of(file, name)
    for place, line in _lines(file, name, encoding):
        if (at := line.find(_BAD_BYTE)) >= 0:
            raise place.error(
                f"the byte after {line[max(at - 30, 0) : at]!r} is not valid {encoding.removesuffix('-sig').upper()}. "
                "The file is damaged, or was joined from two encodings. Retype that character, and save it as UTF-8."
            )
        if 3 * line.count("\0") > len(line):
            raise place.error(
                "this line is UTF-16, as PowerShell's >> appends it, but the file is not. Add it again as UTF-8."
            )
        yield line.removeprefix("\ufeff")  # files that were joined have marks inside


def _encoding_of(file: IO[bytes], name: str) -> str:
    from chardet import EncodingEra, detect

    file.seek(0)
    # Plain rows are valid in any code page, and many of them would outweigh the few that tell which it is.
    sample = b"".join(
        line
        for at, line in enumerate(file.read(SAMPLE_BYTES).splitlines(keepends=True))
        if at < OPENING_LINES or not line.isascii() or b"\0" in line
    )
    found = detect(sample, max_bytes=SAMPLE_BYTES, encoding_era=EncodingEra.MODERN_WEB, prefer_superset=True)
    encoding = (found["encoding"] or "utf-8").lower()
    if encoding.startswith("utf"):
        return encoding
    # For one bad byte chardet rules out UTF-8, and any code page would garble all the good rows.
    are_utf8 = [_is_utf8(line) for _, line in _lines(file, name, "latin-1") if not line.isascii()]
    # In other scripts than the Latin, a short word can be valid UTF-8 by chance.
    by_chance = 0 if encoding == "windows-1252" else len(are_utf8) / 2
    if sample.isascii() or sum(are_utf8) >= max(by_chance, 1):
        return "utf-8"
    log.warning(f"{name} is not UTF-8, and was read as {encoding}. If letters look wrong, save it as UTF-8.")
    return encoding


def _is_utf8(line: str) -> bool:
    """Tell whether most runs of bytes beyond ASCII are valid UTF-8. In a code page a few are so by chance."""
    runs = [run.encode("latin-1") for run in re.findall("[\x80-\xff]+", line)]
    return 2 * sum(_BAD_BYTE not in run.decode("utf-8", "assay.mark") for run in runs) > len(runs)


def _lines(file: IO[bytes], name: str, encoding: str) -> Iterator[tuple[Place, str]]:
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, "assay.mark")
    try:
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARS), ""), 1):
            place = Place(name, number)
            if len(line) == MAX_LINE_CHARS:
                raise place.error(
                    f"the line is over {MAX_LINE_CHARS:,} characters. Put one record on each line."
                )
            yield place, line
    finally:
        if not file.closed:
            text.detach()  # or it would close the file
