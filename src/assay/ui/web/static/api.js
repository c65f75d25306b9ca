import { element, notice } from "./dom.js";

const RETRY_MILLISECONDS = 1500;
const SLOW_MILLISECONDS = 4000;
const PATIENCE_MILLISECONDS = 120_000;

export class Refused extends Error {
  constructor(message, status, held) {
    super(message);
    Object.assign(this, { isConflict: status === 409, held });
  }
}

// All tabs share one cookie, so each page says whose it is.
const headers = { "content-type": "application/json" };
export const actAs = (name) => { headers["assay-person"] = encodeURIComponent(name); };

// A warning about the connection stands beside any other notice, which may hold a choice that is still to be made.
const warning = element("span.connection");
const otherNotices = () => [...document.getElementById("notice").childNodes].filter((node) => node !== warning);

// A lost connection is tried until it is back, which is safe where a second copy changes nothing.
// `isKept` says that the caller has stored the request, and will send it again after a reload.
export async function call(path, body, { repeatable = true, isKept = false } = {}) {
  const options = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const advice = isKept ? "It is kept in this browser, and will be sent when the app is back." : "Keep this page open until the app is back.";
  let hasWarned = false;
  function warn(cause) {
    warning.textContent = body === undefined ? `${cause}. The page will carry on when it is back.` : `${cause}, so this is not saved yet. ${advice}`;
    notice(otherNotices(), warning);
    hasWarned = true;
  }
  const slow = setTimeout(warn, SLOW_MILLISECONDS, "The app is not answering");
  try {
    for (;;) {
      try {
        const response = await fetch(`/api/${path}`, { ...options, headers, keepalive: isKept, signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
        if (response.status === 500) throw new Refused("The app failed on this. The terminal that runs it says why.");
        const reply = await response.json();
        if (response.ok) return reply;
        throw new Refused(reply.error, response.status, reply.held);
      } catch (error) {
        if (error instanceof Refused) throw error;
        if (!repeatable) throw new Refused("The connection is lost. Load the page again to see whether that went through.");
        clearTimeout(slow);
        warn("The connection is lost");
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    }
  } finally {
    clearTimeout(slow);
    if (hasWarned) notice(otherNotices());
  }
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refused)) return;
  event.preventDefault();
  notice(event.reason.message);
});
