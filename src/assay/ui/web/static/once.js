// The guard against double activation. All that decides something runs through it, so that the second half of a
// double click, or a key that bounces, never acts on what the first has brought onto the screen.
const SETTLE_MILLISECONDS = 300;

let isWorking = false;
let settling = null;  // the trigger of the last action, and its timer

export const once = (work) => async (event) => {
  const trigger = event.key ?? (event.type === "submit" ? event.target : "click");
  if (isWorking || event.repeat || event.detail > 1 || trigger === settling?.trigger) return;
  clearTimeout(settling?.timer);
  isWorking = document.body.ariaBusy = true;
  try {
    await work();
  } finally {
    isWorking = false;
    const timer = setTimeout(() => { settling = document.body.ariaBusy = null; }, SETTLE_MILLISECONDS);
    settling = { trigger, timer };
  }
};

// A form's submit event does not tell a second click from a first.
addEventListener("click", (event) => { if (event.detail > 1 && event.target.closest("form button")) event.preventDefault(); });
// Nor does any event tell a held Enter from a pressed one.
addEventListener("keydown", (event) => { if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) event.preventDefault(); });
