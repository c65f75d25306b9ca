import { call, kept } from "./api.js";
import { button, duration, element, isTyping, key, meter, notice, show, status, titled } from "./dom.js";
import { fieldViews, labelButtons, levelFor, nameOf, taskView } from "./item.js";

export async function start(who, queue) {
  const unsent = kept(who, `queue ${queue}`);
  let screen, at, shownAt, note, isBusy = true;

  function take(next, task) {
    screen = next;
    at = screen.items.findIndex((item) => (task ? item.task === task : !item.response));
    draw();
  }

  async function whileBusy(work) {
    if (isBusy) return;
    isBusy = document.body.ariaBusy = true;
    try { await work(); } finally { isBusy = document.body.ariaBusy = false; }
  }

  async function send(saved) {
    unsent.set(saved);
    try {
      const next = await call(`queues/${queue}/save`, saved);
      unsent.clear();
      notice();
      take(next);
      status(saved.label === null ? "Skipped" : `Saved: ${nameOf(next.rubric, saved.label)}`);
    } catch (error) {
      if (!error.isConflict) throw error;
      // The item stays on the screen, with the note, so that a second press replaces the other tab's label.
      unsent.clear();
      notice(error.message);
      if (screen) screen.items[at].response = { label: error.held, note: note.value };
      take(screen ?? await call(`queues/${queue}/next`, {}), screen && saved.task);
    }
  }

  const save = (label) => whileBusy(() => {
    const { task, response } = screen.items[at];
    return send({ task, label, note: note.value, seconds: (performance.now() - shownAt) / 1000, replaces: response && (response.label ?? "skip") });
  });
  const undo = () => whileBusy(async () => {
    take(await call(`queues/${queue}/undo`, {}, { repeatable: false }));
    status("Undone");
  });
  const move = (to) => { if (!isBusy && screen.items[to]) { at = to; draw(); } };

  function draw() {
    const { rubric, shared, items, progress } = screen;
    const scrolled = document.querySelector(".reading");
    const top = element("div.bar", {},
      element("h1", {}, titled(rubric.name)),
      element("span.pill", {}, screen.post_editing ? "post-editing" : "blind"),
      element("span.grow"),
      element("span.quiet", {}, `${progress.own} by you`, progress.seconds_left > 0 && ` · ${duration(progress.seconds_left)} left`),
      meter(progress.done, progress.total));
    const undoButton = button([key("U"), " Undo"], undo, { disabled: !progress.own });
    if (!items.length) {
      const onward = screen.next_round && element("a.button", { href: `/judge/${screen.next_round}` }, "Next round");
      show(top, element("section.card.empty", {}, element("h2", {}, onward ? "This round is done, and the next is drawn." : "Nothing is left for you here. Thank you."),
        element("p", {}, undoButton, " ", onward && [onward, " "], element("a.button", { href: "/" }, "Other queues"))));
      return onward?.focus();
    }
    const { response, suggestion, fields } = items[at];
    note = element("input", { value: response?.note ?? "", maxLength: 2000, placeholder: "Note, saved with your label (N)", ariaLabel: "Note" });
    const reading = element("section.card.reading", { tabIndex: 0, ariaLabel: "Text to read" }, fieldViews(shared, suggestion?.evidence));
    const [isSameText, scrollTop] = [scrolled?.textContent === reading.textContent, scrolled?.scrollTop];
    show(top, element("div.judging", {}, reading, element("section.card.deciding", {},
      taskView(rubric),
      Object.keys(fields).length > 0 && element("div.claim", {}, fieldViews(fields)),
      suggestion && element("p.quiet", {}, `The model says: ${nameOf(rubric, suggestion.label)}. ${suggestion.reason}`),
      labelButtons(rubric, save, { chosen: response?.label, suggested: suggestion?.label }),
      element("div.row", {}, note, button([key("S"), " Skip"], () => save(null)), undoButton),
      items.length > 1 && [element("h3.eyebrow", {}, `${at + 1} of ${items.length} for this text `, key("↑"), key("↓")),
        element("ol.steps", {}, items.map((item, index) => element("li", { ariaCurrent: index === at ? "step" : null },
          element("button.link", { onclick: () => move(index) }, Object.values(item.fields).join(" · ")),
          item.response && element("span.pill", {}, `✓ ${nameOf(rubric, item.response.label)}`))))])));
    if (isSameText) reading.scrollTop = scrollTop;
    else scrollTo(0, 0);
    reading.querySelector("mark")?.scrollIntoView({ block: "nearest" });
    shownAt = performance.now();
  }

  addEventListener("keydown", (event) => {
    if (!screen || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (isTyping(event)) return ["Enter", "Escape"].includes(event.key) && event.target.blur();
    const level = levelFor(screen.rubric, event.key);
    const onItem = { s: () => save(null), n: () => note.focus(), arrowup: () => move(at - 1), arrowdown: () => move(at + 1) };
    const action = event.key.toLowerCase() === "u" ? undo : screen.items.length && (level ? () => save(level.value) : onItem[event.key.toLowerCase()]);
    if (!action || (event.key.startsWith("Arrow") && event.target.matches(".reading"))) return;
    event.preventDefault();
    action();
  });

  try {
    if (unsent.get()) await send(unsent.get());
  } catch (error) {
    unsent.clear();
    notice(error.message);
  }
  if (!screen) take(await call(`queues/${queue}/next`, {}));
  isBusy = false;
}
