"""Records as tables, lists, JSON and prose, with claims that take a value from the right place or a wrong one."""

import json
import re
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from assay.judges.local.checking import as_claim, claims_in
from assay.text.english import SMALL_NUMBERS
from fit.checker.examples import DENIED, IN_PART, NO, NOT_FULLY, OPEN, YES, Case
from fit.checker.generated.wording import capitalised, dressed, fill, sentence, written

CLAIMS_EACH = 8


class Column(NamedTuple):
    head: str
    says: str
    asks: str
    value: str = "{Yes|No}"
    denies: str = ""


class Fact(NamedTuple):
    row: str
    column: Column
    value: str


class Record:
    """Some rows and columns of one kind of record. The others are there to be wrongly claimed."""

    def __init__(self, chance: Random) -> None:
        self.chance, self.kind = chance, chance.choice(written("records")["record"])
        names = chance.sample(names := self.kind["names"].split("|"), len(names))
        columns = [
            Column(**column) for column in chance.sample(self.kind["columns"], len(self.kind["columns"]))
        ]
        rows, count = chance.randint(1, 4), chance.randint(1, min(len(columns) - 1, 4))
        self.rows, self.absent_rows = names[:rows], names[rows:]
        self.columns, self.absent_columns = columns[:count], columns[count:]
        self.facts = [
            Fact(row, column, self.fill(column.value)) for row in self.rows for column in self.columns
        ]

    def fill(self, template: str, **values: str) -> str:
        return fill(template, self.chance, **values)

    def called(self, row: str) -> str:
        return self.fill(self.kind["called"], x=row)

    def said(self, fact: Fact, subject: str = "") -> str:
        template = fact.column.denies if fact.value == "No" else fact.column.says
        return self.fill(template, x=subject or self.called(fact.row), v=fact.value)

    def asked(self, fact: Fact) -> str:
        return self.fill(fact.column.asks, x=self.called(fact.row))

    def laid_out(self, facts: list[Fact]) -> str:
        """In Markdown. The facts must fill their rows and columns."""
        heads = {fact.column: self.fill(fact.column.head) for fact in facts}
        values = {(capitalised(fact.row), heads[fact.column]): fact.value for fact in facts}
        rows, columns = (list(dict.fromkeys(names)) for names in zip(*values, strict=True))
        corner = self.fill(self.kind["row"])
        if self.chance.random() < 0.3:
            values = {(column, row): value for (row, column), value in values.items()}
            rows, columns, corner = columns, rows, self.fill("{|Feature|Item}")
        if self.chance.random() < 0.55:
            lines = [[corner, *columns], ["---"] * (len(columns) + 1)]
            lines += [[row, *(values[row, column] for column in columns)] for row in rows]
            return "\n".join(f"| {' | '.join(line)} |" for line in lines)
        opening = self.fill("{### %s|**%s**|%s:}")
        return "\n\n".join(
            "\n".join([opening % row, *(f"- {column}: {values[row, column]}" for column in columns)])
            for row in rows
        )

    def as_json(self) -> str:
        name, keys = self.fill(self.kind["row"]), {column: self.fill(column.head) for column in self.columns}
        records = {row: {name.lower(): row} for row in self.rows}
        for fact in self.facts:
            key = keys[fact.column].lower().replace(" ", "_")
            records[fact.row][key] = {"Yes": True, "No": False}.get(fact.value, fact.value)
        return json.dumps(list(records.values()), ensure_ascii=False)

    def as_prose(self) -> str:
        sentences, bullet = [], self.fill("{| |\n- }")
        for before, fact in zip([None, *self.facts], self.facts, strict=False):
            if before and before.row == fact.row and self.chance.random() < 0.15:
                sentences[-1] = f"{sentences[-1][:-1]}, and {self.said(fact)}."
            else:
                sentences.append(sentence(self.said(fact)))
        return "".join((bullet or " ") + one for one in sentences).strip()

    def as_document(self) -> str:
        draw = self.chance.random()
        if draw < 0.12:
            return self.as_json()
        body = self.as_prose() if draw < 0.5 else self.laid_out(self.facts)
        return f"# {self.fill(self.kind['title'])}\n\n{body}" if self.chance.random() < 0.5 else body


def cases(chance: Random, count: int) -> Iterator[Case]:
    for _ in range(count // CLAIMS_EACH):
        record = Record(chance)
        document = record.as_document()
        for fact in chance.choices(record.facts, k=CLAIMS_EACH):
            claimed, labels = (fact, YES) if chance.random() < 0.48 else _tricked(record, fact)
            needs = (fact.row, fact.value.strip("`")) if labels in (YES, DENIED) else ()
            if chance.random() < 0.25:
                claimed = claimed._replace(value=_respelled(claimed.value, chance))
            other = chance.choice(record.facts)
            if other.column != fact.column and chance.random() < 0.25:
                yield _joined(record, claimed, other, Case("", (document,), labels, needs))
            else:
                yield Case(claim_of(record, claimed), (document,), labels, needs)


def _tricked(record: Record, fact: Fact) -> tuple[Fact, tuple[int, ...]]:
    chance, draw = record.chance, record.chance.random()
    if draw < 0.22:
        return fact._replace(row=chance.choice(record.absent_rows)), OPEN
    if draw < 0.36:
        column = chance.choice(record.absent_columns)
        value = record.fill(column.value)
        if figure := re.search(r"\d+", fact.value):  # a figure that the text has, though for something else
            value = re.sub(r"\d+", figure[0], value, count=1)
        return Fact(fact.row, column, value), NO
    if fact.column.denies:
        return fact._replace(value="No" if fact.value == "Yes" else "Yes"), DENIED
    nearby = [other.value for other in record.facts if other.column == fact.column]
    nearby += [
        re.sub(r"\d[\d,.]*", figure[0], fact.value, count=1)
        for other in record.facts
        if other.row == fact.row and (figure := re.search(r"\d[\d,.]*", other.value))
    ][:2]
    invented = [_rescaled(fact.value, chance), *(record.fill(fact.column.value) for _ in range(9))]
    for values in (nearby if draw < 0.8 else [], invented[: 1 if draw > 0.92 else 0], invented):
        if wrong := [value for value in values if value.lstrip("$€£") != fact.value.lstrip("$€£")]:
            return fact._replace(value=chance.choice(wrong)), DENIED
    return fact, YES


def _rescaled(value: str, chance: Random) -> str:
    for unit, other in (
        ("million", "{billion|thousand}"), ("billion", "{million|trillion}"), ("mg", "{g|mcg}"), ("kg", "{g|lb}"),
        ("km", "{m|miles}"), ("GB", "{MB|TB}"), ("hours", "{days|minutes}"), ("days", "{weeks|hours}"),
        ("weeks", "{days|months}"), ("months", "{weeks|years}"), ("seconds", "minutes"), ("cm", "{mm|m}"),
    ):  # fmt: skip
        if value.endswith(f" {unit}"):
            return value.removesuffix(unit) + fill(other, chance)
    return re.sub(r"\d+", lambda digits: digits[0] + "0", value, count=1)


def _respelled(value: str, chance: Random) -> str:
    """The same value, written another way."""
    if found := re.fullmatch(r"(\$?)(\d),(\d{3}) million", value):
        return f"{found[1]}{found[2]}.{found[3].rstrip('0') or 0} billion"
    if found := re.fullmatch(r"(\d{4}) mg", value):
        return f"{int(found[1]) / 1000:g} g"
    if found := re.fullmatch(r"(\d\.\d) k([gm])", value):
        return f"{float(found[1]) * 1000:g} {found[2]}"
    if found := re.fullmatch(r"(\d\d,\d{3})", value):
        return fill("{about|roughly|some} ", chance) + f"{round(int(value.replace(',', '')), -3):,}"
    if (found := re.fullmatch(r"(\d+)( [a-z]{4,})?", value)) and int(found[1]) < len(SMALL_NUMBERS):
        return SMALL_NUMBERS[int(found[1])] + (found[2] or "")
    return re.sub(r"^\$([\d.]+)$", r"\1 dollars", value).replace("%", " percent")


def claim_of(record: Record, fact: Fact) -> str:
    chance, draw = record.chance, record.chance.random()
    if draw < 0.2:
        opening = record.fill("{||## <heading>\n\n|<lead_in>:\n\n}")
        return as_claim(opening + record.laid_out([fact]))
    if draw < 0.32:
        return next(iter(claims_in(record.asked(fact), record.fill("<v>{|.}", v=fact.value))))
    if draw < 0.38:
        return as_claim(f"- **{capitalised(fact.row)}:** {record.said(fact, record.fill('{it|this one}'))}")
    if fact.column.denies and draw < 0.5:
        return as_claim(f"{fact.value}, {record.said(fact)}.")
    return as_claim(dressed(record.said(fact), chance))


def _joined(record: Record, claimed: Fact, true: Fact, case: Case) -> Case:
    """With a true fact beside it, a claim that is left open becomes partly supported."""
    clauses = record.chance.sample([record.said(claimed), record.said(true)], 2)
    labels = {YES: YES, OPEN: IN_PART}.get(case.labels, NOT_FULLY)
    claim = sentence(record.fill("{, and |, while |; }").join(clauses))
    return case._replace(
        claim=as_claim(claim), labels=labels, needs=(*case.needs, true.row, true.value.strip("`"))
    )


def questions(chance: Random, count: int) -> Iterator[tuple[str, str, str, bool]]:
    """A question, a key, an answer that may speak of other rows too, and whether it is right."""
    for _ in range(count):
        record = Record(chance)
        fact = chance.choice(record.facts)
        others = [other for other in record.facts if other != fact and other.column == fact.column]
        told = [fact, *others[: chance.randint(0, 2)]]
        chance.shuffle(told)
        answer = " ".join(dressed(record.said(one), chance) for one in told)
        if chance.random() < 0.15:
            answer = record.laid_out(told)
        wrong = [other.value for other in others] or [record.fill(fact.column.value)]
        key = chance.choice([fact.value, chance.choice(wrong)])
        if fact.column.denies:
            key = record.fill("{Yes|No}")
        yield record.asked(fact), key, answer, key == fact.value
