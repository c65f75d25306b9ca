// Elements from the tree that assay.text.display makes of Markdown. Nothing is parsed here, so text stays text.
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
