"""A follow-up question, for models and searches that read one text and no conversation."""

from collections.abc import Sequence

_USER = "User: "


def with_last_question(question: str, history: Sequence[str]) -> str:
    """After the user's previous message, which mostly names what "it" is. Earlier ones add more noise than sense."""
    asked = [message.removeprefix(_USER) for message in history if message.startswith(_USER)]
    return " ".join([*asked[-1:], question])


def as_query(question: str, history: Sequence[str]) -> str:
    """For a search by terms, in which the question's own count twice."""
    return f"{with_last_question(question, history)} {question}" if history else question
