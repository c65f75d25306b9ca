// The bar at the foot of every page: what was done last, and the way to take it back.
import { button, fill, isTyping, key } from "./dom.js";

let offered = {};

// `undo` and `redo` are left out where there is none. `more` is anything else that belongs beside them.
export function done(text, { undo, redo, more } = {}) {
  offered = { undo, redo };
  document.getElementById("saved").textContent = text;
  fill(document.getElementById("actions"), more,
    undo && button([key("Alt Z"), " Undo"], undo), redo && button([key("Alt Y"), " Redo"], redo));
  document.querySelector("footer").hidden = !(text || undo || redo);
}

addEventListener("keydown", (event) => {
  // Ctrl Z is the browser's own in a text box, unless the page keeps the history of that text.
  const hasControl = (event.ctrlKey || event.metaKey) && (!isTyping(event) || event.target.closest(".undoable"));
  const isBare = !(event.ctrlKey || event.metaKey || event.altKey || isTyping(event));
  const pressed = event.altKey && !event.ctrlKey ? event.code.replace("Key", "").toLowerCase() : hasControl && !event.altKey && event.key.toLowerCase();
  const action = pressed === "y" || (pressed === "z" && event.shiftKey) ? "redo"
    : pressed === "z" || (isBare && event.key.toLowerCase() === "u") ? "undo" : null;
  if (!action) return;
  event.preventDefault();
  offered[action]?.(event);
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
