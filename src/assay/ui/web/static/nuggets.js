import { call, kept } from "./api.js";
import { button, counted, element, fill, key, notice, primary, show, status, table } from "./dom.js";
import { fieldViews } from "./item.js";

const SHORTCUTS = [["Enter", "new nugget"], ["↑ ↓", "choose"], ["Alt ↑ ↓", "move"], ["Alt V", "vital or okay"], ["Alt M", "merge with the one above"],
  ["Alt X", "delete"], ["Alt A", "add the selected text"], ["Alt Z", "undo"], ["Ctrl S", "save"]];

export async function start(who) {
  const topic = new URLSearchParams(location.search).get("topic");
  if (topic !== null) return edit(topic, await call(`nuggets?${new URLSearchParams({ topic })}`), kept(who, `nuggets ${topic}`));
  const topics = await call("nuggets");
  show(element("h1", {}, "Nuggets"), element("section.card", {}, topics.length ? table(["Topic", "Nuggets", "List"], topics.map((own) => [
    element("a", { href: `/nuggets?${new URLSearchParams({ topic: own.id })}` }, own.question), own.nuggets,
    own.origin ? `${{ draft: "drafted", file: "given", key: "taken from the key" }[own.origin] ?? own.origin} by ${own.by}` : "none yet"]))
    : element("p.empty", {}, "No topic has passages or nuggets.")));
}

function edit(topic, sheet, draft) {
  let { nuggets, version } = draft.get() ?? structuredClone(sheet);
  let at = 0;
  const earlier = [];
  const [list, passages, history, state] = [element("ol.nuggets"), element("div"), element("div"), element("span.quiet")];

  function remember() {
    const isChanged = JSON.stringify(nuggets) !== JSON.stringify(sheet.nuggets);
    if (isChanged) draft.set({ nuggets, version });
    else draft.clear();
    state.textContent = `${counted(nuggets.length, "nugget")} · version ${version}${isChanged ? " · not saved" : ""}`;
  }

  // Each change gives the position to go to.
  const change = (how) => () => {
    earlier.push(structuredClone(nuggets));
    at = how() ?? at;
    draw(true);
  };
  const insert = (nugget) => { nuggets.splice(at + 1, 0, nugget); return Math.min(at + 1, nuggets.length - 1); };
  const add = change(() => insert({ text: "", vital: true, sources: [] }));
  const toggle = change(() => { if (nuggets[at]) nuggets[at].vital = !nuggets[at].vital; });
  const remove = change(() => { nuggets.splice(at, 1); return Math.max(Math.min(at, nuggets.length - 1), 0); });
  const move = (step) => change(() => {
    if (!nuggets[at + step]) return at;
    [nuggets[at], nuggets[at + step]] = [nuggets[at + step], nuggets[at]];
    return at + step;
  });
  const merge = change(() => {
    if (at < 1) return at;
    const [upper, lower] = nuggets.slice(at - 1);
    nuggets.splice(at - 1, 2, { text: `${upper.text}; ${lower.text}`, vital: upper.vital || lower.vital, sources: [...new Set([...upper.sources, ...lower.sources])] });
    return at - 1;
  });
  const undo = () => { nuggets = earlier.pop() ?? nuggets; at = Math.min(at, Math.max(nuggets.length - 1, 0)); draw(true); };

  // A passage is a read-only text box, so that its words can be selected by keyboard too.
  let selected;
  function addSelected() {
    const text = selected?.box.value.slice(selected.box.selectionStart, selected.box.selectionEnd).trim();
    if (!text) return notice("First select some words in a passage.");
    notice();
    change(() => insert({ text, vital: true, sources: [selected.id] }))();
  }

  async function save() {
    try {
      sheet = await call("nuggets", { topic, version, nuggets: nuggets.filter((nugget) => nugget.text.trim()) });
    } catch (error) {
      if (!error.isConflict) throw error;
      sheet = await call(`nuggets?${new URLSearchParams({ topic })}`);
      drawHistory(true);
      return notice(error.message, " ", button("Save mine as the next version", () => { version = sheet.version; return save(); }),
        " ", button("Take theirs", change(() => { ({ nuggets, version } = structuredClone(sheet)); notice(); return 0; })));
    }
    ({ nuggets, version } = structuredClone(sheet));
    notice();
    draw();
    drawHistory();
    status(`Saved as version ${version}`);
  }

  function markSources() {
    for (const [index, view] of [...passages.children].entries()) view.classList.toggle("source", Boolean(nuggets[at]?.sources.includes(sheet.passages[index]?.id)));
    const first = passages.querySelector(".source");
    if (first) passages.parentNode.scrollTop = first.offsetTop - 50;
  }

  function draw(takeFocus) {
    fill(list, nuggets.map((nugget, index) => {
      const act = (text, title, action) => button(text, () => { at = index; action(); }, { title, ariaLabel: title, tabIndex: -1 });
      return element("li", { onfocusin: () => { at = index; markSources(); } },
        element("button.button.vital", { ariaPressed: String(nugget.vital), onclick: () => { at = index; toggle(); } }, nugget.vital ? "★ vital" : "☆ okay"),
        element("div", {},
          element("textarea", { value: nugget.text, rows: 1, ariaLabel: `Nugget ${index + 1}`, oninput: (event) => { nugget.text = event.target.value; remember(); } }),
          (sheet.conflicts?.[nugget.text] ?? []).map((warning) => element("small.warning", {}, `⚠ ${warning}`))),
        element("span.tools", {}, act("↑", "Move up", move(-1)), act("↓", "Move down", move(1)), act("⤒", "Merge with the one above", merge), act("✕", "Delete", remove)));
    }));
    remember();
    if (takeFocus) list.children[at]?.querySelector("textarea").focus();
  }

  function drawHistory(isOpen) {
    fill(history, sheet.history.map((own, index) => element("details", { open: isOpen && !index },
      element("summary", {}, `Version ${own.version}, by ${own.by}, ${new Date(own.created).toLocaleString()}`),
      element("ul.changes", {}, own.changes.length ? own.changes.map(({ change: kind, text, was }) => element("li", {}, element("span.pill", {}, kind), " ",
        was && [element("del", {}, was), " → "], element(kind === "removed" ? "del" : "span", {}, text))) : element("li", {}, "Accepted as it was.")))));
  }

  addEventListener("keydown", (event) => {
    const inList = list.contains(event.target) && event.target.matches("textarea");
    const go = (step) => () => list.children[at + step]?.querySelector("textarea").focus();
    const withAlt = { ArrowUp: move(-1), ArrowDown: move(1), KeyV: toggle, KeyM: merge, KeyX: remove, KeyA: addSelected, KeyZ: undo };
    const action = event.ctrlKey || event.metaKey ? !event.altKey && event.code === "KeyS" && save
      : event.altKey ? withAlt[event.code]
        : inList && !event.isComposing && !event.shiftKey && { Enter: add, ArrowUp: go(-1), ArrowDown: go(1) }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });

  fill(passages, sheet.passages.length ? sheet.passages.map(({ id, title, text }, index) => element("div.passage", {},
    element("h3", { title: id }, title || `Passage ${index + 1}`, element("span.pill", {}, "source of this nugget")),
    (sheet.conflicts?.[id] ?? []).map((warning) => element("small.warning", {}, `⚠ ${warning}`)),
    element("textarea", {
      value: text, ariaLabel: `Passage ${title || id}`, ariaReadOnly: "true", spellcheck: false,
      onbeforeinput: (event) => event.preventDefault(), onfocus: (event) => { selected = { id, box: event.target }; },
    }))) : element("p.quiet", {}, "The study has no text for this topic's passages."));
  show(sheet.conversation.length > 0 && fieldViews({ history: sheet.conversation }),
    element("div.bar", {}, element("h1", {}, sheet.question), element("span.grow"), state, primary("Save", { onclick: save })),
    element("div.editing", {},
      element("section.card", {}, list,
        element("div.row", {}, button("Add a nugget", add), button("Add the selected text", addSelected), button("Undo", undo)),
        element("p.shortcuts", {}, SHORTCUTS.map(([keys, does]) => element("span", {}, key(keys), ` ${does}`))),
        element("h2", {}, "History"), history),
      element("section.card.reading", {}, element("h2", {}, "Passages"), passages)));
  draw(true);
  drawHistory();
}
