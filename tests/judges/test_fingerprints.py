"""A judge whose labels can change has another fingerprint."""

import json
import logging
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from assay import Rubric
from assay.judges import find_judge
from assay.judges.fingerprint import _source_of, settings_of_code
from assay.judges.jobs.study_job import version_of
from assay.judges.local import LocalJudge
from assay.records import digest_of
from assay.rubrics import built_in
from assay.settings import Settings
from fit.sets import OURS
from rigs.chat_server import error, faithful, says
from tests.studies import SOURCE, answer, changed_copy, rows, run_in

FIXED = {
    "relevance": [
        {"question": "Why is the sky blue?", "passage": "Air scatters blue light. Sunsets are red."}
    ],
    "support": [
        {"sentence": "The Skarra fare is £14.", "passage": "| Route | Fare |\n|---|---|\n| Skarra | £14 |"}
    ],
    "assignment": [
        {"question": "Why?", "answer": "It rose to 0.5 km, so we left.", "nugget": "It rose to 500 m"}
    ],
    "hallucination": [
        {"question": "When?", "answer": "Sure! In 1932, by a poet.", "passages": ["It opened in 1932."]}
    ],
    "grade": [{"question": "Which gases?", "references": ["Neon and argon"], "answer": "Neon, I think."}],
    "key_claims": [{"question": "Why?", "text": "It rose to 0.5 km, so we left.", "sentence": "It rose."}],
    "declining": [{"question": "Who is the captain?", "answer": "Not sure. Perhaps Mara?"}],
    "conflict": [{"question": "When?", "statement": "It opens at 9.", "other": "It opens at 10 on Sundays."}],
    "fluency": [{"question": "Why?", "answer": "Because the the air it scatters. Light is blue and so"}],
    "preference": [
        {"question": "Why is the sky blue?", "first": "Air scatters blue light.", "second": "It is."}
    ],
}
RECORDED = OURS / "cases/fixed-labels.json"


def present_labels():
    """Return each rubric's fingerprint under `local:fast`, with the probabilities of its fixed item."""
    judge = LocalJudge("local:fast")
    return {
        name: {
            "settings": digest_of(judge.settings(built_in()[name])),
            "probabilities": [round(p, 3) for p in judge.judge(built_in()[name], items)[0].probabilities],
        }
        for name, items in FIXED.items()
    }


def test_the_local_judge_gives_the_labels_that_it_gave_under_the_same_fingerprint():
    """Its code is not in its fingerprint. A change that moves these must raise its method's `version`, or GRAPH_VERSION
    too; only then record them anew, from `present_labels`."""
    recorded = json.loads(RECORDED.read_text())
    for name, present in present_labels().items():
        assert present["settings"] == recorded[name]["settings"], name
        assert present["probabilities"] == pytest.approx(recorded[name]["probabilities"], abs=0.02), name


def test_a_rename_outdates_nothing_and_a_new_version_or_calibration_only_what_uses_it():
    def changed(changes):
        versions = json.loads(run_in(changed_copy(changes), PROBE))
        return {name for name in versions if versions[name] != before[name]}

    before = json.loads(run_in(SOURCE.parent, PROBE))
    assert not changed(
        {"judges/local/rubrics/grade.py": lambda text: text.replace("_graded", "_by_verifier")}
    )
    version = {"judges/local/rubrics/grade.py": lambda text: text.replace("version=1", "version=2")}
    assert changed(version) == {"grade", "assignment"}
    fitted = json.loads((SOURCE / "judges/local/calibrations.json").read_text())
    for name in ("assignment", "statement"):
        fitted[name]["large"]["threshold"] = 0.99
    assert changed({"judges/local/calibrations.json": json.dumps(fitted)}) == {
        "assignment",
        "presence",
        "nuggets",
    }


PROBE = """import json
from assay.judges.local.judge import LocalJudge, local_rubrics
from assay.rubrics import built_in
from assay.steps.nuggets import extractive
versions = {name: LocalJudge().settings(built_in()[name]) for name in local_rubrics()}
print(json.dumps(versions | {"nuggets": extractive.settings(LocalJudge().profile)}))"""


# Each rubric's fingerprint, and a hash of what the judge sends and makes of some replies.
CHAT = {
    "grade": ("1cac985a4af86229", "45667dfe1acc4f7c"),
    "hallucination": ("bac3420110c8d5df", "84a3afff6cacf812"),
    "preference": ("0fda64b6335acc22", "0316e442dfea37ad"),
    "relevance": ("f1533492d9b47d6c", "66d80b5e1cf87d84"),
    "support": ("6d8a282b87856473", "3f0afde52e8b845b"),
}
ADDED_SINCE = (
    "title",
    "in_context",
    "history",
)  # an item that has one of these is another item, and is asked anew


@pytest.mark.parametrize("name", CHAT)
def test_a_chat_judge_asks_and_reads_as_it_did_under_the_same_fingerprint(name, server):
    """Its labels were paid for, so its code is not in its fingerprint. If what it sends or reads must change, so must
    its settings; only then record both anew."""
    rubric = built_in()[name]
    judge = find_judge("openai:m", Settings(base_url=server.url, concurrency=1))
    texts = [
        {field: f"The {field}." for field in rubric.all_fields if field not in ADDED_SINCE}
        | {rubric.judged_field: f"Text {n}"}
        for n in range(3)
    ]
    replies = [
        {"reason": " Why. ", "label": 1, "sure": True, "marks": [{"kind": "unsupported", "sentence": "S."}]},
        {"verdicts": [{"id": n, "label": str(n - 1), "reason": "So."} for n in (3, 1, 2)]},
        '<think>{"label": 0}</think>```json\n{"grade": 1.0}\n```',
        "The label is 1.",
    ]
    outputs = []
    for reply in replies:
        server.script = lambda asked, reply=reply: says(reply)
        batches = judge.batches(rubric, {rubric.digest(fields).replace(".-", ""): fields for fields in texts})
        outputs.append(sorted(repr(outcome) for batch in batches for outcome in batch.outcomes.items()))
    # Asking for log probabilities changes no label.
    bodies = ({key: value for key, value in a.body.items() if "logprobs" not in key} for a in server.asked)
    sent = sorted(map(json.dumps, bodies))
    fingerprint = version_of(find_judge("openai:m", Settings()), rubric).fingerprint
    assert (fingerprint, digest_of([sent, outputs])) == CHAT[name]


def refuse_temperature(asked):
    if "temperature" in asked.body:
        return error(400, "Only the default (1) is supported.", param="temperature")
    return faithful(asked) if asked.body.get("response_format") else says("Honey.")


def test_a_refused_parameter_is_not_recorded_as_used(small, server):
    def work():
        small.judge("support", "openai:m", parameters={"seed": 7})
        small.judge("relevance", "local:fast+openai:m", share=1, parameters={"seed": 7})
        small.nuggetize("openai:m", extend=True, parameters={"seed": 7})
        small.answer("openai:m", parameters={"seed": 7})

    server.script = refuse_temperature
    work()
    with closing(sqlite3.connect(small.path)) as db:
        records = [
            json.loads(text) for (text,) in db.execute("SELECT settings FROM sources WHERE name LIKE '%m'")
        ]
        records += [json.loads(text)["settings"] for (text,) in db.execute("SELECT record FROM systems")]
    [cascade] = [record for record in records if "share" in record]
    assert "temperature" not in json.dumps(cascade)
    assert [(r["parameters"], r["refused"]) for r in records if r != cascade] == [
        ({"seed": 7}, {"temperature": 0})
    ] * 5
    assert not any("temperature" in call["parameters"] for call in rows(small.export("calls")))
    shown = {each.fingerprint for each in small.status().coverage if each.by == "openai:m"}
    assert (
        version_of(
            find_judge("openai:m", Settings(base_url=server.url, parameters={"seed": 7})),
            built_in()["support"],
        ).fingerprint
        in shown
    )
    asked = len(server.asked)
    work()
    assert len(server.asked) == asked
    server.script = faithful
    small.add(answers=[answer("new", "u", ("Bees dance.", "bee"))])
    small.judge("support", "openai:m", parameters={"seed": 7})
    assert ["temperature" in later.body for later in server.asked[asked:]] == [False]


YES = Rubric.yes_no("Is it so?", name="so", better="higher")
MINE = """import re, functools, helpers
LIMIT, WORDS, PATTERN = 3, ["bees", "wax"], re.compile("a" * 300 + "b")
cache, calls = {}, 0

class Counter:
    weight = 1
    def count(self, text):
        return self.weight * sum(word in text for word in {*WORDS, "x", "y"})

counter = Counter()

@functools.lru_cache
def long(text):
    return len(text) > 20

def unrelated():
    return 1

def judge(item, extra=0):
    global calls
    import later
    calls += 1
    cache[item["answer"]] = calls
    text = item["answer"]
    return counter.count(text) + extra + long(text) + helpers.bonus(text) > LIMIT or bool(PATTERN.search(text))
"""
HELPERS = "BONUS = 0\ndef bonus(text):\n    return BONUS\n"


@pytest.mark.parametrize(
    ("old", "new", "is_changed"),
    [
        ("> LIMIT", ">= LIMIT", True),
        ("= 3,", "= 4,", True),
        ('"wax"', '"honey"', True),
        ('+ "b"', '+ "c"', True),
        ("weight = 1", "weight = 2", True),
        ("* sum(", "+ sum(", True),
        ("> 20", "> 21", True),
        ("extra=0", "extra=1", True),
        ("BONUS = 0", "BONUS = 1", True),
        ("LATER = 0", "LATER = 1", True),
        ("    return counter", "    # A comment, and another layout.\n    return  counter", False),
        ("return 1", "return 2", False),
        ("import re,", "# A comment, which moves every line.\nimport re,", False),
    ],
)
def test_a_function_is_judged_afresh_when_what_it_uses_changes(small, old, new, is_changed):
    code = """import assay, sys
sys.dont_write_bytecode = True
print(assay.Study("s.db").judge("Is it so?", "python:mine.py:judge")[0].judged)"""
    judged = []
    for edit in (str, lambda text: text.replace(old, new)):
        for name, text in (("mine", MINE), ("helpers", HELPERS), ("later", "LATER = 0")):
            Path(f"{name}.py").write_text(edit(text))
        judged.append(int(run_in(SOURCE.parent, code)))
    assert judged == [3, 3 if is_changed else 0]


def test_a_function_with_no_source_keeps_its_own_changes_apart_from_the_users(small, caplog):
    exec(
        MINE.replace(", helpers", "").replace("import later", "").replace("helpers.bonus", "len"),
        held := {"__name__": "__main__"},
    )

    def judged():
        return small.judge(YES, held["judge"])[0].judged

    assert (judged(), judged(), held["calls"]) == (3, 0, 3)
    held["WORDS"].append("honey")
    assert (judged(), judged()) == (3, 0)
    assert caplog.text.count("judge has changed (in WORDS") == 1


def test_closures_and_fitted_models_count(small):
    from sklearn.linear_model import LogisticRegression

    def longer_than(limit):
        return lambda item: len(item["answer"]) > limit

    assert [small.judge(YES, longer_than(limit))[0].judged for limit in (5, 5, 40)] == [3, 0, 3]
    model, judged = LogisticRegression(), []
    for labels in ([0, 1], [0, 1], [1, 0]):
        model.fit([[10], [60]], labels)
        judged.append(small.judge(YES, lambda item: model.predict([[len(item["answer"])]])[0])[0].judged)
    assert judged == [3, 0, 3]


SETUP = """import collections, dataclasses, operator, re, functools, pandas
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
def forest(*labels):
    return RandomForestClassifier(3, random_state=0).fit([[1], [2], [3]], labels)
@dataclasses.dataclass(slots=True)
class Slotted:
    word: str
def judge(item):
    return thing
"""


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("forest(0, 1, 1)", "forest(1, 0, 0)"),
        [f"make_pipeline(FunctionTransformer(lambda x: x), forest({n}, 1, 0))" for n in (0, 1)],
        ("Slotted('a')", "Slotted('b')"),
        ("re.compile('a').search", "re.compile('b').search"),
        ("'a {}'.format", "'b {}'.format"),
        ("any", "all"),
        ("functools.partial(max, key=operator.neg)", "functools.partial(max, key=operator.pos)"),
        ("pandas.Series({'a': 1})", "pandas.Series({'b': 1})"),
        ("{'a': 1}.keys()", "{'b': 1}.keys()"),
        ("collections.deque('a')", "collections.deque('b')"),
        (
            "__import__('openai').OpenAI(api_key='k', timeout=1)",
            "__import__('openai').OpenAI(api_key='k', timeout=2)",
        ),
        ("__import__('numpy').eye(2)", "__import__('numpy').eye(3)"),
    ],
)
def test_objects_count_by_what_they_hold(one, other):
    exec(SETUP, held := {"__name__": "__main__"})
    found = []
    for made in (one, one, other):
        held["thing"] = eval(made, held)
        found.append(settings_of_code(held["judge"]))
    assert found[0] == found[1] != found[2]


def test_a_networks_weights_count():
    torch = pytest.importorskip("torch", reason="needs the transformers extra")
    found = []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        found.append(settings_of_code(torch.nn.Linear(2, 2)))
    assert found[0] == found[1] != found[2]


def test_a_users_edit_counts_in_what_the_judge_changes_too(small):
    config, logger = {"word": "Bees", "calls": 0}, logging.getLogger("mine")

    def judge(item, seen=[]):  # noqa: B006
        config["calls"] += 1
        seen.append(item)
        logger.debug("Judging.")
        return config["word"] in item["answer"]

    assert small.judge(YES, judge)[0].judged == 3
    logging.getLogger("another").setLevel(logging.ERROR)
    assert small.judge(YES, judge)[0].judged == 0
    config["word"] = "Air"
    assert [small.judge(YES, judge)[0].judged for _ in range(2)] == [3, 0]


def test_a_package_that_is_imported_on_use_counts(monkeypatch):
    def judge(item):
        from my_rules.words import WORD

        return WORD in item["answer"]

    Path("my_rules").mkdir()
    monkeypatch.syspath_prepend(Path.cwd())
    found = [
        Path("my_rules/words.py").write_text(f"WORD = {word!r}") and settings_of_code(judge) for word in "aab"
    ]
    assert found[0] == found[1] != found[2]


def test_a_function_counts_by_its_source_and_its_version():
    def loaded(body):
        Path("rules.py").write_text(f"def judge(item):\n    {body}\n")
        return runpy.run_path("rules.py")["judge"]

    judge = loaded("return 1")
    before = settings_of_code(judge)
    assert _source_of(judge.__code__) == "def judge(item):\n    return 1"  # which no new Python changes
    judge.version = 2
    assert settings_of_code(judge) != before
    del judge.version
    assert settings_of_code(loaded("return 100")) != settings_of_code(judge)  # its file is now another's
