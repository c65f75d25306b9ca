"""Compares mathematical expressions and equations. latex2sympy parses them, and they are evaluated at a few points.

Nothing is simplified or solved, since that may never finish.
"""

import cmath
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any, Literal

Comparison = Literal["equal", "part", "different", "unknown"]
"""`part` means some of the reference answer and nothing else, such as one of two roots or a number without its unit."""

MAX_LATEX_CHARS, MAX_BRACKET_DEPTH = 200, 8
MAX_EXPONENT = 1000  # also for the operand of a factorial
TEST_POINTS = (0.7312, 1.9457, -2.3719)

# A text with none of these is a plain number, which has its own rules for units and rounding.
_MORE_THAN_A_NUMBER = re.compile(
    r"\\(?:sqrt|pi|infty|ln|log|sin|cos|tan|exp|binom|begin|cup)|^\\pm|\d!|[a-z)]\^|\([^()]*[-+][^()]*\)"
    r"|^\\?[(\[{][^()]+,[^()]+[)\]}]$|(?:\b|\d)[a-z] ?[-+] ?\w|\w ?[-+] ?\d*[a-z]\b|\\frac\{[^{}]*[a-z]"
)
# The parser evaluates some things as it reads, so it must never get power towers, large factorials or calculus.
_TOO_COSTLY = re.compile(
    r"\^[^-+=,]{0,6}\^|\^\D{0,3}\d{4}|\d{4}\W?!|!\W?!|\\(?:int|sum|prod|lim|binom\D*\d{4})"
)
_EQUATION = re.compile(r"[^=,]*[a-z][^=,]*[-+][^=,]*=[^=,]+")  # not `x = 3`, which only names a value
_FUNCTION = re.compile(r"(?<![\\a-z])(pi|ln|log|sin|cos|tan|exp)(?![a-z])")
_ROOT = re.compile(r"(?:√|(?<!\\)sqrt) ?(?:\(([^()]*)\)|\{([^{}]*)\}|([\d.]+|[a-z]))")
_VARIABLE = r"(?:Δ|\\Delta ?)?[^\W\d]"
_INEQUALITY = re.compile(
    rf"(?:(?P<left>[^<>≤≥]+?) ?(?P<before>[<>≤≥]) ?)?{_VARIABLE}(?: ?(?P<after>[<>≤≥]) ?(?P<right>[^<>≤≥]+))?"
)
_TO_LATEX = {
    "π": r"\pi ", "±": r"\pm ", "∞": r"\infty ", "×": r"\times ", "·": r"\cdot ", "−": "-", "**": "^", "²": "^2",
    "³": "^3", r"\geq": "≥", r"\leq": "≤", r"\ge ": "≥", r"\le ": "≤", ">=": "≥", "<=": "≤", r"\in ": "=", "∈": "=",
    r"\dfrac": r"\frac", r"\tfrac": r"\frac",
}  # fmt: skip


def compare_sets(expected: int, given: int, shared: int) -> Comparison:
    """Compare the reference's set with the answer's, from their sizes and the number of members that they share."""
    return "different" if shared < given else "equal" if shared == expected else "part"


def compare_expressions(reference: str, answer: str) -> Comparison | None:
    """Compare two expressions. Return None unless both are mathematics, and one is more than a plain number."""
    if _EQUATION.fullmatch(reference) and answer.count("=") == 1:
        return _compare_equations(reference, answer)
    both = _latex(reference), _latex(answer)
    if not (all(map(_is_only_mathematics, both)) and any(map(_MORE_THAN_A_NUMBER.search, both))):
        return None
    expected, given = map(_parse, both)
    # `x = 2, y = 3` may be the coordinates of a point, and so cannot be compared with a tuple.
    if not (expected and given) or (isinstance(expected[0], tuple) and len(given) > 1):
        return None
    shared = sum(any(_is_same(wanted, value) for wanted in expected) for value in given)
    return compare_sets(len(expected), len(given), shared)


def _compare_equations(reference: str, answer: str) -> Comparison | None:
    """Two equations are equal if left minus right in one is a constant multiple of left minus right in the other."""
    sides = [_latex(side) for equation in (reference, answer) for side in equation.split("=")]
    parsed = [_parse(side) if len(side) == 1 or _is_only_mathematics(side) else () for side in sides]
    if not all(len(values) == 1 and getattr(values[0], "is_commutative", False) for values in parsed):
        return None
    [left], [right], [other_left], [other_right] = parsed
    pairs = list(_evaluate(left - right, other_left - other_right))
    if len(pairs) < len(TEST_POINTS):
        return None
    (a, b), *others = pairs
    is_proportional = a and b and all(cmath.isclose(a * d, b * c, rel_tol=1e-9) for c, d in others)
    return "equal" if is_proportional else "different"


def _latex(text: str) -> str:
    """Convert a text to LaTeX, keeping only what follows the last equals sign of each alternative."""
    text = re.sub(r"\\left|\\right|\\[,;!]|\\[()\[\]]|\$|^\*\*|\*\*\W*$", "", text.strip()).strip(" .")
    for sign, command in _TO_LATEX.items():
        text = text.replace(sign, command)
    text = _ROOT.sub(lambda root: rf"\sqrt{{{root[1] or root[2] or root[3]}}}", text)
    text = _FUNCTION.sub(r"\\\1 ", text)
    parts = re.split(r",? (?:or|and) |, (?=\w ?=)", re.sub(r"\\math(?:cal|bf)\{(\w)\}", r"\1", text))
    return ", ".join(_as_interval(part.rpartition("=")[2].strip()) for part in parts)


def _as_interval(latex: str) -> str:
    """Rewrite an inequality as an interval, so that `x > 3` and `3 < x` both give `(3, ∞)`. Other text is unchanged."""
    match = _INEQUALITY.fullmatch(latex[: MAX_LATEX_CHARS + 1])
    if not match or not (match["before"] or match["after"]):
        return latex
    low, high = r"(-\infty", r"\infty)"
    sides = (match["before"], match["left"], "<≤"), (match["after"], match["right"], ">≥")
    for sign, bound, lower_bound_signs in sides:
        if sign and sign in lower_bound_signs:
            low = ("[" if sign in "≤≥" else "(") + bound
        elif sign:
            high = bound + ("]" if sign in "≤≥" else ")")
    return f"{low}, {high}"


def _is_only_mathematics(latex: str) -> bool:
    """Return whether a text has no words or units, and is small enough to parse."""
    bare = re.sub(r"\\(?:begin|end)\{\w+\}|\\(?!text|mathrm)[A-Za-z]+", "#", latex)
    depth = max(accumulate((sign in "([{") - (sign in ")]}") for sign in latex), default=0)
    has_words = re.search(r"[^\W\d]{3}|[\d}#] +[^\W\d]{2}|\d [^\W\d](?:/|\^-?\d$|$)|[%°]|^[A-Za-z]+$", bare)
    return 0 < len(latex) <= MAX_LATEX_CHARS and depth <= MAX_BRACKET_DEPTH and not has_words


@lru_cache(maxsize=1024)
def _parse(latex: str) -> tuple[Any, ...]:
    """Return the SymPy values: several for a set or a ± sign, and none if the text cannot be parsed."""
    from latex2sympy2_extended import latex2sympy
    from sympy import FiniteSet

    values: list[Any] = []
    for signed in dict.fromkeys(latex.replace(r"\pm", sign) for sign in "+-"):
        if _TOO_COSTLY.search(signed):
            return ()
        try:
            if re.fullmatch(r"[(\[][^()\[\]]+,[^()\[\]]+[)\]]", signed):  # a tuple, or an interval
                values.append((signed[0], *map(latex2sympy, signed[1:-1].split(",")), signed[-1]))
            else:
                parsed = latex2sympy(signed)
                values += parsed.args if isinstance(parsed, FiniteSet) else [parsed]
        except Exception:  # the parser raises a bare Exception
            return ()
    return tuple(values)


def _is_same(a: Any, b: Any) -> bool:
    if isinstance(a, str) or isinstance(b, str):  # the brackets of an interval
        return bool(a == b)
    if isinstance(a, tuple) or isinstance(b, tuple):
        return type(a) is type(b) and len(a) == len(b) and all(map(_is_same, a, b))
    if getattr(a, "is_Matrix", False) or getattr(b, "is_Matrix", False):
        return getattr(a, "shape", None) == getattr(b, "shape", None) and all(map(_is_same, a, b))
    if a == b:
        return True
    are_close = [cmath.isfinite(x) and abs(x - y) <= _tolerance(a, b, x) for x, y in _evaluate(a, b)]
    return bool(are_close) and all(are_close)


def _evaluate(a: Any, b: Any) -> Iterator[tuple[complex, complex]]:
    """Yield the values of two expressions at each test point, and stop at the first where that fails."""
    from sympy import Float, Pow, factorial, postorder_traversal

    symbols = sorted(a.free_symbols | b.free_symbols, key=str)
    for point in TEST_POINTS if symbols else TEST_POINTS[:1]:
        values = {symbol: Float(point + 0.371 * index * point**2) for index, symbol in enumerate(symbols)}
        try:
            nodes = (*postorder_traversal(a), *postorder_traversal(b))
            exponents = (node.args[-1] for node in nodes if isinstance(node, Pow | factorial))
            if any(abs(complex(exponent.evalf(subs=values))) > MAX_EXPONENT for exponent in exponents):
                return
            yield complex(a.evalf(subs=values)), complex(b.evalf(subs=values))
        except (TypeError, ValueError, AttributeError, ArithmeticError):  # a set, an inequality, or a pole
            return


def _tolerance(a: Any, b: Any, value: complex) -> float:
    """Return how far two values may differ. A decimal with three or more digits may have been rounded."""
    tolerance = max(abs(value) * 1e-9, 1e-12)
    for decimal in (f"{float(side):.12g}" for side in (a, b) if side.is_Float):
        if "." in decimal and "e" not in decimal and len(decimal.lstrip("-0.").replace(".", "")) >= 3:
            tolerance = max(tolerance, 0.50001 * 10.0 ** -len(decimal.partition(".")[2]))
    return tolerance
