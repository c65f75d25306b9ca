import { call } from "./api.js";
import { button, counted, duration, element, key, notice, progressView, show, titled } from "./dom.js";
import { draftStore } from "./drafts.js";
import { labelButtons, nameOf } from "./item.js";
import { once } from "./once.js";
import { listenForKeys, showPanes, typingEnded } from "./panes.js";
import { done } from "./undo.js";

const SEND_NOTE_AFTER_MILLISECONDS = 1000;

export async function start(who, queue) {
  const draft = await draftStore(who, `queue ${queue}`);
  const unsent = draft.get() ?? { answer: null, undo: null, notes: {} };  // the id of the answer to undo, and notes by task
  const post = (what, body) => call(`queues/${queue}/${what}`, body, { isKept: true });
  const keep = () => draft.set(unsent.answer || unsent.undo || Object.keys(unsent.notes).length ? unsent : null);
  const typed = {};  // notes by task, which are newer than any reply
  let screen, at, shownAt, note, lastNote, pause, revisits = 0;

  async function take(next, said) {
    await typingEnded();
    screen = next;
    at = screen.items.findIndex((item) => item.task === screen.at);
    draw();
    drawLast(said);
  }

  // Notes go one after another, and before any label, so that an older text never overtakes a newer.
  let sendingNotes = Promise.resolve();
  function sendNotes() {
    return sendingNotes = sendingNotes.catch(() => {}).then(async () => {
      for (const [task, text] of Object.entries(unsent.notes)) {
        await post("note", { task, text });
        if (unsent.notes[task] === text) delete unsent.notes[task];
        keep();
      }
    });
  }

  function noteBox(noted, properties) {
    const flush = () => sendNotes().then(() => box.classList.toggle("sent", !(noted.task in unsent.notes)), stopIfClosed);
    const box = element("input", {
      ...properties, value: typed[noted.task] ?? noted.note, maxLength: 2000,
      oninput() {
        typed[noted.task] = unsent.notes[noted.task] = box.value;
        keep();
        box.classList.remove("sent");
        clearTimeout(pause);
        pause = setTimeout(flush, SEND_NOTE_AFTER_MILLISECONDS);
      },
      onchange: flush,
    });
    return box;
  }

  // What a closed queue has refused is dropped, so that it cannot go through unasked once the queue is opened again.
  async function stopIfClosed(error) {
    const next = await post("next", {});
    if (!next.is_closed) throw error;
    drop(error);
    await take(next);
  }

  function drop(error) {
    const notes = Object.values(unsent.notes);
    if (!unsent.answer && !notes.length) return;
    notice(`Your ${unsent.answer ? "answer" : "note"} was not saved. ${error.message} `, notes.map((text) => `Your note was: ${text} `));
    Object.assign(unsent, { answer: null, notes: {} });
    keep();
  }

  async function send(answer) {
    unsent.answer = answer;
    keep();
    let next, refusal;
    try {
      await sendNotes();
      next = await post("save", answer);
    } catch (error) {
      if (!error.isConflict) return stopIfClosed(error);
      // The item is shown with the other tab's label, so that a second press replaces that.
      [refusal, next] = [error.message, await post("next", { task: answer.task })];
    }
    if (!refusal && !next.is_closed && !next.last) refusal = "That item's text had changed meanwhile. Your answer is kept, and does not count for the new text.";
    notice(refusal);
    await take(next, !refusal && (answer.label === null ? "Skipped" : `Saved: ${nameOf(next.rubric, answer.label)}`));
    unsent.answer = null;
    keep();
  }

  async function sendUndo(last) {
    unsent.undo = last;
    keep();
    let next, refusal;
    try {
      await sendNotes();
      next = await post("undo", { last });
    } catch (error) {
      refusal = error;
    }
    unsent.undo = null;
    keep();
    notice(refusal?.message);
    await take(next ?? await post("next", {}), !refusal && "Undone");
  }

  const choosing = (label) => once(() => {
    const { task, response } = screen.items[at];
    document.activeElement.blur();
    return send({ task, label, seconds: (performance.now() - shownAt) / 1000, replaces: response && (response.label ?? "skip") });
  });
  const skip = choosing(null);
  const undo = once(() => {
    document.activeElement.blur();
    return sendUndo(screen.last.id);
  });
  const move = (to) => { if (!unsent.answer && screen.items[to]) { at = to; draw(); drawLast(); } };

  function drawLast(said) {
    const { last, rubric } = screen;
    // The item on the screen has its own box.
    lastNote = last && last.task !== screen.items[at]?.task && noteBox(last, { placeholder: "Note on it (P)", ariaLabel: "Note on the last item" });
    const gist = last && element("span.gist", {}, said === "Undone" && `Before that, ${nameOf(rubric, last.label)}: `, last.gist);
    done(said || (last ? `Last: ${nameOf(rubric, last.label)}` : ""), { undo: last && undo, byLetter: true, more: [gist, lastNote] });
  }

  function draw() {
    const { rubric, shared, items, progress } = screen;
    const top = element("div.bar", {},
      element("h1", {}, titled(rubric.name)),
      element("span.pill", {}, screen.post_editing ? "post-editing" : "blind"),
      element("span.grow"),
      element("span.quiet.pace", {}, `${progress.own} by you`, progress.seconds_left > 0 && ` · ${duration(progress.seconds_left)} left`),
      progressView(progress));
    note = null;
    if (!items.length) return drawEnd(top);
    const { response, suggestion, fields } = items[at];
    note = noteBox(items[at], { placeholder: "Note for the lead (N)", ariaLabel: "Note" });
    showPanes(top, {
      rubric, fields: { ...shared, ...fields }, markdown: screen.markdown, evidence: suggestion?.evidence,
      deciding: [
        suggestion && element("p.quiet", {}, `The model says: ${nameOf(rubric, suggestion.label)}. ${suggestion.reason}`),
        labelButtons(rubric, choosing, { chosen: response?.label, suggested: suggestion?.label }),
        element("div.row", {}, note, button([key("S"), response?.label === null ? " Skipped ✓" : " Skip"], skip))],
      below: items.length > 1 && [
        element("h3.eyebrow", {}, `${at + 1} of ${items.length} for this text `, key("↑"), key("↓")),
        element("ol.steps", {}, items.map((item, index) => element("li", { ariaCurrent: index === at ? "step" : null },
          element("button.link", { onclick: () => move(index) }, Object.values(item.fields).join(" · ")),
          item.response && element("span.pill", {}, `✓ ${nameOf(rubric, item.response.label)}`))))],
    });
    shownAt = performance.now();
  }

  function drawEnd(top) {
    const { progress, skipped, next_round: nextRound, is_closed: isClosed } = screen;
    const onward = nextRound && element("a.button", { href: `/judge/${nextRound}` }, "Next round");
    const forOthers = progress.total - progress.done - progress.left;
    const reasons = isClosed ? [] : [
      progress.left > 0 && `Others are at work on ${counted(progress.left, "item")}. What they leave comes back here after 15 minutes.`,
      forOthers > 0 && `Still wanted from another person: ${counted(forOthers, "label")}.`];
    show(top, element("section.card.empty", {},
      element("h2", {}, onward ? "This round is done, and the next is drawn." : isClosed ? "The lead has closed this queue." : "Nothing is left for you here. Thank you."),
      reasons.filter(Boolean).map((reason) => element("p.quiet", {}, reason)),
      element("p.row", {}, onward,
        !isClosed && skipped.length > 0 && button(`Look again at the ${skipped.length} that you skipped`, once(async () => take(await post("next", { task: skipped[revisits++ % skipped.length] })))),
        element("a.button", { href: "/" }, "Other queues"))));
    if (onward) onward.focus();
  }

  listenForKeys(() => {
    // Both keys open a box wherever there is one, or the note's letters would run as commands. The item on the screen
    // is also the previous one while its answer is on its way, and when the assessor has gone back to it.
    const keys = { n: () => (note || lastNote || null)?.focus(), p: () => ((!unsent.answer && lastNote) || note)?.focus() };
    if (!screen?.items.length) return { keys };
    const steps = screen.items.length > 1 && { arrowup: () => move(at - 1), arrowdown: () => move(at + 1) };
    return { rubric: screen.rubric, choosing, keys: { ...keys, ...steps, s: skip } };
  });

  addEventListener("pagehide", sendNotes);
  try {
    await (unsent.answer ? send(unsent.answer) : unsent.undo ? sendUndo(unsent.undo) : sendNotes());
  } catch (error) {
    drop(error);
  }
  if (!screen) await take(await post("next", {}));
}
