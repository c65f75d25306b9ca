"""What comes of comparing an answer's value with its key's."""

from typing import Literal

Comparison = Literal["equal", "part", "different", "unknown"]
"""`part` is some of the key and nothing else: one of two roots, say, or a number without its unit."""


def of_sets(key: int, answer: int, shared: int) -> Comparison:
    """Compare two sets by their sizes, and the number of members that they share."""
    return "different" if shared < answer else "equal" if shared == key else "part"
