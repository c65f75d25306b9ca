// These functions draw an answer, its labels and its passages for every view.

// Return a label as the page shows it. Its sign repeats its colour, for readers who cannot see that.
function reading(rubric, given, { texts } = { texts: [] }) {
  const { value, confidence = null, evidence = 0, reason = 0, review } = given;
  // Some qrels go beyond the rubric's best label.
  const level = value === null ? { name: "not judged", tone: "none" }
    : data.rubrics[rubric].find((known) => known.value === value) ?? { name: `grade ${value}`, tone: "good" };
  const tone = given.tone ?? level.tone;
  const sign = { good: "●", part: "◐", bad: "○", none: "?" }[tone];
  return { value, tone, sign, name: level.name, confidence, review, evidence: texts[evidence], reason: texts[reason] };
}

function tag(label) {
  const sure = label.confidence === null ? "" : `, ${label.confidence}% sure`;
  return element("span", { className: `tag ${label.tone}` }, `${label.sign} ${label.name}${sure}${label.review ? " · for an expert" : ""}`);
}

function legend(rubric, title = "") {
  const values = [...data.rubrics[rubric].map(({ value }) => value), null];
  return element("p", { className: "legend" }, title, values.map((value) => tag(reading(rubric, { value }))));
}

function flagTags(run, at) {
  return flagsOf(run, at).map((name) => [" ", element("span", { className: "tag none" }, `⚑ ${name}`)]);
}

function cites(answer) {
  return answer?.sentences.some(({ citations }) => citations.length);
}

function referenceLine({ references }) {
  return references.length > 0 && element("p", {}, element("span", { className: "quiet" }, "Reference answer: "), references.join(" | "));
}

// Draw an answer with its lists, tables and code. Each sentence has the colour of its first citation's support, and then its citations.
function prose(topic, answer) {
  const plain = answer.sentences.map(({ text }, sentence) => ({ text: (sentence ? " " : "") + topic.texts[text], sentence }));
  const support = answer.sentences.map(({ citations }) => citations.map((label) => reading("support", label, topic)));
  const ends = [];
  const showWords = ({ text, sentence = 0 }) => {
    const className = `sentence ${support[sentence][0]?.tone ?? ""} ${answer.sentences[sentence].marks.length ? "marked" : ""}`;
    const [, space, words] = ends[sentence] ? [text, "", text] : text.match(/^(\s*)(.*)$/s);
    return element("span", {}, space, ends[sentence] = element("span", { className }, words));
  };
  const shown = element("div", { className: "prose markdown" }, markdownNodes(answer.display ?? plain, showWords));
  answer.sentences.forEach((sentence, at) => {
    const notes = sentenceNotes(topic, answer, sentence, support[at]);
    if (ends[at]) (ends[at].closest("a, code") ?? ends[at]).after(...notes);
    else shown.append(...notes);
  });
  return answerText(topic, answer) ? shown : [shown, element("p", {}, element("i", {}, "The answer is empty."))];
}

function sentenceNotes(topic, answer, { text, citations, marks }, labels) {
  const buttons = citations.map(({ cites: source, invented }, at) => element("button", {
    className: `cite ${labels[at].tone}`,
    title: `Support: ${labels[at].name}. ${labels[at].reason}`,
    onclick: () => showPassage(invented ?? answer.references[source], labels[at], topic.texts[text]),
  }, `${labels[at].sign} ${invented ? `${invented} no such source` : source + 1}`));
  return [...buttons, ...marks.map((kind) => element("span", { className: "tag bad" }, `⚑ ${kind}`))];
}

// Draw a label on a whole answer, on a part of it, or on a pair that holds it.
function labelLine(topic, run, given) {
  const label = reading(given.rubric, given, topic);
  if ("weight" in given) {
    return element("li", {}, tag(label), " ", criterionText(topic, given), label.reason && element("small", {}, label.reason));
  }
  if (!("first" in given)) {
    return element("li", {}, element("b", {}, `${given.rubric}: `), tag(label), " ", given.on > 0 && `“${topic.texts[given.on]}” `, label.reason);
  }
  const isFirst = given.first === run;
  const other = data.runs[isFirst ? given.second : given.first];
  const tone = isFirst ? label.tone : { good: "bad", bad: "good" }[label.tone] ?? label.tone;
  const outcome = { good: "won", bad: "lost", part: "tied", none: "not judged" }[tone];
  return element("li", {}, element("b", {}, `${given.rubric}: `),
    tag({ ...reading(given.rubric, { ...given, tone }, topic), name: outcome }), " against ",
    link("evidence", { topic: topic.id, run: other, measure: measureOf(given.rubric) }, other), `, when shown ${isFirst ? "first" : "second"}. `, label.reason);
}

function criterionText({ texts }, { on, weight, axis }) {
  return [element("b", {}, weight < 0 ? `Fault, −${-weight}` : `+${weight}`), ` ${texts[on]} `, axis && element("span", { className: "quiet" }, `(${axis})`)];
}

function stepsOf({ steps }) {
  return stepList(steps.map((step) => ({ ...step, result: step.result?.map((idOrText) => passages.get(idOrText)?.text ?? idOrText) })));
}

// Draw the result of a check, or of a call that was expected or made.
function outcomeLine({ text, passed }) {
  return element("li", {}, element("span", { className: `tag ${passed ? "good" : "bad"}` }, passed ? "●" : "○"), " ", text);
}

// Show why a vital nugget was missed.
function faultTag({ fault }) {
  return fault && [element("span", { className: "tag none" }, fault), " "];
}

function passageButton(id, label, claim) {
  const passage = passages.get(id);
  const opening = passage && passage.text.slice(0, 110) + (passage.text.length > 110 ? "…" : "");
  return button(passage?.title || opening || id, () => showPassage(id, label, claim));
}

function passageList(topic, ids) {
  const relevance = new Map(topic.pool.map(({ id, label }) => [id, reading(data.relevance, label, topic)]));
  return element("ol", { className: "entries" }, ids.map((id) =>
    element("li", {}, relevance.has(id) && [tag(relevance.get(id)), " "], passageButton(id, relevance.get(id)))));
}

function showPassage(id, label, claim) {
  const passage = passages.get(id);
  const at = passage && label?.evidence ? passage.text.indexOf(label.evidence) : -1;
  const text = !passage ? "The study has no text for this passage." : at < 0 ? passage.text : [
    passage.text.slice(0, at), element("mark", {}, label.evidence), passage.text.slice(at + label.evidence.length)];
  byId("passage-view").replaceChildren(element("div", {},
    claim && element("p", {}, element("b", {}, claim)),
    label && element("p", {}, tag(label), " ", passage && label.reason),
    element("h3", {}, passage?.title || "Passage"),
    element("p", { className: "as-written" }, text),
    element("small", {}, id)));
  byId("passage").showModal();
}

byId("passage").onclick = (event) => { if (event.target === event.currentTarget) event.target.close(); };
for (const name of document.querySelectorAll("[data-passage]")) {
  name.onclick = () => loaded(data.topics.findIndex(({ id }) => id === name.dataset.topic)).then(() => showPassage(name.dataset.passage));
}
