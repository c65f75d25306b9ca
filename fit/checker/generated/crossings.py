"""Texts that hold every word of a claim, which is true or false only by what belongs to what.

Names and columns come from large pools, and every true claim has a crossed twin. With few names or few twins, a model
learns to look for the words alone.
"""

import re
from collections.abc import Iterator, Sequence
from random import Random

from assay.judges.local.checking import as_claim
from fit.checker.examples import DENIED, NO, YES, Case
from fit.checker.generated.conclusions import Graded
from fit.checker.generated.records import Column, Fact, Record, claim_of
from fit.checker.generated.wording import capitalised, fill, sentence, written

_PREDICATE = re.compile(r" (?:is|are|was|were|has|have|had|can|will|may|should|[a-z]{3,}ed) ")


def _names(chance: Random, nouns: Sequence[str], count: int) -> list[str]:
    """Several of one sort."""
    frames, own = written("frames"), written("crossings")
    template = chance.choice(
        ["<person>", frames["place"], frames["body"], own["group"], own["group"], *[""] * 4]
    )
    is_proper, names = chance.random() < 0.6, dict[str, None]()
    while len(names) < count:
        name = fill(template, chance) or chance.choice(nouns)
        names[capitalised(name) if is_proper and not template else name] = None
    return list(names)


class Crossable(Record):
    """A small record in which rows differ in every column."""

    def __init__(self, chance: Random, nouns: Sequence[str]) -> None:
        super().__init__(chance)
        own = written("crossings")
        self.rows, self.columns = _names(chance, nouns, chance.choice([2, 2, 3])), self.columns[:2]
        if chance.random() < 0.7:
            self.kind = self.kind | own["any_record"]
            forms = chance.choices(own["column"], k=len(self.columns))
            forms = forms[:1] * len(forms) if chance.random() < 0.4 else forms
            self.columns = [
                self._about(form, noun) for form, noun in zip(forms, chance.sample(nouns, 2), strict=False)
            ]
        values = {column: self._differing(column) for column in self.columns}
        self.facts = [Fact(row, column, values[column].pop()) for row in self.rows for column in self.columns]

    def _about(self, form: dict[str, str], noun: str) -> Column:
        """With one unit for the whole column."""
        unit = self.fill(form.get("unit", ""))
        return Column(
            **{
                part: text.replace("<a>", noun).replace("<u>", unit)
                for part, text in form.items()
                if part != "unit"
            }
        )

    def _differing(self, column: Column) -> list[str]:
        values = [self.fill(column.value) for _ in self.rows]
        return values if len(set(values)) > 1 else self._differing(column)


def records(chance: Random, nouns: Sequence[str], count: int) -> Iterator[Case]:
    for _ in range(count // 2):
        record = Crossable(chance, nouns)
        document, fact = record.as_document(), chance.choice(record.facts)
        rivals = [
            other.value
            for other in record.facts
            if other.value != fact.value
            and (
                other.column == fact.column
                or (other.row, other.column.value) == (fact.row, fact.column.value)
            )
        ]
        yield Case(claim_of(record, fact), (document,), YES)
        yield Case(claim_of(record, fact._replace(value=chance.choice(rivals))), (document,), DENIED)


def predicates(chance: Random, nouns: Sequence[str], claims: Sequence[str], count: int) -> Iterator[Case]:
    """What real claims say, said of other subjects. Those that open alike are told together."""
    said = sorted(
        {claim[found.start() :].rstrip(". ") for claim in claims if (found := _PREDICATE.search(claim))}
    )
    for _ in range(count // 2):
        at = chance.randrange(len(said))
        told = [said[at], chance.choice([said[at - 5], chance.choice(said)])]
        names = _names(chance, nouns, 2)
        clauses = chance.sample([name + what for name, what in zip(names, told, strict=True)], 2)
        joint = fill("{. |. |. |, and |, while |; |, but }", chance)
        text = sentence(joint.join(map(capitalised, clauses) if joint == ". " else clauses))
        yield Case(as_claim(sentence(names[0] + told[0])), (text,), YES)
        yield Case(as_claim(sentence(names[1] + told[0])), (text,), NO)


def questions(chance: Random, nouns: Sequence[str], count: int) -> Iterator[Graded]:
    """The answer names two things, and the question is about one."""
    for _ in range(count // 2):
        question, answer = chance.choice(written("crossings")["asked"])
        right, wrong = _names(chance, nouns, 2)
        verbs = [entry.split()[0] for entry in chance.sample(written("frames")["verbs"], 2)]
        best = chance.sample(written("crossings")["superlatives"].split(), 2)
        words = dict(
            zip(
                ("a", "b", "verb", "other_verb", "best", "other_best"),
                [*chance.sample(nouns, 2), *verbs, *best],
                strict=True,
            )
        )
        question, answer = (
            capitalised(fill(one, chance, x=right, y=wrong, **words)) for one in (question, answer)
        )
        yield from ((question, key, answer, key == right) for key in (right, wrong))
