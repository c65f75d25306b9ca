views.scores = async (choice) => {
  const { measure } = choice;
  const run = data.runs.indexOf(choice.run);
  const values = data.grids[measure][run];
  const isWanted = await filterOf(choice, [run]);
  const place = (at) => values[at] === null ? 2 : goodness(measure, values[at]);
  const topics = [...values.keys()].filter((at) => isWanted(at)).sort((a, b) => place(a) - place(b));
  const { shown, more } = paged("scores", choice, topics, 10, "topic");
  const rows = shown.map((at) => element("tr", {},
    element("th", { scope: "row" }, evidenceLink(at, run, measure, questionOf(at)), flagTags(run, at)),
    heatCell(measure, values[at], evidenceLink(at, run, measure, values[at] === null ? "no score" : scoreText(measure, values[at])))));
  const scored = topics.filter((at) => values[at] !== null).length;
  return [
    status(`${choice.run} has a score on ${scored} of ${counted(topics.length, "topic")}. The ${data.measures[measure].changeWords[0]} ones come first. ${data.measures[measure].about}`),
    searchWarning(choice, [run]),
    element("table", { className: "topic-scores" }, element("tbody", {}, rows)),
    more,
    termsIn(data.measures[measure].about)];
};

function termsIn(text) {
  const used = [...document.querySelectorAll("[popover]")].filter(({ id }) => text.includes(id.slice("term-".length)));
  return element("p", { className: "terms" }, used.map(({ textContent }) => `${textContent} `));
}
