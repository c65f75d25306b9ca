// An item and its rubric's labels, as every judging screen shows them.
import { element, key, titled } from "./dom.js";

const NAMES = { references: "Key", first: "Answer 1", second: "Answer 2", open: "Open question", in_context: "Read in its context", history: "Earlier in the conversation" };

export function fieldViews(fields, evidence = "") {
  const view = (name) => element(`div.text.${["question", "references", "domain", "open", "history"].includes(name) ? name : "long"}`, { field: name },
    element("h3.eyebrow", {}, NAMES[name] ?? titled(name)), texts(name, fields[name], evidence));
  const names = Object.keys(fields).filter((name) => !["first", "second"].includes(name))
    .sort((one, other) => (other === "history") - (one === "history"));
  return [names.map(view), "first" in fields && element("div.versus", {}, view("first"), view("second"))];
}

function texts(name, value, evidence) {
  if (name === "open") return element("p", {}, "Other answers than the key may be right too.");
  return [value].flat().map((text) => {
    const at = evidence && !["references", "history"].includes(name) ? text.indexOf(evidence) : -1;
    return element("p", {}, at < 0 ? text || element("i", {}, "(empty)")
      : [text.slice(0, at), element("mark", {}, evidence), text.slice(at + evidence.length)]);
  });
}

// A long task shows its first sentence, so that the labels stay in view.
export function taskView({ task }) {
  const [first, rest] = task.length > 200 ? task.split(/(?<=[.?]) (.*)/s) : [task];
  return rest ? element("details.task", {}, element("summary", {}, first), rest) : element("p.task", {}, task);
}

// A label's own number is its key where it can be. For a pair, 1 and 2 are the answers' numbers instead.
function keyOf({ labels, fields }, level) {
  const fromTop = labels.length - 1 - labels.indexOf(level);
  if (!fields.includes("second")) {
    if (labels.at(-1).value < 10) return String(level.value);
  } else if (labels.length <= 3) return (labels.length === 3 ? "1T2" : "12")[fromTop];
  return "ABCDEFGHIJKLMOQRTVWXYZ"[fromTop] ?? "";
}
export const levelFor = (rubric, pressed) => rubric.labels.find((level) => keyOf(rubric, level) === pressed.toUpperCase());
export const nameOf = (rubric, value) => (value === null ? "skipped" : rubric.labels.find((level) => level.value === value).name);

// `choosing` gives the handler for a label's value.
export function labelButtons(rubric, choosing, { chosen, suggested } = {}) {
  return element("div.labels", { role: "group", ariaLabel: "Labels" }, rubric.labels.toReversed().map((level) =>
    element("button.label", { type: "button", ariaPressed: String(level.value === chosen), onclick: choosing(level.value) },
      key(keyOf(rubric, level)),
      element("span", {}, element("b", {}, titled(level.name)), level.value === chosen && " ✓",
        level.value === suggested && element("span.pill", {}, "model's label"), element("small", {}, level.definition)))));
}
