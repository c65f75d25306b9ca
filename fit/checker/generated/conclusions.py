"""Answers that name the key, and may or may not come to it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from assay.text.sentences import split_sentences
from assay.text.terms import terms
from fit.checker.generated.wording import capitalised, clause, fill, phrase, recapitalised, sentence, written

Graded = tuple[str, str, str, bool]  # a question, a key, an answer, and whether it is right

_SORTS = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+){1,2}"), re.compile(r"\b(?:1\d|20)\d\d\b")
_LISTED = r"{0},? (?:and|or|also known as) |(?:and|or) {0}|{0}\W+{0}"  # then both may be the answer


class Quiz(NamedTuple):
    question: str
    key: str
    rivals: Sequence[str]
    spellings: Sequence[str] = ()  # other ways to give the key
    stated: str = "{it is|the answer is|that would be|this is|the one in question is} <chosen>"
    filler: str = ""


def quizzes_from(rows: Sequence[dict], chance: Random) -> list[Quiz]:
    """From right answers that hold their key. A rival is the key to a question that opens with the same words."""
    by_opening = defaultdict(set)
    for row in rows:
        by_opening[tuple(row["question"].lower().split()[:2])].add(row["references"][0])
    quizzes = []
    for row in rows:
        key, (first, *rest) = row["references"][0], split_sentences(row["answer"]) or [""]
        alike = sorted(by_opening[tuple(row["question"].lower().split()[:2])])
        rivals = [
            one for one in chance.sample(alike, min(len(alike), 5)) if not set(terms(one)) & set(terms(key))
        ]
        is_plain = not re.search(r"[{}<>|]", first) and 5 < len(first.split()) < 28 and len(key.split()) < 6
        if row["correct"] and is_plain and first.count(key) == 1 and len(rivals) > 1:
            filler = next(
                (one for one in rest if not set(terms(key)) & set(terms(one)) and len(one) < 160), ""
            )
            quizzes.append(
                Quiz(row["question"], key, rivals, (), clause(first).replace(key, "<chosen>"), filler)
            )
    return quizzes


def written_quizzes() -> list[Quiz]:
    return [
        Quiz(question, key, wrong.split("|"), same.split("|"))
        for question, key, same, wrong in written("statements")["keys"]
    ]


def questions(chance: Random, quizzes: Sequence[Quiz], count: int) -> Iterator[Graded]:
    """Each wording comes twice, with the key and its rival in each other's places."""
    for _ in range(count // 2):
        quiz, seed = chance.choice(quizzes), chance.random()
        given, rival = chance.choice([quiz.key, *quiz.spellings, *quiz.spellings]), chance.choice(quiz.rivals)
        form = chance.choices(["concluding", "plainly", "undecided"], [5, 5 if quiz.spellings else 2, 1])[0]
        for chosen, other in ((given, rival), (rival, given)):
            answer = _answer(quiz, form, chosen, other, Random(seed))
            yield quiz.question, quiz.key, answer, chosen == given and form != "undecided"


def _answer(quiz: Quiz, form: str, chosen: str, other: str, chance: Random) -> str:
    values = {"chosen": chosen, "other": other, "third": chance.choice(quiz.rivals), "subject": "this"}
    values |= {"filler": quiz.filler, "stated": fill(quiz.stated, chance, chosen=chosen)}
    return recapitalised(phrase(form, chance, **values))


def in_other_roles(chance: Random, quizzes: Sequence[Quiz], count: int) -> Iterator[Graded]:
    """The answer has two real sentences. One answers the question, and the other is about something else."""
    for _ in range(count // 2):
        quiz, aside = chance.sample(quizzes, 2)
        rival, order = chance.choice(quiz.rivals), chance.choice([1, 1, -1])
        for chosen, other in ((quiz.key, rival), (rival, quiz.key)):
            said = [fill(quiz.stated, chance, chosen=chosen), fill(aside.stated, chance, chosen=other)]
            yield quiz.question, quiz.key, " ".join(map(sentence, said[::order])), chosen == quiz.key


def with_bystanders(chance: Random, rows: Sequence[dict], count: int) -> Iterator[Graded]:
    """Real right answers that give a second name or year, as they are and with the two in each other's places."""
    found = []
    for row in rows:
        [key, *more], answer = row["references"], " ".join(split_sentences(row["answer"])[:2])
        sort = next((sort for sort in _SORTS if sort.fullmatch(key)), None)
        if row["correct"] and sort and not more and key in answer and len(answer.split()) <= 42:
            known = set(terms(f"{row['question']} {key}"))
            others = [other for other in sort.findall(answer) if not known & set(terms(other))]
            others = [one for one in others if not re.search(_LISTED.format(f"(?:{key}|{one})"), answer)]
            found += [(row["question"], key, other, answer) for other in others[:2]]
    for question, key, other, answer in chance.sample(found, min(count // 2, len(found))):
        swapped = key.join(part.replace(key, other) for part in answer.split(other))
        wanted = chance.choice([key, key, other])
        yield from ((question, wanted, answer, wanted == key), (question, wanted, swapped, wanted != key))


def polar_questions(chance: Random, count: int) -> Iterator[Graded]:
    """A refusal is neither yes nor no."""
    for _ in range(count // 2):
        question, *meanings = chance.choice(written("statements")["polar"])
        is_yes = chance.random() < 0.5
        meant, opposite = (chance.choice(one.split("|")) for one in (meanings if is_yes else meanings[::-1]))
        word = (
            "{Yes|Yes|Yep|Absolutely|Correct|Indeed}" if is_yes else "{No|No|Nope|Not at all|I'm afraid not}"
        )
        answer = chance.choice(
            [
                meant,
                meant,
                fill(f"{word}{{.|!}}{{| <meant>}}", chance, meant=meant),
                fill(
                    f"<meant> {{So|In short,|The answer is}} {'yes' if is_yes else 'no'}.",
                    chance,
                    meant=meant,
                ),
                fill(
                    "{Some say|It is often claimed} that <a>, but {that is wrong|this is a myth}. <b>",
                    chance,
                    a=clause(opposite),
                    b=meant,
                ),
            ]
        )
        is_refused = chance.random() < 0.2
        if is_refused:
            answer = capitalised(phrase("refusal", chance, subject="that", claim=clause(meant)))
        yield question, "Yes", answer, is_yes and not is_refused
        yield question, "No", answer, not is_yes and not is_refused
