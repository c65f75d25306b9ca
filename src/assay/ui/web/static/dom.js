// Children are appended as nodes or as text, never parsed, so a study's text cannot become markup.
export function element(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...children.flat(3).filter((child) => child || child === 0));
  return made;
}

export const fill = (parent, ...children) => parent.replaceChildren(...element("div", {}, ...children).childNodes);
export const show = (...children) => fill(document.querySelector("main"), ...children);
export const key = (name) => element("kbd", {}, name);
export const button = (text, onclick, properties = {}) => element("button.button", { type: "button", onclick, ...properties }, text);
export const primary = (text, properties = {}) => element("button.button.primary", properties, text);
export const labelled = (text, control) => element("label.field", {}, element("span", {}, text), control);
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const titled = (word) => word[0].toUpperCase() + word.slice(1);
export const isTyping = (event) => event.target.matches("textarea, select, input:not([type=checkbox])");

export function form(name, onsubmit, ...children) {
  return element(name, { onsubmit: (event) => { event.preventDefault(); onsubmit(); } }, ...children);
}

export function table(header, rows) {
  return element("div.scroll", {}, element("table", {},
    element("thead", {}, element("tr", {}, header.map((name) => element("th", { scope: "col" }, name)))),
    element("tbody", {}, rows.map((row) => element("tr", {}, row.map((cell) => element("td", {}, cell)))))));
}

export function meter(done, total) {
  return element("span.meter", {}, element("progress", { value: done, max: total || 1, ariaLabel: "Progress" }), `${done} of ${total}`);
}

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  return minutes < 1 ? "under a minute" : minutes < 90 ? `${minutes} min` : `${(minutes / 60).toFixed(1)} h`;
}

export function notice(...children) {
  const banner = document.getElementById("notice");
  fill(banner, ...children);
  banner.hidden = !banner.childNodes.length;
}

let fading;
export function status(text) {
  const place = document.getElementById("saved");
  place.textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => { place.textContent = ""; }, 2500);
}
