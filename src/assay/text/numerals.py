"""Figures as other languages write them, rewritten so that the readers of numbers and units can read them."""

import re
import unicodedata

WITH_NUMBER_WORDS = frozenset(("de", "es", "fr", "it", "nl", "pt"))

# Patterns for what follows a number. "Mil millones" must be tried before "mil".
_IN_ENGLISH = {
    "e9": r"mil+[ij]ard\w{0,2}|mrd\.?|mld\.?|mil millones|mil milhões|bilh(?:ão|ões)|млрд\.?|миллиард\w*",
    "e6": r"mil+i?[oó]n\w{0,2}|mio\.?|mln\.?|milh(?:ão|ões)|miljoen|млн\.?|миллион\w*",
    "%": r"prozent|por ciento|pour cent|per cento|por cento|procent\w*|процент\w*|パーセント",
    "seconds": r"se[ckg]und[eoay]?[ns]?|second[eio][ns]?|секунд\w*|秒",
    "minutes": r"minuu?t[eoiay]?[nsr]?|минут\w*|分間|分钟|분",
    "hours": r"stunden?|horas?|heures?|or[ae]|uur|uren|godzin\w?|час(?:а|ов)?|時間|小时|시간",
    "days": r"tag(?:en?|es)?|d[ií]as?|jours?|giorn[oi]|dag(?:en|ar)?|dni|dzień|день|дн(?:я|ей)|日間|天",
    "weeks": r"wochen?|semanas?|semaines?|settiman[ae]|weken|tygodni\w*|tydzień|недел\w+|週間|周",
    "months": r"monat(?:en?)?|m[eê]s(?:es|e|i)?|mois|maand(?:en)?|miesi[ąę]c\w*|месяц\w*|[かヶカ]月間?|个月|개월",
    "years": r"(?<!\d{4} )(?:jahr(?:en?)?|años?|ans?|années?|ann[oi]|anos?|jaar|lata?|лет|года?|年間)",
    "km": r"(?:k|ch|qu)il[oóô]m[eè]t(?:ern?|r[eoi]s?)|километр\w*|キロメートル|公里",
    "m": r"m[eè]t(?:ern?|r[eoi]s?)|метр\w*|メートル",
    "kg": r"(?:k|ch|qu)ilo(?:s|gramm?[eoia]?s?)?|килограмм\w*|キログラム|公斤",
    "g": r"gramm?[eoia]?s?|грамм\w*|グラム",
    "liters": r"lit(?:ern?|r[eoi]s?)|литр\w*|リットル",
}
_AFTER_A_NUMBER = re.compile(
    rf"(?<=\d) ?(?:{'|'.join(f'({words})' for words in _IN_ENGLISH.values())})(?![a-zà-ÿа-я])", re.IGNORECASE
)
_NUMBER = re.compile(r"(?<![\d.,])(?:([1-9]\d{0,2}(?:[.,'’ ]\d{3}(?!\d))+)|(\d+))(?:[.,](\d+))?(?![.,]?\d)")


def with_plain_figures(text: str, language: str) -> str:
    """German `1.250,5 Kilometer` gives `1250.5 km`, and Spanish `dos semanas` gives `2 weeks`. Other words stay.

    A point or a comma before exactly three digits groups thousands, as usage differs even within a language.
    """
    if language == "en":
        return text
    text = _NUMBER.sub(_plain_number, unicodedata.normalize("NFKC", text))
    if language in WITH_NUMBER_WORDS:
        from text_to_num import alpha2digit

        text = alpha2digit(_in_english(text), language, 1.5)
    return _in_english(text)


def _in_english(text: str) -> str:
    def in_english(found: re.Match[str]) -> str:
        word = list(_IN_ENGLISH)[(found.lastindex or 0) - 1]
        return f"{word} " if word[-1].isdigit() else f" {word} "

    return _AFTER_A_NUMBER.sub(in_english, text)


def _plain_number(found: re.Match[str]) -> str:
    whole = "".join(filter(str.isdigit, found[1] or found[2]))
    return f"{whole}.{found[3]}" if found[3] else whole
