// The screen that judging and ruling share: the text to read on one side, and the decision on the other.
import { element, isTyping, show } from "./dom.js";
import { fieldViews, levelFor, taskView } from "./item.js";

const LONGEST_CLAIM = 400;  // characters; a longer one is read with the rest, so that the labels stay in view

export function showPanes(top, { rubric, fields, markdown, evidence, after, deciding, below }) {
  const { [rubric.varies]: claim, ...rest } = fields;
  const isApart = claim !== undefined && String(claim).length <= LONGEST_CLAIM;
  const texts = fieldViews(isApart ? rest : fields, { evidence, markdown }).flat();
  const textsOf = (...names) => texts.filter((text) => names.includes(text.field));
  const [history, asked] = [textsOf("history"), textsOf("question", "references")];
  const pinned = element("div.pinned", { hidden: !asked.length }, asked);
  const reading = element("section.card.reading", { tabIndex: 0, ariaLabel: "Text to read" },
    history, pinned, texts.filter((text) => ![...history, ...asked].includes(text)), after);
  const before = document.querySelector(".reading");
  const keptPlace = before?.textContent === reading.textContent ? before.scrollTop : null;
  show(top, element("div.judging", {}, reading, element("section.card.deciding", {},
    taskView(rubric), isApart && element("div.claim", {}, fieldViews({ [rubric.varies]: claim })), deciding, below)));
  reading.classList.toggle("overflows", reading.scrollHeight > reading.clientHeight);
  reading.style.scrollPaddingTop = `${pinned.offsetHeight}px`;
  if (keptPlace === null) bringIntoView(reading, pinned, rubric.judged);
  else reading.scrollTop = keptPlace;
  reading.querySelector("mark")?.scrollIntoView({ block: "nearest" });
  const step = document.querySelector(".steps [aria-current]");
  if (step) step.parentNode.scrollTop = step.offsetTop - step.parentNode.clientHeight / 2;
}

// From the top, unless the judged text would then start below the edge: from the question on, if that is enough.
function bringIntoView(reading, pinned, judged) {
  const LEAST_SHOWN = 70;  // pixels
  const item = [...reading.querySelectorAll(".text")].find((text) => text.field === (judged === "second" ? "first" : judged));
  const least = (item ?? pinned).offsetTop + LEAST_SHOWN - reading.clientHeight;
  reading.scrollTop = least > 0 ? Math.max(least, pinned.offsetTop) : 0;
}

// To draw the next item under somebody who is typing would turn the rest of their words into commands.
export async function typingEnded() {
  while (document.activeElement.matches("input")) {
    await new Promise((resolve) => document.activeElement.addEventListener("blur", () => setTimeout(resolve), { once: true }));
  }
}

// `now` gives the item's rubric and the handlers of its keys, or nothing while there is no item.
export function listenForKeys(now) {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (isTyping(event)) return ["Enter", "Escape"].includes(event.key) && event.target.blur();
    const { rubric, choosing, keys } = now();
    const level = choosing && levelFor(rubric, event.key);
    const action = level ? choosing(level.value) : keys[event.key.toLowerCase()] ?? scrolling(event);
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}

function scrolling(event) {
  const reading = event.target.closest(".pinned") ?? document.querySelector(".reading");
  if (!reading || (event.key === " " && event.target.matches("button, summary"))) return null;
  const covered = reading.querySelector(".pinned")?.offsetHeight ?? 0;
  const [line, page, all] = [60, .85 * (reading.clientHeight - covered), reading.scrollHeight];
  const by = { " ": event.shiftKey ? -page : page, PageDown: page, PageUp: -page, ArrowDown: line, ArrowUp: -line, End: all, Home: -all }[event.key];
  return by && (() => reading.scrollBy(0, by));
}
