const HEAT_TOPICS = Math.max(Math.floor(3000 / data.runs.length), 20);  // a browser is slow at many more cells

views.heat = async (choice) => {
  const { measure } = choice;
  const isWanted = await filterOf(choice, []);
  const { shown, more } = paged("heat", choice, [...data.topics.keys()].filter((at) => isWanted(at)), HEAT_TOPICS, "topic");
  const rows = shown.map((at) => ({
    heading: evidenceLink(at, 0, measure, questionOf(at)),
    cells: data.grids[measure].map((values, run) => heatCell(measure, values[at], evidenceLink(at, run, measure, scoreText(measure, values[at])))),
  }));
  const { changeWords, isLowerBetter } = data.measures[measure];
  const stronger = `${changeWords[1]}, which here is ${isLowerBetter ? "lower" : "higher"}`;
  return [status(`A stronger colour is ${stronger}.`), matrix("Question", data.runs, rows), more];
};
