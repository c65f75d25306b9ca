"""The statements that changed between two answers, with the changed words marked as `git diff --word-diff` does."""

import html
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from assay.records import Sentence

ALIKE = 0.5  # the share of their words from which two statements, or answers, are versions of one
MOST_WORDS = 2000  # in an answer; matching longer ones takes long, and nobody reads the result


def edits(old: Sequence[Sentence], new: Sequence[Sentence]) -> tuple[str, ...]:
    """Return each changed statement, as in `It costs [-£12-] {+£20+}.` Answers that were written anew have none."""
    before, after = _statements(old), _statements(new)
    words = [" ".join(statements).split() for statements in (before, after)]
    if max(map(len, words)) > MOST_WORDS or (
        set(before).isdisjoint(after) and _matcher(*words).ratio() < ALIKE
    ):
        return ()
    changed = (change for change in _matcher(before, after).get_opcodes() if change[0] != "equal")
    found = [edit for _, i, j, k, m in changed for edit in _of_block(before[i:j], after[k:m])]
    moved = {edit for edit in found if {f"[-{edit[2:-2]}-]", f"{{+{edit[2:-2]}+}}"}.issubset(found)}
    return tuple(dict.fromkeys(f"Moved: {edit[2:-2]}" if edit in moved else edit for edit in found))


def edit_html(edit: str) -> str:
    """Return it with the removed words struck out and the added ones underlined."""
    struck = re.sub(r"\[-(.*?)-]", r"<del>\1</del>", html.escape(edit))
    return re.sub(r"{\+(.*?)\+}", r"<ins>\1</ins>", struck)


def _statements(sentences: Sequence[Sentence]) -> list[str]:
    """Return the sentences, with each line of a block of code as a statement of its own."""
    return [" ".join(line.split()) for s in sentences for line in s.text.splitlines() if line.strip()]


def _of_block(removed: list[str], added: list[str]) -> Iterator[str]:
    """Pair each removed statement with the added one that is most like it, if any is like it."""
    for statement in removed:
        words = statement.split()
        likeness = [_matcher(words, other.split()).ratio() for other in added]
        if max(likeness, default=0) >= ALIKE:
            yield _marked(words, added.pop(likeness.index(max(likeness))).split())
        else:
            yield f"[-{statement}-]"
    yield from (f"{{+{statement}+}}" for statement in added)


def _marked(old: list[str], new: list[str]) -> str:
    parts = []
    for kind, i, j, k, m in _matcher(old, new).get_opcodes():
        removed, added = " ".join(old[i:j]), " ".join(new[k:m])
        parts += [removed] if kind == "equal" else [removed and f"[-{removed}-]", added and f"{{+{added}+}}"]
    return " ".join(filter(None, parts))


def _matcher(old: list[str], new: list[str]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, old, new, autojunk=False)
