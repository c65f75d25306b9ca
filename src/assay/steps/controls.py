"""Test judges with no labels: plant errors in a study's answers, make harmless changes, and see which labels move."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import NamedTuple

from assay.data.snapshot import Snapshot
from assay.errors import AssayError, Stopped
from assay.judges.cascade import chat_judge_of
from assay.judges.jobs.dry_run import Forecast, forecast_all_items
from assay.judges.jobs.examples import load_examples
from assay.judges.jobs.loop import label_items
from assay.judges.protocol import Judge
from assay.models.chat.client import ChatClient
from assay.models.chat.dispatcher import Dispatcher
from assay.models.chat.messages import ChatRequest
from assay.models.chat.prompts import as_data, object_schema, prompt_text
from assay.models.chat.replies import json_in, unreadable
from assay.progress import log, progress
from assay.records import Failure, Item, Label, is_blank, well_formed
from assay.rubrics import Rubric
from assay.scoring.measures import deciding_among, find_measure, measures_of
from assay.text import perturbations
from assay.wording import all_of, counted

# For each rubric: the field that is changed, the field that it is held to, and whether that one is a key.
FIELDS = {
    "grade": ("answer", "references", True),
    "key_claims": ("text", "sentence", True),
    "assignment": ("answer", "nugget", True),
    "hallucination": ("answer", "passages", False),
    "support": ("sentence", "passage", False),
}
MOST_TRIED = 50  # items that are searched for a place to plant in, for each that is wanted
MOST_DONORS = 50  # other topics' keys, which lend wrong values where an answer's passages have none


class Control(NamedTuple):
    """A changed copy of the text that an item's label is about."""

    item: Item
    change: str
    is_error: bool
    original: str
    changed: str


class Trial(NamedTuple):
    """What one judge did with one rubric's sample."""

    judge: str
    rubric: str
    judged: int  # the unchanged items that got a label
    passed: int  # those that got the best one
    moved: list[tuple[Control, bool | None]]  # whether it lost or gained the best label; None if uncounted
    failures: list[Failure]
    whole_study: Forecast
    seconds: float | None  # for the whole study, at the pace of the sample


def run_controls(
    snapshot: Snapshot, judges: Sequence[Judge], named: Sequence[str], count: int, seed: int
) -> tuple[list[Trial], list[Failure]]:
    """Return each judge's trial under each rubric, and why any paraphrases could not be written."""
    if count < 1:
        raise AssayError("Give a --count of 1 or more.")
    if len({judge.name for judge in judges}) < len(judges):
        raise AssayError("Two of the judges have the same name. Give each once, under a name of its own.")
    samples = _samples(snapshot, named, count, seed)
    for judge in judges:
        if len(samples) > 1 and not judge.is_general:
            raise AssayError(
                f"{judge.name} is not told the rubric, and could be meant for {all_of([r.name for r in samples])}. "
                "Name its rubric with --rubric (in Python, `rubrics=`), or give it a parameter named `rubric`."
            )
        for rubric in samples:
            judge.settings(rubric)  # it refuses a rubric here, before anything is spent
    clients, failures = [chat.client for chat in map(chat_judge_of, judges) if chat], list[Failure]()
    for client in clients:
        client.spending = clients[0].spending  # a cap is for the whole command
    if clients:
        texts = dict.fromkeys(control.original for controls in samples.values() for control in controls)
        paraphrases, failures = _paraphrases(clients[0], list(texts))
        for controls in samples.values():
            for one in {c.item.key: c for c in controls if c.original in paraphrases}.values():
                controls.append(
                    Control(one.item, "paraphrase", False, one.original, paraphrases[one.original])
                )
    return [_trial(snapshot, judge, *sample) for sample in samples.items() for judge in judges], failures


def _samples(snapshot: Snapshot, named: Sequence[str], count: int, seed: int) -> dict[Rubric, list[Control]]:
    if unknown := [name for name in named if name not in FIELDS]:
        raise AssayError(f"Errors cannot be planted for {unknown[0]!r}. Choose from {all_of(list(FIELDS))}.")
    samples = {}
    for rubric in map(snapshot.rubric, named or _deciding_rubrics(snapshot)):
        if controls := [
            c for of_item in islice(_controls(snapshot, rubric, count, seed), count) for c in of_item
        ]:
            samples[rubric] = controls
        else:
            log.warning(f"{rubric.name} is left out, as no error could be planted in its items.")
    if not samples:
        raise AssayError(
            "There is nothing to plant an error in. That takes answers which share a figure, a name or a plain "
            "statement with their `ground_truth`, nuggets or `contexts`. Add some with `assay add`."
        )
    return samples


def _deciding_rubrics(snapshot: Snapshot) -> list[str]:
    """Return the rubrics that a verdict would rest on, and those that hold answers to their passages."""
    usual = [r for r in snapshot.default_rubrics if r.name in FIELDS and snapshot.items(r).judgeable()]
    measures = [measures_of(rubric)[0] for rubric in sorted(usual, key=lambda rubric: rubric.order)]
    if snapshot.headline and (headline := find_measure(snapshot.headline, snapshot)).rubric in FIELDS:
        measures = [headline]
    deciding = {measure.rubric for measure in deciding_among(snapshot, measures)}
    return [rubric.name for rubric in usual if rubric.name in deciding or not FIELDS[rubric.name][2]]


def _controls(snapshot: Snapshot, rubric: Rubric, count: int, seed: int) -> Iterator[list[Control]]:
    """Yield the controls of each item that an error can be planted in, in a random order."""
    (field, held_to, is_key), items, random = FIELDS[rubric.name], snapshot.items(rubric), Random(seed)
    distinct = sorted({items.digests[key]: key for key in items.judgeable()}.values())
    keys = [topic.references[0] for topic in snapshot.topics.values() if topic.references]
    for key in random.sample(distinct, min(len(distinct), MOST_TRIED * count)):
        item, answer = items[key], snapshot.answers[key.run, key.topic]
        text, evidence = item.fields[field], item.fields[held_to]
        has_other_answers = is_key and (
            snapshot.topics[key.topic].is_open or key.topic in snapshot.unanswerable
        )
        if has_other_answers or text not in answer.text or "in_context" in item.fields:
            continue
        evidence = [evidence] if isinstance(evidence, str) else evidence
        passages = [passage.text for passage in map(snapshot.passage, answer.references) if passage]
        question, errors = snapshot.topics[key.topic].question, dict[str, str]()
        # A wrong value from the answer's own passages is the harder test, and so replaces one from another topic.
        for donors in (random.sample(keys, min(len(keys), MOST_DONORS)), passages) if is_key else (evidence,):
            errors |= perturbations.planted_errors(
                text, question, evidence, donors, random, is_reference=is_key
            )
        if errors:
            harmless = {"other Markdown": perturbations.with_other_markdown(text)}
            if field != "sentence":  # a courtesy is a sentence of its own, and cites nothing
                harmless["courtesies"] = perturbations.with_courtesies(text)
            yield [
                Control(item, name, name in errors, text, new) for name, new in (errors | harmless).items()
            ]


def _paraphrases(client: ChatClient, texts: list[str]) -> tuple[dict[str, str], list[Failure]]:
    """Return by text the paraphrases that keep its figures, names and identifiers, and the failures."""
    prompt, schema = (
        prompt_text(client.settings.prompts, "paraphrase"),
        object_schema(text={"type": "string"}),
    )
    prompt += '\nReply with one JSON object alone, which has "text".'
    requests = (
        (text, ChatRequest(prompt, as_data({"text": text}), 200 + len(text), schema)) for text in texts
    )
    dispatcher, written = Dispatcher(client, requests), dict[str, str | Failure]()
    with progress("Paraphrasing", len(texts)) as advance:
        try:
            for text, request, reply in dispatcher:
                written[text] = new = reply.failure or _paraphrase_in(reply.content)
                if not (isinstance(new, Failure) and dispatcher.retry(text, request, new)):
                    advance(1)
        except Stopped as stop:
            written = dict.fromkeys(texts, Failure("stopped", str(stop))) | written
    changed = {text: new for text, new in written.items() if isinstance(new, str) and new != text}
    kept = {text: new for text, new in changed.items() if perturbations.keeps_values(text, new)}
    return kept, [new for new in written.values() if isinstance(new, Failure)]


def _paraphrase_in(content: str) -> str | Failure:
    try:
        if not isinstance(text := json_in(content).get("text"), str) or is_blank(text):
            raise ValueError("it has no text")
    except ValueError as error:
        return unreadable(error)
    return well_formed(text).strip()


def _trial(snapshot: Snapshot, judge: Judge, rubric: Rubric, controls: list[Control]) -> Trial:
    """Judge the unchanged items, and then the copies. An error counts only in an item that the judge passed."""
    if chat := chat_judge_of(judge):
        load_examples(snapshot, rubric, chat)
    best, field = rubric.values[0 if rubric.lower_is_better else -1], FIELDS[rubric.name][0]
    items = {control.item.key: control.item.fields for control in controls}
    log.info(f"{judge.name}, {rubric.name}: judging {counted(len(items), 'item')}, and their changed copies.")
    first, *others = items.values()
    outcomes = list(label_items(judge, rubric, [first]))  # this one loads the models, and so is not timed
    start = time.perf_counter()
    outcomes += label_items(judge, rubric, others)
    elapsed = time.perf_counter() - start
    passes = {
        key: one.value == best for key, one in zip(items, outcomes, strict=True) if isinstance(one, Label)
    }
    whole = forecast_all_items(snapshot, rubric, judge)
    seconds = elapsed / len(others) * whole.items if others and len(passes) == len(items) else None
    asked = {
        at: c
        for at, c in enumerate(controls)
        if c.item.key in passes and (passes[c.item.key] or not c.is_error)
    }
    after = list(label_items(judge, rubric, [{**c.item.fields, field: c.changed} for c in asked.values()]))
    labels = {at: one.value for at, one in zip(asked, after, strict=True) if isinstance(one, Label)}
    moved = [
        (c, (labels[at] == best) != passes[c.item.key] if at in labels else None)
        for at, c in enumerate(controls)
    ]
    failures = [one for one in (*outcomes, *after) if isinstance(one, Failure)]
    return Trial(judge.name, rubric.name, len(passes), sum(passes.values()), moved, failures, whole, seconds)
