const HEAT_TOPICS = Math.max(Math.floor(3000 / data.runs.length), 20);  // a browser is slow at many more cells

function sortBy(header) {
  const table = header.closest("table");
  const isMeasure = header.cellIndex > 1;
  const descending = header.ariaSort ? header.ariaSort === "ascending" : isMeasure;
  const valueOf = (row) => {
    const cell = row.cells[header.cellIndex];
    return "value" in cell.dataset ? parseFloat(cell.dataset.value) : cell.textContent;
  };
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [valueOf(first), valueOf(second)];
    if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b);  // no score: always last
    return (typeof a === "string" ? a.localeCompare(b) : a - b) * (descending ? -1 : 1);
  });
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = descending ? "descending" : "ascending";
  table.tBodies[0].append(...rows);
}

function showHeatMap() {
  const grid = data.grids[byId("heat-measure").value];
  const highest = grid.flat().reduce((a, b) => Math.max(a, b ?? 0), byId("heat-measure").value.startsWith("Cost") ? 1e-9 : 1);
  const shown = [...data.topics.keys()].splice(byId("heat-page").selectedIndex * HEAT_TOPICS, HEAT_TOPICS);
  const columns = shown.map((at) => ({ name: data.topics[at].id, title: data.topics[at].question, onclick: () => choose(at, null, "topic") }));
  const rows = data.runs.map((name, run) => [name, shown.map((topic) => {
    const value = grid[run][topic];
    const cell = element("td", {}, element("button", { tabIndex: -1, onclick: () => choose(topic, run, "answer") },
      value === null ? "–" : value.toFixed(highest > 10 ? 0 : highest < 0.1 ? 4 : 2)));
    cell.style.background = `color-mix(in srgb, var(--heat) ${100 * (value ?? 0) / highest}%, var(--page))`;
    return cell;
  })]);
  byId("heat-map").replaceChildren(matrix(columns, rows));
}

for (const header of document.querySelectorAll(".sortable thead th")) header.onclick = () => sortBy(header);
for (const name of document.querySelectorAll("[data-run]")) name.onclick = () => choose(null, Number(name.dataset.run), "answer");
for (const name of document.querySelectorAll("[data-passage]")) {
  name.onclick = () => loaded(data.topics.findIndex(({ id }) => id === name.dataset.topic)).then(() => showPassage(name.dataset.passage));
}
byId("heat-measure").append(...Object.keys(data.grids).map((measure) => new Option(measure)));
for (let first = 0; first < data.topics.length; first += HEAT_TOPICS) {
  byId("heat-page").append(new Option(`${first + 1} to ${Math.min(first + HEAT_TOPICS, data.topics.length)}`));
}
byId("heat-page").parentNode.hidden = data.topics.length <= HEAT_TOPICS;
byId("heat-measure").onchange = byId("heat-page").onchange = showHeatMap;
showHeatMap();
