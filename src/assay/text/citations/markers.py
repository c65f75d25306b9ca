"""Citation markers as systems write them, and brackets that only look like them. docs/formats.md lists both."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from assay.text.citations.sources import FILE, FILE_ENDING, Cited, Sources
from assay.text.citations.titles import is_phrase
from assay.text.parsing import parse
from assay.text.parsing.parser import MATHEMATICS
from assay.text.urls import URL

FIRST_YEAR = 100  # a number from here up that is no source's is a year or a value, and not a slip

_LABEL = r"(?:sources?|doc(?:ument)?s?|passages?|contexts?)"
_ANY_LABEL = rf"(?:{_LABEL}|ref(?:erence)?s?|cit(?:e|ations?)|chunks?|snippets?|results?|web|id|s(?=\d))"
_CITING_LABEL = re.compile(r"sources?|ref|cit|doc|passage", re.IGNORECASE)  # `[Result: none]` cites nothing
LINK = re.compile(
    r"\[(?P<text>\[[^\[\]\n]{1,20}\]|[^\[\]\n]{1,200})\]"
    r"\( ?<?(?P<address>(?:[^()<>\s]|\([^()\s]{0,99}\)){1,4000})>?(?: [\"'][^\n]{0,200}?[\"'])? ?\)"
    r"|<a\s[^<>]{0,200}?href=[\"']?(?P<href>[^\"'<>\s]{1,4000})[^<>]{0,200}>(?P<anchor>[^\n]{1,200}?)</a>",
    re.IGNORECASE,
)
_BRACKETS = re.compile(
    rf"(?P<link>(?P<round>\()?(?:{LINK.pattern})(?(round)\)))"
    rf"|[(<]<?(?P<autolink>(?=https?://|www\.){URL.pattern})>?[)>]"
    rf"|(?<=[\].!?] )(?P<closing>(?=https?://|www\.){URL.pattern})(?=\.?[ \t]*(?:\n|\Z)|\. )"
    r"|<sup>\[(?P<raised>[^\[\]\n]{1,200})\]</sup>|\[\[(?P<double>[^\[\]\n]{1,200})\]\]"
    r"|<cite>(?P<tagged>[^<>\n]{1,200})</cite>|\\\[(?P<escaped>\d\d?)\\\]"
    r"|[\[【](?P<inside>[^\[\]【】\n]{1,200})[\]】]"
    rf"|\((?P<labelled>{_LABEL}(?:[ _]?\d|:)[^()\[\]\n]{{0,200}})\)"
    rf"|\((?P<file>[^()\[\]\s]{{1,200}}\.{FILE_ENDING}(?:, [^()\n]{{1,20}})?)\)",
    re.IGNORECASE,
)
_ENTRY = re.compile(rf"(?P<label>{_ANY_LABEL}(?![a-z]))?[ _:#^-]*(?P<rest>.*?)\^?", re.IGNORECASE)
_RANGE = re.compile(r"([0-9]{1,4})(?: ?[-–] ?([0-9]{1,4}))?")
_ASSISTANT = re.compile(r"(?:[0-9]{1,4}:(?P<index>[0-9]{1,4})|(?P<number>[0-9]{1,4}))†(?P<name>.*)")
_PLACE_IN_SOURCE = re.compile(r"(?:pp?\.?|pages?|section|§|lines?) ?\d[\d.–-]*", re.IGNORECASE)
_MARK = re.compile(rf"(?:{_ANY_LABEL}|link)?[ _:#^]*(?:\d\d?(?:[,–-] ?\d\d?)*\^?)?|\W*", re.IGNORECASE)
_SITE = re.compile(r"[\w-]+(?:\.[\w-]+)+|https?://\S+")
_BEFORE_AN_ADDRESS = re.compile(
    r"(?:^\W*(?:\d+\W*)?|:|\b(?:at|on|to|from|by|via|is|see|visit|use|open|here|online|page|(?:web)?site|portal|form"
    r"|link|address|url|e\.g|i\.e))(?: ?\[\d+\])*\.? *\Z",
    re.IGNORECASE | re.MULTILINE,
)
_SECOND_BRACKET = re.compile(r"\[([^\[\]\n]{0,40})\]")
_LINE_NUMBER = re.compile(r"^[ \t]*(\[(\d\d?)\])[ \t]+\S", re.MULTILINE)
# Mistral's and ChatGPT's count in lists of their own, which a table of answers does not hold.
_UNKNOWN_NUMBERING = re.compile(r"\[REF\][\d, ]{1,40}\[/REF\]|(?<=\ue202)turn\d+[a-z]+\d+")
SOURCE_HEADING = re.compile(
    r"[#*_ ]{0,9}(?:(?:references?|sources?|citations?)(?: used| cited| consulted)?|bibliography|works cited|footnotes"
    r"|quellen?|fuentes?|références?|referencias|fontes|fonti|bronnen|参考资料|参考文献|来源)[:：*_ ]{0,9}",
    re.IGNORECASE,
)
_ON_A_SOURCE_LINE = re.compile(rf"(?im)^{SOURCE_HEADING.pattern}(?:\[.*\)[,; ]*(?:and )?)?\Z")
_ESCAPED = re.compile(r"\\\[\d\d?\\\]")  # as exporters write `[1]`; amid a line, it is no formula
_RAISED = re.compile(
    r"(?:(?<=[a-z]{3})|(?<=[^\W_][.,;!?])|(?<=[.,;!?][\"”]))"
    r"(?:<sup>(?P<tagged>\d\d?(?:, ?\d\d?)*)</sup>|(?P<digits>[¹²³⁴-⁹][⁰¹²³⁴-⁹]?(?:[,˒][¹²³⁴-⁹][⁰¹²³⁴-⁹]?)*))(?!\w)"
)
LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹˒", "0123456789,")
_MAY_HAVE_CODE = re.compile(r"```|~~~|\$\$|\\\[|\{")
_CODE_SPAN = re.compile(r"`[^`\n]+`")
# Where a bracket of several numbers is what the sentence speaks of. "Shown in [1, 2]" still cites.
_BEFORE_A_VALUE = re.compile(
    r"(?:^|[=∈\[]|\b(?:is|are|be|becomes|returns?|gives|gets?|equals|yields|prints|outputs?|results?|answer|list|array"
    r"|vector|interval|range|set|the|into|over|(?<!ed )(?<!shown )(?<!found )(?<!seen )(?:in|on))\b:?)[ *]*$",
    re.IGNORECASE,
)


class Marker(NamedTuple):
    start: int
    end: int
    cited: tuple[Cited, ...]
    words: str = ""  # those that stay in the sentence, such as a link's


def markers_in(text: str, sources: Sources) -> list[Marker]:
    if not re.search(r"[\[【(<¹²³⁴-⁹]|://|www\.", text):
        return []
    outside, markers = without_code(text), list[Marker]()
    list_numbers = _list_numbers(outside, sources)
    for found in _BRACKETS.finditer(outside):
        last_end = markers[-1].end if markers else -1
        if found.start() < last_end or found.start() in list_numbers:
            continue
        if found["link"]:
            markers += _link(found, text, sources)
        elif found["autolink"] or found["closing"]:
            markers += _autolink(found, text, sources, markers[-1] if markers else None)
        elif reference := _reference_link(found, text, sources):
            markers.append(reference)
        elif found.start() == last_end or not _is_text(found):
            markers += _bracket(found, text, sources)
    return [
        _with_emphasis(marker, text) for marker in sorted([*markers, *_footnotes(outside, sources, markers)])
    ]


def file_cited_in(text: str) -> str:
    """The first bracket that holds a file's name, if there is one."""
    brackets = _BRACKETS.finditer(without_code(text)) if "[" in text else ()
    return next((found[0] for found in brackets if FILE.match(found["inside"] or "")), "")


def unreadable_marker_in(text: str) -> str:
    """The first whose number cannot be matched to a source, if there is one."""
    found = _UNKNOWN_NUMBERING.search(text)
    return found[0] if found else ""


def _footnotes(text: str, sources: Sources, others: Sequence[Marker]) -> list[Marker]:
    """`height²` is a power, so raised numbers cite only where one of them can be none: a 1, or after a full stop."""
    found = [
        (raised, raised["tagged"] or raised["digits"].translate(LOWERED))
        for raised in _RAISED.finditer(text)
        if not any(other.start <= raised.start() < other.end for other in others)
    ]
    if not any(numbers == "1" or not text[raised.start() - 1].isalpha() for raised, numbers in found):
        return []
    return [
        Marker(*raised.span(), cited) for raised, numbers in found if (cited := cited_by(numbers, sources))
    ]


def _with_emphasis(marker: Marker, text: str) -> Marker:
    """`**[3]**` leaves no asterisks behind, and a raised link no tags."""
    for opening, closing in ((" **", "**"), ("<sup>", "</sup>")):
        if (
            text.endswith(opening, 0, marker.start)
            and text.startswith(closing, marker.end)
            and not marker.words
        ):
            return marker._replace(start=marker.start - len(opening.strip()), end=marker.end + len(closing))
    return marker


def _list_numbers(text: str, sources: Sources) -> set[int]:
    """Return the places of `[1]`, `[2]` and so on where they open lines, and count further than the sources go."""
    places, counted = set[int](), list[int]()
    for found in _LINE_NUMBER.finditer(text):
        number = int(found[2])
        counted = (
            [*counted, found.start(1)] if number == len(counted) + 1 else [found.start(1)] * (number == 1)
        )
        if len(counted) > 1 and number not in sources.numbered:
            places.update(counted)
    return places


def without_code(text: str) -> str:
    """Code, mathematics and a record's own brackets are blanked."""
    statements = parse(text) if _MAY_HAVE_CODE.search(text) else ()  # parsing is the slow part of an import
    if any(statement.kind == "value" for statement in statements):
        return re.sub(r'("(?:[^"\\]|\\.)*+")|[\[\]]', lambda found: found[1] or "x", text)
    blanked = list(text)
    places = [(statement.start, statement.end) for statement in statements if statement.kind == "code"]
    places += [found.span() for pattern in (_CODE_SPAN, MATHEMATICS) for found in pattern.finditer(text)]
    for start, end in places:
        if not (
            _ESCAPED.fullmatch(text, start, end)
            and re.search(r"[\w.\]] ?\Z", text[max(start - 2, 0) : start])
        ):
            blanked[start:end] = "x" * (end - start)
    return "".join(blanked)


def _is_text(found: re.Match[str]) -> bool:
    """Only bare numbers can be mistaken."""
    inside, text = found["inside"] or found["double"] or "", found.string
    if not inside or inside.strip("0123456789 ,") or found[0][0] == "【":
        return False
    before, after = text[max(found.start() - 60, 0) : found.start()], text[found.end() : found.end() + 3]
    if after[:1].isascii() and after[:1].isalpha() and not before.endswith(tuple('.!?"”')):
        return True  # `[18]F` is a nuclide, but `hot.[1]Next` only lacks a space
    numbers = inside.replace(",", " ").split()
    if len(numbers) > 1:
        is_nested = before.endswith("], ") and after.startswith("]")
        return (
            "0" in numbers
            or len(set(numbers)) < len(numbers)
            or is_nested
            or bool(_BEFORE_A_VALUE.search(before))
        )
    if name := re.search(r"(?<![\w.])(?:[A-Za-z_]\w*\.)*[A-Za-z_]\w*(?:\[\d+\])*$", before):
        is_indexed = any(f"{name[0].partition('[')[0]}[{index}]" in text for index in ("0", "i", "-1"))
        is_code = re.search(r"^[a-z]$|_|[a-z]{2}\.[a-z]", name[0]) or re.match(r" ?[=+]|\.[a-z]", after)
        return is_indexed or bool(is_code)
    return bool(re.search(r"(?:=|\bequals|\b(?:answer|result|output) is) *$", before))


def _bracket(found: re.Match[str], text: str, sources: Sources) -> list[Marker]:
    inside = found[found.lastindex or 0].strip()
    cited = cited_by(inside, sources)
    invented = [one for one in cited if isinstance(one, str)]
    if not cited or (found["file"] and invented):
        return []
    remarks = [one.partition(":")[2].strip() for one in invented if " " in one.partition(":")[2].strip()]
    stays = not all(map(_is_name, remarks)) or (not _MARK.fullmatch(inside) and _is_spoken_of(found))
    return [Marker(*found.span(), cited, text[found.start() : found.end()] if stays else "")]


def _is_name(words: str) -> bool:
    return bool(_SITE.fullmatch(words)) or (words[:1].isupper() and is_phrase(words))


def _is_spoken_of(found: re.Match[str]) -> bool:
    """Return whether the sentence needs this name, as "The capital is [Paris]" does."""
    before = found.string[max(found.start() - 60, 0) : found.start()]
    if found[0][0] == "(":
        return False
    if re.search(r"(?:\A|\n|[.!?] )[ *-]*\Z", before):
        return _lower_case_follows(found.string, found.end())
    return bool(
        re.search(r"\b(?:is|are|was|were|the|a|an|called|named|use|open) [ *]*\Z", before, re.IGNORECASE)
    )


def _lower_case_follows(text: str, at: int) -> bool:
    return text.startswith(" ", at) and text[at + 1 : at + 2].islower()


def _link(found: re.Match[str], text: str, sources: Sources) -> list[Marker]:
    """A link cites what is at its address. Words that are more than a mark or a name stay in the sentence."""
    start, end = found.span()
    if text[start - 1 : start] == "!":
        return []
    written = text[slice(*found.span("text" if found["text"] else "anchor"))]
    words, address = (
        written.replace("<sup>", "").replace("</sup>", "").strip("[] "),
        found["address"] or found["href"],
    )
    claimed = cited_by(words, sources)
    is_position = words.isdecimal() and int(words) <= sources.count
    is_amount = words.isdecimal() and not is_position and _lower_case_follows(text, end)
    is_only_a_mark = (
        is_position
        or (_MARK.fullmatch(words) and not is_amount)
        or (found["round"] and (claimed or _is_name(words)))
        or (FILE.fullmatch(words) and not _is_spoken_of(found))
        or _ON_A_SOURCE_LINE.search(found.string, max(start - 1000, 0), start)
    )
    claimed = () if is_amount else claimed
    cited = _at_address(address, claimed, sources)
    if not cited or not (is_only_a_mark or claimed or _is_cited_by_itself(address, sources)):
        return []
    if is_only_a_mark:
        return [Marker(start, end, cited)]
    if isinstance(cited[0], str):  # no source stands for its address, so the judges are to see that too
        return [Marker(start, end, cited, text[start:end])]
    return [Marker(start, end, cited, f"({written})" if found["round"] else written)]


def _autolink(found: re.Match[str], text: str, sources: Sources, last: Marker | None) -> list[Marker]:
    """An address cites in round or angle brackets, or after a sentence. It stays if the sentence speaks of it."""
    address, (start, end) = found["autolink"] or found["closing"], found.span()
    if not _is_cited_by_itself(address, sources):
        return []
    stays = _BEFORE_AN_ADDRESS.search(text, max(start - 60, 0), start)
    is_the_markers = last and not last.words and text[last.end : start] in ("", " ") and not stays
    cited = _at_address(address, last.cited if last and is_the_markers else (), sources)
    return [Marker(start, end, cited, text[start:end] if stays else "")] if cited else []


def _is_cited_by_itself(address: str, sources: Sources) -> bool:
    """An address that is passed on from a passage's text is something that the answer says, and no citation."""
    return bool(sources.named(address)) or not sources.mentioning(address)


def _reference_link(found: re.Match[str], text: str, sources: Sources) -> Marker | None:
    """Read `[words][label]`, `[label]` or `[^label]`, where a line of the answer defines the label."""
    if not (sources.labelled and (words := found["inside"])):
        return None
    second = _SECOND_BRACKET.match(found.string, found.end())
    is_mark = _MARK.fullmatch(words) or words.startswith("^")
    if second and not is_mark and (cited := sources.labelled.get((second[1] or words).casefold())):
        return Marker(found.start(), second.end(), (cited,), text[slice(*found.span("inside"))])
    if not words.isdecimal() and (cited := sources.labelled.get(words.casefold())):
        return Marker(*found.span(), (cited,), "" if is_mark else text[slice(*found.span("inside"))])
    return None


def _at_address(address: str, claimed: tuple[Cited, ...], sources: Sources) -> tuple[Cited, ...]:
    first = claimed[0] if claimed else ()
    cited = sources.at(address, first)
    return claimed if cited == first else (cited,)


def cited_by(inside: str, sources: Sources) -> tuple[Cited, ...]:
    """Return what a bracket with this in it cites: nothing, unless all of it is a citation."""
    if len(addresses := URL.findall(inside)) == 1:
        rest = inside.replace(addresses[0], "").strip(" ,:;-–<>")
        claimed = cited_by(rest, sources) if rest else ()
        if claimed or _MARK.fullmatch(rest):
            return _at_address(addresses[0], claimed, sources)
    if assistant := _ASSISTANT.fullmatch(inside):
        number = int(assistant["index"]) + 1 if assistant["index"] else int(assistant["number"])
        return (sources.at(assistant["name"], sources.numbered.get(number, ())) or inside,)
    if not _RANGE.fullmatch(inside) and (named := sources.named(inside)):
        return (named,)
    cited: list[Cited] = []
    label = ""
    for part in re.split(r" ?[,;，] ?(?:and )?| (?:and|&) ", inside):
        entry = _ENTRY.fullmatch(part.strip())
        if cited and _PLACE_IN_SOURCE.fullmatch(part):
            continue
        label = (entry and entry["label"]) or label
        if not (entry and (found := list(_entry(entry, label, sources)))):
            return ()
        cited += found
    return tuple(cited)


def _entry(entry: re.Match[str], label: str, sources: Sources) -> Iterator[Cited]:
    written, numbers = entry[0], _RANGE.fullmatch(entry["rest"])
    if numbers and not label and not re.match(r"[\d^#]", written):  # a negative number
        return
    is_position = numbers and not entry["label"] and int(numbers[1]) in sources.numbered and not label
    if not is_position and (
        named := sources.named(written) or (not numbers and sources.named(entry["rest"]))
    ):
        yield named
    elif numbers:
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        shift = 1 if label.lower() == "id" else 0  # RAGFlow counts from 0
        if label.lower() == "id" and (named := sources.named(entry["rest"])):
            yield named
        elif first <= last < max(FIRST_YEAR, sources.count + 1) and (first or first == last):
            for number in range(first, last + 1):
                yield sources.numbered.get(number + shift) or (written if first == last else str(number))
    elif URL.fullmatch(entry["rest"]):
        yield from _at_address(entry["rest"], (), sources)
    elif entry["rest"] and sources.have_names:
        is_said_to_cite = _CITING_LABEL.match(label) and ":" in written
        if FILE.fullmatch(entry["rest"]) or is_said_to_cite or sources.look_like(written):
            yield written
