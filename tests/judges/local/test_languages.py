"""Items that are not English. The cases are model-written, and nothing is fitted on them."""

import csv

import pytest

from assay import Failure, Study
from assay.models.local.language import languages_in
from tests.studies import SOURCE, grade, judged, rows, run_in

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
    assert languages_in({"question": question, "answer": answer}).get(answer) == language


def test_english_loads_nothing_for_other_languages():
    code = """import assay, sys
assay.label("grade", [{"question": "What is the trial?", "references": ["14 days"], "answer": "Two weeks."}])
from assay.models.local.runtime import tokenizer_of
print([name for name in ("py3langid", "text_to_num") if name in sys.modules], tokenizer_of.cache_info().currsize)"""
    assert run_in(SOURCE.parent, code).strip() == "[] 2"


GRADES = [
    (
        "Wie viele Mitarbeiter hat die Firma?",
        "1.250",
        "Die Firma hat 1250 Mitarbeiter.",
        "Die Firma hat 1,25 Mitarbeiter.",
    ),
    (
        "How many staff has it?",
        "1,250",
        "Die Firma hat 1.250 Mitarbeiter.",
        "Die Firma hat 1.350 Mitarbeiter.",
    ),
    (
        "How many staff has it?",
        "1,250",
        "L'entreprise compte 1 250 salariés.",
        "L'entreprise compte 250 salariés.",
    ),
    ("¿Cuánto dura la clase?", "90 minutos", "La clase dura una hora y media.", "La clase dura media hora."),
    (
        "¿Cuánto dura la garantía?",
        "dos años",
        "La garantía dura 24 meses.",
        "La garantía dura dos años y medio.",
    ),
    (
        "How long is the class?",
        "90 minutes",
        "It lasts an hour and a half.",
        "It lasts two and a half hours.",
    ),
    (
        "How long is the class?",
        "150 minutes",
        "It lasts 2 hours and 30 minutes.",
        "It lasts 2 hours 15 minutes.",
    ),
    ("How long is the class?", "1 hour", "It lasts 60 minutes.", "It lasts 1 hour and 30 minutes."),
    (
        "この法律は何年に施行されましたか？",
        "2019年",
        "令和元年に施行されました。",
        "令和2年に施行されました。",
    ),
    ("Combien coûte la licence ?", "1 250 €", "Elle coûte 1250 euros.", "Elle coûte 250 euros."),
    ("試用期間は何日ですか。", "14日", "試用期間は１４日です。", "試用期間は３０日です。"),
    ("¿Cuánto dura la garantía?", "24 meses", "La garantía dura dos años.", "La garantía dura dos meses."),
    (
        "Wie lange ist die Frist?",
        "30 Tage",
        "Sie beträgt dreißig Tage.",
        "Sie beträgt nicht 30 Tage, sondern 14.",
    ),
    ("Liefert ihr nach Norwegen?", "Nein", "Nein, leider nicht.", "Ja, wir liefern nach Norwegen."),
    (
        "Liefert ihr nach Norwegen?",
        "Nein",
        "Wir liefern nicht nach Norwegen.",
        "Wir liefern auch nach Norwegen.",
    ),
    (
        "Was ist die Hauptstadt von Australien?",
        "Canberra",
        "Die Hauptstadt ist **Canberra**.",
        "Die Hauptstadt ist Sydney.",
    ),
    (
        "Qui a peint la Joconde ?",
        "Léonard de Vinci",
        "C'est Léonard de Vinci qui l'a peinte.",
        "Je ne sais pas.",
    ),
    (
        "Which planet is the largest?",
        "Jupiter",
        "Der größte Planet ist der Jupiter.",
        "Der größte Planet ist der Mars.",
    ),
    (
        "¿Por qué flota el hielo?",
        "Porque es menos denso que el agua líquida.",
        "El hielo flota porque su densidad es menor que la del agua.",
        "El hielo flota porque es más denso que el agua líquida.",
    ),
    (
        "Wer ist der Finanzchef?",
        "Dazu gibt es keine Informationen.",
        "Das weiß ich leider nicht.",
        "Der Finanzchef ist Herr Maier.",
    ),
]


@pytest.mark.parametrize(("question", "key", "right", "wrong"), GRADES)
def test_a_right_answer_gets_a_5_and_a_wrong_one_does_not(question, key, right, wrong):
    labels = grade(
        *({"question": question, "references": [key], "answer": answer} for answer in (right, wrong))
    )
    assert [label.value == 5 for label in labels] == [True, False]


def test_a_right_answer_that_it_cannot_see_to_be_right_is_marked():
    answer = "Insulin wird in der Bauchspeicheldrüse gebildet."
    [label] = grade(
        {"question": "Which organ makes insulin?", "references": ["The pancreas"], "answer": answer}
    )
    assert label.value == 5 or label.review


@pytest.mark.parametrize(("figure", "is_marked"), [("1,250", True), ("1,350", False)])
def test_a_figure_that_is_right_in_mexico_is_marked(figure, is_marked):
    answer = f"La empresa tiene {figure} empleados."
    [label] = grade({"question": "¿Cuántos empleados tiene?", "references": ["1250"], "answer": answer})
    assert label.value < 5 and (label.review, "other way" in label.reason) == (is_marked, is_marked)


CLAIMS = [
    (POLICY, "Ab 1250 Euro ist der Versand gratis.", "Ab 125 Euro ist der Versand gratis."),
    (POLICY, "Nach Norwegen wird nicht geliefert.", "Nach Norwegen wird geliefert."),
    (POLICY, "Parcels arrive within three working days.", "Parcels arrive on the same day."),
    (PRICES, "Der Pro-Tarif kostet 1.250 $ im Monat.", "Der Basic-Tarif kostet 1.250 $ im Monat."),
    (TRIAL, "La prueba gratuita dura 14 días.", "La prueba gratuita dura un mes."),
    (TRIAL, "Aucune carte de crédit n'est nécessaire.", "Une carte de crédit est nécessaire."),
    (TRIAL, "無料トライアルは１４日間です。", "無料トライアルは４０日間です。"),
]


@pytest.mark.parametrize(("text", "true", "false"), CLAIMS)
def test_a_claim_may_be_in_another_language_than_its_text(text, true, false):
    for rubric, claim, source in (
        ("support", "sentence", "passage"),
        ("assignment", "nugget", "answer"),
        ("presence", "nugget", "passage"),
    ):
        labels = judged(rubric, *({claim: said, source: text} for said in (true, false)))
        assert [label.value == 2 for label in labels] == [True, False], rubric
        assert labels[0].evidence in text
    labels = judged("hallucination", *({"answer": said, "passages": [text]} for said in (true, false)))
    assert [(label.value, label.evidence) for label in labels] == [(0, ""), (1, false)]


MUSEUM = """Das Stadtmuseum wurde 1924 von der Malerin Helene Brandt gegründet. Es ist dienstags bis sonntags \
geöffnet, montags bleibt es geschlossen. Kinder haben freien Eintritt. Hunde dürfen nicht mit ins Gebäude."""
BIKES = """El ayuntamiento alquila bicicletas en doce estaciones. El casco es obligatorio para los menores de edad. El \
pago solo se hace con tarjeta. Las bicicletas se revisan cada semana en el taller municipal."""
FERRY = """Le ferry relie Brest à l'île d'Ouessant toute l'année. La traversée est annulée en cas de tempête, et les \
billets sont alors remboursés. Les vélos sont acceptés à bord, mais pas les voitures."""


@pytest.mark.parametrize(
    ("passage", "question", "opening", "true", "false"),
    [
        (
            MUSEUM,
            "Wer hat es gegründet?",
            "",
            "Gegründet hat es Helene Brandt, eine Malerin.",
            "Gegründet hat es Helene Brandt, eine Ärztin.",
        ),
        (
            MUSEUM,
            "Was weißt du über das Museum?",
            "Das Museum besteht seit 1924.",
            "Hunde sind im Gebäude nicht erlaubt.",
            "Hunde sind im Gebäude erlaubt.",
        ),
        (BIKES, "¿Cuántas estaciones hay?", "", "Hay doce.", "Hay veinte."),
        (
            BIKES,
            "¿Quién debe llevar casco?",
            "",
            "Los menores deben llevar casco.",
            "Los adultos deben llevar casco.",
        ),
        (
            BIKES,
            "¿Cómo funciona el alquiler de bicicletas?",
            "Hay doce estaciones de alquiler.",
            "Se paga con tarjeta.",
            "La primera hora es gratis.",
        ),
        (FERRY, "Was darf mit an Bord?", "", "Fahrräder dürfen mit an Bord.", "Autos dürfen mit an Bord."),
        (
            FERRY,
            "Que sait-on du ferry ?",
            "Le ferry relie Brest à Ouessant.",
            "Les voitures ne sont pas acceptées.",
            "Un repas est servi à bord.",
        ),
    ],
)
def test_a_small_change_or_addition_is_a_hallucination_and_a_paraphrase_is_not(
    passage, question, opening, true, false
):
    items = (
        {"question": question, "answer": f"{opening} {said}".strip(), "passages": [passage]}
        for said in (true, false)
    )
    assert [(label.value, label.evidence) for label in judged("hallucination", *items)] == [
        (0, ""),
        (1, false),
    ]


def test_a_true_answer_in_other_words_is_passed_or_marked_and_a_plain_one_is_not_marked():
    answers = ("Nein, leider nicht.", "Hunde dürfen nicht mit ins Gebäude.", "Ja, natürlich.")
    item = {"question": "Darf ich meinen Hund mitbringen?", "passages": [MUSEUM]}
    reworded, *plain = judged("hallucination", *(item | {"answer": answer} for answer in answers))
    assert reworded.value == 0 or reworded.review
    assert [(label.value, label.review) for label in plain] == [(0, False), (1, False)]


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


@pytest.mark.parametrize(
    ("answer", "declines"),
    [
        ("Es gibt keine Passage, die den Preis des Tarifs Gold nennt.", 1),
        ("Le poids du modèle X200 n'est pas précisé dans les extraits fournis.", 1),
        ("В предоставленных отрывках не указано, кто построил мост.", 1),
        ("Laut den Dokumenten gibt es keine Garantie auf Akkus.", 0),
        ("D'après les extraits fournis, le pont n'a jamais été achevé.", 0),
        ("Der Text wurde nicht von Goethe geschrieben.", 0),
        ("Le passage à niveau n'est pas gardé.", 0),
        ("Das Etikett enthält keine Angaben zu Allergenen.", 0),
    ],
)
def test_to_miss_something_in_the_sources_is_no_claim_and_to_deny_it_is(answer, declines):
    item = {"question": "Was weißt du darüber?", "answer": answer}
    assert judged("declining", item)[0].value == declines
    assert judged("hallucination", item | {"passages": [POLICY]})[0].value == 1 - declines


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
    foreign = [{"sentence": said, "passage": TRIAL} for said in CLAIMS[4][1:]]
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
