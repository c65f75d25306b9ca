// Writing or revising one question. Each half-written one is kept, whichever is open.
import { call, Refused } from "./api.js";
import { button, element, fill, form, isSame, labelled, notice, primary, warning } from "./dom.js";
import { draftStore } from "./drafts.js";
import { once } from "./once.js";
import { done } from "./undo.js";

const BLANK = { id: "", version: 0, question: "", references: [], facets: {}, answerable: null };
const CHECK_AFTER_MILLISECONDS = 500;

// Two tabs may each have revised one question.
const merged = (one, other) => ({ open: one.open, drafts: [...one.drafts, ...other.drafts.map((draft) => ({ ...draft, handle: `${draft.handle} ${one.drafts.length}` }))] });

// `refresh` loads the benchmark again, and `benchmark` gives it.
export async function questionForm(who, benchmark, refresh) {
  const store = await draftStore(who, "questions", merged);
  const kept = store.get() ?? { open: null, drafts: [] };  // a draft is a topic with a `handle`
  const view = element("section.card");
  let checking;

  const draftOf = (handle) => kept.drafts.find((draft) => draft.handle === handle);
  const storeDrafts = () => store.set(kept.drafts.length ? kept : null);
  function keep(handle, topic) {
    kept.drafts = [...kept.drafts.filter((draft) => draft.handle !== handle), ...(topic ? [{ ...topic, handle }] : [])];
    storeDrafts();
  }

  // A question that is being revised has one draft. There can be several new ones.
  function edit(given = BLANK) {
    const handle = given.handle ?? (given.id ? `revision ${given.id}` : `new ${performance.timeOrigin + performance.now()}`);
    const topic = draftOf(handle) ?? given;
    kept.open = handle;
    storeDrafts();
    const { fields, written } = fieldsOf(topic, benchmark());
    const warnings = element("div", { role: "status" });

    async function check() {
      const found = written().question.trim() ? await call("questions/check", { topic: written() }) : [];
      fill(warnings, found.map(warning));
    }

    const saving = (place) => once(async () => {
      const before = written();
      const sent = { ...before, ...place };
      let id, held;
      done("");
      try {
        await checkNotImported([sent], benchmark, refresh);
        held = benchmark().questions;
        id = await call("questions", { topic: sent, version: sent.version });
      } catch (error) {
        if (!error.isConflict) throw error;
        await refresh();
        const { id: newest, version, published } = benchmark().questions.find((other) => other.id === topic.id) ?? BLANK;
        return notice(`${error.message} Your text is still here. `, button("Save mine all the same", saving({ id: newest, version, published })));
      }
      await refresh();
      const saved = benchmark().questions.find((other) => other.id === id);
      if (held.some((other) => other.id === id && other.version === saved?.version)) {
        throw new Refused(`Question ${id} already has this wording, reference answer and facets, so nothing was saved. Change one of them, or clear the form.`);
      }
      notice();
      if (isSame(written(), before)) {
        keep(handle, null);
        if (kept.open === handle) edit();
        return done(`Saved as question ${id}`);
      }
      // What was typed meanwhile goes on with the saved question, or starts the next.
      const goesOn = saved && (sent.id || written().question.startsWith(before.question.trim()));
      const rest = { ...written(), id: goesOn ? id : "", version: goesOn ? saved.version : 0, published: saved?.published, handle };
      keep(handle, rest);
      if (kept.open === handle) reopen(rest);
      done(`Saved as question ${id}. What you typed since is not saved yet`);
    });

    const discard = once(() => {
      const discarded = draftOf(handle);
      keep(handle, null);
      edit();
      if (discarded) done("Cleared", { undo() { keep(handle, discarded); edit(discarded); done(""); } });
    });

    const overriding = benchmark().questions.find((other) => other.id === topic.id && !other.waiting)?.to_know ?? [];
    const whole = form("form.stack", saving(), fields, overriding.map(warning), warnings,
      element("div.row", {}, primary("Save for approval"), topic.id && button("Save as a new question", saving({ id: "", version: 0 })), button("Clear", discard)));
    whole.addEventListener("invalid", () => done(""), true);
    whole.oninput = () => {
      keep(handle, written().question || written().references.length ? written() : null);
      clearTimeout(checking);
      checking = setTimeout(check, CHECK_AFTER_MILLISECONDS);
    };
    const others = kept.drafts.filter((draft) => draft.handle !== handle);
    fill(view, element("h2", {}, topic.id ? `Revise question ${topic.id}` : "Write a question"), whole,
      others.length > 0 && [element("h3", {}, "Not saved yet"), element("ul.steps", {}, others.map((draft) => element("li", {},
        element("button.link", { onclick: () => edit(draft) }, `${draft.id ? `Revision of ${draft.id}` : "New"}: ${draft.question || draft.references[0]}`))))]);
    view.querySelector("textarea").focus();
    check();
  }

  // With the cursor where it was.
  function reopen(draft) {
    const boxes = () => [...view.querySelectorAll("textarea, input")];
    const { selectionStart: start, selectionEnd: end, value, labels } = document.activeElement;
    const name = boxes().includes(document.activeElement) && labels[0].textContent;
    edit(draft);
    const box = boxes().find((other) => other.labels[0].textContent === name);
    if (!box) return;
    box.focus();
    if (start === null) return;
    box.value = value;
    box.setSelectionRange(start, end);
  }

  return { view, edit, resume: () => edit(draftOf(kept.open) ?? BLANK) };
}

// A question's version counts what people did to it. An import may have changed it too, since it was shown.
export async function checkNotImported(shown, benchmark, refresh) {
  await refresh();
  for (const { id, version, published } of shown) {
    const now = benchmark().questions.find((topic) => topic.id === id);
    if (now?.version === version && published !== undefined && !isSame(now.published, published)) {
      throw new Refused(`Meanwhile an import has changed question ${id}, so nothing was saved. The list now shows it.`, 409);
    }
  }
}

// A box changes or drops line breaks, which is no edit. Returns a function that reads the box's text.
function holding(box, given) {
  box.value = given;
  const shown = box.value;
  return () => (box.value === shown ? given : box.value);
}

// Each acceptable answer has a box of its own, since one may run over several lines.
function referenceBoxes({ references, answerable }, needsReference) {
  const boxes = [];
  const another = element("button.link", { type: "button", onclick: () => addBox("").focus() }, "Add another acceptable answer");
  const fieldset = element("fieldset.stack", { disabled: answerable === false }, another);
  function addBox(given) {
    const box = element("textarea");
    boxes.push({ box, read: holding(box, given) });
    another.before(labelled(boxes.length > 1 ? `Reference answer ${boxes.length}: another answer that is right by itself` : "Reference answer: one whole answer, in as many lines as it needs", box));
    return box;
  }
  const writtenReferences = () => boxes.map(({ read }) => read()).filter((text) => text.trim());
  (references.length ? references : [""]).forEach(addBox);
  fieldset.oninput = () => { boxes[0].box.required = needsReference && !writtenReferences().length; };
  fieldset.oninput();
  return { fieldset, writtenReferences };
}

function fieldsOf(topic, { balance, questions }) {
  const question = element("textarea", { value: topic.question, required: true });
  const { fieldset, writtenReferences } = referenceBoxes(topic, questions.find((other) => other.id === topic.id)?.needs_reference ?? true);
  const unanswerable = element("input", { type: "checkbox", checked: fieldset.disabled, onchange: () => { fieldset.disabled = unanswerable.checked; } });
  const spellings = [...balance.map((row) => row.facet), ...Object.keys(topic.facets)];
  const names = [...new Map(spellings.map((name) => [name.toLowerCase(), name])).values()];
  const values = names.map((name, at) => {
    const input = element("input");
    input.setAttribute("list", `facet-${at}`);
    return { input, read: holding(input, Object.hasOwn(topic.facets, name) ? topic.facets[name] : "") };
  });
  const [newName, newValue] = [element("input"), element("input")];
  newName.oninput = newValue.oninput = () => { newName.required = newValue.required = Boolean(newName.value || newValue.value); };
  const choices = (name) => balance.filter((row) => row.facet.toLowerCase() === name.toLowerCase() && row.value !== "(none)").map((row) => new Option(row.value));
  return {
    fields: [labelled("Question", question), fieldset,
      element("label.check", {}, unanswerable, " The documents do not answer it, so declining is right"),
      element("div.row", {}, names.map((name, at) => [labelled(name, values[at].input), element("datalist", { id: `facet-${at}` }, choices(name))])),
      element("details", {}, element("summary", {}, "Another facet"), element("div.row", {}, labelled("Its name", newName), labelled("Its value", newValue)))],
    written: () => ({
      id: topic.id, version: topic.version, published: topic.published, question: question.value, answerable: unanswerable.checked ? false : null,
      references: unanswerable.checked ? [] : writtenReferences(),
      facets: Object.fromEntries([...names.map((name, at) => [name, values[at].read()]), [newName.value, newValue.value]].filter((pair) => pair.every(Boolean))),
    }),
  };
}
