import { call } from "./api.js";
import { element, show } from "./dom.js";
import { fieldViews } from "./item.js";

export async function start() {
  const notes = await call("lead/notes");
  show(element("h1", {}, "Assessors' notes"),
    notes.length ? notes.map(({ by, note, queue, rubric, answer, gist, fields, markdown }) => element("section.card", {},
      element("p.note", {}, element("b", {}, by), `: ${note}`),
      element("small", {}, `Queue ${queue} · ${rubric} · ${answer ?? "no label yet"}`),
      fields ? element("details", {}, element("summary", {}, gist), fieldViews(fields, { markdown })) : element("p.quiet", {}, "The item has changed or gone since.")))
      : element("section.card.empty", {}, element("p", {}, "Nobody has written a note yet.")));
}
