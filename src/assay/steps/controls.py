"""Test judges with no labels: plant errors in a study's answers, make harmless changes, and see which labels move."""

import time
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from random import Random
from typing import Any, NamedTuple

from assay.data.snapshot import Snapshot
from assay.errors import AssayError, Stopped
from assay.judges.cascade import chat_judge_of
from assay.judges.jobs.dry_run import Forecast, forecast_all_items
from assay.judges.jobs.examples import load_examples
from assay.judges.jobs.loop import label_items
from assay.judges.protocol import Judge
from assay.models.chat.client import ChatClient
from assay.models.chat.messages import ChatRequest
from assay.models.chat.prompts import as_data, object_schema, prompt_text
from assay.progress import log, progress
from assay.records import Failure, Item, Label, is_blank, well_formed
from assay.rubrics import Rubric
from assay.scoring.measures import deciding_among, find_measure, measures_of
from assay.steps.evaluate import unknown_rubric_error
from assay.steps.json_replies import ask_for_json
from assay.text.perturbations import keeps_values, planted_errors, with_courtesies, with_other_markdown
from assay.wording import all_of, argument, call, counted, either

# Each rubric maps to the field that is changed, the field that it is judged against, and whether that is a reference.
FIELDS = {
    "grade": ("answer", "references", True),
    "key_claims": ("text", "sentence", True),
    "assignment": ("answer", "nugget", True),
    "hallucination": ("answer", "passages", False),
    "support": ("sentence", "passage", False),
}
CANDIDATES_PER_ITEM = 50  # items that are searched for a place to plant an error, for each one that is wanted
MAX_DONORS = 50  # other topics' reference answers, which supply wrong values if the passages have none


class Control(NamedTuple):
    """A control is a copy of an item's judged text, with a planted error or a harmless change."""

    item: Item
    change: str
    is_error: bool
    original: str
    changed: str


class Trial(NamedTuple):
    """A trial records how one judge labelled one rubric's sample and its controls."""

    judge: str
    rubric: str
    judged: int  # unchanged items that got a label
    passed: int  # unchanged items that got the best label
    moved: list[tuple[Control, bool | None]]  # True if it lost or gained the best label; None if not counted
    failures: list[Failure]
    whole_study: Forecast
    seconds: float | None  # for the whole study, at the speed of the sample


def run_controls(
    snapshot: Snapshot, judges: Sequence[Judge], named: Sequence[str], count: int, seed: int
) -> tuple[list[Trial], list[Failure]]:
    """Return each judge's trial under each rubric, and why any paraphrases could not be written."""
    if count < 1:
        raise AssayError(f"Give 1 or more for {argument('count')}.")
    if len({judge.name for judge in judges}) < len(judges):
        raise AssayError("Two of the judges have the same name. Give each once, under a name of its own.")
    samples = _samples(snapshot, named, count, seed)
    for judge in judges:
        if len(samples) > 1 and not judge.is_general:
            raise unknown_rubric_error(judge, samples, either(shell="--rubric", python="`rubrics`"))
        for rubric in samples:
            judge.settings(rubric)  # this refuses a rubric that the judge lacks, before anything is spent
    clients, failures = [chat.client for chat in map(chat_judge_of, judges) if chat], list[Failure]()
    for client in clients:
        client.spending = clients[0].spending  # a spending cap is for the whole command
    if clients:
        texts = dict.fromkeys(control.original for controls in samples.values() for control in controls)
        paraphrases, failures = _paraphrases(clients[0], list(texts))
        for controls in samples.values():
            paraphrased = {c.item.key: c for c in controls if c.original in paraphrases}
            for item, _, _, text, _ in paraphrased.values():
                controls.append(Control(item, "paraphrase", False, text, paraphrases[text]))
    return [_trial(snapshot, judge, *sample) for sample in samples.items() for judge in judges], failures


def _samples(snapshot: Snapshot, named: Sequence[str], count: int, seed: int) -> dict[Rubric, list[Control]]:
    if unknown := [name for name in named if name not in FIELDS]:
        raise AssayError(f"Errors cannot be planted for {unknown[0]!r}. Choose from {all_of(list(FIELDS))}.")
    samples = {}
    for rubric in map(snapshot.rubric, named or _deciding_rubrics(snapshot)):
        if controls := list(chain(*islice(_controls(snapshot, rubric, count, seed), count))):
            samples[rubric] = controls
        else:
            log.warning(f"{rubric.name} is left out, because no error could be planted in its items.")
    if not samples:
        raise AssayError(
            "There is nothing to plant an error in. That needs answers that share a number, a name or a plain "
            f"statement with their reference answers, nuggets or passages. Add some with {call('add')}."
        )
    return samples


def _deciding_rubrics(snapshot: Snapshot) -> list[str]:
    """Return the rubrics that a verdict would rest on, and those that judge answers against their passages."""
    usual = [r for r in snapshot.default_rubrics if r.name in FIELDS and snapshot.items(r).judgeable()]
    measures = [measures_of(rubric)[0] for rubric in sorted(usual, key=lambda rubric: rubric.order)]
    headline = find_measure(snapshot.headline, snapshot) if snapshot.headline else None
    if headline and headline.rubric in FIELDS:
        measures = [headline]
    deciding = {measure.rubric for measure in deciding_among(snapshot, measures)}
    return [rubric.name for rubric in usual if rubric.name in deciding or not FIELDS[rubric.name][2]]


def _controls(snapshot: Snapshot, rubric: Rubric, count: int, seed: int) -> Iterator[list[Control]]:
    """Yield the controls of each item that an error can be planted in, in a random order."""
    (field, against, is_reference), items, random = FIELDS[rubric.name], snapshot.items(rubric), Random(seed)
    distinct = sorted({items.digests[key]: key for key in items.judgeable()}.values())
    references = [topic.references[0] for topic in snapshot.topics.values() if topic.references]
    for key in random.sample(distinct, min(len(distinct), CANDIDATES_PER_ITEM * count)):
        item, answer, topic = items[key], snapshot.answers[key.run, key.topic], snapshot.topics[key.topic]
        text, evidence = item.fields[field], item.fields[against]
        has_other_answers = is_reference and (topic.is_open or topic.id in snapshot.unanswerable)
        if has_other_answers or text not in answer.text or "in_context" in item.fields:
            continue
        evidence = [evidence] if isinstance(evidence, str) else evidence
        donor_sets, errors = [evidence], dict[str, str]()
        if is_reference:
            # A wrong value from the answer's own passages is the harder test, so it comes last and wins.
            passages = [passage.text for passage in map(snapshot.passage, answer.references) if passage]
            donor_sets = [random.sample(references, min(len(references), MAX_DONORS)), passages]
        for donors in donor_sets:
            errors |= planted_errors(
                text, topic.question, evidence, donors, random, is_reference=is_reference
            )
        if errors:
            changes = errors | {"other Markdown": with_other_markdown(text)}
            if field != "sentence":  # a courtesy is a sentence of its own, and cites nothing
                changes["courtesies"] = with_courtesies(text)
            yield [Control(item, name, name in errors, text, new) for name, new in changes.items()]


def _paraphrases(client: ChatClient, texts: list[str]) -> tuple[dict[str, str], list[Failure]]:
    """Return each text's paraphrase if that keeps its numbers, names and identifiers, and also any failures."""
    prompt = prompt_text(client.settings.prompts, "paraphrase")
    prompt += '\nReply with one JSON object alone, which has "text".'
    schema, written = object_schema(text={"type": "string"}), dict[str, str | Failure]()
    requests = ((t, ChatRequest(prompt, as_data({"text": t}), 200 + len(t), schema)) for t in texts)
    with progress("Paraphrasing", len(texts)) as advance:
        try:
            for text, paraphrase in ask_for_json(client, requests, _read_paraphrase):
                written[text] = paraphrase
                advance(1)
        except Stopped as stop:
            written = dict.fromkeys(texts, Failure("stopped", str(stop))) | written
    changed = {text: new for text, new in written.items() if isinstance(new, str) and new != text}
    kept = {text: new for text, new in changed.items() if keeps_values(text, new)}
    return kept, [new for new in written.values() if isinstance(new, Failure)]


def _read_paraphrase(_: str, reply: dict[str, Any]) -> str:
    if not isinstance(reply.get("text"), str) or is_blank(reply["text"]):
        raise ValueError("it has no text")
    return well_formed(reply["text"]).strip()


def _trial(snapshot: Snapshot, judge: Judge, rubric: Rubric, controls: list[Control]) -> Trial:
    """Judge the unchanged items, and then the copies. An error counts only in an item that the judge passed."""
    if chat := chat_judge_of(judge):
        load_examples(snapshot, rubric, chat)
    best, field = rubric.values[0 if rubric.lower_is_better else -1], FIELDS[rubric.name][0]
    items = {control.item.key: control.item.fields for control in controls}
    log.info(f"{judge.name}, {rubric.name}: judging {counted(len(items), 'item')}, and their changed copies.")
    first, *others = items.values()
    before = list(label_items(judge, rubric, [first]))  # this call loads the models, so it is not timed
    start = time.perf_counter()
    before += label_items(judge, rubric, others)
    elapsed = time.perf_counter() - start
    passes = {k: got.value == best for k, got in zip(items, before, strict=True) if isinstance(got, Label)}
    whole = forecast_all_items(snapshot, rubric, judge)
    seconds = elapsed / len(others) * whole.items if others and len(passes) == len(items) else None
    judged = [(at, control) for at, control in enumerate(controls) if control.item.key in passes]
    asked = [at for at, control in judged if passes[control.item.key] or not control.is_error]
    copies = [{**controls[at].item.fields, field: controls[at].changed} for at in asked]
    after = list(label_items(judge, rubric, copies))
    now = {at: got.value == best for at, got in zip(asked, after, strict=True) if isinstance(got, Label)}
    moved = [(c, now[at] != passes[c.item.key] if at in now else None) for at, c in enumerate(controls)]
    failures = [got for got in (*before, *after) if isinstance(got, Failure)]
    return Trial(judge.name, rubric.name, len(passes), sum(passes.values()), moved, failures, whole, seconds)
