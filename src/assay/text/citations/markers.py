"""Finds the citation markers in an answer, and skips brackets that only look like them. docs/formats.md lists both."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from assay.text.citations.sources import FILE, FILE_EXTENSION, POINTER, SOURCE_WORD, Sources, Target
from assay.text.parsing import parse
from assay.text.parsing.parser import MATHEMATICS
from assay.text.urls import URL

MAX_NAME_CHARS = 45  # for a document's name that has neither capitals nor a year to show that it is a title

LINK = re.compile(
    r"\[(?P<text>\[[^\[\]\n]{1,20}\]|[^\[\]\n]{1,200})\]"
    r"\( ?<?(?P<address>(?:[^()<>\s]|\([^()\s]{0,99}\)){1,4000})>?(?: [\"'][^\n]{0,200}?[\"'])? ?\)"
    r"|<a\s[^<>]{0,200}?href=[\"']?(?P<href>[^\"'<>\s]{1,4000})[^<>]{0,200}>(?P<anchor>[^\n]{1,200}?)</a>",
    re.IGNORECASE,
)
SOURCE_HEADING = re.compile(
    r"[#*_ ]{0,9}(?:(?:references?|sources?|citations?)(?: used| cited| consulted)?|bibliography|works cited|footnotes"
    r"|quellen?|fuentes?|références?|referencias|fontes|fonti|bronnen|参考资料|参考文献|来源)[:：*_ ]{0,9}",
    re.IGNORECASE,
)
FROM_SUPERSCRIPT = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹˒", "0123456789,")

_CANDIDATE = re.compile(
    r"(?=[(<\[【\\hw])(?:"  # testing the first character once is far quicker than trying each alternative
    rf"(?P<link>(?P<round>\()?(?:{LINK.pattern})(?(round)\)))"
    rf"|[(<]<?(?P<autolink>(?=https?://|www\.){URL.pattern})>?[)>]"
    rf"|(?<=[\].!?] )(?P<closing>(?=https?://|www\.){URL.pattern})(?=\.?[ \t]*(?:\n|\Z)|\. )"
    r"|<sup>\[(?P<raised>[^\[\]\n]{1,200})\]</sup>|\[\[(?P<double>[^\[\]\n]{1,200})\]\]"
    r"|<cite>(?P<tagged>[^<>\n]{1,200})</cite>|\\\[(?P<escaped>\d\d?)\\\]"
    r"|[\[【](?P<inside>[^\[\]【】\n]{1,200})[\]】]"
    rf"|\((?P<labelled>{SOURCE_WORD}(?:[ _]?\d|:)[^()\[\]\n]{{0,200}})\)"
    rf"|\((?P<file>[^()\[\]\s]{{1,200}}\.{FILE_EXTENSION}(?:, [^()\n]{{1,20}})?)\))",
    re.IGNORECASE,
)
_SUPERSCRIPT = re.compile(
    r"(?=[<¹²³⁴-⁹])(?:(?<=[a-z]{3})|(?<=[^\W_][.,;!?])|(?<=[.,;!?][\"”]))"
    r"(?:<sup>(?P<tagged>\d\d?(?:, ?\d\d?)*)</sup>|(?P<digits>[¹²³⁴-⁹][⁰¹²³⁴-⁹]?(?:[,˒][¹²³⁴-⁹][⁰¹²³⁴-⁹]?)*))(?!\w)"
)
_HAS_EXTENSION = re.compile(rf"\.{FILE_EXTENSION}", re.IGNORECASE)
_LINK_LABEL = re.compile(r"\[([^\[\]\n]{0,40})\]")
_NUMBERED_LINE = re.compile(r"^[ \t]*(\[(\d\d?)\])[ \t]+\S", re.MULTILINE)
_ON_A_SOURCE_LINE = re.compile(rf"(?im)^{SOURCE_HEADING.pattern}(?:\[.*\)[,; ]*(?:and )?)?\Z")
# Mistral's and ChatGPT's markers count in lists of their own, which a table of answers does not include.
_UNRESOLVABLE = re.compile(r"\[REF\][\d, ]{1,40}\[/REF\]|(?<=\ue202)turn\d+[a-z]+\d+")
_ESCAPED_MARKER = re.compile(
    r"\\\[\d\d?\\\]"
)  # exporters write `[1]` this way, so within a line it is not LaTeX
_MAY_HAVE_CODE = re.compile(r"```|~~~|\$\$|\\\[|\{")
_INLINE_CODE = re.compile(r"`[^`\n]+`")
# After these words, a URL or a bracket of numbers is what the sentence is about. "Shown in [1, 2]" still cites.
_INTRODUCES_A_URL = re.compile(
    r"(?:^\W*(?:\d+\W*)?|:|\b(?:at|on|to|from|by|via|is|see|visit|use|open|here|online|page|(?:web)?site|portal|form"
    r"|link|address|url|e\.g|i\.e))(?: ?\[\d+\])*\.? *\Z",
    re.IGNORECASE | re.MULTILINE,
)
_INTRODUCES_A_VALUE = re.compile(
    r"(?:^|[=∈\[]|\b(?:is|are|be|becomes|returns?|gives|gets?|equals|yields|prints|outputs?|results?|answer|list|array"
    r"|vector|interval|range|set|the|into|over|(?<!ed )(?<!shown )(?<!found )(?<!seen )(?:in|on))\b:?)[ *]*$",
    re.IGNORECASE,
)

_SITE = re.compile(r"[\w-]+(?:\.[\w-]+)+|https?://\S+")
_AUTHORS = re.compile(r"\bet al\b|^[A-Z][\w-]+, [A-Z]\.")
_PUBLICATION = re.compile(r"\(\d{4}[a-z]?\)|, \d{4}\b|\bpp?\. ?\d|\b(?:Accessed|Retrieved)\b")
_ASSERTION = re.compile(
    r"\b(?i:is|are|was|were|be|has|have|had|do|does|did|can|cannot|could|must|will|would|should|not|never|only|except"
    r"|unless|if|but|you)\b|\b(?:may|no)\b|n['’]t\b|[$€£] ?\d|\d ?%|(?<![\w.-])\d[\d.,]{0,2} [a-z]"
)
_MINOR_WORDS = {"a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with"}


class Marker(NamedTuple):
    start: int
    end: int
    targets: tuple[Target, ...]
    kept_text: str = ""  # what stays in the sentence when the marker is removed, such as a link's text


def markers_in(text: str, sources: Sources) -> list[Marker]:
    """Return the text's citation markers in order, each with the sources that it cites."""
    if not re.search(r"[\[【(<¹²³⁴-⁹]|://|www\.", text):
        return []
    prose, markers = without_code(text), list[Marker]()
    list_numbers = _list_numbers(prose, sources)
    for match in _CANDIDATE.finditer(prose):
        previous = markers[-1] if markers else Marker(-1, -1, ())
        if match.start() < previous.end or match.start() in list_numbers:
            continue
        if match["link"]:
            marker = _link(match, text, sources)
        elif match["autolink"] or match["closing"]:
            marker = _bare_url(match, text, sources, previous)
        else:
            marker = _reference_link(match, text, sources)
            if not marker and (match.start() == previous.end or not _is_ordinary_bracket(match)):
                marker = _bracket(match, text, sources)
        if marker and marker.targets:
            markers.append(marker)
    markers += _superscripts(prose, sources, markers)
    return [_with_markup(marker, text) for marker in sorted(markers)]


def file_cited_in(text: str) -> str:
    """Return the first bracket that holds a file name, or "" if there is none."""
    matches = _CANDIDATE.finditer(without_code(text)) if "[" in text and _HAS_EXTENSION.search(text) else ()
    return next((match[0] for match in matches if FILE.match(match["inside"] or "")), "")


def unreadable_marker_in(text: str) -> str:
    """Return the first marker whose numbering cannot be matched to the sources, or "" if there is none."""
    match = _UNRESOLVABLE.search(text)
    return match[0] if match else ""


def without_code(text: str) -> str:
    """Overwrite code, formulas and a JSON record's brackets with `x`, so that all offsets stay the same."""
    statements = parse(text) if _MAY_HAVE_CODE.search(text) else ()  # parsing is the slow part of an import
    if any(statement.kind == "value" for statement in statements):
        return re.sub(r'("(?:[^"\\]|\\.)*+")|[\[\]]', lambda match: match[1] or "x", text)
    spans = [(statement.start, statement.end) for statement in statements if statement.kind == "code"]
    spans += [match.span() for pattern in (_INLINE_CODE, MATHEMATICS) for match in pattern.finditer(text)]
    if not spans:
        return text
    characters = list(text)
    for start, end in spans:
        follows_a_word = re.search(r"[\w.\]] ?\Z", text[max(start - 2, 0) : start])
        if not (follows_a_word and _ESCAPED_MARKER.fullmatch(text, start, end)):
            characters[start:end] = "x" * (end - start)
    return "".join(characters)


def is_title(text: str) -> bool:
    """Return whether the text looks like a bibliography entry: it has authors, a year, or title case."""
    if _AUTHORS.search(text):
        return True
    words = [word for word in re.findall(r"[^\W\d_][\w'’]*", text) if word not in _MINOR_WORDS]
    is_title_case = len(words) > 1 and all(word[0].isupper() for word in words)
    return (is_title_case or bool(_PUBLICATION.search(text))) and not _ASSERTION.search(text)


def only_names_a_source(text: str) -> bool:
    """Return whether the text is a title or a short phrase. Text that may state something is left for the judges."""
    asserts = _ASSERTION.search(text) and not text.endswith("?")
    is_statement = asserts or text.endswith((".", "!", "。", "！"))
    return is_title(text) or (len(text) <= MAX_NAME_CHARS and not is_statement)


def _is_proper_name(text: str) -> bool:
    return bool(_SITE.fullmatch(text)) or (text[:1].isupper() and only_names_a_source(text))


def _link(match: re.Match[str], text: str, sources: Sources) -> Marker | None:
    """Read a Markdown or HTML link. Its text stays in the sentence, unless it only points to the source."""
    start, end = match.span()
    if text[start - 1 : start] == "!":  # an image
        return None
    written = text[slice(*match.span("text" if match["text"] else "anchor"))]
    words = written.replace("<sup>", "").replace("</sup>", "").strip("[] ")
    url = match["address"] or match["href"]
    is_source_number = words.isdecimal() and int(words) <= sources.count
    is_amount = words.isdecimal() and not is_source_number and _lower_case_follows(text, end)
    stated = sources.resolve(words)
    targets = sources.resolve_link(url, () if is_amount else stated)
    if (
        is_source_number
        or (POINTER.fullmatch(words) and not is_amount)
        or (match["round"] and (stated or _is_proper_name(words)))
        or (FILE.fullmatch(words) and not _sentence_needs(match))
        or _ON_A_SOURCE_LINE.search(match.string, max(start - 1000, 0), start)
    ):
        return Marker(start, end, targets)
    if not targets or ((is_amount or not stated) and _is_quoted_from_a_passage(url, sources)):
        return None
    if isinstance(targets[0], str):  # the URL is invented, so the judges must see it too
        return Marker(start, end, targets, text[start:end])
    return Marker(start, end, targets, f"({written})" if match["round"] else written)


def _bare_url(match: re.Match[str], text: str, sources: Sources, previous: Marker) -> Marker | None:
    """Read a URL in round or angle brackets, or after a sentence. It stays if the sentence is about it."""
    url, (start, end) = match["autolink"] or match["closing"], match.span()
    if _is_quoted_from_a_passage(url, sources):
        return None
    if _INTRODUCES_A_URL.search(text, max(start - 60, 0), start):
        return Marker(start, end, sources.resolve_link(url), text[start:end])
    belongs_to_previous = not previous.kept_text and text[previous.end : start] in ("", " ")
    return Marker(start, end, sources.resolve_link(url, previous.targets if belongs_to_previous else ()))


def _is_quoted_from_a_passage(url: str, sources: Sources) -> bool:
    """Return whether the URL is copied from a passage's text. It is then part of the answer, not a citation."""
    return not sources.named(url) and bool(sources.mentioning(url))


def _reference_link(match: re.Match[str], text: str, sources: Sources) -> Marker | None:
    """Read `[text][label]`, `[label]` or `[^label]`, where a line of the answer defines the label."""
    words = match["inside"]
    if not (words and sources.by_label):
        return None
    is_pointer = POINTER.fullmatch(words) or words.startswith("^")
    kept_text = "" if is_pointer else text[slice(*match.span("inside"))]
    label = _LINK_LABEL.match(match.string, match.end()) if kept_text else None
    target = sources.by_label.get((label[1] or words).casefold()) if label else None
    if label and target:
        return Marker(match.start(), label.end(), (target,), kept_text)
    target = sources.by_label.get(words.casefold())
    return Marker(*match.span(), (target,), kept_text) if target and not words.isdecimal() else None


def _is_ordinary_bracket(match: re.Match[str]) -> bool:
    """Return whether a bracket of bare numbers is a list, an array index, a value or a nuclide."""
    inside, text = match["inside"] or match["double"] or "", match.string
    if not inside or inside.strip("0123456789 ,") or match[0][0] == "【":
        return False
    before, after = _text_before(match), text[match.end() : match.end() + 3]
    if re.match("[A-Za-z]", after) and not before.endswith(tuple('.!?"”')):
        return True  # `[18]F` is a nuclide, but `hot.[1]Next` only lacks a space
    numbers = inside.replace(",", " ").split()
    if len(numbers) > 1:
        is_nested = before.endswith("], ") and after.startswith("]")
        has_repeats = len(set(numbers)) < len(numbers)
        return "0" in numbers or has_repeats or is_nested or bool(_INTRODUCES_A_VALUE.search(before))
    if name := re.search(r"(?<![\w.])(?:[A-Za-z_]\w*\.)*[A-Za-z_]\w*(?:\[\d+\])*$", before):
        is_indexed = any(f"{name[0].partition('[')[0]}[{index}]" in text for index in ("0", "i", "-1"))
        is_code = re.search(r"^[a-z]$|_|[a-z]{2}\.[a-z]", name[0]) or re.match(r" ?[=+]|\.[a-z]", after)
        return is_indexed or bool(is_code)
    return bool(re.search(r"(?:=|\bequals|\b(?:answer|result|output) is) *$", before))


def _bracket(match: re.Match[str], text: str, sources: Sources) -> Marker | None:
    """Read a bracket such as `[1, 2]` or `[Source: name]`. It stays if it holds a remark, or the sentence needs it."""
    inside = match[match.lastindex or 0].strip()
    targets = sources.resolve(inside)
    invented = [target.partition(":")[2].strip() for target in targets if isinstance(target, str)]
    if match["file"] and invented:
        return None
    has_remark = any(" " in words and not _is_proper_name(words) for words in invented)
    stays = has_remark or (not POINTER.fullmatch(inside) and _sentence_needs(match))
    return Marker(*match.span(), targets, text[match.start() : match.end()] if stays else "")


def _sentence_needs(match: re.Match[str]) -> bool:
    """Return whether the sentence would be incomplete without the bracket, as in "The capital is [Paris]"."""
    before = _text_before(match)
    if match[0][0] == "(":
        return False
    if re.search(r"(?:\A|\n|[.!?] )[ *-]*\Z", before):
        return _lower_case_follows(match.string, match.end())
    return bool(re.search(r"(?i)\b(?:is|are|was|were|the|a|an|called|named|use|open) [ *]*\Z", before))


def _text_before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - 60, 0) : match.start()]


def _lower_case_follows(text: str, offset: int) -> bool:
    return text.startswith(" ", offset) and text[offset + 1 : offset + 2].islower()


def _superscripts(text: str, sources: Sources, others: Sequence[Marker]) -> list[Marker]:
    """Read superscript numbers as markers, if any of them cannot be a power: it is 1, or follows punctuation."""
    numbers = {
        match.span(): match["tagged"] or match["digits"].translate(FROM_SUPERSCRIPT)
        for match in _SUPERSCRIPT.finditer(text)
        if not any(other.start <= match.start() < other.end for other in others)
    }
    if all(written != "1" and text[start - 1].isalpha() for (start, _), written in numbers.items()):
        return []
    markers = (Marker(*span, sources.resolve(written)) for span, written in numbers.items())
    return [marker for marker in markers if marker.targets]


def _with_markup(marker: Marker, text: str) -> Marker:
    """Extend a marker over the bold or superscript markup around it, so that `**[3]**` leaves no asterisks."""
    for opening, closing in ((" **", "**"), ("<sup>", "</sup>")):
        is_enclosed = text.endswith(opening, 0, marker.start) and text.startswith(closing, marker.end)
        if is_enclosed and not marker.kept_text:
            return marker._replace(start=marker.start - len(opening.strip()), end=marker.end + len(closing))
    return marker


def _list_numbers(text: str, sources: Sources) -> set[int]:
    """Return the offsets of `[1]`, `[2]`, … where they number lines and count beyond the last source."""
    offsets, sequence = set[int](), list[int]()
    for match in _NUMBERED_LINE.finditer(text):
        number = int(match[2])
        if number != len(sequence) + 1:
            sequence = []
        if number == len(sequence) + 1:
            sequence.append(match.start(1))
        if len(sequence) > 1 and number not in sources.by_number:
            offsets.update(sequence)
    return offsets
