const GRADED_AT_ONCE = 40;  // answers

views.answers = async (choice) => {
  const runs = [...data.runs.keys()].filter((run) => [data.runs[run], ""].includes(choice.run));
  const isWanted = await filterOf(choice, runs);
  const isDue = (at, run) => data.grades[run][at] !== null || flagsOf(run, at).length > 0;
  const hasGrade = (at, run) => choice.grade ? data.grades[run][at] === Number(choice.grade) : isDue(at, run);
  const found = data.graded.flatMap((at) => runs.filter((run) => hasGrade(at, run) && isWanted(at, [run])).map((run) => ({ at, run })));
  const { shown, more } = paged("answers", choice, found, GRADED_AT_ONCE, "answer");
  const topics = [...new Set(shown.map(({ at }) => at))];
  await loadAll(topics);
  return [
    status(`${counted(found.length, "answer")} to ${counted(new Set(found.map(({ at }) => at)).size, "question")}.`),
    searchWarning(choice, runs),
    topics.map((at) => gradedTopic(at, shown.filter((answer) => answer.at === at).map(({ run }) => run))),
    more];
};

function gradedTopic(at, runs) {
  const topic = data.topics[at];
  return element("article", { className: "graded" },
    element("div", {}, element("b", {}, questionOf(at)), referenceLine(topic), element("small", {}, Object.values(topic.facets).join(" · "))),
    topic.texts ? element("ol", { className: "entries" }, runs.map((run) => gradedAnswer(topic, at, run))) : NO_EVIDENCE);
}

function gradedAnswer(topic, at, run) {
  const answer = topic.answers[run];
  const label = answer && reading("grade", answer.labels.find(({ rubric }) => rubric === "grade"), topic);
  return element("li", {},
    element("small", {}, evidenceLink(at, run, measureOf("grade"), data.runs[run]), " ", label && tag({ ...label, review: false }), flagTags(run, at)),
    answer ? [prose(topic, answer), element("small", {}, label.reason)] : topic.texts[topic.absences[run]]);
}
