// This view shows one run on one topic: first the evidence for the chosen measure, then all the rest.

const MAX_STEPS_UNFOLDED = 10;

views.evidence = async (choice) => {
  const { measure } = choice;
  const [at, run] = [data.topics.findIndex(({ id }) => id === choice.topic), data.runs.indexOf(choice.run)];
  if (at < 0) return status("The study has no topics.");
  const topic = await loaded(at);
  const asked = element("div", { className: "asked" }, element("h3", {}, questionOf(at)),
    element("p", {}, element("b", {}, choice.run), ` · ${measureName(measure)}: `,
      element("b", {}, data.grids[measure][run][at] === null ? "no score" : scoreText(measure, data.grids[measure][run][at]))));
  if (!topic) return [asked, element("p", {}, NO_EVIDENCE)];
  const answer = topic.answers[run];
  const rubric = measure === "Unreliable" ? "conflict" : data.measures[measure].rubric;
  const parts = evidenceParts(topic, run, rubric).filter(({ content }) => content);
  const [behind, rest] = [true, false].map((wanted) => parts.filter(({ rubrics }) => (rubrics.includes(rubric) || rubrics.includes(measure)) === wanted)
    .map(({ title, content }) => element("div", { className: wanted ? "behind" : "" }, element("h3", {}, title), content)));
  return [
    asked,
    historyView(topic.history),
    referenceLine(topic),
    element("p", { className: "quiet" }, data.measures[measure].about, flagTags(run, at)),
    topic.absences[run] > 0 && element("p", { className: "absence" }, topic.texts[topic.absences[run]]),
    element("div", { className: "columns" }, answer && element("div", {}, answerView(topic, answer)), element("div", {}, behind, rest)),
    element("h3", {}, "This run’s scores on this topic"),
    element("p", { className: "chips" }, Object.entries(data.grids).filter(([, grid]) => grid[run][at] !== null).map(([name, grid]) =>
      evidenceLink(at, run, name, `${measureName(name)} `, element("b", {}, scoreText(name, grid[run][at]))))),
    topic.nuggets.length > 0 ? nuggetMatrix(topic, at, measure)
      : answer && !topic.references.length && !answer.labels.some((label) => "weight" in label) && element("p", { className: "quiet" }, "This topic has no nuggets, so it has no nugget score."),
    topic.pool.length > 0 && poolView(topic, rubric === "as_passage")];
};

// Return the parts of the evidence, each with the rubrics or rubric-free measures that it explains.
function evidenceParts(topic, run, rubric) {
  const [answer, ranking] = [topic.answers[run], topic.rankings[run]];
  const labels = (given) => given?.length > 0 && element("ul", { className: "entries" }, given.map((label) => labelLine(topic, run, label)));
  const listed = ranking ?? answer?.references ?? [];
  const outcomes = (measure) => {
    const own = answer?.outcomes?.filter((outcome) => outcome.measure === measure) ?? [];
    return own.length > 0 && element("ul", { className: "entries" }, own.map(outcomeLine));
  };
  return [
    { title: "Checks", rubrics: ["Checks"], content: outcomes("Checks") },
    { title: "Expected tools", rubrics: ["ToolF1"], content: outcomes("ToolF1") },
    { title: "Labels behind this score", rubrics: [rubric], content: labels(answer?.labels.filter((label) => label.rubric === rubric)) },
    { title: "Trouble with the sources that it cites", rubrics: ["conflict"], content: answer && troubleList(topic, answer, rubric === "conflict") },
    { title: "Sub-narratives", rubrics: ["assignment"], content: answer && subNarrativeList(topic, answer) },
    { title: "Nuggets, and the evidence for each", rubrics: ["assignment", "presence"], content: answer?.nuggets.length > 0 && nuggetList(topic, answer) },
    { title: "Other labels", rubrics: [], content: labels(answer?.labels.filter((label) => label.rubric !== rubric)) },
    { title: ranking ? "Ranking" : "Sources", rubrics: [data.relevance], content: listed.length > 0 && passageList(topic, listed) }];
}

function historyView(history) {
  return history?.length > 0 && element("div", { className: "history" }, history.map((message) => element("p", {}, message)));
}

function answerView(topic, answer) {
  const aside = (summary, content) => element("details", { className: "aside" }, element("summary", {}, summary), content);
  return [
    element("h3", {}, cites(answer) ? "Answer, coloured by the support of each first citation" : "Answer, which cites nothing"),
    answer.history && aside("The conversation as this run had it", historyView(answer.history)),
    cites(answer) && legend("support"),
    prose(topic, answer),
    (answer.original || answer.display) && aside("As it was written", element("p", { className: "as-written" }, answer.original ?? answerText(topic, answer))),
    answer.steps && [element("h3", {}, "Steps"), answer.steps.length > MAX_STEPS_UNFOLDED ? aside(counted(answer.steps.length, "step"), stepsOf(answer)) : stepsOf(answer)]];
}

function troubleList(topic, answer, isAskedFor) {
  const cited = answer.sentences.flatMap(({ citations }) => citations.map((label) => answer.references[label.cites]));
  const entries = [...new Set(cited)].flatMap((id) => {
    const entry = (kinds, why) => element("li", {}, kinds.map((kind) => [element("span", { className: "tag bad" }, kind), " "]),
      `[${answer.references.indexOf(id) + 1}] `, passageButton(id), element("small", {}, `Cited ${counted(cited.filter((other) => other === id).length, "time")}. `, why));
    const said = ({ text, date }) => `“${text}”${date && ` (${date})`}`;
    const disputes = topic.contradictions.flatMap((claims) => claims.map((claim, side) => claim.passages.includes(id) && entry(
      claim.isOlder ? ["disputed", "possibly stale"] : ["disputed"],
      [`It says ${said(claim)}, but another says ${said(claims[1 - side])}: `, claims[1 - side].passages.slice(0, 1).map((other) => passageButton(other))])));
    return [topic.unreliable.includes(id) && entry(["unreliable"], "It is on the study’s list of unreliable sources."), ...disputes];
  }).filter(Boolean);
  if (entries.length) return element("ul", { className: "entries" }, entries);
  return isAskedFor && element("p", {}, `None was found in its ${counted(cited.length, "citation")}.`);
}

function nuggetText({ text, vital }) {
  return vital ? element("b", { title: "A vital nugget" }, `★ ${text}`) : text;
}

function nuggetList(topic, answer) {
  const entries = topic.nuggets.map((nugget, at) => {
    const label = reading("assignment", answer.nuggets[at], topic);
    const { holders = [] } = answer.nuggets[at];
    return element("li", {}, tag(label), " ", faultTag(answer.nuggets[at]), nuggetText(nugget),
      nugget.sources.map((id, number) => [" ", button(`[${number + 1}]`, () => showPassage(id, null, nugget.text), "A source of this nugget")]),
      nugget.subNarrative && element("small", {}, `Sub-narrative: ${nugget.subNarrative}`),
      label.evidence && element("small", {}, `${label.value ? "" : "Closest: "}“${label.evidence}”`),
      label.reason && element("small", {}, label.reason),
      holders.length > 0 && element("small", {}, "The run had it in: ", passageButton(holders[0], null, nugget.text)));
  });
  return [
    element("p", { className: "terms" }, `${byId("term-nugget").textContent} ★ marks the vital ones, which it must state.`),
    element("ol", { className: "entries" }, entries)];
}

function subNarrativeList(topic, answer) {
  const names = [...new Set(topic.nuggets.map(({ subNarrative }) => subNarrative))].filter(Boolean);
  return names.length > 0 && element("ul", { className: "entries" }, names.map((name) => {
    const values = answer.nuggets.filter((_, at) => topic.nuggets[at].subNarrative === name).map(({ value }) => value);
    const held = values.filter((value) => value === 2).length;
    const label = reading("assignment", { value: values.includes(null) ? null : held ? 2 : 0 });
    return element("li", {}, tag({ ...label, name: { good: "covered", bad: "not covered" }[label.tone] ?? label.name }), " ", name,
      element("small", {}, `It holds ${held} of ${counted(values.length, "nugget")}.`));
  }));
}

function nuggetMatrix(topic, at, measure) {
  const runs = [...data.runs.keys()].filter((run) => topic.answers[run]);
  const rows = topic.nuggets.map((nugget, number) => ({
    heading: nuggetText(nugget),
    cells: runs.map((run) => {
      const label = reading("assignment", topic.answers[run].nuggets[number], topic);
      const title = `${data.runs[run]}: ${label.name}`;
      return element("td", { className: label.tone }, Object.assign(evidenceLink(at, run, measure, label.sign), { title, ariaLabel: title }));
    }),
  }));
  const made = { file: "given", draft: "drafted", key: "taken from the key" }[topic.list.origin] ?? topic.list.origin;
  return [
    element("h3", {}, "Every run’s nuggets on this topic"),
    element("p", { className: "quiet" }, `Nuggets ${made} by ${topic.list.by}, version ${topic.list.version}.`),
    legend("assignment"),
    matrix("Nugget", runs.map((run) => evidenceLink(at, run, measure, data.runs[run])), rows)];
}

function poolView(topic, open) {
  const ids = topic.pool.toSorted((a, b) => (b.label.value ?? -1) - (a.label.value ?? -1)).map(({ id }) => id);
  return element("details", { open, className: "aside" },
    element("summary", {}, `All runs’ passages and their relevance (${counted(ids.length, "passage")})`), passageList(topic, ids));
}
