"""Cut English prose into short statements that can be read alone.

There is no parser here, so the rules lean toward dropping: a pool of passages says its main facts many
times, and one clean wording of each is enough.
"""

import re
from collections.abc import Iterator

from assay.text.english import NEGATION
from assay.text.reading.inline import plain_text
from assay.text.sentences import split_sentences
from assay.text.terms import terms

MIN_WORDS = 4
SHORT = 14  # words; the track's nuggets have up to 12
MAX_WORDS = 24
LONGEST_SENTENCE = 1000  # characters; anything longer is a table or code


def _any(choices: str) -> str:
    """A pattern for any one of some comma-separated words or phrases."""
    return rf"\b(?:{'|'.join(choice.strip() for choice in choices.split(','))})\b"


_AUXILIARY = _any(
    "is, are, was, were, has, have, had, can, cannot, could, may, might, must, should, will, would, "
    "do, does, did"
)
_SUBORDINATE = _any("although, though, while, whereas, because, since, despite, unlike, as, besides")
_CONDITION = _any("if, when, whenever, once, unless, until, after, before, whether")
_PREPOSITION = _any("in, on, at, by, for, from, with, without, to, of, during, through, over, among, like")
_REPORTS = _any(
    "says?, said, states?, stated, notes?, noted, reports?, reported, shows?, showed, shown, finds?, found, "
    "suggests?, suggested, indicates?, indicated, reveals?, revealed, concluded?, explains?, explained, "
    "means, evidence, suggestion, consensus, is (?:clear|true|known)"
)
_MARKER = _any(
    "(?:additional|alternative|consequent|converse|final|first|second|last|important|interesting|similar|"
    "specifical|surprising|ultimate|(?:un)?fortunate|remarkab|notab|basical|essential)ly, "
    "for example, for instance, in (?:fact|addition|short|contrast|turn|other words), as a result, "
    "in (?:general|summary|conclusion|other cases), "
    "of course, on the other hand, on top of that, at the same time, even so, instead, still, meanwhile, "
    "nevertheless, nowadays, overall, first, second, third, next, then, now, today, well, yes, plus, again"
)
_IRREGULAR = _any("became, began, brought, built, came, fell, found, gave, grew, led, made, rose, sent, took")


# A line break before a small letter only wraps the line; any other ends a heading or an item.
_LINE_END = re.compile(r"(?<![,\s])[^\S\n]*\n\s*(?=[^\sa-z])")
_ASIDE = re.compile(r" ?(?:\([^()]*\)|\[[^\[\]]*\])(?= |[.,;:]|$)|[“”\"*]")
_BETWEEN_DASHES = re.compile(r"(?:—| [-–] )[^—–]{1,80}?(?:—| [-–] )")
_BULLET = re.compile(r"^(?:[-•+#>]+|\d{1,2}[.)]) ")
_OPENER = re.compile(
    _any("and, but, so, yet, or, also, thus, hence, therefore, however, moreover, furthermore")
    + rf",? |{_MARKER}, |according to [^,]+, "
    + rf"|{_SUBORDINATE} [^,\d]+, (?![^,]{{0,25}}(?:,| and | or ))"  # unless the comma is a list's
    + rf"|(?:(?!not |no |never |little |\S+n['’]t )[^ ,]+ ){{1,10}}?{_REPORTS} that "
    + rf"|(?:\w+ )?(?:studies|research|surveys|experts|scientists) {_REPORTS} (?=.*{_AUXILIARY})",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r", (?:however|for example|for instance|in fact|therefore|though|too)(?:,|$)"
    r"|(?<!but) (?:also|actually)\b| as well$|, (?:according to .*|(?:\S+ ){0,4}(?:says|said)\b[^,]*)$"
)

# After a joint comes another clause; after a tail's start, only detail on the clause before.
_JOINT = re.compile(r"; |: | ?— ?| [-–]{1,2} (?!\d)|, (?:and|but|so|yet|while|whereas|although|though) ")
_TAIL = re.compile(
    ", "
    + _any(
        "which, who, where, because, since, as, with, like, much like, such as, especially, particularly, "
        "probably, mainly, mostly, often, usually, even, (?:an?|the)(?!.* (?:and|or) ), [a-z]{3,}ing"
    )
    + "| "
    + _any("as well as, in order to, in an (?:effort|attempt) to, so that, even (?:when|though), but(?= )")
)
# These tails may hold the point, so they go only from a clause that is too long with them.
_LATE_TAIL = re.compile(
    ",? "
    + _any(
        "(?:just |partly )?because, while, whereas, although, due to, thanks to, such as, including, "
        "through, throughout, during, across, (?:by|after) [a-z]+ing, "
        "and (?:[a-z]+ed|[a-z]+ly|then|its?|they|their|is|are|was|were|has|have|can|may|will)"
    )
)
_OPEN_PAIR = re.compile(r"\b(?:between|both)\b(?!.* and )|\bnot (?:only|just)\b(?!.* but )")
_UNFINISHED_LIST = re.compile(r",(?: \S+){1,4}$")
_VERB = re.compile(rf" (?:{_AUXILIARY}|{_IRREGULAR}|[a-z]{{2,}}(?:ed|[^su]s)(?= (?!of |and |or )))")
_INTRODUCTION = re.compile(f"{_SUBORDINATE}|{_CONDITION}|{_PREPOSITION}", re.IGNORECASE)

_LAST_CLAUSE_DEPENDS = re.compile(rf"(?:, (?:who|which|{_CONDITION})| that {_CONDITION}) (?:[^,]|,\d)*$")

# "The firm's use of" opens a name for something, and no statement unless a verb shows.
_OWNED = re.compile(r"(?:\w+ )?\w+(?:['’]s|s['’]) ")

_BAD_START = re.compile(
    rf"{_AUXILIARY}(?! not)|(?:\w{{3,}}ed|{_IRREGULAR}) (?:{_PREPOSITION}|around |about )(?!.*, )|"
    + _any(
        "that, such, which, who, what, why, how, where, another, others, both, one of, then, not, let, see, "
        "below is, below are, stating, saying, rather, for (?:full|more)"
    ),
    re.IGNORECASE,
)
_BAD_END = re.compile(
    rf"(?:{_AUXILIARY}|{_PREPOSITION}|{_any('an?, the, and, or, of, to, that, then, not, includes?')})$"
)
_POINTS_ELSEWHERE = re.compile(
    _any(
        "[Tt]his, [Tt]hese, [Tt]hose(?! who| with), [Hh]ere, [Hh]e, [Ss]he, him, ^I, I(?=['’]), [Mm]y, me, "
        "[Ww]e, [Tt]he (?:former|latter|following|above|same(?= is| can| may| might| goes)), as follows, "
        "see (?:below|above)"
    )
)
# Further into a statement, such a pronoun mostly refers to the statement's own subject.
_EARLY_PRONOUN = re.compile(
    r"(?:[^,]*, |(?:\S+ ){0,3})" + _any("it, its, they, their, them, his, her"), re.IGNORECASE
)
_BOILERPLATE = re.compile(
    r"https?:|www\.|[|©@{}<>…?]|\.\.\.|__|"
    + _any(
        "click, subscribe, sign up, log in, (?:read|learn) more, read on, rights reserved, privacy policy, "
        "uses cookies, terms of use, table of contents, et al, (?:photo|image) (?:by|credit), last updated, "
        "more information"
    ),
    re.IGNORECASE,
)


def statements(text: str) -> list[str]:
    """The self-contained statements of `text` in order, each once, with no full stop."""
    clauses = (clause for sentence in _sentences(text) for clause in _clauses(sentence))
    return list(dict.fromkeys(_capitalised(clause) for clause in clauses if _stands_alone(clause)))


def _sentences(text: str) -> Iterator[str]:
    """Declarative sentences, without their asides. One with no full stop has to show a verb."""
    lines = [" ".join(line.split()) for line in _LINE_END.split(text.strip())]
    for line in lines:
        for sentence in split_sentences(line):
            if len(sentence) > LONGEST_SENTENCE:
                continue
            plain = _BULLET.sub("", _BETWEEN_DASHES.sub(" ", _ASIDE.sub("", plain_text(sentence)))).strip()
            has_verb = re.search(_AUXILIARY, plain) or (sentence == text.strip() and _VERB.search(plain))
            is_prose = plain.endswith(".") or (plain[-1:].isalnum() and has_verb)
            if is_prose and not _BOILERPLATE.search(plain):
                yield re.sub(r" (?=[,.;:](?: |$))", "", " ".join(plain.split())).rstrip(".")


def _clauses(sentence: str) -> Iterator[str]:
    sentence = _FILLER.sub("", _without_opener(sentence))
    start = 0
    for joint in _JOINT.finditer(sentence):
        head = sentence[start : joint.start()]
        in_list = joint[0] == ", and " and (
            _UNFINISHED_LIST.search(head) or head.count(",") > bool(_INTRODUCTION.match(head))
        )
        lacks_main_clause = joint[0][0] == "," and _INTRODUCTION.match(head) and "," not in head
        if not in_list and not lacks_main_clause:
            if _VERB.search(head) or (start == 0 and joint[0][0] in ",;" and not _OWNED.match(head)):
                yield _trimmed(head)
            start = joint.end()
    # A whole sentence is trusted to have a verb; a piece of one has to show it.
    if start == 0 or (_VERB.search(sentence, start) and not sentence.startswith("to ", start)):
        yield _trimmed(sentence[start:])


def _trimmed(clause: str) -> str:
    clause = _without_opener(clause).strip(" ,")
    clause = next(_heads(clause, _TAIL), clause)
    # "Not X because Y" does not say "not X".
    if len(clause.split()) > SHORT and not NEGATION.search(clause):
        clause = next(_heads(clause, _LATE_TAIL), clause)
    return _FILLER.sub("", clause)


def _heads(clause: str, tails: re.Pattern[str]) -> Iterator[str]:
    """The beginnings of `clause` that end at a tail and are whole: a subject, a verb and something more."""
    for tail in tails.finditer(clause):
        head = clause[: tail.start()]
        main = head.rpartition(", ")[2] if _INTRODUCTION.match(head) and "," in head else head
        if _INTRODUCTION.match(head) and (main == head or re.match(r"\w+(?:ed|ing)\b", main)):
            continue
        verb = _VERB.search(main)
        is_in_list = tail[0].lstrip(", ").startswith("and") and "," in main
        is_open = (
            is_in_list or _OPEN_PAIR.search(head) or _UNFINISHED_LIST.search(main) or _BAD_END.search(head)
        )
        is_whole = verb and len(terms(main[verb.end() :])) >= 2 and not is_open
        if is_whole and len(head.split()) > MIN_WORDS:
            yield head


def _without_opener(clause: str) -> str:
    while opener := _OPENER.match(clause):
        clause = clause[opener.end() :]
    return clause


def _stands_alone(clause: str) -> bool:
    tokens = clause.split()
    return (
        MIN_WORDS <= len(tokens) <= MAX_WORDS
        and len(set(terms(clause))) >= 3
        and sum(token[0].islower() for token in tokens) * 3 >= len(tokens)  # not a title or a table
        and clause.count("(") == clause.count(")")
        and not (_BAD_START.match(clause) or _BAD_END.search(clause) or _OPEN_PAIR.search(clause))
        and not points_elsewhere(clause)
        and _has_main_clause(clause)
    )


def _has_main_clause(clause: str) -> bool:
    """One that opens with "by", "if" or "doing" has to show a verb beyond that opening."""
    aside = _LAST_CLAUSE_DEPENDS.search(clause)
    if aside and (aside[0].startswith(" that") or not _VERB.search(clause[: aside.start()])):
        return False
    if _INTRODUCTION.match(clause) and "," in clause:
        return bool(_VERB.search(rest := clause.partition(",")[2])) or not re.match(r" \w+ing\b", rest)
    return bool(_VERB.search(clause)) or not re.match(r"\w+ing\b", clause)


def points_elsewhere(clause: str) -> bool:
    """Whether it leans on other sentences, as by a pronoun."""
    return bool(_EARLY_PRONOUN.match(clause) or _POINTS_ELSEWHERE.search(clause))


def _capitalised(clause: str) -> str:
    """Leaves alone a first word such as `pH` or `mRNA`."""
    return clause[0].upper() + clause[1:] if clause.split()[0].islower() else clause
