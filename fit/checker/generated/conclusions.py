"""Answers that name the key, and may or may not come to it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from assay.text.sentences import split_sentences
from assay.text.terms import terms
from fit.checker.generated.wording import capitalised, clause, fill, phrase, written

Graded = tuple[str, str, str, bool]  # a question, a key, an answer, and whether it is right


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
    answer = phrase(form, chance, **values)
    return re.sub(r"(?:^|(?<=[a-z]{2}[.!] ))[a-z]", lambda letter: letter[0].upper(), answer)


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
