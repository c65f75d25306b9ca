// The bar at the foot of every page: what was done last, and the way to take it back.
import { button, fill, isTyping, key } from "./dom.js";
import { ALT, altShortcut } from "./shortcuts.js";

let offered = {};

// `undo` and `redo` are left out where there is none, and false where there may be one later.
// `more` is anything else that belongs beside them. `byLetter` is for screens where single letters are commands.
export function done(text, { undo, redo, more, byLetter } = {}) {
  offered = { undo, redo, byLetter };
  document.getElementById("saved").textContent = text;
  fill(document.getElementById("actions"), more,
    (undo || redo !== undefined) && button([key(byLetter ? "U" : `${ALT} Z`), " Undo"], undo || null, { disabled: !undo }),
    redo !== undefined && button([key(`${ALT} Y`), " Redo"], redo || null, { disabled: !redo }));
  document.querySelector("footer").hidden = !(text || undo || redo !== undefined);
}

function askedFor(event) {
  const hasControl = event.ctrlKey || event.metaKey;
  if (!hasControl && !event.altKey) return offered.byLetter && !isTyping(event) && event.key.toLowerCase() === "u" && "undo";
  // Ctrl Z is the browser's own in a text box, unless the page keeps the history of that text.
  if (!event.altKey && event.target.closest("input, textarea, form") && !event.target.closest(".undoable")) return null;
  const letter = event.altKey ? altShortcut(event) : event.key.toUpperCase();
  return { Z: event.shiftKey ? "redo" : "undo", Y: "redo" }[letter];
}

addEventListener("keydown", (event) => {
  const action = askedFor(event);
  if (!action) return;
  event.preventDefault();
  if (offered[action]) offered[action](event);
});

// The states that an editor has been through.
export function timeline() {
  const [earlier, later] = [[], []];
  const travel = (from, to) => (state) => { to.push(structuredClone(state)); return from.pop(); };
  return {
    record(state) { earlier.push(structuredClone(state)); later.length = 0; },
    back: travel(earlier, later),
    forward: travel(later, earlier),
    get canGoBack() { return earlier.length > 0; },
    get canGoForward() { return later.length > 0; },
  };
}
