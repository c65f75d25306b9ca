"""The words of English that rules go by, wherever they are used."""

import re

LANGUAGE = "english"  # as the stemmers name it
ARTICLES = ("a", "an", "the")
STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being between both but by
        can could did do does doing during each for from had has have having he her here hers him his how
        i if in into is it its itself may me might must my of on or our ours s shall she should so some
        such than that the their theirs them then there these they this those through to too us very was
        we were what when where which while who whom whose why will with would you your yours""".split()  # noqa: SIM905
)
# A sentence that opens with one of these needs the sentence before it.
POINTING_BACK = frozenset(("he", "her", "his", "it", "its", "she", "that", "their", "these", "they", "this"))

# What benchmarks write for the key of a question that has none.
NO_ANSWER_KEY = re.compile(
    r"\W*(?:unanswerable|n/a|no[ _]answer|cannot ?answer|not (?:answerable|mentioned|stated|specified|provided|covered)"
    r"|not in (?:the )?(?:context|doc(?:ument)?s?|passages?|text))\W*",
    re.IGNORECASE,
)

SMALL_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
NUMBER_WORDS = {word: n for n, word in enumerate(SMALL_NUMBERS)} | {
    word: 10 * n for n, word in enumerate(TENS, 2)
}
MULTIPLES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
FRACTIONS = {
    "half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "seventh": 7, "eighth": 8,
    "ninth": 9, "tenth": 10, "twelfth": 12, "sixteenth": 16, "hundredth": 100, "thousandth": 1000,
}  # fmt: skip
