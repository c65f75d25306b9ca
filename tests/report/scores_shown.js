// Each entry is where the score stands, its run, topic and measure, and its text. The views are drawn as for a reader.
async () => {
  const found = [], all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const fields = (link) => Object.fromEntries(new URLSearchParams(link.getAttribute("href").split("?")[1]));
  const take = (place, { run, topic = "all", measure }, text) => found.push([place, run, topic, measure, text.trim()]);
  const show = (view, choice) => {
    const query = String(new URLSearchParams({ shown: 1e6, ...choice }));
    return draw(view, query, fill(forms[view], query));
  };
  const slice = (link) => Object.entries(fields(link)).find(([name]) => name.startsWith("facet."))?.join("=").slice(6);
  for (const link of all("#leaderboard td a, #facets td a")) {
    const interval = link.parentNode.textContent.match(/ \[.*]/)?.[0] ?? "";
    take(link.closest("section").id, { ...fields(link), topic: slice(link) }, link.textContent + interval);
  }
  for (const link of all("#medals .medals td a").filter((link) => !fields(link).grade && "Grade" in data.measures)) {
    take("medals", { run: fields(link).run, topic: slice(link), measure: "Grade" }, link.textContent);
  }
  for (const title of all(".point title")) {
    const { run } = fields(title.parentNode);
    for (const pair of title.textContent.slice(run.length + 2).split(", ")) take("plots", { run, measure: pair.split(" ")[0] }, pair.split(" ")[1]);
  }
  for (const sides of all("#verdict .sides:has(b)")) {
    const runs = fields(document.querySelector("#verdict .action a"));
    const measure = Object.keys(data.measures).find((name) => (data.measures[name].plain || name) === sides.children[1].textContent);
    take("verdict", { run: runs.new, measure }, sides.firstChild.textContent);
    take("verdict", { run: runs.old, measure }, sides.lastChild.textContent);
  }
  for (const measure of Object.keys(data.measures)) {
    await show("heat", { measure });
    for (const link of all("#heat td a")) take("heat", fields(link), link.textContent);
    for (const [at, run] of data.runs.entries()) {
      await show("scores", { run, measure });
      for (const link of all("#scores td a")) take("scores", fields(link), link.textContent);
      if (at % 2 || measure in data.battles) continue;  // a rating's pair shows shares, which are no scores of a run
      await show("changes", { old: run, new: data.runs[(at + 1) % data.runs.length], measure, same: "on" });
      for (const change of all("#changes .change")) {
        const texts = change.querySelector("h3 .tag").textContent.split(", ")[0].split(" → ");
        all(".columns > div > h4 a", change).forEach((link, side) => take("changes", fields(link), texts[side]));
      }
    }
  }
  for (const run of data.runs) for (const { id: topic } of data.topics) {
    await show("evidence", { run, topic });
    take("evidence", { run, topic, measure: forms.evidence.elements.measure.value }, all("#evidence .asked b")[1].textContent);
    for (const link of all("#evidence .chips a")) take("evidence", fields(link), link.lastChild.textContent);
  }
  return found;
}
