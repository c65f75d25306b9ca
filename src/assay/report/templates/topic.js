const topicChoice = byId("topic-choice");
const runChoice = byId("run-choice");

async function showEvidence() {
  if (await loaded(topicChoice.selectedIndex)) return showTopic(), showAnswer();
  byId("topic-view").replaceChildren(`The evidence of so large a study is in a folder that \`assay report\` writes beside this file.`);
  byId("answer-view").replaceChildren();
}

async function choose(topic, run, place) {
  if (topic !== null) topicChoice.selectedIndex = topic;
  if (run !== null) runChoice.selectedIndex = run;
  await showEvidence();
  byId(place).scrollIntoView();
  (run === null ? topicChoice : runChoice).focus({ preventScroll: true });
}

function showTopic() {
  const topic = data.topics[topicChoice.selectedIndex];
  const pool = topic.pool.map(({ id, label }) => [id, reading("relevance", label, topic)])
    .sort(([, a], [, b]) => (b.value ?? -1) - (a.value ?? -1));
  byId("topic-view").replaceChildren(element("div", {},
    historyView(topic.history),
    element("h3", {}, topic.question || topic.id),
    topic.keys.length > 0 && element("p", {}, element("b", {}, "Key: "), topic.keys.join(" | ")),
    topic.nuggets.length ? nuggetMatrix(topic)
      : topic.answers.some(Boolean) && !topic.keys.length && element("p", { className: "quiet" }, "This topic has no nuggets, so it has no nugget score."),
    pool.length > 0 && element("details", {},
      element("summary", {}, `The pool's passages and their relevance (${pool.length})`), passageList(pool))));
}

function historyView(history) {
  return history?.length > 0 && element("div", { className: "history" }, history.map((message) => element("p", {}, message)));
}

function nuggetMatrix(topic) {
  const runs = [...data.runs.keys()].filter((run) => topic.answers[run]);
  const columns = runs.map((run) => ({ name: data.runs[run], title: data.runs[run], onclick: () => choose(null, run, "answer") }));
  const rows = topic.nuggets.map(({ text, vital }, nugget) => [
    vital ? element("b", {}, `★ ${text}`) : text,
    runs.map((run) => {
      const label = reading("assignment", topic.answers[run].nuggets[nugget], topic);
      const title = `${data.runs[run]}: ${label.name}`;
      return element("td", { className: label.tone },
        element("button", { title, ariaLabel: title, tabIndex: -1, onclick: () => choose(null, run, "answer") }, label.sign));
    })]);
  const made = { file: "given", draft: "drafted", key: "taken from the key" }[topic.list.origin] ?? topic.list.origin;
  return [
    element("p", { className: "quiet" }, `Nuggets ${made} by ${topic.list.by}, version ${topic.list.version}. ★ marks the vital ones.`),
    legend("assignment"),
    element("div", { className: "scroll" }, matrix(columns, rows))];
}

function passageList(entries) {
  return element("ol", { className: "entries" }, entries.map(([id, label]) => {
    const passage = passages.get(id);
    const name = passage ? passage.title || `${passage.text.slice(0, 110)}…` : id;
    return element("li", {}, tag(label), " ", link(name, () => showPassage(id, label)));
  }));
}

function showAnswer() {
  const [run, at] = [runChoice.selectedIndex, topicChoice.selectedIndex];
  const topic = data.topics[at];
  const [answer, ranking] = [topic.answers[run], topic.rankings[run]];
  const relevance = new Map(topic.pool.map(({ id, label }) => [id, label]));
  const scores = Object.entries(data.grids).filter(([, grid]) => grid[run][at] !== null)
    .map(([measure, grid]) => `${measure} ${Number(grid[run][at].toPrecision(4))}`);
  byId("answer-view").replaceChildren(
    element("p", { className: "quiet" }, scores.join(" · ")),
    element("div", { className: "columns" },
      element("div", {},
        answer ? answerText(topic, answer) : !ranking && element("p", {}, "This run did not answer this topic, so it scores 0."),
        ranking && [element("h3", {}, "Ranking"), passageList(ranking.map((id) => [id, reading("relevance", relevance.get(id), topic)]))]),
      answer?.nuggets.length > 0 && element("div", {}, element("h3", {}, "Nuggets, and the evidence for each"), nuggetList(topic, answer))));
}

function answerText(topic, answer) {
  const sentences = answer.sentences.map(({ text, citations, marks, gap = " ", heading }, position) => {
    const labels = citations.map((label) => reading("support", label, topic));
    const buttons = citations.map(({ cites: reference, invented }, at) => element("button", {
      className: `cite ${labels[at].tone}`,
      title: `Support: ${labels[at].name}. ${labels[at].reason}`,
      onclick: () => showPassage(invented ?? answer.references[reference], labels[at], topic.texts[text]),
    }, `${labels[at].sign} ${invented ? `${invented} no such source` : reference + 1}`));
    const className = heading ? "heading" : `sentence ${labels[0]?.tone ?? "uncited"} ${marks.length ? "marked" : ""}`;
    return [position > 0 && gap, element("span", { className }, topic.texts[text]),
      ...buttons, ...marks.map((kind) => element("span", { className: "tag bad" }, `⚑ ${kind}`))];
  });
  const cites = answer.sentences.some(({ citations }) => citations.length);
  return [
    answer.history && element("details", {}, element("summary", {}, "The conversation as this run had it"), historyView(answer.history)),
    element("h3", {}, cites ? "Answer, coloured by the support of each first citation" : "Answer, which cites nothing"),
    cites && legend("support"),
    element("p", { className: "prose" }, sentences.length ? sentences : "The answer is empty."),
    ...Object.entries(answer.labels).map(([rubric, given]) => {
      const label = reading(rubric, given, topic);
      return element("p", {}, element("b", {}, `${rubric}: `), tag(label), " ", label.reason);
    })];
}

function nuggetList(topic, answer) {
  return element("ol", { className: "entries" }, topic.nuggets.map(({ text, vital, sources }, at) => {
    const label = reading("assignment", answer.nuggets[at], topic);
    const fault = answer.nuggets[at].fault && element("span", { className: "tag none" }, `${answer.nuggets[at].fault.toLowerCase()} fault`);
    return element("li", {}, tag(label), " ", fault, " ", vital ? element("b", {}, `★ ${text}`) : text,
      sources.map((id, number) => [" ", link(`[${number + 1}]`, () => showPassage(id, null, text), "A source of this nugget")]),
      label.evidence && element("small", {}, `${label.value ? "" : "Closest: "}“${label.evidence}”`),
      label.reason && element("small", {}, label.reason));
  }));
}

topicChoice.append(...data.topics.map(({ id, question }) => new Option(question ? `${id}: ${question.slice(0, 110)}` : id)));
runChoice.append(...data.runs.map((run) => new Option(run)));
topicChoice.onchange = runChoice.onchange = showEvidence;
byId("passage").onclick = (event) => { if (event.target === event.currentTarget) event.target.close(); };
if (data.topics.length) topicChoice.onchange();
