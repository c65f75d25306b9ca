import { call } from "./api.js";
import { button, counted, element, isTyping, key, show, status } from "./dom.js";
import { fieldViews, labelButtons, levelFor, nameOf, taskView } from "./item.js";

export async function start() {
  const left = await call("lead/disputes");
  let note, isBusy = false;

  async function rule(label) {
    if (isBusy) return;
    isBusy = true;
    const { rubric, key: ids, digest } = left[0];
    await call("lead/disputes", { rubric: rubric.name, key: ids, digest, label, note: note.value }).finally(() => { isBusy = false; });
    left.shift();
    draw();
    status(`Saved: ${nameOf(rubric, label)}`);
  }
  const later = () => { left.push(left.shift()); draw(); };

  function draw() {
    const top = element("div.bar", {}, element("h1", {}, "Disagreements"), element("span.grow"), element("span.quiet", {}, `${counted(left.length, "item")} left`));
    if (!left.length) return show(top, element("section.card.empty", {}, element("h2", {}, "No disagreement is waiting for a ruling.")));
    const { rubric, fields, labels } = left[0];
    const { [rubric.varies]: claim, ...shared } = fields;
    note = element("input", { maxLength: 2000, placeholder: "Reason for the ruling (N)", ariaLabel: "Reason" });
    show(top, element("div.judging", {},
      element("section.card.reading", { tabIndex: 0, ariaLabel: "Text to read" }, fieldViews(shared)),
      element("section.card.deciding", {},
        taskView(rubric),
        claim && element("div.claim", {}, fieldViews({ [rubric.varies]: claim })),
        element("ul.steps", {}, labels.map((given) => element("li", {},
          element("span", {}, element("b", {}, given.by), given.note && `: ${given.note}`), element("span.pill", {}, nameOf(rubric, given.label))))),
        element("p.quiet", {}, "Your ruling counts. Their labels are kept."),
        labelButtons(rubric, rule),
        element("div.row", {}, note, button([key("S"), " Later"], later)))));
  }

  addEventListener("keydown", (event) => {
    if (!left.length || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (isTyping(event)) return ["Enter", "Escape"].includes(event.key) && event.target.blur();
    const level = levelFor(left[0].rubric, event.key);
    const action = level ? () => rule(level.value) : { s: later, n: () => note.focus() }[event.key];
    if (action) event.preventDefault();
    action?.();
  });
  draw();
}
