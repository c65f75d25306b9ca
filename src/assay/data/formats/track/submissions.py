"""Checks the citations and word limits of the track's submissions, and writes an answer as a submission's row."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from msgspec.structs import replace

from assay.data.formats.track.rules import TrackRules
from assay.progress import log
from assay.records import Answer
from assay.wording import call, counted


def cited_passages(citations: Any, references: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the passages that a sentence cites, strongest first, and a message for each invalid citation."""
    if isinstance(citations, dict) and all(isinstance(value, int | float) for value in citations.values()):
        citations = sorted(citations, key=citations.__getitem__, reverse=True)
    if not isinstance(citations, list):
        return [], [f"`citations` is {citations!r:.40}, not a list. Write a list, such as [0, 2]."]
    passages, faults = [], []
    for citation in citations:
        if isinstance(citation, str) and citation.strip():
            if citation in references or not references:
                passages.append(citation)
            else:
                faults.append(f"citation {citation!r} is not among the references. Add it to them.")
        elif isinstance(citation, bool) or not isinstance(citation, int | float) or citation % 1 != 0:
            faults.append(f"citation {citation!r:.40} is neither an index nor a passage id. Write either.")
        elif 0 <= citation < len(references):
            passages.append(references[int(citation)])
        else:
            faults.append(
                f"citation {citation} points outside the {counted(len(references), 'reference')} listed, "
                "counted from 0. Fix the number or add the reference."
            )
    return passages, faults


def count_words(text: str, year: int) -> int:
    return len((text if year >= 2026 else unicodedata.normalize("NFKC", text)).split())


def submission_row(answer: Answer, question: str, year: int) -> dict[str, Any]:
    references = (*answer.references, *dict.fromkeys(answer.invented_citations))
    sentences = [
        {"text": s.text, "citations": list(map(references.index, s.citations))} for s in answer.sentences
    ]
    body = {"references": references, "answer": sentences}
    if year == 2024:
        ids = {"run_id": answer.run, "topic_id": answer.topic, "topic": question}
        return {**ids, "response_length": count_words(answer.text, year), **body}
    description = {"type": "automatic"} if year == 2025 else {"run_desc": answer.run}
    metadata = {"team_id": "assay", "run_id": answer.run, **description, **dict(answer.metadata)}
    return {"metadata": metadata | {"narrative_id": answer.topic, "narrative": question}, **body}


def within_limits(answer: Answer, rules: TrackRules) -> Answer:
    """Return an answer without the sentences and citations that exceed the track's limits."""
    totals = accumulate(count_words(sentence.text, rules.year) for sentence in answer.sentences)
    kept = tuple(
        replace(sentence, citations=sentence.citations[: rules.max_citations])
        for sentence, total in zip(answer.sentences, totals, strict=True)
        if total <= rules.max_words
    )
    if kept != answer.sentences:
        log.warning(
            f"{answer.run}'s answer to {answer.topic} is cut to the track's limits for {rules.year} in this file. "
            f"The study and {call('export', 'table')} have all of it."
        )
    return replace(answer, sentences=kept)
