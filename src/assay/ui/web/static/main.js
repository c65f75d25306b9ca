import { actAs, call } from "./api.js";
import { counted, element, fill, notice, progressView, show, titled } from "./dom.js";

async function main() {
  const who = await call("home");
  actAs(who.name);
  const [, page, argument] = location.pathname.split("/");
  const links = [["/", "Queues", ["", "judge"]], ["/nuggets", "Nuggets", ["nuggets"]], ["/questions", "Questions", ["questions"]],
    ...(who.is_lead ? [["/lead", "Lead", ["lead", "disputes", "notes"]], ["/report", "Report", []]] : [])];
  fill(document.querySelector("nav"), links.map(([href, text, pages]) => element("a", { href, ariaCurrent: pages.includes(page) ? "page" : null }, text)));
  document.getElementById("who").textContent = `${who.name} · ${who.study}`;
  document.title = `${titled(page || "queues")} · ${who.study} · assay`;

  if (who.waiting_lead) {
    const banner = document.getElementById("borrowed");
    fill(banner, `You opened ${who.name}'s link, so what you do here counts as theirs. `, element("a", { href: "/back" }, `Go back to being ${who.waiting_lead}`));
    banner.hidden = false;
  }

  if (page) {
    const script = await import(`./${page}.js`).catch((error) => {
      if (!(error instanceof TypeError)) throw error;  // a failed fetch raises only that
      notice("This page did not load whole. Load it again when the connection is back.");
    });
    script?.start(who, argument);
  } else {
    show(element("h1", {}, "Queues"),
      who.queues.length ? element("div.tiles", {}, who.queues.map((queue) => element("a.card.tile", { href: `/judge/${queue.id}` },
        element("h2", {}, titled(queue.rubric)),
        element("p.quiet", {}, `Queue ${queue.id} · ${queue.post_editing ? "check the model's labels" : "blind"} · ${queue.left ? counted(queue.left, "item") : "nothing"} for you`),
        progressView(queue))))
        : element("section.card.empty", {}, element("p", {}, "There is nothing to judge yet. The lead makes the queues."),
          element("p", {}, "Meanwhile you can ", element("a", { href: "/questions" }, "write and review the benchmark"), " under Questions.")));
  }
}

// Not awaited, so that a refusal is shown like any other.
main();
