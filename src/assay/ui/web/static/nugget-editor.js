import { call } from "./api.js";
import { button, counted, element, fill, isSame, key, notice, primary, show, warning } from "./dom.js";
import { draftStore } from "./drafts.js";
import { fieldViews } from "./item.js";
import { once } from "./once.js";
import { ALT, altShortcut } from "./shortcuts.js";
import { done, timeline } from "./undo.js";

const SHORTCUTS = [["Enter", "new nugget"], ["↑ ↓", "choose"], ["Alt ↑ ↓", "move"], [`${ALT} V`, "vital or okay"], [`${ALT} M`, "merge with the one above"],
  [`${ALT} X`, "delete"], [`${ALT} A`, "add the selected text"], [`${ALT} Z`, "undo"], [`${ALT} Y`, "redo"], ["Ctrl S", "save"]];
const PAUSE_MILLISECONDS = 1500;  // typing after a longer pause is undone by itself

// On a phone the chosen row grows, and would move from under the finger before the tap ends.
const keepFocus = (event) => event.preventDefault();

// As the study would store them.
const tidied = (nuggets) => nuggets.map(({ text, vital, sources, sub_narrative = "" }) => ({ text: text.trim().replace(/\s+/g, " "), vital, sources, sub_narrative })).filter(({ text }) => text);

export async function editNuggets(who, topic) {
  const load = () => call(`nuggets?${new URLSearchParams({ topic })}`);
  let sheet = await load();
  const [draft, past] = [await draftStore(who, `nuggets ${topic}`), timeline()];
  let { nuggets, version } = draft.get() ?? structuredClone(sheet);
  let at = 0, typed, selected;
  const [list, passages, history, state] = [element("ol.nuggets.undoable"), element("div"), element("div"), element("span.quiet")];
  const setAside = element("div");
  const passageViews = new Map();  // by id, since each version lists the passages in another order
  const subNarratives = element("datalist", { id: "sub-narratives" });
  const isChanged = () => !isSame(tidied(nuggets), tidied(sheet.nuggets));
  const boxOf = (index) => list.children[index]?.querySelector("textarea");

  function remember(said = "") {
    if (!isChanged()) version = sheet.version;
    draft.set(isChanged() ? { nuggets, version } : null);
    state.textContent = `${counted(nuggets.length, "nugget")} · version ${version}${isChanged() ? " · not saved" : ""}`;
    discard.disabled = !isChanged();
    done(said, { more: movers, undo: past.canGoBack && travelling(past.back, "Undone"), redo: past.canGoForward && travelling(past.forward, "Redone") });
  }

  const travelling = (travel, said) => () => { ({ nuggets, at } = travel({ nuggets, at })); draw(said); };

  // `how` changes the list or `at`, and may say what it did.
  const change = (how) => () => {
    const before = structuredClone({ nuggets, at });
    const said = how();
    if (!isSame(before.nuggets, nuggets)) past.record(before);
    draw(said);
  };
  const insert = (nugget) => { at = Math.min(at + 1, nuggets.length); nuggets.splice(at, 0, nugget); };
  const add = change(() => insert({ text: "", vital: true, sources: [] }));
  const toggle = change(() => { if (nuggets[at]) nuggets[at].vital = !nuggets[at].vital; });
  const remove = change(() => nuggets[at] && `Deleted nugget ${at + 1}: ${nuggets.splice(at, 1)[0].text}`);
  const move = (step) => change(() => {
    if (!nuggets[at + step]) return;
    [nuggets[at], nuggets[at + step]] = [nuggets[at + step], nuggets[at]];
    at += step;
  });
  // These stand in the footer and act on the chosen nugget. In its row they would move away between two clicks.
  const movers = [["↑", "Move up", -1], ["↓", "Move down", 1]].map(([arrow, name, step]) =>
    element("button.button.mover", { ariaLabel: name, tabIndex: -1, onclick: move(step), onmousedown: keepFocus }, arrow, element("span", {}, ` ${name}`)));
  const takeStored = (said) => change(() => { nuggets = structuredClone(sheet.nuggets); notice(); return said; });
  const discard = button("Discard", once(takeStored("Discarded the changes")));
  const merge = change(() => {
    if (at < 1) return;
    at -= 1;
    const [upper, lower] = nuggets.slice(at);
    const text = [upper.text, lower.text].filter((part) => part.trim()).join("; ");
    nuggets.splice(at, 2, { ...upper, text, sub_narrative: upper.sub_narrative || lower.sub_narrative, vital: upper.vital || lower.vital, sources: [...new Set([...upper.sources, ...lower.sources])] });
  });

  function reword(index, text, field = "text") {
    if (typed?.index !== index || Date.now() - typed.time > PAUSE_MILLISECONDS) past.record({ nuggets, at: index });
    typed = { index, time: Date.now() };
    nuggets[index][field] = text;
    remember();
  }

  // A passage is a read-only text box, so that its words can be selected by keyboard too.
  function addSelected() {
    const text = selected?.box.value.slice(selected.box.selectionStart, selected.box.selectionEnd).trim();
    if (!text) return notice("First select some words in a passage.");
    notice();
    change(() => insert({ text, vital: true, sources: [selected.id] }))();
  }

  // The list is never replaced by a reply, so what is typed meanwhile stays, and so does the cursor.
  let saving = Promise.resolve();
  const save = () => saving = saving.catch(() => {}).then(async () => {
    if (nuggets.some(({ text }) => !text.trim())) {
      // Errors name nuggets by their numbers, which have to be those on the screen.
      at = Math.max(tidied(nuggets.slice(0, at + 1)).length - 1, 0);
      nuggets = nuggets.filter(({ text }) => text.trim());
      draw();
    }
    remember();  // what the footer says of an earlier save does not hold for this one
    try {
      sheet = await call("nuggets", { topic, version, nuggets });
    } catch (error) {
      if (!error.isConflict) throw error;
      sheet = await load();
      return offerChoice();
    }
    const said = sheet.saved === version ? `Nothing has changed since version ${version}` : `Saved as version ${sheet.saved}`;
    version = sheet.saved;
    notice();
    drawHistory();
    remember(`${said}${isChanged() ? ". What you changed since is not saved yet" : ""}`);
  });

  function offerChoice() {
    drawHistory(true);
    addPassages();
    const cause = sheet.history[0]?.origin === "outdated" ? "The question was revised" : `${sheet.history[0]?.by ?? "Somebody"} saved version ${sheet.version}`;
    notice(`${cause} while you were editing. Your list is still here, and not saved. `,
      button("Save mine as the next version", once(() => { version = sheet.version; return save(); })), " ", button("Take theirs", takeStored(`Took version ${sheet.version}`)));
  }

  function choose(index) {
    at = index;
    for (const [place, row] of [...list.children].entries()) row.ariaCurrent = place === at ? "true" : null;
    for (const [id, view] of passageViews) view.classList.toggle("source", Boolean(nuggets[at]?.sources.includes(id)));
    const first = passages.querySelector(".source");
    if (first) passages.parentNode.scrollTop = first.offsetTop - 50;
  }

  function draw(said) {
    typed = null;
    const names = new Set([...sheet.nuggets, ...nuggets].map(({ sub_narrative }) => sub_narrative).filter(Boolean));
    fill(subNarratives, [...names].map((value) => element("option", { value })));
    fill(list, nuggets.map((nugget, index) => {
      const on = (action) => () => { at = index; action(); };
      const tool = (text, title, action) => button(text, once(on(action)), { title, ariaLabel: title, tabIndex: -1 });
      return element("li", { onfocusin: () => choose(index) },
        element("small", {}, index + 1),
        element("button.button.vital", { ariaPressed: String(nugget.vital), onclick: once(on(toggle)), onmousedown: keepFocus }, nugget.vital ? "★ vital" : "☆ okay"),
        element("div", {},
          element("textarea", { value: nugget.text, rows: 1, ariaLabel: `Nugget ${index + 1}`, oninput: (event) => reword(index, event.target.value) }),
          names.size > 0 && subNarrativeBox(nugget, index),
          (sheet.conflicts[nugget.text] ?? []).map(warning)),
        element("span.tools", {}, tool("Merge", "Merge with the one above", merge), tool("✕", "Delete", remove)));
    }));
    choose(Math.max(Math.min(at, nuggets.length - 1), 0));
    remember(said);
    boxOf(at)?.focus();
  }

  // Those that are shown keep their places, so that a save moves nothing.
  function addPassages() {
    for (const { id, title, text } of sheet.passages.filter((passage) => !passageViews.has(passage.id))) {
      passageViews.set(id, element("div.passage", {},
        element("h3", { title: id }, title || `Passage ${passageViews.size + 1}`, element("span.pill", {}, "source of this nugget")),
        (sheet.conflicts[id] ?? []).map(warning),
        element("textarea", {
          value: text, ariaLabel: `Passage ${title || id}`, ariaReadOnly: "true", spellcheck: false,
          onbeforeinput: (event) => event.preventDefault(), onfocus: (event) => { selected = { id, box: event.target }; },
        })));
    }
    fill(passages, passageViews.size ? [...passageViews.values()] : element("p.quiet", {}, "The study has no text for this topic's passages."));
  }

  function subNarrativeBox({ sub_narrative: value = "" }, index) {
    const box = element("input.sub-narrative", {
      value, placeholder: "Its sub-narrative", ariaLabel: `Sub-narrative of nugget ${index + 1}`,
      oninput: (event) => reword(index, event.target.value, "sub_narrative"),
    });
    box.setAttribute("list", subNarratives.id);
    return box;
  }

  function drawSetAside() {
    const takeUp = change(() => { nuggets = structuredClone(sheet.set_aside); return "Took up the earlier list. Correct it, and save"; });
    fill(setAside, sheet.set_aside.length > 0 && [
      element("p.to-know", {}, "This question or its reference answer was revised, so the list from before no longer counts.", sheet.references.length > 0 && ` The reference answer is now: ${sheet.references.join(" | ")}`),
      element("p", {}, button("Start from the earlier list", once(takeUp)))]);
  }

  function drawHistory(isOpen) {
    drawSetAside();
    fill(history, sheet.history.map((saved, index) => element("details", { open: isOpen && !index },
      element("summary", {}, `Version ${saved.version}, ${saved.origin === "outdated" ? "set aside by a revision" : `by ${saved.by}`}, ${new Date(saved.created).toLocaleString()}`),
      element("ul.changes", {}, saved.changes.length ? saved.changes.map(({ change: kind, text, was }) => element("li", {}, element("span.pill", {}, kind), " ",
        was && [element("del", {}, was), " → "], element(kind === "removed" ? "del" : "span", {}, text))) : element("li", {}, "Accepted as it was.")))));
  }

  addEventListener("keydown", (event) => {
    const inList = list.contains(event.target) && event.target.matches("textarea");
    const go = (step) => () => boxOf(at + step)?.focus();
    const withAlt = { ArrowUp: move(-1), ArrowDown: move(1), V: toggle, M: merge, X: remove, A: addSelected };
    const action = event.altKey ? withAlt[altShortcut(event)]
      : event.ctrlKey || event.metaKey ? event.code === "KeyS" && save
        : inList && !event.isComposing && !event.shiftKey && { Enter: add, ArrowUp: go(-1), ArrowDown: go(1) }[event.key];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || event.key.startsWith("Arrow")) action();
  });

  addPassages();
  show(sheet.conversation.length > 0 && fieldViews({ history: sheet.conversation }),
    element("div.bar", {}, element("h1", {}, sheet.question), element("span.grow"), state, discard, primary("Save", { onclick: save })),
    element("div.editing", {},
      element("section.card", {}, setAside, list, subNarratives,
        element("div.row", {}, button("Add a nugget", once(add)), button("Add the selected text", once(addSelected))),
        element("p.shortcuts", {}, SHORTCUTS.map(([keys, does]) => element("span", {}, key(keys), ` ${does}`))),
        element("h2", {}, "History"), history),
      element("section.card.reading", {}, element("h2", {}, "Passages"), passages)));
  draw();
  drawHistory();
  if (version !== sheet.version) offerChoice();
}
