import { call } from "./api.js";
import { button, card, counted, element, isSame, key, notice, show } from "./dom.js";
import { draftStore } from "./drafts.js";
import { fieldViews, labelButtons, nameOf } from "./item.js";
import { once } from "./once.js";
import { listenForKeys, showPanes, typingEnded } from "./panes.js";
import { done } from "./undo.js";

const placeOf = (rubric, ids) => JSON.stringify([rubric, ids]);
const labelsGiven = (labels) => element("ul.steps.given", {}, labels.map((given) => element("li", {},
  element("span", {}, element("b", {}, given.by), given.note && `: ${given.note}`), element("span.pill", {}, given.name ?? given.label))));

export async function start(who) {
  const draft = await draftStore(who, "rulings");
  const reasons = draft.get() ?? {};  // typed and not yet given, by item
  const unsent = await draftStore(who, "unsent ruling");  // a ruling to give, or one to take back
  const load = () => Promise.all([call("lead/disputes"), call("lead/rulings")]);
  let [left, rulings] = await load();
  let note;

  async function keeping(decision) {
    unsent.set(decision);
    try {
      await (decision.ruling ? rule(decision.ruling, decision.name) : takeBack(decision.earlier));
    } finally {
      unsent.set(null);
    }
  }

  async function rule(ruling, name) {
    const place = placeOf(ruling.rubric, ruling.key);
    try {
      await call("lead/disputes", { ...ruling, only_first: true }, { isKept: true });
    } catch (error) {
      if (!error.isConflict) throw error;
      [left, rulings] = await load();
      draw();
      return notice(error.message);
    }
    await typingEnded();
    if ((reasons[place] ?? "").trim() !== ruling.note.trim()) await changeReason(ruling, reasons[place] ?? "");
    unsent.set(null);
    delete reasons[place];
    draft.set(reasons);
    rulings = await call("lead/rulings");
    left = left.filter((dispute) => placeOf(dispute.rubric.name, dispute.key) !== place);
    draw(`Saved: ${name}`);
  }

  // It was typed while the ruling was on its way. The two must not both stand, or one undo would not be enough.
  async function changeReason(ruling, reason) {
    const sent = (await call("lead/rulings")).find((given) => given.rubric === ruling.rubric && isSame(given.key, ruling.key));
    await call("lead/disputes", { ...ruling, note: reason });
    await call(`lead/rulings/${sent.id}/take-back`, {});
  }

  async function takeBack(ruling) {
    const place = placeOf(ruling.rubric, ruling.key);
    await call(`lead/rulings/${ruling.id}/take-back`, {}, { isKept: true });
    [left, rulings] = await load();
    const isIt = (dispute) => placeOf(dispute.rubric.name, dispute.key) === place;
    left.sort((one, other) => isIt(other) - isIt(one));
    draft.set(Object.assign(reasons, { [place]: ruling.note }));
    draw("Undone");
  }

  const choosing = (label) => once(() => {
    const { rubric, key: ids, digest } = left[0];
    note.blur();
    return keeping({ ruling: { rubric: rubric.name, key: ids, digest, label, note: note.value }, name: nameOf(rubric, label) });
  });
  const takingBack = (earlier) => once(() => keeping({ earlier }));
  const later = once(() => { left.push(left.shift()); draw(); });

  function draw(said = "") {
    notice();
    const last = rulings.find((ruling) => ruling.by === who.name);
    done(said || (last ? `Last: ${last.label}` : ""), {
      undo: last && takingBack(last), byLetter: true, more: last && element("span.gist", {}, said === "Undone" && `Before that, ${last.label}: `, last.gist),
    });
    const top = element("div.bar", {}, element("h1", {}, "Disagreements"), element("span.grow"), element("span.quiet", {}, `${counted(left.length, "item")} left`));
    const earlier = rulings.length > 0 && element("ul.listed.rulings", {}, rulings.map((ruling) => element("li", {},
      element("details", {}, element("summary", {}, ruling.gist), fieldViews(ruling.fields, ruling)),
      labelsGiven(ruling.labels),
      element("div.bar", {}, element("span.grow", {}, "Ruled ", element("b", {}, ruling.label), ` by ${ruling.by}`, ruling.note && `: ${ruling.note}`), button("Take back", takingBack(ruling))))));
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
        labelsGiven(labels),
        element("p.quiet", {}, "Your ruling counts. Their labels are kept."),
        labelButtons(rubric, choosing),
        element("div.row", {}, note, button([key("S"), " Later"], later))],
      below: earlier && element("details", {}, element("summary", {}, `Rulings so far (${rulings.length})`), earlier),
    });
  }

  listenForKeys(() => (left.length ? { rubric: left[0].rubric, choosing, keys: { s: later, n: () => note.focus() } } : { keys: {} }));
  draw();
  if (unsent.get()) await once(() => keeping(unsent.get()))({});
}
