// Build elements from the tree that assay.text.display makes of Markdown. Nothing is parsed here, so text stays text.
// `showWords` turns each stretch of words into a node or a string.
function markdownNodes(tree, showWords = ({ text }) => text) {
  return tree.map((part) => {
    if (!part.tag) return showWords(part);
    const made = document.createElement(part.tag);
    if (part.href) Object.assign(made, { href: part.href, title: part.href, target: "_blank", rel: "noopener noreferrer" });
    if ("value" in part) made.value = part.value;
    made.append(...markdownNodes(part.children, showWords));
    return made;
  });
}

// Draw an answer’s searches and tool calls, for the report and the app. Each has the texts of its `result`, if that is known.
function stepList(steps) {
  const FOLDED_FROM = 140;  // characters
  const make = (tag, className, ...children) => {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children.filter(Boolean));
    return made;
  };
  const folded = (className, text) => (text.length <= FOLDED_FROM ? make("div", className, text)
    : make("details", `${className} aside`, make("summary", "", make("span", "", `${[...text.slice(0, FOLDED_FROM)].slice(0, 90).join("")}…`)), make("div", "", text)));
  const results = (texts) => {
    const shown = texts.map((text) => folded("step-result", text));
    return texts.length > 2 ? [make("details", "aside", make("summary", "", `${texts.length} results`), ...shown)] : shown;
  };
  return make("ol", "step-list", ...steps.map(({ kind, name, input, result, error }) => make("li", "",
    make("span", "step-kind", kind), " ", make("b", "", name),
    input && folded("step-input", input),
    ...results(result ?? []),
    error ? folded("step-error", `Failed: ${error}`) : !result?.length && make("div", "step-result", result ? "It returned nothing." : "Its result was not recorded."))));
}
