"""Sentences whose meaning lies in their form: who did what to whom, by or to, may or will, do or don't."""

from collections.abc import Iterator, Sequence
from random import Random

from assay.judges.local.checking import as_claim, part_pair
from fit.checker.examples import DENIED, NO, UNSAID, YES, Case, Example
from fit.checker.generated.conclusions import Graded
from fit.checker.generated.wording import dressed, fill, phrase, recapitalised, sentence, written


class Frame:
    """One of `written/frames.toml`, with its words chosen."""

    def __init__(self, chance: Random, things: Sequence[str], having: Sequence[str]) -> None:
        source = written("frames")
        frames = [frame for frame in source["frame"] if frame.keys() & having]
        [self.form] = chance.choices(frames, [frame.get("weight", 1) for frame in frames])
        self.chance = chance
        self.values = dict(zip("abc", chance.sample(things, 3), strict=True))
        self.values |= dict(zip("mn", map(str, sorted(chance.sample(range(3, 400), 2))), strict=True))
        for slots, template in (("pq", "<person>"), ("xy", source["place"]), ("or", source["body"])):
            self.values |= dict(zip(slots, self._two(template), strict=True))
        verb, same = _forms(chance.choice(source["verbs"]))
        deed, also = _forms(chance.choice(source["deeds"]))
        self.values |= dict(zip(("verb", "verbs", "verbed"), verb, strict=False))
        self.values |= dict(zip(("same", "sames", "samed"), same, strict=False))
        self.values |= dict(zip(("do", "does", "done", "did"), deed, strict=True))
        self.values |= {"also_done": also[2], "also_did": also[3]}
        self.values |= {name: self.fill(template) for name, template in self.form.get("fixed", {}).items()}
        text = self.one_of("texts")
        self.text = recapitalised(text if text.endswith("\n") else sentence(text))

    def _two(self, template: str) -> list[str]:
        while True:
            first, second = fill(template, self.chance), fill(template, self.chance)
            if first.split()[0] != second.split()[0]:
                return [first, second]

    def fill(self, template: str) -> str:
        return fill(template, self.chance, **self.values)

    def one_of(self, part: str) -> str:
        return self.fill(self.chance.choice(self.form[part]))


def _forms(entry: str) -> tuple[list[str], list[str]]:
    """The four forms of a verb, and of one that means the same."""
    verbs = [[*verb.split(), verb.split()[2]][:4] for verb in entry.split("/")]
    return verbs[0], verbs[-1]


def cases(chance: Random, things: Sequence[str], asides: Sequence[str], count: int) -> Iterator[Case]:
    """Each text comes with a claim that it makes and one that it does not. Real sentences may stand around it."""
    for _ in range(count // 2):
        frame = Frame(chance, things, ("true", "open"))
        around = [sentence(aside) for aside in chance.sample(asides, chance.choice([0, 0, 1]))]
        text = "\n\n".join(chance.sample([frame.text, *around], 1 + len(around)))
        wrong = [part for part in ("false", "open") for _ in frame.form.get(part, ())]
        for part in (*{"true"} & frame.form.keys(), chance.choice(wrong)):
            claim = frame.one_of(part)
            claim = dressed(claim, chance) if chance.random() < 0.3 else sentence(claim)
            yield Case(as_claim(claim), (text,), {"true": YES, "false": DENIED, "open": UNSAID}[part])


def questions(chance: Random, things: Sequence[str], count: int) -> Iterator[Graded]:
    for _ in range(count // 2):
        frame = Frame(chance, things, ("asks",))
        question, right, wrong = map(frame.fill, chance.choice(frame.form["asks"]))
        answer = frame.text
        if chance.random() < 0.15:
            answer += "\n\n" + phrase("courtesy", chance, subject="this")
        yield from ((question, key, answer, key == right) for key in (right, wrong) if key)


def parts(chance: Random, things: Sequence[str], count: int) -> Iterator[Example]:
    for _ in range(count // 2):
        frame = Frame(chance, things, ("includes",))
        question, *keys = map(frame.fill, chance.choice(frame.form["includes"]))
        for key, labels in zip(keys, (YES, NO), strict=True):
            yield Example("check", part_pair(question, key, frame.text), labels)
