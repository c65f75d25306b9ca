// Children are appended as nodes or as text, never parsed, so a study's text cannot become markup.
export function element(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  for (const [property, value] of Object.entries(properties ?? {})) {
    // Some events, such as focusin, have no property to assign to.
    if (property.startsWith("on")) made.addEventListener(property.slice(2), value);
    else made[property] = value;
  }
  made.classList.add(...classes);
  made.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return made;
}

export const fill = (parent, ...children) => parent.replaceChildren(...element("div", {}, ...children).childNodes);
export const show = (...children) => fill(document.querySelector("main"), ...children);
export const key = (name) => element("kbd", {}, name);
export const button = (text, onclick, properties = {}) => element("button.button", { type: "button", onclick, ...properties }, text);
export const primary = (text, properties = {}) => element("button.button.primary", properties, text);
export const labelled = (text, control) => element("label.field", {}, element("span", {}, text), control);
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const titled = (word) => word[0].toUpperCase() + word.slice(1).replaceAll("_", " ");
export const isTyping = (event) => event.target.matches("textarea, select, input:not([type=checkbox])");
export const card = (title, ...children) => element("section.card", {}, element("h2", {}, title), ...children);
export const warning = (text) => element("small.warning", {}, `⚠ ${text}`);
export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export function form(name, onsubmit, ...children) {
  return element(name, { onsubmit: (event) => { event.preventDefault(); onsubmit(event); } }, ...children);
}

export function table(header, rows) {
  return element("div.scroll", {}, element("table", {},
    element("thead", {}, element("tr", {}, header.map((name) => element("th", { scope: "col" }, name)))),
    element("tbody", {}, rows.map((row) => element("tr", {}, row.map((cell) => element("td", {}, cell)))))));
}

export function meter(done, total, what = "") {
  return element("span.meter", {}, element("progress", { value: done, max: total || 1, ariaLabel: "Progress" }), `${done.toLocaleString()} of ${total.toLocaleString()}${what}`);
}

// Of a queue. Second labels are counted apart, since one person alone cannot give them.
export function progressView({ done, total, labelled: once, items, skipped }) {
  const [second, wanted] = [done - once, total - items];
  return element("span.progress", {}, meter(once, items, " labelled"),
    wanted > 0 && element("small", {}, `${second.toLocaleString()} of ${wanted.toLocaleString()} by a second person`), skipped > 0 && element("small", {}, `${skipped} skipped`));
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
