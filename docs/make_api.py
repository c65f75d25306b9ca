"""Write docs/api.md from the docstrings. Tests run their examples, and check that the page is current."""

import inspect
import re
from pathlib import Path
from textwrap import dedent

import assay
from assay.settings import GivenSettings, Settings
from assay.steps.addition import StudySettings

PAGE = Path(__file__).with_name("api.md")
HEAD = """# Python reference

Made by `python docs/make_api.py`. [Python](python.md) is the guide. These names, and what they return, keep working in
later versions; all other modules may change. The examples use the `study` that the first one makes.
"""
COLUMNS = {
    "Args": "Argument",
    "Shared arguments": "Argument that many methods share",
    "Attributes": "Attribute",
}


def documented():
    """Each public name and what it stands for, in the page's order."""
    methods = [name for name in vars(assay.Study) if not name.startswith("_")]
    names = ["Study", *(f"Study.{name}" for name in methods)]
    names += [
        "Project",
        "Project.create",
        "Project.evaluate",
        "Project.gate",
        "label",
        "Rubric",
        "Rubric.yes_no",
        "Judge",
    ]
    names += ["Judge.judge", "Judge.settings", "Judge.batch_size", "Label", "Failure", "AssayError"]
    for name in names:
        owner, _, member = name.partition(".")
        yield name, getattr(getattr(assay, owner), member) if member else getattr(assay, owner)


def parts_of(thing):
    """A docstring's text by heading; the summary is under ""."""
    summary, *rest = re.split(
        r"^(Args|Shared arguments|Attributes|Returns|Example):\n", inspect.getdoc(thing), flags=re.MULTILINE
    )
    return {"": summary.strip()} | {rest[at]: dedent(rest[at + 1]).strip() for at in range(0, len(rest), 2)}


def entries(text):
    return {
        name: " ".join(about.split())
        for name, about in re.findall(r"^(\w+): (.*(?:\n .*)*)", text, re.MULTILINE)
    }


def call(name, thing):
    if thing in (assay.Judge, assay.AssayError):
        return f"class {name}"
    signature = inspect.signature(thing)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def shared_arguments(name, thing):
    """Return the arguments that a method of `Study` leaves to the class's docstring."""
    if not name.startswith("Study."):
        return []
    own, shared = entries(parts_of(thing).get("Args", "")), entries(parts_of(assay.Study)["Shared arguments"])
    return [argument for argument in inspect.signature(thing).parameters if argument in shared.keys() - own]


def section(name, thing):
    parts = parts_of(thing)
    yield f"{'###' if '.' in name else '##'} {name}"
    yield f"```text\n{call(name, thing)}\n```"
    yield parts[""]
    for heading, column in COLUMNS.items():
        if heading in parts:
            yield table(
                [column, "Meaning"], [[f"`{n}`", about] for n, about in entries(parts[heading]).items()]
            )
    if shared := shared_arguments(name, thing):
        yield f"[Shared arguments](#study): {', '.join(f'`{argument}`' for argument in shared)}."
    if "Returns" in parts:
        yield f"**Returns:** {parts['Returns']}"
    if "Example" in parts:
        yield f"```pycon\n{parts['Example']}\n```"


def settings():
    parts, defaults = parts_of(GivenSettings), Settings()
    rows = [
        [f"`{n}`", f"`{getattr(defaults, n)!r}`", about] for n, about in entries(parts["Attributes"]).items()
    ]
    return ["## Settings", parts[""], table(["Setting", "Default", "Meaning"], rows)]


def study_settings():
    parts = parts_of(StudySettings)
    rows = [[f"`{name}`", about] for name, about in entries(parts["Attributes"]).items()]
    return ["## Study settings", parts[""], table(["Setting", "Meaning"], rows)]


def page():
    blocks = [block for name, thing in documented() for block in section(name, thing)]
    return "\n".join([HEAD, *(f"{block}\n" for block in [*blocks, *study_settings(), *settings()])])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
