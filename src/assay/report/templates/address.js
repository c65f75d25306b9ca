// An address is `#view?field=value`: a section, and the fields of its form. A step in the browser's history also
// remembers the other views' fields, so that Back and reload restore the whole page.
const forms = Object.fromEntries(Object.keys(views).filter(byId).map((view) => [view, byId(view).querySelector("form")]));
const drawn = {};  // each view's query
const FOCUSABLE = `${CONTROLS}, input, select`;

// Returns what the address asks for that this report does not have.
function fill(form, query) {
  const [given, unknown] = [new URLSearchParams(query), []];
  form.reset();
  for (const field of form.elements) {
    const value = given.get(field.name);
    if (field.type === "checkbox") field.checked = Boolean(value);
    else if (!field.options) field.value = value ?? "";
    else if ([...field.options].some((option) => option.value === value)) field.value = value;
    else if (value) unknown.push(`${field.name} “${value}”`);
  }
  return unknown;
}

async function draw(view, query, unknown = []) {
  drawn[view] = query;
  const nodes = await views[view](Object.fromEntries(new FormData(forms[view])));
  const warning = unknown.length > 0 && element("p", { role: "alert" }, element("mark", {}, `This report has no ${unknown.join(" and no ")}. It shows what the fields above say instead.`));
  const shown = byId(view).querySelector(".view");
  if (drawn[view] !== query || !shown) return;
  shown.replaceChildren(element("div", {}, warning, nodes));
  prepare(shown);
}

function prepare(root) {
  breakNames(root);
  takeOutOfTabOrder(root);
}

// A step in the history remembers the control that it was left by, as its section and its position there.
function rememberFocus(control) {
  const section = control?.closest("section");
  const focus = section && [section.id, [...section.querySelectorAll(FOCUSABLE)].indexOf(control)];
  history.replaceState({ ...history.state, focus }, "");
}

// Set some of a view's fields. Typing takes one step in the history, and not one for each key.
function choose(view, values, isTyping = false) {
  for (const [name, value] of Object.entries(values)) if (forms[view].elements[name]) forms[view].elements[name].value = value;
  const query = String(new URLSearchParams([...new FormData(forms[view])].filter(([, value]) => value)));
  if (!isTyping) rememberFocus(document.activeElement);
  history[isTyping ? "replaceState" : "pushState"]({ ...drawn, [view]: query }, "", `#${view}?${query}`);
  return draw(view, query);
}

async function follow(isOpening) {
  const [place, query] = location.hash.slice(1).split(/\?(.*)/);
  const isNew = !history.state;
  const wanted = history.state ?? { ...drawn, ...(place in forms && query !== undefined && { [place]: query }) };
  history.replaceState(wanted, "", wanted[place] ? `#${place}?${wanted[place]}` : location.hash || undefined);
  byId("passage").close();
  const changed = Object.keys(forms).filter((view) => drawn[view] !== (wanted[view] ?? ""));
  await Promise.all(changed.map((view) => draw(view, wanted[view] ?? "", fill(forms[view], wanted[view] ?? ""))));
  if (isNew || isOpening) return reveal(place);
  // The browser scrolls back to where the reader was. It also moves the focus to the address's section, so wait for that.
  const [section, at] = wanted.focus ?? [place];
  setTimeout(() => (byId(section)?.querySelectorAll(FOCUSABLE)[at] ?? byId(section))?.focus({ preventScroll: true }));
}

function reveal(place) {
  const section = byId(place);
  section?.scrollIntoView();
  section?.focus({ preventScroll: true });
}

for (const [view, form] of Object.entries(forms)) {
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => choose(view, { shown: "" }, target.type === "search" && new URLSearchParams(drawn[view]).has("text"));
}
addEventListener("popstate", () => follow(false));
// A link to the present address makes no step in the history.
addEventListener("click", ({ target }) => {
  if (target.closest("a")) rememberFocus(target.closest("a"));
  if (target.closest("a")?.getAttribute("href") === location.hash) reveal(location.hash.slice(1).split("?")[0]);
});
for (const section of document.querySelectorAll("section")) section.tabIndex = -1;
prepare(document);
follow(true);
