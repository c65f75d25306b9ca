"""Adds context to a follow-up question, for models and searches that read one text and not a conversation."""

from collections.abc import Sequence


def with_last_question(question: str, history: Sequence[str]) -> str:
    """Prefix the user's previous message, which usually names what "it" is. Earlier messages mostly add noise."""
    asked = [message.removeprefix("User: ") for message in history if message.startswith("User: ")]
    return " ".join([*asked[-1:], question])


def as_query(question: str, history: Sequence[str]) -> str:
    """Return a keyword query for a follow-up question, in which the question's own terms count twice."""
    return f"{with_last_question(question, history)} {question}" if history else question
