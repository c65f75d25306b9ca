// Two runs side by side, in the order of `assay diff`.

views.changes = async (choice) => {
  const { measure } = choice;
  const runs = [choice.old, choice.new].map((name) => data.runs.indexOf(name));
  if (choice.old === choice.new) return status("Choose two different runs.");
  const isWanted = await filterOf(choice, runs);
  const changes = changesOf(measure, runs).filter(({ at }) => isWanted(at));
  const [worse, better, same, unscored] = ["worse", "better", "the same", "not compared"]
    .map((verdict) => changes.filter((change) => change.verdict === verdict));
  const listed = choice.same ? [...worse, ...same, ...better, ...unscored] : [...worse, ...better];
  const { shown, more } = paged("changes", choice, listed, 5, "topic");
  await loadAll(shown.map(({ at }) => at));
  return [
    status(`On ${measure}, ${choice.new} is worse than ${choice.old} on ${counted(worse.length, "topic")}, better on ${better.length} `
      + `and the same on ${same.length}.${unscored.length ? ` Not compared, as one run has no score: ${unscored.length}.` : ""}`),
    searchWarning(choice, runs),
    shown.some(({ at }) => runs.some((run) => cites(data.topics[at].answers?.[run]))) && legend("support", "Support of a sentence’s first citation: "),
    shown.map((change) => changeView(change, measure, runs)),
    more];
};

function changesOf(measure, runs) {
  const [before, after] = measure in data.meetings ? sharesOf(data.meetings[measure], runs) : runs.map((run) => data.grids[measure][run]);
  const { isLowerBetter, decimals } = data.measures[measure];
  return data.topics.map((_, at) => {
    const scores = [before[at], after[at]];
    const gain = scores.includes(null) ? null : (after[at] - before[at]) * (isLowerBetter ? -1 : 1);
    const verdict = gain === null ? "not compared" : gain < 0 ? "worse" : gain > 0 ? "better" : "the same";
    // The scores are rounded, so equal gains may differ in their last digit.
    return { at, scores, verdict, gain: Number(gain?.toFixed(Math.max(decimals, 2)) ?? 0) };
  }).sort((a, b) => a.gain - b.gain);
}

// A rating's scores on a topic are the two runs' shares of their own comparison.
function sharesOf({ topic, first, second, share }, runs) {
  const shares = runs.map(() => data.topics.map(() => null));
  topic.forEach((at, meeting) => {
    const side = runs.indexOf(first[meeting]);
    if (side >= 0 && runs[1 - side] === second[meeting]) [shares[side][at], shares[1 - side][at]] = [share[meeting], 1 - share[meeting]];
  });
  return shares;
}

function changeView({ at, scores, verdict }, measure, runs) {
  const topic = data.topics[at];
  const figures = scores.map((value) => measure in data.meetings ? value?.toFixed(2) ?? "–" : scoreText(measure, value));
  const tone = { worse: "bad", better: "good" }[verdict] ?? "none";
  return element("article", { className: "change" },
    element("h3", {}, questionOf(at), " ", element("span", { className: `tag ${tone}` }, `${figures.join(" → ")}, ${verdict}`)),
    keyLine(topic),
    !topic.texts ? element("p", {}, NO_EVIDENCE) : [
      element("div", { className: "columns" }, runs.map((run) => sideView(topic, at, run, measure))),
      element("ul", { className: "reasons" }, reasonsOf(topic, runs, data.measures[measure].rubric))]);
}

function sideView(topic, at, run, measure) {
  const [answer, ranking] = [topic.answers[run], topic.rankings[run]];
  const showsRanking = ranking && (!answer || data.measures[measure].rubric === data.relevance);
  return element("div", {},
    element("h4", {}, evidenceLink(at, run, measure, data.runs[run]), flagTags(run, at)),
    showsRanking ? passageList(topic, ranking) : answer ? prose(topic, answer) : element("p", {}, topic.texts[topic.absences[run]]),
    answer?.steps && element("details", { className: "aside" }, element("summary", {}, counted(answer.steps.length, "step")), stepsOf(answer)));
}

// Those from the labels of `rubric` come first.
function reasonsOf(topic, runs, rubric) {
  const [before, after] = runs.map((run) => topic.answers[run]);
  const ofAnswers = before && after ? [...outcomeReasons(before, after), ...nuggetReasons(topic, before, after), ...labelReasons(topic, runs, before, after)] : [];
  return [...ofAnswers, ...passageReasons(topic, runs)].filter(({ line }) => line)
    .sort((a, b) => (b.rubric === rubric) - (a.rubric === rubric)).map(({ line }) => line);
}

function changeLine(title, rubric, was, now, detail) {
  const hasChanged = was.value !== now.value && was.value !== null && now.value !== null;
  const [from, to] = [was, now].map(({ value, tone }) => hasChanged && tag(reading(rubric, { value, tone })));
  return hasChanged && element("li", {}, element("b", {}, `${title}: `), from, " → ", to, " ", detail);
}

function outcomeReasons({ outcomes: before = [] }, { outcomes: after = [] }) {
  const only = (these, others) => these.filter(({ text }) => !others.some((other) => other.text === text));
  const [fresh, gone] = [only(after, before), only(before, after).filter(({ passed }) => !passed)];
  const lines = fresh.length ? fresh.map(outcomeLine) : gone.map(({ text }) => element("li", {}, element("b", {}, "Gone: "), text));
  return lines.map((line) => ({ rubric: null, line }));
}

function nuggetReasons(topic, before, after) {
  return topic.nuggets.map((nugget, at) => {
    const [was, now] = [before.nuggets[at], after.nuggets[at]];
    return { rubric: "assignment", line: changeLine(`Nugget ${now.value < was.value ? "lost" : "gained"}`, "assignment", was, now, [faultTag(now.value < was.value ? now : was), nuggetText(nugget)]) };
  });
}

function labelReasons(topic, runs, before, after) {
  return after.labels.map((now) => {
    const { rubric } = now;
    if ("first" in now) return { rubric, line: [now.first, now.second].includes(runs[0]) && labelLine(topic, runs[1], now) };
    if ("weight" in now) {
      const was = before.labels.find((label) => "weight" in label && label.on === now.on);
      return { rubric, line: changeLine("Criterion", rubric, was, now, criterionText(topic, now)) };
    }
    const was = !("on" in now) && before.labels.find((label) => label.rubric === rubric);
    return { rubric, line: was && changeLine(rubric, rubric, was, now, topic.texts[now.reason ?? 0]) };
  });
}

function passageReasons(topic, runs) {
  const [had, has] = runs.map((run) => topic.answers[run]?.references.length ? topic.answers[run].references : topic.rankings[run]);
  const relevant = topic.pool.filter(({ label }) => label.value > 0).toSorted((a, b) => b.label.value - a.label.value).map(({ id }) => id);
  const only = (these, others, title) => relevant.filter((id) => these.includes(id) && !others.includes(id)).slice(0, 3)
    .map((id) => ({ rubric: data.relevance, line: element("li", {}, element("b", {}, `${title}: `), passageButton(id)) }));
  return had && has ? [...only(had, has, "No longer retrieved"), ...only(has, had, "Newly retrieved")] : [];
}
