import { call } from "./api.js";
import { button, card, counted, element, fill, isTyping, notice, primary, show, table, titled, warning } from "./dom.js";
import { draftingForm } from "./drafting.js";
import { draftStore } from "./drafts.js";
import { once } from "./once.js";
import { checkNotImported, questionForm } from "./question-form.js";
import { targetsForm } from "./targets.js";
import { done } from "./undo.js";

const versionsOf = (topics) => Object.fromEntries(topics.map(({ id, version }) => [id, version]));

export async function start(who) {
  const [balance, list, turnedDown, othersTurnedDown] = [element("div"), element("div", { tabIndex: -1 }), element("div"), element("details.card")];
  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search the questions", oninput: () => drawList() });
  const typedReasons = await draftStore(who, "reasons");
  const reasons = typedReasons.get() ?? {};  // for rejections, by question
  const reasonBoxes = new Map();  // kept from one drawing to the next, with the cursor
  const editor = await questionForm(who, () => benchmark, refresh);
  let benchmark;

  async function refresh() {
    benchmark = await call("questions");
    drawList();
    drawTurnedDown();
    fill(balance, benchmark.balance.length ? balanceView(benchmark) : element("p.quiet", {}, "No facets yet. Add one to a question, or set targets."));
  }

  const mayTakeBack = (decision) => decision.is_last && (decision.by === who.name || who.is_lead);
  const takingBack = (decisions) => once(async () => {
    done("");
    await call("questions/take-back", { versions: versionsOf(decisions) }).finally(refresh);
    notice();
    done(`Undone: ${decisions.length === 1 ? `question ${decisions[0].id} waits` : "they wait"} again`);
  });

  function tell(said, ids) {
    const decisions = benchmark.decisions.filter((decision) => decision.is_last && ids.includes(decision.id));
    notice();
    done(said, { undo: decisions.length > 0 && takingBack(decisions) });
  }

  const deciding = (topic, approve) => once(async () => {
    done("");
    if (approve) await checkNotImported([topic], () => benchmark, refresh);
    const reason = approve ? "" : reasons[topic.id] ?? "";
    const id = await call("questions/decide", { topic: topic.id, version: topic.version, approve, reason }).finally(refresh);
    delete reasons[topic.id];
    reasonBoxes.delete(topic.id);
    typedReasons.set(reasons);
    tell(`${approve ? "Approved" : topic.waiting === who.name ? "Withdrew" : "Rejected"} question ${id}: ${topic.question}`, [id]);
    if (!isTyping({ target: document.activeElement })) list.focus({ preventScroll: true });
  });

  const approvingAll = (topics) => once(async () => {
    done("");
    await checkNotImported(topics, () => benchmark, refresh);
    const approved = await call("questions/approve", { versions: versionsOf(topics) }).finally(refresh);
    tell(`Approved ${counted(approved.length, "question")}`, approved);
    // One whose id an import had taken is approved under a new id.
    const renamed = benchmark.questions.filter(({ id }) => approved.includes(id) && !topics.some((topic) => topic.id === id));
    const skipped = topics.filter((topic) => !approved.includes(topic.id) && !renamed.some(({ question }) => question === topic.question));
    if (skipped.length) notice(`Skipped ${counted(skipped.length, "question")} that had changed since this page showed the list: ${skipped.map(({ id }) => `${id} (${lastStep(id)})`).join(", ")}.`);
  });

  function lastStep(id) {
    const decision = benchmark.decisions.find((made) => made.id === id && made.is_last);
    return decision ? `${decision.step} by ${decision.by}` : benchmark.questions.find((topic) => topic.id === id)?.history.at(-1) ?? "removed";
  }

  function decisionButtons(topic) {
    if (topic.waiting === who.name) return [element("span.pill", {}, "waits for a second expert"), button("Withdraw", deciding(topic, false))];
    const reason = reasonBoxes.get(topic.id) ?? element("input", {
      value: reasons[topic.id] ?? "", maxLength: 2000, placeholder: "Why, if you reject", ariaLabel: `Reason for rejecting ${topic.id}`,
      oninput: () => typedReasons.set(Object.assign(reasons, { [topic.id]: reason.value })),
    });
    reasonBoxes.set(topic.id, reason);
    return [primary("Approve", { onclick: deciding(topic, true) }), button("Reject", deciding(topic, false)), reason];
  }

  function drawList() {
    const focused = document.activeElement;
    const { top } = focused.getBoundingClientRect();
    const found = benchmark.questions.filter((topic) => `${topic.question} ${topic.references}`.toLowerCase().includes(search.value.toLowerCase()));
    found.sort((a, b) => Boolean(b.waiting) - Boolean(a.waiting) || Boolean(b.warnings.length) - Boolean(a.warnings.length));
    const others = found.filter((topic) => topic.waiting && topic.waiting !== who.name);
    const approvals = new Map(benchmark.decisions.filter((decision) => decision.step === "approved" && mayTakeBack(decision)).map((decision) => [decision.id, decision]));
    fill(list, element("div.bar", {},
      element("p.quiet", {}, `${counted(found.length, "question")}; ${found.filter((topic) => topic.waiting).length} waiting for approval`), element("span.grow"),
      others.length > 1 && button(`Approve all ${others.length}`, approvingAll(others))),
    element("ol.questions", {}, found.map((topic) => element("li", {},
      element("div", {}, wording(topic),
        topic.to_know.map((text) => element("p.to-know", {}, text)),
        topic.passages.length > 0 && element("details", { open: true }, element("summary", {}, "Sources"), topic.passages.map((text) => element("p.source", {}, text))),
        element("small", {}, [...Object.entries(topic.facets).map(([name, value]) => `${name}: ${value}`), topic.origin, ...topic.history.filter((step, at) => at || !topic.origin.startsWith(step))].filter(Boolean).join(" · ")),
        topic.warnings.map(warning)),
      element("div.row", {}, topic.waiting && decisionButtons(topic),
        approvals.has(topic.id) && button("Take back the approval", takingBack([approvals.get(topic.id)])),
        topic.can_revise && button("Revise", () => editor.edit(topic)))))));
    if (focused !== list && list.contains(focused)) {
      focused.focus({ preventScroll: true });
      scrollBy(0, focused.getBoundingClientRect().top - top);
    }
  }

  // It stays folded until there is a further rejection.
  function foldedOnceRead(rejections) {
    const [place, listed] = [JSON.stringify(["read", who.site, who.name]), JSON.stringify(rejections.map(({ id, question, reason }) => [id, question, reason]))];
    return { open: localStorage.getItem(place) !== listed, ontoggle: (event) => localStorage.setItem(place, event.target.open ? "" : listed) };
  }

  // A writer finds their own at the top of the page.
  function drawTurnedDown() {
    const all = benchmark.decisions.filter((decision) => decision.step !== "approved");
    const entries = (decisions) => element("ol.questions", {}, decisions.map((decision) => {
      const isAnothers = benchmark.questions.some((topic) => topic.id === decision.id && topic.origin !== decision.origin);
      return element("li", {},
        element("div", {}, wording(decision), element("p.to-know", {}, `${titled(decision.step)} by ${decision.by}${decision.reason ? `: ${decision.reason}` : "."}`)),
        element("div.row", {}, mayTakeBack(decision) && button("Take back", takingBack([decision])),
          button("Write it again", () => editor.edit(isAnothers ? { ...decision, id: "", version: 0 } : decision))));
    }));
    const own = all.filter((decision) => decision.writer === who.name && decision.by !== who.name);
    const rest = all.filter((decision) => !own.includes(decision));
    fill(turnedDown, own.length > 0 && element("details.card", foldedOnceRead(own), element("summary", {}, `Rejected: ${counted(own.length, "question")} of yours`), entries(own)));
    fill(othersTurnedDown, rest.length > 0 && [element("summary", {}, `Rejected or withdrawn (${rest.length})`), entries(rest)]);
    othersTurnedDown.hidden = !rest.length;
  }

  await refresh();
  show(element("div.bar", {}, element("h1", {}, "Questions"), element("span.grow"), element("a.button", { href: "/api/questions/export", onclick: checkExport }, "Export the approved ones")),
    turnedDown,
    element("div.editing.halves", {}, editor.view, card("Balance", balance, who.is_lead && [
      element("details", {}, element("summary", {}, "Set the targets"), targetsForm(() => benchmark, refresh, editor.resume)),
      draftingForm(refresh, () => list.matches(":focus-within, :hover"))])),
    element("section.card", {}, element("div.bar", {}, element("h2", {}, "The benchmark"), element("span.grow"), search), list),
    othersTurnedDown);
  editor.resume();

  function checkExport(event) {
    if (benchmark.approved) return;
    event.preventDefault();
    notice("No question is approved yet, so there is nothing to export.");
  }
}

function wording(topic) {
  return [element("b", {}, `${topic.id}. ${topic.question}`),
    (topic.answerable === false ? ["none; declining is right"] : topic.references).map((reference, at) =>
      element("p.reference-line", {}, element("span.quiet", {}, at ? "Or: " : "Reference answer: "), element("span.reference", {}, reference)))];
}

function balanceView({ balance, approved, targets: { size } }) {
  const facets = [...new Set(balance.map((row) => row.facet))].map((facet) => [facet, balance.filter((row) => row.facet === facet)]);
  const totalOf = (rows) => rows.reduce((sum, row) => sum + row.needed, approved);
  return [balanceTable(balance.filter((row) => !row.is_folded)),
    size > 0 && [element("p.quiet", {}, `${approved.toLocaleString()} of ${counted(size, "question")} approved.`),
      facets.filter(([, rows]) => totalOf(rows) > Math.max(size, approved)).map(([facet, rows]) =>
        warning(`${facet} meets its targets only at ${counted(totalOf(rows), "question")}, unless some are removed.`))],
    facets.filter(([, rows]) => rows[0].is_folded).map(([facet, rows]) =>
      element("details", {}, element("summary", {}, `${facet}: ${counted(rows.filter((row) => row.value !== "(none)").length, "value")}`), balanceTable(rows)))];
}

function balanceTable(rows) {
  return table(["Facet", "Value", "Approved", "Waiting", "Target", "Needed"], rows.map((row, at) => [
    row.facet !== rows[at - 1]?.facet && element("b", {}, row.facet), row.value, `${row.questions} (${Math.round(100 * row.share)}%)`,
    row.waiting ? `${row.waiting > 0 ? "+" : ""}${row.waiting}` : "", row.target !== null && `${Math.round(100 * row.target)}%`,
    row.needed > 0 && element("b", {}, `${row.needed} more`)]));
}
