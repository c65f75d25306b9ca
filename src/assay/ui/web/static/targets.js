// The lead's form for the balance that the benchmark should have.
import { call, Refused } from "./api.js";
import { button, element, form, isSame, labelled, notice, primary } from "./dom.js";
import { once } from "./once.js";
import { done } from "./undo.js";

// `refresh` loads the benchmark again, and `benchmark` gives it. `onSaved` is for what shows the facets.
export function targetsForm(benchmark, refresh, onSaved) {
  let { targets } = benchmark();
  const rows = element("div.stack");
  const size = element("input.short", { type: "number", min: 0, value: targets.size || "" });

  function addRow(facet = "", value = "", share = "") {
    const boxes = [element("input", { value: facet }), element("input", { value }), element("input", { type: "number", min: 0, step: "any", value: share })];
    const row = element("div.target", { boxes }, ["Facet", "Value", "Share"].map((name, at) => labelled(name, boxes[at])),
      button("✕", once(() => row.remove()), { ariaLabel: "Remove this target" }));
    rows.append(row);
    return boxes;
  }

  const save = once(async () => {
    done("");
    const facets = new Map();  // by their names in lower case
    for (const [at, { boxes }] of [...rows.children].entries()) {
      const [facet, value, share] = boxes.map((box) => box.value.trim());
      if (!share) continue;
      if (!facet || !value) throw new Refused(`Target ${at + 1} has a share, but no ${facet ? "value" : "facet"}. Fill it in, or remove the row.`);
      // `size` itself is the number of questions, and letter case does not tell facets apart.
      const { name, shares } = facets.get(facet.toLowerCase()) ?? { name: facet === "size" ? "Size" : facet, shares: new Map() };
      if (shares.has(value)) throw new Refused(`${facet} has two targets for ${value}. Remove one.`);
      facets.set(facet.toLowerCase(), { name, shares: shares.set(value, Number(share)) });
    }
    const written = [...facets.values()].map(({ name, shares }) => [name, Object.fromEntries(shares)]);
    await refresh();
    const isStale = !isSame(targets, benchmark().targets);
    ({ targets } = benchmark());
    if (isStale) throw new Refused("Meanwhile the targets were changed elsewhere, as the table now shows. Save again to replace them.");
    const before = targets;
    await store(Object.fromEntries(written), Number(size.value));
    done("Saved the targets", { undo: once(() => store(before.shares, before.size).then(() => done("Undone"))) });
  });

  async function store(shares, total) {
    await call("lead/targets", { targets: { ...shares, size: total } });
    await refresh();
    ({ targets } = benchmark());
    notice();
    onSaved();
  }

  for (const { facet, value, target, is_folded: isFolded } of benchmark().balance) {
    if (value !== "(none)" && !isFolded) addRow(facet, value, target ? +(100 * target).toFixed(2) : "");
  }
  if (!rows.children.length) addRow();
  const addAnother = once(() => {
    const [facet, value] = addRow(rows.lastChild?.boxes[0].value);
    (facet.value ? value : facet).focus();
  });
  const whole = form("form.stack", save,
    element("small", {}, "A facet's shares need not add up to 100: 20 and 30 mean 40% and 60%. A row with no share sets no target."),
    rows, element("div.row", {}, button("Add a row", addAnother), labelled("Questions in all", size), primary("Save the targets")));
  whole.addEventListener("invalid", () => done(""), true);
  return whole;
}
