import pytest

from assay.judges.local import exact
from tests.studies import HOW_MANY

# A question, its key, and answers by their grade. 0 stands for 3 or less.
RULED = [
    (
        "What is the sum?",
        "35",
        {5: ["35.", "thirty-five", "(35)", "35.00"], 3: ["235", "-35", "3.5", "30 to 40"]},
    ),
    (
        "How fast is light?",
        "2.998e8 m/s",
        {5: ["About 300,000 km/s", "3e8 m/s"], 3: ["200,000 km/s", "3e5 m/s"]},
    ),
    (
        "What is the maximum daily dose?",
        "4 g",
        {5: ["4000 mg per day", "Up to 4 grams"], 3: ["4 g per hour"]},
    ),
    ("What is a normal reading?", "120/80 mmHg", {5: ["120/80", "120 over 80"], 3: ["90/60 mmHg"]}),
    (
        "When was it?",
        "14 October 1066",
        {5: ["Oct. 14th, 1066", "1066-10-14"], 3: ["14 October 1067", "May 1066"]},
    ),
    ("Who was beheaded?", "Charles I", {5: ["King Charles I.", "Charles the First"], 3: ["Charles II"]}),
    (
        "Which amendment?",
        "The Fifth Amendment",
        {5: ["Amendment V", "the 5th amendment"], 3: ["Fourth Amendment"]},
    ),
    ("What was the revenue?", "$4.2 million", {5: ["USD 4.2M", "$4,200k"], 3: ["€4.2 million", "$4.2bn"]}),
    ("How slow is it?", "O(log n)", {5: ["It takes O(log n) steps."], 3: ["O(n log n)"]}),
    ("Which language?", "C++", {5: ["He made C++."], 3: ["C#"], 0: ["C"]}),
    (
        "Which is a mammal? A) shark B) whale C) trout",
        "B",
        {5: ["(b)", "The answer is B.", "A whale.", "B, not C"], 3: ["A", "C) trout", "B or C", "The shark"]},
    ),
    ("When does it close?", "10:30 pm", {5: ["At 22:30"], 3: ["10:30 a.m."]}),
    ("What is the ratio?", "3:1", {5: ["3 to 1"], 3: ["1:3"]}),
    ("When did it fall?", "1989", {5: ["In 1989, 28 years after it was built."]}),
    ("Name the two kinds of chamber.", "Atria and ventricles", {5: ["The atrium and the ventricle"]}),
    (
        "How many centimetres are in one metre?",
        "100 cm",
        {5: ["One metre is 100 cm."], 3: ["There are 10 cm in one metre."], 0: ["One metre is a length."]},
    ),
    ("Convert 5 km to metres.", "5000 m", {5: ["5 km is 5,000 m"], 3: ["500 m make 5 km"], 0: ["5 km"]}),
    ("It starts at 2 feet and stays put. Where is it?", "2", {5: ["At 2 feet"]}),
    ("How heavy is it?", "9.109 kg", {3: ["9 kg"]}),
    (
        "Name the three states.",
        "Solid, liquid, gas",
        {5: ["Gases, liquids and solids"], 4: ["Gases and solids"]},
    ),
    ("Name both parts.", "nucleus and shell", {5: ["Shells and nuclei"]}),
    ("What is the root?", "-4", {5: ["−4", "minus four", "x = -4"], 3: ["4"]}),
    (
        HOW_MANY,
        "146",
        {
            5: ["238 - 92 gives **146**", "It has 92 protons and 146 neutrons.", "one hundred and forty-six"],
            3: ["146 protons and 92 neutrons", "150", "146.2", "145 or 146", "146? No, the answer is 143."],
            0: ["Uranium is a heavy metal."],
        },
    ),
    (
        "How long does the pulse last?",
        "3e-9 s",
        {
            5: ["3 ns", "3×10^-9 seconds", "0.003 µs", r"$3 \times 10^{-9}\,\text{s}$"],
            4: ["3e-9"],
            3: ["8e-9 s", "3 ms"],
        },
    ),
    (
        "What is the usual dose?",
        "500 mg",
        {5: ["0.5 g", "half a gram", "500 milligrams"], 3: ["500 g", "550 mg", "5 ml"]},
    ),
    (
        "How far is it, in km?",
        "42.2",
        {5: ["26.2 miles", "42.195 km", "42,2 km"], 3: ["42.2 miles", "40 km"]},
    ),
    ("How warm is the body?", "37 °C", {5: ["98.6 °F", "310 K", "37 degrees Celsius", "37 C"], 3: ["37 °F"]}),
    (
        "What is its density?",
        "3.46e+20 atoms/cc",
        {5: ["3.46 x 10^26 per cubic metre", "3.5e20 cm^-3"], 3: ["3.46e20 kg"]},
    ),
    (
        "What is the decay constant?",
        "0.2526 1/year",
        {5: ["0.253 per year", "0.25 yr⁻¹"], 3: ["0.2526 years"]},
    ),
    ("How much is left?", "3/4", {5: ["75%", "three quarters", "¾", r"\frac{3}{4}"], 3: ["4/3", "0.7"]}),
    (
        "When is it highly enriched?",
        "Greater than 20%",
        {5: ["above 20 percent", "20%"], 3: ["less than 20%"]},
    ),
    (
        "In which year did it open?",
        "1960",
        {5: ["On July 4, 1960", "4 July 1960"], 3: ["1961", "1959 or 1960"]},
    ),
    ("How many moons has Venus?", "None", {5: ["0", "It has no moons.", "zero"], 3: ["Two"]}),
    (
        "How far must you move from 2 feet away?",
        "2 feet",
        {5: ["24 inches"], 3: ["You stand 2 feet away, so move 1 foot."]},
    ),
    (
        "Which isotope is used in scans?",
        "Tc-99m",
        {
            5: ["technetium-99m", "⁹⁹ᵐTc", "99mTc", "$^{99m}$Tc"],
            4: ["technetium"],
            3: ["Tc-99", "Not Tc-99m but I-131"],
        },
    ),
    (
        "Which isotope is heavy hydrogen?",
        "Deuterium",
        {5: ["H-2", "²H", "hydrogen-2"], 3: ["tritium", "H-2 or H-3"]},
    ),
    ("What is the symbol of cobalt?", "Co", {5: ["Co", "It is Co."], 3: ["C", "Cu"], 0: ["CO", "cobalt"]}),
    ("Which element is it?", "Boron", {5: ["B", "boron-10"], 3: ["Cadmium, not boron."]}),
    ("What is the formula of water?", "H2O", {5: ["H₂O"], 3: ["H2O2"]}),
    ("How do you find the neutrons?", "A-Z", {5: ["N = A - Z"], 3: ["Z - A"]}),
    ("Is helium inert?", "Yes", {5: ["Yes, it is."], 3: ["No.", "yes and no"]}),
    (
        "Which quarks make up a proton?",
        "2 up quarks, 1 down quark",
        {
            5: ["one down and two up quarks", "two up quarks and one down quark"],
            3: ["1 up quark and 2 down quarks"],
        },
    ),
    (
        "Which two particles come out?",
        "Electron and positron",
        {
            5: ["A positron and an electron."],
            4: ["An electron, but not a positron", "electron, positron, proton, photon"],
        },
    ),
]


@pytest.mark.parametrize(
    ("question", "key", "answer", "grade"),
    [(q, key, a, grade) for q, key, cases in RULED for grade, answers in cases.items() for a in answers],
)
def test_exact_keys_are_judged_by_rule(question, key, answer, grade):
    assert (exact.check(question, key, answer).grade or 0) == grade


@pytest.mark.parametrize("key", ["Paris, France", "One For Arthur", "To slow down neutrons", "Mercury"])
def test_names_and_prose_are_left_to_the_models(key):
    assert not exact.parts_of("What was it?", key)
