// The study as the page holds it. A run or a topic is known by its position in `data.runs` or `data.topics`.
const data = JSON.parse(byId("data").textContent);
const passages = new Map();
const answerTexts = [];  // by run and topic, in lower case, to search in
const flags = Object.entries(data.flags).map(([name, byRun]) => ({ name, topics: byRun.map((topics) => new Set(topics)) }));
const NO_EVIDENCE = "The evidence of so large a study is in a folder that `assay report` writes beside the report. Keep the two together.";

// A large report keeps its evidence in files beside it, each of which calls one of these two.
function takePart(at, part) {
  Object.assign(data.topics[at], part);
  for (const passage of part.passages) passages.set(passage.id, passage);
}

function takeAnswers(run, texts) {
  answerTexts[run] = texts.map((text) => text.toLowerCase());
}

const loads = new Map();
function load(name) {
  const start = (done) => document.head.append(element("script", { src: `${data.folder}/${name}.js`, onload: done, onerror: done }));
  if (data.folder && !loads.has(name)) loads.set(name, new Promise(start));
  return loads.get(name);
}

// A topic with its evidence. Null if that cannot be had.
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
  if (data.parts && !answerTexts[run]) takeAnswers(run, data.topics.map((topic) => answerText(topic, topic.answers[run])));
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

function evidenceLink(at, run, measure, ...children) {
  return link("evidence", { topic: data.topics[at].id, run: data.runs[run], measure }, children);
}

function measureName(measure) {
  const { plain } = data.measures[measure];
  return plain ? `${plain} (${measure})` : measure;
}

function scoreText(measure, value) {
  return value === null ? "–" : value.toFixed(data.measures[measure].decimals);
}

// From 0 for the worst score that the measure gives to 1 for the best, whichever way is better.
function merit(measure, value) {
  const { least, most, isLowerBetter } = data.measures[measure];
  const share = most > least ? Math.min(Math.max((value - least) / (most - least), 0), 1) : 0.5;
  return isLowerBetter ? 1 - share : share;
}

function heatCell(measure, value, content) {
  const cell = element("td", { className: "heat" }, content);
  if (value !== null) cell.style.setProperty("--merit", `${Math.round(100 * merit(measure, value))}%`);
  return cell;
}

data.parts?.forEach((part, at) => takePart(at, part));
