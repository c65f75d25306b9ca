"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const passages = new Map();
const byId = (id) => document.getElementById(id);

function takePart(at, part) {
  Object.assign(data.topics[at], part);
  for (const passage of part.passages) passages.set(passage.id, passage);
}

// A topic with its evidence, which a large report keeps in files beside it. Null if that cannot be had.
async function loaded(at) {
  if (!data.topics[at].texts && data.folder) {
    await new Promise((done) => document.head.append(element("script", { src: `${data.folder}/${at}.js`, onload: done, onerror: done })));
  }
  return data.topics[at].texts ? data.topics[at] : null;
}
data.parts?.forEach((part, at) => takePart(at, part));

// Children are appended as nodes or as text, never parsed, so a study's text cannot become markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(2).filter((child) => child || child === 0));
  return made;
}

// A label as the page shows it. Its sign says what its colour says.
function reading(rubric, { value, sure = null, evidence = 0, reason = 0, review }, { texts } = { texts: [] }) {
  // Some qrels go beyond the rubric's best label.
  const { name, tone } = value === null ? { name: "not judged", tone: "none" }
    : data.rubrics[rubric].find((level) => level.value === value) ?? { name: `grade ${value}`, tone: "good" };
  const sign = { good: "●", part: "◐", bad: "○", none: "?" }[tone];
  return { value, tone, sign, name, sure, review, evidence: texts[evidence], reason: texts[reason] };
}

function tag(label) {
  const sure = label.sure === null ? "" : `, ${label.sure}% sure`;
  return element("span", { className: `tag ${label.tone}` }, `${label.sign} ${label.name}${sure}${label.review ? " · for an expert" : ""}`);
}

function legend(rubric) {
  const values = [...data.rubrics[rubric].map(({ value }) => value), null];
  return element("p", { className: "legend" }, values.map((value) => tag(reading(rubric, { value }))));
}

function link(text, onclick, title = "") {
  return element("button", { className: "link", onclick, title }, text);
}

function matrix(columns, rows) {
  const few = columns.length <= 8;
  const head = columns.map(({ name, title, onclick }) =>
    element("th", { scope: "col" }, Object.assign(link(name, onclick, title), { className: few ? "link" : "link upright" })));
  return element("table", { className: few ? "matrix few" : "matrix" },
    element("thead", {}, element("tr", {}, element("th"), head)),
    element("tbody", {}, rows.map(([name, cells]) => element("tr", {}, element("th", { scope: "row" }, name), cells))));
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
    element("p", { className: "passage-text" }, text),
    element("small", {}, id)));
  byId("passage").showModal();
}
