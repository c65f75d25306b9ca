// This file holds the study’s data. A run or a topic is known by its position in `data.runs` or `data.topics`.
const data = JSON.parse(byId("data").textContent);
data.grids = {};  // by measure, run and topic: the score, or null
for (const [name, measure] of Object.entries(data.measures)) {
  data.grids[name] = measure.cells.map((row) => row.map((at) => measure.scores[at]?.[0] ?? null));
  measure.texts = new Map(measure.scores);
}
const passages = new Map();
const answerTexts = [];  // by run and topic, in lower case, to search in
const flags = Object.entries(data.flags).map(([name, byRun]) => ({ name, topics: byRun.map((topics) => new Set(topics)) }));
const NO_EVIDENCE = "The evidence of so large a study is in a folder that `assay report` writes beside the report. Keep the two together.";

// A large report keeps its evidence in files beside it, each of which calls one of these two.
function takePart(at, part) {
  Object.assign(data.topics[at], part);
  for (const passage of part.passages) passages.set(passage.id, passage);
}

// Each answer is its text, or the tree of its Markdown.
function takeAnswers(run, answers) {
  answerTexts[run] = answers.map((answer) => searchable(typeof answer === "string" ? answer : shownText(answer)));
}

function shownText(tree) {
  const spaceAround = (tag) => ["a", "code", "em", "s", "strong"].includes(tag) ? "" : " ";
  return tree.map(({ tag, text, children }) => tag ? spaceAround(tag) + shownText(children) + spaceAround(tag) : text).join("");
}

function searchable(text) {
  return text.replace(/\s+/g, " ").trim().toLowerCase();
}

const loads = new Map();
function load(name) {
  const start = (done) => document.head.append(element("script", { src: `${data.folder}/${name}.js`, onload: done, onerror: done }));
  if (data.folder && !loads.has(name)) loads.set(name, new Promise(start));
  return loads.get(name);
}

// Return a topic with its evidence, or null if the evidence cannot be loaded.
async function loaded(at) {
  await load(at);
  return data.topics[at].texts ? data.topics[at] : null;
}

// These may be many files, which the opening of the page should not wait for.
const opened = data.folder && new Promise((done) => addEventListener("load", done));
async function loadAll(topics) {
  await opened;
  await Promise.all(topics.map(load));
}

async function loadAnswerTexts(run) {
  await load(`run-${run}`);
  if (data.parts && !answerTexts[run]) takeAnswers(run, data.topics.map((topic) => topic.answers[run]?.display ?? answerText(topic, topic.answers[run])));
}

function answerText(topic, answer) {
  return (answer?.sentences ?? []).map(({ text, gap = " " }) => gap + topic.texts[text]).join("").trim();
}

function flagsOf(run, at) {
  return flags.filter(({ topics }) => topics[run].has(at)).map(({ name }) => name);
}

function questionOf(at) {
  return data.topics[at].question || `Topic ${data.topics[at].id}`;
}

// Return the report’s first measure that rests on this rubric.
function measureOf(rubric) {
  return Object.keys(data.measures).find((name) => data.measures[name].rubric === rubric) ?? "";
}

function evidenceLink(at, run, measure, ...children) {
  return link("evidence", { topic: data.topics[at].id, run: data.runs[run], measure }, children);
}

function measureName(measure) {
  const { plain } = data.measures[measure];
  return plain ? `${plain} (${measure})` : measure;
}

// Return the text that `assay score` prints. No score is rounded here.
function scoreText(measure, value) {
  return value === null ? "–" : data.measures[measure].texts.get(value);
}

// Scale a score from 0 for the measure’s worst to 1 for its best, whichever way is better.
function goodness(measure, value) {
  const { least, most, isLowerBetter } = data.measures[measure];
  const share = most > least ? Math.min(Math.max((value - least) / (most - least), 0), 1) : 0.5;
  return isLowerBetter ? 1 - share : share;
}

function heatCell(measure, value, content) {
  const cell = element("td", { className: "heat" }, content);
  if (value !== null) cell.style.setProperty("--goodness", `${Math.round(100 * goodness(measure, value))}%`);
  return cell;
}

data.parts?.forEach((part, at) => takePart(at, part));
