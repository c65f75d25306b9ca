// This view shows two runs side by side, in the order of `assay diff`.

const MAX_REASONS_OF_A_KIND = 3;  // reasons

views.changes = async (choice) => {
  const { measure } = choice;
  const runs = [choice.old, choice.new].map((name) => data.runs.indexOf(name));
  if (choice.old === choice.new) return status("Choose two different runs.");
  const isWanted = await filterOf(choice, runs);
  const changes = changesOf(measure, runs).filter(({ at }) => isWanted(at));
  const [lossWord, gainWord] = data.measures[measure].changeWords;
  const [worse, better, same, unscored] = [lossWord, gainWord, "the same", "not compared"]
    .map((verdict) => changes.filter((change) => change.verdict === verdict));
  const listed = choice.same ? [...worse, ...same, ...better, ...unscored] : [...worse, ...better];
  const { shown, more } = paged("changes", choice, listed, 5, "topic");
  await loadAll(shown.map(({ at }) => at));
  return [
    status(`On ${measure}, ${choice.new} is ${lossWord} than ${choice.old} on ${counted(worse.length, "topic")}, ${gainWord} on ${better.length} `
      + `and the same on ${same.length}.${unscored.length ? ` Not compared, as one run has no score: ${counted(unscored.length, "topic")}.` : ""}`),
    searchWarning(choice, runs),
    shown.some(({ at }) => runs.some((run) => cites(data.topics[at].answers?.[run]))) && legend("support", "Support of a sentence’s first citation: "),
    shown.map((change) => changeView(change, measure, runs)),
    more];
};

function changesOf(measure, runs) {
  const [before, after] = measure in data.battles ? sharesOf(data.battles[measure], runs) : runs.map((run) => data.grids[measure][run]);
  const { isLowerBetter, changeWords } = data.measures[measure];
  return data.topics.map((_, at) => {
    const scores = [before[at], after[at]];
    // Gains that differ only by the error of floating point are equal.
    const gain = Math.round((after[at] - before[at]) * 1e9) * (isLowerBetter ? -1 : 1);
    if (scores.includes(null)) return { at, scores, verdict: "not compared", gain: 0 };
    return { at, scores, verdict: Math.abs(gain) > 1 ? changeWords[Number(gain > 0)] : "the same", gain };
  }).sort((a, b) => a.gain - b.gain);
}

// A rating's scores on a topic are the two runs' shares of their own comparison.
function sharesOf({ topic, first, second, share }, runs) {
  const shares = runs.map(() => data.topics.map(() => null));
  topic.forEach((at, battle) => {
    const side = runs.indexOf(first[battle]);
    if (side >= 0 && runs[1 - side] === second[battle]) [shares[side][at], shares[1 - side][at]] = [share[battle], 1 - share[battle]];
  });
  return shares;
}

function changeView({ at, scores, verdict }, measure, runs) {
  const topic = data.topics[at];
  const figures = scores.map((value) => scoreText(measure, value));
  const isSlight = figures[0] === figures[1] && data.measures[measure].changeWords.includes(verdict);
  const tone = { worse: "bad", better: "good" }[verdict] ?? "none";
  return element("article", { className: "change" },
    element("h3", {}, questionOf(at), " ", element("span", { className: `tag ${tone}` }, `${figures.join(" → ")}, ${verdict}${isSlight ? " by less than the last digit" : ""}`)),
    referenceLine(topic),
    !topic.texts ? element("p", {}, NO_EVIDENCE) : [
      element("div", { className: "columns" }, runs.map((run) => sideView(topic, at, run, measure))),
      element("ul", { className: "reasons" }, reasonsOf(topic, runs, measure))]);
}

function sideView(topic, at, run, measure) {
  const [answer, ranking] = [topic.answers[run], topic.rankings[run]];
  const showsRanking = ranking && (!answer || data.measures[measure].rubric === data.relevance);
  return element("div", {},
    element("h4", {}, evidenceLink(at, run, measure, data.runs[run]), flagTags(run, at)),
    showsRanking ? passageList(topic, ranking) : answer ? prose(topic, answer) : element("p", {}, topic.texts[topic.absences[run]]),
    answer?.steps && element("details", { className: "aside" }, element("summary", {}, counted(answer.steps.length, "step")), stepsOf(answer)));
}

// Each reason has the rubric that it comes from, or its measure if that has none. The chosen measure's come first,
// and where it has none, the answers' lengths stand in for them.
function reasonsOf(topic, runs, measure) {
  const [before, after] = runs.map((run) => topic.answers[run]);
  const ofAnswers = before && after ? [
    ...outcomeReasons(before, after), ...nuggetReasons(topic, before, after, measure), ...supportReasons(topic, before, after, measure),
    ...labelReasons(topic, runs, before, after)] : [];
  const all = [...ofAnswers, ...passageReasons(topic, runs), ...rankReasons(topic, runs, measure)].filter(({ line }) => line);
  const source = data.measures[measure].rubric ?? measure;
  const [own, others] = [true, false].map((wanted) => all.filter(({ rubric }) => (rubric === source) === wanted).map(({ line }) => line));
  const isLengthDue = measure === "NuggetF" || (!own.length && source !== data.relevance);
  return [own, before && after && isLengthDue && lengthReason(topic, before, after, measure), others];
}

function reason(title, ...detail) {
  return element("li", {}, element("b", {}, `${title}: `), detail);
}

function lengthReason(topic, before, after, measure) {
  const texts = [before, after].map((answer) => answerText(topic, answer));
  const [was, now] = texts.map((text) => text.match(/\S+/g)?.length ?? 0);
  const charge = measure === "NuggetF" && " NuggetF charges for the characters beyond an allowance for each nugget that is held.";
  return texts[0] !== texts[1] && (was !== now || charge) && reason("Length", `${was.toLocaleString("en")} → ${counted(now, "word")}.`, charge);
}

// List the sentences whose support is newly weak and, if support is the measure, the counts behind the score.
function supportReasons(topic, before, after, measure) {
  const isMeasured = data.measures[measure].rubric === "support";
  const labelsOf = ({ citations }) => citations.slice(0, measure.includes("_all") ? undefined : 1).map(({ value }) => value);
  const faultOf = (sentence) => labelsOf(sentence).includes(0) ? "Unsupported" : labelsOf(sentence).includes(1) ? "Only partly supported"
    : isMeasured && measure.startsWith("SupportR") && !sentence.citations.length && !sentence.isHeading && "Uncited";
  const [was, now] = [before, after].map(({ sentences }) => new Map(sentences.map((sentence) => [sentence.text, faultOf(sentence)])));
  const weak = [...now].filter(([text, fault]) => fault && was.get(text) !== fault);
  const lines = weak.slice(0, MAX_REASONS_OF_A_KIND).map(([text, fault]) => reason(fault, `“${topic.texts[text]}”`));
  if (weak.length > MAX_REASONS_OF_A_KIND) lines.push(reason("Weakly supported", `${counted(weak.length - MAX_REASONS_OF_A_KIND, "more sentence")}.`));
  const tallies = [before, after].map(({ sentences }) => {
    const count = (wanted) => sentences.flatMap(labelsOf).filter((value) => value === wanted).length;
    return `${count(2)} full, ${count(1)} partial and ${count(0)} none, in ${counted(sentences.filter(({ isHeading }) => !isHeading).length, "sentence")}`;
  });
  if (isMeasured && tallies[0] !== tallies[1]) lines.push(reason("Support of the citations", `${tallies.join(" → ")}.`));
  return lines.map((line) => ({ rubric: "support", line }));
}

function rankReasons(topic, runs, measure) {
  const [had, has] = runs.map((run) => topic.rankings[run] ?? []);
  const isRelevant = (id) => topic.pool.some((pooled) => pooled.id === id && pooled.label.value > 0);
  const moved = data.measures[measure].rubric === data.relevance ? had.filter((id, at) => has.includes(id) && has[at] !== id && isRelevant(id)) : [];
  return moved.slice(0, MAX_REASONS_OF_A_KIND)
    .map((id) => ({ rubric: data.relevance, line: reason(`Moved from rank ${had.indexOf(id) + 1} to ${has.indexOf(id) + 1}`, passageButton(id)) }));
}

function changeLine(title, rubric, was, now, detail) {
  const hasChanged = was.value !== now.value && was.value !== null && now.value !== null;
  const [from, to] = [was, now].map(({ value, tone }) => hasChanged && tag(reading(rubric, { value, tone })));
  return hasChanged && reason(title, from, " → ", to, " ", detail);
}

function outcomeReasons({ outcomes: before = [] }, { outcomes: after = [] }) {
  const only = (these, others) => these.filter(({ text }) => !others.some((other) => other.text === text));
  const [fresh, gone] = [only(after, before), only(before, after).filter(({ passed }) => !passed)];
  return fresh.length ? fresh.map((outcome) => ({ rubric: outcome.measure, line: outcomeLine(outcome) }))
    : gone.map(({ measure, text }) => ({ rubric: measure, line: reason("Gone", text) }));
}

function nuggetReasons(topic, before, after, measure) {
  const rubric = data.measures[measure].rubric === "presence" ? "presence" : "assignment";
  return topic.nuggets.map((nugget, at) => {
    const [was, now] = [before.nuggets[at], after.nuggets[at]];
    if (rubric === "presence" && was.value === now.value && was.fault !== now.fault) return { rubric, line: reason("Missed by both", faultTag(was), "→ ", faultTag(now), nuggetText(nugget)) };
    return { rubric, line: changeLine(`Nugget ${now.value < was.value ? "lost" : "gained"}`, "assignment", was, now, [faultTag(now.value < was.value ? now : was), nuggetText(nugget)]) };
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
    const was = before.labels.find((label) => label.rubric === rubric && label.on === now.on);
    // A part that only the second answer has is a reason if its label is a bad one.
    if (!was) return { rubric, line: reading(rubric, now).tone === "bad" && labelLine(topic, runs[1], now) };
    return { rubric, line: changeLine(rubric, rubric, was, now, topic.texts[now.on ?? now.reason ?? 0]) };
  });
}

function passageReasons(topic, runs) {
  const [had, has] = runs.map((run) => topic.answers[run]?.references.length ? topic.answers[run].references : topic.rankings[run]);
  const relevant = topic.pool.filter(({ label }) => label.value > 0).toSorted((a, b) => b.label.value - a.label.value).map(({ id }) => id);
  const only = (these, others, title) => relevant.filter((id) => these.includes(id) && !others.includes(id)).slice(0, MAX_REASONS_OF_A_KIND)
    .map((id) => ({ rubric: data.relevance, line: reason(title, passageButton(id)) }));
  return had && has ? [...only(had, has, "No longer retrieved"), ...only(has, had, "Newly retrieved")] : [];
}
