import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.text.numerals import with_plain_figures
from assay.text.sentences import split_sentences


@pytest.mark.parametrize(
    ("text", "language", "plain"),
    [
        ("1.250 Euro", "de", "1250 Euro"),
        ("1.250 euros", "en", "1.250 euros"),
        ("1,250 kg", "es", "1250 kg"),
        ("0,125 kg", "de", "0.125 kg"),
        ("1,250円", "ja", "1250円"),
        ("1\u202f250,50 €", "fr", "1250.50 €"),
        ("1'250 CHF", "de", "1250 CHF"),
        ("$1,250.50 y 20,000 llamadas", "es", "$1250.50 y 20000 llamadas"),
        ("１４日間", "ja", "14 days"),
        ("dos semanas y una idea", "es", "2 weeks y una idea"),
        ("1,5 Millionen", "de", "1.5e6"),
        ("am 1.3.2026, Version 3.5", "de", "am 1.3.2026, Version 3.5"),
        ("en 2020 100 personnes", "fr", "en 2020 100 personnes"),
        ("в марте 2020 года, 3 года", "ru", "в марте 2020 года, 3 years"),
    ],
)
def test_figures_are_read_as_their_language_writes_them(text, language, plain):
    assert with_plain_figures(text, language).split() == plain.split()


@settings(derandomize=True, max_examples=200)
@given(
    st.integers(0, 10**10),
    st.sampled_from(["", "5", "25"]),
    st.sampled_from([("de", ".", ","), ("fr", "\u00a0", ","), ("de", "’", "."), ("zh", ",", ".")]),
)
def test_a_number_comes_back_from_any_spelling(whole, decimals, style):
    language, group, point = style
    written = f"{whole:,}".replace(",", group) + (point + decimals if decimals else "")
    assert float(with_plain_figures(f"({written})", language).strip("()")) == float(f"{whole}.{decimals}")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(), st.sampled_from(["de", "es", "fr", "ja"]))
def test_no_text_is_refused(text, language):
    assert isinstance(with_plain_figures(text, language), str)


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
