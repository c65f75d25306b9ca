"""The words of English that rules go by, wherever they are used."""

import re

LANGUAGE = "english"  # as the stemmers name it
ARTICLES = ("a", "an", "the")
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all also am an and any are as at be because been before being between both but by
        can could did do does doing during each for from had has have having he her here hers him his how
        i if in into is it its itself may me might must my of on or our ours s shall she should so some
        such than that the their theirs them then there these they this those through to too us very was
        we were what when where which while who whom whose why will with would you your yours""",
    )
)
# A sentence that opens with one of these needs the sentence before it.
POINTING_BACK = frozenset(("he", "her", "his", "it", "its", "she", "that", "their", "these", "they", "this"))

NEGATION = re.compile(r"\b(?:no|not|never|none|neither|nor|cannot|without)\b|n['’]t\b", re.IGNORECASE)
# Those negations that turn a claim round, which "not only" and "without" do not.
DENIAL = re.compile(
    r"\b(?:not(?! (?:only|just|merely|until)\b)|no|never|neither|cannot|false that|untrue)\b|n['’]t\b",
    re.IGNORECASE,
)

YES_OR_NO_QUESTION = re.compile(
    r"(?!.* or )(?:is|are|was|were|am|do|does|did|can|could|will|would|should|must|may|has|have)(?:n['’]?t)?\b"
    r"(?! you (?:please )?(?:tell|know|say|explain|give|list|remind))",
    re.IGNORECASE,
)

WHY_QUESTION = re.compile(r"why\b|how come\b|what (?:causes|caused|makes)\b", re.IGNORECASE)
# What benchmarks write for the key of a question that has none.
NO_ANSWER_KEY = re.compile(
    r"\W*(?:unanswerable|n/a|no[ _]answer|cannot ?answer|not (?:answerable|mentioned|stated|specified|provided|covered)"
    r"|not in (?:the )?(?:context|doc(?:ument)?s?|passages?|text))\W*",
    re.IGNORECASE,
)

RISE = re.compile(
    r"\b(?:rose|ris(?:e[ns]?|ing)|gr[eo]w(?:n|s|th)?|increas\w+|gain(?:ed|s)?|climbed|jumped|up(?! to))\b",
    re.IGNORECASE,
)
FALL = re.compile(
    r"\b(?:fell|fall(?:en|s|ing)?|shr[aiu]nk|de(?:creas|clin)\w+|drop(?:ped|s)?|los[st]|reduc\w+|down)\b",
    re.IGNORECASE,
)

CLAUSE_END = re.compile(r"[,;:()—] |\b(?:but|while|whereas|although|because)\b")
# Between the things that a key says, any of which an answer may give alone.
POINT_END = re.compile(r"[.;,] | (?:and|because|so|but|which) ")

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
