"use strict";
const byId = (id) => document.getElementById(id);

// Each entry, under the id of its section, draws a view from the fields of that section's form.
const views = {};

// Children are appended as nodes or as text, never parsed, so a study's text cannot become markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return made;
}

function button(text, onclick, title = "") {
  return element("button", { className: "link", onclick, title }, text);
}

function link(view, choice, ...children) {
  return element("a", { href: `#${view}?${new URLSearchParams(choice)}` }, children);
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// Let long names in headers, such as `bm25_rerank.v2`, break between their parts.
function breakNames(root) {
  for (const cell of root.querySelectorAll("th, th > :is(a, span), th > span > a")) {
    for (const node of [...cell.childNodes].filter(({ data }) => /\S{14}/.test(data ?? ""))) {
      node.replaceWith(...node.data.split(/(?<=[_./])(?=\w)/).flatMap((part, at) => at ? [element("wbr"), part] : part));
    }
  }
}

// Draw a table with a column for each run. Each row has a `heading` and its `cells`.
function matrix(corner, columns, rows) {
  const head = columns.map((name) => element("th", { scope: "col" }, element("span", {}, name)));
  const body = rows.map(({ heading, cells }) => element("tr", {}, element("th", { scope: "row" }, heading), cells));
  return element("div", { className: "scroll", tabIndex: 0 },
    element("table", { className: columns.length <= 8 ? "matrix few" : "matrix many" },
      element("thead", {}, element("tr", {}, element("th", {}, corner), head)),
      element("tbody", {}, body)));
}
