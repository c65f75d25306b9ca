// The filters by facet, flag and text use the data on every topic, and not only the evidence that is loaded.

// Return a test that a topic has the chosen facets, and that one of the runs has the chosen flag and text there.
async function filterOf(choice, runs) {
  const facets = Object.entries(choice).filter(([name, value]) => name.startsWith("facet.") && value);
  const wanted = searchable(choice.text);
  if (wanted) await Promise.all(runs.map(loadAnswerTexts));
  return (at, among = runs) => {
    const topic = data.topics[at];
    const hasText = () => [topic.id, topic.question, ...topic.references].some((text) => searchable(text).includes(wanted))
      || among.some((run) => answerTexts[run]?.[at].includes(wanted));
    return facets.every(([name, value]) => (topic.facets[name.slice("facet.".length)] ?? "(none)") === value)
      && (!choice.flag || among.some((run) => flagsOf(run, at).includes(choice.flag)))
      && (!wanted || hasText());
  };
}

function searchWarning(choice, runs) {
  const isPartial = choice.text.trim() && runs.some((run) => !answerTexts[run]);
  return isPartial && element("p", { className: "gap" }, `Only questions and reference answers were searched. ${NO_EVIDENCE}`);
}

// Return the first few of `all`, and a line that counts them and offers more. How many are shown is part of the address.
function paged(view, choice, all, atOnce, noun) {
  const limit = Number(choice.shown) || atOnce;
  const shown = all.length < 1.5 * limit ? all : all.slice(0, limit);  // a few more are not worth a click
  const showMore = async () => {
    const links = () => byId(view).querySelectorAll(".view a");
    const firstNew = links().length;
    await choose(view, { shown: 2 * shown.length });
    links()[firstNew]?.focus();
  };
  const more = shown.length < all.length
    && element("p", { className: "more" }, `Showing ${shown.length} of ${counted(all.length, noun)}. `, button("Show more", showMore));
  return { shown, more };
}

function status(text) {
  return element("p", { className: "count", role: "status" }, text);
}
