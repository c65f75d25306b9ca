"""Fill in the templates under `written`."""

import re
import tomllib
from functools import cache
from pathlib import Path
from random import Random

_INNERMOST = re.compile(r"\{([^{}]*)\}")
_RANGE = re.compile(r"([\d.]+?)\.\.([\d.]+)")
_SLOT = re.compile(r"<(\w+)>")


@cache
def written(name: str) -> dict:
    return tomllib.loads((Path(__file__).parents[1] / "written" / f"{name}.toml").read_text("utf-8"))


def fill(template: str, chance: Random, **values: str) -> str:
    """Choices are made before values go in, so that a value's own braces stay."""
    while found := _INNERMOST.search(template):
        template = template[: found.start()] + _chosen(found[1], chance) + template[found.end() :]
    return _SLOT.sub(
        lambda slot: values[slot[1]] if slot[1] in values else phrase(slot[1], chance, **values), template
    )


def phrase(name: str, chance: Random, **values: str) -> str:
    return fill(chance.choice(written("phrases")[name]), chance, **values).strip()


def _chosen(options: str, chance: Random) -> str:
    if not (limits := _RANGE.fullmatch(options)):
        return chance.choice(options.split("|"))
    if "." in limits[1]:
        return f"{chance.uniform(float(limits[1]), float(limits[2])):.1f}"
    return str(chance.randint(int(limits[1]), int(limits[2])))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def recapitalised(text: str) -> str:
    return re.sub(r"(?:^|(?<=[a-z]{2}[.!] )|(?<=\n- ))[a-z]", lambda letter: letter[0].upper(), text)


def sentence(clause: str) -> str:
    return capitalised(clause) + ("" if clause.endswith((".", "!", "?")) else ".")


def clause(text: str) -> str:
    """A sentence, as it stands inside another."""
    is_common = re.match(r"(?:The|An?|It|This|These|There|They|He|She|In|Some|Many|You)\b", text)
    return (text[0].lower() + text[1:] if is_common else text).rstrip(". ")


def dressed(claim: str, chance: Random) -> str:
    """A clause as a chat model may put it: bare, with talk of its sources, or under a heading."""
    draw = chance.random()
    if draw < 0.2:
        return capitalised(phrase("wrapped", chance, claim=claim))
    if draw < 0.3:
        return fill("{## <heading>\n\n|**<heading>:** |<lead_in>:\n\n- }", chance) + sentence(claim)
    return sentence(claim)
