import { call } from "./api.js";
import { button, card, counted, duration, element, fill, form, labelled, meter, notice, primary, progressView, show, table, warning } from "./dom.js";
import { once } from "./once.js";
import { done } from "./undo.js";

const REFRESH_MILLISECONDS = 3000;
const MOST_ROUNDS = 1000;
const KINDS = { sample: "a sample", unsure: "what the model is least sure of", all: "everything" };
const figure = (value) => (value === null ? "–" : value.toFixed(2));
// By its row's name and its own, so that the focus never passes to the same button of another row.
const identityOf = (control) => `${control.closest("li, tr")?.querySelector("a, td").firstChild?.textContent} ${control.ariaLabel ?? control.textContent}`;

export async function start() {
  const parts = Object.fromEntries(["queues", "offer", "assessors", "scores", "agreement", "coverage", "job", "disputes", "notes"].map((name) => [name, element("div")]));
  let overview = await call("lead/overview");
  const drawn = {};
  const isAlone = () => overview.assessors.filter((person) => !person.is_revoked).length < 2;

  // Only what has changed is drawn again, so that the keyboard keeps its place.
  function draw() {
    for (const [name, part] of Object.entries(parts)) {
      const { rubrics, finished, correctable } = overview;
      const state = JSON.stringify([overview[name], { queues: isAlone(), offer: [rubrics, finished], scores: correctable }[name]]);
      const isBeingSet = [...part.querySelectorAll("[type=number]:focus")].some((box) => box.value !== box.defaultValue);
      if (drawn[name] === state || (drawn[name] && isBeingSet)) continue;
      drawn[name] = state;
      const focused = part.contains(document.activeElement) && identityOf(document.activeElement);
      fill(part, views[name](overview[name]));
      [...part.querySelectorAll("button, input, a")].find((control) => identityOf(control) === focused)?.focus({ preventScroll: true });
    }
  }
  const refresh = async () => { overview = await call("lead/overview"); draw(); };
  async function act(path, body, { said = "Saved", repeatable } = {}) {
    notice();
    done("");
    const reply = await call(`lead/${path}`, body, { repeatable }).catch((error) => { delete drawn.queues; draw(); throw error; });
    delete drawn.queues;
    await refresh();
    const drew = overview.queues.find(({ id }) => path === `queues/${id}` && body.more_rounds)?.next_round;
    done(drew ? `Drew the next round as queue ${drew}` : said);
    return reply;
  }

  const link = element("div", { role: "status" });
  async function invite(name, isNew) {
    let reply;
    try {
      reply = await act("invite", { name, renew: !isNew });
    } catch (error) {
      if (!error.isConflict) throw error;
      fill(link, element("p.names", {}, warning(error.message)), button("It is the same person: make a new link", once(() => invite(error.held, false))));
      return link.scrollIntoView({ block: "nearest" });
    }
    const box = element("input", { value: reply.link, readOnly: true, ariaLabel: "The link" });
    fill(link, element("p.names", {}, `Send this link to ${name} alone. It is shown only now.`, !isNew && " Any earlier link has ended, and they are signed out."),
      element("div.row", {}, box, navigator.clipboard && button("Copy", () => navigator.clipboard.writeText(box.value).then(() => done("Copied")))));
    box.select();
    link.scrollIntoView({ block: "nearest" });
  }
  const relink = ({ name, is_revoked: isRevoked }) => once(() => (isRevoked || confirm(`Make a new link for ${name}? Their old link will end, and they will be signed out.`)) && invite(name, false));
  const revoke = ({ name }) => once(() => confirm(`Revoke the link of ${name}? They will be signed out. Their labels stay.`) && act("revoke", { name }, { said: `Revoked the link of ${name}` }));

  const views = {
    queues: (queues) => [element("ul.listed", {}, queues.map((queue) => queueRow(queue, act))),
      isAlone() && queues.some((queue) => queue.total > queue.items && !queue.is_closed) && warning("Overlap needs a second person. Invite one below, or set it to 0.")],
    offer: () => queueForm(overview, act),
    assessors: (people) => table(["Name", "Labels", "Skipped", "Time", ""], people.map((own) => [
      [element("span.names", {}, own.name), own.is_lead && element("span.pill", {}, "lead"), own.is_revoked && element("span.pill", {}, "revoked")],
      (own.responses ?? 0) - (own.skipped ?? 0), own.skipped ?? 0, own.seconds ? duration(own.seconds) : "",
      !own.is_lead && element("span.row", {}, button("New link", relink(own)), !own.is_revoked && button("Revoke", revoke(own)))])),
    scores: (measures) => (measures.length ? measures.map(intervals) : element("p.quiet", {}, overview.correctable.length ? "Make a sample to correct the scores, and its intervals will narrow here as labels arrive." : "This study has no score that a sample could correct.")),
    agreement: (pairs) => (pairs.length ? agreementTable(pairs) : element("p.quiet", {}, "No two judges share an item yet.")),
    disputes: (count) => element("a.button", { href: "/disputes" }, count ? `Rule on ${counted(count, "disagreement")}` : "Rulings"),
    notes: (count) => count > 0 && element("a.button", { href: "/notes" }, `Read ${counted(count, "note")}`),
    coverage: (rows) => table(["Rubric", "By", "Labelled", "Failed", "No text"], rows.filter((row) => row.kind !== "person").map((row) =>
      [row.rubric, row.by ?? "nobody yet", meter(row.labelled, row.items - row.no_text), row.failed, row.no_text])),
    job: (job) => element("p.row", {}, button("Judge what is missing", once(() => act("judge", {}, { said: "Started", repeatable: false })), { disabled: job.is_running }), element("span.quiet", { role: "status" }, job.message)),
  };

  const confirmVerdict = once(async () => { location.href = `/judge/${await call("lead/confirm", {})}`; });
  const name = element("input", { required: true, maxLength: 60 });
  show(element("div.bar", {}, element("h1", {}, "The study"), element("span.quiet", {}, overview.summary)),
    element("div.editing.halves", {},
      element("div", {},
        card("The verdict", element("p.row", {}, primary("Confirm the verdict", { type: "button", onclick: confirmVerdict }), element("a", { href: "/report" }, "Read it")),
          element("small", {}, "This queues the few items that decide it, round by round, until it is settled.")),
        card("Queues", parts.queues, parts.offer),
        card("Assessors", parts.assessors, form("form.row", once(() => invite(name.value, true)), labelled("Name", name), primary("Invite")), link),
        card("Agreement", parts.agreement, element("div.row", {}, parts.disputes, parts.notes)),
        card("The model's labels", parts.coverage, parts.job)),
      card("Corrected scores", parts.scores, element("p", {}, element("a", { href: "/report" }, "Open the full report")))));
  draw();
  for (let took = 0, wasRefused = false; ;) {
    const began = performance.now();
    try {
      if (!document.hidden) await refresh();
      if (wasRefused && !document.hidden) notice();
      wasRefused &&= document.hidden;
    } catch (error) {
      wasRefused = true;
      notice(error.message);
    }
    // A large study takes long to score, and the assessors come first. One slow reply is no sign of that.
    const usually = Math.min(took, took = performance.now() - began);
    await new Promise((resolve) => setTimeout(resolve, Math.max(REFRESH_MILLISECONDS, 10 * usually)));
  }
}

function queueRow(queue, act) {
  const change = (options) => act(`queues/${queue.id}`, options);
  const toggle = (ariaLabel, checked, options) => element("input", { type: "checkbox", ariaLabel, checked, onchange: (event) => change(options(event.target.checked)) });
  const number = (ariaLabel, defaultValue, max, options) => element("input.short", {
    type: "number", min: 0, max, required: true, ariaLabel, defaultValue, onchange: ({ target }) => target.reportValidity() && change(options(target.valueAsNumber)),
  });
  const remove = once(() => confirm(`Delete queue ${queue.id}? This cannot be undone.`) && act(`queues/${queue.id}/delete`, {}, { said: `Deleted queue ${queue.id}`, repeatable: false }));
  return element("li", {},
    element("div.bar", {}, element("a", { href: `/judge/${queue.id}` }, `${queue.id}. ${queue.rubric}, ${queue.kind}`), element("span.grow"), progressView(queue)),
    element("div.row", {},
      element("label.check", {}, number("Overlap in per cent", Math.round(100 * queue.overlap), 100, (share) => ({ overlap: share / 100 })), "% overlap"),
      queue.kind === "sample" && !queue.next_round && element("label.check", {}, number("More rounds", queue.more_rounds, MOST_ROUNDS, (rounds) => ({ more_rounds: rounds })), "more rounds"),
      queue.kind !== "check" && element("label.check", {}, toggle("Post-editing", queue.post_editing, (on) => ({ post_editing: on })), "post-editing"),
      element("label.check", {}, toggle("Open", !queue.is_closed, (on) => ({ is_closed: !on })), "open"),
      !queue.is_used && button("Delete", remove, { ariaLabel: `Delete queue ${queue.id}` })));
}

function queueForm({ rubrics, finished, correctable }, act) {
  const allLabelled = finished.length > 0 && element("p.quiet", {}, `People have labelled every item of ${new Intl.ListFormat("en").format(finished)}.`);
  if (!rubrics.length && allLabelled) return allLabelled;
  if (!rubrics.length) return element("p.quiet", {}, "There is nothing to judge until the study has answers. ", element("a", { href: "/questions" }, "Write questions"), ", or add answers with `assay add`.");
  const rubric = element("select", {}, rubrics.map((name) => new Option(name)));
  const kind = element("select", {}, Object.entries(KINDS).map(([value, text]) => new Option(text, value)));
  const size = element("input.short", { type: "number", min: 1, max: 1e9, value: 100, placeholder: "all" });
  const overlap = element("input.short", { type: "number", min: 0, max: 100, value: 10 });
  const rounds = element("input.short", { type: "number", min: 1, max: MOST_ROUNDS, value: 1, required: true, title: "Each is drawn when the last is done, where the judge is then least sure" });
  kind.onchange = () => {
    rounds.disabled = kind.value !== "sample";
    [size.value, rounds.value] = [rounds.disabled ? "" : 100, 1];
  };
  rubric.onchange = () => { kind.options[0].text = `a sample, to ${correctable.includes(rubric.value) ? "correct the scores" : "measure agreement only"}`; };
  rubric.onchange();
  const make = once(() => act("queues", { rubric: rubric.value, kind: kind.value, size: Number(size.value) || null, overlap: overlap.value / 100, more_rounds: rounds.value - 1 }, { repeatable: false }));
  return [allLabelled, form("form.row", make, labelled("Rubric", rubric), labelled("Of", kind), labelled("Items", size), labelled("Rounds", rounds), labelled("Overlap %", overlap), primary("Make a queue")),
    element("small", {}, "The overlap is the share that a second person judges too, which shows how far people agree. Set it to 0 if one person judges alone.")];
}

function agreementTable(pairs) {
  const estimate = (pair) => (pair.is_estimate ? `${Math.round(100 * pair.exact)}%, kappa ${figure(pair.kappa)}` : "–");
  return [table(["Rubric", "Judges", "Agreed", "Kappa", "All items"], pairs.map((pair) =>
    [pair.rubric, element("span.names", {}, `${pair.first} and ${pair.second}`), `${pair.agreed.toLocaleString()} of ${pair.items.toLocaleString()}`, figure(pair.plain_kappa), estimate(pair)])),
  element("small", {}, "Queues favour hard items. Agreement on all items is estimated from the samples alone, once they are large enough and the other labels do not contradict them.")];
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
