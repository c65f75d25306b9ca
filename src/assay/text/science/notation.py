"""Normalises mathematics that is written in LaTeX, Markdown or Unicode to one plain notation."""

import re
import unicodedata

from assay.text.science.quantities import SMALL_NUMBERS

_FROM_SUPERSCRIPT = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ᵐ", "0123456789-+m")
_SIGNS = str.maketrans(
    {"−": "-", "‑": "-", "‐": "-", "⁄": "/", "∕": "/", "⋅": "·", "’": "'", "º": "°", "˚": "°"}
)
_LATEX_COMMANDS = {
    "times": "×", "cdot": "·", "pm": "±", "mu": "μ", "approx": "≈", "sim": "~", "circ": "°", "degree": "°",
    "geq": "≥", "ge": "≥", "leq": "≤", "le": "≤", "Omega": "Ω", "AA": "Å",
    "log": "log ", "sqrt": "√", "pi": "π", "left": "", "right": "",
}  # fmt: skip
_AND_A_HALF = re.compile(
    rf"(?<![\w.,-])(?<!ty )(\d{{1,6}}|{'|'.join(SMALL_NUMBERS)}|an?)"
    r"( (?:second|minute|hour|day|week|month|year|mile)s?)?"
    r"[- ]and[- ](?:a|one)[- ]half\b(?! li[fv]e|(?<= half)-)",  # not "at 2 and a half-hour later"
    re.IGNORECASE,
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:text|math|operatorname|boxed|ce|rm)[a-z]{0,4}\s?\{([^{}]{0,200})\}", r"\1"),
        (r"\bUS\$", "$"),
        *(  # sums of money, where m is no metre
            (rf"((?:[$€£¥]|USD|EUR|GBP) ?[\d.,]{{0,20}}\d) ?(?i:{short})\b(?![^$]{{0,3}}\$)", rf"\1 {scale}")
            for short, scale in (("k", "thousand"), ("mn?", "million"), ("bn?", "billion"))
        ),
        (r"(?<=\d)(?=\\[dt]?frac)", " "),  # a mixed number
        (r"\\[dt]?frac ?(\d)(\d)", r"\1/\2"),
        (r"\\[dt]?frac\{([^{}]{1,40})\}\{([^{}]{1,40})\}", r"\1/\2"),
        (r"<sup>([^<]{1,10})</sup>", r"^\1"),
        (r"(?<=\d)\{,\}", ","),
        (r"\^\{([^{}]{1,10})\}_\{?\d{1,3}\}?", r"^\1"),  # a nuclide with its atomic number
        (r"\^\s?[{(]\s?([-+]?[\w.°]{1,10})\s?[})]", r"^\1"),
        (r"(?<=\d)\*\*(?=-?\d)", "^"),
        (r"\^°", "°"),
        (r"\\[,;! ]", " "),
        (r"\\(?:boxed|[()\[\]])|\*\*|[$`{}]|\\(?=%)", ""),
        (r"  +", " "),
        (r"(?<=[\s^eE(])–(?=\d)|(?<=10)–(?=\d)|^–(?=\d)", "-"),
    )
]


def normalize_notation(text: str) -> str:
    r"""Rewrite the text's mathematics, so that `$9.1 \times 10^{-31}$` and `9.1 × 10⁻³¹` both give `9.1 × 10^-31`."""
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ᵐ]+", lambda run: "^" + run[0].translate(_FROM_SUPERSCRIPT), text)
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text).translate(_SIGNS)
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    text = re.sub(r"\\([A-Za-z]+) ?", lambda command: _LATEX_COMMANDS.get(command[1], command[0]), text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _AND_A_HALF.sub(_as_decimal, text)


def _as_decimal(match: re.Match[str]) -> str:
    whole = match[1].lower()
    count = SMALL_NUMBERS.index(whole) if whole in SMALL_NUMBERS else whole if whole.isdigit() else 1
    return f"{count}.5{match[2] or ''}"
