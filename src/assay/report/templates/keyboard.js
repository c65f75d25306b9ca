// A table or a plot is one stop for Tab. The arrow keys move between the links and buttons inside it.
const CONTROLS = "a[href], button";

function takeOutOfTabOrder(root) {
  for (const control of root.querySelectorAll(`.scroll :is(${CONTROLS})`)) control.tabIndex = -1;
}

function controlsIn(root) {
  return [...root?.querySelectorAll(CONTROLS) ?? []].filter((control) => control.getClientRects().length);
}

// Return the control that a key leads to from this one, if there is any.
function neighbour(control, key) {
  const [cell, box] = [control.closest("td, th"), control.closest(".scroll")];
  if (control === box) return ["ArrowDown", "ArrowRight"].includes(key) && controlsIn(box)[0];
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key];
  if (cell && ["ArrowUp", "ArrowDown"].includes(key)) {
    const { rows } = cell.closest("table");
    for (let at = cell.parentNode.rowIndex + step; rows[at]; at += step) {
      const found = controlsIn(rows[at].cells[cell.cellIndex])[0] ?? controlsIn(rows[at])[0];
      if (found) return found;
    }
    return null;
  }
  const line = controlsIn(cell?.parentNode ?? box);
  return { Home: line[0], End: line.at(-1) }[key] ?? line[line.indexOf(control) + step];
}

addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || !event.target.closest(".scroll")) return;
  const next = neighbour(event.target, event.key);
  if (!next) return;
  event.preventDefault();
  next.focus();
});

// The browser takes what lies under a sticky header or column to be in view.
addEventListener("focusin", ({ target }) => {
  if (!target.matches?.(CONTROLS) || !target.matches(":focus-visible")) return;
  const [cell, box] = [target.closest("td, th"), target.closest(".scroll")];
  const edge = (sticky, side) => sticky?.getBoundingClientRect()[side] ?? -Infinity;
  const covered = (by, side) => Math.min(edge(target, side) - by, 0);
  target.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (cell && box) {
    const column = [...cell.parentNode.cells].slice(0, cell.cellIndex).findLast((other) => getComputedStyle(other).left !== "auto");
    const header = cell.closest("tbody") && box.querySelector("thead th");
    box.scrollBy(covered(edge(column, "right"), "left"), covered(edge(header, "bottom"), "top"));
  }
  scrollBy(0, covered(edge(target.closest(".view")?.querySelector(".asked"), "bottom"), "top"));
});
