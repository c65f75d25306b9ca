"""Figures as other languages write them, rewritten so that the rules for numbers and units can read them."""

import re
import unicodedata
from decimal import Decimal
from functools import cache, partial

# Those that write 1,250.5. The rest write 1.250,5 or 1 250,5.
WITH_DECIMAL_POINT = frozenset(
    ("en", "ar", "gu", "he", "hi", "ja", "ko", "mn", "mr", "ms", "my", "th", "ur", "zh")
)
WITH_NUMBER_WORDS = frozenset(("de", "es", "fr", "it", "nl", "pt"))

# Patterns for what follows a number. "Mil millones" must be tried before "mil". In most of Europe a billion is 10^12.
_ENGLISH_MULTIPLES = {10**3: "thousand", 10**6: "million", 10**9: "billion", 10**12: "trillion"}
_MULTIPLES = {
    10**9: r"mil+[ij]ard\w{0,2}|mrd\.?|mld\.?|mil millones|mil milhões|bilh(?:ão|ões)|млрд\.?|миллиард\w*",
    10**3: r"tausend|tsd\.?|mil|mille|mila|duizend|tys\.?|тыс(?:\.|яч\w*)|千|천",
    10**6: r"mil+i?[oó]n\w{0,2}|mio\.?|mln\.?|milh(?:ão|ões)|miljoen|miljoner|млн\.?|миллион\w*|百万",
    10**4: "万|萬|만",
    10**8: "億|亿|억",
    10**12: r"bill[oó]n(?:es)?|billion(?:en|s)?|兆",
}
_UNITS = {
    "%": "prozent|por ciento|pour cent|per cento|por cento|procent\\w*|процент\\w*|パーセント",
    "seconds": "se[ckg]und[eoay]?[ns]?|second[eio][ns]?|секунд\\w*|秒",
    "minutes": "minuu?t[eoiay]?[nsr]?|минут\\w*|分間|分钟|분",
    "hours": "stunden?|horas?|heures?|or[ae]|uur|uren|godzin\\w?|час(?:а|ов)?|時間|小时|시간",
    "days": "tag(?:en?|es)?|d[ií]as?|jours?|giorn[oi]|dag(?:en|ar)?|dni|dzień|день|дн(?:я|ей)|"
    "日間|(?<!月\\d)(?<!月\\d\\d)日|天",
    "weeks": "wochen?|semanas?|semaines?|settiman[ae]|weken|tygodni\\w*|tydzień|недел\\w+|週間|周|个星期",
    "months": "monat(?:en?)?|m[eê]s(?:es|e|i)?|mois|maand(?:en)?|miesi[ąę]c\\w*|месяц\\w*|[かヶカ]月間?|个月|개월",
    "years": r"(?<!\d{4} )(?:jahr(?:en?)?|años?|ans?|années?|ann[oi]|anos?|jaar|lata?|лет|года?|年間)",
    "km": "(?:k|ch|qu)il[oóô]m[eè]t(?:ern?|r[eoi]s?)|километр\\w*|キロメートル|公里",
    "m": "m[eè]t(?:ern?|r[eoi]s?)|метр\\w*|メートル",
    "kg": "(?:k|ch|qu)ilo(?:s|gramm?[eoia]?s?)?|килограмм\\w*|キログラム|公斤",
    "g": "gramm?[eoia]?s?|грамм\\w*|グラム",
    "liters": "lit(?:ern?|r[eoi]s?)|литр\\w*|リットル",
}
_END = r"(?![a-zà-ÿа-я])"
_SPAN = "|".join(_UNITS[name] for name in ("hours", "days", "weeks", "months", "years"))
_ONE = re.compile(rf"\b(?:eine[mnrs]?|ein|un[ae]?|uma?|een)(?= (?:{_SPAN}){_END})", re.IGNORECASE)
_TIME = "years|months|weeks|days|hours|minutes|seconds"
_HALF_A = re.compile(
    rf"\b(?:(?:eine[nmr]?|une?) )?(?:halbe[nms]? |medi[ao] |mei[ao] |demi-|mezz[ao] |mezz')(?=(?:{_SPAN}){_END})",
    re.IGNORECASE,
)
_ONE_AND_A_HALF = re.compile(r"\b(?:anderthalb|eineinhalb|anderhal(?:f|ve))\b", re.IGNORECASE)
_EINHALB = re.compile(r"(?<=\w{3})(?:und)?einhalb\b")
_AND_A_HALF = re.compile(
    rf"(?<![\d.])(\d+)((?: (?:{_TIME}|k[gm]|liters))?) +(?:y medi[oa]\b|et demie?\b|e me(?:zz|i)[oa]\b|und halb\b|半)"
)
_AND_LESS = re.compile(rf"(\d (?:{_TIME})) +(?:und|y|et|en?|и) (?=\d+ (?:{_TIME}))")
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925}  # the year before each one's first
_SYMBOL = r"[kcmµμn]?(?:m[²³]?|g|s|Hz|Wh?|V)|[mc]?[lL]|[kKMGT](?:B|Hz|Wh?|eV)|°[CF]|h|min|km/h|m/s"
_FIGURE = re.compile(rf"(\d(?: ?(?:{'|'.join(_UNITS)}|{_SYMBOL})(?!\w))?+) (?=[^\W\d])")
_NUMBER = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[ '’]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*)")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def with_plain_figures(text: str, language: str) -> str:
    """German `1.250,5 Kilometer` gives `1250.5 km`, and Spanish `dos semanas` gives `2 weeks`. Other words stay."""
    text = re.sub(r"[^\x00-\x7f²³¹⁰-⁹]+", lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text).replace("٫", ".").replace("٬", "")
    text = _NUMBER.sub(partial(_plain, language), text)
    for factor, words in (_ENGLISH_MULTIPLES if language == "en" else _MULTIPLES).items():
        text = _after_number(words, r"(\d*)").sub(partial(_times, factor), text)
    if language == "en":
        return text
    text = re.sub(rf"({'|'.join(_ERAS)})(\d\d?|元)(?=年)", _western_year, text)
    text = re.sub(r"(?i)\b(?:pour|per) cento?\b", "%", text)  # or it would be read as a hundred
    if language in WITH_NUMBER_WORDS:
        from text_to_num import alpha2digit

        text = _HALF_A.sub("0.5 ", _EINHALB.sub(" und halb", _ONE_AND_A_HALF.sub("1.5", text)))
        text = alpha2digit(_ONE.sub("1", text), language, 1.5)
    text = _AND_A_HALF.sub(r"\1.5\2", text)  # before a unit here, and after one below
    for unit, words in _UNITS.items():
        text = _after_number(words).sub(rf"\1 {unit} ", text)
    text = _AND_LESS.sub(r"\1 ", _AND_A_HALF.sub(r"\1.5\2 ", text))
    return re.sub(r" +(?=[ .,;:!?)]|$)", "", text)


def fenced(plain: str) -> str:
    """For the rules, which would take the `y` of `2 weeks y no` for years. A bar parts each figure from a word."""
    return _FIGURE.sub(r"\1 | ", plain)


@cache
def _after_number(words: str, then: str = "") -> re.Pattern[str]:
    return re.compile(rf"(?<![\d.])(\d+(?:\.\d+)?) ?(?:{words}){_END}{then}", re.IGNORECASE)


def _western_year(found: re.Match[str]) -> str:
    return str(_ERAS[found[1]] + int(found[2].replace("元", "1")))


def _times(factor: int, found: re.Match[str]) -> str:
    """What follows at once is added, as in 1万2000."""
    return f"{(Decimal(found[1]) * factor + int(found[2] or 0)).normalize():f}"


def _plain(language: str, found: re.Match[str]) -> str:
    """Only 1.250 and 1,250 need the language. A date or a version stays as it is."""
    number = found[0]
    if len(spaced := re.split("[ '’]", number)) > 1:
        return "".join(spaced).replace(",", ".")
    marks = re.findall("[.,]", number)
    point = "." if language in WITH_DECIMAL_POINT else ","
    # Nobody writes 20,000 for twenty, or $1,250 for a dollar and a quarter.
    is_as_in_english = number.endswith(",000") or (
        point == "," and found.string.endswith(("$", "£"), 0, found.start())
    )
    if (grouped := _GROUPED.fullmatch(number)) and (marks != [point] or is_as_in_english):
        return number.replace(grouped[1], "").replace(",", ".")
    return number.replace(",", ".") if marks == [point] else number
