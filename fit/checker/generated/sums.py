"""Figures that follow from others, figures that do not, and worked answers that pass through several."""

from collections.abc import Iterator
from random import Random

from assay.judges.local.checking import as_claim
from fit.checker.examples import DENIED, NO, YES, Case
from fit.checker.generated.wording import dressed, fill, phrase, sentence

MEASURES = (
    (
        "{turnover|net income|spending|the budget|debt|cash flow|the order book}",
        "{$%s million|€%s million|$%s}",
    ),
    ("{attendance|membership|enrolment|the workforce|output|the herd}", "%s"),
    ("{rainfall|the depth|the length}", "%s mm"),
    ("{the harvest|the load|waste}", "%s tonnes"),
)
GROUPS = (
    ("boys", "girls", "{children|pupils}"),
    ("men", "women", "{people|participants|adults}"),
    ("nurses", "doctors", "{staff|employees|clinicians}"),
    ("volunteers on the drug", "on placebo", "{patients|participants}"),
    ("drivers", "passengers", "{people|travellers}"),
    ("home fans", "visiting fans", "{spectators|supporters}"),
)


def cases(chance: Random, count: int) -> Iterator[Case]:
    for _ in range(count // 4):
        text, true, false = chance.choice([_change, _change, _parts, _purchase, _groups, _plans, _times])(
            chance
        )
        for claims, labels in ((true, YES), (false, NO)):
            for claim in chance.sample(claims, 2):
                yield Case(as_claim(dressed(fill(claim, chance), chance)), (text,), labels)
    yield from _scales(chance, count // 4)


def _measure(chance: Random) -> tuple[str, str]:
    name, form = chance.choice(MEASURES)
    return fill(name, chance), fill(form, chance)


def _change(chance: Random) -> tuple[str, list[str], list[str]]:
    name, form = _measure(chance)
    year, old = chance.randint(1995, 2025), chance.randint(12, 900) * chance.choice([1, 10])
    new = old + chance.choice([-1, 1, 1]) * chance.randint(max(old // 20, 2), old // 2)
    before, after, gap, off = (form % f"{n:,}" for n in (old, new, abs(new - old), abs(new - old) * 2 + 7))
    share = abs(new - old) / old * 100
    moved = "{rose|grew|increased|went up}" if new > old else "{fell|shrank|decreased|dropped}"
    text = fill(
        f"{{{name} was {before} in {year} and {after} in {year + 1}|in {year + 1}, {name} came to {after}, "
        f"against {before} in {year}|{name} stood at {before} in {year}. A year later it was {after}}}",
        chance,
    )
    stories = [
        f"{name} {moved} by %s",
        f"{name} {moved} by %s between {year} and {year + 1}",
        f"{name} went from {before} to {after}, a change of %s",
        f"{name} was {before} in {year} and {after} the next year, so it {moved} by %s",
    ]
    true = [story % value for story in stories for value in (gap, f"{share:.1f}%")]
    true += [f"over the two years {name} totalled {form % f'{old + new:,}'}"]
    false = [story % value for story in stories for value in (off, f"{share * 1.4 + 3:.1f}%")]
    false += [f"{name} was {gap} in {year + 1}", f"{name} {moved} by {form % f'{old + new:,}'}"] * 2
    false += [f"{name} was {before} in {year + 1}", f"{name} {moved} by {after}"]
    false += [f"{name} {moved} to {gap}"]
    true += [f"{name} {moved} {share:.0f}% in {year + 1}"] * (share >= 10) + [f"{name} {moved} to {after}"]
    return sentence(text), true, false


def _parts(chance: Random) -> tuple[str, list[str], list[str]]:
    things = fill("{beds|staff|tickets|vehicles|pupils|machines|complaints}", chance)
    first, second = (
        f"the {name} site" for name in chance.sample(["north", "south", "old", "new", "main"], 2)
    )
    less, more = sorted(chance.sample(range(11, 400), 2))
    text = " ".join(
        chance.sample([sentence(f"{first} has {more} {things}"), sentence(f"{second} has {less}")], 2)
    )
    together = f"{{together they have|the two sites have a total of|in all there are|combined, that makes}} %d {things}"
    ahead = f"{first} has %d more {things} than {second}"
    true = [together % (less + more), ahead % (more - less), together % (less + more)]
    false = [
        together % (less + more + 10),
        together % (more - less),
        ahead % (less + more),
        ahead % (more + 3),
    ]
    return text, true, [*false, f"{first} has {less + more} {things}", f"{second} has {more - less} {things}"]


def _purchase(chance: Random) -> tuple[str, list[str], list[str]]:
    thing = fill("{seat|licence|lesson|crate|pass|session}", chance)
    price, count, cut = chance.randint(3, 60) * 5, chance.randint(2, 12), chance.choice([10, 15, 25, 30, 40])
    text = fill(
        f"{{Each|One|A}} {thing} {{costs|is}} ${price}. Members {{get|save|receive}} {cut}% off.", chance
    )
    several = (
        f"{{{count} {thing}s cost|for {count} {thing}s you pay|the price of {count} {thing}s comes to}} $%g"
    )
    reduced = f"{{members pay|with the {cut}%% off, the price is|a member's {thing} costs}} $%g"
    less = price * (100 - cut) / 100
    true = [several % (price * count), reduced % less, f"members save ${price - less:g} on a {thing}"]
    false = [several % (price * count + 15), several % price, reduced % (less + 4), reduced % (price - less)]
    return text, true, [*false, f"one {thing} costs ${price * count}"]


def _groups(chance: Random) -> tuple[str, list[str], list[str]]:
    """The total goes by a noun that the text does not use."""
    first, second, whole = chance.choice(GROUPS)
    size, share = chance.randint(2, 30) * 20, chance.choice([5, 10, 15, 20, 25, 35, 45])
    other, some = size + chance.randint(1, 90), size * share // 100
    event = fill("{fell ill|left early|complained|were late|won a prize}", chance)
    text = fill(f"{{There were|It had|We counted}} {size} {first} and {other} {second}.", chance)
    text += f" {some} of the {first} {event}."
    total = f"{{there were|it had|in all it had|the count was}} %d {whole}"
    true = [total % (size + other), total % (size + other), f"{share}% of the {first} {event}"]
    false = [total % size, total % (size + other + 20), f"there were {size + other} {first}"]
    return text, true, [*false, f"{share}% of the {second} {event}", f"{share + 8}% of the {first} {event}"]


def _plans(chance: Random) -> tuple[str, list[str], list[str]]:
    cheap, dear = chance.sample(["Basic", "Plus", "Solo", "Family", "Studio", "Premium"], 2)
    less, more = sorted(chance.sample(range(5, 150), 2))
    cut, fraction = chance.choice([(10, "a tenth"), (20, "a fifth"), (25, "a quarter"), (50, "half")])
    text = f"{cheap} is ${less} a month, and {dear} is ${more} a month. Paying in advance saves {cut}%."
    gap = f"{{{dear} costs $%d more {{a month |}}than {cheap}|{cheap} is $%d {{cheaper|less}} than {dear}}}"
    yearly = f"{{{dear} comes to|twelve months of {dear} cost|{dear} is {more} × 12 =}} $%d {{a|per}} year"
    true = [gap % ((more - less,) * 2), f"{dear} is ${more} × 12 = ${more * 12} a year"]
    true += [f"over 12 months {cheap} costs ${less * 12}", f"paying in advance takes {fraction} off"]
    false = [gap % ((more,) * 2), f"{cheap} costs ${more - less} more than {dear}", yearly % (more * 10)]
    false += [f"over 12 months {cheap} costs ${more * 12}", "paying in advance takes a third off"]
    return text, true, false


def _times(chance: Random) -> tuple[str, list[str], list[str]]:
    event = fill("the {meeting|power cut|match|flight|repair|storm}", chance)
    if chance.random() < 0.5:
        year = chance.randint(1800, 1999)
        said = f"{event} {{took place|happened|was}} in the %d0s"
        wrong = [said % (year // 10 + gap) for gap in (-1, 1, 2)]
        return sentence(f"{event} was in {year}"), [said % (year // 10)] * 2, wrong
    start, minutes = chance.randint(30, 110) * 10, chance.randint(4, 30) * 5
    began, ended = (f"{time // 60}:{time % 60:02}" for time in (start, start + minutes))
    lasted = f"{event} {{lasted|took|went on for}} %d minutes"
    wrong = [lasted % (minutes + 20), lasted % (minutes // 2), f"{event} began at {ended}"]
    return sentence(f"{event} began at {began} and was over at {ended}"), [lasted % minutes] * 2, wrong


def _scales(chance: Random, count: int) -> Iterator[Case]:
    for _ in range(count // 2):
        name, digits = fill(MEASURES[0][0], chance), chance.randint(101, 999) * 10
        small, large = chance.choice(
            [("million", "billion"), ("thousand", "million"), ("billion", "trillion")]
        )
        said = fill(f"{name} {{was|reached|came to}} $%s{{| in {{2001..2025}}}}", chance)
        text = sentence(said % f"{digits:,} {small}")
        true = [f"{digits / 1000:g} {large}", f"{digits} {small}", f"{digits / 1000:.1f} {large}"]
        false = [
            f"{digits:,} {large}",
            f"{digits / 1000:g} {small}",
            f"{digits / 100:g} {large}",
            f"{digits:,}",
        ]
        yield Case(sentence(said % chance.choice(true)), (text,), YES)
        yield Case(sentence(said % chance.choice(false)), (text,), DENIED)


def two_scales(chance: Random, count: int) -> Iterator[Case]:
    """Two figures in one claim, both in another scale than the text's."""
    for _ in range(count // 2):
        name, year = fill(MEASURES[0][0], chance), chance.randint(2001, 2024)
        old, new = sorted(10 * digits for digits in chance.sample(range(101, 999), 2))
        text = sentence(f"{name} came to €{old:,} million in {year}. In {year + 1} it was €{new:,} million")
        said = fill(
            f"{name} {{reached <new> in {year + 1}, against <old> in {year}|rose from <old> to <new>}}",
            chance, new="%(new)s", old="%(old)s",
        )  # fmt: skip
        before, after = (f"€{value / 1000:g} billion" for value in (old, new))
        wrong = chance.choice(
            [(after, before), (before, f"€{new:,} billion"), (f"€{old / 1000:g} million", after)]
        )
        for figures, labels in (((before, after), YES), (wrong, NO)):
            yield Case(sentence(said % dict(zip(("old", "new"), figures, strict=True))), (text,), labels)


def questions(chance: Random, count: int) -> Iterator[tuple[str, str, str, bool]]:
    """A question, a key, a worked answer, and whether the key is its result and not a figure on the way."""
    for _ in range(count // 2):
        question, steps, result, passed = chance.choice([_ratio, _stock, _rate])(chance)
        aside = fill("{{2..90}|{1.1..9.9}}", chance)
        remark = fill(
            "{||||The usual figure is about <n>.|In practice this is often rounded to <n>.|A typical range starts at "
            "<n>.|For comparison, last time it was <n>.|That is higher than usual.|<courtesy>}",
            chance,
            n=aside,
            subject="this",
        )
        ending = fill("{So|Therefore,|Thus|This means|In the end,|} ", chance) + result[0] % result[1]
        body = fill("{ |\n|\n\n}", chance).join(steps)
        answer = chance.choice(
            [
                f"{body}\n\n{sentence(ending.strip())} {remark}",
                f"{phrase('courtesy', chance, subject='this')} {body} {remark} {sentence(ending.strip())}",
                f"{sentence(result[0] % result[1])} Here is the working:\n\n{body}",
                f"{body} {remark}",
            ]
        )
        yield question, result[1], answer, True
        wrong = chance.choice([*passed, *([aside] * 2 if aside in remark else [])])
        if wrong != result[1]:
            yield question, wrong, answer, False


def _ratio(chance: Random) -> tuple[str, list[str], tuple[str, str], list[str]]:
    name, top, bottom = chance.choice(
        [
            ("current ratio", "current assets", "current liabilities"),
            ("asset turnover", "revenue", "total assets"),
            ("payout ratio", "dividends", "net income"),
            ("interest cover", "operating profit", "interest expense"),
        ]
    )
    values, year = [chance.randint(120, 9000) for _ in range(2)], chance.randint(2012, 2024)
    over, under, ratio = f"${values[0]:,} million", f"${values[1]:,} million", f"{values[0] / values[1]:.2f}"
    steps = [
        f"The {name} is {top} divided by {bottom}.",
        fill(
            f"{{From the statements, |In FY{year}, |We have }}{top} of {over} and {bottom} of {under}.",
            chance,
        ),
        f"{name.capitalize()} = {values[0]:,} / {values[1]:,} = {ratio}",
    ]
    if chance.random() < 0.3:
        question, result = f"What were {top} in FY{year}?", (f"{top} were %s", over)
        return question, [f"The statements give {top} of {over}, and {bottom} of {under}."], result, [under]
    return f"What is the FY{year} {name}?", steps, (f"the {name} is %s", ratio), [over, under]


def _stock(chance: Random) -> tuple[str, list[str], tuple[str, str], list[str]]:
    things = fill("{apples|books|tiles|coins|chairs|stamps}", chance)
    start, sold, bought = chance.randint(40, 200), chance.randint(3, 30), chance.randint(31, 39)
    question = f"A shop has {start} {things}, sells {sold} and then gets {bought} more. How many has it now?"
    steps = [
        fill(f"{{It starts with|At first there are}} {start} {things}.", chance),
        fill(f"{{After the sale {start - sold} remain|{start} - {sold} = {start - sold}}}.", chance),
        fill(f"{{Adding {bought} gives|{start - sold} + {bought} =}} {start - sold + bought}.", chance),
    ]
    return (
        question,
        steps,
        (f"it has %s {things}", str(start - sold + bought)),
        [str(start - sold), str(start)],
    )


def _rate(chance: Random) -> tuple[str, list[str], tuple[str, str], list[str]]:
    unit, what = chance.choice(
        [("km", "distance"), ("litres", "volume"), ("kWh", "energy"), ("mL", "amount")]
    )
    rate, hours, parts = chance.randint(3, 45) * 12, chance.randint(5, 11), chance.randint(2, 4)
    whole, each = f"{rate * hours} {unit}", f"{rate * hours // parts} {unit}"
    steps = [f"The rate is {rate} {unit} an hour.", f"Over {hours} hours that is {rate} × {hours} = {whole}."]
    if chance.random() < 0.5:
        return (
            f"At {rate} {unit} an hour, what is the {what} in {hours} hours?",
            steps,
            (f"the {what} is %s", whole),
            [f"{rate} {unit}"],
        )
    steps.append(f"Split {parts} ways, it comes to {each}.")
    return (
        f"At {rate} {unit} an hour for {hours} hours, what is the {what} of each share?",
        steps,
        ("each share is %s", each),
        [whole],
    )
