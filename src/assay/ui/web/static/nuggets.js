import { call } from "./api.js";
import { element, show, table } from "./dom.js";
import { editNuggets } from "./nugget-editor.js";

const ORIGINS = { draft: "drafted", file: "given", key: "taken from the key" };

export async function start(who) {
  const topic = new URLSearchParams(location.search).get("topic");
  if (topic !== null) return editNuggets(who, topic);
  const topics = await call("nuggets");
  show(element("h1", {}, "Nuggets"), element("p.quiet", {}, "A nugget is one fact that a good answer gives. It is vital if the answer must give it."),
    element("section.card", {}, topics.length ? table(["Topic", "Nuggets", "List"], topics.map((listed) => [
      element("a", { href: `/nuggets?${new URLSearchParams({ topic: listed.id })}` }, listed.question), listed.nuggets,
      listed.origin === "outdated" ? "set aside by a revision" : listed.origin ? `${ORIGINS[listed.origin] ?? listed.origin} by ${listed.by}` : "none yet"]))
      : element("p.empty", {}, "No topic has passages or nuggets.")));
}
