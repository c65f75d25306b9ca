"""What a model's raw response holds besides its answer: thinking, questions of its own, options, chat, loops."""

import re
from collections import Counter

from assay.text.sentences import split_sentences
from assay.text.terms import terms, words

FLAGS = {
    "empty": "says nothing",
    "echo": "only repeats the question or its keywords",
    "own questions": "invents questions of its own",
    "own options": "invents multiple-choice options",
    "conversation": "invents a conversation or user names",
    "loop": "repeats itself",
}

_THINK = r"(?:think|thinking|reasoning|scratchpad|work)"
# A tag that is only mentioned, or shown as code, hides nothing.
_THINKING = re.compile(
    rf"\A(?:\s*<(?P<opening>{_THINK})>.*?(?:</(?P=opening)>|\Z))+"
    r"|\A(?:(?!<think).)*?(?<![`\"'])</think(?:ing)?>(?![`\"']| tags?\b)"  # the chat template opened it
    r"|(?P<code>```.*?```|`[^`\n]+`)"
    r"|<(?P<later>think|thinking)>(?! tags?\b| and )(?:(?!<think).)*?</(?P=later)>",
    re.DOTALL | re.IGNORECASE,
)
_ANSWER_LABEL = re.compile(r"\A\W*(?:(?i:answer|response)|A)\W{0,2}:\s*")
_OWN_QUESTION = re.compile(r"(?<!\w)(?:Question|QUESTION|Q|Problem|Exercise)(?: ?\d{1,3}[:.)](?=\s*\S)|:)")
_SPEAKER = re.compile(
    r"(?<!\w)(?:Comment|Reply|User|Human|Assistant|Student|Teacher|Interviewer|Me|You) ?\d{0,3}:"
)
_CAPITAL = "[A-ZÀ-ÖØ-ÞĆČŁŚŞŠŻŽЁА-Я]"
_HANDLE = re.compile(r"(?<![\w.@])(?:@\[?[^\W\d][\w.-]{0,29}\w\]?|/?u/\w{3,30})")
_SIGNED = re.compile(
    rf"(?<=[Pp]osted by ){_CAPITAL}[\w.-]+(?: {_CAPITAL}\w+)?"
    rf"|\b{_CAPITAL}\w+(?: {_CAPITAL}\w+)?(?= (?:wrote|replied):)"
)
_NAMED_TURN = re.compile(rf"(?:^|(?<=[.!?] )|(?<=\n))({_CAPITAL}\w{{1,20}}(?: {_CAPITAL}\w{{1,20}})?): ")
_OPTION = re.compile(r"(?<![\w(])\(?([A-Ja-j])[.)]\s")
_CHOICE = re.compile(
    r"(?i:answer|correct (?:option|choice)|choose)\W{0,3}(?:(?i:is|option)\W{1,3}){0,2}([A-F]|[a-f](?=\)|\W*$))\b"
)


def own_answer(question: str, response: str) -> str:
    """Return a response without its thinking, and without the quiz or the conversation that it goes on to invent."""
    text = _unlabelled(question, response)
    if (options := options_in(text)) and not options_in(question):
        first = _OPTION.search(text)
        choices = _CHOICE.findall(text)
        if choices and choices[0].upper() in options:
            return options[choices[0].upper()]
        if first and _is_quiz(question, text):
            return text[: first.start()].strip() or " or ".join(options.values())
    for pattern in (_OWN_QUESTION, _SPEAKER):
        if found := pattern.search(text, pattern is _SPEAKER):
            text = text[: found.start()]
    return text.strip()


def flags(question: str, response: str) -> list[str]:
    """The names, from FLAGS, of the faults that NuclearQA's error analysis found in models' responses."""
    text = _unlabelled(question, response)
    spoken = without_thinking(response)
    found = {
        "empty": not words(spoken),
        "echo": bool(words(spoken)) and is_echo(question, text),
        "own questions": bool(_OWN_QUESTION.search(text))
        or any(_is_own_question(question, sentence) for sentence in split_sentences(text)),
        "own options": bool(options_in(text)) and _is_quiz(question, text),
        "conversation": bool(_SPEAKER.search(text) or user_names(text)),
        "loop": _loops(text),
    }
    return [name for name in FLAGS if found[name]]


def without_thinking(response: str) -> str:
    return _THINKING.sub(lambda found: found["code"] or "", response)


def is_echo(question: str, text: str) -> bool:
    """Nothing but the question's own words; unless it offers a choice, or asks for a yes or a no."""
    if not words(text):
        return True
    said = set(terms(text))
    offers = "or" in words(question) and "or" not in words(text)
    return bool(said) and said <= set(terms(question)) and not offers and not any(map(str.isdigit, text))


def _unlabelled(question: str, response: str) -> str:
    """Without thinking, the question restated at the start, and `Answer:`."""
    text = without_thinking(response).strip()
    restated = re.compile(
        r"(?:Question: *|Q: *)?" + r"\s+".join(map(re.escape, question.split())), re.IGNORECASE
    )
    if (
        question.strip()
        and (found := restated.match(text))
        and not text[found.end() : found.end() + 1].isalnum()
    ):
        text = (
            text[found.end() :].lstrip("? \n")
            if question.rstrip()[-1] in "?." or not text[found.end() :]
            else text
        )
    return _ANSWER_LABEL.sub("", text).strip()


def _is_own_question(question: str, sentence: str) -> bool:
    asks = re.match(
        r"\W*(?:what|which|who|when|where|why|how|is|are|do|does|did|can)\b.* .*\?$", sentence, re.I
    )
    return bool(asks) and not set(terms(sentence)) <= set(terms(question))


def options_in(text: str) -> dict[str, str]:
    """Lettered options, by letter, where there are at least A and B in that order."""
    marks: list[re.Match[str]] = []
    for mark in _OPTION.finditer(text):
        if mark[1].upper() == "ABCDEFGHIJ?"[len(marks)]:
            marks.append(mark)
    if len(marks) < 2 or text[: marks[0].start()].rstrip()[-1:].islower():  # "bulb A. Then bulb B."
        return {}
    ends = [mark.start() for mark in marks[1:]] + [len(text)]
    bodies = (
        re.split(r"(?i)(?:the )?(?:correct )?answer\b", text[m.end() : end])[0]
        for m, end in zip(marks, ends, strict=True)
    )
    return {mark[1].upper(): body.strip() for mark, body in zip(marks, bodies, strict=True)}


def _is_quiz(question: str, text: str) -> bool:
    """Letters may also just number the items of a list that was asked for."""
    return bool(_CHOICE.search(text)) or not (asks_for_several(question) or _OPTION.search(question))


def asks_for_several(question: str) -> bool:
    several = r"two|three|four|five|six|seven|eight|nine|ten|[2-9]|all|both"
    return bool(
        re.search(
            rf"\b(?:list|enumerate)\b|\b(?:what|who|which) (?:are|were)\b"
            rf"|\b(?:which|what|name|give)(?: the)? (?:{several})\b"
            r"|\b(?:which|what|name the)(?: (?!is\b|was\b|does\b|has\b)\w+){0,2} "
            r"(?!does\b|happens\b|makes\b)\w{2,}[^\Wsuia]s (?:are|were|have|do|can|of|[a-z]+[^\Ws]\b)",
            question,
            re.IGNORECASE,
        )
    )


def user_names(text: str) -> set[str]:
    """Handles, signatures, and speakers who take more than one turn each."""
    turns = Counter(
        name
        for name in _NAMED_TURN.findall(text)
        if not name.startswith(("Answer", "Question", "Comment", "Step"))
    )
    speakers = set(turns) if len(turns) >= 2 and turns.total() > len(turns) else set()
    return {*_HANDLE.findall(text), *_SIGNED.findall(text), *speakers}


def _loops(text: str) -> bool:
    said = words(text)
    runs = Counter(zip(*(said[start:] for start in range(6)), strict=False))
    repeated = sum(count - 1 for count in runs.values())
    return (
        _unlooped(text) != " ".join(text.split())
        or repeated >= max(len(said) / 4, 4)
        or bool(re.search(r"(\w)\1{19}", text))
    )


def _unlooped(text: str) -> str:
    """A run of up to 12 words that comes three times or more in a row, once."""
    tokens, kept, at = text.split(), [], 0
    bare = [token.strip(".,;") for token in tokens]
    while at < len(tokens):
        size = next((n for n in range(1, 13) if bare[at : at + n] * 2 == bare[at + n : at + 3 * n]), 0)
        kept += tokens[at : at + (size or 1)]
        run, at = bare[at : at + size], at + (size or 1)
        while size and bare[at : at + size] == run:
            at += size
    return " ".join(kept)
