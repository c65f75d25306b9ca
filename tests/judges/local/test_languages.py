"""Items that are not English. The cases are model-written, and nothing is fitted on them."""

import csv

import pytest

from assay import Failure, Study
from assay.models.local.language import language_of_item
from tests.studies import SOURCE, judged, rows, run_in

POLICY = """# Versand

Der Versand kostet 4,90 Euro und ist ab einem Bestellwert von 1.250 Euro kostenlos. Pakete werden innerhalb von drei \
Werktagen zugestellt. Nach Norwegen liefern wir nicht."""
PRICES = (
    "| Plan | Price per month | Storage |\n|---|---|---|\n| Basic | $8 | 50 GB |\n| Pro | $1,250 | 2 TB |"
)
TRIAL = "Every new account gets a 14-day free trial. No credit card is required."


@pytest.mark.parametrize(
    ("question", "answer", "language"),
    [
        ("Ist das System DSGVO-konform?", "Ja, es ist DSGVO-konform.", "de"),
        ("¿Cuánto tarda el envío?", "3 días", "es"),
        ("Brauche ich eine Kreditkarte?", "Nein.", "de"),
        ("Quel est le prix ?", "12 €", "fr"),
        ("What does shipping cost?", "Der Versand kostet fünf Euro.", "de"),
        ("送料はいくらですか。", "５００円です。", "ja"),
        ("Сколько стоит доставка?", "500 рублей", "ru"),
        ("Who wrote the Ninth Symphony?", "Ludwig van Beethoven", None),
        ("What did Piaf sing?", "La Vie en rose", None),
        ("name three gut bacteria", "Escherichia coli, Bacteroides fragilis, Enterococcus faecalis", None),
        ("install command", "`pip install lumenly-cli --upgrade`", None),
        ("How many staff has it?", "Es sind 1.250 Mitarbeiter.", "de"),
        ("How did it do?", "Das Boot won 6 Oscars.", None),
        ("capital of brazil", "Brasília", None),
        ("pricing", PRICES, None),
    ],
)
def test_the_language_of_an_answer(question, answer, language):
    assert language_of_item({"question": question, "answer": answer}) == (language or "en")


def test_english_loads_nothing_for_other_languages():
    code = """import assay, sys
assay.label("grade", [{"question": "What is the trial?", "references": ["14 days"], "answer": "Two weeks."}])
from assay.models.local.runtime import tokenizer_of
print([n for n in ("py3langid",) if n in sys.modules], tokenizer_of.cache_info().currsize <= 2)"""
    assert run_in(SOURCE.parent, code).strip() == "[] True"


def test_a_refusal_or_a_courtesy_claims_nothing_and_a_no_is_an_answer():
    answers = {
        "Dazu habe ich leider keine Informationen.": 1,
        "Gerne! Nach Norwegen liefern wir nicht. Ich hoffe, das hilft.": 0,
        "Nein.": 0,
    }
    items = [{"question": "Liefert ihr nach Norwegen?", "answer": answer} for answer in answers]
    assert [label.value for label in judged("declining", *items)] == list(answers.values())
    assert [
        label.value
        for label in judged("hallucination", *(item | {"passages": [POLICY]} for item in items[:2]))
    ] == [0, 0]


def test_relevance_across_languages():
    items = [
        {"question": "Wie lange dauert die kostenlose Testphase?", "passage": text}
        for text in (TRIAL, POLICY)
    ]
    answering, other = judged("relevance", *items)
    assert answering.value >= 2 > other.value


def test_what_cannot_be_served_is_left_unjudged_and_the_rest_is_judged(caplog):
    english, german = judged("fluency", {"answer": TRIAL}, {"answer": "Die Testphase dauert vierzehn Tage."})
    assert (
        english.value >= 4
        and german == Failure("language", german.message)
        and "fluency in German" in german.message
    )
    swahili = (
        "Kila akaunti mpya inapata siku kumi na nne za majaribio bila malipo, na hakuna kadi inayohitajika."
    )
    [unknown] = judged("support", {"sentence": swahili, "passage": TRIAL})
    assert isinstance(unknown, Failure) and "`sw`" in unknown.message
    assert not caplog.records


def test_one_foreign_item_among_many_is_told_of_once_and_changes_no_other_label(caplog):
    items = [{"sentence": f"The trial lasts {days} days.", "passage": TRIAL} for days in range(10, 20)]
    alone = judged("support", *items)
    assert not caplog.records
    foreign = [
        {"sentence": said, "passage": TRIAL}
        for said in ("La prueba gratuita dura 14 días.", "La prueba gratuita dura un mes.")
    ]
    assert judged("support", *foreign, *items)[2:] == alone
    assert ["Spanish" in record.message for record in caplog.records] == [True]


def test_the_drafter_does_not_call_unanswerable_what_it_cannot_read(caplog):
    study = Study("s.db")
    study.add(
        answers=[
            {"question": "Was kostet der Versand?", "answer": "Er kostet 4,90 Euro.", "contexts": [POLICY]}
        ]
    )
    assert len(study.nuggetize().failed) == 1 and "in German" in caplog.text
    assert study.status().counts["nugget"] == 0


def test_the_companys_german_and_spanish_rows(shared):
    table = [
        row
        for row in rows((shared / "cases/company/answers.jsonl").read_text("utf-8"))
        if row["lang"] != "en"
    ]
    truth = {
        row["id"]: row
        for row in csv.DictReader((shared / "cases/company/truth.csv").read_text().splitlines())
    }
    study = Study("s.db")
    study.add(answers=table)
    assert study.evaluate().failed == 0
    board = study.score(["Correct", "V_strict", "Hallucination"], per_topic=True)
    for row in table:
        is_right = int(truth[row["id"]][f"{row['system']}_right"])
        scores = [board.score(row["system"], measure, row["id"]).value for measure in board.measures]
        assert scores == [is_right, is_right, 1 - is_right], row["answer"]
