"""Lists the sentences that changed between two answers, and marks the changed words as `git diff --word-diff` does."""

import html
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import partial

from assay.records import Sentence

MIN_SIMILARITY = 0.5  # two sentences or answers that share this fraction of their words are versions of one
MAX_ANSWER_WORDS = 2000  # longer answers are slow to match, and nobody reads the result

_matcher = partial(SequenceMatcher[str], None, autojunk=False)


def edits(old: Sequence[Sentence], new: Sequence[Sentence]) -> tuple[str, ...]:
    """Return each changed sentence, as in `It costs [-£12-] {+£20+}.` An answer that was wholly rewritten has none."""
    before, after = _lines(old), _lines(new)
    old_words, new_words = " ".join(before).split(), " ".join(after).split()
    if max(len(old_words), len(new_words)) > MAX_ANSWER_WORDS:
        return ()
    if set(before).isdisjoint(after) and _matcher(old_words, new_words).ratio() < MIN_SIMILARITY:
        return ()
    changes = (change for change in _matcher(before, after).get_opcodes() if change[0] != "equal")
    found = [edit for _, i, j, k, m in changes for edit in _block_edits(before[i:j], after[k:m])]
    moved = {edit for edit in found if {f"[-{edit[2:-2]}-]", f"{{+{edit[2:-2]}+}}"}.issubset(found)}
    return tuple(dict.fromkeys(f"Moved: {edit[2:-2]}" if edit in moved else edit for edit in found))


def edit_html(edit: str) -> str:
    """Return an edit as HTML, with the removed words struck out and the added words underlined."""
    struck = re.sub(r"\[-(.*?)-]", r"<del>\1</del>", html.escape(edit))
    return re.sub(r"{\+(.*?)\+}", r"<ins>\1</ins>", struck)


def _lines(sentences: Sequence[Sentence]) -> list[str]:
    """Return the sentences' texts, with a block of code split into its lines."""
    return [" ".join(line.split()) for s in sentences for line in s.text.splitlines() if line.strip()]


def _block_edits(removed: list[str], added: list[str]) -> Iterator[str]:
    """Pair each removed line with the most similar added line, if any is similar enough."""
    for line in removed:
        similarities = [_matcher(line.split(), other.split()).ratio() for other in added]
        if max(similarities, default=0) >= MIN_SIMILARITY:
            yield _word_diff(line.split(), added.pop(similarities.index(max(similarities))).split())
        else:
            yield f"[-{line}-]"
    yield from (f"{{+{line}+}}" for line in added)


def _word_diff(old: list[str], new: list[str]) -> str:
    parts = []
    for kind, i, j, k, m in _matcher(old, new).get_opcodes():
        removed, added = " ".join(old[i:j]), " ".join(new[k:m])
        parts += [removed] if kind == "equal" else [removed and f"[-{removed}-]", added and f"{{+{added}+}}"]
    return " ".join(filter(None, parts))
