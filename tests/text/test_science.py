import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.judges.local.values import compare_values
from assay.text.science.notation import normalize_notation
from assay.text.science.nuclides import nuclides
from assay.text.science.quantities import quantities


@given(st.floats(1e-30, 1e30), st.sampled_from([("km", "m", 1e3), ("MeV", "keV", 1e3), ("h", "s", 3600)]))
def test_a_quantity_equals_itself_in_another_unit_and_not_its_double(value, units):
    large, small, factor = units
    key = f"{value:.4e} {large}"
    assert compare_values(key, f"{value * factor:.6e} {small}") == "equal"
    assert compare_values(key, f"{2 * value * factor:.6e} {small}") == "different"


@given(
    st.lists(st.sampled_from([*"0123456789.,^-+/ ex×*{}$\\%°()mskgCU⁻½", " per ", "10^"]), max_size=40).map(
        "".join
    )
)
def test_any_text_can_be_searched_for_quantities_and_nuclides(text):
    text = normalize_notation(text)
    assert all(0 <= found.start < found.end <= len(text) for found in (*quantities(text), *nuclides(text)))


@pytest.mark.parametrize("text", ["9^9^9^9", "1e999 m", "1/0", "9" * 5000])
def test_a_number_too_large_to_hold_is_no_quantity(text):
    assert quantities(text) == []


@pytest.mark.parametrize("word", ["mdegC", "millicelsius", "kdB", "doct"])
def test_a_scale_that_takes_no_prefix_is_no_unit_with_one(word):
    assert [(found.value, found.unit) for found in quantities(f"5 {word}")] == [(5, ())]


@pytest.mark.parametrize(
    ("word", "name"), [("degC", "degree_Celsius"), ("dB", "decibel"), ("mK", "millikelvin")]
)
def test_a_scale_alone_and_an_ordinary_prefix_are_units(word, name):
    assert [found.unit for found in quantities(f"5 {word}")] == [((name, 1),)]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a year and a half", [1.5]),
        ("two-and-a-half hours", [2.5]),
        ("1 kg and 20 g", [1, 20]),
        ("gate 2 and a half-life of 8 days", [2, 8]),
    ],
)
def test_an_amount_and_a_half_is_one_and_two_amounts_are_two(text, values):
    assert [found.value for found in quantities(normalize_notation(text))] == pytest.approx(values)
