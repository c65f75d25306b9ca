// The first click on a measure puts the best score first, whichever way is better; the second reverses that.
const boardHeaders = [...document.querySelectorAll(".sortable thead th")];

views.leaderboard = ({ sort, reversed }) => {
  const header = boardHeaders.find(({ dataset }) => dataset.sort === sort) ?? boardHeaders[0];
  const measure = data.measures[header.dataset.sort];
  const isDescending = Boolean(measure && !measure.isLowerBetter) !== Boolean(reversed);
  const number = (row, column) => parseFloat(row.cells[column].dataset.value);
  const compare = (first, second) => {
    if (header.cellIndex === 1) return first.cells[1].textContent.localeCompare(second.cells[1].textContent) * (isDescending ? -1 : 1);
    const [a, b] = [first, second].map((row) => number(row, header.cellIndex));
    if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b);  // no score: always last
    return isDescending ? b - a : a - b;
  };
  const body = header.closest("table").tBodies[0];
  body.append(...[...body.rows].sort((first, second) => compare(first, second) || number(first, 0) - number(second, 0)));
  for (const other of boardHeaders) {
    other.ariaSort = other !== header ? null : isDescending ? "descending" : "ascending";
    other.onclick = () => choose("leaderboard", { sort: other.dataset.sort, reversed: other === header && !reversed ? "on" : "" });
  }
};
