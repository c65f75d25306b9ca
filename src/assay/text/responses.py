"""Finds what a model's raw response holds besides its answer: thinking, invented questions, options, chat and loops."""

import re
from collections import Counter

from assay.text.sentences import split_sentences
from assay.text.terms import STOP_WORDS, has_words, stem, terms, words

FLAGS = {
    "empty": "says nothing",
    "echo": "only repeats the question or its keywords",
    "own questions": "invents questions of its own",
    "own options": "invents multiple-choice options",
    "conversation": "invents a conversation or user names",
    "loop": "repeats itself",
}

# A tag that is only mentioned, or is shown as code, hides nothing.
THINKING_TAG = r"(?:think|thinking|reasoning|scratchpad|work)"
_THINKING = re.compile(
    rf"\A(?:\s*<(?P<opening>{THINKING_TAG})>.*?(?:</(?P=opening)>|\Z))+"
    r"|\A(?:(?!<think).)*?(?<![`\"'])</think(?:ing)?>(?![`\"']| tags?\b)"  # the chat template opened it
    r"|(?P<code>```.*?```|`[^`\n]+`)"
    r"|<(?P<later>think|thinking)>(?! tags?\b| and )(?:(?!<think).)*?</(?P=later)>",
    re.DOTALL | re.IGNORECASE,
)
_ANSWER_LABEL = re.compile(r"\A\W*(?:(?i:answer|response)|A)\W{0,2}:\s*")
_QUESTION_LABEL = re.compile(r"(?<!\w)(?:Question|QUESTION|Q|Problem|Exercise)(?: ?\d{1,3}[:.)](?=\s*\S)|:)")
_IS_QUESTION = re.compile(r"(?i)\W*(?:what|which|who|when|where|why|how|is|are|do|does|did|can)\b.* .*\?$")
_SPEAKER = re.compile(
    r"(?<!\w)(?:Comment|Reply|User|Human|Assistant|Student|Teacher|Interviewer|Me|You) ?\d{0,3}:"
)
_CAPITAL = "[A-ZÀ-ÖØ-ÞĆČŁŚŞŠŻŽЁА-Я]"
_HANDLE = re.compile(r"(?<![\w.@])(?:@\[?[^\W\d][\w.-]{0,29}\w\]?|/?u/\w{3,30})")
_SIGNATURE = re.compile(
    rf"(?<=[Pp]osted by ){_CAPITAL}[\w.-]+(?: {_CAPITAL}\w+)?"
    rf"|\b{_CAPITAL}\w+(?: {_CAPITAL}\w+)?(?= (?:wrote|replied):)"
)
_NAMED_TURN = re.compile(rf"(?:^|(?<=[.!?] )|(?<=\n))({_CAPITAL}\w{{1,20}}(?: {_CAPITAL}\w{{1,20}})?): ")
_OPTION = re.compile(r"(?<![\w(])\(?([A-Ja-j])[.)]\s")
_CHOICE = re.compile(
    r"(?i:answer|correct (?:option|choice)|choose)\W{0,3}(?:(?i:is|option)\W{1,3}){0,2}([A-F]|[a-f](?=\)|\W*$))\b"
)
_STUCK_LETTER = re.compile(r"(\w)\1{19}")
_ASKS_FOR_SEVERAL = re.compile(
    r"\b(?:list|enumerate)\b|\b(?:what|who|which) (?:are|were)\b"
    r"|\b(?:which|what|name|give)(?: the)? (?:two|three|four|five|six|seven|eight|nine|ten|[2-9]|all|both)\b"
    r"|\b(?:which|what|name the)(?: (?!is\b|was\b|does\b|has\b)\w+){0,2} "
    r"(?!does\b|happens\b|makes\b)\w{2,}[^\Wsuia]s (?:are|were|have|do|can|of|[a-z]+[^\Ws]\b)",
    re.IGNORECASE,
)


def own_answer(question: str, response: str) -> str:
    """Return a response without its thinking, and without any quiz or conversation that it goes on to invent."""
    text = _without_preamble(question, response)
    options = options_in(text)
    if options and not options_in(question):
        choice = _CHOICE.search(text)
        if choice and choice[1].upper() in options:
            return options[choice[1].upper()]
        if _is_quiz(question, text):
            return _OPTION.split(text)[0].strip() or " or ".join(options.values())
    text = _QUESTION_LABEL.split(text)[0]
    speaker = _SPEAKER.search(text, 1)  # the answer itself may start with "Assistant:"
    return (text[: speaker.start()] if speaker else text).strip()


def flags(question: str, response: str) -> list[str]:
    """Return the names, from FLAGS, of a response's faults. They follow the error analysis of NuclearQA."""
    text = _without_preamble(question, response)
    is_empty = not (has_words(text) or has_words(without_thinking(response)))
    sentences = split_sentences(text) if "?" in text else ()
    asked = (set(terms(sentence)) for sentence in sentences if _IS_QUESTION.match(sentence))
    applies = {
        "empty": is_empty,
        "echo": not is_empty and is_echo(question, text),
        "own questions": _QUESTION_LABEL.search(text) or any(new - set(terms(question)) for new in asked),
        "own options": options_in(text) and _is_quiz(question, text),
        "conversation": (":" in text and _SPEAKER.search(text)) or user_names(text),
        "loop": _repeats_itself(text),
    }
    return [name for name in FLAGS if applies[name]]


def without_thinking(response: str) -> str:
    return _THINKING.sub(lambda match: match["code"] or "", response) if "<" in response else response


def is_echo(question: str, text: str) -> bool:
    """Return whether a text has only the question's words. Picking one of the question's alternatives is no echo."""
    said, asked = words(text), set(terms(question))
    content = [word for word in said if word not in STOP_WORDS]
    if not content or not all(stem(word) in asked for word in content):
        return not said
    picks_one = "or" in words(question) and "or" not in said
    return not picks_one and not any(map(str.isdigit, text))


def options_in(text: str) -> dict[str, str]:
    """Return a text's multiple-choice options by letter, if it has at least A and B in that order."""
    letters: list[re.Match[str]] = []
    for letter in _OPTION.finditer(text):
        if letter[1].upper() == chr(ord("A") + len(letters)):
            letters.append(letter)
    if len(letters) < 2 or text[: letters[0].start()].rstrip()[-1:].islower():  # "bulb A. Then bulb B."
        return {}
    ends = [letter.start() for letter in letters[1:]] + [len(text)]
    return {
        letter[1].upper(): re.split(r"(?i)(?:the )?(?:correct )?answer\b", text[letter.end() : end])[
            0
        ].strip()
        for letter, end in zip(letters, ends, strict=True)
    }


def asks_for_several(question: str) -> bool:
    return bool(_ASKS_FOR_SEVERAL.search(question))


def user_names(text: str) -> set[str]:
    """Return the handles and signatures in a text, and the speakers' names if it is a conversation."""
    if not any(sign in text for sign in (":", "@", "u/", "osted by")):  # the patterns are slow
        return set()
    labels = ("Answer", "Question", "Comment", "Step")
    turns = Counter(name for name in _NAMED_TURN.findall(text) if not name.startswith(labels))
    speakers = set(turns) if turns.total() > len(turns) >= 2 else set()
    return {*_HANDLE.findall(text), *_SIGNATURE.findall(text), *speakers}


def _without_preamble(question: str, response: str) -> str:
    """Remove the thinking, a restated question and an `Answer:` label from the start of a response."""
    text = without_thinking(response).strip()
    restated, folded = None, text.casefold()
    if question.strip() and all(word in folded for word in question.casefold().split()):  # compiling is slow
        pattern = r"(?:Question: *|Q: *)?" + r"\s+".join(map(re.escape, question.split()))
        restated = re.match(pattern, text, re.IGNORECASE)
    if restated:
        rest = text[restated.end() :]
        if not rest or (question.rstrip()[-1] in "?." and not rest[0].isalnum()):
            text = rest.lstrip("? \n")
    return _ANSWER_LABEL.sub("", text).strip()


def _is_quiz(question: str, text: str) -> bool:
    """Return whether lettered items are options, as opposed to the items of a list that was asked for."""
    return bool(_CHOICE.search(text)) or not (asks_for_several(question) or _OPTION.search(question))


def _repeats_itself(text: str) -> bool:
    """Return whether a phrase comes three times in a row, a quarter of the 6-grams repeat, or a letter is stuck."""
    tokens, all_words = [token.strip(".,;") for token in text.split()], words(text)
    counts = Counter(tokens)
    phrases = ((i, size) for i, token in enumerate(tokens) if counts[token] >= 3 for size in range(1, 13))
    has_loop = any(tokens[i : i + size] * 2 == tokens[i + size : i + 3 * size] for i, size in phrases)
    ngrams = list(zip(*(all_words[start:] for start in range(6)), strict=False))
    repeats = len(ngrams) - len(set(ngrams))
    return has_loop or repeats >= max(len(all_words) / 4, 4) or bool(_STUCK_LETTER.search(text))
