import { call } from "./api.js";
import { button, card, counted, element, isSame, key, notice, show, table } from "./dom.js";
import { draftStore } from "./drafts.js";
import { labelButtons, nameOf } from "./item.js";
import { once } from "./once.js";
import { listenForKeys, showPanes, typingEnded } from "./panes.js";
import { done } from "./undo.js";

const placeOf = (rubric, ids) => JSON.stringify([rubric, ids]);

export async function start(who) {
  const draft = await draftStore(who, "rulings");
  const reasons = draft.get() ?? {};  // typed and not yet given, by item
  const load = () => Promise.all([call("lead/disputes"), call("lead/rulings")]);
  let [left, rulings] = await load();
  let note;

  const choosing = (label) => once(async () => {
    const { rubric, key: ids, digest } = left[0];
    const ruling = { rubric: rubric.name, key: ids, digest, label, note: note.value };
    note.blur();
    try {
      await call("lead/disputes", { ...ruling, only_first: true });
    } catch (error) {
      if (!error.isConflict) throw error;
      [left, rulings] = await load();
      draw();
      return notice(error.message);
    }
    await typingEnded();
    if (note.value !== ruling.note) await mendReason(ruling);
    rulings = await call("lead/rulings");
    delete reasons[placeOf(rubric.name, ids)];
    draft.set(reasons);
    left.shift();
    draw(`Saved: ${nameOf(rubric, label)}`);
  });

  // It was typed while the ruling was on its way. The two must not both stand, or one undo would not be enough.
  async function mendReason(ruling) {
    const sent = (await call("lead/rulings")).find((given) => given.rubric === ruling.rubric && isSame(given.key, ruling.key));
    await call("lead/disputes", { ...ruling, note: note.value });
    await call(`lead/rulings/${sent.id}/take-back`, {});
  }

  const later = once(() => { left.push(left.shift()); draw(); });

  const takingBack = (ruling) => once(async () => {
    await call(`lead/rulings/${ruling.id}/take-back`, {});
    [left, rulings] = await load();
    const isIt = (dispute) => dispute.rubric.name === ruling.rubric && isSame(dispute.key, ruling.key);
    left.sort((one, other) => isIt(other) - isIt(one));
    draft.set(Object.assign(reasons, { [placeOf(ruling.rubric, ruling.key)]: ruling.note }));
    draw("Undone");
  });

  function draw(said = "") {
    notice();
    const last = rulings.find((ruling) => ruling.by === who.name);
    done(said || (last ? `Last: ${last.label}` : ""), {
      undo: last && takingBack(last), byLetter: true, more: last && element("span.gist", {}, said === "Undone" && `Before that, ${last.label}: `, last.gist),
    });
    const top = element("div.bar", {}, element("h1", {}, "Disagreements"), element("span.grow"), element("span.quiet", {}, `${counted(left.length, "item")} left`));
    const earlier = rulings.length > 0 && table(["Item", "Ruling", ""], rulings.map((ruling) => [ruling.gist,
      [element("b", {}, ruling.label), ` by ${ruling.by}`, ruling.note && `: ${ruling.note}`], button("Take back", takingBack(ruling))]));
    if (!left.length) return show(top, element("section.card.empty", {}, element("h2", {}, "No disagreement is waiting for a ruling.")), earlier && card("Rulings", earlier));
    const { rubric, key: ids, fields, markdown, labels, steps } = left[0];
    const place = placeOf(rubric.name, ids);
    note = element("input", {
      value: reasons[place] ?? "", maxLength: 2000, placeholder: "Reason for the ruling (N)", ariaLabel: "Reason",
      oninput: () => draft.set(Object.assign(reasons, { [place]: note.value })),
    });
    showPanes(top, {
      rubric, fields, markdown,
      after: steps?.length > 0 && element("details.text", {}, element("summary", {}, `${counted(steps.length, "step")}, which may show whose answer this is`), stepList(steps)),
      deciding: [
        element("ul.steps.given", {}, labels.map((given) => element("li", {},
          element("span", {}, element("b", {}, given.by), given.note && `: ${given.note}`), element("span.pill", {}, nameOf(rubric, given.label))))),
        element("p.quiet", {}, "Your ruling counts. Their labels are kept."),
        labelButtons(rubric, choosing),
        element("div.row", {}, note, button([key("S"), " Later"], later))],
      below: earlier && element("details", {}, element("summary", {}, `Rulings so far (${rulings.length})`), earlier),
    });
  }

  listenForKeys(() => (left.length ? { rubric: left[0].rubric, choosing, keys: { s: later, n: () => note.focus() } } : { keys: {} }));
  draw();
}
