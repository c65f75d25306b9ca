// The lead's form for having questions drafted. The job runs in the app, so any page that opens later follows it too.
import { call } from "./api.js";
import { button, element, form, labelled, notice, primary } from "./dom.js";
import { once } from "./once.js";

const POLL_MILLISECONDS = 500;

// `refresh` loads the benchmark again. `isInUse` says whether that would move the list while the lead works in it.
export function draftingForm(refresh, isInUse) {
  const count = element("input.short", { type: "number", min: 1, value: 5, required: true });
  const progress = element("p.quiet", { role: "status" });
  const start = primary("Draft");
  const stop = button("Stop", once(() => call("lead/draft/stop", {})), { hidden: true });
  const showNew = button("Show the new questions", once(() => { showNew.hidden = true; return refresh(); }), { hidden: true });

  // Shows the job as it is now, and returns whether it is still running.
  async function look() {
    const job = await call("lead/job");
    const isRunning = job.is_drafting && job.is_running;
    const message = isRunning && job.is_stopping ? "Stopping when the questions that the model is writing have come…" : job.message;
    const said = job.is_drafting ? message : "";
    if (said !== progress.textContent) {
      progress.textContent = said;
      view.open = true;
    }
    [start.disabled, stop.hidden] = [isRunning, !isRunning || job.is_stopping];
    return isRunning;
  }

  async function follow() {
    while (await look()) await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    if (isInUse()) showNew.hidden = false;
    else await refresh();
  }

  const draft = once(async () => {
    await call("lead/draft", { count: Number(count.value) }, { repeatable: false });
    notice();
    follow();  // the page is free meanwhile
  });
  const view = element("details", {}, element("summary", {}, "Draft questions from the documents"),
    form("form.row", draft, labelled("How many", count), start, stop, showNew), progress);
  look().then((isRunning) => isRunning && follow());
  return view;
}
