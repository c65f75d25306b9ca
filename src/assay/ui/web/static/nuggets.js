import { call } from "./api.js";
import { element, show, table, warning } from "./dom.js";
import { hasDraft } from "./drafts.js";
import { editNuggets } from "./nugget-editor.js";

const ORIGINS = { draft: "drafted", file: "given", key: "taken from the reference answer" };

export async function start(who) {
  const topic = new URLSearchParams(location.search).get("topic");
  if (topic !== null) return editNuggets(who, topic);
  onpageshow = (event) => event.persisted && start(who);  // Back may bring the page as it was before an edit
  const topics = await call("nuggets/topics");
  show(element("h1", {}, "Nuggets"), element("p.quiet", {}, "A nugget is one fact that a good answer gives. It is vital if the answer must give it."),
    element("section.card", {}, topics.length ? table(["Topic", "Nuggets", "List"], topics.map((listed) => [
      [element("a", { href: `/nuggets?${new URLSearchParams({ topic: listed.id })}` }, listed.question),
        hasDraft(who, `nuggets ${listed.id}`) && warning("Your changes are not saved")], listed.nuggets,
      listed.origin === "outdated" ? "set aside by a revision" : listed.origin ? `${ORIGINS[listed.origin] ?? listed.origin} by ${listed.by}` : "none yet"]))
      : element("p.empty", {}, "No topic has passages or nuggets.")));
}
