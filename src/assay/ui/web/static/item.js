// An item and its rubric's labels, as every judging screen shows them.
import { element, key, titled } from "./dom.js";

const NAMES = { references: "Reference answer", first: "Answer 1", second: "Answer 2", open: "Open question", in_context: "Read in its context", history: "Earlier in the conversation" };

export function fieldViews(fields, { evidence = "", markdown = {} } = {}) {
  const view = (name) => element(`div.text.${["question", "references", "domain", "open", "history"].includes(name) ? name : "long"}`, { field: name },
    element("h3.eyebrow", {}, NAMES[name] ?? titled(name), name === "question" && "history" in fields && ", after the conversation above"), (name in markdown && formatted(markdown[name], fields[name], evidence)) || texts(name, fields[name], evidence));
  const names = Object.keys(fields).filter((name) => !["first", "second"].includes(name))
    .sort((one, other) => (other === "history") - (one === "history"));
  return [names.map(view), "first" in fields && element("div.versus", {}, view("first"), view("second"))];
}

function marked(text, evidence) {
  const at = evidence ? text.indexOf(evidence) : -1;
  return element("span", {}, at < 0 ? text : [text.slice(0, at), element("mark", {}, evidence), text.slice(at + evidence.length)]);
}

// Null where the model's evidence runs across markup, and so can be marked only in the text as it was written.
function formatted(tree, written, evidence) {
  const view = element("div.markdown", {}, markdownNodes(tree, ({ text }) => marked(text, evidence)));
  return evidence && written.includes(evidence) && !view.querySelector("mark") ? null : view;
}

function texts(name, value, evidence) {
  if (name === "open") return element("p", {}, "Answers other than the reference answer may be right too.");
  const sought = ["references", "history"].includes(name) ? "" : evidence;
  return [value].flat().map((text) => element("p", {}, text ? marked(text, sought) : element("i", {}, "(empty)")));
}

// A long task shows its first sentence, so that the labels stay in view. On a phone their definitions fold away too.
export function taskView({ task, labels }) {
  if (matchMedia("(max-width: 860px)").matches) {
    return element("details.task", {}, element("summary", {}, "The task, and what each label means"), task,
      labels.toReversed().map((level) => element("div", {}, element("b", {}, titled(level.name)), `: ${level.definition}`)));
  }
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
