// Paper cannot scroll or unfold. So each table is printed as a copy, in as many parts as its columns need.
const toUndo = [];

function printTable(scroller) {
  const whole = scroller.querySelector("table").cloneNode(true);
  // Chromium leaves buttons out of the header that it repeats on each page.
  for (const sorter of whole.querySelectorAll("thead button")) sorter.replaceWith(sorter.textContent);
  const paper = element("div", { className: "paper" }, whole);
  scroller.after(paper);
  toUndo.push(() => paper.remove());
  if (whole.offsetWidth <= paper.offsetWidth) return;
  const widths = [...whole.rows[0].cells].map((cell) => cell.getBoundingClientRect().width);
  const repeated = whole.classList.contains("ranked") ? 2 : 1;  // the columns that say what a row is
  const room = paper.offsetWidth - widths.slice(0, repeated).reduce((a, b) => a + b);
  const parts = [];
  for (let column = repeated; column < widths.length; column++) {
    if (!parts.length || parts.at(-1).width + widths[column] > room) parts.push({ columns: [], width: 0 });
    parts.at(-1).columns.push(column);
    parts.at(-1).width += widths[column];
  }
  paper.replaceChildren(...parts.map(({ columns }) => withColumns(whole, [...Array(repeated).keys(), ...columns])));
}

function withColumns(table, columns) {
  const copy = (group) => element(group.tagName, {}, [...group.rows].map((row) => element("tr", {}, columns.map((at) => row.cells[at].cloneNode(true)))));
  return element("table", { className: table.className }, [...table.children].map(copy));
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details:not([open], .aside)")) {
    details.open = true;
    toUndo.push(() => { details.open = false; });
  }
  for (const table of document.querySelectorAll(".scroll > table")) printTable(table.parentNode);
});
addEventListener("afterprint", () => toUndo.splice(0).forEach((undo) => undo()));
