import { call, kept } from "./api.js";
import { button, counted, element, fill, form, labelled, notice, primary, show, status, table } from "./dom.js";

const BLANK = { id: "", question: "", references: [], facets: {}, version: 0 };
const CHECK_AFTER_MILLISECONDS = 500;

export async function start(who) {
  const draft = kept(who, "question");
  const [editor, warnings, balance, list] = [element("section.card"), element("div", { role: "status" }), element("div"), element("div")];
  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search the questions", oninput: () => drawList() });
  let sheet, checking;

  async function refresh() {
    sheet = await call("questions");
    drawList();
    fill(balance, sheet.balance.length ? table(["Facet", "Value", "Approved", "Waiting", "Target", "Needed"], sheet.balance.map((row, at) => [
      row.facet !== sheet.balance[at - 1]?.facet && element("b", {}, row.facet), row.value, `${row.questions} (${Math.round(100 * row.share)}%)`,
      row.waiting ? `${row.waiting > 0 ? "+" : ""}${row.waiting}` : "", row.target !== null && `${Math.round(100 * row.target)}%`,
      row.needed > 0 && element("b", {}, `${row.needed} more`)]))
      : element("p.quiet", {}, "No facets yet. Add one to a question, or set targets."));
  }

  function edit(topic) {
    const question = element("textarea", { value: topic.question, required: true });
    const keys = element("textarea", { value: topic.references.join("\n"), required: true, disabled: topic.answerable === false });
    const unanswerable = element("input", { type: "checkbox", checked: keys.disabled, onchange: () => { keys.disabled = unanswerable.checked; } });
    const names = [...new Set([...sheet.balance.map((row) => row.facet), ...Object.keys(topic.facets)])];
    const values = names.map((name, at) => {
      const input = element("input", { value: topic.facets[name] ?? "" });
      input.setAttribute("list", `facet-${at}`);
      return input;
    });
    const [newName, newValue] = [element("input"), element("input")];
    const written = () => ({
      id: topic.id, version: topic.version, question: question.value, answerable: unanswerable.checked ? false : null,
      references: unanswerable.checked ? [] : keys.value === topic.references.join("\n") ? topic.references : keys.value.split("\n").filter((line) => line.trim()),
      facets: Object.fromEntries([...names.map((name, at) => [name, values[at].value]), [newName.value, newValue.value]].filter((pair) => pair.every(Boolean))),
    });
    async function check() {
      const own = written();
      const found = own.question.trim() ? await call("questions/check", { topic: own }) : [];
      if (question.isConnected) fill(warnings, found.map((text) => element("small.warning", {}, `⚠ ${text}`)));
    }
    async function save(changes = {}) {
      const own = { ...written(), ...changes };
      try {
        await call("questions", { topic: own, version: own.version });
      } catch (error) {
        if (!error.isConflict) throw error;
        await refresh();
        const { id, version } = sheet.questions.find((other) => other.id === topic.id) ?? BLANK;
        return notice(error.message, " ", button("Save mine all the same", () => save({ id, version })));
      }
      draft.clear();
      notice();
      status("Saved");
      await refresh();
      edit(BLANK);
    }
    const fields = form("form.stack", save,
      labelled("Question", question), labelled("Key: one acceptable answer a line", keys),
      element("label.check", {}, unanswerable, " The documents do not answer it, so declining is right"),
      element("div.row", {}, names.map((name, at) => [labelled(name, values[at]),
        element("datalist", { id: `facet-${at}` }, sheet.balance.filter((row) => row.facet === name && row.value !== "(none)").map((row) => new Option(row.value)))])),
      element("details", {}, element("summary", {}, "Another facet"), element("div.row", {}, labelled("Its name", newName), labelled("Its value", newValue))),
      warnings,
      element("div.row", {}, primary("Save for approval"), button("Clear", () => { draft.clear(); edit(BLANK); })));
    fields.oninput = () => {
      draft.set(written());
      clearTimeout(checking);
      checking = setTimeout(check, CHECK_AFTER_MILLISECONDS);
    };
    fill(editor, element("h2", {}, topic.id ? `Revise question ${topic.id}` : "Write a question"), fields);
    question.focus();
    check();
  }

  const decide = (topic, approve) => async () => {
    await call("questions/decide", { topic: topic.id, version: topic.version, approve }).finally(refresh);
    status(approve ? "Approved" : "Rejected");
    search.focus({ preventScroll: true });
  };

  const approveAll = (topics) => async () => {
    const approved = await call("questions/approve", Object.fromEntries(topics.map(({ id, version }) => [id, version]))).finally(refresh);
    status(`Approved ${counted(approved.length, "question")}`);
  };

  function drawList() {
    const found = sheet.questions.filter((topic) => `${topic.question} ${topic.references}`.toLowerCase().includes(search.value.toLowerCase()));
    found.sort((a, b) => Boolean(b.waiting) - Boolean(a.waiting) || Boolean(b.warnings.length) - Boolean(a.warnings.length));
    const others = found.filter((topic) => topic.waiting && topic.waiting !== who.name);
    fill(list, element("div.bar", {},
      element("p.quiet", {}, `${counted(found.length, "question")}; ${found.filter((topic) => topic.waiting).length} waiting for approval`), element("span.grow"),
      others.length > 1 && button(`Approve all ${others.length}`, approveAll(others))),
      element("ol.questions", {}, found.map((topic) => element("li", {},
        element("div", {},
          element("b", {}, `${topic.id}. ${topic.question}`), element("p", {}, element("span.quiet", {}, "Key: "), topic.answerable === false ? "none; declining is right" : topic.references.join(" | ")),
          topic.passages.length > 0 && element("details", {}, element("summary", {}, "Sources"), topic.passages.map((text) => element("p.source", {}, text))),
          element("small", {}, [...new Set([...Object.values(topic.facets), topic.origin, ...topic.history])].filter(Boolean).join(" · ")),
          topic.warnings.map((text) => element("small.warning", {}, `⚠ ${text}`))),
        element("div.row", {},
          topic.waiting && [topic.waiting === who.name ? element("span.pill", {}, "waits for a second expert") : primary("Approve", { onclick: decide(topic, true) }),
            button(topic.waiting === who.name ? "Withdraw" : "Reject", decide(topic, false))],
          button("Revise", () => edit(topic)))))));
  }

  await refresh();
  show(element("div.bar", {}, element("h1", {}, "Questions"), element("span.grow"), element("a.button", { href: "/api/questions/export" }, "Export the approved ones")),
    element("div.editing.halves", {}, editor, element("section.card", {}, element("h2", {}, "Balance"), balance, who.is_lead && leadTools(sheet.targets, refresh))),
    element("section.card", {}, element("div.bar", {}, element("h2", {}, "The benchmark"), element("span.grow"), search), list));
  edit(draft.get() ?? BLANK);
}

function leadTools({ shares, size }, refresh) {
  const lines = Object.entries(shares).map(([facet, own]) => `${facet}: ${Object.entries(own).map(([value, share]) => `${value} ${+(100 * share).toFixed(2)}`).join(", ")}`);
  const targets = element("textarea", { value: lines.join("\n"), placeholder: "Difficulty: Easy 30, Medium 30, Hard 40" });
  const [total, count] = [element("input", { type: "number", min: 0, value: size }), element("input", { type: "number", min: 1, value: 5 })];
  const progress = element("span.quiet", { role: "status" });
  async function saveTargets() {
    const written = targets.value.split("\n").filter((line) => line.trim()).map((line) => {
      const [facet, values = ""] = line.split(/:(.*)/);
      return [facet.trim(), Object.fromEntries(values.split(",").map((part) => [part.replace(/[\d.%\s]+$/, "").trim(), parseFloat(part.match(/([\d.]+)%?\s*$/)?.[1])]))];
    });
    await call("lead/targets", { ...Object.fromEntries(written), size: Number(total.value) });
    notice();
    status("Saved");
    await refresh();
  }
  async function draftSome() {
    await call("lead/draft", { count: Number(count.value) }, { repeatable: false });
    for (let job = { is_running: true }; job.is_running; await new Promise((resolve) => setTimeout(resolve, 500))) {
      job = await call("lead/job");
      progress.textContent = job.message;
    }
    await refresh();
  }
  return [
    element("details", {}, element("summary", {}, "Set the targets"),
      form("form.stack", saveTargets, labelled("A facet a line, with each value's share", targets), element("div.row", {}, labelled("Questions in all", total), primary("Save the targets")))),
    element("details", {}, element("summary", {}, "Draft questions from the documents"),
      form("form.row", draftSome, labelled("How many", count), primary("Draft"), progress))];
}
