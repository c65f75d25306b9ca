import { call } from "./api.js";
import { button, counted, duration, element, fill, form, labelled, meter, notice, primary, show, status, table } from "./dom.js";

const REFRESH_MILLISECONDS = 3000;
const KINDS = { sample: "a sample, to correct the scores", unsure: "what the model is least sure of", all: "everything" };
const figure = (value) => (value === null ? "–" : value.toFixed(2));

export async function start() {
  const parts = Object.fromEntries(["queues", "assessors", "scores", "agreement", "coverage", "job", "disputes"].map((name) => [name, element("div")]));
  let overview = await call("lead/overview");
  const drawn = {};

  // Only what has changed is drawn again, so that the keyboard keeps its place.
  function draw() {
    for (const [name, part] of Object.entries(parts)) {
      if (drawn[name] === (drawn[name] = JSON.stringify(overview[name]))) continue;
      const controls = () => [...part.querySelectorAll("button, input, a")];
      const focused = controls().indexOf(document.activeElement);
      fill(part, views[name](overview[name]));
      controls()[focused]?.focus({ preventScroll: true });
    }
  }
  const refresh = async () => { overview = await call("lead/overview"); draw(); };
  async function act(path, body, options) {
    notice();
    const reply = await call(`lead/${path}`, body, options).catch((error) => { delete drawn.queues; draw(); throw error; });
    await refresh();
    status("Saved");
    return reply;
  }

  const link = element("div", { role: "status" });
  async function invite(name) {
    const box = element("input", { value: (await act("invite", { name })).link, readOnly: true, ariaLabel: "The link" });
    fill(link, element("p", {}, `Send this link to ${name} alone. It is shown only now.`),
      element("div.row", {}, box, navigator.clipboard && button("Copy", () => navigator.clipboard.writeText(box.value).then(() => status("Copied")))));
    box.select();
  }

  const views = {
    queues: (queues) => queues.length > 0 && table(["Queue", "Overlap %", "More rounds", "Post-editing", "Open"], queues.map((queue) => {
      const toggle = (ariaLabel, checked, change) => element("input", { type: "checkbox", ariaLabel, checked, onchange: (event) => act(`queues/${queue.id}`, change(event.target.checked)) });
      return [[element("a", { href: `/judge/${queue.id}` }, `${queue.id}. ${queue.rubric}, ${queue.kind}`), element("div", {}, meter(queue.done, queue.total))],
        element("input.short", { type: "number", min: 0, max: 100, value: Math.round(100 * queue.overlap), ariaLabel: "Overlap in per cent", onchange: (event) => act(`queues/${queue.id}`, { overlap: event.target.value / 100 }) }),
        queue.kind === "sample" && !queue.next_round && element("input.short", { type: "number", min: 0, value: queue.more_rounds, ariaLabel: "More rounds", onchange: (event) => act(`queues/${queue.id}`, { more_rounds: Number(event.target.value) }) }),
        toggle("Post-editing", queue.post_editing, (on) => ({ post_editing: on })), toggle("Open", !queue.is_closed, (on) => ({ is_closed: !on }))];
    })),
    assessors: (people) => table(["Name", "Labels", "Skipped", "Time", ""], people.map((own) => [
      [own.name, own.is_lead && element("span.pill", {}, "lead"), own.is_revoked && element("span.pill", {}, "revoked")],
      (own.responses ?? 0) - (own.skipped ?? 0), own.skipped ?? 0, own.seconds ? duration(own.seconds) : "",
      !own.is_lead && element("span.row", {}, button("New link", () => invite(own.name)), !own.is_revoked && button("Revoke", () => act("revoke", { name: own.name })))])),
    scores: (measures) => (measures.length ? measures.map(intervals) : element("p.quiet", {}, "Make a sample, and its intervals will narrow here as labels arrive.")),
    agreement: (pairs) => (pairs.length ? table(["Rubric", "Judges", "Items", "Exact", "Kappa", "Alpha"], pairs.map((pair) =>
      [pair.rubric, `${pair.first} and ${pair.second}`, pair.items, ...[pair.exact, pair.kappa, pair.alpha].map(figure)]))
      : element("p.quiet", {}, "No two judges share an item yet.")),
    disputes: (count) => count > 0 && element("p", {}, element("a.button", { href: "/disputes" }, `Rule on ${counted(count, "disagreement")}`)),
    coverage: (rows) => table(["Rubric", "By", "Labelled", "Failed", "No text"], rows.filter((row) => row.kind !== "person").map((row) =>
      [row.rubric, row.by ?? "nobody yet", meter(row.labelled, row.items - row.no_text), row.failed, row.no_text])),
    job: (job) => element("p.row", {}, button("Judge what is missing", () => act("judge", {}, { repeatable: false }), { disabled: job.is_running }), element("span.quiet", { role: "status" }, job.message)),
  };

  const name = element("input", { required: true, maxLength: 60 });
  const card = (title, ...children) => element("section.card", {}, element("h2", {}, title), ...children);
  show(element("div.bar", {}, element("h1", {}, "The study"), element("span.quiet", {}, overview.summary)),
    element("div.editing.halves", {},
      element("div", {},
        card("Queues", parts.queues, queueForm(overview.rubrics, act)),
        card("Assessors", parts.assessors, form("form.row", () => invite(name.value), labelled("Name", name), primary("Invite")), link),
        card("Agreement", parts.agreement, parts.disputes),
        card("The model's labels", parts.coverage, parts.job)),
      card("Corrected scores", parts.scores, element("p", {}, element("a", { href: "/report" }, "Open the full report")))));
  draw();
  for (let took = 0; ;) {
    const began = performance.now();
    if (!document.hidden) await refresh();
    // A large study takes long to score, and the assessors come first. One slow reply is no sign of that.
    const usually = Math.min(took, took = performance.now() - began);
    await new Promise((resolve) => setTimeout(resolve, Math.max(REFRESH_MILLISECONDS, 10 * usually)));
  }
}

function queueForm(rubrics, act) {
  const rubric = element("select", {}, rubrics.map((name) => new Option(name)));
  const kind = element("select", {}, Object.entries(KINDS).map(([value, text]) => new Option(text, value)));
  const size = element("input.short", { type: "number", min: 1, value: 100, placeholder: "all" });
  const overlap = element("input.short", { type: "number", min: 0, max: 100, value: 10 });
  const rounds = element("input.short", { type: "number", min: 1, value: 1, required: true, title: "Each is drawn when the last is done, where the judge is then least sure" });
  kind.onchange = () => {
    rounds.disabled = kind.value !== "sample";
    [size.value, rounds.value] = [rounds.disabled ? "" : 100, 1];
  };
  const make = () => act("queues", { rubric: rubric.value, kind: kind.value, size: Number(size.value) || null, overlap: overlap.value / 100, more_rounds: rounds.value - 1 }, { repeatable: false });
  return form("form.row", make, labelled("Rubric", rubric), labelled("Of", kind), labelled("Items", size), labelled("Rounds", rounds), labelled("Overlap %", overlap), primary("Make a queue"));
}

function intervals({ measure, runs }) {
  const highest = Math.ceil(Math.max(1, ...runs.map((run) => run.high)));
  return [element("h3", {}, `${measure}, with its 95% interval for exactly these topics`), table(["Run", "Score", "", "Labels"], runs.map((run) => {
    const [range, dot] = [element("span.range"), element("span.dot")];
    Object.assign(range.style, { left: `${100 * run.low / highest}%`, right: `${100 - 100 * run.high / highest}%` });
    dot.style.left = `${100 * run.value / highest}%`;
    return [element("span", { title: run.run_id }, run.run_id), element("span.figures", {}, element("b", {}, figure(run.value)), ` ${figure(run.low)}–${figure(run.high)}`), element("span.interval", {}, range, dot), run.judged];
  }))];
}
