const TOPICS_AT_ONCE = 100;

async function showGraded(limit = TOPICS_AT_ONCE) {
  const reach = data.folder ? limit : Infinity;
  const present = (await Promise.all([...data.topics.keys()].slice(0, reach).map(loaded))).filter(Boolean);
  const [chosenRun, filter] = [byId("graded-run").selectedIndex - 1, byId("graded-filter").value];
  const topics = present.map((topic) => [topic, topic.answers.flatMap((answer, run) => {
    if (!answer?.labels.grade || (chosenRun >= 0 && run !== chosenRun)) return [];
    const label = reading("grade", answer.labels.grade, topic);
    const isShown = ["all", label.review && "review", String(label.value), ...answer.flags].includes(filter);
    return isShown ? [{ topic, answer, run, label }] : [];
  })]).filter(([, shown]) => shown.length);
  const count = topics.reduce((sum, [, shown]) => sum + shown.length, 0);
  byId("graded-count").textContent = `${count} ${count === 1 ? "answer" : "answers"}`;
  byId("graded").replaceChildren(element("div", {},
    topics.slice(0, limit).map(([topic, shown]) => element("div", { className: "graded" },
      element("div", {},
        element("b", {}, `${topic.id}. ${topic.question}`),
        element("p", {}, element("span", { className: "quiet" }, "Key: "), topic.keys.join(" | ")),
        element("small", {}, Object.values(topic.facets).join(" · "))),
      element("ol", { className: "entries" }, shown.map(gradedAnswer)))),
    (topics.length > limit || data.topics.length > reach) && link("Show more", () => showGraded(limit + TOPICS_AT_ONCE))));
}

function gradedAnswer({ topic, answer, run, label }) {
  return element("li", {},
    element("small", {}, `${data.runs[run]} `, tag(label), answer.flags.map((flag) => [" ", element("span", { className: "tag none" }, `⚑ ${flag}`)])),
    element("span", { className: "as-written" },
      answer.sentences.map(({ text, gap = " " }) => gap + topic.texts[text]).join("").trim() || element("i", {}, "(empty)")),
    element("small", {}, label.reason));
}

if (byId("graded")) {
  byId("graded-run").append(...data.runs.map((run) => new Option(run)));
  byId("graded-run").onchange = byId("graded-filter").onchange = () => showGraded();
  showGraded();
}
