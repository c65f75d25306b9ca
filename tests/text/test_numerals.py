import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.text.numerals import fenced, with_plain_figures
from assay.text.sentences import split_sentences


@pytest.mark.parametrize(
    ("text", "language", "plain"),
    [
        ("1.250 Euro", "de", "1250 Euro"),
        ("1.250 euros", "en", "1.250 euros"),
        ("1,250 kg", "de", "1.250 kg"),
        ("$1,250 al mes", "es", "$1250 al mes"),
        ("$1.250 al mes", "es", "$1250 al mes"),
        ("$1.250 a gallon", "en", "$1.250 a gallon"),
        ("zweieinhalb Stunden", "de", "2.5 hours"),
        ("Anderthalb Jahre", "de", "1.5 years"),
        ("eine halbe Stunde", "de", "0.5 hours"),
        ("2 Stunden und 15 Minuten", "de", "2 hours 15 minutes"),
        ("une heure et demie.", "fr", "1.5 hours."),
        ("dos años y medio", "es", "2.5 years"),
        ("el medio ambiente", "es", "el medio ambiente"),
        ("14日", "ja", "14 days"),
        ("3月14日", "ja", "3月14日"),
        ("1時間半", "ja", "1.5 hours"),
        ("平成30年", "ja", "2018年"),
        ("1,250円", "ja", "1250円"),
        ("1\u202f250,50 €", "fr", "1250.50 €"),
        ("1'250 CHF", "de", "1250 CHF"),
        ("$1,250.50 y 20,000 llamadas", "es", "$1250.50 y 20000 llamadas"),
        ("１４日間", "ja", "14 days"),
        ("١٤", "ar", "14"),
        ("1万2000円", "ja", "12000円"),
        ("dos semanas, una semana y una idea", "es", "2 weeks, 1 weeks y una idea"),
        ("1,5 Millionen, 2 Billionen", "de", "1500000, 2000000000000"),
        ("2 billion", "en", "2000000000"),
        ("3 mil millones", "es", "3000000000"),
        ("vingt pour cent", "fr", "20 %"),
        ("am 1.3.2026, Version 3.5, 12 m²", "de", "am 1.3.2026, Version 3.5, 12 m²"),
        ("en 2020 100 personnes", "fr", "en 2020 100 personnes"),
        ("в марте 2020 года, 3 года", "ru", "в марте 2020 года, 3 years"),
    ],
)
def test_figures_are_read_as_their_language_writes_them(text, language, plain):
    assert with_plain_figures(text, language) == plain


@settings(derandomize=True, max_examples=200)
@given(
    st.integers(0, 10**10),
    st.sampled_from(["", "5", "25"]),
    st.sampled_from(
        [("de", ".", ","), ("fr", "\u00a0", ","), ("de", "’", "."), ("zh", ",", "."), ("en", ",", ".")]
    ),
)
def test_a_number_comes_back_from_any_spelling(whole, decimals, style):
    language, group, point = style
    written = f"{whole:,}".replace(",", group) + (point + decimals if decimals else "")
    assert float(with_plain_figures(f"({written})", language).strip("()")) == float(f"{whole}.{decimals}")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(), st.sampled_from(["de", "es", "fr", "ja"]))
def test_no_text_is_refused(text, language):
    assert isinstance(with_plain_figures(text, language), str)


def test_a_word_after_a_figure_is_not_taken_for_its_unit():
    assert fenced("2 weeks y 3 a 5 km de aquí, 4 GB") == "2 weeks | y 3 | a 5 km | de aquí, 4 GB"


def test_an_ordinal_or_an_abbreviation_ends_no_sentence():
    sentences = [
        "Sie verfallen am 31. März.",
        "Es kostet 3 Mio. Euro bzw. 5 Prozent.",
        "Sie entstand im späten 8. oder frühen 9. Jahrhundert.",
        "Stichtag ist jeder 1. Januar.",
        "Es waren 12.",
        "Mehr nicht.",
    ]
    assert split_sentences(" ".join(sentences)) == sentences
