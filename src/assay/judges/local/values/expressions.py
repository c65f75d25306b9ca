"""Keys and answers that are mathematics. latex2sympy reads them, and they are compared by their values.

Nothing is simplified or solved, as that can take without end.
"""

import cmath
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any

from assay.judges.local.values.comparison import Comparison, of_sets

LONGEST, DEEPEST = 200, 8  # characters, and brackets within brackets
LARGEST_OPERAND = 1000  # of a power's exponent or a factorial
POINTS = (0.7312, 1.9457, -2.3719)  # at which two formulas must agree

# Without one of these it is a plain number, which has rules of its own for units and rounding.
_BEYOND_A_NUMBER = re.compile(
    r"\\(?:sqrt|pi|infty|ln|log|sin|cos|tan|exp|binom|begin|cup)|^\\pm|\d!|[a-z)]\^|\([^()]*[-+][^()]*\)"
    r"|^\\?[(\[{][^()]+,[^()]+[)\]}]$|(?:\b|\d)[a-z] ?[-+] ?\w|\w ?[-+] ?\d*[a-z]\b|\\frac\{[^{}]*[a-z]"
)
_EQUATION = re.compile(r"[^=,]*[a-z][^=,]*[-+][^=,]*=[^=,]+")  # as against `x = 3`, which names a value
_FUNCTION = re.compile(r"(?<![\\a-z])(pi|ln|log|sin|cos|tan|exp)(?![a-z])")
_ROOT = re.compile(r"(?:√|(?<!\\)sqrt) ?(?:\(([^()]*)\)|\{([^{}]*)\}|([\d.]+|[a-z]))")
_VARIABLE = r"(?:Δ|\\Delta ?)?[^\W\d]"
_INEQUALITY = re.compile(
    rf"(?:(?P<left>[^<>≤≥]+?) ?(?P<before>[<>≤≥]) ?)?{_VARIABLE}(?: ?(?P<after>[<>≤≥]) ?(?P<right>[^<>≤≥]+))?"
)
_SIGNS = {
    "π": r"\pi ", "±": r"\pm ", "∞": r"\infty ", "×": r"\times ", "·": r"\cdot ", "−": "-", "**": "^", "²": "^2",
    "³": "^3", r"\geq": "≥", r"\leq": "≤", r"\ge ": "≥", r"\le ": "≤", ">=": "≥", "<=": "≤", r"\in ": "=", "∈": "=",
    r"\dfrac": r"\frac", r"\tfrac": r"\frac",
}  # fmt: skip


def compare(key: str, answer: str) -> Comparison | None:
    """Return None unless both are expressions, and either is more than a plain number."""
    if _EQUATION.fullmatch(key) and answer.count("=") == 1:
        return _compare_equations(key, answer)
    both = _latex(key), _latex(answer)
    if not (all(map(_is_only_mathematics, both)) and any(map(_BEYOND_A_NUMBER.search, both))):
        return None
    keys, answers = map(_values, both)
    shared = sum(any(_is_same(one, other) for one in keys) for other in answers)
    # `x = 2, y = 3` may be the coordinates of a point.
    is_comparable = keys and answers and not (isinstance(keys[0], tuple) and len(answers) > 1)
    return of_sets(len(keys), len(answers), shared) if is_comparable else None


def _compare_equations(key: str, answer: str) -> Comparison | None:
    """Two equations are one if the difference of the sides of each is a multiple of the other's."""
    sides = [_latex(side) for equation in (key, answer) for side in equation.split("=")]
    values = [_values(side) if len(side) == 1 or _is_only_mathematics(side) else () for side in sides]
    if not all(len(one) == 1 and getattr(one[0], "is_commutative", False) for one in values):
        return None
    [left], [right], [other_left], [other_right] = values
    points = list(_at_points(left - right, other_left - other_right))
    if len(points) < len(POINTS):
        return None
    (a, b), *others = points
    return (
        "equal"
        if a and b and all(cmath.isclose(a * d, b * c, rel_tol=1e-9) for c, d in others)
        else "different"
    )


def _latex(text: str) -> str:
    """What follows the last equals sign, as LaTeX."""
    text = re.sub(r"\\left|\\right|\\[,;!]|\\[()\[\]]|\$|^\*\*|\*\*\W*$", "", text.strip()).strip(" .")
    for sign, command in _SIGNS.items():
        text = text.replace(sign, command)
    text = _ROOT.sub(lambda root: rf"\sqrt{{{root[1] or root[2] or root[3]}}}", text)
    text = _FUNCTION.sub(r"\\\1 ", text)
    parts = re.split(r",? (?:or|and) |, (?=\w ?=)", re.sub(r"\\math(?:cal|bf)\{(\w)\}", r"\1", text))
    return ", ".join(_as_interval(part.rpartition("=")[2].strip()) for part in parts)


def _as_interval(latex: str) -> str:
    """`x > 3` and `3 < x` are both `(3, ∞)`. Anything but an inequality stays as it is."""
    found = _INEQUALITY.fullmatch(latex[: LONGEST + 1])
    if not found or not (found["before"] or found["after"]):
        return latex
    low, high = r"(-\infty", r"\infty)"
    sides = (found["before"], found["left"], "<≤"), (found["after"], found["right"], ">≥")
    for sign, bound, from_below in sides:
        if sign and sign in from_below:
            low = ("[" if sign in "≤≥" else "(") + bound
        elif sign:
            high = bound + ("]" if sign in "≤≥" else ")")
    return f"{low}, {high}"


def _is_only_mathematics(latex: str) -> bool:
    """Words and units are not."""
    bare = re.sub(r"\\(?:begin|end)\{\w+\}|\\(?!text|mathrm)[A-Za-z]+", "#", latex)
    depth = max(accumulate((sign in "([{") - (sign in ")]}") for sign in latex), default=0)
    has_words = re.search(r"[^\W\d]{3}|[\d}#] +[^\W\d]{2}|\d [^\W\d](?:/|\^-?\d$|$)|[%°]|^[A-Za-z]+$", bare)
    return 0 < len(latex) <= LONGEST and depth <= DEEPEST and not has_words


@lru_cache(maxsize=1024)
def _values(latex: str) -> tuple[Any, ...]:
    """Several, for a set or a ± sign. None at all, if it cannot be read."""
    from latex2sympy2_extended import latex2sympy
    from sympy import FiniteSet

    values: list[Any] = []
    for signed in dict.fromkeys(latex.replace(r"\pm", sign) for sign in "+-"):
        is_tuple = re.fullmatch(r"[(\[][^()\[\]]+,[^()\[\]]+[)\]]", signed)
        if not _is_tame(signed):
            return ()
        try:
            if is_tuple:  # or an interval, which then has the same ends and brackets
                values.append((signed[0], *map(latex2sympy, signed[1:-1].split(",")), signed[-1]))
            else:
                parsed = latex2sympy(signed)
                values += parsed.args if isinstance(parsed, FiniteSet) else [parsed]
        except Exception:  # its parser raises a bare Exception
            return ()
    return tuple(values)


def _is_tame(latex: str) -> bool:
    """The library works some things out as it reads, so towers, large factorials and calculus never reach it."""
    return not re.search(
        r"\^[^-+=,]{0,6}\^|\^\D{0,3}\d{4}|\d{4}\W?!|!\W?!|\\(?:int|sum|prod|lim|binom\D*\d{4})", latex
    )


def _is_same(key: Any, given: Any) -> bool:
    if isinstance(key, str) or isinstance(given, str):
        return bool(key == given)
    if isinstance(key, tuple) or isinstance(given, tuple):
        return type(key) is type(given) and len(key) == len(given) and all(map(_is_same, key, given))
    if getattr(key, "is_Matrix", False) or getattr(given, "is_Matrix", False):
        return getattr(key, "shape", None) == getattr(given, "shape", None) and all(map(_is_same, key, given))
    if key == given:
        return True
    pairs = list(_at_points(key, given))
    return bool(pairs) and all(
        cmath.isfinite(one) and abs(one - other) <= _leeway(key, given, one) for one, other in pairs
    )


def _at_points(key: Any, given: Any) -> Iterator[tuple[complex, complex]]:
    from sympy import Float, Pow, factorial, postorder_traversal

    symbols = sorted(key.free_symbols | given.free_symbols, key=str)
    for point in POINTS[: len(POINTS) if symbols else 1]:
        values = {symbol: Float(point + 0.371 * number * point**2) for number, symbol in enumerate(symbols)}
        try:
            for part in (*postorder_traversal(key), *postorder_traversal(given)):
                if (
                    isinstance(part, Pow | factorial)
                    and abs(complex(part.args[-1].evalf(subs=values))) > LARGEST_OPERAND
                ):
                    return
            yield complex(key.evalf(subs=values)), complex(given.evalf(subs=values))
        except (TypeError, ValueError, AttributeError, ArithmeticError):  # a set, an inequality, or a pole
            return


def _leeway(key: Any, given: Any, value: complex) -> float:
    """A decimal of three digits or more may be rounded."""
    leeway = max(abs(value) * 1e-9, 1e-12)
    for decimal in (f"{float(one):.12g}" for one in (key, given) if one.is_Float):
        if "." in decimal and "e" not in decimal and len(decimal.lstrip("-0.").replace(".", "")) >= 3:
            leeway = max(leeway, 0.50001 * 10.0 ** -len(decimal.partition(".")[2]))
    return leeway
